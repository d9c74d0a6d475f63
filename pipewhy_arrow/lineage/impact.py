"""What lies downstream of a set of artifacts, and how much of it was seen to change."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.compare import Comparison
from pipewhy_arrow.kernels.ids import Ids, distinct, lookup
from pipewhy_arrow.kernels.traverse import reach
from pipewhy_arrow.lineage.candidates import DivergenceResult
from pipewhy_arrow.lineage.graph import LineageContext
from pipewhy_arrow.lineage.index import ALL_RELATIONS, LineageIndex, as_relations
from pipewhy_arrow.schema.arguments import IdsLike, as_ids, require_type
from pipewhy_arrow.schema.codes import ImpactFlags, Reason, Relation, Status
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult, Columns, read_only, read_only_columns
from pipewhy_arrow.schema.tables.lineage import IMPACT

# Metadata is copied with every slice of a batch, so it must stay small.
_LISTED_STARTS: Final = 1000

_EXPOSURE_ONLY: Final = Limitation(
    LimitationCode.EXPOSURE_ONLY,
    "Being downstream, even with a change, does not show what caused that change.",
)
_NOT_OBSERVED: Final = Limitation(
    LimitationCode.NOT_OBSERVED,
    "No observations were compared, so it is unknown whether anything downstream changed.",
)
_STARTS_CUT: Final = Limitation(
    LimitationCode.STARTS_CUT, f"The context lists only the first {_LISTED_STARTS} starts."
)


@dataclass(frozen=True, eq=False)
class ImpactResult(ArrowResult):
    """The exposed artifacts, each once and by ascending ID, and what was asked."""

    context: LineageContext
    start_ids: Ids
    relations: tuple[Relation, ...]
    include_starts: bool
    divergence: DivergenceResult | None
    columns: Columns

    @property
    def potential_count(self) -> int:
        """How many artifacts are exposed."""
        return len(self.columns["artifact_id"])

    @property
    def observed_changed_count(self) -> int:
        """How many of them had their own values change. With no ``divergence``, 0 proves nothing."""
        return int(np.count_nonzero(self.columns["flags"] & ImpactFlags.OBSERVED_DOWNSTREAM_CHANGE.value))

    @cached_property
    def batch(self) -> pa.RecordBatch:
        context: dict[str, Any] = {
            "graph": self.context.to_json(),
            "start_ids": [str(start_id) for start_id in self.start_ids[:_LISTED_STARTS].tolist()],
            "start_count": str(len(self.start_ids)),
            "relations": [relation.name for relation in self.relations],
            "include_starts": self.include_starts,
            "potential_count": str(self.potential_count),
            "observed_changed_count": str(self.observed_changed_count),
        }
        limitations = [*self.context.limitations, _EXPOSURE_ONLY]
        if self.divergence is None:
            limitations.append(_NOT_OBSERVED)
        else:
            context |= self.divergence.metadata.context
            limitations += self.divergence.limitations
        if len(self.start_ids) > _LISTED_STARTS:
            limitations.append(_STARTS_CUT)
        return IMPACT.batch(self.columns, context, limitations)


def impact(
    index: LineageIndex,
    start_ids: IdsLike,
    divergence: DivergenceResult | None = None,
    relations: Iterable[int] = ALL_RELATIONS,
    include_starts: bool = False,
) -> ImpactResult:
    """Follow edges forward from all starts in one traversal, and look up what each artifact did.

    Every start is left out, even if another one leads to it, unless ``include_starts`` is set.
    Raises ``NotFoundError`` if the graph lacks a start, and ``InvalidInputError`` if ``divergence``
    was computed under another lineage context.
    """
    require_type("index", index, LineageIndex)
    require_type("include_starts", include_starts, bool)
    graph = index.graph
    if divergence is not None:
        _check_binding(graph.context, divergence)
    relations = as_relations(relations)
    unique_starts = read_only(distinct(as_ids("start_ids", start_ids)))

    starts = graph.positions(unique_starts)
    reached = reach(*index.forward.along(relations), starts)
    reached[starts] = include_starts
    comparison = None if divergence is None else divergence.comparison
    columns = _describe(graph.sorted_ids[reached], comparison, graph.context)
    return ImpactResult(graph.context, unique_starts, relations, include_starts, divergence, columns)


def _check_binding(context: LineageContext, divergence: DivergenceResult) -> None:
    require_type("divergence", divergence, DivergenceResult)
    for name, expected in vars(context).items():
        if (found := getattr(divergence.context, name)) != expected:
            raise InvalidInputError(
                f"The graph's {name} is {expected!r}, but the divergence was computed with {found!r}.",
                "Call divergence_candidates with this index.",
            )


def _describe(artifact_ids: Ids, comparison: Comparison | None, context: LineageContext) -> Columns:
    count = len(artifact_ids)
    rows = np.full(count, -1, np.int64)
    status = np.full(count, Status.UNKNOWN, np.uint8)
    reason = np.full(count, Reason.SELECTION_UNAVAILABLE, np.uint8)
    changed = np.zeros(count, np.bool_)
    if comparison is not None:
        if not comparison.compatible:
            status[:], reason[:] = comparison.status, comparison.reason
        rows = lookup(comparison.columns["artifact_id"], artifact_ids)
        found = rows >= 0
        status[found] = comparison.columns["status"].take(rows[found])
        reason[found] = comparison.columns["reason"].take(rows[found])
        changed[found] = comparison.value_changed.take(rows[found])

    flags = np.full(count, ImpactFlags.POTENTIAL, np.uint64)
    flags |= changed * np.uint64(ImpactFlags.OBSERVED_DOWNSTREAM_CHANGE)
    flags |= (rows < 0) * np.uint64(ImpactFlags.WITHOUT_OBSERVATION_ROW)
    if not context.complete:
        flags |= np.uint64(ImpactFlags.GRAPH_INCOMPLETE)
    # As uint64, the -1 of a missing row is NULL_ID.
    return read_only_columns(
        artifact_id=artifact_ids,
        comparison_index=rows.view(np.uint64),
        flags=flags,
        status=status,
        reason=reason,
    )
