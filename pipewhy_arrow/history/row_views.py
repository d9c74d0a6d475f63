"""Retained rows as DuckDB views, which read the store a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Final

import duckdb
import pyarrow as pa

from pipewhy_arrow.capture.numbers import ANY_SCALE, digits_in_use
from pipewhy_arrow.capture.types import replace_leaves
from pipewhy_arrow.diff.side import Side, side_of
from pipewhy_arrow.schema.text import quote_name, quote_path

_SIZED_ROWS: Final = 500
_NOTHING: Final = "pipewhy_nothing"
_HUGEINT: Final = pa.decimal256(39, 0)
_EXACT_PLACES: Final = 9
"""A number with more is taken for a quotient. As a decimal, it would leave no room to be multiplied."""


def select_from(connection: duckdb.DuckDBPyConnection, source: str, side: Side, names: Sequence[str]) -> str:
    """Register the rows as ``source``, and give the query for these columns. One that they lack is NULL."""
    kept = [name for name in names if name in side.schema.names] or side.schema.names[:1]
    register = partial(_temporary, connection)
    return _select(register, register(source, _Readable(side, kept)), side, names)


def select_for_user(connection: duckdb.DuckDBPyConnection, source: str, side: Side) -> str:
    """As ``select_from`` of every column, in a database that the user queries.

    SHOW TABLES does not list the source, and numbers are decimals wherever DuckDB's can hold them.
    """
    register, names = partial(_hidden, connection), side.schema.names
    return _select(register, register(source, _Readable(side, names, exact=True)), side, names)


def _select(register: Callable[[str, object], str], source: str, side: Side, names: Sequence[str]) -> str:
    query = f"SELECT {', '.join(_selected(name, side.schema) for name in names)} FROM {source}"
    if side.row_count < _SIZED_ROWS:
        return query
    # DuckDB takes a stream for one row, and would build its joins on the largest table. This branch
    # gives no rows and costs nothing, but the planner counts them, and takes their values for distinct.
    nothing = register(_NOTHING, _Readable(side_of(pa.table({"n": pa.nulls(0, pa.int8())})), ["n"]))
    nulls = ", ".join(["CASE WHEN range < 0 THEN NULL END"] * len(names))
    return f"{query} UNION ALL SELECT {nulls} FROM range({side.row_count}), {nothing}"


def _temporary(connection: duckdb.DuckDBPyConnection, name: str, rows: object) -> str:
    connection.register(name, rows)
    return name


def _hidden(connection: duckdb.DuckDBPyConnection, name: str, rows: object) -> str:
    connection.execute("CREATE SCHEMA IF NOT EXISTS pipewhy; USE pipewhy").from_arrow(rows).create_view(name)
    connection.execute("USE main")
    return f"memory.pipewhy.{name}"


def make_place(connection: duckdb.DuckDBPyConnection, place: Sequence[str]) -> None:
    """Create a schema, or a catalog in memory and a schema in it."""
    if place[1:]:
        connection.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {quote_name(place[0])}")
    if place:
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {quote_path(place)}")


class _Readable:
    """Some columns of a table, which DuckDB can scan any number of times, in types that it has."""

    def __init__(self, side: Side, names: Sequence[str], exact: bool = False) -> None:
        self._side, self._names = side, names
        self._schema = pa.schema((name, _type_for_duckdb(side, name, exact)) for name in names)

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._batches()).__arrow_c_stream__()

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for read in self._side.reads:
            batch = read(self._names)
            same = batch.schema.equals(self._schema)
            yield batch if same else batch.select(self._names).cast(self._schema, safe=False)


def rounded_columns(side: Side) -> list[str]:
    """The columns that even ``select_for_user`` gives as floats, for having over 38 digits."""
    wide = [field for field in side.schema if "decimal" in str(field.type)]
    given = [str(_type_for_duckdb(side, field.name, exact=True)) for field in wide]
    return [
        field.name
        for field, kind in zip(wide, given, strict=True)
        if kind.count("decimal") < str(field.type).count("decimal")
    ]


def _type_for_duckdb(side: Side, name: str, exact: bool) -> pa.DataType:
    if (kind := side.schema.field(name).type) != ANY_SCALE:
        return replace_leaves(kind, _known)
    whole, places = map(
        max, zip(*side.each([name], lambda batch, _: digits_in_use(batch[name])), strict=True)
    )
    fits = (exact or places <= _EXACT_PLACES) and whole + places <= 38
    return pa.decimal128(38, places) if fits else pa.float64()


def _known(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_decimal(kind):
        fits = 0 <= kind.scale <= kind.precision <= 38 or kind == _HUGEINT
        return pa.decimal128(min(kind.precision, 38), kind.scale) if fits else pa.float64()
    return pa.float32() if pa.types.is_float16(kind) else kind


def _selected(column: str, schema: pa.Schema) -> str:
    name = quote_name(column)
    if column not in schema.names:
        return f"NULL AS {name}"
    return f"{name}::HUGEINT AS {name}" if schema.field(column).type == _HUGEINT else name
