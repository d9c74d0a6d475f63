"""Apply a retention policy to the catalog, sparing the snapshots and rows that are still needed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from itertools import islice, pairwise
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.snapshot import DatasetRecord, SnapshotEntry, records_of
from pipewhy_arrow.history.backlog import EVERY_NODE, MOST_SCANS, read_marks
from pipewhy_arrow.history.evidence import MOST_EARLIER_SCANS
from pipewhy_arrow.history.snapshots import SEEN, History
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.schema.codes import NULL_ID, NodeKind
from pipewhy_arrow.schema.errors import DamageError, StoreError
from pipewhy_arrow.store.damaged import Damaged
from pipewhy_arrow.store.inventory import named_keys
from pipewhy_arrow.store.reader import DamagedEntry, Reader, dropped_keys
from pipewhy_arrow.store.retained import content_key
from pipewhy_arrow.store.scan_cache import decode
from pipewhy_arrow.store.writer import Writer

_LAST_READ: Final = "a dataset's last read"
_DELAYED: Final = "an input's change since a table was built"


@dataclass(frozen=True)
class Limit:
    """The last ``count`` snapshots, or else those that finished within ``span_ns``."""

    name: str
    count: int = 0
    span_ns: int = 0

    def takes(self, entries: Sequence[SnapshotEntry], now_ns: int) -> set[int]:
        if self.count:
            return {entry.number for entry in entries[-self.count :]}
        return {entry.number for entry in entries if entry.finished_at_ns >= now_ns - self.span_ns}


@dataclass(frozen=True)
class Policy:
    """A snapshot stays if any of ``snapshots`` takes it. With no limit, everything stays."""

    snapshots: tuple[Limit, ...] = ()
    rows: Limit | None = None


class Needs:
    """``reasons`` has each snapshot that must stay.

    Those in ``whole`` keep all their rows, and the others those of the datasets in ``rows``.
    """

    def __init__(self, reader: Reader, entries: Sequence[SnapshotEntry]) -> None:
        self.reasons: dict[int, dict[str, None]] = defaultdict(dict)
        self.whole: set[int] = set()
        self.rows: dict[int, set[int]] = defaultdict(set)
        self._history, self._log = History(reader), reader.incident_log()
        self._entries = {entry.number: entry for entry in entries}
        self._datasets, self._inputs = cache(self._read_datasets), cache(self._read_inputs)
        self._followed: set[tuple[int, int]] = set()
        """The scan and the dataset of each look back that was taken. ``~id`` marks an input's own change."""

        for entry in entries:
            if entry.label:
                self._keep_side(entry.number, "labelled")
        self._keep_evidence()
        for entry in entries[-2:]:
            self._keep_side(entry.number, "one of the last two")
        if result := reader.latest_result():
            for number in (result.before_snapshot, result.after_snapshot):
                if number and number not in self.whole:
                    self._keep_side(number, "compared by the last why")
        waiting = _waiting_for_why(reader, entries)
        for entry in waiting[:-2]:
            self._keep_side(entry.number, "not yet examined by why")
        self._keep_lookbacks(max(waiting, entries[-2:], key=len))

    def _keep_evidence(self) -> None:
        """An incident's datasets are those that changed under it, and the inputs that replay gives them."""
        names = "incident_id", "snapshot", "artifact_id"
        linked, scans, changed = (self._log.episodes[name].to_numpy() for name in names)
        for id_, incident in self._log.incidents.items():
            if incident.unresolved:
                ids = np.append(changed[linked == id_], np.uint64(incident.artifact_id))
                parents = Nodes(self._history.ledger).parent_ids.take(ids)
                own = set(np.where(parents == NULL_ID, ids, parents).tolist())
                own = own.union(*map(self._inputs, own))
                seen = {event["snapshot"] for event in incident.history} - {None}
                for scan in sorted(seen | set(scans[linked == id_].tolist())):
                    for side in (self._before(scan), scan):
                        self._keep_side(side, f"evidence of incident {id_}", own)

    def _keep_lookbacks(self, last: Sequence[SnapshotEntry]) -> None:
        """Follow each look back that ``why`` can take, now or after the next scan, whatever that finds."""
        pending = [(entry.number, id_) for entry in last[-1:] for id_ in self._datasets(entry.number)]
        for before, after in pairwise(entry.number for entry in last):
            pending += [(before, id_) for id_ in self._changed(after, self._datasets(after))]
        while pending:
            if (step := pending.pop()) not in self._followed:
                self._followed.add(step)
                pending += self._judging(*step)

    def _judging(self, before: int, dataset: int) -> Iterator[tuple[int, int]]:
        """Keep what explains a dataset's change just after ``before``. Yields those judged in turn."""
        if (row := self._datasets(before).get(dataset)) is None:
            return
        inputs = self._inputs(dataset)
        if since := self._log.troubled_since(dataset, self._entries[before]):
            self._keep_side(self._before(since), "the data before an incident", {dataset, *inputs})
        for input_id in inputs:
            for scan in islice(self._changes(input_id, before, row.settled_in), MOST_EARLIER_SCANS):
                earlier = self._before(scan)
                if scan not in self._entries or earlier is None or (scan, ~input_id) in self._followed:
                    continue
                self._followed.add((scan, ~input_id))
                above = self._upstream(input_id)
                for side in (earlier, scan):
                    self._keep_side(side, _DELAYED, above)
                yield from ((earlier, id_) for id_ in self._changed(scan, above))

    def _changes(self, dataset: int, number: int | None, since: int) -> Iterator[int]:
        while number and (row := self._datasets(number).get(dataset)) and row.changed_in > since:
            yield row.changed_in
            number = self._before(row.changed_in)

    def _changed(self, scan: int, among: Iterable[int]) -> list[int]:
        rows = self._datasets(scan)
        return [id_ for id_ in among if id_ in rows and rows[id_].changed_in == scan]

    def _keep_side(self, number: int | None, reason: str, only: set[int] | None = None) -> None:
        """Keep one side of a comparison, with the older reads that stand in for what it did not read."""
        if number is None or number not in self._entries:
            return
        self.reasons[number][reason] = None
        if number in self.whole:
            return
        rows = self._datasets(number)
        wanted = rows.keys() if only is None else only & rows.keys()
        if only is None:
            self.whole.add(number)
        self.rows[number].update(wanted)
        self._keep_last_reads([rows[id_] for id_ in wanted], with_rows=True)

    def keep_stand_ins(self, datasets: pa.RecordBatch, *, with_rows: bool) -> None:
        """Keep the older reads that stand in for what a snapshot that the policy takes did not read."""
        unseen = datasets.filter(~np.isin(datasets["state"].to_numpy(), SEEN))
        self._keep_last_reads(records_of(unseen).values(), with_rows=with_rows)

    def _keep_last_reads(self, rows: Iterable[DatasetRecord], *, with_rows: bool) -> None:
        for row in rows:
            if row.state not in SEEN and row.read_in in self._entries:
                self.reasons[row.read_in][_LAST_READ] = None
                if with_rows:
                    self.rows[row.read_in].add(row.artifact_id)

    def _before(self, scan: int) -> int | None:
        if scan - 1 in self._entries:
            return scan - 1
        return max((number for number in self._entries if number < scan), default=None)

    def _read_datasets(self, number: int) -> dict[int, DatasetRecord]:
        # A renamed table has a record under each of its IDs.
        return self._history.as_scanned(number).records | self._history.snapshot(number).records

    def _upstream(self, dataset: int) -> set[int]:
        found = frontier = {dataset}
        while frontier:
            frontier = {input_id for id_ in frontier for input_id in self._inputs(id_)} - found
            found = found | frontier
        return found

    def _read_inputs(self, dataset: int) -> set[int]:
        """The datasets that one reads, through any nodes that have no table."""
        sources, no_table = self._lineage
        found = frontier = sources.get(dataset, set())
        while frontier:
            frontier = {s for id_ in frontier & no_table for s in sources.get(id_, ())} - found
            found = found | frontier
        return found - no_table

    @cached_property
    def _lineage(self) -> tuple[dict[int, set[int]], set[int]]:
        ledger = self._history.ledger
        nodes, edges = Nodes(ledger), project(ledger, self._history.namespace).columns
        own = np.arange(len(nodes.kinds), dtype=np.uint64)
        owners = np.where(nodes.parent_ids == NULL_ID, own, nodes.parent_ids)
        pairs = np.unique(np.column_stack([owners[edges["target_id"]], owners[edges["source_id"]]]), axis=0)
        sources = defaultdict(set)
        for target, source in pairs.tolist():
            sources[target].add(source)
        no_table = np.isin(nodes.kinds, (NodeKind.EPHEMERAL, NodeKind.EXPOSURE))
        return sources, set(np.flatnonzero(no_table).tolist())


