"""The codes that tables hold. They are stored, so a code is never renumbered or reused."""

from enum import IntEnum, IntFlag, StrEnum
from typing import Final

NULL_ID: Final = 2**64 - 1
"""Stands for "none" in a uint64 ID or index column."""


# Capture and comparison


class Mode(StrEnum):
    """Whether a fingerprint binds each row to its position."""

    UNORDERED = "unordered"
    ORDERED = "ordered"


class Level(IntEnum):
    """What an observation or an assertion is about."""

    DATASET = 0
    PARTITION = 1
    COLUMN = 2


class ReadState(IntEnum):
    """How far a read got. Only a COMPLETE one has fingerprints that can be compared."""

    COMPLETE = 0
    PARTIAL = 1
    ERROR = 2
    NOT_SELECTED = 3
    ABSENT = 4


class Retention(IntEnum):
    """What a snapshot kept of a dataset."""

    FINGERPRINT = 0
    SKETCH = 1
    ROWS = 2


class Coverage(IntEnum):
    """Whether an inventory, of edges or of datasets, lists everything in its scope."""

    COMPLETE_WITHIN_SCOPE = 0
    PARTIAL = 1
    UNKNOWN = 2


class Status(IntEnum):
    """How two observations of an artifact compare."""

    SAME = 0
    CHANGED = 1
    ADDED = 2
    REMOVED = 3
    UNKNOWN = 4
    INCOMPARABLE = 5


class Reason(IntEnum):
    """Why a comparison has its status."""

    EQUAL = 0
    VALUE_CHANGED = 1
    CHILD_CHANGED = 2
    SCHEMA_CHANGED = 3
    PARENT_MOVED = 4
    LEVEL_CHANGED = 5
    READ_ERROR = 6
    PARTIAL_READ = 7
    SELECTION_UNAVAILABLE = 8
    ONLY_AFTER = 9
    ONLY_BEFORE = 10
    CONTEXT_MISMATCH = 11
    POLICY_MISMATCH = 12
    SETTINGS_CHANGED = 13
    OFFSET_MISMATCH = 14


# The graph and its analysis


class Relation(IntEnum):
    """What an edge declares about its two ends."""

    COPY = 0
    TRANSFORM = 1
    DERIVED = 2


class Direction(StrEnum):
    """Which way a traversal follows edges."""

    FORWARD = "forward"
    REVERSE = "reverse"


class CandidateFlags(IntFlag):
    """What the graph and the checks say around a changed artifact."""

    INCOMING_FAILED = 1
    INCOMING_PASSED = 2
    INCOMING_UNKNOWN = 4
    INCOMING_INCOMPARABLE = 8
    OUTGOING_FAILED = 16
    NO_INCOMING_CHECK = 32
    OUTSIDE_GRAPH = 64
    GRAPH_INCOMPLETE = 128
    UNCHECKED_INCOMING = 256


class ImpactFlags(IntFlag):
    """What is known of an artifact downstream of a start."""

    POTENTIAL = 1
    OBSERVED_DOWNSTREAM_CHANGE = 2
    WITHOUT_OBSERVATION_ROW = 4
    GRAPH_INCOMPLETE = 8


# The ledger


class NodeKind(IntEnum):
    """What a node stands for. EPHEMERAL and EXPOSURE nodes have no table to read."""

    DATASET = 0
    PARTITION = 1
    COLUMN = 2
    EPHEMERAL = 3
    EXPOSURE = 4
    SOURCE = 5


class BindingScheme(IntEnum):
    """Who gave a node a name: a scan, a lineage producer, or its system of record.

    A QUALIFIED name holds only within its namespace. An ALIAS finds a node, but never names it.
    """

    SCANNED = 0
    REFERENCED = 1
    MASTER = 2
    QUALIFIED = 3
    ALIAS = 4


