"""What an archive holds beside the history, so that a restored store gives each name its old ID."""

from pipewhy_arrow.schema.codes import BindingScheme
from pipewhy_arrow.schema.declare import TEXT, U8, U64, Column, TableSpec

ARCHIVED_BINDINGS = TableSpec(
    "bindings",
    "Every name that a node has had, oldest first. Partitions are left out.",
    Column("artifact_id", U64, "What is named."),
    Column("scheme", U8, "Who named it.", codes=BindingScheme),
    Column("namespace", TEXT, "Its system, or of a master ID's issuer.", True),
    Column("environment", TEXT, "A master ID's environment.", True),
    Column("name", TEXT, "The name or identifier.", True),
)
