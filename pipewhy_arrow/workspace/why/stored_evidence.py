"""Hands ``explain`` its evidence from the store, on demand and once."""

from bisect import bisect_right
from collections.abc import MutableMapping
from functools import cache

from msgspec.structs import replace

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.explain.case import Case
from pipewhy_arrow.explain.row_changes import RowChanges
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.ledger.identity.stitched_snapshot import stitched
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.check_codes import CheckStatus
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.listing import listing
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.store.removed import was_dropped
from pipewhy_arrow.workspace.config.dataset_settings import DatasetSettings, settings_for
from pipewhy_arrow.workspace.config.sections import Config
from pipewhy_arrow.workspace.snapshots import gap_notes, overlap_notes, scans_named
from pipewhy_arrow.workspace.why.edge_checks import check_edges
from pipewhy_arrow.workspace.why.pair import SnapshotPair, load_pair
from pipewhy_arrow.workspace.why.row_evidence import row_changes


class StoredEvidence:
    """The ``Archive`` of one ``why``, which is about ``pair``."""

    def __init__(
        self, pair: SnapshotPair, config: Config, log: IncidentLog, parsed: MutableMapping[str, bytes]
    ) -> None:
        sections = {pair.ledger.eraser(title): section for title, section in config.datasets.items()}
        self._store, self._config, self._log = pair.store, replace(config, datasets=sections), log
        scanned = [id_ for id_, row in pair.after.by_dataset.items() if row["source_id"] is not None]
        self._names = NameIndex(Nodes(pair.ledger).names(scanned).to_pylist())
        self._snapshots = {snapshot.number: snapshot for snapshot in (pair.before, pair.after) if snapshot}
        self._pair, self._ledger = pair, pair.ledger
        self._numbers = [entry.number for entry in pair.entries]
        self._damage: list[Limitation] = []
        self._missed: set[int] = set()
        self._dropped: set[int] = set()
        self.parser = Parser(parsed)
        self.expectation = cache(self._expectation)
        self.case = cache(self._case)
        self.rows = cache(self._rows)
        self.passed_before = cache(self._passed_before)

    def open(self, pair: SnapshotPair) -> Case:
        return Case(
            pair.before,
            pair.after,
            pair.consecutive,
            pair.baseline,
            pair.ledger,
            pair.index,
            pair.divergence,
            self,
        )

    def notes(self) -> list[Limitation]:
        """What the answer had to do without, because it is damaged or ``gc`` removed it."""
        pair, removed = self._pair, self._pair.entries.removed
        notes = list(dict.fromkeys(self._damage))
        notes += gap_notes(removed, pair.before.number if pair.before else 0, pair.after.number)
        notes += overlap_notes(pair.before, pair.after)
        if missed := self._missed | (removed.keys() & pair.baseline.missed):
            message = f"`pipewhy gc` removed {scans_named(missed)}, which might have explained more."
            notes.append(Limitation("HISTORY_REMOVED", message))
        if self._dropped:
            names = listing(Nodes(self._ledger).names(sorted(self._dropped)).to_pylist(), 3)
            notes.append(Limitation("ROWS_DROPPED", f"`pipewhy gc` removed rows of {names}."))
        return notes

    def snapshot(self, number: int) -> Snapshot | None:
        """That scan's or, if it is gone or damaged, the last one before it."""
        kept = self._kept(number)
        return None if kept is None else self._snapshots[kept]

    def in_open_incident(self, artifact_id: int, number: int) -> bool:
        return any(incident.unresolved for incident in self._log.covering(artifact_id, number))

    def troubled_since(self, artifact_id: int, before: Snapshot) -> int | None:
        """None also if the data from before the trouble is gone, since nothing can be compared with it."""
        since = self._log.troubled_since(artifact_id, before.entry)
        if since is None or not self.has_before(since):
            return None
        return since if self.has(since - 1) or self.has(since) else None

    def has_before(self, number: int) -> bool:
        """No scan was compared with a lost one, so those are passed over."""
        known = (*self._numbers, *self._pair.entries.removed)
        return self.has(max((each for each in known if each < number), default=0))

    def has(self, number: int) -> bool:
        if number in self._pair.entries.removed:
            self._missed.add(number)
        return self._kept(number) == number

    def _kept(self, number: int) -> int | None:
        return next(filter(self._loads, reversed(self._numbers[: bisect_right(self._numbers, number)])), None)

    def _loads(self, number: int) -> bool:
        if number not in self._snapshots:
            try:
                with self._store.read() as reader:
                    self._snapshots[number] = stitched(reader.snapshot(number), self._ledger)
            except DamageError as error:
                message = f"Scan {number} might have explained more. {error}"
                self._damage.append(Limitation("SNAPSHOT_DAMAGED", message))
                return False
        return True

    def _expectation(self, name: str) -> DatasetSettings:
        return settings_for(self._config, name, self._names)

    def _case(self, before: int, after: int) -> Case:
        return self.open(load_pair(self._store, self._kept(before), after, beside=self._pair))

    def _rows(self, case: Case, artifact_id: int) -> RowChanges | None:
        assert case.before is not None
        before = self.snapshot(case.baseline.borrowed.get(artifact_id, case.before.number))
        tolerance = case.expectation(artifact_id).float_tolerance
        assert before is not None
        try:
            rows = row_changes(self._store, case.ledger, before, case.after, artifact_id, tolerance)
        except DamageError as error:
            name = case.nodes.name(artifact_id)
            self._damage.append(Limitation("ROWS_DAMAGED", f"The rows of {name} were not compared. {error}"))
            return None
        if rows is None:
            with self._store.read() as reader:
                if any(was_dropped(reader, side, artifact_id) for side in (before, case.after)):
                    self._dropped.add(artifact_id)
        return rows

    def _passed_before(self, case: Case) -> set[int]:
        checked = check_edges(self._store, case.before, case.ledger, case.index.graph) if case.before else []
        return {item.check.edge_id for item in checked if item.check.status is CheckStatus.PASS}
