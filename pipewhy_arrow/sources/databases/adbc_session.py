"""One ADBC connection, on which no call can hang a scan."""

import re
import threading
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, Final, TypeVar

import pyarrow as pa

from pipewhy_arrow.schema.errors import ReadError

_T = TypeVar("_T")
_CANCEL_SECONDS: Final = 1.0
_VENDOR_NAME: Final = 0


class DriverError(ReadError):
    """The driver's or the server's own words, without secrets. A reader adds what it was reading."""


class Session:
    """Runs one query at a time, and gives up on any call that takes more than ``timeout`` seconds.

    A blocked driver cannot be interrupted, so all calls go through a thread that can be left behind.
    Every method raises ``DriverError``, whose message repeats none of ``secrets``.
    """

    def __init__(self, settings: Mapping[str, str], timeout: float, secrets: Iterable[str]) -> None:
        import adbc_driver_manager

        self._adbc = adbc_driver_manager
        self._timeout = min(timeout, threading.TIMEOUT_MAX)
        self._secrets = sorted(filter(None, secrets), key=len, reverse=True)
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._handles: list[Any] = []
        self._connection: Any = None
        self._stuck = False
        threading.Thread(target=self._serve, name="pipewhy-adbc", daemon=True).start()
        try:
            self._call(partial(self._connect, settings))
        except BaseException:
            self.close()
            raise

    def execute(self, sql: str) -> None:
        """Run a statement that has no result."""

        def run() -> None:
            with self._adbc.AdbcStatement(self._connection) as statement:
                statement.set_sql_query(sql)
                statement.execute_update()

        self._call(run)

    def table(self, sql: str) -> pa.Table:
        """The whole result of a small query."""

        def run() -> pa.Table:
            with self._adbc.AdbcStatement(self._connection) as statement:
                statement.set_sql_query(sql)
                with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader:
                    return reader.read_all()

        return self._call(run)

    def vendor(self) -> str:
        """The name of the database system, or "" if the driver does not say."""
        with suppress(DriverError):
            for row in self._described(partial(self._connection.get_info, [_VENDOR_NAME])):
                if row["info_name"] == _VENDOR_NAME:
                    return str(row["info_value"])
        return ""

    def catalogs(self) -> list[str]:
        found = self._described(partial(self._connection.get_objects, self._adbc.GetObjectsDepth.CATALOGS))
        return [catalog["catalog_name"] for catalog in found]

    def objects(self, catalog: str | None = None) -> list[dict[str, Any]]:
        """Catalogs, schemas, tables and constraints, as ADBC nests them. ``catalog`` is a LIKE pattern."""
        return self._described(partial(self._connection.get_objects, self._adbc.GetObjectsDepth.ALL, catalog))

    def batches(self, sql: str, **statement_options: str) -> Generator[pa.RecordBatch, None, None]:
        """Stream a result, one batch ahead of the caller, so that the server is not kept waiting."""
        source = self._read(sql, statement_options)
        step = partial(next, source, None)
        ahead = self._submit(step)
        try:
            while (batch := self._result(ahead)) is not None:
                ahead = self._submit(step)
                yield batch
        except GeneratorExit:
            self._cancel()
            raise
        finally:
            if not self._stuck:
                self._submit(source.close)

    def close(self) -> None:
        """Disconnect. A stuck connection is closed whenever its call returns."""
        closed: Future[None] = Future()
        self._calls.put((self._disconnect, closed))
        self._calls.put(None)
        if not self._stuck:
            wait([closed], self._timeout)

    def _described(self, request: Callable[[], object]) -> list[dict[str, Any]]:
        def run() -> list[dict[str, Any]]:
            with pa.RecordBatchReader.from_stream(request()) as reader:
                return list(reader.read_all().to_pylist())

        return self._call(run)

    def _connect(self, settings: Mapping[str, str]) -> None:
        self._handles.append(self._adbc.AdbcDatabase(**settings))
        self._connection = self._adbc.AdbcConnection(self._handles[0])
        self._handles.append(self._connection)

    def _disconnect(self) -> None:
        while self._handles:
            self._handles.pop().close()

    def _read(self, sql: str, options: Mapping[str, str]) -> Generator[pa.RecordBatch, None, None]:
        with self._adbc.AdbcStatement(self._connection) as statement:
            statement.set_options(**options)
            statement.set_sql_query(sql)
            with closing(pa.RecordBatchReader.from_stream(statement.execute_query()[0])) as reader:
                yield from reader

    def _serve(self) -> None:
        while call := self._calls.get():
            work, future = call
            try:
                future.set_result(work())
            except Exception as error:  # The caller raises it.
                future.set_exception(error)

    def _call(self, work: Callable[[], _T]) -> _T:
        return self._result(self._submit(work))

    def _submit(self, work: Callable[[], _T]) -> "Future[_T]":
        if self._stuck:
            raise DriverError("the connection stopped answering earlier in this scan")
        future: Future[_T] = Future()
        self._calls.put((work, future))
        return future

    def _result(self, future: "Future[_T]") -> _T:
        try:
            wait([future], self._timeout)
        finally:  # Also on Ctrl-C.
            if late := not future.done():
                self._cancel()
                self._stuck = not wait([future], _CANCEL_SECONDS).done
        if late:
            raise DriverError(
                f"no answer came within {self._timeout:g} s",
                "Check the server, or raise the source's timeout.",
            )
        try:
            return future.result()
        except (self._adbc.Error, pa.ArrowException, OSError, UnicodeError) as error:
            # The original would carry the secrets into a traceback.
            raise DriverError(self._cause(error)) from None

    def _cancel(self) -> None:
        def run() -> None:
            with suppress(self._adbc.Error):  # Not every driver can.
                self._connection.cancel()

        if self._connection is not None:
            canceller = threading.Thread(target=run, daemon=True)
            canceller.start()
            canceller.join(_CANCEL_SECONDS)

    def _cause(self, error: Exception) -> str:
        text = str(error)
        for secret in self._secrets:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
        line = text.strip().partition("\n")[0]
        return re.sub(r"^.*?\b(?:ERROR|FATAL): +|^(?:[A-Z_]+: )?(?:\[\w+\] )?", "", line).rstrip(". ")
