"""What the changed rows have in common. A pattern is checked on every row that it speaks of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.cells import NULL_CELL, hash_cells
from pipewhy_arrow.diff.row_diff import Edits, RowDiff, Rows, edits_between
from pipewhy_arrow.diff.samples import Texts, literals, shortened
from pipewhy_arrow.diff.segments import segments, share
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.diff.value_patterns import value_pattern
from pipewhy_arrow.kernels.mix import Words, mix, weights_from
from pipewhy_arrow.kernels.multisets import pair_equal

_CHANCE: Final = 0.01
"""A shared value is named only if rows picked at random would share any one less often than this."""
_MOST_COLUMNS: Final = 3

Scope = Callable[[Side, Sequence[Rows], Sequence[str]], str | None]
"""Says where in a table some groups of rows are, by some of its columns."""


def moved_columns(diff: RowDiff, names: Iterable[str]) -> frozenset[str]:
    """Of some columns that each hold the same values as before, those that may hold them in other rows.

    With a key, those are the columns whose values sit under other keys. Among the rest, none moved
    if together they make the same rows as before. Otherwise any column without which they do may
    have moved, and if there is no such column, all may have.
    """
    asked = frozenset(names)
    if not asked or not (diff.modified or diff.added or diff.removed):
        return frozenset()
    moved = asked.difference(diff.columns)
    if diff.key:
        moved |= {name for name in asked - moved if not _same(diff.old, diff.new, [*diff.key, name])}
    rest = sorted(asked - moved)
    if _same(diff.old, diff.new, rest):
        return moved
    return moved | frozenset(sole_differences(diff.old, diff.new, rest) or rest)


def sole_differences(old: Rows, new: Rows, names: Sequence[str]) -> list[str]:
    """Each of ``names`` without which the others make the same multiset of rows on both sides."""
    pairs = zip(names, _sums_without(old, names), _sums_without(new, names), strict=True)
    return [name for name, before, after in pairs if before == after and old.count == new.count]


def _same(old: Rows, new: Rows, names: Sequence[str]) -> bool:
    return bool(old.hashes(names).sum() == new.hashes(names).sum())


def _sums_without(rows: Rows, names: Sequence[str]) -> list[int]:
    """A fingerprint of the rows without each column in turn, in time linear in the columns."""
    weighted = list(zip((rows.cells[name] for name in names), weights_from(0, len(names)), strict=True))
    total: Words = np.zeros(rows.count, np.uint64)
    for cells, weight in weighted:
        total += cells * weight
    return [int(mix(total - cells * weight).sum()) for cells, weight in weighted]


def pattern(
    diff: RowDiff, texts: Texts, beyond_tolerance: Edits | None = None, scope: Scope | None = None
) -> str | None:
    """What the modified rows share or, if there are none, the removed and added ones.

    A line that is about only some of the changed rows says which. A single row has no pattern.
    """
    scope = scope or partial(_scope, texts=texts)
    if beyond_tolerance and beyond_tolerance.old.count and not _same_cells(beyond_tolerance, diff.edits):
        return _about("beyond the tolerance", _edited(diff, beyond_tolerance, texts, scope))
    if diff.modified:
        line = _edited(diff, diff.edits, texts, scope)
        return _about("modified rows", line) if diff.added or diff.removed else line
    if diff.removed and diff.added:
        return _replaced(diff, texts, scope)
    if diff.added:
        telling = [
            name
            for name in diff.columns
            if not (_is_latest(diff.after, diff.added_rows, name) or _is_first_state(diff, name))
        ]
        return _joined(_copies(diff), scope(diff.after, [diff.added_rows], telling))
    return scope(diff.before, [diff.removed_rows], diff.columns) if diff.removed else None


def _is_latest(table: Side, added: Rows, name: str) -> bool:
    """Whether new rows all have the table's latest date or time, which is no news."""
    values = added.columns[name]
    dated = pa.types.is_date(values.type) or pa.types.is_timestamp(values.type)
    if not dated or values.null_count or (earliest := pc.min(values)) != pc.max(values):
        return False
    return not any(table.each([name], lambda batch, _: pc.any(pc.greater(batch[name], earliest)).as_py()))


