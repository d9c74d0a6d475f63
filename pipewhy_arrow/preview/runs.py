"""Run the old and the new SQL of one model, and compare their rows.

Both run in one engine, with the clock stopped at the time of the scan, so neither can make a difference.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np
import pyarrow as pa

from pipewhy_arrow.diff.changes import RowChanges, changes_of
from pipewhy_arrow.diff.row_diff import Matching, RowDiff
from pipewhy_arrow.diff.side import Side, other_case, side_of
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.preview.case import spelled
from pipewhy_arrow.preview.noise import is_renumbered, loses_values, settled, with_tied_cells
from pipewhy_arrow.preview.patch import Base, Patch
from pipewhy_arrow.replay.checks import Checker
from pipewhy_arrow.replay.rows import (
    RowSets,
    matching_names,
    named_like,
    only,
    reordered,
    shared,
    typed_alike,
    united,
)
from pipewhy_arrow.replay.sandbox import Input, Inputs, Sandbox
from pipewhy_arrow.replay.scans import Model, Scan
from pipewhy_arrow.replay.variation import unexcused
from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.errors import NotReplayableError

_SHUFFLES: Final = 3
_FEW_IN: Final = 4
"""The rows that differ stand for their tables if they are at most one in this many."""


class _Result(NamedTuple):
    program: Program
    rows: Side
    """Under the names that DuckDB gives."""
    patch: Patch | None = None


@dataclass(frozen=True, eq=False)
class Run:
    """One version of a model, on a full build. ``bound`` are the inputs that are not as the scan has them."""

    sandbox: Sandbox
    checker: Checker
    parser: Parser
    scan: Scan
    model: Model
    bound: Mapping[int, Input]
    stored: Side | None
    """The scan's table, whose columns give those of the result their names."""
    base: Base | None
    """The same table, if it is large enough to hold the result against."""

    @cached_property
    def program(self) -> Program:
        program = self.model.full or self.model.program
        return program.at(self.scan.time) if program.uses_clock else program

    @cached_property
    def rows(self) -> Side:
        return self._named(self._first.rows)

    @property
    def names(self) -> list[str]:
        """Those that a build would give the columns."""
        given = [name for each in self._inputs(self.program, self.bound).values() for name in each.names]
        return spelled(self._first.rows.schema.names, self.program.query, self.model.logic.dialect, given)

    @property
    def patch(self) -> Patch | None:
        return self._first.patch

    def matching(self, old: "Run | Side") -> Matching | None:
        """Its rows against those of another run or of the stored table, if that needs no read of either."""
        if isinstance(old, Side):
            return self.patch.matching(None) if self.patch else None
        return self.patch.matching(old.patch) if self.patch and old.patch else None

    def columns_read(self) -> set[str] | None:
        """The names of the inputs' columns that can matter to it; None if that is not known."""
        with suppress(NotReplayableError):
            if not self.program.setup:
                return self.sandbox.columns_read(self.program, self._inputs(self.program, self.bound))
        return None

    @property
    def is_plain(self) -> bool:
        """Whether any engine, at any time, would give these very rows."""
        program = self.model.program
        return not (
            self.model.stateful or program.is_volatile or program.may_tie or self.model.logic.volatile
        )

    @cached_property
    def ranked(self) -> Side:
        """Its rows, with each one that ties in the first place among its equals."""
        return next(iter(self._bound(0) if self.program.may_tie else ()), self.rows)

    @property
    def tied_expressions(self) -> str:
        return self.program.tied_expressions(self.parser)

    def chance_columns(self) -> set[str]:
        """Those that differ from run to run. Raises if chance decides which rows there are."""
        found: set[str] = set()
        sets = RowSets()
        for _ in range(2 if self.program.is_volatile else 0):
            again = self._run(self._ordered)
            found.update(sets.differing_columns(self.rows, again))
            if len(found) == len(again.schema) or not sets.equal(self.rows.without(found), again):
                raise NotReplayableError(ReplayReason.CLOCK_OR_CHANCE)
        return found

    def variants(self, sets: RowSets, excused: Collection[str]) -> tuple[list[Side], list[Side]]:
        """Other results that ties allow, and their extremes. None at all if the data has no ties."""
        if not self.program.may_tie:
            return [], []
        bounds = [*[self.ranked] * (self.ranked is not self.rows), *self._bound(-1)]
        samples = [self._shuffled(0)]
        if all(sets.equal(self.rows.without(excused), each) for each in (*samples, *bounds)):
            return [], []
        return [*samples, *map(self._shuffled, range(1, _SHUFFLES + 1))], bounds

    @property
    def _ordered(self) -> Program:
        return self._first.program

    @cached_property
    def _first(self) -> _Result:
        """Ties are broken by value wherever that can be done, so that both sides pick alike."""
        if self.program.may_tie:
            ordered = self.program.edited(lambda sql: (self.parser.ties(sql).by_value or [sql])[0])
            with suppress(NotReplayableError):
                if ordered != self.program:
                    return self._patched(ordered)
        return self._patched(self.program)

    def _patched(self, program: Program) -> _Result:
        steady = not (self.model.program.is_volatile or self.model.logic.volatile)
        with self.sandbox.stream(program, self._inputs(program, self.bound)) as (schema, batches):
            if not (steady and self.base and self.base.fits(schema)):
                return _Result(program, self.sandbox.held(schema, batches))
            patch = self.base.patch(schema, batches, self.sandbox.limits[1])
        return _Result(program, patch.side, patch)

    def _bound(self, end: int) -> list[Side]:
        other = self._ordered.edited(lambda sql: (self.parser.ties(sql).bounds or [sql])[end])
        with suppress(NotReplayableError):
            return [self._run(other)] if other != self._ordered else []
        return []

    def _shuffled(self, seed: int) -> Side:
        reads = self.checker.reads(self.scan, replace(self.model, program=self.program))
        inputs = {id_: self.bound.get(id_) or self.scan.input(id_) for id_ in reads}
        return self._run(
            self._ordered,
            {id_: replace(each, side=reordered(each.side, seed)) for id_, each in inputs.items()},
        )

    def _inputs(self, program: Program, bound: Mapping[int, Input]) -> Inputs:
        return self.checker.inputs(self.scan, self.model, program, bound)

    def _run(self, program: Program, bound: Mapping[int, Input] | None = None) -> Side:
        return self._named(self.sandbox.rows(program, self._inputs(program, bound or self.bound)))

    def _named(self, rows: Side) -> Side:
        if self.stored is None:
            return rows
        ignored = self.scan.ignored(self.model.artifact_id)
        return named_like(rows, [*self.stored.schema.names, *ignored])


