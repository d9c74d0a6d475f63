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
    """What a scan kept of a dataset."""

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
    """Its floats moved by no more than `float_tolerance`. That excuses no change below it."""
    ALLOWED = "ALLOWED"
    """The config's `expect` allows the change."""
    AUDIT = "AUDIT"
    """It holds dbt's stored test failures, or only a hook writes it."""
    RESTORED = "RESTORED"
    """It is back as it was before an incident."""
    CHECK_FAILED = "CHECK_FAILED"
    """It fails a copy or transform check."""
    TOLERANCE_UNTESTED = "TOLERANCE_UNTESTED"
    """Its floats changed, and no rows were retained on which to test the tolerance."""
    SOURCE_CHANGED = "SOURCE_CHANGED"
    """Data enters here, and it changed in a way that is not routine or not allowed."""
    NO_LINEAGE = "NO_LINEAGE"
    """It changed, and no edge says what it is made from."""
    LOGIC_CHANGED = "LOGIC_CHANGED"
    """Its SQL or its dbt config was edited."""
    UPSTREAM_CHANGED = "UPSTREAM_CHANGED"
    """Something that it reads changed."""
    EXPECTATION_BROKEN = "EXPECTATION_BROKEN"
    """Its inputs changed as expected, but it broke its own `expect`, emptied or went."""
    DELAYED = "DELAYED"
    """An input changed at an earlier scan, and it may only now have been rebuilt."""
    NONDETERMINISTIC = "NONDETERMINISTIC"
    """Its SQL uses the clock or chance, such as `now()`, `random()`, `nextval()`, a sample with no seed, or
    dbt's `run_started_at` or `invocation_id`."""
    UPSTREAM_UNKNOWN = "UPSTREAM_UNKNOWN"
    """An input was not read in both scans, or is an ignored column."""
    IN_CYCLE = "IN_CYCLE"
    """It changed together with others in a cycle."""
    STATEFUL = "STATEFUL"
    """It builds on its own earlier rows, as an incremental model, a dbt scan or an `INSERT` does."""
    LOGIC_UNKNOWN = "LOGIC_UNKNOWN"
    """It may read more than the lineage lists. Its SQL is missing, cannot be parsed or calls an unknown table
    function, or it is a Python model."""
    RENDERING_CHANGED = "RENDERING_CHANGED"
    """The same dbt code compiled to other SQL, as it does when a variable changes."""
    UNEXPLAINED = "UNEXPLAINED"
    """Nothing accounts for the change. It is only a possible entry point if an input changed within the
    tolerance, or if its SQL may have ties."""
    SCHEMA_CHANGED = "SCHEMA_CHANGED"
    """A column came, went or changed type."""
    STALE = "STALE"
    """It has not caught up with a change above it, as replay or a failed check shows."""
    NOT_REPRODUCED = "NOT_REPRODUCED"
    """Its SQL does not give its rows, though it has before."""
    HARMLESS_EDIT = "HARMLESS_EDIT"
    """Its SQL was edited, and gives the same rows in all the columns that it had."""
    ORDER_DEPENDENT = "ORDER_DEPENDENT"
    """Some of its cells depend on the order of its input's rows."""
    ROWS_MISSED = "ROWS_MISSED"
    """An incremental model lacks new rows that a full refresh would take."""
    HISTORY_REWRITTEN = "HISTORY_REWRITTEN"
    """A closed row of a dbt scan changed or went."""
    WOULD_FAIL = "WOULD_FAIL"
    """In a preview, its SQL would fail."""
    INPUT_DIFFERS = "INPUT_DIFFERS"
    """In `preview --built`, it differs from the scan, and no edit is the cause."""
    ROUTINE = "ROUTINE"
    """The change is like its earlier ones."""
    UNUSUAL = "UNUSUAL"
    """An amount or a value is far outside what its earlier loads showed."""
    NOT_REFRESHED = "NOT_REFRESHED"
    """It was due to change, and did not."""


class Basis(StrEnum):
    """What a verdict rests on: a model's SQL run again, earlier scans, two fingerprints, or the config."""

    REPLAY = "REPLAY"
    HISTORY = "HISTORY"
    FINGERPRINT = "FINGERPRINT"
    CONFIG = "CONFIG"
    NONE = "NONE"


