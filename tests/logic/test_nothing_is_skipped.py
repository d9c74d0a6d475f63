import pytest

from pipewhy_arrow.logic.script import Action
from pipewhy_arrow.logic.statements import parse_script


@pytest.mark.parametrize(
    ("sql", "dialect", "reported"),
    [
        ("DROP SCHEMA mart CASCADE", "postgres", True),
        ("CREATE OR REPLACE SCHEMA mart", "snowflake", True),
        ("EXPLAIN ANALYZE CREATE MATERIALIZED VIEW v AS SELECT a FROM t", "postgres", True),
        ("DROP SCHEMA mart", "postgres", False),
        ("CREATE SCHEMA IF NOT EXISTS mart", "postgres", False),
    ],
)
def test_a_statement_that_may_drop_or_write_rows_is_not_passed_over(sql, dialect, reported):
    assert [each.action for each in parse_script(sql, dialect).statements] == [Action.UNPARSED] * reported
