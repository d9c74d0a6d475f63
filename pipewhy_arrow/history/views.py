"""The store as DuckDB views. Each view is a file in ``sql/views``, over tables named ``stored_*``."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Final

import duckdb
import pyarrow as pa

from pipewhy_arrow.history.incidents import listed_incidents
from pipewhy_arrow.history.lazy_tables import (
    REGISTRY_KEYS,
    RESULT_KEYS,
    SCAN_KEYS,
    LazyTable,
    Piece,
    ScanFiles,
)
from pipewhy_arrow.history.scans import snapshots_table
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.tables.baselines import STATISTICS
from pipewhy_arrow.schema.tables.bundles import RESULT_VIEWS
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS, SNAPSHOT_DATASETS
from pipewhy_arrow.schema.tables.findings import REPLAYS
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES
from pipewhy_arrow.schema.tables.lineage import EDGES
from pipewhy_arrow.sources import duckdb_engine
from pipewhy_arrow.store.files import Files
from pipewhy_arrow.store.reader import REPLAYED, Reader, dropped_keys, pages_of
from pipewhy_arrow.store.registries import REGISTRY_TABLES
from pipewhy_arrow.store.statistics import statistics_files

_PACKAGE: Final = Path(__file__).parents[1]
# A wheel has the folder inside the package, and a checkout has it beside.
SQL_FOLDER: Final = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"

RESULT_TABLES: Final = tuple(RESULT_VIEWS.values())
SCAN_TABLES: Final = {f"stored_{spec.kind}": spec for spec in (ARTIFACT_OBSERVATIONS, SNAPSHOT_DATASETS)}
INCIDENT_QUERIES: Final = ("frequent_entry_points", "time_to_resolve")
# The usual Arrow types, which every reader knows, in place of the lossless ones that fingerprints need.
_CONFIG: Final = duckdb_engine.CONFIG | {"arrow_lossless_conversion": False, "arrow_large_buffer_size": False}
if duckdb.__version__.startswith("1."):
    # It hands pyarrow a list of values to filter by as int64, which NULL_ID and half of all hashes overflow.
    _CONFIG["disabled_optimizers"] = "filter_pushdown,join_filter_pushdown"

_Stored = Sequence[tuple[Sequence[str], Sequence[object]]]
"""The files of each piece, and the value of each key column for its rows."""


def stored_tables(reader: Reader, damage: list[Limitation] | None = None) -> Iterator[tuple[str, object]]:
    """Each ``stored_*`` table, as something that DuckDB can scan after the reader has closed.

    With ``damage``, a damaged scan is left out and noted there, when a query comes to read it.
    """

    def lazy(spec: TableSpec, keys: Sequence[pa.Field], stored: _Stored) -> tuple[str, object]:
        return f"stored_{spec.kind}", LazyTable(spec, keys, partial(_pieces, reader.files, stored))

    ledger = reader.ledger()
    for spec in LEDGER_TABLES:
        yield f"stored_{spec.kind}", pa.Table.from_batches([ledger.table(spec)])
    yield "stored_dependencies", LazyTable(EDGES, [], partial(_dependencies, ledger, reader.namespace))
    log = reader.incident_log()
    for batch in (snapshots_table(reader), listed_incidents(reader, Nodes(ledger)), log.events, log.episodes):
        yield f"stored_{read_metadata(batch.schema).kind}", pa.Table.from_batches([batch])

    dropped = pa.array(sorted(dropped_keys(reader)), pa.string())
    yield "stored_dropped_rows", pa.table({"content_key": dropped})
    scans = ScanFiles(reader, damage)
    for place, (name, spec) in enumerate(SCAN_TABLES.items()):
        yield name, LazyTable(spec, SCAN_KEYS, partial(scans.pieces, place))

    yield lazy(
        REPLAYS, SCAN_KEYS, [([digest], [int(scan)]) for scan, digest in reader.live_files(REPLAYED).items()]
    )

    measured = statistics_files(reader).items()
    yield lazy(STATISTICS, SCAN_KEYS, [([digest], [scan]) for scan, digest in measured])

    result = reader.latest_result()
    of_result = [result and getattr(result, key.name) for key in RESULT_KEYS]
    kept = result.digests if result else {}
    for spec in RESULT_TABLES:
        yield lazy(spec, RESULT_KEYS, [([kept[spec.kind]], of_result)] if spec.kind in kept else [])

    registries = {registry_id: reader.live_files(registry_id) for registry_id in reader.registries().values()}
    for spec in REGISTRY_TABLES:
        stored = [
            (list(pages_of(files, spec.kind).values()), [registry_id, *of_result])
            for registry_id, files in registries.items()
        ]
        yield lazy(spec, REGISTRY_KEYS, stored)


def _pieces(files: Files, stored: _Stored) -> Iterator[Piece]:
    for digests, values in stored:
        yield pa.concat_batches([files.read_batch(digest) for digest in digests]), values


def _dependencies(ledger: Ledger, namespace: str) -> Iterator[Piece]:
    yield project(ledger, namespace).batch, []


def new_database() -> duckdb.DuckDBPyConnection:
    """An empty database in memory, with the macros that name codes."""
    connection = duckdb_engine.prepare(duckdb.connect(config=_CONFIG))
    # A cursor starts from the database's settings, not from its connection's.
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
    _execute(connection, ["codes"])
    return connection


def add_tables(connection: duckdb.DuckDBPyConnection, tables: Mapping[str, object]) -> None:
    """Name Arrow data in the current schema. What ``register`` names, a cursor would not see."""
    for name, table in tables.items():
        connection.from_arrow(table).create_view(name)


def create_views(connection: duckdb.DuckDBPyConnection, names: Iterable[str]) -> None:
    """Define these views in the current schema, which has the tables that they read."""
    # Other views read `nodes`, and `anomalies` reads `statistics`. None reads any other.
    ordered = sorted(names, key=lambda name: (name != "nodes", name == "anomalies"))
    _execute(connection, [f"views/{name}" for name in ordered])


def create_workspace_views(
    connection: duckdb.DuckDBPyConnection, tables: Mapping[str, object], *, alone: bool
) -> None:
    """``alone`` is quicker. It allows no cursor, and its tables would hide those of any other schema."""
    if alone:
        for name, table in tables.items():
            connection.register(name, table)
    else:
        add_tables(connection, tables)
    _execute(connection, ["texts"])
    create_views(connection, view_names())


def create_named_views(
    connection: duckdb.DuckDBPyConnection, tables: Mapping[str, object], query: str
) -> None:
    """Define only what ``query``, in lower case, names. All the views take longer than most queries."""
    words = set(re.findall(r"\w+", query))
    views = words.intersection(view_names())
    views |= {"nodes", "statistics"} if "anomalies" in views else {"nodes"}
    for file in ["texts", *(f"views/{name}" for name in views)]:
        words.update(re.findall(r"\w+", (SQL_FOLDER / f"{file}.sql").read_text(encoding="utf-8")))
    for name in words.intersection(tables):
        connection.register(name, tables[name])
    _execute(connection, ["texts"])
    create_views(connection, views)


def create_queries(connection: duckdb.DuckDBPyConnection, views: Collection[str]) -> None:
    """Define the ready queries that these views can answer."""
    shared = ["walk"] if "dependencies" in views else []
    _execute(connection, [*shared, *(f"queries/{name}" for name in query_names(views))])


def view_names() -> list[str]:
    return _names_in("views")


def query_names(views: Collection[str]) -> list[str]:
    return _names_in("queries") if "dependencies" in views else list(INCIDENT_QUERIES)


def _names_in(folder: str) -> list[str]:
    return sorted(path.stem for path in (SQL_FOLDER / folder).glob("*.sql"))


def _execute(connection: duckdb.DuckDBPyConnection, files: Iterable[str]) -> None:
    for file in files:
        connection.execute((SQL_FOLDER / f"{file}.sql").read_text(encoding="utf-8"))
