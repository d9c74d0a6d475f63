"""Run one program on some inputs, and compare its rows with a stored table.

Fingerprints are compared first, and rows only if those differ. What the clock, chance or the order
of rows can account for is then set aside, and the rest is the difference.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.diff.side import Side, side_of
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.logic.script import Ties
from pipewhy_arrow.replay.rows import (
    RowSets,
    as_table,
    matching_names,
    named_like,
    only,
    reordered,
    shared,
    typed_alike,
    with_types,
)
from pipewhy_arrow.replay.sandbox import Input, Inputs, Sandbox
from pipewhy_arrow.replay.variation import far_outside, unexcused
from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.errors import NotReplayableError

_SHUFFLES: Final = 3
_PROBED_ROWS: Final = 1_000_000
"""Up to this many input rows, a query that matched is run once more, to see whether it has ties."""
_HELD_BYTES: Final = 64 * 2**20
_RANDOM: Final = re.compile(r"\b(random|rand)\s*\(\s*\)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Target:
    """A stored table, and what is known of how it was built."""

    columns: Sequence[str]
    """The columns that were kept, in order."""
    row_count: int
    fingerprint: int | None
    profile: str
    load: Callable[[], Side]
    times: Sequence[datetime]
    """When it may have been built, the likeliest first."""
    sets: RowSets
    key: tuple[str, ...] = ()
    ignored: Sequence[str] = ()
    casts: bool = False
    """Whether it casts what the query gives to types of its own."""
    volatile: bool = False
    """Whether its SQL uses the clock or chance."""
    volatile_columns: frozenset[str] | None = None
    """The columns that those reach; None if its column lineage is not known."""

    @cached_property
    def side(self) -> Side:
        return self.load()


@dataclass(frozen=True, eq=False)
class Difference:
    """How a table differs from what a program gives. With none of the sides, it does not."""

    given: Side | None = None
    stored: Side | None = None
    """Both whole, but for the columns that are excused."""
    missing: Side | None = None
    extra: Side | None = None
    only_given: Sequence[str] = ()
    only_stored: Sequence[str] = ()
    order: str | None = None
    """The expression that makes the result depend on the order of rows, if the data has such ties."""
    excused: bool = False
    """Whether some rows differ and are not among ``missing`` and ``extra``."""
    doubt: ReplayReason | None = None
    """Why it can be called neither the same nor different."""

    @property
    def rows(self) -> int:
        return sum(side.row_count for side in (self.missing, self.extra) if side)

    @property
    def size(self) -> tuple[int, int]:
        return len(self.only_given) + len(self.only_stored), self.rows

    @property
    def none(self) -> bool:
        return not any(self.size) and self.doubt is None


class Trial:
    """One program against one table."""

    def __init__(
        self, sandbox: Sandbox, parser: Parser, program: Program, inputs: Inputs, target: Target
    ) -> None:
        self._sandbox, self._parser = sandbox, parser
        self._program, self._inputs, self._target, self._sets = program, inputs, target, target.sets

    def difference(self, *, probe: bool = False) -> Difference:
        """With ``probe``, ties are looked for even if the rows are the same."""
        given = None
        if self._target.fingerprint is not None and not self._target.volatile:
            matches, given = self._by_fingerprint()
            if matches:
                return Difference(order=self._probed(given) if probe and given else None)
        found = self._against(given or self._run())
        if not found.rows:
            return replace(found, order=self._probed(found.given) if probe and found.given else None)
        if not self._target.row_count:
            return found  # Nothing excuses an emptied table.
        samples: list[Side] = []
        if self._program.uses_clock:
            others = [self._against(self._run(at=moment)) for moment in self._target.times[1:]]
            tried = sorted([found, *others], key=lambda each: each.rows)
            found = tried[0]
            # Every date that the build may have had was tried. Not every time of day can be.
            samples = [each.given for each in tried[1:] if each.given and self._program.reads_time_of_day]
        if found.rows and self._target.volatile:
            found = self._less_clock_and_chance(found, samples)
        if found.rows and self._program.may_tie:
            found = self._less_ties(found)
        return (
            replace(found, doubt=ReplayReason.ROUNDING) if found.rows and self._is_rounding(found) else found
        )

    def tied(self) -> bool:
        """Whether these inputs, in another order, give other rows."""
        return self._program.may_tie and self._probed(self._run()) is not None

    # Running

    def _run(
        self, program: Program | None = None, inputs: Inputs | None = None, at: datetime | None = None
    ) -> Side:
        program = program or self._program
        timed = program.at(at or self._target.times[0]) if program.uses_clock else program
        return self._named(self._sandbox.rows(timed, inputs or self._inputs))

    def _named(self, given: Side) -> Side:
        return named_like(given, [*self._target.columns, *self._target.ignored]).without(self._target.ignored)

    def _by_fingerprint(self) -> tuple[bool, Side | None]:
        """Whether the rows are exactly the stored ones, and the rows if they are few enough to hold."""
        target, held, size = self._target, list[pa.RecordBatch](), 0
        with self._sandbox.stream(self._program, self._inputs) as (schema, batches):
            names = matching_names(schema.names, [*target.columns, *target.ignored])

            def kept() -> Iterator[pa.RecordBatch]:
                nonlocal size
                for batch in batches:
                    size += batch.get_total_buffer_size()
                    held.append(batch) if size <= _HELD_BYTES else held.clear()
                    yield batch

            renamed = pa.schema(field.with_name(name) for field, name in zip(schema, names, strict=True))
            settings = CaptureSettings(ignore_columns=tuple(target.ignored), profile=target.profile)
            found = fingerprint(TableStream(renamed, [kept]), settings)
        same_columns = set(names).difference(target.ignored) == set(target.columns)
        matches = same_columns and (found.row_count, found.fingerprint) == (
            target.row_count,
            target.fingerprint,
        )
        needed = size <= _HELD_BYTES and (not matches or self._program.may_tie)
        return matches, self._named(side_of(pa.Table.from_batches(held, schema))) if needed else None

    def _against(self, given: Side) -> Difference:
        target = self._target
        own, there = given.schema.names, target.columns
        checked = set(shared(given, target.side)) - self._volatile_columns
        given, stored = typed_alike(only(given, checked), only(target.side, checked), target.casts)
        return Difference(
            given,
            stored,
            *self._sets.leftovers(given, stored),
            only_given=[name for name in own if name not in there],
            only_stored=[name for name in there if name not in own],
        )

    def _like(self, given: Side, plain: Side) -> Side:
        """Another run's rows, in the columns and types of the first."""
        return with_types(only(given, plain.schema.names), {field.name: field.type for field in plain.schema})

    # The clock and chance

    @cached_property
    def _volatile_columns(self) -> frozenset[str]:
        """With no column lineage, they are those that differ when the query runs a second later."""
        target = self._target
        if not target.volatile or target.volatile_columns is not None:
            return target.volatile_columns or frozenset()
        first, second = self._run(), self._run(at=target.times[0] + timedelta(seconds=1))
        return frozenset(
            self._sets.differing_columns(first, second) if first.row_count == second.row_count else ()
        )

    def _less_clock_and_chance(self, found: Difference, samples: Sequence[Side]) -> Difference:
        draws = [self._program.edited(partial(_RANDOM.sub, value)) for value in ("0.0", "0.999999999")]
        bounds = [self._run(program) for program in draws if program != self._program]
        left, guessed = self._less(found, samples, bounds)
        return replace(left, doubt=ReplayReason.CLOCK_OR_CHANCE) if guessed and not left.rows else left

    # Ties

    def _reordered(self, seed: int) -> Side:
        inputs = {
            name: Input(reordered(each.side, seed), each.columns) for name, each in self._inputs.items()
        }
        return self._run(inputs=inputs)

    def _probed(self, plain: Side) -> str | None:
        if (
            not self._program.may_tie
            or sum(each.side.row_count for each in self._inputs.values()) > _PROBED_ROWS
        ):
            return None
        with suppress(NotReplayableError):
            if not self._sets.equal(plain, self._like(self._reordered(0), plain)):
                return self._program.tied_expressions(self._parser)
        return None

    def _less_ties(self, found: Difference) -> Difference:
        samples = [self._reordered(seed) for seed in range(_SHUFFLES + 1)]
        samples += self._rewritten(lambda ties: ties.by_value)
        bounds = self._rewritten(lambda ties: ties.bounds)
        left, guessed = self._less(found, samples, bounds)
        if guessed and not left.rows and found.given and found.extra:
            results = [self._like(each, found.given) for each in (found.given, *samples, *bounds)]
            if far_outside(found.extra, results):
                return replace(left, doubt=ReplayReason.BEYOND_TIES)
        return (
            replace(left, order=self._program.tied_expressions(self._parser))
            if left.rows < found.rows
            else left
        )

    def _rewritten(self, queries: Callable[[Ties], Sequence[str]]) -> list[Side]:
        """The rows under each rewrite that runs."""

        def rewrite(end: int, sql: str) -> str:
            return (queries(self._parser.ties(sql)) or [sql])[end]

        results = []
        for end in (0, -1):
            program = self._program.edited(partial(rewrite, end))
            with suppress(NotReplayableError):
                results += [self._run(program)] if program != self._program else []
        return results

    def _less(
        self, found: Difference, samples: Sequence[Side], bounds: Sequence[Side]
    ) -> tuple[Difference, bool]:
        assert found.given and found.missing and found.extra
        plain = found.given
        alike = ([self._like(each, plain) for each in group] for group in (samples, bounds))
        left = unexcused(self._sets, plain, found.missing, found.extra, *alike)
        return replace(
            found, missing=left.missing, extra=left.extra, excused=found.excused or left.varies
        ), left.guessed

    # Rounding

    def _is_rounding(self, found: Difference) -> bool:
        """Whether rows differ only in a last digit, which another engine or order of addition can tip."""
        assert found.missing and found.extra
        program, missing, extra = self._program, found.missing, found.extra
        floats = any(pa.types.is_floating(f.type) for each in self._inputs.values() for f in each.side.schema)
        adds = floats and not {"sum", "avg"}.isdisjoint(program.words)
        divides = program.translated and not {"/", "avg", "round"}.isdisjoint(program.words)
        rounds = not {"round", "decimal", "numeric"}.isdisjoint(program.words)
        if not (rounds and (adds or divides)) or missing.row_count != extra.row_count:
            return False
        differing = self._sets.differing_columns(missing, extra)
        if not differing or not self._sets.equal(missing.without(differing), extra):
            return False
        return all(
            _one_place_apart(*(as_table(only(side, [name]))[name] for side in (missing, extra)))
            for name in differing
        )


def _one_place_apart(one: pa.ChunkedArray, other: pa.ChunkedArray) -> bool:
    if (
        not (pa.types.is_floating(one.type) or pa.types.is_decimal(one.type))
        or one.null_count != other.null_count
    ):
        return False
    first, second = (
        np.sort(pc.drop_null(each).cast(pa.float64(), safe=False).to_numpy()) for each in (one, other)
    )
    both = np.concatenate([first, second])
    places = next((n for n in range(1, 9) if np.allclose(both.round(n), both, rtol=1e-13, atol=0)), 9)
    places = max(places, getattr(one.type, "scale", 0)) if places < 9 else places
    return bool((np.abs(first - second) <= 1.01 * 10.0**-places).all())
