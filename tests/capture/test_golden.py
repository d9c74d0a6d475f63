"""Stored fingerprints must stay comparable: if a test here fails, the code is wrong and not the vector."""

import json
import random
import re
from pathlib import Path

import pytest

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.cells import hash_cells
from pipewhy_arrow.capture.fingerprint import ALGORITHM_ID, PROFILE_ID, SCHEMA_ID, fingerprint
from pipewhy_arrow.schema.codes import Mode
from tests.capture import twin
from tests.capture.layouts import build, scattered
from tests.capture.sums import sums_of

ROOT = Path(__file__).parents[2]
CELLS, TABLES = (
    json.loads((ROOT / f"fixtures/fingerprints/{name}.json").read_bytes()) for name in ("cells", "tables")
)


def numbers(stored):
    if isinstance(stored, dict):
        return {name: numbers(value) for name, value in stored.items()}
    return int(stored, 16) if isinstance(stored, str) else stored


@pytest.mark.parametrize("case", CELLS, ids=lambda case: case["hash"])
def test_cell(case):
    assert twin.cell(case["type"], case["value"]) == numbers(case["hash"])
    for seed in range(8):
        array = build(case["type"], [case["value"]], random.Random(seed))
        assert hash_cells(array).tolist() == [numbers(case["hash"])]


@pytest.mark.parametrize("case", TABLES, ids=lambda case: case["name"])
def test_table(case):
    kinds, rows, key, first = (case[part] for part in ("types", "rows", "key", "first_position"))
    assert twin.table(kinds, rows, key, first) == numbers(case["sums"])
    settings = CaptureSettings(key=tuple(key), mode=Mode.ORDERED, first_position=first)
    assert sums_of(fingerprint(scattered(kinds, rows, random.Random(0)), settings)) == numbers(case["sums"])


def test_the_page_names_the_algorithm_and_its_examples_hold():
    page = (ROOT / "fixtures/fingerprints/README.md").read_text(encoding="utf-8")
    assert all(f"`{name}`" in page for name in (ALGORITHM_ID, PROFILE_ID, SCHEMA_ID))
    assert dict(re.findall(r"^\| `(.+)` \| `([0-9a-f]{16})` \|$", page, re.MULTILINE)) == {
        expression: f"{value:016x}"
        for expression, value in {
            "mix(1)": twin.mix(1),
            "NULL": twin.NULL,
            'seed("integer")': twin.seed("integer"),
            'name_weight("id")': twin.name_weight("id"),
            "weight(0)": twin.weight(0),
            'number("integer", 1)': twin.number("integer", 1),
            'string("text", b"a")': twin.string("text", b"a"),
        }.items()
    }
