"""Find well-mixed 64-bit hashes among millions of others, without sorting either side."""

from typing import Final

import numpy as np

from pipewhy_arrow.kernels.mix import BLOCK_WORDS, Indices, Words

_REMIX: Final = np.uint64(0x9E3779B97F4A7C15)


class HashIndex:
    """The position of each hash. It takes about 16 bytes for each, and any thread may ask.

    A slot holds one position. The hashes that lose their slot go to a smaller table, and so on.
    ``repeats`` are the positions that ``find`` never gives, since an equal hash stands for them.

    >>> HashIndex(np.array([70, 50, 60], np.uint64)).find(np.array([60, 5, 70], np.uint64)).tolist()
    [2, -1, 0]
    """

    def __init__(self, hashes: Words) -> None:
        self._hashes = hashes
        self._tables: list[np.ndarray] = []
        left: np.ndarray = np.arange(len(hashes), dtype=np.int32 if len(hashes) < 2**31 else np.int64)
        repeats = [left[:0]]
        while len(left):
            # An empty slot gives position 0, whose hash is then simply not the one that was asked for.
            self._tables.append(table := np.zeros(2 << (len(left) - 1).bit_length(), left.dtype))
            blocks = [left[start : start + BLOCK_WORDS] for start in range(0, len(left), BLOCK_WORDS)]
            for block in blocks:
                table[self._slots(hashes.take(block), len(self._tables) - 1)] = block
            lost = []
            for block in blocks:
                own = hashes.take(block)
                holders = table.take(self._slots(own, len(self._tables) - 1))
                others = np.flatnonzero(holders != block)
                equal = hashes.take(holders.take(others)) == own.take(others)
                repeats.append(block.take(others[equal]))
                lost.append(block.take(others[~equal]))
            left = np.concatenate(lost)
        self.repeats: Indices = np.concatenate(repeats).astype(np.int64)

    def find(self, wanted: Words) -> Indices:
        """A position for each wanted hash, or -1."""
        found, asked = np.full(len(wanted), -1, np.int64), np.arange(len(wanted))
        for level, table in enumerate(self._tables):
            holders = table.take(self._slots(wanted, level))
            missed = np.flatnonzero(self._hashes.take(holders) != wanted)
            holders[missed] = -1
            found[asked] = holders
            asked, wanted = asked.take(missed), wanted.take(missed)
        return found

    def _slots(self, hashes: Words, level: int) -> Indices:
        spread = hashes * np.uint64(pow(int(_REMIX), level + 1, 2**64))
        spread >>= np.uint64(65 - len(self._tables[level]).bit_length())
        return spread.view(np.int64)