class ReplayStatus(StrEnum):
    """Whether a model is what its SQL gives."""

    REPRODUCED = "REPRODUCED"
    """Its SQL gives its rows."""
    STALE = "STALE"
    """An earlier state of its inputs or its SQL gives its rows. It has not been rebuilt since."""
    NOT_REPRODUCED = "NOT_REPRODUCED"
    """Its rows differ from those that its SQL gives."""
    UNVERIFIED = "UNVERIFIED"
    """There is no verdict, and a `ReplayReason` says why."""


class CauseKind(StrEnum):
    """What moved a number."""

    SOURCE_ROWS = "SOURCE_ROWS"
    """A source's changed rows. Those that break its routine are one cause, and the routine ones another."""
    LOGIC = "LOGIC"
    """An edit, which is listed even if it did nothing. A date in the SQL that moved on is a routine cause."""
    NOT_REPRODUCED = "NOT_REPRODUCED"
    """A table that is not what its SQL gives, as after a write by hand, or that is so again."""
    UNATTRIBUTED = "UNATTRIBUTED"
    """A change in a dbt scan, in a model that cannot be replayed, or in one whose ties decide the number.
    Its effect is measured, but not followed further up."""


class ReplayReason(StrEnum):
    """Why replay gives no verdict on a model."""

    DISABLED = "DISABLED"
    """`enabled = false` is set under `[replay]`."""
    NO_SQL = "NO_SQL"
    """It is a Python model, or dbt has not compiled it."""
    SEVERAL_BUILDS = "SEVERAL_BUILDS"
    """Several texts of SQL write the table."""
    NOT_TRANSLATED = "NOT_TRANSLATED"
    """Its SQL could not be turned into DuckDB's."""
    MASKED = "MASKED"
    """It differs, and a credential was masked in its SQL."""
    HOOK = "HOOK"
    """It differs, and a hook may change its rows."""
    CYCLE = "CYCLE"
    """It is in a cycle."""
    INPUT_NOT_READ = "INPUT_NOT_READ"
    """The scan did not read one of its inputs. A file that it reads by path must be a source too."""
    INPUT_NOT_IN_LINEAGE = "INPUT_NOT_IN_LINEAGE"
    """Its SQL reads a table whose edge was retracted or disposed of."""
    INPUT_WRITTEN = "INPUT_WRITTEN"
    """It may be from before a write by hand to an input, whose earlier rows depend on ties or the clock."""
    INPUTS_LOADING = "INPUTS_LOADING"
    """It lies between two states of several inputs that were still gaining rows when it was built."""
    ROWS_NOT_RETAINED = "ROWS_NOT_RETAINED"
    """Its rows, or an input's, are not in the store."""
    IGNORED_COLUMN = "IGNORED_COLUMN"
    """It differs, and it may read a column that the scan ignores."""
    PADDED_TEXT = "PADDED_TEXT"
    """It differs, and it may read a PostgreSQL `CHAR` that is padded with spaces."""
    NO_EARLIER_ROWS = "NO_EARLIER_ROWS"
    """It builds on its own rows, and no earlier scan has them."""
    STRATEGY_UNKNOWN = "STRATEGY_UNKNOWN"
    """It merges new rows in a way that PipeWhy does not know."""
    NO_FULL_REFRESH = "NO_FULL_REFRESH"
    """In a preview, it builds on its own rows, and its SQL for a full refresh is not known."""
    UNSEEN_RUNS = "UNSEEN_RUNS"
    """It differs only in new rows that an earlier run may have taken before they changed in its input."""
    FAILED = "FAILED"
    """Its SQL failed, for example on a function that DuckDB cannot run."""
    REFUSED = "REFUSED"
    """Its SQL needs a file, the network, an extension or a setting."""
    TIMED_OUT = "TIMED_OUT"
    """It ran past the `timeout` under `[replay]`."""
    OUT_OF_MEMORY = "OUT_OF_MEMORY"
    """It needs more than the `memory` under `[replay]`."""
    CLOCK_OR_CHANCE = "CLOCK_OR_CHANCE"
    """The clock or chance decides which rows go into an aggregate."""
    BEYOND_TIES = "BEYOND_TIES"
    """Ties decide some cells, and those hold numbers far from any that its SQL gave."""
    ROUNDING = "ROUNDING"
    """It differs only in the last digit of rounded numbers."""
    NEVER_REPRODUCED = "NEVER_REPRODUCED"
    """It differs, and has never matched."""
    EDITED = "EDITED"
    """It differs, and has not matched since an edit. It stays a possible entry point."""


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
