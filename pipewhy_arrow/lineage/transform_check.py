"""Whether the rows at the two ends of a TRANSFORM edge follow its rule."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.capture.content import Codes, first_that_fits
from pipewhy_arrow.capture.layout import decoded, integers, items
from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.capture.snapshot import RetainedRecords
from pipewhy_arrow.capture.types import value_type
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.rows import pair_by_key
from pipewhy_arrow.kernels.wide_integers import equal_when_scaled, limbs_of
from pipewhy_arrow.lineage.cents import CENT_DIGITS
from pipewhy_arrow.lineage.checks import EdgeCheck, SelectedEdge, TransformRule
from pipewhy_arrow.lineage.evidence import Evidence
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.lineage.retained import RECORD_LIMIT, WORD_LIMIT, RetainedCheck, check_retained_records
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.codes import Relation
from pipewhy_arrow.schema.contract_codes import CheckReason, CheckStatus, RowReason
from pipewhy_arrow.schema.result import ArrowResult, Columns, read_only_columns
from pipewhy_arrow.schema.tables.lineage import TRANSFORM_ROWS

# The first of these statuses that any row has decides for the whole table.
_FINDING: Final = {
    CheckStatus.FAIL: CheckReason.DIFFERENT,
    CheckStatus.INCOMPARABLE: CheckReason.DATA_INCOMPARABLE,
    CheckStatus.UNKNOWN: CheckReason.DATA_UNKNOWN,
    CheckStatus.PASS: CheckReason.MATCH,
}

_STATUS_OF: Final = {
    RowReason.MATCH: CheckStatus.PASS,
    RowReason.DIFFERENT: CheckStatus.FAIL,
    RowReason.KEY_UNAVAILABLE: CheckStatus.UNKNOWN,
    RowReason.KEY_UNSUPPORTED: CheckStatus.INCOMPARABLE,
    RowReason.DUPLICATE_KEY: CheckStatus.FAIL,
    RowReason.MISSING_SOURCE: CheckStatus.FAIL,
    RowReason.MISSING_TARGET: CheckStatus.FAIL,
    RowReason.COUNTERPART_KEY_UNAVAILABLE: CheckStatus.UNKNOWN,
    RowReason.AMOUNT_UNAVAILABLE: CheckStatus.UNKNOWN,
    RowReason.NONFINITE: CheckStatus.UNKNOWN,
    RowReason.AMOUNT_UNSUPPORTED: CheckStatus.INCOMPARABLE,
    RowReason.EXTRA_FIELDS: CheckStatus.INCOMPARABLE,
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


class _Field:
    """One column: where it is null and, if it holds numbers, those in one plain array."""

    def __init__(self, column: pa.Array | pa.ChunkedArray) -> None:
        self.type = t = value_type(column.type)
        chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
        plain = [decoded(chunk) for chunk in chunks]
        self.null: Mask = pa.chunked_array([chunk.is_null() for chunk in plain], pa.bool_()).to_numpy()
        numeric = pa.types.is_integer(t) or pa.types.is_decimal(t) or pa.types.is_floating(t)
        self.numbers = pa.chunked_array(plain, t).combine_chunks() if numeric else None

    def integers(self, rows: Positions) -> tuple[npt.NDArray[np.uint64], Mask]:
        """The low 64 bits and the sign of each of these rows, which must hold integers."""
        values = integers(self.numbers).take(rows) if len(rows) else np.zeros(0, np.int64)
        return values.astype(np.uint64), values < 0


class _Side:
    """One table: its key and its amount, and which of its rows have a key to match by."""

    def __init__(self, details: RetainedRecords) -> None:
        columns = details.field_columns
        absent = [pa.nulls(details.records.num_rows)] * 2
        self.key, self.amount = map(_Field, [*columns, *absent][:2])
        self.has_extra_fields = len(columns) > 2
        usable = ~self.key.null & pa.types.is_integer(self.key.type)
        self.keyed, self.unkeyed = np.flatnonzero(usable), np.flatnonzero(~usable)

    def key_reasons(self) -> Codes:
        return first_that_fits(
            [(self.key.null.take(self.unkeyed), RowReason.KEY_UNAVAILABLE)], RowReason.KEY_UNSUPPORTED
        )

    def lacking(self, reason: RowReason) -> RowReason:
        """The reason for a key that this side lacks: it may be in a row whose key is unusable."""
        return RowReason.COUNTERPART_KEY_UNAVAILABLE if len(self.unkeyed) else reason


def judge_rows(source: RetainedRecords, target: RetainedRecords) -> Columns:
    """The columns of ``transform_rows``. The cost is that of sorting the keys."""
    cents, dollars = _Side(source), _Side(target)
    (left_bits, left_signs), (right_bits, right_signs) = (
        side.key.integers(side.keyed) for side in (cents, dollars)
    )
    bits, negative = np.concatenate([left_bits, right_bits]), np.concatenate([left_signs, right_signs])
    left, right, repeated = pair_by_key(bits, negative, len(cents.keyed))
    # The appended -1 is what a missing side, -1, reads.
    left, right = np.append(cents.keyed, -1).take(left), np.append(dollars.keyed, -1).take(right)

    alone = [(repeated, RowReason.DUPLICATE_KEY), (left < 0, cents.lacking(RowReason.MISSING_SOURCE))]
    reasons = first_that_fits(alone, dollars.lacking(RowReason.MISSING_TARGET))
    paired = (left >= 0) & (right >= 0)
    if cents.has_extra_fields or dollars.has_extra_fields:
        reasons[paired] = RowReason.EXTRA_FIELDS
    else:
        reasons[paired] = _judge_amounts(cents.amount, left[paired], dollars.amount, right[paired])

    return row_columns(
        np.concatenate([left, cents.unkeyed, np.full(len(dollars.unkeyed), -1)]),
        np.concatenate([right, np.full(len(cents.unkeyed), -1), dollars.unkeyed]),
        np.concatenate([reasons, cents.key_reasons(), dollars.key_reasons()]),
    )


def row_columns(source_rows: npt.ArrayLike, target_rows: npt.ArrayLike, reasons: npt.ArrayLike) -> Columns:
    codes = np.asarray(reasons, np.uint8)
    # As uint64, the -1 of a missing row is NULL_ID.
    return read_only_columns(
        source_index=np.asarray(source_rows, np.int64).view(np.uint64),
        target_index=np.asarray(target_rows, np.int64).view(np.uint64),
        status=np.array([_STATUS_OF[reason] for reason in RowReason], np.uint8).take(codes),
        reason=codes,
    )


def _judge_amounts(cents: _Field, left: Positions, dollars: _Field, right: Positions) -> Codes:
    rules = [(cents.null.take(left) | dollars.null.take(right), RowReason.AMOUNT_UNAVAILABLE)]
    if pa.types.is_floating(dollars.type):
        # An Arrow decimal is always finite, so a table can hold NaN or infinity only as a float.
        floats = items(dollars.numbers, f"f{dollars.type.byte_width}").take(right)
        rules.append((~np.isfinite(floats), RowReason.NONFINITE))
    if not (pa.types.is_integer(cents.type) and pa.types.is_decimal(dollars.type)):
        return first_that_fits(rules, RowReason.AMOUNT_UNSUPPORTED)

    whole = limbs_of(*cents.integers(left))
    limb_count = dollars.type.byte_width // 4
    coefficients = items(dollars.numbers, np.dtype((np.uint32, limb_count))).reshape(-1, limb_count)
    coefficients = coefficients.take(right, axis=0)
    power = dollars.type.scale - CENT_DIGITS
    if power >= 0:
        equal = equal_when_scaled(whole, power, coefficients)
    else:
        equal = equal_when_scaled(coefficients, -power, whole)
    return first_that_fits([*rules, (equal, RowReason.MATCH)], RowReason.DIFFERENT)
