"""A proposed change of a column or a table: what it would mean below, and the statement that records it."""

from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.ledger.exchange.documents import Document, issue, master_identifier
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.schema.codes import DocumentKind
from pipewhy_arrow.schema.ledger_codes import ChangeType, Effect
from pipewhy_arrow.schema.tables.ledger_assurance import IMPACT_STATEMENTS, REBINDINGS

_ON_READERS: Final = {
    ChangeType.DROP: Effect.INPUT_DROPPED,
    ChangeType.RENAME: Effect.INPUT_RENAMED,
    ChangeType.RETYPE: Effect.INPUT_RETYPED,
}


@dataclass(frozen=True)
class Change:
    """``to`` is the new name or type."""

    type: ChangeType
    to: str | None = None


@dataclass(frozen=True, eq=False)
class Reach:
    """What lies below a node. ``graph`` has only asserted edges; ``depth`` also counts assumed ones."""

    graph: LineageGraph
    artifact_id: int
    depth: Positions
    consumer_ids: Ids
    unresolved_ids: Ids


def effects(change: Change, reach: Reach, artifact_ids: Ids) -> pa.StringArray:
    """The effect on each of these nodes below the one that would change."""
    graph = reach.graph
    reads = np.isin(artifact_ids, graph.columns["target_id"][graph.columns["source_id"] == reach.artifact_id])
    choices = pa.array([_ON_READERS[change.type], Effect.MAY_READ_IT, Effect.DOWNSTREAM])
    return choices.take(np.select([reads, reach.depth.take(artifact_ids) == 1], [0, 1], 2))


def issue_statement(
    draft: Draft, change: Change, reach: Reach, snapshot: int, coverage_id: int | None, at_ns: int
) -> Document:
    """Statements are numbered by dataset and by the scan whose state would change; 0 for none."""
    graph, nodes, column = reach.graph, Nodes(draft), reach.artifact_id
    below = (reach.depth.take(graph.source_positions) >= 0) & (reach.depth.take(graph.target_positions) >= 0)
    touched = below | (graph.columns["target_id"] == column)
    statement = {
        "change_type": change.type,
        "artifact_id": column,
        "new_type": change.to if change.type is ChangeType.RETYPE else None,
        "snapshot": snapshot or None,
        "lineage_version": graph.context.source_version,
        "impacted_edge_ids": graph.columns["edge_id"][touched].tolist(),
        "impacted_ids": np.flatnonzero(reach.depth > 0).tolist(),
        "consumer_ids": reach.consumer_ids.tolist(),
        "unresolved_ids": reach.unresolved_ids.tolist(),
        "coverage_document_id": coverage_id,
    }
    rebinding = {"artifact_id": column, "old_name": nodes.name(column), "new_name": change.to}
    content = {
        IMPACT_STATEMENTS: [statement],
        REBINDINGS: [rebinding] if change.type is ChangeType.RENAME else [],
    }
    table = int(nodes.parent_ids[column]) if nodes.is_column([column])[0] else column
    dataset = master_identifier(draft, graph.context.namespace, table)
    return issue(draft, DocumentKind.IMPACT_STATEMENT, f"{dataset}@{snapshot}", content, at_ns)
