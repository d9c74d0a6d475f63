"""Measure the changes that no ``why`` has, for the commands that show statistics or delete rows.

A scan takes only counts and sums. The statistics of retained rows are measured once, by the first ``why``,
``baseline`` or ``gc`` that needs them. That includes the scans of an earlier release.
"""

from contextlib import suppress

from pipewhy_arrow.baselines.loads import Past
from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.findings.replayed import Replayed
from pipewhy_arrow.history.evidence import StoredEvidence
from pipewhy_arrow.history.pair import load_pair
from pipewhy_arrow.history.statistics import StoredLoads
from pipewhy_arrow.schema.codes import ReplayStatus
from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.store.store import Store


class Measurer:
    """Works up to the last scan. Raises ``NotFoundError`` if there is none."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store, scans = store, load_pair(store, config=config)
        with store.read() as reader:
            log, parsed = reader.incident_log(), reader.parse_cache()
        evidence = StoredEvidence(scans, config, log, parsed, lambda *_: Replayed(ReplayStatus.UNVERIFIED))
        self.pair = evidence.states(scans)
        self._judge, self.loads = evidence.judge_of(self.pair), evidence.baselines.loads

    def past(self, artifact_id: int) -> Past:
        """All that the dataset's next change will be judged by."""
        return self._judge.past_so_far(artifact_id)

    def measure_all(self) -> StoredLoads:
        for id_, record in self.pair.after.snapshot.records.items():
            if record.changed_in and self.pair.expectation(id_).expect not in ("same", "any"):
                self.past(id_)
        return self.loads

    def keep(self) -> None:
        """It only saves later work, so a store that cannot be written to does without."""
        if self.loads.has_new:
            with suppress(StoreError), self._store.edit() as writer:
                self.loads.keep(writer)
