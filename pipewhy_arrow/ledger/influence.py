"""The graph for traversals that start at a column."""

import numpy as np
import pyarrow.compute as pc

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.rows import find_rows, first_equal
from pipewhy_arrow.kernels.traverse import build_csr, slots_of
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.schema.codes import NULL_ID, NodeKind, ReadState, Relation
from pipewhy_arrow.schema.tables.lineage import EDGES

Pairs = tuple[Positions, Positions]


def influence(index: LineageIndex, nodes: Nodes, snapshot: Snapshot) -> LineageIndex:
    """The ledger's graph, in which a dataset's node stands for its rows, and so leads to its columns.

    Where column lineage is unresolved, every column of every input leads to the dataset, or to the
    one column that is. The ledger's edges come first and keep their IDs. The context is the same.
    """
    graph = index.graph
    columns = np.flatnonzero(current_columns(nodes, snapshot))
    owners = nodes.parent_ids.take(columns).astype(np.int64)
    inputs, readers = table_inputs(graph.source_positions, graph.target_positions, nodes)

    datasets = snapshot.datasets
    resolved = datasets["artifact_id"].filter(datasets["columns_resolved"]).to_numpy()
    wholly = np.setdiff1d(readers, resolved.astype(np.int64))
    singly = pc.list_flatten(datasets["unresolved_ids"]).to_numpy().astype(np.int64)
    open_readers = np.concatenate([wholly, nodes.parent_ids.take(singly).astype(np.int64)])
    count = len(nodes.kinds)
    tables, ends = follow((open_readers, np.concatenate([wholly, singly])), (readers, inputs), count)
    fallback_sources, fallback_targets = follow((tables, ends), (owners, columns), count)

    sources, targets = np.concatenate([owners, fallback_sources]), np.concatenate([columns, fallback_targets])
    return LineageIndex(with_edges(graph, sources, targets))


def with_edges(graph: LineageGraph, sources: Positions, targets: Positions) -> LineageGraph:
    """The ledger's graph, followed by edges that no assertion states."""
    first_id = max(graph.columns["edge_id"].max(initial=0), graph.evidence_ids.max(initial=0)) + np.uint64(1)
    added = {
        "edge_id": first_id + np.arange(len(sources), dtype=np.uint64),
        "source_id": sources.astype(np.uint64),
        "target_id": targets.astype(np.uint64),
        "relation": np.full(len(sources), Relation.DERIVED, np.uint8),
        "evidence_id": np.full(len(sources), first_id, np.uint64),
        "transform_id": np.full(len(sources), NULL_ID, np.uint64),
    }
    edges = EDGES.batch({name: np.concatenate([graph.columns[name], new]) for name, new in added.items()})
    evidence_ids = np.append(graph.evidence_ids, first_id)
    return LineageGraph(graph.context, graph.artifact_ids, edges, evidence_ids, graph.transform_ids)


def current_columns(nodes: Nodes, snapshot: Snapshot) -> Mask:
    """By artifact ID, the columns that a snapshot saw, and all that its unread datasets ever had."""
    current = np.isin(nodes.parent_ids, snapshot.in_state(ReadState.ERROR, ReadState.NOT_SELECTED))
    current[snapshot.observations.columns["artifact_id"]] = True
    return np.asarray(current & (nodes.kinds == NodeKind.COLUMN.value))


def table_inputs(sources: Positions, targets: Positions, nodes: Nodes) -> Pairs:
    """The distinct (input, reader) pairs among these edges, by artifact ID, through ephemeral nodes."""
    ephemeral = nodes.kinds == NodeKind.EPHEMERAL.value
    between_tables = nodes.kinds.take(sources) != NodeKind.COLUMN.value
    sources, targets = sources[between_tables], targets[between_tables]
    found = new = sources, targets
    while (through := ephemeral.take(new[0])).any():
        ups, downs = follow((new[0][through], new[1][through]), (targets, sources), len(ephemeral))
        fresh = (find_rows(found, [ups, downs]) < 0) & (first_equal([ups, downs]) == np.arange(len(ups)))
        new = ups[fresh], downs[fresh]
        found = np.concatenate([found[0], new[0]]), np.concatenate([found[1], new[1]])
    kept = ~ephemeral.take(found[0]) & ~ephemeral.take(found[1])
    kept &= first_equal(found) == np.arange(len(kept))
    return found[0][kept], found[1][kept]


def follow(pairs: Pairs, steps: Pairs, count: int) -> Pairs:
    """Each (c, b) for which (a, b) is among ``pairs`` and (a, c) among ``steps``."""
    offsets, order = build_csr(steps[0], count)
    starts = offsets.take(pairs[0])
    sizes = offsets.take(pairs[0] + 1) - starts
    return steps[1].take(order.take(slots_of(starts, sizes))), np.repeat(pairs[1], sizes)
