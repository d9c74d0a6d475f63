"""How each type of PostgreSQL column is selected, and turned into Arrow without loss.

Integers, floats, ``boolean``, text, ``bytea``, ``time``, ``interval`` and ``uuid`` have their Arrow types,
and a domain has its base type. ``numeric(p, s)`` is a decimal of up to 76 digits. A bare ``numeric`` is a
decimal too, unless a value does not fit. Dates are days, timestamps are microseconds, and ``infinity`` equals
DuckDB's. An array of the first group, except ``uuid``, is a list, after one more pass over the table. If an
array has two dimensions or does not start at 1, its column is text, like every other type.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.numbers import ANY_SCALE, parse_numbers
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.text import quote_name
from pipewhy_arrow.sources.dataset import ReadAgainError

_DIRECT: Final = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
    "text": pa.string(),
    "varchar": pa.string(),
    "bpchar": pa.string(),
    "bytea": pa.binary(),
    "time": pa.time64("us"),
    "interval": pa.month_day_nano_interval(),
}
"""What the driver reads exactly by itself."""

_MOMENTS: Final = {
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}
_EPOCH_DAYS: Final = 10_957
"""PostgreSQL counts from 2000, and Arrow from 1970."""
_AS_TEXT: Final = "Exclude the table, and scan a view that casts the column to text."


@dataclass(frozen=True)
class Column:
    """``type_name`` is a built-in type under any domains, or None. An array's starts with ``_``."""

    name: str
    type_name: str | None
    modifier: int

    @property
    def sql_name(self) -> str:
        return quote_name(self.name)

    @property
    def item_type(self) -> pa.DataType | None:
        """The type of its items, if it is an array that can be a list."""
        name = self.type_name or ""
        return _DIRECT.get(name[1:]) if name.startswith("_") else None

    @property
    def has_any_scale(self) -> bool:
        """Whether it is a NUMERIC that no decimal type is sure to hold."""
        return self.type_name == "numeric" and _declared_decimal(self.modifier) is None

    @property
    def misfit(self) -> str | None:
        """SQL that is true of a value that ``select`` cannot read. None if there are no such values."""
        name = self.sql_name
        if self.item_type is not None:
            # The driver would flatten or renumber it.
            return f"array_ndims({name}) > 1 OR array_lower({name}, 1) <> 1"
        if self.has_any_scale:
            # NaN counts as greater than any number.
            whole, places = ANY_SCALE.precision - ANY_SCALE.scale, ANY_SCALE.scale
            return f"abs({name}) >= 1e{whole} OR {name} <> trunc({name}, {places})"
        return None


@dataclass(frozen=True)
class Selection:
    """``convert`` takes what the driver gives for ``sql`` to ``type``, or raises ``ReadError``."""

    sql: str
    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array] = lambda values: values


def select(column: Column) -> Selection:
    """Read a column as its Arrow type or, if it has none, as text. Arrays must be plain lists."""
    name, kind = column.sql_name, column.type_name
    if kind in _DIRECT:
        # The driver does not know domains. A bare cast to bpchar keeps the length.
        return Selection(f'{name}::pg_catalog."{kind}"', _DIRECT[kind])
    if column.item_type is not None:
        return Selection(f'{name}::pg_catalog."{kind}"', pa.list_(column.item_type))
    if kind in _MOMENTS:
        # The driver would shift infinity to an arbitrary day.
        moment = _MOMENTS[kind]
        return Selection(f"pg_catalog.{kind}_send({name})", moment, partial(_moments, column.name, moment))
    if kind == "uuid":
        return Selection(f"pg_catalog.uuid_send({name})", pa.uuid(), _uuids)
    if kind == "numeric" and (decimal := _declared_decimal(column.modifier)) is not None:
        return Selection(f"{name}::text", decimal, partial(_decimals, column.name, decimal))
    if column.has_any_scale:
        return Selection(f"{name}::text", ANY_SCALE, partial(_numbers, column.name))
    return select_text(column)


def select_text(column: Column) -> Selection:
    """Read a column as the server prints it."""
    return Selection(f"{column.sql_name}::text", pa.string())


def _declared_decimal(modifier: int) -> pa.DataType | None:
    if modifier < 0:
        return None
    # After a 4-byte header's length come 16 bits of precision, and a signed scale in the last 11.
    precision, scale = (modifier - 4) >> 16, (((modifier - 4) & 0x7FF) ^ 0x400) - 0x400
    digits, scale = max(precision - min(scale, 0), scale), max(scale, 0)
    if digits > 76:
        return None
    return (pa.decimal128 if digits <= 38 else pa.decimal256)(digits, scale)


def _decimals(name: str, kind: pa.DataType, texts: pa.Array) -> pa.Array:
    try:
        return texts.cast(kind)
    except pa.ArrowInvalid:
        raise ReadError(f"the column {name!r} holds NaN, which no decimal can", _AS_TEXT) from None


def _numbers(name: str, texts: pa.Array) -> pa.Array:
    if (numbers := parse_numbers(texts)) is None:
        raise ReadAgainError(f"the column {name!r} holds a number that no decimal can", _AS_TEXT)
    return numbers


def _uuids(values: pa.Array) -> pa.Array:
    return pa.ExtensionArray.from_storage(pa.uuid(), values.cast(pa.binary(16)))


def _moments(name: str, kind: pa.DataType, sent: pa.Array) -> pa.Array:
    """Decode the wire format. Infinities become the largest number and its negative, as in DuckDB."""
    width = kind.byte_width
    fixed = sent.cast(pa.binary(width))
    counts = np.frombuffer(fixed.buffers()[1] or b"", f">i{width}", len(fixed)).astype(f"i{width}")
    if fixed.null_count:
        counts[fixed.is_null().to_numpy(zero_copy_only=False)] = 0
    shift, limits = _EPOCH_DAYS * (1 if width == 4 else 86_400_000_000), np.iinfo(counts.dtype)
    future, past = counts == limits.max, counts == limits.min
    if ((counts >= limits.max - shift) & ~future).any():
        raise ReadError(f"the column {name!r} holds a time later than Arrow can count", _AS_TEXT)
    counts += shift
    counts[future], counts[past] = limits.max, -limits.max
    return pa.Array.from_buffers(kind, len(fixed), [fixed.buffers()[0], pa.py_buffer(counts)])
