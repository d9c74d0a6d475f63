"""Whether one amount in cents is exactly one in dollars."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.schema.arguments import as_uint64
from pipewhy_arrow.schema.contract_codes import CheckStatus, NumericReason
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult
from pipewhy_arrow.schema.tables.lineage import NUMERIC_CHECK

CENT_DIGITS: Final = 2
"""A dollar is ten to this power of cents."""

_WORD_DIGITS: Final = len(str(2**64))
_STATUS_OF: Final = {
    NumericReason.MATCH: CheckStatus.PASS,
    NumericReason.DIFFERENT: CheckStatus.FAIL,
    NumericReason.AMOUNT_UNAVAILABLE: CheckStatus.UNKNOWN,
    NumericReason.NONFINITE: CheckStatus.UNKNOWN,
    NumericReason.UNSUPPORTED_TYPE: CheckStatus.INCOMPARABLE,
}
_VALUES_ONLY: Final = Limitation(
    LimitationCode.VALUES_ONLY,
    "Two amounts were compared. Nothing shows which rows or scan they are from.",
)


@dataclass(frozen=True)
class NumericCheck(ArrowResult):
    """The verdict on two amounts."""

    status: CheckStatus
    reason: NumericReason

    @cached_property
    def batch(self) -> pa.RecordBatch:
        return NUMERIC_CHECK.from_rows([vars(self)], limitations=[_VALUES_ONLY])


def check_cents_to_dollars(source: object, target: object, word_limit: int = 256) -> NumericCheck:
    """Compare an integer of cents with a decimal of dollars, each a Python value or an Arrow scalar.

    Nothing is rounded, and the size of an exponent costs no time. A null, or a ``Decimal`` target
    that is not finite, is UNKNOWN. Any other type is INCOMPARABLE, as are cents that fit neither
    int64 nor uint64. Raises ``InvalidInputError`` if an amount's digits need more than
    ``word_limit`` words of 64 bits.

    >>> [check_cents_to_dollars(cents, Decimal("2.50")).status.name for cents in (250, 251, None, 250.0)]
    ['PASS', 'FAIL', 'UNKNOWN', 'INCOMPARABLE']
    """
    word_limit = as_uint64("word_limit", word_limit, least=1)
    cents, dollars = _plain(source), _plain(target)
    for name, amount in (("source", cents), ("target", dollars)):
        if not _fits(amount, word_limit):
            raise InvalidInputError(f"{name} needs more than {word_limit:,} words.", "Raise word_limit.")
    reason = _judge(cents, dollars)
    return NumericCheck(_STATUS_OF[reason], reason)


def _plain(value: object) -> object:
    """A null, an integer or a decimal as a Python value. Anything else stays as it is."""
    if isinstance(value, np.integer) and not isinstance(value, np.timedelta64):
        return int(value)
    if not isinstance(value, pa.Scalar):
        return value
    if not value.is_valid:
        return None
    if isinstance(value, pa.DictionaryScalar | pa.RunEndEncodedScalar | pa.ExtensionScalar):
        return _plain(value.value)
    if pa.types.is_decimal(value.type):
        # as_py() fails on a scale that is beyond the type's precision.
        stored = pa.repeat(value, 1).buffers()[1].to_pybytes()[: value.type.byte_width]
        sign, digits, _ = Decimal(int.from_bytes(stored, "little", signed=True)).as_tuple()
        return Decimal((sign, digits, -value.type.scale))
    return value.as_py() if pa.types.is_integer(value.type) else value


def _fits(amount: object, words: int) -> bool:
    if isinstance(amount, Decimal):
        digits = amount.as_tuple().digits
        # Converting digits takes quadratic time, so their count is tried first.
        return len(digits) <= words * _WORD_DIGITS and _fits(int(Decimal((0, digits, 0))), words)
    return not isinstance(amount, int) or amount.bit_length() <= 64 * words


def _judge(cents: object, dollars: object) -> NumericReason:
    if cents is None or dollars is None:
        return NumericReason.AMOUNT_UNAVAILABLE
    if not isinstance(dollars, Decimal):
        return NumericReason.UNSUPPORTED_TYPE
    if not dollars.is_finite():
        return NumericReason.NONFINITE
    if isinstance(cents, bool) or not isinstance(cents, int) or not -(2**63) <= cents < 2**64:
        return NumericReason.UNSUPPORTED_TYPE
    return NumericReason.MATCH if cents == _whole_cents(dollars) else NumericReason.DIFFERENT


def _whole_cents(dollars: Decimal) -> int | None:
    """The amount in cents; None if it has a fraction of one, or more digits than 64 bits hold."""
    sign, digits, exponent = dollars.as_tuple()
    significant = bytes(digits).rstrip(b"\0")
    if not significant:
        return 0
    zeros = int(exponent) + CENT_DIGITS + len(digits) - len(significant)
    if not 0 <= zeros <= _WORD_DIGITS - len(significant):
        return None
    return int(Decimal((sign, tuple(significant), zeros)))
