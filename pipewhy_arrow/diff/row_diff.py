"""Which rows differ between two tables. Rows are matched by their hashes, and paired by their key."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import takewhile
from operator import eq
from typing import Final, NamedTuple

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.cells import hash_cells, hash_records, hash_tuples
from pipewhy_arrow.capture.layout import items, take
from pipewhy_arrow.capture.profiles import STRICT
from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.diff.side import Side, in_threads, picked
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices, Words
from pipewhy_arrow.kernels.multisets import pair_equal, repeats, unmatched, without

_HELD_SHARE: Final = 16
"""The rows that differ are held only if they are at most one in this many."""


class Matching(NamedTuple):
    """The hash of every key in two tables, and the positions of the rows that the other table lacks."""

    old_keys: Words
    new_keys: Words
    gone: Indices
    came: Indices


def without_twin_rows(
    before: Side, old_keys: Words, after: Side, new_keys: Words, names: Sequence[str]
) -> tuple[Side, Side]:
    """Both sides, less some pairs of rows that are equal in ``names``. The keys are each row's hash."""
    left, right = pair_equal(_labels(before, old_keys), _labels(after, new_keys))

    no_rows = cache(lambda side: side.emptied().reads[0](side.schema.names))

    def differing(twin: int) -> tuple[pa.RecordBatch, pa.RecordBatch] | None:
        if before.reads[left[twin]] == after.reads[right[twin]]:
            return no_rows(before), no_rows(after)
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


