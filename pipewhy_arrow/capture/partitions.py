"""Row counts and fingerprints per partition, and the partitions' names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.by_value import TICKS_PER_SECOND
from pipewhy_arrow.capture.captured import MAX_PARTITIONS, CapturedPartitions, Partitioning
from pipewhy_arrow.capture.cells import NULL_CELL, hash_tuples
from pipewhy_arrow.capture.layout import decoded, integers, items, null_rows, take
from pipewhy_arrow.capture.profiles import LOGICAL, STRICT
from pipewhy_arrow.capture.types import BINARY_IDS, TEXT_IDS, canonical_type, value_type
from pipewhy_arrow.kernels.mix import Indices, Words, mix
from pipewhy_arrow.schema.errors import InvalidInputError

_GRAINS: Final = {"year": "Y", "month": "M", "day": "D", "hour": "h"}
_TICKS_PER_HOUR: Final = {unit: 3600 * ticks for unit, ticks in TICKS_PER_SECOND.items()}
_NULL: Final = "NULL"
_RESERVED: Final = re.compile(r"[%/=\x00-\x1f\x7f-\x9f\udc80-\udcff]")


def check_partitioning(partitioning: Partitioning, types: Mapping[str, pa.DataType]) -> None:
    """Raise ``InvalidInputError`` unless columns of these types can be partitioned in this way."""
    grain = partitioning.grain
    if not partitioning.columns:
        raise InvalidInputError("The partitioning names no column.", "Name one, or leave it out.")
    if grain is not None and grain not in _GRAINS:
        raise InvalidInputError(f"{grain!r} is not a unit for partitions.", "Use year, month, day or hour.")
    for name in partitioning.columns:
        t = value_type(types[name])
        found = f"Cannot partition by {name!r}, whose type is {canonical_type(t)}"
        if t.num_fields or pa.types.is_struct(t) or canonical_type(t).startswith("interval"):
            raise InvalidInputError(f"{found}.", "Choose a date, a number or a text column.")
        if grain is None or pa.types.is_timestamp(t) or pa.types.is_null(t):
            continue
        if not pa.types.is_date(t):
            raise InvalidInputError(
                f"{found}, by {grain}.", "Choose a date or timestamp column, or partition by its values."
            )
        if grain == "hour":
            raise InvalidInputError(f"{found}, by hour.", "Use year, month or day.")


@dataclass(frozen=True)
class BatchPartitions:
    """The partitions in one batch, by ascending ID, which is a hash of their values.

    ``sums`` has a row for each: its count and then its fingerprints. ``examples`` are rows of
    ``columns`` from which to name them.
    """

    ids: Words
    sums: Words
    columns: list[pa.Array]
    examples: Indices


def split_batch(
    partitioning: Partitioning, batch: pa.RecordBatch, cells: Mapping[str, Words], terms: list[Words]
) -> BatchPartitions:
    """Count the rows of a batch that has some, and add up each of ``terms``, per partition."""
    columns = [batch.column(name) for name in partitioning.columns]
    if partitioning.grain is None:
        ids = hash_tuples([cells[name] for name in partitioning.columns])
    else:
        cuts = [_cut(column, partitioning.grain) for column in columns]
        columns = [column for column, _ in cuts]
        ids = hash_tuples([hashes for _, hashes in cuts])
    order = np.argsort(ids)
    ids = ids[order]
    firsts = np.flatnonzero(np.concatenate([[True], ids[1:] != ids[:-1]]))
    counts = np.diff(firsts, append=len(ids)).astype(np.uint64)
    sums = np.column_stack([counts, *(np.add.reduceat(term[order], firsts) for term in terms)])
    return BatchPartitions(ids[firsts], sums, columns, order[firsts])


class PartitionTotals:
    """The running sums of a table's partitions. Each one is named once, when it is first seen."""

    def __init__(self, partitioning: Partitioning, ordered: bool, profile: str = STRICT) -> None:
        self._text = _logical_text if profile == LOGICAL else _value_text
        self._partitioning = partitioning
        self._ids = np.zeros(0, np.uint64)
        self._sums = np.zeros((0, 3 if ordered else 2), np.uint64)
        self._names: dict[int, str] = {}

    def add(self, batch: BatchPartitions) -> None:
        """Add a batch. Raises ``InvalidInputError`` once there are over ``MAX_PARTITIONS``."""
        slots = np.searchsorted(self._ids, batch.ids)
        new = np.flatnonzero(slots == np.searchsorted(self._ids, batch.ids, "right"))
        if len(self._ids) + len(new) > MAX_PARTITIONS:
            raise InvalidInputError(
                f"Partitioning by {', '.join(map(repr, self._partitioning.columns))} "
                f"gives more than {MAX_PARTITIONS:,} partitions.",
                "Choose a column with fewer values, or cut a timestamp to its day or month.",
            )
        if len(new):
            examples = [decoded(take(column, pa.array(batch.examples[new]))) for column in batch.columns]
            for row, partition in enumerate(batch.ids[new].tolist()):
                self._names[partition] = self._name(examples, row)
            self._ids = np.insert(self._ids, slots[new], batch.ids[new])
            self._sums = np.insert(self._sums, slots[new], 0, axis=0)
            slots = np.searchsorted(self._ids, batch.ids)
        self._sums[slots] += batch.sums

    def result(self) -> CapturedPartitions:
        """The partitions so far, sorted by name."""
        names = [self._names[partition] for partition in self._ids.tolist()]
        order = sorted(range(len(names)), key=names.__getitem__)
        counts, fingerprints, *ordered = self._sums[order].T.copy()
        return CapturedPartitions(
            pa.array(sorted(names), pa.string()), counts, fingerprints, ordered[0] if ordered else None
        )

    def _name(self, columns: list[pa.Array], row: int) -> str:
        return "/".join(
            f"{_escaped(name)}={self._text(column, row, self._partitioning.grain)}"
            for name, column in zip(self._partitioning.columns, columns, strict=True)
        )


