"""Which differences between floats are within a relative tolerance."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.capture.layout import decoded
from pipewhy_arrow.capture.types import value_type
from pipewhy_arrow.diff.row_diff import Edits, RowDiff, Rows, edits_between
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.kernels.mix import Indices, Words, mix
from pipewhy_arrow.kernels.multisets import pair_equal, without

Floats = npt.NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Tolerated:
    """A diff without its float noise. ``removed`` and ``added`` are rows of the diff's own."""

    edits: Edits
    """The modified rows that differ beyond the tolerance, and the columns in which they do."""
    removed: Indices
    added: Indices
    noisy: frozenset[str]
    """The columns that differ, but never beyond the tolerance."""


def tolerate(diff: RowDiff, tolerance: float | None) -> Tolerated:
    """Set aside floats that differ by at most ``tolerance`` times the larger one.

    NULL, NaN and the infinities are close to nothing else, and floats inside lists and structs are
    compared exactly. A removed and an added row are set aside together if they differ in no other way.
    """
    removed, added = np.arange(diff.removed), np.arange(diff.added)
    floats = [] if tolerance is None else [name for name in diff.columns if _is_float(diff, name)]
    if tolerance is None or not floats:
        return Tolerated(diff.edits, removed, added, frozenset())

    beyond = _beyond(diff.edits, floats, tolerance)
    differing = set(diff.edits.changed)
    if diff.removed and diff.added:
        old, new = diff.removed_rows, diff.added_rows
        left, right = _neighbours(old, new, diff.columns, floats, tolerance)
        pairs = edits_between(old.take(left), new.take(right), diff.columns)
        close = ~_in_any_column(_beyond(pairs, floats, tolerance))
        removed, added = without(removed, left[close]), without(added, right[close])
        differing |= {name for name, mask in pairs.changed.items() if (mask & close).any()}
    edits = beyond.take(np.flatnonzero(_in_any_column(beyond)))
    return Tolerated(edits, removed, added, frozenset(differing - set(edits.changed)))


def _is_float(diff: RowDiff, name: str) -> bool:
    sides = diff.before, diff.after
    return all(pa.types.is_floating(value_type(side.schema.field(name).type)) for side in sides)


def _floats(rows: Rows, name: str) -> Floats:
    """A NULL becomes NaN."""
    return np.asarray(decoded(rows.columns[name]).cast(pa.float64()).to_numpy(zero_copy_only=False))


def _close(old: Floats, new: Floats, tolerance: float) -> Mask:
    with np.errstate(all="ignore"):
        near = np.abs(old - new) <= tolerance * np.maximum(np.abs(old), np.abs(new))
    return np.asarray(near & np.isfinite(old) & np.isfinite(new))


def _beyond(edits: Edits, floats: list[str], tolerance: float) -> Edits:
    changed = dict(edits.changed)
    for name in changed.keys() & floats:
        changed[name] = changed[name] & ~_close(_floats(edits.old, name), _floats(edits.new, name), tolerance)
    return Edits(edits.old, edits.new, changed)


def _in_any_column(edits: Edits) -> Mask:
    found = np.zeros(edits.old.count, np.bool_)
    for mask in edits.changed.values():
        found |= mask
    return found


def _neighbours(
    old: Rows, new: Rows, names: list[str], floats: list[str], tolerance: float
) -> tuple[Indices, Indices]:
    """Pairs that may be close: equal in the other columns, and in one run of close values per float."""
    exact = [name for name in names if name not in floats]
    groups: Words = np.concatenate([old.hashes(exact), new.hashes(exact)])
    for name in floats:
        values = np.concatenate([_floats(old, name), _floats(new, name)])
        cells = np.concatenate([old.cells[name], new.cells[name]])
        order = np.lexsort([cells, values, groups])
        values, cells, ordered = values.take(order), cells.take(order), groups.take(order)
        joined = (cells[1:] == cells[:-1]) | _close(values[1:], values[:-1], tolerance)
        runs = np.concatenate([[0], np.cumsum(~joined | (ordered[1:] != ordered[:-1]))])
        groups[order] = mix(runs.astype(np.uint64))
    # A run can be wider than the tolerance, so within one, rows pair off in order of size.
    left, right = order[order < old.count], order[order >= old.count]
    left_places, right_places = pair_equal(groups.take(left), groups.take(right))
    return left.take(left_places), right.take(right_places) - old.count
