"""Rank a comparison's candidates in time, and register them in the store's registry."""

import uuid

import numpy as np

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.incidents.identities import incident_observations
from pipewhy_arrow.incidents.policy import IncidentPolicy
from pipewhy_arrow.incidents.registry import IncidentRegistry, IncidentUpdate
from pipewhy_arrow.lineage.candidates import DivergenceResult
from pipewhy_arrow.lineage.ranking import EarliestResult, rank_earliest
from pipewhy_arrow.lineage.windows import ObservationWindows
from pipewhy_arrow.schema.tables.registry import REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.writer import Writer
from pipewhy_arrow.workspace.config.durations import nanoseconds
from pipewhy_arrow.workspace.config.sections import IncidentsSection

REGISTRY_TABLES = (REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS)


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


def load_registry(reader: Reader, registry_id: str) -> IncidentRegistry:
    tables = reader.live_tables(registry_id)
    return IncidentRegistry.from_tables(*(tables[spec.kind] for spec in REGISTRY_TABLES))


def policy_name(policy: IncidentPolicy) -> str:
    """The text under which the catalog lists a policy's registry."""
    return f"{policy.recurrence_window_ns} {policy.clock_domain}"


def register(writer: Writer, ranking: EarliestResult, section: IncidentsSection) -> IncidentUpdate:
    """A registry is bound to its policy, so a new window or clock starts another, and the old one stays."""
    policy = IncidentPolicy(nanoseconds(section.recurrence_window or ""), section.clock_domain)
    name = policy_name(policy)
    registry_id = writer.registries().get(name)
    registry = (
        load_registry(writer, registry_id) if registry_id else IncidentRegistry(uuid.uuid4().hex, policy)
    )
    update = registry.register(incident_observations(ranking, policy))
    grown = update.registry
    if registry_id is None:
        writer.add_registry(grown.registry_id, name)
    if registry_id is None or grown.events.num_rows > registry.events.num_rows:
        writer.replace_tables(grown.registry_id, [grown.episodes, grown.events, grown.keys])
    return update
