import time

import pyarrow as pa
import pytest

from pipewhy_arrow.capture.compare import compare
from pipewhy_arrow.capture.observe import observe
from pipewhy_arrow.capture.snapshot import SnapshotMetadata
from pipewhy_arrow.schema.codes import Retention, Status
from pipewhy_arrow.schema.errors import InvalidInputError
from tests.capture.observed import data_context

TABLE = pa.table({"id": [1, 2]})


@pytest.mark.parametrize(("mode", "status"), [("unordered", Status.SAME), ("ordered", Status.CHANGED)])
def test_the_contexts_mode_says_whether_order_counts(mode, status):
    sides = [
        observe(data_context(mode=mode), {1: table}).observations for table in (TABLE, TABLE.take([1, 0]))
    ]
    assert compare(*sides).status == status


def test_a_stream_is_read_once_and_retained_under_its_observation():
    tables = {2**64 - 2: TABLE.to_reader(), 3: TABLE[:0]}
    seen = observe(data_context(), tables, retain=True, observed_at_ns=0, first_observation_id=10)
    assert seen.observations.batch.select(
        ["observation_id", "artifact_id", "row_count", "observed_at_ns"]
    ).to_pydict() == {
        "observation_id": [10, 11],
        "artifact_id": [3, 2**64 - 2],
        "row_count": [0, 2],
        "observed_at_ns": [0, 0],
    }
    assert (seen.records[2**64 - 2].observation_id, seen.records[2**64 - 2].records) == (11, TABLE)
    assert seen.metadata == SnapshotMetadata(data_context(), Retention.ROWS)


def test_by_default_nothing_is_kept_and_the_time_is_now():
    start = time.time_ns()
    seen = observe(data_context(), {1: TABLE})
    assert (dict(seen.records), seen.metadata.retention) == ({}, Retention.FINGERPRINT)
    assert seen.observations.columns["observed_at_ns"][0] >= start
    assert observe(data_context(), {}).observations.batch.num_rows == 0


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"context": None}, "context"),
        ({"context": data_context(algorithm_id="md5")}, "algorithm_id"),
        ({"tables": [TABLE]}, "tables"),
        ({"tables": {"orders": TABLE}}, "key of tables"),
        ({"tables": {4: [1]}}, r"tables\[4\]"),
        ({"retain": "rows"}, "retain"),
        ({"observed_at_ns": -1}, "observed_at_ns"),
        ({"first_observation_id": 2**64 - 2}, "last observation ID"),
    ],
)
def test_a_bad_argument_is_named(arguments, named):
    with pytest.raises(InvalidInputError, match=named):
        observe(**{"context": data_context(), "tables": {1: TABLE, 2: TABLE}} | arguments)
