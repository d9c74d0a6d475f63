"""Registering and replaying 1,000,000 observations, against 100,000."""

import time
from multiprocessing import get_context

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext, unread_rows
from pipewhy_arrow.incidents.identities import incident_observations
from pipewhy_arrow.incidents.keys import IncidentPolicy
from pipewhy_arrow.incidents.registry import IncidentRegistry
from pipewhy_arrow.lineage.candidates import divergence_candidates
from pipewhy_arrow.lineage.ranking import ObservationWindows, rank_earliest
from pipewhy_arrow.schema.codes import ReadState
from tests.bench.measure import row
from tests.lineage.graphs import index_of

HOUR = 3600 * 10**9
POLICY = IncidentPolicy(24 * HOUR, "utc")
SIZES = (100_000, 1_000_000)


def snapshot(ids, scan):
    """Datasets that all have another fingerprint in each hourly scan."""
    blank = unread_rows(
        ids, ReadState.ERROR, first_observation_id=scan * len(ids), observed_at_ns=scan * HOUR
    )
    read = {
        "state": np.full(len(ids), ReadState.COMPLETE, np.uint8),
        "fingerprint": np.full(len(ids), scan, np.uint64),
    }
    batch = pa.record_batch(dict(zip(blank.schema.names, blank.columns, strict=True)) | read)
    return ArtifactObservations(ObservationContext(str(scan), "shop", "load", "all"), batch)


def rankings(groups, scans):
    ids = np.arange(groups, dtype=np.uint64)
    index, after, zeros = index_of(ids, []), snapshot(ids, 0), np.zeros(groups, np.uint64)
    for scan in range(1, scans + 1):
        before, after = after, snapshot(ids, scan)
        columns = {
            "observation_id": after.columns["observation_id"],
            "started_at_ns": zeros + scan * HOUR,
            "finished_at_ns": zeros + scan * HOUR + 10**9,
            "clock_id": zeros,
            "time_valid": zeros + 1,
        }
        windows = ObservationWindows(str(scan), columns, ["utc"])
        yield rank_earliest(divergence_candidates(index, before, after), windows)


def register(scans):
    registry = IncidentRegistry("0" * 32, POLICY)
    for ranking in scans:
        registry = registry.register(incident_observations(ranking, POLICY)).registry
    return registry.episodes, registry.events, registry.keys


def once(size, groups):
    """The seconds to register, and then to replay."""
    inputs = list(rankings(groups or size, size // (groups or size)))
    started = time.perf_counter()
    saved = register(inputs)
    registered = time.perf_counter()
    IncidentRegistry.from_tables(*saved)
    assert len(saved[1]) == size
    return registered - started, time.perf_counter() - registered


def measure(shape, groups=None):
    # Each run gets a new process, as each `why` does. In one process, the small size would reuse
    # the memory of its last run, while the large one had to ask the system for it every time.
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rounds = [[pool.apply(once, (size, groups)) for size in SIZES] for _ in range(5)]
    for work, (small, large) in zip(("Registering", "Replaying"), np.median(rounds, axis=0).T, strict=True):
        row(f"{work} 1M observations {shape}", large, "100,000", small, 12)


def main():
    measure("of one scan")
    measure("in scans of 10,000", groups=10_000)
