"""One 64-bit hash for each value of an Arrow array. fixtures/fingerprints/README.md defines them."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.capture.by_value import hash_numbers, hash_times
from pipewhy_arrow.capture.layout import bits, integers, items, null_rows, ranges, take
from pipewhy_arrow.capture.profiles import LOGICAL, STRICT, type_under
from pipewhy_arrow.capture.types import (
    BINARY_IDS,
    LIST_IDS,
    TEXT_IDS,
    canonical_type,
    field_names,
    text_digest,
)
from pipewhy_arrow.kernels.mix import Indices, Words, look_up, mix, mix_integers, seal, weights_from
from pipewhy_arrow.kernels.sequences import sum_ranges, sum_rows, sum_strings

NULL_CELL: Final = np.uint64(text_digest("null"))
"""The hash of a NULL of any type."""

_NAN_BITS: Final = 0x7FF8_0000_0000_0000
_SPARSE: Final = 4
"""Values per row beyond which it is cheaper to pick out those in use than to hash them all."""

_BYTES: Final = 256
_FEW_LABELS: Final = 64
_LABEL_BYTES: Final = 4096


def hash_cells(array: pa.Array, profile: str = STRICT) -> Words:
    """Hash each value of a valid array of any type, into a new array. Layout makes no difference.

    >>> plain = pa.array(["a", None, "a"])
    >>> bool((hash_cells(plain) == hash_cells(plain.dictionary_encode())).all())
    True
    """
    t = array.type
    if not len(array) or pa.types.is_null(t):
        return np.full(len(array), NULL_CELL)
    if isinstance(t, pa.BaseExtensionType):
        return hash_cells(array.storage, profile)
    if pa.types.is_dictionary(t):
        return _dictionary(array, profile)
    if pa.types.is_run_end_encoded(t):
        return _runs(array, profile)
    if pa.types.is_union(t):
        return _union(array, profile)

    nulls = null_rows(array)
    if len(nulls) == len(array):
        return np.full(len(array), NULL_CELL)
    if t.id in TEXT_IDS or t.id in BINARY_IDS:
        cells = _strings(array, nulls)
    elif t.id in LIST_IDS or pa.types.is_map(t):
        cells = _lists(array, nulls, profile)
    elif pa.types.is_struct(t):
        cells = _struct(array, field_names(t), profile)
    elif profile == LOGICAL:
        cells = _by_value(array)
    else:
        cells = _fixed_width(array)
    cells[nulls] = NULL_CELL
    return cells


def hash_records(fields: Iterable[tuple[str, Words]], count: int) -> Words:
    """Hash rows or structs from their named cells, in any order. The cells are overwritten."""
    return hash_stacked_records((([name], cells[None]) for name, cells in fields), count)


def hash_stacked_records(stacks: Iterable[tuple[Sequence[str], Words]], count: int) -> Words:
    """As ``hash_records``, from several names at a time with a line of cells for each."""
    sums = np.full(count, _seed("struct"))
    for names, cells in stacks:
        if len(names) == 1:
            cells *= _name_weight(names[0])
            sums += cells[0]
        else:
            sums += np.einsum("ij,i->j", cells, np.array([_name_weight(name) for name in names]))
    return mix(sums)


def hash_tuples(columns: Sequence[Words]) -> Words:
    """Hash the cells of one or more columns by position, as a key's or a partition's are."""
    weights = weights_from(0, len(columns))
    sums = columns[0] * weights[0]
    for cells, weight in zip(columns[1:], weights[1:], strict=True):
        sums += cells * weight
    return seal(sums, len(columns), _seed("list"))


@lru_cache(maxsize=1024)
def _seed(kind: str) -> np.uint64:
    return np.uint64(text_digest("type", kind))


@lru_cache(maxsize=65_536)
def _name_weight(name: str) -> np.uint64:
    return np.uint64(text_digest("name", name) | 1)


# Values of a fixed width


def _fixed_width(array: pa.Array) -> Words:
    t = array.type
    seed = _seed(canonical_type(t))
    if pa.types.is_boolean(t):
        return mix(np.array([0, 1], np.uint64) ^ seed).take(bits(array, 1))
    if pa.types.is_floating(t):
        return _floats(items(array, f"f{t.byte_width}"), seed)
    if pa.types.is_uint64(t):
        return _unsigned(items(array, np.uint64), seed)
    if t.byte_width <= 8:
        return mix_integers(integers(array), seed)
    limbs = items(array, (np.int64, t.byte_width // 8))
    if pa.types.is_decimal(t):
        return _decimals(limbs, seed)
    return seal(sum_rows(limbs.astype(np.uint64)), t.byte_width, seed)


def _by_value(array: pa.Array) -> Words:
    t = array.type
    if pa.types.is_decimal(t) or pa.types.is_uint64(t):
        return hash_numbers(array, _seed)
    if pa.types.is_floating(t):
        values = items(array, f"f{t.byte_width}")
        with np.errstate(invalid="ignore"):
            return _floats(np.where(values == 0, 0, values), _seed("float"))
    name = type_under(LOGICAL, canonical_type(t))
    is_time = name in ("date", "time", "timestamp", "instant", "duration")
    return hash_times(array, _seed(name)) if is_time else _fixed_width(array)


def _floats(values: npt.NDArray[np.floating[Any]], seed: np.uint64) -> Words:
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN would warn.
        wide = values.astype(np.float64)
        words = wide.view(np.uint64)
        words[np.isnan(wide)] = _NAN_BITS
    words ^= seed
    return mix(words)


def _unsigned(values: Words, seed: np.uint64) -> Words:
    cells = mix_integers(values.view(np.int64), seed)
    large = np.flatnonzero(values.view(np.int64) < 0)
    if len(large):
        words = np.zeros((len(large), 4), np.uint64)
        words[:, 0] = values[large]
        cells[large] = seal(sum_rows(words), 32, seed)
    return cells


def _decimals(limbs: npt.NDArray[np.int64], seed: np.uint64) -> Words:
    low = limbs[:, 0].copy()
    cells = mix_integers(low, seed)
    if low.min() >= 0 and not any(map(np.count_nonzero, limbs.T[1:])):
        return cells
    sign = low >> 63
    is_large = limbs[:, 1] != sign
    for limb in limbs.T[2:]:
        is_large |= limb != sign
    large = np.flatnonzero(is_large)
    if len(large):
        words = np.empty((len(large), 4), np.int64)
        words[:] = limbs[large, -1:] >> 63
        words[:, : limbs.shape[1]] = limbs[large]
        cells[large] = seal(sum_rows(words.view(np.uint64)), 32, seed)
    return cells


# Strings and nested values


def _strings(array: pa.Array, nulls: Indices) -> Words:
    seed = _seed(canonical_type(array.type))
    if pa.types.is_string_view(array.type) or pa.types.is_binary_view(array.type):
        array = array.cast(pa.large_binary())
    starts, lengths = ranges(array, nulls)
    data = np.frombuffer(array.buffers()[-1] or b"", np.uint8)
    if len(lengths) > _BYTES and (lengths == 1).all():
        # Flags and codes of one letter are common, and there are only so many.
        return look_up(_one_byte_cells(seed), data.take(starts))
    return seal(sum_strings(data, starts, lengths), lengths, seed)


@lru_cache(maxsize=8)
def _one_byte_cells(seed: np.uint64) -> Words:
    ones = np.ones(_BYTES, np.int64)
    return seal(sum_strings(np.arange(_BYTES, dtype=np.uint8), np.arange(_BYTES), ones), ones, seed)


def _lists(array: pa.Array, nulls: Indices, profile: str) -> Words:
    is_map = pa.types.is_map(array.type)
    starts, lengths = ranges(array, nulls)
    filled = lengths > 0
    # A slice shares all of its parent's items, so only the span that it uses is hashed.
    high = int((starts + lengths).max(where=filled, initial=0))
    low = int(starts.min(where=filled, initial=high))
    span = array.values[low:high]
    cells = _struct(span, ("key", "value"), profile) if is_map else hash_cells(span, profile)
    return seal(sum_ranges(cells, starts - low, lengths), lengths, _seed("map" if is_map else "list"))


def _struct(array: pa.StructArray, names: Sequence[str], profile: str) -> Words:
    return hash_records(
        ((name, hash_cells(array.field(i), profile)) for i, name in enumerate(names)), len(array)
    )


def _union(array: pa.UnionArray, profile: str) -> Words:
    t = array.type
    codes = items(array, np.int8)
    cells = np.full(len(array), NULL_CELL)
    for i, (name, code) in enumerate(zip(field_names(t), t.type_codes, strict=True)):
        rows = np.flatnonzero(codes == code)
        chosen = _cells_at(
            array.field(i), items(array, np.int32, 2)[rows] if t.mode == "dense" else rows, profile
        )
        cells[rows] = np.where(
            chosen == NULL_CELL, NULL_CELL, mix(chosen * _name_weight(name) ^ _seed("union"))
        )
    return cells


# Encodings


def _dictionary(array: pa.DictionaryArray, profile: str) -> Words:
    indices = array.indices
    if not indices.null_count:
        return _cells_at(array.dictionary, integers(indices), profile)
    cells = np.full(len(array), NULL_CELL)
    valid = np.flatnonzero(bits(indices, 0))
    cells[valid] = _cells_at(array.dictionary, integers(indices)[valid], profile)
    return cells


def _runs(array: pa.RunEndEncodedArray, profile: str) -> Words:
    first, count = array.find_physical_offset(), array.find_physical_length()
    ends = integers(array.run_ends)[first : first + count].astype(np.int64) - array.offset
    lengths = np.diff(np.minimum(ends, len(array)), prepend=0)
    return hash_cells(array.values.slice(first, count), profile).repeat(lengths)


def _cells_at(values: pa.Array, indices: npt.NDArray[np.integer[Any]], profile: str) -> Words:
    """The hashes of ``values[indices]``, at a cost that follows the indices and not the values."""
    if not len(indices):
        return np.zeros(0, np.uint64)
    if len(values) > _SPARSE * len(indices):
        used, indices = np.unique(indices, return_inverse=True)
        values = take(values, pa.array(used))
    is_few = len(values) <= _FEW_LABELS and values.type.id in TEXT_IDS and values.nbytes <= _LABEL_BYTES
    cells = _labels(tuple(values.cast(pa.binary()).to_pylist())) if is_few else hash_cells(values, profile)
    return look_up(cells, indices)


@lru_cache(maxsize=1024)
def _labels(texts: tuple[bytes | None, ...]) -> Words:
    """Batch after batch has the same few labels, and the calls to hash them cost as much as its rows."""
    return hash_cells(pa.array(texts, pa.binary()).view(pa.string()))
