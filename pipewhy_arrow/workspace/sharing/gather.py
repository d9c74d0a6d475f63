"""Put a bundle together in memory."""

from pathlib import Path

from pipewhy_arrow.formats.parcel.manifest import ParcelKind
from pipewhy_arrow.formats.parcel.read import Parcel
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION, Metadata, read_metadata
from pipewhy_arrow.schema.tables.parcels import BUNDLE_TABLES
from pipewhy_arrow.schema.tables.results import context_table, limitations_table
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.sharing.heading import new_manifest, team_name
from pipewhy_arrow.workspace.sharing.latest import refresh_result
from pipewhy_arrow.workspace.sharing.request import Request
from pipewhy_arrow.workspace.sharing.whole import whole_tables


def gather(root: Path, request: Request) -> Parcel:
    """The latest ``why`` and its evidence. The manifest lists no files yet."""
    team = team_name(root, request.team)
    refresh_result(root)
    with Store(root).read() as reader:
        result, namespace = reader.latest_result(), reader.namespace
        assert result is not None
        tables, last = whole_tables(reader, result, Nodes(reader.ledger())), reader.entries()[-1].number
    tables["sketches"] = BUNDLE_TABLES["sketches"].empty()
    context = {
        "result_id": result.result_id,
        "before_snapshot": result.before_snapshot,
        "after_snapshot": result.after_snapshot,
        "last_snapshot": last,
    }
    manifest = new_manifest(ParcelKind.BUNDLE, namespace, team, context, [])
    metadata = [Metadata("bundle", SCHEMA_VERSION, manifest.context, manifest.limitations)]
    metadata += [read_metadata(table.schema) for table in tables.values()]
    tables |= {"context": context_table(metadata), "limitations": limitations_table(metadata)}
    return Parcel(manifest, {name: tables[name] for name in BUNDLE_TABLES})
