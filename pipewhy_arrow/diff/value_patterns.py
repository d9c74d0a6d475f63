"""What was done to the values of one column. Each guess comes from one row, and is checked on all.

Numbers may be multiplied, divided, increased, decreased, rounded or changed in sign, and decimals may be cut.
Integers and decimals are checked in exact arithmetic, and floats to the last bit. Dates and times may be
shifted, and text may be trimmed or changed in case. These patterns need at least two different old values.
"""

from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.cells import NULL_CELL, hash_cells
from pipewhy_arrow.capture.layout import decoded, integers
from pipewhy_arrow.capture.numbers import ANY_SCALE, digits_in_use
from pipewhy_arrow.capture.types import TEXT_IDS, canonical_type
from pipewhy_arrow.diff.samples import Texts, literals, shortened
from pipewhy_arrow.schema.text import counted

_SHORT: Final = Context(prec=6)
"""A factor that needs more digits than this is no pattern that a person would recognise."""
_WIDEST: Final = 50
"""Digits of a decimal that leave room for exact arithmetic in 256 bits."""
_FIRST_ROWS: Final = 1000
_EXACT: Final = Context(prec=76)
_NANOSECONDS: Final = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_UNITS: Final = {
    "day": 86_400 * 10**9,
    "hour": 3_600 * 10**9,
    "minute": 60 * 10**9,
    "second": 10**9,
    "millisecond": 10**6,
    "microsecond": 10**3,
    "nanosecond": 1,
}
_TEXT_EDITS: Final[dict[str, Callable[[pa.Array], pa.Array]]] = {
    "changed to upper case": pc.utf8_upper,
    "changed to lower case": pc.utf8_lower,
    "trimmed of whitespace": pc.utf8_trim_whitespace,
}


def value_pattern(old: pa.Array, new: pa.Array, texts: Texts) -> str | None:
    """Words that hold for every pair of old and new value, of which there are at least two.

    Arithmetic needs two different old values, since any one pair has some factor and some difference.
    """
    old_cells, new_cells = hash_cells(old), hash_cells(new)
    if (new_cells == NULL_CELL).all():
        return "became NULL"
    one_old, one_new = (bool((cells == cells[0]).all()) for cells in (old_cells, new_cells))
    if one_new:
        was, now = (shortened(literals(values[:1], texts)[0]) for values in (old, new))
        if was == now and one_old:
            return None
        return f"changed from {was} to {now}" if one_old else f"set to {now}"
    if one_old:
        return "filled in where it was NULL" if old_cells[0] == NULL_CELL else None
    old, new = decoded(old), decoded(new)
    if not (old.null_count or new.null_count) and (found := _by_type(old, new)):
        return found
    return "moved between rows" if old_cells.sum() == new_cells.sum() else None


def _by_type(old: pa.Array, new: pa.Array) -> str | None:
    old, new = _narrowed(old), _narrowed(new)
    if _is_exact(old.type) and _is_exact(new.type):
        # Wide arithmetic is slow, and a wrong guess nearly always fails on the first rows.
        first = _exact_numbers(_decimals(old[:_FIRST_ROWS]), _decimals(new[:_FIRST_ROWS]))
        return first and _exact_numbers(_decimals(old), _decimals(new))
    if canonical_type(old.type) != canonical_type(new.type):
        return None
    if pa.types.is_floating(old.type):
        return _floats(old.to_numpy(), new.to_numpy())
    if old.type.id in TEXT_IDS:
        return _text(old.cast(pa.large_string()), new.cast(pa.large_string()))
    if pa.types.is_date(old.type):
        return _shift(old, new, _UNITS["day" if pa.types.is_date32(old.type) else "millisecond"])
    if pa.types.is_timestamp(old.type) or pa.types.is_time(old.type) or pa.types.is_duration(old.type):
        return _shift(old, new, _NANOSECONDS[old.type.unit])
    return None


def _narrowed(array: pa.Array) -> pa.Array:
    if array.type != ANY_SCALE:
        return array
    whole, places = digits_in_use(array)
    return array.cast(pa.decimal256(whole + places, places))


def _is_exact(t: pa.DataType) -> bool:
    return bool(pa.types.is_integer(t) or (pa.types.is_decimal(t) and 0 <= t.scale <= t.precision <= _WIDEST))


