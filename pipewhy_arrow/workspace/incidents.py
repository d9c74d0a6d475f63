"""``pipewhy incidents``: what ``why`` has found, and where each case stands."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Final

import pyarrow as pa

from pipewhy_arrow.incidents.lifecycle import find, history, take_step
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import IncidentAction
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.listing import listing
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata
from pipewhy_arrow.schema.tables.incidents import INCIDENTS
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.removed import removed_snapshots
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.config.file import load_config
from pipewhy_arrow.workspace.config.sections import CONFIG_NAME
from pipewhy_arrow.workspace.snapshots import scans_named

NO_WINDOW: Final = Limitation(
    "NOT_RECORDED", f"No incident is recorded: {CONFIG_NAME} sets no recurrence_window under [incidents]."
)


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
    with store.staging() as staging, store.write(staging) as writer:
        before = writer.incident_log()
        log = take_step(before, incident_id, action, note, datetime.now(UTC))
        if log is not before:
            writer.keep_incident_log(log)
        return _history(writer, log, incident_id)


def _history(reader: Reader, log: IncidentLog, incident_id: int) -> Answer:
    seen = {event["snapshot"] for event in find(log, incident_id).sightings}
    gone = removed_snapshots(reader).keys() & (seen | {scan - 1 for scan in seen})
    message = f"`pipewhy gc` removed {scans_named(gone)}, so some of its changes cannot be shown again."
    notes = [Limitation("SNAPSHOTS_REMOVED", message)] if gone else []
    return Answer(history(log, incident_id, Nodes(reader.ledger()), *notes))


def listed_incidents(reader: Reader, nodes: Nodes, *more: Limitation) -> pa.RecordBatch:
    """The rows of the command and of the view: our own incidents, then each imported archive's."""
    own = incidents_table(reader, nodes, *more)
    if not reader.imported():
        return own
    from pipewhy_arrow.workspace.sharing.imported import imported_archives

    if not (archives := imported_archives(reader)):
        return own
    parts, metadata = [own], read_metadata(own.schema)
    for archive in archives:
        theirs = archive.tables["incidents"]
        team = pa.repeat(pa.scalar(archive.manifest.team, TEXT), len(theirs))
        parts.append(INCIDENTS.batch({name: theirs[name] for name in theirs.schema.names} | {"team": team}))
    teams = listing([archive.manifest.team for archive in archives])
    note = Limitation(
        "IMPORTED_INCIDENTS",
        f"The incidents of {teams} are as they were archived, and have IDs of their own. "
        "An ID given to show, ack, resolve or reopen means a row with no team.",
    )
    return with_metadata(
        pa.concat_batches(parts), metadata.kind, metadata.context, [note, *metadata.limitations]
    )


def incidents_table(reader: Reader, nodes: Nodes, *more: Limitation) -> pa.RecordBatch:
    """This workspace's own incidents, which are all that it may pass on."""
    policies = [(registry_id, *policy.split(" ", 1)) for policy, registry_id in reader.registries().items()]
    names = ("registry_id", "recurrence_window_ns", "clock_domain")
    context = {"registries": [dict(zip(names, policy, strict=True)) for policy in policies]}
    return reader.incident_log().summary(nodes, context, *more)
