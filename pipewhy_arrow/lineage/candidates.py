"""The artifacts whose own values changed, and what the graph says around them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.compare import Comparison, compare
from pipewhy_arrow.capture.content import gather
from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext
from pipewhy_arrow.kernels.ids import Ids, Mask, lookup
from pipewhy_arrow.lineage.checks import (
    EdgeCheck,
    HoldsCheck,
    as_checks,
    check_rows,
    checks_context,
    checks_limitations,
    require_contexts,
)
from pipewhy_arrow.lineage.graph import LineageContext, LineageGraph
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.schema.arguments import require_type, sorted_unique
from pipewhy_arrow.schema.codes import NULL_ID, CandidateFlags
from pipewhy_arrow.schema.contract_codes import CheckStatus, Endpoint
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult, Columns, read_only_columns
from pipewhy_arrow.schema.tables.lineage import CANDIDATES, CHECKS, SUPPORT

_RECHECK = "Check the edge again, with this graph and the later observations."

_NO_CAUSE: Final = Limitation(
    LimitationCode.CAUSE_NOT_SHOWN,
    "A candidate is an observed change. It does not show where or when the change began.",
)
_INCOMING: Final = {
    CheckStatus.PASS: CandidateFlags.INCOMING_PASSED,
    CheckStatus.FAIL: CandidateFlags.INCOMING_FAILED,
    CheckStatus.UNKNOWN: CandidateFlags.INCOMING_UNKNOWN,
    CheckStatus.INCOMPARABLE: CandidateFlags.INCOMING_INCOMPARABLE,
}


def require_bound(checks: Sequence[EdgeCheck], graph: LineageGraph, after: ArtifactObservations) -> None:
    """Raise ``InvalidInputError`` unless each check is of its own edge of this graph, in this capture."""
    if not checks:
        return
    require_contexts(checks, graph.context, after.context)
    edge_ids = _values(checks, "edge_id")
    wanted = sorted_unique("checks.edge_id", edge_ids)
    # The checks are few and the edges many, so the edges are looked up among the checks.
    places = lookup(wanted, graph.columns["edge_id"])
    rows = np.full(len(wanted), -1, np.int64)
    rows[places[places >= 0]] = np.flatnonzero(places >= 0)
    rows = rows.take(lookup(wanted, edge_ids))
    if (rows < 0).any():
        row = rows.argmin()
        raise InvalidInputError(f"checks[{row}].edge_id is {edge_ids[row]}, which the graph lacks.", _RECHECK)

    expected = {name: values.take(rows).tolist() for name, values in graph.columns.items()}
    for end in ("source", "target"):
        seen = after.rows(graph.columns[f"{end}_id"].take(rows))
        expected[f"{end}_observation_id"] = gather(after.columns["observation_id"], seen, NULL_ID).tolist()
        times = gather(after.columns["observed_at_ns"], seen)
        expected[f"{end}_observed_at_ns"] = np.ma.masked_array(times, seen < 0).tolist()
    for name, values in expected.items():
        for place, (check, value) in enumerate(zip(checks, values, strict=True)):
            if (found := getattr(check, name)) != value:
                raise InvalidInputError(f"checks[{place}].{name} is {found}, not {value}.", _RECHECK)


def link_support(checks: Sequence[EdgeCheck], candidate_ids: Ids) -> Columns:
    """The columns of ``support``, for candidates in ascending order."""
    # Flattened, an end's place is twice its check plus its Endpoint.
    ends = np.stack([_values(checks, "source_id"), _values(checks, "target_id")], axis=1).ravel()
    candidates = lookup(candidate_ids, ends)
    linked = np.flatnonzero(candidates >= 0)
    linked = linked.take(np.argsort(candidates.take(linked), kind="stable"))
    return read_only_columns(
        candidate_index=candidates.take(linked).astype(np.uint64),
        check_index=(linked // 2).astype(np.uint64),
        endpoint=(linked % 2).astype(np.uint64),
    )


def _values(checks: Sequence[EdgeCheck], name: str) -> Ids:
    return np.array([getattr(check, name) for check in checks], np.uint64)


@dataclass(frozen=True, eq=False)
class DivergenceResult(ArrowResult):
    """The candidates, the whole comparison that they were taken from, and the checks around them.

    No candidates does not mean no change: see ``comparison.status``.
    """

    context: LineageContext
    comparison: Comparison
    columns: Columns
    checks: tuple[EdgeCheck, ...]
    support_columns: Columns

    @cached_property
    def batch(self) -> pa.RecordBatch:
        return CANDIDATES.batch(self.columns, *self._described)

    @cached_property
    def support(self) -> pa.RecordBatch:
        """Which end of which checked edge each candidate is."""
        return SUPPORT.batch(self.support_columns, *self._described)

    @cached_property
    def checks_batch(self) -> pa.RecordBatch:
        return CHECKS.from_rows(check_rows(self.checks), *self._described)

    @cached_property
    def _described(self) -> tuple[dict[str, Any], tuple[Limitation, ...]]:
        """The context and the limitations that all three tables carry."""
        context = {
            "graph": self.context.to_json(),
            **self.comparison.metadata.context,
            **checks_context(self.checks),
        }
        listed = context.get("checks", [])
        ends = np.zeros((len(self.checks), len(Endpoint)), np.bool_)
        ends[self.support_columns["check_index"], self.support_columns["endpoint"]] = True
        for check, changed in zip(listed, ends, strict=False):
            check["changed_endpoints"] = [end.name for end in Endpoint if changed[end]]
        inherited = (
            *self.context.limitations,
            *self.comparison.limitations,
            *checks_limitations(self.checks),
        )
        return context, (*inherited, _NO_CAUSE)


def divergence_candidates(
    index: LineageIndex,
    before: ArtifactObservations,
    after: ArtifactObservations,
    checks: Iterable[EdgeCheck | HoldsCheck] = (),
) -> DivergenceResult:
    """Compare two sets of observations, and list each artifact that is CHANGED by VALUE_CHANGED.

    Other changes stay in the comparison. A changed artifact that the graph lacks is a candidate
    too, flagged OUTSIDE_GRAPH. ``checks``, from ``check_copy`` and ``check_transform``, set counts
    and flags, but never add or remove a candidate.

    Raises ``InvalidInputError`` unless the graph's namespace, scope and snapshot, if it names one,
    are those of ``after``, and each check is of a different edge of this graph in ``after``.
    """
    require_type("index", index, LineageIndex)
    require_type("after", after, ArtifactObservations)
    graph = index.graph
    _check_binding(graph.context, after.context)
    selected = as_checks(checks)
    require_bound(selected, graph, after)
    comparison = compare(before, after)

    rows = np.flatnonzero(comparison.value_changed)
    artifact_ids = comparison.columns["artifact_id"].take(rows)
    positions = lookup(graph.sorted_ids, artifact_ids)
    # The appended 0 is what position -1, outside the graph, reads.
    incoming = np.append(np.diff(index.reverse.offsets), np.uint64(0)).take(positions)

    support = link_support(selected, artifact_ids)
    candidates = support["candidate_index"].view(np.int64)
    statuses = np.array([check.status for check in selected], np.uint8).take(
        support["check_index"].view(np.int64)
    )
    inward, failed = support["endpoint"] == Endpoint.TARGET.value, statuses == CheckStatus.FAIL.value

    def count(links: Mask) -> Ids:
        return np.bincount(candidates[links], minlength=len(rows)).astype(np.uint64)

    checked, outgoing_failed = count(inward), count(~inward & failed)
    flags = (checked == 0) * np.uint64(CandidateFlags.NO_INCOMING_CHECK)
    flags |= (incoming > checked) * np.uint64(CandidateFlags.UNCHECKED_INCOMING)
    flags |= (outgoing_failed > 0) * np.uint64(CandidateFlags.OUTGOING_FAILED)
    flags |= (positions < 0) * np.uint64(CandidateFlags.OUTSIDE_GRAPH)
    for status, flag in _INCOMING.items():
        flags[candidates[inward & (statuses == status.value)]] |= np.uint64(flag)
    if not graph.context.complete:
        flags |= np.uint64(CandidateFlags.GRAPH_INCOMPLETE)

    columns = read_only_columns(
        artifact_id=artifact_ids,
        comparison_index=rows.astype(np.uint64),
        incoming_edge_count=incoming,
        incoming_check_count=checked,
        incoming_failed_count=count(inward & failed),
        outgoing_failed_count=outgoing_failed,
        flags=flags,
    )
    return DivergenceResult(graph.context, comparison, columns, selected, support)


def _check_binding(graph: LineageContext, after: ObservationContext) -> None:
    for name in ("namespace", "scope", "snapshot_id"):
        expected, found = getattr(graph, name), getattr(after, name)
        if expected is not None and expected != found:
            raise InvalidInputError(
                f"The graph's {name} is {expected!r}, but that of the later observations is {found!r}.",
                "Pass the graph that describes them.",
            )
