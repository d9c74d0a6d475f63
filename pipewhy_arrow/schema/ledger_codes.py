"""The codes of the ledger's tables, from assertions to governance. The config writes them in lower case."""

from enum import StrEnum


class Confidence(StrEnum):
    """How far an assertion can be relied on, from least to most."""

    UNKNOWN = "UNKNOWN"
    LOW = "LOW"
    MEDIUM = "MEDIUM"
    HIGH = "HIGH"


class Known(StrEnum):
    """A yes or no that nobody may have given."""

    UNKNOWN = "UNKNOWN"
    NO = "NO"
    YES = "YES"


class Subtype(StrEnum):
    """What is done with an input. The first three supply values, and the rest choose or order rows."""

    IDENTITY = "IDENTITY"
    TRANSFORMATION = "TRANSFORMATION"
    AGGREGATION = "AGGREGATION"
    JOIN = "JOIN"
    GROUP_BY = "GROUP_BY"
    FILTER = "FILTER"
    SORT = "SORT"
    WINDOW = "WINDOW"
    CONDITIONAL = "CONDITIONAL"
    UNKNOWN = "UNKNOWN"


class InputRole(StrEnum):
    """The part that an input plays in an activity."""

    PRIMARY = "PRIMARY"
    LOOKUP = "LOOKUP"
    PARAMETER = "PARAMETER"
    CONTROL = "CONTROL"


class Preparation(StrEnum):
    """A step of data preparation, as documentation of regulated datasets names it."""

    ANNOTATION = "ANNOTATION"
    LABELLING = "LABELLING"
    CLEANING = "CLEANING"
    UPDATING = "UPDATING"
    ENRICHMENT = "ENRICHMENT"
    AGGREGATION = "AGGREGATION"


class ActivityKind(StrEnum):
    """What sort of work makes the target."""

    BATCH = "BATCH"
    STREAMING = "STREAMING"
    MANUAL_EDIT = "MANUAL_EDIT"
    COPY = "COPY"
    EXPORT = "EXPORT"
    UNKNOWN = "UNKNOWN"


class Transitivity(StrEnum):
    """Whether an attribution also covers what is made from the target."""

    PER_HOP = "PER_HOP"
    PROPAGATES = "PROPAGATES"
    UNKNOWN = "UNKNOWN"


class RunOutcome(StrEnum):
    """How a run ended."""

    COMPLETE = "COMPLETE"
    FAIL = "FAIL"
    ABORT = "ABORT"


class Reproducibility(StrEnum):
    """Whether running a plan again on the same inputs gives the same output."""

    REPRODUCIBLE = "REPRODUCIBLE"
    """Replay has given the table's rows, most recently in the scan `reproduced_in`."""
    PARTIAL = "PARTIAL"
    """The SQL reads the clock, chance or its own earlier rows, or replay found that their order matters."""
    NOT_REPRODUCIBLE = "NOT_REPRODUCIBLE"
    """The SQL reads the clock or chance."""
    UNKNOWN = "UNKNOWN"
    """Nothing has shown it either way."""


class TimeGap(StrEnum):
    """Why an assertion lacks a time: it was read from a definition, or its producer gave none."""

    NO_RUN_OBSERVED = "NO_RUN_OBSERVED"
    NOT_REPORTED = "NOT_REPORTED"


class Precedence(StrEnum):
    """How an import stands to others: beside them, or in place of the assertions that it corrects."""

    ALL_RETAINED = "ALL_RETAINED"
    CORRECTION_PREVAILS = "CORRECTION_PREVAILS"


class Verdict(StrEnum):
    """What became of a statement."""

    ADDED = "ADDED"
    ALREADY_KNOWN = "ALREADY_KNOWN"
    REFUSED = "REFUSED"


class MatchRule(StrEnum):
    """The evidence that ties a reference to a node, or one node to another."""

    MASTER_ID = "MASTER_ID"
    REGISTERED_NAME = "REGISTERED_NAME"
    UNREGISTERED_NAME = "UNREGISTERED_NAME"
    ALIAS = "ALIAS"
    WHOLE_NAME = "WHOLE_NAME"
    NAME_ENDING = "NAME_ENDING"
    NAMING_CONVENTION = "NAMING_CONVENTION"
    MINTED = "MINTED"
    DECLARED = "DECLARED"
    RENAME = "RENAME"


class MatchConfidence(StrEnum):
    """HIGH rests on an identifier or a person's word, MEDIUM on a name alone, and LOW on nothing."""

    HIGH = "HIGH"
    MEDIUM = "MEDIUM"
    LOW = "LOW"


class UnresolvedCause(StrEnum):
    """Why a node stands for a name alone."""

    NOT_SCANNED = "NOT_SCANNED"
    AMBIGUOUS = "AMBIGUOUS"
    CASE_DIFFERS = "CASE_DIFFERS"
    NO_SUCH_COLUMN = "NO_SUCH_COLUMN"
    UNREGISTERED_NAMESPACE = "UNREGISTERED_NAMESPACE"


