"""The decimal type of numbers that declare no scale, such as PostgreSQL's bare NUMERIC.

It is one wide type, so that a column is not retyped when a value needs another digit. Whoever
calculates with such a column first narrows it to the digits that are in use.
"""

from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

_DIGITS: Final = 38
ANY_SCALE: Final = pa.decimal256(2 * _DIGITS, _DIGITS)

_FITTING: Final = rf"^-?\d{{1,{_DIGITS}}}(\.\d{{1,{_DIGITS}}}0*)?$"


def parse_numbers(texts: pa.Array) -> pa.Array | None:
    """Numbers in plain notation as ``ANY_SCALE``. None if one is NaN, infinite or has too many digits.

    >>> parse_numbers(pa.array(["1.5"])).equals(parse_numbers(pa.array(["1.50"])))
    True
    """
    # Arrow's cast can overflow silently on a long number.
    if (pc.max(pc.binary_length(texts)).as_py() or 0) > _DIGITS:
        if pc.match_substring_regex(texts, _FITTING).false_count:
            return None
        texts = pc.replace_substring_regex(texts, rf"(\.\d{{{_DIGITS}}})0+$", r"\1")
    try:
        return texts.cast(ANY_SCALE)
    except pa.ArrowInvalid:
        return None


def digits_in_use(numbers: pa.Array) -> tuple[int, int]:
    """The most digits that an ``ANY_SCALE`` value has before its point, and after it.

    >>> digits_in_use(parse_numbers(pa.array(["-120", "0.250", None])))
    (3, 2)
    """
    ends = [end for end in pc.min_max(numbers).as_py().values() if end]
    least, most = 0, _DIGITS
    while least < most:
        # Few places are the rule, and a cast that fails does so early.
        middle = min((least + most) // 2, 2 * least + 2)
        try:
            numbers.cast(pa.decimal256(_DIGITS + middle, middle))
            most = middle
        except pa.ArrowInvalid:
            least = middle + 1
    return max([1, *(end.adjusted() + 1 for end in ends)]), most
