"""Apply a policy to the catalog."""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from pipewhy_arrow.capture.snapshot import SnapshotEntry
from pipewhy_arrow.schema.errors import DamageError, StoreError
from pipewhy_arrow.store.contents import files_by_key, named_keys
from pipewhy_arrow.store.damaged import Damaged
from pipewhy_arrow.store.reader import DamagedEntry
from pipewhy_arrow.store.removed import dropped_keys
from pipewhy_arrow.store.writer import Writer
from pipewhy_arrow.workspace.retention.needs import Needs
from pipewhy_arrow.workspace.retention.policy import Policy


class Step(StrEnum):
    KEPT = "snapshots kept"
    THINNED = "snapshots kept, rows dropped"
    DELETED = "snapshots deleted"


class Fate(NamedTuple):
    number: int
    step: Step
    reasons: tuple[str, ...] = ()


def prune(writer: Writer, policy: Policy, now_ns: int) -> list[Fate]:
    """Let go of what neither the policy nor any need keeps. With no policy, it looks at nothing."""
    entries = writer.entries()
    if policy == Policy() or not entries:
        return []
    if damaged := [entry.number for entry in entries if isinstance(entry, DamagedEntry)]:
        raise DamageError(f"The catalog's entry for scan {damaged[0]} is damaged, so nothing was deleted.")
    needs = Needs(writer, entries)
    taken = {limit.name: limit.takes(entries, now_ns) for limit in policy.snapshots}
    asked = set().union(*taken.values()) if taken else {entry.number for entry in entries}
    with_rows = policy.rows.takes(entries, now_ns) if policy.rows else asked
    files = writer.snapshot_files()
    for number in sorted(asked):
        needs.keep_stand_ins(writer.files.read_batch(files[number][1]), with_rows=number in with_rows)
    reasons = {
        e.number: (*needs.reasons.get(e.number, ()), *(name for name in taken if e.number in taken[name]))
        for e in entries
    }
    stay = {number for number in reasons if reasons[number]} | asked
    whole = stay & (with_rows | needs.whole) if policy.rows else stay

    named: dict[int, set[str]] = {}
    wanted: set[str] = set()
    for number, (_, digest) in files.items():
        # Damage to a snapshot that is to go is no reason to keep it.
        with suppress(*(() if number in stay else (StoreError,))):
            datasets = writer.files.read_batch(digest)
            named[number] = named_keys(datasets)
            wanted |= named[number] if number in whole else named_keys(datasets, needs.rows.get(number, ()))
    dropped = _drop_rows(writer, wanted, named, stay)
    writer.remove_snapshots([entry for entry in entries if entry.number not in stay])
    return _fates(entries, stay, {number for number in stay if named[number] & dropped}, reasons)


def prune_damaged(writer: Writer, damaged: Damaged) -> list[Fate]:
    """Let go of what is damaged, whatever would have kept it, and without reading it."""
    entries = [entry for entry in writer.entries() if entry.number in damaged.snapshots]
    for owner in damaged.owners:
        writer.replace_tables(owner, [])
    writer.remove_snapshots(entries)
    writer.drop_retained(damaged.contents)
    writer.drop_last_reads(damaged.slots)
    return [Fate(entry.number, Step.DELETED, ("damaged",)) for entry in entries]


def _drop_rows(writer: Writer, wanted: set[str], named: dict[int, set[str]], stay: set[int]) -> set[str]:
    """A content whose files all stay for another costs nothing, and a rescan builds on such parts."""
    by_key = files_by_key(writer)
    files = {digest for key in wanted for digest in by_key.get(key, ())}
    still_named = {key for number in stay for key in named[number]}
    left_behind = {key for keys in named.values() for key in keys} - still_named
    dropped = {
        key for key, own in by_key.items() if not own <= files or (key in left_behind and len(own) > 1)
    }
    writer.forget_dropped(dropped_keys(writer) - still_named)
    writer.drop_retained(dropped)
    return dropped


def _fates(
    entries: Sequence[SnapshotEntry], stay: set[int], thinned: set[int], reasons: dict[int, tuple[str, ...]]
) -> list[Fate]:
    steps = dict.fromkeys(stay, Step.KEPT) | dict.fromkeys(thinned, Step.THINNED)
    return [Fate(e.number, steps.get(e.number, Step.DELETED), reasons[e.number]) for e in entries]
