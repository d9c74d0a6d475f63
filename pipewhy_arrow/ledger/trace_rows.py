"""Lay a walk out as the rows of a trace: a node in each, with the edges that lead to it."""

from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.rows import find_rows, first_equal
from pipewhy_arrow.kernels.traverse import build_csr
from pipewhy_arrow.ledger.assurance.claims import GRADES, Claims
from pipewhy_arrow.ledger.governance.in_force import Labels
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import CaptureMethod
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.ledger_codes import Caveat, Known, PerimeterStatus, RunOutcome
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_assertions import CIRCUMSTANCES, DERIVATIONS, RUNS

_TOMBSTONED: Final = "TOMBSTONED"
_METHODS: Final = (*(method.name for method in CaptureMethod), "IMPLIED", _TOMBSTONED)


@dataclass(frozen=True, eq=False)
class Walk:
    """Edges from ``near`` to ``far``. ``depth`` is -1 if unreached; the walk goes on from ``open``."""

    near: Positions
    far: Positions
    up: bool
    depth: Positions
    open: Mask


def trace_columns(
    nodes: Nodes,
    walk: Walk,
    claims: Claims,
    kept: Mask,
    perimeter: Labels,
    erased: Positions,
    ends: Positions,
) -> dict[str, Any]:
    """``claims`` are by assertion ID. Each ``erased`` one gets a nameless row beyond its end in ``ends``.

    A start has a row only if a cycle leads back to it.
    """
    taken = walk.open.take(walk.near) & (first_equal([walk.near, walk.far]) == np.arange(len(walk.near)))
    taken &= (walk.depth.take(walk.far) > 0) | (walk.depth.take(walk.near) > 0) | (walk.near == walk.far)
    near, far = walk.near[taken], walk.far[taken]
    ids = nodes.by_name(np.unique(far), walk.depth)
    row_of = np.zeros(len(walk.depth), np.int64)
    row_of[ids] = np.arange(len(ids))
    offsets, order = build_csr(row_of.take(far), len(ids))
    near, far = near.take(order), far.take(order)
    edges = (far, near) if walk.up else (near, far)
    assertion = _surest(claims, kept, *edges)

    count, stops = len(erased), ends.take(erased)
    starts = pa.array(np.concatenate([offsets, len(near) + 1 + np.arange(count)]), pa.int32())
    # Index -1, which stands for no assertion, takes the appended value.
    methods = np.append(claims.method, len(CaptureMethod)).take(assertion)
    outer = np.where(perimeter.take(far) == PerimeterStatus.INSIDE.value, near, far)
    assertion_ids = np.concatenate([assertion, erased])
    lists = {
        "via": nodes.full_names(np.concatenate([near, stops])),
        "method": pa.array(_METHODS).take(np.concatenate([methods, np.full(count, len(_METHODS) - 1)])),
        "confidence": pa.array(GRADES).take(
            np.append(claims.grade, 0).take(np.pad(assertion, (0, count), constant_values=-1))
        ),
        "perimeter": pa.array(perimeter.take(np.concatenate([outer, stops])), TEXT),
        "assertion_ids": pa.array(assertion_ids.astype(np.uint64), mask=assertion_ids < 0),
        "caveats": pa.concat_arrays([_caveats(nodes.ledger, claims, kept, *edges), pa.nulls(count, TEXT)]),
    }

    def marked(values: pa.Array, mark: str | None) -> pa.Array:
        return pa.concat_arrays([values, pa.repeat(pa.scalar(mark, values.type), count)])

    return {
        "dataset": marked(nodes.dataset_names(ids), "[tombstoned]"),
        "column": marked(nodes.column_names(ids), None),
        "kind": marked(nodes.kind_names(ids.astype(np.uint64)), _TOMBSTONED),
        "depth": np.concatenate([walk.depth.take(ids), walk.depth.take(stops) + 1]),
        **{name: pa.ListArray.from_arrays(starts, values) for name, values in lists.items()},
        "artifact_id": marked(pa.array(ids.astype(np.uint64)), None),
    }


def _caveats(ledger: Ledger, claims: Claims, kept: Mask, sources: Positions, targets: Positions) -> pa.Array:
    """For each edge: whether only failed runs state it, and whether any assertion has a step by hand."""
    ended_badly = pc.is_in(ledger.table(RUNS)["outcome"], pa.array([RunOutcome.FAIL, RunOutcome.ABORT], TEXT))
    runs = ledger.column(CIRCUMSTANCES, "run_row_id").take(ledger.column(ASSERTIONS, "circumstance_id"))
    failed = np.asarray(ended_badly).take(runs)
    by_hand = ledger.column(DERIVATIONS, "manual_step") == Known.YES.value
    manual = by_hand.take(ledger.column(ASSERTIONS, "derivation_id"))

    def stated_by(assertions: Mask) -> Mask:
        return _surest(claims, kept & assertions, sources, targets) >= 0

    only_failed = stated_by(failed)
    if only_failed.any():
        only_failed &= ~stated_by(~failed)
    marks = pa.array([None, Caveat.RUN_FAILED, Caveat.MANUAL_STEP, " ".join(Caveat)], TEXT)
    return marks.take(only_failed + 2 * stated_by(manual))


def _surest(claims: Claims, kept: Mask, sources: Positions, targets: Positions) -> Positions:
    """For each edge, its kept assertion of the highest grade, and of those the oldest; -1 if it has none.

    An edge between datasets that only their columns assert is answered for by one of those.
    """
    rows = np.flatnonzero(kept)
    rows = rows.take(np.argsort(-claims.grade.take(rows), kind="stable"))
    across = rows[claims.source.dataset.take(rows) != claims.target.dataset.take(rows)]
    known = [
        np.concatenate([end.node.take(rows), end.dataset.take(across)])
        for end in (claims.source, claims.target)
    ]
    return np.concatenate([rows, across, [-1]]).take(find_rows(known, [sources, targets]))
