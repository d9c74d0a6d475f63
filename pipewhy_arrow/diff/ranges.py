"""What two scans' sums by range tell of the rows that the earlier one had.

The columns are the key's first integer column, or else the table's, and its first two dates or timestamps.
Ranges also end where each of the last 16 scans that changed the table ended. Of the ranges that had rows:

- If all are the same for one column, the old rows are untouched, and the number of added rows is exact.
- If a range differs and gained no rows, old rows changed or went there. With a ``float_tolerance`` and a
  float column, that proves nothing.
- Otherwise, the old rows of a range that gained rows could not be checked.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.capture.ranges import UNITS, Ranges
from pipewhy_arrow.capture.types import text_digest
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices, Words
from pipewhy_arrow.schema.text import counted

_NAMED: Final = 3


@dataclass(frozen=True)
class Summed:
    """One scan of a table."""

    ranges: Sequence[Ranges]
    row_count: int
    fingerprint: int


@dataclass(frozen=True)
class OldRows:
    """The earlier scan's rows, by the ranges of one column. A range is touched, unchecked or intact.

    A touched range differs and has no more rows than it had, so some of its rows changed or went: at
    least ``lost`` in all. An unchecked one gained rows, which could hide a change.
    """

    lost: int
    touched: int
    unchecked: int
    where: str
    """The touched ranges or, if there are none, the unchecked ones: ``id is 0 to 511``."""

    @property
    def intact(self) -> bool:
        return not (self.touched or self.unchecked)

    def __str__(self) -> str:
        if self.touched:
            others = f"; {self.unchecked:,} others could not be checked" if self.unchecked else ""
            return f"old rows changed or went among the {self.touched:,} where {self.where}{others}"
        if self.unchecked:
            rows = counted(self.unchecked, "row")
            return (
                f"old rows are untouched, but for the {rows} where {self.where}, which could not be checked"
            )
        return "old rows are untouched"


def compare_ranges(before: Summed, after: Summed, names: Iterable[str]) -> OldRows | None:
    """By the column that tells most. None if the scans share no ranges. ``names`` are the columns'."""
    named = {text_digest(name): name for name in names}
    found = [
        _compared(before, after, old, new, named.get(old.column, "a renamed column"))
        for old in before.ranges
        for new in after.ranges
        if (old.column, old.basis) == (new.column, new.basis)
    ]
    return min(found, key=lambda each: (not each.touched, each.touched + each.unchecked), default=None)


def newest_lost(before: Sequence[Ranges], after: Sequence[Ranges]) -> tuple[int, int] | None:
    """How many of the rows that last went beyond a mark are gone, and how many there were.

    An edit can move a row out of one column's range, so this goes by the column that lost the least share.
    """
    found = []
    for old in before:
        cuts = np.append(old.marks[old.marks < old.cuts[-1]][-1:], old.cuts[-1])
        for new in after if len(cuts) == 2 else ():
            if new.column == old.column and new.knows(cuts).all():
                had, has = (int(np.diff(each.up_to(cuts)[:, 0])[0]) for each in (old, new))
                found.append((max(had - has, 0), had))
    return min(found, key=lambda each: (each[0] / each[1], -each[1]), default=None)


def _compared(before: Summed, after: Summed, old: Ranges, new: Ranges, name: str) -> OldRows:
    cuts = old.cuts[new.knows(old.cuts)]
    (had, old_sums), (has, new_sums) = _by_range(before, old, cuts).T, _by_range(after, new, cuts).T
    touched, unchecked = (has <= had) & ((has < had) | (old_sums != new_sums)), (has > had) & (had > 0)
    return OldRows(
        lost=int((had - has)[touched].clip(min=1).sum()),
        touched=int(had[touched].sum()),
        unchecked=int(had[unchecked].sum()),
        where=f"{name} is {_spans(old, cuts, touched if touched.any() else unchecked, had > 0)}",
    )


def _by_range(table: Summed, ranges: Ranges, cuts: Indices) -> Words:
    """The count and the sum up to each cut, then of the higher values, and last of the NULLs."""
    whole = np.array([table.row_count, table.fingerprint], np.uint64)
    running = np.vstack([np.zeros(2, np.uint64), ranges.up_to(cuts), ranges.totals[-1], whole])
    return np.diff(running, axis=0)


def _spans(old: Ranges, cuts: Indices, chosen: Mask, filled: Mask) -> str:
    """The chosen ranges in words. Those with only empty ranges between them are one."""
    places = np.flatnonzero(filled[:-1])
    edges = np.diff(chosen[places].astype(np.int8), prepend=0, append=0)
    firsts, lasts = places[np.flatnonzero(edges > 0)], places[np.flatnonzero(edges < 0) - 1]
    ends = [old.low - 1, *cuts.tolist(), int(old.cuts[-1])]
    spans = [
        " to ".join(dict.fromkeys(_text(old, value) for value in (ends[first] + 1, ends[last + 1])))
        for first, last in zip(firsts, lasts, strict=True)
    ]
    spans += ["NULL"] if chosen[-1] else []
    more = [f"in {counted(len(spans) - _NAMED, 'more range')}"] if spans[_NAMED:] else []
    return " or ".join([*spans[:_NAMED], *more])


def _text(ranges: Ranges, value: int) -> str:
    if not ranges.unit:
        return str(value)
    moment = np.array(value).astype(f"datetime64[{UNITS[ranges.unit]}]")
    return str(np.datetime_as_string(moment, "D" if UNITS[ranges.unit] == "D" else "s")).replace("T", " ")
