"""The shortcuts that only long or wide batches take, against the plain-Python twin."""

import numpy as np
import pyarrow as pa
import pytest

from pipewhy_arrow.capture import totals as stacks
from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.cells import hash_cells
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import side_of
from pipewhy_arrow.schema.codes import Mode
from tests.capture import twin

SPANS = {
    "int8": [(-128, 127), (0, 127), (-1, 0)],
    "uint8": [(0, 255), (200, 255)],
    "int16": [(32_700, 32_767), (-32_768, 32_767)],
    "uint32": [(2**32 - 9, 2**32 - 1), (0, 2**32 - 1)],
    "int64": [
        (3, 9),
        (-5, 5),
        (-(2**20), -1),
        (-(2**20), 2**20),
        (2**40, 2**40 + 2**20),
        (2**32 - 2**20, 2**32),
        (-(2**63), 9 - 2**63),
        (2**63 - 9, 2**63 - 1),
        (-(2**63), 2**63 - 1),
    ],
    "uint64": [(2**63 - 5, 2**63 + 5), (2**64 - 9, 2**64 - 1)],
}


@pytest.mark.parametrize(("dtype", "low", "high"), [(t, *span) for t in SPANS for span in SPANS[t]])
def test_integers_of_any_range(dtype, low, high):
    values = np.random.default_rng(0).integers(low, high, 2100, dtype, endpoint=True)
    values[:2] = low, high
    assert hash_cells(pa.array(values)).tolist() == [twin.number("integer", n) for n in values.tolist()]


@pytest.mark.parametrize("odd_one", [0, -1, 2**63, 2**64 + 1, -(2**64) + 1, 2**128 + 1])
def test_one_large_or_negative_decimal_among_small_ones(odd_one):
    values = [*range(50)] * 42 + [odd_one]
    cells = hash_cells(pa.array(values, pa.decimal256(50, 0)))
    assert cells.tolist() == [twin.number("decimal[scale=0]", n) for n in values]


def test_columns_that_are_hashed_together(monkeypatch):
    monkeypatch.setattr(stacks, "BLOCK_WORDS", 100)
    random, kinds, columns = np.random.default_rng(0), {}, {}
    for number in range(36):
        values = pa.array(random.integers(0, number + 1, 23), mask=random.random(23) < number % 5 / 4)
        kinds[f"c{number}"], column = [
            ("integer", values),
            ("bool", values.cast(pa.bool_())),
            ("text", values.cast(pa.string())),
            ("text", values.cast(pa.string()).dictionary_encode()),
        ][number % 4]
        columns[f"c{number}"] = column[3:]
    table = pa.table(columns)
    expected = twin.table(kinds, table.to_pylist(), ["c8"])
    found = fingerprint(stream_of(table), CaptureSettings(key=("c8",), mode=Mode.ORDERED))
    assert (found.fingerprint, found.ordered_fingerprint) == (expected["plain"], expected["ordered"])
    assert {
        c.name: {"plain": c.fingerprint, "ordered": c.ordered_fingerprint, "keyed": c.keyed_fingerprint}
        for c in found.columns
    } == expected["columns"]


@pytest.mark.parametrize(("last", "modified"), [(-1, 0), (-2, 1), (2**64 - 1, 1), (None, 1)])
def test_a_diff_of_like_batches_with_decimals_of_two_widths(last, modified):
    def side(values, kind):
        table = pa.table({"id": range(64), "n": pa.array(values, kind)})
        return side_of(pa.Table.from_batches(table.to_batches(32)))

    narrow = side([*range(63), -1], pa.decimal64(18, 0))
    wide = side([*range(63), last], pa.decimal128(38, 0))
    assert RowDiff(narrow, wide, ["id"]).modified == RowDiff(wide, narrow, ["id"]).modified == modified
