"""Keep apart the master IDs that one payload gives to one table, as to a dbt seed that is also a source."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pipewhy_arrow.ledger.identity.resolve import Resolution
from pipewhy_arrow.ledger.identity.stitching import stitch
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes, add_bindings
from pipewhy_arrow.ledger.payload import Payload, Reference
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme, NodeKind
from pipewhy_arrow.schema.ledger_codes import MatchRule
from pipewhy_arrow.schema.tables.ledger import BINDINGS, NODES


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
