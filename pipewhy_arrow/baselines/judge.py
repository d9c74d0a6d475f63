"""The verdict on one load: its kind first, then its amounts and values, then whether it came at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Final

import numpy as np

from pipewhy_arrow.baselines.change import Change
from pipewhy_arrow.baselines.loads import CODES, OF_ADDED_ROWS, ROWS, Anomaly, Figure, Load, Past
from pipewhy_arrow.baselines.routine import AMONG, TIMES, Split, breaks, is_routine, split
from pipewhy_arrow.baselines.schedule import LEAST_LOADS, Schedule, Timeline
from pipewhy_arrow.baselines.usual import Tests
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.schema.tables.baselines import Statistic

BUDGET: Final = 0.02
"""The share of scans in which chance may raise an alarm, over all of a pipeline's sources."""

_STEADY_LOADS: Final = 7
_OF_MODIFIED_VALUES: Final = frozenset({Statistic.MOVED, Statistic.CLEARED, Statistic.UNUSUAL_STATE})

MISSING: Final = Figure(ROWS, Statistic.CHANGED, 0)


@dataclass(frozen=True, eq=False)
class Judgement:
    """How one change compares with a dataset's history. With no anomaly, it is routine."""

    anomalies: Sequence[Anomaly]
    """The most telling first."""
    past: Past
    change: Change | None = None
    """None if no rows were retained."""
    kind_known: bool = True
    """False if only counts and sums show what happened to its old rows."""
    repair: bool = False
    """It only undoes an incident."""
    backfill: bool = False
    """Its nominal time is no later than an earlier load's, so its size and dates were not judged."""

    @cached_property
    def rows(self) -> Split | None:
        """The changed rows that break the routine, and the routine ones."""
        return split(self.change, self.anomalies) if self.change else None

    @property
    def sets_rows_apart(self) -> bool:
        """Whether some of the changed rows are routine, float noise aside."""
        if not (self.change and self.rows):
            return False
        left, breaking = self.change.left, self.rows.breaking
        counts = left.edits.old.count, len(left.removed), len(left.added)
        return (breaking.modified, breaking.removed, breaking.added) != counts

    @property
    def missing(self) -> bool:
        return any(each.missing for each in self.anomalies)

    @property
    def young(self) -> bool:
        """Whether there are too few earlier loads to judge the size of this one, or to miss one."""
        return len(self.past.shown(ROWS, Statistic.ROWS_ADDED)) < LEAST_LOADS

    def outgrew(self, scans: Sequence[int]) -> bool:
        """Whether all that these scans alarmed about is a kind of change that has since become routine."""
        loads = {load.scan: load for load in self.past.loads if not load.cut}
        return all(
            scan in loads
            and loads[scan].anomalies
            and all(
                each.low is None and each.exact and is_routine(self.past, each.column, each.statistic)
                for each in loads[scan].anomalies
            )
            for scan in scans
        )


def judge(
    load: Load, past: Past, timeline: Timeline, datasets: int = 1, *, kinds: bool = True
) -> list[Anomaly]:
    """The anomalies of a load. ``datasets`` is how many share the budget."""
    chance = BUDGET / max(datasets, 1)
    schedule = cache(lambda: Schedule(load, past, timeline))
    changed = load.changed
    found = list(breaks(load, past, ages=not schedule().backwards)) if kinds and changed else []
    found += Tests(load, past, schedule, chance).anomalies() if changed else []
    if kinds and not found and (not changed or _stopped_growing(load, past)):
        found += [Anomaly(MISSING)] if schedule().is_due(-math.log(chance)) else []
    return sorted(found, key=lambda each: (not each.exact, CODES[each.statistic], each.column))


def _stopped_growing(load: Load, past: Past) -> bool:
    added = past.sound(ROWS, Statistic.ROWS_ADDED).values
    return load.get(Statistic.ROWS_ADDED) == 0 and len(added) >= LEAST_LOADS and bool(added[-AMONG:].all())


