"""Step three of a scan: give what was read its IDs, link it to its lineage, and commit a snapshot.

The snapshot is built with no lock held. The write lock is taken only to store it.
"""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable
from pipewhy_arrow.capture.compare import compare
from pipewhy_arrow.capture.copies import kept_for_edges
from pipewhy_arrow.capture.observations import (
    ArtifactObservations,
    Numbered,
    ObservationContext,
    rows_of_tables,
    unread_rows,
)
from pipewhy_arrow.capture.snapshot import (
    ROW_BITS,
    SCOPE,
    DatasetRecord,
    Snapshot,
    SnapshotEntry,
    datasets_table,
)
from pipewhy_arrow.config.sources import ListedSource
from pipewhy_arrow.history.declarations import record_declarations
from pipewhy_arrow.history.snapshots import SEEN
from pipewhy_arrow.history.text_numbers import comparable_reads
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.ledger.edges import lineage_version
from pipewhy_arrow.ledger.identity.places import record_places
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes, bind
from pipewhy_arrow.scan.linker import ColumnFacts, ScanLineage, Seen
from pipewhy_arrow.scan.plan import Base, Plan, read_base
from pipewhy_arrow.scan.read import Reading
from pipewhy_arrow.schema.codes import BindingScheme, Coverage, Level, NodeKind, ReadState, Retention, Status
from pipewhy_arrow.schema.declare import TEXT, U64
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS
from pipewhy_arrow.store.artifacts import ROWS, SKETCH
from pipewhy_arrow.store.files import Staging
from pipewhy_arrow.store.retained import content_key
from pipewhy_arrow.store.scan_cache import slot_of
from pipewhy_arrow.store.statistics import keep_nominal_time
from pipewhy_arrow.store.store import Store


def commit(
    store: Store,
    staging: Staging,
    plan: Plan,
    readings: Sequence[Reading],
    label: str | None,
    nominal_time: int | None = None,
) -> tuple[Snapshot, Draft]:
    """Store the next snapshot, and return it with its ledger."""
    finished_at_ns = time.time_ns()
    with store.read() as reader:
        base = read_base(reader, plan.base)
    snapshot, draft = _build(store, plan, base, readings, label, finished_at_ns)
    with store.write(staging) as writer:
        if (latest := read_base(writer, base)) is not base:
            # Another command came between. The SQL is parsed by now, which was the slow part.
            snapshot, draft = _build(store, plan, latest, readings, label, finished_at_ns)
        writer.add_ledger(draft, finished_at_ns)
        writer.add_snapshot(snapshot)
        if nominal_time is not None:
            keep_nominal_time(writer, snapshot.number, nominal_time)
        for reading in readings:
            for staged in reading.artifacts.values():
                writer.add_artifact(staged)
            if reading.for_next_scan:
                writer.keep_last_read(reading.for_next_scan)
        if plan.listed_all and plan.sources:
            writer.drop_last_reads(writer.scan_cache().keys() - {slot_of(task.name) for task in plan.tasks})
        writer.keep_parse_cache(plan.lineage.parse_cache())
    return snapshot, draft


