"""Master IDs: the identifiers that a system of record, such as Iceberg or dbt, gives to tables and columns.

``follow_masters`` joins a renamed table or column to its earlier self. ``with_second_ids`` keeps apart
the IDs that one payload gives to one table, as to a dbt seed that is also a source.

An ID that turns up under a new name is a rename only if the old name is gone. So a copy beside its original
is none, nor are two names that trade places, nor a table that replaces another. If an old name comes into
use again, the two names are parted, and each has its own history.
"""

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from pipewhy_arrow.ledger.identity.resolve import Resolution
from pipewhy_arrow.ledger.identity.stitching import canonical_ids, holding, stitch
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes, add_bindings
from pipewhy_arrow.ledger.payload import Payload, Reference
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, NodeKind
from pipewhy_arrow.schema.ledger_codes import MatchRule
from pipewhy_arrow.schema.tables.ledger import BINDINGS, NODES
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


def with_second_ids(
    draft: Draft, payload: Payload, resolved: Mapping[Reference, Resolution], at_ns: int
) -> Mapping[Reference, Resolution]:
    """``resolved``, as the payload's edges are to be asserted. A repeat adds nothing.

    A node shows only its latest master ID. So where no scan has seen the table, each other ID
    that has an edge gets a node of its own, stitched to the table: the assertions tell the IDs
    apart, and the graph has one node.
    """
    sharing: dict[int, list[Reference]] = defaultdict(list)
    for model in payload.models:
        if model.node.master and model.node.kind is NodeKind.DATASET:
            sharing[resolved[model.node].artifact_id].append(model.node)
    shared = [ref for references in sharing.values() if len(references) > 1 for ref in references]
    if not shared:
        return resolved
    nodes = Nodes(draft)
    rows = np.flatnonzero(draft.column(BINDINGS, "scheme") == BindingScheme.MASTER.value)
    masters = draft.read(BINDINGS, rows).to_pylist()
    latest = {row["artifact_id"]: row["name"] for row in masters}
    seconds = {
        (row["name"], nodes.name(row["artifact_id"])): row["artifact_id"]
        for row in masters
        if nodes.qualified[row["artifact_id"]]
    }
    ends = {end for edge in payload.dependencies for end in (edge.source, edge.target)}
    stated = dict(resolved)
    for reference in filter(ends.__contains__, shared):
        master, table = reference.master, resolved[reference].artifact_id
        assert master is not None
        value, name = draft.eraser(master.value), draft.eraser(reference.name)
        own = seconds.get((value, name))
        if own is None and not nodes.scanned[table] and latest.get(table) != value:
            own = int(draft.append(NODES, 1, kind=NodeKind.DATASET, parent_id=NULL_ID)[0])
            named = own, BindingScheme.QUALIFIED, master.issuer, None, name
            add_bindings(
                draft, [named, (own, BindingScheme.MASTER, master.issuer, master.environment, value)]
            )
            stitch(draft, [(own, table)], MatchRule.WHOLE_NAME, at_ns)
        if own is not None:
            stated[reference] = replace(resolved[reference], artifact_id=own)
    return stated
