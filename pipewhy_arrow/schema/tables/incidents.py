"""Incidents: what a person works on. The registry's episodes are their evidence."""

from pipewhy_arrow.schema.codes import Explanation, IncidentAction, IncidentState, Role
from pipewhy_arrow.schema.declare import I64, TEXT, TEXTS, TIME, U64, Column, TableSpec

_INCIDENT_ID = Column("incident_id", I64, "The incident, numbered from 1 in its workspace.")

INCIDENT_EVENTS = TableSpec(
    "incident_events",
    "One row for each thing that happened to an incident, in order.",
    Column("registry_id", TEXT, "The registry in use when the incident was opened."),
    _INCIDENT_ID,
    Column("artifact_id", U64, "Its entry point."),
    Column("action", TEXT, "What happened.", codes=IncidentAction),
    Column("at", TIME, "When; for what a scan saw, when that scan finished."),
    Column("snapshot", I64, "The scan that saw it; null for what a person did.", True),
    Column("role", TEXT, "The entry point's role in that scan.", True, Role),
    Column("explanations", TEXTS, "Why it had that role.", codes=Explanation),
    Column("note", TEXT, "What the person wrote.", True),
)

INCIDENT_EPISODES = TableSpec(
    "incident_episodes",
    "One row for each change that belongs to an incident: at its entry point, or below it.",
    Column("registry_id", TEXT, "The registry that holds the episode."),
    _INCIDENT_ID,
    Column("snapshot", I64, "The scan that saw the change."),
    Column("artifact_id", U64, "The dataset, column or partition that changed."),
    Column("episode_id", U64, "Its row in registry_episodes; NULL_ID for a removal or a schema change."),
)

INCIDENTS = TableSpec(
    "incidents",
    "One row for each incident, oldest first.",
    _INCIDENT_ID,
    Column("dataset", TEXT, "Its entry point."),
    Column("state", TEXT, "Where it is in its life.", codes=IncidentState),
    Column("occurrence_count", I64, "The number of scans in which the entry point changed."),
    Column("role", TEXT, "The entry point's role when it last changed.", codes=Role),
    Column("explanations", TEXTS, "Why it had that role.", codes=Explanation),
    Column("first_snapshot", I64, "The first of those scans."),
    Column("last_snapshot", I64, "The last of them."),
    Column("opened_at", TIME, "When the first finished."),
    Column("resolved_at", TIME, "When it was resolved; null while it is not.", True),
    Column("artifact_id", U64, "The entry point's ID."),
    Column("registry_id", TEXT, "The registry in use when it was opened."),
    Column("team", TEXT, "The team whose imported archive has it; null for this workspace's own.", True),
)