class NodeRelation(StrEnum):
    """How one node relates to another. Only SAME makes them one in the graph."""

    SAME = "SAME"
    ALTERNATE = "ALTERNATE"
    SPECIALIZATION = "SPECIALIZATION"


class NodeLevel(StrEnum):
    """Whether a node is a dataset in the abstract, one published form of it, or a table that holds it."""

    DATASET = "DATASET"
    DISTRIBUTION = "DISTRIBUTION"
    MATERIALISATION = "MATERIALISATION"
    UNKNOWN = "UNKNOWN"


class CollectionKind(StrEnum):
    """What kind of whole a node with members is."""

    SERIES = "SERIES"
    PARTITIONED_TABLE = "PARTITIONED_TABLE"
    FILE_SET = "FILE_SET"
    OTHER = "OTHER"


CONFIDENCE_OF = dict.fromkeys(MatchRule, MatchConfidence.HIGH) | {
    MatchRule.UNREGISTERED_NAME: MatchConfidence.MEDIUM,
    MatchRule.WHOLE_NAME: MatchConfidence.MEDIUM,
    MatchRule.NAME_ENDING: MatchConfidence.MEDIUM,
    MatchRule.NAMING_CONVENTION: MatchConfidence.MEDIUM,
    MatchRule.MINTED: MatchConfidence.LOW,
}


class EventKind(StrEnum):
    """The step of a run that an event reports, or that it is about a job or a dataset with no run.

    Of two events with one time, the one that is later in this list counts as the newer.
    """

    JOB = "JOB"
    DATASET = "DATASET"
    START = "START"
    OTHER = "OTHER"
    RUNNING = "RUNNING"
    COMPLETE = "COMPLETE"
    ABORT = "ABORT"
    FAIL = "FAIL"


class DatasetRole(StrEnum):
    """Why an event names a dataset. FED is a target of the ``lineage`` facet."""

    INPUT = "INPUT"
    OUTPUT = "OUTPUT"
    SUBJECT = "SUBJECT"
    FED = "FED"


class Weakness(StrEnum):
    """What was wrong with an event that was taken all the same, or was changed in it."""

    NO_OFFSET = "NO_OFFSET"
    BAD_TIME = "BAD_TIME"
    NO_PRODUCER = "NO_PRODUCER"
    NO_SCHEMA_URL = "NO_SCHEMA_URL"
    BAD_EVENT_TYPE = "BAD_EVENT_TYPE"
    BAD_RUN_ID = "BAD_RUN_ID"
    NO_NAMESPACE = "NO_NAMESPACE"
    OLD_PARENT = "OLD_PARENT"
    UNSIGNED_FACET = "UNSIGNED_FACET"
    BAD_FACET = "BAD_FACET"
    NOT_A_NUMBER = "NOT_A_NUMBER"
    FOLDED = "FOLDED"
    SECRET_DROPPED = "SECRET_DROPPED"


class Constraint(StrEnum):
    """The family of a validation rule."""

    UNIQUENESS = "UNIQUENESS"
    TYPING = "TYPING"
    EVENT_ORDER = "EVENT_ORDER"
    IMPOSSIBILITY = "IMPOSSIBILITY"
    REFERENCE = "REFERENCE"


class Severity(StrEnum):
    """A BLOCKING violation holds its assertion. A WARNING only qualifies the outcome."""

    BLOCKING = "BLOCKING"
    WARNING = "WARNING"


class Caveat(StrEnum):
    """Why an edge of a trace deserves less trust than its grade suggests."""

    RUN_FAILED = "RUN_FAILED"
    """Only runs that failed or were aborted state the edge."""
    MANUAL_STEP = "MANUAL_STEP"
    """The edge was asserted with `manual_step=yes`."""


class Handling(StrEnum):
    """What became of a violation."""

    HELD = "HELD"
    WAIVED = "WAIVED"
    NOTED = "NOTED"
    REJECTED = "REJECTED"


class ValidationOutcome(StrEnum):
    """QUALIFIED lineage is valid, but has warnings or waivers."""

    PASS = "PASS"
    QUALIFIED = "QUALIFIED"
    FAIL = "FAIL"


class NormalForm(StrEnum):
    """In CANONICAL_NODES, each end of an assertion is resolved, and stitched nodes count as one."""

    CANONICAL_NODES = "CANONICAL_NODES"


class CyclePolicy(StrEnum):
    """With VERSIONS_ACYCLIC, tables may form a cycle, but pinned versions of them may not."""

    VERSIONS_ACYCLIC = "VERSIONS_ACYCLIC"


class ChangeType(StrEnum):
    """What is proposed for a column."""

    DROP = "DROP"
    RENAME = "RENAME"
    RETYPE = "RETYPE"


class Effect(StrEnum):
    """What a proposed change means for a node. MAY_READ_IT stands where column lineage is unresolved."""

    INPUT_DROPPED = "INPUT_DROPPED"
    INPUT_RENAMED = "INPUT_RENAMED"
    INPUT_RETYPED = "INPUT_RETYPED"
    MAY_READ_IT = "MAY_READ_IT"
    DOWNSTREAM = "DOWNSTREAM"


