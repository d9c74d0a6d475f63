"""Rows made of several integer columns: find, group and pair the equal ones."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.kernels.ids import Mask, Positions

Rows = Sequence[npt.NDArray[Any]]


def first_equal(columns: Rows) -> Positions:
    """For each row, the first row that equals it in every column.

    >>> first_equal([np.array([5, 7, 5, 5]), np.array([1, 1, 2, 1])]).tolist()
    [0, 1, 2, 0]
    """
    order = np.lexsort(columns)
    starts = np.zeros(len(order), np.bool_)
    starts[:1] = True
    for column in columns:
        ordered = column.take(order)
        starts[1:] |= ordered[1:] != ordered[:-1]
    first = np.empty(len(order), np.int64)
    first[order] = order[starts].take(np.cumsum(starts) - 1)
    return first


def find_rows(known: Rows, wanted: Rows) -> Positions:
    """For each wanted row, the first known row that equals it; -1 if none does.

    >>> find_rows([np.array([5, 7])], [np.array([7, 9])]).tolist()
    [1, -1]
    """
    count = len(known[0])
    first = first_equal([np.concatenate(pair) for pair in zip(known, wanted, strict=True)])[count:]
    return np.where(first < count, first, -1)


def number_rows(known: Rows, wanted: Rows) -> tuple[Positions, Positions]:
    """Number the wanted rows as if the new ones were appended to ``known``, each once.

    Returns each wanted row's number, and which wanted rows to append.

    >>> [part.tolist() for part in number_rows([np.array([5, 7])], [np.array([9, 7, 9, 4])])]
    [[2, 1, 2, 3], [0, 3]]
    """
    count = len(known[0])
    first = first_equal([np.concatenate(pair) for pair in zip(known, wanted, strict=True)])[count:]
    new = np.flatnonzero(first == np.arange(count, count + len(first)))
    return np.where(first < count, first, count + np.searchsorted(new, first - count)), new


def pair_by_key(
    bits: npt.NDArray[np.uint64], negative: Mask, left_count: int
) -> tuple[Positions, Positions, Mask]:
    """Pair the keys that each side has exactly once. The first ``left_count`` keys are the left side's.

    A key is its low 64 bits and its sign. If either side repeats a key, each row with that key
    stands alone. Returns the left row, the right row and whether the key is repeated, for each pair
    and each row without a partner, by ascending key. -1 stands for no row.

    >>> [part.tolist() for part in pair_by_key(np.array([7, 5, 7], np.uint64), np.zeros(3, bool), 2)]
    [[1, 0], [-1, 0], [False, False]]
    """
    order = np.argsort(bits, kind="stable")
    below_zero = negative.take(order)
    order = np.concatenate([order[below_zero], order[~below_zero]])
    bits, negative, is_left = bits.take(order), negative.take(order), order < left_count

    same_key = (bits[1:] == bits[:-1]) & (negative[1:] == negative[:-1])
    opens_group = np.ones(len(order), np.bool_)
    opens_group[1:] = ~same_key
    groups = np.cumsum(opens_group) - 1
    # The sort is stable, so the rows of a group that are on one side are next to each other.
    has_repeat = np.zeros(len(order), np.bool_)
    has_repeat[groups[1:][same_key & (is_left[1:] == is_left[:-1])]] = True
    repeated = has_repeat.take(groups)

    left, right = np.where(is_left, order, -1), np.where(is_left, -1, order - left_count)
    alone = opens_group | repeated
    partners = np.flatnonzero(~alone)
    right[partners - 1] = right.take(partners)
    return left[alone], right[alone], repeated[alone]
