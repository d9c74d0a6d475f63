"""Whether one model, in one scan, is what its SQL gives on its stored inputs.

Each model starts from stored inputs, so a fault or noise above it does not carry into its check.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Final

import pyarrow.compute as pc

from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.logic.script import Name, digest
from pipewhy_arrow.replay import stateful
from pipewhy_arrow.replay.arrivals import partly_loaded, while_several_grew
from pipewhy_arrow.replay.outcomes import Outcome, Outcomes
from pipewhy_arrow.replay.rows import named_like, only
from pipewhy_arrow.replay.sandbox import Input, Inputs, Sandbox
from pipewhy_arrow.replay.scans import Model, Scan
from pipewhy_arrow.replay.trial import Difference, Target, Trial
from pipewhy_arrow.replay.writes import Unwritten, comes_as_close, only_grown, undone
from pipewhy_arrow.schema.codes import Explanation, ReplayReason, ReplayStatus
from pipewhy_arrow.schema.errors import NotReplayableError
from pipewhy_arrow.schema.secrets import is_masked

_REVISION: Final = 1
"""Raise it when the same scan could get another outcome."""
_MOST_RUNS: Final = 3
"""How often an incremental model is run, to match several runs between two scans."""
_MOST_STATES: Final = 3
"""How many earlier states of its inputs are tried, for a table that may not have been rebuilt."""
_MOST_STEPS_UP: Final = 4
"""Through how many views a write to a table is followed."""
_MOST_NESTED: Final = 20
_LIMITS: Final = (ReplayReason.TIMED_OUT, ReplayReason.OUT_OF_MEMORY)

Bound = Mapping[int, Input]
"""Tables that stand in for some inputs, by artifact ID."""


@dataclass(frozen=True, eq=False)
class Check:
    """``logic_ids`` are the logic that gives the rows, which for a stale table may be an earlier one."""

    status: ReplayStatus
    logic_ids: tuple[int, ...] = ()
    version: str | None = None
    failure: NotReplayableError | None = None
    order: str | None = None
    """The expression whose ties make some cells depend on the order of rows."""
    faults: Mapping[Explanation, Difference] = field(default_factory=dict)
    if_rebuilt: Difference | None = None
    """How it differs from a build of today. Its fault is the least difference from any state."""
    on_stored_inputs: bool = True
    """False if ``if_rebuilt`` is from inputs before a write, which only came closer."""


class Checker:
    """``scan`` loads a scan by its number, or the last one before it that is still there."""

    def __init__(
        self, sandbox: Sandbox, parser: Parser, outcomes: Outcomes, scan: Callable[[int], Scan | None]
    ) -> None:
        self._sandbox, self._parser, self.outcomes, self._scan = sandbox, parser, outcomes, scan
        self._checks: dict[tuple[int, int], Check] = {}
        self._waiting: set[int] = set()
        """The models whose check waits for that of an input."""
        self._ahead: dict[tuple[int, int], Future[Difference]] = {}

    @contextmanager
    def running_ahead(self, scan: Scan, artifact_ids: Sequence[int]) -> Iterator[None]:
        """Start on models that will be checked in this order, from the last, so that both threads have work.

        Only those that need nothing but this scan's rows are taken. What the block did not use is dropped.
        """

        def work(model: Model, target: Target) -> Difference:
            found = self._of_query(scan, model, target, None)
            # Many results wait at once, and the rows of one that matched are not needed.
            return Difference(order=found.order) if found.none else found

        for id_ in reversed(artifact_ids):
            with suppress(NotReplayableError):
                if not (self.outcomes.get(scan.number, id_) or (model := scan.model(id_)).stateful):
                    target = self._target(scan, model)
                    self._ahead[scan.number, id_] = self._sandbox.start(partial(work, model, target))
        try:
            yield
        finally:
            self._ahead.clear()
            self._sandbox.stop()

    def check(self, scan: Scan, artifact_id: int) -> Check:
        if (scan.number, artifact_id) not in self._checks:
            settings = digest(_REVISION, self._sandbox.limits, scan.tolerance(artifact_id))
            found = self._remembered(scan, artifact_id, settings) or self._checked(scan, artifact_id)
            reason = found.failure.reason if found.failure else None
            outcome = Outcome(
                artifact_id, found.status, reason, bool(found.order), found.logic_ids, found.version, settings
            )
            # Rows that are gone now do not undo what was found while they were there.
            if reason is not ReplayReason.ROWS_NOT_RETAINED or not self.outcomes.get(
                scan.number, artifact_id
            ):
                self.outcomes.add(scan.number, outcome)
            self._checks[scan.number, artifact_id] = found
        return self._checks[scan.number, artifact_id]

    def previous(self, scan: Scan, artifact_id: int) -> Scan | None:
        """The last earlier scan that read a dataset."""
        last = self._scan(scan.number - 1)
        read_in = last.snapshot.record(artifact_id).read_in if last else 0
        found = last if last and read_in == last.number else self._scan(read_in) if read_in else None
        return found if found and found.has(artifact_id) else None

    def difference(self, scan: Scan, model: Model, bound: Bound | None = None) -> Difference:
        """How a stored table differs from what a version of its model gives."""
        target = self._target(scan, model)
        if not model.stateful:
            return self._of_query(scan, model, target, bound)
        previous = self.previous(scan, model.artifact_id)
        was = previous.input(model.artifact_id) if previous else None
        if model.materialization.kind == "snapshot":
            given = self._rows(scan, model, model.program, bound)
            return stateful.against_query(
                target.sets, model.materialization, given, was.side if was else None, target.side
            )
        full = model.full and self._trial(scan, model, model.full, target, bound)
        if was is None:
            if full and (found := full.difference()).none:
                return found
            if not full and (first := self._first_run(scan, model, target, bound)) and first.none:
                return first
            raise NotReplayableError(ReplayReason.NO_EARLIER_ROWS)
        refreshed = full.difference() if full and model.program == model.full else None
        if refreshed and refreshed.none:
            return refreshed
        step = self._stepped(scan, model, target, was, bound)
        if step and step.none:
            return step
        refreshed = refreshed or (full.difference() if full else None)
        if refreshed and refreshed.none:
            return refreshed
        if not (step or refreshed):
            raise NotReplayableError(ReplayReason.STRATEGY_UNKNOWN)
        return stateful.beyond_any_run(target.sets, step, refreshed, was.side, self._key(model, target))

    def effect_of_edit(self, scan: Scan, old: Model, check: Check, bound: Bound) -> Difference:
        """How a table differs from what its old SQL gives. ``check`` is its check under the new SQL.

        The new SQL's rows stand in for a table that is from other inputs, or from a time that is not
        known. Both then run on the same rows at the same moment, so the clock excuses no edit.
        """
        new = scan.model(old.artifact_id, check.logic_ids)
        if old.full and old.logic.sql and not old.incremental and new.program != new.full:
            # It was only seen on a full refresh, which says nothing of the rows that a run would take.
            raise NotReplayableError(ReplayReason.STRATEGY_UNKNOWN)
        was, now = (each.program.at(scan.time) for each in (old, new))
        comparable = not (old.stateful or new.stateful or was.is_volatile or now.is_volatile)
        if not (comparable and (old.program.uses_clock or check.status is ReplayStatus.STALE)):
            return self.difference(scan, old, bound)
        stored = self._target(scan, new)
        rows = named_like(self._rows(scan, new, now, None), [*stored.columns, *stored.ignored])
        rows = rows.without(stored.ignored)
        target = replace(stored, columns=rows.schema.names, row_count=rows.row_count, load=lambda: rows)
        target = replace(target, fingerprint=None, volatile=False, volatile_columns=None)
        return self._trial(scan, old, was, target, bound).difference()

    def reads(self, scan: Scan, model: Model) -> set[int]:
        """The other datasets that a version of a model names."""
        return set(self._input_ids(scan, model.program, model.artifact_id).values()) - {model.artifact_id}

    def rebuilt(self, scan: Scan, model: Model, bound: Bound) -> Input:
        """The rows that a version of a model would have on a full build."""
        return Input(self._rows(scan, model, model.full or model.program, bound))

    # One check

    def _remembered(self, scan: Scan, artifact_id: int, settings: str) -> Check | None:
        """A difference is not remembered, since its rows are needed to show it."""
        known = self.outcomes.get(scan.number, artifact_id)
        if known is None or known.digest != settings:
            return None
        if known.reason in _LIMITS:
            return Check(known.status, known.logic_ids, known.version, NotReplayableError(known.reason))
        if known.status not in (ReplayStatus.REPRODUCED, ReplayStatus.STALE):
            return None
        order = None
        if known.order_dependent:
            order = scan.model(artifact_id, known.logic_ids).program.tied_expressions(self._parser)
        return Check(known.status, known.logic_ids, known.version, order=order)

    def _checked(self, scan: Scan, artifact_id: int) -> Check:
        logic_ids, version, faults = scan.snapshot.record(artifact_id).logic_ids, None, {}
        try:
            faults = self._rewritten(scan, artifact_id)
            model = scan.model(artifact_id)
            version = model.version
            found = self._of_model(scan, model)
        except NotReplayableError as error:
            found = Check(ReplayStatus.UNVERIFIED, logic_ids, version, error)
        if faults:
            return Check(ReplayStatus.NOT_REPRODUCED, logic_ids, version, faults=faults)
        return found

    def _of_model(self, scan: Scan, model: Model) -> Check:
        id_, ahead = model.artifact_id, self._ahead.pop((scan.number, model.artifact_id), None)
        try:
            found = self.difference(scan, model) if ahead is None or ahead.cancel() else ahead.result()
        except NotReplayableError as error:
            # Its SQL may have been edited, or a column of its input dropped, since it was built.
            if error.reason is ReplayReason.FAILED and (stale := self._unchanged_since(scan, id_)):
                return stale
            raise _in_doubt(scan, model) or error from None
        checked = Check(ReplayStatus.REPRODUCED, model.logic_ids, model.version, order=found.order)
        if found.none:
            missed = self._missed(scan, model)
            return (
                replace(checked, status=ReplayStatus.NOT_REPRODUCED, faults={Explanation.ROWS_MISSED: missed})
                if missed
                else checked
            )
        if stale := self._unchanged_since(scan, id_):
            return stale
        on_stored, written = found, None
        for unwritten in self._states_before_writes(scan, model):
            with suppress(NotReplayableError):
                other = self.difference(scan, model, {each: one.rows for each, one in unwritten.items()})
                if other.none:
                    return Check(ReplayStatus.STALE, model.logic_ids, model.version)
                inexact = [each.written for each in unwritten.values() if not each.exact]
                if inexact and comes_as_close(scan.sets(id_), other, on_stored):
                    written = NotReplayableError(ReplayReason.INPUT_WRITTEN, scan.name(inexact[0]))
                found = other if other.size < found.size and not other.doubt else found
        checked = replace(checked, if_rebuilt=found, on_stored_inputs=found is on_stored)
        for earlier, bound in self._earlier_states(scan, model, found):
            with suppress(NotReplayableError):
                if (other := self.difference(scan, earlier, bound)).none:
                    if bound and self._was_read_whole(scan, model, on_stored):
                        break
                    return Check(ReplayStatus.STALE, earlier.logic_ids, earlier.version)
                found = other if other.size < found.size and not other.doubt else found
        if loading := self._while_loading(scan, model, on_stored):
            if loading.none:
                return Check(ReplayStatus.STALE, model.logic_ids, model.version)
            written = NotReplayableError(ReplayReason.INPUTS_LOADING)
        if model.stateful and (left := self._less_unseen_runs(scan, model, on_stored)).size < found.size:
            found = left
        if doubt := _in_doubt(scan, model) or written or (found.doubt and NotReplayableError(found.doubt)):
            raise doubt
        return replace(
            checked, status=ReplayStatus.NOT_REPRODUCED, faults={Explanation.NOT_REPRODUCED: found}
        )

    # Earlier states

    def _unchanged_since(self, scan: Scan, artifact_id: int) -> Check | None:
        """STALE, if the table is as it was at an earlier scan that reproduced it."""
        previous = self.previous(scan, artifact_id)
        if previous is None or previous.content(artifact_id) != scan.content(artifact_id):
            return None
        since = scan.snapshot.record(artifact_id).settled_in
        first = self._scan(since) if since < previous.number else previous
        if first is None or first.content(artifact_id) != scan.content(artifact_id):
            first = previous
        known = self.outcomes.get(previous.number, artifact_id)
        then = self.check(
            previous if known and known.status is not ReplayStatus.UNVERIFIED else first, artifact_id
        )
        gave_rows = then.status in (ReplayStatus.REPRODUCED, ReplayStatus.STALE) or set(then.faults) == {
            Explanation.ROWS_MISSED
        }
        return Check(ReplayStatus.STALE, then.logic_ids, then.version) if gave_rows else None

    def _earlier_states(self, scan: Scan, model: Model, found: Difference) -> Iterator[tuple[Model, Bound]]:
        """The versions of a model and of its inputs that its table may still be from, the likeliest first."""
        id_, models = model.artifact_id, [model]
        if (previous := self.previous(scan, id_)) is None:
            return
        record = previous.snapshot.record(id_)
        for logic_ids in {record.logic_ids, record.settled_logic_ids} - {model.logic_ids, ()}:
            with suppress(NotReplayableError):
                models.append(scan.model(id_, logic_ids))
                yield models[-1], {}
        inputs = sorted(self.reads(scan, model))
        for then in islice(self._scans_since(scan, id_, record.settled_in), _MOST_STATES):
            with suppress(NotReplayableError):
                old = {each: then.input(each) for each in inputs if then.content(each) != scan.content(each)}
                yield from ((each, old) for each in models if old)
                if then is previous:
                    # Its inputs need not have been loaded together, nor stopped growing when it was built.
                    yield from ((model, {each: old[each]}) for each in old if 1 < len(old) <= _MOST_STATES)
                    for each in list(old)[:_MOST_STATES]:
                        yield from self._partly_loaded(scan, model, each, old[each], found)

    def _partly_loaded(
        self, scan: Scan, model: Model, input_id: int, was: Input, found: Difference
    ) -> Iterator[tuple[Model, Bound]]:
        def differ(part: Input) -> Difference:
            return self.difference(scan, model, {input_id: part})

        parts = partly_loaded(scan.sets(model.artifact_id), was, scan.input(input_id), found, differ)
        return ((model, {input_id: part}) for part in parts)

    def _while_loading(self, scan: Scan, model: Model, found: Difference) -> Difference | None:
        if (previous := self.previous(scan, model.artifact_id)) is None:
            return None
        with suppress(NotReplayableError):
            grown = {
                id_: (scan.input(id_), gained)
                for id_ in sorted(self.reads(scan, model))
                if (gained := scan.input(id_).side.row_count - previous.input(id_).side.row_count) > 0
            }
            differ = partial(self.difference, scan, model)
            if loading := while_several_grew(scan.sets(model.artifact_id), grown, found, differ):
                return None if self._was_read_whole(scan, model, found) else loading
        return None

    def _scans_since(self, scan: Scan, artifact_id: int, first: int) -> Iterator[Scan]:
        while (previous := self.previous(scan, artifact_id)) and previous.number >= first:
            yield (scan := previous)

    # Inputs that were written to after the build

    def _states_before_writes(self, scan: Scan, model: Model) -> list[dict[int, Unwritten]]:
        """A model may be from inputs that no scan saw: as they were built, and before a write by hand."""
        if len(self._waiting) >= _MOST_NESTED:
            return []
        self._waiting.add(model.artifact_id)
        try:
            found = self._unwritten_inputs(scan, model, _MOST_STEPS_UP)
        finally:
            self._waiting.discard(model.artifact_id)
        alone = [{each: found[each]} for each in found if 1 < len(found) <= _MOST_STATES]
        return [found, *alone] if found else []

    def _unwritten_inputs(self, scan: Scan, model: Model, steps: int) -> dict[int, Unwritten]:
        found = {}
        for id_ in sorted(self.reads(scan, model) - self._waiting):
            with suppress(NotReplayableError):
                if unwritten := self._unwritten(scan, id_, steps):
                    found[id_] = unwritten
        return found

    def _unwritten(self, scan: Scan, id_: int, steps: int) -> Unwritten | None:
        record, previous = scan.snapshot.record(id_), self.previous(scan, id_)
        if not scan.has(id_) or (previous and previous.content(id_) == scan.content(id_)):
            return None
        if not record.is_model:
            grown = previous and only_grown(previous.input(id_), scan.input(id_), scan.key(id_))
            return Unwritten(grown, id_, exact=True) if grown else None
        model, check = scan.model(id_), self.check(scan, id_)
        if fault := check.if_rebuilt:
            rows = undone(scan.sets(id_), scan.input(id_), fault, lambda: self.rebuilt(scan, model, {}))
            varies = model.program.is_volatile or bool(check.order)
            if not (varies or model.stateful):
                varies = self._trial(scan, model, model.program, self._target(scan, model), None).tied()
            return Unwritten(rows, id_, exact=check.on_stored_inputs and not varies)
        if check.status is ReplayStatus.STALE and not model.stateful and check.logic_ids == model.logic_ids:
            # Deleting its newest rows makes a table look as if it were built before they came.
            return Unwritten(self.rebuilt(scan, model, {}), id_, exact=True)
        # A view shows a write at once, although what reads the view was built before it.
        if check.status is not ReplayStatus.REPRODUCED or model.stateful or not steps:
            return None
        if not (above := self._unwritten_inputs(scan, model, steps - 1)):
            return None
        rows = self.rebuilt(scan, model, {each: one.rows for each, one in above.items()})
        vaguest = min(above.values(), key=lambda each: each.exact)
        return Unwritten(
            rows, vaguest.written, vaguest.exact and not (model.program.is_volatile or check.order)
        )

    def _was_read_whole(self, scan: Scan, model: Model, fault: Difference) -> bool:
        """Whether another model was built from rows that this one lacks, and so must have lost."""
        id_ = model.artifact_id
        for reader in (each for each in scan.snapshot.records if id_ in scan.reads(each) and scan.has(each)):
            with suppress(NotReplayableError):
                if self.difference(scan, below := scan.model(reader), {}).none:
                    continue
                whole = undone(scan.sets(id_), scan.input(id_), fault, lambda: self.rebuilt(scan, model, {}))
                if self.difference(scan, below, {id_: whole}).none:
                    return True
        return False

    # Running

    def _target(self, scan: Scan, model: Model) -> Target:
        earliest = None
        if model.program.is_volatile:
            record = scan.snapshot.record(model.artifact_id)
            earliest = self._scan((record.changed_in or record.settled_in) - 1)
        return scan.target(model, earliest.time if earliest else None)

    def _input_ids(self, scan: Scan, program: Program, reader: int) -> dict[Name, int]:
        found = {}
        for name in program.tables:
            id_ = scan.resolve(name, reader)
            if id_ is None:
                raise NotReplayableError(ReplayReason.INPUT_NOT_READ, name.dotted or "a file")
            found[name] = id_
        return found

    def inputs(self, scan: Scan, model: Model, program: Program, bound: Bound | None) -> Inputs:
        """The table that each name in one of a model's programs stands for."""
        bound, id_ = bound or {}, model.artifact_id
        inputs = {
            name: bound.get(each) or scan.input(each)
            for name, each in self._input_ids(scan, program, id_).items()
        }
        if program.target and not program.creates_target:
            own = bound.get(id_) or scan.input(id_)
            inputs[program.target] = own if model.stateful else Input(own.side.emptied(), own.columns)
        return inputs

    def _trial(
        self, scan: Scan, model: Model, program: Program, target: Target, bound: Bound | None
    ) -> Trial:
        return Trial(self._sandbox, self._parser, program, self.inputs(scan, model, program, bound), target)

    def _of_query(self, scan: Scan, model: Model, target: Target, bound: Bound | None) -> Difference:
        return self._trial(scan, model, model.program, target, bound).difference(probe=bound is None)

    def _rows(self, scan: Scan, model: Model, program: Program, bound: Bound | None) -> Side:
        timed = program.at(scan.time) if program.uses_clock else program
        return self._sandbox.rows(timed, self.inputs(scan, model, program, bound))

    # Models that build on their own rows

    def _key(self, model: Model, target: Target) -> list[str]:
        declared = {name.strip('"').casefold() for name in model.materialization.unique_key}
        return [name for name in target.columns if name.casefold() in declared] or list(target.key)

    def _stepped(
        self, scan: Scan, model: Model, target: Target, was: Input, bound: Bound | None
    ) -> Difference | None:
        """The closest that one run, or several, come to the table."""
        program: Program | None = model.program
        if model.materialization.kind == "incremental":
            program = stateful.step_program(model.incremental, model.materialization, was.names)
        elif not model.program.target:
            raise NotReplayableError(ReplayReason.STRATEGY_UNKNOWN)
        if program is None:
            return None
        best = None
        for _ in range(_MOST_RUNS):
            own = {**(bound or {}), model.artifact_id: was}
            found = self._trial(scan, model, program, target, own).difference()
            # dbt leaves a new column out, and keeps a dropped one, unless told otherwise.
            found = replace(found, only_given=())
            if best and found.size >= best.size:
                break
            if (best := found).none:
                break
            was = Input(self._rows(scan, model, program, own))
        return best

    def _first_run(self, scan: Scan, model: Model, target: Target, bound: Bound | None) -> Difference | None:
        """What it gives on an empty table. A match shows that replay can run it, from the first scan."""
        own = scan.input(model.artifact_id)
        with suppress(NotReplayableError):
            return self._stepped(scan, model, target, Input(own.side.emptied(), own.columns), bound)
        return None

    def _less_unseen_runs(self, scan: Scan, model: Model, found: Difference) -> Difference:
        """Less the rows that an earlier run may have taken, from input rows that have changed since."""
        id_, how, target = model.artifact_id, model.materialization, self._target(scan, model)
        program = model.program if how.kind == "snapshot" else model.full
        previous, key = self.previous(scan, id_), self._key(model, target)
        if not (program and previous and key):
            return found
        with suppress(NotReplayableError):
            inputs = self.reads(scan, replace(model, program=program))
            earlier = self._rows(scan, model, program, {each: previous.input(each) for each in inputs})
            results = earlier, self._rows(scan, model, program, None)
            return stateful.less_unseen_runs(target.sets, how, found, previous.input(id_).side, results, key)
        return found

    def _missed(self, scan: Scan, model: Model) -> Difference | None:
        """Rows that have just arrived, which a full refresh would take and the table lacks."""
        id_, previous = model.artifact_id, self.previous(scan, model.artifact_id) if model.full else None
        if model.full is None or previous is None:
            return None
        with suppress(NotReplayableError):
            inputs = self.reads(scan, replace(model, program=model.full))
            changed = [
                each for each in inputs if previous.has(each) and previous.content(each) != scan.content(each)
            ]
            target = self._target(scan, model)
            if (
                not changed
                or not (full := self._trial(scan, model, model.full, target, None).difference()).rows
            ):
                return None
            older = {each: _without_arrivals(previous, scan, each) for each in changed}
            program, was = model.full, previous.input(id_).side
            missed = stateful.missed_rows(
                target.sets,
                full,
                was,
                self._key(model, target),
                lambda: self._rows(scan, model, program, older),
            )
            return (
                Difference(full.given, full.stored, missed, missed.emptied(), excused=True)
                if missed.row_count
                else None
            )
        return None

    def _rewritten(self, scan: Scan, id_: int) -> dict[Explanation, Difference]:
        """A snapshot's closed rows are checked without its SQL."""
        known = (logic.materialization for logic in scan.state.logic(scan.snapshot.record(id_).logic_ids))
        how = next((each for each in known if each and each.kind == "snapshot"), None)
        previous = self.previous(scan, id_) if how else None
        if how is None or previous is None or previous.content(id_) == scan.content(id_):
            return {}
        was, now = previous.input(id_).side, scan.input(id_).side
        found = stateful.rewritten_history(scan.sets(id_), how, was, now)
        return {Explanation.HISTORY_REWRITTEN: found} if found.rows else {}


