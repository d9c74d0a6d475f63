"""A table as every source hands it over."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Final

import pyarrow as pa

from pipewhy_arrow.capture.workers import Feed
from pipewhy_arrow.schema.errors import InvalidTypeError, ReadError

BATCH_ROWS: Final = 65_536
"""Rows in a batch: enough to hide the cost of a numpy call, few enough to stay in cache."""

BATCH_BYTES: Final = 32 << 20
"""About the most that a batch should hold. One of wide or long rows has fewer of them."""

Part = Callable[[], Iterator[pa.RecordBatch]]
"""Starts to read one stretch of a table. It raises ``ReadError`` if the read fails."""

_MOST_BYTES: Final = 64 << 20


@dataclass(frozen=True)
class TableStream:
    """A table that has not been read yet.

    ``parts`` are in row order, and different threads may read different parts at once. Every
    batch has the columns of ``schema``, in that order. A column's layout may vary between batches
    (int32 and int64, plain and dictionary, the null type), but not its canonical type.

    ``row_hint`` is what the source expects, for progress and planning; it may be wrong.
    ``partition_columns`` are the columns by which the source itself is partitioned.
    """

    schema: pa.Schema
    parts: Sequence[Part]
    row_hint: int | None = None
    partition_columns: tuple[str, ...] = ()


def stream_of(data: object) -> TableStream:
    """Wrap a ``pyarrow.Table``, a ``RecordBatch`` or any table that has ``__arrow_c_stream__``.

    The last kind can be read only once; a second read raises ``ReadError``.

    >>> stream_of(pa.table({"id": [1, 2]})).row_hint
    2
    """
    if isinstance(data, pa.Table | pa.RecordBatch):
        batches = data.to_batches() if isinstance(data, pa.Table) else [data]
        return TableStream(data.schema, [lambda: iter(batches)], data.num_rows)
    try:
        reader = pa.RecordBatchReader.from_stream(data)
    except (TypeError, pa.ArrowInvalid) as error:
        raise InvalidTypeError(
            f"This {type(data).__name__} is not an Arrow table: {error}",
            "Pass a pyarrow Table or RecordBatch, or a table that has __arrow_c_stream__.",
        ) from error
    unread = [reader]

    def read() -> Iterator[pa.RecordBatch]:
        # A spent reader yields nothing, which would pass for an empty table.
        if not unread:
            raise ReadError("This Arrow stream was already read.", "Pass a new stream, or a pyarrow Table.")
        try:
            with unread.pop() as batches:
                yield from batches
        except (pa.ArrowException, OSError) as error:
            raise ReadError(f"The Arrow stream failed: {error}") from error

    return TableStream(reader.schema, [read])


@dataclass(frozen=True)
class Sample:
    """A table's first batches, and a ``stream`` that gives all its rows, once."""

    batches: list[pa.RecordBatch]
    whole: bool
    stream: TableStream


@contextmanager
def sampled(stream: TableStream, rows: int) -> Iterator[Sample]:
    """Read until there are more than ``rows`` rows or 64 MB. The read stays open until the context ends."""
    unstarted = list(reversed(stream.parts))

    def in_order() -> Feed[pa.RecordBatch]:
        while unstarted:
            yield from unstarted.pop()()

    with closing(in_order()) as batches:
        held, size, whole = [], 0, True
        for batch in batches:
            held.append(batch)
            rows -= batch.num_rows
            size += batch.get_total_buffer_size()
            if rows < 0 or size > _MOST_BYTES:
                whole = False
                break
        # The other parts go back to being parts, so that threads can share them.
        rest = unstarted[::-1]
        unstarted.clear()

        def resumed() -> Iterator[pa.RecordBatch]:
            yield from held
            yield from batches

        yield Sample(held, whole, replace(stream, parts=[resumed, *rest]))
