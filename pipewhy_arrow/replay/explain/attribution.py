"""The causes of one move of a number, with effects that add up to it.

The move is taken in three parts. First, whatever replay does not reproduce in the earlier scan is
undone. Then come the changed rows and the edits, the routine ones first. Last comes whatever it does not
reproduce in the later scan. Each step is a run of the real SQL, so nothing is estimated.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

import numpy as np

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.replay.explain.chain import Allowances, Chain, World
from pipewhy_arrow.replay.explain.changes import Changes, narrowed
from pipewhy_arrow.replay.explain.number import Number, Value, first
from pipewhy_arrow.replay.explain.shapley import shares
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.replay.rows import FLOAT_TOLERANCE
from pipewhy_arrow.replay.sandbox import Input, Sandbox
from pipewhy_arrow.replay.scans import Scan
from pipewhy_arrow.replay.verdicts import Replayer
from pipewhy_arrow.schema.codes import CauseKind, ReplayReason, ReplayStatus
from pipewhy_arrow.schema.errors import NotReplayableError
from pipewhy_arrow.schema.text import listing

_DIFFERS: Final = {
    (ReplayStatus.NOT_REPRODUCED, 0): "it was not what its SQL gives, and now it is",
    (ReplayStatus.NOT_REPRODUCED, 1): "it is not what its SQL gives on its inputs",
    (ReplayStatus.STALE, 0): "it was behind its inputs, and caught up",
    (ReplayStatus.STALE, 1): "it is behind its inputs: it was not rebuilt on them",
    (
        ReplayStatus.REPRODUCED,
        0,
    ): "it was rebuilt, and took in changes that its incremental runs had left out",
}

Breaking = Callable[[int, Changes], Mask]
"""Which of a source's changes break its routine."""


@dataclass(frozen=True)
class Replay:
    """What runs the SQL of one pair of scans."""

    sandbox: Sandbox
    parser: Parser
    replayer: Replayer


@dataclass(eq=False)
class Cause:
    kind: CauseKind
    dataset_id: int
    text: str = ""
    routine: bool = False
    changes: Mask | None = None
    """Which of its dataset's changes it stands for, if it stands for rows."""
    effect: float = 0
    others: list["Cause"] = field(default_factory=list)
    """Causes that the models cannot run without, and whose effect is in this one's."""


