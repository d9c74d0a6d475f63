"""How a table is declared, and how batches are built and checked against a declaration."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag
from functools import cached_property
from typing import Any, Final

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError
from pipewhy_arrow.schema.metadata import Limitation, check_version, with_metadata

U8: Final = pa.uint8()
U64: Final = pa.uint64()
I64: Final = pa.int64()
BOOL: Final = pa.bool_()
TEXT: Final = pa.string()
TIME: Final = pa.timestamp("us", "UTC")
IDS: Final = pa.list_(U64)
TEXTS: Final = pa.list_(TEXT)

NODE_COLUMNS: Final = ("artifact_id", "parent_id", "source_id", "target_id")
"""In any table, a column of such a name holds the IDs of nodes."""

Codes = type[Enum]

NO_DEFAULT: Final = object()


@dataclass(frozen=True)
class Column:
    """One column and its meaning. ``codes`` is the enum of its values, if it has one."""

    name: str
    type: pa.DataType
    meaning: str
    nullable: bool = False
    codes: Codes | None = None
    elements: tuple[str, ...] = ()
    """The IDs of the record model's data elements that it holds."""
    plain_name: str | None = None
    """Set if it refers to the ledger's texts: its name once they are looked up."""
    default: Any = NO_DEFAULT
    """For a column added since format 1: its value in older files, and where a builder leaves it out.
    Write an empty list as ``()``. One that refers to texts can only default to no text."""

    @property
    def has_default(self) -> bool:
        return self.default is not NO_DEFAULT

    @property
    def field(self) -> pa.Field:
        """A column of numbered codes says what each number, or each bit, is called."""
        if self.codes is None or not issubclass(self.codes, IntEnum | IntFlag):
            return pa.field(self.name, self.type, self.nullable)
        key = "pipewhy.flags" if issubclass(self.codes, IntFlag) else "pipewhy.codes"
        names = msgspec.json.encode({str(code.value): code.name for code in self.codes})
        return pa.field(self.name, self.type, self.nullable, {key: names})

    def fill(self, count: int) -> pa.Array:
        """The column for rows that lack it: its default, or else null."""
        return pa.repeat(pa.scalar(self.default if self.has_default else None, self.type), count)


class TableSpec:
    """A kind of table: the one declaration behind its batches, its view and its reference."""

    def __init__(self, kind: str, meaning: str, *columns: Column, retired: tuple[str, ...] = ()) -> None:
        self.kind = kind
        self.meaning = meaning
        self.columns = columns
        self.retired = retired
        """Columns that older files have, and that are dropped when those are read."""

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([column.field for column in self.columns])

    def batch(
        self,
        columns: Mapping[str, Any],
        context: Mapping[str, Any] | None = None,
        limitations: Iterable[Limitation] = (),
    ) -> pa.RecordBatch:
        """Build a batch from numpy arrays, Arrow arrays or lists, one for each column.

        A numpy array of the column's dtype is taken without a copy, and made read-only. A column
        with a default may be left out.
        """
        if absent := [c for c in self.columns if c.has_default and c.name not in columns]:
            count = len(columns[self.columns[0].name])
            columns = {**columns, **{column.name: column.fill(count) for column in absent}}
        arrays = [_to_arrow(columns[field.name], field.type) for field in self.schema]
        batch = pa.RecordBatch.from_arrays(arrays, schema=self.schema)
        return with_metadata(batch, self.kind, context or {}, limitations)

    def from_rows(
        self,
        rows: Sequence[Mapping[str, Any]],
        context: Mapping[str, Any] | None = None,
        limitations: Iterable[Limitation] = (),
    ) -> pa.RecordBatch:
        """Build a small batch from a mapping per row. A nullable or defaulted column may be left out."""
        columns = {column.name: _values_in(rows, column) for column in self.columns}
        return self.batch(columns, context, limitations)

    def empty(self) -> pa.RecordBatch:
        return self.from_rows([])

    def validate(self, batch: pa.RecordBatch) -> None:
        """Check a batch from outside: its version, columns, types, buffers, nulls and codes.

        Column order, the fields' nullable flags and absent metadata do not matter.
        """
        if not isinstance(batch, pa.RecordBatch):
            raise InvalidTypeError(f"{self.kind} must be a pyarrow.RecordBatch, not {type(batch).__name__}.")
        check_version(batch.schema)
        if sorted(batch.schema.names) != sorted(self.schema.names):
            raise InvalidInputError(
                f"{self.kind} has the columns {batch.schema.names}.", f"It needs exactly {self.schema.names}."
            )
        for column in self.columns:
            _validate_column(f"{self.kind}.{column.name}", column, batch[column.name])


def _values_in(rows: Sequence[Mapping[str, Any]], column: Column) -> list[Any]:
    if column.has_default:
        return [row.get(column.name, column.default) for row in rows]
    return [row.get(column.name) if column.nullable else row[column.name] for row in rows]


def _to_arrow(values: Any, data_type: pa.DataType) -> pa.Array:
    if isinstance(values, pa.ChunkedArray):
        values = values.combine_chunks()
    if isinstance(values, pa.Array):
        return values if values.type == data_type else values.cast(data_type)
    if isinstance(values, np.ndarray):
        values.flags.writeable = False
    return pa.array(values, data_type)


def _validate_column(where: str, column: Column, values: pa.Array) -> None:
    if values.type != column.type:
        raise InvalidTypeError(f"{where} has the type {values.type}.", f"Cast it to {column.type}.")
    try:
        values.validate(full=True)
    except pa.ArrowException as error:
        raise InvalidInputError(f"{where} is not valid Arrow data: {error}.") from error
    if values.null_count and not column.nullable:
        raise InvalidInputError(f"{where} is null in row {values.is_null().index(True).as_py()}.")
    if column.codes is not None and issubclass(column.codes, IntEnum):
        known = [code.value for code in column.codes]
        codes = (values.fill_null(known[0]) if values.null_count else values).to_numpy()
        # Codes count up from 0 without gaps, so the largest value tells.
        if codes.size and codes.max() > max(known):
            row = int(np.argmax(codes > max(known)))
            raise InvalidInputError(
                f"{where} has the unknown code {codes[row]} in row {row}.",
                f"The codes of {column.codes.__name__} are {known}.",
            )
