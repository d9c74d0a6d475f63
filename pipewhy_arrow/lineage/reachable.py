"""Everything downstream or upstream of one artifact."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.kernels.traverse import hops, reach
from pipewhy_arrow.lineage.graph import LineageContext
from pipewhy_arrow.lineage.index import ALL_RELATIONS, LineageIndex, as_relations
from pipewhy_arrow.schema.arguments import IdsLike, as_code, as_id, as_ids, require_type
from pipewhy_arrow.schema.codes import Direction, Relation
from pipewhy_arrow.schema.result import ArrowResult, read_only
from pipewhy_arrow.schema.tables.lineage import REACHABLE


@dataclass(frozen=True, eq=False)
class Reachability(ArrowResult):
    """The artifacts that a traversal reached, each once and by ascending ID, and what was asked."""

    context: LineageContext
    start_id: int
    direction: Direction
    relations: tuple[Relation, ...]
    include_self: bool
    artifact_ids: Ids

    @cached_property
    def batch(self) -> pa.RecordBatch:
        context = {
            "graph": self.context.to_json(),
            "start_id": str(self.start_id),
            "direction": self.direction.value,
            "relations": [relation.name for relation in self.relations],
            "include_self": self.include_self,
        }
        return REACHABLE.batch({"artifact_id": self.artifact_ids}, context, self.context.limitations)


def reachable(
    index: LineageIndex,
    artifact_id: int,
    direction: Direction | str = Direction.FORWARD,
    relations: Iterable[int] = ALL_RELATIONS,
    include_self: bool = False,
) -> Reachability:
    """Follow edges of the given relations from one artifact, in linear time.

    The start is left out, even if a cycle leads back to it, unless ``include_self`` is set. With
    no relations, no edge is followed. Raises ``NotFoundError`` if the graph lacks the start.
    """
    require_type("index", index, LineageIndex)
    require_type("include_self", include_self, bool)
    start_id = as_id("artifact_id", artifact_id)
    direction = as_code("direction", direction, Direction)
    relations = as_relations(relations)

    start = index.graph.positions([start_id])
    reached = reach(*index.adjacency(direction).along(relations), start)
    reached[start] = include_self
    artifact_ids = read_only(index.graph.sorted_ids[reached])
    return Reachability(index.graph.context, start_id, direction, relations, include_self, artifact_ids)


def depths(
    index: LineageIndex, start_ids: IdsLike, direction: Direction | str = Direction.FORWARD
) -> Positions:
    """The fewest edges from any start, by vertex position: 0 for a start, -1 where no path leads.

    Raises ``NotFoundError`` if the graph lacks a start.
    """
    require_type("index", index, LineageIndex)
    starts = index.graph.positions(as_ids("start_ids", start_ids))
    return read_only(hops(*index.adjacency(direction).along(), starts))
