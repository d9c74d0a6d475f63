"""What sketches can tell of a table that was too large to retain: exact counts, and some keys and values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.sketch import Sketch
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.diff.changes import LEAST_BATCH, RowChanges
from pipewhy_arrow.diff.ranges import OldRows, Summed, compare_ranges, newest_lost
from pipewhy_arrow.diff.row_diff import Rows, edits_between
from pipewhy_arrow.diff.sketches import Decoded, decode, integer_keys
from pipewhy_arrow.diff.table import CHANGES, changed_names, joined, structs
from pipewhy_arrow.history.diff.operands import Described, Operand, Summary, diff_answer
from pipewhy_arrow.history.diff.sketch_side import SketchSide
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.codes import ReadState
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.store.store import Store

_RETAIN: Final = 'With retain = "rows", later scans can be compared in full.'
_INCOMPARABLE: Final = Limitation(
    LimitationCode.SKETCH_INCOMPARABLE,
    f"Sketches of other columns, types or keys cannot be compared. {_RETAIN}",
)
_UNPAIRED: Final = Limitation(
    LimitationCode.KEY_NOT_UNIQUE,
    "Too many keys are repeated for a sketch to pair rows: an edit is one removed and one added.",
)
_UNCHECKED: Final = Limitation(
    LimitationCode.KEY_UNCHECKED,
    "The key was not checked for repeats, so a modified row may share its key with an unchanged one.",
)


@dataclass(frozen=True)
class SketchRows:
    """The rows by which two sides differ. Whatever is None is unknown, and a limitation says why.

    The ``*_keys`` tables have the key's columns, and the ``*_rows`` tables all that were hashed,
    a row for each one counted. The old and the new rows of modified keys are in the same order.
    """

    changes: RowChanges | None = None
    """The counts and the key; None past the capacity, or if the sketches cannot be compared."""
    removed_keys: pa.Table | None = None
    added_keys: pa.Table | None = None
    modified_keys: pa.Table | None = None
    added_rows: pa.Table | None = None
    modified_rows: pa.Table | None = None
    """As they are on the new side."""
    removed_rows: pa.Table | None = None
    old_rows: pa.Table | None = None
    """The modified rows as they were on the old side."""
    limitations: tuple[Limitation, ...] = ()


@dataclass(frozen=True)
class Difference:
    """Two sketches subtracted. ``unsigned`` is that of the old one, then of the new."""

    key: tuple[str, ...]
    is_integer: bool
    unsigned: tuple[bool, bool]
    decoded: Decoded
    newest_lost: tuple[int, int] | None = None

    def keys(self, *, new: bool, paired: bool) -> pa.Table | None:
        """The keys of some of one side's rows, if they are in the sketch itself."""
        if not self.is_integer:
            return None
        chosen = self.side(new=new) & (self.decoded.paired == paired)
        words = np.repeat(self.decoded.keys[chosen], np.abs(self.decoded.counts[chosen]))
        return pa.table({self.key[0]: integer_keys(words, unsigned=self.unsigned[new])})

    def side(self, *, new: bool) -> Mask:
        return np.asarray((self.decoded.counts > 0) == new)


@dataclass(frozen=True)
class PastCapacity:
    """Two sketches that differ in too many rows to list them. Their ranges may still tell of the old rows."""

    key: tuple[str, ...]
    growth: int
    old: OldRows | None
    newly_duplicated: int | None
    newest_lost: tuple[int, int] | None = None

    @property
    def limitation(self) -> Limitation:
        known = f" Sums by range show that {self.old}." if self.old else ""
        return Limitation(
            LimitationCode.SKETCH_PAST_CAPACITY,
            "The difference is past the capacity of a sketch, which is about 19,000 added or removed rows, "
            f"or half as many modified ones. None can be listed.{known} {_RETAIN}",
        )

    def changes(self, *, tolerant: bool) -> RowChanges | None:
        """If the table may be ``tolerant`` of noise in its floats, a sum that differs proves no change."""
        if self.old and self.old.intact:
            return RowChanges("sketch", self.key, self.growth, 0, 0, self.newly_duplicated, 0)
        if self.old is None or not self.old.touched or tolerant:
            return None
        added, removed = max(self.growth, 0), max(-self.growth, 0)
        lost = max(self.old.lost, removed)
        counts = added, removed, lost - removed, self.newly_duplicated, lost
        return RowChanges(
            "ranges", self.key, *counts, newest_lost=self.newest_lost, pattern=partial(str, self.old)
        )


