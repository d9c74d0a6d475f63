"""Give each entry point of a scan its incident, and link the changes at and below it."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
import pyarrow.compute as pc

from pipewhy_arrow.baselines.judge import Judgement
from pipewhy_arrow.findings.judged import Judged
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.rules import ALARMING
from pipewhy_arrow.incidents.log import Incident, IncidentLog
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.kernels.traverse import build_csr, neighbours_of
from pipewhy_arrow.schema.codes import NULL_ID, Explanation, IncidentAction, Role
from pipewhy_arrow.schema.tables.incidents import INCIDENT_EPISODES, INCIDENT_EVENTS


def record_incidents(
    log: IncidentLog, pair: StatePair, judged: Mapping[int, Judged], registry_id: str, assigned: Ids
) -> IncidentLog:
    """Add what one scan saw. Recording the same scan again adds nothing.

    An entry point joins its unresolved incident if it has one, and else opens a new one.
    ``assigned`` is the episode of each of the pair's candidates in that registry.
    """
    entry = pair.after.snapshot.entry
    episode_ids = np.full(len(pair.status), NULL_ID, np.uint64)
    episode_ids[pair.divergence.columns["artifact_id"]] = assigned
    # Where an artifact has several, the newest wins.
    latest = {incident.artifact_id: incident for incident in log.incidents.values()}
    unresolved = {found.artifact_id: found for found in log.incidents.values() if found.unresolved}
    # Scans that were lost may lie between the two, and a change that they recorded is not counted again.
    scans, since = log.events["snapshot"], pair.before.snapshot.number if pair.before else entry.number - 1
    within = log.events.filter(pc.and_(pc.greater(scans, since), pc.less_equal(scans, entry.number)))
    recorded = {
        (event["artifact_id"], event["action"]): event["incident_id"]
        for event in within.sort_by("snapshot").to_pylist()
    }
    new_ids = count(len(log.incidents) + 1)
    events: list[dict[str, Any]] = []

    def note(artifact_id: int, action: IncidentAction, incident: Incident | None) -> int:
        if (artifact_id, action) in recorded:
            return int(recorded[artifact_id, action])
        incident_id, verdict = (
            incident.incident_id if incident else next(new_ids),
            judged[artifact_id].verdict,
        )
        events.append(
            {
                "registry_id": incident.history[0]["registry_id"] if incident else registry_id,
                "incident_id": incident_id,
                "artifact_id": artifact_id,
                "action": action,
                "at": entry.finished_at_ns // 1000,
                "snapshot": entry.number,
                "role": verdict.role,
                "explanations": list(verdict.explanations),
            }
        )
        return incident_id

    for artifact_id, change in judged.items():
        incident, usual = unresolved.get(artifact_id), change.traits.judgement
        if incident and usual and _outgrown(incident, usual):
            events.append(_resolution(unresolved.pop(artifact_id), entry.finished_at_ns // 1000 - 1))

    belongs: dict[int, set[int]] = {}
    for artifact_id, change in judged.items():
        if change.verdict.role in ALARMING:
            belongs[artifact_id] = {note(artifact_id, IncidentAction.SEEN, unresolved.get(artifact_id))}
        elif change.verdict.role is Role.DOWNSTREAM:
            belongs[artifact_id] = _inherited(log, change, belongs)
        elif change.facts.restored and artifact_id in latest:
            incident = unresolved.get(artifact_id, latest[artifact_id])
            if _was_troubled(incident):
                note(artifact_id, IncidentAction.RESTORED, incident)
        elif (incident := unresolved.get(artifact_id)) and _resumed(incident, change, entry.number):
            note(artifact_id, IncidentAction.RESTORED, incident)
    links = _new_links(log, pair, belongs, episode_ids)
    links["registry_id"] = [registry_id] * len(links["snapshot"])
    return log.extended(INCIDENT_EVENTS.from_rows(events), INCIDENT_EPISODES.batch(links))


def announced(earlier: IncidentLog, log: IncidentLog, pair: StatePair) -> list[int]:
    """The incidents that recording a scan opened, and those that it saw again after a sound change."""
    found = []
    for id_, incident in log.incidents.items():
        was = earlier.incidents.get(id_)
        if was is None or (
            len(incident.sightings) > len(was.sightings)
            and pair.was(incident.artifact_id).changed_in > was.sightings[-1]["snapshot"]
        ):
            found.append(id_)
    return found


def _outgrown(incident: Incident, judgement: Judgement) -> bool:
    """Left open, an incident about what is now routine would take in the dataset's next fault."""
    scans = [event["snapshot"] for event in incident.sightings]
    return not incident.did(IncidentAction.REOPENED) and judgement.outgrew(scans)


