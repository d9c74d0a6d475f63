"""One state of a pipeline, and the mapping that lets it be compared with another.

A state is usually a scan, or what a preview makes of one. ``renumbered`` gives an older snapshot
today's IDs, so that the classifier can index both with one array.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np
import pyarrow.compute as pc

from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.capture.snapshot import DatasetRecord, Snapshot
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.kernels.rows import first_equal
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.logic_versions import read_logic
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.schema.codes import NULL_ID, ReadState
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS


@dataclass(frozen=True, eq=False)
class State:
    """A pipeline's datasets as one snapshot has them. ``ledger`` holds the logic and texts that it cites."""

    snapshot: Snapshot
    ledger: Ledger

    @cached_property
    def nodes(self) -> Nodes:
        return Nodes(self.ledger)

    def logic(self, logic_ids: Sequence[int]) -> list[Logic]:
        return [read_logic(self.ledger, logic_id) for logic_id in logic_ids]


def renumbered(snapshot: Snapshot, counterparts: Ids, own: Nodes, target: Nodes) -> Snapshot:
    """Give each artifact the ID of its counterpart. ``own`` names the old IDs, and ``target`` the new.

    Where the snapshot has two artifacts with one counterpart, the second keeps its own ID.
    """
    seen = snapshot.observations.columns
    ids, parents = seen["artifact_id"], seen["parent_id"]
    is_dataset = parents == NULL_ID
    gone = is_dataset & np.isin(seen["state"], (ReadState.ABSENT, ReadState.NOT_SELECTED))
    owners = np.where(is_dataset, ids, parents)

    # Of two that map to one ID, a table that is there wins over one that is gone, and then the one that
    # already had that ID.
    moves = counterparts.take(ids) != ids
    order = np.lexsort([moves, counterparts.take(owners) != owners, gone])
    wins = np.empty(len(ids), np.bool_)
    wins[order] = first_equal([counterparts.take(ids.take(order))]) == np.arange(len(ids))
    apart = ~wins & moves
    apart |= np.isin(parents, ids[apart])
    mapped = counterparts.copy()
    mapped[ids[apart]] = ids[apart]
    new_ids, new_owners = mapped.take(ids), mapped.take(owners)

    renamed: dict[int, dict[str, str]] = {}
    other_name = np.asarray(pc.not_equal(own.names(ids), target.names(new_ids)).fill_null(False))
    for row in np.flatnonzero(~is_dataset & other_name).tolist():
        renamed.setdefault(int(new_owners[row]), {})[own.name(ids[row])] = target.name(new_ids[row])
    stored = snapshot.observations.batch
    columns = {name: stored[name] for name in stored.schema.names} | {
        "artifact_id": new_ids,
        "parent_id": np.where(is_dataset, parents, new_owners),
        # A row hash covers the column names, so a renamed column changes it. Marking the table as
        # captured under other settings makes the comparison go by its columns instead.
        "ignored_digest": seen["ignored_digest"] ^ np.isin(new_owners, list(renamed)).astype(np.uint64),
    }
    batch = ARTIFACT_OBSERVATIONS.batch(columns).filter(wins | apart)
    records = _records(snapshot, counterparts, mapped, set(ids[is_dataset & wins].tolist()))
    observations = ArtifactObservations(snapshot.observations.context, batch)
    return replace(snapshot.with_records(records), observations=observations, renamed=renamed)


def _records(snapshot: Snapshot, counterparts: Ids, mapped: Ids, winners: set[int]) -> list[DatasetRecord]:
    """What the lineage said of any of a dataset's names goes to its counterpart, as its edges do."""
    records: dict[int, DatasetRecord] = {}
    for id_, record in sorted(snapshot.records.items(), key=lambda item: item[0] not in winners):
        to, home = int(mapped[id_]), int(counterparts[id_])
        lists = {
            name: tuple(int(mapped[column]) for column in getattr(record, name))
            for name in (
                "key_ids",
                "unresolved_ids",
                "volatile_ids",
                "counted_ids",
                "exact_ids",
                "padded_ids",
                "json_ids",
            )
        }
        in_lineage = record.in_lineage and to == home
        records.setdefault(
            to, msgspec.structs.replace(record, artifact_id=to, in_lineage=in_lineage, **lists)
        )
        if record.in_lineage and not records[home].in_lineage:
            records[home] = msgspec.structs.replace(
                records[home], in_lineage=True, is_source=record.is_source, logic_ids=record.logic_ids
            )
    return list(records.values())
