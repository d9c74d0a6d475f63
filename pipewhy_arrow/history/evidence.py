"""Gather from the store the evidence that the classifier takes.

A scan can fall between an edit and its run. Replay tells which SQL built a table. Without replay, an edit
counts from the scan in which the dataset last changed, or in which dbt's run results showed a rebuild. An
input's last 40 changes since then are taken into account.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, MutableMapping
from functools import cache, partial
from itertools import islice
from typing import Final, TypeVar

from msgspec.structs import replace

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.config.dataset_settings import settings_for
from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.diff.changes import RowChanges, changes_of
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import other_case, zoned_on_one_side
from pipewhy_arrow.findings.classifier import Classifier
from pipewhy_arrow.findings.judged import Judged
from pipewhy_arrow.findings.pair import Evidence, InputChange, StatePair
from pipewhy_arrow.findings.replayed import Replayed
from pipewhy_arrow.findings.rules import ALARMING
from pipewhy_arrow.findings.signals import Signals
from pipewhy_arrow.findings.state import State
from pipewhy_arrow.history.baselines import Baselines, PairJudge
from pipewhy_arrow.history.diff.sketched import sketch_changes
from pipewhy_arrow.history.edge_checks import check_edges
from pipewhy_arrow.history.pair import ScanPair, pair_of
from pipewhy_arrow.history.rows import key_names, retained_sides
from pipewhy_arrow.history.scans import gap_notes, overlap_notes, scans_named
from pipewhy_arrow.history.text_forms import sides_in_one_form
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.logic.compare import is_stateful
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.codes import Explanation, ReadState
from pipewhy_arrow.schema.contract_codes import CheckStatus
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.store.reader import was_dropped
from pipewhy_arrow.store.store import Store

MOST_EARLIER_SCANS: Final = 40
"""How many of an input's earlier changes are looked at, for a dataset that has not been rebuilt since."""

Replay = Callable[[int, int, int], Replayed]
"""Given two scans' numbers and a model, what replay finds."""

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class OnDemand(dict[_Key, _Value]):
    """A dict that works each value out when it is first read."""

    def __init__(self, compute: Callable[[_Key], _Value]) -> None:
        self._compute = compute

    def __missing__(self, key: _Key) -> _Value:
        value = self[key] = self._compute(key)
        return value


def row_changes(
    store: Store, ledger: Ledger, before: Snapshot, after: Snapshot, artifact_id: int, tolerance: float | None
) -> RowChanges | None:
    """Compare a dataset that both snapshots read. None if neither rows nor sketches can tell.

    Rows are compared on the columns that both sides have, in any case, and paired by the later
    snapshot's key if that is among them. The relative ``tolerance`` never alters the exact counts.
    """
    sides = retained_sides(store, (before, artifact_id), (after, artifact_id))
    if sides is None:
        return sketch_changes(store, before, after, artifact_id, tolerance)
    if renamed := other_case(*(side.schema.names for side in sides)):
        sides = [sides[0].renamed(renamed), sides[1]]
    sides = sides_in_one_form(ledger, sides, [(before, artifact_id), (after, artifact_id)])
    zoned = zoned_on_one_side(*sides)
    sides = [side.without(zoned) for side in sides] if zoned else sides
    key = key_names(ledger, after, artifact_id)
    shared = all(name in side.schema.names for side in sides for name in key)
    decimals = (
        Nodes(ledger).names(list(ids)).to_pylist() if (ids := after.record(artifact_id).exact_ids) else []
    )
    return changes_of(RowDiff(sides[0], sides[1], key if shared else ()), tolerance, decimals=decimals)


