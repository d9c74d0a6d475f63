"""The graph and its analysis at a million nodes, against igraph and rustworkx.

PipeWhy gets sparse IDs in no order, and validates them. The peers get dense IDs, already in the
form that each builds from fastest. Every rival returns what it reached, and the answers must agree.
"""

import gc

import igraph
import numpy as np
import pyarrow as pa
import rustworkx

import pipewhy_arrow as pw
from pipewhy_arrow.capture.observations import unread_rows
from pipewhy_arrow.schema.codes import ReadState
from pipewhy_arrow.schema.tables.lineage import EDGES
from tests.bench.measure import race, row

NODES, EDGE_COUNT = 1_000_000, 5_000_000
CONTEXT = pw.LineageContext("bench", "v1", "all", pw.Coverage.COMPLETE_WITHIN_SCOPE)


def edge_batch(ids, sources, targets):
    count = len(sources)
    return EDGES.batch(
        {
            "edge_id": np.arange(count, dtype=np.uint64),
            "source_id": ids[sources],
            "target_id": ids[targets],
            "relation": np.full(count, pw.Relation.DERIVED, np.uint8),
            "evidence_id": np.zeros(count, np.uint64),
            "transform_id": np.full(count, pw.NULL_ID, np.uint64),
        }
    )


def pairs_of(sources, targets):
    pairs = list(zip(sources.tolist(), targets.tolist(), strict=True))
    # Otherwise the collector's passes over these tuples would be charged to the peers.
    gc.freeze()
    return pairs


def our_index(ids, edges):
    return pw.LineageIndex(pw.LineageGraph(CONTEXT, ids, edges, evidence_ids=[0]))


def our_walk(index, start_id):
    return pw.reachable(index, start_id, include_self=True).artifact_ids


def igraph_walk(graph):
    # A little faster than subcomponent and bfs.
    return graph.neighborhood(0, order=NODES, mode="out")


def rustworkx_walk(pairs):
    graph = rustworkx.PyDiGraph(node_count_hint=NODES, edge_count_hint=len(pairs))
    graph.add_nodes_from(range(NODES))
    graph.extend_from_edge_list(pairs)
    return rustworkx.descendants(graph, 0)


def assert_same(ids, ours, positions):
    assert len(ours) > NODES * 0.9
    assert np.array_equal(ours, np.sort(ids[list(positions)]))


def build(ids, edges, pairs):
    seconds, reached = race(
        {
            "ours": lambda: our_walk(our_index(ids, edges), ids[0]),
            "igraph": lambda: igraph_walk(igraph.Graph(NODES, pairs, directed=True)),
            "rustworkx": lambda: rustworkx_walk(pairs),
        }
    )
    for peer in ("igraph", "rustworkx"):
        assert_same(ids, reached["ours"], {0, *reached[peer]})
        row("graph, both CSRs and a traversal", seconds["ours"], peer, seconds[peer], 1 / 2)


def traverse(work, ids, edges, pairs, at_most):
    index, peer = our_index(ids, edges), igraph.Graph(NODES, pairs, directed=True)
    seconds, reached = race({"ours": lambda: our_walk(index, ids[0]), "igraph": lambda: igraph_walk(peer)})
    assert_same(ids, reached["ours"], reached["igraph"])
    row(work, seconds["ours"], "igraph", seconds["igraph"], at_most)


def observations(ids, snapshot):
    """Every artifact read at the time ``snapshot``, with a fingerprint that no other snapshot has."""
    batch = unread_rows(ids, ReadState.ERROR, first_observation_id=0, observed_at_ns=snapshot)
    for name, value in (("state", ReadState.COMPLETE), ("row_count", 1), ("fingerprint", snapshot)):
        field = batch.schema.field(name)
        values = pa.repeat(pa.scalar(value, field.type), len(ids))
        batch = batch.set_column(batch.schema.get_field_index(name), field, values)
    return pw.ArtifactObservations(pw.ObservationContext(str(snapshot), "bench", "v1", "all"), batch)


def analysis_of(index, ids, random, runs):
    """A function that finds, ranks and follows a change in every node. It can be called ``runs`` times."""
    columns = {
        "observation_id": np.arange(len(ids), dtype=np.uint64),
        "started_at_ns": random.integers(0, 1000, len(ids), np.uint64),
        "finished_at_ns": random.integers(1000, 2000, len(ids), np.uint64),
        "clock_id": np.zeros(len(ids), np.uint64),
        "time_valid": np.ones(len(ids), np.uint64),
    }
    windows = pw.ObservationWindows("1000", columns, ("utc",))
    # Observations remember their row order after one comparison, so each round gets its own.
    fresh = [(observations(ids, 1), observations(ids, 1000)) for _ in range(runs)]

    def analysis():
        divergence = pw.divergence_candidates(index, *fresh.pop())
        ranking = pw.rank_earliest(divergence, windows)
        exposed = pw.impact(index, divergence.columns["artifact_id"], divergence, include_starts=True)
        assert len(divergence.batch) == len(ranking.batch) == exposed.observed_changed_count == len(ids)

    return analysis


def analyse(ids, edges, random, rounds=5):
    analysis = analysis_of(our_index(ids, edges), ids, random, rounds + 1)
    seconds, _ = race({"ours": analysis, "build": lambda: our_index(ids, edges)}, rounds)
    row("candidates, ranking and impact", seconds["ours"], "building the graph", seconds["build"], 3)


def main():
    random = np.random.default_rng(0)
    ids = random.integers(0, pw.NULL_ID, NODES, np.uint64)
    ends = random.integers(0, NODES, (2, EDGE_COUNT))
    edges, pairs = edge_batch(ids, *ends), pairs_of(*ends)
    build(ids, edges, pairs)
    traverse("one traversal", ids, edges, pairs, 1 / 3)
    del pairs
    analyse(ids, edges, random)

    # The chain follows the order of the IDs, so that both sides walk their memory in order.
    ids, links = np.sort(ids), (np.arange(NODES - 1), np.arange(1, NODES))
    traverse("one traversal of a chain", ids, edge_batch(ids, *links), pairs_of(*links), 8)
    gc.unfreeze()
