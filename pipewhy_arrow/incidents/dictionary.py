"""Texts that are kept once each, and numbered in the order of their first use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions, distinct
from pipewhy_arrow.kernels.sequences import sum_strings
from pipewhy_arrow.schema.arguments import as_id
from pipewhy_arrow.schema.errors import NotFoundError
from pipewhy_arrow.schema.result import read_only

KEY: Final = pa.large_string()

# Memory that is new to the process costs more than the copy into it, so temporaries stay this small.
_BLOCK_ROWS: Final = 8192

# A hash leaves its low half to an ID, so that a plain sort, the fastest there is, orders both.
_ID_BITS: Final = np.uint64(2**32 - 1)


@dataclass(frozen=True, eq=False)
class Pieces:
    """``arrays``, end to end. ``bounds`` is the first row of each, and then the number of rows."""

    arrays: tuple[pa.Array, ...] = ()
    bounds: tuple[int, ...] = (0,)

    def __len__(self) -> int:
        return self.bounds[-1]

    def plus(self, texts: pa.Array) -> "Pieces":
        return Pieces((*self.arrays, texts), (*self.bounds, len(self) + len(texts))) if len(texts) else self

    @cached_property
    def whole(self) -> pa.Array:
        if len(self.arrays) == 1:
            return self.arrays[0]
        lengths = [np.diff(buffers(array)[1]) for array in self.arrays]
        return assemble(np.concatenate([np.zeros(0, np.int64), *lengths]), self.arrays)

    def take(self, rows: Positions) -> pa.Array:
        """The texts in these distinct rows. The result is the only large allocation."""
        if len(rows) <= _BLOCK_ROWS:
            return self._take_block(rows)
        lengths = np.zeros(len(rows), np.int64)
        for block in blocks(len(rows)):
            order, parts = self._locate(rows[block])
            sizes = [(bounds := buffers(array)[1]).take(own + 1) - bounds.take(own) for array, own in parts]
            lengths[block][order] = np.concatenate(sizes)
        return assemble(lengths, (self._take_block(rows[block]) for block in blocks(len(rows))))

    def _take_block(self, rows: Positions) -> pa.Array:
        order, parts = self._locate(rows)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return pa.concat_arrays([pa.array([], KEY), *(array.take(own) for array, own in parts)]).take(places)

    def _locate(self, rows: Positions) -> tuple[Positions, list[tuple[pa.Array, Positions]]]:
        """The order that sorts ``rows``, and in that order each piece that has some, with its own rows."""
        order = np.argsort(rows)
        ordered = rows.take(order)
        cuts = np.searchsorted(ordered, self.bounds)
        return order, [
            (self.arrays[piece], ordered[cuts[piece] : cuts[piece + 1]] - self.bounds[piece])
            for piece in np.flatnonzero(np.diff(cuts))
        ]


def blocks(count: int) -> Iterator[slice]:
    return (slice(start, start + _BLOCK_ROWS) for start in range(0, count, _BLOCK_ROWS))


def assemble(lengths: Positions, arrays: Iterable[pa.Array]) -> pa.Array:
    """Texts of known lengths, end to end. The memory is numpy's, which asks the system for large pages."""
    ends = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=ends[1:])
    payload, filled = np.empty(ends[-1], np.uint8), 0
    for array in arrays:
        data, bounds = buffers(array)
        size = bounds[-1] - bounds[0]
        payload[filled : filled + size] = data[bounds[0] : bounds[-1]]
        filled += size
    return pa.Array.from_buffers(
        KEY, len(lengths), [None, pa.py_buffer(read_only(ends)), pa.py_buffer(read_only(payload))]
    )


def buffers(texts: pa.Array) -> tuple[npt.NDArray[np.uint8], Positions]:
    """The bytes, and where each text starts in them, then where the last one ends."""
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, texts.offset * 8)
    return np.frombuffer(data, np.uint8), bounds


@dataclass(frozen=True, eq=False)
class _Run:
    """Texts, each as the high half of its hash and its ID. They are sorted when first searched."""

    entries: Ids

    @classmethod
    def of(cls, first: int, hashes: Ids) -> "_Run":
        return cls(hashes & ~_ID_BITS | np.arange(first, first + len(hashes), dtype=np.uint64))

    @cached_property
    def index(self) -> tuple[Ids, Mask, np.uint64]:
        """The entries in order, which leading bits occur (under a quarter do), and the shift to those."""
        ordered, bits = np.sort(self.entries), min(len(self.entries).bit_length() + 2, 32)
        present, shift = np.zeros(1 << bits, np.bool_), np.uint64(64 - bits)
        present[(ordered >> shift).view(np.int64)] = True
        return ordered, present, shift

    def ids_with(self, hashes: Ids) -> Positions:
        """Every text that has one of these ascending high halves."""
        own, present, shift = self.index
        # One read rules out most of the absent ones, where a search would miss the cache many times.
        hashes = hashes[present.take((hashes >> shift).view(np.int64))]
        lows = np.searchsorted(own, hashes)
        hit = own.take(lows, mode="clip") & ~_ID_BITS == hashes
        lows = lows[hit]
        counts = np.searchsorted(own, hashes[hit] | _ID_BITS, "right") - lows
        slots: Positions = np.arange(counts.sum()) + np.repeat(lows - (counts.cumsum() - counts), counts)
        return (own.take(slots) & _ID_BITS).view(np.int64)


