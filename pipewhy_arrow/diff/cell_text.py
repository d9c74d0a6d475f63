"""Arrow values of every type as JSON values and as text, with nothing rounded or dropped."""

import math
from collections.abc import Sequence
from decimal import Decimal
from itertools import islice
from typing import Any
from uuid import UUID

import msgspec
import pyarrow as pa
from pyarrow import types

from pipewhy_arrow.capture.layout import null_rows, ranges, take
from pipewhy_arrow.capture.numbers import ANY_SCALE
from pipewhy_arrow.kernels.traverse import slots_of
from pipewhy_arrow.schema.times import time_texts


def json_values(array: pa.Array) -> list[Any]:
    """Return a JSON value for each element.

    What a JSON number would round or cannot hold is text, at any depth: uint64, decimals, NaN and
    the infinities. Bytes are ``0x`` and hex. A map is a list of ``{"key", "value"}``, because its
    keys need not be text, and a union is its chosen member.
    """
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return _extension(array)
    if types.is_dictionary(kind):
        entries = json_values(array.dictionary)
        return [None if index is None else entries[index] for index in array.indices.to_pylist()]
    if types.is_run_end_encoded(kind):
        return _runs(array)
    if types.is_struct(kind):
        return _structs(array)
    if types.is_union(kind):
        return _members(array)
    if types.is_nested(kind):
        return _lists(array)
    if types.is_temporal(kind):
        return time_texts(array)
    if types.is_floating(kind):
        return _floats(array)
    if types.is_decimal(kind):
        # Arrow's own text is exact, but has an exponent for small values.
        plain = [text and format(Decimal(text), "f") for text in array.cast(pa.string()).to_pylist()]
        # These types have room to spare, as a CSV file's decimals do, so their last zeros say nothing.
        if (kind.precision, kind.scale) in ((38, 9), (38, 18)) or kind == ANY_SCALE:
            return [text and text.rstrip("0").rstrip(".") for text in plain]
        return plain
    if types.is_uint64(kind):
        array = array.cast(pa.string())
    return ["0x" + value.hex() if isinstance(value, bytes) else value for value in array.to_pylist()]


def texts(array: pa.Array) -> list[str | None]:
    """Return each element as text, or None for a null. Nested values are JSON."""
    if types.is_integer(array.type):
        array = array.cast(pa.string())
    return [
        value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()
        for value in json_values(array)
    ]


def is_number(kind: pa.DataType) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def distinct_names(names: Sequence[str]) -> list[str]:
    """Number the repeats among ``names``, leaving every other name as it is.

    >>> distinct_names(["a", "a", "a_1"])
    ['a', 'a_2', 'a_1']
    """
    taken = set(names)
    repeats: dict[str, int] = {}
    distinct = []
    for name in names:
        fresh = name
        while name in repeats and fresh in taken:
            repeats[name] += 1
            fresh = f"{name}_{repeats[name]}"
        repeats.setdefault(name, 0)
        taken.add(fresh)
        distinct.append(fresh)
    return distinct


def _extension(array: pa.Array) -> list[Any]:
    name = array.type.extension_name
    if name == "arrow.uuid":
        return [value and str(UUID(bytes=value)) for value in array.storage.to_pylist()]
    return json_values(array.storage.cast(pa.bool_()) if name == "arrow.bool8" else array.storage)


def _floats(array: pa.Array) -> list[Any]:
    if types.is_float32(array.type):
        # Through its shortest text, so that 0.1 does not become 0.10000000149011612.
        array = array.cast(pa.string()).cast(pa.float64())
    return [
        value if value is None or math.isfinite(value) else str(Decimal(value))
        for value in array.cast(pa.float64()).to_pylist()
    ]


def _runs(array: pa.Array) -> list[Any]:
    entries = json_values(array.values)
    runs = array.run_ends.to_numpy().searchsorted(range(array.offset, array.offset + len(array)), "right")
    return [entries[run] for run in runs]


def _structs(array: pa.Array) -> list[Any]:
    names = distinct_names([field.name for field in array.type])
    fields = [json_values(array.field(index)) for index in range(len(names))]
    return [
        dict(zip(names, values, strict=True)) if valid else None
        for valid, *values in zip(array.is_valid().to_pylist(), *fields, strict=True)
    ]


def _members(array: pa.Array) -> list[Any]:
    # type_codes and offsets ignore a slice's start, so work on a copy that has none.
    array = pa.concat_arrays([array])
    if not len(array):
        return []
    members = {code: json_values(array.field(index)) for index, code in enumerate(array.type.type_codes)}
    rows = array.offsets.to_pylist() if array.type.mode == "dense" else range(len(array))
    return [members[code][row] for code, row in zip(array.type_codes.to_pylist(), rows, strict=True)]


def _lists(array: pa.Array) -> list[Any]:
    if types.is_map(array.type):
        entry = pa.struct([array.type.key_field.with_name("key"), array.type.item_field.with_name("value")])
        array = array.cast(pa.list_(entry))
    # Arrow's own flatten fails on some nested extension types.
    rows = slots_of(*ranges(array, null_rows(array)))
    items = iter(json_values(take(array.values, pa.array(rows))))
    return [None if size is None else list(islice(items, size)) for size in array.value_lengths().to_pylist()]
