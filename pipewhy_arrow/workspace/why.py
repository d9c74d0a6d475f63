"""``pipewhy why``: where the changes between scans entered."""

from collections.abc import MutableMapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.findings.classifier import Classifier
from pipewhy_arrow.findings.judged import Judged
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.table import Findings, findings
from pipewhy_arrow.history import backlog
from pipewhy_arrow.history.answers import remember_answer, remembered_answer
from pipewhy_arrow.history.baselines import Baselines
from pipewhy_arrow.history.edge_checks import unmatched_rows
from pipewhy_arrow.history.episodes import rank, register
from pipewhy_arrow.history.evidence import StoredEvidence
from pipewhy_arrow.history.incidents import NO_WINDOW
from pipewhy_arrow.history.outbox import change_outbox, unposted
from pipewhy_arrow.history.pair import ScanPair, load_pair, pair_of
from pipewhy_arrow.history.scans import Selector
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.incidents.recording import announced, record_incidents
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.lineage.evidence import evidence_batch
from pipewhy_arrow.lineage.impact import impact
from pipewhy_arrow.lineage.ranking import EarliestResult
from pipewhy_arrow.replay.session import ReplaySession
from pipewhy_arrow.schema.codes import Explanation, IncidentAction, Outcome, Role
from pipewhy_arrow.schema.errors import DamageError, InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, noted, read_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.findings import context_table, limitations_table
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.store.store import Store, writable_copy
from pipewhy_arrow.store.writer import Writer

_FAIL_ON: Final = ("entry-point", "open", "unverified")
_RANGE: Final = Limitation(
    LimitationCode.NOT_RECORDED, "No incident is recorded, because the scans are not consecutive."
)


@dataclass(frozen=True, eq=False)
class Classified:
    """One pair of scans, judged. ``episodes`` gains the registry's tables once it is recorded."""

    pair: ScanPair
    states: StatePair
    judged: dict[int, Judged]
    found: Findings
    ranking: EarliestResult
    notes: list[Limitation]
    episodes: list[pa.RecordBatch] = field(default_factory=list)

    @property
    def alarms(self) -> bool:
        return self.found.outcome is Outcome.FOUND


def classify(
    pair: ScanPair,
    config: Config,
    log: IncidentLog,
    parsed: MutableMapping[str, bytes],
    focus: int | None,
    replay: ReplaySession,
    baselines: Baselines,
) -> Classified:
    """Judge one pair of scans. Every scan that ``why`` examines goes through here."""
    evidence = StoredEvidence(
        pair, config, log, parsed, lambda *which: replay.verdict(pair, states, *which), baselines
    )
    states: StatePair = evidence.states(pair)
    with replay.running_ahead(pair, states):
        judged = Classifier(states).judge()
    found = findings(states, judged, focus)
    ranking = rank(pair.divergence, pair.after, config.incidents.clock_domain)
    return Classified(pair, states, judged, found, ranking, evidence.notes())


