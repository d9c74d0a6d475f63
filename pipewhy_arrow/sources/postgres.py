"""The tables and views of a PostgreSQL database, all as of one moment."""

import math
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Final
from urllib.parse import quote, unquote

import pyarrow as pa

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.schema.errors import ConfigError, ReadError, missing_extra
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.adbc_session import DriverError, Session
from pipewhy_arrow.sources.dataset import SourceDataset
from pipewhy_arrow.sources.options import SourceOptions
from pipewhy_arrow.sources.postgres_catalog import Relation, definition_of, list_relations
from pipewhy_arrow.sources.postgres_types import Column, Selection, select, select_text

_SETTINGS: Final = {
    # What is read as text must not depend on the server's or the user's defaults.
    "client_encoding": "UTF8",
    "TimeZone": "UTC",
    "DateStyle": "ISO, YMD",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "lc_monetary": "C",
    # Otherwise a read may start in the middle of a table, where another one is.
    "synchronize_seqscans": "off",
    # The transaction waits while other sources are read.
    "idle_in_transaction_session_timeout": "0",
}
_BATCH_BYTES: Final = {"adbc.postgresql.batch_size_hint_bytes": str(4 << 20)}

_REPLACED: Final = """
    SELECT l.relation::regclass::text FROM pg_catalog.pg_locks l
    LEFT JOIN pg_catalog.pg_class c ON c.oid = l.relation
    WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND CASE
        WHEN c.oid IS NULL THEN (pg_identify_object('pg_class'::regclass, l.relation, 0)).type <> 'index'
        ELSE c.relkind IN ('r', 'm') AND c.relfilenode NOT IN (0, pg_relation_filenode(c.oid)) END
"""
"""A snapshot sees a table as empty once it is truncated or rebuilt. The locks say what a query read."""


class _Transaction:
    """Read-only and repeatable. Each step ends in a rollback, which drops its locks and its failure."""

    def __init__(self, session: Session, timeout: float) -> None:
        self._session = session
        self._in_use = threading.Lock()
        self._lost: str | None = None
        # A little early, so that the server names the lock before the session gives up.
        settings = {**_SETTINGS, "lock_timeout": str(min(math.ceil(timeout * 900), 2**31 - 1))}
        session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        calls = (f"set_config('{name}', '{value}', true)" for name, value in settings.items())
        session.table(f"SELECT {', '.join(calls)}")
        session.execute("SAVEPOINT step")

    @contextmanager
    def step(self) -> Iterator[Session]:
        if not self._in_use.acquire(blocking=False):
            raise DriverError("another table of this source is still being read", "Read one at a time.")
        try:
            if self._lost:
                raise DriverError(f"the connection was lost earlier in this scan ({self._lost})")
            try:
                yield self._session
            finally:
                try:
                    self._session.execute("ROLLBACK TO step")
                except DriverError as error:
                    self._lost = error.message
        finally:
            self._in_use.release()


@contextmanager
def open_postgres(uri: str, options: SourceOptions) -> Iterator[list[SourceDataset]]:
    """List a database. Its datasets can be read, one at a time, until the context ends.

    ``options.options`` are libpq's connection parameters. Entering raises ``ReadError`` if the
    server cannot be reached, and ``ConfigError`` without the extra or for a malformed ``uri``.
    """
    try:
        import adbc_driver_postgresql
    except ImportError:
        raise missing_extra("Reading PostgreSQL", "postgres") from None
    full_uri, secrets = _connection_uri(uri, options)
    with ExitStack() as stack:
        try:
            settings = {"driver": adbc_driver_postgresql._driver_path(), "uri": full_uri}
            session = stack.enter_context(closing(Session(settings, options.timeout, secrets)))
            transaction = _Transaction(session, options.timeout)
            with transaction.step():
                relations = list_relations(session)
        except DriverError as error:
            raise ReadError(
                f"Cannot read from PostgreSQL: {error.message}.",
                error.hint or "Check that the server is up, and the host, database, user and password.",
            ) from None
        # Dots in names can make two tables read alike.
        counts = Counter(relation.name for relation in relations)
        yield [
            _dataset(transaction, each, each.name if counts[each.name] == 1 else each.sql_name)
            for each in relations
        ]


