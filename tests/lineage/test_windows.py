import numpy as np
import pyarrow as pa
import pytest

from pipewhy_arrow.lineage.ranking import ObservationWindows
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.errors import InvalidInputError
from tests.lineage.timed import LAST, window_columns
from tests.schema.frozen import assert_table

GOOD = window_columns([(NULL_ID - 1, 0, LAST, 0, 1), (0, 0, 0, NULL_ID, 0), (5, LAST, LAST, NULL_ID, 1)])


@pytest.mark.parametrize("wrap", [dict, pa.record_batch])
def test_columns_are_borrowed(wrap):
    arrays = {name: np.array(values, np.uint64) for name, values in GOOD.items()}
    windows = ObservationWindows("2", wrap(arrays), ["utc"])
    assert_table(windows, **dict.fromkeys(GOOD, "uint64"))
    assert windows.batch.to_pydict() == GOOD
    assert all(np.shares_memory(windows.columns[name], arrays[name]) for name in GOOD)
    assert windows.metadata.context == {"windows": {"snapshot_id": "2", "clock_domains": ["utc"]}}


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"observation_id": [1, NULL_ID, 2]}, "observation_id is NULL_ID in row 1"),
        ({"observation_id": [1, 2, 1]}, "duplicate ID 1, in rows 0 and 2"),
        ({"time_valid": [1, 0, 2]}, "time_valid is 2 in row 2"),
        ({"started_at_ns": [0, 1, 0]}, "started_at_ns is 1 in row 1"),
        ({"finished_at_ns": [0, 1, LAST]}, "finished_at_ns is 1 in row 1"),
        ({"finished_at_ns": [0, 0, 3]}, "finished_at_ns is 3 in row 2"),
        ({"clock_id": [0, 0, 0]}, "clock_id is 0 in row 1"),
        ({"clock_id": [1, NULL_ID, 0]}, "clock_id is 1 in row 0"),
        ({"clock_id": [0]}, "clock_id has 1 rows"),
        ({"clock_id": [0, -1, 0]}, r"clock_id\[1\] is out of range"),
        ({"time_valid": [True, False, True]}, r"time_valid\[0\] must be an integer"),
        ({"clock_id": np.zeros(3)}, "clock_id has the dtype float64"),
        ({"clock_id": np.zeros((3, 1), np.uint64)}, "clock_id has 2 dimensions"),
        ({"clock_id": np.ma.array([0, 0, 0], np.uint64, mask=[0, 1, 0])}, "clock_id is null in row 1"),
        ({"clock_id": pa.array([0.0, 0, 0])}, "clock_id has the type double"),
        ({"time_valid": pa.array([1, None, 1], pa.uint64())}, "time_valid is null in row 1"),
        ({"zone": [0, 0, 0]}, "unknown fields .'zone'"),
    ],
)
def test_a_bad_column_is_named(change, says):
    with pytest.raises(InvalidInputError, match=says):
        ObservationWindows("2", GOOD | change, ["utc"])


@pytest.mark.parametrize(
    ("clocks", "says"), [("utc", "must be a sequence"), (["a", ""], "is empty"), (["a", "a"], "repeats 'a'")]
)
def test_bad_clocks(clocks, says):
    with pytest.raises(InvalidInputError, match=says):
        ObservationWindows("2", GOOD, clocks)
