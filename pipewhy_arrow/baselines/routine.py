"""The kinds of change, which are exact: which are routine, and which rows break the routine.

A row is far older than usual if its age is a week more than twice the greatest usual age, or than four times
if that age comes from few rows. Ages go by the date column in which new rows are newest, so a table with no
date column has none.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.baselines.change import Change
from pipewhy_arrow.baselines.loads import OF_ADDED_ROWS, ROWS, Anomaly, Figure, Load, Past
from pipewhy_arrow.baselines.values import categories_of, plain
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.schema.tables.baselines import Statistic

TIMES: Final = 3
AMONG: Final = 10
"""A kind is routine once it was shown ``TIMES`` times among this many loads in a row."""

KINDS: Final = (
    Statistic.ROWS_REPEATED,
    Statistic.ROWS_REMOVED,
    Statistic.MODIFIED,
    Statistic.ROWS_MODIFIED,
    Statistic.OLD_PARTITIONS,
)
_NEVER_ROUTINE: Final = (Statistic.DROPPED, Statistic.RETYPED)
_SPARE_DAYS: Final = 7
_MANY_ROWS: Final = 30


def is_routine(past: Past, column: int, statistic: Statistic) -> bool:
    shown = past.shown(column, statistic)
    loads = [past.loads[place] for place in shown.places[shown.values > 0].tolist()]
    if any(load.accepted for load in loads):
        return True
    changes = past.shown(ROWS, Statistic.CHANGED)
    scans = past.scans.take(changes.places[changes.values > 0])
    ranks = scans.searchsorted([load.scan for load in loads if not load.repair])
    return bool((ranks[TIMES - 1 :] - ranks[: max(len(ranks) - TIMES + 1, 0)] < AMONG).any())


def breaks(load: Load, past: Past, *, ages: bool = True) -> Iterator[Anomaly]:
    """The kinds of change in a load that are not routine."""
    by_column = bool(load.all(Statistic.MODIFIED) or load.all(Statistic.RETYPED))
    found = [
        figure
        for figure in load.figures
        if figure.statistic in _NEVER_ROUTINE
        or (
            figure.statistic in KINDS
            and figure.value > 0
            and not (by_column and figure.statistic is Statistic.ROWS_MODIFIED)
            and not is_routine(past, figure.column, figure.statistic)
        )
    ]
    yield from map(Anomaly, found)
    broken = {each.column for each in found if each.statistic in (Statistic.MODIFIED, Statistic.ROWS_REMOVED)}
    # An edit often stamps its row too. That is no second finding.
    told = {each.value for each in load.all(Statistic.AGE) if each.column in broken}
    for figure in load.all(Statistic.AGE) if ages else ():
        if figure.value not in told and (anomaly := _too_old(figure, past)):
            yield anomaly


def _too_old(figure: Figure, past: Past) -> Anomaly | None:
    usual, shown = (each(figure.column, Statistic.AGE) for each in (past.sound, past.shown))
    usual, shown = (each[each.categories == figure.category] for each in (usual, shown))
    if not len(usual):
        return None
    recent = np.sort(shown.values[-AMONG:])
    oldest = float(max(usual.values.max(), *recent[-TIMES:][:1] if len(recent) >= TIMES else [0]))
    # The oldest of a few rows says little about the next.
    factor = 2 if usual.rows.sum() >= _MANY_ROWS else 4
    if figure.value <= factor * oldest + _SPARE_DAYS:
        return None
    return Anomaly(figure, 0, oldest, len(usual))


@dataclass(frozen=True, eq=False)
class Split:
    """Two diffs that share out a change's rows. Each has them as they were in ``old``, and are in ``new``."""

    breaking: RowDiff
    routine: RowDiff


def split(change: Change, anomalies: Sequence[Anomaly]) -> Split:
    """The rows that some anomaly is about, and the rest. An unusual load is about all its added rows."""
    diff, edits = change.diff, change.left.edits
    names = {id_: name for name, id_ in change.ids.items()}
    modified = np.zeros(edits.old.count, np.bool_)
    removed, added = (np.zeros(len(each), np.bool_) for each in (change.left.removed, change.left.added))
    for each in anomalies:
        statistic, older_than = each.statistic, (each.high or 0) * 1.5 + 1
        if statistic is Statistic.ROWS_REPEATED:
            added |= change.repeating
        elif statistic in OF_ADDED_ROWS or statistic is Statistic.ROWS_ADDED:
            added[:] = True
        elif statistic is Statistic.ROWS_MODIFIED:
            modified[:] = True
        elif statistic is Statistic.NEWEST_REMOVED:
            removed |= change.newest_removed[0]
        elif each.column == ROWS and statistic in (Statistic.ROWS_REMOVED, Statistic.AGE):
            removed |= change.ages(change.removed) > older_than if statistic is Statistic.AGE else True
        elif (mask := edits.changed.get(names.get(each.column, ""))) is not None:
            if statistic is Statistic.AGE:
                mask = mask & (change.ages(edits.old) > older_than)
            elif statistic is Statistic.UNUSUAL_STATE:
                states = categories_of(plain(edits.new.columns[names[each.column]]))
                mask = mask & (states == each.figure.category)
            modified |= mask

    if removed.any() and (not diff.key or len(added) <= removed.sum()):
        # With no key to pair it by, an edited row is one removed and one added.
        added |= change.ages(change.added) >= change.ages(change.removed)[removed].min()

    old, new = np.zeros(diff.old.count, np.bool_), np.zeros(diff.new.count, np.bool_)
    if modified.any():
        pairs = np.isin(diff.edits.new.hashes(diff.columns), edits.new.hashes(diff.columns)[modified])
        old[: diff.modified] = new[: diff.modified] = pairs
    old[diff.modified + change.left.removed[removed]] = True
    new[diff.modified + change.left.added[added]] = True
    count = int(old[: diff.modified].sum())
    return Split(
        diff.part(np.flatnonzero(old), np.flatnonzero(new), count),
        diff.part(np.flatnonzero(~old), np.flatnonzero(~new), diff.modified - count),
    )
