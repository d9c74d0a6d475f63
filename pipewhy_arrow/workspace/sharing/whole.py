"""Every table of a bundle as the store has it, before anything is left out."""

from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.explain.history import baseline
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.identity.stitched_snapshot import stitched
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID, Level, ReadState, Retention
from pipewhy_arrow.schema.declare import I64, TEXT, TIME, TableSpec
from pipewhy_arrow.schema.listing import code_names
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata
from pipewhy_arrow.schema.tables.parcels import FINGERPRINTS, RESULT_VIEWS
from pipewhy_arrow.schema.tables.shared_lineage import SHARED_ASSERTIONS, SHARED_OBSERVATIONS
from pipewhy_arrow.store.reader import Reader, StoredResult
from pipewhy_arrow.store.removed import dropped_keys
from pipewhy_arrow.workspace.sharing.editing import Tables
from pipewhy_arrow.workspace.sharing.history import history_tables

_HEX_DIGITS: Final = np.frombuffer(b"0123456789abcdef", np.uint8)


def whole_tables(reader: Reader, result: StoredResult, nodes: Nodes) -> Tables:
    """By view name. ``context``, ``limitations`` and ``sketches`` are not among them."""
    scans = {entry.number: reader.snapshot(entry.number) for entry in reader.entries()}
    context = {"namespace": reader.namespace, "ledger_position": nodes.ledger.position}
    stated = details(nodes.ledger)
    assertions = {name: stated[name] for name in SHARED_ASSERTIONS.schema.names}
    dropped = pa.array(sorted(dropped_keys(reader)), TEXT)
    observations = pa.concat_batches([_observations(scan, nodes, dropped) for scan in scans.values()])
    return {
        **{
            name: _of_result(reader, result, spec)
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
        "fingerprints": _fingerprints(scans, result, nodes),
    }


def _of_result(reader: Reader, result: StoredResult, spec: TableSpec) -> pa.RecordBatch:
    if spec.kind not in result.digests:
        return spec.empty()
    stored = reader.files.read_batch(result.digests[spec.kind])
    metadata, own = read_metadata(stored.schema), stored.schema.names
    # A file from an earlier release lacks the columns that were added since.
    columns = {
        f.name: stored[f.name] if f.name in own else pa.nulls(len(stored), f.type) for f in spec.schema
    }
    return spec.batch(columns, metadata.context, metadata.limitations)


def _fingerprints(scans: dict[int, Snapshot], result: StoredResult, nodes: Nodes) -> pa.RecordBatch:
    numbers = {result.after_snapshot, max(scans)}
    if result.before_snapshot is not None:
        before, after = (
            stitched(scans[number], nodes.ledger)
            for number in (result.before_snapshot, result.after_snapshot)
        )
        start = baseline(
            before, after.observations, lambda n: stitched(scans[n], nodes.ledger) if n in scans else None
        )
        numbers |= {result.before_snapshot, *start.borrowed.values()}
    parts, contexts = [], {}
    limitations: list[Limitation] = []
    for number in sorted(numbers):
        seen = scans[number].observations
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
            "fingerprint": pc.if_else(unread, absent, _hex(counts, hashes)),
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


def _hex(*words: npt.NDArray[np.uint64]) -> pa.Array:
    """Sixteen digits for each word."""
    octets = np.stack(words, axis=1).astype(">u8").view(np.uint8)
    digits = _HEX_DIGITS.take(np.stack([octets >> 4, octets & 15], axis=2))
    fixed = pa.Array.from_buffers(pa.binary(16 * len(words)), len(octets), [None, pa.py_buffer(digits)])
    return fixed.cast(pa.binary()).cast(TEXT)
