"""What a set of findings does not show."""

from collections.abc import Collection, Iterator, Mapping
from typing import Final

import numpy as np

from pipewhy_arrow.explain import growth
from pipewhy_arrow.explain.case import Case
from pipewhy_arrow.explain.renames import rename_hints
from pipewhy_arrow.explain.row_changes import RowChanges
from pipewhy_arrow.explain.scope import Scope
from pipewhy_arrow.schema.build_codes import Unbuilt
from pipewhy_arrow.schema.codes import NULL_ID, Explanation, ReadState, Reason, Role, Status
from pipewhy_arrow.schema.listing import listing
from pipewhy_arrow.schema.metadata import Limitation

_ABOUT_DATASETS: Final = {
    "NOT_READ": "Not compared, because a scan lacks the data: {}.",
    "NOT_SELECTED": "Not read by the later scan: {}.",
    growth.UNVERIFIED: "Grew, but too little was kept to verify its old rows: {}. Set partition_by.",
    growth.OPEN_PARTITIONS: "Old rows were verified only in closed partitions: {}.",
    growth.DUPLICATES: "A sketch cannot show whether new rows repeat old ones: {}.",
    "OLDER_BASELINE": "Compared with an older scan, because the earlier one did not read it: {}.",
    "SETTINGS_CHANGED": "Captured under other settings, so rows could not be compared as a whole: {}.",
    "NOT_COMPARABLE": "A timestamp gained or lost its time zone, and so was not compared, in {}.",
    "CHECKS_FAIL": "Unchanged, but failing a check (see `pipewhy check`): {}.",
    "TOMBSTONED": "Some lineage into it was disposed of, so not all its inputs are known: {}.",
    "KEY_REPEATED": "Rows with a repeated key were not paired: {}.",
    "ROWS_UNKNOWN": "Too little was kept to tell which rows changed: {}.",
    "ROWS_NOT_COUNTED": "Rows were not counted for every dataset; ask `pipewhy diff` for {}.",
}
_UNVERIFIED: Final = {Explanation.UPSTREAM_CHANGED, Explanation.DELAYED, Explanation.NONDETERMINISTIC}


def limitations(
    case: Case, scope: Scope, counted: Mapping[int, RowChanges | None], first_seen: Collection[int]
) -> Iterator[Limitation]:
    """The limits that bear on the datasets in scope, the particular ones before the general."""
    if case.before is None:
        yield Limitation("ONE_SNAPSHOT", "There is no earlier snapshot to compare with.")
    elif (
        len(profiles := {each.observations.context.profile_id: None for each in (case.before, case.after)})
        > 1
    ):
        message = (
            f"The profile changed from {' to '.join(profiles)}, so nothing compares until the next scan."
        )
        yield Limitation("PROFILE_CHANGED", message)
    else:
        yield from rename_hints(case, scope.shown)
        affected = _affected(case, scope, counted)
        for code, message in _ABOUT_DATASETS.items():
            if ids := affected.get(code):
                yield Limitation(code, message.format(listing(list(map(case.directory.short_name, ids)), 3)))

    verdicts = [change.verdict for change in scope.judged.values()]
    roles = {verdict.role for verdict in verdicts}
    # A name that no source has matters only where it may be why a change has no account.
    in_doubt = Role.POSSIBLE_ENTRY_POINT in roles
    for note in case.after.limitations:
        elsewhere = note.code.startswith("KEY_") and not any(
            case.nodes.name(id_) in note.message for id_ in scope.judged
        )
        if not elsewhere and (in_doubt or note.code != "NOT_SCANNED"):
            yield note
    if any(verdict.role is Role.EXPECTED and _UNVERIFIED & set(verdict.explanations) for verdict in verdicts):
        message = "A change below an expected one, or in SQL that uses the clock or chance, is not verified."
        yield Limitation("EXPECTED_UNVERIFIED", message)
    if Role.DOWNSTREAM in roles:
        yield Limitation("MASKING", "A change upstream can hide a second fault below it.")
    if len(verdicts) > 1 and len(first_seen) == 1 and roles != {Role.EXPECTED}:
        yield Limitation("ORDER_UNKNOWN", "One scan saw all the changes, so their order is unknown.")
    if verdicts:
        yield Limitation("LINEAGE_DECLARED", "Lineage is declared, not observed, and may lack edges.")
    yield Limitation("FINGERPRINTS_PROBABILISTIC", "Fingerprints detect accidents, not tampering.")


def unbuilt_models(case: Case, scope: Scope, focus: int | None) -> Iterator[Limitation]:
    """The models that dbt did not rebuild. One that it never built has no table, and so no row."""
    unbuilt = {id_: row["unbuilt"] for id_, row in case.after.by_dataset.items() if row.get("unbuilt")}
    if unbuilt and focus is not None:
        relevant = scope.shown | case.upstream(int(case.owners[focus]))
        unbuilt = {id_: code for id_, code in unbuilt.items() if relevant[id_]}
    for kind in Unbuilt:
        if names := sorted(case.directory.short_name(id_) for id_, code in unbuilt.items() if code == kind):
            message = (
                f"{kind.phrase[0].upper()}{kind.phrase[1:]}, and so possibly stale: {listing(names, 5)}."
            )
            yield Limitation(kind.limitation, message)


def _affected(case: Case, scope: Scope, counted: Mapping[int, RowChanges | None]) -> dict[str, list[int]]:
    assert case.before is not None
    shown, entries = scope.shown, scope.entry_ids.tolist()
    dropped = np.intersect1d(
        case.before.in_state(ReadState.COMPLETE), case.after.in_state(ReadState.NOT_SELECTED)
    )
    changed = scope.ids[case.status.take(scope.ids) == Status.CHANGED.value].tolist()
    by_zone = case.reason == Reason.POLICY_MISMATCH.value
    affected = {
        "NOT_READ": [id_ for id_ in scope.unread_ids.tolist() if not by_zone[id_]],
        "NOT_COMPARABLE": [
            id_ for id_ in sorted(set(case.nodes.parent_ids[by_zone].tolist()) - {NULL_ID}) if shown[id_]
        ],
        "NOT_SELECTED": dropped[shown.take(dropped)].tolist(),
        "OLDER_BASELINE": [id_ for id_ in case.baseline.borrowed if shown[id_]],
        "SETTINGS_CHANGED": np.flatnonzero(shown & (case.reason == Reason.SETTINGS_CHANGED.value)).tolist(),
        "CHECKS_FAIL": [id_ for id_ in case.failed_checks if shown[id_] and not case.changed[id_]],
        "KEY_REPEATED": [
            id_ for id_ in entries if (rows := counted.get(id_)) and rows.key and rows.newly_duplicated
        ],
        "TOMBSTONED": [id_ for id_ in entries if case.cut_off[id_]],
        "ROWS_UNKNOWN": [id_ for id_ in entries if id_ in counted and counted[id_] is None],
        "ROWS_NOT_COUNTED": [id_ for id_ in changed if id_ not in counted],
    }
    for id_, change in scope.judged.items():
        grew = change.traits.growth
        if grew and grew.doubt and change.verdict.role is Role.EXPECTED:
            affected.setdefault(grew.doubt, []).append(id_)
    return affected
