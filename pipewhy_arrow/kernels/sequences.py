"""Weighted sums over sequences: the 8-byte words of strings, and the hashes of list items.

``capture.cells`` builds the hash of every string and list on them.
"""

from functools import cache
from typing import Final

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.kernels.mix import (
    BLOCK_WORDS,
    Indices,
    Words,
    look_up,
    mix,
    weighted_sum,
    weights_at,
    weights_from,
)

Bytes = npt.NDArray[np.uint8]

_WIDTHS: Final = np.array([*range(16), *(base << n for n in range(1, 11) for base in range(8, 16))])
"""The widths, in words, to which strings are padded. Longer strings are summed one by one."""

_CLASSES: Final = np.searchsorted(_WIDTHS, np.arange(_WIDTHS[-1] + 2)).astype(np.uint8)
"""For each number of words, the first width that holds them."""

_FREE_PADDING: Final = 8192
"""Words of padding that cost less than the extra calls for a batch that is sorted by length."""

_FEW_WORDS: Final = 4
"""Up to this width, a pass over each column is faster than a loop over each row."""

_TABLED_WIDTH: Final = 16

_BLOCK_ITEMS: Final = 65_536


def sum_strings(data: Bytes, starts: Indices, lengths: Indices) -> Words:
    """For each range of ``data``, add up ``mix(word) * weight`` over its little-endian words.

    A word of zeros adds nothing, so strings can be padded to a common width and summed as a
    matrix. Time is linear in the strings' total length, and extra memory in their number.
    """
    if not len(starts):
        return np.zeros(0, np.uint64)
    widest = (int(lengths.max()) + 7) // 8
    # Sorting by length costs as much as four words of padding on each string.
    if widest <= _WIDTHS[-1] and (widest - 4) * len(starts) <= lengths.sum() // 8 + _FREE_PADDING:
        full = widest - 1 if lengths.min() >= 8 * (widest - 1) else 0
        return _sum_padded(data, starts, lengths, full, widest)

    classes = _CLASSES.take((lengths + 7) >> 3, mode="clip")
    order = np.argsort(classes, kind="stable")
    ends = np.searchsorted(classes.take(order), np.arange(len(_WIDTHS), dtype=np.uint8), "right")
    sums = np.zeros(len(starts), np.uint64)
    for below in np.flatnonzero(np.diff(ends)):
        rows = order[ends[below] : ends[below + 1]]
        full, width = _WIDTHS[below : below + 2].tolist()
        sums[rows] = _sum_padded(data, starts.take(rows), lengths.take(rows), full, width)
    for row in order[ends[-1] :]:
        sums[row] = _sum_long(data[starts[row] : starts[row] + lengths[row]])
    return sums


def sum_rows(words: Words) -> Words:
    """The same sum for each row of a contiguous matrix of words, which is overwritten."""
    mix(words.reshape(-1))
    weights = weights_from(0, words.shape[1])
    if len(weights) > _FEW_WORDS:
        sums: Words = np.einsum("ij,j->i", words, weights)
        return sums
    sums = words[:, 0] * weights[0]
    for column, weight in zip(words.T[1:], weights[1:], strict=True):
        sums += column * weight
    return sums


def _sum_padded(data: Bytes, starts: Indices, lengths: Indices, full: int, width: int) -> Words:
    """Every string fills its first ``full`` words, so only those after them are masked."""
    sums = np.zeros(len(starts), np.uint64)
    if not width:
        return sums
    step = BLOCK_WORDS // width
    for first in range(0, len(starts), step):
        rows = slice(first, first + step)
        words = _gather(data, starts[rows], width * 8).reshape(-1, width)
        words[:, full:] &= _masks(lengths[rows] - full * 8, width - full)
        sums[rows] = sum_rows(words)
    return sums


def _masks(lengths: Indices, width: int) -> Words:
    """For each length, ``width`` words of which that many bytes are set."""
    if width <= _TABLED_WIDTH:
        return look_up(_mask_table(width), lengths)
    return _sliding_masks(lengths, width)


@cache
def _mask_table(width: int) -> Words:
    return _sliding_masks(np.arange(width * 8 + 1), width)


def _sliding_masks(lengths: Indices, width: int) -> Words:
    """A window that slides over 0xFF bytes and then zeros is the mask for every length."""
    size = width * 8
    masks = _windows(np.repeat(np.array([0xFF, 0], np.uint8), size), size)
    return masks[size - lengths].view("<u8").reshape(-1, width)


def _gather(data: Bytes, starts: Indices, size: int) -> Words:
    """Copy ``size`` bytes from each start, with zeros past the end of the data."""
    last = len(data) - size
    if starts.max() <= last:
        return _windows(data, size)[starts].view("<u8")
    tail = np.concatenate([data[max(last, 0) :], np.zeros(size, np.uint8)])
    if last <= 0:
        return _windows(tail, size)[starts].view("<u8")
    gathered = _windows(data, size)[np.minimum(starts, last)]
    late = np.flatnonzero(starts > last)
    gathered[late] = _windows(tail, size)[starts[late] - last]
    return gathered.view("<u8")


def _windows(data: Bytes, size: int) -> npt.NDArray[np.void]:
    """A view whose item ``i`` is ``data[i : i + size]``, so that one index copies a whole string."""
    return np.ndarray((len(data) - size + 1,), f"V{size}", data, strides=(1,))


def _sum_long(value: Bytes) -> int:
    total = 0
    for first in range(0, len(value), BLOCK_WORDS * 8):
        piece = value[first : first + BLOCK_WORDS * 8]
        words = np.concatenate([piece, np.zeros(-len(piece) % 8, np.uint8)]).view("<u8")
        total += weighted_sum(mix(words), weights_from(first // 8, len(words)))
    return total % 2**64


def sum_ranges(items: Words, starts: Indices, lengths: Indices) -> Words:
    """For each range of ``items``, add up ``item * weight``, by position within the range.

    Ranges may overlap and come in any order. They are laid end to end and summed a block at a
    time, so extra memory is linear in their number, whatever their lengths.
    """
    sums = np.zeros(len(starts), np.uint64)
    filled = np.flatnonzero(lengths)
    if not len(filled):
        return sums
    starts, lengths = starts[filled], lengths[filled]
    ends = lengths.cumsum()
    begins = ends - lengths
    longest = int(lengths.max())
    table = weights_from(0, longest) if longest <= _BLOCK_ITEMS else None
    for low in range(0, int(ends[-1]), _BLOCK_ITEMS):
        high = min(low + _BLOCK_ITEMS, int(ends[-1]))
        rows = slice(np.searchsorted(ends, low, "right"), np.searchsorted(begins, high))
        cuts = np.maximum(begins[rows], low)
        counts = np.minimum(ends[rows], high) - cuts
        positions = np.arange(low, high) - begins[rows].repeat(counts)
        terms = items.take(positions + starts[rows].repeat(counts))
        terms *= weights_at(positions.view(np.uint64)) if table is None else table.take(positions)
        sums[filled[rows]] += np.add.reduceat(terms, cuts - low)
    return sums
