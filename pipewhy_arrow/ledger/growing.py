"""Append rows to an Arrow table without copying the rows that it has. ``Draft`` does so for large tables.

Each buffer has room to spare, and a batch sees only its filled part. Later rows go beyond that part,
so a batch that was handed out keeps its values.
"""

import numpy as np
import numpy.typing as npt
import pyarrow as pa


class GrowingTable:
    """``batch`` has all the rows so far. The columns may be of fixed width, text, or lists of those."""

    def __init__(self, rows: pa.RecordBatch) -> None:
        self._columns = [_Column(field.type) for field in rows.schema]
        self.extend(rows)

    def extend(self, rows: pa.RecordBatch) -> None:
        # If this fails half way, no caller's table is ``batch`` any more, so none extends it again.
        self.batch: pa.RecordBatch | None = None
        arrays = [column.extend(values) for column, values in zip(self._columns, rows.columns, strict=True)]
        self.batch = pa.RecordBatch.from_arrays(arrays, schema=rows.schema)


class _Bytes:
    def __init__(self) -> None:
        self._room = np.empty(0, np.uint8)
        self.size = 0

    def write(self, start: int, data: npt.NDArray[np.uint8]) -> pa.Buffer:
        """Put ``data`` at ``start``, and return all up to its end."""
        self.size = start + len(data)
        if self.size > len(self._room):
            filled, self._room = self._room[:start], np.empty(2 * self.size, np.uint8)
            self._room[:start] = filled
        self._room[start : self.size] = data
        return pa.py_buffer(self._room[: self.size])

    def extend(self, source: pa.Buffer | None, start: int, end: int) -> pa.Buffer:
        return self.write(self.size, np.frombuffer(source or b"", np.uint8)[start:end])

    def write_bits(self, start: int, flags: pa.BooleanArray) -> pa.Buffer:
        """As ``write``, in bits."""
        whole, more = divmod(start, 8)
        kept = np.unpackbits(self._room[whole : whole + 1], count=more, bitorder="little")
        bits = np.concatenate([kept, flags.to_numpy(zero_copy_only=False)])
        return self.write(whole, np.packbits(bits, bitorder="little"))


class _Column:
    def __init__(self, data_type: pa.DataType) -> None:
        self._valid, self._offsets, self._data = _Bytes(), _Bytes(), _Bytes()
        self._items = _Column(data_type.value_type) if pa.types.is_list(data_type) else None
        self._length = self._nulls = 0

    def extend(self, values: pa.Array) -> pa.Array:
        valid, children = self._valid.write_bits(self._length, values.is_valid()), None
        if self._items:
            offsets, start, end = self._extend_offsets(values, self._items._length)
            buffers, children = [offsets], [self._items.extend(values.values[start:end])]
        elif pa.types.is_string(values.type):
            offsets, start, end = self._extend_offsets(values, self._data.size)
            buffers = [offsets, self._data.extend(values.buffers()[2], start, end)]
        elif pa.types.is_boolean(values.type):
            buffers = [self._data.write_bits(self._length, values.fill_null(False))]
        else:
            start, end = (values.type.byte_width * at for at in (values.offset, values.offset + len(values)))
            buffers = [self._data.extend(values.buffers()[1], start, end)]
        self._length, self._nulls = self._length + len(values), self._nulls + values.null_count
        buffers.insert(0, valid if self._nulls else None)
        return pa.Array.from_buffers(values.type, self._length, buffers, self._nulls, children=children)

    def _extend_offsets(self, values: pa.Array, filled: int) -> tuple[pa.Buffer, int, int]:
        """All the offsets, and the range of its own bytes or items that ``values`` uses."""
        own = np.zeros(1, np.int64)
        if len(values):
            own = np.frombuffer(values.buffers()[1], np.int32, len(values) + 1, 4 * values.offset).astype(int)
        # Arrow's cast raises where an offset overflows.
        moved = pa.array(own - own[0] + filled).cast(pa.int32()).to_numpy()
        return self._offsets.write(4 * self._length, moved.view(np.uint8)), int(own[0]), int(own[-1])
