"""The models above one dataset, run with some tables or some SQL as they were in an earlier scan.

They run as one query, so DuckDB reads only the columns and rows that the answer needs. A model that
cannot be part of one, such as a script, runs apart.
"""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Final

from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.logic.compare import LogicChange, compare_logic
from pipewhy_arrow.logic.compose import reading
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.replay import stateful
from pipewhy_arrow.replay.explain.number import TABLE
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.replay.rows import named_like, typed_alike
from pipewhy_arrow.replay.sandbox import Input, Inputs, Sandbox
from pipewhy_arrow.replay.scans import Scan
from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.errors import NotReplayableError

_PLANNED_EDITS: Final = 3


@dataclass(frozen=True, eq=False)
class Version:
    """``reads`` has the ID of each table in the SQL. A model's own earlier rows have its ID's complement."""

    program: Program
    reads: Mapping[Name, int]
    logic_ids: tuple[int, ...]

    @cached_property
    def query(self) -> str:
        return reading(self.program.query, {name: relation(id_) for name, id_ in self.reads.items()})


@dataclass(frozen=True, eq=False)
class Step:
    """One model in both scans. Its versions may differ with no edit, as when it reads the clock."""

    old: Version
    new: Version
    edited: bool = False
    stateful: bool = False


@dataclass
class Allowances:
    """What attribution has learned about models that did not run as expected."""

    opaque: dict[int, str] = field(default_factory=dict)
    """Those whose stored rows are taken as they are, each with the reason."""
    apart: set[int] = field(default_factory=set)
    """Those that run alone, and whose rows then get the names and types of their table."""
    refreshed: set[int] = field(default_factory=set)
    """The incremental models that are run as a full refresh."""
    logic: dict[tuple[int, int], tuple[int, ...]] = field(default_factory=dict)
    """By scan and model, the logic that really built it."""


@dataclass(frozen=True, eq=False)
class World:
    """``tables`` has every leaf, and may stand in for models. ``old_sql`` are models on their old SQL."""

    tables: Mapping[int, Input]
    old_sql: Collection[int] = ()

    def with_table(self, artifact_id: int, table: Input) -> "World":
        return replace(self, tables={**self.tables, artifact_id: table})


def relation(artifact_id: int) -> str:
    return f"pipewhy_{artifact_id}" if artifact_id >= 0 else f"pipewhy_own_{~artifact_id}"