@dataclass(frozen=True, eq=False)
class Compared:
    """Two versions of a table. ``new`` is free of noise, and ``changes`` are on their shared columns."""

    old: Side
    new: Side
    changes: RowChanges
    differing: tuple[Side, Side]
    """Both on their shared columns, less some of the rows that they have in common."""
    order: str | None = None
    """The expression whose ties were kept out of the changes."""
    remark: str | None = None
    recased: Mapping[str, str] = field(default_factory=dict)
    """The new name of each column that is renamed only in case. ``new`` has it under the old one."""

    @property
    def added(self) -> list[str]:
        return [name for name in self.new.schema.names if name not in self.old.schema.names]

    @property
    def dropped(self) -> list[str]:
        return [name for name in self.old.schema.names if name not in self.new.schema.names]

    @property
    def retyped(self) -> dict[str, tuple[str, str]]:
        types = {
            name: (self.old.type_of(name), self.new.type_of(name)) for name in shared(self.old, self.new)
        }
        return {name: pair for name, pair in types.items() if pair[0] != pair[1] and "null" not in pair}

    @property
    def rows_differ(self) -> bool:
        return bool(self.changes.added or self.changes.removed or self.changes.modified)

    @property
    def harms(self) -> bool:
        """Whether any data that was there is now otherwise. A new column alone is no harm."""
        return self.rows_differ or bool(self.dropped or self.retyped or self.recased)


