"""The tables and views of a PostgreSQL database, all as of one moment.

The server tells of no progress but rows, so a view must give 32 kB within ``timeout``. A server that stops
answering is given up at most two seconds after that. A table that is truncated or rebuilt during the scan
fails.
"""

import math
import os
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any, Final
from urllib.parse import quote, unquote

import pyarrow as pa

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.schema.errors import ConfigError, ReadError, missing_extra
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.databases.adbc_session import DriverError, Session
from pipewhy_arrow.sources.databases.postgres_types import Column, Selection, select, select_text
from pipewhy_arrow.sources.dataset import ReadAgainError, SourceDataset, SourceOptions, TablePath, Trait

if TYPE_CHECKING:
    from pipewhy_arrow.logic.routines import Routine

_LISTED: Final = """
    WITH RECURSIVE listed AS (
        SELECT c.oid, c.relname, c.relkind, c.reltuples, n.nspname
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'v', 'm') AND NOT c.relispartition
            AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
            AND NOT EXISTS (
                SELECT FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
            )
    )
"""

_RELATIONS: Final = f"""{_LISTED}
    SELECT oid::int8, current_database()::text, nspname::text, relname::text, relkind IN ('v', 'm'),
        CASE WHEN reltuples > 0 THEN reltuples::int8 END, row_security_active(oid)
    FROM listed
"""

_COLUMNS: Final = f"""{_LISTED}, typed AS (
        SELECT attrelid, attnum, attname, atttypid AS type_id, atttypmod AS modifier
        FROM pg_attribute JOIN listed ON listed.oid = attrelid WHERE attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attrelid, attnum, attname, typbasetype, typtypmod
        FROM typed JOIN pg_type t ON t.oid = type_id WHERE typtype = 'd'
    )
    SELECT attrelid::int8, attname::text,
        CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname::text END, modifier
    FROM typed JOIN pg_type t ON t.oid = type_id WHERE typtype <> 'd' ORDER BY attrelid, attnum
"""

_KEYS: Final = """
    SELECT conrelid::int8, ARRAY(
        SELECT attname::text FROM unnest(conkey) WITH ORDINALITY AS k(number, place)
        JOIN pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY place
    )
    FROM pg_constraint WHERE contype IN ('p', 'u') ORDER BY contype, conname
"""

_CHILDREN: Final = """
    WITH RECURSIVE below AS (
        SELECT inhparent AS top, inhrelid AS id FROM pg_inherits
        UNION ALL
        SELECT top, inhrelid FROM below JOIN pg_inherits ON inhparent = id
    )
    SELECT top::int8, concat_ws('.', current_database(), nspname, relname), relispartition
    FROM below JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'f')
        AND (relispartition OR (top, id) IN (SELECT inhparent, inhrelid FROM pg_inherits))
    ORDER BY 2
"""

_ROUTINES: Final = """
    SELECT ARRAY[current_database()::text, nspname::text, proname::text],
        ARRAY(
            SELECT quote_ident(coalesce(nullif(proargnames[n], ''), 'argument_' || n))
            FROM generate_series(1, pronargs) AS n
        ),
        CASE WHEN prosrc = '' THEN pg_get_functiondef(p.oid) ELSE prosrc END, prosrc = '',
        lanname::text, format_type(prorettype, NULL), proretset,
        EXISTS (SELECT FROM pg_proc WHERE proname = p.proname AND pronamespace = 'pg_catalog'::regnamespace)
    FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace JOIN pg_language l ON l.oid = prolang
    WHERE prokind = 'f' AND lanname NOT IN ('c', 'internal')
        AND nspname !~ '^pg_' AND nspname <> 'information_schema'
        AND NOT EXISTS (
            SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype = 'e'
        )
    ORDER BY nspname, proname, pronargs, prosrc
"""
_PARSED_BODY: Final = re.compile(r"\n(?:RETURN (.*)|BEGIN ATOMIC\n(.*)\nEND\s*)$", re.DOTALL)

_SETTINGS: Final = {
    # What is read as text must not depend on the server's or the user's defaults.
    "client_encoding": "UTF8",
    "TimeZone": "UTC",
    "DateStyle": "ISO, YMD",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "lc_monetary": "C",
    # Otherwise a read may join another session's scan in mid-table, which changes the row order.
    "synchronize_seqscans": "off",
    # The transaction waits while other sources are read.
    "idle_in_transaction_session_timeout": "0",
}
_TRAITS: Final = {"bpchar": Trait.PADDED, "json": Trait.JSON, "jsonb": Trait.JSON}
_BATCH_BYTES: Final = 4 << 20
_STEP_BYTES: Final = 32 << 10
"""The timeout is for each batch from the driver, so rows that may come slowly are fetched in small ones."""

