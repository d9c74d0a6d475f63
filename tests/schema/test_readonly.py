import numpy as np
import pyarrow as pa
import pytest

from pipewhy_arrow.schema.result import integer_columns, read_only
from tests.schema.frozen import assert_frozen


@pytest.mark.parametrize("dtype", [np.uint64, np.int64, np.uint8, np.bool_])
@pytest.mark.parametrize("length", [0, 3])
def test_the_view_is_frozen_and_its_owner_is_not(dtype, length):
    owner = np.zeros(length, dtype)
    view = read_only(owner)
    assert_frozen(view)
    owner[:] = 1
    assert (view.dtype, view.tolist()) == (dtype, [1] * length)


def test_integer_columns_follow_a_slice_and_read_null_as_zero():
    batch = pa.record_batch({"id": pa.array([1, None, 2**64 - 2], pa.uint64()), "name": list("abc")})
    columns = integer_columns(batch.slice(1))
    assert {name: values.tolist() for name, values in columns.items()} == {"id": [0, 2**64 - 2]}
