"""Bundles and archives as DuckDB views, from the same SQL as the workspace's, and those views as files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Final

import duckdb
import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.collection import Sender, by_registry, result_keys
from pipewhy_arrow.formats.package.read import Package
from pipewhy_arrow.formats.package.write import Part, table_parts
from pipewhy_arrow.history.lazy_tables import REGISTRY_KEYS, RESULT_KEYS, LazyTable, Piece
from pipewhy_arrow.history.views import add_tables, create_queries, create_views, new_database
from pipewhy_arrow.schema.declare import TEXT, TEXTS, TIME, Column, TableSpec
from pipewhy_arrow.schema.metadata import read_metadata, with_metadata
from pipewhy_arrow.schema.tables.bundles import ARCHIVE_TABLES, BUNDLE_TABLES, RESULT_VIEWS
from pipewhy_arrow.schema.tables.lineage import EDGES
from pipewhy_arrow.schema.text import quote_text
from pipewhy_arrow.sources.duckdb_engine import cause_of
from pipewhy_arrow.store.registries import REGISTRY_TABLES

BUNDLE_VIEWS: Final = sorted([*BUNDLE_TABLES, "dependencies"])
# An archive's other tables serve only to restore it.
ARCHIVE_VIEWS: Final = sorted(ARCHIVE_TABLES.keys() & BUNDLE_TABLES.keys())
# These files hold their views' rows already, so no SQL stands between.
_AS_SHOWN: Final = ("nodes", "assertions", "observations", "sketches")
_REGISTRY_VIEWS: Final = {spec.kind: spec for spec in REGISTRY_TABLES}

_STORAGE_VERSION: Final = "v1.0.0"


MANIFESTS: Final = TableSpec(
    "manifests",
    "One row for each bundle and archive.",
    Column("team", TEXT, "Who wrote it."),
    Column("workspace_id", TEXT, "The UUID of their workspace."),
    Column("kind", TEXT, "bundle or archive."),
    Column("created_at", TIME, "When it was written."),
    Column("context", TEXT, "What it was made from, as JSON."),
    Column("limitations", TEXTS, "What it does not show."),
)


def create_own_views(
    connection: duckdb.DuckDBPyConnection, sender: Sender, names: Sequence[str]
) -> list[LazyTable]:
    """Define one workspace's views in the current schema. Returns the tables under them."""
    tables = dict(_table(sender, name) for name in names)
    add_tables(connection, tables)
    create_views(connection, [name for name in names if name not in _AS_SHOWN])
    return list(tables.values())


def create_united_views(
    connection: duckdb.DuckDBPyConnection, schema: str, senders: Sequence[Sender], names: Sequence[str]
) -> list[LazyTable]:
    """Define each view in ``schema`` as the union over workspaces, led by ``team`` and ``workspace_id``.

    Each workspace has a schema of its own, so that no join within a view can mix their IDs.
    """
    tables, labels = [], []
    for place, sender in enumerate(senders or [Sender([])]):
        connection.execute(f"CREATE SCHEMA stored_{place}; USE memory.stored_{place}")
        tables += create_own_views(connection, sender, names)
        last = sender.packages[-1].manifest if sender.packages else None
        team, workspace = (_literal(text) for text in ((last.team, last.namespace) if last else ("", "")))
        labels.append(f"{team} AS team, {workspace} AS workspace_id")
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; USE memory.{schema}")
    for name in names:
        # A bundle passes on no row of another team, so that column of its own is empty.
        columns = "* EXCLUDE (team)" if name in ("findings", "incidents") else "*"
        each = (f"SELECT {label}, {columns} FROM stored_{place}.{name}" for place, label in enumerate(labels))
        connection.execute(f"CREATE VIEW {name} AS {' UNION ALL '.join(each)}")
    add_tables(connection, {MANIFESTS.kind: pa.table(_manifests(senders))})
    connection.execute("USE memory.main")
    return tables


def _literal(text: str) -> str:
    """A NUL would end the statement."""
    return " || chr(0) || ".join(map(quote_text, text.split("\0")))


def _manifests(senders: Sequence[Sender]) -> pa.RecordBatch:
    rows = [
        {
            "team": manifest.team,
            "workspace_id": manifest.namespace,
            "kind": manifest.kind.value,
            "created_at": manifest.created_at,
            "context": msgspec.json.encode(manifest.context).decode(),
            "limitations": [each.message for each in manifest.limitations],
        }
        for sender in senders
        for manifest in (package.manifest for package in sender.packages)
    ]
    return MANIFESTS.from_rows(rows)


