"""Whether an amount or a value is unusual.

A figure is unusual if three things hold. It is outside all that recent sound loads showed. The margin
is material. And neither sampling nor the usual movement from load to load explains it, at the odds that
the budget of false alarms leaves for one figure.

A number's typical size is its geometric mean, and a numeric key or partition column has none.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Final

import numpy as np

from pipewhy_arrow.baselines.calendar_columns import MOVED_BY_THE_CALENDAR, follows_calendar
from pipewhy_arrow.baselines.loads import (
    OF_ADDED_ROWS,
    ROWS,
    WHOLE_TABLE,
    WINDOW,
    Anomaly,
    Figure,
    Floats,
    Load,
    Past,
    Series,
)
from pipewhy_arrow.baselines.routine import AMONG, TIMES, is_routine
from pipewhy_arrow.baselines.schedule import LEAST_LOADS, Schedule, is_weekend
from pipewhy_arrow.schema.tables.baselines import Statistic

_S = Statistic
SHARES: Final = frozenset(
    {_S.NULLS, _S.COPIES, _S.NOT_FINITE, _S.BLANKS, _S.ZEROS, _S.NEGATIVES, _S.UPPER_CASE, _S.LOWER_CASE}
    | {_S.NEW_CATEGORIES, _S.DOMINANT, _S.FAR_DATES, _S.CLEARED, _S.NULLS_GAINED, _S.NULLS_IN_TABLE}
    | {_S.NEWEST_REMOVED, _S.FAR_VALUES, _S.UNUSUAL_STATE}
)
_ONLY_UP: Final = SHARES - {_S.NULLS, _S.ZEROS, _S.NEGATIVES, _S.UPPER_CASE, _S.LOWER_CASE}
FACTORS: Final = {_S.MAGNITUDE: 2.0, _S.LENGTH: 1.5, _S.MOVED: 2.0, _S.ROWS_PER_ROW: 1.15}
"""For a typical value, the factor beyond the usual range that is material."""
COUNTS: Final = {_S.ROWS_ADDED: 1.5} | dict.fromkeys(
    (_S.ROWS_MODIFIED, _S.ROWS_REMOVED, _S.ROWS_REPEATED, _S.MODIFIED), 3.0
)
"""For a number of rows, the factor from the usual number that is material."""
HOURS: Final = (_S.TIME_OF_DAY, _S.MIDPOINT)
_BY_VALUE: Final = (_S.CATEGORY, _S.SET_TO)
"""A column has one of these figures for each of its values."""
_OF_MODELS: Final = (_S.ROWS_PER_ROW, _S.NULLS_GAINED, _S.NULLS_IN_TABLE)

_POINTS: Final = 0.10
_TAKEOVER: Final = 0.5
"""The rise in one value's own share that is material, where another has always been the commonest."""
_LEAST_VANISHED: Final = 1 / 3
_LEAST_HOURS: Final = 3
_LEAST_DAYS: Final = 45
_LEAST_ROWS: Final = 8
_MOST_STATES: Final = 8
_UNSEEN_DAY: Final = 5.0
"""The factor by which a first weekend may differ from the weekdays."""
_PRIOR_LOADS: Final = 6
"""How many loads the assumed movement counts for, beside the movement that was seen."""
_WEEK: Final = 7


@dataclass(frozen=True, eq=False)
class _Scaled:
    """A series and today's figure, on a scale where movement is even. The errors are those of sampling."""

    usual: Floats
    errors: Floats
    value: float
    error: float


def _quantile(chance: float, freedom: float) -> float:
    """How many standard deviations Student's t exceeds with this chance, on either side. It is close."""
    z = NormalDist().inv_cdf(1 - chance / 2)
    return math.sqrt(freedom * math.expm1(z * z * (freedom - 1.5) / (freedom - 1) ** 2))


def _skew_allowance(chance: float, rows: float) -> float:
    """How many more standard errors a mean needs if its values have an exponential tail.

    Logarithms have one, wherever amounts reach down to zero or follow a power law.
    """
    return (NormalDist().inv_cdf(1 - chance / 2) ** 2 - 1) / (3 * math.sqrt(rows))


