"""Sums of a column's values, which add up over batches and files.

Where no rows are retained, the difference of two scans' sums tells what the new rows were like.
"""

from typing import Final, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.layout import bits, decoded, integers, items
from pipewhy_arrow.capture.types import TEXT_IDS


class Sums(NamedTuple):
    """Of a column's finite numbers or, for text, its lengths in bytes. The logarithms leave zeros out."""

    measured: float = 0
    zeros: float = 0
    negatives: float = 0
    logs: float = 0
    squared_logs: float = 0


WIDTH: Final = len(Sums._fields)


def sums_of(array: pa.Array) -> Sums:
    array = decoded(array)
    if (values := _sizes(array)) is None:
        return Sums()
    if array.null_count:
        values = values[bits(array, 0)]
    if pa.types.is_floating(array.type) and not (finite := np.isfinite(values)).all():
        values = values[finite]
    negatives, filled = int(np.count_nonzero(values < 0)), int(np.count_nonzero(values))
    logs = np.abs(values if filled == len(values) else values[values != 0])
    np.log(logs, out=logs)
    wide = logs.astype(np.float64)
    return Sums(len(values), len(values) - filled, negatives, wide.sum(), np.einsum("i,i->", wide, wide))


def _sizes(array: pa.Array) -> np.ndarray | None:
    """As single floats, which are exact enough and twice as quick. Anything lies under a NULL."""
    t = array.type
    if pa.types.is_string_view(t):
        return np.asarray(items(array, (np.int32, 4))[:, 0].astype(np.float32))
    if t.id in TEXT_IDS:
        return integers(pc.binary_length(array)).astype(np.float32)
    if pa.types.is_integer(t):
        return integers(array).astype(np.float32)
    with np.errstate(all="ignore"):
        if pa.types.is_floating(t):
            return items(array, f"f{t.byte_width}").astype(np.float32)
        if pa.types.is_decimal(t) and t.precision <= 18:
            # Such a number is all in its first word.
            words = items(array, (np.int64, t.byte_width // 8) if t.byte_width > 8 else f"i{t.byte_width}")
            return (words[:, 0] if words.ndim > 1 else words).astype(np.float32) * np.float32(10.0**-t.scale)
        if pa.types.is_decimal(t):
            return items(array.cast(pa.float64()), np.float64).astype(np.float32)
    return None
