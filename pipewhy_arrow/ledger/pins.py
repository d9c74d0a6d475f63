"""Pin what a scan asserts to the states in which that scan saw the two ends.

Such a pin says where to find the data as it was when the edge was first read. The edge comes from a
definition, and so holds for later states too: validation and ``trace --version`` do not go by it.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.ledger.edges import owners
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.declare import TEXT

SCAN_PIN: Final = "pipewhy:scan:"


@dataclass(frozen=True)
class Pins:
    """A scan's number, and the datasets that it has read."""

    scan: int
    dataset_ids: Collection[int]

    def columns(self, ledger: Ledger, statements: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
        """The versions of the statements' ends; null for one that was not read."""
        was_read = np.isin(owners(ledger), list(self.dataset_ids))
        pin, none = f"{SCAN_PIN}{self.scan}", pa.scalar(None, TEXT)
        return {
            f"{end}_version": pc.if_else(was_read.take(statements[f"{end}_id"].to_numpy()), pin, none)
            for end in ("source", "target")
        }


def without_scan_pins(ledger: Ledger, version_ids: Positions) -> Positions:
    """The text IDs of versions, with -1 for none, and now also for a scan's pin."""
    texts = ledger.texts(version_ids.view(np.uint64))
    of_scans = np.asarray(pc.starts_with(texts, SCAN_PIN).fill_null(False))
    return np.where(of_scans, -1, version_ids)