def _departs(scaled: _Scaled, prior: float, chance: float, steps: int = 1, fitted: int = 1) -> bool:
    """Whether today is further than chance allows from the mean or, in a series that drifts, its last."""
    usual, count = scaled.usual, len(scaled.usual)
    freedom = max(count - fitted, 0)
    centre = float(usual.mean())
    variance = float(np.square(usual - centre).sum()) / max(freedom, 1) * (1 + fitted / count)
    if count > LEAST_LOADS and (drift := float(np.square(np.diff(usual)).mean()) * steps) < variance:
        centre, variance = float(usual[-1]), drift
    sampling = float(np.median(scaled.errors)) ** 2
    variance = (_PRIOR_LOADS * (sampling + prior**2) + freedom * variance) / (_PRIOR_LOADS + freedom)
    variance += max(scaled.error**2 - sampling, 0)
    return abs(scaled.value - centre) > _quantile(chance, _PRIOR_LOADS + freedom) * math.sqrt(variance)


def _surprise(share: float, rows: float, usual: float) -> float:
    """Minus the log of a bound on the chance that sampling gives this share."""
    pairs = ((share, usual), (1 - share, 1 - usual))
    return rows * sum(seen * math.log(seen / expected) for seen, expected in pairs if seen > 0)


def judged_by(past: Past, column: int, statistic: Statistic, modified: bool = False) -> Series:
    """The loads that give a figure its usual range. ``modified`` says that today edits the column."""
    usual, shown = past.sound(column, statistic), past.shown(column, statistic)
    cuts = past.cuts.take(usual.places)
    seen = past.cuts.take(shown.places) == 0
    guessed = statistic is _S.ROWS_ADDED or (cuts == WHOLE_TABLE).any()
    if guessed and len(cuts) and cuts.all() and seen.sum() >= LEAST_LOADS:
        # The table was only a guess at its loads, and every load since has disagreed with it.
        usual = shown[seen]
    elif statistic in OF_ADDED_ROWS and (modified or len(past.shown(column, _S.MODIFIED))):
        # Old rows have moved on since they were added.
        usual = usual[cuts == 0]
    elif (cuts == 0).sum() >= LEAST_LOADS:
        usual = usual[cuts != WHOLE_TABLE]
    if statistic is _S.NULLS and 0 < (empty := _loads_before_filled(usual)) < len(usual) - _WEEK:
        # It began to be filled in the course of the next one.
        usual = usual[empty + 1 :]
    return (usual[usual.values > 0] if statistic in COUNTS else usual)[-WINDOW:]


def _loads_before_filled(nulls: Series) -> int:
    """How many loads came before the first in which a column had any value."""
    return int(np.append(nulls.values < 1, True).argmax())


def about_the_mean(hours: Floats) -> tuple[float, Floats]:
    """The mean on the clock face, and how far each hour is from it."""
    centre = float(np.angle(np.exp(2j * np.pi * hours / 24).mean()) / (2 * np.pi) * 24)
    return centre, (hours - centre + 12) % 24 - 12


