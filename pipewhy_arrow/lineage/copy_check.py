"""Whether the two ends of a COPY edge hold the same data."""

from collections.abc import Callable
from typing import Final

from pipewhy_arrow.capture.content import STATUS_OF
from pipewhy_arrow.capture.copies import CopyEnds
from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.lineage.checks import EdgeCheck, SelectedEdge
from pipewhy_arrow.lineage.evidence import Evidence
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.schema.codes import Relation, Status
from pipewhy_arrow.schema.contract_codes import CheckReason

_FINDING: Final = {
    Status.SAME: CheckReason.MATCH,
    Status.CHANGED: CheckReason.DIFFERENT,
    Status.UNKNOWN: CheckReason.DATA_UNKNOWN,
    Status.INCOMPARABLE: CheckReason.DATA_INCOMPARABLE,
}


def check_copy(
    graph: LineageGraph, observations: ArtifactObservations, edge_id: int, evidence: Evidence | None = None
) -> EdgeCheck:
    """Compare the fingerprints at the two ends of an edge.

    The check is INCOMPARABLE if the evidence, the snapshot or the relation is not the right one, or
    if the ends cannot be compared. Else it is UNKNOWN without complete evidence or a full read of
    both ends. Only then is it PASS or FAIL. Raises ``NotFoundError`` if the graph lacks the edge.
    """
    return _conclude(SelectedEdge(graph, observations, edge_id), evidence)


def check_named_copy(
    graph: LineageGraph,
    observations: ArtifactObservations,
    edge_id: int,
    evidence: Evidence | None,
    name_of: Callable[[int], str],
    logical: bool,
) -> tuple[EdgeCheck, CopyEnds]:
    """As ``check_copy``, where columns have names by which their types can be set side by side.

    Ends that differ only in scale, unit or zone are then INCOMPARABLE.
    """
    edge = SelectedEdge(graph, observations, edge_id)
    ends = CopyEnds(observations, edge.source_id, edge.target_id, name_of, logical)
    edge.content_reason = ends.settle(edge.content_reason)
    return _conclude(edge, evidence), ends


def _conclude(edge: SelectedEdge, evidence: Evidence | None) -> EdgeCheck:
    is_copy = edge.relation is Relation.COPY
    finding = _FINDING[STATUS_OF[edge.content_reason]] if is_copy else CheckReason.RELATION_UNSUPPORTED
    return edge.conclude([finding], evidence)
