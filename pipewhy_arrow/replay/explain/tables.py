"""The answers of ``explain``: a row for each cause, or for each source row behind one."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.diff.cell_text import is_number, texts
from pipewhy_arrow.diff.changes import changes_of
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.table import diff_columns, joined
from pipewhy_arrow.kernels.mix import Indices
from pipewhy_arrow.logic.column_edits import sql_diff
from pipewhy_arrow.replay.explain.attribution import Attribution, Cause
from pipewhy_arrow.replay.explain.changes import rows_at
from pipewhy_arrow.replay.explain.makeup import Makeup, Part
from pipewhy_arrow.replay.explain.reach import Trace
from pipewhy_arrow.replay.explain.wording import described
from pipewhy_arrow.schema.codes import CauseKind
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.errors import NotReplayableError

_SAMPLES: Final = 3


@dataclass(frozen=True, eq=False)
class Explained:
    """A row of ``causes``, short of its names. ``listed`` gives the source rows behind it."""

    row: dict[str, Any]
    listed: Callable[[], RowDiff] | None = None
    columns: Sequence[str] = ()
    """The columns of its dataset through which it acts."""
    narrowed: bool = True


def moved_by(attribution: Attribution) -> Iterator[Explained]:
    """The causes of a move. Only an edit is listed even if it did nothing."""
    chain = attribution.chain
    for cause in attribution.causes:
        if not cause.effect and (cause.kind is not CauseKind.LOGIC or cause.routine):
            continue
        id_ = cause.dataset_id
        changed_in = chain.after.snapshot.record(id_).changed_in
        is_source = cause.kind is CauseKind.SOURCE_ROWS and changed_in > chain.before.number
        row = {
            "kind": cause.kind,
            "artifact_id": id_,
            "snapshot": changed_in if is_source else chain.after.number,
            "effect": cause.effect,
            "routine": cause.routine,
            "detail": cause.text or None,
            "verified": cause.kind is not CauseKind.UNATTRIBUTED,
        }
        if cause in attribution.players and attribution.reproduced:
            row["value_without"] = _without(attribution, cause)
        if cause.kind is CauseKind.LOGIC and not cause.routine:
            logic = [
                chain.after.state.logic(each.logic_ids)
                for each in (chain.steps[id_].old, chain.steps[id_].new)
            ]
            yield Explained(row | {"logic_diff": sql_diff(*logic)})
        elif cause.changes is not None and attribution.changes[id_].diff and not cause.others:
            yield _with_rows(attribution, cause, row)
        else:
            if cause.kind is CauseKind.SOURCE_ROWS and not cause.text:
                reshaped = attribution.changes[id_].reshaped
                row["detail"] = (
                    "the whole table: its columns changed"
                    if reshaped
                    else "too many rows changed to list them"
                )
            yield Explained(row)


def _without(attribution: Attribution, cause: Cause) -> float | None:
    try:
        return attribution.without([cause])
    except NotReplayableError:
        return None


def _numbers_read(diff: RowDiff, needed: Collection[str]) -> list[str]:
    schema = diff.after.schema
    return [name for name in diff.columns if name in needed and is_number(schema.field(name).type)]


def _with_rows(attribution: Attribution, cause: Cause, row: dict[str, Any]) -> Explained:
    try:
        trace = Trace(attribution, cause)
        reach = trace.reach()
    except NotReplayableError:
        return Explained(row | {"verified": False, "detail": cause.text or "its rows could not be traced"})
    diff = trace.changes.diff_of(reach.changes)
    row |= {
        "rows": len(reach.changes),
        "rows_added": diff.added,
        "rows_removed": diff.removed,
        "rows_modified": diff.modified,
        "pattern": described(trace, reach, scoped=not cause.routine) if len(reach.changes) else None,
        "samples": changes_of(diff, None).samples(_SAMPLES, _numbers_read(diff, trace.changes.needed)),
    }
    needed = trace.changes.needed
    columns = [name for name in diff.edits.changed if name in needed] or needed
    return Explained(row, lambda: diff, columns, reach.narrowed)


def made_of(attribution: Attribution, makeup: Makeup) -> Iterator[Explained]:
    """For a number that never moved, a row for each table that it is made from."""
    chain = attribution.chain
    for part in sorted(makeup.parts(), key=lambda part: -len(part.places)):
        reason = chain.allowances.opaque.get(part.dataset_id)
        first = _as_diff(part, chain.after.key(part.dataset_id), part.places[:_SAMPLES])
        row = {
            "kind": CauseKind.UNATTRIBUTED if reason else CauseKind.SOURCE_ROWS,
            "artifact_id": part.dataset_id,
            "snapshot": chain.after.number,
            "rows": len(part.places),
            "pattern": part.contrast,
            "verified": attribution.reproduced and not reason,
            "detail": reason,
            "samples": [line.removeprefix("added  ") for line in changes_of(first, None).samples(_SAMPLES)],
        }
        columns = list(filter(attribution.needs, part.table.schema.names))
        yield Explained(row, partial(_as_diff, part, first.key, part.places), columns, part.narrowed)
    for cause in attribution.causes:
        row = {"kind": cause.kind, "artifact_id": cause.dataset_id, "snapshot": chain.after.number}
        yield Explained(row | {"verified": False, "detail": "it is not what its SQL gives on its inputs"})


def _as_diff(part: Part, key: Sequence[str], places: Indices) -> RowDiff:
    rows = rows_at(part.table, places)
    return RowDiff(rows.emptied(), rows, key if set(key) <= set(rows.schema.names) else ())


def listed_rows(causes: Sequence[Explained], *, moved: bool) -> tuple[dict[str, pa.Array], Indices]:
    """The columns of a diff over all the causes' rows, and the cause of each row."""
    parts = {at: diff_columns(each.listed()) for at, each in enumerate(causes) if each.listed}
    counts = [len(part["change"]) for part in parts.values()]
    owners = np.repeat(np.array(list(parts), np.int64), counts)
    columns = {name: _united([part[name] for part in parts.values()]) for name in ("key", "old", "new")}
    for name in ("change", "columns"):
        columns[name] = joined([part[name] for part in parts.values()] or [pa.nulls(0)])
    return columns if moved else columns | {"change": pa.nulls(len(owners), TEXT)}, owners


def _united(structs: Sequence[pa.Array]) -> pa.Array:
    """Structs of several tables as one, with the fields of them all."""
    known = [
        dict(zip(s.type.names, s.flatten(), strict=True)) if s.type != pa.null() else {} for s in structs
    ]
    names = list(dict.fromkeys(name for fields in known for name in fields))
    if not names:
        return pa.nulls(sum(map(len, structs)))
    fields = []
    for name in names:
        parts = [own.get(name, pa.nulls(len(each))) for own, each in zip(known, structs, strict=True)]
        try:
            fields.append(joined(parts))
        except pa.ArrowException:
            fields.append(pa.concat_arrays([pa.array(texts(part), TEXT) for part in parts]))
    return pa.StructArray.from_arrays(fields, names, mask=pa.concat_arrays([s.is_null() for s in structs]))
