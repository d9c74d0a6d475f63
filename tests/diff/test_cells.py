from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pytest

from pipewhy_arrow.diff.cell_text import json_values, texts

BIG = 2**64 - 1
CASES = [
    (pa.uint64(), BIG, str(BIG)),
    (pa.int64(), -5, -5),
    (pa.float32(), 0.1, 0.1),
    (pa.float64(), float("nan"), "NaN"),
    (pa.float64(), float("-inf"), "-Infinity"),
    (pa.decimal128(38, 20), Decimal("1e-20"), "0.00000000000000000001"),
    (pa.binary(), b"\x00\xff", "0x00ff"),
    (pa.uuid(), UUID(int=1).bytes, str(UUID(int=1))),
    (pa.date32(), 3_000_000, "10183-09-21"),
    (pa.date32(), 2**31 - 1, "infinity"),
    (pa.date64(), -86_400_000, "1969-12-31"),
    (pa.timestamp("ns"), 1, "1970-01-01T00:00:00.000000001"),
    (pa.timestamp("ms", "Asia/Tokyo"), 10_000, "1970-01-01T00:00:10Z"),
    (pa.time64("us"), 3_661_500_000, "01:01:01.5"),
    (pa.duration("ms"), -1500, "PT-1.5S"),
    (pa.month_day_nano_interval(), (1, 2, 3), "P1M2DT0.000000003S"),
    (pa.list_(pa.uint64()), [BIG, None], [str(BIG), None]),
    (pa.list_(pa.int8(), 2), [1, 2], [1, 2]),
    (pa.struct({"id": pa.uint64()}), {"id": 1}, {"id": "1"}),
    (pa.map_(pa.int8(), pa.string()), [(1, "a")], [{"key": 1, "value": "a"}]),
    (pa.dictionary(pa.int8(), pa.string()), "a", "a"),
    (pa.run_end_encoded(pa.int32(), pa.uint64()), 1, "1"),
]


@pytest.mark.parametrize(("kind", "value", "expected"), CASES, ids=[str(case[0]) for case in CASES])
def test_a_value_is_exact_in_a_slice_with_nulls(kind, value, expected):
    array = pa.array([value, None, value, None], kind).slice(1)
    assert json_values(array) == [None, expected, None]
    assert json_values(array.slice(0, 0)) == []


def test_the_older_interval_types(corpus):
    table = pa.ipc.open_file(corpus / "arrow/cpp-21.0.0/generated_interval.arrow_file").read_all()
    months, day_times = (texts(column.chunk(0)) for column in table.columns)
    assert months[0] == "P-120000M0DT0S"
    assert day_times[:2] == [None, "P0M-762259DT39238.547S"]


def test_nested_values_are_json_text():
    assert texts(pa.array([["a", None], [], None])) == ['["a",null]', "[]", None]


def test_lists_of_extension_values_may_be_null_or_empty():
    inner = pa.ListArray.from_arrays([0, 1], pa.array([bytes(16)], pa.uuid()))
    outer = pa.ListArray.from_arrays([0, 0, 0, 1], inner, mask=pa.array([True, False, False]))
    assert json_values(outer) == [None, [], [["00000000-0000-0000-0000-000000000000"]]]
    assert json_values(outer[:2]) == [None, []]