def why(
    root: Path,
    node: str | None = None,
    before: Selector | None = None,
    after: Selector | None = None,
    record: bool = True,
    fail_on: str = "entry-point",
    against: Sequence[Path] = (),
) -> Answer:
    """Compare, judge each change, record incidents, and keep the tables behind the answer for the views.

    With no scan named, it first examines the scans that no ``why`` has. The answer is then about the
    newest scan with an entry point, and gains the entry points of the others. ``against`` changes the
    findings alone: incidents and the other tables stay about our own graph.
    """
    if fail_on not in _FAIL_ON:
        raise InvalidInputError(f"fail_on cannot be {fail_on!r}.", f"It can be {', '.join(_FAIL_ON)}.")
    with nullcontext() if record else writable_copy(root), ExitStack() as stack:
        config, store = load_config(root), Store(root)
        pair = load_pair(store, before, after, config)
        others = None
        if against:
            from pipewhy_arrow.bundles.crossing.against import OtherTeams

            others = OtherTeams(root, against, pair)
        focus = None if node is None else Directory(Nodes(pair.ledger), pair.after).one(node)
        catch_up = before is None and after is None
        question = config, focus, record, fail_on, catch_up
        if not against and (known := remembered_answer(pair, question)):
            return _notified(known, root, config) if record else known
        replay = stack.enter_context(ReplaySession(store, config.replay))
        run = _Examination(pair, config, focus, record, catch_up, replay)
        run.examine_earlier()
        last = classify(pair, config, run.log, run.parsed, focus, replay, run.baselines)
        shown = last if last.alarms else run.alarming or last
        shown = replace(shown, found=replay.with_effects(shown.found, shown.pair, shown.states))
        tables = _tables(shown)

        with store.edit() as writer:
            if run.records(pair):
                run.record(writer, last)
            run.keep_changes(last)
            answer = run.answer(shown, fail_on)
            batch = others.continued(answer.batch, shown.pair) if others else answer.batch
            batch = backlog.with_rows(batch, run.carried(shown, answer.batch))
            tables += shown.episodes
            metadata = [read_metadata(table.schema) for table in [batch, *tables]]
            tables += [batch, context_table(metadata), limitations_table(metadata)]
            backlog.keep_mark(writer, run.mark())
            ends = _ends(shown.pair)
            writer.add_result(ends["before_snapshot"], ends["after_snapshot"], tables)
            replay.outcomes.keep(writer)
            run.baselines.loads.keep(writer)
            if not against:
                remember_answer(writer, pair, question, run.parsed)
            if len(run.parsed) > run.parsed_before:
                writer.keep_parse_cache(run.parsed)
    answer = Answer(batch, answer.exit_code)
    return _notified(answer, root, config) if record else answer


def _notified(answer: Answer, root: Path, config: Config) -> Answer:
    """Post the incidents that wait for it. If that fails, the answer gains only a limitation."""
    if not config.notify.webhook:
        return answer
    with Store(root).read() as reader:
        waiting = unposted(reader)
    if not waiting:
        return answer
    from pipewhy_arrow.bundles.notify import notify

    failure = notify(root, config.notify, waiting)
    return Answer(noted(answer.batch, failure), answer.exit_code) if failure else answer


