"""``pipewhy sql``: query the store, or bundles and archives, through their views."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, Final

import duckdb
import pyarrow as pa

from pipewhy_arrow.history.lazy_tables import SCAN_KEYS, LazyTable, Piece
from pipewhy_arrow.history.scans import Selector
from pipewhy_arrow.history.views import (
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
from pipewhy_arrow.schema.arguments import one_batch, require_type
from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.errors import DamageError, InvalidInputError, NotFoundError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.baselines import STATISTICS
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.store import Store

LIST_THE_VIEWS: Final = 'The query "SHOW TABLES" lists the views.'
_MISSING: Final = re.compile(r"Catalog Error: (Table|Table Function) with name (.*?) does not exist!")

Source = Path | list[Path]
"""A workspace's root, or folders that are or hold bundles and archives."""

_IMPORTED: Final = "imported"
# Several statements, or one that may list the catalog or compute a table's name.
_BEYOND_ITS_WORDS: Final = re.compile(
    r";|\b(?:show|desc(?:ribe)?\W*$|database|pragma|query|information_schema|duckdb_|pg_|sqlite_)"
)
_NO_RESULT: Final = Limitation(
    LimitationCode.NO_RESULT, "`pipewhy why` has not run, so the views of its result are empty."
)


def refusal(error: Exception, views: list[str]) -> InvalidInputError:
    """DuckDB's message, without its copy of the query, and a next step where its own would mislead."""
    cause = " ".join(str(error).partition("\nLINE ")[0].split())
    if missing := _MISSING.match(cause):
        is_view, name = missing[1] == "Table", missing[2]
        ready = query_names(views)
        if nearest := get_close_matches(name.lower(), [*views, *ready], n=1, cutoff=0.75):
            hint = f"Did you mean {nearest[0]}{'(...)' * (nearest[0] in ready)}?"
        elif is_view:
            hint = f"Only PipeWhy's results are here; --at S has your own tables. {LIST_THE_VIEWS}"
        else:
            hint = f"The ready queries are {', '.join(ready)}."
        return InvalidInputError(f"There is no {'view' if is_view else 'table function'} {name!r}.", hint)
    about_a_column = isinstance(error, duckdb.BinderException) and "column" in cause
    hint = 'The query "DESCRIBE name" lists the columns of a view.' if about_a_column else ""
    return InvalidInputError(f"The query failed: {cause}", hint)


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


def sql_at(root: Path, query: str, at: Selector) -> Answer:
    """Run a query on the retained tables of one scan."""
    from pipewhy_arrow.history.time_travel import create_tables_at

    require_type("query", query, str)
    text = query.strip().rstrip(";").casefold().replace('""', '"')
    lists = bool(_BEYOND_ITS_WORDS.search(text))
    with new_database() as connection:
        tables = create_tables_at(connection, Store(root), at, lambda name: lists or name in text)
        views = _Views(tables.names, [], {"snapshot": tables.snapshot}, tables.limitations)
        try:
            rows = _run(connection, query, views)
        except InvalidInputError as error:
            if not (missing := _MISSING.match(str(error.__cause__))) or missing[1] != "Table":
                raise
            name = missing[2].strip('"').casefold().rpartition(".")[2]
            nearest = get_close_matches(name, tables.names, n=1)
            raise NotFoundError(
                tables.lacking.get(name, f"Scan {tables.snapshot} has no table {name!r}."),
                f"Did you mean {nearest[0]}?"
                if nearest and name not in tables.lacking
                else 'The query "SHOW TABLES" lists those that it retained.',
            ) from None
    return Answer(with_metadata(rows, "sql", views.context, views.limitations), Outcome.CLEAR)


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
        if query and ("statistics" in query or "anomalies" in query) and reader.entries():
            stored["stored_statistics"] = LazyTable(STATISTICS, SCAN_KEYS, partial(_statistics, root))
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


def _statistics(root: Path) -> Iterator[Piece]:
    """With those of the scans that no ``why`` has examined."""
    from pipewhy_arrow.config.file import load_config
    from pipewhy_arrow.history.measuring import Measurer

    for scan, table in Measurer(Store(root), load_config(root)).measure_all().tables():
        yield table, [scan]


def _latest_result(reader: Reader) -> tuple[dict[str, Any], list[Limitation]]:
    result = reader.latest_result()
    if not result:
        return {}, [_NO_RESULT]
    try:
        found = read_metadata(reader.files.read(result.digests[FINDINGS.kind]).schema)
    except DamageError as error:
        return {}, [
            Limitation(LimitationCode.RESULT_DAMAGED, f"The context of the latest `why` is unknown. {error}")
        ]
    limitations = list(found.limitations)
    if result.after_snapshot != reader.entries()[-1].number:
        message = f"The latest `why` is of scan {result.after_snapshot}, which is not the last scan."
        limitations.insert(0, Limitation(LimitationCode.OLDER_RESULT, message))
    return {"result_id": result.result_id, **found.context}, limitations


def _of_their_incidents(incidents: pa.Table) -> list[Limitation]:
    return [
        each
        for each in read_metadata(incidents.schema).limitations
        if each.code == LimitationCode.IMPORTED_INCIDENTS
    ]


def _add_imported(
    connection: duckdb.DuckDBPyConnection, reader: Reader
) -> tuple[list[LazyTable], list[Limitation]]:
    from pipewhy_arrow.bundles.collection import senders
    from pipewhy_arrow.bundles.views import BUNDLE_VIEWS, create_united_views
    from pipewhy_arrow.history.imported import imported_packages

    found = senders(imported_packages(reader))
    tables = create_united_views(connection, _IMPORTED, found, BUNDLE_VIEWS)
    return tables, [each for sender in found for each in sender.limitations()]


def _of_folders(connection: duckdb.DuckDBPyConnection, folders: list[Path]) -> _Views:
    from pipewhy_arrow.bundles import views
    from pipewhy_arrow.bundles.collection import limitations_of, read_folders
    from pipewhy_arrow.formats.package.manifest import MANIFEST_NAME

    found = read_folders(folders)
    names = views.BUNDLE_VIEWS if any(each.bundles for each in found) else views.ARCHIVE_VIEWS
    # A folder of archives has the same columns while it holds only its first.
    alone = (
        len(folders) == len(found) == len(found[0].packages) == 1 and (folders[0] / MANIFEST_NAME).exists()
    )
    if alone:
        package = found[0].packages[0]
        tables = views.create_own_views(connection, found[0], names)
        shown = _Views(names, tables, package.manifest.context, limitations_of(package))
    else:
        tables = views.create_united_views(connection, "main", found, names)
        contexts = [
            {"team": each.team, "workspace_id": each.namespace, "kind": each.kind, "context": each.context}
            for each in (package.manifest for sender in found for package in sender.shown)
        ]
        limitations = [each for sender in found for each in sender.limitations()]
        shown = _Views([*names, views.MANIFESTS.kind], tables, {"manifests": contexts}, limitations)
    create_queries(connection, names)
    return shown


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
    return one_batch(table)


def _raise_first_cause(tables: Iterable[LazyTable]) -> None:
    for table in tables:
        if table.error:
            raise table.error
