"""A load is the figures of one dataset's change in one scan. Its ``Past`` is the loads before it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.schema.tables.baselines import Statistic

Floats = npt.NDArray[np.float64]
Integers = npt.NDArray[np.int64]

WINDOW: Final = 56
"""How many loads a usual range rests on."""
ROWS: Final = -1
"""Stands in for a column's ID in a figure of the rows."""
WHOLE_TABLE: Final = -1
"""The ``cut`` of a load that is all of a table."""

NAMES: Final = list(Statistic)
CODES: Final = {statistic: code for code, statistic in enumerate(NAMES)}
OF_ADDED_ROWS: Final = frozenset(NAMES[CODES[Statistic.NULLS] : CODES[Statistic.FAR_DATES] + 1])
OF_OLD_ROWS: Final = frozenset(NAMES[CODES[Statistic.ROWS_MODIFIED] : CODES[Statistic.RETYPED] + 1]) - {
    Statistic.LOAD_DATE
}
KEY_BITS: Final = 8


def key_of(column: int, statistic: Statistic) -> int:
    return column << KEY_BITS | CODES[statistic]


class Figure(NamedTuple):
    """One row of ``statistics``, which describes each field."""

    column: int
    statistic: Statistic
    value: float
    rows: float = 0
    spread: float = 0
    category: float = 0


@dataclass(frozen=True)
class Anomaly:
    """A figure that is unusual or, with no range, a kind of change that is not routine."""

    figure: Figure
    low: float | None = None
    high: float | None = None
    loads: int = 0
    """How many loads the range rests on."""
    cut: int = 0
    """That of the newest of them."""

    @property
    def column(self) -> int:
        return self.figure.column

    @property
    def statistic(self) -> Statistic:
        return self.figure.statistic

    @property
    def missing(self) -> bool:
        """Whether it is a load that did not come."""
        return self.statistic is Statistic.CHANGED

    @property
    def exact(self) -> bool:
        """Whether it is a kind of change, for which one row is enough."""
        return self.statistic is Statistic.AGE or (self.low is None and not self.missing)


@dataclass(frozen=True, eq=False)
class Load:
    """``numbers`` has a row for each key: the value, rows, spread and category of its ``Figure``."""

    keys: Integers
    numbers: Floats
    scan: int = 0
    cut: int = 0
    """0 for a change that a scan saw; n for the n-th load back, as cut from the table by its dates."""
    anomalies: Sequence[Anomaly] = ()
    accepted: bool = False
    repair: bool = False

    @classmethod
    def of(cls, figures: Iterable[Figure], scan: int = 0, cut: int = 0) -> "Load":
        finite = [each for each in figures if math.isfinite(each.value) and math.isfinite(each.spread)]
        keys = np.array([key_of(each.column, each.statistic) for each in finite], np.int64)
        return cls(keys, np.array([each[2:] for each in finite], np.float64).reshape(-1, 4), scan, cut)

    @cached_property
    def figures(self) -> list[Figure]:
        return [
            Figure(key >> KEY_BITS, NAMES[key % (1 << KEY_BITS)], *numbers)
            for key, numbers in zip(self.keys.tolist(), self.numbers.tolist(), strict=True)
        ]

    def all(self, statistic: Statistic) -> list[Figure]:
        return [each for each in self.figures if each.statistic is statistic]

    def has(self, statistic: Statistic) -> bool:
        return key_of(ROWS, statistic) in self.keys

    def get(self, statistic: Statistic) -> float:
        """A figure of its rows; NaN if it has none."""
        found = self.numbers[self.keys == key_of(ROWS, statistic), 0]
        return float(found[0]) if len(found) else math.nan

    @cached_property
    def changed(self) -> bool:
        return self.get(Statistic.CHANGED) == 1

    def with_anomalies(self, anomalies: Sequence[Anomaly]) -> "Load":
        return replace(self, anomalies=anomalies)

    def only_kinds(self) -> "Load":
        """Without its values, for a load that is too old to say what those are now."""
        kept = [each for each in self.figures if each.statistic in OF_OLD_ROWS]
        return replace(Load.of(kept, self.scan), accepted=self.accepted)

    @property
    def missed(self) -> bool:
        """Whether it was due and did not come, and nobody has said that this is normal."""
        return not self.accepted and any(each.missing for each in self.anomalies)

    def untaught(self) -> Iterator[int]:
        """The keys of the figures that a baseline must not learn from."""
        if self.repair:
            yield from (key_of(f.column, f.statistic) for f in self.figures if f.statistic in OF_OLD_ROWS)
        for each in () if self.accepted else self.anomalies:
            if each.statistic in OF_ADDED_ROWS:
                yield from (key_of(each.column, statistic) for statistic in OF_ADDED_ROWS)
            elif each.statistic is Statistic.ROWS_REPEATED and each.exact:
                yield from (key_of(ROWS, Statistic.ROWS_ADDED), key_of(ROWS, Statistic.COPIES))
            elif each.statistic is Statistic.ROWS_REMOVED and each.exact:
                yield key_of(ROWS, Statistic.NEWEST_REMOVED)
            elif each.statistic is Statistic.UNUSUAL_STATE:
                yield key_of(each.column, Statistic.SET_TO)
            elif each.low is not None:
                yield key_of(each.column, each.statistic)


