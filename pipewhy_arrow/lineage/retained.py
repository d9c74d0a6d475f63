"""Whether retained rows are the ones that a snapshot observed."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext, unsupported_policy
from pipewhy_arrow.capture.observe import dataset_state
from pipewhy_arrow.capture.snapshot import RetainedRecords, SnapshotMetadata
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.schema.arguments import as_id, as_uint64, require_type
from pipewhy_arrow.schema.codes import NULL_ID, Level, Mode, ReadState, Retention
from pipewhy_arrow.schema.contract_codes import CheckStatus, RetainedReason
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.result import ArrowResult
from pipewhy_arrow.schema.tables.lineage import RETAINED_CHECK

RECORD_LIMIT: Final = 65_536
WORD_LIMIT: Final = 1_048_576

_STATUS_OF: Final = {
    RetainedReason.MATCH: CheckStatus.PASS,
    RetainedReason.UNAVAILABLE: CheckStatus.UNKNOWN,
    RetainedReason.CONTEXT_MISMATCH: CheckStatus.INCOMPARABLE,
    RetainedReason.UNSUPPORTED_POLICY: CheckStatus.INCOMPARABLE,
    RetainedReason.OBSERVATION_UNAVAILABLE: CheckStatus.UNKNOWN,
    RetainedReason.READ_ERROR: CheckStatus.UNKNOWN,
    RetainedReason.PARTIAL_READ: CheckStatus.UNKNOWN,
    RetainedReason.FINGERPRINT_MISMATCH: CheckStatus.INCOMPARABLE,
}
_UNREAD: Final = {
    ReadState.ERROR: RetainedReason.READ_ERROR,
    ReadState.PARTIAL: RetainedReason.PARTIAL_READ,
    ReadState.NOT_SELECTED: RetainedReason.OBSERVATION_UNAVAILABLE,
    ReadState.ABSENT: RetainedReason.OBSERVATION_UNAVAILABLE,
}
# Failures elsewhere in a capture say nothing about one dataset, so they are not part of its identity.
_IDENTITY: Final = (
    *("snapshot_id", "namespace", "source_version", "scope"),
    *("algorithm_id", "profile_id", "schema_id", "mode"),
)


@dataclass(frozen=True, eq=False)
class RetainedCheck(ArrowResult):
    """What was observed, what the rows claim to be, and the verdict. Only a PASS has ``records``.

    A link that is missing is NULL_ID.
    """

    context: ObservationContext
    snapshot_metadata: SnapshotMetadata | None
    artifact_id: int
    observation_id: int
    retained_artifact_id: int
    retained_observation_id: int
    status: CheckStatus
    reason: RetainedReason
    records: pa.RecordBatch | pa.Table | None = field(repr=False)

    @cached_property
    def batch(self) -> pa.RecordBatch:
        context = {"data": self.context.to_json(), "retained": self.to_json()}
        return RETAINED_CHECK.from_rows([vars(self)], context, self.context.limitations)

    def to_json(self) -> dict[str, Any]:
        links = {
            name: str(getattr(self, name)) for name in RETAINED_CHECK.schema.names if name.endswith("_id")
        }
        snapshot = None if self.snapshot_metadata is None else self.snapshot_metadata.to_json()
        return links | {"status": self.status.name, "reason": self.reason.name, "snapshot": snapshot}


def check_retained_records(
    details: RetainedRecords | None,
    observations: ArtifactObservations,
    artifact_id: int,
    record_limit: int = RECORD_LIMIT,
    word_limit: int = WORD_LIMIT,
) -> RetainedCheck:
    """Hash the rows again, and compare their count, types and fingerprints with the dataset's observation.

    Rows of another snapshot, artifact or content are INCOMPARABLE. The check is UNKNOWN with no rows,
    if the snapshot did not retain any, or if the dataset was not read in full.

    Raises ``InvalidInputError`` for invalid Arrow data, for more rows than ``record_limit``, and for
    rows that average more than ``word_limit`` words of 8 bytes.
    """
    require_type("observations", observations, ArtifactObservations)
    artifact_id = as_id("artifact_id", artifact_id)
    limits = as_uint64("record_limit", record_limit, least=1), as_uint64("word_limit", word_limit, least=1)
    if details is not None:
        require_type("details", details, RetainedRecords)
        _validate(details, *limits)

    row = int(observations.rows(np.array([artifact_id], np.uint64))[0])
    observation = None if row < 0 else observations.batch.slice(row, 1).to_pylist()[0]
    reason = _judge(details, observations.context, artifact_id, observation)
    return RetainedCheck(
        context=observations.context,
        snapshot_metadata=None if details is None else details.metadata,
        artifact_id=artifact_id,
        observation_id=NULL_ID if observation is None else observation["observation_id"],
        retained_artifact_id=NULL_ID if details is None else details.artifact_id,
        retained_observation_id=NULL_ID if details is None else details.observation_id,
        status=_STATUS_OF[reason],
        reason=reason,
        records=details.records if details is not None and reason is RetainedReason.MATCH else None,
    )


def _validate(details: RetainedRecords, record_limit: int, word_limit: int) -> None:
    records, whose = details.records, f"The records of artifact {details.artifact_id}"
    if records.num_rows > record_limit:
        raise InvalidInputError(
            f"{whose} have {records.num_rows:,} rows, and record_limit is {record_limit:,}.", "Raise it."
        )
    for name, column in zip(records.schema.names, records.columns, strict=True):
        try:
            column.validate(full=True)
        except pa.ArrowException as error:
            raise InvalidInputError(f"{whose} have invalid Arrow data in {name!r}: {error}.") from error
    if records.num_rows and records.nbytes > 8 * word_limit * records.num_rows:
        raise InvalidInputError(f"{whose} have rows of over {word_limit:,} words.", "Raise word_limit.")


def _judge(
    details: RetainedRecords | None,
    context: ObservationContext,
    artifact_id: int,
    observation: dict[str, Any] | None,
) -> RetainedReason:
    if details is None:
        return RetainedReason.UNAVAILABLE
    other_capture = any(
        getattr(details.metadata.context, name) != getattr(context, name) for name in _IDENTITY
    )
    if other_capture or details.artifact_id != artifact_id:
        return RetainedReason.CONTEXT_MISMATCH
    if unsupported_policy(context) is not None:
        return RetainedReason.UNSUPPORTED_POLICY
    if observation is None:
        return RetainedReason.OBSERVATION_UNAVAILABLE
    if details.observation_id != observation["observation_id"] or observation["level"] != Level.DATASET:
        return RetainedReason.CONTEXT_MISMATCH
    if observation["state"] != ReadState.COMPLETE:
        return _UNREAD[observation["state"]]
    if details.metadata.retention is not Retention.ROWS:
        return RetainedReason.UNAVAILABLE
    same = _same_content(details.records, observation, context)
    return RetainedReason.MATCH if same else RetainedReason.FINGERPRINT_MISMATCH


def _same_content(
    records: pa.RecordBatch | pa.Table, observation: dict[str, Any], context: ObservationContext
) -> bool:
    if records.num_rows != observation["row_count"]:
        return False
    # One dataset may be ordered in a capture that is not.
    mode = context.mode if observation["ordered_fingerprint"] is None else Mode.ORDERED
    settings = CaptureSettings(
        mode=mode, first_position=observation["first_position"], profile=context.profile_id
    )
    state = dataset_state(stream_of(records), settings)
    return all(
        state[name] == observation[name] for name in ("type_digest", "fingerprint", "ordered_fingerprint")
    )
