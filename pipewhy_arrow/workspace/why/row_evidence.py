"""What ``why`` can know of one dataset's rows: from retained rows, or else from sketches."""

from functools import cache, partial

from pipewhy_arrow.capture.diff import RowDiff
from pipewhy_arrow.capture.diff_moves import moved_columns
from pipewhy_arrow.capture.diff_reloads import reloaded
from pipewhy_arrow.capture.diff_side import zoned_on_one_side
from pipewhy_arrow.capture.diff_tolerance import Tolerated, tolerate
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.explain.patterns import pattern
from pipewhy_arrow.explain.row_changes import RowChanges
from pipewhy_arrow.explain.samples import edit_lines, row_lines
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.report.cells import texts
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.diff.files import retained_sides
from pipewhy_arrow.workspace.diff.names import key_names
from pipewhy_arrow.workspace.diff.sketch_evidence import sketch_changes


def row_changes(
    store: Store, ledger: Ledger, before: Snapshot, after: Snapshot, artifact_id: int, tolerance: float | None
) -> RowChanges | None:
    """Compare a dataset that both snapshots read. None if neither rows nor sketches can tell.

    Rows are compared on the columns that both sides have, and paired by the later snapshot's key
    if that is among them. The relative ``tolerance`` never alters the exact counts.
    """
    sides = retained_sides(store, (before, artifact_id), (after, artifact_id))
    if sides is None:
        return sketch_changes(store, before, after, artifact_id)
    zoned = zoned_on_one_side(*sides)
    sides = [side.without(zoned) for side in sides] if zoned else sides
    key = key_names(ledger, after, artifact_id)
    shared = all(name in side.schema.names for side in sides for name in key)
    return changes_of(RowDiff(sides[0], sides[1], key if shared else ()), tolerance)


def changes_of(diff: RowDiff, tolerance: float | None) -> RowChanges:
    left = tolerate(diff, tolerance)
    only_noise = left.noisy and not (left.edits.changed or len(left.removed) or len(left.added))
    return RowChanges(
        method="rows",
        key=diff.key,
        added=diff.added,
        removed=diff.removed,
        modified=diff.modified,
        newly_duplicated=diff.newly_duplicated,
        lost=len(left.removed) + left.edits.old.count,
        reloaded=cache(partial(reloaded, diff)),
        modified_columns=frozenset(left.edits.changed),
        within_tolerance=frozenset() if len(left.removed) or len(left.added) else left.noisy,
        moved=partial(moved_columns, diff),
        pattern=cache(partial(pattern, diff, texts, left.edits)),
        samples=partial(_samples, diff, tolerate(diff, None) if only_noise else left),
    )


def _samples(diff: RowDiff, left: Tolerated, count: int) -> list[str]:
    lines = edit_lines(left.edits, diff.key, count, texts)
    room = count - len(lines)
    # With no key an edit is a removed and an added row, so neither kind may crowd out the other.
    removed = left.removed[: max((room + 1) // 2, room - len(left.added))]
    added = left.added[: room - len(removed)]
    if len(removed):
        lines += row_lines("removed", diff.removed_rows.take(removed), diff.key, texts)
    if len(added):
        lines += row_lines("added", diff.added_rows.take(added), diff.key, texts)
    return lines