def _waiting_for_why(reader: Reader, entries: Sequence[SnapshotEntry]) -> Sequence[SnapshotEntry]:
    """The scans that the next ``why`` compares. If it has never examined one, none is kept waiting for it."""
    marks = [mark for mark in read_marks(reader) if mark.node == EVERY_NODE and mark.through > 1]
    recording = [mark for mark in marks if mark.recording]
    through = max((mark.through for mark in recording or marks), default=entries[-1].number)
    return [entry for entry in entries if entry.number >= through][-MOST_SCANS - 1 :]


class Step(StrEnum):
    KEPT = "snapshots kept"
    THINNED = "snapshots kept, rows dropped"
    DELETED = "snapshots deleted"


@dataclass(frozen=True)
class Fate:
    """What ``gc`` did with one snapshot, and why."""

    number: int
    step: Step
    reasons: tuple[str, ...] = ()


def prune(writer: Writer, policy: Policy, now_ns: int) -> list[Fate]:
    """Let go of what neither the policy nor any need keeps. With no policy, it looks at nothing."""
    entries = writer.entries()
    if policy == Policy() or not entries:
        return []
    if damaged := [entry.number for entry in entries if isinstance(entry, DamagedEntry)]:
        raise DamageError(f"The catalog's entry for scan {damaged[0]} is damaged, so nothing was deleted.")
    needs = Needs(writer, entries)
    taken = {limit.name: limit.takes(entries, now_ns) for limit in policy.snapshots}
    asked = set().union(*taken.values()) if taken else {entry.number for entry in entries}
    with_rows = policy.rows.takes(entries, now_ns) if policy.rows else asked
    files = writer.snapshot_files()
    for number in sorted(asked):
        needs.keep_stand_ins(writer.files.read_batch(files[number][1]), with_rows=number in with_rows)
    reasons = {
        e.number: (*needs.reasons.get(e.number, ()), *(name for name in taken if e.number in taken[name]))
        for e in entries
    }
    stay = {number for number in reasons if reasons[number]} | asked
    whole = stay & (with_rows | needs.whole) if policy.rows else stay

    named: dict[int, set[str]] = {}
    wanted: set[str] = set()
    for number, (_, digest) in files.items():
        # Damage to a snapshot that is to go is no reason to keep it.
        with suppress(*(() if number in stay else (StoreError,))):
            datasets = writer.files.read_batch(digest)
            named[number] = named_keys(datasets)
            wanted |= named[number] if number in whole else named_keys(datasets, needs.rows.get(number, ()))
    dropped = _drop_rows(writer, wanted, named, stay)
    writer.remove_snapshots([entry for entry in entries if entry.number not in stay])
    return _fates(entries, stay, {number for number in stay if named[number] & dropped}, reasons)


