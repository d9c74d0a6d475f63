"""The steps that a person takes with an incident, and its history."""

from datetime import datetime
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.incidents.log import Incident, IncidentLog
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID, IncidentAction
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError, NotFoundError
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.secrets import mask_text
from pipewhy_arrow.schema.tables.incidents import INCIDENT_EVENTS

_STEPS: Final = (
    IncidentAction.ACKNOWLEDGED,
    IncidentAction.RESOLVED,
    IncidentAction.REOPENED,
    IncidentAction.ACCEPTED,
)


def find(log: IncidentLog, incident_id: int) -> Incident:
    """Raises ``NotFoundError`` if there is no such incident."""
    if isinstance(incident_id, bool) or not isinstance(incident_id, int | np.integer):
        raise InvalidTypeError(
            f"An incident's ID is a whole number, not {incident_id!r}.", "`pipewhy incidents` lists them."
        )
    if incident_id not in log.incidents:
        raise NotFoundError(
            f"There is no incident {incident_id}.",
            "`pipewhy incidents` lists them." if log.incidents else "`pipewhy why` has recorded none yet.",
        )
    return log.incidents[incident_id]


def take_step(
    log: IncidentLog, incident_id: int, action: IncidentAction, note: str | None, at: datetime
) -> IncidentLog:
    """The log with one more event; or ``log`` itself, if this repeats the last step with no new note.

    Raises ``InvalidInputError`` for a step that the incident's state does not allow.
    """
    incident = find(log, incident_id)
    note = _checked_note(note)
    steps = [event for event in incident.history if event["action"] in _STEPS]
    if not steps or steps[-1]["action"] != action:
        _check_step(log, incident, action)
    elif note in (None, steps[-1]["note"]):
        return log
    event = {
        "registry_id": incident.history[0]["registry_id"],
        "incident_id": incident.incident_id,
        "artifact_id": incident.artifact_id,
        "action": action,
        "at": at,
        "explanations": [],
        "note": note,
    }
    return log.extended(INCIDENT_EVENTS.from_rows([event]))


def history(log: IncidentLog, incident_id: int, nodes: Nodes, *more: Limitation) -> pa.RecordBatch:
    """One incident's ``incident_events``. The context has its state, and the datasets changed below it."""
    incident = find(log, incident_id)
    linked = log.episodes["incident_id"].to_numpy() == incident.incident_id
    changed: Ids = np.unique(log.episodes["artifact_id"].to_numpy()[linked])
    below = changed[(nodes.parent_ids.take(changed) == NULL_ID) & (changed != incident.artifact_id)]
    context = {
        "incident_id": incident.incident_id,
        "dataset": nodes.name(incident.artifact_id),
        "state": incident.state.value,
        "occurrence_count": len(incident.sightings),
        "changed_below": nodes.names(below).sort().to_pylist(),
    }
    limitations = read_metadata(IncidentLog().summary(nodes, {}, *more).schema).limitations
    return INCIDENT_EVENTS.from_rows(incident.history, context, limitations)


def _checked_note(note: str | None) -> str | None:
    if note is None:
        return None
    if not isinstance(note, str):
        raise InvalidTypeError(f"A note is text, not {type(note).__name__}.", "Pass a string.")
    try:
        note.encode()
    except UnicodeEncodeError:
        raise InvalidInputError("The note is not UTF-8 text.", "Check the terminal's encoding.") from None
    return mask_text(note) if note.strip() else None


def _check_step(log: IncidentLog, incident: Incident, action: IncidentAction) -> None:
    number = incident.incident_id
    if action is IncidentAction.ACKNOWLEDGED and not incident.unresolved:
        raise InvalidInputError(
            f"Incident {number} is resolved, so it cannot be acknowledged.",
            f"Run `pipewhy incidents reopen {number}` first.",
        )
    if action is not IncidentAction.REOPENED:
        return
    if incident.unresolved:
        raise InvalidInputError(
            f"Incident {number} is not resolved, so it cannot be reopened.",
            f"`pipewhy incidents show {number}` has its history.",
        )
    # A dataset may have only one unresolved incident, or its next change could belong to either.
    for other in log.incidents.values():
        if other.artifact_id == incident.artifact_id and other.unresolved:
            raise InvalidInputError(
                f"Incident {number} cannot be reopened while incident {other.incident_id}, "
                "of the same dataset, is unresolved.",
                f"Work on that one, or run `pipewhy incidents resolve {other.incident_id}` first.",
            )
