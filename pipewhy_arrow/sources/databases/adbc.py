"""The tables and views of any database that has an ADBC driver, with the types that it gives."""

import importlib
import importlib.util
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.schema.errors import ConfigError, ReadError, missing_extra
from pipewhy_arrow.sources.databases.adbc_session import DriverError, Session
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions

_SYSTEM_SCHEMAS: Final = frozenset({"information_schema", "pg_catalog"})
_BACKTICKS: Final = re.compile("mysql|mariadb|bigquery|databricks")
"""ADBC has no way to ask how a name is quoted."""
_INEXACT: Final = {"postgresql": "a postgresql:// URL", "sqlite": "the file's path"}
"""These drivers flatten arrays or guess types, and each has a reader of its own."""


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
    settings = {**({"uri": uri} if uri else {}), **options.options, "driver": _library(driver)}
    with ExitStack() as stack:
        try:
            secrets = [uri, *options.options.values()]
            session = stack.enter_context(closing(Session(settings, options.timeout, secrets)))
            catalogs = session.objects().to_pylist()
        except DriverError as error:
            raise ReadError(
                f"Cannot read through the driver {driver!r}: {error.message}.",
                error.hint or "Check that the driver is installed, and the source's uri and options.",
            ) from None
        mark = "`" if _BACKTICKS.search(driver) else '"'
        yield [
            _dataset(session, mark, [catalog["catalog_name"], schema["db_schema_name"]], table)
            for catalog in catalogs
            for schema in catalog["catalog_db_schemas"] or ()
            if (schema["db_schema_name"] or "").lower() not in _SYSTEM_SCHEMAS
            for table in schema["db_schema_tables"] or ()
            if not re.search("system|index|sequence", table["table_type"], re.IGNORECASE)
        ]


def _library(driver: str) -> str:
    """The driver manager finds manifests and libraries, but not the one inside a Python package."""
    if re.fullmatch(r"adbc_driver_\w+", driver) and importlib.util.find_spec(driver):
        locate = getattr(importlib.import_module(driver), "_driver_path", None)
        return str(locate()) if locate else driver
    return driver


def _dataset(session: Session, mark: str, place: list[str | None], table: dict[str, Any]) -> SourceDataset:
    path = [part for part in (*place, table["table_name"]) if part]
    name = ".".join(path)
    query = "SELECT * FROM " + ".".join(mark + part.replace(mark, mark * 2) + mark for part in path)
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
