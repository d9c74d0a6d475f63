"""Arrow arrays in plainer layouts, and their buffers as numpy arrays."""

from typing import Any, Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.capture.types import LIST_IDS
from pipewhy_arrow.kernels.mix import Indices

_NO_ROW: Final = -1


def items(array: pa.Array, dtype: npt.DTypeLike, buffer: int = 1, extra: int = 0) -> npt.NDArray[Any]:
    """A view of one item per row, and ``extra`` more. Those under a null hold anything.

    The view is of the source's memory, so it must not be written to.
    """
    dtype = np.dtype(dtype)
    if not len(array):
        return np.zeros(extra, dtype)
    return np.frombuffer(array.buffers()[buffer], dtype, len(array) + extra, array.offset * dtype.itemsize)


def integers(array: pa.Array) -> npt.NDArray[np.integer[Any]]:
    """A view of an integer or temporal array's numbers."""
    kind = "u" if pa.types.is_unsigned_integer(array.type) else "i"
    return items(array, f"{kind}{array.type.byte_width}")


def bits(array: pa.Array, buffer: int) -> npt.NDArray[np.bool_]:
    """One of the array's bitmaps, unpacked."""
    skipped, first = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8, offset=skipped)
    return np.unpackbits(packed, count=first + len(array), bitorder="little")[first:].view(np.bool_)


def null_rows(array: pa.Array) -> Indices:
    """The rows that the validity bitmap marks as null. Run-end and union arrays have no such bitmap."""
    return np.flatnonzero(~bits(array, 0)) if array.null_count else np.zeros(0, np.int64)


def ranges(array: pa.Array, nulls: Indices) -> tuple[Indices, Indices]:
    """Where each string or list starts, and its length. A null is empty, whatever lies under it."""
    t = array.type
    if pa.types.is_fixed_size_binary(t) or pa.types.is_fixed_size_list(t):
        size = t.list_size if pa.types.is_fixed_size_list(t) else t.byte_width
        starts = np.arange(array.offset, array.offset + len(array), dtype=np.int64) * size
        lengths = np.full(len(array), size, np.int64)
    elif pa.types.is_list_view(t) or pa.types.is_large_list_view(t):
        dtype = np.int32 if pa.types.is_list_view(t) else np.int64
        starts, lengths = (items(array, dtype, buffer).astype(np.int64) for buffer in (1, 2))
    else:
        is_large = pa.types.is_large_string(t) or pa.types.is_large_binary(t) or pa.types.is_large_list(t)
        offsets = items(array, np.int64 if is_large else np.int32, extra=1).astype(np.int64, copy=False)
        starts, lengths = offsets[:-1], offsets[1:] - offsets[:-1]
    lengths[nulls] = 0
    return starts, lengths


def without_dictionaries(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Decode dictionaries at any depth, since an Arrow IPC file cannot replace one between batches.

    Values, names and metadata stay as they are. An extension type that holds a dictionary gives
    way to its storage, and runs inside a dictionary are expanded. The resulting schema depends
    only on the batch's schema.

    >>> without_dictionaries(pa.record_batch({"a": pa.array(["x"]).dictionary_encode()})).schema
    a: string
    """
    if not any(_has_dictionary(t) for t in batch.schema.types):
        return batch
    columns = [_without_dictionaries(column) for column in batch.columns]
    fields = [_retyped(field, column) for field, column in zip(batch.schema, columns, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields, batch.schema.metadata))


def decoded(array: pa.Array) -> pa.Array:
    """Remove an array's outer dictionary, run-end and extension wrappers."""
    if isinstance(array, pa.ExtensionArray):
        return decoded(array.storage)
    if pa.types.is_dictionary(array.type):
        return take(decoded(array.dictionary), array.indices)
    if pa.types.is_run_end_encoded(array.type):
        return decoded(_take(array, np.arange(len(array))))
    return array


def take(values: pa.Array, indices: pa.Array) -> pa.Array:
    """The values at valid ``indices``, from any layout. A null index gives a null.

    pyarrow's own ``take`` refuses runs and views, at any depth. Here the type stays as it is,
    except that runs are expanded, and an extension type that holds runs gives way to its storage.

    >>> take(pa.array([["a"], ["b"]], pa.list_(pa.string_view())), pa.array([1, None])).to_pylist()
    [['b'], None]
    """
    rows = integers(indices).astype(np.int64)
    rows[null_rows(indices)] = _NO_ROW
    return _take(values, rows)


def _take(array: pa.Array, rows: Indices) -> pa.Array:
    t = array.type
    if isinstance(t, pa.BaseExtensionType):
        storage = _take(array.storage, rows)
        return t.wrap_array(storage) if storage.type == t.storage_type else storage
    if pa.types.is_run_end_encoded(t):
        runs = np.searchsorted(integers(array.run_ends), rows + array.offset, "right")
        return _take(array.values, np.where(rows == _NO_ROW, _NO_ROW, runs))
    if pa.types.is_union(t):
        return _take_union(array, rows)
    if pa.types.is_struct(t):
        children = [_take(array.field(i), rows) for i in range(t.num_fields)]
        return _struct(t, children, _take_validity(array, rows))
    if t.id in LIST_IDS or pa.types.is_map(t):
        return _take_lists(array, rows)
    indices = pa.array(rows, mask=rows == _NO_ROW)
    if pa.types.is_string_view(t) or pa.types.is_binary_view(t):
        validity, views, *data = array.buffers()
        fixed = pa.Array.from_buffers(pa.binary(16), len(array), [validity, views], offset=array.offset)
        return pa.Array.from_buffers(t, len(rows), [*fixed.take(indices).buffers(), *data])
    return array.take(indices)


def _pick(numbers: npt.NDArray[Any], rows: Indices, missing: int) -> npt.NDArray[Any]:
    picked = np.full(len(rows), missing, numbers.dtype)
    present = rows != _NO_ROW
    picked[present] = numbers[rows[present]]
    return picked


def _validity(array: pa.Array) -> npt.NDArray[np.bool_]:
    return bits(array, 0) if array.null_count else np.ones(len(array), np.bool_)


def _take_validity(array: pa.Array, rows: Indices) -> npt.NDArray[np.bool_]:
    return _pick(_validity(array), rows, False)


def _bitmap(valid: npt.NDArray[np.bool_]) -> pa.Buffer | None:
    return None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))


