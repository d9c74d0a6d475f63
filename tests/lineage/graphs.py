"""Graphs as lists of (source, target, relation), and the indexes built from them."""

from hypothesis import strategies as st

from pipewhy_arrow.lineage.graph import LineageContext, LineageGraph
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.schema.codes import NULL_ID, Coverage
from pipewhy_arrow.schema.tables.lineage import EDGES
from tests.kernels.naive_graphs import distances

EVIDENCE, TRANSFORM = 70, 80
PARTIAL = {"coverage": Coverage.PARTIAL, "failures": ("one model did not parse",)}

# Neighbours up here are one and the same number to a float.
IDS = st.integers(0, 5) | st.integers(2**63 - 2, 2**63 + 1) | st.integers(NULL_ID - 5, NULL_ID - 1)
RELATIONS = st.just([0, 1, 2]) | st.lists(st.integers(0, 2), max_size=4)


@st.composite
def graphs(draw):
    """Artifact IDs in no order, and edges among them."""
    ids = draw(st.lists(IDS, min_size=1, max_size=8, unique=True))
    end = st.sampled_from(ids)
    return ids, draw(st.lists(st.tuples(end, end, st.integers(0, 2)), max_size=16))


def graph_context(**fields):
    usual = {"namespace": "shop", "source_version": "v1", "scope": "all"}
    return LineageContext(**usual | {"coverage": Coverage.COMPLETE_WITHIN_SCOPE} | fields)


def edge_batch(edges, **columns):
    """Edge IDs count down, so that none can be mistaken for its row."""
    usual = {
        "edge_id": [NULL_ID - 1 - row for row in range(len(edges))],
        "source_id": [source for source, _, _ in edges],
        "target_id": [target for _, target, _ in edges],
        "relation": [relation for _, _, relation in edges],
        "evidence_id": [EVIDENCE] * len(edges),
        "transform_id": [TRANSFORM if relation == 1 else NULL_ID for _, _, relation in edges],
    }
    return EDGES.batch(usual | columns)


def index_of(ids, edges, **context):
    return LineageIndex(
        LineageGraph(graph_context(**context), ids, edge_batch(edges), [EVIDENCE], [TRANSFORM])
    )


def walk(edges, starts, relations=(0, 1, 2), direction="forward"):
    """The distance of each artifact that is reached, by plain sets."""
    pairs = [(source, target) for source, target, relation in edges if relation in relations]
    return distances(pairs if direction == "forward" else [pair[::-1] for pair in pairs], starts)
