"""One scan, as it is kept."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext
from pipewhy_arrow.capture.types import find_column, unique_names
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.schema.arguments import as_code, as_id, as_tuple, require_type
from pipewhy_arrow.schema.codes import ReadState, Retention
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.tables.capture import SNAPSHOT_DATASETS

SCOPE = "workspace"
"""The scope of every snapshot and graph of a workspace. Stored incident keys depend on it."""

ROW_BITS = 32
"""An observation's ID is its snapshot's number, shifted left by this, plus its row."""


@dataclass(frozen=True)
class SnapshotEntry:
    """What the catalog says of a snapshot. All of its observations share its window of time."""

    number: int
    label: str | None
    started_at_ns: int
    finished_at_ns: int
    datasets_read: int
    datasets_unread: int
    ledger_position: int

    @property
    def started_at(self) -> datetime:
        return datetime.fromtimestamp(self.started_at_ns / 1e9, UTC)


class DatasetRecord(msgspec.Struct, frozen=True):
    """What one scan knows of one dataset: a row of ``snapshot_datasets``, which describes each field.

    The defaults are those of a dataset that no scan has listed.
    """

    artifact_id: int
    state: int = ReadState.NOT_SELECTED
    source_id: int | None = None
    error_id: int | None = None
    version: str | None = None

    # What was kept
    retention: int = Retention.FINGERPRINT
    content_key: str | None = None
    key_ids: tuple[int, ...] = ()
    key_origin: str | None = None
    sketch_key: str | None = None
    counted_ids: tuple[int, ...] = ()
    null_counts: tuple[int, ...] = ()
    value_sums: tuple[float, ...] = ()

    # What its columns showed beyond their types
    day_first_ids: tuple[int, ...] = ()
    month_first_ids: tuple[int, ...] = ()
    exact_ids: tuple[int, ...] = ()
    padded_ids: tuple[int, ...] = ()
    json_ids: tuple[int, ...] = ()

    # What the lineage says
    is_view: bool = False
    is_source: bool = False
    is_audit: bool = False
    in_lineage: bool = False
    logic_ids: tuple[int, ...] = ()
    columns_resolved: bool = False
    unresolved_ids: tuple[int, ...] = ()
    volatile_ids: tuple[int, ...] = ()
    rows_volatile: bool = False
    rendered_anew: bool = False
    build: str | None = None
    unbuilt: str | None = None

    # Carried from scan to scan
    read_in: int = 0
    changed_in: int = 0
    settled_in: int = 0
    settled_logic_ids: tuple[int, ...] = ()

    # The second capture, for a copy edge with a profile of its own
    edge_profile: str | None = None
    edge_tags: tuple[int, ...] | None = None
    edge_type_digest: int | None = None
    edge_fingerprint: int | None = None
    edge_ordered_fingerprint: int | None = None
    edge_column_types: tuple[str, ...] | None = None
    edge_column_fingerprints: tuple[int, ...] | None = None

    @property
    def is_model(self) -> bool:
        """Whether logic builds it, and the config does not declare it a source."""
        return bool(self.logic_ids) and not self.is_source


def datasets_table(
    records: Iterable[DatasetRecord], context: Mapping[str, Any], limitations: Iterable[Limitation] = ()
) -> pa.RecordBatch:
    """The ``snapshot_datasets`` table of these records."""
    ordered = sorted(records, key=lambda record: record.artifact_id)
    return SNAPSHOT_DATASETS.from_rows(list(map(msgspec.structs.asdict, ordered)), context, limitations)


def records_of(datasets: pa.RecordBatch) -> dict[int, DatasetRecord]:
    """The rows of a ``snapshot_datasets`` table, by artifact ID."""
    return {each.artifact_id: each for each in msgspec.convert(datasets.to_pylist(), list[DatasetRecord])}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A scan's observations, and a ``snapshot_datasets`` row for each dataset. It never changes."""

    entry: SnapshotEntry
    observations: ArtifactObservations
    datasets: pa.RecordBatch
    renamed: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    """By dataset, the present name of each column that was renamed since. It is never stored."""

    @property
    def number(self) -> int:
        return self.entry.number

    @property
    def limitations(self) -> tuple[Limitation, ...]:
        """What the scan could not make sense of, in the config or in the lineage."""
        return read_metadata(self.datasets.schema).limitations

    @property
    def lineage_failures(self) -> tuple[str, ...]:
        """Why its lineage is known to lack edges."""
        return tuple(read_metadata(self.datasets.schema).context["lineage_failures"])

    def in_state(self, *states: ReadState) -> Ids:
        """The datasets whose read ended in one of these states."""
        ids, found = (self.datasets[name].to_numpy() for name in ("artifact_id", "state"))
        return np.asarray(ids[np.isin(found, states)])

    @cached_property
    def records(self) -> dict[int, DatasetRecord]:
        """The rows of ``datasets``, by artifact ID."""
        return records_of(self.datasets)

    def record(self, artifact_id: int) -> DatasetRecord:
        """A dataset's record; a blank one if this scan does not know the dataset."""
        return self.records.get(artifact_id) or DatasetRecord(artifact_id)

    def with_records(self, records: Iterable[DatasetRecord]) -> "Snapshot":
        metadata = read_metadata(self.datasets.schema)
        return replace(self, datasets=datasets_table(records, metadata.context, metadata.limitations))


