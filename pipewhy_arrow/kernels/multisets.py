"""Compare two multisets of well-mixed 64-bit hashes."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices, Words

_BUCKETS: Final = 1 << 16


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
    left_order, right_order = left.argsort(kind="stable"), right.argsort(kind="stable")
    left, right = left.take(left_order), right.take(right_order)
    places = left.searchsorted(right) + np.arange(len(right)) - right.searchsorted(right)
    found = places < left.searchsorted(right, "right")
    partners = np.full(len(right), -1, np.int64)
    partners[right_order[found]] = left_order.take(places[found])
    paired = np.flatnonzero(partners >= 0)
    return partners.take(paired), paired


def unmatched(left: Words, right: Words) -> tuple[Indices, Indices]:
    """The positions that ``pair_equal`` leaves over on each side, ascending.

    Large inputs are first summed into buckets, so that only the buckets that differ are sorted.
    """
    if len(left) + len(right) < _BUCKETS // 8:
        left_rows, right_rows = np.arange(len(left)), np.arange(len(right))
    else:
        left_rows, right_rows = _in_unequal_buckets(left, right)
    left_paired, right_paired = pair_equal(left.take(left_rows), right.take(right_rows))
    return without(left_rows, left_paired), without(right_rows, right_paired)


def without(rows: Indices, places: Indices) -> Indices:
    """``rows``, less those at some places."""
    kept: Mask = np.ones(len(rows), np.bool_)
    kept[places] = False
    return rows[kept]


def _in_unequal_buckets(left: Words, right: Words) -> tuple[Indices, Indices]:
    sums = np.zeros(_BUCKETS, np.uint64)
    left_buckets, right_buckets = left.astype(np.uint16), right.astype(np.uint16)
    np.add.at(sums, left_buckets, left)
    np.subtract.at(sums, right_buckets, right)
    unequal = sums != 0
    return np.flatnonzero(unequal[left_buckets]), np.flatnonzero(unequal[right_buckets])