class _Examination:
    """What one ``why`` has found so far, on its way through the scans that lead up to ``pair``."""

    def __init__(
        self,
        pair: ScanPair,
        config: Config,
        focus: int | None,
        record: bool,
        catch_up: bool,
        replay: ReplaySession,
    ) -> None:
        self._replay, self.baselines = replay, Baselines(pair)
        self._pair, self._config, self._focus, self._record = pair, config, focus, record
        self._catch_up, self._node = catch_up, backlog.EVERY_NODE if focus is None else focus
        with pair.store.read() as reader:
            self._stored_log, self.parsed = reader.incident_log(), reader.parse_cache()
            marks = backlog.read_marks(reader)
        self.parsed_before = len(self.parsed)
        self.log = self._stored_log
        """The incidents as they would be if every scan so far had been recorded."""
        self.alarming: Classified | None = None
        """The newest earlier scan with an entry point."""
        self._since = backlog.examined_through(marks, self._node, record, pair.after.number)
        self._changes: dict[int, list[backlog.Row]] = {}
        self._entered: list[dict[str, Any]] = []
        self._unexamined: list[Limitation] = []

    def examine_earlier(self) -> None:
        """Oldest first, because a scan's incidents decide what counts as a repair in the next."""
        history, last = self._pair.history, self._pair.after.number
        waiting = [
            each for each in history.entries[1:] if self._catch_up and self._since < each.number < last
        ]
        oldest = history.entries[0].number
        if self._catch_up and self._since < oldest and min(history.entries.removed, default=oldest) < oldest:
            message = (
                f"`pipewhy gc` removed the scans before scan {oldest} before `why` had examined them all."
            )
            self._unexamined.append(Limitation(LimitationCode.SCANS_NOT_EXAMINED, message))
        if skipped := waiting[: 1 - backlog.MOST_SCANS]:
            start = history.before(skipped[0].number) or skipped[0]
            self._unexamined.append(backlog.skipped_note([each.number for each in skipped], start.number))
        for entry in waiting[len(skipped) :]:
            try:
                self._examine(pair_of(self._pair.store, history, history.before(entry.number), entry))
            except DamageError as error:
                message = f"Scan {entry.number} was not examined. {error}"
                self._unexamined.append(Limitation(LimitationCode.SNAPSHOT_DAMAGED, message))

    def _examine(self, pair: ScanPair) -> None:
        # The node that was asked about may be younger than this scan.
        known = self._focus is None or self._focus < len(Nodes(pair.ledger).kinds)
        scan = classify(
            pair,
            self._config,
            self.log,
            self.parsed,
            self._focus if known else None,
            self._replay,
            self.baselines,
        )
        if self.records(pair):
            with pair.store.edit() as writer:
                self.record(writer, scan)
        elif pair.consecutive:
            no_episodes = np.zeros(len(pair.divergence.batch), np.uint64)
            self.log = record_incidents(self.log, scan.states, scan.judged, "", no_episodes)
        if known:
            self.keep_changes(scan)
            self.alarming = scan if scan.alarms else self.alarming

    def records(self, pair: ScanPair) -> bool:
        return self._record and pair.consecutive and self._config.incidents.recurrence_window is not None

    def record(self, writer: Writer, scan: Classified) -> None:
        update = register(writer, scan.ranking, self._config.incidents)
        earlier = writer.incident_log()
        self.log = self._stored_log = record_incidents(
            earlier, scan.states, scan.judged, update.registry_id, update.episode_ids
        )
        writer.keep_incident_log(self.log)
        if self._config.notify.webhook and (new := announced(earlier, self.log, scan.states)):
            change_outbox(writer, add=new)
        scan.episodes.extend(update.tables)

    def keep_changes(self, scan: Classified) -> None:
        """Only rows are kept of each scan, so that memory does not grow with their number."""
        number = scan.pair.after.number
        if scan.alarms:
            self._entered.append(_ends(scan.pair))
        if self._entered and self._entered[0]["after_snapshot"] < self._pair.after.number:
            incident_ids, _ = self._stored_log.of_scans(number, number)
            self._changes[number] = backlog.changes_in(scan.found.batch(incident_ids, {}), number)

    def carried(self, shown: Classified, batch: pa.RecordBatch) -> dict[int, backlog.Row]:
        newest_first = reversed(self._other_scans(shown))
        return backlog.carried_rows(batch, [self._changes[each["after_snapshot"]] for each in newest_first])

    def _other_scans(self, shown: Classified) -> list[dict[str, Any]]:
        return [each for each in self._entered if each != _ends(shown.pair)]

    def mark(self) -> backlog.Mark | None:
        """Asked again, ``why`` starts at the first scan that had something to report."""
        pair = self._pair
        if not pair.before or not (
            self._catch_up or (pair.consecutive and pair.before.number <= self._since)
        ):
            return None
        since = self._entered[0]["before_snapshot"] if self._entered else pair.before.number
        return backlog.Mark(
            self._node, self._record, self._since if self._unexamined else since, pair.after.number
        )

    def answer(self, shown: Classified, fail_on: str) -> Answer:
        pair, found, log, others = shown.pair, shown.found, self._stored_log, self._other_scans(shown)
        first = pair.before.number + 1 if pair.before else pair.after.number
        incident_ids, new = log.of_scans(first, pair.after.number)
        scans = [each["after_snapshot"] for each in others]
        context: dict[str, Any] = {
            **_ends(pair),
            "consecutive": pair.consecutive,
            "new_incidents": [id_ for n in scans for id_ in log.of_scans(n, n)[1]] + new * pair.consecutive,
            "latest": pair.latest,
            "last_snapshot": pair.history.last.number,
        }
        notes = [*self._unexamined, *shown.notes, *self._why_unrecorded(pair)]
        if self._changes:
            context |= {"examined_to": self._pair.after.number, "other_scans": others}
            notes.insert(0, backlog.backlog_note(self._changes, self._pair.after.number))
        if not pair.consecutive:
            # Within a range, an entry point may also have been below another's incident.
            entries = set(found.scope.entry_ids.tolist())
            sightings = log.first_sightings(first, pair.after.number)
            own = {id_: sightings[id_] for id_ in sorted(entries & sightings.keys())}
            hidden = {number for id_, number in incident_ids.items() if id_ in found.scope.judged}
            incident_ids = {id_: number for id_, number in incident_ids.items() if id_ not in entries}
            incident_ids |= {id_: number for id_, (_, number) in own.items()}
            context["first_sightings"] = [{"incident_id": n, "snapshot": scan} for scan, n in own.values()]
            if len({scan for scan, _ in own.values()}) > 1:
                known = [each for each in found.limitations if each.code != LimitationCode.ORDER_UNKNOWN]
                found = replace(found, limitations=known)
            if hidden := hidden - {number for _, number in own.values()}:
                numbers = listing(sorted(map(str, hidden)))
                message = f"Only the two ends are compared. Scans between them recorded incident {numbers}."
                notes.insert(0, Limitation(LimitationCode.INCIDENTS_IN_RANGE, message))
        outcome = Outcome.INCONCLUSIVE if self._unexamined and not shown.alarms else found.outcome
        if (
            fail_on == "unverified"
            and outcome is Outcome.CLEAR
            and found.context["roles"].get(Role.UNVERIFIED)
        ):
            outcome = Outcome.INCONCLUSIVE
        if still_open := _still_open(log, shown, self._focus):
            context["still_open"] = still_open
        if fail_on == "open":
            context["open_incidents"] = [
                id_ for id_, incident in log.incidents.items() if incident.unresolved
            ]
            outcome = Outcome.FOUND if context["open_incidents"] else outcome
        return Answer(found.batch(incident_ids, context | {"outcome": outcome.name}, *notes), outcome)

    def _why_unrecorded(self, pair: ScanPair) -> list[Limitation]:
        if not self._record:
            return []
        if pair.before and not pair.consecutive:
            return [_RANGE]
        return [NO_WINDOW] if self._config.incidents.recurrence_window is None else []


