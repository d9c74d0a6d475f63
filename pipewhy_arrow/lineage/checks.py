"""The outcome of checking one edge, and many such outcomes as a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, Final, Protocol

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.content import STATUS_OF, compare_content
from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext
from pipewhy_arrow.lineage.evidence import Evidence
from pipewhy_arrow.lineage.graph import LineageContext, LineageGraph
from pipewhy_arrow.schema.arguments import as_id, as_tuple, as_uint64, require_text, require_type
from pipewhy_arrow.schema.codes import NULL_ID, Reason, Relation, Status
from pipewhy_arrow.schema.contract_codes import CheckReason, CheckStatus, RetainedReason
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError, NotFoundError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult
from pipewhy_arrow.schema.tables.lineage import CHECKS

# Metadata is copied with every slice of a batch, so it must stay small.
_LISTED_CHECKS: Final = 1000

_LOCAL: Final = Limitation(
    LimitationCode.CHECK_IS_LOCAL,
    "A check is about the captured data at an edge's two ends. It shows no run and no cause.",
)
_NO_EVIDENCE: Final = Limitation(
    LimitationCode.EVIDENCE_UNAVAILABLE, "Some edges were checked without their evidence."
)
_NO_RULE: Final = Limitation(
    LimitationCode.RULE_UNAVAILABLE, "Some transforms were checked without their rule."
)
_OTHER_RULE: Final = Limitation(
    LimitationCode.RULE_UNSUPPORTED, "Only the rule cents_to_dollars_v1 can be checked."
)
_CHECKS_CUT: Final = Limitation(
    LimitationCode.CHECKS_CUT, f"The context lists only the first {_LISTED_CHECKS} checks."
)

# Of all the reasons that apply to a check, the first one here is its answer.
_PRECEDENCE: Final = {
    CheckReason.EVIDENCE_MISMATCH: CheckStatus.INCOMPARABLE,
    CheckReason.EVIDENCE_VERSION_MISMATCH: CheckStatus.INCOMPARABLE,
    CheckReason.SNAPSHOT_MISMATCH: CheckStatus.INCOMPARABLE,
    CheckReason.RELATION_UNSUPPORTED: CheckStatus.INCOMPARABLE,
    CheckReason.DATA_INCOMPARABLE: CheckStatus.INCOMPARABLE,
    CheckReason.EVIDENCE_UNAVAILABLE: CheckStatus.UNKNOWN,
    CheckReason.EVIDENCE_INCOMPLETE: CheckStatus.UNKNOWN,
    CheckReason.DATA_UNKNOWN: CheckStatus.UNKNOWN,
    CheckReason.DIFFERENT: CheckStatus.FAIL,
    CheckReason.MATCH: CheckStatus.PASS,
}


@dataclass(frozen=True)
class TransformRule:
    """The definition of a transform ID, in one version of the declarations.

    The defaults are the one definition that can be checked: both ends have the same keys, and each
    amount in cents is 100 times the one in dollars. Any other is valid, but INCOMPARABLE.
    """

    transform_id: int
    source_version: str
    name: str = "cents_to_dollars_v1"
    key_field_id: int = 0
    amount_field_id: int = 1
    factor: int = 100
    source_unit: str = "cents"
    target_unit: str = "dollars"

    def __post_init__(self) -> None:
        for name in ("source_version", "name", "source_unit", "target_unit"):
            require_text(name, getattr(self, name))
        for name in ("transform_id", "key_field_id", "amount_field_id"):
            object.__setattr__(self, name, as_id(name, getattr(self, name)))
        object.__setattr__(self, "factor", as_uint64("factor", self.factor, least=1))
        if self.key_field_id == self.amount_field_id:
            raise InvalidInputError(
                f"key_field_id and amount_field_id are both {self.key_field_id}.", "Use two fields."
            )

    @property
    def supported(self) -> bool:
        return self == TransformRule(self.transform_id, self.source_version)

    def to_json(self) -> dict[str, Any]:
        return {name: str(value) for name, value in vars(self).items()} | {"supported": self.supported}


@dataclass(frozen=True)
class EdgeCheck(ArrowResult):
    """Whether the data at the two ends of an edge is as the edge declares.

    ``status`` takes the evidence into account. ``content_status`` only compares the two
    fingerprints, which differ for a valid transform. An end with no observation has NULL_ID for it,
    and None for its time. The last three fields are set only by a transform check.
    """

    graph_context: LineageContext
    data_context: ObservationContext
    edge_id: int
    source_id: int
    target_id: int
    relation: Relation
    evidence_id: int
    transform_id: int
    source_observation_id: int
    target_observation_id: int
    source_observed_at_ns: int | None
    target_observed_at_ns: int | None
    status: CheckStatus
    reason: CheckReason
    content_status: Status
    content_reason: Reason
    evidence: Evidence | None
    rule: TransformRule | None = None
    source_retained: RetainedReason | None = None
    target_retained: RetainedReason | None = None

    @cached_property
    def batch(self) -> pa.RecordBatch:
        return checks_batch([self])

    def to_json(self) -> dict[str, Any]:
        """Everything but the two contexts, which many checks share."""
        plain = {
            name: value.name if isinstance(value, Enum) else None if value is None else str(value)
            for name, value in _cells(self).items()
        }
        return plain | {
            "evidence": None if self.evidence is None else self.evidence.to_json(),
            "rule": None if self.rule is None else self.rule.to_json(),
        }


class HoldsCheck(Protocol):
    """A larger result around the check of an edge, such as a ``TransformCheck``."""

    @property
    def check(self) -> EdgeCheck: ...


def as_checks(checks: Iterable[EdgeCheck | HoldsCheck]) -> tuple[EdgeCheck, ...]:
    """The ``EdgeCheck`` that each item is or holds."""
    found = []
    for row, item in enumerate(as_tuple("checks", checks)):
        check = getattr(item, "check", item)
        if not isinstance(check, EdgeCheck):
            raise InvalidTypeError(
                f"checks[{row}] is a {type(item).__name__}.", "Pass results of check_copy or check_transform."
            )
        found.append(check)
    return tuple(found)


def checks_batch(checks: Iterable[EdgeCheck | HoldsCheck]) -> pa.RecordBatch:
    """The checks as columns, in the order given, with their evidence and rules in the metadata.

    Raises ``InvalidInputError`` unless all are of one graph and one capture.
    """
    found = as_checks(checks)
    if not found:
        return CHECKS.empty()
    graph, data = found[0].graph_context, found[0].data_context
    require_contexts(found, graph, data)
    return CHECKS.from_rows(
        check_rows(found),
        {"graph": graph.to_json(), "data": data.to_json(), **checks_context(found)},
        [*graph.limitations, *data.limitations, *checks_limitations(found)],
    )


def require_contexts(checks: Sequence[EdgeCheck], graph: LineageContext, data: ObservationContext) -> None:
    for row, check in enumerate(checks):
        for side, expected in (("graph_context", graph), ("data_context", data)):
            found = getattr(check, side)
            if found != expected:
                name = next(name for name, value in vars(expected).items() if getattr(found, name) != value)
                raise InvalidInputError(
                    f"checks[{row}].{side}.{name} is {getattr(found, name)!r}, "
                    f"not {getattr(expected, name)!r}.",
                    "Make all checks with the same graph and the same, later, observations.",
                )


def check_rows(checks: Sequence[EdgeCheck]) -> list[dict[str, Any]]:
    return [
        _cells(check) | {"check_index": row, "rule": None if check.rule is None else check.rule.name}
        for row, check in enumerate(checks)
    ]


def checks_context(checks: Sequence[EdgeCheck]) -> dict[str, Any]:
    """What a result that rests on these checks says of them in its metadata."""
    if not checks:
        return {}
    return {"check_count": str(len(checks)), "checks": [check.to_json() for check in checks[:_LISTED_CHECKS]]}


def checks_limitations(checks: Sequence[EdgeCheck]) -> tuple[Limitation, ...]:
    found = [_LOCAL] if checks else []
    for check in checks:
        found += [_NO_EVIDENCE] if check.evidence is None else check.evidence.limitations
        if check.rule is None and check.relation is Relation.TRANSFORM:
            found.append(_NO_RULE)
        if check.rule is not None and not check.rule.supported:
            found.append(_OTHER_RULE)
    if len(checks) > _LISTED_CHECKS:
        found.append(_CHECKS_CUT)
    return tuple(dict.fromkeys(found))


def _cells(check: EdgeCheck) -> dict[str, Any]:
    return {name: getattr(check, name) for name in CHECKS.schema.names if name not in ("check_index", "rule")}


class SelectedEdge:
    """An edge, and the observations of its ends. Raises ``NotFoundError`` if the graph lacks it."""

    def __init__(self, graph: LineageGraph, observations: ArtifactObservations, edge_id: int) -> None:
        require_type("graph", graph, LineageGraph)
        require_type("observations", observations, ArtifactObservations)
        self.edge_id = as_id("edge_id", edge_id)
        found = np.flatnonzero(graph.columns["edge_id"] == np.uint64(self.edge_id))
        if not len(found):
            raise NotFoundError(f"Edge {self.edge_id} is not in the graph.", "Use an edge_id from its edges.")
        edge = {name: int(values[found[0]]) for name, values in graph.columns.items()}
        self.source_id, self.target_id = edge["source_id"], edge["target_id"]
        self.evidence_id, self.transform_id = edge["evidence_id"], edge["transform_id"]
        self.relation = Relation(edge["relation"])
        self._graph, self._observations = graph.context, observations

        data = observations.context
        self.in_scope = (self._graph.namespace, self._graph.scope) == (data.namespace, data.scope)
        if self.in_scope:
            self._rows = observations.rows(np.array([self.source_id, self.target_id], np.uint64))
            _, reasons = compare_content(observations, self._rows[:1], observations, self._rows[1:])
            self.content_reason = Reason(int(reasons[0]))
        else:
            # In another namespace, the same ID means another artifact.
            self._rows, self.content_reason = np.full(2, -1, np.int64), Reason.CONTEXT_MISMATCH

    def conclude(self, findings: Iterable[CheckReason], evidence: Evidence | None) -> EdgeCheck:
        """The check, from what was found about the edge and its data, and from the evidence."""
        reasons = {*findings, *self._doubts(evidence)}
        reason = next(reason for reason in _PRECEDENCE if reason in reasons)
        source, target = self._rows.tolist()
        ids, times = (self._observations.columns[name] for name in ("observation_id", "observed_at_ns"))
        return EdgeCheck(
            graph_context=self._graph,
            data_context=self._observations.context,
            edge_id=self.edge_id,
            source_id=self.source_id,
            target_id=self.target_id,
            relation=self.relation,
            evidence_id=self.evidence_id,
            transform_id=self.transform_id,
            source_observation_id=NULL_ID if source < 0 else int(ids[source]),
            target_observation_id=NULL_ID if target < 0 else int(ids[target]),
            source_observed_at_ns=None if source < 0 else int(times[source]),
            target_observed_at_ns=None if target < 0 else int(times[target]),
            status=_PRECEDENCE[reason],
            reason=reason,
            content_status=STATUS_OF[self.content_reason],
            content_reason=self.content_reason,
            evidence=evidence,
        )

    def _doubts(self, evidence: Evidence | None) -> list[CheckReason]:
        snapshot_id = self._observations.context.snapshot_id
        holds = {
            CheckReason.SNAPSHOT_MISMATCH: self._graph.snapshot_id not in (None, snapshot_id),
            CheckReason.DATA_INCOMPARABLE: not self.in_scope,
            CheckReason.EVIDENCE_UNAVAILABLE: evidence is None,
        }
        if evidence is not None:
            require_type("evidence", evidence, Evidence)
            versions = (None, self._graph.source_version)
            holds[CheckReason.EVIDENCE_MISMATCH] = evidence.evidence_id != self.evidence_id
            holds[CheckReason.EVIDENCE_VERSION_MISMATCH] = evidence.source_version not in versions
            holds[CheckReason.EVIDENCE_INCOMPLETE] = not evidence.complete
        return [reason for reason, found in holds.items() if found]