def _build(
    store: Store, plan: Plan, base: Base, readings: Sequence[Reading], label: str | None, at_ns: int
) -> tuple[Snapshot, Draft]:
    """The next snapshot, and what it adds to the ledger. Nothing is written."""
    history, number = base.history, base.next_scan
    draft = Draft(history.ledger)
    record_declarations(draft, plan.config, at_ns)
    event_notes = plan.lineage.take_events(store, draft, history, at_ns)
    linker = plan.lineage.linker(draft, history, at_ns)

    seen = _listed(draft, readings)
    linker.link_names(seen)
    seen |= _no_longer_listed(draft, history.carried_on().records, seen, plan.sources)
    unlisted = [source for source in plan.sources if source.error]
    lineage = linker.link_tables(seen, unlisted, number)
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
        history.namespace,
        lineage_version(draft),
        SCOPE,
        profile_id=plan.config.workspace.profile,
        coverage=Coverage.PARTIAL if unknown else Coverage.COMPLETE_WITHIN_SCOPE,
        failures=tuple(f"{source.uri} could not be listed" for source in unlisted),
    )
    batch = _observations(seen, columns, partitions, number, at_ns)
    observations = ArtifactObservations(context, batch)

    records = _with_history(store, _records(draft, seen, lineage, columns, facts), observations, base, draft)

    failures = {"lineage_failures": [failure.message for failure in lineage.failures]}
    notes = [*_passed_over(base), *(note for reading in readings for note in reading.notes)]
    notes += [*plan.notes, *event_notes, *lineage.failures, *lineage.notes]
    unread = sum(item.state is ReadState.ERROR for item in seen.values())
    entry = SnapshotEntry(number, label, plan.started_at_ns, at_ns, len(tables), unread, draft.position)
    return Snapshot(entry, observations, datasets_table(records, failures, notes)), draft


def _passed_over(base: Base) -> list[Limitation]:
    message = "Scan {} is damaged, and was passed over. Run `pipewhy verify`."
    damaged = [entry.number for entry in base.history.entries if entry.number > base.history.last_sound]
    return [Limitation(LimitationCode.SNAPSHOT_DAMAGED, message.format(number)) for number in damaged]


def _listed(draft: Draft, readings: Sequence[Reading]) -> dict[int, Seen]:
    names = draft.intern([reading.task.name for reading in readings])
    namespaces = draft.intern([reading.task.dataset.namespace for reading in readings])
    ids = bind(draft, NodeKind.DATASET, BindingScheme.SCANNED, names, namespaces)
    datasets = dict(zip(ids.tolist(), (reading.task.dataset for reading in readings), strict=True))
    paths = {id_: path for id_, each in datasets.items() if (path := each.location or each.database)}
    record_places(draft, paths, [(id_, url) for id_, each in datasets.items() for url in each.urls])
    return {
        id_: Seen(
            reading.state,
            reading.task.source.key,
            reading.error,
            reading,
        )
        for id_, reading in zip(ids.tolist(), readings, strict=True)
    }


def _no_longer_listed(
    draft: Draft,
    previous: Mapping[int, DatasetRecord],
    listed: Mapping[int, Seen],
    sources: Sequence[ListedSource],
) -> dict[int, Seen]:
    """A dataset is gone only if its own source was listed in full."""
    nodes = Nodes(draft)
    missing = {}
    for id_, row in previous.items():
        key = draft.text(row.source_id)
        if id_ in listed or key is None or nodes.kinds[id_] != NodeKind.DATASET:
            continue
        source = next((source for source in sources if draft.eraser(source.key) == key), None)
        if row.state == ReadState.ABSENT:
            missing[id_] = Seen(ReadState.ABSENT, key)
        elif source is None or source.leaves_out(nodes.name(id_)):
            missing[id_] = Seen(ReadState.NOT_SELECTED, key)
        else:
            error = source.error_for(nodes.name(id_))
            missing[id_] = Seen(ReadState.ERROR if error else ReadState.ABSENT, key, error)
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


def _records(
    draft: Draft,
    seen: Mapping[int, Seen],
    lineage: ScanLineage,
    columns: Mapping[int, Ids],
    facts: Mapping[int, ColumnFacts],
) -> list[DatasetRecord]:
    """What this scan alone knows of each dataset."""
    items = {id_: seen.get(id_, Seen(ReadState.NOT_SELECTED)) for id_ in sorted({*seen, *lineage.mentioned})}
    source_ids = draft.intern([item.source for item in items.values()]).tolist()
    error_ids = draft.intern([item.error for item in items.values()]).tolist()
    return [
        DatasetRecord(
            id_,
            item.state,
            source_id=None if item.source is None else source_id,
            error_id=None if item.error is None else error_id,
            is_view=bool(item.reading and item.reading.task.dataset.definition),
            is_source=id_ in lineage.sources,
            is_audit=id_ in lineage.audits,
            in_lineage=id_ in lineage.mentioned,
            logic_ids=tuple(lineage.logic_ids.get(id_, ())),
            build=lineage.builds.get(id_),
            unbuilt=lineage.unbuilt.get(id_),
            **vars(facts.get(id_, ColumnFacts())),
            **(_kept(item.reading, columns[id_]) if item.reading and id_ in columns else {}),
        )
        for (id_, item), source_id, error_id in zip(items.items(), source_ids, error_ids, strict=True)
    ]


