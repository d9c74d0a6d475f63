"""What the readers of DuckDB files and of CSV share: a quiet engine, and its results as Arrow."""

import re
from collections.abc import Generator
from contextlib import AbstractContextManager, suppress
from typing import Any, Final
from weakref import WeakSet

import duckdb
import pyarrow as pa

from pipewhy_arrow.capture.stream import BATCH_ROWS
from pipewhy_arrow.capture.types import replace_leaves
from pipewhy_arrow.sources.ctrl_c import on_ctrl_c

CONFIG: Final[dict[str, Any]] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,  # Else a broken view could read a Python variable.
    "temp_directory": "",  # The default is beside the database.
    "enable_external_file_cache": False,
    "arrow_lossless_conversion": True,
    "arrow_large_buffer_size": True,
}

FAILURES: Final = (duckdb.Error, pa.ArrowException, OSError)
"""An error in the middle of a result arrives through Arrow."""

_PREPARED: Final[WeakSet[duckdb.DuckDBPyConnection]] = WeakSet()


def prepare(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Make the settings that belong to one connection, so that the machine's own never matter."""
    _PREPARED.add(connection)
    # In a notebook without ipywidgets, DuckDB has no progress bar and refuses to be told so.
    with suppress(duckdb.InvalidInputException):
        connection.execute("SET enable_progress_bar = false")
    return connection.execute("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'")


def interruptible() -> AbstractContextManager[None]:
    """Within it, Ctrl-C stops the queries of prepared connections. DuckDB alone would run them on."""
    return on_ctrl_c(_interrupt_all)


def _interrupt_all() -> None:
    for connection in _PREPARED.copy():
        with suppress(duckdb.Error):  # It is closed.
            connection.interrupt()


def cause_of(error: Exception) -> str:
    """The first line of DuckDB's message, without its class. The rest repeats the query."""
    return re.sub(r"^(?:[\w /]*Error: )+", "", str(error).strip().partition("\n")[0]).rstrip(".!")


def schema_of(connection: duckdb.DuckDBPyConnection, query: str) -> pa.Schema:
    """The schema of ``batches_of``, without running the query."""
    schema = connection.sql(f"{query} LIMIT 0").to_arrow_table().schema
    return pa.schema([field.with_type(replace_leaves(field.type, _usual_type)) for field in schema])


def batches_of(connection: duckdb.DuckDBPyConnection, query: str) -> Generator[pa.RecordBatch, None, None]:
    """Stream a query's rows. The connection can do nothing else meanwhile."""
    with connection.sql(query).to_arrow_reader(BATCH_ROWS) as reader:
        names, types = reader.schema.names, reader.schema.types
        changes = [
            (place, replace_leaves(kind, _same_bits), usual)
            for place, kind in enumerate(types)
            if (usual := replace_leaves(kind, _usual_type)) != kind
        ]
        for batch in reader:
            columns = batch.columns
            for place, same_bits, usual in changes:
                columns[place] = columns[place].view(same_bits).cast(usual)
            yield pa.RecordBatch.from_arrays(columns, names) if changes else batch


def _usual_type(kind: pa.DataType) -> pa.DataType:
    """Lossless export wraps BOOLEAN and HUGEINT, the type of every integer sum, in extensions."""
    if isinstance(kind, pa.Bool8Type):
        return pa.bool_()
    return pa.decimal256(39, 0) if _is_hugeint(kind) else kind


def _same_bits(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.Bool8Type):
        return pa.int8()
    return pa.decimal128(38, 0) if _is_hugeint(kind) else kind


def _is_hugeint(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.OpaqueType) and kind.type_name == "hugeint"
