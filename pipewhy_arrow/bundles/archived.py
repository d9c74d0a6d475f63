"""What an archive needs to restore a workspace: its registries, each name's ID, and what is erased."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.incidents.keys import join
from pipewhy_arrow.incidents.registry import IncidentRegistry
from pipewhy_arrow.incidents.saved import listed_registries
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.ledger.governance.eraser import Erasure
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, NodeKind
from pipewhy_arrow.schema.declare import TEXT, U64, TableSpec
from pipewhy_arrow.schema.tables.bundles import ARCHIVED_BINDINGS
from pipewhy_arrow.schema.tables.ledger import BINDINGS, NODES
from pipewhy_arrow.store.registries import REGISTRY_TABLES

Tables = Mapping[str, pa.RecordBatch]

KIND_NAMES: Final = tuple(kind.name.lower() for kind in NodeKind)
"""As the ``nodes`` view spells them, by code."""

_TEXTS: Final = ("namespace", "environment", "name")


def rows_of(tables: Tables, spec: TableSpec, registry_id: str) -> pa.RecordBatch:
    table = tables[spec.kind]
    rows = table.filter(pc.equal(table["registry_id"], registry_id))
    return spec.batch(
        {name: rows[name] for name in spec.schema.names}, listed_registries(table)[registry_id].context
    )


def replayed(tables: Tables, registry_id: str) -> IncidentRegistry:
    """Raises ``InvalidInputError`` unless the registry's tables follow from its events."""
    return IncidentRegistry.from_tables(*(rows_of(tables, spec, registry_id) for spec in REGISTRY_TABLES))


def archived_bindings(nodes: Nodes) -> pa.RecordBatch:
    ledger = nodes.ledger
    kept = nodes.kinds.take(ledger.column(BINDINGS, "artifact_id")) != NodeKind.PARTITION.value
    bindings = ledger.table(BINDINGS).filter(kept)
    texts = {name: ledger.texts(bindings[f"{name}_id"].to_numpy()) for name in _TEXTS}
    return ARCHIVED_BINDINGS.batch(texts | {name: bindings[name] for name in ("artifact_id", "scheme")})


def erasures_beyond(tables: Tables, known: pa.RecordBatch) -> list[Erasure]:
    """The archive's erasures that are not among the ``known``."""
    names = [field.name for field in fields(Erasure)]
    had = {(row["digest"], row["artifact_id"]) for row in known.select(names).to_pylist()}
    erasures = (Erasure(**row) for row in tables["erasures"].select(names).to_pylist())
    return [each for each in erasures if (each.digest, each.artifact_id) not in had]


def restore_nodes(draft: Draft, tables: Tables) -> None:
    """Add the nodes and names that the draft lacks. Those that it has are the archive's first.

    A partition's value is not archived, so its ID is held by a stand-in, and a scan gives it a new one.
    """
    new = tables["nodes"].slice(min(draft.table(NODES).num_rows, tables["nodes"].num_rows))
    kinds = pc.index_in(new["kind"], pa.array(KIND_NAMES)).to_numpy().astype(np.uint8)
    parents = new["parent_id"].fill_null(pa.scalar(NULL_ID, U64))
    ids = draft.append(NODES, len(new), kind=kinds, parent_id=parents)

    bindings = tables["bindings"]
    columns: dict[str, Ids] = {f"{name}_id": draft.intern(bindings[name]) for name in _TEXTS}
    columns |= {name: bindings[name].to_numpy() for name in ("artifact_id", "scheme")}
    draft.ensure(BINDINGS, len(bindings), **columns)

    is_partition = kinds == NodeKind.PARTITION.value
    if is_partition.any():
        draft.append(
            BINDINGS,
            int(is_partition.sum()),
            artifact_id=ids[is_partition],
            scheme=BindingScheme.SCANNED,
            namespace_id=draft.intern(new["namespace"].filter(is_partition)),
            environment_id=NULL_ID,
            name_id=draft.intern(join("(not archived: ", ids[is_partition], ")").cast(TEXT)),
        )
