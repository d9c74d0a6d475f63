"""Join short columns of one type end to end, since calls for each would cost more than their cells."""

from collections.abc import Iterator, Mapping
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.buffers import integers
from pipewhy_arrow.kernels.mix import BLOCK_WORDS

_FEWEST: Final = 4
_SHORT_TEXT_BYTES: Final = 64
_TEXT_IDS: Final = {t.id for t in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())}


def stacks(columns: Mapping[int, pa.Array], length: int) -> Iterator[tuple[list[int], pa.Array]]:
    """Some of the keys at a time, with their columns as one array. Each column has ``length`` rows.

    >>> [(keys, array.to_pylist()) for keys, array in stacks({3: pa.array([1]), 5: pa.array([2])}, 1)]
    [([3, 5], [1, 2])]
    """
    most = BLOCK_WORDS // max(length, 1)
    alike: dict[pa.DataType, list[int]] = {}
    for key, column in columns.items():
        if most >= _FEWEST and _is_cheap_to_join(column, length):
            alike.setdefault(column.type, []).append(key)
        else:
            yield [key], column
    for keys in alike.values():
        for start in range(0, len(keys), most):
            stack = keys[start : start + most]
            yield stack, _joined([columns[key] for key in stack])


def _is_cheap_to_join(array: pa.Array, length: int) -> bool:
    t = array.type
    if t.id in _TEXT_IDS:
        return bool(array.nbytes <= _SHORT_TEXT_BYTES * length)
    if pa.types.is_dictionary(t):
        values = array.dictionary
        return len(values) <= length and values.type.id in _TEXT_IDS and _is_cheap_to_join(values, length)
    return bool(pa.types.is_primitive(t) or pa.types.is_decimal(t))


def _joined(arrays: list[pa.Array]) -> pa.Array:
    if len(arrays) == 1:
        return arrays[0]
    if not pa.types.is_dictionary(arrays[0].type):
        return pa.concat_arrays(arrays)
    # pyarrow would look for the values that the dictionaries share. Here they only follow each other.
    dictionaries = [array.dictionary for array in arrays]
    indices = pa.concat_arrays([array.indices for array in arrays])
    firsts = np.cumsum([0, *map(len, dictionaries[:-1])])
    moved = integers(indices).astype(np.int64).reshape(len(arrays), -1) + firsts[:, None]
    indices = pa.Array.from_buffers(pa.int64(), len(indices), [indices.buffers()[0], pa.py_buffer(moved)])
    return pa.DictionaryArray.from_arrays(indices, pa.concat_arrays(dictionaries), safe=False)
