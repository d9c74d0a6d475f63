"""What ``verify`` answers."""

from pipewhy_arrow.schema.declare import TEXT, Column, TableSpec

DAMAGE = TableSpec(
    "verify",
    "One row for each thing that is damaged.",
    Column("problem", TEXT, "What is wrong."),
)
