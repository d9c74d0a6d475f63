"""Rank a comparison's candidates in time, and register them in the store's registry."""

import uuid
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.config.sections import IncidentsSection
from pipewhy_arrow.config.values import nanoseconds
from pipewhy_arrow.incidents.identities import incident_observations
from pipewhy_arrow.incidents.keys import IncidentPolicy
from pipewhy_arrow.incidents.paged import INDEX, derived_tables, register_paged
from pipewhy_arrow.incidents.registry import IncidentRegistry, assignments_table
from pipewhy_arrow.incidents.saved import identity
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.lineage.candidates import DivergenceResult
from pipewhy_arrow.lineage.ranking import EarliestResult, ObservationWindows, rank_earliest
from pipewhy_arrow.store.registries import StoredPages, load_registry, policy_name, write_pages
from pipewhy_arrow.store.writer import Writer


@dataclass(frozen=True)
class Registered:
    """The episode of each candidate, and the tables of the result that tell of it."""

    registry_id: str
    episode_ids: Ids
    tables: list[pa.RecordBatch]


def rank(divergence: DivergenceResult, after: Snapshot, clock_domain: str) -> EarliestResult:
    """Every observation gets its scan's window, so changes that one scan saw stay tied."""
    rows = divergence.columns["comparison_index"]
    shared = {
        "started_at_ns": after.entry.started_at_ns,
        "finished_at_ns": after.entry.finished_at_ns,
        "clock_id": 0,
        "time_valid": 1,
    }
    columns = {name: np.full(len(rows), value, np.uint64) for name, value in shared.items()}
    columns["observation_id"] = divergence.comparison.columns["after_observation_id"].take(rows)
    return rank_earliest(divergence, ObservationWindows(str(after.number), columns, (clock_domain,)))


def register(writer: Writer, ranking: EarliestResult, section: IncidentsSection) -> Registered:
    """A registry is bound to its policy, so a new window or clock starts another, and the old one stays."""
    policy = IncidentPolicy(nanoseconds(section.recurrence_window or ""), section.clock_domain)
    name = policy_name(policy)
    if (registry_id := writer.registries().get(name)) is None:
        empty = IncidentRegistry(registry_id := uuid.uuid4().hex, policy)
        writer.add_registry(registry_id, name)
        writer.replace_tables(registry_id, [empty.episodes, empty.events, empty.keys])
    if INDEX.kind not in writer.live_files(registry_id):
        # It is new, or was restored from an archive.
        write_pages(writer, registry_id, derived_tables(load_registry(writer, registry_id)))
    observations, fields = incident_observations(ranking, policy), identity(registry_id, policy)
    assigned, changed = register_paged(StoredPages(writer, registry_id), fields, observations)
    write_pages(writer, registry_id, changed)
    tables = [observations.batch, assignments_table(assigned, fields, observations)]
    return Registered(registry_id, assigned["incident_id"], tables)