class Tests:
    """The statistical tests of one load. ``chance`` is the dataset's share of the budget."""

    def __init__(self, load: Load, past: Past, schedule: Callable[[], Schedule], chance: float) -> None:
        self._load, self._past, self._schedule = load, past, schedule
        # Most columns never have far values, and a test that cannot alarm needs none of the budget.
        tested = sum(
            each.value >= _POINTS if each.statistic is _S.FAR_VALUES else each.statistic not in _BY_VALUE
            for each in load.figures
        )
        self._count_chance, self._chance = chance / 2, chance / 2 / max(tested, 1)
        self._modified = {each.column for each in load.all(_S.MODIFIED)}
        self._categories: dict[int, list[Figure]] = {}
        for each in load.all(_S.CATEGORY):
            self._categories.setdefault(each.column, []).append(each)

    def anomalies(self) -> Iterator[Anomaly]:
        known, resized = self._past.repeats(self._load).tolist(), set()
        for figure, is_known in zip(self._load.figures, known, strict=True):
            statistic, found = figure.statistic, None
            if statistic in COUNTS:
                found = self._count(figure)
            elif statistic is _S.DOMINANT:
                found = self._new_categories(figure) or (None if is_known else self._value(figure))
                found = found or self._new_dominant(figure)
            elif statistic is _S.FAR_VALUES and figure.column in resized:
                # The far ones may be the few that are as they always were.
                continue
            elif statistic is _S.NEWEST_REMOVED:
                found = self._vanished(figure)
            elif statistic is _S.NULLS and figure.value >= _POINTS:
                # What it showed before it was first filled is no longer usual.
                found = self._value(figure)
            elif not is_known and statistic not in _BY_VALUE:
                found = self._value(figure)
            if found and statistic is _S.MAGNITUDE:
                resized.add(figure.column)
            if found and not (
                found.statistic in MOVED_BY_THE_CALENDAR
                and follows_calendar(found.column, self._load, self._past, self._schedule())
            ):
                yield found
        yield from filter(None, map(self._unusual_state, self._load.all(_S.SET_TO)))

    def _anomaly(self, figure: Figure, usual: Series, low: float, high: float) -> Anomaly:
        return Anomaly(figure, float(low), float(high), len(usual), int(self._past.cuts[usual.places[-1]]))

    def _value(self, figure: Figure) -> Anomaly | None:
        statistic = figure.statistic
        if not (statistic in SHARES or statistic in FACTORS or statistic in (*HOURS, _S.DATE)):
            return None
        usual = judged_by(self._past, figure.column, statistic, figure.column in self._modified)
        if len(usual) < (1 if statistic in OF_ADDED_ROWS else LEAST_LOADS + (statistic in _OF_MODELS)):
            return None
        if statistic in HOURS:
            return self._hour(figure, usual)
        test = self._share if statistic in SHARES else self._date if statistic is _S.DATE else self._factor
        return (
            self._anomaly(figure, usual, usual.values.min(), usual.values.max())
            if test(figure, usual)
            else None
        )

    def _vanished(self, figure: Figure) -> Anomaly | None:
        """Where old rows routinely go, the newest may still not. Where none do, their removal is the news."""
        past, usual = self._past, judged_by(self._past, ROWS, figure.statistic)
        if figure.value < _LEAST_VANISHED or not len(usual):
            return None
        if self._load.get(_S.ROWS_REMOVED) and not is_routine(past, ROWS, _S.ROWS_REMOVED):
            return None
        recent = past.shown(ROWS, figure.statistic).values[-AMONG:]
        if np.count_nonzero(recent >= _LEAST_VANISHED) >= TIMES or not self._share(figure, usual):
            return None
        return self._anomaly(figure, usual, usual.values.min(), usual.values.max())

    def _is_being_filled(self, figure: Figure, usual: Series) -> bool:
        """A column may be added long before it has values, and old rows keep their NULL or their default."""
        if figure.statistic not in (_S.NULLS, _S.ZEROS) or figure.value > usual.values.min():
            return False
        if self._past.cuts[usual.places[-1]] == WHOLE_TABLE:
            return True
        empty = _loads_before_filled(usual) if figure.statistic is _S.NULLS else 0
        return empty > 0 and len(usual) - empty < LEAST_LOADS

    def _caution(self, usual: Series) -> float:
        """A short history has not shown its range, so a margin must be this many times as wide."""
        return 3 if self._past.cuts[usual.places[-1]] == WHOLE_TABLE else 2 if len(usual) < _WEEK else 1

    def _steps(self, usual: Series) -> int:
        return len(self._past.loads) - int(usual.places[-1])

    def _share(self, figure: Figure, usual: Series) -> bool:
        share, shares, margin = figure.value, usual.values, _POINTS * self._caution(usual)
        if share < shares.max() + margin and (figure.statistic in _ONLY_UP or share > shares.min() - margin):
            return False
        if self._is_being_filled(figure, usual):
            return False
        # More rows have more equal ones by chance, and among very few any value dominates.
        resized = not 0.75 < figure.rows / usual.rows.max() < 1.25 and len(usual) < _WEEK
        if figure.statistic is _S.COPIES and shares.any() and (resized or figure.rows > 3 * usual.rows.max()):
            return False
        # A batch number has one value in each load, and many in the table.
        whole = self._past.cuts[usual.places[-1]] == WHOLE_TABLE
        if figure.statistic is _S.DOMINANT and (figure.rows < _LEAST_ROWS or whole):
            return False
        pooled = ((shares * usual.rows).sum() + 1) / (usual.rows.sum() + 2)
        if _surprise(share, figure.rows, pooled) < -math.log(self._chance):
            return False
        scaled = _Scaled(
            np.arcsin(np.sqrt(shares)),
            0.5 / np.sqrt(usual.rows),
            math.asin(math.sqrt(share)),
            0.5 / math.sqrt(figure.rows),
        )
        if not shares.any() or (shares == 1).all():
            # What has never moved has no movement to allow for.
            return True
        return _departs(scaled, 0.02, self._chance, self._steps(usual))

    def _factor(self, figure: Figure, usual: Series) -> bool:
        logs, value = np.log(usual.values), math.log(figure.value)
        if usual.rows.sum() < _LEAST_ROWS or (figure.statistic is _S.LENGTH and figure.rows < _LEAST_ROWS):
            # A few values have no range yet, and one long comment is no news.
            return False
        margin = math.log(FACTORS[figure.statistic]) * self._caution(usual) + 1e-9
        if logs.min() - margin <= value <= logs.max() + margin:
            return False
        # The loads' own spread is not seen in loads of one row, so that between them counts too.
        spread = math.sqrt(
            np.average(usual.spreads**2 + (logs - logs.mean()) ** 2 / usual.rows, weights=usual.rows)
        )
        if figure.statistic is _S.ROWS_PER_ROW:
            # An aggregate gains a row a day whatever arrives. A filter or a join takes each row by chance.
            gained, ratio = np.log(usual.values * usual.rows), float(np.median(usual.values))
            if np.median(gained) < math.log(_LEAST_ROWS) or gained.std() < logs.std() / 2:
                return False
            spread = math.sqrt(max(abs(1 - ratio), 0.05) / ratio)
        # A few far values move the mean of a small load, and they widen its own spread as they do.
        error = max(spread, math.hypot(spread, figure.spread) / math.sqrt(2)) / math.sqrt(figure.rows)
        limit = _quantile(self._chance, usual.rows.sum() + _PRIOR_LOADS)
        if figure.statistic is not _S.ROWS_PER_ROW:
            limit += _skew_allowance(self._chance, figure.rows)
        if abs(value - logs.mean()) < limit * error:
            return False
        scaled = _Scaled(logs, spread / np.sqrt(usual.rows), value, error)
        return _departs(scaled, margin / 12, self._chance, self._steps(usual))

    def _date(self, figure: Figure, usual: Series) -> bool:
        """Dates move on with time, so only those far ahead of that, or far behind, are unusual."""
        schedule, days = self._schedule(), usual.values
        if schedule.backwards:
            return False
        spread = max(
            float(usual.spreads.max()), float(np.ptp(days)) / math.sqrt(len(days)) * (usual.rows.min() < 5)
        )
        whole = self._past.cuts[usual.places[-1]] == WHOLE_TABLE
        margin = _LEAST_DAYS + spread * (2 * whole + _quantile(self._chance, 30) / math.sqrt(figure.rows))
        if usual.rows.sum() < _LEAST_ROWS:
            margin += 100 * 366
        step = max(float(np.abs(np.diff(days)).max(initial=0)), 1)
        ahead = 366 + 2 * step * self._steps(usual) * schedule.stretch[1]
        return not days.min() - margin - step <= figure.value <= days.max() + margin + ahead

    def _hour(self, figure: Figure, usual: Series) -> Anomaly | None:
        schedule = self._schedule()
        least, most = schedule.stretch
        # A load of part of a day has the hours of that part.
        if len(usual) < LEAST_LOADS or schedule.gap < 0.75 or not least or 0.25 < most % 1 < 0.75:
            return None
        centre, hours = about_the_mean(usual.values)
        hour = (figure.value - centre + 12) % 24 - 12
        if hours.min() - _LEAST_HOURS <= hour <= hours.max() + _LEAST_HOURS:
            return None
        spread = float(np.median(usual.spreads))
        errors = spread / np.sqrt(usual.rows), max(spread, figure.spread) / math.sqrt(figure.rows)
        if not _departs(_Scaled(hours, errors[0], hour, errors[1]), 0.25, self._chance):
            return None
        return self._anomaly(figure, usual, (hours.min() + centre) % 24, (hours.max() + centre) % 24)

    def _new_categories(self, dominant: Figure) -> Anomaly | None:
        """The share of values that no earlier load had, in a column that has few."""
        column, past = dominant.column, self._past
        known, loads = past.sound(column, _S.CATEGORY), past.sound(column, _S.DOMINANT)
        seen = set(known.categories.tolist())
        today = [each for each in self._categories.get(column, ()) if each.category not in seen]
        if sum(each.value for each in today) < _POINTS or not len(known):
            return None
        is_number = len(past.shown(column, _S.ZEROS)) > 0
        # A number that is the same throughout each load, such as the month, is no category.
        if len(np.unique(known.places)) < len(loads) or (is_number and np.median(loads.spreads) < 2):
            return None
        shares = _first_seen(known)
        # All is new in the first load. What it had only once says how much it had not met.
        counts = known.values * known.rows
        shares[0] = (counts[known.places == loads.places[0]] < 1.5).sum() / loads.rows[0]
        if column in self._modified or len(past.shown(column, _S.MODIFIED)):
            if len(seen) > _MOST_STATES and np.median(shares) > _POINTS:
                return None
            # Old rows hold later states, so a state is not new for being absent from them.
            shares[past.cuts.take(loads.places) != 0] = 0
        if len(loads) < LEAST_LOADS and (is_number or loads.spreads.max() < 2 or len(today) > 2):
            return None
        usual = Series(loads.places, np.column_stack([shares.clip(max=1), loads.numbers[:, 1:]]))
        usual = usual[len(usual) // 4 :][-WINDOW:]
        if np.median(usual.values) > _POINTS:
            # New values come in most loads, so these are no categories.
            return None
        if (past.cuts.take(loads.places) == WHOLE_TABLE).all() and self._labels_loads(column, loads):
            return None
        largest = max(today, key=lambda each: each.value)
        share = min(sum(each.value for each in today), 1)
        figure = Figure(column, _S.NEW_CATEGORIES, share, dominant.rows, len(today), largest.category)
        return (
            self._anomaly(figure, usual, usual.values.min(), usual.values.max())
            if self._share(figure, usual)
            else None
        )

    def _labels_loads(self, column: int, table: Series) -> bool:
        """Whether a column has a value for each load, as a batch's name does, going by the table alone."""
        today, shown = self._categories[column], self._past.shown(column, _S.CATEGORY)
        if len(today) == 1 and table.values.max() * table.rows.max() < 2 * today[0].rows:
            return True
        # The first is the table itself.
        return bool(np.count_nonzero(_first_seen(shown)[1:] > _TAKEOVER) >= LEAST_LOADS)

    def _new_dominant(self, dominant: Figure) -> Anomaly | None:
        """A rare value may take the place of the commonest, and leave the greatest share as it was."""
        column, past = dominant.column, self._past
        if dominant.value < _TAKEOVER or column not in self._categories:
            return None
        loads = judged_by(past, column, _S.DOMINANT, column in self._modified)
        if len(loads) < _WEEK or np.ptp(loads.categories) or loads.categories[0] == dominant.category:
            return None
        known = past.sound(column, _S.CATEGORY)
        if dominant.category not in known.categories or not np.isin(loads.places, known.places).all():
            return None
        return self._risen(dominant, _shares_of(dominant.category, known, loads), _TAKEOVER)

    def _unusual_state(self, figure: Figure) -> Anomaly | None:
        """Rows are routinely modified in this column, but not to this value, or far fewer of them."""
        column, past = figure.column, self._past
        # A label that new rows get too, such as a version, is judged in those.
        stamped = any(each.category == figure.category for each in self._categories.get(column, ()))
        if figure.value < _POINTS or not is_routine(past, column, _S.MODIFIED):
            return None
        known = past.sound(column, _S.SET_TO)
        order = np.lexsort((-known.values, known.places))
        loads = known[order[np.unique(known.places.take(order), return_index=True)[1]]][-WINDOW:]
        # A load with too many values to list, or with only NULLs, has none of these figures.
        unlisted = ~np.isin(past.sound(column, _S.MODIFIED).places, past.shown(column, _S.SET_TO).places)
        if len(loads) < _WEEK or unlisted[-len(loads) :].any():
            return None
        if figure.category in known.categories:
            margin, steady = _TAKEOVER, not np.ptp(loads.categories)
        else:
            margin, steady = _POINTS, not stamped and _first_seen(known)[LEAST_LOADS:].max() < _POINTS
        usual = _shares_of(figure.category, known, loads)
        return self._risen(figure._replace(statistic=_S.UNUSUAL_STATE), usual, margin) if steady else None

    def _risen(self, figure: Figure, usual: Series, margin: float) -> Anomaly | None:
        if figure.value < usual.values.max() + margin or not self._share(figure, usual):
            return None
        return self._anomaly(figure, usual, usual.values.min(), usual.values.max())

    def _count(self, figure: Figure) -> Anomaly | None:
        statistic, count = figure.statistic, figure.value
        added = statistic is _S.ROWS_ADDED
        if not count or not (added or is_routine(self._past, figure.column, statistic)):
            return None
        if statistic is _S.ROWS_MODIFIED and self._modified:
            return None
        usual = judged_by(self._past, figure.column, statistic, figure.column in self._modified)
        if len(usual) < LEAST_LOADS or abs(count - np.median(usual.values)) < _LEAST_ROWS:
            return None
        schedule = self._schedule()
        least, most = schedule.stretch
        days = schedule.days
        if schedule.gap < 0.75 and days[-1] - days[usual.places[0]] < 1:
            return None
        logs, peers, groups = _by_weekday(np.log(usual.values), days.take(usual.places), days[-1])
        low, high = usual.values[peers].min(), usual.values[peers].max()
        if count > high * most * 1.1:
            value = math.log(count / most)
        elif count < low * least / 1.1 and (added or len(usual) >= 2 * _WEEK):
            value = math.log(count / least)
        else:
            return None
        unseen = (
            not (is_weekend(days.take(usual.places)) == is_weekend(days[-1])).any()
            if schedule.knows_weekdays
            else len(usual) < _WEEK
        )
        factor = _UNSEEN_DAY if unseen else COUNTS[statistic]
        if min(abs(value - np.median(logs)), abs(value - np.median(logs[-LEAST_LOADS:]))) < math.log(factor):
            return None
        errors = 1 / np.sqrt(usual.values)
        scaled = _Scaled(logs, errors, value, _count_error(logs, value, float(np.median(errors[peers]))))
        chance = self._count_chance if added else self._chance
        if not _departs(scaled, 0.08 if added else 0.25, chance, self._steps(usual) if added else 1, groups):
            return None
        return self._anomaly(figure, usual[peers], low, high)


def _first_seen(listed: Series) -> Floats:
    """For each load that lists its values, the share of those that no earlier one had."""
    places, first = np.unique(listed.places), np.unique(listed.categories, return_index=True)[1]
    at = places.searchsorted(listed.places[first])
    return np.asarray(np.bincount(at, listed.values[first], len(places)), np.float64)


def _shares_of(category: float, listed: Series, loads: Series) -> Series:
    """One value's share in each of ``loads``, which is 0 where it is not listed."""
    own = listed[(listed.categories == category) & np.isin(listed.places, loads.places)]
    shares = np.bincount(loads.places.searchsorted(own.places), own.values, len(loads))
    return Series(loads.places, np.column_stack([shares, loads.numbers[:, 1:]]))


def _count_error(logs: Floats, value: float, usual_error: float) -> float:
    """The sampling error of a count's logarithm, which grows as a count falls: chance turns 10 into 1.

    It is the error that gives Poisson's deviance, as far as the series varies like counts of chance events.
    """
    fall = float(np.median(logs)) - value
    if fall < math.log(1.1):
        return usual_error
    widening = fall**2 / (2 * (1 - math.exp(-fall) * (1 + fall)))
    by_chance = min(float(logs.var(ddof=1)), usual_error**2)
    return math.sqrt(usual_error**2 + (widening - 1) * by_chance)


def _by_weekday(logs: Floats, days: Floats, today: float) -> tuple[Floats, np.ndarray, int]:
    """The series as it would be on a day like this one, which loads were on such days, and how many kinds
    of day there are. Weekends, or all seven days, count apart only if that halves the variance.
    """
    best = logs, np.ones(len(logs), np.bool_), 1
    variance = float(logs.var(ddof=1))
    every = np.append(days, today)
    for kinds in (is_weekend(every).astype(np.int64), (np.floor(every) % _WEEK).astype(np.int64)):
        own, sizes = kinds[:-1], np.bincount(kinds[:-1], minlength=_WEEK)
        groups = np.count_nonzero(sizes)
        if not sizes[kinds[-1]] or len(logs) < 2 * groups:
            continue
        means = np.bincount(own, logs, _WEEK) / sizes.clip(min=1)
        rest = logs - means.take(own)
        if (left := float(np.square(rest).sum()) / (len(logs) - groups)) < variance / 2:
            best, variance = (rest + means[kinds[-1]], own == kinds[-1], int(groups)), left
    return best
