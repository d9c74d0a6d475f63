"""What one capture saw of each artifact, as a flat table with its context."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedColumn, CapturedPartitions, CapturedTable
from pipewhy_arrow.capture.fingerprint import ALGORITHM_ID, PROFILE_ID, SCHEMA_ID
from pipewhy_arrow.capture.profiles import PROFILES
from pipewhy_arrow.capture.types import text_digest
from pipewhy_arrow.kernels.ids import Ids, Mask, Positions, lookup
from pipewhy_arrow.schema.arguments import (
    as_code,
    as_texts,
    refuse_null_id,
    require_text,
    require_type,
    sorted_unique,
)
from pipewhy_arrow.schema.codes import NULL_ID, Coverage, Level, Mode, ReadState
from pipewhy_arrow.schema.declare import TEXT, U64
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult, Columns, integer_columns, read_only
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS

SUPPORTED: Final = {"algorithm_id": (ALGORITHM_ID,), "profile_id": PROFILES, "schema_id": (SCHEMA_ID,)}
"""The kinds of fingerprint that this release can compute and compare, by field of a context."""

_PROBABILISTIC: Final = Limitation(
    LimitationCode.FINGERPRINTS_PROBABILISTIC,
    "Equal fingerprints make equal data very likely. They detect accidents, not tampering.",
)
_NONE: Final = np.zeros(0, np.uint64)
_NO_PARTITIONS: Final = CapturedPartitions(pa.nulls(0, TEXT), _NONE, _NONE, None)


@dataclass(frozen=True)
class ObservationContext:
    """Which capture this is, and how its fingerprints were made.

    ``coverage`` says whether every dataset in the scope is listed, read or not. Only then does a
    missing dataset count as absent. ``failures`` describe what could not be listed or read.
    """

    snapshot_id: str
    namespace: str
    source_version: str
    scope: str
    algorithm_id: str = ALGORITHM_ID
    profile_id: str = PROFILE_ID
    schema_id: str = SCHEMA_ID
    mode: Mode = Mode.UNORDERED
    coverage: Coverage = Coverage.COMPLETE_WITHIN_SCOPE
    failures: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name not in ("mode", "coverage", "failures"):
                require_text(name, value)
        object.__setattr__(self, "mode", as_code("mode", self.mode, Mode))
        object.__setattr__(self, "coverage", as_code("coverage", self.coverage, Coverage))
        object.__setattr__(self, "failures", as_texts("failures", self.failures))

    @property
    def complete(self) -> bool:
        return self.coverage is Coverage.COMPLETE_WITHIN_SCOPE

    @property
    def limitations(self) -> tuple[Limitation, ...]:
        """What holds for everything that is computed from the capture."""
        found = [_PROBABILISTIC]
        if not self.complete:
            message = f"Scan {self.snapshot_id} may not list every dataset."
            found.append(Limitation(LimitationCode.CAPTURE_INCOMPLETE, message))
        if self.failures:
            message = f"Scan {self.snapshot_id} had failures: {'; '.join(self.failures)}"
            found.append(Limitation(LimitationCode.CAPTURE_FAILURES, message))
        return tuple(found)

    def to_json(self) -> dict[str, Any]:
        named = {"mode": self.mode.value, "coverage": self.coverage.name, "failures": list(self.failures)}
        return vars(self) | named


def unsupported_policy(context: ObservationContext) -> str | None:
    """The first field of the context that names a kind of fingerprint which this release does not know."""
    return next((name for name, known in SUPPORTED.items() if getattr(context, name) not in known), None)


@dataclass(frozen=True, eq=False, init=False, repr=False)
class ArtifactObservations(ArrowResult):
    """One observation per artifact, in any order. The batch is borrowed, so it must not change.

    ``columns`` shows its integer columns as numpy arrays, with 0 for a null. Raises
    ``InvalidInputError``, with the row, for a wrong type, a null, a repeated ID, a dataset with a
    parent, and a column or partition whose parent is not one of the datasets.
    """

    context: ObservationContext
    batch: pa.RecordBatch
    columns: Columns
    sorted_ids: Ids

    def __init__(self, context: ObservationContext, batch: pa.RecordBatch) -> None:
        require_type("context", context, ObservationContext)
        ARTIFACT_OBSERVATIONS.validate(batch)
        columns = integer_columns(batch)
        for name in ("observation_id", "artifact_id"):
            refuse_null_id(f"artifact_observations.{name}", columns[name])
        sorted_unique("artifact_observations.observation_id", columns["observation_id"])
        sorted_ids = sorted_unique("artifact_observations.artifact_id", columns["artifact_id"])
        _check_parents(columns)
        arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
        vars(self).update(
            context=context,
            batch=ARTIFACT_OBSERVATIONS.batch(arrays, {"data": context.to_json()}, context.limitations),
            columns=columns,
            sorted_ids=read_only(sorted_ids),
        )

    def __repr__(self) -> str:
        return f"<ArtifactObservations of {self.batch.num_rows} artifacts in {self.context.snapshot_id!r}>"

    def rows(self, artifact_ids: Ids) -> Positions:
        """The row of each artifact; -1 for one that has none."""
        return self._row_by_position.take(lookup(self.sorted_ids, artifact_ids))

    @cached_property
    def _row_by_position(self) -> Positions:
        # The appended -1 is what position -1 reads.
        return np.append(np.argsort(self.columns["artifact_id"]), -1)


def _check_parents(columns: Columns) -> None:
    """Datasets are roots and all else hangs from one, so containment cannot have a cycle."""
    parent_ids, is_dataset = columns["parent_id"], columns["level"] == Level.DATASET.value
    wrong: Mask = parent_ids != NULL_ID
    children = np.flatnonzero(~is_dataset)
    if len(children):
        wrong[children] = lookup(np.sort(columns["artifact_id"][is_dataset]), parent_ids.take(children)) < 0
    if wrong.any():
        row = wrong.argmax()
        raise InvalidInputError(
            f"artifact_observations.parent_id is {parent_ids[row]} in row {row}.",
            "A dataset's parent is NULL_ID, and that of a column or partition is a dataset in the batch.",
        )


@dataclass(frozen=True, eq=False)
class Numbered:
    """A table that was read, with the IDs that ``observation_rows`` takes."""

    table: CapturedTable
    dataset_id: int
    column_ids: Sequence[int] | Ids
    partition_ids: Sequence[int] | Ids
    first_observation_id: int


def observation_rows(
    table: CapturedTable,
    *,
    dataset_id: int,
    column_ids: Sequence[int] | Ids,
    partition_ids: Sequence[int] | Ids,
    first_observation_id: int,
    observed_at_ns: int,
) -> pa.RecordBatch:
    """The observations of a table that was read: the dataset, its columns, then its partitions.

    The IDs are in the order of ``table.columns`` and ``table.partitions``. Observation IDs are
    consecutive. An ignored column is NOT_SELECTED.
    """
    numbered = Numbered(table, dataset_id, column_ids, partition_ids, first_observation_id)
    return rows_of_tables([numbered], observed_at_ns)


def rows_of_tables(tables: Sequence[Numbered], observed_at_ns: int) -> pa.RecordBatch:
    """The ``observation_rows`` of one or more tables, in turn. A batch for each would cost far more."""
    for item in tables:
        table, column_ids, partition_ids = item.table, item.column_ids, item.partition_ids
        parts = len((table.partitions or _NO_PARTITIONS).row_counts)
        if (len(column_ids), len(partition_ids)) != (len(table.columns), parts):
            raise InvalidInputError(
                f"The table has {len(table.columns)} columns and {parts} partitions, "
                f"but there are {len(column_ids)} and {len(partition_ids)} IDs for them."
            )
    read = [item.table for item in tables]
    columns = [column for table in read for column in table.columns]
    partitions = [table.partitions or _NO_PARTITIONS for table in read]
    sizes = np.array([(1, len(item.column_ids), len(item.partition_ids)) for item in tables])
    places = np.repeat(np.tile(np.arange(3), len(read)), sizes.ravel())
    levels = np.array([Level.DATASET, Level.COLUMN, Level.PARTITION], np.uint8).take(places)
    # Values are gathered level by level, and then put in the order of the rows.
    order = np.argsort(np.argsort(places, kind="stable"))
    owners = np.repeat(np.arange(len(read)), sizes.sum(axis=1))

    def each(of_table: Sequence[int]) -> Ids:
        return np.array(of_table, np.uint64).take(owners)

    def stack(
        of_tables: Any, of_columns: Any, of_partitions: Any = None, kind: pa.DataType = U64
    ) -> pa.Array:
        last = pa.nulls(sizes[:, 2].sum(), kind) if of_partitions is None else of_partitions
        return pa.concat_arrays([pa.array(part, kind) for part in (of_tables, of_columns, last)]).take(order)

    def joined(parts: Iterable[Sequence[int] | Ids]) -> Ids:
        return np.concatenate([np.asarray(part, np.uint64) for part in parts])

    is_column, is_partition = levels == Level.COLUMN.value, levels == Level.PARTITION.value
    dataset_ids, settings = [item.dataset_id for item in tables], [_settings(table) for table in read]
    starts = np.flatnonzero(levels == Level.DATASET.value).take(owners)
    states = np.full(len(levels), ReadState.COMPLETE, np.uint8)
    states[is_column] = np.where([c.ignored for c in columns], ReadState.NOT_SELECTED, ReadState.COMPLETE)
    row_counts = each([table.row_count for table in read])
    row_counts[is_partition] = joined(part.row_counts for part in partitions)
    column_types = {name: text_digest(name) for name in {column.data_type for column in columns}}
    type_digests = each([table_type_digest(table) for table in read])
    type_digests[is_column] = [column_types[column.data_type] for column in columns]
    ordered_parts = [
        pa.nulls(len(part.row_counts), U64)
        if (sums := part.ordered_fingerprints) is None
        else pa.array(sums, U64)
        for part in partitions
    ]
    nothing = [None] * len(read)
    return ARTIFACT_OBSERVATIONS.batch(
        {
            "observation_id": each([item.first_observation_id for item in tables])
            + (np.arange(len(levels)) - starts).astype(np.uint64),
            "artifact_id": stack(
                dataset_ids,
                joined(item.column_ids for item in tables),
                joined(item.partition_ids for item in tables),
            ),
            "parent_id": np.where(is_column | is_partition, each(dataset_ids), np.uint64(NULL_ID)),
            "level": levels,
            "state": states,
            "row_count": row_counts,
            "fingerprint": stack(
                [table.fingerprint for table in read],
                [column.fingerprint for column in columns],
                joined(part.fingerprints for part in partitions),
            ),
            "ordered_fingerprint": stack(
                [table.ordered_fingerprint for table in read],
                [column.ordered_fingerprint for column in columns],
                pa.concat_arrays(ordered_parts),
            ),
            "keyed_fingerprint": stack(nothing, [column.keyed_fingerprint for column in columns]),
            "data_type": stack(nothing, [column.data_type for column in columns], kind=TEXT),
            "type_digest": type_digests,
            "observed_at_ns": np.full(len(levels), observed_at_ns, np.uint64),
            **{name: each([own[name] for own in settings]) for name in settings[0]},
        }
    )


def unread_rows(
    dataset_ids: Sequence[int] | Ids, state: ReadState, *, first_observation_id: int, observed_at_ns: int
) -> pa.RecordBatch:
    """One observation for each dataset that failed, was not selected or is known to be absent."""
    if state == ReadState.COMPLETE:
        raise InvalidInputError("A dataset that was not read cannot be COMPLETE.", "Use observation_rows.")
    count = len(dataset_ids)
    blank = {
        column.name: pa.nulls(count, column.type) if column.nullable else np.zeros(count, np.uint64)
        for column in ARTIFACT_OBSERVATIONS.columns
    }
    return ARTIFACT_OBSERVATIONS.batch(
        blank
        | {
            "observation_id": _consecutive(first_observation_id, count),
            "artifact_id": np.array(dataset_ids, np.uint64),
            "parent_id": np.full(count, NULL_ID, np.uint64),
            "level": np.full(count, Level.DATASET, np.uint8),
            "state": np.full(count, state, np.uint8),
            "observed_at_ns": np.full(count, observed_at_ns, np.uint64),
        }
    )


def table_type_digest(table: CapturedTable) -> int:
    """A digest of the hashed columns' names and types."""
    return text_digest(*_typed_names(column for column in table.columns if not column.ignored))


def _consecutive(first: int, count: int) -> Ids:
    return np.arange(count, dtype=np.uint64) + np.uint64(first)


def _typed_names(columns: Iterable[CapturedColumn]) -> list[str]:
    """Each column's name and then its type, by name."""
    return [text for pair in sorted((column.name, column.data_type) for column in columns) for text in pair]


def _settings(table: CapturedTable) -> dict[str, int]:
    split = table.settings.partitioning
    # A key of another type hashes differently, which must not pass for a change in every other column.
    # The order of a key's columns does not reach the hashes.
    key = _typed_names(column for column in table.columns if column.name in table.settings.key)
    ignored = sorted(column.name for column in table.columns if column.ignored)
    return {
        "first_position": table.settings.first_position,
        "ignored_digest": text_digest(*ignored) if ignored else 0,
        "key_digest": text_digest(*key) if key else 0,
        "partitioning_digest": text_digest(split.grain or "", *split.columns) if split else 0,
    }
