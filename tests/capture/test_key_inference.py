import json
from pathlib import Path

import pyarrow as pa
import pytest

from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.key_inference import infer_key
from pipewhy_arrow.capture.stream import TableStream, sampled, stream_of
from pipewhy_arrow.capture.types import canonical_type

CASES = json.loads((Path(__file__).parents[2] / "fixtures/keys/inference.json").read_bytes())


def inferred(stream, rows):
    with sampled(stream, rows) as sample:
        return list(infer_key(sample, {field.name: canonical_type(field.type) for field in stream.schema}))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    assert inferred(stream_of(pa.table(case["columns"])), 100) == case["key"]


def test_part_of_a_table_vouches_for_no_pair():
    stream = stream_of(pa.table({"a": ["x", "x", "y"], "b": ["x", "y", "x"]}))
    assert (inferred(stream, 3), inferred(stream, 2)) == (["a", "b"], [])


@pytest.mark.parametrize("rows", [0, 3, 4, 7, 12])
def test_a_sample_costs_no_second_read_and_loses_no_row(rows):
    table, opened = pa.table({"id": range(12)}), []

    def part(start):
        opened.append(start)
        yield from table[start : start + 4].to_batches(2)

    stream = TableStream(table.schema, [lambda start=start: part(start) for start in (0, 4, 8)])
    with sampled(stream, rows) as sample:
        assert len(opened) == min(3, rows // 4 + 1)
        assert fingerprint(sample.stream) == fingerprint(stream_of(table))
    assert (opened, sample.whole) == ([0, 4, 8], rows == 12)