class StoredEvidence:
    """Turns a pair of scans into what the classifier takes.

    One ``why`` has one of these. It classifies earlier scans too, where a table is behind its inputs.
    """

    def __init__(
        self,
        scans: ScanPair,
        config: Config,
        log: IncidentLog,
        parsed: MutableMapping[str, bytes],
        replay: Replay,
        baselines: Baselines | None = None,
    ) -> None:
        """Several of these may share their ``baselines``, so that each change is measured once."""
        self.baselines = baselines or Baselines(scans)
        self._replay = replay
        sections = {scans.ledger.eraser(title): section for title, section in config.datasets.items()}
        self._scans, self._history, self._log, self._parser = scans, scans.history, log, Parser(parsed)
        self._nodes = Nodes(scans.ledger)
        scanned = [id_ for id_, record in scans.after.records.items() if record.source_id is not None]
        names = NameIndex(self._nodes.names(scanned).to_pylist())
        self._settings = cache(partial(settings_for, replace(config, datasets=sections), scanned=names))
        self._snapshots = {snapshot.number: snapshot for snapshot in (scans.before, scans.after) if snapshot}
        self._numbers = [entry.number for entry in self._history.entries]
        self._damage: list[Limitation] = []
        self._missed: set[int] = set()
        self._dropped: set[int] = set()
        self._earlier_pair = cache(self._load_pair)
        self._classifier = cache(lambda scan: Classifier(self._earlier_pair(scan - 1, scan)))

    def states(self, scans: ScanPair) -> StatePair:
        passed = cache(partial(self._passed_before, scans))
        judge = cache(lambda: self.judge_of(pair, consecutive=scans.consecutive))
        evidence = Evidence(
            self._parser,
            expectations=OnDemand(lambda id_: self._settings(pair.nodes.name(id_))),
            rows=OnDemand(lambda id_: self._rows(scans, id_, pair.expectation(id_).float_tolerance)),
            replays=OnDemand(partial(self._replayed, scans)),
            baselines=OnDemand(lambda id_: judge().judgement(id_)),
            unresolved=[
                each.artifact_id
                for each in self._log.unresolved_at(scans.after.entry)
                if not each.undone_before(scans.after.number)
            ],
            in_between=OnDemand(partial(self._in_between, scans)),
            check_passed_before=OnDemand(lambda edge_id: edge_id in passed()),
            pending=OnDemand(lambda id_: self._pending(scans, pair, id_)),
            earlier_signals=OnDemand(self._earlier_signals),
            since_incident=OnDemand(partial(self._from_before_incident, scans.before, scans.after)),
            incident_damage=OnDemand(partial(self._from_before_incident, scans.before, scans.before)),
            first_seen=OnDemand(partial(self._first_seen, scans)),
            read_earlier=scans.last_reads.borrowed,
        )
        before = State(scans.before, scans.ledger) if scans.before else None
        pair: StatePair = StatePair(
            before, State(scans.after, scans.ledger), scans.index, scans.divergence, evidence
        )
        return pair

    def judge_of(self, pair: StatePair, *, consecutive: bool = True) -> PairJudge:
        return PairJudge(self.baselines, pair, self._log, self._pair_ending_with, consecutive)

    def notes(self) -> list[Limitation]:
        """What the answer had to do without, because it is damaged or ``gc`` removed it."""
        scans, removed = self._scans, self._history.entries.removed
        notes = list(dict.fromkeys(self._damage))
        notes += gap_notes(removed, scans.before.number if scans.before else 0, scans.after.number)
        notes += overlap_notes(scans.before, scans.after)
        if missed := self._missed | scans.last_reads.missed:
            message = f"`pipewhy gc` removed {scans_named(missed)}, which might have explained more."
            notes.append(Limitation(LimitationCode.HISTORY_REMOVED, message))
        if self._dropped:
            names = listing(self._nodes.names(sorted(self._dropped)).to_pylist(), 3)
            notes.append(Limitation(LimitationCode.ROWS_DROPPED, f"`pipewhy gc` removed rows of {names}."))
        return notes

    # Evidence about the two scans

    def _rows(self, scans: ScanPair, artifact_id: int, tolerance: float | None) -> RowChanges | None:
        assert scans.before is not None
        before = self._snapshot(scans.last_reads.borrowed.get(artifact_id, scans.before.number))
        assert before is not None
        try:
            rows = row_changes(scans.store, scans.ledger, before, scans.after, artifact_id, tolerance)
        except DamageError as error:
            name = self._nodes.name(artifact_id)
            self._damage.append(
                Limitation(LimitationCode.ROWS_DAMAGED, f"The rows of {name} were not compared. {error}")
            )
            return None
        if rows is None:
            with scans.store.read() as reader:
                if any(was_dropped(reader, side, artifact_id) for side in (before, scans.after)):
                    self._dropped.add(artifact_id)
        return rows

    def _replayed(self, scans: ScanPair, artifact_id: int) -> Replayed | None:
        record = scans.after.record(artifact_id)
        if not scans.before or not record.is_model or record.state != ReadState.COMPLETE:
            return None
        before = scans.last_reads.borrowed.get(artifact_id, scans.before.number)
        return self._replay(before, scans.after.number, artifact_id)

    def _passed_before(self, scans: ScanPair) -> set[int]:
        checked = (
            check_edges(scans.store, scans.before, scans.ledger, scans.index.graph) if scans.before else []
        )
        return {item.check.edge_id for item in checked if item.check.status is CheckStatus.PASS}

    # Evidence from other scans

    def _pending(self, scans: ScanPair, pair: StatePair, artifact_id: int) -> list[InputChange]:
        """The changes of a dataset's inputs, newest first, since it last changed or was rebuilt."""
        since = pair.was(artifact_id).settled_in
        return [
            InputChange(id_, scan, any(incident.unresolved for incident in self._log.covering(id_, scan)))
            for id_ in pair.inputs(artifact_id).tolist()
            if id_ != artifact_id
            # Over a range, an input may have changed and changed back.
            for last in [scans.before if scans.consecutive or pair.changed[id_] else scans.after]
            for scan in islice(self._changes(id_, last, since), MOST_EARLIER_SCANS)
        ]

    def _changes(self, artifact_id: int, snapshot: Snapshot | None, since: int) -> Iterator[int]:
        while snapshot and (scan := snapshot.record(artifact_id).changed_in) > since:
            yield scan
            snapshot = self._snapshot(scan - 1)

    def _earlier_signals(self, change: InputChange) -> Signals | None:
        if not (self._has(change.scan) and self._has_before(change.scan)):
            return None
        classifier: Classifier = self._classifier(change.scan)
        classifier.judge(change.input_id)
        return classifier.signals

    def _in_between(self, scans: ScanPair, artifact_id: int) -> Judged | None:
        """The last alarm in between, for a dataset that keeps its rows, unless it was restored since."""
        if scans.consecutive or scans.before is None:
            return None
        logic = State(scans.after, scans.ledger).logic(scans.after.record(artifact_id).logic_ids)
        if logic and not is_stateful(logic):
            return None
        for scan in islice(self._changes(artifact_id, scans.after, scans.before.number), MOST_EARLIER_SCANS):
            if self._has(scan) and self._has_before(scan):
                judged: Judged | None = self._classifier(scan).judge(artifact_id).get(artifact_id)
                if judged and Explanation.RESTORED in judged.verdict.explanations:
                    return None
                if judged and judged.verdict.role in ALARMING:
                    return judged
        return None

    def _from_before_incident(
        self, before: Snapshot | None, end: Snapshot | None, artifact_id: int
    ) -> StatePair | None:
        """None if there is no live incident, or the data from before it is gone."""
        since = before and self._log.troubled_since(artifact_id, before.entry)
        if (
            not since
            or not end
            or not self._has_before(since)
            or not (self._has(since - 1) or self._has(since))
        ):
            return None
        return self._earlier_pair(since - 1, end.number)

    def _first_seen(self, scans: ScanPair, artifact_id: int) -> int | None:
        assert scans.before is not None
        scan = scans.after.record(artifact_id).changed_in or scans.after.number
        while scan - 1 > scans.before.number:
            earlier = (self._snapshot(scan - 1) or scans.before).record(artifact_id).changed_in
            if earlier <= scans.before.number:
                return scan if self._has_before(scan) else None
            scan = earlier
        return scan

    # The scans that are still there

    def _pair_ending_with(self, scan: int) -> StatePair | None:
        first = self._history.before(scan)
        gone = first is None or any(first.number < each <= scan for each in self._history.entries.removed)
        try:
            return None if gone or scan not in self._numbers else self._earlier_pair(scan - 1, scan)
        except DamageError:
            return None

    def _load_pair(self, before: int, after: int) -> StatePair:
        entries = {entry.number: entry for entry in self._history.entries}
        first = entries.get(self._kept(before) or 0) or self._history.before(after)
        return self.states(pair_of(self._scans.store, self._history, first, entries[after]))

    def _snapshot(self, number: int) -> Snapshot | None:
        """That scan's or, if it is gone or damaged, the last one before it."""
        kept = self._kept(number)
        return None if kept is None else self._snapshots[kept]

    def _has_before(self, number: int) -> bool:
        """Whether the scan that this one was compared with is still there. A lost scan is passed over."""
        known = (*self._numbers, *self._history.entries.removed)
        return self._has(max((each for each in known if each < number), default=0))

    def _has(self, number: int) -> bool:
        if number in self._history.entries.removed:
            self._missed.add(number)
        return self._kept(number) == number

    def _kept(self, number: int) -> int | None:
        return next(filter(self._loads, reversed(self._numbers[: bisect_right(self._numbers, number)])), None)

    def _loads(self, number: int) -> bool:
        if number not in self._snapshots:
            try:
                self._snapshots[number] = self._history.snapshot(number, self._scans.ledger)
            except DamageError as error:
                message = f"Scan {number} might have explained more. {error}"
                self._damage.append(Limitation(LimitationCode.SNAPSHOT_DAMAGED, message))
                return False
        return True
