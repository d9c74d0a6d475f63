"""The list of scans, and how a number, a label or a time selects one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from difflib import get_close_matches
from itertools import groupby
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.snapshot import Snapshot, SnapshotEntry
from pipewhy_arrow.schema.errors import DamageError, InvalidInputError, NotFoundError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, with_metadata
from pipewhy_arrow.schema.tables.workspace import SNAPSHOTS
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.schema.times import as_microseconds
from pipewhy_arrow.store.reader import DamagedEntry, Reader, removed_snapshots, scan_rows

Selector = int | str | datetime

MAX_LABEL: Final = 200

_LIST_THEM: Final = "List them with `pipewhy snapshots`."
_BETWEEN_SCANS: Final = Limitation(
    LimitationCode.BETWEEN_SCANS, "What changed and changed back between two scans is not seen."
)


class Entries(list[SnapshotEntry]):
    """Every snapshot, oldest first. ``removed`` has when each one that ``gc`` deleted had finished."""

    def __init__(self, entries: Iterable[SnapshotEntry], removed: Mapping[int, int]) -> None:
        super().__init__(entries)
        self.removed = removed


def snapshots_table(reader: Reader) -> pa.RecordBatch:
    entries = reader.entries()
    rows = scan_rows([entry for entry in entries if not isinstance(entry, DamagedEntry)])
    message = "Scan {} is left out: its entry in the catalog is damaged. Run `pipewhy verify`."
    notes = [
        Limitation(LimitationCode.SNAPSHOT_DAMAGED, message.format(number)) for number in _damaged(entries)
    ]
    if removed := removed_snapshots(reader):
        notes.append(
            Limitation(LimitationCode.SNAPSHOTS_REMOVED, f"`pipewhy gc` removed {scans_named(removed)}.")
        )
    context = {"namespace": reader.namespace if entries else None}
    return with_metadata(rows, SNAPSHOTS.kind, context, [*notes, _BETWEEN_SCANS])


def gap_notes(removed: Iterable[int], before: int, after: int) -> list[Limitation]:
    """A note if ``gc`` deleted any snapshot between these two."""
    if not (between := [number for number in removed if before < number < after]):
        return []
    message = f"`pipewhy gc` removed {scans_named(between)}, so what happened in between is not known."
    return [Limitation(LimitationCode.SNAPSHOTS_REMOVED, message)]


def overlap_notes(before: Snapshot | None, after: Snapshot) -> list[Limitation]:
    """A note if two scans read the same dataset at once. They are numbered as they commit."""
    if before is None or before.number == after.number:
        return []
    if after.entry.started_at_ns >= before.entry.finished_at_ns:
        return []
    read = (
        each.datasets["artifact_id"].to_numpy()[each.datasets["read_in"].to_numpy() == each.number]
        for each in (before, after)
    )
    message = (
        f"Scan {after.number} began before scan {before.number} had finished, so it may have read the older "
        "data, and a change may be shown backwards. Scan again to be sure."
    )
    return [Limitation(LimitationCode.SCANS_OVERLAP, message)] if len(np.intersect1d(*read)) else []


def scans_named(numbers: Collection[int]) -> str:
    """A few words for any number of scans.

    >>> scans_named([1, 2, 3, 7])
    'scans 1 to 3, 7'
    """
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(numbers)), lambda e: e[1] - e[0])]
    names = [f"{run[0]} to {run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"scan{'s' * (len(numbers) > 1)} {listing(names)}"


def check_label(label: str | None) -> None:
    if label is None:
        return
    if not isinstance(label, str) or not label.strip() or len(label) > MAX_LABEL or not label.isprintable():
        raise InvalidInputError(
            f"A label is one line of 1 to {MAX_LABEL} printable characters.", "Choose another."
        )
    if label.isdecimal():
        raise InvalidInputError(
            f"The label {label!r} would read as a scan's number.", f"Add a word, as in run-{label}."
        )


def select(entries: Entries, selector: Selector) -> SnapshotEntry:
    """The snapshot with that number, the last with that label, or the last finished by that time."""
    text = str(selector)
    if isinstance(selector, int) or text.isdecimal():
        found = [entry for entry in entries if str(entry.number) == text.lstrip("0")]
        if text.lstrip("0") in map(str, entries.removed):
            raise NotFoundError(f"`pipewhy gc` removed scan {text}.", _LIST_THEM)
        if not found:
            raise NotFoundError(f"There is no scan {text}; the last is {entries[-1].number}.", _LIST_THEM)
        return found[0]
    if damaged := _damaged(entries):
        raise DamageError(
            f"The catalog's entry for scan {damaged[0]} is damaged, so choose a scan by its number."
        )
    if isinstance(selector, datetime):
        return _at(entries, selector)
    labelled = {entry.label: entry for entry in entries if entry.label}
    if text in labelled:
        return labelled[text]
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        nearest = get_close_matches(text, labelled, n=1)
        raise NotFoundError(
            f"{text!r} is not a scan's number or label, or a time such as 2026-01-31T09:00Z.",
            f"Did you mean {nearest[0]!r}?" if nearest else _LIST_THEM,
        ) from None
    return _at(entries, moment)


def _at(entries: Entries, moment: datetime) -> SnapshotEntry:
    microseconds = as_microseconds("The time", moment)
    finished = [entry for entry in entries if entry.finished_at_ns // 1000 <= microseconds]
    # The time of a snapshot whose entry was damaged is 0, for unknown.
    removed = max((n for n, at_ns in entries.removed.items() if 0 < at_ns // 1000 <= microseconds), default=0)
    if removed > (finished[-1].number if finished else 0):
        raise NotFoundError(
            f"The last scan by {moment.isoformat()} was {removed}, and `pipewhy gc` removed it.", _LIST_THEM
        )
    if not finished:
        raise NotFoundError(f"No scan had finished by {moment.isoformat()}.", _LIST_THEM)
    return finished[-1]


def _damaged(entries: Sequence[SnapshotEntry]) -> list[int]:
    return [entry.number for entry in entries if isinstance(entry, DamagedEntry)]
