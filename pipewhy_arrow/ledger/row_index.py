"""Find the rows of a ledger table that may equal given rows, by a key that equal rows share.

``Ledger`` keeps an index for each search that a long-lived process repeats. Keys are never stored.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.kernels.mix import BLOCK_WORDS, Words, mix
from pipewhy_arrow.schema.declare import IDS, TIME, U64

KEYED_TYPES: Final = (U64, TIME, IDS)
"""IDs and times tell most rows apart, so other columns are left out of a key."""

Keys = Callable[[pa.RecordBatch], Words]


@dataclass(frozen=True, eq=False)
class RowIndex:
    """The sorted keys of a table's first rows, and the row of each."""

    keys: Words = field(default_factory=lambda: np.zeros(0, np.uint64))
    rows: Positions = field(default_factory=lambda: np.zeros(0, np.int64))

    def __len__(self) -> int:
        return len(self.rows)

    def extended(self, table: pa.RecordBatch, keys_of: Keys) -> "RowIndex":
        """An index of the whole of a table whose first rows this one covers."""
        starts = range(len(self), table.num_rows, BLOCK_WORDS)
        keys = np.concatenate([keys_of(table.slice(start, BLOCK_WORDS)) for start in starts])
        order = np.argsort(keys)
        places = np.searchsorted(self.keys, keys.take(order))
        return RowIndex(
            np.insert(self.keys, places, keys.take(order)), np.insert(self.rows, places, order + len(self))
        )

    def find(self, wanted: Words) -> Positions:
        """The rows that have one of these keys, in order."""
        wanted = np.unique(wanted)
        ends = np.searchsorted(self.keys, wanted, "right")
        sizes = ends - np.searchsorted(self.keys, wanted, "left")
        return np.sort(self.rows.take(np.arange(sizes.sum()) + np.repeat(ends - np.cumsum(sizes), sizes)))


def row_keys(rows: pa.RecordBatch) -> Words:
    """A key for each row, whose columns are of the ``KEYED_TYPES``."""
    keys = np.zeros(rows.num_rows, np.uint64)
    for values in rows.columns:
        mix(keys)
        if values.type == IDS:
            sums = np.append(np.uint64(0), np.cumsum(mix(values.flatten().to_numpy().copy())))
            offsets = values.offsets.to_numpy()
            keys += np.diff(sums.take(offsets - offsets[0]))
        elif values.null_count < len(values):
            words = values.view(U64)
            keys += (words.fill_null(0) if words.null_count else words).to_numpy()
    return keys


def text_keys(texts: Iterable[str | None]) -> Words:
    return np.fromiter(map(hash, texts), np.int64).view(np.uint64)
