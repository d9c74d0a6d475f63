"""A validated graph of artifacts and the dependencies between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions, lookup, lookup_each
from pipewhy_arrow.schema.arguments import (
    IdsLike,
    TableLike,
    as_code,
    as_ids,
    as_integer_table,
    as_texts,
    refuse_null_id,
    require_text,
    require_type,
    sorted_unique,
)
from pipewhy_arrow.schema.codes import NULL_ID, Coverage, Relation
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult, Columns, integer_columns, read_only
from pipewhy_arrow.schema.tables.lineage import EDGES


@dataclass(frozen=True)
class LineageContext:
    """The identity of a graph. Its artifact IDs mean something only in this namespace and scope.

    ``source_version`` is the version of the declarations, never of the data. ``coverage`` says
    whether all edges in the scope are listed: a complete graph has no ``failures``, and any other
    has at least one. A ``snapshot_id`` ties the graph to one set of observations.
    """

    namespace: str
    source_version: str
    scope: str
    coverage: Coverage
    failures: tuple[str, ...] = ()
    snapshot_id: str | None = None

    def __post_init__(self) -> None:
        for name in ("namespace", "source_version", "scope"):
            require_text(name, getattr(self, name))
        if self.snapshot_id is not None:
            require_text("snapshot_id", self.snapshot_id)
        object.__setattr__(self, "coverage", as_code("coverage", self.coverage, Coverage))
        object.__setattr__(self, "failures", as_texts("failures", self.failures))
        if self.complete and self.failures:
            raise InvalidInputError(
                "coverage is COMPLETE_WITHIN_SCOPE, but there are failures.", "Use Coverage.PARTIAL."
            )
        if not self.complete and not self.failures:
            raise InvalidInputError(
                f"coverage is {self.coverage.name}, but failures is empty.", "Say there what is missing."
            )

    @property
    def complete(self) -> bool:
        return self.coverage is Coverage.COMPLETE_WITHIN_SCOPE

    @property
    def limitations(self) -> tuple[Limitation, ...]:
        """What holds for everything that is computed on the graph."""
        unverified = Limitation(
            LimitationCode.EDGES_UNVERIFIED,
            "An edge records a dependency. It does not show that data moved along it.",
        )
        if self.complete:
            return (unverified,)
        missing = f"The lineage may lack edges: {'; '.join(self.failures)}"
        return unverified, Limitation(LimitationCode.GRAPH_INCOMPLETE, missing)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "coverage": self.coverage.name, "failures": list(self.failures)}


@dataclass(frozen=True, eq=False, init=False, repr=False)
class LineageGraph(ArrowResult):
    """Artifacts and edges, in the order given. Cycles, self-edges and parallel edges are valid.

    ``edges`` is a dict of columns or any Arrow table, in any integer types that fit. A null
    ``transform_id`` is NULL_ID.

    The inputs are borrowed, so they must not change while the graph is in use. ``columns`` shows
    the edges as numpy arrays. An artifact's vertex position is its place in ``sorted_ids``.

    Raises ``InvalidInputError``, with the row, for a wrong type, a null, a repeated ID, a
    reference to an ID that is not listed, and a transform that does not fit its relation.
    """

    context: LineageContext
    artifact_ids: Ids
    edges: pa.RecordBatch
    evidence_ids: Ids
    transform_ids: Ids
    columns: Columns
    sorted_ids: Ids
    source_positions: Positions
    target_positions: Positions

    def __init__(
        self,
        context: LineageContext,
        artifact_ids: IdsLike,
        edges: TableLike,
        evidence_ids: IdsLike,
        transform_ids: IdsLike = (),
    ) -> None:
        require_type("context", context, LineageContext)
        artifacts = as_ids("artifact_ids", artifact_ids)
        evidence = as_ids("evidence_ids", evidence_ids)
        transforms = as_ids("transform_ids", transform_ids)
        edges = as_integer_table(EDGES, edges, optional="transform_id")
        columns = integer_columns(edges)

        refuse_null_id("edges.edge_id", columns["edge_id"])
        sorted_unique("edges.edge_id", columns["edge_id"])
        sorted_ids = sorted_unique("artifact_ids", artifacts).copy()
        sources, targets = lookup_each(sorted_ids, columns["source_id"], columns["target_id"])
        _refuse(columns, "source_id", sources < 0, "which is not in artifact_ids")
        _refuse(columns, "target_id", targets < 0, "which is not in artifact_ids")
        cited = lookup(sorted_unique("evidence_ids", evidence), columns["evidence_id"])
        _refuse(columns, "evidence_id", cited < 0, "which is not in evidence_ids")
        _check_transforms(columns, sorted_unique("transform_ids", transforms))

        vars(self).update(
            context=context,
            artifact_ids=artifacts,
            edges=edges,
            evidence_ids=evidence,
            transform_ids=transforms,
            columns=columns,
            sorted_ids=read_only(sorted_ids),
            source_positions=read_only(sources),
            target_positions=read_only(targets),
        )

    def __repr__(self) -> str:
        return f"<LineageGraph of {len(self.sorted_ids)} artifacts and {self.edges.num_rows} edges>"

    @cached_property
    def batch(self) -> pa.RecordBatch:
        """The edges, with the graph's context."""
        return EDGES.batch(self.columns, {"graph": self.context.to_json()}, self.context.limitations)

    def positions(self, ids: IdsLike) -> Positions:
        """The vertex position of each ID. Raises ``NotFoundError`` for one that the graph lacks."""
        wanted = as_ids("ids", ids)
        positions = lookup(self.sorted_ids, wanted)
        if (positions < 0).any():
            raise NotFoundError(
                f"Artifact {wanted[positions.argmin()]} is not in the graph.",
                "Use an ID from its artifact_ids.",
            )
        return positions


def _check_transforms(columns: Columns, transform_ids: Ids) -> None:
    relation, named = columns["relation"], columns["transform_id"] != NULL_ID
    copies, transforms = relation == Relation.COPY.value, relation == Relation.TRANSFORM.value
    _refuse(columns, "transform_id", copies & named, "but a COPY edge needs NULL_ID")
    _refuse(columns, "transform_id", transforms & ~named, "but a TRANSFORM edge needs a transform")
    rows = np.flatnonzero(named)
    unlisted = np.zeros(len(named), np.bool_)
    unlisted[rows] = lookup(transform_ids, columns["transform_id"].take(rows)) < 0
    _refuse(columns, "transform_id", unlisted, "which is not in transform_ids")


def _refuse(columns: Columns, name: str, wrong: Mask, problem: str) -> None:
    if wrong.any():
        row = wrong.argmax()
        value = "NULL_ID" if columns[name][row] == NULL_ID else columns[name][row]
        raise InvalidInputError(
            f"edges.{name} is {value} in row {row} (edge {columns['edge_id'][row]}), {problem}.",
            "Correct that edge, or leave it out.",
        )
