"""Store rows of any column types once each, a batch at a time."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.declare import IDS, TEXT, TEXTS, Column, TableSpec

Columns = Mapping[str, pa.Array]


def content_of(spec: TableSpec) -> dict[str, Column]:
    """A table's columns by their plain names, less its ID and position."""
    return {column.plain_name or column.name: column for column in spec.columns[1:-1]}


def plain_type(column: Column) -> pa.DataType:
    """The type of a column once its texts are looked up."""
    if column.plain_name:
        return TEXTS if column.type == IDS else TEXT
    return column.type


def number(arrays: Sequence[pa.Array], count: int) -> tuple[Positions, Positions]:
    """Number the distinct rows in order of appearance: each row's number, and each number's first row.

    >>> [part.tolist() for part in number([pa.array(["b", None, "b"]), pa.array([[1], [], [1]])], 3)]
    [[0, 1, 0], [0, 1]]
    """
    keys, size = np.zeros(count, np.int64), 1
    for values in arrays:
        if values.null_count == count:
            continue
        codes, distinct = _codes(values)
        if size * distinct >= 2**63:
            keys, size = _codes(pa.array(keys))
        keys, size = keys * distinct + codes, size * distinct
    numbers, _ = _codes(pa.array(keys))
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def share(draft: Draft, spec: TableSpec, given: Columns, count: int) -> Ids:
    """The ID of each row, adding those that the table lacks. What is not ``given`` is unknown."""
    own = {name: given[name] for name in content_of(spec) if name in given}
    numbers, first = number(list(own.values()), count)
    rows = stored(draft, spec, {name: values.take(first) for name, values in own.items()}, len(first))
    near = draft.candidates(spec, rows)
    table, known = draft.table(spec).take(near), len(near)
    joined = [pa.concat_arrays([table[name], values]) for name, values in rows.items()]
    places, first = number(joined, known + len(first))
    new = first[first >= known] - known
    added = draft.append(spec, len(new), **{name: values.take(new) for name, values in rows.items()})
    ids = np.concatenate([near.take(first[first < known]).astype(np.uint64), added])
    return ids.take(places[known:]).take(numbers)


def stored(draft: Draft, spec: TableSpec, given: Columns, count: int) -> dict[str, pa.Array]:
    """Plain columns as ``Draft.append`` takes them."""
    return {
        column.name: column.fill(count)
        if column.has_default and name not in given
        else _stored(draft, column, given.get(name, pa.nulls(count, plain_type(column))))
        for name, column in content_of(spec).items()
    }


def _stored(draft: Draft, column: Column, values: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type):
        offsets = np.append(0, np.cumsum(pc.list_value_length(values).fill_null(0).to_numpy()))
        items = pa.array(draft.intern(values.flatten())) if column.plain_name else values.flatten()
        return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items, column.type)
    if column.plain_name:
        ids = draft.intern(values)
        return pa.array(ids, mask=ids == NULL_ID if column.nullable else None)
    if column.codes and column.type == TEXT and not column.nullable:
        return values.fill_null("UNKNOWN")
    return values.cast(column.type)


def _codes(values: pa.Array) -> tuple[Positions, int]:
    if pa.types.is_list(values.type):
        values = pc.binary_join(values.cast(TEXTS), "\x00")
    encoded = pc.dictionary_encode(values, null_encoding="encode")
    return encoded.indices.to_numpy().astype(np.int64), len(encoded.dictionary)
