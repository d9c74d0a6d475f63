"""What is usual for one dataset, as the rows of ``baseline``."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.baselines.loads import KEY_BITS, NAMES, Past
from pipewhy_arrow.baselines.routine import KINDS, is_routine
from pipewhy_arrow.baselines.usual import COUNTS, FACTORS, HOURS, SHARES, about_the_mean, judged_by
from pipewhy_arrow.baselines.wording import spelled_range
from pipewhy_arrow.schema.tables.baselines import Statistic

_RANGED: Final = {*SHARES, *FACTORS, *COUNTS, *HOURS, Statistic.AGE, Statistic.DATE, *KINDS}


@dataclass(frozen=True)
class Usual:
    """A row of ``baseline``, which describes each field."""

    column: int
    statistic: Statistic
    routine: bool | None
    usual: str
    low: float | None
    high: float | None
    loads: int


def summary(past: Past) -> Iterator[Usual]:
    for key in np.unique(past.keys).tolist():
        column, statistic = key >> KEY_BITS, NAMES[key % (1 << KEY_BITS)]
        if statistic not in _RANGED:
            continue
        values, routine = judged_by(past, column, statistic).values, None
        if statistic in KINDS:
            if not (shown := int(np.count_nonzero(past.shown(column, statistic).values))):
                continue
            if not (routine := is_routine(past, column, statistic)) or statistic not in COUNTS:
                yield Usual(
                    column, statistic, routine, "routine" if routine else "not routine", None, None, shown
                )
                continue
        if not len(values):
            continue
        centre, values = about_the_mean(values) if statistic in HOURS else (0, values)
        low, high = float(values.min()), float(values.max())
        if statistic in HOURS:
            low, high = (low + centre) % 24, (high + centre) % 24
        routine = True if statistic is Statistic.ROWS_ADDED else routine
        yield Usual(column, statistic, routine, spelled_range(statistic, low, high), low, high, len(values))
