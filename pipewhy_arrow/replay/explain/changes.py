"""The rows of one table that changed between two scans, any of which can be put back."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.baselines.routine import split
from pipewhy_arrow.diff.row_diff import RowDiff, Rows, hash_rows
from pipewhy_arrow.diff.side import Read, Side, side_of
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices, Words
from pipewhy_arrow.kernels.multisets import pair_equal, unmatched
from pipewhy_arrow.logic.compose import TAG
from pipewhy_arrow.replay.rows import numbered, only, united
from pipewhy_arrow.replay.sandbox import Input
from pipewhy_arrow.schema.tables.baselines import Statistic

_MOST_CELLS: Final = 40_000_000
"""Beyond this many cells, rows are not held in memory."""


def narrowed(table: Input, needed: Collection[str] | None) -> Input:
    """The same table, with NULL in the columns that are not needed. The others are read once."""
    side = table.side
    names = [name for name in side.schema.names if needed is None or name in needed]
    nulls = cache(partial(pa.nulls, max(side.sizes)))
    held = side.row_count * len(names) <= _MOST_CELLS

    def reader(inner: Read, size: int) -> Read:
        def load() -> pa.RecordBatch:
            batch = inner(names) if names else None
            columns = {
                f.name: batch[f.name]
                if batch is not None and f.name in names
                else nulls(f.type).slice(0, size)
                for f in side.schema
            }
            return pa.record_batch(columns)

        whole = cache(load) if held else load
        return lambda wanted: whole().select(wanted)

    return Input(replace(side, reads=list(map(reader, side.reads, side.sizes))), table.columns)


def tagged(table: Input, numbers: Indices | None) -> Input:
    """The same table, with these numbers of its rows in the column that ``logic.provenance`` carries."""
    return Input(numbered(table.side, TAG, numbers), [*table.names, TAG])


def rows_at(side: Side, places: Indices) -> Side:
    """Some rows of a table, in memory."""
    return _side(Rows(side.fetch(places, side.schema.names), len(places), side.profile))


class Changes:
    """``diff`` is between the changed rows alone, and numbers them: modified, then removed, then added.

    A row that differs in no ``needed`` column is left out. Where rows cannot be put back one by one,
    as when a needed column changed its type, ``diff`` is None and the whole table is one change.
    """

    def __init__(self, old: Input, new: Input, key: Sequence[str], needed: Collection[str] | None) -> None:
        self.old, self.new, self._now = old, new, narrowed(new, needed)
        self.needed = [name for name in new.side.schema.names if needed is None or name in needed]
        self._was = narrowed(old, needed)
        self.reshaped = self._is_reshaped(needed)
        self.diff: RowDiff | None = None
        self.whole: RowDiff | None = None
        """The difference in all columns, where a caller has it at hand."""
        self.count = 1
        if self.reshaped:
            return
        shared = [name for name in new.side.schema.names if name in old.side.schema.names]
        self.key = tuple(key) if set(key) <= set(shared) else ()
        before = replace(old.side, profile=new.side.profile)
        names = list(dict.fromkeys([*self.key, *self.needed])) if self.key else shared
        after = narrowed(new, names).side if set(names) - set(self.needed) else self._now.side
        was, now = _own_batches(old.side, new.side), _own_batches(new.side, old.side)
        gone, came = unmatched(_hashes(before, was, names), _hashes(after, now, names))
        if (len(gone) + len(came)) * len(shared) > _MOST_CELLS:
            return
        gone, came = _places(before, was).take(gone), _places(after, now).take(came)
        rows = [
            Rows(side.fetch(at, side.schema.names), len(at), side.profile)
            for side, at in ((before, gone), (new.side, came))
        ]
        if not self.key:
            left, right = map(np.sort, unmatched(*(each.hashes(self.needed) for each in rows)))
            rows, came = [rows[0].take(left), rows[1].take(right)], came.take(right)
        self.diff = diff = RowDiff(_side(rows[0]), _side(rows[1]), self.key)
        self.count = diff.modified + diff.removed + diff.added
        self._steady = _less(self._now.side, came)

    def _is_reshaped(self, needed: Collection[str] | None) -> bool:
        old, new = self.old.side, self.new.side
        if any(needed is None or name in needed for name in set(old.schema.names) ^ set(new.schema.names)):
            return True
        if any(old.type_of(name) != new.type_of(name) for name in self.needed):
            return True
        try:
            return self._schema is None
        except pa.ArrowException:
            return True

    @cached_property
    def _schema(self) -> pa.Schema:
        """Types that hold the values of both sides."""
        schemas = [self.new.side.schema, only(self.old.side, self.needed).schema]
        return pa.unify_schemas(schemas, promote_options="permissive")

    def table(self, back: Mask, *, tag: bool = False) -> Input:
        """The table as it is, with these changes put back. With ``tag``, each change has its number."""
        if self.diff is None:
            return self._was if back.any() else self._now
        if not tag and not back.any():
            return self._now
        if not tag and back.all() and self.old.names != self.new.names:
            return self._was
        # The old SQL may still name a column that is gone. It is NULL, as nothing depends on it.
        names = list(dict.fromkeys([*self.new.names, *self.old.names]))
        parts = [Input(replace(self._steady, schema=self._schema), names)]
        numbers: list[Indices | None] = [None]
        for rows, at in (self.old_rows(np.flatnonzero(back)), self.new_rows(np.flatnonzero(~back))):
            columns = {
                f.name: rows.columns[f.name] if f.name in self.needed else pa.nulls(rows.count, f.type)
                for f in self._schema
            }
            parts.append(Input(side_of(pa.table(columns))))
            numbers.append(at)
        if tag:
            parts = [tagged(part, at) for part, at in zip(parts, numbers, strict=True)]
        return Input(united(*(part.side for part in parts)), parts[0].columns)

    def old_rows(self, changes: Indices) -> tuple[Rows, Indices]:
        """What some changes replaced or removed, and which of them did."""
        assert self.diff
        having = changes[changes < self.diff.old.count]
        return self.diff.old.take(having), having

    def new_rows(self, changes: Indices) -> tuple[Rows, Indices]:
        """What some changes wrote or added, and which of them did."""
        diff = self.diff
        assert diff
        having = changes[(changes < diff.modified) | (changes >= diff.old.count)]
        return diff.new.take(having - diff.removed * (having >= diff.modified)), having

    def among(self, other: RowDiff) -> Mask:
        """Which changes another diff of the same two tables has too."""
        assert self.diff
        names = [name for name in other.columns if name in self.diff.columns]
        every, found = np.arange(self.count), np.zeros(self.count, np.bool_)
        for (rows, numbers), theirs in ((self.old_rows(every), other.old), (self.new_rows(every), other.new)):
            if rows.count and theirs.count:
                found[numbers.take(pair_equal(rows.hashes(names), theirs.hashes(names))[0])] = True
        return found

    def diff_of(self, changes: Indices) -> RowDiff:
        part = RowDiff(_side(self.old_rows(changes)[0]), _side(self.new_rows(changes)[0]), self.key)
        part.part_of = self.whole
        return part


def breaking_changes(states: StatePair, artifact_id: int, changes: Changes) -> Mask:
    """Which changes of a source break its routine, given that it is an entry point or was repaired."""
    judgement = states.evidence.baselines[artifact_id]
    if changes.diff and judgement and judgement.anomalies and judgement.change:
        anomalies = judgement.anomalies
        if any(each.statistic is Statistic.ROWS_REPEATED for each in anomalies):
            # Copies also make the load look unusual, which is no fault of the rows that they copy.
            anomalies = [each for each in anomalies if each.exact]
        return changes.among(split(judgement.change, anomalies).breaking)
    return np.ones(changes.count, np.bool_)


def _own_batches(side: Side, other: Side) -> list[int]:
    """The batches that the store does not share with another version of the table."""
    theirs, found = Counter(other.reads), []
    for number, read in enumerate(side.reads):
        theirs[read] -= 1
        found += [number] * (theirs[read] < 0)
    return found


def _hashes(side: Side, batches: Sequence[int], names: Sequence[str]) -> Words:
    reads, sizes = [side.reads[at] for at in batches], [side.sizes[at] for at in batches]
    return hash_rows(replace(side, reads=reads, sizes=sizes), names, ())[0]


def _places(side: Side, batches: Sequence[int]) -> Indices:
    return np.concatenate([np.arange(0), *(np.arange(*side.starts[at : at + 2]) for at in batches)])


def _side(rows: Rows) -> Side:
    return replace(side_of(pa.table(rows.columns)), profile=rows.profile)


def _less(side: Side, rows: Indices) -> Side:
    """Each run reads it again, so a batch that lost rows is made once."""
    rest = side.less(rows)
    if side.row_count * len(side.schema) > 4 * _MOST_CELLS:
        return rest

    def once(read: Read) -> Read:
        whole = cache(lambda: read(side.schema.names))
        return lambda names: whole().select(names)

    pairs = zip(side.reads, rest.reads, strict=True)
    return replace(rest, reads=[new if new is old else once(new) for old, new in pairs])
