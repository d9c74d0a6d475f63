"""Cancel equal rows by position, in batches that hold the same keys in the same order.

A table that is rewritten with a few edits mostly keeps its batches. Comparing two of them costs far
less than hashing both, and the few rows that differ can be held, so they need no second read.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.buffers import items
from pipewhy_arrow.capture.cells import hash_cells
from pipewhy_arrow.capture.diff_side import Side, in_threads, picked
from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.kernels.mix import Words
from pipewhy_arrow.kernels.multisets import pair_equal

_HELD_SHARE: Final = 16
"""The rows that differ are held only if they are at most one in this many."""


def without_twin_rows(
    before: Side, old_keys: Words, after: Side, new_keys: Words, names: Sequence[str]
) -> tuple[Side, Side]:
    """Both sides, less some pairs of rows that are equal in ``names``. The keys are each row's hash."""
    left, right = pair_equal(_labels(before, old_keys), _labels(after, new_keys))

    def differing(twin: int) -> tuple[pa.RecordBatch, pa.RecordBatch] | None:
        old, new = before.reads[left[twin]](before.schema.names), after.reads[right[twin]](after.schema.names)
        if old.num_rows != new.num_rows:
            return None
        differs = np.zeros(old.num_rows, np.bool_)
        for name in names:
            if not _plainly_equal(old[name], new[name]):
                differs |= hash_cells(old[name], before.profile) != hash_cells(new[name], after.profile)
        rows = np.flatnonzero(differs)
        return (picked(old, rows), picked(new, rows)) if len(rows) * _HELD_SHARE <= len(differs) else None

    found = {twin: pair for twin, pair in enumerate(in_threads(differing, range(len(left)))) if pair}
    return (
        _replaced(before, {left[twin]: old for twin, (old, _) in found.items()}),
        _replaced(after, {right[twin]: new for twin, (_, new) in found.items()}),
    )


def _plainly_equal(old: pa.Array, new: pa.Array) -> bool:
    """True only if the cells are equal. False says nothing."""
    narrow, wide = (old, new) if pa.types.is_decimal64(old.type) else (new, old)
    if pa.types.is_decimal64(narrow.type) and pa.types.is_decimal128(wide.type):
        # How a Parquet writer stored a decimal decides the width in which it is read.
        if old.type.scale != new.type.scale or old.null_count or new.null_count:
            return False
        values, (low, high) = items(narrow, np.int64), items(wide, (np.int64, 2)).T
        return np.array_equal(low, values) and np.array_equal(high, values >> 63)
    # Arrow takes 0.0 and -0.0 for equal.
    return "float" not in canonical_type(old.type) and bool(old.equals(new))


def _labels(side: Side, keys: Words) -> Words:
    """A number for each batch, from its keys and from which one is first."""
    spans = [keys[start:stop] for start, stop in zip(side.starts, side.starts[1:], strict=False)]
    return np.array([span.sum() ^ span[:1].sum() >> np.uint64(1) for span in spans], np.uint64)


def _replaced(side: Side, batches: dict[int, pa.RecordBatch]) -> Side:
    reads, sizes = list(side.reads), list(side.sizes)
    for number, batch in batches.items():
        reads[number], sizes[number] = batch.select, batch.num_rows
    return Side(side.schema, reads, sizes, side.profile)
