"""When changes were seen, the registry that groups them into episodes, and incidents."""

import pyarrow as pa

from pipewhy_arrow.schema.codes import Explanation, IncidentAction, IncidentState, Role
from pipewhy_arrow.schema.contract_codes import IncidentFlags, TimingReason
from pipewhy_arrow.schema.declare import I64, TEXT, TEXTS, TIME, U8, U64, Column, TableSpec

STARTED = Column("started_at_ns", U64, "The start of the window in which the data was seen; 0 if unknown.")
FINISHED = Column("finished_at_ns", U64, "The end of that window, inclusive; 0 if unknown.")
TIME_VALID = Column("time_valid", U64, "1 if the window is known, else 0.")
_CLOCK = Column("clock_id", U64, "A position among the clock domains in the metadata, or NULL_ID.")

_CANDIDATE = Column("candidate_index", U64, "Its row in the candidates.")
_GROUP = Column("group_key_id", U64, "The key of the artifact, its fingerprint context and the policy.")
_OBSERVATION = Column("observation_key_id", U64, "The key of the two observations and their evidence.")
_TIMING = Column("timing_key_id", U64, "The key of the window and its clock.")
_EPISODE = Column("incident_id", U64, "Its row in registry_episodes. It means nothing in another registry.")
_FLAGS = Column("flags", U64, "How it was assigned to that episode.", codes=IncidentFlags)

_INCIDENT_ID = Column("incident_id", I64, "The incident, numbered from 1 in its workspace.")


OBSERVATION_WINDOWS = TableSpec(
    "observation_windows",
    "When the observations of one scan were made, and by which clock.",
    Column("observation_id", U64, "The observation."),
    STARTED,
    FINISHED,
    _CLOCK,
    TIME_VALID,
)

TIMING = TableSpec(
    "timing",
    "One row for each candidate, in their order: when its change was seen, which is not when it began.",
    Column("candidate_index", U64, "Its row in the candidates."),
    Column("window_index", U64, "Its row in the observation windows, or NULL_ID."),
    STARTED,
    FINISHED,
    _CLOCK,
    TIME_VALID,
    Column("earliest", U64, "1 unless another candidate was seen strictly before it on the same clock."),
    Column("reason", U8, "Why it is in the earliest set, or is not.", codes=TimingReason),
)

INCIDENT_OBSERVATIONS = TableSpec(
    "incident_observations",
    "The identities of each candidate, before it is registered. Key IDs are local to this result.",
    _CANDIDATE,
    _GROUP,
    _OBSERVATION,
    _TIMING,
    STARTED,
    FINISHED,
    TIME_VALID,
    Column("clock_compatible", U64, "1 if the window is known, and on the policy's clock."),
    Column("mergeable", U64, "1 if it is also shorter than the recurrence window."),
)

REGISTRY_ASSIGNMENTS = TableSpec(
    "registry_assignments",
    "The episode that each candidate was registered in.",
    _CANDIDATE,
    _EPISODE,
    Column("observation_index", U64, "Its row in registry_events."),
    _FLAGS,
)

REGISTRY_EPISODES = TableSpec(
    "registry_episodes",
    "The changes of one artifact within one recurrence window. An episode's ID is its row, from 0.",
    _GROUP,
    Column("anchor_at_ns", U64, "The start of its first observation; 0 if there is no anchor."),
    Column("anchor_valid", U64, "1 if that start is known on the policy's clock."),
    Column("last_started_at_ns", U64, "The start of its last observation; 0 if there is no anchor."),
    Column("mergeable", U64, "0 if its observation was late, too wide or untimed, so that none can join."),
    Column("occurrence_count", U64, "Its distinct observations. Repeating one adds nothing."),
)

REGISTRY_EVENTS = TableSpec(
    "registry_events",
    "Each distinct observation of a change, in the order of arrival.",
    _OBSERVATION,
    _TIMING,
    _EPISODE,
    _FLAGS,
)

REGISTRY_KEYS = TableSpec(
    "registry_keys",
    "The full identities that a registry refers to, each once, in the order of first use.",
    Column("key_id", U64, "This key: its row, from 0."),
    Column("key", pa.large_string(), "A group, observation or timing key, as compact JSON."),
)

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

OUTBOX = TableSpec(
    "outbox", "One row for each incident that is still to be posted to the webhook.", _INCIDENT_ID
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
