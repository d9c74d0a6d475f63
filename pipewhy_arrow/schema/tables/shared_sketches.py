"""The sketches that a bundle holds when asked to."""

from pipewhy_arrow.schema.declare import I64, U64, Column, TableSpec

SHARED_SKETCHES = TableSpec(
    "sketches",
    "One row for each keyed dataset.",
    Column("artifact_id", U64, "The dataset."),
    Column("snapshot", I64, "The scan that read it."),
)
