"""The second half of a scan: give what was read its IDs, and make it a snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable
from pipewhy_arrow.capture.compare import compare
from pipewhy_arrow.capture.observations import (
    ArtifactObservations,
    Numbered,
    ObservationContext,
    rows_of_tables,
    unread_rows,
)
from pipewhy_arrow.capture.snapshot import ROW_BITS, SCOPE, Snapshot, SnapshotEntry
from pipewhy_arrow.explain.history import advance, baseline
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.ledger.edges import lineage_version
from pipewhy_arrow.ledger.identity.places import record_places
from pipewhy_arrow.ledger.identity.stitched_snapshot import stitched
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.schema.codes import BindingScheme, Coverage, Level, NodeKind, ReadState, Status
from pipewhy_arrow.schema.declare import TEXT, U64
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS
from pipewhy_arrow.schema.tables.snapshot import SNAPSHOT_DATASETS
from pipewhy_arrow.workspace.scan.linker import ColumnFacts, Linker, ScanLineage, Seen
from pipewhy_arrow.workspace.scan.past import Past
from pipewhy_arrow.workspace.scan.sources import NOTHING_KEPT, ListedSource, Reading


@dataclass(frozen=True)
class Capture:
    """Everything that a scan read, still by name."""

    label: str | None
    started_at_ns: int
    finished_at_ns: int
    sources: Sequence[ListedSource]
    readings: Sequence[Reading]
    notes: Sequence[Limitation]
    profile: str


def build_snapshot(draft: Draft, before: Past, capture: Capture, linker: Linker) -> Snapshot:
    """Add the capture's artifacts and lineage to ``draft``, and return the next snapshot."""
    seen = _listed(draft, capture.readings)
    linker.link_names(seen)
    previous, number = before.previous, before.next_scan
    past = previous.by_dataset if previous else {}

    seen |= _no_longer_listed(draft, past, seen, capture.sources)
    unlisted = [source for source in capture.sources if source.error]
    lineage = linker.link_tables(seen, unlisted)
    unknown = _unknown_sources(draft, unlisted, seen)
    seen |= unknown

    tables = {id_: item.reading.table for id_, item in seen.items() if item.reading and item.reading.table}
    columns = _bind_children(
        draft, NodeKind.COLUMN, {id_: _column_names(table) for id_, table in tables.items()}
    )
    partitions = _bind_children(
        draft,
        NodeKind.PARTITION,
        {id_: table.partitions.names for id_, table in tables.items() if table.partitions},
    )
    facts = linker.link_columns(seen, columns, lineage)
    context = ObservationContext(
        str(number),
        before.namespace,
        lineage_version(draft),
        SCOPE,
        profile_id=capture.profile,
        coverage=Coverage.PARTIAL if unknown else Coverage.COMPLETE_WITHIN_SCOPE,
        failures=tuple(f"{source.uri} could not be listed" for source in unlisted),
    )
    batch = _observations(seen, columns, partitions, number, capture.finished_at_ns)
    observations = ArtifactObservations(context, batch)

    rows = _dataset_rows(draft, seen, lineage, columns, facts)
    # A renamed table carries on from the past of its old name.
    if previous:
        previous = stitched(previous, draft)
        past = {**past, **previous.by_dataset}
    start = baseline(previous, observations, lambda number: stitched(before.reads[number], draft))
    compared = compare(start.observations, observations).columns
    datasets = compared["level"] == Level.DATASET.value
    status = dict(
        zip(compared["artifact_id"][datasets].tolist(), compared["status"][datasets].tolist(), strict=True)
    )
    for row in rows:
        id_ = row["artifact_id"]
        row |= advance(past.get(id_), row, Status(status.get(id_, Status.UNKNOWN)), number)

    failures = {"lineage_failures": [failure.message for failure in lineage.failures]}
    notes = [*before.notes, *capture.notes, *lineage.failures, *lineage.notes]
    unread = sum(item.state is ReadState.ERROR for item in seen.values())
    window = capture.started_at_ns, capture.finished_at_ns
    entry = SnapshotEntry(number, capture.label, *window, len(tables), unread, draft.position)
    return Snapshot(entry, observations, SNAPSHOT_DATASETS.from_rows(rows, failures, notes))


def _listed(draft: Draft, readings: Sequence[Reading]) -> dict[int, Seen]:
    names = draft.intern([reading.name for reading in readings])
    namespaces = draft.intern([reading.dataset.namespace for reading in readings])
    ids = bind(draft, NodeKind.DATASET, BindingScheme.SCANNED, names, namespaces)
    paths = (reading.dataset.location or reading.dataset.database for reading in readings)
    record_places(draft, {id_: path for id_, path in zip(ids.tolist(), paths, strict=True) if path})
    return {
        id_: Seen(
            reading.state,
            reading.source.key,
            reading.error,
            reading,
        )
        for id_, reading in zip(ids.tolist(), readings, strict=True)
    }


