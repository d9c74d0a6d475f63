"""Whether the rows at the two ends of a TRANSFORM edge follow its rule."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.capture.snapshot import RetainedRecords
from pipewhy_arrow.lineage.checks import EdgeCheck, SelectedEdge, TransformRule
from pipewhy_arrow.lineage.evidence import Evidence
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.lineage.keyed_rows import judge_rows, row_columns
from pipewhy_arrow.lineage.retained import RECORD_LIMIT, WORD_LIMIT, RetainedCheck, check_retained_records
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.codes import Relation
from pipewhy_arrow.schema.contract_codes import CheckReason, CheckStatus
from pipewhy_arrow.schema.result import ArrowResult, Columns
from pipewhy_arrow.schema.tables.lineage import TRANSFORM_ROWS

# The first of these statuses that any row has decides for the whole table.
_FINDING: Final = {
    CheckStatus.FAIL: CheckReason.DIFFERENT,
    CheckStatus.INCOMPARABLE: CheckReason.DATA_INCOMPARABLE,
    CheckStatus.UNKNOWN: CheckReason.DATA_UNKNOWN,
    CheckStatus.PASS: CheckReason.MATCH,
}


@dataclass(frozen=True, eq=False)
class TransformCheck(ArrowResult):
    """The verdict on the edge (``check``), on the retained rows of each end, and on each row.

    There are no rows unless the edge's rule is supported and both ends passed. Rows that all pass
    prove nothing by themselves: see ``status``.
    """

    rule: TransformRule | None
    source: RetainedCheck
    target: RetainedCheck
    check: EdgeCheck
    columns: Columns

    @property
    def status(self) -> CheckStatus:
        return self.check.status

    @property
    def reason(self) -> CheckReason:
        return self.check.reason

    @cached_property
    def batch(self) -> pa.RecordBatch:
        retained = {"source": self.source.to_json(), "target": self.target.to_json()}
        of_edge = self.check.metadata
        return TRANSFORM_ROWS.batch(
            self.columns, of_edge.context | {"retained": retained}, of_edge.limitations
        )


def check_transform(
    graph: LineageGraph,
    observations: ArtifactObservations,
    edge_id: int,
    *,
    rule: TransformRule | None = None,
    source: RetainedRecords | None = None,
    target: RetainedRecords | None = None,
    evidence: Evidence | None = None,
    record_limit: int = RECORD_LIMIT,
    word_limit: int = WORD_LIMIT,
) -> TransformCheck:
    """Verify the retained rows of both ends, match them by key, and compare their amounts exactly.

    One failing row, or a difference in the number of rows, outweighs any doubt about other rows.
    Evidence counts as in ``check_copy``, and so does the rule: one that is missing is
    EVIDENCE_UNAVAILABLE, and one of another transform or version is a mismatch. A definition that
    cannot be checked is RELATION_UNSUPPORTED. The limits are those of ``check_retained_records``.
    """
    edge = SelectedEdge(graph, observations, edge_id)
    optional = {
        "rule": (rule, TransformRule),
        "source": (source, RetainedRecords),
        "target": (target, RetainedRecords),
    }
    for name, (value, expected) in optional.items():
        if value is not None:
            require_type(name, value, expected)
    of_source = check_retained_records(source, observations, edge.source_id, record_limit, word_limit)
    of_target = check_retained_records(target, observations, edge.target_id, record_limit, word_limit)

    findings = _rule_doubts(edge, rule, graph.context.source_version)
    findings += [_FINDING[end.status] for end in (of_source, of_target) if end.status is not CheckStatus.PASS]
    columns = row_columns([], [], [])
    if source is not None and target is not None and edge.in_scope and not findings:
        columns = judge_rows(source, target)
        findings = [_finding(columns, source.records.num_rows == target.records.num_rows)]
    check = edge.conclude(findings, evidence)
    check = replace(check, rule=rule, source_retained=of_source.reason, target_retained=of_target.reason)
    return TransformCheck(rule, of_source, of_target, check, columns)


def _rule_doubts(edge: SelectedEdge, rule: TransformRule | None, source_version: str) -> list[CheckReason]:
    if edge.relation is not Relation.TRANSFORM:
        return [CheckReason.RELATION_UNSUPPORTED]
    if rule is None:
        return [CheckReason.EVIDENCE_UNAVAILABLE]
    holds = {
        CheckReason.EVIDENCE_MISMATCH: rule.transform_id != edge.transform_id,
        CheckReason.EVIDENCE_VERSION_MISMATCH: rule.source_version != source_version,
        CheckReason.RELATION_UNSUPPORTED: not rule.supported,
    }
    return [reason for reason, found in holds.items() if found]


def _finding(rows: Columns, same_count: bool) -> CheckReason:
    if not same_count:
        return CheckReason.DIFFERENT
    counts = np.bincount(rows["status"], minlength=len(CheckStatus))
    return next((reason for status, reason in _FINDING.items() if counts[status]), CheckReason.MATCH)
