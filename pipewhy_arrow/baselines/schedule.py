"""When loads come: how long a load had to build up, and whether one is due."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np

from pipewhy_arrow.baselines.loads import ROWS, WINDOW, Floats, Integers, Load, Past
from pipewhy_arrow.schema.tables.baselines import Statistic

LEAST_LOADS: Final = 3
_LEAST_GAP: Final = 10 / (24 * 60)
"""Loads that are less than ten minutes apart are run by hand, so the time between them means nothing."""
_STEADY_LOADS: Final = 14


def moments(scanned: Mapping[int, float], nominal: Mapping[int, float]) -> dict[int, float]:
    """Each scan's time, in days. One with no nominal time keeps its distance from the last that has one."""
    shift = next((nominal[scan] - scanned[scan] for scan in sorted(nominal) if scan in scanned), 0.0)
    found = {}
    for scan, moment in sorted(scanned.items()):
        shift = nominal[scan] - moment if scan in nominal else shift
        found[scan] = nominal.get(scan, moment + shift)
    return found


def is_weekend(days: Floats) -> np.ndarray:
    """Day 0 was a Thursday."""
    return np.asarray((np.floor(days) + 3) % 7 >= 5)


@dataclass(frozen=True, eq=False)
class Timeline:
    """The scans of a workspace up to the one that is judged."""

    moments: Mapping[int, float]
    nominal: bool = False
    """Whether any was given a nominal time."""
    rounds: Collection[int] = ()
    """The earlier scans in which any source had a load."""
    others_loaded: bool = False
    """Whether most of the sources that came with this one's last load have come again."""


