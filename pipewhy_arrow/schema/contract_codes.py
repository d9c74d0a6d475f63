"""The codes of checks, ranking and the registry. They are stored, so a code is never renumbered or reused."""

from enum import IntEnum, IntFlag, StrEnum


class EvidenceKind(IntEnum):
    """Whether an edge was stated as intent, was reported by a producer, or has no known origin."""

    DECLARED = 0
    OBSERVED = 1
    UNKNOWN = 2


class CheckStatus(IntEnum):
    """Whether a condition holds for the captured data. These numbers are not those of ``Status``."""

    PASS = 0
    FAIL = 1
    UNKNOWN = 2
    INCOMPARABLE = 3


class CheckReason(StrEnum):
    """Why the check of an edge has its status."""

    MATCH = "MATCH"
    DIFFERENT = "DIFFERENT"
    DATA_UNKNOWN = "DATA_UNKNOWN"
    DATA_INCOMPARABLE = "DATA_INCOMPARABLE"
    EVIDENCE_UNAVAILABLE = "EVIDENCE_UNAVAILABLE"
    EVIDENCE_INCOMPLETE = "EVIDENCE_INCOMPLETE"
    EVIDENCE_MISMATCH = "EVIDENCE_MISMATCH"
    EVIDENCE_VERSION_MISMATCH = "EVIDENCE_VERSION_MISMATCH"
    SNAPSHOT_MISMATCH = "SNAPSHOT_MISMATCH"
    RELATION_UNSUPPORTED = "RELATION_UNSUPPORTED"


class RetainedReason(StrEnum):
    """Why retained rows are, or are not, taken for the ones that were observed."""

    MATCH = "MATCH"
    UNAVAILABLE = "UNAVAILABLE"
    CONTEXT_MISMATCH = "CONTEXT_MISMATCH"
    UNSUPPORTED_POLICY = "UNSUPPORTED_POLICY"
    OBSERVATION_UNAVAILABLE = "OBSERVATION_UNAVAILABLE"
    READ_ERROR = "READ_ERROR"
    PARTIAL_READ = "PARTIAL_READ"
    FINGERPRINT_MISMATCH = "FINGERPRINT_MISMATCH"


class NumericReason(StrEnum):
    """Why one amount in cents does, or does not, equal one in dollars."""

    MATCH = "MATCH"
    DIFFERENT = "DIFFERENT"
    AMOUNT_UNAVAILABLE = "AMOUNT_UNAVAILABLE"
    NONFINITE = "NONFINITE"
    UNSUPPORTED_TYPE = "UNSUPPORTED_TYPE"


class RowReason(IntEnum):
    """Why a row of a transform check has its status."""

    MATCH = 0
    DIFFERENT = 1
    KEY_UNAVAILABLE = 2
    KEY_UNSUPPORTED = 3
    DUPLICATE_KEY = 4
    MISSING_SOURCE = 5
    MISSING_TARGET = 6
    COUNTERPART_KEY_UNAVAILABLE = 7
    AMOUNT_UNAVAILABLE = 8
    NONFINITE = 9
    AMOUNT_UNSUPPORTED = 10
    EXTRA_FIELDS = 11


class Endpoint(IntEnum):
    """One end of an edge."""

    SOURCE = 0
    TARGET = 1


class TimingReason(IntEnum):
    """Why a candidate is in the earliest set, or is not."""

    UNKNOWN_TIME = 0
    UNKNOWN_CLOCK = 1
    EARLIEST_WITHIN_CLOCK = 2
    DEFINITELY_LATER = 3


class RankingStatus(IntEnum):
    """How far the times put the candidates in order."""

    EMPTY = 0
    UNIQUE_EARLIEST = 1
    AMBIGUOUS = 2
    UNKNOWN = 3


class IncidentFlags(IntFlag):
    """What the registry did with an observation, and what kept it out of other episodes."""

    NEW_EPISODE = 1
    RECURRENCE = 2
    REPEATED = 4
    TIME_UNKNOWN = 8
    LATE = 16
    WINDOW_AMBIGUOUS = 32
