"""The DuckDB in which stored SQL runs.

It lives in memory, cannot reach a file, the network or an extension, and has its settings locked.
Each query has a limit on its time and memory. Whatever goes wrong ends in ``NotReplayableError``.
Each thread has a database of its own.
"""

import json
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any, Final, Self, TypeVar

import duckdb
import pyarrow as pa

from pipewhy_arrow.diff.side import Side, side_of
from pipewhy_arrow.history.row_views import make_place, select_from
from pipewhy_arrow.logic.program import Program, file_view
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.errors import NotReplayableError
from pipewhy_arrow.schema.text import quote_path
from pipewhy_arrow.sources import duckdb_engine

_CONFIG: Final[dict[str, Any]] = duckdb_engine.CONFIG | {
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
}
if duckdb.__version__.startswith("1."):
    # It hands filters to pyarrow, which compares some values differently.
    _CONFIG["disabled_optimizers"] = "filter_pushdown,join_filter_pushdown"

_WRITES: Final = {
    "CREATE",
    "CREATE_FUNC",
    "INSERT",
    "UPDATE",
    "DELETE",
    "MERGE_INTO",
    "DROP",
    "ALTER",
    "MULTI",
}
_WIDE_ROWS: Final = 50_000
"""From this size on, a table is read without the columns that the SQL cannot need."""


@dataclass(frozen=True, eq=False)
class Input:
    """A table that SQL can read. ``columns`` may also name ignored ones, which were not kept and are NULL."""

    side: Side
    columns: Sequence[str] = ()

    @property
    def names(self) -> Sequence[str]:
        return self.columns or self.side.schema.names


Inputs = Mapping[Name, Input]
_Result = TypeVar("_Result")


@dataclass
class _Database:
    """One connection, and what each name in it stands for at the moment."""

    connection: duckdb.DuckDBPyConnection
    bound: dict[str, tuple[Input, tuple[str, ...], str]] = field(default_factory=dict)
    places: set[tuple[str, ...]] = field(default_factory=set)


class Sandbox:
    """``timeout`` is in seconds, and ``memory`` in bytes. Use it in a ``with`` block."""

    def __init__(self, timeout: float, memory: int) -> None:
        self._timeout, self._memory = self.limits = timeout, memory
        self._shared: dict[tuple[int, bool], _Database] = {}
        self._running: dict[threading.Event, duckdb.DuckDBPyConnection] = {}
        self._second_thread = ThreadPoolExecutor(1, "pipewhy-replay")
        self._started: set[Future[Any]] = set()
        self._numbers = count()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(duckdb_engine.interruptible())
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            self.stop()
            self._second_thread.shutdown()
            while self._shared:
                self._shared.popitem()[1].connection.close()

    def start(self, work: Callable[[], _Result]) -> Future[_Result]:
        """Queue work for a second thread. What is not done at the end of the block is stopped."""
        self._started.add(future := self._second_thread.submit(work))
        future.add_done_callback(self._started.discard)
        return future

    def stop(self) -> None:
        """End the second thread's work. What it was running then gives nothing that can be used."""
        for future in self._started.copy():
            future.cancel()
        while self._started:
            for expired, connection in self._running.copy().items():
                _interrupt(connection, expired)
            time.sleep(0.01)

    def rows(self, program: Program, inputs: Inputs) -> Side:
        """All of a program's rows, in memory."""
        with self.stream(program, inputs) as (schema, batches):
            return self.held(schema, batches)

    def held(self, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> Side:
        """What ``stream`` gives, in memory."""
        held, size = [], 0
        for batch in batches:
            held.append(batch)
            if (size := size + batch.get_total_buffer_size()) > self._memory:
                raise NotReplayableError(ReplayReason.OUT_OF_MEMORY)
        return side_of(pa.Table.from_batches(held, schema))

    def columns_read(self, program: Program, inputs: Inputs) -> set[str]:
        """The names of the columns that DuckDB would read for a query. It is planned, and not run."""
        database, query = self._shared_by(program), f"SELECT * FROM (\n{program.query}\n)"
        try:
            for name, table in inputs.items():
                self._bind(database, name, table, program)
            if len(database.connection.extract_statements(query)) > 1:
                raise NotReplayableError(ReplayReason.REFUSED)
            [(_, plan)] = database.connection.execute(f"EXPLAIN (FORMAT JSON) {query}").fetchall()
        except duckdb_engine.FAILURES as error:
            raise _failure(error, expired=False) from None
        operators, found = json.loads(plan), set[str]()
        for operator in operators:
            operators += operator["children"]
            names = [] if operator["children"] else operator["extra_info"].get("Projections", [])
            found.update([names] if isinstance(names, str) else names)
        # One field of a struct is planned as ``column.field``.
        return found | {name[:at] for name in found for at, sign in enumerate(name) if sign == "."}

    @contextmanager
    def stream(
        self, program: Program, inputs: Inputs
    ) -> Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]:
        """A program's schema, and its rows a batch at a time. A script's ``inputs`` may have its target."""
        if program.translated and _has_twins(program, inputs):
            raise NotReplayableError(ReplayReason.NOT_TRANSLATED)
        # A query changes nothing, so queries share a database. A script gets one of its own.
        database = self._open(program) if program.setup else self._shared_by(program)
        connection, expired = database.connection, threading.Event()
        timer = threading.Timer(self._timeout, _interrupt, (connection, expired))
        timer.start()
        self._running[expired] = connection
        try:
            for name, table in inputs.items():
                self._bind(database, name, table, program)
            for name in program.functions:
                _make_place(database, name.parts[-3:-1])
            for statement in program.setup:
                _execute(connection, statement)
            query = f"SELECT * FROM (\n{program.query}\n)"
            if not _is_one_query(connection, query):
                raise NotReplayableError(ReplayReason.REFUSED)
            with closing(_until(expired, duckdb_engine.batches_of(connection, query))) as batches:
                first = next(batches, None)
                schema = duckdb_engine.schema_of(connection, query) if first is None else first.schema
                yield schema, chain([] if first is None else [first], batches)
        except (*duckdb_engine.FAILURES, MemoryError) as error:
            if isinstance(error, duckdb.FatalException | duckdb.InternalException) and not program.setup:
                self._shared.pop(_sharing(program)).connection.close()
            raise _failure(error, expired.is_set()) from None
        finally:
            timer.cancel()
            del self._running[expired]
            if program.setup:
                connection.close()

    def _shared_by(self, program: Program) -> _Database:
        if (key := _sharing(program)) not in self._shared:
            self._shared[key] = self._open(program)
        return self._shared[key]

    def _open(self, program: Program) -> _Database:
        settings = {"memory_limit": f"{self._memory}B", "integer_division": program.integer_division}
        connection = duckdb_engine.prepare(duckdb.connect(config=_CONFIG | settings))
        # DuckDB 1.5 refuses the setting of `temp_directory` if this one is among those of `connect`.
        connection.execute("SET enable_external_access = false")
        return _Database(connection.execute("SET lock_configuration = true"))

    def _bind(self, database: _Database, name: Name, table: Input, program: Program) -> None:
        """Make a name in the SQL mean this table. The SQL then runs with its names unchanged."""
        parts = (file_view(name.path) if name.path else name).parts[-3:]
        full, connection = quote_path(parts), database.connection
        wanted = tuple(table.names)
        if table.side.row_count > _WIDE_ROWS and name != program.target:
            wanted = tuple(filter(program.may_read, wanted)) or wanted[:1]
        known = database.bound.get(full.casefold())
        if known and known[:2] == (table, wanted):
            return
        _make_place(database, parts[:-1])
        source = f"pipewhy_input_{next(self._numbers)}"
        query = select_from(connection, source, table.side, wanted)
        kind = "TABLE" if name == program.target else "VIEW"
        connection.execute(f"CREATE OR REPLACE {kind} {full} AS {query}")
        if known:
            connection.unregister(known[2])
        database.bound[full.casefold()] = table, wanted, source


