"""From sparse 64-bit IDs to dense positions."""

from collections.abc import Callable, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from typing import Final, TypeVar

import numpy as np
import numpy.typing as npt

Ids = npt.NDArray[np.uint64]
Positions = npt.NDArray[np.int64]
Mask = npt.NDArray[np.bool_]

_Integer = TypeVar("_Integer", bound=np.integer)

# Odd constants with well-spread bits, one for each level of the hash table.
_MULTIPLIERS: Final = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93)
_FEW: Final = 64
_CHUNK: Final = 1 << 16

_Array = TypeVar("_Array", bound=Sized)
_Result = TypeVar("_Result")

_THREAD_WORTHY: Final = 1 << 18
"""Shorter arrays are done sooner than a thread starts."""


def is_ascending(ids: Ids) -> bool:
    """Whether each ID is above the one before it, so that none repeats."""
    return bool((ids[1:] > ids[:-1]).all())


def distinct(values: npt.NDArray[_Integer]) -> npt.NDArray[_Integer]:
    """Each value once, ascending. On integers this is several times faster than ``np.unique``."""
    ordered = np.sort(values)
    first = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return ordered[first]


def lookup(sorted_ids: Ids, wanted: Ids) -> Positions:
    """The position of each wanted ID in ``sorted_ids``, which has no repeats; -1 if it is missing.

    >>> lookup(np.array([3, 8, 20], np.uint64), np.array([20, 4, 3], np.uint64)).tolist()
    [2, -1, 0]
    """
    return lookup_each(sorted_ids, wanted)[0]


def lookup_each(sorted_ids: Ids, *wanted: Ids) -> list[Positions]:
    """``lookup`` for several arrays, which share the cost of a hash table."""
    count = len(sorted_ids)
    if count and int(sorted_ids[-1]) - int(sorted_ids[0]) == count - 1:
        return [_subtract(sorted_ids, ids) for ids in wanted]
    if all(len(ids) == count and np.array_equal(ids, sorted_ids) for ids in wanted):
        return [np.arange(count, dtype=np.int64) for _ in wanted]
    # A binary search misses the cache at most steps, unless the searches come in order.
    few = count <= _FEW or sum(map(len, wanted)) <= count // 8
    if few or all(map(is_ascending, wanted)):
        return [_search(sorted_ids, ids) for ids in wanted]
    return on_each(_HashTable(sorted_ids).find, wanted)


def _subtract(consecutive_ids: Ids, wanted: Ids) -> Positions:
    # An ID below the first wraps around, so one comparison checks both ends.
    distances = wanted - consecutive_ids[0]
    positions: Positions = distances.view(np.int64)
    positions[distances >= len(consecutive_ids)] = -1
    return positions


def _search(sorted_ids: Ids, wanted: Ids) -> Positions:
    if not len(sorted_ids):
        return np.full(len(wanted), -1, np.int64)
    positions = np.searchsorted(sorted_ids, wanted).astype(np.int64, copy=False)
    positions[sorted_ids.take(positions, mode="clip") != wanted] = -1
    return positions


class _HashTable:
    """Levels of slots with no probing: the IDs that lose their slot go to the next, smaller level.

    A level holds about nine tenths of what it is given. What no level holds is found by binary
    search, so IDs that hash badly cost time and never an answer.
    """

    def __init__(self, sorted_ids: Ids) -> None:
        self._ids = sorted_ids
        self._levels: list[npt.NDArray[np.unsignedinteger]] = []
        narrowest: np.dtype[np.unsignedinteger] = np.min_scalar_type(len(sorted_ids))
        homeless = np.arange(len(sorted_ids), dtype=narrowest)
        while len(homeless) and len(self._levels) < len(_MULTIPLIERS):
            slots = np.zeros(4 << len(homeless).bit_length(), narrowest)
            self._levels.append(slots)
            chosen = self._slots(sorted_ids.take(homeless), len(self._levels) - 1)
            slots[chosen] = homeless
            homeless = homeless[slots.take(chosen) != homeless]

    def find(self, wanted: Ids) -> Positions:
        positions = np.empty(len(wanted), np.int64)
        for start in range(0, len(wanted), _CHUNK):
            positions[start : start + _CHUNK] = self._find(wanted[start : start + _CHUNK], 0)
        return positions

    def _find(self, wanted: Ids, level: int) -> Positions:
        if level == len(self._levels):
            return _search(self._ids, wanted)
        positions = self._levels[level].take(self._slots(wanted, level)).astype(np.int64)
        missed = np.flatnonzero(self._ids.take(positions) != wanted)
        positions[missed] = self._find(wanted.take(missed), level + 1)
        return positions

    def _slots(self, ids: Ids, level: int) -> Positions:
        hashes = ids * np.uint64(_MULTIPLIERS[level])
        hashes >>= np.uint64(65 - len(self._levels[level]).bit_length())
        return hashes.view(np.int64)


def on_each(kernel: Callable[[_Array], _Result], arrays: Sequence[_Array]) -> list[_Result]:
    """The result for each array, in order. Long arrays get a thread each, as numpy releases the GIL.

    >>> on_each(sum, [range(3), range(_THREAD_WORTHY), range(_THREAD_WORTHY + 1)])
    [3, 34359607296, 34359869440]
    """
    if sum(len(array) >= _THREAD_WORTHY for array in arrays) < 2:
        return list(map(kernel, arrays))
    with ThreadPoolExecutor(len(arrays), "pipewhy-kernel") as pool:
        return list(pool.map(kernel, arrays))
