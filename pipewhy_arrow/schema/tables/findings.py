"""What ``why`` answers."""

from pipewhy_arrow.schema.codes import Explanation, Role
from pipewhy_arrow.schema.declare import I64, TEXT, TEXTS, U64, Column, TableSpec

FINDINGS = TableSpec(
    "findings",
    "One row for each dataset, from the most alarming role to the least, then from upstream down.",
    Column("dataset", TEXT, "Its name."),
    Column("status", TEXT, "How it compares: SAME, CHANGED, ADDED, REMOVED, UNKNOWN or INCOMPARABLE."),
    Column("role", TEXT, "Its part in the answer.", codes=Role),
    Column("explanations", TEXTS, "Why it has that role.", codes=Explanation),
    Column("columns", TEXTS, "The changed columns that give it its role."),
    Column("partitions", TEXTS, "The partitions that changed, came or went."),
    Column("rows_added", I64, "Rows that only the later snapshot has; null if unknown.", True),
    Column("rows_removed", I64, "Rows that only the earlier snapshot has; null if unknown.", True),
    Column("rows_modified", I64, "Rows whose key stayed and whose values changed; null if unknown.", True),
    Column("incident_id", I64, "The incident that it belongs to.", True),
    Column("rows_before", I64, "Its rows in the earlier snapshot; null if unknown.", True),
    Column("rows_after", I64, "Its rows in the later snapshot; null if unknown.", True),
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
)
