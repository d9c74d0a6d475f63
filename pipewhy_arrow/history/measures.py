"""The figures of one dataset's change between two states, from whatever was kept of it."""

import math
from collections.abc import Iterator
from typing import Final

import numpy as np

from pipewhy_arrow.baselines.change import Change
from pipewhy_arrow.baselines.loads import ROWS, WHOLE_TABLE, Figure, Floats, Load
from pipewhy_arrow.capture.sums import WIDTH, Sums
from pipewhy_arrow.findings.growth import old_partitions_changed
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.state import State
from pipewhy_arrow.schema.codes import NodeKind, Reason, Status
from pipewhy_arrow.schema.tables.baselines import Statistic

_LEAST_GAIN: Final = 8
_LARGEST_LOG: Final = 89
"""That of the largest single float."""
_OF_AMOUNTS: Final = (Statistic.MAGNITUDE, Statistic.ZEROS, Statistic.NEGATIVES)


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
    """All that a source is judged by. A partition's number counts up like a key, and is no amount."""
    columns = pair.children(artifact_id, NodeKind.COLUMN)
    partitions = pair.nodes.names(pair.children(artifact_id, NodeKind.PARTITION)[-1:]).to_pylist()
    labels = {
        column
        for partition in partitions
        for column, name in zip(columns.tolist(), pair.nodes.names(columns).to_pylist(), strict=True)
        if partition.startswith(f"{name}=")
    }
    figures = _all_figures(pair, artifact_id, change)
    return (each for each in figures if not (each.column in labels and each.statistic in _OF_AMOUNTS))


def _all_figures(pair: StatePair, artifact_id: int, change: Change | None) -> Iterator[Figure]:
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
    if gained > 0 and not removed:
        before = _column_sums(pair.before, artifact_id)
        for column, sums in _column_sums(pair.after, artifact_id).items():
            if column in before and column not in retyped:
                yield from _of_sums(pair, column, gained, sums - before[column])
    if rows:
        # Sums by range show only that some rows were modified, and not how many.
        modified = (rows.modified > 0, 0) if rows.method == "ranges" else (rows.modified, rows.modified)
        yield Figure(ROWS, Statistic.ROWS_MODIFIED, *modified)
        lost, newest = (rows.newest_lost or (0, 0)) if rows.lost else (0, added)
        if newest:
            yield Figure(ROWS, Statistic.NEWEST_REMOVED, lost / newest, newest)
        if rows.loaded_twice and (count := rows.newly_duplicated):
            yield Figure(ROWS, Statistic.ROWS_REPEATED, count, count, 0, bool(rows.key))
    elif not gained:
        # Some rows differ, and how many is not known.
        differs = (pair.reason.take(columns) == Reason.VALUE_CHANGED.value).any() or not reshaped
        yield Figure(ROWS, Statistic.ROWS_MODIFIED, differs, 0)
    elif not reshaped:
        yield Figure(ROWS, Statistic.OLD_PARTITIONS, old_partitions_changed(pair, artifact_id))


def table_before(pair: StatePair, artifact_id: int) -> list[Load]:
    """What stands in for history where only sums were kept."""
    rows, columns = int(pair.rows_before[artifact_id]), _column_sums(pair.before, artifact_id)
    figures = [
        each for column, sums in columns.items() if rows for each in _of_sums(pair, column, rows, sums)
    ]
    return [Load.of(figures, pair.after.snapshot.number, WHOLE_TABLE)] if figures else []


