"""What ``gc`` took away on purpose, as against what is damaged or was never there."""

from collections.abc import Sequence

import pyarrow as pa

from pipewhy_arrow.capture.snapshot import Snapshot, SnapshotEntry
from pipewhy_arrow.schema.codes import Retention
from pipewhy_arrow.schema.tables.workspace import SNAPSHOTS
from pipewhy_arrow.store.reader import Reader


def scan_rows(entries: Sequence[SnapshotEntry]) -> pa.RecordBatch:
    """The ``snapshots`` rows of these entries, which is all that stays of a deleted snapshot."""
    rows = [
        {
            "snapshot": entry.number,
            "label": entry.label,
            "started_at": entry.started_at_ns // 1000,
            "finished_at": entry.finished_at_ns // 1000,
            "datasets": entry.datasets_read,
            "unread": entry.datasets_unread,
            "ledger_position": entry.ledger_position,
        }
        for entry in entries
    ]
    return SNAPSHOTS.from_rows(rows)


def removed_snapshots(reader: Reader) -> dict[int, int]:
    """When each deleted snapshot's scan had finished, in nanoseconds, by ascending number."""
    return dict(reader.catalog.execute("SELECT number, finished_at_ns FROM removed_snapshots ORDER BY 1"))


def dropped_keys(reader: Reader) -> set[str]:
    """The keys of the rows and sketches that were dropped, and have not been retained again."""
    return {key for (key,) in reader.catalog.execute("SELECT content_key FROM dropped_rows")}


def was_dropped(reader: Reader, snapshot: Snapshot, artifact_id: int) -> bool:
    """Whether a scan kept rows or a sketch of a dataset that are gone now."""
    kept = snapshot.by_dataset.get(artifact_id)
    if kept is None or kept["retention"] == Retention.FINGERPRINT:
        return False
    query = "SELECT 1 FROM dropped_rows WHERE content_key IN (?, ?)"
    return reader.catalog.execute(query, [kept["content_key"], kept["sketch_key"]]).fetchone() is not None
