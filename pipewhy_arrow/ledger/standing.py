"""The last snapshot, brought up to date with what the ledger has learned since."""

from dataclasses import replace
from typing import Any, Final

import numpy as np

from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext
from pipewhy_arrow.capture.snapshot import SCOPE, Snapshot, SnapshotEntry
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.ledger.identity.stitched_snapshot import stitched
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.schema.codes import NULL_ID, Coverage, ReadState
from pipewhy_arrow.schema.declare import BOOL, IDS
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS
from pipewhy_arrow.schema.tables.ledger import NODES
from pipewhy_arrow.schema.tables.snapshot import SNAPSHOT_DATASETS

_NEVER_SCANNED: Final[dict[str, Any]] = {
    column.name: [] if column.type == IDS else False if column.type == BOOL else 0
    for column in SNAPSHOT_DATASETS.columns
    if not column.nullable
} | {"state": ReadState.NOT_SELECTED}


def no_snapshot(namespace: str) -> Snapshot:
    """Stands for the last snapshot in a workspace that has had no scan."""
    context = ObservationContext("0", namespace, "none", SCOPE, coverage=Coverage.UNKNOWN)
    observations = ArtifactObservations(context, ARTIFACT_OBSERVATIONS.empty())
    datasets = SNAPSHOT_DATASETS.from_rows([], {"lineage_failures": []})
    return Snapshot(SnapshotEntry(0, None, 0, 0, 0, 0, 0), observations, datasets)


def with_lineage(snapshot: Snapshot, ledger: Ledger) -> Snapshot:
    """Add the nodes that the ledger has gained, and distrust column lineage whose table edges changed.

    Stitched nodes appear under their canonical IDs.
    """
    snapshot = stitched(snapshot, ledger)
    if ledger.position == snapshot.entry.ledger_position:
        return snapshot
    then, canonical = ledger.as_of(snapshot.entry.ledger_position), canonical_ids(ledger)
    old, new = ([canonical.take(ids) for ids in _table_edges(each)] for each in (then, ledger))
    touched = np.concatenate([old[1][find_rows(new, old) < 0], new[1][find_rows(old, new) < 0]])
    top = np.flatnonzero(ledger.column(NODES, "parent_id") == NULL_ID)
    named = set(np.concatenate(new).tolist())

    rows = {id_: dict(row) for id_, row in snapshot.by_dataset.items()}
    for id_ in named | set(canonical.take(top[top >= then.table(NODES).num_rows]).tolist()):
        rows.setdefault(id_, _NEVER_SCANNED | {"artifact_id": id_})["in_lineage"] |= id_ in named
    for id_ in rows.keys() & touched.tolist():
        rows[id_] |= {"columns_resolved": False, "monotone": False}
    metadata = read_metadata(snapshot.datasets.schema)
    datasets = SNAPSHOT_DATASETS.from_rows(
        [rows[id_] for id_ in sorted(rows)], metadata.context, metadata.limitations
    )
    return replace(snapshot, datasets=datasets)


def _table_edges(ledger: Ledger) -> list[Ids]:
    edges, parents = project(ledger, SCOPE).columns, ledger.column(NODES, "parent_id")
    ends = [edges["source_id"], edges["target_id"]]
    between_tables = (parents.take(ends[0]) == NULL_ID) & (parents.take(ends[1]) == NULL_ID)
    return [ids[between_tables] for ids in ends]
