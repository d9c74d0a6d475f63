"""Arithmetic on tables as sets of rows, in which equal rows count as often as they occur.

Two tables are compared on the columns that both have. Numbers are compared by value, and floats
within a tolerance.
"""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.numbers import ANY_SCALE
from pipewhy_arrow.capture.profiles import LOGICAL, type_under
from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.diff.row_diff import RowDiff, Rows
from pipewhy_arrow.diff.side import Read, Side, picked, side_of
from pipewhy_arrow.diff.tolerance import tolerate
from pipewhy_arrow.kernels.mix import Indices

FLOAT_TOLERANCE: Final = 1e-9
"""Replay's own, unless the config's is wider: two runs of one sum differ in their last bits."""

_SINGLE_TOLERANCE: Final = 1e-5


@dataclass(frozen=True)
class RowSets:
    """The operations, under one relative ``tolerance``."""

    tolerance: float = FLOAT_TOLERANCE

    def leftovers(self, one: Side, other: Side) -> tuple[Side, Side]:
        """The rows that only ``one`` has, and those that only ``other`` has."""
        diff, removed, added = self._compare(one, other)
        return _side(one, lambda: diff.removed_rows, removed), _side(other, lambda: diff.added_rows, added)

    def minus(self, one: Side, other: Side) -> Side:
        if not one.row_count or not other.row_count:
            return one
        diff, removed, _ = self._compare(one, other)
        return _side(one, lambda: diff.removed_rows, removed)

    def common(self, one: Side, other: Side) -> Side:
        return self.minus(one, self.minus(one, other))

    def equal(self, one: Side, other: Side) -> bool:
        return one.row_count == other.row_count and not (one.row_count and len(self._compare(one, other)[1]))

    def differing_columns(self, one: Side, other: Side) -> list[str]:
        """The columns whose values differ, whichever rows they are in."""
        return [name for name in shared(one, other) if not self.equal(only(one, [name]), only(other, [name]))]

    def tolerance_for(self, side: Side) -> float:
        singles = any(re.search(r"\b(half)?float\b", str(field.type)) for field in side.schema)
        return max(self.tolerance, _SINGLE_TOLERANCE if singles else 0)

    def _compare(self, one: Side, other: Side) -> tuple[RowDiff, Indices, Indices]:
        diff = RowDiff(replace(one, profile=LOGICAL), replace(other, profile=LOGICAL))
        left = tolerate(diff, self.tolerance_for(other), least_scale=1)
        return diff, left.removed, left.added


def _side(like: Side, rows: Callable[[], Rows], positions: Indices) -> Side:
    if not len(positions):
        return like.emptied() if like.schema.names else replace(like, sizes=[0], reads=like.reads[:1])
    if not like.schema.names:
        return replace(like, sizes=[len(positions)], reads=like.reads[:1])
    return side_of(pa.table(rows().take(positions).columns))


def shared(one: Side, other: Side) -> list[str]:
    return [name for name in other.schema.names if name in one.schema.names]


def only(side: Side, names: Collection[str]) -> Side:
    return side.without(set(side.schema.names).difference(names))


def united(first: Side, *others: Side) -> Side:
    """The rows of all, on the columns of the first."""
    sides = [first, *(side for side in others if side.row_count)]
    return replace(
        first, reads=[r for side in sides for r in side.reads], sizes=[n for s in sides for n in s.sizes]
    )


def as_table(side: Side) -> pa.Table:
    return pa.table(side.fetch(np.arange(side.row_count), side.schema.names))


def numbered(side: Side, column: str, numbers: Indices | None) -> Side:
    """The same rows, with a last column that lists each one's number, or is NULL."""
    kind = pa.list_(pa.int64())

    def read(inner: Read, start: int, size: int, names: Sequence[str]) -> pa.RecordBatch:
        lists = (
            pa.nulls(size, kind)
            if numbers is None
            else pa.ListArray.from_arrays(np.arange(size + 1), numbers[start : start + size], kind)
        )
        own = [name for name in names if name != column]
        return inner(own or side.schema.names[:1]).append_column(column, lists).select(names)

    reads = [partial(read, *each) for each in zip(side.reads, side.starts.tolist(), side.sizes, strict=False)]
    return replace(side, schema=side.schema.append(pa.field(column, kind)), reads=reads)


