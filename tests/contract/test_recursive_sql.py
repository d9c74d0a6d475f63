"""A recursive DuckDB query over the result batches, as an oracle for the traversals."""

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipewhy_arrow as pw
from tests.lineage.graphs import RELATIONS, graphs, index_of
from tests.lineage.histories import captures, histories

WALK = """
WITH RECURSIVE steps AS ({steps}), reached(artifact_id) AS (
    SELECT unnest($starts::UBIGINT[])
    UNION
    SELECT far FROM reached JOIN steps ON near = artifact_id WHERE list_contains($relations::INT[], relation)
)
SELECT artifact_id FROM reached WHERE $keep OR NOT list_contains($starts::UBIGINT[], artifact_id)
"""
BY_EDGES = "SELECT {near} AS near, {far} AS far, relation FROM edges"
BY_CSR = """
SELECT vertex.artifact_id AS near, {far} AS far, relation
FROM csr_offsets vertex
JOIN csr_offsets next ON next.position = vertex.position + 1
JOIN csr_edges ON slot >= vertex.{direction}_offset AND slot < next.{direction}_offset
JOIN (SELECT *, row_number() OVER () - 1 AS edge_index FROM edges) ON edge_index = {direction}_edge_index
"""
ENDS = {
    "forward": {"near": "source_id", "far": "target_id"},
    "reverse": {"near": "target_id", "far": "source_id"},
}


@pytest.fixture(scope="module")
def database():
    # DuckDB 1.5 overflows when it pushes a join's uint64 values into an Arrow scan.
    with duckdb.connect(config={"threads": 1, "disabled_optimizers": "join_filter_pushdown"}) as connection:
        yield connection


def walk_query(database, index, steps, direction):
    database.register("edges", index.graph.batch)
    database.register("csr_offsets", index.csr_offsets)
    database.register("csr_edges", index.csr_edges)
    return WALK.format(steps=steps.format(direction=direction, **ENDS[direction]))


@pytest.mark.parametrize("steps", [BY_EDGES, BY_CSR], ids=["edges", "csr"])
@given(graph=graphs(), relations=RELATIONS, direction=st.sampled_from(list(ENDS)), keep=st.booleans())
def test_reachable_agrees(database, steps, graph, relations, direction, keep):
    index, start = index_of(*graph), graph[0][0]
    query = walk_query(database, index, steps, direction) + " ORDER BY artifact_id"
    expected = database.execute(query, {"starts": [start], "relations": relations, "keep": keep}).fetchall()
    found = pw.reachable(index, start, direction, relations, keep)
    assert [(artifact_id,) for artifact_id in found.batch["artifact_id"].to_pylist()] == expected


@given(graph=graphs(), relations=RELATIONS, keep=st.booleans(), data=st.data())
def test_impact_agrees(database, graph, relations, keep, data):
    index = index_of(*graph)
    starts = data.draw(st.lists(st.sampled_from(graph[0]), max_size=3))
    before, after, _ = captures(data.draw(histories(graph[0])))
    divergence = pw.divergence_candidates(index, before, after)
    database.register("comparison", divergence.comparison.batch)
    query = f"""
        SELECT artifact_id, coalesce(status, 4), coalesce(reason, 8),
            1 + CASE WHEN status IS NULL THEN 4 WHEN status = 1 AND reason = 1 THEN 2 ELSE 0 END
        FROM ({walk_query(database, index, BY_EDGES, "forward")}) LEFT JOIN comparison USING (artifact_id)
        ORDER BY artifact_id
    """
    expected = database.execute(query, {"starts": starts, "relations": relations, "keep": keep}).fetchall()

    found = pw.impact(index, starts, divergence, relations, keep)
    rows = found.batch.select(["artifact_id", "status", "reason", "flags"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == expected
    assert found.potential_count == len(expected)
    assert found.observed_changed_count == sum(flags == 3 for *_, flags in expected)
