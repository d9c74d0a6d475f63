"""Which differences between floats are within a relative tolerance."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.cells import hash_cells
from pipewhy_arrow.capture.layout import decoded
from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.diff.row_diff import Edits, RowDiff, Rows, edits_between
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices, Words, mix
from pipewhy_arrow.kernels.multisets import pair_equal, without

Floats = npt.NDArray[np.float64]


_NOISE: Final = 1e-12
"""The share of a column's largest value that adding up thousands of floats can leave behind."""


@dataclass(frozen=True)
class _Margin:
    relative: float
    absolute: float

    def close(self, old: Floats, new: Floats) -> Mask:
        with np.errstate(all="ignore"):
            allowed = np.maximum(self.relative * np.maximum(np.abs(old), np.abs(new)), self.absolute)
            near = np.abs(old - new) <= allowed
        return np.asarray(near & np.isfinite(old) & np.isfinite(new))


@dataclass(frozen=True, eq=False)
class Tolerated:
    """A diff without its float noise. ``removed`` and ``added`` are rows of the diff's own."""

    edits: Edits
    """The modified rows that differ beyond the tolerance, and the columns in which they do."""
    removed: Indices
    added: Indices
    noisy: frozenset[str]
    """The columns that differ, but never beyond the tolerance."""


def tolerate(
    diff: RowDiff, tolerance: float | None, least_scale: float = 0, decimals: Collection[str] = ()
) -> Tolerated:
    """Set aside floats, at any depth, that differ by at most ``tolerance`` times the larger one.

    What is left of a sum that nets to zero is noise too, so a difference also counts as none if it is
    tiny beside the column's largest value, or beside ``least_scale``. NULL, NaN and the infinities are
    close to nothing else. A removed and an added row are set aside together if they differ in no other way.
    The columns named in ``decimals`` hold exact amounts as floats, and are compared exactly.
    """
    removed, added = np.arange(diff.removed), np.arange(diff.added)
    differs = diff.modified or (diff.removed and diff.added)
    names = (
        [name for name in diff.columns if name not in decimals and _has_floats(diff, name)]
        if tolerance is not None and differs
        else []
    )
    if tolerance is None or not names:
        return Tolerated(diff.edits, removed, added, frozenset())
    floats = {
        name: _Margin(tolerance, min(tolerance, _NOISE) * max(_scale(diff, name), least_scale))
        for name in names
    }

    beyond = _beyond(diff.edits, floats)
    differing = set(diff.edits.changed)
    if diff.removed and diff.added:
        old, new = diff.removed_rows, diff.added_rows
        left, right = _neighbours(old, new, diff.columns, floats)
        pairs = edits_between(old.take(left), new.take(right), diff.columns)
        close = ~_in_any_column(_beyond(pairs, floats))
        removed, added = without(removed, left[close]), without(added, right[close])
        differing |= {name for name, mask in pairs.changed.items() if (mask & close).any()}
    edits = beyond.take(np.flatnonzero(_in_any_column(beyond)))
    return Tolerated(edits, removed, added, frozenset(differing - set(edits.changed)))


def has_floats(type_name: str) -> bool:
    """Whether a canonical type is a float, or holds any."""
    return "float" in re.sub(r'"(?:[^"\\]|\\.)*"', "", type_name)


def _has_floats(diff: RowDiff, name: str) -> bool:
    old, new = diff.before.type_of(name), diff.after.type_of(name)
    return old == new and has_floats(new)


def _children(values: pa.Array) -> Iterator[tuple[pa.Array, Indices]]:
    """The arrays inside a struct, a list or a map, each with the row that its values are in."""
    if pa.types.is_struct(values.type):
        yield from ((child, np.arange(len(values))) for child in values.flatten())
    elif pa.types.is_map(values.type):
        yield from _children(
            values.cast(pa.list_(pa.struct([values.type.key_field, values.type.item_field])))
        )
    elif hasattr(values.type, "value_field"):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        yield values.flatten(), np.repeat(np.arange(len(values)), lengths)


def _as_floats(values: pa.Array) -> Floats:
    """A NULL becomes NaN. A nested value stands for the sum of its floats."""
    values = decoded(values)
    if pa.types.is_floating(values.type):
        return np.asarray(values.cast(pa.float64()).to_numpy(zero_copy_only=False))
    total = np.zeros(len(values))
    for child, rows in _children(values):
        total += np.bincount(rows, np.nan_to_num(_as_floats(child), posinf=0, neginf=0), len(values))
    return total


def _scale(diff: RowDiff, name: str) -> float:
    def largest(batch: pa.RecordBatch, _: int) -> float:
        values = np.abs(_as_floats(batch[name]))
        return float(values[np.isfinite(values)].max(initial=0))

    return max(diff.after.each([name], largest))


def _equal_or_close(old: pa.Array, new: pa.Array, margin: _Margin) -> Mask:
    old, new = decoded(old), decoded(new)
    same = hash_cells(old) == hash_cells(new)
    if pa.types.is_floating(old.type):
        return np.asarray(same | margin.close(_as_floats(old), _as_floats(new)))
    if same.all() or not has_floats(canonical_type(old.type)) or not next(_children(old), None):
        return np.asarray(same)
    shapes = [np.bincount(next(_children(each))[1], minlength=len(old)) for each in (old, new)]
    rows = np.flatnonzero((shapes[0] == shapes[1]) & np.asarray(old.is_valid()) & np.asarray(new.is_valid()))
    close = np.ones(len(rows), np.bool_)
    pairs = zip(*(_children(each.take(rows)) for each in (old, new)), strict=True)
    for (first, parents), (second, _) in pairs:
        close[parents[~_equal_or_close(first, second, margin)]] = False
    same[rows[close]] = True
    return np.asarray(same)


def _beyond(edits: Edits, floats: Mapping[str, _Margin]) -> Edits:
    changed = dict(edits.changed)
    for name in changed.keys() & floats:
        close = _equal_or_close(edits.old.columns[name], edits.new.columns[name], floats[name])
        changed[name] = changed[name] & ~close
    return Edits(edits.old, edits.new, changed)


def _in_any_column(edits: Edits) -> Mask:
    found = np.zeros(edits.old.count, np.bool_)
    for mask in edits.changed.values():
        found |= mask
    return found


def _neighbours(
    old: Rows, new: Rows, names: list[str], floats: Mapping[str, _Margin]
) -> tuple[Indices, Indices]:
    """Pairs that may be close: equal in the other columns, and in one run of close values per float."""
    exact = [name for name in names if name not in floats]
    groups: Words = np.concatenate([old.hashes(exact), new.hashes(exact)])
    for name, margin in floats.items():
        values = np.concatenate([_as_floats(rows.columns[name]) for rows in (old, new)])
        cells = np.concatenate([old.cells[name], new.cells[name]])
        order = np.lexsort([cells, values, groups])
        values, cells, ordered = values.take(order), cells.take(order), groups.take(order)
        joined = (cells[1:] == cells[:-1]) | margin.close(values[1:], values[:-1])
        runs = np.concatenate([[0], np.cumsum(~joined | (ordered[1:] != ordered[:-1]))])
        groups[order] = mix(runs.astype(np.uint64))
    # A run can be wider than the tolerance, so within one, rows pair off in order of size.
    left, right = order[order < old.count], order[order >= old.count]
    left_places, right_places = pair_equal(groups.take(left), groups.take(right))
    return left.take(left_places), right.take(right_places) - old.count