@dataclass(frozen=True)
class SnapshotMetadata:
    """Which capture a snapshot is, and how much of the data it kept."""

    context: ObservationContext
    retention: Retention

    def __post_init__(self) -> None:
        require_type("context", self.context, ObservationContext)
        object.__setattr__(self, "retention", as_code("retention", self.retention, Retention))

    def to_json(self) -> dict[str, Any]:
        return self.context.to_json() | {"retention": self.retention.name}


@dataclass(frozen=True, eq=False)
class RetainedRecords:
    """All rows of a dataset, without its ignored columns. They are borrowed, so they must not change.

    Nothing is verified until ``check_retained_records``. A transform rule reads the first column as
    the key and the second as the amount, and allows no others, unless ``fields`` names those two.
    Raises ``NotFoundError`` if it names a column that the rows lack.
    """

    metadata: SnapshotMetadata
    artifact_id: int
    observation_id: int
    records: pa.RecordBatch | pa.Table = field(repr=False)
    _: KW_ONLY
    fields: tuple[str, str] | None = None

    def __post_init__(self) -> None:
        require_type("metadata", self.metadata, SnapshotMetadata)
        for name in ("artifact_id", "observation_id"):
            object.__setattr__(self, name, as_id(name, getattr(self, name)))
        if not isinstance(self.records, pa.RecordBatch | pa.Table):
            raise InvalidTypeError(
                f"records must be a pyarrow RecordBatch or Table, not {type(self.records).__name__}.",
                "Convert it with pyarrow.table().",
            )
        if self.fields is not None:
            object.__setattr__(self, "fields", self._spelled(as_tuple("fields", self.fields)))

    @property
    def field_columns(self) -> list[pa.Array | pa.ChunkedArray]:
        """The columns that a rule sees, by field number."""
        if self.fields is None:
            return list(self.records.columns)
        names = unique_names(self.records.schema.names)
        return [self.records.column(names.index(name)) for name in self.fields]

    def _spelled(self, fields: tuple[str, ...]) -> tuple[str, ...]:
        for place, name in enumerate(fields):
            require_type(f"fields[{place}]", name, str)
        found = tuple(find_column(unique_names(self.records.schema.names), name) for name in fields)
        if len(found) != 2 or found[0] == found[1]:
            raise InvalidInputError(f"fields is {fields!r}.", "Name two columns: the key, then the amount.")
        return found