_REPLACED: Final = """
    SELECT l.relation::regclass::text FROM pg_catalog.pg_locks l
    LEFT JOIN pg_catalog.pg_class c ON c.oid = l.relation
    WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND CASE
        WHEN c.oid IS NULL THEN (pg_identify_object('pg_class'::regclass, l.relation, 0)).type <> 'index'
        ELSE c.relkind IN ('r', 'm') AND c.relfilenode NOT IN (0, pg_relation_filenode(c.oid)) END
"""
"""A snapshot sees a table as empty once it is truncated or rebuilt. The locks say what a query read."""


@dataclass(frozen=True)
class Relation(TablePath):
    """``filtered`` says that row security applies."""

    oid: int
    is_view: bool
    row_hint: int | None
    filtered: bool
    columns: tuple[Column, ...]
    keys: tuple[tuple[str, ...], ...]
    partitions: tuple[str, ...]
    heirs: tuple[str, ...]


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
                relations, routines = _list_relations(session), list(_rows(session, _ROUTINES))
        except DriverError as error:
            raise ReadError(
                f"Cannot read from PostgreSQL: {error.message}.",
                error.hint or "Check that the server is up, and the host, database, user and password.",
            ) from None
        # Two tables can have one dotted name: "a.b".c and a."b.c".
        counts, urls = Counter(relation.name for relation in relations), server_urls(full_uri)
        yield [
            replace(
                _dataset(transaction, each, each.name if counts[each.name] == 1 else each.sql_name),
                routines=lambda: [_routine(*row) for row in routines],
                urls=urls,
            )
            for each in relations
        ]


def _rows(session: Session, sql: str) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in session.table(sql).columns), strict=True)


def _list_relations(session: Session) -> list[Relation]:
    """All but partitions, foreign tables, and what belongs to the system or to an extension."""
    columns, keys, children = defaultdict(list), defaultdict(list), defaultdict(list)
    for oid, *column in _rows(session, _COLUMNS):
        columns[oid].append(Column(*column))
    for oid, names in _rows(session, _KEYS):
        keys[oid].append(tuple(names))
    for oid, name, is_partition in _rows(session, _CHILDREN):
        children[oid, is_partition].append(name)
    return [
        Relation(
            tuple(path),
            oid,
            is_view,
            row_hint,
            filtered,
            tuple(columns[oid]),
            tuple(keys[oid]),
            partitions=tuple(children[oid, True]),
            heirs=tuple(children[oid, False]),
        )
        for oid, *path, is_view, row_hint, filtered in _rows(session, _RELATIONS)
    ]


def _routine(
    path: list[str],
    parameters: list[str],
    body: str,
    is_whole: bool,
    language: str,
    returns: str,
    gives_table: bool,
    shadowed: bool,
) -> "Routine":
    """A row of ``_ROUTINES``. A body that is no string ``is_whole``: the function's CREATE statement."""
    from pipewhy_arrow.logic.routines import Routine

    if is_whole and (found := _PARSED_BODY.search(body)):
        body = found[1] or found[2]
    names = {f"${number}": name for number, name in enumerate(parameters, 1)}
    body = re.sub(r"'[^']*'|\$\d+", lambda word: names.get(word[0], word[0]), body)
    return Routine(tuple(path), tuple(parameters), body, language, returns, gives_table, shadowed)


def _definition_of(session: Session, view: Relation) -> str | None:
    """Its CREATE VIEW statement. This changes the search path, so that every table has its schema."""
    session.execute("SET LOCAL search_path = pg_catalog")
    query = session.table(f"SELECT pg_get_viewdef({view.oid}::oid)")[0][0].as_py()
    return f"CREATE VIEW {view.sql_name} AS {query.strip()}" if query else None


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


def server_urls(uri: str) -> tuple[str, ...]:
    """Each server that libpq may reach, as OpenLineage names it. A socket counts as ``localhost``.

    >>> server_urls("postgresql://me@a:6432,[::1]:5432/shop?sslmode=require")
    ('postgres://a:6432', 'postgres://[::1]:5432')
    >>> server_urls("postgresql://a/shop?host=%2Frun&port=5433")
    ('postgres://localhost:5433',)
    """
    place, _, query = re.sub(r"^[^@/]*@", "", uri.partition("://")[2]).partition("?")
    given = {name: unquote(value) for name, _, value in (pair.partition("=") for pair in query.split("&"))}
    written = [re.split(r":(?=\d*$)", unquote(each)) for each in place.partition("/")[0].split(",")]
    hosts = given.get("host") or ",".join(each[0] for each in written) or os.environ.get("PGHOST", "")
    ports = given.get("port") or ",".join("".join(each[1:]) for each in written)
    ports = ports if ports.strip(",") else os.environ.get("PGPORT", "")
    return tuple(
        f"postgres://{'localhost' if host[:1] in '/@' else host}:{port or 5432}"
        for host, port in zip((hosts or given.get("hostaddr", "")).split(","), cycle(ports.split(",")))
    )