def _connection_uri(uri: str, options: SourceOptions) -> tuple[str, list[str]]:
    """The uri for libpq, and the secrets in it."""
    rest = uri.partition("://")[2]
    login, at, place = rest.partition("@")
    # libpq would take a piece of such a password for the host or the port, and print it.
    if at and ("@" in place.partition("?")[0] or ("/" in login and not re.search(r"\?\w+=", login))):
        raise ConfigError(
            "A PostgreSQL uri has an @ or a / in its user, password or database.",
            'Write them as %40 and %2F, or use options = { password = "${PGPASSWORD}" }.',
        )
    given = "&".join(f"{quote(name)}={quote(value, safe='')}" for name, value in options.options.items())
    full = f"postgresql://{rest}{'&' if '?' in (place or rest) else '?'}{given}".rstrip("?&")
    secrets = [login.partition(":")[2] if at else "", *re.findall(r"password=([^&]*)", full)]
    return full, [*secrets, *map(unquote, secrets)]


def _dataset(transaction: _Transaction, relation: Relation, name: str) -> SourceDataset:
    notes, definition = [], None
    if relation.filtered:
        notes.append(Limitation("ROW_SECURITY", f"Row security may hide rows of {name} from this user."))
    if relation.is_view:
        # Only a lock or a lost connection gets in the way, and the view's read reports either.
        with suppress(DriverError), transaction.step() as session:
            definition = definition_of(session, relation)
    return SourceDataset(
        name,
        "postgres",
        partial(_open, transaction, relation, notes),
        definition=definition,
        dialect="postgres" if definition else None,
        keys=relation.keys,
        notes=notes,
    )


def _open(transaction: _Transaction, relation: Relation, notes: list[Limitation]) -> TableStream:
    with _reading(relation):
        odd = _odd_arrays(transaction, relation)
    selections = [(select_text if column in odd else select)(column) for column in relation.columns]
    pairs = list(zip(relation.columns, selections, strict=True))
    numbers = [column for column, read in pairs if column.type_name == "numeric" and read.type == pa.string()]
    for columns, reason in ((numbers, "no decimal type fits its NUMERIC"), (odd, "no list fits its arrays")):
        for column in columns:
            note = Limitation("READ_AS_TEXT", f"{relation.name}.{column.name} is read as text: {reason}.")
            if note not in notes:
                notes.append(note)
    schema = pa.schema([(column.name, read.type) for column, read in pairs])
    return TableStream(schema, [partial(_read, transaction, relation, schema, selections)], relation.row_hint)


def _odd_arrays(transaction: _Transaction, relation: Relation) -> list[Column]:
    """The columns with an array that the driver would flatten or renumber. No declaration rules it out."""
    arrays = [column for column in relation.columns if column.item_type is not None]
    if not arrays:
        return []
    tests = (f"bool_or(array_ndims({c.sql_name}) > 1 OR array_lower({c.sql_name}, 1) <> 1)" for c in arrays)
    with transaction.step() as session:
        found = session.table(f"SELECT {', '.join(tests)} FROM {relation.sql_name}")
    return [column for column, odd in zip(arrays, found.columns, strict=True) if odd[0].as_py()]


def _read(
    transaction: _Transaction, relation: Relation, schema: pa.Schema, selections: Sequence[Selection]
) -> Iterator[pa.RecordBatch]:
    query = f"SELECT {', '.join(read.sql for read in selections) or 'true'} FROM {relation.sql_name}"
    with _reading(relation), transaction.step() as session:
        with closing(session.batches(query, **_BATCH_BYTES)) as batches:
            for batch in batches:
                columns = [read.convert(batch.column(place)) for place, read in enumerate(selections)]
                yield pa.RecordBatch.from_arrays(columns, schema=schema) if columns else batch.select([])
        if replaced := session.table(_REPLACED)[0].to_pylist():
            raise ReadError(
                f"{replaced[0]} was truncated or rebuilt after the scan began",
                "Scan again when the pipeline has finished.",
            )


@contextmanager
def _reading(relation: Relation) -> Iterator[None]:
    try:
        yield
    except ReadError as error:
        hint = (
            "Grant this user SELECT on it and USAGE on its schema, or exclude it."
            if "permission denied" in error.message
            else "Check the server and this table, and scan again."
        )
        raise ReadError(f"Cannot read {relation.name}: {error.message}.", error.hint or hint) from None
