"""Take out of a model's new rows what only ties, chance or the last bits of a float made different.

The models below then read the same values on both sides, so noise is dealt with once, where it arises.
"""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.types import canonical_type
from pipewhy_arrow.diff.row_diff import hash_rows
from pipewhy_arrow.diff.side import Side, side_of
from pipewhy_arrow.diff.tolerance import has_floats
from pipewhy_arrow.kernels.mix import Indices
from pipewhy_arrow.kernels.multisets import pair_equal, without
from pipewhy_arrow.replay.rows import RowSets, as_table, only, shared, united


def settled(
    sets: RowSets, old: Side, new: Side, real: tuple[Side, Side], key: Sequence[str], excused: Collection[str]
) -> Side:
    """``new``, as like ``old`` as it can be. ``real`` are the rows that really went and came.

    Those lack the ``excused`` columns, whose values mean nothing.
    """
    lost, gained = real
    kept, rest = sets.minus(old, lost), sets.minus(new, gained)
    fresh = sets.minus(new, rest)
    alike = [name for name in shared(old, new) if old.type_of(name) == new.type_of(name)]
    checked = [name for name in alike if name not in excused]
    exact = [name for name in checked if not has_floats(canonical_type(new.schema.field(name).type))]
    if len(alike) == len(new.schema):
        steady = as_table(only(kept, alike)).select(new.schema.names)
    elif kept.row_count == rest.row_count:
        steady = _borrowing(rest, kept, alike, [checked, key, exact, None])
    else:
        return new
    changed = _borrowing(fresh, old, [name for name in alike if name in excused], [key])
    return side_of(pa.concat_tables([steady.cast(changed.schema), changed]))


def is_renumbered(sets: RowSets, rows: tuple[Side, Side], ranked: tuple[Side, Side]) -> bool:
    """Whether row numbers moved beyond their ties, from the old ``rows`` to the new.

    ``ranked`` are the same two with each tied row in the first place among its equals, which no order
    of the input can change. So a row that differs there in nothing but its number was moved by the edit.
    """
    if any(one.row_count != other.row_count for one, other in zip(rows, ranked, strict=True)):
        return False
    numbers = sets.differing_columns(rows[1], ranked[1])
    others = sets.minus(*(each.without(numbers) for each in ranked))
    return sets.minus(*ranked).row_count > others.row_count


def loses_values(sets: RowSets, quiet: Side, new: Side, variants: Sequence[Side]) -> bool:
    """Whether taking out the noise changed the values of a column that has the same ones under any tie."""
    return any(
        all(sets.equal(only(new, [name]), each) for each in variants)
        for name in sets.differing_columns(quiet, new)
    )


def with_tied_cells(
    sets: RowSets, new: Side, lost: Side, variants: Sequence[Side], key: Sequence[str]
) -> Side:
    """In a row that really changed, a cell keeps its old value where the ties account for the new one.

    They do if they allow the old value too, or if the cells that they decide only swapped their values.
    """
    for name in shared(lost, new) if key and lost.row_count else ():
        if name in key or lost.type_of(name) != new.type_of(name):
            continue
        now, *others = (only(each, [*key, name]) for each in (new, *variants))
        differing = sets.minus(only(lost, [*key, name]), now)
        if not differing.row_count:
            continue
        decided = only(united(*(sets.minus(now, each) for each in others)), key)
        cells = sets.common(differing, decided)
        if not sets.equal(only(cells, [name]), only(sets.common(now, only(cells, key)), [name])):
            cells = sets.common(differing, united(*others))
        new = side_of(_borrowing(new, cells, [name], [key])) if cells.row_count else new
    return new


def _borrowing(
    own: Side, other: Side, names: Sequence[str], pairings: Sequence[Sequence[str] | None]
) -> pa.Table:
    """``own``, with these columns from the rows of ``other`` that it can be paired with.

    Each pairing is some columns that must be equal, and takes the rows left by those before it. None
    pairs them in order.
    """
    table = as_table(own)
    if not names or not own.row_count:
        return table
    picks = np.arange(own.row_count)
    left: Indices = picks.copy()
    right: Indices = np.arange(other.row_count)
    for columns in pairings:
        if columns is None:
            here = there = np.arange(min(len(left), len(right)))
        elif columns:
            mine, theirs = (hash_rows(side, columns, ())[0] for side in (own, other))
            here, there = pair_equal(mine.take(left), theirs.take(right))
        else:
            continue
        picks[left.take(here)] = own.row_count + right.take(there)
        left, right = without(left, here), without(right, there)
    lent = as_table(only(other, names))
    for name in names:
        both = pa.chunked_array([*table[name].chunks, *lent[name].cast(table[name].type).chunks])
        table = table.set_column(table.schema.get_field_index(name), name, both.take(picks))
    return table