def _keys_beside(side: Side, key: Sequence[str], other: Side, its_keys: Words) -> Words:
    """The hash of each row's key. Batches that the two sides start with are hashed only once."""
    shared = sum(1 for _ in takewhile(bool, map(eq, side.reads[:-1], other.reads)))
    rest = replace(side, reads=side.reads[shared:], sizes=side.sizes[shared:])
    return np.concatenate([its_keys[: side.starts[shared]], hash_rows(rest, (), key)[1]])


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


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows in memory. There may be no columns."""

    columns: dict[str, pa.Array]
    count: int
    profile: str = STRICT

    @cached_property
    def cells(self) -> dict[str, Words]:
        return {name: hash_cells(column, self.profile) for name, column in self.columns.items()}

    def hashes(self, names: Sequence[str]) -> Words:
        """A hash of each row, from these columns alone."""
        return hash_records(((name, self.cells[name].copy()) for name in names), self.count)

    def take(self, rows: Indices) -> "Rows":
        indices = pa.array(rows)
        return Rows(
            {name: take(column, indices) for name, column in self.columns.items()}, len(rows), self.profile
        )

    def slice(self, start: int, stop: int) -> "Rows":
        return Rows(
            {name: column[start:stop] for name, column in self.columns.items()}, stop - start, self.profile
        )


@dataclass(frozen=True, eq=False)
class Edits:
    """Pairs of rows, and for each column that differs in any pair, the pairs in which it does."""

    old: Rows
    new: Rows
    changed: dict[str, Mask]

    def take(self, pairs: Indices) -> "Edits":
        masks = {name: mask.take(pairs) for name, mask in self.changed.items()}
        changed = {name: mask for name, mask in masks.items() if mask.any()}
        return Edits(self.old.take(pairs), self.new.take(pairs), changed)


def edits_between(old: Rows, new: Rows, names: Sequence[str]) -> Edits:
    """Compare these columns, row by row."""
    masks = {name: old.cells[name] != new.cells[name] for name in names} if old.count else {}
    return Edits(old, new, {name: mask for name, mask in masks.items() if mask.any()})


class RowDiff:
    """The difference between two tables, on the columns that both have.

    Equal rows cancel one for one. Of the rest, two rows are a modified row if they have the same
    ``key`` and neither table repeats it; NULL key parts match each other. All others are removed or
    added. So unchanged, modified and removed rows add up to the first table, and unchanged,
    modified and added rows to the second. Values differ if the sides' profile tells their types
    apart, unless both are NULL.

    Matching takes about 25 bytes for each row of either table. After that, only what differs is held.
    A caller that has done the ``matching`` itself may hand it in.

    >>> from pipewhy_arrow.diff.side import side_of
    >>> before, after = pa.table({"id": [1, 2], "n": [5, 6]}), pa.table({"id": [2, 3], "n": [7, 8]})
    >>> diff = RowDiff(side_of(before), side_of(after), ["id"])
    >>> diff.removed, diff.modified, diff.added, list(diff.edits.changed)
    (1, 1, 1, ['n'])
    """

    def __init__(
        self, before: Side, after: Side, key: Sequence[str] = (), matching: Matching | None = None
    ) -> None:
        self.before, self.after, self.key = before, after, tuple(key)
        self.part_of: RowDiff | None = None
        old_names = set(before.schema.names)
        self.columns = [name for name in after.schema.names if name in old_names]
        if key and not matching and min(len(before.reads), len(after.reads)) > 1:
            old_keys = hash_rows(before, (), key)[1]
            new_keys = _keys_beside(after, key, before, old_keys)
            with ThreadPoolExecutor(2) as pool:
                self.old_repeats, self.new_repeats = pool.map(repeats, (old_keys, new_keys))
            before, after = without_twin_rows(before, old_keys, after, new_keys, self.columns)
        self._searched = before, after
        old_keys, new_keys, gone, came = matching or _matching(before, after, self.columns, key)
        if before is self.before:
            self.old_repeats, self.new_repeats = repeats(old_keys), repeats(new_keys)

        left = right = gone[:0]
        if key and len(gone) and len(came):
            left, right = pair_equal(old_keys.take(gone), new_keys.take(came))
            unique = ~self.is_repeated(new_keys.take(came.take(right)))
            left, right = left[unique], right[unique]
        self.modified, self.removed, self.added = len(left), len(gone) - len(left), len(came) - len(right)
        self._old_rows = np.concatenate([gone.take(left), without(gone, left)])
        self._new_rows = np.concatenate([came.take(right), without(came, right)])

    @property
    def new_positions(self) -> Indices:
        """Where the modified and the added rows are in the second table. Only for a diff with no key."""
        assert self._searched[1] is self.after
        return self._new_rows

    @property
    def unchanged(self) -> int:
        return self.after.row_count - self.modified - self.added

    @property
    def newly_duplicated(self) -> int:
        """The keys that are repeated now and have more rows than before; with no key, the rows that are."""
        now = self.new_repeats
        return int((now.counts > self.old_repeats.counts_of(now.values)).sum())

    @property
    def retyped(self) -> dict[str, tuple[str, str]]:
        """The old and new type of each column whose type differs under the profile."""
        named = {name: (self.before.type_of(name), self.after.type_of(name)) for name in self.columns}
        return {name: (old, new) for name, (old, new) in named.items() if old != new}

    def part(self, old: Indices, new: Indices, modified: int) -> "RowDiff":
        """Some of the rows that differ, by their places in ``old`` and ``new``. The first are pairs."""
        part = copy(self)
        part.part_of = self.part_of or self
        for name in ("edits", "removed_rows", "added_rows"):
            vars(part).pop(name, None)
        part.old, part.new = self.old.take(old), self.new.take(new)
        part._old_rows, part._new_rows = self._old_rows.take(old), self._new_rows.take(new)
        part.modified, part.removed, part.added = modified, len(old) - modified, len(new) - modified
        return part

    def all_hashes(self) -> tuple[Words, Words]:
        """The hash of every row of each table. It reads both again."""
        return hash_rows(self.before, self.columns, ())[0], hash_rows(self.after, self.columns, ())[0]

    def is_repeated(self, keys: Words) -> Mask:
        """Which of some key hashes either table repeats."""
        return (self.old_repeats.counts_of(keys) + self.new_repeats.counts_of(keys)) > 0

    @cached_property
    def old(self) -> Rows:
        """The modified rows as they were, and then the removed ones."""
        return _fetch(self._searched[0], self._old_rows)

    @cached_property
    def new(self) -> Rows:
        """The modified rows as they are, and then the added ones."""
        return _fetch(self._searched[1], self._new_rows)

    @cached_property
    def edits(self) -> Edits:
        """The modified rows."""
        if not self.modified:
            return Edits(Rows({}, 0), Rows({}, 0), {})
        return edits_between(self.old.slice(0, self.modified), self.new.slice(0, self.modified), self.columns)

    @cached_property
    def removed_rows(self) -> Rows:
        return self.old.slice(self.modified, self.old.count)

    @cached_property
    def added_rows(self) -> Rows:
        return self.new.slice(self.modified, self.new.count)

    def some_removed(self, places: Indices) -> Rows:
        """A few of ``removed_rows``, without reading the rest."""
        return _fetch(self._searched[0], self._old_rows.take(self.modified + places))

    def some_added(self, places: Indices) -> Rows:
        return _fetch(self._searched[1], self._new_rows.take(self.modified + places))


def _matching(before: Side, after: Side, names: Sequence[str], key: Sequence[str]) -> Matching:
    (old_rows, old_keys), (new_rows, new_keys) = (hash_rows(side, names, key) for side in (before, after))
    return Matching(old_keys, new_keys, *unmatched(old_rows, new_rows))


def _fetch(side: Side, positions: Indices) -> Rows:
    return Rows(side.fetch(positions, side.schema.names), len(positions), side.profile)


def hash_rows(side: Side, names: Sequence[str], key: Sequence[str]) -> tuple[Words, Words]:
    """The hash of each row's ``names``, and of its key. With no key, the row is its own."""
    # Only the pages that are written take up memory.
    rows = np.zeros(side.row_count, np.uint64)
    keys = np.zeros(side.row_count, np.uint64) if key else rows

    def work(batch: pa.RecordBatch, start: int) -> None:
        span = slice(start, start + batch.num_rows)
        known = {name: hash_cells(batch[name], side.profile) for name in key}
        if key:
            keys[span] = hash_tuples(list(known.values()))
        if names:
            cells = (
                (name, known[name] if name in known else hash_cells(batch[name], side.profile))
                for name in names
            )
            rows[span] = hash_records(cells, batch.num_rows)

    if names or key:
        side.each(names or key, work)
    else:
        rows[:] = hash_records((), 1)
    return rows, keys