def _still_open(log: IncidentLog, scan: Classified, focus: int | None) -> list[dict[str, Any]]:
    """The unresolved incidents of earlier scans, at or above the node, that this scan does not report."""
    states, number = scan.states, scan.pair.after.number
    relevant = scan.found.scope.shown if focus is None else states.upstream(int(states.owners[focus]))
    found = []
    for incident in log.incidents.values():
        id_, last = incident.artifact_id, incident.sightings[-1]["snapshot"]
        if incident.unresolved and last < number and id_ not in scan.found.scope.entry_ids and relevant[id_]:
            undone = any(last < each["snapshot"] <= number for each in incident.did(IncidentAction.RESTORED))
            found.append(
                {
                    "incident_id": incident.incident_id,
                    "artifact_id": str(id_),
                    "snapshot": last,
                    "restored": undone,
                    "resumed": undone and Explanation.NOT_REFRESHED in incident.sightings[-1]["explanations"],
                }
            )
    return found


def _ends(pair: ScanPair) -> dict[str, Any]:
    return {"before_snapshot": pair.before and pair.before.number, "after_snapshot": pair.after.number}


def _tables(scan: Classified) -> list[pa.RecordBatch]:
    index, divergence, ranking = scan.pair.index, scan.pair.divergence, scan.ranking
    return [
        divergence.comparison.batch,
        divergence.batch,
        divergence.checks_batch,
        divergence.support,
        evidence_batch([check.evidence for check in divergence.checks if check.evidence]),
        unmatched_rows(scan.pair.checked),
        ranking.batch,
        *([ranking.windows.batch] if ranking.windows else []),
        impact(index, scan.found.scope.entry_ids.astype(np.uint64), divergence).batch,
        index.graph.batch,
        index.csr_offsets,
        index.csr_edges,
    ]
