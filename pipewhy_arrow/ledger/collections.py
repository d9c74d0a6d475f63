"""Roll the edges of members up to their collections, for ``trace`` and ``impact``.

It is done for one walk, and never recorded: to ``why``, a collection would look like one more input.
"""

import numpy as np

from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.kernels.traverse import build_csr, reach
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.influence import Pairs, follow, with_edges
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger_identity import NODE_DETAILS
from pipewhy_arrow.schema.text import listing


def rolled_up(
    ledger: Ledger, graph: LineageGraph, starts: Positions, up: bool = False
) -> tuple[LineageGraph, list[Limitation]]:
    """The graph, with the edges of collections that a walk from these datasets would take.

    An edge to a member also leads to its collection. A collection goes on by its members' edges only if the
    walk came to it as a whole, so that what reaches one member does not seem to reach another's readers.
    """
    members, wholes = memberships = _memberships(ledger)
    if not len(members):
        return graph, []
    nodes, count = Nodes(ledger), len(graph.artifact_ids)
    sources, targets = graph.source_positions.astype(np.int64), graph.target_positions.astype(np.int64)
    tables = ~nodes.is_column(sources) & ~nodes.is_column(targets)
    near, far = (targets[tables], sources[tables]) if up else (sources[tables], targets[tables])

    def leaving(ends: Pairs) -> Pairs:
        """Each edge with a collection in place of its first end, unless the other end is inside that too."""
        whole, other = follow(ends, memberships, count)
        outside = (find_rows([members, wholes], [other, whole]) < 0) & (other != whole)
        return whole[outside], other[outside]

    (out_near, out_far), (in_far, in_near) = leaving((near, far)), leaving((far, near))
    taken = np.isin(out_near, starts)
    while True:
        whole_near, whole_far = np.append(near, out_near[taken]), np.append(far, out_far[taken])
        offsets, order = build_csr(np.append(whole_near, in_near), count)
        reached = reach(offsets, np.append(whole_far, in_far).take(order), np.unique(starts))
        more = taken | np.isin(out_near, whole_far[reached.take(whole_near)])
        if (more == taken).all():
            break
        taken = more
    entered = reached.take(in_near)
    added = np.append(out_near[taken], in_near[entered]), np.append(out_far[taken], in_far[entered])
    if not len(added[0]):
        return graph, []
    names = listing(nodes.names(np.union1d(out_near[taken], in_far[entered])).to_pylist())
    message = f"The edges of {names} include those of any one member, which need not hold for the others."
    note = Limitation(LimitationCode.COLLECTION_ROLLED_UP, message)
    return with_edges(graph, *(added[::-1] if up else added)), [note]


def _memberships(ledger: Ledger) -> Pairs:
    """Each canonical (member, collection) as last described, through nested collections too."""
    canonical, table = canonical_ids(ledger).tolist(), ledger.table(NODE_DETAILS)
    described = zip(table["artifact_id"].to_pylist(), table["member_ids"].to_pylist(), strict=True)
    direct = {canonical[id_]: {canonical[member] for member in own} for id_, own in described}
    pairs = []
    for whole, own in direct.items():
        inside = set(own)
        while deeper := set().union(*(direct.get(member, ()) for member in inside)) - inside:
            inside |= deeper
        pairs += [(member, whole) for member in sorted(inside - {whole})]
    members, wholes = np.array(pairs, np.int64).reshape(-1, 2).T
    return members, wholes
