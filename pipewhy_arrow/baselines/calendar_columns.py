"""Whether a column only spells out the calendar, as a day of the month or a month's name does.

Such a column leaves its usual range whenever the calendar turns. ``usual`` asks before it calls that unusual.
It is known by its figures alone, so a table needs neither a date column nor retained rows.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.baselines.loads import KEY_BITS, WHOLE_TABLE, Figure, Floats, Integers, Load, Past
from pipewhy_arrow.baselines.schedule import Schedule, is_weekend
from pipewhy_arrow.baselines.values import categories_of
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.schema.tables.baselines import Statistic

_S = Statistic
MOVED_BY_THE_CALENDAR: Final = frozenset(
    {_S.MAGNITUDE, _S.FAR_VALUES, _S.ZEROS, _S.LENGTH, _S.NEW_CATEGORIES, _S.DOMINANT}
)

_TELLING: Final = (_S.MAGNITUDE, _S.ZEROS, _S.LENGTH, _S.BLANKS, _S.CATEGORY, _S.DOMINANT)
_FORMS: Final = (
    *("%A", "%a", "%B", "%b", "%d", "%m", "%Y", "%V", "W%V", "Q{}"),
    *("%Y-%m", "%Y%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%G-W%V", "%Y-Q{}", "%YQ{}", "Q{} %Y"),
)
_MOST_LOADS: Final = 14
_YEAR: Final = 366
_TICKS: Final = 8 * _YEAR
"""The length of a field. Today is within a year of its middle."""
_LATE_ROWS: Final = 0.1
_ROUNDING: Final = 0.02


@dataclass(frozen=True, eq=False)
class _Field:
    """One part of the calendar at each of a run of days or hours. A text's size is its length."""

    sizes: Floats
    categories: Floats
    cycle: int
    """A load of so many ticks has all its values, and shows nothing."""


@dataclass(frozen=True, eq=False)
class _Values:
    """One load's figures of the column. Its rows are of the day ``at``, and maybe of others in ``span``."""

    figures: Sequence[Figure]
    at: float
    span: tuple[float, float]

    def of(self, *statistics: Statistic) -> list[Figure]:
        return [each for each in self.figures if each.statistic in statistics]