def prune_damaged(writer: Writer, damaged: Damaged) -> list[Fate]:
    """Let go of what is damaged, whatever would have kept it, and without reading it."""
    entries = [entry for entry in writer.entries() if entry.number in damaged.snapshots]
    for owner in damaged.owners:
        writer.replace_tables(owner, [])
    writer.remove_snapshots(entries)
    writer.drop_retained(damaged.contents)
    writer.drop_last_reads(damaged.slots)
    return [Fate(entry.number, Step.DELETED, ("damaged",)) for entry in entries]


def _drop_rows(writer: Writer, wanted: set[str], named: dict[int, set[str]], stay: set[int]) -> set[str]:
    """The rows of a folder's files stay with those of the whole, since a rescan builds on them."""
    reads = filter(None, map(decode, writer.scan_cache().values()))
    parts = {content_key(s.table) for read in reads if content_key(read.table) in wanted for s in read.states}
    still_named = {key for number in stay for key in named[number]}
    dropped = writer.content_keys() - wanted - parts
    writer.forget_dropped(dropped_keys(writer) - still_named)
    writer.drop_retained(dropped)
    return dropped


def _fates(
    entries: Sequence[SnapshotEntry], stay: set[int], thinned: set[int], reasons: dict[int, tuple[str, ...]]
) -> list[Fate]:
    steps = dict.fromkeys(stay, Step.KEPT) | dict.fromkeys(thinned, Step.THINNED)
    return [Fate(e.number, steps.get(e.number, Step.DELETED), reasons[e.number]) for e in entries]
