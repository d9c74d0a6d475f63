"""``pipewhy scan``: plan, read and commit a snapshot, and say what was read."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.history.scans import check_label
from pipewhy_arrow.ledger.governance.erased_tables import erase_table
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.scan.commit import commit
from pipewhy_arrow.scan.given_tables import given_datasets
from pipewhy_arrow.scan.plan import plan_scan
from pipewhy_arrow.scan.read import ScanProgress, read_datasets
from pipewhy_arrow.schema.codes import Outcome, ReadState, Retention
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.secrets import mask_message
from pipewhy_arrow.schema.tables.workspace import SCAN
from pipewhy_arrow.schema.times import as_microseconds
from pipewhy_arrow.store.reserve import keep_reserve
from pipewhy_arrow.store.store import Store

OnProgress = Callable[[ScanProgress], None]


def scan(
    root: Path,
    label: str | None = None,
    on_progress: OnProgress | None = None,
    select: Sequence[str] = (),
    tables: Mapping[str, object] | None = None,
    nominal_time: str | date | None = None,
) -> Answer:
    """Take a snapshot of the datasets that ``select`` takes, or of all."""
    check_label(label)
    label = label and mask_message(label)
    stands_for = None if nominal_time is None else _microseconds(nominal_time)
    given = [] if tables is None else given_datasets(tables)
    config, store = load_config(root), Store(root)
    with ExitStack() as stack:
        with plan_scan(store, config, select, given) as plan:
            staging = stack.enter_context(store.staging())
            readings = read_datasets(plan, store.files, staging, on_progress)
        snapshot, ledger = commit(store, staging, plan, readings, label, stands_for)
    keep_reserve(store.catalog_path)
    unselected = sum(task.settings is None for task in plan.tasks)
    return _summary(snapshot, ledger, unselected, {task.last.artifact_id for task in plan.tasks if task.last})


def _microseconds(moment: str | date) -> int:
    """Only the time between scans and the weekday matter, so a time with no zone is taken for UTC."""
    try:
        parsed = datetime.fromisoformat(
            moment.isoformat() if isinstance(moment, date) else moment.strip().upper()
        )
    except (ValueError, AttributeError):
        raise InvalidInputError(
            f"The nominal time cannot be {moment!r}.", "Write it as 2026-01-31, or as 2026-01-31T09:00:00Z."
        ) from None
    return as_microseconds("The nominal time", parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))


def _summary(snapshot: Snapshot, ledger: Ledger, unselected: int, read_before: set[int]) -> Answer:
    nodes, observed = Nodes(ledger), snapshot.observations
    tried = [row for row in snapshot.records.values() if row.state in (ReadState.COMPLETE, ReadState.ERROR)]
    ids = np.array([row.artifact_id for row in tried], np.uint64)
    counts = observed.columns["row_count"].take(observed.rows(ids)).tolist()
    rows = [
        {
            "dataset": nodes.name(row.artifact_id),
            "state": ReadState(row.state).name,
            "row_count": count if row.state == ReadState.COMPLETE else None,
            "retained": Retention(row.retention).name,
            "error": ledger.text(row.error_id),
            "key": [nodes.name(column) for column in row.key_ids],
            "key_origin": row.key_origin,
        }
        for row, count in zip(tried, counts, strict=True)
    ]
    entry = snapshot.entry
    context = {
        "snapshot": entry.number,
        "label": entry.label,
        "datasets": entry.datasets_read,
        "unread": entry.datasets_unread,
        "unselected": unselected,
        "rows": sum(counts),
        "changed": sum(row.changed_in == entry.number for row in snapshot.records.values()),
        "new": sum(row.state == ReadState.COMPLETE and row.artifact_id not in read_before for row in tried),
        "data": observed.context.to_json(),
    }
    rows.sort(key=lambda row: (row["error"] is None, row["dataset"]))
    batch = SCAN.from_rows(rows, context, [*snapshot.limitations, *observed.context.limitations])
    return Answer(
        erase_table(batch, ledger.eraser), Outcome.INCONCLUSIVE if entry.datasets_unread else Outcome.CLEAR
    )
