"""The one loader of a snapshot with its ledger.

A stored snapshot has the IDs of its own day. Tables may have been renamed or stitched since, and
lineage added, so every command loads snapshots here, where that is applied.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Final

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext
from pipewhy_arrow.capture.snapshot import SCOPE, DatasetRecord, Snapshot, SnapshotEntry, datasets_table
from pipewhy_arrow.history.scans import Entries
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID, Coverage, ReadState
from pipewhy_arrow.schema.errors import DamageError, NotFoundError
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS
from pipewhy_arrow.schema.tables.ledger import NODES
from pipewhy_arrow.store.reader import Reader, read_snapshot, removed_snapshots

# Every scan loads this module, so what only renames and lineage need is imported where it is used.
if TYPE_CHECKING:
    from pipewhy_arrow.findings.state import State

SEEN: Final = (ReadState.COMPLETE, ReadState.ABSENT)
"""The states in which a scan knows what became of a dataset."""


@dataclass(frozen=True)
class LastReads:
    """What a snapshot saw, with older reads standing in for the datasets that it missed.

    ``borrowed`` gives each such dataset's older scan. ``missed`` are older scans that were wanted
    for this, and are gone.
    """

    observations: ArtifactObservations
    borrowed: dict[int, int]
    missed: frozenset[int] = frozenset()


class History:
    """A store's scans and its ledger, as one transaction saw them.

    Snapshots are read when first asked for. That may be after the reader has closed, as long as
    the store is ``in_use``. ``ledger`` replaces the stored one, as with declarations not yet recorded.
    """

    def __init__(self, reader: Reader, ledger: Ledger | None = None) -> None:
        self.namespace = reader.namespace
        self.entries = Entries(reader.entries(), removed_snapshots(reader))
        self.ledger = reader.ledger() if ledger is None else ledger
        self._files, self._digests = reader.files, reader.snapshot_files()
        self._by_number = {entry.number: entry for entry in self.entries}
        self._read: dict[int, Snapshot] = {}

    def __contains__(self, number: int) -> bool:
        return number in self._by_number

    @property
    def last(self) -> SnapshotEntry:
        """Raises ``NotFoundError`` if there has been no scan."""
        if not self.entries:
            raise NotFoundError("This workspace has no scan yet.", "Run `pipewhy scan`.")
        return self.entries[-1]

    def before(self, number: int) -> SnapshotEntry | None:
        """The last scan before this one that is still kept."""
        return next((entry for entry in reversed(self.entries) if entry.number < number), None)

    def ledger_of(self, entry: SnapshotEntry) -> Ledger:
        """The last scan stands for now, so a correction counts at once. An older one keeps its lineage."""
        return self.ledger if entry == self.last else self.ledger.as_of(entry.ledger_position)

    def as_scanned(self, number: int) -> Snapshot:
        """A snapshot under the IDs that its scan gave. Number 0 is an empty one, for no scan yet."""
        if number not in self._read:
            self._read[number] = (
                read_snapshot(self._files, number, self._by_number.get(number), self._digests.get(number))
                if number
                else _empty_snapshot(self.namespace)
            )
        return self._read[number]

    def snapshot(self, number: int, ledger: Ledger | None = None) -> Snapshot:
        """A snapshot under a ledger's IDs: a renamed table's past appears under its present name."""
        return _stitched(self.as_scanned(number), ledger or self.ledger)

    def state(self, number: int, ledger: Ledger | None = None) -> "State":
        """The same, with the lineage that the ledger has gained since the scan."""
        from pipewhy_arrow.findings.state import State

        ledger = ledger or self.ledger
        return State(_with_lineage(self.snapshot(number, ledger), ledger), ledger)

    def last_reads(self, before: Snapshot | None, after: ArtifactObservations, ledger: Ledger) -> LastReads:
        """``before``, with the last good read of each dataset that it missed and ``after`` saw.

        Without this, a change would slip through whenever one scan in between had failed. With no
        ``before``, nothing is known to have been absent, so every comparison is UNKNOWN.
        """
        if before is None:
            return LastReads(_nothing_observed(after.context), {})
        ids, states, read_in = (
            before.datasets[name].to_numpy() for name in ("artifact_id", "state", "read_in")
        )
        seen_after = after.columns["artifact_id"][np.isin(after.columns["state"], SEEN)]
        missed = ~np.isin(states, SEEN) & (read_in > 0) & np.isin(ids, seen_after)
        if not missed.any():
            return LastReads(before.observations, {})
        own, parts, gone = before.observations, [], set()
        for number in np.unique(read_in[missed]).tolist():
            taken = missed & (read_in == number)
            older = None if number in self.entries.removed else self.snapshot(number, ledger).observations
            # Fingerprints of another profile would pass for a change.
            if older and older.context.profile_id == own.context.profile_id:
                parts.append(older.batch.filter(np.isin(_dataset_ids(older), ids[taken])))
            else:
                missed &= ~taken
                gone |= set() if older else {number}
        batch = pa.concat_batches([own.batch.filter(~np.isin(_dataset_ids(own), ids[missed])), *parts])
        borrowed = dict(zip(ids[missed].tolist(), read_in[missed].tolist(), strict=True))
        return LastReads(ArtifactObservations(own.context, batch), borrowed, frozenset(gone))

    @cached_property
    def last_sound(self) -> int:
        """The scan that the next one carries on from, so that damage never stops a scan; 0 for none."""
        return next((entry.number for entry in reversed(self.entries) if self._is_sound(entry.number)), 0)

    def carried_on(self, ledger: Ledger | None = None) -> Snapshot:
        """That scan, in which a dataset whose last read is damaged counts as never read.

        With a ``ledger`` it is under that ledger's IDs, and else as it was scanned.
        """
        last = self.snapshot(self.last_sound, ledger) if ledger else self.as_scanned(self.last_sound)
        lost = {n for n in set(last.datasets["read_in"].to_pylist()) - {0} if not self._is_sound(n)}
        if not lost:
            return last
        return last.with_records(
            msgspec.structs.replace(record, read_in=0) if record.read_in in lost else record
            for record in last.records.values()
        )

    def _is_sound(self, number: int) -> bool:
        try:
            self.as_scanned(number)
        except DamageError:
            return False
        return True


def _empty_snapshot(namespace: str) -> Snapshot:
    context = ObservationContext("0", namespace, "none", SCOPE, coverage=Coverage.UNKNOWN)
    observations = ArtifactObservations(context, ARTIFACT_OBSERVATIONS.empty())
    return Snapshot(
        SnapshotEntry(0, None, 0, 0, 0, 0, 0), observations, datasets_table([], {"lineage_failures": []})
    )


def _nothing_observed(like: ObservationContext) -> ArtifactObservations:
    context = ObservationContext(
        "0", like.namespace, like.source_version, SCOPE, profile_id=like.profile_id, coverage=Coverage.UNKNOWN
    )
    return ArtifactObservations(context, ARTIFACT_OBSERVATIONS.empty())


def _dataset_ids(observations: ArtifactObservations) -> Ids:
    parent_ids = observations.columns["parent_id"]
    return np.where(parent_ids == NULL_ID, observations.columns["artifact_id"], parent_ids)


def _stitched(snapshot: Snapshot, ledger: Ledger) -> Snapshot:
    canonical = canonical_ids(ledger)
    if (canonical == np.arange(len(canonical))).all():
        return snapshot
    from pipewhy_arrow.findings.state import renumbered

    nodes = Nodes(ledger)
    return renumbered(snapshot, canonical, nodes, nodes)


def _with_lineage(snapshot: Snapshot, ledger: Ledger) -> Snapshot:
    """Add the nodes that the ledger has gained, and distrust column lineage whose table edges changed."""
    if ledger.position == snapshot.entry.ledger_position:
        return snapshot
    then, canonical = ledger.as_of(snapshot.entry.ledger_position), canonical_ids(ledger)
    old, new = ([canonical.take(ids) for ids in _table_edges(each)] for each in (then, ledger))
    touched = np.concatenate([old[1][find_rows(new, old) < 0], new[1][find_rows(old, new) < 0]])
    top = np.flatnonzero(ledger.column(NODES, "parent_id") == NULL_ID)
    added = canonical.take(top[top >= then.table(NODES).num_rows]).tolist()

    records = {id_: DatasetRecord(id_) for id_ in added} | snapshot.records
    for id_ in set(np.concatenate(new).tolist()):
        records[id_] = msgspec.structs.replace(snapshot.record(id_), in_lineage=True)
    for id_ in records.keys() & touched.tolist():
        records[id_] = msgspec.structs.replace(records[id_], columns_resolved=False)
    return snapshot.with_records(records.values())


def _table_edges(ledger: Ledger) -> list[Ids]:
    from pipewhy_arrow.ledger.projection import project

    edges, parents = project(ledger, SCOPE).columns, ledger.column(NODES, "parent_id")
    ends = [edges["source_id"], edges["target_id"]]
    between_tables = (parents.take(ends[0]) == NULL_ID) & (parents.take(ends[1]) == NULL_ID)
    return [ids[between_tables] for ids in ends]
