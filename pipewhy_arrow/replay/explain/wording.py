"""What the rows that reach a number have in common."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pipewhy_arrow.diff.cell_text import is_number, texts
from pipewhy_arrow.diff.patterns import pattern, shared_value
from pipewhy_arrow.diff.row_diff import Rows
from pipewhy_arrow.diff.segments import Weights, segments, share
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.kernels.mix import Indices
from pipewhy_arrow.replay.explain.changes import rows_at
from pipewhy_arrow.replay.explain.reach import Reach, Trace
from pipewhy_arrow.schema.errors import NotReplayableError


def described(trace: Trace, reach: Reach, *, scoped: bool) -> str | None:
    """What happened to their values and, if ``scoped``, where they are."""
    changes = trace.changes
    diff = changes.diff_of(reach.changes)
    # A pattern speaks of the modified rows if there are any, and else of the added or the removed ones.
    assert changes.diff
    is_new = not diff.modified and bool(diff.added)
    lowest, end = (changes.diff.old.count, changes.count) if is_new else (0, changes.diff.old.count)
    end = changes.diff.modified if diff.modified else end
    take = changes.new_rows if is_new or diff.modified else changes.old_rows

    def among(numbers: Indices) -> Indices:
        return np.flatnonzero((lowest <= numbers) & (numbers < end))

    def where(_: Side, groups: Sequence[Rows], names: Sequence[str]) -> str | None:
        if not scoped or groups[0].count < 2:
            return None
        table = (changes.new if take == changes.new_rows else changes.old).side
        everywhere = take(trace.every.take(among(trace.every)))[0]
        if found := shared_value(table, [everywhere, *groups[1:]], names, texts):
            return found
        # Against the whole table, they would stand out by whatever the question selects.
        if (places := trace.population()) is not None and take == changes.new_rows:
            table = rows_at(table, places)
        if table.row_count > groups[0].count and (found := shared_value(table, groups, names, texts)):
            return found
        own = among(reach.changes)
        rows, numbers = take(reach.changes.take(own))
        weights = _sizes(trace, numbers, rows) if reach.weights is None else reach.weights.take(own)
        found_in: list[str] = []
        for each in segments(rows, table, names, texts, weights):
            if (part := trace.share(numbers[each.rows])) and part > 0:
                values = pattern(changes.diff_of(numbers[each.rows]), texts, scope=lambda *_: None)
                words = f"{share(part)}{' of the effect' * (not found_in)} in {each.text}"
                found_in.append(words + f" ({values})" * bool(values and values != plain))
        return ", ".join(found_in)

    plain = pattern(diff, texts, scope=lambda *_: None)
    try:
        return pattern(diff, texts, scope=where)
    except NotReplayableError:
        return plain


def _sizes(trace: Trace, numbers: Indices, rows: Rows) -> Weights | None:
    """How far each row's numbers moved. It only guides the search, as each share is then measured."""
    diff, total = trace.changes.diff, np.zeros(rows.count)
    assert diff
    if not len(numbers) or numbers[-1] >= diff.modified:
        return None
    old = trace.changes.old_rows(numbers)[0]
    for name in diff.edits.changed:
        if name in trace.changes.needed and is_number(rows.columns[name].type):
            moved = np.abs(floats(rows.columns[name]) - floats(old.columns[name]))
            total += moved / (moved.sum() or 1)
    return total if total.any() else None


def floats(values: pa.Array) -> Weights:
    """With 0 for NULL, and for what is not finite."""
    found = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.asarray(np.nan_to_num(found, posinf=0, neginf=0))
