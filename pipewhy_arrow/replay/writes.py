"""A table as it was before a write by hand, which no scan saw.

The models below it may have been built from those rows. ``checks`` tries them before it blames one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import Side, side_of
from pipewhy_arrow.replay.rows import RowSets, as_table, named_like, only, typed_alike, united, with_types
from pipewhy_arrow.replay.sandbox import Input
from pipewhy_arrow.replay.trial import Difference


@dataclass(frozen=True, eq=False)
class Unwritten:
    """An input before the table ``written`` was written to. Ties and the clock leave it not ``exact``."""

    rows: Input
    written: int
    exact: bool


def undone(sets: RowSets, stored: Input, fault: Difference, rebuilt: Callable[[], Input]) -> Input:
    """A table without its difference. Its other rows stay as they are, with their ties and times."""
    side = stored.side
    if fault.only_given or fault.only_stored or not (fault.missing and fault.extra):
        return rebuilt()
    missing, extra = (typed_alike(each, side, casts=True)[0] for each in (fault.missing, fault.extra))
    if len(missing.schema) < len(side.schema):
        whole = typed_alike(
            only(named_like(rebuilt().side, side.schema.names), side.schema.names), side, True
        )[0]
        missing = _with_constants(sets.common(whole, missing), side.without(missing.schema.names))
    if set(missing.schema.names) != set(side.schema.names):
        return rebuilt()
    missing = with_types(missing, {each.name: each.type for each in side.schema})
    return Input(united(sets.minus(side, extra), missing), stored.columns)


def _with_constants(rows: Side, stored: Side) -> Side:
    """A column of ``stored`` with one value, such as the time of its build, gets that value in ``rows``."""
    table, known = as_table(rows), as_table(stored)
    for name in set(known.column_names).intersection(table.column_names):
        if pa.types.is_temporal(known[name].type) and len(values := known[name].unique()) == 1:
            table = table.set_column(table.column_names.index(name), name, pa.repeat(values[0], len(table)))
    return side_of(table)


def comes_as_close(sets: RowSets, one: Difference, other: Difference) -> bool:
    """Whether ``one`` is another difference, and leaves no more of the table unaccounted for."""
    if not (one.missing and one.extra and other.missing and other.extra and other.stored):
        return False
    if not other.stored.row_count:
        return False  # Nothing excuses an emptied table.
    if sets.equal(one.missing, other.missing) and sets.equal(one.extra, other.extra):
        return False
    return one.rows <= other.rows or 0 < other.extra.row_count >= one.extra.row_count


def only_grown(was: Input, now: Input, key: Sequence[str]) -> Input | None:
    """A source with its new rows, and its old ones as they were. None if no old row changed or went.

    With no key, the new rows are those after the last one that stayed.
    """
    if was.side.schema != now.side.schema or not (changed := RowDiff(was.side, now.side)).removed:
        return None
    positions = np.arange(now.side.row_count)
    if key:
        old = np.setdiff1d(positions, RowDiff(only(was.side, key), now.side).new_positions)
    else:
        old = positions[: np.setdiff1d(positions, changed.new_positions).max(initial=-1) + 1]
    return Input(united(was.side, now.side.less(old)), now.columns)
