"""The views that join the ledger's tables, as a bundle or an archive holds them. Withheld text is null."""

from pipewhy_arrow.schema.declare import BOOL, I64, TEXT, TIME, U64, Column, TableSpec

SHARED_NODES = TableSpec(
    "nodes",
    "Each dataset, column and partition, by ascending ID.",
    Column("artifact_id", U64, "Its ID in the workspace that it comes from."),
    Column("kind", TEXT, "What it stands for, in lower case as in the view: dataset, column, ..."),
    Column("namespace", TEXT, "Its system.", True),
    Column("name", TEXT, "Its name.", True),
    Column("master_id", TEXT, "A dbt unique_id, or an Iceberg UUID or field ID.", True),
    Column("parent_id", U64, "The dataset of a column or partition.", True),
    Column("scanned", BOOL, "A scan gave it this name."),
)

SHARED_ASSERTIONS = TableSpec(
    "assertions",
    "Each statement that one node is made from another, in any state.",
    Column("assertion_id", U64, "This assertion."),
    Column("level", TEXT, "dataset or column."),
    Column("source_id", U64, "The node that is read."),
    Column("target_id", U64, "The node that depends on it."),
    *(
        Column(f"{end}_{part}", TEXT, f"The {end}'s {part}, as asserted.", True)
        for end in ("source", "target")
        for part in ("namespace", "name", "column")
    ),
    Column("mode", TEXT, "DIRECT or INDIRECT."),
    Column("state", TEXT, "ASSERTED while it holds."),
    Column("relation", TEXT, "What it declares about the two."),
    Column("edge_id", U64, "The edge that it supports."),
    Column("method", TEXT, "How it was obtained."),
    Column("recorded_at", TIME, "When the ledger took it."),
    Column("confidence", TEXT, "How sure its producer is.", True),
    Column("valid_from", TIME, "When it began to hold.", True),
    Column("valid_to", TIME, "When it stopped.", True),
)

SHARED_OBSERVATIONS = TableSpec(
    "observations",
    "What each scan saw of each dataset, partition and column.",
    Column("snapshot", I64, "The scan."),
    Column("level", TEXT, "dataset, partition or column."),
    Column("dataset", TEXT, "The dataset's name.", True),
    Column("column_name", TEXT, "A column's name.", True),
    Column("partition", TEXT, "A partition's name.", True),
    Column("row_count", I64, "The rows that were hashed; null if unread.", True),
    Column("fingerprint", TEXT, "The row count and the hash, in hex; null if unread.", True),
    Column("error", TEXT, "Why it could not be read.", True),
    Column("state", TEXT, "How far the read got."),
    Column("data_type", TEXT, "A column's type.", True),
    Column("retained", TEXT, "What was kept of a dataset.", True),
    Column("observed_at", TIME, "When."),
    Column("artifact_id", U64, "What was observed."),
    Column("observation_id", U64, "This observation."),
    Column("version", TEXT, "The version read, if its format has them.", True),
)
