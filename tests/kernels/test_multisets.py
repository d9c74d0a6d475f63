from collections import Counter

import numpy as np
import pytest

from pipewhy_arrow.kernels.mix import mix
from pipewhy_arrow.kernels.multisets import repeats, unmatched


@pytest.mark.parametrize(
    ("size", "lost"), [(0, 5), (1, 5), (50, 5), (20_000, 5), (20_000, 20_000), (100_000, 20_000)]
)
def test_against_counters(size, lost):
    rng = np.random.default_rng(size)
    left = mix(rng.integers(1, size + 2, size).astype(np.uint64))
    right = rng.permutation(np.concatenate([left[lost:], left[-9:], mix(np.arange(1, 4, dtype=np.uint64))]))
    old, new = Counter(left.tolist()), Counter(right.tolist())
    gone, came = unmatched(left, right)
    assert (Counter(left[gone].tolist()), Counter(right[came].tolist())) == (old - new, new - old)
    assert repeats(left).counts_of(right).tolist() == [old[v] if old[v] > 1 else 0 for v in right.tolist()]
