"""Every table of a bundle or an archive as the store has it, before anything is left out."""

from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.editing import Tables
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.history.incidents import incidents_table
from pipewhy_arrow.history.scans import snapshots_table
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, Level, ReadState, Retention
from pipewhy_arrow.schema.declare import I64, TEXT, TIME, TableSpec
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata
from pipewhy_arrow.schema.tables.bundles import (
    FINGERPRINTS,
    RESULT_VIEWS,
    SHARED_ASSERTIONS,
    SHARED_EPISODES,
    SHARED_EVENTS,
    SHARED_KEYS,
    SHARED_NODES,
    SHARED_OBSERVATIONS,
)
from pipewhy_arrow.schema.tables.incidents import REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS
from pipewhy_arrow.schema.tables.ledger import BINDINGS
from pipewhy_arrow.schema.text import code_names
from pipewhy_arrow.store.reader import Reader, StoredResult, dropped_keys

_REGISTRY_TABLES: Final = {
    REGISTRY_EPISODES.kind: SHARED_EPISODES,
    REGISTRY_EVENTS.kind: SHARED_EVENTS,
    REGISTRY_KEYS.kind: SHARED_KEYS,
}

_HEX_DIGITS: Final = np.frombuffer(b"0123456789abcdef", np.uint8)


def history_tables(reader: Reader, nodes: Nodes | None = None) -> dict[str, pa.RecordBatch]:
    """This workspace's own nodes, scans, incidents and registries, by view name, with nothing withheld.

    ``nodes`` are those of the reader's ledger, if the caller has them already.
    """
    nodes, log = nodes or Nodes(reader.ledger()), reader.incident_log()
    registries = {
        registry_id: (policy, reader.live_tables(registry_id))
        for policy, registry_id in reader.registries().items()
    }
    return {
        "nodes": _nodes(nodes, reader.namespace),
        "snapshots": snapshots_table(reader),
        "incidents": incidents_table(reader, nodes),
        "incident_events": log.events,
        "incident_episodes": log.episodes,
        **{kind: _of_registries(kind, spec, registries) for kind, spec in _REGISTRY_TABLES.items()},
    }


def _nodes(nodes: Nodes, namespace: str) -> pa.RecordBatch:
    ledger, ids = nodes.ledger, np.arange(len(nodes.kinds), dtype=np.uint64)
    masters = np.full(len(ids), NULL_ID, np.uint64)
    is_master = ledger.column(BINDINGS, "scheme") == BindingScheme.MASTER.value
    masters[ledger.column(BINDINGS, "artifact_id")[is_master]] = ledger.column(BINDINGS, "name_id")[is_master]
    columns = {
        "artifact_id": ids,
        "kind": pc.utf8_lower(nodes.kind_names(ids)),
        "namespace": ledger.texts(nodes.namespace_ids),
        "name": nodes.names(ids),
        "master_id": ledger.texts(masters),
        "parent_id": pa.array(nodes.parent_ids, mask=nodes.parent_ids == NULL_ID),
        "scanned": nodes.scanned,
    }
    return SHARED_NODES.batch(columns, {"namespace": namespace, "ledger_position": ledger.position})


def _of_registries(
    kind: str, spec: TableSpec, registries: dict[str, tuple[str, dict[str, pa.RecordBatch]]]
) -> pa.RecordBatch:
    parts, contexts = [spec.empty()], {}
    limitations: list[Limitation] = []
    for registry_id, (policy, tables) in registries.items():
        own, metadata = tables[kind], read_metadata(tables[kind].schema)
        columns = dict(zip(own.schema.names, own.columns, strict=True))
        parts.append(spec.batch(columns | {"registry_id": pa.repeat(pa.scalar(registry_id, TEXT), len(own))}))
        contexts[registry_id] = {"policy": policy, "context": metadata.context}
        limitations += metadata.limitations
    return with_metadata(pa.concat_batches(parts), spec.kind, {"registries": contexts}, limitations)


def stored_tables(reader: Reader, result: StoredResult, nodes: Nodes) -> Tables:
    """By view name. ``context``, ``limitations`` and ``sketches`` are not among them."""
    history = History(reader, nodes.ledger)
    scans = [history.as_scanned(entry.number) for entry in history.entries]
    context = {"namespace": reader.namespace, "ledger_position": nodes.ledger.position}
    stated = details(nodes.ledger)
    assertions = {name: stated[name] for name in SHARED_ASSERTIONS.schema.names}
    dropped = pa.array(sorted(dropped_keys(reader)), TEXT)
    observations = pa.concat_batches([_observations(scan, nodes, dropped) for scan in scans])
    return {
        **{
            name: reader.result_table(result, spec)
            for name, spec in RESULT_VIEWS.items()
            if name not in ("context", "limitations")
        },
        **history_tables(reader, nodes),
        "assertions": SHARED_ASSERTIONS.batch(
            assertions | {"level": pc.utf8_lower(stated["level"])}, context
        ),
        "observations": with_metadata(
            observations.sort_by("observation_id"), SHARED_OBSERVATIONS.kind, context, ()
        ),
        "fingerprints": _fingerprints(history, result),
    }


