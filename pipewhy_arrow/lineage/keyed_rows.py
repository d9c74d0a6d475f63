"""The cents-to-dollars rule on two whole tables, row by row."""

from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.capture.content import Codes, first_that_fits
from pipewhy_arrow.capture.layout import decoded, integers, items
from pipewhy_arrow.capture.snapshot import RetainedRecords
from pipewhy_arrow.capture.types import value_type
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.rows import pair_by_key
from pipewhy_arrow.kernels.wide_integers import equal_when_scaled, limbs_of
from pipewhy_arrow.lineage.cents import CENT_DIGITS
from pipewhy_arrow.schema.contract_codes import CheckStatus, RowReason
from pipewhy_arrow.schema.result import Columns, read_only_columns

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
