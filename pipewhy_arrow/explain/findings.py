"""The answer to ``why``: each dataset's role, and the limits of the evidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pipewhy_arrow.explain.case import Case
from pipewhy_arrow.explain.finding_rows import count_rows, finding_columns
from pipewhy_arrow.explain.growth import UNVERIFIED
from pipewhy_arrow.explain.limits import limitations, unbuilt_models
from pipewhy_arrow.explain.scope import Scope, scope_of
from pipewhy_arrow.explain.verdicts import Judged
from pipewhy_arrow.schema.codes import Outcome, Status
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.findings import FINDINGS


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


def findings(case: Case, judged: Mapping[int, Judged], focus: int | None = None) -> Findings:
    """Give each dataset its role. A ``focus``, a dataset or a column, keeps to the entry points above it."""
    scope = scope_of(case, judged, focus)
    counted = count_rows(case, scope)
    columns = finding_columns(case, scope, counted)
    limits = list(unbuilt_models(case, scope, focus))
    limits += list(limitations(case, scope, counted, _first_seen(scope, columns)))

    unverified = any(limitation.code == UNVERIFIED for limitation in limits)
    inconclusive = case.before is None or len(scope.unread_ids) or unverified
    outcome = (
        Outcome.FOUND if len(scope.entry_ids) else Outcome.INCONCLUSIVE if inconclusive else Outcome.CLEAR
    )
    context = {
        "before_snapshot": case.before and case.before.number,
        "after_snapshot": case.after.number,
        "consecutive": case.consecutive,
        "node": None if focus is None else _full_name(case, focus),
        "outcome": outcome.name,
        "roles": Counter(columns["role"]),
        "unread": len(scope.unread_ids),
        "all_same": bool((case.status.take(scope.ids) == Status.SAME.value).all()),
        "graph": case.index.graph.context.to_json(),
        **case.comparison.metadata.context,
    }
    return Findings(scope, outcome, columns, context, limits)


def _first_seen(scope: Scope, columns: Mapping[str, Any]) -> set[int]:
    """The scans that first saw the changes; none if that is not known for all of them."""
    rows = zip(scope.ids.tolist(), columns["first_seen_snapshot"], strict=True)
    scans = {scan for id_, scan in rows if id_ in scope.judged}
    return set() if None in scans else scans


def _full_name(case: Case, artifact_id: int) -> str:
    return ".".join(map(case.nodes.name, dict.fromkeys([int(case.owners[artifact_id]), artifact_id])))
