"""The edges that assertions state, their version, and which nodes they connect."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, Final

import numpy as np

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.rows import first_equal
from pipewhy_arrow.kernels.traverse import reach
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.states import holding
from pipewhy_arrow.schema.codes import NULL_ID, Direction
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, NODES

EDGE: Final = ("source_id", "target_id", "relation", "transform_id")


def lineage_version(ledger: Ledger) -> str:
    """A digest of the edges that hold now. It stays the same while they do, whatever asserts them."""
    return held_edges(ledger, holding(ledger))[1]


def held_edges(ledger: Ledger, held: Mask) -> tuple[Mapping[str, Any], str]:
    """The columns of the edges that these assertions state, and a digest of them."""
    evidence = _evidence(ledger, held)
    columns = {name: ledger.column(ASSERTIONS, name).take(evidence) for name in ("edge_id", *EDGE)}
    columns["evidence_id"] = evidence.view(np.uint64)
    digest = hashlib.sha256(columns["edge_id"].astype("<u8", copy=False))
    canonical = canonical_ids(ledger)
    if (canonical != ledger.column(NODES, "artifact_id")).any():
        for name in ("source_id", "target_id"):
            ends = canonical.take(columns[name])
            moved = ends != columns[name]
            digest.update(np.stack([columns["edge_id"][moved], ends[moved]]).astype("<u8").tobytes())
            columns[name] = ends
        once = first_equal([columns[name] for name in EDGE]) == np.arange(len(evidence))
        columns = {name: values[once] for name, values in columns.items()}
    return columns, digest.hexdigest()[:16]


def _evidence(ledger: Ledger, held: Mask) -> Positions:
    """The oldest held assertion of each edge, by ascending edge ID."""
    rows, none = np.flatnonzero(held), len(held)
    oldest = np.full(none, none, np.int64)
    np.minimum.at(oldest, ledger.column(ASSERTIONS, "edge_id").view(np.int64).take(rows), rows)
    return oldest[oldest < none]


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