def _sharing(program: Program) -> tuple[int, bool]:
    return threading.get_ident(), program.integer_division


def _has_twins(program: Program, inputs: Inputs) -> bool:
    """Whether it may read one of two names that differ only in case, which DuckDB takes for one."""
    tables = {name.dotted for name in inputs if name.exact_case}
    groups = [tables, *(set(filter(program.may_read, table.names)) for table in inputs.values())]
    return any(len({name.casefold() for name in names}) < len(names) for names in groups)


def _make_place(database: _Database, place: tuple[str, ...]) -> None:
    if place not in database.places:
        make_place(database.connection, place)
        database.places.add(place)


def _is_one_query(connection: duckdb.DuckDBPyConnection, query: str) -> bool:
    """DuckDB turns a PIVOT into several statements, of which only the last gives rows."""
    *earlier, last = (each.type.name for each in connection.extract_statements(query))
    return last in ("SELECT", "MULTI") and set(earlier) <= {"CREATE"}


def _execute(connection: duckdb.DuckDBPyConnection, statement: str) -> None:
    if not {each.type.name for each in connection.extract_statements(statement)} <= {*_WRITES, "SELECT"}:
        raise NotReplayableError(ReplayReason.REFUSED)
    connection.execute(statement)


def _interrupt(connection: duckdb.DuckDBPyConnection, expired: threading.Event) -> None:
    expired.set()
    with suppress(duckdb.Error):  # It is closed.
        connection.interrupt()


def _until(
    expired: threading.Event, batches: Iterator[pa.RecordBatch]
) -> Generator[pa.RecordBatch, None, None]:
    """An interruption that falls between two batches may go unnoticed by DuckDB."""
    for batch in batches:
        if expired.is_set():
            raise NotReplayableError(ReplayReason.TIMED_OUT)
        yield batch


def _failure(error: Exception, expired: bool) -> NotReplayableError:
    text = str(error)
    if expired:
        return NotReplayableError(ReplayReason.TIMED_OUT)
    if isinstance(error, MemoryError) or "Out of Memory" in text:
        return NotReplayableError(ReplayReason.OUT_OF_MEMORY)
    if "Permission Error" in text or "extension" in text:
        return NotReplayableError(ReplayReason.REFUSED)
    # Only an error from before any row was read is sure to quote no value.
    from_the_sql = isinstance(
        error, duckdb.BinderException | duckdb.CatalogException | duckdb.ParserException
    )
    return NotReplayableError(ReplayReason.FAILED, duckdb_engine.cause_of(error) if from_the_sql else "")
