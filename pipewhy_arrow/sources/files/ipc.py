"""Arrow IPC files and streams."""

from collections.abc import Iterator
from functools import partial
from typing import Final

import pyarrow as pa

from pipewhy_arrow.capture.stream import BATCH_ROWS, TableStream
from pipewhy_arrow.capture.types import replace_leaves
from pipewhy_arrow.sources.files.data_file import DataFile

_PART_BYTES: Final = 32 << 20
"""Each part reads the footer and the dictionaries again, so it should be worth that."""


def open_ipc(file: DataFile) -> TableStream:
    """Open either form, told by its first bytes. Every batch is validated before it is handed on."""
    with file.reading(), file.open() as handle:
        magic = handle.read(6)
        handle.seek(0)
        if magic.startswith(b"FEA1"):
            raise file.error("it is Feather version 1, which is not Arrow IPC", "Write it as version 2.")
        if magic != b"ARROW1":
            return TableStream(pa.ipc.open_stream(handle).schema, [partial(_read_stream, file)])
        reader = pa.ipc.open_file(handle)
        count = reader.num_record_batches
        step = max(1, count * _PART_BYTES // handle.size())
        parts = [
            partial(_read_file, file, range(count)[start : start + step]) for start in range(0, count, step)
        ]
        return TableStream(reader.schema, parts)


def _read_file(file: DataFile, indices: range) -> Iterator[pa.RecordBatch]:
    with file.reading(), file.open() as handle:
        reader = pa.ipc.open_file(handle)
        for index in indices:
            yield from _valid_slices(reader.get_batch(index))


def _read_stream(file: DataFile) -> Iterator[pa.RecordBatch]:
    with file.reading(), file.open() as handle:
        reader = pa.ipc.open_stream(handle)
        end_of_data = handle.tell()
        for batch in reader:
            end_of_data = handle.tell()
            yield from _valid_slices(batch)
        # pyarrow stops quietly both at the end marker and where the bytes run out.
        end = handle.tell()
        marker = handle.read_at(min(end - end_of_data, 8), max(end_of_data, end - 8))
        if marker not in (b"\xff\xff\xff\xff\0\0\0\0", b"\0\0\0\0"):
            raise file.error(
                "the stream has no end marker, so it may be truncated",
                "Wait for its writer to finish, and check that the writer closes the stream.",
            )
        if end < handle.size():
            raise file.error("more data follows the end of the stream", "Keep one stream in each file.")


def _valid_slices(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    batch.validate()
    for column in batch.columns:
        bare = replace_leaves(column.type, _without_range)
        (column if bare == column.type else column.view(bare)).validate(full=True)
    for start in range(0, batch.num_rows, BATCH_ROWS):
        yield batch.slice(start, BATCH_ROWS)


def _without_range(kind: pa.DataType) -> pa.DataType:
    """Real writers exceed a decimal's precision or a day's length. That is data, and safe to read."""
    if pa.types.is_decimal(kind) or pa.types.is_time(kind) or pa.types.is_date64(kind):
        return pa.binary(kind.byte_width)
    return kind
