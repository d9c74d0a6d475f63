"""Lay the rows of a diff out as its table's columns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.layout import decoded, take
from pipewhy_arrow.capture.types import BINARY_IDS, TEXT_IDS, canonical_type
from pipewhy_arrow.diff.row_diff import Edits, RowDiff
from pipewhy_arrow.kernels.mix import Indices
from pipewhy_arrow.schema.declare import TEXT, TEXTS

CHANGES: Final = ("modified", "removed", "added")


def diff_columns(diff: RowDiff) -> dict[str, pa.Array]:
    """Every row that differs, fetched whole. The key may differ between the sides as ``joined`` allows."""
    counts = diff.modified, diff.removed, diff.added
    old_rows = np.concatenate([np.arange(diff.old.count), np.full(diff.added, -1)])
    new_rows = np.insert(np.arange(diff.new.count), diff.modified, np.full(diff.removed, -1))
    keys = {name: joined([diff.old.columns[name], diff.added_rows.columns[name]]) for name in diff.key}
    return {
        "change": pa.array(CHANGES).take(np.arange(len(CHANGES)).repeat(counts)),
        "key": structs(keys, np.arange(sum(counts))),
        "columns": changed_names(diff.edits, sum(counts)),
        "old": structs(diff.old.columns, old_rows),
        "new": structs(diff.new.columns, new_rows),
    }


def structs(columns: Mapping[str, pa.Array], rows: Indices) -> pa.Array:
    """These rows of some columns, with a null for row -1. Parquet and DuckDB have no empty struct."""
    if not columns:
        return pa.nulls(len(rows))
    whole = pa.StructArray.from_arrays(list(columns.values()), list(columns))
    return take(whole, pa.array(rows, mask=rows < 0))


def joined(parts: Sequence[pa.Array]) -> pa.Array:
    """Concatenate arrays whose types differ only in layout, scale, unit or zone label, or that are empty."""
    filled = [part for part in parts if len(part)] or [parts[-1]]
    types = {part.type for part in filled} - {pa.null()}
    if len(types) < 2:
        common = next(iter(types), pa.null())
    elif len(set(map(canonical_type, types))) > 1:
        return _joined_by_value([decoded(part) for part in filled])
    elif pa.uint64() in types:
        common = pa.decimal128(20, 0)
    else:
        try:
            schemas = [pa.schema({"": t}) for t in types]
            common = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
        except pa.ArrowTypeError:
            filled = [decoded(part) for part in filled]
            is_text, is_binary = (filled[-1].type.id in ids for ids in (TEXT_IDS, BINARY_IDS))
            common = pa.large_string() if is_text else pa.large_binary() if is_binary else filled[-1].type
    return pa.concat_arrays([part if part.type == common else part.cast(common) for part in filled])


def _joined_by_value(parts: Sequence[pa.Array]) -> pa.Array:
    """In the type of a part that holds every value exactly or, where none does, as text."""
    for like in parts:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return pa.concat_arrays([part.cast(like.type) for part in parts])
    return pa.array(
        [None if value is None else str(value) for part in parts for value in part.to_pylist()], TEXT
    )


def changed_names(edits: Edits, count: int) -> pa.Array:
    """The columns in which each pair differs, and then nulls up to ``count``."""
    nulls = pa.nulls(count - edits.old.count, TEXTS)
    if not edits.changed:
        return nulls
    cells = np.column_stack(list(edits.changed.values()))
    offsets = np.concatenate([[0], cells.sum(axis=1).cumsum()])
    names = pa.array(list(edits.changed)).take(cells.nonzero()[1])
    return pa.concat_arrays([pa.ListArray.from_arrays(offsets, names), nulls])
