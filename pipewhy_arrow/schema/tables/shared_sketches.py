"""The sketches that a bundle holds when asked to."""

from pipewhy_arrow.schema.declare import BOOL, I64, IDS, TEXT, TEXTS, U64, Column, TableSpec

SHARED_SKETCHES = TableSpec(
    "sketches",
    "One row for each keyed dataset, with all that another team needs to sketch its copy alike.",
    Column("artifact_id", U64, "The dataset."),
    Column("snapshot", I64, "The scan that read it."),
    Column("sketch_id", TEXT, "The algorithm of the sketch."),
    Column("algorithm_id", TEXT, "The algorithm of the row hashes."),
    Column("profile", TEXT, "strict or logical."),
    Column("key", TEXTS, "The key's columns."),
    Column("columns", TEXTS, "The columns that were hashed."),
    Column("types", TEXTS, "The type of each of those."),
    Column("ignored_columns", TEXTS, "The columns that were left out."),
    Column("row_count", I64, "The rows that were hashed."),
    Column("fingerprint", U64, "The sum of the row hashes."),
    Column("cells", IDS, "The sums of tallies, then of keys, then of row hashes."),
    Column("repeated_keys", I64, "How many keys have several rows; null if unchecked.", True),
    Column("repeated_words", IDS, "The first of those keys: an integer as it is, and else its hash."),
    Column("unsigned", BOOL, "The key is one uint64 column."),
)
