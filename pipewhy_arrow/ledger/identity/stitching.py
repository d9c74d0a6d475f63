"""Which nodes are one. No artifact ID is ever rewritten: this is a mapping, applied on read."""

import numpy as np
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.kernels.rows import first_equal
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.ledger_codes import CONFIDENCE_OF, MatchRule, NodeRelation
from pipewhy_arrow.schema.tables.ledger import NODES
from pipewhy_arrow.schema.tables.ledger_identity import STITCHES, UNSTITCHES


def holding(ledger: Ledger) -> Mask:
    """Which stitches were not reversed, by stitch ID."""
    holds = np.ones(ledger.table(STITCHES).num_rows, np.bool_)
    holds[ledger.column(UNSTITCHES, "stitch_id")] = False
    return holds


def canonical_ids(ledger: Ledger) -> Ids:
    """The node that stands for each artifact, by artifact ID. With no stitch, each stands for itself.

    Of nodes that are the same, a scanned one wins, and then the one last stitched to. The columns
    and partitions of two such datasets are the same where their names are.
    """
    count = ledger.table(NODES).num_rows
    same = pc.equal(ledger.table(STITCHES)["relation"], NodeRelation.SAME.value)
    rows = np.flatnonzero(holding(ledger) & same.to_numpy(zero_copy_only=False))
    if not len(rows):
        return np.arange(count, dtype=np.uint64)
    ones, others = (
        ledger.column(STITCHES, end)[rows].astype(np.int64) for end in ("artifact_id", "canonical_id")
    )
    nodes = Nodes(ledger)
    recency = np.zeros(count, np.int64)
    recency[others] = rows + 1
    canonical = np.arange(count)
    _elect(canonical, ones, others, [recency, nodes.scanned])

    joined = np.zeros(count, np.bool_)
    joined[ones] = joined[others] = True
    children = np.flatnonzero(nodes.parent_ids != NULL_ID)
    children = children[joined.take(nodes.parent_ids.take(children))]
    parents = nodes.parent_ids.take(children).astype(np.int64)
    twins = first_equal([canonical.take(parents), nodes.kinds.take(children), nodes.name_ids.take(children)])
    at_home = np.ones(count, np.bool_)
    at_home[children] = canonical.take(parents) == parents
    ones, others = np.concatenate([ones, children]), np.concatenate([others, children.take(twins)])
    _elect(canonical, ones, others, [recency, nodes.scanned, at_home])
    return canonical.astype(np.uint64)


def _elect(canonical: Positions, ones: Positions, others: Positions, ranks: list[Positions | Mask]) -> None:
    """Point every member of each linked group at its highest one. The last rank counts most."""
    members = np.unique(np.concatenate([ones, others]))
    members = members.take(np.lexsort([-members, *(rank.take(members) for rank in ranks)]))
    place = np.empty(len(canonical), np.int64)
    place[members] = np.arange(len(members))
    left, right, best = place.take(ones), place.take(others), np.arange(len(members))
    while (best.take(left) != best.take(right)).any():
        ends = best.take(left), best.take(right)
        np.maximum.at(best, np.minimum(*ends), np.maximum(*ends))
        while ((above := best.take(best)) != best).any():
            best = above
    canonical[members] = members.take(best)


def stitch(
    draft: Draft,
    pairs: list[tuple[int, int]],
    rule: MatchRule,
    at_ns: int,
    relation: NodeRelation = NodeRelation.SAME,
    reason: str | None = None,
) -> None:
    """Relate the first node of each pair to the second."""
    shared = {"relation": relation, "rule": rule, "confidence": CONFIDENCE_OF[rule], "reason": reason}
    shared_row = {**shared, "stitched_at": at_ns // 1000}
    if pairs:
        draft.add(
            STITCHES, [{"artifact_id": one, "canonical_id": other, **shared_row} for one, other in pairs]
        )
