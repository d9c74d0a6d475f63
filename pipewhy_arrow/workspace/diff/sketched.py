"""``diff`` where a side kept only a sketch: exact counts, and whichever keys and values can be found."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.diff import Rows, edits_between
from pipewhy_arrow.capture.diff_table import CHANGES, changed_names, joined, structs
from pipewhy_arrow.explain.row_changes import RowChanges
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.diff.answer import Described, Summary, diff_answer
from pipewhy_arrow.workspace.diff.operands import Operand
from pipewhy_arrow.workspace.diff.sketch_evidence import SketchRows


def diff_sketched(
    old: Described,
    new: Operand,
    found: SketchRows,
    changes: RowChanges,
    key: Sequence[str],
    notes: Sequence[Limitation],
) -> Answer:
    """A row for each one counted, null where unknown. ``notes`` are differences that no row shows."""
    counts = changes.modified, changes.removed, changes.added
    columns = {
        "change": pa.array(CHANGES).take(np.arange(len(CHANGES)).repeat(counts)),
        "old": _stacked([found.old_rows, found.removed_rows, None], counts),
        "new": _stacked([found.modified_rows, None, found.added_rows], counts),
    }
    if changes.key:
        columns["key"] = _stacked([found.modified_keys, found.removed_keys, found.added_keys], counts)
    modified_columns = None
    if found.old_rows is not None and found.modified_rows is not None:
        assert new.snapshot is not None
        profile = new.snapshot.observations.context.profile_id
        before, after = (
            Rows(_columns([rows]), len(rows), profile) for rows in (found.old_rows, found.modified_rows)
        )
        edits = edits_between(before, after, list(after.columns))
        columns["columns"] = changed_names(edits, sum(counts))
        modified_columns = {name: int(mask.sum()) for name, mask in edits.changed.items()}

    limitations = [*notes, *found.limitations]
    if key and {name.casefold() for name in key} != {name.casefold() for name in changes.key}:
        limitations.append(
            Limitation("KEY_UNUSABLE", "--key was not used: a sketch pairs rows by the key of its own scan.")
        )
    summary = Summary(
        differs=bool(sum(counts) or notes),
        method="sketch",
        key=changes.key,
        added=changes.added,
        removed=changes.removed,
        modified=changes.modified,
        unchanged=(new.row_count or 0) - changes.modified - changes.added,
        modified_columns=modified_columns,
    )
    return diff_answer(old, new, summary, limitations, columns)


def _stacked(parts: Sequence[pa.Table | None], counts: Sequence[int]) -> pa.Array:
    """The rows of each part as structs, and nulls in place of a part that is missing."""
    known = np.repeat([part is not None for part in parts], counts)
    tables = [part for part in parts if part is not None]
    return structs(_columns(tables), np.where(known, known.cumsum() - 1, -1))


def _columns(tables: Sequence[pa.Table]) -> dict[str, pa.Array]:
    names = tables[0].column_names if tables else []
    return {name: joined([table[name].combine_chunks() for table in tables]) for name in names}
