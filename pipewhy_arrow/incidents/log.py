"""Incidents, as the sum of what happened to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.snapshot import SnapshotEntry
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import Explanation, IncidentAction, IncidentState
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.incidents import INCIDENT_EPISODES, INCIDENT_EVENTS, INCIDENTS

Event = Mapping[str, Any]

_STATE_AFTER: Final = {
    IncidentAction.ACKNOWLEDGED: IncidentState.ACKNOWLEDGED,
    IncidentAction.RESOLVED: IncidentState.RESOLVED,
    IncidentAction.REOPENED: IncidentState.OPEN,
    IncidentAction.ACCEPTED: IncidentState.RESOLVED,
}
_ONLY_ASKED: Final = Limitation(
    LimitationCode.RECORDED_BY_WHY,
    "An incident is recorded by `pipewhy why`. A scan that it was not run on adds none.",
)


@dataclass
class Incident:
    """One entry point's trouble, and its ``history`` of ``incident_events`` rows."""

    incident_id: int
    artifact_id: int
    history: list[Event] = field(default_factory=list)

    @property
    def state(self) -> IncidentState:
        states = (_STATE_AFTER.get(event["action"]) for event in reversed(self.history))
        return next(filter(None, states), IncidentState.OPEN)

    @property
    def unresolved(self) -> bool:
        return self.state is not IncidentState.RESOLVED

    @property
    def sightings(self) -> list[Event]:
        """The scans in which the entry point changed, oldest first."""
        return sorted(self.did(IncidentAction.SEEN), key=lambda event: event["snapshot"])

    @property
    def resolved_at(self) -> datetime | None:
        """When it became resolved. A later note does not move that."""
        moment = None
        for event in self.history:
            if event["action"] in _STATE_AFTER:
                moment = (
                    moment or event["at"] if _STATE_AFTER[event["action"]] is IncidentState.RESOLVED else None
                )
        return moment

    @property
    def accepted(self) -> bool:
        """Whether someone has said that it is normal, and nobody has reopened it since."""
        steps = (IncidentAction.ACCEPTED, IncidentAction.REOPENED)
        taken = [event["action"] for event in self.history if event["action"] in steps]
        return taken[-1:] == [IncidentAction.ACCEPTED]

    def undone_before(self, scan: int) -> bool:
        """Whether an earlier scan found its data back as it was. What a late load missed may stay missing."""
        last = [event for event in self.sightings if event["snapshot"] < scan][-1]
        return Explanation.NOT_REFRESHED not in last["explanations"] and any(
            last["snapshot"] < event["snapshot"] < scan for event in self.did(IncidentAction.RESTORED)
        )

    def did(self, action: IncidentAction) -> list[Event]:
        return [event for event in self.history if event["action"] == action]


