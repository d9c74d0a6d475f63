"""What a scan observed, what it keeps beside that, and how two sets of observations compare."""

import pyarrow as pa

from pipewhy_arrow.schema.codes import Level, ReadState, Reason, Retention, Status
from pipewhy_arrow.schema.declare import BOOL, I64, IDS, TEXT, TEXTS, U8, U64, Column, TableSpec

ARTIFACT_OBSERVATIONS = TableSpec(
    "artifact_observations",
    "One row for each dataset, partition and column in a capture. It holds IDs, never names.",
    Column("observation_id", U64, "This observation."),
    Column("artifact_id", U64, "What was observed."),
    Column("parent_id", U64, "The dataset of a partition or column; NULL_ID for a dataset."),
    Column("level", U8, "Dataset, partition or column.", codes=Level),
    Column("state", U8, "How far the read got. An ignored column is NOT_SELECTED.", codes=ReadState),
    Column("observed_at_ns", U64, "When, in nanoseconds since the Unix epoch."),
    Column("row_count", U64, "The rows that were hashed."),
    Column("fingerprint", U64, "The sum of the row hashes or, for a column, of the cell hashes."),
    Column("ordered_fingerprint", U64, "The same, bound to row positions; null if unordered.", True),
    Column("first_position", U64, "The position of the first row in an ordered fingerprint."),
    Column("keyed_fingerprint", U64, "A column's cells bound to their rows' keys; null with no key.", True),
    Column("data_type", TEXT, "A column's type, without its layout.", True),
    Column("type_digest", U64, "A digest of a column's type, or of the hashed columns' names and types."),
    Column("ignored_digest", U64, "A digest of the names left out of the row hash; 0 for none."),
    Column("key_digest", U64, "A digest of the key's names and types; 0 with no key."),
    Column("partitioning_digest", U64, "A digest of how the dataset was partitioned; 0 if it was not."),
)

COMPARISON = TableSpec(
    "comparison",
    "One row for each artifact that either side observed, by ascending artifact ID.",
    Column("artifact_id", U64, "What was compared."),
    Column("parent_id", U64, "Its dataset; NULL_ID for a dataset."),
    Column("level", U8, "Dataset, partition or column.", codes=Level),
    Column("before_index", U64, "Its row in the earlier observations, or NULL_ID."),
    Column("after_index", U64, "Its row in the later observations, or NULL_ID."),
    Column("before_observation_id", U64, "The earlier observation, or NULL_ID."),
    Column("after_observation_id", U64, "The later observation, or NULL_ID."),
    Column("status", U8, "How the two compare.", codes=Status),
    Column("reason", U8, "Why.", codes=Reason),
)


SNAPSHOT_DATASETS = TableSpec(
    "snapshot_datasets",
    "One row for each dataset that a scan listed, knew from earlier scans, or found in the lineage.",
    Column("artifact_id", U64, "The dataset. Rows are in ascending order of it."),
    Column("state", U8, "How far the read got; NOT_SELECTED if none was tried.", codes=ReadState),
    Column("source_id", U64, "The text of its source's uri, as the config has it, and prefix.", True),
    Column("error_id", U64, "The text of why it could not be read.", True),
    Column("retention", U8, "What was kept of it.", codes=Retention),
    Column("content_key", TEXT, "Names its content when last read, and any retained rows.", True),
    Column("key_ids", IDS, "The columns of its key."),
    Column("key_origin", TEXT, "Where the key came from: config, constraint, dbt or inferred.", True),
    Column("sketch_key", TEXT, "Names its sketch in the catalog.", True),
    Column("day_first_ids", IDS, "Its columns of dates written as text with the day first.", default=()),
    Column("month_first_ids", IDS, "Those with the month first.", default=()),
    Column("exact_ids", IDS, "Its floats that stand for decimals, and get no tolerance.", default=()),
    Column("padded_ids", IDS, "Its columns of text that the database pads with spaces.", default=()),
    Column("json_ids", IDS, "Its columns of text that are declared as JSON.", default=()),
    Column("is_audit", BOOL, "It holds a dbt test's failures, or what a hook logs.", default=False),
    Column("is_view", BOOL, "It is computed on each read."),
    Column("is_source", BOOL, "The lineage says that its data comes from outside the pipeline."),
    Column("in_lineage", BOOL, "Some lineage mentions it."),
    Column("logic_ids", IDS, "Its logic at this scan, from each origin that has any."),
    Column("columns_resolved", BOOL, "Its column lineage is known. If not, every input column may matter."),
    Column("unresolved_ids", IDS, "Its columns whose own inputs are not known, although the rest are."),
    Column("volatile_ids", IDS, "Its columns that depend on the clock or on chance."),
    Column("rows_volatile", BOOL, "Which rows it has depends on the clock or on chance."),
    Column("rendered_anew", BOOL, "dbt writes the time or ID of each run into its SQL."),
    Column("build", TEXT, "Names the last run that is known to have rebuilt it.", True),
    Column("unbuilt", TEXT, "FAILED or SKIPPED, if the last dbt run before this scan says so.", True),
    Column("read_in", I64, "The last scan that read it or found it gone; 0 for none."),
    Column("changed_in", I64, "The last scan in which it had changed; 0 for none."),
    Column("settled_in", I64, "The last scan in which it was new, changed or rebuilt; 0 for none."),
    Column("settled_logic_ids", IDS, "Its logic at that scan."),
    Column(
        "version", TEXT, "The version read, if its format has them. After a #, what tells it apart.", True
    ),
    Column("edge_profile", TEXT, "The other profile under which it was captured, for a copy edge.", True),
    Column("edge_tags", IDS, "A digest for each such edge, which the edge's other end has too.", True),
    Column("edge_type_digest", U64, "Its type digest under that profile.", True),
    Column("edge_fingerprint", U64, "Its fingerprint under that profile.", True),
    Column("edge_ordered_fingerprint", U64, "The same, bound to row positions; null if unordered.", True),
    Column("edge_column_types", TEXTS, "The type of each hashed column under that profile.", True),
    Column("edge_column_fingerprints", IDS, "The fingerprint of each, in the table's order.", True),
    Column("counted_ids", IDS, "The columns whose NULLs were counted.", default=()),
    Column("null_counts", IDS, "The NULLs in each.", default=()),
    Column("value_sums", pa.list_(pa.float64()), "With no rows kept, five sums of each.", default=()),
    retired=("monotone",),
)
