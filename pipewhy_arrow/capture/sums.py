"""Sums of a column's values, which add up over batches and files.

Where no rows are retained, the difference of two scans' sums tells what the new rows were like. A few new
rows must stand out among millions, so a value adds the same terms in every layout, and they add as doubles.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Final, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.capture.layout import bits, decoded, integers, items

_Sizes = npt.NDArray[np.float32]
"""A new array, of single floats: they are exact enough, and twice as quick. Anything lies under a NULL."""

_FEW_VALUES: Final = 8
"""Up to this many, a comparison for each is quicker than a histogram."""
_DOT_LENGTH: Final = 4096
"""BLAS starts threads of its own for much longer vectors."""


class Sums(NamedTuple):
    """Of a column's finite numbers or, for text, its lengths in bytes. The logarithms leave zeros out."""

    measured: float = 0
    zeros: float = 0
    negatives: float = 0
    logs: float = 0
    squared_logs: float = 0


WIDTH: Final = len(Sums._fields)


def sums_of(array: pa.Array) -> Sums:
    """All zero unless the column holds numbers or text.

    >>> sums_of(pa.array([0, 1, -1, None]))
    Sums(measured=3, zeros=1, negatives=1, logs=0.0, squared_logs=0.0)
    """
    if isinstance(array, pa.DictionaryArray) and 0 < len(array.dictionary) <= len(array):
        return _of_dictionary(decoded(array.dictionary), array.indices)
    array = decoded(array)
    if not len(array) or (sizes_of := _sizer(array.type)) is None:
        return Sums()
    sizes = sizes_of(array)
    unmeasured, zeros, negatives = _clear_unmeasured(sizes, array), 0, 0
    if (least := sizes.min()) < 0:
        negatives = int(np.count_nonzero(sizes < 0))
        np.abs(sizes, out=sizes)
    if least <= 0:
        # The logarithm of 1 adds nothing, and picking out the other values would cost more than all the rest.
        zeros = int(np.count_nonzero(is_zero := sizes == 0))
        sizes += is_zero
    return Sums(len(sizes) - unmeasured, zeros - unmeasured, negatives, *_log_moments(sizes))


def _log_moments(sizes: _Sizes) -> tuple[float, float]:
    """In few calls, since after each a thread waits for its turn at the interpreter."""
    width = min(len(sizes), _DOT_LENGTH)
    wide = np.empty(len(sizes) + -len(sizes) % width)
    wide[len(sizes) :] = 0
    np.log(sizes, out=wide[: len(sizes)], dtype=np.float32)
    lines = wide.reshape(-1, width)
    return float(np.einsum("i->", wide)), sum(np.vecdot(lines, lines).tolist())


def _clear_unmeasured(sizes: _Sizes, array: pa.Array) -> int:
    """Set to zero the sizes that are under a NULL or are not finite, and count them."""
    measured = bits(array, 0) if array.null_count else None
    if _sizer(array.type) is _of_floats and not (finite := np.isfinite(sizes)).all():
        measured = finite if measured is None else finite & measured
    if measured is None:
        return 0
    words = sizes.view(np.int32)
    words *= measured
    return len(sizes) - int(np.count_nonzero(measured))


def _of_dictionary(values: pa.Array, indices: pa.Array) -> Sums:
    """Each value is measured once, and counts as often as it is used."""
    if (sizes_of := _sizer(values.type)) is None:
        return Sums()
    sizes = sizes_of(values)
    if values.null_count:
        sizes[~bits(values, 0)] = np.nan
    used = integers(indices)[bits(indices, 0)] if indices.null_count else integers(indices)
    if len(sizes) > _FEW_VALUES:
        terms, counts = _terms(sizes), np.bincount(used.astype(np.intp), minlength=len(sizes))
    else:
        few = sizes.tolist()
        terms, counts = _few_terms(sizes.tobytes()), np.zeros(len(few), np.intp)
        if others := [index for index, size in enumerate(few) if index and size != few[0]]:
            narrow = used.astype(np.int8)
            counts[others] = [np.count_nonzero(narrow == index) for index in others]
        counts[0] = len(used) - counts.sum()
    return Sums(*np.einsum("ij,j->i", terms, counts).tolist())


def _terms(sizes: _Sizes) -> npt.NDArray[np.float64]:
    """What each value adds to each sum."""
    measured = np.isfinite(sizes)
    logs = np.log(np.abs(np.where(measured & (sizes != 0), sizes, np.float32(1)))).astype(np.float64)
    return np.array([measured, sizes == 0, measured & (sizes < 0), logs, logs * logs])


@lru_cache(maxsize=1024)
def _few_terms(sizes: bytes) -> npt.NDArray[np.float64]:
    """Batch after batch has the same few labels."""
    return _terms(np.frombuffer(sizes, np.float32))


# The size of each value


@lru_cache(maxsize=1024)
def _sizer(t: pa.DataType) -> Callable[[pa.Array], _Sizes] | None:
    if pa.types.is_string_view(t):
        return lambda array: items(array, (np.int32, 4))[:, 0].astype(np.float32)
    if pa.types.is_string(t) or pa.types.is_large_string(t):
        return partial(_of_texts, np.int32 if pa.types.is_string(t) else np.int64)
    if pa.types.is_integer(t):
        return lambda array: integers(array).astype(np.float32)
    if pa.types.is_decimal(t) and t.precision <= 18 and 0 <= t.scale <= 18:
        return _of_short_decimals
    return _of_floats if pa.types.is_floating(t) or pa.types.is_decimal(t) else None


def _of_texts(offset_type: npt.DTypeLike, array: pa.Array) -> _Sizes:
    offsets = items(array, offset_type, extra=1)
    sizes: _Sizes = np.empty(len(array), np.float32)
    np.subtract(offsets[1:], offsets[:-1], out=sizes, dtype=offsets.dtype, casting="unsafe")
    return sizes


def _of_short_decimals(array: pa.Array) -> _Sizes:
    """Such a number is all in its first word."""
    width = array.type.byte_width
    words = items(array, (np.int64, width // 8))[:, 0] if width > 8 else items(array, f"i{width}")
    sizes: _Sizes = np.multiply(words, 10.0**-array.type.scale, dtype=np.float32, casting="unsafe")
    return sizes


def _of_floats(array: pa.Array) -> _Sizes:
    floats = array if pa.types.is_floating(array.type) else array.cast(pa.float64())
    with np.errstate(all="ignore"):
        return items(floats, f"f{floats.type.byte_width}").astype(np.float32)
