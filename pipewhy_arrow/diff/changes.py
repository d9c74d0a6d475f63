"""A summary of one dataset's changed rows, whether it comes from a diff or from sketches.

In a table with no key, equal rows can be natural. They count as a double load if several are repeated where
none was, if a third of the added rows are repeated where chance does not explain that, or if every row
under one value of a column, such as one day, is now there in pairs.
"""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial
from typing import Final, Literal, Protocol

import numpy as np

from pipewhy_arrow.diff.cell_text import texts
from pipewhy_arrow.diff.patterns import moved_columns, pattern
from pipewhy_arrow.diff.row_diff import RowDiff, hash_rows
from pipewhy_arrow.diff.samples import edit_lines, row_lines
from pipewhy_arrow.diff.tolerance import Tolerated, tolerate

LEAST_BATCH: Final = 8
"""With fewer different rows, a batch can be all pairs by chance, unless equal rows are rare in its table."""
_CHANCE: Final = 1e-4


class Samples(Protocol):
    def __call__(self, count: int, telling: Collection[str] = ()) -> list[str]:
        """Where a line has room for only some of a row's columns, the ``telling`` ones come first."""


@dataclass(frozen=True)
class RowChanges:
    """Exact counts. With no ``key``, no rows are paired, so an edit is one removed and one added.

    Rows whose key is repeated on either side are not paired either. ``newly_duplicated`` counts
    the keys that are repeated now and have more rows than before; with no key, the rows that are.
    """

    method: Literal["rows", "sketch", "ranges"]
    """With ``ranges``, it is known only that old rows changed or went. The counts are the fewest that fit."""
    key: tuple[str, ...]
    added: int
    removed: int
    modified: int
    newly_duplicated: int | None
    """None if a sketch cannot tell."""
    lost: int
    """The removed and modified rows, less those that are still there within the tolerance."""
    reloaded: Callable[[], bool] = lambda: False
    """With no key, whether a batch of rows is there twice."""
    newest_lost: tuple[int, int] | None = None
    """Where a sketch can tell: how many rows of the load before this one are gone, and how many it had."""
    modified_columns: frozenset[str] | None = None
    """The columns in which a modified row differs beyond the tolerance. None for a sketch."""
    within_tolerance: frozenset[str] = frozenset()
    """The float columns that differ only within the tolerance. Empty if rows came or went."""
    moved: Callable[[frozenset[str]], frozenset[str]] | None = None
    """Of some columns whose plain fingerprints are equal, those whose values may have moved between
    rows. The rest hold the same rows as before. None for a sketch."""
    pattern: Callable[[], str | None] = lambda: None
    """One line that is true of every changed row that it names."""
    samples: Samples = lambda count, telling=(): []
    """The first few changed rows, a line each, modified ones first: ``id=4  amount 2500 -> 25000``."""

    diff: RowDiff | None = None
    """The rows themselves. None for a sketch, as are the next two."""
    left: Tolerated | None = None
    summarise: "Callable[[RowDiff], RowChanges] | None" = None
    """Gives the same summary of a part of ``diff``."""

    @property
    def loaded_twice(self) -> bool:
        return bool(self.newly_duplicated) and (bool(self.key) or self.reloaded())


def reloaded(diff: RowDiff) -> bool:
    """Equal rows can be natural, so some of them show nothing. Any of these does:

    - several rows are now repeated, and none was before;
    - a third of the added rows are repeated, where that was too rare for chance to explain it;
    - most rows were unique, and now every row of the table, or every row with one value in some
      column, occurs an even number of times, and did not before.
    """
    old, new = diff.old_repeats, diff.new_repeats
    if not len(old.values):
        return diff.newly_duplicated > 1
    if not diff.newly_duplicated or 2 * old.counts.sum() > diff.before.row_count:
        return False
    if _too_many_repeats(diff):
        return True
    if diff.newly_duplicated < (least := _least_batch(diff)):
        return False
    rows = hash_rows(diff.after, diff.columns, ())[0]
    counts = new.counts_of(rows)
    unpaired = (counts == 0) | (counts % 2 == 1)
    if not unpaired.any():
        return True
    _, first = np.unique(rows, return_index=True)
    newly_paired = first[~unpaired.take(first) & (counts.take(first) > old.counts_of(rows.take(first)))]
    for name in diff.columns:
        cells = hash_rows(diff.after, (), [name])[1]
        values, sizes = np.unique(cells.take(newly_paired), return_counts=True)
        if not np.isin(values[sizes >= least], cells[unpaired]).all():
            return True
    return False


def _too_many_repeats(diff: RowDiff) -> bool:
    """A new row meets an equal one about as often as old rows have, and more often as the table grows."""
    repeated, added = diff.newly_duplicated, len(np.unique(diff.added_rows.hashes(diff.columns)))
    if not 2 <= repeated <= added <= 3 * repeated:
        return False
    before = diff.before.row_count
    rate = (diff.old_repeats.counts.sum() + 2) / before * max(diff.after.row_count / before, 1)
    ways = math.lgamma(added + 1) - math.lgamma(repeated + 1) - math.lgamma(added - repeated + 1)
    return ways + repeated * math.log(rate) < math.log(_CHANCE)


def _least_batch(diff: RowDiff) -> int:
    """The fewest rows that chance does not pair all at once, under any value of any column."""
    old = diff.old_repeats
    rate = (len(old.values) + 2) / (diff.before.row_count - old.counts.sum() + len(old.values))
    cells = len(diff.columns) * diff.added
    return next((size for size in range(3, LEAST_BATCH) if cells / size * rate**size < _CHANCE), LEAST_BATCH)


def changes_of(
    diff: RowDiff,
    tolerance: float | None,
    least_scale: float = 0,
    *,
    exact: bool = True,
    decimals: Collection[str] = (),
) -> RowChanges:
    """Unless the counts are to be ``exact``, they leave out rows that differ only within the tolerance."""
    left = tolerate(diff, tolerance, least_scale, decimals)
    only_noise = left.noisy and not (left.edits.changed or len(left.removed) or len(left.added))
    return RowChanges(
        method="rows",
        key=diff.key,
        added=diff.added if exact else len(left.added),
        removed=diff.removed if exact else len(left.removed),
        modified=diff.modified if exact else left.edits.old.count,
        newly_duplicated=diff.newly_duplicated,
        lost=len(left.removed) + left.edits.old.count,
        reloaded=cache(partial(reloaded, diff)),
        modified_columns=frozenset(left.edits.changed),
        within_tolerance=frozenset() if len(left.removed) or len(left.added) else left.noisy,
        moved=partial(moved_columns, diff),
        pattern=cache(partial(pattern, diff, texts, left.edits)),
        samples=partial(_samples, diff, tolerate(diff, None) if only_noise else left),
        diff=diff,
        left=left,
        summarise=partial(
            changes_of, tolerance=tolerance, least_scale=least_scale, exact=exact, decimals=decimals
        ),
    )


def _samples(diff: RowDiff, left: Tolerated, count: int, telling: Collection[str] = ()) -> list[str]:
    lines = edit_lines(left.edits, diff.key, count, texts)
    room = count - len(lines)
    # With no key an edit is a removed and an added row, so neither kind may crowd out the other.
    removed = left.removed[: max((room + 1) // 2, room - len(left.added))]
    added = left.added[: room - len(removed)]
    if len(removed):
        lines += row_lines("removed", diff.some_removed(removed), diff.key, texts, telling)
    if len(added):
        lines += row_lines("added", diff.some_added(added), diff.key, texts, telling)
    return lines
