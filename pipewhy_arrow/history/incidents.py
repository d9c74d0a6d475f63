"""The incidents that a store holds: its own, and those of imported archives."""

from typing import Final

import pyarrow as pa

from pipewhy_arrow.config.sections import CONFIG_NAME
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, noted
from pipewhy_arrow.schema.tables.incidents import INCIDENTS
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.store.reader import Reader

NO_WINDOW: Final = Limitation(
    LimitationCode.NOT_RECORDED,
    f"No incident is recorded: {CONFIG_NAME} sets no recurrence_window under [incidents].",
)


def listed_incidents(reader: Reader, nodes: Nodes, *more: Limitation) -> pa.RecordBatch:
    """The rows of the command and of the view: our own incidents, then each imported archive's."""
    own = incidents_table(reader, nodes, *more)
    if not reader.imported():
        return own
    from pipewhy_arrow.history.imported import imported_archives

    if not (archives := imported_archives(reader)):
        return own
    parts = [own]
    for archive in archives:
        theirs = archive.tables["incidents"]
        team = pa.repeat(pa.scalar(archive.manifest.team, TEXT), len(theirs))
        parts.append(INCIDENTS.batch({name: theirs[name] for name in theirs.schema.names} | {"team": team}))
    teams = listing([archive.manifest.team for archive in archives])
    note = Limitation(
        LimitationCode.IMPORTED_INCIDENTS,
        f"The incidents of {teams} are as they were archived, and have IDs of their own. "
        "An ID given to show, ack, resolve or reopen means a row with no team.",
    )
    return noted(pa.concat_batches(parts), note)


def incidents_table(reader: Reader, nodes: Nodes, *more: Limitation) -> pa.RecordBatch:
    """This workspace's own incidents, which are all that it may pass on."""
    policies = [(registry_id, *policy.split(" ", 1)) for policy, registry_id in reader.registries().items()]
    names = ("registry_id", "recurrence_window_ns", "clock_domain")
    context = {"registries": [dict(zip(names, policy, strict=True)) for policy in policies]}
    return reader.incident_log().summary(nodes, context, *more)
