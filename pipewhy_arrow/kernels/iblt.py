"""An invertible Bloom lookup table (Goodrich and Mitzenmacher, 2011) of (key word, row hash) items.

Sums are modulo 2**64. The sizes and constants are part of stored sketches and never change.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.kernels.mix import LENGTH_WEIGHT, Indices, Words, mix

TABLES: Final = 3
_CELL_BITS: Final = 13
CELLS: Final = 1 << _CELL_BITS
SHAPE: Final = (3, TABLES * CELLS)
"""A line each for the sums of tallies, of key words and of row hashes."""

SPARE_BITS: Final = 16
"""The top bits of a row hash are left out of its tag: adding an item 2**n times shifts n bits away."""

_ONE: Final = np.uint64(1)
_LOW: Final = np.uint64(2 ** (64 - SPARE_BITS) - 1)
_COUNT_BITS: Final = 24
_MOST_ROUNDS: Final = 1000
_MOST_GUESSED_BITS: Final = 10


@dataclass(frozen=True, eq=False)
class Items:
    """Distinct items. ``counts`` are negative for those taken away; ``row_sums`` are count times hash."""

    keys: Words
    tags: Words
    counts: Indices
    row_sums: Words


def empty() -> Words:
    return np.zeros(SHAPE, np.uint64)


def tags_of(keys: Words, rows: Words) -> Words:
    """The word that stands for each item, and that chooses its cells."""
    tags = keys * LENGTH_WEIGHT
    tags += rows & _LOW
    return mix(tags)


def insert(cells: Words, keys: Words, rows: Words) -> None:
    """Add items in place. An item may be added any number of times."""
    tags = tags_of(keys, rows)
    _scatter(cells, tags, (_tallies(tags), keys, rows))


def peel(cells: Words) -> Items | None:
    """List what the difference of two tables holds, or None unless that accounts for every cell."""
    cells = cells.copy()
    none = np.zeros(0, np.uint64)
    found = [Items(none, none, none.view(np.int64), none)]
    for _ in range(_MOST_ROUNDS):
        if not cells.any():
            return Items(*map(np.concatenate, zip(*(vars(each).values() for each in found), strict=True)))
        items = _alone(cells)
        if not len(items.tags):
            break
        times = items.counts.view(np.uint64)
        _scatter(cells, items.tags, (-(_tallies(items.tags) * times), -(items.keys * times), -items.row_sums))
        found.append(items)
    return None


def _tallies(tags: Words) -> Words:
    """A count of one in the low bits, under 40 bits of the tag that serve as a checksum."""
    return (tags << np.uint64(_COUNT_BITS)) | _ONE


def _places(tags: Words, table: int) -> Indices:
    places = tags >> np.uint64(64 - _CELL_BITS * (table + 1))
    places &= np.uint64(CELLS - 1)
    return places.view(np.int64)


def _scatter(cells: Words, tags: Words, lines: tuple[Words, Words, Words]) -> None:
    for table in range(TABLES):
        places = _places(tags, table)
        for sums, values in zip(cells, lines, strict=True):
            np.add.at(sums[table * CELLS : (table + 1) * CELLS], places, values)


def _alone(cells: Words) -> Items:
    """The items that have a cell to themselves."""
    counts = (cells[0] << np.uint64(64 - _COUNT_BITS)).view(np.int64) >> (64 - _COUNT_BITS)
    at = np.flatnonzero(counts)
    which, flips = _guesses(counts[at])
    at = at[which]
    counts, (tallies, key_sums, row_sums) = counts[at], cells[:, at]
    keys, rows = _divided(np.stack([key_sums, row_sums]), counts)
    keys ^= flips
    tags, times = tags_of(keys, rows), counts.view(np.uint64)
    home = np.choose(at // CELLS, [_places(tags, table) for table in range(TABLES)]) == at % CELLS
    whole = (_tallies(tags) * times == tallies) & (keys * times == key_sums) & (rows * times == row_sums)
    pure = np.flatnonzero(home & whole)
    pure = pure[np.unique(tags[pure], return_index=True)[1]]
    return Items(keys[pure], tags[pure], counts[pure], row_sums[pure])


def _guesses(counts: Indices) -> tuple[Indices, Words]:
    """An even count loses a key's top bits. This has a place in ``counts`` for each way to fill them."""
    twos = _twos(counts)
    ways = 1 << np.where(twos <= _MOST_GUESSED_BITS, twos, 0)
    which = np.arange(len(counts)).repeat(ways)
    way = np.arange(len(which)) - (ways.cumsum() - ways)[which]
    return which, way.view(np.uint64) << ((64 - twos[which]) % 64).view(np.uint64)


def _twos(counts: Indices) -> Indices:
    """How many times each can be halved."""
    return np.asarray(np.log2(counts & -counts), np.int64)


def _divided(sums: Words, counts: Indices) -> Words:
    """Undo a multiplication modulo 2**64. The bits that an even count lost are filled with the sign."""
    twos = _twos(counts)
    odd = (counts >> twos).view(np.uint64)
    inverse = odd.copy()
    for _ in range(5):  # Newton's method doubles the correct bits, from three.
        inverse *= np.uint64(2) - odd * inverse
    return np.asarray((sums * inverse).view(np.int64) >> twos).view(np.uint64)
