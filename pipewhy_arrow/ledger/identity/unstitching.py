"""Reverse a stitch, and record what that did to the graph."""

import numpy as np

from pipewhy_arrow.ledger.identity.stitching import canonical_ids, holding
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.states import active
from pipewhy_arrow.schema.errors import NotFoundError, RuleError
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_identity import UNSTITCHES


def unstitch(draft: Draft, stitch_id: int, reason: str | None, at_ns: int) -> int:
    """Returns the reversal's ID. Its orphans had an edge only through the stitch."""
    holds = holding(draft)
    if not isinstance(stitch_id, int) or not 0 <= stitch_id < len(holds):
        raise NotFoundError(f"There is no stitch {stitch_id}.", 'List them with: pipewhy sql "FROM stitches"')
    if not holds[stitch_id]:
        raise RuleError(
            "state", f"Stitch {stitch_id} was already reversed.", "Stitch the two again if that was wrong."
        )
    row = {"stitch_id": stitch_id, "reason": reason, "unstitched_at": at_ns // 1000}
    trial = Draft(draft)
    trial.add(UNSTITCHES, [row])
    before, after = canonical_ids(draft), canonical_ids(trial)

    held = np.flatnonzero(active(draft))
    ends = np.stack([draft.column(ASSERTIONS, end).take(held) for end in ("source_id", "target_id")])
    moved = held[(before.take(ends) != after.take(ends)).any(axis=0)]
    orphans = np.isin(before, before.take(ends)) & ~np.isin(after, after.take(ends))
    found = {"assertion_ids": moved.tolist(), "orphan_ids": np.unique(after[orphans]).tolist()}
    return int(draft.add(UNSTITCHES, [row | found])[0])