def _take_lists(array: pa.Array, rows: Indices) -> pa.Array:
    t = array.type
    valid = _take_validity(array, rows)
    starts, lengths = (_pick(numbers, rows, 0) for numbers in ranges(array, null_rows(array)))
    if pa.types.is_fixed_size_list(t):
        # A null has its full share of items too.
        item_rows = np.where(valid[:, None], starts[:, None] + np.arange(t.list_size), _NO_ROW).ravel()
        own = []
    else:
        offsets = np.concatenate([[0], lengths.cumsum()])
        item_rows = np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)
        is_large = pa.types.is_large_list(t) or pa.types.is_large_list_view(t)
        own = [
            pa.array(numbers).cast(pa.int64() if is_large else pa.int32()).buffers()[1]
            for numbers in (offsets, lengths)[: t.num_buffers - 1]
        ]
    values = _take(array.values, item_rows)
    return pa.Array.from_buffers(_holding(t, values), len(rows), [_bitmap(valid), *own], children=[values])


def _take_union(array: pa.UnionArray, rows: Indices) -> pa.Array:
    t = array.type
    # A union has no nulls of its own, so a missing row is a null of its first member.
    codes = _pick(items(array, np.int8), rows, next(iter(t.type_codes), 0))
    if t.mode == "sparse":
        return _union(t, [_take(array.field(i), rows) for i in range(t.num_fields)], codes)
    offsets = _pick(items(array, np.int32, 2), rows, _NO_ROW)
    children = []
    for i, code in enumerate(t.type_codes):
        chosen = np.flatnonzero(codes == code)
        children.append(_take(array.field(i), offsets[chosen].astype(np.int64)))
        offsets[chosen] = np.arange(len(chosen))
    return _union(t, children, codes, offsets)


def _has_dictionary(t: pa.DataType) -> bool:
    if isinstance(t, pa.BaseExtensionType):
        return _has_dictionary(t.storage_type)
    return pa.types.is_dictionary(t) or any(_has_dictionary(t.field(i).type) for i in range(t.num_fields))


def _without_dictionaries(array: pa.Array) -> pa.Array:
    t = array.type
    if not _has_dictionary(t):
        return array
    if isinstance(t, pa.BaseExtensionType):
        return _without_dictionaries(array.storage)
    if pa.types.is_dictionary(t):
        return take(_without_dictionaries(array.dictionary), array.indices)
    if pa.types.is_struct(t) or pa.types.is_union(t):
        fields = [_without_dictionaries(array.field(i)) for i in range(t.num_fields)]
        if pa.types.is_struct(t):
            return _struct(t, fields, _validity(array))
        offsets = [items(array, np.int32, 2)] if t.mode == "dense" else []
        return _union(t, fields, items(array, np.int8), *offsets)
    values = _without_dictionaries(array.values)
    children = [array.run_ends, values] if pa.types.is_run_end_encoded(t) else [values]
    own = array.buffers()[: t.num_buffers]
    return pa.Array.from_buffers(_holding(t, values), len(array), own, offset=array.offset, children=children)


def _struct(like: pa.StructType, children: list[pa.Array], valid: npt.NDArray[np.bool_]) -> pa.Array:
    t = pa.struct(map(_retyped, like, children))
    return pa.Array.from_buffers(t, len(valid), [_bitmap(valid)], children=children)


def _union(like: pa.UnionType, children: list[pa.Array], *own: npt.NDArray[Any]) -> pa.Array:
    """``own`` are the type codes and, for a dense union, the offsets."""
    t = pa.union(list(map(_retyped, like, children)), like.mode, like.type_codes)
    return pa.Array.from_buffers(t, len(own[0]), [None, *map(pa.py_buffer, own)], children=children)


def _holding(t: pa.DataType, values: pa.Array) -> pa.DataType:
    """The list, map or run-end type like ``t`` that holds these values."""
    if pa.types.is_run_end_encoded(t):
        return pa.run_end_encoded(t.run_end_type, values.type)
    if pa.types.is_map(t):
        return pa.map_(values.type.field(0).with_nullable(False), values.type.field(1), t.keys_sorted)
    field = _retyped(t.value_field, values)
    if pa.types.is_fixed_size_list(t):
        return pa.list_(field, t.list_size)
    if pa.types.is_list_view(t):
        return pa.list_view(field)
    if pa.types.is_large_list_view(t):
        return pa.large_list_view(field)
    return pa.large_list(field) if pa.types.is_large_list(t) else pa.list_(field)


def _retyped(field: pa.Field, array: pa.Array) -> pa.Field:
    return field.with_type(array.type)
