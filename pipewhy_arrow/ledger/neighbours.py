"""Which nodes belong together, and which datasets a set of assertions connects."""

from collections.abc import Sequence

import numpy as np

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.traverse import reach
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.codes import NULL_ID, Direction
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, NODES


def owners(ledger: Ledger) -> Positions:
    """By artifact ID, the canonical dataset that it is or is part of."""
    parents = ledger.column(NODES, "parent_id")
    own = np.where(parents == NULL_ID, ledger.column(NODES, "artifact_id"), parents)
    return np.asarray(canonical_ids(ledger).take(own), np.int64)


def twins(ledger: Ledger, artifact_ids: Sequence[int]) -> Mask:
    """These nodes, and those that are stitched to them."""
    canonical = canonical_ids(ledger)
    return np.isin(canonical, canonical.take(np.array(artifact_ids, np.int64)))


def families(ledger: Ledger, artifact_ids: Sequence[int]) -> Mask:
    """The same, with their columns and partitions."""
    nodes = twins(ledger, artifact_ids)
    return nodes | np.isin(ledger.column(NODES, "parent_id"), np.flatnonzero(nodes).astype(np.uint64))


def related(ledger: Ledger, assertions: Mask, starts: Positions, direction: Direction) -> Mask:
    """The starting datasets, and all that these assertions lead to from them."""
    owner = owners(ledger)
    ends = [owner.take(ledger.column(ASSERTIONS, end)[assertions]) for end in ("source_id", "target_id")]
    tails, heads = ends if direction is Direction.FORWARD else ends[::-1]
    offsets = np.append(0, np.cumsum(np.bincount(tails, minlength=len(owner))))
    return reach(offsets, heads.take(np.argsort(tails)), np.unique(starts))
