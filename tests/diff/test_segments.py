"""Where no value is shared by all changed rows, the segments that hold most of them."""

import numpy as np
import pyarrow as pa

from pipewhy_arrow.diff.cell_text import texts
from pipewhy_arrow.diff.patterns import pattern
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import side_of

ID = np.arange(2100)
TABLE = pa.table(
    {"id": ID, "store": ID % 7, "channel": np.array(["web", "app", "till"])[ID % 3], "size": ID % 10}
)


def of_removed(gone):
    return pattern(RowDiff(side_of(TABLE), side_of(TABLE.filter(~gone)), ["id"]), texts)


def test_two_columns_and_two_segments():
    web_in_4 = (ID % 7 == 4) & (ID % 3 == 0)
    strays = (ID < 29) & (ID % 7 != 4)
    assert (web_in_4.sum(), strays.sum()) == (100, 25)
    assert of_removed(web_in_4 | strays) == "80% in store = 4 and channel = 'web'"
    assert of_removed(web_in_4 | (ID % 7 == 1)) == "75% in store = 1, 25% in store = 4 and channel = 'web'"


def test_rows_picked_at_random_have_none():
    rng = np.random.default_rng(0)
    found = [of_removed(np.isin(ID, rng.choice(ID, count))) for count in [8, 12, 20, 50, 400] * 20]
    assert set(found) == {None}
