"""The ledger as a graph: one edge for each dependency that some assertion still states."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from pipewhy_arrow.capture.snapshot import SCOPE
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.traverse import build_csr, reach
from pipewhy_arrow.ledger.assurance.claims import End
from pipewhy_arrow.ledger.edges import held_edges
from pipewhy_arrow.ledger.governance.in_force import is_closed_world, rejections
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.payload import Transform
from pipewhy_arrow.ledger.states import holding
from pipewhy_arrow.lineage.evidence import Evidence
from pipewhy_arrow.lineage.graph import LineageContext, LineageGraph
from pipewhy_arrow.schema.codes import CaptureMethod, Coverage
from pipewhy_arrow.schema.contract_codes import EvidenceKind
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, IMPORTS, NODES, TRANSFORMS
from pipewhy_arrow.schema.tables.lineage import EDGES

_KINDS: Final = {CaptureMethod.OBSERVED: EvidenceKind.OBSERVED, CaptureMethod.INFERRED: EvidenceKind.UNKNOWN}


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

    ``failures`` say what lineage could not be read. A steward's rejection is one too. With none, the
    coverage is still UNKNOWN, unless closed-world perimeters take in everything and ``keep`` leaves
    nothing out.
    """
    failures = [*failures, *(f"a steward rejected the lineage of {name}." for name, _ in rejections(ledger))]
    held = holding(ledger, valid_at)
    columns, version = held_edges(ledger, held if keep is None else held & keep)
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
        # Include every node, since a graph with consecutive IDs is checked without a hash table.
        ledger.column(ASSERTIONS, "assertion_id"),
        ledger.column(TRANSFORMS, "transform_id"),
    )


def evidence_of(ledger: Ledger, assertion_id: int, source_version: str) -> Evidence:
    """An assertion as evidence. It has no times: when it was imported is not when data moved."""
    made_by = ledger.row(IMPORTS, ledger.row(ASSERTIONS, assertion_id)["import_id"])
    kind = _KINDS.get(made_by["method"], EvidenceKind.DECLARED)
    doubts = ("The edge was inferred.",) if kind is EvidenceKind.UNKNOWN else ()
    return Evidence(
        assertion_id, kind, ledger.text(made_by["producer_id"]), source_version, not doubts, doubts
    )


def transform_of(ledger: Ledger, transform_id: int) -> Transform:
    row = ledger.row(TRANSFORMS, transform_id)
    return Transform(
        ledger.text(row["rule_id"]) or "", ledger.text(row["key_id"]), ledger.text(row["amount_id"])
    )


def from_versions(near: End, far: End, usable: Mask, start: int, state_count: int, node_count: int) -> Mask:
    """Which claims a path of ``usable`` ones leads to, from the version that ``start`` numbers.

    A claim that pins another version than the path arrived at is not on it. An end with no pin
    could be any version, so it rules nothing out.
    """
    # Beside each version, a dataset has two vertices: arriving at no known version, and leaving from any.
    arrived, leaving = state_count, state_count + node_count
    tails = np.where(near.pinned, near.state, leaving + near.dataset)
    heads = np.where(far.pinned, far.state, arrived + far.dataset)
    states = np.concatenate([near.state[near.pinned], far.state[far.pinned]])
    datasets = np.concatenate([near.dataset[near.pinned], far.dataset[far.pinned]])
    every = np.arange(node_count)
    sources = np.concatenate([tails[usable], states, arrived + datasets, arrived + every])
    targets = np.concatenate([heads[usable], leaving + datasets, states, leaving + every])
    offsets, order = build_csr(sources, leaving + node_count)
    return np.asarray(reach(offsets, targets.take(order), np.array([start])).take(tails))
