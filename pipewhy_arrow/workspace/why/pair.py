"""Load two snapshots with their lineage, and compare them."""

import time
from dataclasses import dataclass
from functools import cached_property

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.explain.history import Baseline, baseline
from pipewhy_arrow.ledger.identity.stitched_snapshot import stitched
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.ledger.standing import with_lineage
from pipewhy_arrow.lineage.candidates import DivergenceResult, divergence_candidates
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.config.sections import Config
from pipewhy_arrow.workspace.lineage.declarations import with_declarations
from pipewhy_arrow.workspace.snapshots import Entries, Selector, require_entries, select
from pipewhy_arrow.workspace.why.edge_checks import Checked, check_edges


@dataclass(frozen=True, eq=False)
class SnapshotPair:
    """``ledger`` and ``index`` are as of ``after``. ``before`` is None if that is the first snapshot."""

    store: Store
    before: Snapshot | None
    after: Snapshot
    baseline: Baseline
    ledger: Ledger
    index: LineageIndex
    consecutive: bool
    latest: bool
    entries: Entries
    stored: Ledger

    @cached_property
    def checked(self) -> list[Checked]:
        return check_edges(self.store, self.after, self.ledger, self.index.graph)

    @cached_property
    def divergence(self) -> DivergenceResult:
        """The candidates, with every check that the lineage declares."""
        checks = [item.check for item in self.checked]
        return divergence_candidates(self.index, self.baseline.observations, self.after.observations, checks)


def load_pair(
    store: Store,
    before: Selector | None = None,
    after: Selector | None = None,
    config: Config | None = None,
    beside: SnapshotPair | None = None,
) -> SnapshotPair:
    """By default ``after`` is the last snapshot, and ``before`` is the one before ``after``.

    A pair that is loaded ``beside`` another shares its list of snapshots and its stored ledger.
    """
    with store.read() as reader:
        entries = beside.entries if beside else require_entries(reader)
        last = entries[-1] if after is None else select(entries, after)
        previous = next((entry for entry in reversed(entries) if entry.number < last.number), None)
        first = previous if before is None else select(entries, before)
        if first and first.number >= last.number:
            raise InvalidInputError(
                f"Snapshot {first.number} is not earlier than snapshot {last.number}.",
                "Give --before the earlier one. List them with `pipewhy snapshots`.",
            )
        stored = beside.stored if beside else reader.ledger()
        ledger = with_declarations(stored, config, time.time_ns()) if config else stored
        # The last snapshot's time is now, so a correction counts at once. An older one keeps its own lineage.
        ledger = ledger if last == entries[-1] else ledger.as_of(last.ledger_position)
        old = stitched(reader.snapshot(first.number), ledger) if first else None
        new = with_lineage(reader.snapshot(last.number), ledger)
        start = baseline(
            old,
            new.observations,
            lambda n: None if n in entries.removed else stitched(reader.snapshot(n), ledger),
        )
        valid_at = None if last == entries[-1] else last.finished_at_ns // 1000
        index = LineageIndex(project(ledger, reader.namespace, new.lineage_failures, valid_at=valid_at))
    consecutive = first is not None and first == previous
    consecutive &= not any(first and first.number < number < last.number for number in entries.removed)
    return SnapshotPair(
        store, old, new, start, ledger, index, consecutive, last == entries[-1], entries, stored
    )