@dataclass(frozen=True, eq=False)
class Series:
    """One figure in some loads, oldest first. ``places`` index the past's loads."""

    places: Integers
    numbers: Floats

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, which: slice | Integers | npt.NDArray[np.bool_]) -> "Series":
        return Series(self.places[which], self.numbers[which])

    @property
    def values(self) -> Floats:
        return self.numbers[:, 0]

    @property
    def rows(self) -> Floats:
        return self.numbers[:, 1]

    @property
    def spreads(self) -> Floats:
        return self.numbers[:, 2]

    @property
    def categories(self) -> Floats:
        return self.numbers[:, 3]


class Past:
    """A dataset's earlier loads, oldest first, by figure."""

    def __init__(self, loads: Sequence[Load]) -> None:
        self.loads = loads
        self.cuts = np.array([load.cut for load in loads], np.int64)
        self.scans = np.array([load.scan for load in loads], np.int64)
        sizes = [len(load.keys) for load in loads]
        keys = np.concatenate([np.zeros(0, np.int64), *(load.keys for load in loads)])
        sound, starts = np.ones(len(keys), np.bool_), np.cumsum([0, *sizes])
        for place, load in enumerate(loads):
            if (load.anomalies or load.repair) and (untaught := list(load.untaught())):
                sound[starts[place] : starts[place + 1]] = ~np.isin(load.keys, untaught)
        order = keys.argsort(kind="stable")
        self.keys, self._sound = keys.take(order), sound.take(order)
        self._all = Series(
            np.repeat(np.arange(len(loads)), sizes).take(order),
            np.concatenate([np.zeros((0, 4)), *(load.numbers for load in loads)]).take(order, axis=0),
        )

    def shown(self, column: int, statistic: Statistic) -> Series:
        """In every load that has it, usual or not."""
        return self._all[self._span(column, statistic)]

    def sound(self, column: int, statistic: Statistic) -> Series:
        """In the loads in which it was usual, or was accepted."""
        span = self._span(column, statistic)
        return self._all[span][self._sound[span]]

    def repeats(self, load: Load) -> npt.NDArray[np.bool_]:
        """Which of a load's figures lie among the last few sound ones, and so need no test."""
        recent = self._sound & (self._all.places >= len(self.loads) - WINDOW // 2) & self._seen_by_scans
        keys, values = self.keys[recent], self._all.values[recent]
        if not len(keys):
            return np.zeros(len(load.keys), np.bool_)
        known, starts = np.unique(keys, return_index=True)
        at = known.searchsorted(load.keys).clip(max=len(known) - 1)
        low, high = (each.reduceat(values, starts).take(at) for each in (np.minimum, np.maximum))
        return np.asarray(
            (known.take(at) == load.keys) & (low <= load.numbers[:, 0]) & (load.numbers[:, 0] <= high)
        )

    @property
    def has_values(self) -> bool:
        """Whether any load had added rows to measure."""
        return bool(((self.keys & (1 << KEY_BITS) - 1) == CODES[Statistic.NULLS]).any())

    @cached_property
    def dates(self) -> Floats:
        """The date of each load's rows, in days; NaN where it has none."""
        found = np.full(len(self.loads), np.nan)
        dated = self.shown(ROWS, Statistic.LOAD_DATE)
        found[dated.places] = dated.values
        return found

    @property
    def _seen_by_scans(self) -> npt.NDArray[np.bool_]:
        return np.asarray(self.cuts.take(self._all.places) == 0)

    def _span(self, column: int, statistic: Statistic) -> slice:
        key = key_of(column, statistic)
        return slice(*self.keys.searchsorted([key, key + 1]).tolist())
