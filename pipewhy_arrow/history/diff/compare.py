"""The rows by which two stored datasets differ, from the best evidence that both sides kept."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Final

import numpy as np

from pipewhy_arrow.capture.content import STATUS_OF, compare_content
from pipewhy_arrow.capture.copies import CopyEnds, compared_by_value, observations_for
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.history.diff.operands import Operand, Summary, diff_answer, operands
from pipewhy_arrow.history.diff.retained import Narrow, diff_retained
from pipewhy_arrow.history.diff.sketched import diff_sketched, sketch_rows
from pipewhy_arrow.history.diff.versions import versioned_sides
from pipewhy_arrow.history.rows import retained_sides
from pipewhy_arrow.history.scans import Selector, gap_notes, overlap_notes
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import ReadState, Reason, Status
from pipewhy_arrow.schema.errors import DamageError, ReadError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, noted
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.store.reader import Reader, removed_snapshots, was_dropped
from pipewhy_arrow.store.store import Store

_NOT_KEPT: Final = Limitation(
    LimitationCode.ROWS_NOT_RETAINED,
    'The rows were not kept, so they cannot be shown. With retain = "rows", later scans keep them.',
)
_NO_ROWS: Final = (LimitationCode.ROWS_DAMAGED, LimitationCode.VERSION_NOT_READ)
_UNLIKE: Final = {
    Reason.CONTEXT_MISMATCH: LimitationCode.CONTEXT_MISMATCH,
    Reason.OFFSET_MISMATCH: LimitationCode.OFFSET_MISMATCH,
    Reason.POLICY_MISMATCH: LimitationCode.POLICY_MISMATCH,
    Reason.SETTINGS_CHANGED: LimitationCode.SETTINGS_CHANGED,
}
_REORDERED: Final = Limitation(LimitationCode.ORDER_DIFFERS, "The rows are the same, but in another order.")


def diff_datasets(
    root: Path,
    dataset: str,
    other: str | None = None,
    before: Selector | None = None,
    after: Selector | None = None,
    key: Sequence[str] = (),
    narrow: Narrow | None = None,
) -> Answer:
    """Compare retained rows, else table versions, else sketches, else fingerprints. Nothing is recorded."""
    store = Store(root)
    with store.read() as reader:
        old, new, ledger = operands(reader, dataset, other, before, after)
        lack, removed = _why_no_rows(reader, old, new), removed_snapshots(reader)
    unread = [limitation for each in (old, new) if (limitation := _unread(ledger, each))]
    if unread or old.snapshot is None or new.snapshot is None:
        return diff_answer(old, new, Summary(differs=None), unread)

    try:
        by_rows = partial(diff_retained, ledger, (old, new), key=key, narrow=narrow)
        answer = _by_best_evidence(root, store, ledger, old, new, key, lack, by_rows)
    except DamageError as error:
        datasets = (old.snapshot, old.artifact_id), (new.snapshot, new.artifact_id)
        answer = _by_fingerprints(old, new, *_compare(ledger, *datasets), [_damaged(error)])
    if narrow and answer.metadata.context["method"] != "rows":
        # What is known of the whole says nothing of a part, unless nothing differs.
        same = answer.metadata.context["differs"] is False
        notes = (
            [] if same else [each for each in answer.metadata.limitations if each.code in _NO_ROWS] or [lack]
        )
        answer = diff_answer(old, new, Summary(False, "fingerprint") if same else Summary(None), notes)
    gaps = gap_notes(removed, old.snapshot.number, new.snapshot.number)
    return Answer(noted(answer.batch, *gaps, *overlap_notes(old.snapshot, new.snapshot)), answer.exit_code)


def _why_no_rows(reader: Reader, *sides: Operand) -> Limitation:
    """What to say if there turn out to be none."""
    for side in sides:
        if side.snapshot and was_dropped(reader, side.snapshot, side.artifact_id):
            message = f"`pipewhy gc` removed the rows of {side}. Its fingerprints remain."
            return Limitation(LimitationCode.ROWS_DROPPED, message)
    return _NOT_KEPT


def _damaged(error: DamageError) -> Limitation:
    return Limitation(LimitationCode.ROWS_DAMAGED, f"The rows cannot be shown. {error}")


def _by_best_evidence(
    root: Path,
    store: Store,
    ledger: Ledger,
    old: Operand,
    new: Operand,
    key: Sequence[str],
    lack: Limitation,
    by_rows: Callable[..., Answer],
) -> Answer:
    assert old.snapshot is not None and new.snapshot is not None
    if ReadState.ABSENT in (old.state, new.state):
        return _against_nothing(store, old, new, lack, by_rows)
    datasets = (old.snapshot, old.artifact_id), (new.snapshot, new.artifact_id)
    if sides := retained_sides(store, *datasets):
        return by_rows(sides, notes=_order(*datasets))
    status, reason = _compare(ledger, *datasets)
    gone: list[Limitation] = []
    if status != Status.SAME:
        try:
            if sides := versioned_sides(root, store, ledger, *datasets):
                return by_rows(sides, notes=_order(*datasets))
        except ReadError as error:
            gone = [Limitation(LimitationCode.VERSION_NOT_READ, error.message)]
    # Sketches compare one dataset over time, or two within one snapshot.
    if status != Status.SAME and (
        old.artifact_id == new.artifact_id or old.snapshot.number == new.snapshot.number
    ):
        other_id = None if old.artifact_id == new.artifact_id else new.artifact_id
        found = sketch_rows(root, store, ledger, old.snapshot, new.snapshot, old.artifact_id, other_id)
        if found and found.changes:
            return diff_sketched(old, new, found, found.changes, key, _order(*datasets))
        if found:
            return _by_fingerprints(old, new, status, reason, [*gone, *found.limitations])
    return _by_fingerprints(old, new, status, reason, [*gone, lack])


def _unread(ledger: Ledger, operand: Operand) -> Limitation | None:
    if operand.snapshot is None:
        return Limitation(
            LimitationCode.NO_BASELINE, "There is no earlier scan to compare with. Scan again after a run."
        )
    if operand.state in (ReadState.COMPLETE, ReadState.ABSENT):
        return None
    if error := ledger.text(operand.record.error_id):
        return Limitation(LimitationCode.NOT_READ, f"{operand} could not be read: {error}")
    return Limitation(
        LimitationCode.NOT_READ, f"Scan {operand.snapshot.number} did not read {operand.short_name}."
    )


def _against_nothing(
    store: Store, old: Operand, new: Operand, lack: Limitation, by_rows: Callable[..., Answer]
) -> Answer:
    """A dataset that is known not to be there has no rows."""
    notes = [
        Limitation(LimitationCode.ABSENT, f"There is no {e}.")
        for e in (old, new)
        if e.state == ReadState.ABSENT
    ]
    there = [(e.snapshot, e.artifact_id) for e in (old, new) if e.snapshot and e.state != ReadState.ABSENT]
    try:
        sides = retained_sides(store, *there) if there else None
    except DamageError as error:
        sides, lack = None, _damaged(error)
    if sides:
        sides.insert(0 if old.state == ReadState.ABSENT else 1, sides[0].emptied())
        return by_rows(sides, notes=notes)
    summary = Summary(
        bool(there), "fingerprint", added=new.row_count, removed=old.row_count, modified=0, unchanged=0
    )
    return diff_answer(old, new, summary, [*notes, lack] if there else notes)


def _compare(ledger: Ledger, *datasets: tuple[Snapshot, int]) -> tuple[Status, Reason]:
    """Two datasets of one snapshot compare as the ends of a copy do."""
    (first, old_id), (last, new_id) = datasets
    old, new = first.observations, last.observations
    if first.number == last.number:
        old = new = observations_for(last, old_id, new_id)
    old_rows, new_rows = old.rows(np.array([old_id], np.uint64)), new.rows(np.array([new_id], np.uint64))
    reason = Reason(compare_content(old, old_rows, new, new_rows)[1][0])
    if old is new:
        logical = compared_by_value(last, old_id, new_id)
        reason = CopyEnds(new, old_id, new_id, Nodes(ledger).name, logical).settle(reason)
    return STATUS_OF[reason], reason


def _order(*datasets: tuple[Snapshot, int]) -> list[Limitation]:
    """A note if both were captured in ordered mode, and differ in nothing but their order."""
    old, new = (
        each.observations.batch.take(each.observations.rows(np.array([id_], np.uint64))).to_pylist()[0]
        for each, id_ in datasets
    )
    orders = {old["ordered_fingerprint"], new["ordered_fingerprint"]}
    return [_REORDERED] if old["fingerprint"] == new["fingerprint"] and len(orders - {None}) == 2 else []


def _by_fingerprints(
    old: Operand, new: Operand, status: Status, reason: Reason, why_no_rows: Sequence[Limitation]
) -> Answer:
    if status == Status.SAME:
        same = Summary(False, "fingerprint", added=0, removed=0, modified=0, unchanged=new.row_count)
        return diff_answer(old, new, same, [])
    if status == Status.CHANGED:
        return diff_answer(old, new, Summary(True, "fingerprint"), why_no_rows)
    cause = (
        "Their profiles or types differ"
        if reason is Reason.POLICY_MISMATCH
        else "The two were captured with different settings"
    )
    unlike = Limitation(
        _UNLIKE.get(reason, LimitationCode.NOT_COMPARABLE), f"{cause}, so they do not compare."
    )
    return diff_answer(old, new, Summary(differs=None), [unlike, *why_no_rows])