@dataclass(frozen=True, eq=False)
class IncidentLog:
    """The ``incident_events`` and ``incident_episodes`` of a workspace. Both only ever grow."""

    events: pa.RecordBatch = field(default_factory=INCIDENT_EVENTS.empty)
    episodes: pa.RecordBatch = field(default_factory=INCIDENT_EPISODES.empty)

    @cached_property
    def incidents(self) -> dict[int, Incident]:
        found: dict[int, Incident] = {}
        for event in self.events.to_pylist():
            incident = Incident(event["incident_id"], event["artifact_id"])
            found.setdefault(incident.incident_id, incident).history.append(event)
        return found

    def covering(self, artifact_id: int, snapshot: int) -> list[Incident]:
        """The incidents that an artifact's change in one scan belongs to."""
        return [incident for scan, incident in self._changes(artifact_id) if scan == snapshot]

    def troubled_since(self, artifact_id: int, before: SnapshotEntry) -> int | None:
        """The first scan, up to ``before``, in which an artifact changed under a live incident.

        An incident is live from its last restoration until the first scan after it was resolved.
        Going back to the data of one that is long closed is a change like any other.
        """
        for scan, incident in self._changes(artifact_id):
            undone = [event["snapshot"] for event in incident.did(IncidentAction.RESTORED)]
            last_undone = max((number for number in undone if number <= before.number), default=0)
            live = (
                incident.resolved_at is None or incident.resolved_at.timestamp() > before.finished_at_ns / 1e9
            )
            if live and not incident.accepted and last_undone < scan <= before.number:
                return scan
        return None

    def accepted_scans(self, artifact_id: int, before: int) -> set[int]:
        """Those in which it changed under an accepted incident. They count only after its last scan."""
        if not self._accepted:
            return set()
        changes = self._changes(artifact_id)
        return {scan for scan, each in changes if self._accepted.get(each.incident_id, before) < before}

    def repair_scans(self, artifact_id: int) -> set[int]:
        return self._repairs.get(artifact_id, set())

    @cached_property
    def _accepted(self) -> dict[int, int]:
        return {id_: each.sightings[-1]["snapshot"] for id_, each in self.incidents.items() if each.accepted}

    @cached_property
    def _repairs(self) -> dict[int, set[int]]:
        found: dict[int, set[int]] = {}
        for incident in self.incidents.values():
            for event in incident.did(IncidentAction.RESTORED):
                found.setdefault(incident.artifact_id, set()).add(event["snapshot"])
        return found

    def unresolved_at(self, scan: SnapshotEntry) -> list[Incident]:
        """Those that earlier scans opened, that were unresolved when this one ended."""
        return [
            incident
            for incident in self.incidents.values()
            if incident.sightings[0]["snapshot"] < scan.number
            and (incident.resolved_at is None or incident.resolved_at.timestamp() > scan.finished_at_ns / 1e9)
        ]

    def of_scans(self, first: int, last: int) -> tuple[dict[int, int], list[int]]:
        """The oldest incident of each change in these scans, and the incidents that the last one opened."""
        scans = self.episodes["snapshot"].to_numpy()
        links = self.episodes.filter((first <= scans) & (scans <= last)).sort_by(
            [("incident_id", "descending")]
        )
        belongs = dict(zip(links["artifact_id"].to_pylist(), links["incident_id"].to_pylist(), strict=True))
        opened = []
        for incident in self.incidents.values():
            if any(first <= event["snapshot"] <= last for event in incident.did(IncidentAction.RESTORED)):
                belongs.setdefault(incident.artifact_id, incident.incident_id)
            if incident.sightings[0]["snapshot"] == last:
                opened.append(incident.incident_id)
        return belongs, opened

    def first_sightings(self, first: int, last: int) -> dict[int, tuple[int, int]]:
        """For each entry point of these scans, the first of them in which it was one, and its incident."""
        seen = [
            (event["snapshot"], incident.incident_id, incident.artifact_id)
            for incident in self.incidents.values()
            for event in incident.sightings
            if first <= event["snapshot"] <= last
        ]
        return {artifact_id: (scan, number) for scan, number, artifact_id in sorted(seen, reverse=True)}

    def _changes(self, artifact_id: int) -> list[tuple[int, Incident]]:
        """Each scan in which an artifact changed under an incident, oldest first."""
        rows = np.flatnonzero(self.episodes["artifact_id"].to_numpy() == artifact_id)
        scans, ids = (
            self.episodes[name].to_numpy().take(rows).tolist() for name in ("snapshot", "incident_id")
        )
        return [(scan, self.incidents[id_]) for scan, id_ in sorted(zip(scans, ids, strict=True))]

    def extended(self, events: pa.RecordBatch, episodes: pa.RecordBatch | None = None) -> "IncidentLog":
        linked = self.episodes if episodes is None else pa.concat_batches([self.episodes, episodes])
        return IncidentLog(pa.concat_batches([self.events, events]), linked)

    def summary(self, nodes: Nodes, context: Mapping[str, Any], *more: Limitation) -> pa.RecordBatch:
        """The ``incidents`` table."""
        rows = [_row(incident, nodes) for incident in self.incidents.values()]
        return INCIDENTS.from_rows(rows, context, [*more, _ONLY_ASKED])


def _row(incident: Incident, nodes: Nodes) -> dict[str, Any]:
    sightings = incident.sightings
    return {
        **sightings[-1],
        "dataset": nodes.name(incident.artifact_id),
        "state": incident.state,
        "occurrence_count": len(sightings),
        "first_snapshot": sightings[0]["snapshot"],
        "last_snapshot": sightings[-1]["snapshot"],
        "opened_at": sightings[0]["at"],
        "resolved_at": incident.resolved_at,
    }
