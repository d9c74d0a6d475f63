"""``pipewhy incidents``: what ``why`` has found, and where each case stands."""

from datetime import UTC, datetime
from pathlib import Path

from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.history.incidents import NO_WINDOW, listed_incidents
from pipewhy_arrow.history.scans import scans_named
from pipewhy_arrow.incidents.lifecycle import find, history, take_step
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import IncidentAction
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.store.reader import Reader, removed_snapshots
from pipewhy_arrow.store.store import Store


def incidents(root: Path) -> Answer:
    recording = load_config(root).incidents.recurrence_window is not None
    with Store(root).read() as reader:
        return Answer(listed_incidents(reader, Nodes(reader.ledger()), *([] if recording else [NO_WINDOW])))


def show(root: Path, incident_id: int) -> Answer:
    with Store(root).read() as reader:
        return _history(reader, reader.incident_log(), incident_id)


def step(root: Path, incident_id: int, action: IncidentAction, note: str | None) -> Answer:
    """Take a step under the write lock, so that no other writer's event is lost. Returns the history."""
    store = Store(root)
    with store.read() as reader:
        # A write would create the store, which a mistyped ID should not.
        find(reader.incident_log(), incident_id)
    with store.edit() as writer:
        before = writer.incident_log()
        log = take_step(before, incident_id, action, note, datetime.now(UTC))
        if log is not before:
            writer.keep_incident_log(log)
        return _history(writer, log, incident_id)


def _history(reader: Reader, log: IncidentLog, incident_id: int) -> Answer:
    seen = {event["snapshot"] for event in find(log, incident_id).sightings}
    gone = removed_snapshots(reader).keys() & (seen | {scan - 1 for scan in seen})
    message = f"`pipewhy gc` removed {scans_named(gone)}, so some of its changes cannot be shown again."
    notes = [Limitation(LimitationCode.SNAPSHOTS_REMOVED, message)] if gone else []
    return Answer(history(log, incident_id, Nodes(reader.ledger()), *notes))
