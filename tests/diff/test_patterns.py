import tomllib
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from pipewhy_arrow.diff.cell_text import texts
from pipewhy_arrow.diff.patterns import pattern
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import side_of
from pipewhy_arrow.diff.value_patterns import value_pattern

FIXTURE = tomllib.loads((Path(__file__).parents[2] / "fixtures/patterns/cases.toml").read_text())


@pytest.mark.parametrize("case", FIXTURE["cases"], ids=lambda case: case["edit"])
def test_an_edit_gets_its_line_or_none(case):
    with duckdb.connect() as db:
        before = db.sql(f"CREATE TABLE t AS {FIXTURE['table']}; FROM t").to_arrow_table()
        after = db.sql(f"{case['edit']}; FROM t").to_arrow_table()
    diff = RowDiff(side_of(before), side_of(after), case.get("key", ["id"]))
    assert diff.modified + diff.added + diff.removed
    assert pattern(diff, texts) == case.get("line")


def decimals(*values):
    return pa.array(map(Decimal, values), pa.decimal128(4, 3))


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (decimals("9.999", "1.235"), pa.array([Decimal(10), Decimal("1.24")]), "rounded to 2 decimal places"),
        (decimals("9.999", "-1.735"), pa.array([9, -1]), "cut to whole numbers"),
        (pa.array([1.26, 2.71]), pa.array([1.3, 2.7]), "rounded to 1 decimal place"),
        (pa.array([5, 5]), pa.array([50, 60]), None),
        (pa.array([1, 2]), pa.array([1.0, 2.0]), None),
        (pa.array([1, 2]), decimals("1", "2"), None),
        (pa.array([2**63 - 1, 0], pa.duration("s")), pa.array([-(2**63), 1], pa.duration("s")), None),
    ],
)
def test_values(old, new, line):
    assert value_pattern(old, new, texts) == line