class Schedule:
    """One dataset's loads in time. Without telling times, each scan in which any source loaded is a day."""

    def __init__(self, load: Load, past: Past, timeline: Timeline) -> None:
        self._load, self._past, self._timeline = load, past, timeline
        changes, added = past.shown(ROWS, Statistic.CHANGED), past.shown(ROWS, Statistic.ROWS_ADDED)
        grew = added.places[(added.values > 0) & (past.cuts.take(added.places) == 0)]
        changed = changes.places[changes.values > 0]
        self._places = (grew if 2 * len(grew) > len(changed) else changed)[-WINDOW:]
        self._scans = past.scans.take(self._places)
        times = self._times_of(np.append(self._scans, load.scan))
        gaps = np.diff(times[:-1] if len(times) > 2 else times)
        self.timed = timeline.nominal or bool(len(gaps) and np.median(gaps) >= _LEAST_GAP)

    @cached_property
    def gap(self) -> float:
        """The usual time between loads, in days; NaN if that is not known."""
        gaps = self._gaps
        if not len(gaps):
            gaps = np.diff(self._past.dates[self._past.cuts > 0])
        return float(np.median(gaps)) if len(gaps) else math.nan

    @cached_property
    def days(self) -> Floats:
        """The day that each earlier load stands for, and then this one. By its rows' dates, if it has any."""
        dates = np.append(self._past.dates, self._load.get(Statistic.LOAD_DATE))
        times = self._times(np.append(self._past.scans, self._load.scan))
        offsets = (dates - times)[np.append(self._past.cuts, 0) == 0]
        offsets = offsets[~np.isnan(offsets)]
        return np.where(np.isnan(dates), times + (offsets[-1] if len(offsets) else 0), dates)

    @property
    def knows_weekdays(self) -> bool:
        return self.timed or not np.isnan(self._past.dates).all()

    @property
    def backwards(self) -> bool:
        """Whether it stands for a time that is no later than an earlier load's, as a backfill does."""
        times = self._times_of(np.append(self._last_scans, self._load.scan))
        return self._timeline.nominal and bool(times[-1] <= times[:-1].max(initial=-np.inf))

    @cached_property
    def stretch(self) -> tuple[float, float]:
        """The least and the most times the usual amount that the time since the last load accounts for."""
        if self.backwards:
            return 0, math.inf
        sound = self._past.sound(ROWS, Statistic.ROWS_ADDED)
        shown = self._past.shown(ROWS, Statistic.ROWS_ADDED)
        ratios = [1.0]
        if len(self._last_scans) and self.gap > 0:
            times = self._times(np.append(self._last_scans, self._load.scan))
            ratios.append((times[-1] - times[:-1].max()) / self.gap)
        dated = self._past.dates[~np.isnan(self._past.dates)]
        if not self.timed and len(dated) > 1 and (step := np.median(np.diff(dated))) >= 0.5:
            ratios.append(round((self.days[-1] - dated.max()) / step))
        # What a short load lacked may come with the next.
        short = len(sound) and shown.places[-1] > sound.places[-1] and shown.values[-1] < sound.values.min()
        least = min(ratios[: 1 + self.timed])
        return least if least >= 0.75 else 0, max(ratios) + bool(short)

    def is_due(self, odds: float) -> bool:
        """Whether a load should have come by now. ``odds`` is the log of the odds against a false alarm."""
        past, scan = self._past, self._load.scan
        places = np.concatenate([np.flatnonzero(past.cuts > 0), self._places])
        if not len(self._places) or len(places) < LEAST_LOADS or not self.gap > 0:
            return False
        if not (self.timed or self._timeline.others_loaded) or self._may_be_empty(len(places), odds):
            return False
        now = self._times(np.array([scan]))[0]
        waited = now - self._times(self._scans).max()
        if waited < 0.9 * np.quantile(np.append(self._gaps, self.gap), 0.75, method="lower"):
            return False
        missed = [load.scan for load in past.loads if load.missed]
        if missed and now - self._times(np.array(missed[-1:]))[0] < self.gap / 2:
            return False
        if self.knows_weekdays and not (is_weekend(self.days[places]) == is_weekend(self.days[-1])).any():
            return False
        return bool(waited > self._longest_quiet(missed, now) + min(self.gap, 1) / 2)

    def _may_be_empty(self, loads: int, odds: float) -> bool:
        """A source that gains a few rows a day has days with none, unless it has long been regular."""
        kinds = (Statistic.ROWS_ADDED, Statistic.ROWS_MODIFIED, Statistic.ROWS_REMOVED)
        series = [self._past.shown(ROWS, kind).values for kind in kinds]
        size = max((np.median(each) for each in series if len(each)), default=0)
        steady = loads >= _STEADY_LOADS and len(series[0]) > 0 and np.ptp(series[0]) == 0
        return bool(size < 2 * odds and not steady)

    def _longest_quiet(self, missed: Collection[int], now: float) -> float:
        """The longest wait that an earlier scan saw with no alarm, on a day like this one."""
        every = self._timeline.moments if self.timed else self._timeline.rounds
        skipped = {*missed, *self._scans.tolist()}
        quiet = np.array(
            [n for n in every if self._scans[0] < n < self._load.scan and n not in skipped], np.int64
        )
        last = self._scans.take(self._scans.searchsorted(quiet) - 1)
        # A scan that repeats one with an alarm has nothing to teach.
        after_alarm = np.searchsorted(list(missed), quiet) > np.searchsorted(list(missed), last)
        times = self._times(quiet)
        waits, alike = times - self._times(last), ~after_alarm
        if self.knows_weekdays and self.gap < 2:
            alike &= is_weekend(times + self.days[-1] - now) == is_weekend(self.days[-1])
        return float(waits[alike].max(initial=0))

    @cached_property
    def _last_scans(self) -> Integers:
        """Those of its loads or, before the first, the scan before this one."""
        earlier = [scan for scan in self._timeline.moments if scan < self._load.scan]
        return self._scans if len(self._scans) else np.array(earlier[-1:], np.int64)

    @cached_property
    def _gaps(self) -> Floats:
        gaps = np.diff(np.maximum.accumulate(self._times(self._scans)))
        return np.asarray(gaps[gaps > 0])

    def _times(self, scans: Integers) -> Floats:
        if self.timed:
            return self._times_of(scans)
        rounds = np.array(sorted({*self._timeline.rounds, *self._scans.tolist(), self._load.scan}))
        return rounds.searchsorted(scans, "right").astype(np.float64)

    def _times_of(self, scans: Integers) -> Floats:
        return np.array([self._timeline.moments[scan] for scan in scans.tolist()], np.float64)
