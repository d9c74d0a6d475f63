"""Where no one value is shared by all of some rows, the few segments that hold most of them.

A segment is a value in each of up to three columns. It is named only if it holds more of the rows
than its share of their table can explain by chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.capture.cells import NULL_CELL
from pipewhy_arrow.diff.row_diff import Rows
from pipewhy_arrow.diff.samples import Texts, literals, shortened
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices

Weights = npt.NDArray[np.float64]

_MOST: Final = 3
"""Segments, and columns in one."""
_CHANCE: Final = 0.001
_LEAST_SHARE: Final = 0.15
_MOST_OF_IT: Final = 0.6
_KEPT: Final = 0.85
"""Another column may narrow a segment only if this much of it stays."""
_SAMPLE: Final = 20_000
_SAMPLED_BATCHES: Final = 8


@dataclass(frozen=True, eq=False)
class Segment:
    """``rows`` are those that it holds, and no earlier segment does."""

    text: str
    rows: Mask


def segments(
    rows: Rows, table: Side, names: Sequence[str], texts: Texts, weights: Weights | None = None
) -> list[Segment]:
    """Largest first, by the rows' ``weights``; none unless together they hold most of the weight."""
    left = np.ones(rows.count) if weights is None else np.nan_to_num(np.abs(weights), posinf=0)
    total = left.sum()
    if rows.count < _MOST or not total or not names or not table.row_count:
        return []
    places = _spread(np.arange(rows.count))
    search = _Search(rows.take(places), _sample(table, names), names)
    found: list[Segment] = []
    free = np.ones(rows.count, np.bool_)
    while len(found) < _MOST and (values := search.best((left * free).take(places))):
        held = free & np.all([rows.cells[name] == search.rows.cells[name][at] for name, at in values], axis=0)
        if left[held].sum() < _LEAST_SHARE * total:
            break
        found.append(Segment(" and ".join(_words(search.rows, *each, texts) for each in values), held))
        free = free & ~held
    return found if left[~free].sum() >= _MOST_OF_IT * total else []


def share(part: float) -> str:
    """A percentage that never rounds a part up to the whole.

    >>> share(0.5), share(0.999), share(1)
    ('50%', '99%', '100%')
    """
    return f"{min(part, 0.99) if part < 1 - 1e-9 else part:.0%}"


@dataclass(frozen=True, eq=False)
class _Search:
    rows: Rows
    table: Rows
    names: Sequence[str]

    def best(self, weights: Weights) -> list[tuple[str, int]]:
        """Each column of the most surprising segment, with a row that has its value."""
        values: list[tuple[str, int]] = []
        among = np.ones(self.table.count, np.bool_)
        while len(values) < _MOST and weights.any():
            least = _KEPT if values else _LEAST_SHARE
            surprise, name, at = max(self._in_column(name, weights, among, least) for name in self.names)
            if surprise <= 0:
                break
            values.append((name, at))
            weights = weights * (self.rows.cells[name] == self.rows.cells[name][at])
            among = among & (self.table.cells[name] == self.rows.cells[name][at])
        return values

    def _in_column(self, name: str, weights: Weights, among: Mask, least: float) -> tuple[float, str, int]:
        values, first, group = np.unique(self.rows.cells[name], return_index=True, return_inverse=True)
        there = np.sort(self.table.cells[name][among])
        counts = there.searchsorted(values, "right") - there.searchsorted(values, "left")
        usual = (counts + 0.5) / (len(there) + 1)
        held = np.minimum(np.bincount(group, weights) / weights.sum(), 1 - 1e-12)
        # A few heavy rows are worth no more as evidence than a few rows. The first only sets the value.
        draws = weights.sum() ** 2 / (weights**2).sum() - 1
        with np.errstate(all="ignore"):
            apart = held * np.log(held / usual) + (1 - held) * np.log((1 - held) / (1 - usual))
        # Chernoff's bound, over every value of every column.
        surprise = draws * apart - np.log(len(values) * len(self.names) / _CHANCE)
        several = np.bincount(group, weights > 0) >= _MOST
        surprise = np.where(several & (held >= least) & (held > 1.25 * usual), surprise, 0)
        return float(surprise.max()), name, int(first[surprise.argmax()])


def _spread(places: Indices) -> Indices:
    if len(places) <= _SAMPLE:
        return places
    return np.sort(np.random.default_rng(0).choice(places, _SAMPLE, replace=False))


def _sample(table: Side, names: Sequence[str]) -> Rows:
    batches = np.unique(np.linspace(0, len(table.reads) - 1, _SAMPLED_BATCHES).round().astype(int))
    places = _spread(np.concatenate([np.arange(*table.starts[at : at + 2]) for at in batches]))
    return Rows(table.fetch(places, names), len(places), table.profile)


def _words(rows: Rows, name: str, at: int, texts: Texts) -> str:
    if rows.cells[name][at] == NULL_CELL:
        return f"{name} IS NULL"
    return f"{name} = {shortened(literals(rows.columns[name][at : at + 1], texts)[0])}"