@dataclass(frozen=True)
class Comparer:
    """How one dataset's versions are compared."""

    sets: RowSets
    profile: str
    key: Sequence[str]
    ignored: Collection[str]

    def runs(self, old: Run | Side, new: Run) -> Compared:
        """``old`` may be the scan's own rows, where they are known to be what the old SQL gives."""
        found = self._less_noise(old, new)
        names = other_case(old.names if isinstance(old, Run) else old.schema.names, new.names)
        own = matching_names(list(names), found.new.schema.names)
        pairs = zip(own, names.values(), strict=True)
        kept = shared(found.old, found.new)
        return replace(found, recased={was: now for was, now in pairs if was in kept and was != now})

    def _less_noise(self, old: Run | Side, new: Run) -> Compared:
        rows = old.rows if isinstance(old, Run) else old
        chance: set[str] = set()
        if isinstance(old, Run) and old.program.is_volatile and new.program.is_volatile:
            chance = new.chance_columns() & old.chance_columns()
        found = self.rows(rows, new.rows, chance, new.matching(old))
        samples, bounds = new.variants(self.sets, chance) if found.rows_differ else ([], [])
        if not samples:
            return found
        was, now = self._checked(rows, new.rows, chance)
        ranked = self._checked(old.ranked if isinstance(old, Run) else old, new.ranked, chance)
        as_it_ran = replace(found, remark=f"ties in {new.tied_expressions} decide some of these counts")
        if is_renumbered(self.sets, (was, now), ranked):
            return as_it_ran
        lost, gained = self.sets.leftovers(was, now)
        variants = ([only(each, now.schema.names) for each in group] for group in (samples, bounds))
        left = unexcused(self.sets, now, gained, lost, *variants)
        real, excused = (left.extra, left.missing), [*chance, *self.ignored]
        if all(each.row_count == now.row_count for each in samples):
            surplus = left.missing.row_count - left.extra.row_count - (now.row_count - was.row_count)
            # Ties swap rows one for one, so as many new rows are excused as old ones are.
            if surplus > 0:
                real = (
                    left.extra,
                    self._less_tied(left.missing, left.extra, now, [*samples, *bounds], surplus),
                )
            elif surplus < 0:
                spare = self._unpaired(
                    self.sets.minus(gained, left.missing), self.sets.minus(lost, left.extra)
                )
                real = left.extra, united(left.missing, spare.less(np.arange(-surplus, spare.row_count)))
        quiet = settled(self.sets, rows, new.rows, real, self._key(was), excused)
        quiet = with_tied_cells(self.sets, quiet, left.extra, [*samples, *bounds], self._key(was))
        choices = [each for each in bounds if each.row_count != now.row_count]
        if loses_values(self.sets, quiet, now, [*samples, *choices]):
            return as_it_ran
        return replace(self.rows(rows, quiet, chance), order=new.tied_expressions)

    def rows(
        self, old: Side, new: Side, excused: Collection[str] = (), matching: Matching | None = None
    ) -> Compared:
        """The values of the ``excused`` columns mean nothing."""
        was, now = self._checked(old, new, excused)
        diff = RowDiff(was, now, self._key(was), matching)
        changes = changes_of(diff, self.sets.tolerance_for(now), least_scale=1, exact=False)
        float_noise = changes.lost < diff.removed + diff.modified
        if float_noise or set(excused).intersection(shared(old, new)):
            real = self.sets.leftovers(was, now)
            new = settled(self.sets, old, new, real, self._key(was), [*excused, *self.ignored])
            was, now = self._checked(old, new, ())
        elif diff.columns and _FEW_IN * (diff.modified + diff.removed + diff.added) <= now.row_count:
            was, now = (self._shown(side_of(pa.table(each.columns))) for each in (diff.old, diff.new))
        return Compared(self._shown(old), self._shown(new), changes, (was, now))

    def agree(self, given: Side, table: Side, *, casts: bool) -> bool:
        """Whether a table that an engine built has the rows that replay gives."""
        given, table = self._shown(named_like(given, table.schema.names)), self._shown(table)
        same_columns = set(given.schema.names) == set(table.schema.names)
        return same_columns and self.sets.equal(*typed_alike(given, table, casts))

    def _less_tied(self, gained: Side, lost: Side, plain: Side, variants: Sequence[Side], count: int) -> Side:
        certain = gained
        for each in variants:
            certain = self.sets.minus(certain, self.sets.minus(plain, each))
        tied = self._unpaired(self.sets.minus(gained, certain), lost)
        return self.sets.minus(gained, tied.less(np.arange(count, tied.row_count)))

    def _unpaired(self, gained: Side, lost: Side) -> Side:
        """Less the rows that have the key of a lost one."""
        return self.sets.minus(gained, only(lost, key)) if (key := self._key(gained)) else gained

    def _shown(self, side: Side) -> Side:
        return replace(side.without(self.ignored), profile=self.profile)

    def _checked(self, old: Side, new: Side, excused: Collection[str]) -> tuple[Side, Side]:
        names = set(shared(old, new)).difference(excused)
        return self._shown(only(old, names)), self._shown(only(new, names))

    def _key(self, side: Side) -> Sequence[str]:
        return self.key if set(self.key) <= set(side.schema.names) else ()
