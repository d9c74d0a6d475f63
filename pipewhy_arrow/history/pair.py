"""Two scans of one workspace, with the lineage of the later one, and their comparison."""

import time
from dataclasses import dataclass
from functools import cached_property

from pipewhy_arrow.capture.snapshot import Snapshot, SnapshotEntry
from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.history.declarations import with_declarations
from pipewhy_arrow.history.edge_checks import Checked, check_edges
from pipewhy_arrow.history.scans import Selector, select
from pipewhy_arrow.history.snapshots import History, LastReads
from pipewhy_arrow.history.text_forms import without_respelling
from pipewhy_arrow.history.text_numbers import comparable_reads
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.lineage.candidates import DivergenceResult, divergence_candidates
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.store.store import Store


@dataclass(frozen=True, eq=False)
class ScanPair:
    """``ledger`` and ``index`` are as of ``after``. ``before`` is None if that is the first scan."""

    store: Store
    history: History
    before: Snapshot | None
    after: Snapshot
    last_reads: LastReads
    ledger: Ledger
    index: LineageIndex

    @property
    def latest(self) -> bool:
        return self.after.number == self.history.last.number

    @cached_property
    def consecutive(self) -> bool:
        """Whether no scan lies between the two, not even one that ``gc`` removed."""
        entries = self.history.entries
        numbers = [*(entry.number for entry in entries), *entries.removed]
        first, last = self.before.number if self.before else 0, self.after.number
        return self.before is not None and not any(first < number < last for number in numbers)

    @cached_property
    def checked(self) -> list[Checked]:
        return check_edges(self.store, self.after, self.ledger, self.index.graph)

    @cached_property
    def divergence(self) -> DivergenceResult:
        """The candidates, with every check that the lineage declares."""
        checks = [item.check for item in self.checked]
        return divergence_candidates(
            self.index, self.last_reads.observations, self.after.observations, checks
        )


def load_pair(
    store: Store, before: Selector | None = None, after: Selector | None = None, config: Config | None = None
) -> ScanPair:
    """By default ``after`` is the last scan, and ``before`` is the one before ``after``.

    With a ``config``, its declarations count although no scan has recorded them yet.
    """
    with store.read() as reader:
        ledger = reader.ledger()
        history = History(reader, with_declarations(ledger, config, time.time_ns()) if config else ledger)
        last = history.last
        last = last if after is None else select(history.entries, after)
        first = history.before(last.number) if before is None else select(history.entries, before)
        if first and first.number >= last.number:
            raise InvalidInputError(
                f"Scan {first.number} is not earlier than scan {last.number}.",
                "Give --before the earlier one. List them with `pipewhy snapshots`.",
            )
        return pair_of(store, history, first, last)


def pair_of(store: Store, history: History, first: SnapshotEntry | None, last: SnapshotEntry) -> ScanPair:
    ledger = history.ledger_of(last)
    before = history.snapshot(first.number, ledger) if first else None
    after = history.state(last.number, ledger).snapshot
    valid_at = None if last == history.last else last.finished_at_ns // 1000
    index = LineageIndex(project(ledger, history.namespace, after.lineage_failures, valid_at=valid_at))
    return pair_under(store, history, before, after, ledger, index)


def pair_under(
    store: Store,
    history: History,
    before: Snapshot | None,
    after: Snapshot,
    ledger: Ledger,
    index: LineageIndex,
) -> ScanPair:
    """Two scans under a lineage that need not be their own."""
    last_reads = comparable_reads(store, history, before, after.observations, ledger)
    if before:
        last_reads = without_respelling(store, ledger, before, after, last_reads)
    return ScanPair(store, history, before, after, last_reads, ledger, index)