def _is_first_state(diff: RowDiff, name: str) -> bool:
    """Whether new rows have only values that older rows are leaving, such as a status. That is no news."""
    if diff.part_of is None or (left := diff.part_of.edits.changed.get(name)) is None:
        return False
    return bool(np.isin(diff.added_rows.cells[name], diff.part_of.edits.old.cells[name][left]).all())


def _same_cells(some: Edits, every: Edits) -> bool:
    counts = {sum(int(mask.sum()) for mask in edits.changed.values()) for edits in (some, every)}
    return len(counts) == 1


def _about(rows: str, line: str | None) -> str | None:
    return line and f"{rows}: {line}"


def _joined(*parts: str | None) -> str | None:
    return ", ".join(filter(None, parts)) or None


def _edited(diff: RowDiff, edits: Edits, texts: Texts, scope: Scope) -> str | None:
    others = [name for name in diff.columns if name not in edits.changed]
    return _joined(_values(edits, texts), scope(diff.after, [edits.new], others))


def _values(edits: Edits, texts: Texts) -> str | None:
    """What happened to the columns that changed in every one of the rows."""
    if edits.old.count < 2:
        return None
    columns: dict[str, list[str]] = {}
    for name, mask in edits.changed.items():
        if mask.all() and (words := value_pattern(edits.old.columns[name], edits.new.columns[name], texts)):
            columns.setdefault(words, []).append(name)
    parts = [f"{_listed(names)} {words}" for words, names in columns.items()]
    return "; ".join(parts[:_MOST_COLUMNS]) or None


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_COLUMNS:
        names = [*names[: _MOST_COLUMNS - 1], f"{len(names) - _MOST_COLUMNS + 1} more columns"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _replaced(diff: RowDiff, texts: Texts, scope: Scope) -> str | None:
    """With no key to pair them, a rule still holds if it turns the removed rows into the added ones."""
    old, new = diff.removed_rows, diff.added_rows
    values = None
    if len(sole := sole_differences(old, new, diff.columns)) == 1 < len(diff.columns):
        others = [name for name in diff.columns if name not in sole]
        left, right = pair_equal(old.hashes(others), new.hashes(others))
        was, now = (replace(each, columns={sole[0]: each.columns[sole[0]]}) for each in (old, new))
        values = _values(edits_between(was.take(left), now.take(right), sole), texts)
    return _joined(values, scope(diff.after, [new, old], diff.columns))


def _copies(diff: RowDiff) -> str | None:
    if diff.added < 2 or not (diff.before.row_count and diff.columns and diff.newly_duplicated):
        return None
    before, after = diff.all_hashes()
    times, rest = divmod(len(after), len(before))
    if not rest and (np.sort(after).reshape(-1, times) == np.sort(before)[:, None]).all():
        return "rows doubled" if times == 2 else f"rows repeated {times} times"
    # Where rows were already repeated, more of the same is ordinary growth.
    if len(diff.old_repeats.values) or not np.isin(after, before).all():
        return None
    return "copies of rows that were already there"


def _scope(table: Side, groups: Sequence[Rows], names: Sequence[str], texts: Texts) -> str | None:
    """A value that all the rows share or, failing that, the segments that hold most of them."""
    if (value := shared_value(table, groups, names, texts)) or len(groups) > 1:
        return value
    found = segments(groups[0], table, names, texts)
    return _joined(*(f"{share(each.rows.mean())} in {each.text}" for each in found))


def shared_value(table: Side, groups: Sequence[Rows], names: Sequence[str], texts: Texts) -> str | None:
    """The rarest value in ``table`` that all the rows share. The first group's rows are in ``table``."""
    rows = groups[0]
    if rows.count < 2:
        return None
    shared = [n for n in names if all((group.cells[n] == rows.cells[n][0]).all() for group in groups)]
    if not shared:
        return None

    def matches(batch: pa.RecordBatch, _: int) -> list[int]:
        return [int((hash_cells(batch[name], table.profile) == rows.cells[name][0]).sum()) for name in shared]

    counts = np.sum(table.each(shared, matches), axis=0)
    name, count = shared[int(counts.argmin())], int(counts.min())
    # The first row sets the value, and each of the others must then happen to have it too.
    if ((count - 1) / (table.row_count - 1)) ** (rows.count - 1) * len(names) >= _CHANCE:
        return None
    if rows.cells[name][0] == NULL_CELL:
        return f"all where {name} is NULL"
    return f"all in {name} = {shortened(literals(rows.columns[name][:1], texts)[0])}"
