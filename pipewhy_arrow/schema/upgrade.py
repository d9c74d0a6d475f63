"""Bring the tables that an earlier release wrote to today's schema.

The store and the reader of bundles and archives pass every table through here, so no other code meets
an old format. A column may be added to a stored table if it is nullable or has a ``default``. A table may
be added to a result, a bundle or an archive: it reads as empty from those that lack it.
"""

from collections.abc import Collection, Mapping
from typing import Final

import pyarrow as pa

from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.tables.baselines import NOMINAL_TIMES, STATISTICS
from pipewhy_arrow.schema.tables.bundles import ARCHIVE_TABLES, BUNDLE_TABLES
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS, SNAPSHOT_DATASETS
from pipewhy_arrow.schema.tables.findings import REPLAYS
from pipewhy_arrow.schema.tables.incidents import REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES

STORED_TABLES: Final = (
    *(REPLAYS, STATISTICS, NOMINAL_TIMES),
    *LEDGER_TABLES,
    *(ARTIFACT_OBSERVATIONS, SNAPSHOT_DATASETS),
    *(REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS),
    *BUNDLE_TABLES.values(),
    *ARCHIVE_TABLES.values(),
)
"""Every table that is written to be read later. List a new one here, unless one of these groups has it."""

_BY_KIND: Final = {spec.kind: spec for spec in STORED_TABLES}

_HISTORY_1: Final = (
    "nodes snapshots incidents incident_events incident_episodes registry_episodes registry_events "
    "registry_keys context limitations"
)
_RESULT_1: Final = (
    "findings comparison candidates checks evidence support transform_rows timing impact edges "
    "csr_offsets csr_edges context limitations"
)
_RECORDED_1: Final = "observation_windows incident_observations registry_assignments"
REQUIRED_TABLES: Final = {
    "result": _RESULT_1.split(),
    "bundle": f"{_HISTORY_1} {_RESULT_1} {_RECORDED_1} assertions observations fingerprints sketches".split(),
    "archive": f"{_HISTORY_1} bindings erasures".split(),
}
"""The tables that each has had since format 1, by the name of their view. To lack one of these is damage."""


def upgrade(batch: pa.RecordBatch) -> pa.RecordBatch:
    """A stored table with today's columns, in today's order, and with today's names for its codes.

    Any other batch is returned as it is. So is one that no release can have written, for
    ``TableSpec.validate`` to refuse.
    """
    spec = _BY_KIND.get((batch.schema.metadata or {}).get(b"pipewhy.kind", b"").decode(errors="replace"))
    if spec is None or batch.schema.remove_metadata().equals(spec.schema, check_metadata=True):
        return batch
    if not is_upgradable(batch.schema, spec):
        return batch
    arrays = [
        batch[column.name] if column.name in batch.schema.names else column.fill(len(batch))
        for column in spec.columns
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=spec.schema.with_metadata(batch.schema.metadata))


def is_upgradable(schema: pa.Schema, spec: TableSpec) -> bool:
    """Whether it has only this table's columns, in their types, and lacks none that cannot be filled in."""
    found = {field.name: field.type for field in schema if field.name not in spec.retired}
    needed = {c.name: c.type for c in spec.columns if c.name in found or not (c.nullable or c.has_default)}
    return len(set(schema.names)) == len(schema) and found == needed


def absent_tables(
    kind: str, specs: Mapping[str, TableSpec], has: Collection[str]
) -> dict[str, pa.RecordBatch]:
    """An empty table for each of ``specs`` that was added after a result, bundle or archive was written."""
    known = {*has, *REQUIRED_TABLES[kind]}
    return {name: spec.empty() for name, spec in specs.items() if name not in known}
