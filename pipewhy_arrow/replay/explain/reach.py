"""Which of a cause's changed rows reach the number.

The models are first run with each row's number carried along, which names the rows that flow into it.
Where the SQL does not allow that, the rows are halved until those that matter are found. If few are
left, each is then tried alone. Either way the list is confirmed: putting back just those rows must do
what putting back all of them does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.kernels.mix import Indices
from pipewhy_arrow.logic.compose import TAG
from pipewhy_arrow.replay.explain.attribution import Attribution, Cause
from pipewhy_arrow.replay.explain.chain import Chain, World
from pipewhy_arrow.replay.explain.changes import tagged
from pipewhy_arrow.replay.explain.number import Number, Value
from pipewhy_arrow.replay.rows import as_table
from pipewhy_arrow.schema.errors import NotReplayableError

_WORK: Final = 1200
"""How much may be spent on trying rows. A run of one small model costs about 2."""
_ROWS_A_UNIT: Final = 20_000
_FEW: Final = 4


@dataclass(frozen=True, eq=False)
class Reach:
    """``changes`` are numbers of the cause's changes."""

    changes: Indices
    narrowed: bool = True
    """False if the search ran out of work, so that some may not reach the number."""
    weights: npt.NDArray[np.float64] | None = None
    """What each does alone, if they were tried alone."""


def runs_allowed(chain: Chain) -> int:
    return _WORK // (1 + len(chain.steps) + chain.row_count // _ROWS_A_UNIT)


def tags_in(chain: Chain, number: Number, world: World, leaf: int, *, windows: bool = False) -> Indices:
    """The numbers, in the leaf's ``TAG`` column, of the rows that flow into the number."""
    query = f"SELECT DISTINCT unnest({TAG}) AS tag FROM ({number.over_rows(TAG)})"
    return np.sort(as_table(chain.rows(query, world, leaf, windows=windows))["tag"].to_numpy())


def bisected(rows: Indices, matter: Callable[[Indices], bool], runs: int) -> tuple[Indices, bool]:
    """The rows that matter, and whether all were told apart within so many tests."""
    waiting, found = [rows], []
    while waiting and runs > 0:
        group, runs = waiting.pop(0), runs - 1
        if matter(group):
            if len(group) > 1:
                waiting += np.array_split(group, 2)
            else:
                found.append(group)
    return np.sort(np.concatenate([rows[:0], *found, *waiting])), not waiting


class Trace:
    """One cause's rows, put back in any part."""

    def __init__(self, attribution: Attribution, cause: Cause) -> None:
        assert cause.changes is not None
        self._of, self._id, self._same = attribution, cause.dataset_id, attribution.number.same
        self.changes, self.every = attribution.changes[self._id], np.flatnonzero(cause.changes)
        # Other causes may hide what this one does. It may also need the routine ones, to be joined to.
        rest = [each for each in attribution.players if each is not cause]
        showing = (
            back
            for back in ([], [each for each in rest if each.effect and not each.routine], rest)
            if not self._same(attribution.without([*back, cause]), attribution.without(back))
        )
        others = next(showing, rest) if cause.effect else []
        self._world, self._back = attribution.world(others), attribution.back(self._id, others)
        self._with, self._without = attribution.without(others), attribution.without([*others, cause])

    def _put_back(self, rows: Indices, *, tag: bool = False) -> World:
        back = self._back.copy()
        back[rows] = True
        return self._world.with_table(self._id, self.changes.table(back, tag=tag))

    def without(self, rows: Indices) -> Value:
        if len(rows) in (0, len(self.every)):
            return self._without if len(rows) else self._with
        return self._of.value(self._put_back(rows))

    def share(self, rows: Indices) -> float | None:
        """How much of what the cause does is undone by putting these rows back."""
        whole = self._of.number.change(self._without, self._with)
        return self._of.number.change(self.without(rows), self._with) / whole if whole else None

    def reach(self) -> Reach:
        runs = runs_allowed(self._of.chain)
        alone = runs // 2
        found, narrowed = self._flowing(alone), True
        if found is None and len(self.every) <= alone:
            found = self.every
        elif found is None:
            found, narrowed = bisected(self.every, lambda rows: bool(self._moves(rows)), runs // 2)
            if not self._confirms(found):
                found, narrowed = self.every, False
        if len(found) <= alone:
            moves = np.array([self._moves(found[at : at + 1]) for at in range(len(found))], np.float64)
            if moves.all() or self._confirms(found[moves != 0]):
                return Reach(found[moves != 0], True, moves[moves != 0])
        return Reach(found, narrowed)

    def _confirms(self, rows: Indices) -> bool:
        return self._same(self.without(rows), self._without)

    def _moves(self, rows: Indices) -> float:
        """What these rows do, when they come last or else when they come first."""
        number = self._of.number
        was, now = self.without(rows), self._with
        if self._same(was, now):
            was, now = self._without, self.without(np.setdiff1d(self.every, rows))
        # From NULL to 0 is a move too.
        return 0 if self._same(was, now) else number.change(was, now) or np.finfo(float).tiny

    def _flowing(self, alone: int) -> Indices | None:
        """The rows that flow into the number; None if the SQL does not tell."""
        if len(self.every) <= min(_FEW, alone):
            return self.every
        found = self._tagged(windows=False)
        steps = self._of.chain.steps.values()
        if (found is None or len(found) <= alone) and any("over" in each.new.program.words for each in steps):
            wider = self._tagged(windows=True)
            if wider is not None and (found is None or len(wider) <= alone):
                return wider
        return found

    def _tagged(self, *, windows: bool) -> Indices | None:
        diff, of = self.changes.diff, self._of
        assert diff
        worlds = [self.every[:0]] + [self.every] * bool(self.every[0] < diff.old.count)
        try:
            tags = [
                tags_in(of.chain, of.number, self._put_back(rows, tag=True), self._id, windows=windows)
                for rows in worlds
            ]
        except NotReplayableError:
            return None
        found = np.intersect1d(np.concatenate(tags), self.every)
        return found if self._confirms(found) else None

    def population(self) -> Indices | None:
        """Where the table has the rows, changed or not, that flow into the number now."""
        table = self.changes.table(np.zeros(self.changes.count, np.bool_))
        world = self._world.with_table(self._id, tagged(table, np.arange(table.side.row_count)))
        try:
            return tags_in(self._of.chain, self._of.number, world, self._id)
        except NotReplayableError:
            return None
