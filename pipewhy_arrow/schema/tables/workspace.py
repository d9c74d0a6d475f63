"""What the workspace's own commands report."""

from enum import StrEnum

import pyarrow as pa

from pipewhy_arrow.schema.declare import BOOL, I64, IDS, TEXT, TEXTS, TIME, U64, Column, TableSpec

INIT = TableSpec(
    "init",
    "One row for each source and each piece of lineage that init wrote into the config.",
    Column(
        "kind", TEXT, "duckdb, sqlite, postgres, adbc, folder or file; dbt, sql or openlineage for lineage."
    ),
    Column("uri", TEXT, "Where it is, as the config has it."),
    Column("note", TEXT, "How it was found, or what to do before a scan; empty if there is nothing to say."),
)

SCAN = TableSpec(
    "scan",
    "One row for each dataset that the scan read, or tried to.",
    Column("dataset", TEXT, "Its name."),
    Column("state", TEXT, "COMPLETE, or ERROR if it could not be read."),
    Column("row_count", I64, "Its rows; null if it could not be read.", True),
    Column("retained", TEXT, "What was kept of it: FINGERPRINT, SKETCH or ROWS."),
    Column("error", TEXT, "Why it could not be read.", True),
    Column("key", TEXTS, "The columns that identify its rows; empty if it has no key."),
    Column("key_origin", TEXT, "Where the key came from: config, constraint, dbt or inferred.", True),
)

SNAPSHOTS = TableSpec(
    "snapshots",
    "One row for each scan, oldest first.",
    Column("snapshot", I64, "Its number, from 1."),
    Column("label", TEXT, "The label that it was given.", True),
    Column("started_at", TIME, "When the scan began."),
    Column("finished_at", TIME, "When it had read everything."),
    Column("datasets", I64, "How many datasets it read."),
    Column("unread", I64, "How many it could not read."),
    Column("ledger_position", I64, "The ledger as of this position is its lineage."),
)

SNAPSHOT_SPACE = TableSpec(
    "snapshot_space",
    "One row for each scan, oldest first, with what it holds.",
    *SNAPSHOTS.columns,
    Column("rows", TEXT, "Its retained rows and sketches: KEPT, PARTLY_DROPPED, DROPPED or NONE.", True),
    Column("bytes", I64, "The size of the files that no other scan holds; null if it is damaged.", True),
    Column("added_bytes", I64, "The size of its files that no earlier scan holds: what it cost.", True),
)

TRACE = TableSpec(
    "trace",
    "One row for each node downstream, or upstream, of the start, nearest first.",
    Column("dataset", TEXT, "Its name, or that of its dataset."),
    Column("column", TEXT, "Its name if it is a column. From a column, null stands for the rows.", True),
    Column("kind", TEXT, "DATASET, COLUMN, EPHEMERAL or EXPOSURE; TOMBSTONED where the way on was erased."),
    Column("depth", I64, "The fewest edges between it and the start."),
    Column("via", TEXTS, "The near end of each edge that leads to it. The next five lists are in step."),
    Column("method", TEXTS, "How each edge was captured; IMPLIED if it follows from other edges."),
    Column("confidence", TEXTS, "The highest grade among each edge's assertions."),
    Column("perimeter", TEXTS, "Each edge's perimeter status: that of an end which is not inside, if any."),
    Column("assertion_ids", IDS, "The assertion with that grade; null for an IMPLIED edge."),
    Column("caveats", TEXTS, "RUN_FAILED if only failed runs state the edge, MANUAL_STEP, both, or null."),
    Column("artifact_id", U64, "Its ID; null if it is TOMBSTONED.", True),
)

