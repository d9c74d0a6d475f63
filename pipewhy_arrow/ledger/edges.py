"""The edges that assertions state, one for each dependency, and their version."""

import hashlib
from collections.abc import Mapping
from typing import Any, Final

import numpy as np

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.rows import first_equal
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.states import holding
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
