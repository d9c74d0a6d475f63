"""``pipewhy scan``: import the lineage, capture the data, and commit both as one snapshot."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.capture.types import matching_columns
from pipewhy_arrow.ledger.governance.erased_tables import erase_table
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.names import NameIndex
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NodeKind, Outcome, ReadState, Retention
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.workspace import SCAN
from pipewhy_arrow.store.scan_cache import slot_of
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.store.writer import Writer
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.config.dataset_settings import check_sections, settings_for
from pipewhy_arrow.workspace.config.file import load_config
from pipewhy_arrow.workspace.config.sections import CONFIG_NAME, Config
from pipewhy_arrow.workspace.lineage.declarations import record_declarations
from pipewhy_arrow.workspace.scan.dataset_reader import DatasetReader
from pipewhy_arrow.workspace.scan.given_tables import given_datasets
from pipewhy_arrow.workspace.scan.keys import KeyPlan, pinned_keys
from pipewhy_arrow.workspace.scan.known_lineage import KnownLineage
from pipewhy_arrow.workspace.scan.past import Past, read_past
from pipewhy_arrow.workspace.scan.snapshot import Capture, build_snapshot
from pipewhy_arrow.workspace.scan.sources import (
    Reading,
    ScanProgress,
    list_sources,
)
from pipewhy_arrow.workspace.snapshots import check_label

OnProgress = Callable[[ScanProgress], None]


def scan(
    root: Path,
    label: str | None = None,
    on_progress: OnProgress | None = None,
    select: Sequence[str] = (),
    tables: Mapping[str, object] | None = None,
) -> Answer:
    """Take a snapshot of the datasets that ``select`` takes, or of all.

    The write lock is held only to commit it, and never while data is read or new SQL is parsed.
    """
    check_label(label)
    given = [] if tables is None else given_datasets(tables)
    config = load_config(root)
    store = Store(root)
    with store.read() as reader:
        past, parsed = read_past(reader), reader.parse_cache()
        stored, cached = reader.sound_contents(), reader.scan_cache()
    known, erase = Nodes(past.ledger), past.ledger.eraser
    pinned = pinned_keys(past, known)
    lineage = KnownLineage(config, root, past.ledger, parsed)

    started_at_ns = time.time_ns()
    with store.staging() as staging:
        with list_sources(config.sources, root, given) as sources:
            names = [source.name_of(dataset) for source in sources for dataset in source.datasets]
            unused = check_sections(config, names)
            lineage.add_sources(sources)
            complete = not any(source.error for source in sources)
            selected = lineage.select(select, complete=complete) if select else set(names)
            pinned = {name: pinned[erase(name)] for name in names if erase(name) in pinned}
            keys = KeyPlan(config, NameIndex(names), lineage.dbt_keys(), pinned)
            dataset_reader = DatasetReader(
                staging, store.files, stored, cached, partial(_had_column, known), erase
            )
            listed = [Reading(s.name_of(dataset), s, dataset) for s in sources for dataset in s.datasets]
            chosen = [reading for reading in listed if reading.name in selected]
            read = {r.name: r for r in _read_all(chosen, config, keys, dataset_reader, on_progress)}
            readings = [read.get(reading.name) or replace(reading, selected=False) for reading in listed]
        notes = [note for reading in readings for note in reading.notes]
        if complete:
            notes += [Limitation("UNUSED_SECTION", _unused(title, names)) for title in unused]
        capture = Capture(
            label,
            started_at_ns,
            time.time_ns(),
            # The given tables are no full listing, so one that is left out has not been removed.
            sources[: len(config.sources)],
            readings,
            notes,
            config.workspace.profile,
        )

        build = partial(_build, store, config, lineage, capture)
        with store.read() as reader:
            past = past if past.stands(reader) else read_past(reader)
        draft, snapshot = build(past)
        with store.write(staging) as writer:
            if not past.stands(writer):
                # Another command came between. The SQL is parsed by now, which was the slow part.
                draft, snapshot = build(read_past(writer))
            writer.add_ledger(draft, capture.finished_at_ns)
            writer.add_snapshot(snapshot)
            for reading in readings:
                _keep(writer, reading)
            if complete and config.sources:
                writer.drop_last_reads(writer.scan_cache().keys() - set(map(slot_of, names)))
            writer.keep_parse_cache(lineage.parse_cache())
    return _summary(snapshot, draft, len(listed) - len(chosen))


def _build(
    store: Store, config: Config, lineage: KnownLineage, capture: Capture, past: Past
) -> tuple[Draft, Snapshot]:
    """The next snapshot, and what it adds to the ledger. Nothing is written."""
    draft, at_ns = Draft(past.ledger), capture.finished_at_ns
    record_declarations(draft, config, at_ns)
    capture = replace(capture, notes=[*capture.notes, *lineage.take_events(store, draft, past, at_ns)])
    return draft, build_snapshot(draft, past, capture, lineage.linker(draft, past, at_ns))


def _keep(writer: Writer, reading: Reading) -> None:
    if reading.content_key and reading.row_parts:
        writer.join_retained(reading.content_key, reading.row_parts)
    if reading.content_key and reading.staged_rows:
        writer.add_retained(reading.content_key, reading.staged_rows)
    if reading.sketch_key and reading.staged_sketch:
        writer.add_retained(reading.sketch_key, [reading.staged_sketch])
    if reading.for_next_scan:
        writer.keep_last_read(reading.for_next_scan)


def _read_all(
    chosen: Sequence[Reading],
    config: Config,
    keys: KeyPlan,
    reader: DatasetReader,
    on_progress: OnProgress | None,
) -> Iterator[Reading]:
    for position, reading in enumerate(chosen):
        name = reading.name
        on_rows = _row_counter(ScanProgress(reader.erase(name), position, len(chosen), 0, None), on_progress)
        on_rows(0, None)
        candidates = list(keys.candidates(name, reading.dataset.keys))
        yield reader.read(reading, settings_for(config, name, keys.names), candidates, on_rows)


def _row_counter(start: ScanProgress, on_progress: OnProgress | None) -> Callable[[int, int | None], None]:
    total = 0

    def count(rows: int, row_hint: int | None) -> None:
        nonlocal total
        total += rows
        if on_progress:
            on_progress(ScanProgress(start.dataset, start.position, start.dataset_count, total, row_hint))

    return count


def _had_column(nodes: Nodes, dataset: str, column: str) -> bool:
    columns = np.flatnonzero(nodes.kinds == NodeKind.COLUMN.value)
    own = np.asarray(nodes.names(nodes.parent_ids.take(columns))) == dataset
    return bool(matching_columns(nodes.names(columns[own]).to_pylist(), column))


def _unused(title: str, names: Sequence[str]) -> str:
    nearest = NameIndex(names).suggestion(title)
    return f'In {CONFIG_NAME}, [datasets."{title}"] selects no dataset. {nearest}'


def _summary(snapshot: Snapshot, ledger: Ledger, unselected: int) -> Answer:
    nodes, observed = Nodes(ledger), snapshot.observations
    tried = [
        row for row in snapshot.by_dataset.values() if row["state"] in (ReadState.COMPLETE, ReadState.ERROR)
    ]
    ids = np.array([row["artifact_id"] for row in tried], np.uint64)
    counts = observed.columns["row_count"].take(observed.rows(ids)).tolist()
    rows = [
        {
            "dataset": nodes.name(row["artifact_id"]),
            "state": ReadState(row["state"]).name,
            "row_count": count if row["state"] == ReadState.COMPLETE else None,
            "retained": Retention(row["retention"]).name,
            "error": ledger.text(row["error_id"]),
            "key": [nodes.name(column) for column in row["key_ids"]],
            "key_origin": row["key_origin"],
        }
        for row, count in zip(tried, counts, strict=True)
    ]
    entry = snapshot.entry
    context = {
        "snapshot": entry.number,
        "label": entry.label,
        "datasets": entry.datasets_read,
        "unread": entry.datasets_unread,
        "unselected": unselected,
        "rows": sum(counts),
        "changed": sum(row["changed_in"] == entry.number for row in snapshot.by_dataset.values()),
        "data": observed.context.to_json(),
    }
    rows.sort(key=lambda row: (row["error"] is None, row["dataset"]))
    batch = SCAN.from_rows(rows, context, [*snapshot.limitations, *observed.context.limitations])
    return Answer(
        erase_table(batch, ledger.eraser), Outcome.INCONCLUSIVE if entry.datasets_unread else Outcome.CLEAR
    )
