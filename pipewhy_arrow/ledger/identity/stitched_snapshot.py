"""A snapshot, read through the stitches: a renamed table's past appears under its present ID."""

from dataclasses import replace
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.kernels.rows import first_equal
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID, ReadState
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS
from pipewhy_arrow.schema.tables.snapshot import SNAPSHOT_DATASETS

_COLUMN_LISTS: Final = ("key_ids", "unresolved_ids", "volatile_ids")


def stitched(snapshot: Snapshot, ledger: Ledger) -> Snapshot:
    """Give each artifact its canonical ID. Where a scan lists two that are one, the second keeps its own."""
    canonical = canonical_ids(ledger)
    if (canonical == np.arange(len(canonical))).all():
        return snapshot
    seen, nodes = snapshot.observations.columns, Nodes(ledger)
    ids, parents = seen["artifact_id"], seen["parent_id"]
    is_dataset = parents == NULL_ID
    gone = is_dataset & np.isin(seen["state"], (ReadState.ABSENT, ReadState.NOT_SELECTED))
    owners = np.where(is_dataset, ids, parents)

    # For one ID, a table that is there comes before one that is gone, and then its own bearer.
    moves = canonical.take(ids) != ids
    order = np.lexsort([moves, canonical.take(owners) != owners, gone])
    wins = np.empty(len(ids), np.bool_)
    wins[order] = first_equal([canonical.take(ids.take(order))]) == np.arange(len(ids))
    apart = ~wins & moves
    apart |= np.isin(parents, ids[apart])
    mapped = canonical.copy()
    mapped[ids[apart]] = ids[apart]
    new_ids, new_owners = mapped.take(ids), mapped.take(owners)

    renamed: dict[int, dict[str, str]] = {}
    rows = np.flatnonzero(~is_dataset & (nodes.name_ids.take(ids) != nodes.name_ids.take(new_ids)))
    for row in rows.tolist():
        renamed.setdefault(int(new_owners[row]), {})[nodes.name(ids[row])] = nodes.name(new_ids[row])
    stored = snapshot.observations.batch
    columns = {name: stored[name] for name in stored.schema.names} | {
        "artifact_id": new_ids,
        "parent_id": np.where(is_dataset, parents, new_owners),
        # A row hash covers the columns' names. Marked as taken under other settings, it is set aside
        # against one with the new names, and the columns decide.
        "ignored_digest": seen["ignored_digest"] ^ np.isin(new_owners, list(renamed)).astype(np.uint64),
    }
    batch = ARTIFACT_OBSERVATIONS.batch(columns).filter(wins | apart)
    return replace(
        snapshot,
        observations=ArtifactObservations(snapshot.observations.context, batch),
        datasets=_datasets(snapshot, canonical, mapped, set(ids[is_dataset & wins].tolist())),
        renamed=renamed,
    )


def _datasets(snapshot: Snapshot, canonical: Ids, mapped: Ids, winners: set[int]) -> pa.RecordBatch:
    """What the lineage said of any name goes to the canonical node, as its edges do."""
    rows: dict[int, dict[str, Any]] = {}
    for id_, row in sorted(snapshot.by_dataset.items(), key=lambda item: item[0] not in winners):
        to, home = int(mapped[id_]), int(canonical[id_])
        lists = {name: [int(mapped[column]) for column in row[name]] for name in _COLUMN_LISTS}
        rows.setdefault(to, row | lists | {"artifact_id": to, "in_lineage": row["in_lineage"] and to == home})
        if row["in_lineage"] and not rows[home]["in_lineage"]:
            rows[home] |= {name: row[name] for name in ("in_lineage", "is_source", "logic_ids")}
    metadata = read_metadata(snapshot.datasets.schema)
    ordered = [rows[id_] for id_ in sorted(rows)]
    return SNAPSHOT_DATASETS.from_rows(ordered, metadata.context, metadata.limitations)
