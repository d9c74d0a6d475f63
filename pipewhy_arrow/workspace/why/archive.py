"""Hands ``explain`` its evidence from the store, on demand and once."""

from collections.abc import MutableMapping
from functools import cache, cached_property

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
from pipewhy_arrow.workspace.config.dataset_settings import DatasetSettings, settings_for
from pipewhy_arrow.workspace.config.sections import Config
from pipewhy_arrow.workspace.why.edge_checks import check_edges
from pipewhy_arrow.workspace.why.pair import SnapshotPair, load_pair
from pipewhy_arrow.workspace.why.row_evidence import row_changes


class StoredArchive:
    """The ``Archive`` of one ``why``, which is about ``pair``."""

    def __init__(
        self, pair: SnapshotPair, config: Config, log: IncidentLog, parsed: MutableMapping[str, bytes]
    ) -> None:
        sections = {pair.ledger.eraser(title): section for title, section in config.datasets.items()}
        self._store, self._config, self._log = pair.store, replace(config, datasets=sections), log
        scanned = [id_ for id_, row in pair.after.by_dataset.items() if row["source_id"] is not None]
        self._names = NameIndex(Nodes(pair.ledger).names(scanned).to_pylist())
        self._snapshots = {snapshot.number: snapshot for snapshot in (pair.before, pair.after) if snapshot}
        self._ledger = pair.ledger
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

    def snapshot(self, number: int) -> Snapshot:
        """That scan's or, if it is lost, the last one before it, with which the next was compared."""
        number = self._kept(number)
        if number not in self._snapshots:
            with self._store.read() as reader:
                self._snapshots[number] = stitched(reader.snapshot(number), self._ledger)
        return self._snapshots[number]

    def in_open_incident(self, artifact_id: int, number: int) -> bool:
        return any(incident.unresolved for incident in self._log.covering(artifact_id, number))

    def troubled_since(self, artifact_id: int, before: Snapshot) -> int | None:
        """None also if the data from before the trouble is lost, since nothing can be compared with it."""
        since = self._log.troubled_since(artifact_id, before.entry)
        return None if since is None or self._numbers.isdisjoint([since - 1, since]) else since

    @cached_property
    def _numbers(self) -> set[int]:
        with self._store.read() as reader:
            return {entry.number for entry in reader.entries()}

    def _kept(self, number: int) -> int:
        return number if number in self._numbers else max(kept for kept in self._numbers if kept < number)

    def _expectation(self, name: str) -> DatasetSettings:
        return settings_for(self._config, name, self._names)

    def _case(self, before: int, after: int) -> Case:
        return self.open(load_pair(self._store, self._kept(before), after))

    def _rows(self, case: Case, artifact_id: int) -> RowChanges | None:
        assert case.before is not None
        before = self.snapshot(case.baseline.borrowed.get(artifact_id, case.before.number))
        tolerance = case.expectation(artifact_id).float_tolerance
        return row_changes(self._store, case.ledger, before, case.after, artifact_id, tolerance)

    def _passed_before(self, case: Case) -> set[int]:
        checked = check_edges(self._store, case.before, case.ledger, case.index.graph) if case.before else []
        return {item.check.edge_id for item in checked if item.check.status is CheckStatus.PASS}
