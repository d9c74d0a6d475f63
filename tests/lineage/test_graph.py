import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given

from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError, SchemaVersionError
from tests.lineage.graphs import EVIDENCE, TRANSFORM, edge_batch, graph_context, graphs, index_of
from tests.schema.frozen import assert_frozen, assert_table

EDGES = [(9, 4, 0), (4, 6, 1), (6, 6, 2)]
BATCH = edge_batch(EDGES)


def build(**arguments):
    usual = {"context": graph_context(), "artifact_ids": [9, 4, 6], "edges": BATCH}
    return LineageGraph(**usual | {"evidence_ids": [EVIDENCE], "transform_ids": [TRANSFORM]} | arguments)


@given(graphs())
def test_artifacts_and_edges_keep_their_order(case):
    ids, edges = case
    graph = index_of(ids, edges).graph
    assert graph.artifact_ids.tolist() == ids
    assert graph.sorted_ids.tolist() == sorted(ids)
    assert graph.positions(ids).tolist() == [sorted(ids).index(value) for value in ids]
    assert graph.batch.equals(edge_batch(edges))


def test_the_table_has_its_columns_whatever_order_they_came_in():
    graph = build(edges=BATCH.select(BATCH.schema.names[::-1]).replace_schema_metadata(None))
    assert [(field.name, str(field.type)) for field in graph.batch.schema] == [
        ("edge_id", "uint64"),
        ("source_id", "uint64"),
        ("target_id", "uint64"),
        ("relation", "uint8"),
        ("evidence_id", "uint64"),
        ("transform_id", "uint64"),
    ]
    assert graph.batch.equals(BATCH)
    assert graph.metadata.context == {"graph": graph_context().to_json()}


@pytest.mark.parametrize("wrap", [np.asarray, pa.array])
def test_inputs_are_borrowed_and_the_sorted_ids_are_owned(wrap):
    ids = np.array([4, 6, 9], np.uint64)
    graph = build(artifact_ids=wrap(ids))
    assert np.shares_memory(graph.artifact_ids, ids)
    assert np.shares_memory(graph.columns["source_id"], BATCH["source_id"].to_numpy())
    assert not np.shares_memory(graph.sorted_ids, ids)
    assert ids.flags.writeable
    assert_frozen(graph.artifact_ids, graph.sorted_ids, graph.evidence_ids, graph.transform_ids)
    assert_table(graph, **{field.name: str(field.type) for field in BATCH.schema})


def test_a_slice_is_read_from_its_offset():
    graph = build(artifact_ids=[6, 4], edges=BATCH.slice(1))
    assert (graph.source_positions.tolist(), graph.target_positions.tolist()) == ([0, 1], [1, 1])


def test_a_derived_edge_may_name_a_transform():
    graph = build(edges=edge_batch(EDGES, transform_id=[NULL_ID, TRANSFORM, TRANSFORM]))
    assert graph.columns["transform_id"][2] == TRANSFORM


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"edge_id": [1, 2, 1]}, "duplicate ID 1, in rows 0 and 2"),
        ({"edge_id": [1, NULL_ID, 3]}, "edge_id is NULL_ID in row 1"),
        ({"source_id": [9, 5, 6]}, "source_id is 5 in row 1"),
        ({"source_id": [9, None, 6]}, "source_id is null in row 1"),
        ({"target_id": [4, 6, NULL_ID]}, "target_id is NULL_ID in row 2"),
        ({"relation": [0, 1, 3]}, "unknown code 3 in row 2"),
        ({"evidence_id": [EVIDENCE, 1, EVIDENCE]}, "evidence_id is 1 in row 1"),
        ({"evidence_id": [NULL_ID] * 3}, "evidence_id is NULL_ID in row 0"),
        ({"transform_id": [TRANSFORM] * 3}, "row 0 .* a COPY edge needs NULL_ID"),
        ({"transform_id": [NULL_ID] * 3}, "row 1 .* a TRANSFORM edge needs a transform"),
        ({"transform_id": [NULL_ID, 1, NULL_ID]}, "row 1 .* not in transform_ids"),
        ({"transform_id": [NULL_ID, TRANSFORM, 1]}, "row 2 .* not in transform_ids"),
    ],
)
def test_a_bad_edge_is_named_by_its_row(columns, message):
    with pytest.raises(InvalidInputError, match=message):
        build(edges=edge_batch(EDGES, **columns))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"context": "shop"}, InvalidTypeError, "context"),
        ({"artifact_ids": [9, 4, 6, 4]}, InvalidInputError, "artifact_ids has the duplicate"),
        ({"artifact_ids": [9, 4, 6, NULL_ID]}, InvalidInputError, "artifact_ids"),
        ({"artifact_ids": []}, InvalidInputError, "not in artifact_ids"),
        ({"evidence_ids": [EVIDENCE] * 2}, InvalidInputError, "evidence_ids has the duplicate"),
        ({"evidence_ids": []}, InvalidInputError, "not in evidence_ids"),
        ({"transform_ids": [TRANSFORM] * 2}, InvalidInputError, "transform_ids has the duplicate"),
        ({"edges": BATCH.to_pylist()}, InvalidTypeError, "RecordBatch"),
        ({"edges": BATCH.drop_columns("relation")}, InvalidInputError, "needs exactly"),
        ({"edges": BATCH.append_column("note", pa.nulls(3))}, InvalidInputError, "needs exactly"),
        ({"edges": BATCH.set_column(0, "edge_id", pa.array([1.0, 2, 3]))}, InvalidTypeError, "double"),
        ({"edges": BATCH.replace_schema_metadata({"pipewhy.schema_version": "9"})}, SchemaVersionError, "9"),
    ],
)
def test_a_bad_argument_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        build(**arguments)