def _cut(column: pa.Array, grain: str) -> tuple[pa.Array, Words]:
    """Count whole years, months, days or hours since 1970 in UTC, and hash the counts."""
    column = decoded(column)
    t = column.type
    if pa.types.is_null(t):
        return column, np.full(len(column), NULL_CELL)
    periods = integers(column).astype(np.int64)
    if not pa.types.is_date32(t):
        per_hour = _TICKS_PER_HOUR["ms" if pa.types.is_date64(t) else t.unit]
        periods //= per_hour if grain == "hour" else per_hour * 24
    if grain in ("year", "month"):
        periods = periods.view("M8[D]").astype(f"M8[{_GRAINS[grain]}]").view(np.int64)
    nulls = null_rows(column)
    hashes = mix(periods.astype(np.uint64))
    hashes[nulls] = NULL_CELL
    is_null = np.zeros(len(column), np.bool_)
    is_null[nulls] = True
    return pa.array(periods, mask=is_null), hashes


def _logical_text(column: pa.Array, row: int, grain: str | None) -> str:
    """One spelling for a value, whatever its scale or unit."""
    t, text = column.type, _value_text(column, row, grain)
    if grain is not None or not column[row].is_valid:
        return text
    if pa.types.is_decimal(t) and "." in text:
        return text.rstrip("0").removesuffix(".")
    if pa.types.is_timestamp(t):
        seconds, _, fraction = text.removesuffix("Z").partition(".")
        return f"{seconds}.{fraction:0<9}{'Z' if t.tz else ''}"
    if pa.types.is_time(t) or pa.types.is_duration(t):
        return f"{column[row].value * (10**9 // TICKS_PER_SECOND[t.unit])}ns"
    return "0.0" if pa.types.is_floating(t) and text == "-0.0" else text


def _value_text(column: pa.Array, row: int, grain: str | None) -> str:
    t, value = column.type, column[row]
    if not value.is_valid:
        return _NULL
    if grain is not None:
        return _instant(value.as_py(), _GRAINS[grain])
    if t.id in TEXT_IDS:
        text = _escaped(value.as_buffer().to_pybytes().decode("utf-8", "surrogateescape"))
        return "%4EULL" if text == _NULL else text
    if t.id in BINARY_IDS:
        return f"0x{value.as_py().hex()}"
    if pa.types.is_date32(t):
        return _instant(value.value, "D")
    if pa.types.is_date64(t):
        return _instant(value.value, "ms").removesuffix("T00:00:00.000")
    if pa.types.is_timestamp(t):
        return _instant(value.value, t.unit) + ("Z" if t.tz else "")
    if pa.types.is_time(t) or pa.types.is_duration(t):
        return f"{value.value}{t.unit}"
    if pa.types.is_decimal(t):
        # as_py() fails where the scale is beyond the precision that the type's width allows.
        unscaled = int.from_bytes(items(column, f"V{t.byte_width}")[row].tobytes(), "little", signed=True)
        return format(Decimal(f"{unscaled}e{-t.scale}"), "f")
    return str(value.as_py()).lower()


def _instant(count: int, unit: str) -> str:
    return str(np.int64(count).view(f"M8[{unit}]"))


def _escaped(text: str) -> str:
    return _RESERVED.sub(
        lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode("utf-8", "surrogateescape")), text
    )
