"""``diff`` where the rows of both sides were retained."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pipewhy_arrow.capture.copies import edge_profile
from pipewhy_arrow.capture.profiles import LOGICAL, STRICT, zoneless_type
from pipewhy_arrow.capture.types import find_column
from pipewhy_arrow.diff.cell_text import texts
from pipewhy_arrow.diff.patterns import pattern
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import Side, other_case, zoned_on_one_side
from pipewhy_arrow.diff.table import diff_columns
from pipewhy_arrow.history.diff.operands import Operand, Summary, diff_answer
from pipewhy_arrow.history.rows import ignored_names, key_names
from pipewhy_arrow.history.text_forms import sides_in_one_form
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.text import counted, listing

Narrow = Callable[[Side, Side, Sequence[str]], Sequence[Side]]
"""Given both sides and the key, the same with only some rows."""

_NONE_SELECTED = Limitation(LimitationCode.NO_ROW_SELECTED, "No row fits --where, on either side.")
_NO_KEY = Limitation(
    LimitationCode.NO_KEY,
    "With no key, an edited row shows as one removed and one added. Name a key with --key.",
)
_NOTHING_COMPARED = Limitation(
    LimitationCode.NO_COLUMN_COMPARED,
    "No column but a key is on both sides and comparable, so it is unknown which rows are the same.",
)
_BY_VALUE = Limitation(
    LimitationCode.COMPARED_BY_VALUE,
    "Some types differ in scale, unit or zone label, so rows were compared by value. "
    'With profile = "logical", such types are no difference.',
)


def diff_retained(
    ledger: Ledger,
    operands: tuple[Operand, Operand],
    sides: Sequence[Side],
    key: Sequence[str],
    notes: Sequence[Limitation] = (),
    narrow: Narrow | None = None,
) -> Answer:
    """``notes`` are differences that no row shows. Raises if the given ``key`` cannot pair rows."""
    seen = [(each.snapshot, each.artifact_id) for each in operands if each.snapshot]
    ignored = sorted({name for each in seen for name in ignored_names(ledger, *each)})
    before, after = (side.without(ignored) for side in sides)
    if renamed := other_case(before.schema.names, after.schema.names):
        before = before.renamed(renamed)
    limitations = list(notes)
    if ignored:
        limitations.append(
            Limitation(LimitationCode.COLUMNS_IGNORED, f"Ignored, so not compared: {listing(ignored)}.")
        )
    profile, reformed = _profile(operands, before, after)
    before, after = sides_in_one_form(
        ledger, [replace(side, profile=profile) for side in (before, after)], seen
    )
    if reformed:
        limitations.append(_BY_VALUE)
    if zoned := zoned_on_one_side(before, after):
        before, after = before.without(zoned), after.without(zoned)
        message = f"With a time zone on one side only, and so not compared: {listing(zoned)}."
        limitations.append(Limitation(LimitationCode.NOT_COMPARABLE, message))
    if key:
        key = _checked_key(before, after, key)
    else:
        for recorded in filter(None, (key_names(ledger, *each) for each in reversed(seen))):
            try:
                key = _checked_key(before, after, recorded)
                break
            except (InvalidInputError, NotFoundError) as error:
                limitations.append(Limitation(LimitationCode.KEY_UNUSABLE, error.message))

    if narrow:
        before, after = narrow(before, after, key)
        limitations += [] if before.row_count or after.row_count else [_NONE_SELECTED]
    diff = RowDiff(before, after, key)
    came, went = ([n for n in side.schema.names if n not in diff.columns] for side in (after, before))
    retyped = diff.retyped | reformed
    # Rows that match in their key alone, or in nothing, have not been shown to be the same.
    blind = bool(zoned or (came and went)) and set(diff.columns) <= set(key)
    blind = blind and bool(before.row_count and after.row_count)
    if blind and not key:
        unlike = came or went or before.row_count != after.row_count
        unknown = Summary(True if unlike else None, "rows", columns_added=came, columns_removed=went)
        return diff_answer(*operands, unknown, [*limitations, _NOTHING_COMPARED])
    limitations += [_NOTHING_COMPARED] * blind
    differs = diff.modified or diff.removed or diff.added or came or went or renamed or retyped or notes
    summary = Summary(
        differs=bool(differs) or (None if zoned else False),
        method="rows",
        key=diff.key,
        added=diff.added,
        removed=diff.removed,
        modified=None if blind else diff.modified,
        unchanged=None if blind else diff.unchanged,
        repeated_keys=len(np.union1d(diff.old_repeats.values, diff.new_repeats.values)) if key else None,
        modified_columns={name: int(mask.sum()) for name, mask in diff.edits.changed.items()},
        columns_added=came,
        columns_removed=went,
        columns_renamed=renamed,
        columns_retyped=retyped,
        pattern=pattern(diff, texts),
    )
    return diff_answer(*operands, summary, [*limitations, *_limits(summary, diff)], diff_columns(diff))


def _types(before: Side, after: Side) -> dict[str, tuple[str, str]]:
    """Both types of each column that the sides share."""
    old_names = set(before.schema.names)
    return {n: (before.type_of(n), after.type_of(n)) for n in after.schema.names if n in old_names}


def _profile(
    operands: tuple[Operand, Operand], before: Side, after: Side
) -> tuple[str, dict[str, tuple[str, str]]]:
    """The profile to compare by, and the types that made it logical though nobody asked for that.

    Between two datasets, a scale or a unit that differs would otherwise bury the rows that do.
    """
    old, new = operands
    if new.snapshot is None or old.artifact_id == new.artifact_id:
        return after.profile, {}
    profile = edge_profile(new.snapshot, old.artifact_id, new.artifact_id) or after.profile
    types = _types(replace(before, profile=profile), replace(after, profile=profile)).items()
    reformed = {n: (a, b) for n, (a, b) in types if a != b and zoneless_type(a) == zoneless_type(b)}
    return (LOGICAL, reformed) if profile == STRICT and reformed else (profile, {})


def _checked_key(before: Side, after: Side, wanted: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys([*after.schema.names, *before.schema.names]))
    key = list(dict.fromkeys(find_column(names, name) for name in wanted))
    for name in key:
        if name not in before.schema.names or name not in after.schema.names:
            raise NotFoundError(f"The key column {name!r} is on one side only.", "Choose another --key.")
        old, new = (side.type_of(name) for side in (before, after))
        if old != new and "null" not in (old, new) and before.row_count and after.row_count:
            raise InvalidInputError(
                f"The key column {name!r} is {old} on one side and {new} on the other, so it pairs no rows.",
                "Choose another --key.",
            )
    return key


def _limits(summary: Summary, diff: RowDiff) -> Iterator[Limitation]:
    if summary.repeated_keys:
        yield Limitation(
            LimitationCode.DUPLICATE_KEYS,
            f"The key ({', '.join(summary.key)}) is not unique: it repeats "
            f"{counted(summary.repeated_keys, 'value')}. Rows with those are never paired as modified.",
        )
    if not summary.key and summary.added and summary.removed:
        yield _NO_KEY
    if summary.columns_added or summary.columns_removed:
        yield Limitation(
            LimitationCode.SHARED_COLUMNS_ONLY, "Rows are compared on the columns that both sides have."
        )
    if diff.retyped:
        yield Limitation(
            LimitationCode.TYPES_DIFFER, "Where a column's type changed, every value but NULL differs."
        )
