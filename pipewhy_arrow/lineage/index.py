"""The edges out of and into each artifact, as compressed sparse rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Positions, on_each
from pipewhy_arrow.kernels.traverse import build_csr, keep_slots
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.schema.arguments import as_code, as_tuple, require_type
from pipewhy_arrow.schema.codes import NULL_ID, Direction, Relation
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.result import ArrowResult, read_only
from pipewhy_arrow.schema.tables.lineage import CSR_EDGES, CSR_OFFSETS

ALL_RELATIONS: Final = tuple(Relation)


def as_relations(relations: Iterable[int]) -> tuple[Relation, ...]:
    """A relation filter in its one form: ascending, with each relation once."""
    return tuple(sorted({as_code("relation", code, Relation) for code in as_tuple("relations", relations)}))


@dataclass(frozen=True, eq=False)
class Adjacency:
    """One direction. Vertex ``v`` has the edge rows ``edge_indices[offsets[v]:offsets[v + 1]]``.

    They keep the order of the graph's edges. A row is a position there, not an ``edge_id``.
    """

    offsets: npt.NDArray[np.uint64]
    edge_indices: npt.NDArray[np.uint64]
    _far_ends: Positions = field(repr=False)
    _relations: npt.NDArray[np.uint8] = field(repr=False)
    _filtered: dict[tuple[Relation, ...], tuple[Positions, Positions]] = field(
        default_factory=dict, repr=False
    )

    @cached_property
    def neighbours(self) -> Positions:
        """The vertex position at the far end of each of ``edge_indices``."""
        return read_only(self._far_ends.take(self.edge_indices.view(np.int64)))

    def along(self, relations: tuple[Relation, ...] = ALL_RELATIONS) -> tuple[Positions, Positions]:
        """The offsets and neighbours that a kernel needs to follow only these relations."""
        offsets = self.offsets.view(np.int64)
        if relations == ALL_RELATIONS:
            return offsets, self.neighbours
        if relations not in self._filtered:
            keep = np.isin(self._relations, relations).take(self.edge_indices.view(np.int64))
            offsets, neighbours = keep_slots(offsets, self.neighbours, keep)
            self._filtered[relations] = read_only(offsets), read_only(neighbours)
        return self._filtered[relations]


@dataclass(frozen=True, eq=False)
class LineageIndex(ArrowResult):
    """A graph with its edges grouped by source (``forward``) and by target (``reverse``)."""

    graph: LineageGraph
    forward: Adjacency = field(init=False, repr=False)
    reverse: Adjacency = field(init=False, repr=False)

    def __post_init__(self) -> None:
        require_type("graph", self.graph, LineageGraph)
        sources, targets = self.graph.source_positions, self.graph.target_positions
        group = partial(build_csr, vertex_count=len(self.graph.sorted_ids))
        out, back = on_each(group, [sources, targets])
        vars(self).update(forward=self._adjacency(*out, targets), reverse=self._adjacency(*back, sources))

    def adjacency(self, direction: Direction | str) -> Adjacency:
        forward = as_code("direction", direction, Direction) is Direction.FORWARD
        return self.forward if forward else self.reverse

    @property
    def batch(self) -> pa.RecordBatch:
        return self.csr_offsets

    @cached_property
    def csr_offsets(self) -> pa.RecordBatch:
        return self._batch(
            CSR_OFFSETS,
            position=np.arange(len(self.forward.offsets), dtype=np.uint64),
            artifact_id=np.append(self.graph.sorted_ids, np.uint64(NULL_ID)),
            forward_offset=self.forward.offsets,
            reverse_offset=self.reverse.offsets,
        )

    @cached_property
    def csr_edges(self) -> pa.RecordBatch:
        return self._batch(
            CSR_EDGES,
            slot=np.arange(len(self.forward.edge_indices), dtype=np.uint64),
            forward_edge_index=self.forward.edge_indices,
            reverse_edge_index=self.reverse.edge_indices,
        )

    def _adjacency(self, offsets: Positions, rows: Positions, far_ends: Positions) -> Adjacency:
        relations = self.graph.columns["relation"]
        return Adjacency(
            read_only(offsets.view(np.uint64)), read_only(rows.view(np.uint64)), far_ends, relations
        )

    def _batch(self, table: TableSpec, **columns: npt.NDArray[np.uint64]) -> pa.RecordBatch:
        context = self.graph.context
        return table.batch(columns, {"graph": context.to_json()}, context.limitations)