def _in_doubt(scan: Scan, model: Model) -> NotReplayableError | None:
    """Why the SQL that was run may not be all that builds the table."""
    if is_masked(model.logic.sql or "", model.logic.dialect):
        return NotReplayableError(ReplayReason.MASKED)
    if model.materialization.hooked:
        return NotReplayableError(ReplayReason.HOOK)
    for input_id in scan.reads(model.artifact_id):
        if not scan.has(input_id):
            return NotReplayableError(ReplayReason.INPUT_NOT_READ, scan.name(input_id))
        own = scan.ignored(model.artifact_id)
        if any(model.program.may_read(name) and name not in own for name in scan.ignored(input_id)):
            return NotReplayableError(ReplayReason.IGNORED_COLUMN, scan.name(input_id))
        if _reads_padding(scan, model, input_id):
            return NotReplayableError(ReplayReason.PADDED_TEXT, scan.name(input_id))
    return None


def _reads_padding(scan: Scan, model: Model, input_id: int) -> bool:
    padded = map(scan.name, scan.snapshot.record(input_id).padded_ids)
    names = [name for name in padded if model.program.may_read(name) and name not in scan.ignored(input_id)]
    return bool(names) and any(
        scan.input(input_id).side.each(
            names, lambda batch, _: any(pc.ends_with(column, " ").true_count for column in batch.columns)
        )
    )


def _without_arrivals(previous: Scan, scan: Scan, artifact_id: int) -> Input:
    """An input as it is now, less the rows that are new. With no key, a modified row counts as new."""
    was, now = previous.input(artifact_id), scan.input(artifact_id)
    key = [name for name in scan.key(artifact_id) if name in was.side.schema.names]
    arrived = RowDiff(only(was.side, key) if key else was.side, now.side)
    if not arrived.added or (not key and arrived.removed):
        return now
    return Input(now.side.less(arrived.new_positions), now.columns)