def _kept(reading: Reading, column_ids: Ids) -> dict[str, Any]:
    """The fields that say what was kept of a dataset. ``column_ids`` are in the order of its columns."""
    table = reading.table
    assert table is not None
    names, traits = [column.name for column in table.columns], reading.task.dataset.traits
    without_rows = Retention.SKETCH if SKETCH in reading.artifacts else Retention.FINGERPRINT
    counted = {
        id_: c for id_, c in zip(column_ids.tolist(), table.columns, strict=True) if c.nulls is not None
    }
    sums = tuple(each for column in counted.values() for each in column.sums or ())
    return {
        "counted_ids": tuple(counted),
        "null_counts": tuple(column.nulls for column in counted.values()),
        "value_sums": () if ROWS in reading.artifacts else sums,
        "version": reading.task.dataset.version,
        "retention": Retention.ROWS if ROWS in reading.artifacts else without_rows,
        "content_key": content_key(table),
        "key_ids": tuple(int(column_ids[names.index(name)]) for name in table.settings.key),
        "key_origin": reading.key.origin if reading.key else None,
        **{kind.column: staged.key for kind, staged in reading.artifacts.items()},
        **{
            f"{trait}_ids": tuple(
                id_ for name, id_ in zip(names, column_ids.tolist(), strict=True) if traits.get(name) is trait
            )
            for trait in set(traits.values())
        },
        **kept_for_edges(table),
    }


def _with_history(
    store: Store,
    records: Sequence[DatasetRecord],
    observations: ArtifactObservations,
    base: Base,
    draft: Draft,
) -> list[DatasetRecord]:
    """Carry on from each dataset's last record. A renamed table carries on from that of its old name."""
    history = base.history
    last = history.carried_on(draft)
    previous = history.carried_on().records | last.records
    start = comparable_reads(store, history, last if last.number else None, observations, draft)
    compared = compare(start.observations, observations).columns
    differs = np.isin(compared["status"], (Status.CHANGED, Status.ADDED, Status.REMOVED))
    changed = set(compared["artifact_id"][differs & (compared["level"] == Level.DATASET.value)].tolist())
    return [
        _advanced(
            previous.get(now.artifact_id) or DatasetRecord(now.artifact_id),
            now,
            now.artifact_id in changed,
            base.next_scan,
        )
        for now in records
    ]


def _advanced(was: DatasetRecord, now: DatasetRecord, differs: bool, number: int) -> DatasetRecord:
    """``now``, with the fields that are carried from scan to scan.

    A dataset is *settled* when it is known to reflect its logic and inputs: when it is first seen,
    changes or is rebuilt, and on every read of a view. Edits count from then, because a scan can
    fall between an edit and the run that applies it.
    """
    if now.state not in SEEN:
        carried = ("content_key", "build", "read_in", "changed_in", "settled_in", "settled_logic_ids")
        return msgspec.structs.replace(now, **{name: getattr(was, name) for name in carried})
    changed = differs and was.read_in > 0
    settled = not was.read_in or changed or now.build not in (None, was.build) or now.is_view
    return msgspec.structs.replace(
        now,
        content_key=now.content_key or was.content_key,
        build=now.build or was.build,
        read_in=number,
        changed_in=number if changed else was.changed_in,
        settled_in=number if settled else was.settled_in,
        settled_logic_ids=now.logic_ids if settled else was.settled_logic_ids or now.logic_ids,
    )
