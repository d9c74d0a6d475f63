"""What replay shows between two scans: whether a model's inputs, an edit, or neither made it change."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.profiles import LOGICAL
from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.diff.changes import changes_of
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.replayed import Blame, Replayed
from pipewhy_arrow.findings.state import State
from pipewhy_arrow.history.pair import ScanPair
from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.logic.compare import LogicChange, compare_logic, retyped_columns
from pipewhy_arrow.replay.checks import Check, Checker
from pipewhy_arrow.replay.outcomes import Outcomes
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.replay.rows import named_like
from pipewhy_arrow.replay.sandbox import Input, Sandbox
from pipewhy_arrow.replay.scans import Model, Scan
from pipewhy_arrow.replay.trial import Difference
from pipewhy_arrow.schema.codes import Explanation, ReplayReason, ReplayStatus
from pipewhy_arrow.schema.errors import DamageError, NotReplayableError

_LOOK_BACK: Final = 60
"""Among how many scans' outcomes an earlier reproduction is looked for."""
_RUN_BACK: Final = 3
"""How many earlier scans are replayed for that, if they have no outcome."""
_GAVE_ROWS: Final = (ReplayStatus.REPRODUCED, ReplayStatus.STALE)


class Replayer:
    """The verdicts of one command. ``states`` has the lineage and the settings that it goes by."""

    def __init__(self, sandbox: Sandbox, outcomes: Outcomes, scans: ScanPair, states: StatePair) -> None:
        self._scans, self._states, self._parser = scans, states, states.evidence.parser
        self._reads = cache(lambda id_: [each for each in states.inputs(id_).tolist() if each != id_])
        self._in_cycle = np.bincount(states.component).take(states.component) > 1
        self._loaded = cache(self._load)
        self.checker = Checker(sandbox, self._parser, outcomes, self.scan)

    def scan(self, number: int) -> Scan | None:
        """That scan or, if it is gone, the last one before it."""
        entry = self._scans.history.before(number + 1)
        return self._loaded(entry.number) if entry else None

    def verdict(self, before: int, after: int, artifact_id: int) -> Replayed:
        first, last = self.scan(before), self.scan(after)
        assert first and last
        try:
            return self._verdict(first, last, artifact_id)
        except NotReplayableError as error:
            return Replayed(ReplayStatus.UNVERIFIED, in_words(error))

    def check(self, scan: Scan, artifact_id: int) -> Check:
        if self._in_cycle[artifact_id]:
            return Check(ReplayStatus.UNVERIFIED, failure=NotReplayableError(ReplayReason.CYCLE))
        return self.checker.check(scan, artifact_id)

    def trusted(self, scan: Scan, artifact_id: int, check: Check) -> bool:
        """Whether this version of the model was reproduced before, so that the engine is not the cause."""
        outcomes = self.checker.outcomes.earlier(scan.number - 1, artifact_id, _LOOK_BACK)
        if any(each.version == check.version and each.status in _GAVE_ROWS for _, each in outcomes):
            return True
        for _ in range(_RUN_BACK):
            if (previous := self.checker.previous(scan, artifact_id)) is None:
                break
            then = self.checker.check(scan := previous, artifact_id)
            if then.version != check.version:
                break
            if then.status in _GAVE_ROWS:
                return True
        return False

    def _load(self, number: int) -> Scan | None:
        scans = self._scans
        try:
            snapshot = (
                scans.after if number == scans.after.number else scans.history.snapshot(number, scans.ledger)
            )
        except DamageError:
            return None
        state = State(snapshot, scans.ledger)
        return Scan(
            scans.store,
            state,
            self._parser,
            self._reads,
            lambda id_: self._states.expectation(id_).float_tolerance,
        )

    def _verdict(self, before: Scan, after: Scan, artifact_id: int) -> Replayed:
        check = self.check(after, artifact_id)
        if check.failure:
            raise check.failure
        # The rules follow the lineage, and would miss an entry point in an input that it lacks.
        read = set() if check.faults else self.checker.reads(after, after.model(artifact_id))
        if not read <= set(self._reads(artifact_id)):
            raise NotReplayableError(ReplayReason.INPUT_NOT_IN_LINEAGE)
        old_ids = self._built_with(before, artifact_id)
        edit = self._edit(before, after, old_ids, check.logic_ids)
        faults = self._new_faults(before, after, artifact_id, check)
        if Explanation.NOT_REPRODUCED in check.faults:
            if edit:
                raise NotReplayableError(ReplayReason.EDITED)
            if not self.trusted(after, artifact_id, check):
                raise NotReplayableError(ReplayReason.NEVER_REPRODUCED)
        blames = [self.blame(after, artifact_id, name, difference) for name, difference in faults.items()]
        if not faults and (retyped := self._to_or_from_text(before, after, artifact_id, old_ids, check)):
            blames = [Blame(Explanation.LOGIC_CHANGED if edit else Explanation.NOT_REPRODUCED, retyped, None)]
        found = Replayed(check.status, None, blames, edit, order=check.order)
        if not edit:
            return self._with_past(found, before, after, artifact_id)
        if recast := _recast(before, after, artifact_id, retyped_columns(*edit)):
            blames = [Blame(Explanation.LOGIC_CHANGED, recast, None), *blames]
        try:
            blame = self._of_edit(before, after, after.model(artifact_id, old_ids), check)
        except NotReplayableError:
            return replace(found, blames=blames, edit_tested=False)
        return replace(found, blames=[*filter(None, [blame]), *blames])

    def _with_past(self, found: Replayed, before: Scan, after: Scan, artifact_id: int) -> Replayed:
        """Where a table changed and its inputs did not, the earlier scan's check tells why."""
        known = self.checker.outcomes.get(before.number, artifact_id)
        was_wrong = known is not None and known.status is ReplayStatus.NOT_REPRODUCED
        if found.order:
            earlier = self.checker.outcomes.earlier(before.number, artifact_id, _LOOK_BACK)
            found = replace(found, order_known=any(each.order_dependent for _, each in earlier))
        same_inputs = all(before.content(each) == after.content(each) for each in self._reads(artifact_id))
        changed = before.has(artifact_id) and before.content(artifact_id) != after.content(artifact_id)
        if found.status is not ReplayStatus.REPRODUCED or not changed or not (was_wrong or same_inputs):
            return found
        then = self.checker.check(before, artifact_id)
        stateful = any(logic.stateful for logic in after.state.logic(then.logic_ids))
        return replace(found, order=found.order or then.order, repaired=bool(then.faults) and not stateful)

    # Faults

    def _new_faults(
        self, before: Scan, after: Scan, artifact_id: int, check: Check
    ) -> dict[Explanation, Difference]:
        faults = dict(check.faults)
        if (now := faults.pop(Explanation.NOT_REPRODUCED, None)) is None:
            return faults
        if before.content(artifact_id) == after.content(artifact_id):
            return faults
        then = self.checker.check(before, artifact_id).faults if before.has(artifact_id) else {}
        if (
            (was := then.get(Explanation.NOT_REPRODUCED))
            and was.missing
            and was.extra
            and now.missing
            and now.extra
        ):
            sets = after.sets(artifact_id)
            now = replace(
                now,
                missing=sets.minus(now.missing, was.missing),
                extra=sets.minus(now.extra, was.extra),
                only_given=[name for name in now.only_given if name not in was.only_given],
                only_stored=[name for name in now.only_stored if name not in was.only_stored],
                excused=True,
            )
        return faults if now.none else {Explanation.NOT_REPRODUCED: now, **faults}

    def _to_or_from_text(
        self, before: Scan, after: Scan, artifact_id: int, old_ids: tuple[int, ...], check: Check
    ) -> frozenset[str]:
        """The columns that became text, or ceased to be, although the old SQL still gives the old type.

        Rows are compared by value, so that 7 equals '7' there.
        """
        if not (old_ids and before.has(artifact_id)) or before.content(artifact_id) == after.content(
            artifact_id
        ):
            return frozenset()
        with suppress(NotReplayableError):
            was, now = (_is_text(scan.input(artifact_id).side) for scan in (before, after))
            if not (turned := [name for name in was if now.get(name, was[name]) != was[name]]):
                return frozenset()
            old, new = (
                _is_text(
                    named_like(self.checker.rebuilt(after, after.model(artifact_id, ids), {}).side, turned)
                )
                for ids in (old_ids, check.logic_ids)
            )
            # Text that a file's reader now takes for numbers is no write to it.
            return frozenset(
                name
                for name in turned
                if old.get(name) == was[name] and (now[name] or new.get(name) == now[name])
            )
        return frozenset()

    def blame(self, scan: Scan, artifact_id: int, explanation: Explanation, found: Difference) -> Blame:
        columns: frozenset[str] | None = frozenset([*found.only_given, *found.only_stored])
        if not (found.rows and found.given and found.stored and found.missing and found.extra):
            return Blame(explanation, columns, None)
        sets = scan.sets(artifact_id)
        sides = (found.missing, found.extra) if found.excused else (found.given, found.stored)
        key = scan.key(artifact_id) if set(scan.key(artifact_id)) <= set(found.stored.schema.names) else ()
        old, new = (replace(side, profile=LOGICAL) for side in sides)
        rows = changes_of(RowDiff(old, new, key), sets.tolerance_for(new), least_scale=1, exact=False)
        if rows.modified_columns and not (rows.added or rows.removed):
            return Blame(explanation, rows.modified_columns.union(columns or ()), rows)
        same_count = found.missing.row_count == found.extra.row_count
        differing = sets.differing_columns(found.missing, found.extra) if same_count else []
        return Blame(explanation, frozenset(differing).union(columns or ()) if differing else None, rows)

    # Edits

    def _built_with(self, scan: Scan, artifact_id: int) -> tuple[int, ...]:
        """The logic that gave a table's rows at a scan. An edit may have been scanned before it was run."""
        record = scan.snapshot.record(artifact_id)
        for number, outcome in self.checker.outcomes.earlier(scan.number, artifact_id, _LOOK_BACK):
            if number < record.settled_in:
                break
            if outcome.status in _GAVE_ROWS:
                return outcome.logic_ids
        return record.settled_logic_ids

    def _edit(
        self, before: Scan, after: Scan, old_ids: Sequence[int], new_ids: Sequence[int]
    ) -> tuple[list[Logic], list[Logic]] | None:
        if old_ids == new_ids or not old_ids:
            return None
        old, new = after.state.logic(old_ids), after.state.logic(new_ids)
        change = compare_logic(old, new, self._parser, (before.time, after.time))
        return None if change in (LogicChange.UNCHANGED, LogicChange.DATED) else (old, new)

    def _of_edit(self, before: Scan, after: Scan, old: Model, check: Check) -> Blame | None:
        """Run the old SQL on today's inputs. What differs from the table is the edit's doing."""
        try:
            found = self.checker.effect_of_edit(after, old, check, {})
        except NotReplayableError as error:
            if error.reason not in (ReplayReason.FAILED, ReplayReason.INPUT_NOT_READ):
                raise
            bound = dict(self._as_they_were_built(before, after, old, 3))
            found = self.checker.effect_of_edit(after, old, check, bound)
        if found.doubt:
            raise NotReplayableError(found.doubt)
        # A new column harms nothing that was there.
        found = replace(found, only_stored=())
        if found.none:
            return None
        # The old SQL must be known to give the old table, or the engine may be what differs.
        if old.program.translated and self.checker.check(before, old.artifact_id).status not in _GAVE_ROWS:
            raise NotReplayableError(ReplayReason.NEVER_REPRODUCED)
        return self.blame(after, old.artifact_id, Explanation.LOGIC_CHANGED, found)

    def _as_they_were_built(
        self, before: Scan, after: Scan, reader: Model, depth: int
    ) -> Iterator[tuple[int, Input]]:
        """The inputs that were edited or removed along with a model, as their old SQL would give them."""
        for name in reader.program.tables:
            id_ = before.resolve(name, reader.artifact_id)
            if id_ is None or id_ == reader.artifact_id or not depth:
                continue
            old_ids = self._built_with(before, id_)
            if old_ids and (old_ids != after.snapshot.record(id_).logic_ids or not after.has(id_)):
                with suppress(NotReplayableError):
                    old = after.model(id_, old_ids)
                    yield (
                        id_,
                        self.checker.rebuilt(
                            after, old, dict(self._as_they_were_built(before, after, old, depth - 1))
                        ),
                    )


def _is_text(side: Side) -> dict[str, bool]:
    typed = (field for field in side.schema if not pa.types.is_null(field.type))
    return {field.name: canonical_type(field.type) == canonical_type(pa.string()) for field in typed}


def _recast(before: Scan, after: Scan, artifact_id: int, retyped: set[str]) -> frozenset[str]:
    """Of the columns that a contract ``retyped``, those that now hold values in another way.

    Old and new SQL are both cast to the table's types, so running them cannot show this.
    """
    if not retyped:
        return frozenset()
    old, new = (
        {
            field.name: field.type if pa.types.is_floating(field.type) else canonical_type(field.type)
            for field in scan.input(artifact_id).side.schema
            if field.name.casefold() in retyped
        }
        for scan in (before, after)
    )
    return frozenset(name for name in old.keys() & new.keys() if str(old[name]) != str(new[name]))
