"""The IDs that a table format gives its tables and columns, and the renames that they show."""

from collections import defaultdict
from collections.abc import Container, Mapping

import numpy as np
import pyarrow.compute as pc

from pipewhy_arrow.ledger.identity.stitching import canonical_ids, holding, stitch
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes, add_bindings
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme
from pipewhy_arrow.schema.ledger_codes import MatchRule
from pipewhy_arrow.schema.tables.ledger import BINDINGS
from pipewhy_arrow.schema.tables.ledger_identity import STITCHES, UNSTITCHES

Master = tuple[str, str, str]
"""An issuer, the scope within which its ID is unique, and that ID."""


def follow_masters(draft: Draft, masters: Mapping[int, Master], there: Container[int], at_ns: int) -> None:
    """Record the master ID of each scanned node, and stitch to it the name that had this ID before.

    ``there`` are the nodes that exist now. An ID that two of them share is a copy, and a name that
    had another ID keeps its own history: neither is a rename. A repeat adds nothing.
    """
    if not masters:
        return
    had = _recorded(draft, {issuer for issuer, _, _ in masters.values()})
    holders: dict[Master, list[int]] = defaultdict(list)
    for id_, own in had.items():
        holders[own[-1]].append(id_)
    nodes, canonical = Nodes(draft), canonical_ids(draft)

    def home(id_: int) -> int:
        parent = int(nodes.parent_ids[id_])
        return parent if parent == NULL_ID else int(canonical[parent])

    renames, reused = [], []
    for id_, master in masters.items():
        later = int(canonical[id_])
        if later != id_:
            if later not in there and master in had.get(later, ()):
                renames.append((later, id_))
            else:
                reused.append(id_)
        elif id_ not in had:
            former = [other for other in holders[master] if home(other) == home(id_)]
            if not any(other in there for other in former):
                # Columns of one name are joined already, by their tables.
                renames += [(other, id_) for other in former if canonical[other] != id_]
    _release(draft, reused, at_ns)
    stitch(draft, renames, MatchRule.MASTER_ID, at_ns)
    add_bindings(draft, [(id_, BindingScheme.MASTER, *master) for id_, master in masters.items()])


def _recorded(draft: Draft, issuers: Container[str]) -> dict[int, list[Master]]:
    rows = np.flatnonzero(draft.column(BINDINGS, "scheme") == BindingScheme.MASTER.value)
    had: dict[int, list[Master]] = {}
    for row in draft.read(BINDINGS, rows).to_pylist():
        if row["namespace"] in issuers:
            master = row["namespace"], row["environment"] or "", row["name"]
            had.setdefault(row["artifact_id"], []).append(master)
    return had


def _release(draft: Draft, ids: list[int], at_ns: int) -> None:
    """Part these old names from their successors, since something else now goes by them."""
    if not ids:
        return
    by_master = pc.equal(draft.table(STITCHES)["rule"], MatchRule.MASTER_ID.value)
    ones, others = (np.isin(draft.column(STITCHES, end), ids) for end in ("artifact_id", "canonical_id"))
    found = np.flatnonzero(holding(draft) & by_master.to_numpy(zero_copy_only=False) & (ones | others))
    shared = {"reason": "Its old name is in use again.", "assertion_ids": [], "orphan_ids": []}
    if rows := [{"stitch_id": id_, "unstitched_at": at_ns // 1000, **shared} for id_ in found.tolist()]:
        draft.add(UNSTITCHES, rows)
