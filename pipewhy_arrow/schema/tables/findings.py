"""What ``why`` and ``diff`` answer, and the tables that a stored result adds."""

from collections.abc import Iterable

import msgspec
import pyarrow as pa

from pipewhy_arrow.schema.codes import Basis, Explanation, ReplayReason, ReplayStatus, Role
from pipewhy_arrow.schema.declare import BOOL, I64, IDS, TEXT, TEXTS, U64, Column, TableSpec
from pipewhy_arrow.schema.metadata import Metadata
from pipewhy_arrow.schema.tables.lineage import TRANSFORM_ROWS

_OWN_COLUMNS = pa.struct([])
"""Stands for a struct of the compared table's own columns, or the null type if there are none to give."""


FINDINGS = TableSpec(
    "findings",
    "One row for each dataset, from the most alarming role to the least, then from upstream down.",
    Column("dataset", TEXT, "Its name."),
    Column("status", TEXT, "How it compares: SAME, CHANGED, ADDED, REMOVED, UNKNOWN or INCOMPARABLE."),
    Column("role", TEXT, "Its part in the answer.", codes=Role),
    Column("explanations", TEXTS, "Why it has that role.", codes=Explanation),
    Column("columns", TEXTS, "The changed columns that give it its role."),
    Column("partitions", TEXTS, "The partitions that changed, came or went."),
    Column("rows_added", I64, "Rows that only the later scan has; null if unknown.", True),
    Column("rows_removed", I64, "Rows that only the earlier scan has; null if unknown.", True),
    Column("rows_modified", I64, "Rows whose key stayed and whose values changed; null if unknown.", True),
    Column("incident_id", I64, "The incident that it belongs to.", True),
    Column("rows_before", I64, "Its rows in the earlier scan; null if unknown.", True),
    Column("rows_after", I64, "Its rows in the later scan; null if unknown.", True),
    Column("reason", TEXT, "The reason for its status."),
    Column("changed_inputs", TEXTS, "The datasets that it reads and that changed."),
    Column("changed_columns", TEXTS, "All its columns that changed, came or went."),
    Column("key", TEXTS, "The columns by which rows were paired."),
    Column("key_origin", TEXT, "Where the key came from: config, constraint, dbt or inferred.", True),
    Column("first_seen_snapshot", I64, "The first scan of the range in which it had changed.", True),
    Column("pattern", TEXT, "What an entry point's changed rows have in common.", True),
    Column("samples", TEXTS, "An entry point's first changed rows, a line each."),
    Column("logic_diff", TEXT, "An edit to its SQL, as a unified diff.", True),
    Column("detail", TEXT, "What the evidence shows, in words; or why it could not be read.", True),
    Column("next_step", TEXT, "What would settle a possible entry point, or allow a change.", True),
    Column("owner", TEXT, "Its declared steward or, with none, its owner in dbt.", True),
    Column("short_name", TEXT, "The shortest ending that selects it."),
    Column("artifact_id", U64, "Its ID."),
    Column("team", TEXT, "Set in a row from a bundle, whose names, IDs and scans are that team's.", True),
    Column("basis", TEXT, "What its role rests on.", codes=Basis, default=Basis.NONE.value),
    Column("replay", TEXT, "Whether its SQL gives its rows; null if that was not tried.", True, ReplayStatus),
    Column(
        "effects", TEXTS, "What an entry point did to the last tables' numbers, largest first.", default=()
    ),
    Column("explain_command", TEXT, "The `explain` of the largest of those.", True, default=None),
)

REPLAYS = TableSpec(
    "replays",
    "What replay found, for each model that was checked in a scan.",
    Column("artifact_id", U64, "The model."),
    Column("status", TEXT, "Whether it is what its SQL gives.", codes=ReplayStatus),
    Column("reason", TEXT, "Why there is no verdict.", True, ReplayReason),
    Column("order_dependent", BOOL, "Some of its cells depend on the order of its input's rows."),
    Column("logic_ids", IDS, "The logic that gives its rows. For a stale model it may be an earlier one."),
    Column("version", TEXT, "A digest of that logic's code.", True),
    Column("digest", TEXT, "A digest of the settings under which it was checked.", True),
)

CHECKED_MODELS = TableSpec(
    "checked_models",
    "One row for each model: whether it is what its SQL gives on its stored inputs.",
    Column("dataset", TEXT, "Its name."),
    Column("status", TEXT, "The verdict.", codes=ReplayStatus),
    Column(
        "reason", TEXT, "A `ReplayReason` if it is UNVERIFIED, or else an `Explanation` that applies.", True
    ),
    Column("detail", TEXT, "The same in words.", True),
    Column("rows_missing", I64, "Rows that its SQL gives, and it lacks.", True),
    Column("rows_extra", I64, "Rows that it has, and its SQL does not give.", True),
    Column("samples", TEXTS, "The first rows that differ, a line each."),
    Column("artifact_id", U64, "Its ID."),
)

DIFF = TableSpec(
    "diff",
    "One row for each row that differs: the modified ones, then the removed, then the added.",
    Column("change", TEXT, "modified, removed or added."),
    Column("key", _OWN_COLUMNS, "The row's key columns; null if there is no key, or it is unknown.", True),
    Column("columns", TEXTS, "The columns in which a modified row differs; else null, as if unknown.", True),
    Column("old", _OWN_COLUMNS, "The whole row on the first side; null if added, or not kept.", True),
    Column("new", _OWN_COLUMNS, "The whole row on the second side; null if removed, or not kept.", True),
)


CONTEXT = TableSpec(
    "context",
    "One row for each table of a result.",
    Column("kind", TEXT, "The table."),
    Column("schema_version", TEXT, "The version of its schema."),
    Column("context", TEXT, "What it was computed from, as JSON."),
)

LIMITATIONS = TableSpec(
    "limitations",
    "One row for each thing that a table of a result does not show.",
    Column("kind", TEXT, "The table."),
    Column("code", TEXT, "A stable name for the limitation."),
    Column("message", TEXT, "The limitation, in words."),
)

UNMATCHED_ROWS = TableSpec(
    "unmatched_rows",
    "The transform_rows that did not pass, of every transform check in a result.",
    Column("edge_id", U64, "The edge that was checked."),
    *TRANSFORM_ROWS.columns,
)


def context_table(tables: Iterable[Metadata]) -> pa.RecordBatch:
    return CONTEXT.from_rows(
        [
            {
                "kind": t.kind,
                "schema_version": t.schema_version,
                "context": msgspec.json.encode(t.context).decode(),
            }
            for t in tables
        ]
    )


def limitations_table(tables: Iterable[Metadata]) -> pa.RecordBatch:
    return LIMITATIONS.from_rows(
        [
            {"kind": table.kind, "code": limitation.code, "message": limitation.message}
            for table in tables
            for limitation in table.limitations
        ]
    )
