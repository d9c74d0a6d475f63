"""Sum a table's rows by ranges of an integer or time column. ``diff.ranges`` compares the sums.

New rows mostly fall beyond the old ones. Two scans' sums then show whether the old rows are untouched,
however many new ones came, and else in which ranges they are not.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.layout import bits, decoded, integers
from pipewhy_arrow.capture.totals import HashedRows
from pipewhy_arrow.capture.types import matching_columns, text_digest
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices, Words

GRID: Final = 1024
"""The most ranges of equal width. The width is a power of two, so the grids of two scans nest."""

MOST_MARKS: Final = 16

UNITS: Final = ("", "D", "s", "ms", "us", "ns")
"""What a column's numbers count, as numpy names it. The first is for an integer."""

_TIME_COLUMNS: Final = 2
_MERGE_AT: Final = 64


@dataclass(frozen=True, eq=False)
class Ranges:
    """One column's running totals: ``totals`` has the count and the sum of the rows up to each of ``cuts``.

    ``column`` is a digest of its name, and ``basis`` of all that decides the hashes of the rows. The last
    cut is its highest value. The ``marks`` are its highest values at earlier scans, and are cuts too.
    Rows in which it is NULL are left out.
    """

    column: int
    basis: int
    unit: int
    low: int
    cuts: Indices
    totals: Words
    marks: Indices

    def knows(self, cuts: Indices) -> Mask:
        """For which values it has the totals."""
        nearest = self.cuts.take(self.cuts.searchsorted(cuts), mode="clip")
        return np.asarray((cuts < self.low) | (cuts >= nearest))

    def up_to(self, cuts: Indices) -> Words:
        """The totals for values that it ``knows``."""
        totals: Words = self.totals.take(self.cuts.searchsorted(cuts), axis=0, mode="clip")
        totals[cuts < self.low] = 0
        return totals


def range_columns(types: Mapping[str, str], key: Sequence[str]) -> list[str]:
    """The key's first integer column or else the table's, and its first dates or timestamps."""
    in_key = [name for wanted in key for name in matching_columns(list(types), wanted)]
    whole = [name for name in (*in_key, *types) if types[name] == "integer"]
    times = [name for name, kind in types.items() if kind.startswith(("date[", "timestamp["))]
    return [*whole[:1], *times[:_TIME_COLUMNS]]


def marks_after(earlier: Sequence[Ranges]) -> dict[int, Indices]:
    """By column, the marks for the scan that follows."""
    return {each.column: np.union1d(each.marks, each.cuts[-1:])[-MOST_MARKS:] for each in earlier}


def numbers_of(array: pa.Array) -> tuple[Indices, Mask | None]:
    """The values that are not NULL and, if any is, which rows have them."""
    array = decoded(array)
    if array.null_count == len(array):
        return np.zeros(0, np.int64), np.zeros(len(array), np.bool_)
    values, valid = integers(array).astype(np.int64, copy=False), bits(array, 0) if array.null_count else None
    return values if valid is None else values[valid], valid


class RangeSummer:
    """Sums rows from any thread. ``types`` has the canonical type of each column that is hashed."""

    def __init__(
        self, types: Mapping[str, str], settings: CaptureSettings, marks: Mapping[int, Indices] | None = None
    ) -> None:
        basis = text_digest(settings.profile, *(text for pair in sorted(types.items()) for text in pair))
        none = np.zeros(0, np.int64)
        self._blanks = {
            name: Ranges(text_digest(name), basis, _unit(types[name]), 0, none, none.view(np.uint64), none)
            for name in range_columns(types, settings.key)
        }
        self._marks = marks or {}
        self._parts: dict[str, list[Ranges]] = {name: [] for name in self._blanks}
        self._lock = threading.Lock()

    def add(self, hashed: HashedRows) -> None:
        for name, blank in self._blanks.items():
            values, valid = numbers_of(hashed.batch.column(name))
            if len(values):
                marked = replace(blank, marks=self._marks.get(blank.column, blank.marks))
                part = _summed(marked, values, hashed.rows if valid is None else hashed.rows[valid])
                with self._lock:
                    (parts := self._parts[name]).append(part)
                    if len(parts) >= _MERGE_AT:
                        parts[:] = [_merged(parts)]

    def result(self) -> tuple[Ranges, ...]:
        """A column that is all NULL has none."""
        return tuple(_merged(parts) for parts in self._parts.values() if parts)


