"""How a table is captured, the fingerprints that result, and how those of its parts add up."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Final, TypeVar

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.profiles import STRICT
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import InvalidInputError

MAX_PARTITIONS: Final = 100_000


@dataclass(frozen=True)
class Partitioning:
    """The columns that split a table, and the unit to which a date or timestamp is cut.

    ``grain`` is ``year``, ``month``, ``day`` or ``hour``, or None to take values as they are.
    """

    columns: tuple[str, ...]
    grain: str | None = None


@dataclass(frozen=True)
class CaptureSettings:
    """The choices that decide what a table's fingerprints cover.

    A column is named exactly or, where that leaves one match, in another case. An ignored
    column that the table lacks is no error. With no ``partitioning``, the source's own is used.
    ``first_position`` lets an ordered part of a table be captured alone. ``profile`` says which
    values are equal. Under ``edge_profile`` the table and its columns are summed a second time,
    for the edges that ``edge_tags`` stand for.
    """

    key: tuple[str, ...] = ()
    ignore_columns: tuple[str, ...] = ()
    partitioning: Partitioning | None = None
    mode: Mode = Mode.UNORDERED
    first_position: int = 0
    profile: str = STRICT
    edge_profile: str | None = None
    edge_tags: tuple[int, ...] = ()

    @property
    def fits_any_table(self) -> bool:
        """Whether it names no column, so that a failed capture cannot be its fault."""
        return not (self.key or self.ignore_columns or self.partitioning)


@dataclass(frozen=True)
class CapturedColumn:
    """One column's sums. An ignored column has a ``fingerprint`` of 0 and no others.

    ``name`` is unique in its table: the second column called ``a`` is ``a#2``. ``data_type`` is
    the profile's name for its type, which leaves out layout.
    """

    name: str
    data_type: str
    ignored: bool
    fingerprint: int
    ordered_fingerprint: int | None
    keyed_fingerprint: int | None
    nulls: int | None = field(default=None, compare=False)
    """None if the table was captured elsewhere."""
    sums: tuple[float, ...] | None = field(default=None, compare=False)
    """Its ``Sums``, if they were asked for."""


@dataclass(frozen=True)
class CapturedPartitions:
    """Parallel arrays with one entry per partition, sorted by name, such as ``day=2024-01-31``."""

    names: pa.StringArray
    row_counts: npt.NDArray[np.uint64]
    fingerprints: npt.NDArray[np.uint64]
    ordered_fingerprints: npt.NDArray[np.uint64] | None


@dataclass(frozen=True)
class CapturedTable:
    """A complete read of a table.

    ``settings`` are the ones that took effect: names are spelled as in ``columns``, only ignored
    columns that exist are listed, and the source's own partitioning is filled in. ``stored_types``
    are the columns' canonical types, where the profile names them less exactly. ``for_edges`` is
    the same read under the settings' ``edge_profile``, with no key and no partitions.
    """

    settings: CaptureSettings
    row_count: int
    fingerprint: int
    ordered_fingerprint: int | None
    columns: tuple[CapturedColumn, ...]
    partitions: CapturedPartitions | None
    stored_types: tuple[str, ...] = ()
    for_edges: "CapturedTable | None" = None


_Summed = TypeVar("_Summed", CapturedTable, CapturedColumn)


def merge_tables(tables: Sequence[CapturedTable]) -> CapturedTable:
    """What one read of all these parts would give, bit for bit.

    Unordered parts may come in any order. An ordered part must start where the one before it ends.
    Raises ``InvalidInputError`` for no parts, for parts whose settings or columns differ, and for
    too many partitions.

    >>> from pipewhy_arrow.capture.fingerprint import fingerprint
    >>> from pipewhy_arrow.capture.stream import stream_of
    >>> *parts, whole = (fingerprint(stream_of(pa.table({"id": ids}))) for ids in ([1], [2], [2, 1]))
    >>> merge_tables(parts) == whole
    True
    """
    _check_parts(tables)
    columns = tuple(_added_column(same) for same in zip(*(table.columns for table in tables), strict=True))
    partitions = [table.partitions for table in tables if table.partitions]
    for_edges = [table.for_edges for table in tables if table.for_edges]
    return replace(
        _added(tables),
        row_count=sum(table.row_count for table in tables),
        columns=columns,
        partitions=_merged_partitions(partitions) if partitions else None,
        for_edges=merge_tables(for_edges) if for_edges else None,
    )


def _check_parts(tables: Sequence[CapturedTable]) -> None:
    if not tables:
        raise InvalidInputError("There are no parts to merge.", "Give at least one, even if it has no rows.")
    settings = tables[0].settings
    if len({(t.stored_types, *((c.name, c.data_type, c.ignored) for c in t.columns)) for t in tables}) > 1:
        raise InvalidInputError("The parts have different columns.", "Give every part the same schema.")
    for table in tables:
        if table.settings != settings:
            raise InvalidInputError(
                "The parts were captured with different settings.",
                "Use the same ones, and start each ordered part where the one before it ends.",
            )
        if settings.mode == Mode.ORDERED:
            settings = replace(settings, first_position=settings.first_position + table.row_count)


def _added(parts: Sequence[_Summed]) -> _Summed:
    """The first part, with each of its fingerprints summed over all."""
    first = parts[0]
    names = [f.name for f in fields(first) if f.name.endswith("fingerprint")]
    sums = {
        name: sum(getattr(part, name) for part in parts) % 2**64
        for name in names
        if getattr(first, name) is not None
    }
    return replace(first, **sums)


def _added_column(parts: Sequence[CapturedColumn]) -> CapturedColumn:
    nulls = [part.nulls for part in parts if part.nulls is not None]
    sums = [part.sums for part in parts if part.sums is not None]
    return replace(
        _added(parts),
        nulls=sum(nulls) if len(nulls) == len(parts) else None,
        sums=tuple(map(sum, zip(*sums, strict=True))) if len(sums) == len(parts) else None,
    )


def _merged_partitions(parts: Sequence[CapturedPartitions]) -> CapturedPartitions:
    every = pa.concat_arrays([part.names for part in parts])
    names = every.unique().sort()
    if len(names) > MAX_PARTITIONS:
        raise InvalidInputError(
            f"The parts have more than {MAX_PARTITIONS:,} partitions between them.",
            "Choose a column with fewer values, or cut a timestamp to its day or month.",
        )
    slots = pc.index_in(every, names).to_numpy()
    sums = {}
    for name in (each.name for each in fields(CapturedPartitions)):
        if isinstance(getattr(parts[0], name), np.ndarray):
            sums[name] = np.zeros(len(names), np.uint64)
            np.add.at(sums[name], slots, np.concatenate([getattr(part, name) for part in parts]))
    return replace(parts[0], names=names, **sums)
