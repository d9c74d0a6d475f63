"""Sum a table's rows into a sketch, as fixtures/fingerprints/README.md defines it, and find repeated keys."""

import threading
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.cells import NULL_CELL
from pipewhy_arrow.capture.layout import decoded
from pipewhy_arrow.capture.ranges import Ranges, RangeSummer
from pipewhy_arrow.capture.totals import HashedRows
from pipewhy_arrow.capture.types import value_type
from pipewhy_arrow.kernels import iblt
from pipewhy_arrow.kernels.mix import Words
from pipewhy_arrow.kernels.multisets import repeats

SKETCH_ID: Final = "pipewhy-iblt-v1"
"""Names the sketch. The cells that it gives for a table never change."""

CHECKED_ROWS: Final = 8_000_000
"""Keys are checked for repeats up to this many rows, at eight bytes each."""

LISTED_REPEATS: Final = 16_384


@dataclass(frozen=True, eq=False)
class Repeats:
    """How many keys have several rows, and the words of up to ``LISTED_REPEATS`` of them."""

    keys: int
    words: Words


@dataclass(frozen=True, eq=False)
class Sketch:
    """``cells`` of parts of a table add up to those of the whole. ``repeats`` is None if unchecked."""

    cells: Words
    repeats: Repeats | None = None
    unsigned: bool = False
    """Its key is one uint64 column, so that a word with the top bit set is not negative."""
    ranges: tuple[Ranges, ...] = ()
    """They tell of the old rows where too many new ones came for the cells to."""


def key_words(hashed: HashedRows) -> Words:
    """Each row's key if that is one integer, else the top 48 bits of the key's hash, or of the row's."""
    if hashed.integer_key is None:
        return (hashed.rows if hashed.keys is None else hashed.keys) >> np.uint64(iblt.SPARE_BITS)
    column = decoded(hashed.batch.column(hashed.integer_key))
    if column.null_count == len(column):
        return np.full(len(column), NULL_CELL)
    words: Words = (column.fill_null(0) if column.null_count else column).to_numpy().astype(np.uint64)
    if column.null_count:
        words[column.is_null().to_numpy(zero_copy_only=False)] = NULL_CELL
    return words


class RepeatFinder:
    """Collects keys from any thread. Past ``CHECKED_ROWS`` it lets go of them."""

    def __init__(self, row_hint: int | None) -> None:
        self._lock = threading.Lock()
        self._count = 0
        self._shift = np.uint64(0)
        # Memory that is never written to costs nothing.
        self._keys = np.empty(CHECKED_ROWS, np.uint64) if (row_hint or 0) <= CHECKED_ROWS else None

    def add(self, hashed: HashedRows) -> None:
        if hashed.keys is None or self._keys is None:
            return
        # Among millions of keys, 48 bits would collide, so the whole hash is compared.
        keys = key_words(hashed) if hashed.integer_key else hashed.keys
        with self._lock:
            self._shift = np.uint64(0 if hashed.integer_key else iblt.SPARE_BITS)
            start, self._count = self._count, self._count + len(keys)
            if self._count > CHECKED_ROWS:
                self._keys = None
            elif self._keys is not None:
                self._keys[start : self._count] = keys

    def result(self) -> Repeats | None:
        if self._keys is None:
            return None
        words = repeats(self._keys[: self._count], overwrite=True).values
        return Repeats(len(words), words[:LISTED_REPEATS] >> self._shift)


class Sketcher:
    """Sums rows from any thread. It only holds the first ``deferred_rows``, in case no sketch is wanted."""

    def __init__(self, deferred_rows: int = 0, ranges: RangeSummer | None = None) -> None:
        self._ranges = ranges
        self._lock = threading.Lock()
        self._to_defer = deferred_rows
        self._deferred: list[tuple[Words, Words]] = []
        self._by_thread: dict[int, Words] = {}
        self._unsigned = False

    def add(self, hashed: HashedRows) -> None:
        if self._ranges:
            self._ranges.add(hashed)
        items = key_words(hashed), hashed.rows
        with self._lock:
            if hashed.integer_key:
                self._unsigned |= value_type(hashed.batch.column(hashed.integer_key).type) == pa.uint64()
            self._to_defer -= len(hashed.rows)
            if self._to_defer >= 0:
                self._deferred.append(items)
                return
            if (cells := self._by_thread.get(threading.get_ident())) is None:
                cells = self._by_thread[threading.get_ident()] = iblt.empty()
        iblt.insert(cells, *items)

    def result(self, repeated: Repeats | None = None) -> Sketch:
        cells = sum(self._by_thread.values(), iblt.empty())
        for items in self._deferred:
            iblt.insert(cells, *items)
        return Sketch(cells, repeated, self._unsigned, self._ranges.result() if self._ranges else ())
