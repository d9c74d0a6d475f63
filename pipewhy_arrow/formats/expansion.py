"""How large an Arrow or Parquet file will be in memory, found without making it so."""

import struct
from collections.abc import Iterator
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_DICTIONARY_BATCH: Final = 2
_RECORD_BATCH: Final = 3
_VALUE_BYTES: Final = 8


def ipc_bytes(data: pa.Buffer) -> int:
    """The decompressed buffers of an IPC file or stream, and a byte for each value, as some have no buffer.

    pyarrow tells neither before it has allocated them. Raises ``pyarrow.ArrowException`` or ``OSError``.
    """
    try:
        return sum(map(_message_bytes, _messages(data)))
    except (struct.error, EOFError, IndexError, OverflowError) as error:
        raise pa.ArrowInvalid("its batches are not where it says") from error


def parquet_bytes(data: pa.Buffer, enough: int) -> int:
    """The decoded size of a Parquet file, or a bound on it that is on the same side of ``enough``.

    The footer gives the size of the pages. A page may name one long text many times, so where that
    could matter the texts are measured.
    """
    import pyarrow.parquet as pq

    footer = pq.read_metadata(pa.BufferReader(data))
    size, at_worst = 0, 0
    texts: dict[int, bool] = {}
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for at in range(group.num_columns):
            chunk = group.column(at)
            values, pages = abs(chunk.num_values), abs(chunk.total_uncompressed_size)
            size += pages + values * max(_VALUE_BYTES, footer.schema.column(at).length)
            if chunk.physical_type == "BYTE_ARRAY":
                at_worst += values * pages
                texts[at] = texts.get(at, False) or any(name.startswith("DELTA") for name in chunk.encodings)
    if size > enough or size + at_worst <= enough:
        return size
    for at, is_delta in texts.items():
        # pyarrow cannot read a delta encoding as a dictionary, so it gets a few rows at a time.
        file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=None if is_delta else [at])
        groups = range(footer.num_row_groups)
        for batch in file.reader.iter_batches(64 if is_delta else 1 << 16, groups, [at], False):
            size += flat_bytes(batch[0])
            if size > enough:
                return size
    return size


def flat_bytes(values: pa.Array) -> int:
    """The size of an array once each value that it holds by reference is written out."""
    return int(_sizes(values).sum())


def _sizes(values: pa.Array) -> Any:
    """The bytes of each value, as floats, which do not wrap around."""
    kind = values.type
    if isinstance(values, pa.ExtensionArray):
        return _sizes(values.storage)
    if pa.types.is_dictionary(kind):
        places = values.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        return np.append(_sizes(values.dictionary), 0)[places]
    if pa.types.is_run_end_encoded(kind):
        rows = np.arange(values.offset, values.offset + len(values))
        return _sizes(values.values)[np.searchsorted(values.run_ends.to_numpy(), rows, "right")]
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_map(kind):
        if not len(values):
            return np.zeros(0)
        return np.diff(np.append(0, _sizes(values.values).cumsum())[values.offsets.to_numpy()])
    if pa.types.is_struct(kind):
        return sum(map(_sizes, values.flatten()), np.zeros(len(values)))
    if pa.types.is_string_view(kind) or pa.types.is_binary_view(kind):
        views = np.frombuffer(values.buffers()[1] or b"", np.uint32, 4 * len(values), 16 * values.offset)
        return views[::4] * values.is_valid().to_numpy(zero_copy_only=False).astype(float)
    if kind in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        return pc.binary_length(values).fill_null(0).to_numpy().astype(float)
    return np.full(len(values), values.get_total_buffer_size() / max(len(values), 1))


def _messages(data: pa.Buffer) -> Iterator[pa.ipc.Message]:
    if data[:6].to_pybytes() != b"ARROW1":
        yield from pa.ipc.MessageReader.open_stream(data)
        return
    pa.ipc.open_file(data)  # Verifies the footer.
    (length,) = struct.unpack_from("<i", data, data.size - 10)
    footer = _Table(data[data.size - 10 - length :].to_pybytes())
    # Fields 2 and 3 list the dictionaries and the batches, and may list one many times.
    for start, _, _ in (*footer.structs(2, "<qqq"), *footer.structs(3, "<qqq")):
        yield pa.ipc.read_message(data.slice(start))


def _message_bytes(message: pa.ipc.Message) -> int:
    metadata = message.metadata.to_pybytes()
    root = _Table(metadata)
    kind = metadata[at] if (at := root.field(1)) else 0
    if kind not in (_DICTIONARY_BATCH, _RECORD_BATCH):
        return 0
    batch = root.table(2) if kind == _RECORD_BATCH else root.table(2).table(1)
    size: int = sum(abs(length) for length, _ in batch.structs(1, "<qq"))
    is_compressed = batch.field(3) or b"ARROW:experimental_compression" in metadata
    for start, length in batch.structs(2, "<qq"):
        # A compressed buffer starts with its plain size, or with -1 if it was left as it is.
        plain = struct.unpack_from("<q", message.body or b"", start)[0] if is_compressed and length else 0
        size += max(plain, length, 0)
    return size


class _Table:
    """A FlatBuffers table, by the offset that is stored at ``at``. Fields go by their place in the schema."""

    def __init__(self, data: bytes, at: int = 0) -> None:
        self._data = data
        self._start = self._follow(at)

    def field(self, number: int) -> int:
        """Where a field is, or 0 if it is absent."""
        layout = self._start - self._number("<i", self._start)
        slot = 4 + 2 * number
        offset = self._number("<H", layout + slot) if slot < self._number("<H", layout) else 0
        return offset and self._start + offset

    def table(self, number: int) -> "_Table":
        return _Table(self._data, self.field(number))

    def structs(self, number: int, form: str) -> Iterator[tuple[Any, ...]]:
        if at := self.field(number):
            start = self._follow(at) + 4
            end = start + self._number("<I", start - 4) * struct.calcsize(form)
            yield from struct.iter_unpack(form, self._data[start:end])

    def _follow(self, at: int) -> int:
        return at + self._number("<I", at)

    def _number(self, form: str, at: int) -> int:
        return int(struct.unpack_from(form, self._data, at)[0])