@dataclass(frozen=True, eq=False, repr=False)
class KeyDictionary:
    """An immutable dictionary of exact texts. A hash only narrows a search, and is never an identity.

    A larger dictionary shares this one's texts, and its runs of hashes, which are merged as they come to
    be of like size. So adding texts costs time in proportion to their number, and to the logarithm of
    the rest. With no runs, the texts are hashed when first searched.
    """

    _pieces: Pieces = field(default_factory=Pieces)
    _known_runs: tuple[_Run, ...] = ()

    @classmethod
    def of(cls, *texts: pa.Array) -> "KeyDictionary":
        """Number ``texts``, which are distinct, from 0."""
        return cls(reduce(Pieces.plus, texts, Pieces()))

    def __len__(self) -> int:
        return len(self._pieces)

    @property
    def texts(self) -> pa.Array:
        return self._pieces.whole

    @property
    def payload(self) -> npt.NDArray[np.uint8]:
        """The texts as UTF-8, end to end."""
        data, bounds = buffers(self.texts)
        return read_only(data[bounds[0] : bounds[-1]])

    @property
    def offsets(self) -> Ids:
        _, bounds = buffers(self.texts)
        return read_only((bounds[:-1] - bounds[0]).astype(np.uint64))

    @property
    def lengths(self) -> Ids:
        return read_only(np.diff(buffers(self.texts)[1]).astype(np.uint64))

    def resolve(self, key_id: int) -> str:
        key_id = as_id("key_id", key_id)
        if key_id < len(self):
            return str(self._pieces.take(np.array([key_id]))[0].as_py())
        raise NotFoundError(f"There is no key {key_id}.", f"There are {len(self)} keys, numbered from 0.")

    def intern(self, other: "KeyDictionary", uses: Positions) -> tuple["KeyDictionary", Ids]:
        """Add the texts of ``other`` that ``uses`` points at, and give the ID for each use."""
        ids = self._find(other) if len(self) else np.full(len(other), -1, np.int64)
        new = uses.take(first_uses(uses, len(other)))
        new = new[ids.take(new) < 0]
        ids[new] = np.arange(len(self), len(self) + len(new))
        grown = self
        if len(new):
            runs = self._runs_with(other._hashes.take(new)) if len(self) else ()
            grown = KeyDictionary(self._pieces.plus(other._pieces.take(new)), runs)
        return grown, ids.take(uses).view(np.uint64)

    def first_duplicate(self) -> int | None:
        """The first ID whose text an earlier one has too. Only texts from outside can have one."""
        hashes = self._hashes
        ordered = np.sort(hashes)
        suspects = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
        texts = self.texts.take(suspects)
        again = suspects[pc.index_in(texts, texts).to_numpy() != np.arange(len(suspects))]
        return int(again[0]) if len(again) else None

    @cached_property
    def _hashes(self) -> Ids:
        return np.concatenate([np.zeros(0, np.uint64), *map(_hashes, self._pieces.arrays)])

    @cached_property
    def _runs(self) -> tuple[_Run, ...]:
        return self._known_runs or (_Run.of(0, self._hashes),)

    def _find(self, other: "KeyDictionary") -> Positions:
        ordered = distinct(other._hashes & ~_ID_BITS)
        ids = np.concatenate([run.ids_with(ordered) for run in self._runs])
        similar = self._pieces.take(ids)
        matches = pc.index_in(pa.chunked_array(other._pieces.arrays, similar.type), similar)
        # The last item is what a text with no match reads.
        found: Positions = np.append(ids, -1).take(matches.fill_null(-1).to_numpy())
        return found

    def _runs_with(self, hashes: Ids) -> tuple[_Run, ...]:
        kept, merged, size = list(self._runs), [_Run.of(len(self), hashes).entries], len(hashes)
        while kept and len(kept[-1].entries) < 2 * size:
            size += len(kept[-1].entries)
            merged.insert(0, kept.pop().entries)
        return (*kept, _Run(np.concatenate(merged)))


def first_uses(uses: Positions, count: int) -> Positions:
    """The rows, ascending, in which a value appears for the first time. Values are below ``count``."""
    rows = np.arange(len(uses))
    firsts = np.full(count, len(uses))
    np.minimum.at(firsts, uses, rows)
    return np.flatnonzero(firsts.take(uses) == rows)


def _hashes(texts: pa.Array) -> Ids:
    data, bounds = buffers(texts)
    return sum_strings(data, bounds[:-1], np.diff(bounds))
