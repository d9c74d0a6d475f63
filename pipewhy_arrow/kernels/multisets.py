"""Compare two multisets of well-mixed 64-bit hashes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import BLOCK_WORDS, Indices, Words

_FEW: Final = 1 << 13
_MOST_BUCKET_BITS: Final = 20
"""More buckets than this would not stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Repeats:
    """The values that occur more than once, ascending, and how often each does."""

    values: Words
    counts: Indices

    def counts_of(self, wanted: Words) -> Indices:
        """How often each wanted value occurs, or 0 if it is not repeated."""
        if not len(self.values):
            return np.zeros(len(wanted), np.int64)
        places = np.searchsorted(self.values, wanted).clip(max=len(self.values) - 1)
        return np.where(self.values.take(places) == wanted, self.counts.take(places), 0)


def repeats(values: Words, *, overwrite: bool = False) -> Repeats:
    """Find the repeated values. With ``overwrite``, they are sorted in place, which saves a copy.

    >>> found = repeats(np.array([7, 5, 7, 7], np.uint64))
    >>> found.values.tolist(), found.counts.tolist()
    ([7], [3])
    """
    ordered = values if overwrite else values.copy()
    ordered.sort()
    again = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(again):
        return Repeats(again, np.zeros(0, np.int64))
    found, counts = np.unique(again, return_counts=True)
    return Repeats(found, counts + 1)


def pair_equal(left: Words, right: Words) -> tuple[Indices, Indices]:
    """Pair the n-th occurrence of a value on the left with its n-th on the right, in the right's order.

    >>> [part.tolist() for part in pair_equal(np.array([5, 7, 5], np.uint64), np.array([7, 7, 5], np.uint64))]
    [[1, 0], [0, 2]]
    """
    if not (len(left) and len(right)):
        return np.arange(0), np.arange(0)
    (left_order, left), (right_order, right) = _sorted(left), _sorted(right)
    places = left.searchsorted(right) + np.arange(len(right)) - right.searchsorted(right)
    found = places < left.searchsorted(right, "right")
    partners = np.full(len(right), -1, np.int64)
    partners[right_order[found]] = left_order.take(places[found])
    paired = np.flatnonzero(partners >= 0)
    return partners.take(paired), paired


def unmatched(left: Words, right: Words) -> tuple[Indices, Indices]:
    """The positions that ``pair_equal`` leaves over on each side, ascending.

    Large inputs are first summed into buckets, so that only the buckets that differ are sorted. That is
    done again on other bits of the hashes, for as long as it rules out a good part of what is left.
    """
    rounds = []
    for shift in range(0, 64 - _MOST_BUCKET_BITS, _MOST_BUCKET_BITS):
        if (count := len(left) + len(right)) < _FEW or not (len(left) and len(right)):
            break
        rounds.append(rows := _in_unequal_buckets(left, right, shift))
        left, right = left.take(rows[0]), right.take(rows[1])
        if len(left) + len(right) > 0.9 * count:
            break
    left_paired, right_paired = pair_equal(left, right)
    gone, came = without(np.arange(len(left)), left_paired), without(np.arange(len(right)), right_paired)
    for left_rows, right_rows in reversed(rounds):
        gone, came = left_rows.take(gone), right_rows.take(came)
    return gone, came


def without(rows: Indices, places: Indices) -> Indices:
    """``rows``, less those at some places."""
    kept: Mask = np.ones(len(rows), np.bool_)
    kept[places] = False
    return rows[kept]


def _sorted(values: Words) -> tuple[Indices, Words]:
    """The stable order, and the values in it. Without repeats, a sort several times quicker gives it too."""
    ordered = np.sort(values)
    return values.argsort(kind="stable" if (ordered[1:] == ordered[:-1]).any() else None), ordered


def _in_unequal_buckets(left: Words, right: Words, shift: int) -> tuple[Indices, Indices]:
    sums = np.zeros(1 << min((len(left) + len(right)).bit_length(), _MOST_BUCKET_BITS), np.uint64)

    def blocks(values: Words) -> Iterator[tuple[Indices, Words]]:
        for start in range(0, len(values) or 1, BLOCK_WORDS):
            block = values[start : start + BLOCK_WORDS]
            yield (block.view(np.int64) >> shift) & (len(sums) - 1), block

    for buckets, block in blocks(left):
        np.add.at(sums, buckets, block)
    for buckets, block in blocks(right):
        np.subtract.at(sums, buckets, block)
    unequal = sums != 0

    def rows(values: Words) -> Indices:
        return np.flatnonzero(np.concatenate([unequal.take(buckets) for buckets, _ in blocks(values)]))

    return rows(left), rows(right)
