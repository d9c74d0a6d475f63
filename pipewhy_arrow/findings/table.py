"""The answer to ``why``: each dataset's role, and the limits of the evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.diff.changes import RowChanges
from pipewhy_arrow.findings import wording
from pipewhy_arrow.findings.growth import APPEND_UNVERIFIED
from pipewhy_arrow.findings.judged import Judged
from pipewhy_arrow.findings.limits import limitations, unbuilt_models
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.rules import ALARMING
from pipewhy_arrow.findings.scope import ROLES, Scope, scope_of
from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.kernels.traverse import build_csr
from pipewhy_arrow.ledger.governance.in_force import owners
from pipewhy_arrow.logic.column_edits import sql_diff
from pipewhy_arrow.schema.codes import (
    Basis,
    Explanation,
    NodeKind,
    Outcome,
    Reason,
    ReplayStatus,
    Role,
    Status,
    Unbuilt,
)
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.schema.text import code_names

MOST_DIFFS: Final = 50
MOST_DIFFED_ROWS: Final = 3_000_000
"""Rows are counted for the most alarming datasets first, until one of these two is reached."""

_EDITS: Final = {Explanation.LOGIC_CHANGED, Explanation.RENDERING_CHANGED, Explanation.HARMLESS_EDIT}
_SAMPLES: Final = 3
_DESCRIBED: Final = 10

_BLANKS: Final[dict[str, Any]] = {
    **dict.fromkeys(("explanations", "columns", "changed_inputs", "key", "samples"), ()),
    **dict.fromkeys(("role", "short_name", "rows_added", "rows_removed", "rows_modified", "incident_id")),
    **dict.fromkeys(("key_origin", "first_seen_snapshot", "pattern", "logic_diff", "detail", "next_step")),
    "replay": None,
    "basis": Basis.NONE,
}


def count_rows(pair: StatePair, scope: Scope) -> dict[int, RowChanges | None]:
    """The row changes of as many changed datasets as a quick answer allows."""
    counted: dict[int, RowChanges | None] = {}
    rows = 0
    changed = (pair.status.take(scope.ids) == Status.CHANGED.value) | np.isin(scope.ids, scope.entry_ids)
    for artifact_id in scope.ids[changed][:MOST_DIFFS].tolist():
        rows += max(pair.rows_after[artifact_id], pair.rows_before[artifact_id])
        if scope.roles[artifact_id] < len(ALARMING):
            counted[artifact_id] = scope.judged[artifact_id].rows
        elif rows <= MOST_DIFFED_ROWS:
            counted[artifact_id] = pair.rows(artifact_id)
    return counted


def finding_columns(
    pair: StatePair, scope: Scope, counted: Mapping[int, RowChanges | None]
) -> dict[str, Any]:
    ids = scope.ids
    status, before, after = pair.status.take(ids), pair.rows_before.take(ids), pair.rows_after.take(ids)
    rows = [
        _row(pair, scope, id_, counted.get(id_), place < _DESCRIBED) for place, id_ in enumerate(ids.tolist())
    ]
    return {name: [row.get(name, blank) for row in rows] for name, blank in _BLANKS.items()} | {
        "dataset": pair.nodes.names(ids),
        "status": code_names(Status, status),
        "reason": code_names(Reason, pair.reason.take(ids)),
        "changed_columns": _changed_children(pair, ids, NodeKind.COLUMN),
        "partitions": _changed_children(pair, ids, NodeKind.PARTITION),
        "rows_before": pa.array(before, mask=before < 0),
        "rows_after": pa.array(after, mask=after < 0),
        "owner": owners(pair.ledger).take(ids).tolist(),
        "artifact_id": ids.astype(np.uint64),
        "team": pa.nulls(len(ids), pa.string()),
    }


def _row(
    pair: StatePair, scope: Scope, artifact_id: int, rows: RowChanges | None, described: bool
) -> dict[str, Any]:
    kept, role, status = (
        pair.now(artifact_id),
        ROLES[scope.roles[artifact_id]],
        pair.status[artifact_id],
    )
    row: dict[str, Any] = {
        "role": role.value,
        "short_name": pair.directory.short_name(artifact_id),
        "detail": pair.ledger.text(kept.error_id),
    }
    if status in (Status.SAME, Status.ADDED, Status.REMOVED):
        added = pair.rows_after[artifact_id] if status == Status.ADDED else 0
        removed = pair.rows_before[artifact_id] if status == Status.REMOVED else 0
        row["basis"] = Basis.FINGERPRINT
        row |= {"rows_added": int(added), "rows_removed": int(removed), "rows_modified": 0}
    if rows:
        if rows.method != "ranges":
            row |= {"rows_added": rows.added, "rows_removed": rows.removed, "rows_modified": rows.modified}
        row |= {"key": rows.key, "key_origin": kept.key_origin if rows.key else None}
    if role is Role.EXPOSED and artifact_id in pair.failed_checks:
        row["explanations"] = [Explanation.STALE]
    replay = (
        pair.evidence.replays[artifact_id]
        if artifact_id in scope.judged or pair.suspects[artifact_id]
        else None
    )
    row["replay"] = replay and replay.status
    if replay and replay.status is ReplayStatus.STALE and not pair.changed[artifact_id]:
        row |= {"explanations": [Explanation.STALE], "basis": Basis.REPLAY, "detail": wording.STALE}
    if change := scope.judged.get(artifact_id):
        row |= _change(pair, artifact_id, change, described)
        if replay and replay.status is ReplayStatus.STALE and wording.STALE not in row["detail"]:
            row["detail"] += f"; {wording.STALE}"
    if rows and described and role in ALARMING:
        blamed = (
            row["columns"] if len(row["columns"]) < len(pair.children(artifact_id, NodeKind.COLUMN)) else ()
        )
        row |= {"pattern": rows.pattern(), "samples": rows.samples(_SAMPLES, blamed)}
    if unbuilt := kept.unbuilt:
        row["detail"] = "; ".join(
            filter(None, [(row["detail"] or "").removesuffix("."), Unbuilt(unbuilt).phrase])
        )
    return row


def _change(pair: StatePair, artifact_id: int, change: Judged, described: bool) -> dict[str, Any]:
    short, traits = pair.directory.short_name, change.traits
    columns = np.sort(np.concatenate([part.ids for part in change.leading]))
    edit = _EDITS & set(change.verdict.explanations)
    return {
        "explanations": change.verdict.explanations,
        "basis": change.verdict.basis,
        "columns": [] if traits.removed else pair.nodes.names(columns[columns != artifact_id]).to_pylist(),
        "changed_inputs": [pair.nodes.name(input_id) for input_id in change.facts.changed_inputs],
        "first_seen_snapshot": traits.pair.evidence.first_seen[artifact_id],
        "logic_diff": sql_diff(traits.old_logic, traits.new_logic) if edit and described else None,
        "detail": wording.detail(change, short),
        "next_step": wording.next_step(change, short),
    }


def _changed_children(pair: StatePair, ids: Positions, kind: NodeKind) -> pa.ListArray:
    """For each of the datasets that changed, its columns or partitions that changed, came or went."""
    row_of = np.full(len(pair.status), -1)
    row_of[ids] = np.where(pair.status.take(ids) == Status.CHANGED.value, np.arange(len(ids)), -1)
    rows = row_of.take(pair.owners)
    children = np.flatnonzero(pair.differs & (pair.nodes.kinds == kind.value) & (rows >= 0))
    offsets, order = build_csr(rows.take(children), len(ids))
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), pair.nodes.names(children.take(order)))


@dataclass(frozen=True, eq=False)
class Findings:
    """The answer, short of its incidents. Those are known only once it has been recorded."""

    scope: Scope
    outcome: Outcome
    columns: Mapping[str, Any]
    context: Mapping[str, Any]
    limitations: Sequence[Limitation]

    def batch(
        self, incident_ids: Mapping[int, int], context: Mapping[str, Any], *more: Limitation
    ) -> pa.RecordBatch:
        incidents = [
            incident_ids.get(id_) if id_ in self.scope.judged else None for id_ in self.scope.ids.tolist()
        ]
        columns = {**self.columns, "incident_id": incidents}
        return FINDINGS.batch(columns, {**self.context, **context}, [*more, *self.limitations])


def findings(pair: StatePair, judged: Mapping[int, Judged], focus: int | None = None) -> Findings:
    """Give each dataset its role. A ``focus``, a dataset or a column, keeps to the entry points above it."""
    scope = scope_of(pair, judged, focus)
    counted = count_rows(pair, scope)
    columns = finding_columns(pair, scope, counted)
    limits = list(unbuilt_models(pair, scope, focus))
    limits += list(limitations(pair, scope, counted, _first_seen(scope, columns)))

    unverified = any(limitation.code == APPEND_UNVERIFIED for limitation in limits)
    inconclusive = pair.before is None or len(scope.unread_ids) or unverified
    outcome = (
        Outcome.FOUND if len(scope.entry_ids) else Outcome.INCONCLUSIVE if inconclusive else Outcome.CLEAR
    )
    context = {
        "node": None if focus is None else _full_name(pair, focus),
        "outcome": outcome.name,
        "roles": Counter(columns["role"]),
        "unread": len(scope.unread_ids),
        "all_same": bool((pair.status.take(scope.ids) == Status.SAME.value).all()),
        "graph": pair.index.graph.context.to_json(),
        **pair.comparison.metadata.context,
    }
    return Findings(scope, outcome, columns, context, limits)


def _first_seen(scope: Scope, columns: Mapping[str, Any]) -> set[int]:
    """The scans that first saw the changes; none if that is not known for all of them."""
    rows = zip(scope.ids.tolist(), columns["first_seen_snapshot"], strict=True)
    scans = {scan for id_, scan in rows if id_ in scope.judged}
    return set() if None in scans else scans


def _full_name(pair: StatePair, artifact_id: int) -> str:
    return ".".join(map(pair.nodes.name, dict.fromkeys([int(pair.owners[artifact_id]), artifact_id])))