def of_model(pair: StatePair, artifact_id: int, in_full: bool) -> Iterator[Figure]:
    """The two signals of a model, and what tells when they apply. Measured ``in_full``, it has its NULLs."""
    was, now = pair.was(artifact_id), pair.now(artifact_id)
    inputs = pair.inputs(artifact_id)
    inputs = inputs[inputs != artifact_id]
    if was.settled_logic_ids != now.settled_logic_ids and not now.rendered_anew:
        yield Figure(ROWS, Statistic.EDITED, 1)
    behind = any(pair.was(id_).changed_in > was.settled_in for id_ in inputs.tolist())
    yield Figure(ROWS, Statistic.BEHIND, behind)
    before, after = pair.rows_before, pair.rows_after
    gained = int(after[artifact_id] - before[artifact_id])
    if not behind and (figure := rows_per_row(pair, artifact_id)[1]):
        yield figure
    earlier, total = _column_sums(pair.before, artifact_id), int(after[artifact_id])
    if in_full or not total:
        return
    for column, sums in _column_sums(pair.after, artifact_id).items():
        if gained >= _LEAST_GAIN and column in earlier:
            share = min(max((sums[0] - earlier[column][0]) / gained, 0), 1)
            yield Figure(column, Statistic.NULLS_GAINED, share, gained)
        else:
            yield Figure(column, Statistic.NULLS_IN_TABLE, sums[0] / total, total)


def rows_per_row(pair: StatePair, artifact_id: int) -> tuple[int | None, Figure | None]:
    """A model's largest input and, if that gained rows, how many the model gained for each."""
    before, after, inputs = pair.rows_before, pair.rows_after, pair.inputs(artifact_id)
    inputs = inputs[inputs != artifact_id]
    if not len(inputs) or (before.take(inputs) < 0).any():
        return None, None
    largest = int(inputs[after.take(inputs).argmax()])
    gained, arrived = (int(after[id_] - before[id_]) for id_ in (artifact_id, largest))
    if arrived <= 0:
        return largest, None
    return largest, Figure(ROWS, Statistic.ROWS_PER_ROW, max(gained, 0.5) / arrived, arrived)


def _column_sums(state: State | None, artifact_id: int) -> dict[int, Floats]:
    """By column, its NULLs and then its ``Sums``, which are NaN where the scan did not sum values."""
    record = state.snapshot.record(artifact_id) if state else None
    if record is None or not record.counted_ids:
        return {}
    sums = np.full((len(record.counted_ids), 1 + WIDTH), np.nan)
    sums[:, 0] = record.null_counts
    if record.value_sums:
        sums[:, 1:] = np.reshape(record.value_sums, (-1, WIDTH))
    return dict(zip(record.counted_ids, sums, strict=True))


def _of_sums(pair: StatePair, column: int, rows: int, totals: Floats) -> Iterator[Figure]:
    """Modified rows move the sums too, so what could not be true of new rows alone is left out."""
    nulls, sums = totals[0], Sums(*totals[1:].tolist())
    yield Figure(column, Statistic.NULLS, min(max(nulls / rows, 0), 1), rows)
    filled = sums.measured - sums.zeros
    is_key = pair.now(int(pair.owners[column])).key_ids == (column,)
    if is_key or not (0 <= filled <= sums.measured > 0 and 0 <= sums.negatives <= filled):
        return
    seen = pair.comparison.after
    is_text = seen.batch["data_type"][seen.rows(np.array([column], np.uint64))[0]].as_py() == "text"
    yield Figure(
        column, Statistic.BLANKS if is_text else Statistic.ZEROS, sums.zeros / sums.measured, sums.measured
    )
    if not is_text:
        yield Figure(column, Statistic.NEGATIVES, sums.negatives / sums.measured, sums.measured)
    if filled and abs(mean := sums.logs / filled) < _LARGEST_LOG:
        spread = math.sqrt(max(sums.squared_logs / filled - mean**2, 0))
        yield Figure(
            column, Statistic.LENGTH if is_text else Statistic.MAGNITUDE, math.exp(mean), filled, spread
        )


def _untyped(pair: StatePair, columns: np.ndarray) -> set[int]:
    found: set[int] = set()
    for side in (pair.comparison.before, pair.comparison.after) if len(columns) else ():
        types = side.batch["data_type"].take(side.rows(columns.astype(np.uint64))).to_pylist()
        found |= {column for column, name in zip(columns.tolist(), types, strict=True) if name == "null"}
    return found
