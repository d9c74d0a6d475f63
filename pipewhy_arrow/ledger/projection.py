"""The ledger as a graph: one edge for each dependency that some assertion still states."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pipewhy_arrow.capture.snapshot import SCOPE
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.rows import first_equal
from pipewhy_arrow.ledger.governance.in_force import is_closed_world
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.statements import EDGE
from pipewhy_arrow.ledger.states import holding
from pipewhy_arrow.lineage.context import LineageContext
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.schema.codes import Coverage
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, NODES, TRANSFORMS
from pipewhy_arrow.schema.tables.lineage import EDGES


def lineage_version(ledger: Ledger) -> str:
    """A digest of the edges that hold now. It stays the same while they do, whatever asserts them."""
    return _edges(ledger, holding(ledger))[1]


def project(
    ledger: Ledger,
    namespace: str,
    failures: Sequence[str] = (),
    *,
    valid_at: int | None = None,
    keep: Mask | None = None,
) -> LineageGraph:
    """The graph of every artifact. An edge's evidence is its oldest assertion that holds.

    Only assertions count that are valid at ``valid_at`` (microseconds; by default now) and are in
    ``keep``, a mask by assertion ID. An edge of a stitched node goes to its canonical node.

    ``failures`` say what lineage could not be read. With none, the coverage is still UNKNOWN,
    unless closed-world perimeters take in everything and ``keep`` leaves nothing out.
    """
    held = holding(ledger, valid_at)
    columns, version = _edges(ledger, held if keep is None else held & keep)
    complete = not failures and is_closed_world(ledger) and (keep is None or keep[held].all())
    context = LineageContext(
        namespace,
        version,
        SCOPE,
        Coverage.COMPLETE_WITHIN_SCOPE if complete else Coverage.PARTIAL if failures else Coverage.UNKNOWN,
        () if complete else tuple(failures) or ("nothing declares it complete.",),
    )
    return LineageGraph(
        context,
        ledger.column(NODES, "artifact_id"),
        EDGES.batch(columns),
        # All of them, since consecutive IDs are checked without a hash table.
        ledger.column(ASSERTIONS, "assertion_id"),
        ledger.column(TRANSFORMS, "transform_id"),
    )


def project_as_of(ledger: Ledger, namespace: str, microseconds: int) -> LineageGraph:
    """What was believed at a time, about that time."""
    return project(ledger.as_of(ledger.position_at(microseconds)), namespace, valid_at=microseconds)


def _edges(ledger: Ledger, held: Mask) -> tuple[Mapping[str, Any], str]:
    evidence = _evidence(ledger, held)
    columns = {name: ledger.column(ASSERTIONS, name).take(evidence) for name in ("edge_id", *EDGE)}
    columns["evidence_id"] = evidence.view(np.uint64)
    digest = hashlib.sha256(columns["edge_id"].astype("<u8", copy=False))
    canonical = canonical_ids(ledger)
    if (canonical != ledger.column(NODES, "artifact_id")).any():
        for name in ("source_id", "target_id"):
            ends = canonical.take(columns[name])
            moved = ends != columns[name]
            digest.update(np.stack([columns["edge_id"][moved], ends[moved]]).astype("<u8").tobytes())
            columns[name] = ends
        once = first_equal([columns[name] for name in EDGE]) == np.arange(len(evidence))
        columns = {name: values[once] for name, values in columns.items()}
    return columns, digest.hexdigest()[:16]


def _evidence(ledger: Ledger, held: Mask) -> Positions:
    """The oldest held assertion of each edge, by ascending edge ID."""
    rows, none = np.flatnonzero(held), len(held)
    oldest = np.full(none, none, np.int64)
    np.minimum.at(oldest, ledger.column(ASSERTIONS, "edge_id").view(np.int64).take(rows), rows)
    return oldest[oldest < none]