def _resolution(incident: Incident, at: int) -> dict[str, Any]:
    return {
        "registry_id": incident.history[0]["registry_id"],
        "incident_id": incident.incident_id,
        "artifact_id": incident.artifact_id,
        "action": IncidentAction.RESOLVED,
        "at": at,
        "explanations": [Explanation.ROUTINE],
        "note": "This kind of change has become routine.",
    }


def _was_troubled(incident: Incident) -> bool:
    """Whether the last that a scan saw of its entry point was a change, and not a repair."""
    return bool(
        [event for event in incident.history if event["snapshot"]][-1]["action"] == IncidentAction.SEEN
    )


def _resumed(incident: Incident, change: Judged, scan: int) -> bool:
    """Whether its only trouble was that it stood still, and it now changes as expected again."""
    undone = max((event["snapshot"] for event in incident.did(IncidentAction.RESTORED)), default=0)
    troubles = [event for event in incident.sightings if event["snapshot"] > undone]
    return (
        change.verdict.role is Role.EXPECTED
        and bool(change.traits.pair.changed[incident.artifact_id])
        and bool(troubles)
        and troubles[-1]["snapshot"] < scan
        and all(event["explanations"] == [Explanation.NOT_REFRESHED] for event in troubles)
    )


def _inherited(log: IncidentLog, change: Judged, belongs: Mapping[int, set[int]]) -> set[int]:
    """The incidents of the inputs that account for a change."""
    found = {id_ for input_id in change.facts.changed_inputs for id_ in belongs.get(input_id, ())}
    for earlier in change.open_changes:
        if earlier.input_id in change.facts.earlier_inputs:
            covering = log.covering(earlier.input_id, earlier.scan)
            found |= {incident.incident_id for incident in covering if incident.unresolved}
    return found


def _new_links(
    log: IncidentLog, pair: StatePair, belongs: Mapping[int, set[int]], episode_ids: Ids
) -> dict[str, Any]:
    """Each incident's datasets, with those of their columns and partitions that have an episode."""
    pairs = [
        (incident_id, dataset) for dataset, incidents in belongs.items() for incident_id in sorted(incidents)
    ]
    incident_ids, datasets = np.array(pairs, np.int64).reshape(-1, 2).T
    children = np.flatnonzero((episode_ids != NULL_ID) & (pair.nodes.parent_ids != NULL_ID))
    offsets, order = build_csr(pair.nodes.parent_ids.take(children).astype(np.int64), len(episode_ids))
    artifact_ids = np.concatenate([datasets, neighbours_of(offsets, children.take(order), datasets)])
    links = {
        "incident_id": np.concatenate(
            [incident_ids, np.repeat(incident_ids, np.diff(offsets).take(datasets))]
        ),
        "snapshot": np.full(len(artifact_ids), pair.after.snapshot.number),
        "artifact_id": artifact_ids.astype(np.uint64),
    }
    new = find_rows([log.episodes[name].to_numpy() for name in links], list(links.values())) < 0
    return {name: values[new] for name, values in links.items()} | {
        "episode_id": episode_ids.take(artifact_ids[new])
    }
