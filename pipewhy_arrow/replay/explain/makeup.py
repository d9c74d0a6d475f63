"""The source rows that make a number which never moved, and how they differ from its neighbours' rows.

The neighbours are the nearest cells by the columns that ``--where`` names. A different count, typical value
or share of NULLs is named, and so are outliers and segments.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np

from pipewhy_arrow.diff.cell_text import is_number, texts
from pipewhy_arrow.diff.row_diff import Rows
from pipewhy_arrow.diff.segments import segments, share
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.kernels.mix import Indices
from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.replay.explain.attribution import Attribution
from pipewhy_arrow.replay.explain.changes import rows_at, tagged
from pipewhy_arrow.replay.explain.number import Number, Value, on_table
from pipewhy_arrow.replay.explain.reach import bisected, runs_allowed, tags_in
from pipewhy_arrow.replay.explain.wording import floats
from pipewhy_arrow.replay.rows import as_table
from pipewhy_arrow.replay.sandbox import Input
from pipewhy_arrow.schema.errors import NotReplayableError
from pipewhy_arrow.schema.text import counted, figure, quote_name, quote_text

_NEIGHBOURS: Final = 14
_APART: Final = 1.5
"""By this factor, a count or a typical value is worth naming."""
_COMPARED_ROWS: Final = 100_000


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one leaf, by their ``places`` in its table."""

    dataset_id: int
    table: Side
    places: Indices
    narrowed: bool
    contrast: str | None


@dataclass(frozen=True)
class Neighbours:
    """The cells nearest to the number's own, by the columns that its ``where`` names."""

    number: Number
    count: int
    own_count: int
    typical: Value


class Makeup:
    """``attribution`` is between one scan and itself."""

    def __init__(self, attribution: Attribution) -> None:
        self._of, self._world = attribution, attribution.world([])
        self._value = attribution.without([])

    def parts(self) -> Iterator[Part]:
        for id_, (_, table) in self._of.chain.leaves.items():
            if not self._makes(id_, np.arange(0)):
                places, narrowed = self._places(id_)
                yield Part(id_, table.side, places, narrowed, self._contrast(id_, places))

    def _makes(self, id_: int, places: Indices) -> bool:
        """Whether these rows alone give the number."""
        table = self._world.tables[id_]
        if len(places) == table.side.row_count:
            return True
        try:
            some = Input(rows_at(table.side, places), table.columns)
            return self._of.number.same(self._of.value(self._world.with_table(id_, some)), self._value)
        except NotReplayableError:
            return False

    def _flowing(self, id_: int, number: Number, *, windows: bool = False) -> Indices:
        table = self._world.tables[id_]
        world = self._world.with_table(id_, tagged(table, np.arange(table.side.row_count)))
        return tags_in(self._of.chain, number, world, id_, windows=windows)

    def _places(self, id_: int) -> tuple[Indices, bool]:
        for windows in (False, True):
            with suppress(NotReplayableError):
                if self._makes(id_, found := self._flowing(id_, self._of.number, windows=windows)):
                    return found, True
        every = np.arange(self._world.tables[id_].side.row_count)
        found, narrowed = bisected(
            every, lambda rows: not self._makes(id_, np.delete(every, rows)), runs_allowed(self._of.chain)
        )
        return (found, narrowed) if self._makes(id_, found) else (every, False)

    @cached_property
    def neighbours(self) -> Neighbours | None:
        number, chain = self._of.number, self._of.chain
        stored = chain.after.input(number.dataset_id)
        names = list(filter(Program(number.where, ()).may_read, stored.side.schema.names))
        if not names:
            return None
        columns = ", ".join(map(quote_name, names))
        cell = f"CAST(row({columns}) AS VARCHAR)"
        items = f"""{cell} AS cell, coalesce(bool_or(\n{number.where}\n), false) AS own,
            CAST((\n{number.measure}\n) AS DOUBLE) AS value,
            row_number() OVER (ORDER BY {columns}) AS place"""
        query = f"""SELECT * FROM (
            WITH cells AS ({replace(number, where="true").over_rows(items, f"GROUP BY {columns}")}),
            own AS (SELECT count(*) AS n, min(place) AS low, max(place) AS high FROM cells WHERE cells.own)
            SELECT cell, value, n FROM cells, own WHERE NOT cells.own
            ORDER BY greatest(low - place, place - high), place LIMIT {_NEIGHBOURS})"""
        try:
            found = as_table(on_table(chain.sandbox, query, stored)).to_pydict()
        except NotReplayableError:
            return None
        if not found["cell"]:
            return None
        others = replace(number, where=f"{cell} IN ({', '.join(map(quote_text, found['cell']))})")
        values = [each for each in found["value"] if each is not None and np.isfinite(each)]
        typical = float(np.median(values)) if values and found["n"][0] == 1 else None
        return Neighbours(others, len(found["cell"]), found["n"][0], typical)

    def _contrast(self, id_: int, places: Indices) -> str | None:
        if (near := self.neighbours) is None or not len(places):
            return None
        try:
            others = self._flowing(id_, near.number)
        except NotReplayableError:
            return None
        # Rows that the neighbours share, as a lookup table's are, tell nothing.
        if not len(others) or np.isin(places, others).mean() > 1 / 2:
            return None
        table = self._of.chain.leaves[id_][1].side
        own, there = (rows_at(table, each[:: len(each) // _COMPARED_ROWS + 1]) for each in (places, others))
        names = table.schema.names
        rows, usual = (Rows(s.fetch(np.arange(s.row_count), names), s.row_count) for s in (own, there))
        expected = len(others) / near.count * near.own_count
        found = [f"they have about {figure(round(expected, 1))} rows"] * _apart(len(places), expected)
        key = self._of.chain.after.key(id_)
        for name in [name for name in names if self._of.needs(name) and name not in key]:
            if is_number(table.schema.field(name).type):
                found += _against(name, rows, usual)
        # A column in which no value is shared with the neighbours is what the question selects by.
        shared = [name for name in names if np.isin(rows.cells[name], usual.cells[name]).any()]
        found += [
            f"{share(each.rows.mean())} in {each.text}" for each in segments(rows, there, shared, texts)
        ]
        return f"unlike its neighbours: {'; '.join(found)}" if found else "like those of its neighbours"


def _apart(one: float, other: float) -> bool:
    return one != other and (one * other <= 0 or max(one / other, other / one) >= _APART)


def _against(name: str, rows: Rows, usual: Rows) -> list[str]:
    own, there = (floats(each.columns[name].drop_null()) for each in (rows, usual))
    nulls = [each.columns[name].null_count / each.count for each in (rows, usual)]
    if nulls[0] > nulls[1] + 1 / 4:
        return [f"{name} is NULL in {share(nulls[0])}, against {share(nulls[1])}"]
    if not len(own) or not len(there):
        return []
    middle, (low, typical, high) = np.median(own), np.quantile(there, [0.1, 0.5, 0.9])
    if _apart(middle, typical) and not low <= middle <= high:
        return [f"{name} is typically {figure(middle)}, against {figure(typical)}"]
    bound = 2 * _APART * max(abs(low), abs(high))
    far, far_there = np.abs(own) > bound, np.abs(there) > bound
    if bound and far.mean() > 2 * far_there.mean() and far.sum() > 3 * np.sqrt(far_there.mean() * len(own)):
        some = counted(int(far.sum()), "row")
        return [f"{name} is about {figure(np.median(own[far]))} in {some}, against {figure(typical)}"]
    return []