def _dataset(transaction: _Transaction, relation: Relation, name: str) -> SourceDataset:
    notes, definition = [], None
    if relation.filtered:
        notes.append(
            Limitation(LimitationCode.ROW_SECURITY, f"Row security may hide rows of {name} from this user.")
        )
    if relation.is_view:
        # Only a lock or a lost connection gets in the way, and the view's read reports either.
        with suppress(DriverError), transaction.step() as session:
            definition = _definition_of(session, relation)
    return SourceDataset(
        name,
        "postgres",
        _Opener(transaction, relation, notes),
        definition=definition,
        dialect="postgres" if definition else None,
        keys=relation.keys,
        notes=notes,
        traits={c.name: _TRAITS[c.type_name] for c in relation.columns if c.type_name in _TRAITS},
        partitions=relation.partitions,
        heirs=relation.heirs,
    )


class _Opener:
    """Opens a relation. Its numbers are taken to fit a decimal, until a read has met one that does not."""

    def __init__(self, transaction: _Transaction, relation: Relation, notes: list[Limitation]) -> None:
        self._transaction, self._relation, self._notes = transaction, relation, notes
        self._check_numbers = False

    def __call__(self) -> TableStream:
        relation = self._relation
        doubtful = [c for c in relation.columns if c.misfit and (self._check_numbers or not c.has_any_scale)]
        with _reading(relation):
            odd = _misfits(self._transaction, relation, doubtful)
        for column in odd:
            reason = "no decimal fits all its numbers" if column.has_any_scale else "no list fits its arrays"
            note = Limitation(
                LimitationCode.READ_AS_TEXT, f"{relation.name}.{column.name} is read as text: {reason}."
            )
            if note not in self._notes:
                self._notes.append(note)
        selections = [(select_text if column in odd else select)(column) for column in relation.columns]
        schema = pa.schema((c.name, read.type) for c, read in zip(relation.columns, selections, strict=True))
        return TableStream(schema, [partial(self._rows, schema, selections)], relation.row_hint)

    def _rows(self, schema: pa.Schema, selections: Sequence[Selection]) -> Iterator[pa.RecordBatch]:
        try:
            yield from _read(self._transaction, self._relation, schema, selections)
        except ReadAgainError:
            self._check_numbers = True
            raise


def _misfits(transaction: _Transaction, relation: Relation, columns: Sequence[Column]) -> list[Column]:
    """Which of these columns have a value that must be read as text. No declaration rules it out."""
    if not columns:
        return []
    query, odd = f"SELECT {', '.join(str(c.misfit) for c in columns)} FROM {relation.sql_name}", set()
    # An aggregate would answer only at the end, which a long table may not reach within the timeout.
    with transaction.step() as session, closing(_batches(session, query, _STEP_BYTES)) as batches:
        for batch in batches:
            odd |= {place for place, found in enumerate(batch.columns) if found.true_count}
    return [columns[place] for place in sorted(odd)]


def _batches(session: Session, query: str, step_bytes: int) -> Generator[pa.RecordBatch, None, None]:
    """Fetch about ``step_bytes`` at a time, and join that into batches that are worth hashing."""
    hint = {"adbc.postgresql.batch_size_hint_bytes": str(step_bytes)}
    with closing(session.batches(query, **hint)) as steps:
        while held := list(islice(steps, _BATCH_BYTES // step_bytes)):
            yield held[0] if len(held) == 1 else pa.concat_batches(held)


def _read(
    transaction: _Transaction, relation: Relation, schema: pa.Schema, selections: Sequence[Selection]
) -> Iterator[pa.RecordBatch]:
    query = f"SELECT {', '.join(read.sql for read in selections) or 'true'} FROM {relation.sql_name}"
    with _reading(relation), transaction.step() as session:
        with closing(_batches(session, query, _STEP_BYTES if relation.is_view else _BATCH_BYTES)) as batches:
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
        kind = ReadAgainError if isinstance(error, ReadAgainError) else ReadError
        raise kind(f"Cannot read {relation.name}: {error.message}.", error.hint or hint) from None
