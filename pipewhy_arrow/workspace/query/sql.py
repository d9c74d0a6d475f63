"""``pipewhy sql``: query the store, or bundles and archives, through their views."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

import duckdb
import pyarrow as pa

from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.errors import DamageError, InvalidInputError
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.query.hints import LIST_THE_VIEWS, refusal
from pipewhy_arrow.workspace.query.lazy_table import LazyTable
from pipewhy_arrow.workspace.query.views import (
    INCIDENT_QUERIES,
    SCAN_TABLES,
    create_named_views,
    create_queries,
    create_workspace_views,
    new_database,
    query_names,
    stored_tables,
    view_names,
)

Source = Path | list[Path]
"""A workspace's root, or folders that are or hold bundles and archives."""

_IMPORTED: Final = "imported"
# Several statements, or one that may list the catalog or compute a table's name.
_BEYOND_ITS_WORDS: Final = re.compile(
    r";|\b(?:show|desc(?:ribe)?\W*$|database|pragma|query|information_schema|duckdb_|pg_|sqlite_)"
)
_NO_RESULT: Final = Limitation(
    "NO_RESULT", "`pipewhy why` has not run, so the views of its result are empty."
)


@dataclass(frozen=True)
class _Views:
    """What a database was given, and what a query's answer has to say about it."""

    names: list[str]
    tables: list[LazyTable]
    context: dict[str, Any]
    limitations: list[Limitation]
    damage: list[Limitation] = field(default_factory=list)
    """The scans that were left out. It is filled as the query runs."""


def sql(source: Source, query: str) -> Answer:
    """Run a query in a database of its own, in memory. No view can be written to.

    DuckDB drops metadata, so the answer gets the context and limitations of the latest ``why``, or of
    the folders.
    """
    require_type("query", query, str)
    if not isinstance(source, list) and not _BEYOND_ITS_WORDS.search(query.strip().rstrip(";").lower()):
        try:
            return _answer(source, query, named_only=True)
        except InvalidInputError as error:
            # To suggest a name, DuckDB has to know them all.
            if not isinstance(error.__cause__, duckdb.CatalogException):
                raise
    return _answer(source, query, named_only=False)


def _answer(source: Source, query: str, *, named_only: bool) -> Answer:
    with new_database() as connection:
        if isinstance(source, list):
            views = _of_folders(connection, source)
        else:
            views = _of_workspace(connection, source, query.lower(), named_only)
        rows = _run(connection, query, views)
    batch = with_metadata(rows, "sql", views.context, [*views.damage, *views.limitations])
    return Answer(batch, Outcome.INCONCLUSIVE if views.damage else Outcome.CLEAR)


def connect(source: Source) -> duckdb.DuckDBPyConnection:
    """A database in memory that keeps showing the source as it is now. Its cursors have the views too.

    It holds no lock. Only the scans' own files are read later, when first queried; if one has been
    erased by then, that query fails.
    """
    connection = new_database()
    try:
        if isinstance(source, list):
            _of_folders(connection, source)
        else:
            _of_workspace(connection, source, None)
    except BaseException:
        connection.close()
        raise
    return connection


def _of_workspace(
    connection: duckdb.DuckDBPyConnection, root: Path, query: str | None, named_only: bool = False
) -> _Views:
    """For one query, the imports and the ready queries are set up only if it mentions them.

    For any number (None), what a later command may replace is read at once.
    """
    imported = query is None or _IMPORTED in query
    damage: list[Limitation] = []
    with Store(root).read() as reader:
        stored = dict(stored_tables(reader, None if query is None else damage))
        lazy = {name: table for name, table in stored.items() if isinstance(table, LazyTable)}
        context, limitations = _latest_result(reader)
        theirs, their_limitations = _add_imported(connection, reader) if imported else ([], [])
        if query is None:
            for table in (*theirs, *(table for name, table in lazy.items() if name not in SCAN_TABLES)):
                table.load()
    names = view_names()
    ready = query is None or any(name in query for name in query_names(names))
    if query and named_only and not (imported or ready):
        create_named_views(connection, stored, query)
    else:
        create_workspace_views(connection, stored, alone=not imported)
    if query and any(name in query for name in ("incidents", *INCIDENT_QUERIES)):
        limitations += _of_their_incidents(stored["stored_incidents"])
    if ready:
        create_queries(connection, names)
    return _Views(names, [*lazy.values(), *theirs], context, limitations + their_limitations, damage)


