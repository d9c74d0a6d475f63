"""Bundles and archives as DuckDB views, from the same SQL as the workspace's."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Final

import duckdb
import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.formats.parcel.read import Parcel
from pipewhy_arrow.schema.declare import TEXT, TEXTS, TIME, Column, TableSpec
from pipewhy_arrow.schema.quoting import quote_text
from pipewhy_arrow.schema.tables.lineage import EDGES
from pipewhy_arrow.schema.tables.parcels import ARCHIVE_TABLES, BUNDLE_TABLES, RESULT_VIEWS
from pipewhy_arrow.workspace.query.lazy_table import REGISTRY_KEYS, RESULT_KEYS, LazyTable, Piece
from pipewhy_arrow.workspace.query.views import add_tables, create_views
from pipewhy_arrow.workspace.sharing.collection import Sender, by_registry, result_keys
from pipewhy_arrow.workspace.why.episodes import REGISTRY_TABLES

BUNDLE_VIEWS: Final = sorted([*BUNDLE_TABLES, "dependencies"])
# An archive's other tables serve only to restore it.
ARCHIVE_VIEWS: Final = sorted(ARCHIVE_TABLES.keys() & BUNDLE_TABLES.keys())
# These files hold their views' rows already, so no SQL stands between.
_AS_SHOWN: Final = ("nodes", "assertions", "observations", "sketches")
_REGISTRY_VIEWS: Final = {spec.kind: spec for spec in REGISTRY_TABLES}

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
        last = sender.parcels[-1].manifest if sender.parcels else None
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
        for manifest in (parcel.manifest for parcel in sender.parcels)
    ]
    return MANIFESTS.from_rows(rows)


def _table(sender: Sender, view: str) -> tuple[str, LazyTable]:
    """The table that a view reads, under the name that its SQL uses."""
    if view in RESULT_VIEWS:
        spec = RESULT_VIEWS[view]
        return f"stored_{spec.kind}", LazyTable(spec, RESULT_KEYS, partial(_results, sender.shown, view))
    if view in _REGISTRY_VIEWS:
        split = partial(_registries, sender.parcels[-1:], view)
        return f"stored_{view}", LazyTable(_REGISTRY_VIEWS[view], REGISTRY_KEYS, split)
    if view == "nodes":
        return view, LazyTable(BUNDLE_TABLES[view], [], partial(_nodes, sender.shown))
    if view == "dependencies":
        return "stored_dependencies", LazyTable(EDGES, [], partial(_latest, sender.bundles, "edges"))
    name = "stored_artifact_observations" if view == "fingerprints" else f"stored_{view}"
    read = partial(_latest, sender.parcels if view in ARCHIVE_TABLES else sender.bundles, view)
    return view if view in _AS_SHOWN else name, LazyTable(BUNDLE_TABLES[view], [], read)


def _latest(parcels: Sequence[Parcel], view: str) -> list[Piece]:
    return [(parcel.tables[view], []) for parcel in parcels[-1:]]


def _results(parcels: Sequence[Parcel], view: str) -> list[Piece]:
    return [(parcel.tables[view], result_keys(parcel)) for parcel in parcels if view in parcel.tables]


def _registries(parcels: Sequence[Parcel], view: str) -> Iterator[Piece]:
    for parcel in parcels:
        for registry_id, rows in by_registry(parcel.tables[view]).items():
            yield rows, [registry_id, *result_keys(parcel)]


def _nodes(parcels: Sequence[Parcel]) -> Iterator[Piece]:
    """Each node as last described. An earlier result may name one that a later selection left out."""
    seen: list[pa.Array] = []
    for parcel in reversed(parcels):
        nodes = parcel.tables["nodes"]
        if seen:
            nodes = nodes.filter(pc.invert(pc.is_in(nodes["artifact_id"], pa.concat_arrays(seen))))
        seen.append(nodes["artifact_id"])
        yield nodes, []