class CaptureMethod(IntEnum):
    """How an assertion was obtained."""

    OBSERVED = 0
    PARSED = 1
    DECLARED = 2
    INFERRED = 3
    MANUAL = 4


class DependencyMode(IntEnum):
    """Whether an input supplies values, or only decides which rows there are."""

    DIRECT = 0
    INDIRECT = 1


class AssertionState(IntEnum):
    """Where an assertion is in its life. It is EXPIRED once its origin stops making it."""

    ASSERTED = 0
    EXPIRED = 1
    SUPERSEDED = 2
    RETRACTED = 3
    HELD = 4
    TOMBSTONED = 5


class LogicOrigin(IntEnum):
    """Where a dataset's logic was read."""

    SQL_FILE = 0
    DBT = 1
    VIEW = 2


class DocumentKind(StrEnum):
    """The twelve artifacts of the lineage record model."""

    PERIMETER = "perimeter-and-granularity-declaration"
    COLUMN_MAPPING = "column-mapping-specification"
    PROCESSING_CONTEXT = "processing-context-manifest"
    ATTESTATION = "lineage-accuracy-attestation"
    IMPACT_STATEMENT = "schema-change-impact-statement"
    VALIDATION_REPORT = "lineage-validation-report"
    COVERAGE_REPORT = "coverage-and-reconciliation-report"
    DISPOSITION = "lineage-disposition-record"
    OBLIGATIONS = "obligation-binding-register"
    CROSSWALK = "alignment-crosswalk"
    NAMESPACE = "namespace-registry-entry"
    PAYLOAD = "lineage-exchange-payload"


# Findings


class Role(StrEnum):
    """A dataset's part in an answer, from the most alarming to the least."""

    ENTRY_POINT = "ENTRY_POINT"
    POSSIBLE_ENTRY_POINT = "POSSIBLE_ENTRY_POINT"
    DOWNSTREAM = "DOWNSTREAM"
    EXPOSED = "EXPOSED"
    UNVERIFIED = "UNVERIFIED"
    EXPECTED = "EXPECTED"
    NONE = "NONE"


class Explanation(StrEnum):
    """Why a dataset has its role."""

    WITHIN_TOLERANCE = "WITHIN_TOLERANCE"
    ALLOWED = "ALLOWED"
    AUDIT = "AUDIT"
    RESTORED = "RESTORED"
    CHECK_FAILED = "CHECK_FAILED"
    TOLERANCE_UNTESTED = "TOLERANCE_UNTESTED"
    SOURCE_CHANGED = "SOURCE_CHANGED"
    NO_LINEAGE = "NO_LINEAGE"
    LOGIC_CHANGED = "LOGIC_CHANGED"
    UPSTREAM_CHANGED = "UPSTREAM_CHANGED"
    EXPECTATION_BROKEN = "EXPECTATION_BROKEN"
    DELAYED = "DELAYED"
    NONDETERMINISTIC = "NONDETERMINISTIC"
    UPSTREAM_UNKNOWN = "UPSTREAM_UNKNOWN"
    IN_CYCLE = "IN_CYCLE"
    STATEFUL = "STATEFUL"
    LOGIC_UNKNOWN = "LOGIC_UNKNOWN"
    RENDERING_CHANGED = "RENDERING_CHANGED"
    UNEXPLAINED = "UNEXPLAINED"
    SCHEMA_CHANGED = "SCHEMA_CHANGED"
    STALE = "STALE"
    NOT_REPRODUCED = "NOT_REPRODUCED"
    HARMLESS_EDIT = "HARMLESS_EDIT"
    ORDER_DEPENDENT = "ORDER_DEPENDENT"
    ROWS_MISSED = "ROWS_MISSED"
    HISTORY_REWRITTEN = "HISTORY_REWRITTEN"
    WOULD_FAIL = "WOULD_FAIL"
    INPUT_DIFFERS = "INPUT_DIFFERS"
    ROUTINE = "ROUTINE"
    UNUSUAL = "UNUSUAL"
    NOT_REFRESHED = "NOT_REFRESHED"


