"""The rows of ``check --models``: every model of one scan, against its own SQL."""

from typing import Any, Final

from pipewhy_arrow.findings import wording
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.replay.scans import Scan
from pipewhy_arrow.replay.verdicts import Replayer
from pipewhy_arrow.schema.codes import Explanation, NodeKind, ReadState, ReplayReason, ReplayStatus
from pipewhy_arrow.schema.errors import NotReplayableError
from pipewhy_arrow.schema.text import listing

_SAMPLES: Final = 3
_WORST_FIRST: Final = (
    ReplayStatus.NOT_REPRODUCED,
    ReplayStatus.STALE,
    ReplayStatus.UNVERIFIED,
    ReplayStatus.REPRODUCED,
)


def model_rows(replayer: Replayer, number: int) -> list[dict[str, Any]]:
    scan = replayer.scan(number)
    assert scan is not None
    rows = [
        {"dataset": scan.name(id_), "artifact_id": id_, "samples": []} | _row(replayer, scan, id_)
        for id_, record in scan.snapshot.records.items()
        if record.is_model and record.state != ReadState.ABSENT
        if scan.state.nodes.kinds[id_] == NodeKind.DATASET
    ]
    return sorted(rows, key=lambda row: (_WORST_FIRST.index(row["status"]), row["dataset"]))


def _row(replayer: Replayer, scan: Scan, artifact_id: int) -> dict[str, Any]:
    if not scan.has(artifact_id):
        return _unverified(NotReplayableError(ReplayReason.INPUT_NOT_READ, "it"))
    check = replayer.check(scan, artifact_id)
    if check.failure:
        return _unverified(check.failure)
    if check.status is ReplayStatus.STALE:
        return {"status": check.status, "reason": Explanation.STALE, "detail": wording.STALE}
    if not check.faults:
        tied = {"reason": Explanation.ORDER_DEPENDENT, "detail": f"ties in {check.order}"}
        return {"status": check.status, "rows_missing": 0, "rows_extra": 0} | (tied if check.order else {})
    explanation, difference = next(iter(check.faults.items()))
    blame = replayer.blame(scan, artifact_id, explanation, difference)
    found = {
        "rows_missing": difference.missing.row_count if difference.missing else 0,
        "rows_extra": difference.extra.row_count if difference.extra else 0,
        "samples": blame.rows.samples(_SAMPLES) if blame.rows else [],
    }
    # DuckDB's own SQL on stored rows needs no translation that could be at fault.
    model = scan.model(artifact_id)
    native = not model.program.translated and not any(name.path for name in model.program.tables)
    if explanation is Explanation.NOT_REPRODUCED and not (
        native or replayer.trusted(scan, artifact_id, check)
    ):
        return _unverified(NotReplayableError(ReplayReason.NEVER_REPRODUCED)) | found
    detail = wording.detail_from_codes([explanation], [], removed=False)
    detail += f", in {listing(sorted(blame.columns), 3)}" if blame.columns else ""
    return {"status": check.status, "reason": explanation, "detail": detail} | found


def _unverified(error: NotReplayableError) -> dict[str, Any]:
    return {"status": ReplayStatus.UNVERIFIED, "reason": error.reason, "detail": in_words(error)}