def reordered(side: Side, seed: int) -> Side:
    """The same rows backwards for seed 0, and else shuffled. A seed always gives the same order."""

    def order(count: int) -> Indices:
        return np.random.default_rng(seed).permutation(count) if seed else np.arange(count)[::-1].copy()

    def read(inner: Read, names: Sequence[str]) -> pa.RecordBatch:
        batch = inner(names)
        return picked(batch, order(batch.num_rows))

    places = order(len(side.reads)).tolist()
    return replace(
        side, reads=[partial(read, side.reads[at]) for at in places], sizes=[side.sizes[at] for at in places]
    )


def named_like(given: Side, names: Sequence[str]) -> Side:
    """Name a query's columns as its table does. Engines differ in case, and in naming expressions."""
    own = given.schema.names
    return (
        given
        if (new := matching_names(own, names)) == own
        else given.renamed(dict(zip(own, new, strict=True)))
    )


def matching_names(own: Sequence[str], names: Sequence[str]) -> list[str]:
    caseless = {name.casefold(): name for name in names if name not in own}
    found = [name if name in names else caseless.pop(name.casefold(), name) for name in own]
    if len(own) != len(names):
        return found
    # A plain word is a name that the author chose, so another in its place is a renamed column.
    return [
        there if here not in names and there not in found and not here.isidentifier() else here
        for here, there in zip(found, names, strict=True)
    ]


def typed_alike(given: Side, stored: Side, casts: bool) -> tuple[Side, Side]:
    """Both, with each shared column in one type. If the table ``casts`` what it is given, that is its own."""
    types: dict[str, pa.DataType] = {}
    for name in shared(given, stored):
        own, there = given.schema.field(name).type, stored.schema.field(name).type
        if (kind := _common_type(own, there, casts)) is not None:
            types[name] = kind
    types = {
        name: kind
        for name, kind in types.items()
        if _can_cast(given, name, kind) and _can_cast(stored, name, kind)
    }
    return with_types(given, types), with_types(stored, types)


def _can_cast(side: Side, name: str, kind: pa.DataType) -> bool:
    try:
        if side.schema.field(name).type != kind:
            side.each([name], lambda batch, _: len(_cast(batch[name], kind)))
    except pa.ArrowException:
        return False
    return True


def _common_type(own: pa.DataType, there: pa.DataType, casts: bool) -> pa.DataType | None:
    """None where the two compare as they are."""
    kinds = [type_under(LOGICAL, canonical_type(each)) for each in (own, there)]
    if own == there or (kinds[0] == kinds[1] and not (casts and kinds[0] == "number" and there != ANY_SCALE)):
        return None
    if set(kinds) <= {"number", "float"}:
        return there if casts and there != ANY_SCALE else pa.float64()
    if kinds[0] in ("number", "float") and pa.types.is_string(there):
        return pa.float64()
    return own if pa.types.is_null(there) or (kinds[1] == "date" and not casts) else there


def with_types(side: Side, types: dict[str, pa.DataType]) -> Side:
    changed = {name: kind for name, kind in types.items() if side.schema.field(name).type != kind}
    return side.converted(changed, lambda name, values: _cast(values, changed[name]))


def _cast(values: pa.Array, kind: pa.DataType) -> pa.Array:
    if values.null_count == len(values):
        return pa.nulls(len(values), kind)
    exact = pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    if exact and (pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)):
        # Databases round where Arrow would cut.
        with suppress(pa.ArrowInvalid):
            values = pc.round(values, getattr(kind, "scale", 0), round_mode="half_towards_infinity")
    return values.cast(kind, safe=False)
