"""The names of a dataset's key and ignored columns in a snapshot."""

from collections.abc import Sequence
from functools import lru_cache

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import Level, ReadState


def key_names(ledger: Ledger, snapshot: Snapshot, artifact_id: int) -> list[str]:
    return _names(ledger, snapshot.by_dataset[artifact_id]["key_ids"])


def ignored_names(ledger: Ledger, snapshot: Snapshot, artifact_id: int) -> list[str]:
    seen = snapshot.observations.columns
    own = (seen["parent_id"] == artifact_id) & (seen["level"] == Level.COLUMN.value)
    return _names(ledger, seen["artifact_id"][own & (seen["state"] == ReadState.NOT_SELECTED.value)].tolist())


def _names(ledger: Ledger, column_ids: Sequence[int]) -> list[str]:
    return [_nodes(ledger).name(column_id) for column_id in column_ids]


@lru_cache(maxsize=1)
def _nodes(ledger: Ledger) -> Nodes:
    """Indexing a large ledger costs more than diffing a small table, and ``why`` may diff hundreds."""
    return Nodes(ledger)
