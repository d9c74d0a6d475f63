import numpy as np
import pytest

from pipewhy_arrow.kernels import iblt


@pytest.mark.parametrize("size", [0, 1, 5000, 19_000, 20_000, 20_200, 30_000])
def test_a_list_is_exact_or_absent(size):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        keys = np.arange(size, dtype=np.uint64) - np.uint64(100)
        rows = rng.integers(0, 2**64, size, np.uint64)
        counts = rng.choice([-12, -2, -1, 1, 3, 8], size)
        before, after = iblt.empty(), iblt.empty()
        for cells, times in ((before, (-counts).clip(0) + 1), (after, counts.clip(0) + 1)):
            iblt.insert(cells, keys.repeat(times), rows.repeat(times))
        items = iblt.peel(after - before)
        if items is None:
            assert size > 19_000
            continue
        order = np.argsort(items.keys.view(np.int64))
        assert (items.keys[order].tolist(), items.counts[order].tolist()) == (keys.tolist(), counts.tolist())
        assert (items.row_sums[order] == rows * counts.view(np.uint64)).all()


@pytest.mark.parametrize("times", [2, 6, 8, 1024])
def test_keys_of_all_64_bits_are_listed_after_an_even_number_of_additions(times):
    keys, rows = np.sort(np.random.default_rng(0).integers(0, 2**64, (2, 200), np.uint64))
    cells = iblt.empty()
    iblt.insert(cells, keys.repeat(times), rows.repeat(times))
    items = iblt.peel(cells)
    assert (np.sort(items.keys).tolist(), set(items.counts.tolist())) == (keys.tolist(), {times})
