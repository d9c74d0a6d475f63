"""The tables and views of any database that has an ADBC driver, with the types that it gives."""

import importlib
import importlib.util
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.ledger.names import name_pattern
from pipewhy_arrow.schema.errors import ConfigError, ReadError, missing_extra
from pipewhy_arrow.sources.databases.adbc_session import DriverError, Session
from pipewhy_arrow.sources.databases.adbc_systems import CLICKHOUSE, SNOWFLAKE, System, system_of
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions

_INEXACT: Final = {"postgresql": "a postgresql:// URL", "sqlite": "the file's path"}
"""These drivers flatten arrays or guess types, and each has a reader of its own."""

_CLICKHOUSE_COLUMNS: Final = """
    SELECT c.database AS database, c.table AS table, t.engine AS engine, c.name AS name
    FROM system.columns AS c JOIN system.tables AS t ON t.database = c.database AND t.name = c.table
    WHERE c.default_kind NOT IN ('ALIAS', 'EPHEMERAL') AND c.database != 'system'
    ORDER BY c.position
"""
_MERGES_ROWS: Final = re.compile("(Replacing|Collapsing|Summing|Aggregating|Coalescing)MergeTree")
_STREAMS: Final = re.compile("Kafka|RabbitMQ|NATS|S3Queue|AzureQueue|FileLog|GenerateRandom|Loop|Set")
"""ClickHouse's engines whose read never ends, is refused, or takes messages from their real consumer."""
_NO_ROWS_OF_ITS_OWN: Final = ""

_Path = tuple[str, ...]


@contextmanager
def open_adbc(uri: str, options: SourceOptions) -> Iterator[list[SourceDataset]]:
    """List what ``options.driver`` finds at ``uri``. ``options.options`` go to the driver as they are.

    Each table is read by a query of its own. Entering raises ``ReadError`` if the driver cannot be
    loaded or cannot connect, and ``ConfigError`` without the extra.
    """
    driver = options.driver or ""
    if own := _INEXACT.get(driver.removeprefix("adbc_driver_")):
        raise ConfigError(
            f"The driver {driver!r} does not read every value exactly.",
            f"Leave out driver, and set uri to {own}.",
        )
    if importlib.util.find_spec("adbc_driver_manager") is None:
        raise missing_extra("Reading through a driver", "adbc")
    settings = {**({"uri": uri} if uri else {}), **options.options, **_library(driver)}
    with ExitStack() as stack:
        try:
            secrets = [uri, *options.options.values()]
            session = stack.enter_context(closing(Session(settings, options.timeout, secrets)))
            system = system_of(session.vendor(), driver)
            tables = _list_tables(session, system, options.include)
            queries = _clickhouse_queries(session) if system is CLICKHOUSE else {}
        except DriverError as error:
            raise ReadError(
                f"Cannot read through the driver {driver!r}: {error.message}.",
                error.hint or "Check that the driver is installed, and the source's uri and options.",
            ) from None
        yield [
            _dataset(session, path, queries.get(path, f"SELECT * FROM {system.quoted(path)}"), table)
            for path, table in tables.items()
            if queries.get(path) != _NO_ROWS_OF_ITS_OWN
        ]


def _list_tables(session: Session, system: System, include: Sequence[str]) -> dict[_Path, dict[str, Any]]:
    """The user's tables and views, as ADBC describes them."""
    asked = _snowflake_databases(session, include) if system is SNOWFLAKE else [None]
    tables = {}
    for catalog in (catalog for name in asked for catalog in session.objects(name)):
        for schema in catalog["catalog_db_schemas"] or ():
            for table in schema["db_schema_tables"] or ():
                database, space, name = catalog["catalog_name"], schema["db_schema_name"], table["table_name"]
                if not system.is_own(database, space, name, table["table_type"]):
                    tables[tuple(filter(None, (database, space, name)))] = table
    return tables


def _snowflake_databases(session: Session, include: Sequence[str]) -> list[str | None]:
    """Those that ``include`` names. None is the current one, which is all that the driver lists unasked."""
    databases = cache(session.catalogs)
    asked: list[str | None] = []
    for first, *rest in (glob.split(".") for glob in include):
        # `SHOP.*` names a database if there is one of that name, and else a schema.
        may_be_database = len(rest) > 1 or (rest == ["*"] and first != "*")
        named = [name for name in databases() if name_pattern(first).match(name)] if may_be_database else []
        asked += named or [None]
    return list(dict.fromkeys(asked)) or [None]


def _clickhouse_queries(session: Session) -> dict[_Path, str]:
    """A star leaves out MATERIALIZED columns. Without FINAL, a merge in the background changes the rows."""
    columns = defaultdict(list)
    for row in session.table(_CLICKHOUSE_COLUMNS).to_pylist():
        columns[row["database"], row["table"], row["engine"]].append(CLICKHOUSE.quoted([row["name"]]))
    queries: dict[_Path, str] = {}
    for (database, table, engine), names in columns.items():
        query = f"SELECT {', '.join(names)} FROM {CLICKHOUSE.quoted([database, table])}"
        query += " FINAL" if _MERGES_ROWS.search(engine) else ""
        queries[database, table] = _NO_ROWS_OF_ITS_OWN if _STREAMS.fullmatch(engine) else query
    return queries


def _library(driver: str) -> dict[str, str]:
    """The settings that load it. The driver manager does not find a library inside a Python package."""
    if re.fullmatch(r"(adbc_driver_)?chdb|.*\b_chdb\.[\w.-]+", driver) and importlib.util.find_spec("chdb"):
        # Unless Python has imported it first, this library crashes as it disconnects.
        path = importlib.import_module("chdb._chdb").__file__
        return {"driver": str(path), "entrypoint": "chdb_adbc_init"}
    if re.fullmatch(r"adbc_driver_\w+", driver) and importlib.util.find_spec(driver):
        locate = getattr(importlib.import_module(driver), "_driver_path", None)
        return {"driver": str(locate()) if locate else driver}
    return {"driver": driver}


def _dataset(session: Session, path: _Path, query: str, table: dict[str, Any]) -> SourceDataset:
    name = ".".join(path)
    keys = tuple(
        tuple(constraint["constraint_column_names"])
        for kind in ("PRIMARY KEY", "UNIQUE")
        for constraint in table["table_constraints"] or ()
        if constraint["constraint_type"] == kind
    )
    return SourceDataset(name, "adbc", partial(_open, session, name, query), keys=keys)


def _open(session: Session, name: str, query: str) -> TableStream:
    with _reading(name):
        schema = session.table(f"{query} WHERE 1 = 0").schema
    return TableStream(schema, [partial(_read, session, name, query, schema)])


def _read(session: Session, name: str, query: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    with _reading(name), closing(session.batches(query)) as batches:
        for batch in batches:
            if (batch.schema.names, batch.schema.types) != (schema.names, schema.types):
                raise DriverError("the driver gave other columns for its rows than it had announced")
            yield batch


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except DriverError as error:
        hint = error.hint or "Check that this user can select from it, or exclude it."
        raise ReadError(f"Cannot read {name}: {error.message}.", hint) from None
