"""One scan's use of an open DuckDB database."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Final

import duckdb

from pipewhy_arrow.schema.quoting import quote_text
from pipewhy_arrow.sources.duckdb_engine import FAILURES, prepare

_SMALL_CACHE: Final = "SET memory_limit = '192MB'"
"""DuckDB keeps every block that it has read until memory is full, but a scan needs each only once."""


class Session:
    """Lends out a connection that stays in one transaction, so that all views see one ``now()``."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, spill_folder: Path) -> None:
        self._connection = prepare(connection)
        self._in_use = threading.Lock()
        self._control = connection.cursor()
        self._control_lock = threading.Lock()
        self._large_reads = 0
        self._control.execute(f"SET temp_directory = {quote_text(str(spill_folder))}")
        (self._full_limit,) = self._control.execute("SELECT current_setting('memory_limit')").fetchall()[0]
        self._limit_memory()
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
        except FAILURES:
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
