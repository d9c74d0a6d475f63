import json
import random
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.sketch import SKETCH_ID, Sketcher
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.diff.sketches import decode
from tests.capture import sketch_twin
from tests.capture.layouts import scattered

ROOT = Path(__file__).parents[2]
GOLDEN = json.loads((ROOT / "fixtures/fingerprints/sketches.json").read_bytes())


def sketched(stream, key, deferred_rows=0):
    sketcher = Sketcher(deferred_rows)
    table = fingerprint(stream, CaptureSettings(tuple(key)), on_hashed=[sketcher.add])
    return sketcher.result(), table.fingerprint


@pytest.mark.parametrize("case", GOLDEN, ids=lambda case: case["name"])
def test_golden_vectors_hold_in_every_layout(case):
    kinds, rows, key = case["types"], case["rows"], case["key"]
    assert sketch_twin.sha256(sketch_twin.cells(kinds, rows, key)) == case["sha256"]
    for seed in range(20):
        sketch, _ = sketched(scattered(kinds, rows, random.Random(seed)), key, seed % 4)
        assert sketch_twin.sha256(sketch.cells.ravel().tolist()) == case["sha256"]


def test_parts_add_up_to_the_whole_on_any_threads():
    table = pa.table({"id": range(500_000), "v": range(500_000)})
    whole, one, other = (sketched(stream_of(t), ["id"])[0].cells for t in (table, table[:777], table[777:]))
    assert (one + other == whole).all()


def test_a_list_must_account_for_the_fingerprints():
    (old, old_sum), (new, new_sum) = (
        sketched(stream_of(pa.table({"id": ids})), ["id"]) for ids in ([1], [1, 2])
    )
    assert decode(old, new, 1, new_sum - old_sum, keyed=True).added == 1
    assert decode(old, new, 1, new_sum - old_sum + 1, keyed=True) is None
    assert decode(old, new, 0, new_sum - old_sum, keyed=True) is None
    damaged = new.cells.copy()
    damaged[1, 5] += 1
    assert decode(old, replace(new, cells=damaged), 1, new_sum - old_sum, keyed=True) is None


def test_the_page_names_the_sketch():
    assert f"`{SKETCH_ID}`" in (ROOT / "fixtures/fingerprints/README.md").read_text(encoding="utf-8")