class DeclaredIn(StrEnum):
    """Where a declaration was made. The config's are withdrawn when it drops them."""

    CONFIG = "CONFIG"
    COMMAND = "COMMAND"


class Granularity(StrEnum):
    """A level at which lineage is asserted."""

    DATASET = "DATASET"
    COLUMN = "COLUMN"
    PARTITION = "PARTITION"


class World(StrEnum):
    """What a missing edge means: OPEN, that none was seen; CLOSED, that there is none."""

    OPEN = "OPEN"
    CLOSED = "CLOSED"


class PerimeterStatus(StrEnum):
    """Where an artifact lies. It is UNDECLARED if there is no perimeter at all."""

    INSIDE = "INSIDE"
    OPAQUE = "OPAQUE"
    OUTSIDE = "OUTSIDE"
    UNDECLARED = "UNDECLARED"


class RequiredForm(StrEnum):
    """How an obligation wants lineage to be shown."""

    GRAPH = "GRAPH"
    NARRATIVE = "NARRATIVE"
    BOTH = "BOTH"
    UNKNOWN = "UNKNOWN"


class Sufficiency(StrEnum):
    """Whether the recorded lineage meets an obligation, in the declarer's judgement."""

    SUFFICIENT = "SUFFICIENT"
    PARTIAL = "PARTIAL"
    INSUFFICIENT = "INSUFFICIENT"
    UNKNOWN = "UNKNOWN"


class Classification(StrEnum):
    """How sensitive a lineage record is, or how far its reader is cleared. Each is above the last."""

    PUBLIC = "PUBLIC"
    INTERNAL = "INTERNAL"
    CONFIDENTIAL = "CONFIDENTIAL"
    RESTRICTED = "RESTRICTED"


class Disclosive(StrEnum):
    """A part of a record that can give something away: of datasets, of columns, SQL and rules, or people."""

    NAMES = "NAMES"
    COLUMNS = "COLUMNS"
    LOGIC = "LOGIC"
    AGENTS = "AGENTS"


class DisclosureScope(StrEnum):
    """How much may be read at once, from the narrowest to the widest."""

    ARTIFACT = "ARTIFACT"
    FINDING = "FINDING"
    LAYER = "LAYER"
    BUNDLE = "BUNDLE"


class Attested(StrEnum):
    """What a steward says of the recorded lineage."""

    CONFIRMED = "CONFIRMED"
    QUALIFIED = "QUALIFIED"
    REJECTED = "REJECTED"


class GapKind(StrEnum):
    """How the lineage falls short of what scans saw."""

    NO_LINEAGE = "NO_LINEAGE"
    """No edge touches a table."""
    NO_COLUMN_LINEAGE = "NO_COLUMN_LINEAGE"
    """Some columns of a table have unknown inputs."""
    TABLE_GONE = "TABLE_GONE"
    """Edges name a table that was dropped."""
    CHECK_FAILED = "CHECK_FAILED"
    """A copy or a transform does not hold."""
    UNEXPLAINED_CHANGE = "UNEXPLAINED_CHANGE"
    """An unresolved incident has a change that no edge explains."""
    UNRESOLVED_REFERENCE = "UNRESOLVED_REFERENCE"
    """Edges name a table or a column that the last scan did not find."""
    LINEAGE_UNREAD = "LINEAGE_UNREAD"
    """Some SQL or a name could not be used."""
    ATTESTATION_REJECTED = "ATTESTATION_REJECTED"
    """A steward rejected the lineage."""
    UNRESOLVED_LOOKUP = "UNRESOLVED_LOOKUP"
    """`lineage resolve` missed a name twice or more in the last 30 days, and still finds nothing."""


class GapState(StrEnum):
    """An ACCEPTED gap is still there, but someone has taken its risk until a set time."""

    OPEN = "OPEN"
    ACCEPTED = "ACCEPTED"
    CLOSED = "CLOSED"


class DispositionMode(StrEnum):
    """A tombstone takes assertions out of the graph. A redaction erases text and keeps the graph."""

    TOMBSTONE = "TOMBSTONE"
    REDACT = "REDACT"


class DispositionTrigger(StrEnum):
    """Why records are disposed of. Only a lawful erasure overrides a retention obligation."""

    RETENTION_EXPIRY = "RETENTION_EXPIRY"
    LAWFUL_ERASURE = "LAWFUL_ERASURE"


class PayloadPattern(StrEnum):
    """Whether a payload replaces the last one of its scope, or is merged with it."""

    SNAPSHOT = "SNAPSHOT"
    ACCUMULATIVE = "ACCUMULATIVE"


class Fidelity(StrEnum):
    """How much of an element a profile carries."""

    LOSSLESS = "LOSSLESS"
    LOSSY = "LOSSY"
    DROPPED = "DROPPED"


class Withheld(StrEnum):
    """Why cells of an exported row are null although the ledger has them."""

    NAMES = "NAMES"
    COLUMNS = "COLUMNS"
    LOGIC = "LOGIC"
    AGENTS = "AGENTS"
    TOMBSTONED = "TOMBSTONED"