class Chain:
    """``steps`` are the models that run, inputs first. ``leaves`` are what they read, before and after.

    A leaf is a source, a model that cannot be replayed, or one that is the same in both scans. If the
    two scans are one, every model runs. Given ``only``, no other model does, and every leaf is as the
    later scan has it.
    """

    def __init__(
        self,
        sandbox: Sandbox,
        parser: Parser,
        scans: tuple[Scan, Scan],
        root: int,
        allowances: Allowances,
        only: Collection[int] | None = None,
    ) -> None:
        self.sandbox, self.root, (self.before, self.after) = sandbox, root, scans
        self._parser, self.allowances, self._only = parser, allowances, only
        self.steps: dict[int, Step] = {}
        self.leaves: dict[int, tuple[Input, Input]] = {}
        self._add(root, ())

    def sides(self, artifact_id: int) -> tuple[Scan, Scan]:
        """The scans to take a dataset from. One that came or went is the same in both."""
        there = [scan for scan in (self.before, self.after) if scan.has(artifact_id)] or [self.after]
        return there[0], there[-1]

    @property
    def row_count(self) -> int:
        return sum(table.side.row_count for _, table in self.leaves.values())

    # Finding the models

    def _add(self, id_: int, path: tuple[int, ...]) -> None:
        if id_ in path:
            raise NotReplayableError(ReplayReason.CYCLE)
        if id_ in self.steps or id_ in self.leaves:
            return
        old, new = self.sides(id_)
        if id_ not in self.allowances.opaque and self._runs(id_):
            known = dict(self.steps), dict(self.leaves)
            try:
                step = self._step(id_)
                for each in dict.fromkeys([*step.old.reads.values(), *step.new.reads.values()]):
                    if each < 0:
                        self.leaves[each] = (old.input(id_),) * 2
                    else:
                        self._add(each, (*path, id_))
            except NotReplayableError as error:
                self.steps, self.leaves = known
                self.allowances.opaque[id_] = in_words(error)
            else:
                self.steps[id_] = step
                return
        now = new.input(id_)
        self.leaves[id_] = now if self._only or old.content(id_) == new.content(id_) else old.input(id_), now

    def _runs(self, id_: int) -> bool:
        old, new = self.sides(id_)
        record = new.snapshot.record(id_)
        if record.is_source or not (record.logic_ids or new.reads(id_)):
            return False
        if self._only is not None:
            return id_ in self._only
        return old is new or old.content(id_) != new.content(id_)

    def _step(self, id_: int) -> Step:
        before, after = self.sides(id_)
        known = self.allowances.logic
        new = after.model(id_, known.get((after.number, id_)))
        old_ids = known.get((before.number, id_)) or before.snapshot.record(id_).settled_logic_ids
        old = before.model(id_, old_ids) if old_ids and before is not after else new
        logic = (after.state.logic(each.logic_ids) for each in (old, new))
        change = compare_logic(next(logic), next(logic), self._parser, (before.time, after.time))
        versions = []
        for scan, model in ((before, new if change is LogicChange.UNCHANGED else old), (after, new)):
            program, how = model.program, model.materialization
            own = model.stateful
            if how.kind == "snapshot":
                raise NotReplayableError(ReplayReason.STRATEGY_UNKNOWN)
            if own:
                step: Program | None = program if program.target else None
                if how.kind == "incremental":
                    step = stateful.step_program(model.incremental, how, before.input(id_).names)
                if step is None or before is after or id_ in self.allowances.refreshed:
                    step, own = model.full, False
                if step is None:
                    raise NotReplayableError(ReplayReason.STRATEGY_UNKNOWN)
                program = step
            program = program.at(scan.time) if program.uses_clock else program
            reads = {
                name: self._resolved(name, id_, scan if model is old else after) for name in program.tables
            }
            if own and program.target:
                reads[program.target] = ~id_
            versions.append(Version(program, reads, model.logic_ids))
        same = versions[0].program == versions[1].program
        edited = change not in (LogicChange.UNCHANGED, LogicChange.DATED)
        return Step(versions[same], versions[1], edited and not same, new.stateful or old.stateful)

    @staticmethod
    def _resolved(name: Name, reader: int, scan: Scan) -> int:
        id_ = scan.resolve(name, reader)
        if id_ is None:
            raise NotReplayableError(ReplayReason.INPUT_NOT_READ, name.dotted or "a file")
        return ~id_ if id_ == reader else id_

    # Running them

    def stored(self, side: int) -> World:
        """The leaves and the SQL of the earlier scan for 0, and of the later one for 1."""
        return World({id_: each[side] for id_, each in self.leaves.items()}, () if side else set(self.steps))

    def rows(self, query: str, world: World, tags: int | None = None, *, windows: bool = False) -> Side:
        """Run a query on the root, which it calls ``TABLE``.

        ``tags`` is a leaf whose table has the column of ``logic.provenance``. The root then has it too.
        """
        return self.sandbox.rows(*self._composed(query, self.root, world, {}, tags, windows))

    def needed(self, query: str) -> Collection[str] | None:
        """The names of the leaves' columns that a query can depend on; None if that is not known."""
        edits = [id_ for id_, step in self.steps.items() if step.edited]
        if len(edits) > _PLANNED_EDITS or any(map(self._is_apart, self.steps)):
            return None
        was, now = self.stored(0).tables, self.stored(1).tables
        padded = {
            id_: Input(new.side, list(dict.fromkeys([*new.names, *was[id_].names])))
            for id_, new in now.items()
        }
        reshaped = any(was[id_].names != new.names for id_, new in now.items())
        found: set[str] = set()
        for tables in (was, now, padded) if reshaped else (now,):
            for old_sql in (each for n in range(len(edits) + 1) for each in combinations(edits, n)):
                try:
                    world = World(tables, old_sql)
                    found |= self.sandbox.columns_read(*self._composed(query, self.root, world, {}))
                except NotReplayableError:
                    # Old SQL need not run on new columns, but each scan's own must.
                    if not reshaped or (
                        tables is not padded and len(old_sql) == len(edits) * (tables is was)
                    ):
                        return None
        return found

    def beyond_ties(self, tied: Collection[int], names: Sequence[str]) -> list[str]:
        """Those of the root's columns that ties in these models cannot reach, if they choose no rows."""
        from pipewhy_arrow.logic.ties import as_chance

        if any(map(self._is_apart, self.steps)):
            return []
        marked = copy(self)
        marked.steps = dict(self.steps)
        for id_ in self.steps.keys() & tied:
            version = self.steps[id_].new
            if (query := as_chance(version.program.query)) is None:
                return []
            by_chance = replace(version, program=replace(version.program, query=query))
            marked.steps[id_] = replace(self.steps[id_], new=by_chance)
        program, inputs = marked._composed(f"SELECT * FROM {TABLE}", self.root, self.stored(1), {})
        tables = {name.dotted: table.names for name, table in inputs.items()}
        lineage = self._parser.query_columns(program.query, names, tables)
        if lineage.problem or lineage.rows.volatile or not lineage.rows.resolved:
            return []
        columns = zip(names, lineage.columns, strict=True)
        return [name for name, made in columns if made and made.resolved and not made.volatile]

    def _is_apart(self, id_: int) -> bool:
        step, root = self.steps[id_], self.steps[self.root].new.program
        programs = step.old.program, step.new.program
        return id_ in self.allowances.apart or any(
            each.setup or each.integer_division != root.integer_division for each in programs
        )

    def _composed(
        self,
        query: str,
        root: int,
        world: World,
        built: dict[int, Input],
        tags: int | None = None,
        windows: bool = False,
    ) -> tuple[Program, Inputs]:
        parts: dict[int, str] = {}
        inputs: dict[int, Input] = {}
        marked = {tags}

        def visit(id_: int) -> None:
            if id_ in parts or id_ in inputs:
                return
            if id_ in world.tables or self._is_apart(id_):
                if tags is not None and id_ not in world.tables and tags in self.above(id_):
                    raise NotReplayableError(ReplayReason.NOT_TRANSLATED)
                inputs[id_] = self._table(id_, world, built)
                return
            version = self._version(id_, world)
            for each in version.reads.values():
                visit(each)
            parts[id_] = version.query
            if carried := frozenset(relation(each) for each in version.reads.values() if each in marked):
                parts[id_] = _tagged(version.query, carried, windows)
                marked.add(id_)

        visit(root)
        ctes = [f"{relation(id_)} AS (\n{sql}\n)" for id_, sql in parts.items()]
        ctes.append(f"{TABLE} AS NOT MATERIALIZED (SELECT * FROM {relation(root)})")
        division = bool(parts) and self.steps[root].new.program.integer_division
        program = Program(f"WITH {', '.join(ctes)} {query}", (), integer_division=division)
        return program, {Name((relation(id_),)): table for id_, table in inputs.items()}

    def above(self, artifact_id: int) -> set[int]:
        """All that a model is made from."""
        found = {artifact_id}
        for id_, step in reversed(self.steps.items()):
            if id_ in found:
                found.update(step.old.reads.values(), step.new.reads.values())
        return found

    def _version(self, id_: int, world: World) -> Version:
        return self.steps[id_].old if id_ in world.old_sql else self.steps[id_].new

    def _table(self, id_: int, world: World, built: dict[int, Input]) -> Input:
        if id_ in world.tables:
            return world.tables[id_]
        if id_ not in built:
            built[id_] = Input(
                self._alone(id_, world, built)
                if self._is_apart(id_)
                else self.sandbox.rows(*self._composed(f"SELECT * FROM {TABLE}", id_, world, built))
            )
        return built[id_]

    def _alone(self, id_: int, world: World, built: dict[int, Input]) -> Side:
        version = self._version(id_, world)
        program, scan = version.program, self.sides(id_)[version is self.steps[id_].new]
        inputs = {name: self._table(each, world, built) for name, each in version.reads.items()}
        stored = scan.input(id_)
        if program.target and not program.creates_target:
            inputs.setdefault(program.target, Input(stored.side.emptied(), stored.columns))
        given = named_like(self.sandbox.rows(program, inputs), stored.names)
        return typed_alike(given, stored.side, casts=True)[0]


def _tagged(query: str, relations: frozenset[str], windows: bool) -> str:
    from pipewhy_arrow.logic.provenance import tagged

    if (rewritten := tagged(query, relations, windows)) is None:
        raise NotReplayableError(ReplayReason.NOT_TRANSLATED)
    return rewritten
