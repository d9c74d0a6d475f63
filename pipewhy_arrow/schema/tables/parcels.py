"""Which tables a bundle and an archive hold, each under the name of its view."""

from typing import Final

from pipewhy_arrow.schema.declare import I64, TEXT, Column, TableSpec
from pipewhy_arrow.schema.tables.archived import ARCHIVED_BINDINGS
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS, COMPARISON
from pipewhy_arrow.schema.tables.checks import CHECKS, EVIDENCE, SUPPORT
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.schema.tables.incidents import INCIDENT_EPISODES, INCIDENT_EVENTS, INCIDENTS
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.schema.tables.lineage import CANDIDATES, CSR_EDGES, CSR_OFFSETS, EDGES, IMPACT
from pipewhy_arrow.schema.tables.registry import (
    INCIDENT_OBSERVATIONS,
    REGISTRY_ASSIGNMENTS,
    REGISTRY_EPISODES,
    REGISTRY_EVENTS,
    REGISTRY_KEYS,
)
from pipewhy_arrow.schema.tables.results import CONTEXT, LIMITATIONS, UNMATCHED_ROWS
from pipewhy_arrow.schema.tables.shared_lineage import SHARED_ASSERTIONS, SHARED_NODES, SHARED_OBSERVATIONS
from pipewhy_arrow.schema.tables.shared_sketches import SHARED_SKETCHES
from pipewhy_arrow.schema.tables.timing import OBSERVATION_WINDOWS, TIMING
from pipewhy_arrow.schema.tables.workspace import SNAPSHOTS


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