def _table(sender: Sender, view: str) -> tuple[str, LazyTable]:
    """The table that a view reads, under the name that its SQL uses."""
    if view in RESULT_VIEWS:
        spec = RESULT_VIEWS[view]
        return f"stored_{spec.kind}", LazyTable(spec, RESULT_KEYS, partial(_results, sender.shown, view))
    if view in _REGISTRY_VIEWS:
        split = partial(_registries, sender.packages[-1:], view)
        return f"stored_{view}", LazyTable(_REGISTRY_VIEWS[view], REGISTRY_KEYS, split)
    if view == "nodes":
        return view, LazyTable(BUNDLE_TABLES[view], [], partial(_nodes, sender.shown))
    if view == "dependencies":
        return "stored_dependencies", LazyTable(EDGES, [], partial(_latest, sender.bundles, "edges"))
    name = "stored_artifact_observations" if view == "fingerprints" else f"stored_{view}"
    read = partial(_latest, sender.packages if view in ARCHIVE_TABLES else sender.bundles, view)
    return view if view in _AS_SHOWN else name, LazyTable(BUNDLE_TABLES[view], [], read)


def _latest(packages: Sequence[Package], view: str) -> list[Piece]:
    return [(package.tables[view], []) for package in packages[-1:]]


def _results(packages: Sequence[Package], view: str) -> list[Piece]:
    return [(package.tables[view], result_keys(package)) for package in packages if view in package.tables]


def _registries(packages: Sequence[Package], view: str) -> Iterator[Piece]:
    for package in packages:
        for registry_id, rows in by_registry(package.tables[view]).items():
            yield rows.drop_columns("registry_id"), [registry_id, *result_keys(package)]


def _nodes(packages: Sequence[Package]) -> Iterator[Piece]:
    """Each node as last described. An earlier result may name one that a later selection left out."""
    seen: list[pa.Array] = []
    for package in reversed(packages):
        nodes = package.tables["nodes"]
        if seen:
            nodes = nodes.filter(pc.invert(pc.is_in(nodes["artifact_id"], pa.concat_arrays(seen))))
        seen.append(nodes["artifact_id"])
        yield nodes, []


def view_parts(package: Package, format: str) -> list[Part]:
    """For "parquet", a file for each view. For "duckdb", one database with tables and the ready queries."""
    if format == "duckdb":
        rows = sum(len(_behind(package, name)) for name in BUNDLE_VIEWS)
        return [Part("views", "pipewhy.duckdb", rows, partial(_write_database, package))]
    with _views(package) as connection:
        return list(
            table_parts({name: _shown(connection, package, name) for name in BUNDLE_VIEWS}, "parquet")
        )


@contextmanager
def _views(package: Package) -> Iterator[duckdb.DuckDBPyConnection]:
    with new_database() as connection:
        create_own_views(connection, Sender([package]), BUNDLE_VIEWS)
        yield connection


def _behind(package: Package, view: str) -> pa.RecordBatch:
    return package.tables["edges" if view == "dependencies" else view]


def _shown(connection: duckdb.DuckDBPyConnection, package: Package, view: str) -> pa.RecordBatch:
    """A file may travel alone, so each also says what the whole left out."""
    table, stored = connection.sql(f"FROM {view}").to_arrow_table(), _behind(package, view).schema
    # A view names its codes, but keeps flags as numbers too.
    coded = {(field.name, field.type): field.metadata for field in stored if field.metadata}
    schema = pa.schema(
        [field.with_metadata(coded.get((field.name, field.type), {})) for field in table.schema]
    )
    batch = pa.RecordBatch.from_arrays([each.combine_chunks() for each in table.columns], schema=schema)
    manifest, own = package.manifest, read_metadata(stored)
    return with_metadata(batch, view, manifest.context | own.context, own.limitations + manifest.limitations)


def _write_database(package: Package, path: Path) -> None:
    with _views(package) as connection:
        try:
            file = quote_text(str(path.absolute()))
            connection.execute(f"ATTACH {file} AS exported (STORAGE_VERSION '{_STORAGE_VERSION}')")
            for name in BUNDLE_VIEWS:
                connection.execute(f"CREATE TABLE exported.{name} AS FROM {name}")
            create_queries(connection.execute("USE exported"), BUNDLE_VIEWS)
            connection.execute("CHECKPOINT; USE memory; DETACH exported")
        except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
            raise OSError(cause_of(error)) from error
