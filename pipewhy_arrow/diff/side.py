"""One side of a diff: a table whose batches can be read again, one at a time and in any order."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Final, TypeVar

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.layout import take
from pipewhy_arrow.capture.profiles import LOGICAL, STRICT, differ_by_zone, type_under
from pipewhy_arrow.capture.stream import BATCH_ROWS, TableStream
from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.capture.workers import Feed, consume
from pipewhy_arrow.kernels.mix import Indices
from pipewhy_arrow.schema.arguments import one_batch

T = TypeVar("T")

Read = Callable[[Sequence[str]], pa.RecordBatch]
"""Reads the named columns of one batch. Any thread may call it, at any time."""


@dataclass(frozen=True)
class KnownRead:
    """A read that is equal to another only if both give the same rows, so that neither need be run."""

    read: Read = field(compare=False)
    identity: object

    def __call__(self, names: Sequence[str]) -> pa.RecordBatch:
        return self.read(names)


_CELLS_PER_READ: Final = 200_000
"""What a read counts for, in deciding when threads are worth starting."""


@dataclass(frozen=True, eq=False)
class Side:
    """There is at least one read, and ``sizes`` has the rows of each. Layouts may differ from ``schema``.

    ``profile`` says which values are equal. Both sides of a diff have the same one.
    """

    schema: pa.Schema
    reads: Sequence[Read]
    sizes: Sequence[int]
    profile: str = STRICT

    @cached_property
    def starts(self) -> Indices:
        """The position of each batch's first row, and then the number of rows."""
        return np.cumsum([0, *self.sizes])

    @property
    def row_count(self) -> int:
        return int(self.starts[-1])

    def type_of(self, name: str) -> str:
        """What the profile calls a column's type."""
        return type_under(self.profile, canonical_type(self.schema.field(name).type))

    def each(self, names: Sequence[str], work: Callable[[pa.RecordBatch, int], T]) -> list[T]:
        """Call ``work`` with these columns of every batch, and the position of its first row."""
        return in_threads(lambda i: work(self.reads[i](names), int(self.starts[i])), range(len(self.reads)))

    def stream(self) -> TableStream:
        """The same rows, to be fingerprinted."""

        def part(read: Read) -> Iterator[pa.RecordBatch]:
            yield read(self.schema.names).select(self.schema.names)

        return TableStream(self.schema, [partial(part, read) for read in self.reads], self.row_count)

    def fetch(self, rows: Indices, names: Sequence[str]) -> dict[str, pa.Array]:
        """These columns of the rows at some positions, in that order. Other batches are not read."""
        order = rows.argsort(kind="stable")
        ascending = rows.take(order)
        bounds = ascending.searchsorted(self.starts)

        def part(i: int) -> pa.RecordBatch:
            return picked(self.reads[i](names), ascending[bounds[i] : bounds[i + 1]] - self.starts[i])

        parts = in_threads(part, np.flatnonzero(np.diff(bounds)).tolist() or [0])
        columns = {name: self._joined(name, [each[name] for each in parts]) for name in names}
        if (ascending == rows).all():
            return columns
        back = pa.array(order.argsort())
        return {name: take(column, back) for name, column in columns.items()}

    def without(self, names: Collection[str]) -> "Side":
        """The same rows, less some columns."""
        return replace(self, schema=pa.schema(each for each in self.schema if each.name not in names))

    def less(self, rows: Indices) -> "Side":
        """The other rows than those at some positions."""
        gone, reads, sizes = np.sort(rows), list(self.reads), list(self.sizes)
        bounds = gone.searchsorted(self.starts)
        for i in np.flatnonzero(np.diff(bounds)).tolist():
            kept = np.delete(np.arange(sizes[i]), gone[bounds[i] : bounds[i + 1]] - self.starts[i])
            reads[i], sizes[i] = partial(_some, reads[i], kept), len(kept)
        return replace(self, reads=reads, sizes=sizes)

    def emptied(self) -> "Side":
        """The same columns, with no rows."""
        batch = picked(self.reads[0](self.schema.names), np.zeros(0, np.int64))
        return replace(self, reads=[batch.select], sizes=[0])

    def renamed(self, names: Mapping[str, str]) -> "Side":
        """The same rows, with a new name for some columns."""
        stored = {new: old for old, new in names.items()}

        def read(inner: Read, wanted: Sequence[str]) -> pa.RecordBatch:
            batch = inner([stored.get(name, name) for name in wanted])
            return batch.rename_columns([names.get(name, name) for name in batch.schema.names])

        schema = pa.schema(each.with_name(names.get(each.name, each.name)) for each in self.schema)
        return Side(schema, [partial(read, inner) for inner in self.reads], self.sizes, self.profile)

    def converted(
        self, types: Mapping[str, pa.DataType], convert: Callable[[str, pa.Array], pa.Array]
    ) -> "Side":
        """The same rows, with some columns in other types. ``convert`` is given a name and its values."""
        if not types:
            return self

        def read(inner: Read, names: Sequence[str]) -> pa.RecordBatch:
            batch = inner(names)
            if types.keys().isdisjoint(names):
                return batch
            return pa.record_batch({n: convert(n, batch[n]) if n in types else batch[n] for n in names})

        schema = pa.schema(each.with_type(types.get(each.name, each.type)) for each in self.schema)
        return replace(self, schema=schema, reads=[partial(read, inner) for inner in self.reads])

    def _joined(self, name: str, chunks: list[pa.Array]) -> pa.Array:
        if pa.types.is_null(chunks[0].type) or any(chunk.type != chunks[0].type for chunk in chunks):
            t = self.schema.field(name).type
            chunks = [chunk if chunk.type == t else chunk.cast(t) for chunk in chunks]
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def _some(read: Read, rows: Indices, names: Sequence[str]) -> pa.RecordBatch:
    return picked(read(names), rows)


def side_of(table: pa.Table) -> Side:
    """A table in memory, whose column names are unique."""
    batches = table.to_batches(BATCH_ROWS) or [one_batch(table)]
    return Side(table.schema, [batch.select for batch in batches], [batch.num_rows for batch in batches])


def zoned_on_one_side(before: Side, after: Side) -> list[str]:
    """The columns that cannot be compared by value, since only one side says which zone it means."""
    if after.profile != LOGICAL:
        return []
    shared = filter(set(before.schema.names).__contains__, after.schema.names)
    return [name for name in shared if differ_by_zone(before.type_of(name), after.type_of(name))]


def other_case(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """The new name of each column that differs only in case, where only one column on each side could.

    >>> other_case(["id", "n", "ab", "aB"], ["ID", "n", "AB"])
    {'id': 'ID'}
    """
    went, came = [name for name in old if name not in new], [name for name in new if name not in old]
    counts, spelled = Counter(map(str.casefold, went + came)), {name.casefold(): name for name in came}
    return {n: spelled[n.casefold()] for n in went if n.casefold() in spelled and counts[n.casefold()] == 2}


def picked(batch: pa.RecordBatch, rows: Indices) -> pa.RecordBatch:
    """Some rows of a batch of any layout."""
    indices = pa.array(rows)
    return pa.record_batch([take(column, indices) for column in batch.columns], batch.schema.names)


def in_threads(work: Callable[[int], T], numbers: Sequence[int]) -> list[T]:
    """What ``work`` returns for the number of each batch, in order."""
    if len(numbers) < 2:
        return [work(number) for number in numbers]
    results: dict[int, T] = {}

    def feed() -> Feed[int]:
        yield from numbers

    consume([feed()], lambda number: results.update({number: work(number)}), lambda _: _CELLS_PER_READ)
    return [results[number] for number in numbers]