class Basis(StrEnum):
    """What a verdict rests on: a model's SQL run again, earlier scans, two fingerprints, or the config."""

    REPLAY = "REPLAY"
    HISTORY = "HISTORY"
    FINGERPRINT = "FINGERPRINT"
    CONFIG = "CONFIG"
    NONE = "NONE"


class ReplayStatus(StrEnum):
    """Whether a model is what its SQL gives. A STALE one is what earlier inputs or SQL gave."""

    REPRODUCED = "REPRODUCED"
    STALE = "STALE"
    NOT_REPRODUCED = "NOT_REPRODUCED"
    UNVERIFIED = "UNVERIFIED"


class CauseKind(StrEnum):
    """What moved a number. UNATTRIBUTED is a change that replay cannot follow any further up."""

    SOURCE_ROWS = "SOURCE_ROWS"
    LOGIC = "LOGIC"
    NOT_REPRODUCED = "NOT_REPRODUCED"
    UNATTRIBUTED = "UNATTRIBUTED"


class ReplayReason(StrEnum):
    """Why replay gives no verdict on a model. [Replay](replay.md#what-cannot-be-replayed) describes each."""

    DISABLED = "DISABLED"
    NO_SQL = "NO_SQL"
    SEVERAL_BUILDS = "SEVERAL_BUILDS"
    NOT_TRANSLATED = "NOT_TRANSLATED"
    MASKED = "MASKED"
    HOOK = "HOOK"
    CYCLE = "CYCLE"
    INPUT_NOT_READ = "INPUT_NOT_READ"
    INPUT_NOT_IN_LINEAGE = "INPUT_NOT_IN_LINEAGE"
    INPUT_WRITTEN = "INPUT_WRITTEN"
    INPUTS_LOADING = "INPUTS_LOADING"
    ROWS_NOT_RETAINED = "ROWS_NOT_RETAINED"
    IGNORED_COLUMN = "IGNORED_COLUMN"
    PADDED_TEXT = "PADDED_TEXT"
    NO_EARLIER_ROWS = "NO_EARLIER_ROWS"
    STRATEGY_UNKNOWN = "STRATEGY_UNKNOWN"
    NO_FULL_REFRESH = "NO_FULL_REFRESH"
    UNSEEN_RUNS = "UNSEEN_RUNS"
    FAILED = "FAILED"
    REFUSED = "REFUSED"
    TIMED_OUT = "TIMED_OUT"
    OUT_OF_MEMORY = "OUT_OF_MEMORY"
    CLOCK_OR_CHANCE = "CLOCK_OR_CHANCE"
    BEYOND_TIES = "BEYOND_TIES"
    ROUNDING = "ROUNDING"
    NEVER_REPRODUCED = "NEVER_REPRODUCED"
    EDITED = "EDITED"


class Outcome(IntEnum):
    """How a command ended. The value is its exit code."""

    CLEAR = 0
    FOUND = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3


# Incidents


class IncidentState(StrEnum):
    """Where an incident is in its life."""

    OPEN = "OPEN"
    ACKNOWLEDGED = "ACKNOWLEDGED"
    RESOLVED = "RESOLVED"


class IncidentAction(StrEnum):
    """What happened to an incident. SEEN and RESTORED come from scans, and leave its state as it is."""

    SEEN = "SEEN"
    RESTORED = "RESTORED"
    ACKNOWLEDGED = "ACKNOWLEDGED"
    RESOLVED = "RESOLVED"
    REOPENED = "REOPENED"
    ACCEPTED = "ACCEPTED"


class Unbuilt(StrEnum):
    FAILED = "FAILED"
    SKIPPED = "SKIPPED"

    @property
    def phrase(self) -> str:
        return f"{self.value.lower()} in the last dbt run"
