import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.lineage.reachable import depths
from pipewhy_arrow.schema.errors import NotFoundError
from tests.lineage.graphs import graphs, index_of, walk


@given(graphs(), st.sampled_from(["forward", "reverse"]), st.data())
def test_depths_agree_with_sets(case, direction, data):
    ids, edges = case
    starts = data.draw(st.lists(st.sampled_from(ids), max_size=3))
    expected = walk(edges, starts, direction=direction)
    found = depths(index_of(ids, edges), starts, direction)
    assert found.tolist() == [expected.get(value, -1) for value in sorted(ids)]


def test_an_unknown_start_is_an_error():
    with pytest.raises(NotFoundError, match="Artifact 2 "):
        depths(index_of([1], []), [1, 2])
