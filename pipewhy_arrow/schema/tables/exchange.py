"""What ``lineage dispose`` and ``gc`` answer."""

from pipewhy_arrow.schema.declare import I64, TEXT, TEXTS, U64, Column, TableSpec

DISPOSAL = TableSpec(
    "disposal",
    "What a disposition took, then who may hold copies of it.",
    Column("part", TEXT, "DISPOSED or HOLDER."),
    Column("kind", TEXT, "A kind of node, ASSERTION or PAYLOAD."),
    Column("id", U64, "Its artifact, assertion or document ID."),
    Column("name", TEXT, "What it is called now."),
)

COLLECTED = TableSpec(
    "gc",
    "One row for each run of snapshots that a policy treats alike, and for each other step of a collection.",
    Column("step", TEXT, "What was done."),
    Column("count", I64, "To how many.", True),
    Column("bytes_freed", I64, "The space that it gave back.", True),
    Column("first_snapshot", I64, "The first of the snapshots.", True),
    Column("last_snapshot", I64, "The last of them. All the numbers between are included.", True),
    Column("reasons", TEXTS, "Why they are kept, or that they were damaged."),
)
