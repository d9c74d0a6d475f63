"""The rows by which two sketches differ, and a way to find them in a table.

A list is given only if it accounts for the change in the row count and the fingerprint. Decoding may give
up on a row that came or went 65,536 times or more, or a multiple of 2,048 times under an integer key that
is NULL or beyond 2^47. Where repeats were not checked, a modified row may share its key with an unchanged
one.
"""

import threading
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.cells import NULL_CELL
from pipewhy_arrow.capture.layout import take, without_dictionaries
from pipewhy_arrow.capture.sketch import Sketch, key_words
from pipewhy_arrow.capture.totals import HashedRows
from pipewhy_arrow.kernels import iblt
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices, Words
from pipewhy_arrow.schema.arguments import one_batch


@dataclass(frozen=True, eq=False)
class Decoded:
    """One entry for each distinct row that came or went, in ascending order of its key word.

    ``counts`` are negative for rows that went. A modified row is two ``paired`` entries.
    ``keyed`` is false if no rows could be paired, and ``checked`` if keys may repeat unseen.
    """

    keys: Words
    tags: Words
    counts: Indices
    paired: Mask
    keyed: bool
    checked: bool
    newly_duplicated: int | None

    @property
    def added(self) -> int:
        return int(self.counts[~self.paired].clip(min=0).sum())

    @property
    def removed(self) -> int:
        return -int(self.counts[~self.paired].clip(max=0).sum())

    @property
    def modified(self) -> int:
        return int(self.paired.sum()) // 2


def decode(
    before: Sketch, after: Sketch, row_change: int, fingerprint_change: int, *, keyed: bool
) -> Decoded | None:
    """Subtract two sketches that were made under the same key. None if that is past their capacity.

    It is also None unless the rows found account for the given changes, after minus before, in the
    table's row count and fingerprint.
    """
    items = iblt.peel(after.cells - before.cells)
    if items is None or int(items.counts.sum()) != row_change:
        return None
    if int(items.row_sums.sum()) != fingerprint_change % 2**64:
        return None
    order = np.lexsort([items.counts, items.keys.view(np.int64)])
    keys, tags, counts = items.keys[order], items.tags[order], items.counts[order]
    distinct, group = np.unique(keys, return_inverse=True)
    came, went = (np.bincount(group, (sign * counts).clip(min=0), len(distinct)) for sign in (1, -1))

    known = [sketch.repeats for sketch in (before, after) if sketch.repeats is not None]
    pairing = keyed and all(found.keys == len(found.words) for found in known)
    single = (came == 1) & (went == 1) & pairing
    for found in known:
        single &= ~np.isin(distinct, found.words)
    grown = distinct[came > went]
    duplicated: int | None = None if len(grown) else 0
    if keyed and after.repeats and after.repeats.keys == len(after.repeats.words):
        duplicated = int(np.isin(grown, after.repeats.words).sum())
    return Decoded(keys, tags, counts, single[group], pairing, len(known) == 2, duplicated)


def integer_keys(words: Words, *, unsigned: bool) -> pa.Array:
    """The values of a key of one integer column, from its words."""
    return pa.array(words if unsigned else words.view(np.int64), mask=words == NULL_CELL)


class RowFinder:
    """Picks out of a table, from any thread, one row for each of some distinct tags."""

    def __init__(self, tags: Words) -> None:
        self._lock = threading.Lock()
        self._order = np.argsort(tags)
        self._sorted = tags[self._order]
        # Nearly every row is ruled out by a few of its bits, which is cheaper than a search.
        self._possible = np.zeros(1 << 20, np.bool_)
        self._possible[_top_bits(tags)] = True
        self._rows = np.full(len(tags), -1)
        self._found: list[pa.Table] = []
        self._count = 0

    def add(self, hashed: HashedRows) -> None:
        tags = iblt.tags_of(key_words(hashed), hashed.rows)
        rows = np.flatnonzero(self._possible[_top_bits(tags)])
        rows = rows[np.isin(tags[rows], self._sorted)]
        wanted, first = np.unique(self._order[np.searchsorted(self._sorted, tags[rows])], return_index=True)
        with self._lock:
            new = self._rows[wanted] < 0
            if count := int(new.sum()):
                self._rows[wanted[new]] = self._count + np.arange(count)
                self._count += count
                self._found.append(_taken(hashed.batch, rows[first[new]]))

    def rows(self, times: Indices, schema: pa.Schema) -> pa.Table | None:
        """The row of each tag, in their order and ``times`` over. None if one was not found."""
        if (self._rows < 0).any():
            return None
        if not self._found:
            return pa.table([pa.nulls(0, field.type) for field in schema], schema=schema)
        batch = one_batch(pa.concat_tables(self._found, promote_options="permissive"))
        return _taken(batch, np.repeat(self._rows, times))


def _top_bits(tags: Words) -> Indices:
    return (tags >> np.uint64(44)).view(np.int64)


def _taken(batch: pa.RecordBatch, rows: Indices) -> pa.Table:
    columns = [take(column, pa.array(rows)) for column in batch.columns]
    return pa.Table.from_batches(
        [without_dictionaries(pa.RecordBatch.from_arrays(columns, batch.schema.names))]
    )
