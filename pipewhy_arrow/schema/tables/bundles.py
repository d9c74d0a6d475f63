"""The tables of a bundle and of an archive, each under the name of its view."""

from typing import Final

from pipewhy_arrow.schema.codes import BindingScheme
from pipewhy_arrow.schema.declare import BOOL, I64, IDS, TEXT, TEXTS, TIME, U8, U64, Column, TableSpec
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS, COMPARISON
from pipewhy_arrow.schema.tables.findings import CONTEXT, FINDINGS, LIMITATIONS, UNMATCHED_ROWS
from pipewhy_arrow.schema.tables.incidents import (
    INCIDENT_EPISODES,
    INCIDENT_EVENTS,
    INCIDENT_OBSERVATIONS,
    INCIDENTS,
    OBSERVATION_WINDOWS,
    REGISTRY_ASSIGNMENTS,
    REGISTRY_EPISODES,
    REGISTRY_EVENTS,
    REGISTRY_KEYS,
    TIMING,
)
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.schema.tables.lineage import (
    CANDIDATES,
    CHECKS,
    CSR_EDGES,
    CSR_OFFSETS,
    EDGES,
    EVIDENCE,
    IMPACT,
    SUPPORT,
)
from pipewhy_arrow.schema.tables.workspace import SNAPSHOTS

RESULT_VIEWS: Final = {
    "findings": FINDINGS,
    "comparison": COMPARISON,
    "candidates": CANDIDATES,
    "checks": CHECKS,
    "evidence": EVIDENCE,
    "support": SUPPORT,
    "transform_rows": UNMATCHED_ROWS,
    "timing": TIMING,
    "observation_windows": OBSERVATION_WINDOWS,
    "incident_observations": INCIDENT_OBSERVATIONS,
    "registry_assignments": REGISTRY_ASSIGNMENTS,
    "impact": IMPACT,
    "edges": EDGES,
    "csr_offsets": CSR_OFFSETS,
    "csr_edges": CSR_EDGES,
    "context": CONTEXT,
    "limitations": LIMITATIONS,
}
"""The tables of one ``why``."""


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


ARCHIVED_BINDINGS = TableSpec(
    "bindings",
    "Every name that a node has had, oldest first. Partitions are left out.",
    Column("artifact_id", U64, "What is named."),
    Column("scheme", U8, "Who named it.", codes=BindingScheme),
    Column("namespace", TEXT, "Its system, or of a master ID's issuer.", True),
    Column("environment", TEXT, "A master ID's environment.", True),
    Column("name", TEXT, "The name or identifier.", True),
)


def _of_registries(spec: TableSpec) -> TableSpec:
    return TableSpec(
        f"shared_{spec.kind}",
        f"The {spec.kind} of every registry, one registry after another. The context has each one's own.",
        Column("registry_id", TEXT, "The registry."),
        *spec.columns,
    )


SHARED_EPISODES = _of_registries(REGISTRY_EPISODES)
SHARED_EVENTS = _of_registries(REGISTRY_EVENTS)
SHARED_KEYS = _of_registries(REGISTRY_KEYS)

FINGERPRINTS = TableSpec(
    "fingerprints",
    "The artifact_observations of the compared scans, and of the last. The context has each scan's.",
    Column("snapshot", I64, "The scan."),
    *ARTIFACT_OBSERVATIONS.columns,
)

EXCHANGED_FILES = TableSpec(
    "exchanged_files",
    "What `export`, `incidents archive` and `import` answer: one row for each table.",
    Column("table", TEXT, "Its view's name."),
    Column("file", TEXT, "The file that holds it."),
    Column("rows", I64, "Its rows."),
    Column("bytes", I64, "The file's size."),
)

_HISTORY: Final = {
    "nodes": SHARED_NODES,
    "snapshots": SNAPSHOTS,
    "incidents": INCIDENTS,
    "incident_events": INCIDENT_EVENTS,
    "incident_episodes": INCIDENT_EPISODES,
    "registry_episodes": SHARED_EPISODES,
    "registry_events": SHARED_EVENTS,
    "registry_keys": SHARED_KEYS,
}

BUNDLE_TABLES: Final = {
    **RESULT_VIEWS,
    **_HISTORY,
    "assertions": SHARED_ASSERTIONS,
    "observations": SHARED_OBSERVATIONS,
    "fingerprints": FINGERPRINTS,
    "sketches": SHARED_SKETCHES,
}
"""A bundle has a file for each, even where it has no rows."""

ARCHIVE_TABLES: Final = {
    **_HISTORY,
    "bindings": ARCHIVED_BINDINGS,
    "erasures": ERASURES,
    "context": CONTEXT,
    "limitations": LIMITATIONS,
}
