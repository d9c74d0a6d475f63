"""Measure a row difference: what came, went and was modified, and how old those rows were."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.baselines.loads import ROWS, WHOLE_TABLE, Figure, Floats, Load
from pipewhy_arrow.baselines.values import column_figures, days_of, numbers_of, plain, state_figures, typical
from pipewhy_arrow.capture.cells import hash_tuples
from pipewhy_arrow.diff.changes import LEAST_BATCH, RowChanges, reloaded
from pipewhy_arrow.diff.row_diff import RowDiff, Rows
from pipewhy_arrow.diff.side import picked
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices, Words
from pipewhy_arrow.kernels.multisets import pair_equal, without
from pipewhy_arrow.schema.tables.baselines import Statistic

MOST_ROWS: Final = 100_000
"""Of a larger load, values are measured in this many evenly spaced rows."""
_CUT_LOADS: Final = 28
_CUT_ROWS: Final = 5_000
"""Of each load that is cut from the earlier table, values are measured in this many rows."""
_CUT_CELLS: Final = 4_000_000
_MOST_CLOCKS: Final = 6
_LEAST_CUTS: Final = 3


@dataclass(frozen=True, eq=False)
class Clock:
    """The date column that tells a row's age. ``today`` is the load's own date, in days."""

    name: str
    today: float
    leads: bool
    """Whether the added rows are the table's newest."""


