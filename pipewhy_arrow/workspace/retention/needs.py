"""The snapshots and rows that stay whatever the policy, and the reason for each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import islice, pairwise
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.snapshot import SnapshotEntry
from pipewhy_arrow.explain.history import SEEN
from pipewhy_arrow.explain.verdicts import MOST_EARLIER_SCANS
from pipewhy_arrow.ledger.identity.stitched_snapshot import stitched
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.schema.codes import NULL_ID, NodeKind
from pipewhy_arrow.store.reader import Reader

_LAST_READ: Final = "a dataset's last read"
_DELAYED: Final = "an input's change since a table was built"
_HISTORY: Final = ["artifact_id", "state", "read_in", "changed_in", "settled_in"]

_Rows = dict[int, dict[str, Any]]


class Needs:
    """``reasons`` has each snapshot that must stay.

    Those in ``whole`` keep all their rows, and the others those of the datasets in ``rows``.
    """

    def __init__(self, reader: Reader, entries: Sequence[SnapshotEntry]) -> None:
        self.reasons: dict[int, dict[str, None]] = defaultdict(dict)
        self.whole: set[int] = set()
        self.rows: dict[int, set[int]] = defaultdict(set)
        self._reader, self._ledger, self._log = reader, reader.ledger(), reader.incident_log()
        self._entries = {entry.number: entry for entry in entries}
        self._datasets, self._inputs = cache(self._read_datasets), cache(self._read_inputs)
        self._followed: set[tuple[int, int]] = set()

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
        self._keep_lookbacks(entries[-2:])

    def _keep_evidence(self) -> None:
        linked, scans = (self._log.episodes[name].to_numpy() for name in ("incident_id", "snapshot"))
        for id_, incident in self._log.incidents.items():
            if incident.unresolved:
                seen = {event["snapshot"] for event in incident.history} - {None}
                for scan in sorted(seen | set(scans[linked == id_].tolist())):
                    for side in (self._before(scan), scan):
                        self._keep_side(side, f"evidence of incident {id_}")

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
            for scan in islice(self._changes(input_id, before, row["settled_in"]), MOST_EARLIER_SCANS):
                earlier = self._before(scan)
                if scan not in self._entries or earlier is None or (scan, ~input_id) in self._followed:
                    continue
                self._followed.add((scan, ~input_id))
                above = self._upstream(input_id)
                for side in (earlier, scan):
                    self._keep_side(side, _DELAYED, above)
                yield from ((earlier, id_) for id_ in self._changed(scan, above))

    def _changes(self, dataset: int, number: int | None, since: int) -> Iterator[int]:
        while number and (row := self._datasets(number).get(dataset)) and row["changed_in"] > since:
            yield row["changed_in"]
            number = self._before(row["changed_in"])

    def _changed(self, scan: int, among: Iterable[int]) -> list[int]:
        rows = self._datasets(scan)
        return [id_ for id_ in among if id_ in rows and rows[id_]["changed_in"] == scan]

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
        unseen = datasets.select(_HISTORY).filter(~np.isin(datasets["state"].to_numpy(), SEEN))
        self._keep_last_reads(unseen.to_pylist(), with_rows=with_rows)

    def _keep_last_reads(self, rows: Iterable[dict[str, Any]], *, with_rows: bool) -> None:
        for row in rows:
            if row["state"] not in SEEN and row["read_in"] in self._entries:
                self.reasons[row["read_in"]][_LAST_READ] = None
                if with_rows:
                    self.rows[row["read_in"]].add(row["artifact_id"])

    def _before(self, scan: int) -> int | None:
        if scan - 1 in self._entries:
            return scan - 1
        return max((number for number in self._entries if number < scan), default=None)

    def _read_datasets(self, number: int) -> _Rows:
        snapshot = self._reader.snapshot(number)
        # A renamed table has a row under each of its IDs.
        tables = (snapshot.datasets, stitched(snapshot, self._ledger).datasets)
        return {row["artifact_id"]: row for table in tables for row in table.select(_HISTORY).to_pylist()}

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
        nodes, edges = Nodes(self._ledger), project(self._ledger, self._reader.namespace).columns
        own = np.arange(len(nodes.kinds), dtype=np.uint64)
        owners = np.where(nodes.parent_ids == NULL_ID, own, nodes.parent_ids)
        pairs = np.unique(np.column_stack([owners[edges["target_id"]], owners[edges["source_id"]]]), axis=0)
        sources = defaultdict(set)
        for target, source in pairs.tolist():
            sources[target].add(source)
        no_table = np.isin(nodes.kinds, (NodeKind.EPHEMERAL, NodeKind.EXPOSURE))
        return sources, set(np.flatnonzero(no_table).tolist())