EXPOSURE = TableSpec(
    "exposure",
    "One row for each node downstream of the starts, nearest first: the impact, with names.",
    Column("dataset", TEXT, "Its name, or that of its dataset."),
    Column("column", TEXT, "Its name if it is a column. From a column, null stands for the rows.", True),
    Column("kind", TEXT, "DATASET, COLUMN, EPHEMERAL or EXPOSURE."),
    Column("depth", I64, "The fewest edges from a start."),
    Column("status", TEXT, "How it compares between the last two scans."),
    Column("reason", TEXT, "The reason for that status."),
    Column("observed_change", BOOL, "Its own values changed; false if it is only exposed, or unknown."),
    Column("effect", TEXT, "What the proposed change means for it; null if none is proposed.", True),
    Column("artifact_id", U64, "Its ID."),
)

VALIDATION = TableSpec(
    "validation",
    "One row for each assertion and rule that it breaks, the held ones first.",
    Column("assertion_id", U64, "The assertion."),
    Column("source", TEXT, "What it says is read."),
    Column("target", TEXT, "What it says is made."),
    Column("rule", TEXT, "The rule's name."),
    Column("family", TEXT, "UNIQUENESS, TYPING, EVENT_ORDER, IMPOSSIBILITY or REFERENCE."),
    Column("severity", TEXT, "BLOCKING or WARNING."),
    Column("handling", TEXT, "HELD, WAIVED or NOTED."),
    Column("problem", TEXT, "What is wrong."),
)

WAIVED = TableSpec(
    "waived",
    "One row for each assertion and rule that was just waived.",
    Column("waiver_id", U64, "The waiver."),
    Column("assertion_id", U64, "The assertion."),
    Column("rule", TEXT, "The rule that it may break."),
    Column("role", TEXT, "The role that decided."),
    Column("reason", TEXT, "Why."),
)

CHECKED_EDGES = TableSpec(
    "checked_edges",
    "One row for each copy or transform edge: its check at the last scan, with names.",
    Column("source", TEXT, "The dataset that is read."),
    Column("target", TEXT, "The dataset that is made from it."),
    Column("relation", TEXT, "COPY or TRANSFORM."),
    Column("status", TEXT, "PASS, FAIL, UNKNOWN or INCOMPARABLE."),
    Column("reason", TEXT, "The reason for that status."),
    Column("rows_failed", I64, "The rows that break a transform's rule; null if rows were not judged.", True),
    Column("detail", TEXT, "What differs, or what kept it from being checked.", True),
    Column("edge_id", U64, "The edge."),
)


COLLECTED = TableSpec(
    "gc",
    "One row for each run of scans that a policy treats alike, and for each other step of a collection.",
    Column("step", TEXT, "What was done."),
    Column("count", I64, "To how many.", True),
    Column("bytes_freed", I64, "The space that it gave back.", True),
    Column("first_snapshot", I64, "The first of the scans.", True),
    Column("last_snapshot", I64, "The last of them. All the numbers between are included.", True),
    Column("reasons", TEXTS, "Why they are kept, or that they were damaged."),
)


class StorePart(StrEnum):
    """What a stored file belongs to."""

    CATALOG = "CATALOG"
    LEDGER = "LEDGER"
    SNAPSHOT = "SNAPSHOT"
    ROWS = "ROWS"
    SKETCH = "SKETCH"
    INCIDENTS = "INCIDENTS"
    RESULT = "RESULT"
    IMPORT = "IMPORT"
    CACHE = "CACHE"
    STATISTICS = "STATISTICS"


DAMAGE = TableSpec(
    "verify",
    "One row for each thing that is damaged, the gravest first.",
    Column("file", TEXT, "The file, from the workspace's folder."),
    Column("problem", TEXT, "What is wrong with it."),
    Column(
        "parts",
        TEXTS,
        "What it belongs to. Equal content is kept once, so it may be several.",
        codes=StorePart,
    ),
    Column("snapshots", pa.list_(I64), "The scans whose own observations, rows or sketches it holds."),
    Column("affects", TEXT, "What cannot be used."),
    Column("remedy", TEXT, "What to do."),
)
