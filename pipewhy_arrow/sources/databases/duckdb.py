"""The tables and views of a DuckDB file.

A ``VARIANT`` is read as its JSON with sorted keys, and DuckDB's sort key for it. So the order of keys and
the width of an integer do not count, while a date still differs from its text, and ``1.0`` from ``1.00``.
"""

import re
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, TypeVar

import duckdb
import pyarrow as pa

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.text import quote_name, quote_text
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions, TablePath, Trait
from pipewhy_arrow.sources.duckdb_engine import (
    CONFIG,
    FAILURES,
    batches_of,
    cause_of,
    interruptible,
    prepare,
    schema_of,
)
from pipewhy_arrow.sources.files.data_file import SUPPORTED, as_text, is_duckdb_file

if TYPE_CHECKING:
    from pipewhy_arrow.logic.routines import Routine

_MEASURE_PROGRESS: Final = "SET enable_progress_bar_print = false; SET enable_progress_bar = true"
"""DuckDB measures progress only for its progress bar."""

_T = TypeVar("_T")

_SMALL_CACHE: Final = "SET memory_limit = '192MB'"
"""DuckDB keeps every block that it has read until memory is full, but a scan needs each only once."""

_RELATIONS: Final = """
    SELECT database_name, schema_name, table_name, estimated_size, NULL FROM duckdb_tables()
    WHERE database_name = current_database() AND NOT internal
    UNION ALL
    SELECT database_name, schema_name, view_name, NULL, sql FROM duckdb_views()
    WHERE database_name = current_database() AND NOT internal
"""

_KEYS: Final = """
    SELECT database_name, schema_name, table_name, constraint_column_names FROM duckdb_constraints()
    WHERE database_name = current_database() AND constraint_type IN ('PRIMARY KEY', 'UNIQUE')
    ORDER BY constraint_type, constraint_index
"""

_MACROS: Final = """
    SELECT [database_name, schema_name, function_name], parameters, macro_definition, function_type
    FROM duckdb_functions() WHERE NOT internal AND macro_definition IS NOT NULL ORDER BY ALL
"""

_SMALL_ROWS: Final = 2048

_LONGEST_HOURS: Final = (2**63 - 1) // (3600 * 10**9)
"""Arrow counts an interval's time in nanoseconds, and DuckDB lets a longer one wrap around."""


class _StalledError(Exception):
    """A view's query was stopped by its watchdog."""


