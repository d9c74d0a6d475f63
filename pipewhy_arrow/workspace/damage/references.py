"""Which columns refer to which table's rows."""

from collections.abc import Mapping
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.declare import IDS, U64, Column, TableSpec
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES, TEXTS

_LEDGER: Final = {
    "ledger_nodes": "artifact_id artifact_ids parent_id source_id target_id canonical_id member_ids "
    "orphan_ids unresolved_ids impacted_ids consumer_ids scope_ids disclosed_ids holder_ids key_ids "
    "volatile_ids",
    "ledger_assertions": "assertion_id assertion_ids edge_id impacted_edge_ids "
    "ledger_assertions.supersedes_id",
    "ledger_documents": "document_id perimeter_document_id coverage_document_id crosswalk_document_id "
    "payload_document_ids ledger_documents.supersedes_id",
    "ledger_texts": "snapshot_datasets.source_id snapshot_datasets.error_id",
    "ledger_imports": "import_id",
    "ledger_transforms": "transform_id",
    "ledger_logic": "logic_ids settled_logic_ids",
    "ledger_derivations": "derivation_id",
    "ledger_circumstances": "circumstance_id",
    "ledger_activities": "activity_row_id",
    "ledger_runs": "run_row_id",
    "ledger_plans": "plan_row_id",
    "ledger_stitches": "stitch_id",
    "ledger_waivers": "waiver_ids",
    "ledger_facets": "facet_ids",
    "ledger_event_datasets": "mention_ids",
}
_OF_RESULT: Final = {
    "comparison": "comparison_index",
    "candidates": "candidate_index",
    "checks": "check_index",
    "observation_windows": "window_index",
}
_TARGETS: Final = {name: kind for kind, names in (_LEDGER | _OF_RESULT).items() for name in names.split()}


def target_of(spec: TableSpec, column: Column) -> str | None:
    """The kind of the table whose row numbers a column holds."""
    if column.type not in (U64, IDS) or (spec in LEDGER_TABLES and column is spec.columns[0]):
        return None
    if column.plain_name:
        return TEXTS.kind
    return _TARGETS.get(f"{spec.kind}.{column.name}") or _TARGETS.get(column.name)


def dangling(spec: TableSpec, batch: pa.RecordBatch, rows: Mapping[str, int]) -> str | None:
    """The first reference past the end of a table. ``rows`` has the length of each one that is known."""
    for column in spec.columns:
        if (target := target_of(spec, column)) and target in rows:
            ids = batch[column.name].flatten() if column.type == IDS else batch[column.name]
            highest = pc.max(ids.filter(pc.not_equal(ids, pa.scalar(NULL_ID, U64)))).as_py()
            if highest is not None and highest >= rows[target]:
                return f"Its {column.name} refers to row {highest} of {target}, which has {rows[target]:,}."
    return None
