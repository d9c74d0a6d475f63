"""The logical profile. If a golden vector fails, the code is wrong and not the vector."""

import json
import random
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings

from pipewhy_arrow.capture.captured import CaptureSettings, Partitioning
from pipewhy_arrow.capture.cells import hash_cells
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.profiles import LOGICAL
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import InvalidInputError
from tests.capture import logical_twin, strategies, twin
from tests.capture.layouts import build, scattered
from tests.capture.sums import sums_of

GOLDEN = json.loads((Path(__file__).parents[2] / "fixtures/fingerprints/logical.json").read_bytes())


@settings(max_examples=settings().max_examples * 2)
@given(strategies.columns(), strategies.layouts)
def test_any_type_in_any_layout_agrees_with_the_twin(column, rng):
    kind, values = column
    expected = [logical_twin.cell(kind, value) for value in values]
    assert hash_cells(build(kind, values, rng), LOGICAL).tolist() == expected


@pytest.mark.parametrize("scale", [-30, -18, -2, 0, 1, 2, 10, 18, 19, 38, 70])
def test_decimals_that_end_in_zeros_agree_with_the_twin(scale):
    kind, rng = f"decimal[scale={scale}]", random.Random(scale)
    heads = [0, 1, 9, 25, 2**32, 2**63 // 10, 2**63 // 10 + 1, 2**63 - 1, 2**63, 2**63 + 1, 2**64, 3**70]
    numbers = [sign * head * 10**zeros for head in heads for zeros in range(76) for sign in (1, -1)]
    for digits in (9, 18, 38, 76):
        values = [None, *(n for n in numbers if abs(n) < 10**digits)]
        expected = [logical_twin.cell(kind, value) for value in values]
        assert hash_cells(build(kind, values, rng), LOGICAL).tolist() == expected


def test_the_largest_unsigned_integers_agree_with_the_twin():
    values = [0, 10, 2**63 - 1, 2**63, 10**19, 2**64 - 1]
    expected = [logical_twin.cell("integer", value) for value in values]
    assert hash_cells(pa.array(values, pa.uint64()), LOGICAL).tolist() == expected


@pytest.mark.parametrize("case", GOLDEN, ids=lambda case: case["name"])
def test_every_spelling_of_a_value_has_its_golden_hash(case):
    for kind, value in case["spellings"]:
        assert logical_twin.cell(kind, value) == int(case["hash"], 16)
        assert hash_cells(build(kind, [value], random.Random(0)), LOGICAL).tolist() == [int(case["hash"], 16)]


def test_different_values_have_different_golden_hashes():
    assert len({case["hash"] for case in GOLDEN}) == len(GOLDEN)


@settings(max_examples=settings().max_examples // 3)
@given(strategies.tables(), strategies.layouts)
def test_one_pass_gives_the_sums_of_both_profiles(table, rng):
    kinds, rows = table
    both = CaptureSettings(("id",), mode=Mode.ORDERED, profile=LOGICAL, edge_profile="strict")
    captured = fingerprint(scattered(kinds, rows, rng), both)
    assert sums_of(captured) == twin.table(kinds, rows, ["id"], leaf=logical_twin.leaf)
    assert sums_of(captured.for_edges) == twin.table(kinds, rows)


@pytest.mark.parametrize("case", [case for case in GOLDEN if "partition" in case], ids=lambda c: c["name"])
def test_a_partition_has_one_name_for_every_spelling(case):
    by_value = CaptureSettings(partitioning=Partitioning(("p",)), profile=LOGICAL)
    for kind, value in case["spellings"]:
        table = pa.table({"p": build(kind, [value], random.Random(0))})
        assert fingerprint(stream_of(table), by_value).partitions.names.to_pylist() == [case["partition"]]


def test_an_unknown_profile_is_refused():
    with pytest.raises(InvalidInputError, match="no profile 'loose'"):
        fingerprint(stream_of(pa.table({"a": [1]})), CaptureSettings(profile="loose"))