def _latest_result(reader: Reader) -> tuple[dict[str, Any], list[Limitation]]:
    result = reader.latest_result()
    if not result:
        return {}, [_NO_RESULT]
    try:
        found = read_metadata(reader.files.read(result.digests[FINDINGS.kind]).schema)
    except DamageError as error:
        return {}, [Limitation("RESULT_DAMAGED", f"The context of the latest `why` is unknown. {error}")]
    limitations = list(found.limitations)
    if result.after_snapshot != reader.entries()[-1].number:
        message = f"The latest `why` is of scan {result.after_snapshot}, which is not the last scan."
        limitations.insert(0, Limitation("OLDER_RESULT", message))
    return {"result_id": result.result_id, **found.context}, limitations


def _of_their_incidents(incidents: pa.Table) -> list[Limitation]:
    return [each for each in read_metadata(incidents.schema).limitations if each.code == "IMPORTED_INCIDENTS"]


def _add_imported(
    connection: duckdb.DuckDBPyConnection, reader: Reader
) -> tuple[list[LazyTable], list[Limitation]]:
    from pipewhy_arrow.workspace.sharing.collection import senders
    from pipewhy_arrow.workspace.sharing.imported import imported_parcels
    from pipewhy_arrow.workspace.sharing.shared_views import BUNDLE_VIEWS, create_united_views

    found = senders(imported_parcels(reader))
    tables = create_united_views(connection, _IMPORTED, found, BUNDLE_VIEWS)
    return tables, [each for sender in found for each in sender.limitations()]


def _of_folders(connection: duckdb.DuckDBPyConnection, folders: list[Path]) -> _Views:
    from pipewhy_arrow.formats.parcel.manifest import MANIFEST_NAME
    from pipewhy_arrow.workspace.sharing import shared_views
    from pipewhy_arrow.workspace.sharing.collection import limitations_of, read_folders

    found = read_folders(folders)
    names = shared_views.BUNDLE_VIEWS if any(each.bundles for each in found) else shared_views.ARCHIVE_VIEWS
    # A folder of archives has the same columns while it holds only its first.
    alone = len(folders) == len(found) == len(found[0].parcels) == 1 and (folders[0] / MANIFEST_NAME).exists()
    if alone:
        parcel = found[0].parcels[0]
        tables = shared_views.create_own_views(connection, found[0], names)
        views = _Views(names, tables, parcel.manifest.context, limitations_of(parcel))
    else:
        tables = shared_views.create_united_views(connection, "main", found, names)
        contexts = [
            {"team": each.team, "workspace_id": each.namespace, "kind": each.kind, "context": each.context}
            for each in (parcel.manifest for sender in found for parcel in sender.shown)
        ]
        limitations = [each for sender in found for each in sender.limitations()]
        views = _Views([*names, shared_views.MANIFESTS.kind], tables, {"manifests": contexts}, limitations)
    create_queries(connection, names)
    return views


def _run(connection: duckdb.DuckDBPyConnection, query: str, views: _Views) -> pa.RecordBatch:
    if not query.strip():
        raise InvalidInputError("The query is empty.", LIST_THE_VIEWS)
    try:
        relation = connection.sql(query)
        table = pa.table({}) if relation is None else relation.to_arrow_table()
    except (duckdb.Error, UnicodeError, TypeError) as error:
        _raise_first_cause(views.tables)
        raise refusal(error, views.names) from error
    except BaseException:
        # At Ctrl-C, DuckDB 1.5 returns but leaves the query running, and closing would wait for its end.
        connection.interrupt()
        raise
    return pa.RecordBatch.from_arrays(
        [column.combine_chunks() for column in table.columns], schema=table.schema
    )


def _raise_first_cause(tables: Iterable[LazyTable]) -> None:
    for table in tables:
        if table.error:
            raise table.error