def _decimals(array: pa.Array) -> pa.Array:
    t = array.type
    return array.cast(pa.decimal256(20, 0) if pa.types.is_integer(t) else pa.decimal256(t.precision, t.scale))


def _all_equal(left: pa.Array, right: pa.Array | pa.Scalar) -> bool:
    return bool(pc.all(pc.equal(left, right)).as_py())


def _exact_numbers(old: pa.Array, new: pa.Array) -> str | None:
    types = old.type, new.type
    if max(t.precision - t.scale for t in types) + max(t.scale for t in types) > _WIDEST + 10:
        return None
    first, became = old[0].as_py(), new[0].as_py()
    ratio = Fraction(became) / Fraction(first) if first else Fraction(1)
    if ratio != 1 and max(abs(ratio.numerator), ratio.denominator) <= 10**12:
        up, down = (pa.scalar(Decimal(n), pa.decimal256(13, 0)) for n in ratio.as_integer_ratio())
        factor = _SHORT.divide(ratio.numerator, ratio.denominator)
        if _all_equal(pc.multiply(old, up), pc.multiply(new, down)):
            if ratio.numerator == 1:
                return f"divided by {ratio.denominator}"
            if factor == ratio:
                return _multiplied(factor)
    steps = pc.subtract(new, old)
    if first != became and _all_equal(steps, steps[0]):
        return _increased(steps[0].as_py())
    places = max(-int(became.normalize(_EXACT).as_tuple().exponent), 0)
    # A value that happens to end in 0 shows fewer places than it was rounded to.
    for digits in range(places, min(places + 3, old.type.scale)):
        roomy = old.cast(pa.decimal256(old.type.precision + 1, old.type.scale))
        for mode, verb in (("half_towards_infinity", "rounded"), ("towards_zero", "cut")):
            if _all_equal(pc.round(roomy, digits, round_mode=mode), new):
                return _rounded(verb, digits)
    return None


def _floats(old: Any, new: Any) -> str | None:
    """A pattern holds if the column's own float arithmetic gives every new value, to the last bit."""
    if not (np.isfinite(old).all() and np.isfinite(new).all()) or old[0] == new[0]:
        return None
    first, became = Decimal(float(old[0])), Decimal(float(new[0]))
    with np.errstate(all="ignore"):
        if first and became:
            factor, divisor = _SHORT.divide(became, first), _SHORT.divide(first, became)
            whole = divisor > 1 and divisor == divisor.to_integral_value()
            if whole and (old / float(divisor) == new).all():
                return f"divided by {_plain(divisor)}"
            if (old * float(factor) == new).all():
                return _multiplied(factor)
        step = _SHORT.subtract(became, first)
        if (old + float(step) == new).all():
            return _increased(step)
        return next((_rounded("rounded", n) for n in range(7) if (old.round(n) == new).all()), None)


def _text(old: pa.Array, new: pa.Array) -> str | None:
    return next((words for words, edit in _TEXT_EDITS.items() if _all_equal(edit(old), new)), None)


def _shift(old: pa.Array, new: pa.Array, nanoseconds: int) -> str | None:
    before, after = integers(old).astype(np.int64), integers(new).astype(np.int64)
    steps = after - before
    # Equal steps in opposite directions would be ones that wrapped around.
    if (steps != steps[0]).any() or ((after > before) != (after[0] > before[0])).any():
        return None
    shift = (int(after[0]) - int(before[0])) * nanoseconds
    unit, size = next((unit, size) for unit, size in _UNITS.items() if shift % size == 0)
    count = abs(shift) // size
    return f"shifted {'back ' if shift < 0 else ''}by {count} {unit}{'' if count == 1 else 's'}"


def _multiplied(factor: Decimal) -> str:
    return "changed sign" if factor == -1 else f"multiplied by {_plain(factor)}"


def _increased(step: Decimal) -> str:
    return f"{'increased' if step > 0 else 'decreased'} by {_plain(step.copy_abs())}"


def _rounded(verb: str, digits: int) -> str:
    if not digits:
        return f"{verb} to whole numbers"
    return f"{verb} to {counted(digits, 'decimal place')}"


def _plain(number: Decimal) -> str:
    number = number.normalize(_EXACT)
    return format(number, "f" if abs(number.adjusted()) < _WIDEST else "e")
