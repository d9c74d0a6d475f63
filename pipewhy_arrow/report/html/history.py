"""The scans and the incidents, as the report lists them. Nothing here is escaped yet."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.schema.codes import IncidentAction, IncidentState

MOST_INCIDENTS: Final = 200
MOST_EVENTS: Final = 20


def scans(tables: Mapping[str, pa.RecordBatch], nominal: Mapping[int, datetime]) -> list[dict[str, Any]]:
    """Each scan, oldest first, with how many datasets ``changed`` and which ``incidents`` it saw.

    An incident is its number and its state today, and the unresolved come first.
    ``after_gap`` says that scans which are gone may have seen some of those changes, or others.
    ``nominal`` is the time that its load stands for, if it was given one.
    """
    listed = _rows(tables["snapshots"])
    numbers = np.array([scan["snapshot"] for scan in listed], np.int64)
    earlier, later = _changes(tables["observations"])
    changed = Counter(later.tolist())
    spans_gap = later - earlier > np.searchsorted(numbers, later) - np.searchsorted(numbers, earlier)
    after_gap = {*later[spans_gap].tolist(), *numbers[np.diff(numbers, prepend=0) > 1].tolist()}
    states = {row["incident_id"]: row["state"] for row in _rows(tables["incidents"])}
    seen = defaultdict(list)
    for event in _rows(tables["incident_events"]):
        if event["action"] == IncidentAction.SEEN:
            seen[event["snapshot"]].append((event["incident_id"], states.get(event["incident_id"])))
    for each in seen.values():
        each.sort(key=lambda incident: incident[1] == IncidentState.RESOLVED)
    return [
        scan
        | {
            "changed": changed[number],
            "after_gap": number in after_gap,
            "incidents": seen[number],
            "nominal": nominal.get(number),
        }
        for number, scan in zip(numbers.tolist(), listed, strict=True)
    ]


def incidents(tables: Mapping[str, pa.RecordBatch]) -> list[dict[str, Any]]:
    """Each incident with its ``events``: the unresolved first, and then the newest."""
    events = defaultdict(list)
    for event in _rows(tables["incident_events"]):
        events[event["incident_id"]].append(event)
    rows = [row | {"events": events[row["incident_id"]]} for row in _rows(tables["incidents"])]
    return sorted(rows, key=lambda row: (row["state"] == IncidentState.RESOLVED, -row["last_snapshot"]))


def still_open(tables: Mapping[str, pa.RecordBatch], scan: int) -> list[dict[str, Any]]:
    """The unresolved incidents that had begun by ``scan``, and that the findings do not name."""
    named = set(tables["findings"]["incident_id"].to_pylist())
    return [
        each
        for each in incidents(tables)
        if each["state"] != IncidentState.RESOLVED
        and each["first_snapshot"] <= scan
        and each["incident_id"] not in named
    ]


def _changes(observations: pa.RecordBatch) -> tuple[Positions, Positions]:
    """The two scans of each pair of successive reads between which a dataset's fingerprint changed."""
    wanted = pc.and_(pc.equal(observations["level"], "dataset"), observations["fingerprint"].is_valid())
    reads = observations.select(["artifact_id", "snapshot", "fingerprint"]).filter(wanted)
    reads = reads.sort_by([("artifact_id", "ascending"), ("snapshot", "ascending")])
    earlier, later = reads[:-1], reads[1:]
    differs = pc.and_(
        pc.equal(earlier["artifact_id"], later["artifact_id"]),
        pc.not_equal(earlier["fingerprint"], later["fingerprint"]),
    )
    return earlier["snapshot"].filter(differs).to_numpy(), later["snapshot"].filter(differs).to_numpy()


def _rows(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    # Times lose their zone, which is UTC, so that no time zone database is needed.
    fields = [f.with_type(pa.timestamp("us")) if pa.types.is_timestamp(f.type) else f for f in batch.schema]
    return list(batch.cast(pa.schema(fields)).to_pylist())
