"""The registries of a bundle or an archive, each on its own again."""

from collections.abc import Mapping
from typing import Any

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.incidents.registry import IncidentRegistry
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.workspace.why.episodes import REGISTRY_TABLES

Tables = Mapping[str, pa.RecordBatch]


class _Listed(msgspec.Struct):
    policy: str
    context: dict[str, Any]


def listed_registries(table: pa.RecordBatch) -> dict[str, _Listed]:
    """What a registry table's metadata says of each registry, by its ID."""
    try:
        return msgspec.convert(read_metadata(table.schema).context.get("registries", {}), dict[str, _Listed])
    except msgspec.ValidationError as error:
        raise InvalidInputError(f"Its list of registries is malformed: {error}.") from error


def rows_of(tables: Tables, spec: TableSpec, registry_id: str) -> pa.RecordBatch:
    table = tables[spec.kind]
    rows = table.filter(pc.equal(table["registry_id"], registry_id))
    return spec.batch(
        {name: rows[name] for name in spec.schema.names}, listed_registries(table)[registry_id].context
    )


def replayed(tables: Tables, registry_id: str) -> IncidentRegistry:
    """Raises ``InvalidInputError`` unless the registry's tables follow from its events."""
    return IncidentRegistry.from_tables(*(rows_of(tables, spec, registry_id) for spec in REGISTRY_TABLES))