def sketch_changes(
    store: Store, before: Snapshot, after: Snapshot, artifact_id: int, tolerance: float | None = None
) -> RowChanges | None:
    """Count a dataset's changed rows from the store alone. None if its sketches cannot tell."""
    ends = (before, artifact_id), (after, artifact_id)
    if not _sketched(*ends):
        return None
    with store.read() as reader:
        ledger = reader.ledger()
    old, new = (SketchSide(store, ledger, *end) for end in ends)
    if isinstance(found := _subtract(old, new), PastCapacity):
        return found.changes(tolerant=bool(tolerance) and any("float" in t for t in new.columns.values()))
    return _changes(found) if isinstance(found, Difference) else None


def sketch_rows(
    root: Path,
    store: Store,
    ledger: Ledger,
    before: Snapshot,
    after: Snapshot,
    artifact_id: int,
    other_id: int | None = None,
) -> SketchRows | None:
    """Compare a dataset over time or, given ``other_id`` as the new side, two datasets of ``after``.

    Values come from retained rows, or from a source that still matches its snapshot. None unless
    one side has a sketch, and the other a sketch or rows.
    """
    over_time = other_id is None
    ends = (
        (before if over_time else after, artifact_id),
        (after, artifact_id if other_id is None else other_id),
    )
    if not _sketched(*ends):
        return None
    old, new = (SketchSide(store, ledger, *end) for end in ends)
    found = _subtract(old, new)
    if isinstance(found, PastCapacity):
        return SketchRows(limitations=((found if over_time else replace(found, old=None)).limitation,))
    if not isinstance(found, Difference):
        return None if found is None else SketchRows(limitations=(found,))

    notes: list[Limitation] = []
    removed = replaced = None
    try:
        if not over_time or old.retained():
            removed, replaced = _rows(root, old, found, new=False)
        elif found.side(new=False).any():
            lost = "values" if found.is_integer else "values and no keys"
            notes.append(Limitation(LimitationCode.SKETCH_ONLY, f"A sketch holds no old {lost}. {_RETAIN}"))
    except ReadError as error:
        notes.append(
            Limitation(LimitationCode.SOURCE_NOT_REREAD, f"{error.message} So its old values are not shown.")
        )
    return _with_new_rows(root, new, found, (removed, replaced), notes)


def rows_against(root: Path, ours: SketchSide, found: Difference) -> SketchRows:
    """The same where the old side is another team's sketch, behind which there are no rows to read."""
    lost = "values" if found.is_integer else "values, and no keys of the rows that only they have"
    note = Limitation(LimitationCode.SKETCH_ONLY, f"The values are ours. Their sketch holds no {lost}.")
    return _with_new_rows(root, ours, found, (None, None), [note])


def _with_new_rows(
    root: Path,
    new: SketchSide,
    found: Difference,
    old_rows: tuple[pa.Table | None, pa.Table | None],
    old_notes: list[Limitation],
) -> SketchRows:
    notes: list[Limitation] = []
    if found.key and not found.decoded.keyed:
        notes.append(_UNPAIRED)
    elif found.decoded.modified and not found.decoded.checked:
        notes.append(_UNCHECKED)
    removed, replaced = old_rows
    added = modified = None
    try:
        added, modified = _rows(root, new, found, new=True)
    except ReadError as error:
        notes.append(
            Limitation(LimitationCode.SOURCE_NOT_REREAD, f"{error.message} So its new values are not shown.")
        )

    def keys(rows: pa.Table | None, *, new: bool, paired: bool) -> pa.Table | None:
        return (
            rows.select(found.key) if found.key and rows is not None else found.keys(new=new, paired=paired)
        )

    return SketchRows(
        changes=_changes(found),
        removed_keys=keys(removed, new=False, paired=False),
        added_keys=keys(added, new=True, paired=False),
        modified_keys=keys(replaced if modified is None else modified, new=True, paired=True),
        added_rows=added,
        modified_rows=modified,
        removed_rows=removed,
        old_rows=replaced,
        limitations=(*notes, *old_notes),
    )