def stalled(
    load: Load, past: Past, timeline: Timeline, datasets: int, fed_in: Sequence[int]
) -> list[Anomaly]:
    """The anomalies of a model that took none of its input's new rows. That input changed in ``fed_in``.

    Such a scan leaves no load, so a model that has stood still before may do so again.
    """
    recent = sorted(fed_in)[-AMONG:]
    if len(recent) < _STEADY_LOADS or not set(past.scans.tolist()).issuperset(recent):
        return []
    tests = Tests(load, past, lambda: Schedule(load, past, timeline), BUDGET / max(datasets, 1))
    return list(tests.anomalies())


def since_edit(loads: Sequence[Load]) -> Sequence[Load]:
    """What a model did under other SQL says nothing about it now."""
    last = max((place for place, load in enumerate(loads) if load.has(Statistic.EDITED)), default=-1)
    return loads[last + 1 :]


def keeps_up(past: Past) -> bool:
    """Whether a model is normally rebuilt between a change of its inputs and the next scan."""
    behind = past.shown(ROWS, Statistic.BEHIND)[-AMONG:]
    excused = [place > 0 and past.loads[place - 1].missed for place in behind.places.tolist()]
    return len(behind) >= TIMES and not behind.values[[not each for each in excused]].any()


def _way(anomaly: Anomaly) -> tuple[int, Statistic, float, bool]:
    """What a fault that goes on shows again, and its repair does not."""
    figure = anomaly.figure
    return figure.column, figure.statistic, figure.category, figure.value > (anomaly.high or 0)


def _harms_other_rows(today: Judgement, breaking: RowDiff, overall: RowDiff) -> bool:
    """Whether rows that were still as before the incident are among those that break the routine.

    Where a count or a value is unusual, a column's routine rows cannot be told from the others.
    """
    columns = [name for name in breaking.columns if name in overall.columns]
    if not (breaking.old.count and overall.old.count and columns):
        return False
    harmed = np.isin(breaking.old.hashes(columns), overall.old.hashes(columns)).sum()
    counts = {
        (each.column, each.statistic if each.column == ROWS else Statistic.MODIFIED)
        for each in today.anomalies
        if not each.exact
    }
    return bool(harmed > 2 * sum(today.past.sound(*each).values.max(initial=0) for each in counts))


def is_repair(today: Judgement, change: Change, overall: Load, since: int, timeline: Timeline) -> bool:
    """Whether today only takes back what an incident did. ``overall`` measures the ``change`` since then."""
    past, rows = today.past, today.rows
    faults = [(load, each) for load in past.loads if load.scan >= since for each in load.anomalies]
    if not (rows and faults and today.anomalies) or any(
        each.statistic in OF_ADDED_ROWS or each.statistic in (Statistic.ROWS_ADDED, Statistic.ROWS_REPEATED)
        for each in today.anomalies
    ):
        return False
    lasting = {_way(each) for _, each in faults if each.statistic in _OF_MODIFIED_VALUES}
    if not lasting.isdisjoint(map(_way, today.anomalies)) or _harms_other_rows(
        today, rows.breaking, change.diff
    ):
        return False
    before = Past([load for load in past.loads if load.scan < since or load.cut])
    if any(breaks(overall, past, ages=False)):
        return False
    # Over several loads the values blur, so only the figures that were unusual are tested again.
    faulty = {(each.column, each.statistic) for _, each in faults}
    left = judge(replace(overall, scan=since), before, timeline, kinds=False)
    of_values = OF_ADDED_ROWS | _OF_MODIFIED_VALUES
    if any((each.column, each.statistic) in faulty and each.statistic in of_values for each in left):
        return False
    touched = sum(
        load.get(Statistic.ROWS_ADDED) if each.statistic in OF_ADDED_ROWS else each.figure.rows
        for load, each in faults
    )
    surplus = sum(
        each.figure.value - (each.low or 0)
        for _, each in faults
        if each.statistic in (Statistic.ROWS_REPEATED, Statistic.ROWS_ADDED)
        and each.figure.value > (each.high or 0)
    )
    reloaded = rows.routine.added if any(each.statistic in OF_ADDED_ROWS for _, each in faults) else 0
    return rows.breaking.modified <= touched and rows.breaking.removed <= surplus + min(reloaded, touched)
