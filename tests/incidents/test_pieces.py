from functools import reduce

import numpy as np
import pyarrow as pa
import pytest

from pipewhy_arrow.incidents.dictionary import KEY, Pieces


@pytest.mark.parametrize("count", [0, 5, 8192, 8193, 20_000])
def test_takes_what_one_array_would(count):
    whole = pa.array(["é" * (n % 7) + str(n) * (n % 3) for n in range(20_000)], KEY)
    pieces = reduce(Pieces.plus, [whole[:3], whole[3:3], whole[3:9000], whole[9000:]], Pieces())
    rows = np.random.default_rng(count).permutation(len(whole))[:count]
    assert pieces.take(rows).equals(whole.take(rows))
    assert pieces.whole.equals(whole)