def merge_ranges(parts: Sequence[Sequence[Ranges]]) -> tuple[Ranges, ...]:
    """Those of a table from those of its parts that have rows: of each column that all of them have."""
    filled = [{(r.column, r.basis): r for r in own} for own in parts]
    shared = [which for own in filled[:1] for which in own if all(which in other for other in filled)]
    return tuple(_merged([own[which] for own in filled]) for which in shared)


def _unit(kind: str) -> int:
    unit = kind.partition("[")[2].partition("]")[0].partition(",")[0]
    return UNITS.index("D" if unit == "day" else unit)


def _grid(low: int, high: int) -> tuple[int, Indices]:
    """The bits of a range's width, and the last value of each range but the one that has ``high``."""
    shift = max((high - low).bit_length() - GRID.bit_length(), 0)
    while (high >> shift) - (low >> shift) >= GRID:
        shift += 1
    return shift, (np.arange(low >> shift, high >> shift) << shift) + ((1 << shift) - 1)


def _summed(blank: Ranges, values: Indices, hashes: Words) -> Ranges:
    low, high = int(values.min()), int(values.max())
    shift, grid = _grid(low, high)
    cuts, marks = np.append(grid, high), blank.marks[(low <= blank.marks) & (blank.marks < high)]
    if values[0] == low and values[-1] == high and (values[:-1] <= values[1:]).all():
        cuts = np.union1d(cuts, marks) if len(marks) else cuts
        return replace(blank, low=low, cuts=cuts, totals=_of_sorted(values, hashes, cuts))
    places = values - (low >> shift << shift)
    # The difference may not fit in 63 bits.
    np.right_shift(places.view(np.uint64), np.uint64(shift), out=places.view(np.uint64))
    sums = np.zeros(len(cuts), np.uint64)
    np.add.at(sums, places, hashes)
    totals = np.column_stack([np.bincount(places).cumsum().view(np.uint64), sums.cumsum()])
    if len(marks):
        beyond = np.zeros((len(marks), 2), np.uint64)
        for at, mark in enumerate(marks):
            newer = np.flatnonzero(values > mark)
            values, hashes = values.take(newer), hashes.take(newer)
            beyond[at] = len(hashes), hashes.sum()
        cuts, order = np.unique(np.concatenate([cuts, marks]), return_index=True)
        totals = np.concatenate([totals, totals[-1] - beyond])[order]
    return replace(blank, low=low, cuts=cuts, totals=totals)


def _of_sorted(values: Indices, hashes: Words, cuts: Indices) -> Words:
    """Keys and times often come in order, and then each range is a slice."""
    ends = values.searchsorted(cuts, "right")
    starts = np.append(0, ends[:-1])
    sums = np.add.reduceat(hashes, starts)
    sums[starts == ends] = 0
    return np.column_stack([ends.astype(np.uint64), sums.cumsum()])


def _merged(parts: Sequence[Ranges]) -> Ranges:
    """Each part's grid is at least as fine as that of the whole."""
    low, high = min(part.low for part in parts), max(int(part.cuts[-1]) for part in parts)
    marks = np.unique(np.concatenate([part.marks for part in parts]))[-MOST_MARKS:]
    marks = marks[np.all([part.knows(marks) for part in parts], axis=0)]
    cuts = np.union1d(np.append(_grid(low, high)[1], high), marks[(low <= marks) & (marks < high)])
    totals = np.sum([part.up_to(cuts) for part in parts], axis=0)
    return replace(parts[0], low=low, cuts=cuts, totals=totals, marks=marks)


def to_words(ranges: Sequence[Ranges]) -> Words:
    """All of them in one array, to be stored."""
    words = [np.zeros(0, np.uint64)]
    for each in ranges:
        head = each.column, each.basis, each.unit, each.low % 2**64, len(each.cuts), len(each.marks)
        arrays = each.cuts, each.totals.ravel(), each.marks
        words += [np.array(head, np.uint64), *(array.view(np.uint64) for array in arrays)]
    return np.concatenate(words)


def from_words(words: Words) -> Iterator[Ranges]:
    while len(words):
        column, basis, unit, _, cut_count, mark_count = words[:6].tolist()
        head, cuts, totals, marks, words = np.split(
            words, np.cumsum([6, cut_count, 2 * cut_count, mark_count])
        )
        low = int(head.view(np.int64)[3])
        yield Ranges(
            column, basis, unit, low, cuts.view(np.int64), totals.reshape(-1, 2), marks.view(np.int64)
        )