class Change:
    """One dataset's changed rows. ``ids`` gives the ID of each column, by name."""

    def __init__(self, rows: RowChanges, ids: Mapping[str, int]) -> None:
        assert rows.diff and rows.summarise
        self.diff, self.ids, self.summarise = _with_repeats_paired(rows.diff), ids, rows.summarise
        left = rows.left if self.diff is rows.diff else rows.summarise(self.diff).left
        assert left
        self.left = left
        """The difference without its float noise."""

    @cached_property
    def added(self) -> Rows:
        return _some(self.diff.added_rows, self.left.added)

    @cached_property
    def removed(self) -> Rows:
        return _some(self.diff.removed_rows, self.left.removed)

    def figures(self) -> Iterator[Figure]:
        counts = {
            Statistic.ROWS_ADDED: len(self.left.added),
            Statistic.ROWS_MODIFIED: self.left.edits.old.count,
            Statistic.ROWS_REMOVED: len(self.left.removed),
        }
        yield from (Figure(ROWS, statistic, count, count) for statistic, count in counts.items())
        yield from self._of_old_rows()
        yield from self._of_newest_rows()
        if len(self.left.added):
            yield from self._of_repeats()
            yield from self._of_values(_some(self.added, _spaced(self.added.count, MOST_ROWS)))
            if self.clock and self.clock.leads:
                yield Figure(ROWS, Statistic.LOAD_DATE, self.clock.today, self.added.count)

    def past_loads(self, scan: int) -> list[Load]:
        """What stands in for history: the earlier table cut by its dates, or else all of it. Oldest first."""
        before = self.diff.before
        if not (before.row_count and self.diff.added and self.diff.columns):
            return []
        most = min(MOST_ROWS, _CUT_CELLS // len(self.diff.columns))
        groups, whole_days = self._cut_by_date()
        if len(groups) < _LEAST_CUTS:
            rows = self._fetch(_spaced(before.row_count, most))
            return [Load.of(self._of_values(rows), scan, WHOLE_TABLE)]
        picks = [group.take(_spaced(len(group), min(_CUT_ROWS, most // 4))) for group in groups]
        fetched, ends = self._fetch(np.concatenate(picks)), np.cumsum(list(map(len, picks))).tolist()
        loads = []
        for cut, (group, pick, end) in enumerate(zip(groups, picks, ends, strict=True), 1):
            figures = list(self._of_values(fetched.slice(end - len(pick), end)))
            figures.append(Figure(ROWS, Statistic.LOAD_DATE, np.median(self._days[pick]), len(group)))
            if whole_days:
                figures.append(Figure(ROWS, Statistic.ROWS_ADDED, len(group), len(group)))
            else:
                hours = (Statistic.TIME_OF_DAY, Statistic.MIDPOINT)
                figures = [each for each in figures if each.statistic not in hours]
            loads.append(Load.of(figures, scan, cut))
        return loads[::-1]

    def ages(self, rows: Rows) -> Floats:
        """In days, of rows as they were. It is 0 where that is not known."""
        days = days_of(rows.columns[self.clock.name]) if self.clock and rows.count else None
        if self.clock is None or days is None:
            return np.zeros(rows.count)
        return np.asarray(np.nan_to_num(self.clock.today - days).clip(min=0))

    @cached_property
    def repeating(self) -> Mask:
        """Which added rows repeat a key or, with no key, another row.

        The first of each does not. Nor does the first half, in a load with no key that has every row twice.
        """
        diff = self.diff
        keys = _keys(diff, self.added)
        _, first, inverse, counts = np.unique(keys, True, True, True)
        found = diff.new_repeats.counts_of(keys) > 0
        all_new = diff.new_repeats.counts_of(keys.take(first)) == counts
        rank = inverse.argsort(kind="stable").argsort() - (counts.cumsum() - counts).take(inverse)
        originals = 1 if diff.key or (counts % 2).any() else counts.take(inverse) // 2
        return np.asarray(found & ~(all_new.take(inverse) & (rank < originals)))

    @cached_property
    def newest_removed(self) -> tuple[Mask, int, int]:
        """Of up to one load of the earlier table's newest rows, by date or else by a numeric key: which of
        the removed rows they are, how many of them nothing replaced, and how many there were.
        """
        diff, none = self.diff, (np.zeros(self.removed.count, np.bool_), 0, 0)
        if self.clock:
            name, order, before = self.clock.name, days_of, self._days
        elif len(diff.key) == 1 and numbers_of(self.removed.columns[diff.key[0]]) is not None:
            name, order, before = diff.key[0], numbers_of, self._before(diff.key[0], numbers_of)
        else:
            return none
        before, gone = before[~np.isnan(before)], order(self.removed.columns[name])
        if gone is None or not len(before):
            return none
        # Yesterday's load may have been smaller than today's, and there may be none today.
        recent = np.count_nonzero(gone >= np.median(before.take(_spaced(len(before), MOST_ROWS))))
        place = max(len(before) - min(max(int(recent), LEAST_BATCH), len(self.left.added) or len(gone)), 0)
        start = np.partition(before, place)[place]
        lost = np.count_nonzero(newest := gone >= start)
        if (
            lost
            and not diff.key
            and len(self.left.added)
            and (came := order(self.added.columns[name])) is not None
        ):
            # With no key to pair it by, an edited row is one removed and one added.
            lost -= np.count_nonzero((came >= start) & (came <= gone[newest].max()))
        return newest, max(int(lost), 0), int(np.count_nonzero(before >= start))

    @cached_property
    def clock(self) -> Clock | None:
        """Of the date columns, the one in which the added rows are newest. One that is modified is last."""
        diff, found = self.diff, []
        if not (diff.before.row_count and diff.columns):
            return None
        probe = self._fetch(np.arange(min(diff.before.row_count, 32)))
        dated = (n for n in diff.columns if n not in diff.retyped and days_of(probe.columns[n]) is not None)
        for name in islice(sorted(dated, key=self.left.edits.changed.__contains__), _MOST_CLOCKS):
            if (clock := self._clock_of(name)) and clock.leads:
                return clock
            found += [clock] if clock else []
        return max(found, key=self._loses_its_newest, default=None)

    def _loses_its_newest(self, clock: Clock) -> bool:
        gone = days_of(self.removed.columns[clock.name]) if len(self.left.removed) else None
        return gone is not None and bool((gone >= clock.today).any())

    @cached_property
    def _days(self) -> Floats:
        assert self.clock
        return self._before(self.clock.name, days_of)

    def _before(self, name: str, numbers: Callable[[pa.Array], Floats | None], step: int = 1) -> Floats:
        """A column of the earlier table, in one row of every ``step``."""

        def part(batch: pa.RecordBatch, _: int) -> Floats:
            batch = picked(batch, np.arange(0, batch.num_rows, step)) if step > 1 else batch
            return np.full(batch.num_rows, np.nan) if (found := numbers(batch[name])) is None else found

        return np.concatenate(self.diff.before.each([name], part))

    def _clock_of(self, name: str) -> Clock | None:
        known = self._before(name, days_of, step=self.diff.before.row_count // MOST_ROWS + 1)
        if np.isnan(known).mean() > 0.5:
            return None
        recent, newest = np.quantile(known[~np.isnan(known)], [0.95, 0.999], method="lower").tolist()
        new = days_of(self.added.columns[name]) if len(self.left.added) else None
        if new is not None and np.isnan(new).mean() < 0.5 and (today := np.nanmedian(new)) >= recent:
            return Clock(name, float(today), leads=True)
        return Clock(name, newest, leads=False)

    def _cut_by_date(self) -> tuple[list[Indices], bool]:
        """The rows of each past load, newest first, and whether those are as long as this one."""
        if not (self.clock and self.clock.leads):
            return [], False
        days, new = self._days, days_of(self.added.columns[self.clock.name])
        assert new is not None
        start, end = np.nanquantile(new, [0.1, 0.9], method="nearest").tolist()
        front = days.max(where=days <= end, initial=-np.inf)
        if not np.isfinite(front):
            return [], False
        by_date = not np.nan_to_num(new % 1).any()
        length = end - max(start, front + 1) + 1 if by_date else (end - max(start, front)) / 0.8
        # Rows that come only in business hours still make up a day.
        whole_days = np.floor(self.clock.today) > np.floor(front) or length >= 0.75
        edge = np.floor(front) + 1 if by_date or np.floor(start) > np.floor(front) else front + 1e-6
        back = edge - days
        back /= max(round(length), 1)
        numbers = np.sort(pc.unique(np.ceil(back, out=back)))
        numbers = numbers[numbers > 0][:_CUT_LOADS]
        rows = np.flatnonzero((back > 0) & (back <= numbers.max(initial=0)))
        back = back.take(rows)
        return [rows[back == number] for number in numbers], bool(whole_days)

    def _fetch(self, positions: Indices) -> Rows:
        before = self.diff.before
        return Rows(before.fetch(positions, self.diff.columns), len(positions), before.profile)

    def _of_values(self, rows: Rows) -> Iterator[Figure]:
        key = self.diff.key
        for name, array in rows.columns.items():
            if name in self.ids:
                yield from column_figures(self.ids[name], array, is_key=key == (name,))
        if others := [name for name in self.diff.columns if name not in key]:
            copies = rows.count - len(np.unique(rows.hashes(others)))
            yield Figure(ROWS, Statistic.COPIES, copies / rows.count, rows.count, 0, bool(key))

    def _of_repeats(self) -> Iterator[Figure]:
        """The category is 1 if there is a key, and the spread is how many of the rows are exact copies."""
        diff = self.diff
        if not diff.newly_duplicated:
            return
        counts = np.unique(self.added.hashes(diff.columns), return_counts=True)[1]
        if diff.key or reloaded(diff):
            count = int(self.repeating.sum())
        else:
            # Among natural repeats, chance does not make the count of every one of many rows even.
            count = self.added.count // 2 if len(counts) >= 2 * LEAST_BATCH and not (counts % 2).any() else 0
        if count:
            copies = self.added.count - len(counts)
            yield Figure(ROWS, Statistic.ROWS_REPEATED, count, count, copies, bool(diff.key))

    def _of_newest_rows(self) -> Iterator[Figure]:
        lost, rows = self.newest_removed[1:] if len(self.left.removed) else (0, len(self.left.added))
        if rows:
            yield Figure(ROWS, Statistic.NEWEST_REMOVED, lost / rows, rows)

    def _of_old_rows(self) -> Iterator[Figure]:
        """The category of an age is the ID of the clock's column."""
        edits, retyped = self.left.edits, self.diff.retyped
        if not (edits.old.count or len(self.left.removed)):
            return
        clock = self.ids.get(self.clock.name) if self.clock else None
        if clock is not None and len(self.left.removed):
            yield Figure(ROWS, Statistic.AGE, self.ages(self.removed).max(), self.removed.count, 0, clock)
        ages = self.ages(edits.old)
        for name, mask in edits.changed.items():
            if name in retyped or (column := self.ids.get(name)) is None:
                continue
            count = int(mask.sum())
            yield Figure(column, Statistic.MODIFIED, count, count)
            if clock is not None:
                yield Figure(column, Statistic.AGE, ages[mask].max(), count, 0, clock)
            old, new = plain(edits.old.columns[name]), plain(edits.new.columns[name])
            cleared = new.is_null().to_numpy(zero_copy_only=False)[mask].mean()
            yield Figure(column, Statistic.CLEARED, cleared, count)
            yield from state_figures(column, new.take(np.flatnonzero(mask).take(_spaced(count, MOST_ROWS))))
            if (first := numbers_of(old)) is not None and (last := numbers_of(new)) is not None:
                with np.errstate(all="ignore"):
                    factors = np.abs(last[mask] / first[mask])
                if len(factors := factors[np.isfinite(factors) & (factors > 0)]):
                    yield typical(column, Statistic.MOVED, factors)


def _spaced(count: int, most: int) -> Indices:
    return np.arange(count) if count <= most else np.arange(most) * count // max(most, 1)


def _some(rows: Rows, places: Indices) -> Rows:
    return rows if len(places) == rows.count else rows.take(places)


def _keys(diff: RowDiff, rows: Rows) -> Words:
    """As the diff counts their repeats."""
    return (
        hash_tuples([rows.cells[name].copy() for name in diff.key]) if diff.key else rows.hashes(diff.columns)
    )


def _with_repeats_paired(diff: RowDiff) -> RowDiff:
    """A diff pairs no rows of a repeated key. Here they are, or each later edit would count as a removal."""
    if not (
        diff.key
        and diff.removed
        and diff.added
        and len(diff.new_repeats.values) + len(diff.old_repeats.values)
    ):
        return diff
    gone, came = pair_equal(_keys(diff, diff.removed_rows), _keys(diff, diff.added_rows))
    pairs = np.arange(diff.modified)
    return diff.part(
        np.concatenate([pairs, diff.modified + gone, diff.modified + without(np.arange(diff.removed), gone)]),
        np.concatenate([pairs, diff.modified + came, diff.modified + without(np.arange(diff.added), came)]),
        diff.modified + len(gone),
    )
