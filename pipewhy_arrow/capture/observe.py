"""Observe Arrow tables that are already at hand, with no workspace."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.observations import (
    ArtifactObservations,
    ObservationContext,
    observation_rows,
    unsupported_policy,
)
from pipewhy_arrow.capture.snapshot import RetainedRecords, SnapshotMetadata
from pipewhy_arrow.capture.stream import TableStream, stream_of
from pipewhy_arrow.schema.arguments import as_id, as_uint64, require_type
from pipewhy_arrow.schema.codes import Retention
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS


@dataclass(frozen=True, eq=False)
class Observed:
    """What ``observe`` saw. ``records`` has the rows by artifact ID, if they were to be retained."""

    observations: ArtifactObservations
    metadata: SnapshotMetadata
    records: Mapping[int, RetainedRecords]


def observe(
    context: ObservationContext,
    tables: Mapping[int, object],
    *,
    retain: bool = False,
    observed_at_ns: int | None = None,
    first_observation_id: int = 0,
) -> Observed:
    """Fingerprint each table as the dataset with that artifact ID, in the context's mode and profile.

    A table is anything with ``__arrow_c_stream__``, and is read once. Observation IDs are
    consecutive, by ascending artifact ID. All share one time, by default the present. With
    ``retain``, the rows are kept for ``check_transform``. A failed read raises ``ReadError``.

    >>> context = ObservationContext(snapshot_id="1", namespace="shop", source_version="v1", scope="all")
    >>> seen = observe(context, {7: pa.table({"id": [1, 2]})}, retain=True)
    >>> seen.observations.columns["row_count"].tolist(), seen.records[7].observation_id
    ([2], 0)
    """
    require_type("context", context, ObservationContext)
    require_type("tables", tables, Mapping)
    require_type("retain", retain, bool)
    if (name := unsupported_policy(context)) is not None:
        raise InvalidInputError(
            f"The context's {name} is {getattr(context, name)!r}, which this PipeWhy cannot compute.",
            "Leave it at its default.",
        )
    now = time.time_ns() if observed_at_ns is None else as_uint64("observed_at_ns", observed_at_ns)
    first = as_id("first_observation_id", first_observation_id)
    as_id("The last observation ID", first + max(len(tables) - 1, 0))
    streams = {as_id("A key of tables", key): _stream(key, table) for key, table in tables.items()}

    metadata = SnapshotMetadata(context, Retention.ROWS if retain else Retention.FINGERPRINT)
    rows, records = [ARTIFACT_OBSERVATIONS.empty()], {}
    for observation_id, (artifact_id, stream) in enumerate(sorted(streams.items()), first):
        if retain:
            table = pa.Table.from_batches([batch for part in stream.parts for batch in part()], stream.schema)
            records[artifact_id] = RetainedRecords(metadata, artifact_id, observation_id, table)
        read = stream_of(records[artifact_id].records) if retain else stream
        state = dataset_state(read, CaptureSettings(mode=context.mode, profile=context.profile_id))
        links = {"observation_id": observation_id, "artifact_id": artifact_id, "observed_at_ns": now}
        rows.append(ARTIFACT_OBSERVATIONS.from_rows([state | links]))
    return Observed(
        ArtifactObservations(context, pa.concat_batches(rows)), metadata, MappingProxyType(records)
    )


def dataset_state(stream: TableStream, settings: CaptureSettings) -> dict[str, int | None]:
    """Read a table, and give the observation of the whole of it, with 0 for its IDs and its time."""
    table = fingerprint(stream, settings)
    column_ids = np.zeros(len(table.columns), np.uint64)
    rows = observation_rows(
        table, dataset_id=0, column_ids=column_ids, partition_ids=(), first_observation_id=0, observed_at_ns=0
    )
    return dict(rows.slice(0, 1).to_pylist()[0])


def _stream(artifact_id: int, table: object) -> TableStream:
    try:
        return stream_of(table)
    except InvalidTypeError as error:
        raise InvalidTypeError(f"tables[{artifact_id}]: {error.message}", error.hint) from error