def _no_longer_listed(
    draft: Draft,
    past: Mapping[int, Mapping[str, Any]],
    listed: Mapping[int, Seen],
    sources: Sequence[ListedSource],
) -> dict[int, Seen]:
    """A dataset is gone only if its own source was listed in full."""
    nodes = Nodes(draft)
    missing = {}
    for id_, row in past.items():
        key = draft.text(row["source_id"])
        if id_ in listed or key is None or nodes.kinds[id_] != NodeKind.DATASET:
            continue
        source = next((source for source in sources if draft.eraser(source.key) == key), None)
        if row["state"] == ReadState.ABSENT:
            missing[id_] = Seen(ReadState.ABSENT, key)
        elif source is None or source.leaves_out(nodes.name(id_)):
            missing[id_] = Seen(ReadState.NOT_SELECTED, key)
        else:
            missing[id_] = Seen(ReadState.ERROR if source.error else ReadState.ABSENT, key, source.error)
    return missing


def _unknown_sources(
    draft: Draft, unlisted: Sequence[ListedSource], seen: Mapping[int, Seen]
) -> dict[int, Seen]:
    """A source that was never listed has no datasets to carry its error, so it gets a node."""
    carried = {item.source for item in seen.values() if item.state is ReadState.ERROR}
    unknown = [source for source in unlisted if carried.isdisjoint([source.key, draft.eraser(source.key)])]
    names, namespaces = (
        draft.intern([source.key for source in unknown]),
        draft.intern(["source"] * len(unknown)),
    )
    ids = bind(draft, NodeKind.SOURCE, BindingScheme.SCANNED, names, namespaces)
    return {id_: Seen(ReadState.ERROR, s.key, s.error) for id_, s in zip(ids.tolist(), unknown, strict=True)}


def _column_names(table: CapturedTable) -> pa.Array:
    return pa.array([column.name for column in table.columns], TEXT)


def _bind_children(draft: Draft, kind: NodeKind, names: Mapping[int, pa.Array]) -> dict[int, Ids]:
    """The artifact IDs of each dataset's columns or partitions, all bound at once."""
    if not names:
        return {}
    counts = [len(children) for children in names.values()]
    parent_ids = np.repeat(np.array(list(names), np.uint64), counts)
    name_ids = draft.intern(pa.concat_arrays(list(names.values())))
    ids = bind(
        draft, kind, BindingScheme.SCANNED, name_ids, Nodes(draft).namespace_ids.take(parent_ids), parent_ids
    )
    return dict(zip(names, np.split(ids, np.cumsum(counts)[:-1]), strict=True))


def _observations(
    seen: Mapping[int, Seen],
    columns: Mapping[int, Ids],
    partitions: Mapping[int, Ids],
    number: int,
    at_ns: int,
) -> pa.RecordBatch:
    read: list[Numbered] = []
    unread: dict[ReadState, dict[int, int]] = {}
    next_id = number << ROW_BITS
    for id_, item in sorted(seen.items()):
        if item.reading and item.reading.table:
            read.append(Numbered(item.reading.table, id_, columns[id_], partitions.get(id_, ()), next_id))
            next_id += len(read[-1].column_ids) + len(read[-1].partition_ids)
        else:
            unread.setdefault(item.state, {})[id_] = next_id
        next_id += 1
    parts = [rows_of_tables(read, at_ns) if read else ARTIFACT_OBSERVATIONS.empty()]
    for state, ids in unread.items():
        rows = unread_rows(list(ids), state, first_observation_id=0, observed_at_ns=at_ns)
        parts.append(rows.set_column(0, rows.field(0), pa.array(ids.values(), U64)))
    return pa.concat_batches(parts).sort_by("observation_id") if unread else parts[0]


def _dataset_rows(
    draft: Draft,
    seen: Mapping[int, Seen],
    lineage: ScanLineage,
    columns: Mapping[int, Ids],
    facts: Mapping[int, ColumnFacts],
) -> list[dict[str, Any]]:
    """The rows of ``snapshot_datasets``, as yet without their history."""
    items = {id_: seen.get(id_, Seen(ReadState.NOT_SELECTED)) for id_ in sorted({*seen, *lineage.mentioned})}
    source_ids = draft.intern([item.source for item in items.values()]).tolist()
    error_ids = draft.intern([item.error for item in items.values()]).tolist()
    rows = []
    for (id_, item), source_id, error_id in zip(items.items(), source_ids, error_ids, strict=True):
        reading = item.reading
        rows.append(
            {
                "artifact_id": id_,
                "state": item.state,
                "source_id": None if item.source is None else source_id,
                "error_id": None if item.error is None else error_id,
                **(reading.kept(columns.get(id_)) if reading else NOTHING_KEPT),
                **vars(facts.get(id_, ColumnFacts())),
                "version": reading.dataset.version if reading and reading.table else None,
                "is_view": bool(reading and reading.dataset.definition),
                "is_source": id_ in lineage.sources,
                "in_lineage": id_ in lineage.mentioned,
                "logic_ids": lineage.logic_ids.get(id_, []),
                "build": lineage.builds.get(id_),
                "unbuilt": lineage.unbuilt.get(id_),
            }
        )
    return rows
