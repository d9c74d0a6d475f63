"""The columns of the ``findings`` table."""

from collections.abc import Mapping
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.explain import wording
from pipewhy_arrow.explain.case import Case
from pipewhy_arrow.explain.row_changes import RowChanges
from pipewhy_arrow.explain.rules import ALARMING
from pipewhy_arrow.explain.scope import ROLES, Scope
from pipewhy_arrow.explain.verdicts import Judged
from pipewhy_arrow.kernels.csr import build_csr
from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.ledger.governance.in_force import owners
from pipewhy_arrow.logic.column_edits import sql_diff
from pipewhy_arrow.schema.build_codes import Unbuilt
from pipewhy_arrow.schema.codes import Explanation, NodeKind, Reason, Role, Status
from pipewhy_arrow.schema.listing import code_names

MOST_DIFFS: Final = 50
MOST_DIFFED_ROWS: Final = 3_000_000
"""Rows are counted for the most alarming datasets first, until one of these two is reached."""

_SAMPLES: Final = 3
_DESCRIBED: Final = 10


def count_rows(case: Case, scope: Scope) -> dict[int, RowChanges | None]:
    """The row changes of as many changed datasets as a quick answer allows."""
    counted: dict[int, RowChanges | None] = {}
    rows = 0
    for artifact_id in scope.ids[case.status.take(scope.ids) == Status.CHANGED.value][:MOST_DIFFS].tolist():
        rows += max(case.rows_after[artifact_id], case.rows_before[artifact_id])
        if rows <= MOST_DIFFED_ROWS or scope.roles[artifact_id] < len(ALARMING):
            counted[artifact_id] = case.rows(artifact_id)
    return counted


def finding_columns(case: Case, scope: Scope, counted: Mapping[int, RowChanges | None]) -> dict[str, Any]:
    ids = scope.ids
    status, before, after = case.status.take(ids), case.rows_before.take(ids), case.rows_after.take(ids)
    rows = [
        _row(case, scope, id_, counted.get(id_), place < _DESCRIBED) for place, id_ in enumerate(ids.tolist())
    ]
    return {name: [row.get(name, blank) for row in rows] for name, blank in _BLANKS.items()} | {
        "dataset": case.nodes.names(ids),
        "status": code_names(Status, status),
        "reason": code_names(Reason, case.reason.take(ids)),
        "changed_columns": _changed_children(case, ids, NodeKind.COLUMN),
        "partitions": _changed_children(case, ids, NodeKind.PARTITION),
        "rows_before": pa.array(before, mask=before < 0),
        "rows_after": pa.array(after, mask=after < 0),
        "owner": owners(case.ledger).take(ids).tolist(),
        "artifact_id": ids.astype(np.uint64),
        "team": pa.nulls(len(ids), pa.string()),
    }


_BLANKS: Final[dict[str, Any]] = {
    **dict.fromkeys(("explanations", "columns", "changed_inputs", "key", "samples"), ()),
    **dict.fromkeys(("role", "short_name", "rows_added", "rows_removed", "rows_modified", "incident_id")),
    **dict.fromkeys(("key_origin", "first_seen_snapshot", "pattern", "logic_diff", "detail", "next_step")),
}


def _row(
    case: Case, scope: Scope, artifact_id: int, rows: RowChanges | None, described: bool
) -> dict[str, Any]:
    kept, role, status = (
        case.after.by_dataset[artifact_id],
        ROLES[scope.roles[artifact_id]],
        case.status[artifact_id],
    )
    row: dict[str, Any] = {
        "role": role.value,
        "short_name": case.directory.short_name(artifact_id),
        "detail": case.ledger.text(kept["error_id"]),
    }
    if status in (Status.SAME, Status.ADDED, Status.REMOVED):
        added = case.rows_after[artifact_id] if status == Status.ADDED else 0
        removed = case.rows_before[artifact_id] if status == Status.REMOVED else 0
        row |= {"rows_added": int(added), "rows_removed": int(removed), "rows_modified": 0}
    if rows:
        row |= {"rows_added": rows.added, "rows_removed": rows.removed, "rows_modified": rows.modified}
        row |= {"key": rows.key, "key_origin": kept["key_origin"] if rows.key else None}
        if described and role in ALARMING:
            row |= {"pattern": rows.pattern(), "samples": rows.samples(_SAMPLES)}
    if role is Role.EXPOSED and artifact_id in case.failed_checks:
        row["explanations"] = [Explanation.STALE]
    if change := scope.judged.get(artifact_id):
        row |= _change(case, artifact_id, change, rows, described)
    if unbuilt := kept.get("unbuilt"):
        row["detail"] = "; ".join(filter(None, [row["detail"], Unbuilt(unbuilt).phrase]))
    return row


def _change(
    case: Case, artifact_id: int, change: Judged, rows: RowChanges | None, described: bool
) -> dict[str, Any]:
    short, traits = case.directory.short_name, change.traits
    columns = np.sort(np.concatenate([part.ids for part in change.leading]))
    edit = {Explanation.LOGIC_CHANGED, Explanation.RENDERING_CHANGED} & set(change.verdict.explanations)
    return {
        "explanations": change.verdict.explanations,
        "columns": [] if traits.removed else case.nodes.names(columns[columns != artifact_id]).to_pylist(),
        "changed_inputs": [case.nodes.name(input_id) for input_id in change.facts.changed_inputs],
        "first_seen_snapshot": first_seen(case, artifact_id),
        "logic_diff": sql_diff(traits.old_logic, traits.new_logic) if edit and described else None,
        "detail": wording.detail(change, short),
        "next_step": wording.allow_growth(change, rows, short(artifact_id))
        or wording.next_step(change, short),
    }


def first_seen(case: Case, artifact_id: int) -> int | None:
    """The first scan after the earlier snapshot in which a changed dataset had changed, if that is known."""
    assert case.before is not None
    scan: int = case.after.by_dataset[artifact_id]["changed_in"] or case.after.number
    while scan - 1 > case.before.number:
        snapshot = case.archive.snapshot(scan - 1) or case.before
        earlier = snapshot.by_dataset.get(artifact_id, {}).get("changed_in", 0)
        if earlier <= case.before.number:
            return scan if case.archive.has_before(scan) else None
        scan = earlier
    return scan


def _changed_children(case: Case, ids: Positions, kind: NodeKind) -> pa.ListArray:
    """For each of the datasets that changed, its columns or partitions that changed, came or went."""
    row_of = np.full(len(case.status), -1)
    row_of[ids] = np.where(case.status.take(ids) == Status.CHANGED.value, np.arange(len(ids)), -1)
    rows = row_of.take(case.owners)
    children = np.flatnonzero(case.differs & (case.nodes.kinds == kind.value) & (rows >= 0))
    offsets, order = build_csr(rows.take(children), len(ids))
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), case.nodes.names(children.take(order)))