def follows_calendar(column: int, load: Load, past: Past, schedule: Schedule) -> bool:
    """Whether one part of the calendar gives the column's values in this load and in the earlier ones."""
    loads, today = _loads(column, load, past, schedule), float(schedule.days[-1])
    if len(loads) < 2 or not -700_000 < today < 2_900_000:
        return False
    if schedule.knows_weekdays and _turns_with_the_month(loads):
        return True
    loads, first = loads[-_MOST_LOADS:], int(today // _YEAR * _YEAR) - _TICKS // 2
    # A few loads show their own place in the calendar, which may be a fiscal one. One load does not.
    near = np.arange(-2, 2) if schedule.knows_weekdays else np.zeros(0, np.int64)
    shifts = np.arange(-2 * _YEAR, _YEAR) if len(loads) > 2 else near
    if loads[-1].of(_S.BLANKS):
        return any(_fits(loads, field, 1, first, shifts) for field in _texts(first))
    if schedule.gap < 0.75 and _fits(loads, _HOURS, 24, math.floor(today) * 24 - _TICKS // 2, np.arange(24)):
        return True
    flags = _weekend_flags(first) if is_weekend(np.array(today)) else ()
    return any(_fits(loads, field, 1, first, shifts) for field in _numbers(first)) or any(
        _fits(loads, field, 1, first, near[near == 0]) for field in flags
    )


def _loads(column: int, load: Load, past: Past, schedule: Schedule) -> list[_Values]:
    """The sound loads in which it had values, and last this one."""
    by_place: dict[int, list[Figure]] = {}
    for statistic in _TELLING:
        sound = past.sound(column, statistic)
        for place, numbers in zip(sound.places.tolist(), sound.numbers.tolist(), strict=True):
            by_place.setdefault(place, []).append(Figure(column, statistic, *numbers))
    by_place[len(past.loads)] = [load.figures[at] for at in np.flatnonzero(load.keys >> KEY_BITS == column)]
    days, gap = schedule.days.tolist(), schedule.gap if schedule.gap > 0 else 1
    every, found = [*past.loads, load], []
    for place, figures in sorted(by_place.items()):
        at = days[place]
        if every[place].cut == WHOLE_TABLE:
            found.append(_Values(figures, days[place + 1] - gap, (days[place + 1] - _YEAR, days[place + 1])))
        else:
            since = days[place - 1] if place and every[place - 1].cut != WHOLE_TABLE else at
            found.append(_Values(figures, at, (max(min(since, at - gap), at - _YEAR), at + min(gap, _YEAR))))
    return found


def _turns_with_the_month(loads: Sequence[_Values]) -> bool:
    """A label in any language or form, once it has changed with the month and at no other time."""
    tops = [top for each in loads for top in each.of(_S.DOMINANT) if top.value >= 0.5]
    if len(tops) < len(loads) or tops[-1].value < 1 - _LATE_ROWS or not loads[-1].of(_S.BLANKS):
        return False
    months = np.floor([each.at for each in loads]).astype("datetime64[D]").astype("datetime64[M]")
    turns = np.diff([top.category for top in tops]) != 0
    return bool(turns[-1] and turns[:-1].any() and (turns == (months[1:] != months[:-1])).all())


def _fits(loads: Sequence[_Values], field: _Field, per_day: int, first: int, shifts: Integers) -> bool:
    """Whether some one shift in time gives every load's figures. ``first`` is the field's first tick."""
    for each in reversed(loads):
        # An hour is no exact fraction of a day.
        times = np.round(np.array([each.at, *each.span]) * per_day, 4)
        at, start, end = (np.floor(times).astype(np.int64) - first).tolist()
        if each is loads[-1] and end - start + 1 >= field.cycle:
            return False
        ticks = shifts[:, None] + np.append(at, np.arange(max(start, end - 2 * _YEAR), end + 1))
        if listed := each.of(_S.CATEGORY):
            shifts = shifts[_has_categories(listed, field.categories.take(ticks, mode="clip"))]
        else:
            shifts = shifts[_has_sizes(each, field.sizes.take(ticks, mode="clip"))]
        if not len(shifts):
            return False
    return True


def _has_categories(listed: Sequence[Figure], expected: Floats) -> Mask:
    """Each line of ``expected`` has the value that a load must have, and then those that it may."""
    found = expected[:, :, None] == [each.category for each in listed]
    shares = found.any(axis=1) @ [each.value for each in listed]
    return np.asarray(found[:, 0].any(axis=1) & (shares >= 1 - _LATE_ROWS))


def _has_sizes(load: _Values, expected: Floats) -> Mask:
    """The same from the share of zeros, and the mean and variance of the other values' logarithms."""
    has_zeros = any(each.value for each in load.of(_S.ZEROS, _S.BLANKS))
    zeros_fit = (expected == 0).any(axis=1) if has_zeros else expected[:, 0] != 0
    if not (typical := load.of(_S.MAGNITUDE, _S.LENGTH)):
        return np.asarray((expected[:, 0] == 0) & has_zeros)
    spread = typical[0].spread
    away = np.log(np.where(expected > 0, expected, np.nan)) - math.log(typical[0].value)
    # Values vary least if all are the nearest on either side of their mean, and most if all are the furthest.
    below, above = (np.where(side >= -_ROUNDING, side.clip(min=0), np.nan) for side in (-away, away))
    least, most = (np.sqrt(pick.reduce(below, 1) * pick.reduce(above, 1)) for pick in (np.fmin, np.fmax))
    has_own = (expected[:, 0] == 0) | (np.abs(away[:, 0]) <= 3 * spread + _ROUNDING)
    return np.asarray(zeros_fit & has_own & (least <= spread + _ROUNDING) & (spread <= most + _ROUNDING))


# The parts of the calendar


def _counted(values: Integers, cycle: int) -> _Field:
    return _Field(values.astype(np.float64), categories_of(pa.array(values, pa.int64())), cycle)


_HOURS: Final = _counted(np.arange(-(_TICKS // 2), _TICKS // 2) % 24, 24)


def _dates(first: int) -> list[date]:
    return [date(1970, 1, 1) + timedelta(day) for day in range(first, first + _TICKS)]


@lru_cache(maxsize=2)
def _numbers(first: int) -> list[_Field]:
    parts = [(day.day, day.month, day.timetuple().tm_yday, *day.isocalendar()[1:]) for day in _dates(first)]
    of_month, month, of_year, week, of_week = np.array(parts).T
    yearly = month, (month + 2) // 3, week, of_year
    return [
        _counted(of_month, 28),
        *(_counted(each, _YEAR) for each in yearly),
        # Weeks start on Monday or on Sunday, and count from 0 or from 1.
        *(_counted((of_week - start) % 7 + base, 7) for start in (0, 1) for base in (0, 1)),
    ]


def _weekend_flags(first: int) -> Iterator[_Field]:
    weekend = is_weekend(np.arange(first, first + _TICKS, dtype=np.float64))
    for flags in (weekend, ~weekend):
        yield _counted(flags.astype(np.int64), 7)
        yield _Field(flags.astype(np.float64), categories_of(pa.array(flags)), 7)


@lru_cache(maxsize=2)
def _texts(first: int) -> list[_Field]:
    days, found = _dates(first), []
    for form in _FORMS:
        texts = [day.strftime(form.format((day.month + 2) // 3)) for day in days]
        lengths = np.array(list(map(len, texts)), np.float64)
        for cased in {tuple(map(case, texts)) for case in (str, str.upper, str.lower)}:
            found.append(_Field(lengths, categories_of(pa.array(cased)), 7 if form in ("%A", "%a") else 28))
    return found
