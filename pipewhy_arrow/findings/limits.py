"""What a set of findings does not show."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Final

import numpy as np

from pipewhy_arrow.diff.changes import RowChanges
from pipewhy_arrow.findings import growth
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.rules import ALARMING
from pipewhy_arrow.findings.scope import ROLES, Scope
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.governance.in_force import rejections
from pipewhy_arrow.schema.codes import (
    NULL_ID,
    Basis,
    Explanation,
    Level,
    ReadState,
    Reason,
    Role,
    Status,
    Unbuilt,
)
from pipewhy_arrow.schema.limitation_codes import UNBUILT_CODES, LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import listing

_CONTENT: Final = ("level", "parent_id", "row_count", "fingerprint", "type_digest")
_MOST: Final = 5

_ABOUT_A_KEY: Final = (
    LimitationCode.KEY_MISSING,
    LimitationCode.KEY_NOT_UNIQUE,
    LimitationCode.KEY_UNCHECKED,
)
_ABOUT_DATASETS: Final = {
    LimitationCode.NOT_READ: "Not compared, because a scan lacks the data: {}.",
    LimitationCode.NOT_SELECTED: "Not read by the later scan: {}.",
    growth.APPEND_UNVERIFIED: "Grew, but too little was kept to verify its old rows: {}. Set partition_by.",
    growth.OPEN_PARTITIONS: "Old rows were verified only in closed partitions: {}.",
    growth.DUPLICATES: "A sketch cannot show whether new rows repeat old ones: {}.",
    LimitationCode.BASELINE_YOUNG: "Too few loads yet to judge their size, or to miss one: {}.",
    LimitationCode.BACKFILL: (
        "An earlier load has this nominal time or a later one, so size and dates were not judged: {}."
    ),
    LimitationCode.KIND_UNVERIFIED: "Judged by counts and sums, which may not show an edited row: {}.",
    LimitationCode.OLDER_BASELINE: (
        "Compared with an older scan, because the earlier one did not read it: {}."
    ),
    LimitationCode.SETTINGS_CHANGED: (
        "Captured under other settings, so rows could not be compared as a whole: {}."
    ),
    LimitationCode.NOT_COMPARABLE: (
        "A timestamp gained or lost its time zone, and so was not compared, in {}."
    ),
    LimitationCode.CHECKS_FAIL: "Unchanged, but failing a check (see `pipewhy check`): {}.",
    LimitationCode.TOMBSTONED: "Some lineage into it was disposed of, so not all its inputs are known: {}.",
    LimitationCode.KEY_REPEATED: "Rows with a repeated key were not paired: {}.",
    LimitationCode.ROWS_UNKNOWN: "Too little was kept to tell which rows changed: {}.",
    LimitationCode.ROWS_NOT_COUNTED: "Rows were not counted for every dataset; ask `pipewhy diff` for {}.",
}


def rename_hints(pair: StatePair, shown: Mask) -> Iterator[Limitation]:
    """Only where exactly one table, or one column of a table, matches exactly one, and it has rows."""
    if not (pair.status == Status.REMOVED.value).any():
        return
    alike: dict[tuple[int, ...], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    sides = (pair.comparison.before, Status.REMOVED), (pair.comparison.after, Status.ADDED)
    for end, (side, status) in enumerate(sides):
        seen = side.columns
        ids = seen["artifact_id"]
        kept = (pair.status.take(ids) == status.value) & (seen["level"] != Level.PARTITION.value)
        rows = np.flatnonzero(kept & (seen["row_count"] > 0))
        contents = zip(*(seen[name].take(rows).tolist() for name in _CONTENT), strict=True)
        for id_, content in zip(ids.take(rows).tolist(), contents, strict=True):
            alike[content][end].append(id_)
    pairs = [(gone[0], new[0]) for gone, new in alike.values() if len(gone) == len(new) == 1]
    for old, new in [ends for ends in pairs if shown[pair.owners[ends[0]]]][:_MOST]:
        was, now = pair.directory.short_name(old), pair.directory.short_name(new)
        name = pair.nodes.name(new) if pair.nodes.is_column([new])[0] else now
        command = shlex.join(["pipewhy", "lineage", "rename", was, name])
        yield Limitation(
            LimitationCode.POSSIBLE_RENAME,
            f"{was} is gone, and {now} is new with the same data. If it was renamed: {command}",
        )


def limitations(
    pair: StatePair, scope: Scope, counted: Mapping[int, RowChanges | None], first_seen: Collection[int]
) -> Iterator[Limitation]:
    """The limits that bear on the datasets in scope, the particular ones before the general."""
    sides = pair.comparison.before, pair.comparison.after
    if pair.before is None:
        yield Limitation(LimitationCode.ONE_SNAPSHOT, "There is no earlier scan to compare with.")
    elif len(profiles := {each.context.profile_id: None for each in sides}) > 1:
        message = (
            f"The profile changed from {' to '.join(profiles)}, so nothing compares until the next scan."
        )
        yield Limitation(LimitationCode.PROFILE_CHANGED, message)
    else:
        yield from rename_hints(pair, scope.shown)
        affected = _affected(pair, scope, counted)
        for code, message in _ABOUT_DATASETS.items():
            if ids := affected.get(code):
                yield Limitation(code, message.format(listing(list(map(pair.directory.short_name, ids)), 3)))

    verdicts = [change.verdict for change in scope.judged.values()]
    roles = {verdict.role for verdict in verdicts}
    # A name that no source has matters only where it may be why a change has no account.
    in_doubt = Role.POSSIBLE_ENTRY_POINT in roles
    for note in pair.after.snapshot.limitations:
        elsewhere = note.code in _ABOUT_A_KEY and not any(
            pair.nodes.name(id_) in note.message for id_ in scope.judged
        )
        if not elsewhere and (in_doubt or note.code != LimitationCode.NOT_SCANNED):
            yield note
    if unverified := [id_ for id_, change in scope.judged.items() if change.verdict.role is Role.UNVERIFIED]:
        names = listing(list(map(pair.directory.short_name, unverified)), 3)
        message = f"Nothing could check that their inputs account for the change in {names}."
        yield Limitation(LimitationCode.EXPECTED_UNVERIFIED, message)
    if any(verdict.role is Role.DOWNSTREAM and verdict.basis is not Basis.REPLAY for verdict in verdicts):
        yield Limitation(
            LimitationCode.MASKING,
            "A change upstream can hide a second fault in a table that was not replayed.",
        )
    if len(verdicts) > 1 and len(first_seen) == 1 and not roles.isdisjoint((*ALARMING, Role.DOWNSTREAM)):
        yield Limitation(
            LimitationCode.ORDER_UNKNOWN, "One scan saw all the changes, so their order is unknown."
        )
    if rejected := [name for name, _ in rejections(pair.after.ledger)]:
        message = f"Edges may be missing or wrong: a steward rejected the lineage of {listing(rejected)}."
        yield Limitation(LimitationCode.GRAPH_INCOMPLETE, message)
    if verdicts:
        yield Limitation(
            LimitationCode.LINEAGE_DECLARED, "Lineage is declared, not observed, and may lack edges."
        )
    yield Limitation(
        LimitationCode.FINGERPRINTS_PROBABILISTIC, "Fingerprints detect accidents, not tampering."
    )


def unbuilt_models(pair: StatePair, scope: Scope, focus: int | None) -> Iterator[Limitation]:
    """The models that dbt did not rebuild. One that it never built has no table, and so no row."""
    unbuilt = {id_: row.unbuilt for id_, row in pair.after.snapshot.records.items() if row.unbuilt}
    if unbuilt and focus is not None:
        relevant = scope.shown | pair.upstream(int(pair.owners[focus]))
        unbuilt = {id_: code for id_, code in unbuilt.items() if relevant[id_]}
    for kind in Unbuilt:
        if names := sorted(pair.directory.short_name(id_) for id_, code in unbuilt.items() if code == kind):
            message = (
                f"{kind.phrase[0].upper()}{kind.phrase[1:]}, and so possibly stale: {listing(names, 5)}."
            )
            yield Limitation(UNBUILT_CODES[kind], message)


def _affected(
    pair: StatePair, scope: Scope, counted: Mapping[int, RowChanges | None]
) -> dict[str, list[int]]:
    assert pair.before is not None
    shown, entries = scope.shown, scope.entry_ids.tolist()
    dropped = np.intersect1d(
        pair.before.snapshot.in_state(ReadState.COMPLETE),
        pair.after.snapshot.in_state(ReadState.NOT_SELECTED),
    )
    changed = scope.ids[pair.status.take(scope.ids) == Status.CHANGED.value].tolist()
    by_zone = pair.reason == Reason.POLICY_MISMATCH.value
    affected: dict[str, list[int]] = {
        LimitationCode.NOT_READ: [id_ for id_ in scope.unread_ids.tolist() if not by_zone[id_]],
        LimitationCode.NOT_COMPARABLE: [
            id_ for id_ in sorted(set(pair.nodes.parent_ids[by_zone].tolist()) - {NULL_ID}) if shown[id_]
        ],
        LimitationCode.NOT_SELECTED: dropped[shown.take(dropped)].tolist(),
        LimitationCode.OLDER_BASELINE: [id_ for id_ in pair.evidence.read_earlier if shown[id_]],
        LimitationCode.SETTINGS_CHANGED: np.flatnonzero(
            shown & (pair.reason == Reason.SETTINGS_CHANGED.value)
        ).tolist(),
        LimitationCode.CHECKS_FAIL: [
            id_ for id_ in pair.failed_checks if shown[id_] and not pair.changed[id_]
        ],
        LimitationCode.KEY_REPEATED: [
            id_ for id_ in entries if (rows := counted.get(id_)) and rows.key and rows.newly_duplicated
        ],
        LimitationCode.TOMBSTONED: [id_ for id_ in entries if pair.cut_off[id_]],
        LimitationCode.ROWS_UNKNOWN: [
            id_ for id_ in entries if pair.changed[id_] and id_ in counted and counted[id_] is None
        ],
        # No verdict waits for these counts, so they are missed only where there is something to look into.
        LimitationCode.ROWS_NOT_COUNTED: [
            id_ for id_ in changed if id_ not in counted and ROLES[scope.roles[id_]] is not Role.EXPECTED
        ],
    }
    for id_, change in scope.judged.items():
        grew = change.traits.growth
        if grew and grew.doubt and change.verdict.role is Role.EXPECTED:
            affected.setdefault(grew.doubt, []).append(id_)
        if (usual := change.traits.judgement) and Explanation.ROUTINE in change.verdict.explanations:
            doubts = {
                LimitationCode.BASELINE_YOUNG: usual.young,
                LimitationCode.BACKFILL: usual.backfill,
                LimitationCode.KIND_UNVERIFIED: not usual.kind_known,
            }
            for code in filter(doubts.get, doubts):
                affected.setdefault(code, []).append(id_)
    return affected
