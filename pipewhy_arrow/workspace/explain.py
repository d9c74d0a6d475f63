"""``pipewhy explain``: from a number to the source rows and the edits that moved it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.findings.classifier import Classifier
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.rules import ALARMING
from pipewhy_arrow.history import backlog
from pipewhy_arrow.history.baselines import Baselines
from pipewhy_arrow.history.evidence import StoredEvidence
from pipewhy_arrow.history.pair import ScanPair, load_pair, pair_under
from pipewhy_arrow.history.scans import Selector, gap_notes, scans_named
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.replay.explain.attribution import Attribution, Replay
from pipewhy_arrow.replay.explain.changes import Changes, breaking_changes
from pipewhy_arrow.replay.explain.makeup import Makeup
from pipewhy_arrow.replay.explain.number import Number, number_of
from pipewhy_arrow.replay.explain.paths import path_of
from pipewhy_arrow.replay.explain.tables import Explained, listed_rows, made_of, moved_by
from pipewhy_arrow.replay.explain.timeline import Move, Timeline
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.replay.scans import Scan
from pipewhy_arrow.replay.session import ReplaySession
from pipewhy_arrow.schema.codes import CauseKind, Explanation, Outcome
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError, NotReplayableError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, with_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.explain import CAUSE_ROWS, CAUSES
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.schema.times import EPOCH
from pipewhy_arrow.store.statistics import nominal_times
from pipewhy_arrow.store.store import Store

_MOST_MOVES: Final = 30
_MOST_ROWS: Final = 10_000_000
"""The search for an entry point judges earlier scans until one of these two is reached."""
_HISTORY_SCANS: Final = 30
_RETAIN: Final = 'Set retain = "rows" for it in pipewhy.toml and scan again, or choose a scan with --after.'


def explain(
    root: Path,
    node: str,
    where: str | None,
    measure: str | None,
    before: Selector | None,
    after: Selector | None,
    rows: bool,
    history: bool = False,
) -> Answer:
    """It records nothing, and runs even where replay is turned off for ``why``."""
    config, store = load_config(root), Store(root)
    pair = load_pair(store, before, after, config)
    with ReplaySession(store, config.replay) as session:
        inquiry = _Inquiry(pair, config, session, node, where, measure)
        causes = inquiry.causes(ranged=before is not None)
        if history:
            inquiry.context["history"] = inquiry.history()
        batch = inquiry.rows(causes) if rows else inquiry.table(causes)
    unknown = any(each.row["kind"] is CauseKind.UNATTRIBUTED for each in causes)
    return Answer(batch, Outcome.INCONCLUSIVE if unknown else Outcome.CLEAR)


class _Inquiry:
    """One question. ``context`` and ``notes`` grow as it is answered."""

    def __init__(
        self,
        pair: ScanPair,
        config: Config,
        session: ReplaySession,
        node: str,
        where: str | None,
        measure: str | None,
    ) -> None:
        self._pair, self._config, self._session = pair, config, session
        with pair.store.read() as reader:
            self._log, self._parsed = reader.incident_log(), reader.parse_cache()
            self._marks = backlog.read_marks(reader)
        self._baselines = Baselines(pair)
        self._classifiers: dict[tuple[int, int], Classifier] = {}
        self._states = states = self._states_of(pair)
        self._replay = Replay(session.sandbox, states.evidence.parser, session.replayer(pair, states))
        self._node = states.directory.one(node)
        self._id, self._last = int(states.owners[self._node]), self._scan(pair.after.number)
        self._name = states.directory.short_name(self._id)
        try:
            table = self._last.input(self._id)
        except NotReplayableError as error:
            cause = in_words(error).replace(self._last.name(self._id), self._name)
            hint = _RETAIN if self._last.has(self._id) else "Scan again, or choose a scan with --after."
            raise InvalidInputError(
                f"Scan {self._last.number} cannot give the number: {cause}.", hint
            ) from None
        column = states.nodes.name(self._node) if self._node != self._id else None
        plain = Number(self._id, self._name.rpartition(".")[2])
        self._number = number_of(session.sandbox, plain, table, column, where, measure)
        self._timeline = Timeline(session.sandbox, self._replay.replayer, self._number)
        self.notes: list[Limitation] = []
        self.context: dict[str, Any] = {
            "node": states.directory.short_name(self._node),
            "dataset": self._last.name(self._id),
            "where": where,
            "measure": self._number.measure,
            "measure_given": measure is not None,
            "latest_snapshot": self._last.number,
            "latest_value": self._timeline.value(self._last),
        }

    # When

    def causes(self, *, ranged: bool) -> list[Explained]:
        first = self._scan(self._pair.before.number) if ranged and self._pair.before else None
        moves = self._timeline.moves(self._last, first.number if first else 0)
        if first:
            self._require(first)
            chosen = [self._attributed(move) for move in moves]
        else:
            chosen = self._most_telling(moves)
        if not self._timeline.matched and self.context["where"] is not None:
            raise NotFoundError(
                f"No row of {self._name} matches --where, in any retained scan that was compared.",
                f"Check the value and its case. `pipewhy sql --at {self._last.number}` can query the table.",
            )
        self._note_gaps(chosen, first)
        if not chosen:
            return self._makeup(first)
        start, end = (first, self._last) if first else (chosen[0].chain.before, chosen[0].chain.after)
        self._ends(start, end, moved=True)
        if any(each.sampled for each in chosen):
            message = "Many causes interact, so their shares are from a sample of orders. They still add up."
            self.notes.append(Limitation(LimitationCode.EFFECTS_SAMPLED, message))
        found = [self._named(each, step) for step in chosen for each in moved_by(step)]
        return sorted(found, key=lambda each: -abs(each.row["effect"]))

    def history(self) -> list[dict[str, Any]]:
        """The number in each recent scan that can give it, and at both ends of its move. Oldest first."""
        numbers = {self.context["before_snapshot"], self.context["after_snapshot"]} - {None}
        scan: Scan | None = self._last
        for _ in range(_HISTORY_SCANS):
            if scan:
                numbers.add(scan.number)
                scan = self._replay.replayer.scan(scan.number - 1)
        found = []
        for number in sorted(numbers):
            with suppress(NotReplayableError):
                found.append({"snapshot": number, "value": self._timeline.value(self._scan(number))})
        return found

    def _require(self, scan: Scan) -> None:
        try:
            self._timeline.value(scan)
        except NotReplayableError as error:
            raise InvalidInputError(
                f"Scan {scan.number} cannot give the number: {in_words(error)}.",
                "Choose a later scan with --before, or leave it out.",
            ) from None

    def _most_telling(self, moves: Iterator[Move]) -> list[Attribution]:
        """The last move that an entry point had a part in, or else the last of all."""
        if (last := next(moves, None)) is None:
            return []
        latest = self._attributed(last)
        if self._is_news(latest):
            return [latest]
        recording = self._config.incidents.recurrence_window is not None
        examined = backlog.examined_through(self._marks, backlog.EVERY_NODE, True, 2**62) * recording
        left = min(_MOST_MOVES, _MOST_ROWS // (latest.chain.row_count + 1))
        for move in moves:
            number = move.after.number
            if (
                not self._log.covering(self._id, number)
                and self._node not in self._log.of_scans(number, number)[0]
            ):
                if number <= examined:
                    continue
                if (left := left - 1) < 0:
                    message = f"It also moved in scan {number}, which was not searched. Name it with --after."
                    self.notes.append(Limitation(LimitationCode.SCANS_NOT_EXAMINED, message))
                    break
                judged = self._classifier(move.before, move.after).judge(self._id).values()
                if not any(each.verdict.role in ALARMING for each in judged):
                    continue
            if self._is_news(earlier := self._attributed(move)):
                return [earlier]
        return [latest]

    def _is_news(self, found: Attribution) -> bool:
        for cause in found.causes:
            if cause.effect and not cause.routine:
                if cause.kind is not CauseKind.UNATTRIBUTED:
                    return True
                judged = self._classifier(found.chain.before, found.chain.after).judge(cause.dataset_id)
                if any(each.verdict.role in ALARMING for each in judged.values()):
                    return True
        return False

    # What

    def _attributed(self, move: Move) -> Attribution:
        def breaking(artifact_id: int, changes: Changes) -> Mask:
            return self._breaking(move, artifact_id, changes)

        found = Attribution(self._replay, self._number, (move.before, move.after), move.values, breaking)
        # A model that caught up passes on changes from before, so the causes are looked for there.
        since = found.stale_since and self._replay.replayer.scan(found.stale_since)
        if since and since.number < move.before.number and since.has(self._id):
            moved = next(self._timeline.moves(move.before, since.number), None)
            if not moved and since.number not in self._timeline.unknown:
                return self._attributed(replace(move, before=since))
        return found

    def _breaking(self, move: Move, artifact_id: int, changes: Changes) -> Mask:
        classifier = self._classifier(move.before, move.after)
        judged = classifier.judge(artifact_id).get(artifact_id)
        verdict = judged and judged.verdict
        if verdict and (verdict.role in ALARMING or Explanation.RESTORED in verdict.explanations):
            rows = classifier.pair.rows(artifact_id)
            changes.whole = rows.diff if rows else None
            return breaking_changes(classifier.pair, artifact_id, changes)
        return np.zeros(changes.count, np.bool_)

    def _makeup(self, first: Scan | None) -> list[Explained]:
        value = self._timeline.value(self._last)
        still = Attribution(
            self._replay, self._number, (self._last, self._last), (value, value), lambda *_: np.zeros(0, bool)
        )
        makeup = Makeup(still)
        earlier = (
            each for each in [first, self._replay.replayer.checker.previous(self._last, self._id)] if each
        )
        self._ends(
            next((s for s in earlier if s.number not in self._timeline.unknown), None),
            self._last,
            moved=False,
        )
        self.context["neighbours_value"] = makeup.neighbours and makeup.neighbours.typical
        return [self._named(each, still) for each in made_of(still, makeup)]

    def _scan(self, number: int) -> Scan:
        scan = self._replay.replayer.scan(number)
        assert scan is not None
        return scan

    def _states_of(self, pair: ScanPair) -> StatePair:
        def verdict(*which: int) -> Any:
            return self._replay.replayer.verdict(*which)

        return StoredEvidence(pair, self._config, self._log, self._parsed, verdict, self._baselines).states(
            pair
        )

    def _classifier(self, before: Scan, after: Scan) -> Classifier:
        """Every pair is under one ledger, so that a dataset keeps its ID."""
        if (key := (before.number, after.number)) not in self._classifiers:
            pair, states = self._pair, self._states
            if key != (pair.before and pair.before.number, pair.after.number):
                later = pair.history.state(after.number, pair.ledger).snapshot
                states = self._states_of(
                    pair_under(pair.store, pair.history, before.snapshot, later, pair.ledger, pair.index)
                )
            self._classifiers[key] = Classifier(states)
        return self._classifiers[key]

    # The answer

    def _ends(self, start: Scan | None, end: Scan, *, moved: bool) -> None:
        with self._pair.store.read() as reader:
            nominal = nominal_times(reader).get(end.number)
        self.context |= {
            "moved": moved,
            "before_snapshot": start and start.number,
            "after_snapshot": end.number,
            "after_time": datetime.fromtimestamp(end.snapshot.entry.finished_at_ns / 1e9, UTC).isoformat(),
            "nominal_time": None
            if nominal is None
            else (EPOCH + timedelta(microseconds=nominal)).isoformat(),
            "before_value": self._timeline.value(start) if start else None,
            "after_value": self._timeline.value(end),
        }

    def _note_gaps(self, chosen: Sequence[Attribution], first: Scan | None) -> None:
        start = first.number if first else chosen[0].chain.before.number if chosen else 0
        unknown = {scan: cause for scan, cause in self._timeline.unknown.items() if scan > start}
        for cause in dict.fromkeys(unknown.values()):
            scans = scans_named([scan for scan in unknown if unknown[scan] == cause])
            self.notes.append(
                Limitation(LimitationCode.NUMBER_UNKNOWN, f"It is not known in {scans}: {cause}.")
            )
        self.notes += gap_notes(self._pair.history.entries.removed, start, self._last.number)

    def _named(self, found: Explained, of: Attribution) -> Explained:
        id_, scan = found.row["artifact_id"], found.row["snapshot"]
        incidents = self._log.of_scans(scan, scan)[0] if "effect" in found.row else {}
        own = (n for n in incidents.values() if self._log.incidents[n].artifact_id == id_)
        names = {
            "dataset": self._last.name(id_),
            "short_name": self._states.directory.short_name(id_),
            "incident_id": None if found.row.get("routine") else next(own, None),
            "path": path_of(self._states, of.chain, id_, found.columns, self._node),
        }
        return replace(found, row={"routine": False, "samples": ()} | found.row | names)

    def _limits(self, causes: Sequence[Explained]) -> list[Limitation]:
        found = [
            Limitation(
                LimitationCode.EFFECT_UNATTRIBUTED,
                f"The answer reaches as far up as {each.row['short_name']}: {each.row['detail']}.",
            )
            for each in causes
            if each.row["kind"] is CauseKind.UNATTRIBUTED
        ]
        if wide := [each.row["short_name"] for each in causes if not each.narrowed]:
            message = f"Some of the listed rows of {listing(wide)} may not reach it: the SQL does not tell."
            found.append(Limitation(LimitationCode.ROWS_NOT_NARROWED, message))
        return list(dict.fromkeys(chain(found, self.notes)))

    def table(self, causes: Sequence[Explained]) -> pa.RecordBatch:
        return CAUSES.from_rows([each.row for each in causes], self.context, self._limits(causes))

    def rows(self, causes: Sequence[Explained]) -> pa.RecordBatch:
        if whole := [
            c.row["short_name"] for c in causes if c.row["kind"] is CauseKind.SOURCE_ROWS and not c.listed
        ]:
            message = f"The rows of {listing(whole)} are not listed: it could only be put back whole."
            self.notes.append(Limitation(LimitationCode.ROWS_UNKNOWN, message))
        columns, owners = listed_rows(causes, moved=self.context["moved"])
        table = self.table(causes).take(owners)
        columns |= {name: table[name] for name in ("dataset", "snapshot", "routine")}
        columns["cause"] = pa.array(owners)
        fields = [
            field.with_type(columns[field.name].type) if pa.types.is_struct(field.type) else field
            for field in CAUSE_ROWS.schema
        ]
        batch = pa.record_batch([columns[f.name].cast(f.type) for f in fields], schema=pa.schema(fields))
        tables = [
            {"short_name": each.row["short_name"], "key": diff.key, "columns": diff.after.schema.names}
            if (diff := each.listed and each.listed())
            else None
            for each in causes
        ]
        return with_metadata(batch, CAUSE_ROWS.kind, self.context | {"causes": tables}, self._limits(causes))
