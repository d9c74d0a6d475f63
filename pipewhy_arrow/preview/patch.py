"""A large result, held as its stored table less some rows and with some more. ``runs`` uses it.

Most edits leave most rows as they are. Each batch is looked up by hash as DuckDB gives it, and only the
rows that the table lacks stay in memory. The hashes are kept, so that the diff need not read either side.
"""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.types import TEXT_IDS, canonical_type
from pipewhy_arrow.capture.workers import Feed, consume
from pipewhy_arrow.diff.row_diff import Matching, hash_rows
from pipewhy_arrow.diff.side import Side, picked, side_of
from pipewhy_arrow.kernels.lookup import HashIndex
from pipewhy_arrow.kernels.mix import Indices, Words
from pipewhy_arrow.kernels.multisets import unmatched, without
from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.errors import NotReplayableError


@dataclass(frozen=True, eq=False)
class Base:
    """A stored table that results are held against."""

    side: Side
    key: Sequence[str]

    @cached_property
    def hashes(self) -> tuple[Words, Words]:
        """Of each row, and of its key."""
        return hash_rows(self.side, self.side.schema.names, self.key)

    def fits(self, schema: pa.Schema) -> bool:
        """Whether a result has the same columns, so that a stored row can stand for one of its own."""
        own = self.side.schema
        return own.names == schema.names and all(map(_holds_alike, own.types, schema.types))

    def patch(self, schema: pa.Schema, batches: Iterator[pa.RecordBatch], most: int) -> "Patch":
        """Of a result that ``fits``. It may hold up to ``most`` bytes."""
        rows, _ = self.hashes
        index = HashIndex(rows)
        given, more = self._looked_up(index, batches, most)
        # The index has one place for all equal rows, so they are counted there, and then paired off.
        firsts, stored = index.find(rows.take(index.repeats)), np.ones(len(rows), given.dtype)
        np.add.at(stored, firsts, 1)
        stored[index.repeats] = 0
        uneven = stored != given
        places = np.flatnonzero(uneven)
        uneven[index.repeats] = uneven.take(firsts)
        old, new = np.flatnonzero(uneven), places.repeat(given.take(places))
        gone, copies = unmatched(rows.take(old), rows.take(new))
        if len(copies):
            more.append(pa.record_batch(self.side.fetch(new.take(copies), schema.names)))
        return Patch(self, old.take(gone), self._side_of(schema, more))

    def _looked_up(
        self, index: HashIndex, batches: Iterator[pa.RecordBatch], most: int
    ) -> tuple[Indices, list[pa.RecordBatch]]:
        """How often each stored row is given, and the rows that the table lacks."""
        given, lock = np.zeros(self.side.row_count, np.int64), threading.Lock()
        more: dict[int, pa.RecordBatch] = {}

        def feed() -> Feed[tuple[int, pa.RecordBatch]]:
            yield from enumerate(batches)

        def work(item: tuple[int, pa.RecordBatch]) -> None:
            nonlocal most
            number, batch = item
            places = index.find(hash_rows(self._side_of(batch.schema, [batch]), batch.schema.names, ())[0])
            lacking = np.flatnonzero(places < 0)
            more[number] = batch if len(lacking) == len(places) else picked(batch, lacking)
            with lock:
                np.add.at(given, without(places, lacking), 1)
                if (most := most - more[number].get_total_buffer_size()) < 0:
                    raise NotReplayableError(ReplayReason.OUT_OF_MEMORY)

        consume([feed()], work, lambda item: item[1].num_rows * item[1].num_columns)
        return given, [more[number] for number in sorted(more) if more[number].num_rows]

    def _side_of(self, schema: pa.Schema, batches: Sequence[pa.RecordBatch]) -> Side:
        if not batches:
            return replace(side_of(schema.empty_table()), profile=self.side.profile)
        sizes = [batch.num_rows for batch in batches]
        return Side(schema, [batch.select for batch in batches], sizes, self.side.profile)


@dataclass(frozen=True, eq=False)
class Patch:
    """A result: the rows of ``base`` but those at the positions ``gone``, and then those that ``came``."""

    base: Base
    gone: Indices
    came: Side

    @cached_property
    def side(self) -> Side:
        sides = self.base.side.less(self.gone), self.came
        parts = [each for side in sides for each in zip(side.reads, side.sizes, strict=True)]
        reads, sizes = zip(*([each for each in parts if each[1]] or parts[-1:]), strict=True)
        return Side(self.came.schema, reads, sizes)

    def matching(self, old: "Patch | None") -> Matching:
        """Against another patch of the same table, or else against the table."""
        rows, keys = self._hashes()
        if old:
            old_rows, old_keys = old._hashes()
            return Matching(old_keys, keys, *unmatched(old_rows, rows))
        came = np.arange(len(rows) - self.came.row_count, len(rows))
        return Matching(self.base.hashes[1], keys, self.gone, came)

    def _hashes(self) -> tuple[Words, Words]:
        own = hash_rows(self.came, self.came.schema.names, self.base.key)

        def joined(kind: int) -> Words:
            return np.concatenate([np.delete(self.base.hashes[kind], self.gone), own[kind]])

        rows = joined(0)
        return rows, joined(1) if self.base.key else rows


def _holds_alike(one: pa.DataType, other: pa.DataType) -> bool:
    """Whether two types are one, or differ only in the room that they give a number or a text."""
    plain = all(
        pa.types.is_integer(each) or pa.types.is_decimal(each) or each.id in TEXT_IDS for each in (one, other)
    )
    return bool(one == other) or (plain and canonical_type(one) == canonical_type(other))
