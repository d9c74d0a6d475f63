"""The sums of a column's values, against plain Python."""

import math
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.capture.sums import sums_of

TEXTS = st.text("aé", max_size=20)
CENTS = st.integers(-(10**8), 10**8).map(lambda cents: Decimal(cents) / 100)
VALUES = {
    pa.int8(): st.integers(-128, 127),
    pa.uint64(): st.integers(0, 2**64 - 1),
    pa.float32(): st.floats(width=32),
    pa.float64(): st.floats(width=32),
    **dict.fromkeys([pa.decimal64(12, 2), pa.decimal128(12, 2), pa.decimal128(30, 2)], CENTS),
    **dict.fromkeys([pa.string(), pa.large_string(), pa.string_view()], TEXTS),
}


def expected(values):
    sizes = [len(each.encode()) if isinstance(each, str) else each for each in values if each is not None]
    sizes = [float(size) for size in sizes if math.isfinite(size)]
    logs = [math.log(abs(size)) for size in sizes if size]
    counts = len(sizes), sizes.count(0), sum(size < 0 for size in sizes)
    return pytest.approx((*counts, sum(logs), sum(log * log for log in logs)), rel=1e-5, abs=1e-3)


@pytest.mark.parametrize("kind", VALUES, ids=str)
@given(st.data())
def test_every_layout_gives_the_sums_of_its_values(kind, data):
    labels = data.draw(st.lists(st.none() | VALUES[kind], min_size=1, max_size=12))
    indices = data.draw(st.lists(st.none() | st.integers(0, len(labels) - 1), max_size=30))
    values = [None if index is None else labels[index] for index in indices]
    coded = pa.DictionaryArray.from_arrays(pa.array(indices, pa.uint8()), pa.array(labels, kind))
    for array in (pa.array(values, kind), coded):
        assert sums_of(array[1:]) == expected(values[1:])


@pytest.mark.parametrize("labels", [3, 50])
def test_three_new_rows_stand_out_among_a_million_in_another_layout(labels):
    indices = np.random.default_rng(0).integers(0, labels, 1_000_003)
    coded = pa.DictionaryArray.from_arrays(indices, np.arange(labels) * 1234.56)
    before, after = (
        fingerprint(stream_of(pa.table({"v": array})), sum_values=True).columns[0].sums
        for array in (coded[:-3].dictionary_decode(), coded)
    )
    assert np.subtract(after, before) == pytest.approx(expected(coded[-3:].to_pylist()).expected, abs=0.01)