class Attribution:
    """``values`` are the number in the two ``scans``, as stored. ``causes`` come largest first."""

    def __init__(
        self,
        replay: Replay,
        number: Number,
        scans: tuple[Scan, Scan],
        values: tuple[Value, Value],
        breaking: Breaking,
    ) -> None:
        self._replay, self.number, self._scans, self.values = replay, number, scans, values
        self._breaking, self._allowances = breaking, Allowances()
        self.stale_since: int | None = None
        """If a model caught up with its inputs: the scan in which it had last been built."""
        self.sampled = False
        while (causes := self._attempt()) is None:
            pass
        self.causes = sorted(causes, key=lambda cause: (-abs(cause.effect), cause.routine))

    def _attempt(self) -> list[Cause] | None:
        """None if something was learned about a model, so that the next attempt gets further."""
        replay = self._replay
        self.chain = Chain(
            replay.sandbox, replay.parser, self._scans, self.number.dataset_id, self._allowances
        )
        self._load()
        try:
            differences = self._differences()
        except NotReplayableError as error:
            self._isolate(error)
            return None
        if differences is None:
            return None
        self.reproduced = not differences
        self.players = list(self._players())
        shared = self._share() or (self._join() and self._share())
        if shared:
            self._split()
        if not (shared and self._share()):
            self._allowances.opaque[self.chain.root] = "its models cannot run with only some changes put back"
            return None
        return [*self.players, *differences]

    # Running

    def _load(self) -> None:
        chain = self.chain
        needed = self._needed = chain.needed(self.number.query)
        self._steady = {id_: narrowed(new, needed) for id_, (old, new) in chain.leaves.items() if old is new}
        self.changes = {
            id_: Changes(old, new, chain.after.key(id_), needed)
            for id_, (old, new) in chain.leaves.items()
            if old is not new
        }
        self._tables: dict[tuple[int, bytes], Input] = {}
        self._values: dict[Hashable, Value] = {}

    def needs(self, column: str) -> bool:
        """False only if the number cannot depend on a leaf's column of this name."""
        return self._needed is None or column in self._needed

    def back(self, artifact_id: int, causes: Sequence[Cause]) -> Mask:
        """The changes of one table that some causes stand for."""
        found = np.zeros(self.changes[artifact_id].count, np.bool_)
        for cause in _with_others(causes):
            if cause.dataset_id == artifact_id and cause.changes is not None:
                found |= cause.changes
        return found

    def world(self, back: Sequence[Cause]) -> World:
        """The later scan, with these causes put back."""
        tables = {id_: self._table(id_, self.back(id_, back)) for id_ in self.changes}
        return World(self._steady | tables, {c.dataset_id for c in _with_others(back) if c.changes is None})

    def _table(self, artifact_id: int, back: Mask) -> Input:
        key = artifact_id, np.packbits(back).tobytes()
        if key not in self._tables:
            self._tables[key] = self.changes[artifact_id].table(back)
        return self._tables[key]

    def value(self, world: World) -> Value:
        return first(self.chain.rows(self.number.query, world))

    def without(self, back: Sequence[Cause]) -> Value:
        """The number with these causes put back. Raises ``NotReplayableError`` if the models cannot run."""
        world = self.world(back)
        if (key := _key(world)) not in self._values:
            self._values[key] = self.value(world)
        return self._values[key]

    # What replay does not reproduce

    def _differences(self) -> list[Cause] | None:
        chain, number = self.chain, self.number
        if any(step.new.program.translated for step in chain.steps.values()):
            number = self.number = replace(number, tolerance=max(number.tolerance, FLOAT_TOLERANCE / 100))
        found: dict[int, Cause] = {}
        self._ends = []
        for side in (0, 1):
            tables = {
                id_: self._table(id_, np.full(each.count, not side)) for id_, each in self.changes.items()
            }
            world = World(self._steady | tables, chain.stored(side).old_sql)
            value = self.value(world) if chain.steps else self.values[side]
            self._ends.append(self.values[side] if number.same(value, self.values[side]) else value)
            # From the sources down, each model's stored rows take the place of what its SQL gives.
            for id_ in chain.steps:
                if number.same(value, self.values[side]):
                    break
                if not self._scans[side].has(id_):
                    continue
                world = world.with_table(id_, self._scans[side].input(id_))
                was, value = value, self.value(world)
                if not number.same(was, value):
                    if (cause := self._difference(id_, side)) is None:
                        return None
                    if id_ in found and cause.kind is CauseKind.NOT_REPRODUCED:
                        cause.text = "it is not what its SQL gives, and differs from that by another amount"
                    cause.effect = number.change(was, value) * (1 if side else -1)
                    cause.effect += found[id_].effect if id_ in found else 0
                    found[id_] = cause
        return list(found.values())

    def _difference(self, id_: int, side: int) -> Cause | None:
        """Why a stored model gives another number than its SQL did here."""
        scan, replayer, known = self._scans[side], self._replay.replayer, self._allowances
        check, step = replayer.check(scan, id_), self.chain.steps[id_]
        if check.failure and check.failure.reason is ReplayReason.ROUNDING:
            return Cause(CauseKind.UNATTRIBUTED, id_, in_words(check.failure), routine=True)
        if check.logic_ids and not check.failure and (scan.number, id_) not in known.logic:
            known.logic[scan.number, id_] = check.logic_ids
            record = scan.snapshot.record(id_)
            if check.logic_ids != (record.logic_ids if side else record.settled_logic_ids):
                return None
        program = (step.old, step.new)[side].program
        native = not program.translated and not any(name.path for name in program.tables)
        status = check.status
        if step.stateful and not side and status is not ReplayStatus.STALE:
            status = ReplayStatus.REPRODUCED if id_ in known.refreshed else ReplayStatus.UNVERIFIED
        elif status is ReplayStatus.NOT_REPRODUCED and not (native or replayer.trusted(scan, id_, check)):
            known.opaque[id_] = in_words(NotReplayableError(ReplayReason.NEVER_REPRODUCED))
            return None
        if (status, side) in _DIFFERS and (step.stateful or status is not ReplayStatus.REPRODUCED):
            if status is ReplayStatus.STALE and not side:
                built = scan.snapshot.record(id_).settled_in
                self.stale_since = min(self.stale_since or built, built)
            return Cause(CauseKind.NOT_REPRODUCED, id_, _DIFFERS[status, side])
        if check.order or (check.failure and (side or not step.stateful)):
            tied = f"it depends on the order of rows, in {check.order}"
            known.opaque[id_] = in_words(check.failure) if check.failure else tied
        elif id_ not in known.apart and (program.translated or scan.model(id_).materialization.casts):
            known.apart.add(id_)
        elif step.stateful and id_ not in known.refreshed:
            known.refreshed.add(id_)
        elif id_ not in known.apart:
            known.apart.add(id_)
        else:
            known.opaque[id_] = "its SQL gives other rows each time that it runs"
        return None

    def _isolate(self, error: NotReplayableError) -> None:
        """The models failed together, so find those that fail alone."""
        chain, known = self.chain, self._allowances
        failing = {}
        for id_, step in chain.steps.items():
            for scan in chain.sides(id_)[step.stateful :]:
                if failure := self._replay.replayer.check(scan, id_).failure:
                    failing[id_] = in_words(failure)
        if failing:
            known.opaque |= failing
        elif not known.apart >= set(chain.steps):
            known.apart |= set(chain.steps)
        elif chain.steps:
            known.opaque[chain.root] = in_words(error)
        else:
            raise error

    # Rows and edits

    def _players(self) -> Iterator[Cause]:
        for id_, changes in self.changes.items():
            every = np.ones(changes.count, np.bool_)
            if id_ in self._allowances.opaque and changes.count:
                yield Cause(CauseKind.UNATTRIBUTED, id_, self._allowances.opaque[id_], changes=every)
            elif changes.count:
                yield Cause(CauseKind.SOURCE_ROWS, id_, changes=every)
        for id_, step in self.chain.steps.items():
            if step.edited:
                yield Cause(CauseKind.LOGIC, id_, "its logic was edited")
            elif step.old is not step.new:
                yield Cause(CauseKind.LOGIC, id_, "the date or time in its SQL moved on", routine=True)

    def _split(self) -> None:
        """Set a source's routine rows apart. That reads all its columns, so only if it has an effect."""
        for cause in list(self.players):
            if cause.kind is CauseKind.SOURCE_ROWS and cause.effect and not cause.others:
                breaking = self._breaking(cause.dataset_id, self.changes[cause.dataset_id])
                cause.routine = not breaking.any()
                if breaking.any() and not breaking.all():
                    cause.changes = breaking
                    self.players.append(replace(cause, routine=True, changes=~breaking))

    def _share(self) -> bool:
        players = self.players
        self._values |= {_key(self.world(players)): self._ends[0], _key(self.world([])): self._ends[1]}

        def worth(applied: frozenset[int]) -> float | None:
            try:
                return self.without([each for at, each in enumerate(players) if at not in applied]) or 0.0
            except NotReplayableError:
                return None

        routine = {at for at, each in enumerate(players) if each.routine}
        if (found := shares(len(players), worth, self.number.same, routine)) is None:
            return False
        self.sampled = found.sampled
        for cause, effect in zip(players, found.effects, strict=True):
            cause.effect = effect
        return True

    def _join(self) -> bool:
        """Edits and changes of schema that only work together become one cause."""
        reshaped = {id_ for id_, changes in self.changes.items() if changes.reshaped}
        joined = [
            each
            for each in reversed(self.players)
            if each.dataset_id in reshaped or (each.kind is CauseKind.LOGIC and not each.routine)
        ]
        if len(joined) < 2:
            return False
        lead, *lead.others = joined
        names = listing([self.chain.after.name(each.dataset_id).rpartition(".")[2] for each in lead.others])
        lead.text = f"{lead.text or 'its columns changed'}, along with {names}, which it cannot run without"
        self.players = [each for each in self.players if each not in lead.others]
        return True


def _with_others(causes: Sequence[Cause]) -> list[Cause]:
    return [each for cause in causes for each in (cause, *cause.others)]


def _key(world: World) -> Hashable:
    return tuple(world.tables.values()), frozenset(world.old_sql)