def _fingerprints(history: History, result: StoredResult) -> pa.RecordBatch:
    numbers = {result.after_snapshot, history.last.number}
    if result.before_snapshot is not None:
        before, after = history.snapshot(result.before_snapshot), history.snapshot(result.after_snapshot)
        borrowed = history.last_reads(before, after.observations, history.ledger).borrowed
        numbers |= {result.before_snapshot, *borrowed.values()}
    parts, contexts = [], {}
    limitations: list[Limitation] = []
    for number in sorted(numbers):
        seen = history.as_scanned(number).observations
        columns = dict(zip(seen.batch.schema.names, seen.batch.columns, strict=True))
        parts.append(FINGERPRINTS.batch(columns | {"snapshot": np.full(len(seen.batch), number)}))
        contexts[str(number)] = seen.context.to_json()
        limitations += read_metadata(seen.batch.schema).limitations
    return with_metadata(pa.concat_batches(parts), FINGERPRINTS.kind, {"snapshots": contexts}, limitations)


def _observations(scan: Snapshot, nodes: Nodes, dropped: pa.Array) -> pa.RecordBatch:
    seen = scan.observations.batch
    seen = seen.filter(~np.isin(seen["state"].to_numpy(), (ReadState.NOT_SELECTED, ReadState.ABSENT)))
    ids, parents, levels, states, counts = (
        seen[name].to_numpy() for name in ("artifact_id", "parent_id", "level", "state", "row_count")
    )
    rows = pc.index_in(seen["artifact_id"], scan.datasets["artifact_id"])
    kept, own = scan.datasets.take(rows), nodes.names(ids)
    hashes = pc.coalesce(seen["ordered_fingerprint"], seen["fingerprint"]).to_numpy()
    unread, absent = states != ReadState.COMPLETE.value, pa.scalar(None, TEXT)
    return SHARED_OBSERVATIONS.batch(
        {
            "snapshot": np.full(len(ids), scan.number),
            "level": pc.utf8_lower(code_names(Level, levels)),
            "dataset": nodes.names(np.where(parents == NULL_ID, ids, parents)),
            "column_name": pc.if_else(levels == Level.COLUMN.value, own, absent),
            "partition": pc.if_else(levels == Level.PARTITION.value, own, absent),
            "row_count": pa.array(counts.astype(np.int64), I64, mask=unread),
            "fingerprint": pc.if_else(unread, absent, hex_words(counts, hashes)),
            "error": nodes.ledger.texts(kept["error_id"].fill_null(NULL_ID).to_numpy()),
            "state": code_names(ReadState, states),
            "data_type": seen["data_type"],
            "retained": code_names(Retention, _still_retained(scan.datasets, dropped)).take(rows),
            "observed_at": pa.array((seen["observed_at_ns"].to_numpy() // 1000).astype(np.int64), TIME),
            "artifact_id": ids,
            "observation_id": seen["observation_id"],
            "version": pc.replace_substring_regex(kept["version"], "(?s)#.*", ""),
        }
    )


def _still_retained(datasets: pa.RecordBatch, dropped: pa.Array) -> npt.NDArray[np.uint8]:
    """What the store has of each dataset now that ``gc`` has dropped these keys."""
    kept = datasets["retention"].to_numpy()
    no_rows, no_sketch = (
        np.asarray(pc.is_in(datasets[key], dropped)) for key in ("content_key", "sketch_key")
    )
    has_sketch = np.asarray(datasets["sketch_key"].is_valid()) & ~no_sketch
    lost = np.where(kept == Retention.ROWS.value, no_rows, no_sketch)
    left = np.where(has_sketch, Retention.SKETCH.value, Retention.FINGERPRINT.value)
    return np.where(lost, left, kept).astype(np.uint8)


def hex_words(*words: npt.NDArray[np.uint64]) -> pa.Array:
    """Sixteen digits for each word."""
    octets = np.stack(words, axis=1).astype(">u8").view(np.uint8)
    digits = _HEX_DIGITS.take(np.stack([octets >> 4, octets & 15], axis=2))
    fixed = pa.Array.from_buffers(pa.binary(16 * len(words)), len(octets), [None, pa.py_buffer(digits)])
    return fixed.cast(pa.binary()).cast(TEXT)
