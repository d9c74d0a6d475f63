"""The 64-bit mixer, and the position weights that everything in a fingerprint is built from.

All arithmetic is modulo 2**64. The constants are part of stored fingerprints and never change.
"""

from functools import lru_cache
from typing import Any, Final

import numpy as np
import numpy.typing as npt

Words = npt.NDArray[np.uint64]
Indices = npt.NDArray[np.int64]

BLOCK_WORDS: Final = 65_536
"""Words mixed at a time: few enough to stay in cache, enough that threads seldom wait for the GIL."""

LENGTH_WEIGHT: Final = np.uint64(0xD1B54A32D192ED03)

_WORTH_A_LOOK: Final = 2048
"""Fewer values are mixed sooner than their range is found."""

_GOLDEN: Final = np.uint64(0x9E3779B97F4A7C15)
# The shifts and the multiplier of Jon Maiga's mx3.
_MULTIPLIER: Final = np.array(0xBEA225F9EB34556D, np.uint64)
_FIRST_SHIFT, *_SHIFTS = (np.array(shift, np.uint64) for shift in (32, 29, 32, 29))


def mix(words: Words) -> Words:
    """Scramble a one-dimensional array in place, and return it. It is a bijection that keeps 0.

    >>> [hex(word) for word in mix(np.array([0, 1], np.uint64))]
    ['0x0', '0x71894de00d9981f']
    """
    return _mix(words, folded=False)


def mix_integers(values: npt.NDArray[np.integer[Any]], seed: np.uint64) -> Words:
    """``mix(value ^ seed)`` for each value, as a 64-bit integer, in a new array.

    Numbers that lie close together, as dates, codes and counts do, are looked up in a table.

    >>> bool((mix_integers(np.array([1], np.int8), np.uint64(0)) == mix(np.array([1], np.uint64))).all())
    True
    """
    if len(values) < _WORTH_A_LOOK:
        return mix(values.astype(np.int64, copy=False).view(np.uint64) ^ seed)
    high = int(values.view(f"u{values.itemsize}").max())  # Seen so, a negative number is large.
    if high < min(len(values) // 2, BLOCK_WORDS, 2 ** (8 * values.itemsize - 1)):
        return look_up(_first_mixes(seed, high.bit_length()), values)
    low = int(values.min())
    high = int(values.max()) if low < 0 else high
    if high - low < len(values) // 3:
        table = mix((np.arange(high - low + 1, dtype=np.int64) + low).view(np.uint64) ^ seed)
        return look_up(table, values.astype(np.int64, copy=False) - low)
    words = values.astype(np.int64, copy=False).view(np.uint64)
    if low >> 32 != high >> 32:
        return mix(words ^ seed)
    # The values share their upper half, so the mixer's first step is the same for all.
    return _mix(words ^ (seed ^ (np.uint64(low % 2**64) ^ seed) >> np.uint64(32)), folded=True)


@lru_cache(maxsize=64)
def _first_mixes(seed: np.uint64, bits: int) -> Words:
    return mix(np.arange(1 << bits, dtype=np.uint64) ^ seed)


def look_up(table: Words, indices: npt.NDArray[np.integer[Any]]) -> Words:
    """``table[indices]`` for indices that are known to be in range, for which wrapping is fastest."""
    return table.take(indices.astype(np.intp, copy=False), axis=0, mode="wrap")


def _mix(words: Words, folded: bool) -> Words:
    scratch = np.empty(min(len(words), BLOCK_WORDS), np.uint64)
    for start in range(0, len(words), BLOCK_WORDS):
        block = words[start : start + BLOCK_WORDS]
        shifted = scratch[: len(block)]
        if not folded:
            block ^= np.right_shift(block, _FIRST_SHIFT, shifted)
        for shift in _SHIFTS:
            block *= _MULTIPLIER
            block ^= np.right_shift(block, shift, shifted)
    return words


def weights_at(positions: Words) -> Words:
    """The odd number by which an item at each position is multiplied."""
    weights = mix((positions + np.uint64(1)) * _GOLDEN)
    weights |= np.uint64(1)
    return weights


_FIRST_WEIGHTS: Final = weights_at(np.arange(4096, dtype=np.uint64))
_FIRST_WEIGHTS.flags.writeable = False


def weights_from(first: int, count: int) -> Words:
    """The weights of ``count`` consecutive positions. The result may be read-only."""
    if first + count <= len(_FIRST_WEIGHTS):
        return _FIRST_WEIGHTS[first : first + count]
    return weights_at(np.arange(count, dtype=np.uint64) + np.uint64(first % 2**64))


def weighted_sum(words: Words, weights: Words) -> int:
    """The dot product, for which einsum is faster than ``np.dot`` on integers."""
    return int(np.einsum("i,i", words, weights))


def seal(sums: Words, lengths: Indices | int, seed: np.uint64 | Words) -> Words:
    """Turn sequences' weighted sums into their hashes, in place."""
    sums += np.asarray(lengths, np.int64).view(np.uint64) * LENGTH_WEIGHT
    sums ^= seed
    return mix(sums)