class _Watchdog:
    """Interrupts a query that gives no batch for ``timeout`` seconds while DuckDB's progress stands still.

    Only the time spent waiting for DuckDB counts, and not what the reader takes between batches.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout
        self._waiting_since: float | None = None
        self._fired, self._done = False, threading.Event()
        self._thread = threading.Thread(target=self._watch, name="pipewhy-timeout", daemon=True)
        self._thread.start()

    def wait_for(self, step: Callable[[], _T]) -> _T:
        self._waiting_since = time.monotonic()
        try:
            return step()
        except FAILURES as error:
            if self._fired:
                raise _StalledError from error
            raise
        finally:
            self._waiting_since = None

    def close(self) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        progress, moved_at = -1.0, time.monotonic()
        while not self._done.wait(min(self._timeout / 10, 0.5)):
            now, since = time.monotonic(), self._waiting_since
            if (latest := self._connection.query_progress()) != progress:
                progress, moved_at = latest, now
            elif since is not None and now - max(since, moved_at) > self._timeout:
                self._fired = True
                self._connection.interrupt()


class Session:
    """Lends out a connection that stays in one transaction, so that all views see one ``now()``."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, spill_folder: Path, timeout: float) -> None:
        self.timeout = timeout
        self._connection = prepare(connection)
        self._in_use = threading.Lock()
        self._control = connection.cursor()
        self._control_lock = threading.Lock()
        self._large_reads = 0
        self._control.execute(f"SET temp_directory = {quote_text(str(spill_folder))}")
        (self._full_limit,) = self._control.execute("SELECT current_setting('memory_limit')").fetchall()[0]
        self._limit_memory()
        # A notebook without ipywidgets refuses the setting, and a refusal would abort the transaction.
        self.measures_progress = False
        with suppress(duckdb.InvalidInputException):
            connection.execute(f"{_MEASURE_PROGRESS}; SET enable_progress_bar = false")
            self.measures_progress = True
        connection.begin()

    @contextmanager
    def borrow(self, search_folder: Path | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection for one query, whose relative paths start at ``search_folder``."""
        with self._free_connection() as connection:
            if search_folder is not None:
                connection.execute(f"SET file_search_path = {quote_text(str(search_folder))}")
            yield connection

    @contextmanager
    def full_memory(self) -> Iterator[None]:
        """Allow DuckDB its usual share of memory, which a view's joins and sorts may need."""
        with self._control_lock:
            self._control.execute(f"SET memory_limit = {quote_text(self._full_limit)}")
            self._large_reads += 1
        try:
            yield
        finally:
            with self._control_lock:
                self._large_reads -= 1
                if not self._large_reads:
                    self._limit_memory()

    def _limit_memory(self) -> None:
        with suppress(duckdb.Error):  # Refused while more is in use, which costs memory and nothing else.
            self._control.execute(_SMALL_CACHE)

    @contextmanager
    def _free_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        if not self._in_use.acquire(blocking=False):
            # A second query would cut the first one short. The file's lock keeps the data the same.
            with self._control_lock:
                cursor = self._control.cursor()
            with closing(cursor):
                yield prepare(cursor)
            return
        try:
            yield self._connection
        except (*FAILURES, _StalledError):
            self._recover()
            raise
        finally:
            self._in_use.release()

    def _recover(self) -> None:
        """Some errors abort the transaction, and would then fail every later table."""
        try:
            self._connection.execute("SELECT 1").fetchall()
        except duckdb.Error:
            with suppress(duckdb.Error):  # The next read reports a database that is beyond use.
                self._connection.rollback().begin()


@dataclass(frozen=True)
class _Relation(TablePath):
    """A table, with a guess at its rows, or a view, with its definition."""

    row_hint: int | None
    definition: str | None

    def stalled(self, timeout: float) -> ReadError:
        return ReadError(
            f"Cannot read {self.name}: it made no progress in {timeout:g} s.",
            "Raise the source's timeout, or exclude the view.",
        )

    def error(self, error: Exception) -> ReadError:
        # DuckDB says that it tried to install the extension, although it only looked for it.
        if match := re.search(r"the required extension '(\w+)", str(error)):
            return ReadError(
                f"Cannot read {self.name}: the DuckDB extension '{match[1]}' cannot be loaded.",
                f"PipeWhy downloads nothing. Run INSTALL {match[1]} in DuckDB {duckdb.__version__}.",
            )
        hint = (
            "Repair or drop the view." if self.definition else "Check the table in DuckDB, or build it again."
        )
        return ReadError(f"Cannot read {self.name}: {cause_of(error)}.", hint)


@contextmanager
def open_duckdb(written: str, options: SourceOptions) -> Iterator[list[SourceDataset]]:
    """Open a database read-only, which also keeps writers out until the context ends.

    A view's relative paths start at the workspace or, failing that, at the database's folder.
    """
    path = options.root / written
    with (
        tempfile.TemporaryDirectory(prefix="pipewhy-") as spill,
        interruptible(),
        closing(_connect(path, options)) as connection,
    ):
        try:
            session = Session(connection, Path(spill), options.timeout)
            relations = [_Relation(row[:3], *row[3:]) for row in connection.execute(_RELATIONS).fetchall()]
            keys = defaultdict(list)
            for *table, columns in connection.execute(_KEYS).fetchall():
                keys[tuple(table)].append(tuple(columns))
        except duckdb.Error as error:
            raise _damaged(path, error) from error
        folders = tuple(dict.fromkeys((options.root, path.parent)))
        # Dots in names can make two tables read alike: "a.b".c and a."b.c".
        counts = Counter(relation.name for relation in relations)
        traits: dict[_Relation, dict[str, Trait]] = {relation: {} for relation in relations}
        yield [
            SourceDataset(
                relation.name if counts[relation.name] == 1 else relation.sql_name,
                "duckdb",
                partial(_open_noting, session, relation, folders, traits[relation]),
                definition=relation.definition,
                dialect="duckdb" if relation.definition else None,
                keys=tuple(keys[relation.path]),
                traits=traits[relation],
                database=path,
                routines=partial(_macros, session),
            )
            for relation in relations
        ]


def _macros(session: Session) -> "list[Routine]":
    from pipewhy_arrow.logic.routines import Routine

    with session.borrow() as connection:
        return [
            Routine(tuple(path), tuple(map(quote_name, parameters)), body, gives_table=kind == "table_macro")
            for path, parameters, body, kind in connection.execute(_MACROS).fetchall()
        ]


def _connect(path: Path, options: SourceOptions) -> duckdb.DuckDBPyConnection:
    """DuckDB gets to see the file first: on POSIX, closing a file drops all of this process's locks on it."""
    if as_text(str(path)) != str(path):
        raise ReadError(f"Cannot open {as_text(path.name)}: its path is not UTF-8.", "Rename it.")
    try:
        if options.catalog:
            return _attached(path, options.catalog, options)
        # Without the prefix, DuckDB would hand a SQLite or JSON file to an extension.
        return duckdb.connect(f"duckdb:{path}", read_only=True, config=CONFIG)
    except (duckdb.Error, UnicodeDecodeError) as error:
        raise _explain(path, error) from error


def _attached(path: Path, catalog: str, options: SourceOptions) -> duckdb.DuckDBPyConnection:
    """A connection to the file as ``catalog``, with the other files that its views may read beside it."""
    connection = duckdb.connect(config=CONFIG)

    def attach(name: str, file: Path) -> None:
        connection.execute(f"ATTACH {quote_text(str(file))} AS {quote_name(name)} (TYPE duckdb, READ_ONLY)")

    try:
        attach(catalog, path)
        connection.execute(f"USE {quote_name(catalog)}")
    except duckdb.Error:
        connection.close()
        raise
    for name, other in options.attach.items():
        with suppress(duckdb.Error):  # Its own source says why, and only the views that read it fail.
            attach(name, options.root / other)
    return connection


def _explain(path: Path, error: Exception) -> ReadError:
    text = str(error).replace(str(path), "")
    if re.search("different configuration|already attached", text):
        return ReadError(
            f"{path.name} is already open in this process, with other settings.",
            "Close that DuckDB connection before the scan.",
        )
    if re.search("set lock|already open in|used by another process", text):
        holder = re.search(r"\(PID \d+\)", text)
        return ReadError(
            f"{path.name} is locked by another process{f' {holder[0]}' if holder else ''}.",
            "Wait for the run to finish, or close the program that has it open, and scan again.",
        )
    if "Permission denied" in text:
        return ReadError(f"Cannot read {path.name}: permission denied.", "Give this user read access to it.")
    if path.suffix.lower() == ".duckdb" or is_duckdb_file(path):
        return _damaged(path, error)
    return ReadError(
        f"{path.name} is neither a DuckDB database nor a known type of data file.",
        f"PipeWhy reads DuckDB files, {SUPPORTED}.",
    )


def _damaged(path: Path, error: Exception) -> ReadError:
    return ReadError(
        f"Cannot open {path.name}: {cause_of(error).replace(str(path), path.name)}.",
        "It may be truncated, or from a newer DuckDB. Check that DuckDB itself opens it.",
    )


def _open_noting(
    session: Session, relation: _Relation, folders: tuple[Path, ...], traits: dict[str, Trait]
) -> TableStream:
    stream = _open(session, relation, folders)
    traits |= {field.name: Trait.JSON for field in stream.schema if isinstance(field.type, pa.JsonType)}
    return stream


def _open(session: Session, relation: _Relation, folders: tuple[Path, ...]) -> TableStream:
    if relation.row_hint and relation.row_hint <= _SMALL_ROWS and (batches := _read_small(session, relation)):
        return TableStream(batches[0].schema, [lambda: iter(batches)], relation.row_hint)
    # One folder at a time, because DuckDB would read a file from every folder that has it.
    failures = []
    for folder in folders if relation.definition else (None,):
        try:
            with session.borrow(folder) as connection, _watched(session, relation, connection) as wait_for:
                query, schema = wait_for(partial(_plan, connection, relation))
        except _StalledError:
            raise relation.stalled(session.timeout) from None
        except FAILURES as error:
            failures.append(error)
            continue
        return TableStream(schema, [partial(_read, session, relation, query, folder)], relation.row_hint)
    raise relation.error(failures[0]) from failures[0]


@contextmanager
def _watched(
    session: Session, relation: _Relation, connection: duckdb.DuckDBPyConnection
) -> Iterator[Callable[[Callable[[], Any]], Any]]:
    """What runs each step of a query. A table's always ends, so only a view's gets a watchdog."""
    if relation.definition is None:
        yield lambda step: step()
        return
    if session.measures_progress:
        connection.execute(_MEASURE_PROGRESS)
    with closing(_Watchdog(connection, session.timeout)) as watchdog:
        yield watchdog.wait_for


def _read_small(session: Session, relation: _Relation) -> list[pa.RecordBatch]:
    """A small table in one query, where its schema would cost another. Nothing if it needs more care."""
    with suppress(*FAILURES), session.borrow() as connection:
        batches = list(batches_of(connection, f"SELECT * FROM {relation.sql_name}"))
        if batches and not any(map(_replacement, batches[0].schema)):
            return batches
    return []


def _plan(connection: duckdb.DuckDBPyConnection, relation: _Relation) -> tuple[str, pa.Schema]:
    """The query that reads it, and that query's schema."""
    query = f"SELECT * FROM {relation.sql_name}"
    schema = schema_of(connection, query)
    if replaced := [f"{sql} AS {quote_name(field.name)}" for field in schema if (sql := _replacement(field))]:
        query = f"SELECT * REPLACE ({', '.join(replaced)}) FROM {relation.sql_name}"
        schema = schema_of(connection, query)
    return query, schema


def _replacement(field: pa.Field) -> str | None:
    """SQL for a column that would not reach Arrow faithfully as it is."""
    if _holds_variant(field):
        # A variant's bytes depend on the order of its keys, and on the rows that were stored with it.
        # Its sorted JSON is readable, and its sort key tells apart what JSON does not: a date from its text.
        name = quote_name(field.name)
        value = f"variant_normalize({name}::VARIANT)"
        parts = f"{{'json': {value}::JSON::VARCHAR, 'sort_key': variant_comparator({value})}}"
        return f"CASE WHEN {name} IS NOT NULL THEN {parts} END"
    if _holds_interval(field.type):
        name = quote_name(field.name)
        message = quote_text(f"an interval in {name} has more hours than Arrow can hold")
        hours = rf"list_max(regexp_extract_all({name}::VARCHAR, '(\d+):\d\d:\d\d', 1)::DOUBLE[])"
        if pa.types.is_interval(field.type):
            hours = f"abs(date_part('hour', {name}))"
        return f"CASE WHEN {hours} >= {_LONGEST_HOURS} THEN error({message}) ELSE {name} END"
    return None


def _holds_interval(kind: pa.DataType) -> bool:
    inner = (kind.field(place).type for place in range(kind.num_fields))
    return pa.types.is_interval(kind) or any(map(_holds_interval, inner))


def _holds_variant(field: pa.Field) -> bool:
    kind, marked = field.type, (field.metadata or {}).get(b"ARROW:extension:name", b"").decode()
    if getattr(kind, "extension_name", marked) == "arrow.parquet.variant":
        return True
    return any(_holds_variant(kind.field(place)) for place in range(kind.num_fields))


def _read(session: Session, relation: _Relation, query: str, folder: Path | None) -> Iterator[pa.RecordBatch]:
    rows = 0
    try:
        if relation.definition is None:
            try:
                with session.borrow() as connection:
                    for batch in batches_of(connection, query):
                        rows += batch.num_rows
                        yield batch
                return
            except FAILURES as error:
                if "Out of Memory" not in str(error):
                    raise
            # Very wide rows need more than a small cache. A table's order is fixed, so go on from there.
            query += f" OFFSET {rows}"
        with (
            session.full_memory(),
            session.borrow(folder) as connection,
            _watched(session, relation, connection) as wait_for,
            closing(batches_of(connection, query)) as batches,
        ):
            while (next_batch := wait_for(partial(next, batches, None))) is not None:
                yield next_batch
    except _StalledError:
        raise relation.stalled(session.timeout) from None
    except FAILURES as error:
        raise relation.error(error) from error