def _sketched(*ends: tuple[Snapshot, int]) -> bool:
    kept = [snapshot.record(id_) for snapshot, id_ in ends]
    return all(row.state == ReadState.COMPLETE for row in kept) and any(row.sketch_key for row in kept)


def _subtract(old: SketchSide, new: SketchSide) -> Difference | PastCapacity | Limitation | None:
    if not all(side.stored or side.retained() for side in (old, new)):
        return None
    if (old.columns, old.profile) != (new.columns, new.profile):
        return _INCOMPARABLE
    # Rows can be sketched under any key, so a stored sketch decides which.
    for key in [side.key for side in (new, old) if side.stored]:
        if (before := old.sketch(key)) and (after := new.sketch(key)):
            changes = new.row_count - old.row_count, new.fingerprint - old.fingerprint
            decoded = decode(before, after, *changes, keyed=bool(key))
            is_integer = [new.columns[name] for name in key] == ["integer"]
            unsigned = before.unsigned, after.unsigned
            newest = newest_lost(before.ranges, after.ranges)
            if decoded:
                return Difference(key, is_integer, unsigned, decoded, newest)
            was = Summed(before.ranges, old.row_count, old.fingerprint)
            known = compare_ranges(was, Summed(after.ranges, new.row_count, new.fingerprint), new.columns)
            return PastCapacity(key, changes[0], known, _newly_duplicated(before, after), newest)
    return _INCOMPARABLE


def _newly_duplicated(before: Sketch, after: Sketch) -> int | None:
    """At least so many keys. None if it could be some or none."""
    if after.repeats and not after.repeats.keys:
        return 0
    more = after.repeats.keys - before.repeats.keys if before.repeats and after.repeats else 0
    return more if more > 0 else None


def _rows(root: Path, side: SketchSide, found: Difference, *, new: bool) -> tuple[pa.Table, pa.Table]:
    """One side's rows that the other lacks: those that are not paired, and those that are."""
    decoded, own = found.decoded, np.flatnonzero(found.side(new=new))
    own = own[np.argsort(decoded.paired[own], kind="stable")]
    rows = side.find(root, found.key, decoded.tags[own], np.abs(decoded.counts[own]))
    unpaired = rows.num_rows - decoded.modified
    return rows.slice(0, unpaired), rows.slice(unpaired)


def _changes(found: Difference) -> RowChanges:
    decoded = found.decoded
    came = decoded.counts[decoded.counts > 0]
    # A sketch does not know how common equal rows are, so only a larger batch of pairs is beyond chance.
    twice = not found.key and len(came) >= 2 * LEAST_BATCH and not (came % 2).any()
    return RowChanges(
        method="sketch",
        key=found.key if decoded.keyed else (),
        added=decoded.added,
        removed=decoded.removed,
        modified=decoded.modified,
        newly_duplicated=len(came) if twice else decoded.newly_duplicated,
        lost=decoded.removed + decoded.modified,
        reloaded=lambda: twice,
        newest_lost=found.newest_lost,
        samples=partial(_samples, found),
    )


def _samples(found: Difference, count: int, telling: Collection[str] = ()) -> list[str]:
    lines: list[str] = []
    for verb, new, paired in (("modified", True, True), ("removed", False, False), ("added", True, False)):
        if (keys := found.keys(new=new, paired=paired)) is not None:
            values = keys.column(0).slice(0, count - len(lines)).to_pylist()
            lines += [f"{verb}  {found.key[0]}={'NULL' if value is None else value}" for value in values]
    return lines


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
            Limitation(
                LimitationCode.KEY_UNUSABLE,
                "--key was not used: a sketch pairs rows by the key of its own scan.",
            )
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
