"""A bundle as its views show it, in files that DuckDB opens without PipeWhy."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Final

import duckdb
import pyarrow as pa

from pipewhy_arrow.formats.parcel.read import Parcel
from pipewhy_arrow.formats.parcel.write import Part, table_parts
from pipewhy_arrow.schema.metadata import read_metadata, with_metadata
from pipewhy_arrow.schema.quoting import quote_text
from pipewhy_arrow.sources.duckdb_engine import cause_of
from pipewhy_arrow.workspace.query.views import create_queries, new_database
from pipewhy_arrow.workspace.sharing.collection import Sender
from pipewhy_arrow.workspace.sharing.shared_views import BUNDLE_VIEWS, create_own_views

_STORAGE_VERSION: Final = "v1.0.0"


def view_parts(parcel: Parcel, format: str) -> list[Part]:
    """For "parquet", a file for each view. For "duckdb", one database with tables and the ready queries."""
    if format == "duckdb":
        rows = sum(len(_behind(parcel, name)) for name in BUNDLE_VIEWS)
        return [Part("views", "pipewhy.duckdb", rows, partial(_write_database, parcel))]
    with _views(parcel) as connection:
        return list(table_parts({name: _shown(connection, parcel, name) for name in BUNDLE_VIEWS}, "parquet"))


@contextmanager
def _views(parcel: Parcel) -> Iterator[duckdb.DuckDBPyConnection]:
    with new_database() as connection:
        create_own_views(connection, Sender([parcel]), BUNDLE_VIEWS)
        yield connection


def _behind(parcel: Parcel, view: str) -> pa.RecordBatch:
    return parcel.tables["edges" if view == "dependencies" else view]


def _shown(connection: duckdb.DuckDBPyConnection, parcel: Parcel, view: str) -> pa.RecordBatch:
    """A file may travel alone, so each also says what the whole left out."""
    table, own = connection.sql(f"FROM {view}").to_arrow_table(), read_metadata(_behind(parcel, view).schema)
    batch = pa.RecordBatch.from_arrays([each.combine_chunks() for each in table.columns], schema=table.schema)
    manifest = parcel.manifest
    return with_metadata(batch, view, manifest.context | own.context, own.limitations + manifest.limitations)


def _write_database(parcel: Parcel, path: Path) -> None:
    with _views(parcel) as connection:
        try:
            file = quote_text(str(path.absolute()))
            connection.execute(f"ATTACH {file} AS exported (STORAGE_VERSION '{_STORAGE_VERSION}')")
            for name in BUNDLE_VIEWS:
                connection.execute(f"CREATE TABLE exported.{name} AS FROM {name}")
            create_queries(connection.execute("USE exported"), BUNDLE_VIEWS)
            connection.execute("CHECKPOINT; USE memory; DETACH exported")
        except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
            raise OSError(cause_of(error)) from error
