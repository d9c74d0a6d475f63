"""``pipewhy incidents archive``: write the registries and the incidents as Parquet."""

from pathlib import Path
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.formats.parcel.manifest import ParcelKind
from pipewhy_arrow.formats.parcel.read import read_parcel
from pipewhy_arrow.formats.parcel.write import replaceable, table_parts, write_parcel
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NodeKind
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError, NotFoundError
from pipewhy_arrow.schema.listing import counted, listing
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION, Limitation, Metadata, read_metadata
from pipewhy_arrow.schema.tables.ledger_exchange import ERASURES
from pipewhy_arrow.schema.tables.parcels import ARCHIVE_TABLES
from pipewhy_arrow.schema.tables.results import context_table, limitations_table
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.sharing.archived_nodes import archived_bindings
from pipewhy_arrow.workspace.sharing.consistency import check_parcel
from pipewhy_arrow.workspace.sharing.heading import files_answer, new_manifest, team_name
from pipewhy_arrow.workspace.sharing.history import history_tables
from pipewhy_arrow.workspace.sharing.precedence import compare_histories
from pipewhy_arrow.workspace.sharing.registries import Tables

_ELSEWHERE: Final = "Name a new or empty folder."
_INCIDENTS_ONLY: Final = Limitation(
    "INCIDENTS_ONLY",
    "An archive holds names, notes and incidents, and no fingerprints, rows, partition values or lineage.",
)


def archive(root: Path, folder: Path, team: str | None = None) -> Answer:
    """Raises ``InvalidInputError`` rather than replace an archive that knows more than this workspace."""
    store = Store(root)
    store.refuse_inside(folder)
    team, old = team_name(root, team), replaceable(folder, ParcelKind.ARCHIVE)
    with store.read_at_length() as reader:
        if not has_history(reader):
            raise NotFoundError(
                "This workspace has nothing to archive yet.", "Run `pipewhy scan`, and then `pipewhy why`."
            )
        namespace, tables = reader.namespace, archived_history(reader)
    if old and old.namespace != namespace:
        raise InvalidInputError(
            f"{folder} is the archive of another workspace ({old.team}), so it is left as it is.", _ELSEWHERE
        )
    if old:
        _require_all_of(folder, tables)
    count = tables["incidents"].num_rows
    context = {"incidents": count, "last_snapshot": pc.max(tables["snapshots"]["snapshot"]).as_py()}
    manifest = new_manifest(ParcelKind.ARCHIVE, namespace, team, context, [_INCIDENTS_ONLY])
    metadata = [Metadata("archive", SCHEMA_VERSION, manifest.context, manifest.limitations)]
    metadata += [read_metadata(table.schema) for table in tables.values()]
    tables |= {"context": context_table(metadata), "limitations": limitations_table(metadata)}
    parts = table_parts({name: tables[name] for name in ARCHIVE_TABLES}, "parquet")
    return files_answer(
        folder, write_parcel(folder, manifest, parts), f"Archived {counted(count, 'incident')}."
    )


def has_history(reader: Reader) -> bool:
    """Whether the store has given out any number or ID of its own."""
    return reader.next_scan() > 1 or reader.ledger().position > 0


def archived_history(reader: Reader) -> dict[str, pa.RecordBatch]:
    """The tables of an archive of this store, but for ``context`` and ``limitations``."""
    nodes = Nodes(reader.ledger())
    tables = history_tables(reader, nodes)
    named, scans = tables["nodes"], tables["snapshots"]
    names = pc.if_else(nodes.kinds == NodeKind.PARTITION.value, pa.scalar(None, TEXT), named["name"])
    erasures = nodes.ledger.table(ERASURES)
    return tables | {
        "nodes": named.set_column(named.schema.get_field_index("name"), named.field("name"), names),
        "snapshots": pa.concat_batches([scans, reader.lost_scans()]).sort_by("snapshot"),
        "bindings": archived_bindings(nodes),
        "erasures": ERASURES.batch({name: erasures[name] for name in erasures.schema.names}),
    }


def _require_all_of(folder: Path, ours: Tables) -> None:
    try:
        old = read_parcel(folder)
        check_parcel(folder, old)
    except FormatError as error:
        raise InvalidInputError(
            f"{error.message} What it held cannot be told, so the archive is left as it is.", _ELSEWHERE
        ) from error
    standing = compare_histories(ours, old.tables)
    if lacking := standing.diverged or standing.behind:
        raise InvalidInputError(
            f"{folder} holds history that this workspace lacks ({listing(lacking)}), so it is left as it is.",
            _ELSEWHERE
            if standing.diverged
            else "Restore it first with `pipewhy import`, or name another folder.",
        )
