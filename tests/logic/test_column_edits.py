from dataclasses import replace

import pytest

from pipewhy_arrow.logic.column_edits import edited_columns, sql_diff
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.record import sql_logic
from pipewhy_arrow.schema.codes import LogicOrigin
from tests.logic.cases import load

CASES = load("column_edits")
INPUTS = {"shop.main.a": ["id", "k", "x", "y"]}


def logic(sql, origin=LogicOrigin.SQL_FILE):
    return sql_logic(origin, sql, "duckdb", Parser({}), stateful=False, opaque=False)


@pytest.mark.parametrize("name", CASES)
def test_which_columns_an_edit_touches(name):
    case = CASES[name]
    before, after = [logic(case["before"])], [logic(case["before"].replace(case["old"], case["new"]))]
    expected = frozenset(case["edited"]) if "edited" in case else None
    assert edited_columns(before, after, ["p", "q"], INPUTS, Parser({})) == expected
    assert sql_diff(before, after)


def test_a_change_of_dbt_config_may_touch_any_column():
    before = logic("SELECT x FROM a", LogicOrigin.DBT)
    after = logic("SELECT -x AS x FROM a", LogicOrigin.DBT)
    assert edited_columns([before], [after], ["x"], INPUTS, Parser({})) == {"x"}
    assert edited_columns([before], [replace(after, config_digest="new")], ["x"], INPUTS, Parser({})) is None
    assert edited_columns([replace(before, sql=None)], [after], ["x"], INPUTS, Parser({})) is None


def test_a_diff_shows_the_edit_and_not_the_layout():
    before = logic("select id, k, x as amount from a inner join b using (id) -- in cents")
    same = logic("SELECT id,\n  K, x amount\nFROM a JOIN b USING (id)")
    after = logic(same.sql.replace("x amount", "x * 100 amount"))
    assert sql_diff([before], [same]) is None
    assert sql_diff([before], [after]) == "   k,\n-  x AS amount\n+  x * 100 AS amount\n FROM a"


def test_a_long_diff_is_whole():
    before, after = (logic("SELECT " + ", ".join(f"x {sign} {n}" for n in range(40))) for sign in "+-")
    lines = sql_diff([before], [after]).splitlines()
    assert (len(lines), lines[-1]) == (81, "+  x - 39")


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("(((x > 1) AND (k < 2)) AND (id <> 3))", "x > 1 AND k < 2 AND id <> 3"),
        ("(((x > 1) OR (k < 2)) AND (id <> 3))", "(x > 1 OR k < 2) AND id <> 3"),
        ("(((x + 1) * 2) > (k - (id - 1)))", "((x + 1) * 2) > (k - (id - 1))"),
        ("(NOT ((x > 1) AND (k < 2)))", "NOT (x > 1 AND k < 2)"),
        ("""COALESCE(("type" = 'a'), FALSE)""", "COALESCE(type = 'a', FALSE)"),
        ('"order" > "a b" AND "null" > "current_date"', '"order" > "a b" AND "null" > "current_date"'),
    ],
)
def test_a_diff_drops_only_brackets_and_quotes_that_do_nothing(stored, shown):
    before, after = (logic(f"SELECT x FROM a WHERE {condition}") for condition in ("x > 0", stored))
    assert sql_diff([before], [after]).splitlines()[-1] == f"+  {shown}"


def test_code_that_was_not_compiled_is_compared_as_written():
    before = replace(logic("select x -- old\nfrom {{ ref('a') }}", LogicOrigin.DBT), sql=None)
    after = replace(before, code="select   y\n\nfrom {{ ref('a') }}")
    assert sql_diff([before], [after]) == "-select x\n+select y\n from {{ ref('a') }}"
