import numpy as np
import pyarrow as pa
import pytest

from pipewhy_arrow.capture.captured import CaptureSettings, Partitioning
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.observations import ArtifactObservations, observation_rows, unread_rows
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.schema.codes import NULL_ID, Level, Mode, ReadState
from pipewhy_arrow.schema.errors import InvalidInputError
from tests.capture.observed import batch_of, data_context, observed, row
from tests.schema.frozen import assert_frozen

TOP = NULL_ID - 1
WHEN = {"first_observation_id": TOP - 5, "observed_at_ns": 2**64 - 1}


@pytest.fixture(scope="module")
def table():
    data = pa.table({"id": [1, 2, 3], "day": ["mon", "mon", "tue"], "loaded": [7, 8, 9]})
    return fingerprint(
        stream_of(data), CaptureSettings(("id",), ("loaded",), Partitioning(("day",)), Mode.ORDERED)
    )


def test_a_table_gives_a_row_for_itself_each_column_and_each_partition(table):
    batch = observation_rows(table, dataset_id=TOP, column_ids=[1, TOP - 1, 3], partition_ids=[5, 4], **WHEN)
    found, parts = ArtifactObservations(data_context(), batch).batch.to_pydict(), table.partitions
    assert found["observation_id"] == list(range(TOP - 5, TOP + 1))
    assert found["artifact_id"] == [TOP, 1, TOP - 1, 3, 5, 4]
    assert found["parent_id"] == [NULL_ID] + [TOP] * 5
    assert found["level"] == [Level.DATASET] + [Level.COLUMN] * 3 + [Level.PARTITION] * 2
    assert found["state"] == [0, 0, 0, ReadState.NOT_SELECTED, 0, 0]
    assert found["observed_at_ns"] == [2**64 - 1] * 6
    assert found["row_count"] == [3, 3, 3, 3, 2, 1]
    for name in ("fingerprint", "ordered_fingerprint"):
        wholes = [getattr(whole, name) for whole in (table, *table.columns)]
        assert found[name] == wholes + getattr(parts, f"{name}s").tolist()
    for name in ("keyed_fingerprint", "data_type"):
        assert found[name] == [None, *(getattr(column, name) for column in table.columns), None, None]


@pytest.mark.parametrize(("columns", "partitions"), [([1], [4, 5]), ([1, 2, 3], [])])
def test_each_part_needs_an_id(table, columns, partitions):
    with pytest.raises(InvalidInputError, match="3 columns and 2 partitions"):
        observation_rows(table, dataset_id=0, column_ids=columns, partition_ids=partitions, **WHEN)


@pytest.mark.parametrize("state", list(ReadState)[1:])
@pytest.mark.parametrize("ids", [[], [TOP, 0]])
def test_unread_datasets_are_valid_observations(ids, state):
    found = ArtifactObservations(data_context(), unread_rows(ids, state, **WHEN)).batch.to_pydict()
    assert (found["artifact_id"], found["state"]) == (ids, [state] * len(ids))


def test_an_unread_dataset_is_never_complete():
    with pytest.raises(InvalidInputError, match="cannot be COMPLETE"):
        unread_rows([1], ReadState.COMPLETE, **WHEN)


def test_rows_are_found_by_artifact_in_any_order():
    wanted = np.array([4, TOP, 5, TOP - 1], np.uint64)
    found = observed(row(TOP), row(9, parent_id=4), row(4))
    assert found.rows(wanted).tolist() == [2, 0, -1, -1]
    assert observed().rows(wanted).tolist() == [-1] * 4
    assert_frozen(found.sorted_ids, *found.columns.values())


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        (batch_of([row(1), row(1)]), "artifact_id has the duplicate ID 1"),
        (pa.concat_batches([batch_of([row(1)]), batch_of([row(2)])]), "observation_id has the duplicate"),
        (batch_of([row(NULL_ID)]), "artifact_id is NULL_ID"),
        (batch_of([row(1)], first_id=NULL_ID), "observation_id is NULL_ID"),
        (batch_of([row(1, fingerprint=None)]), "fingerprint is null in row 0"),
        (batch_of([row(1, state=5)]), "state has the unknown code 5"),
        (batch_of([row(1, level=3)]), "level has the unknown code 3"),
        (batch_of([row(1), row(2, parent_id=1, level=Level.DATASET)]), "parent_id is 1 in row 1"),
        (batch_of([row(1), row(2, level=Level.COLUMN)]), "parent_id .* in row 1"),
        (batch_of([row(1), row(2, parent_id=7)]), "parent_id is 7 in row 1"),
        (batch_of([row(1, parent_id=2), row(2, parent_id=1)]), "parent_id is 2 in row 0"),
        (batch_of([row(1)]).drop_columns("state"), "needs exactly"),
    ],
)
def test_a_bad_row_is_named(batch, message):
    with pytest.raises(InvalidInputError, match=message):
        ArtifactObservations(data_context(), batch)


@pytest.mark.parametrize(
    ("name", "value"),
    [("snapshot_id", 2), ("profile_id", ""), ("mode", "sorted"), ("coverage", 3), ("failures", "locked")],
)
def test_a_bad_context_is_named(name, value):
    with pytest.raises(InvalidInputError, match=name):
        data_context(**{name: value})


def test_a_failure_about_a_file_with_an_undecodable_name_is_kept():
    found = observed(failures=["caf\udce9.csv is locked"])
    assert found.metadata.context["data"]["failures"] == ["caf\\udce9.csv is locked"]
