import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.kernels.traverse import build_csr, keep_slots, neighbours_of
from tests.kernels.naive_graphs import digraphs, rows, successors


@given(digraphs())
def test_rows_are_grouped_by_vertex_in_their_own_order(graph):
    count, edges = graph
    sources = np.array([source for source, _ in edges], np.int64)
    expected = rows(count, [(source, row) for row, (source, _) in enumerate(edges)])
    assert [part.tolist() for part in build_csr(sources, count)] == [part.tolist() for part in expected]
    assert sources.tolist() == [source for source, _ in edges]


def test_no_vertices_leave_one_offset():
    assert [part.tolist() for part in build_csr(np.zeros(0, np.int64), 0)] == [[0], []]


@given(digraphs(), st.integers(1, 3))
def test_keeping_slots_is_building_without_the_others(graph, step):
    count, edges = graph
    offsets, neighbours = rows(count, edges)
    kept = keep_slots(offsets, neighbours, neighbours % step == 1)
    expected = rows(count, [(source, target) for source, target in edges if target % step == 1])
    assert [part.tolist() for part in kept] == [part.tolist() for part in expected]


@given(digraphs(), st.data())
def test_neighbours_keep_their_order_and_repeats(graph, data):
    count, edges = graph
    vertices, targets = data.draw(st.lists(st.integers(0, count - 1))), successors(edges)
    found = neighbours_of(*rows(count, edges), np.array(vertices, np.int64))
    assert found.tolist() == [target for vertex in vertices for target in targets.get(vertex, [])]
