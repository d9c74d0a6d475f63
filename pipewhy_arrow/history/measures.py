"""The figures of one dataset's change between two states, from whatever was kept of it."""

from collections.abc import Iterator

import numpy as np

from pipewhy_arrow.baselines.change import Change
from pipewhy_arrow.baselines.loads import ROWS, Figure
from pipewhy_arrow.findings.growth import old_partitions_changed
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.schema.codes import NodeKind, Reason, Status
from pipewhy_arrow.schema.tables.baselines import Statistic


def is_fed_from_outside(pair: StatePair, artifact_id: int) -> bool:
    record = pair.now(artifact_id)
    return record.is_source or not (record.logic_ids or len(pair.inputs(artifact_id)))


def change_in(pair: StatePair, artifact_id: int) -> Change | None:
    """None unless both states retained its rows."""
    rows = pair.rows(artifact_id)
    if rows is None or rows.diff is None:
        return None
    columns = pair.children(artifact_id, NodeKind.COLUMN)
    return Change(rows, dict(zip(pair.nodes.names(columns).to_pylist(), columns.tolist(), strict=True)))


def of_change(pair: StatePair, artifact_id: int, change: Change | None) -> Iterator[Figure]:
    """All that a source is judged by."""
    yield Figure(ROWS, Statistic.ROWS, pair.rows_after[artifact_id], pair.rows_after[artifact_id])
    columns = pair.children(artifact_id, NodeKind.COLUMN)
    retyped = columns[pair.reason.take(columns) == Reason.SCHEMA_CHANGED.value]
    for column in columns[pair.status.take(columns) == Status.REMOVED.value].tolist():
        yield Figure(column, Statistic.DROPPED, 1)
    # A column with no value has no type to change.
    untyped = _untyped(pair, retyped)
    yield from (Figure(column, Statistic.RETYPED, 1) for column in retyped.tolist() if column not in untyped)
    if change:
        yield from change.figures()
        return
    gained = int(pair.rows_after[artifact_id] - pair.rows_before[artifact_id])
    reshaped = pair.reason[artifact_id] == Reason.SCHEMA_CHANGED
    rows = None if reshaped else pair.rows(artifact_id)
    yield Figure(ROWS, Statistic.ROWS_ADDED, added := rows.added if rows else max(gained, 0), added)
    yield Figure(ROWS, Statistic.ROWS_REMOVED, removed := rows.removed if rows else max(-gained, 0), removed)
    if rows:
        yield Figure(ROWS, Statistic.ROWS_MODIFIED, rows.modified, rows.modified)
        if rows.loaded_twice and (count := rows.newly_duplicated):
            yield Figure(ROWS, Statistic.ROWS_REPEATED, count, count, 0, bool(rows.key))
    elif not gained:
        # Some rows differ, and how many is not known.
        differs = (pair.reason.take(columns) == Reason.VALUE_CHANGED.value).any() or not reshaped
        yield Figure(ROWS, Statistic.ROWS_MODIFIED, differs, 0)
    elif not reshaped:
        yield Figure(ROWS, Statistic.OLD_PARTITIONS, old_partitions_changed(pair, artifact_id))


def of_model(pair: StatePair, artifact_id: int) -> Iterator[Figure]:
    """The two signals of a model, and what tells when they apply."""
    was, now = pair.was(artifact_id), pair.now(artifact_id)
    inputs = pair.inputs(artifact_id)
    inputs = inputs[inputs != artifact_id]
    if was.settled_logic_ids != now.settled_logic_ids and not now.rendered_anew:
        yield Figure(ROWS, Statistic.EDITED, 1)
    behind = any(pair.was(id_).changed_in > was.settled_in for id_ in inputs.tolist())
    yield Figure(ROWS, Statistic.BEHIND, behind)
    before, after = pair.rows_before, pair.rows_after
    gained = int(after[artifact_id] - before[artifact_id])
    if len(inputs) and not behind and (before.take(inputs) >= 0).all():
        largest = inputs[after.take(inputs).argmax()]
        if (arrived := int(after[largest] - before[largest])) > 0:
            yield Figure(ROWS, Statistic.ROWS_PER_ROW, max(gained, 0.5) / arrived, arrived)


def _untyped(pair: StatePair, columns: np.ndarray) -> set[int]:
    found: set[int] = set()
    for side in (pair.comparison.before, pair.comparison.after) if len(columns) else ():
        types = side.batch["data_type"].take(side.rows(columns.astype(np.uint64))).to_pylist()
        found |= {column for column, name in zip(columns.tolist(), types, strict=True) if name == "null"}
    return found
