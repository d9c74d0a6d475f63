import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlglot import Dialect

from pipewhy_arrow.logic.parser import COMMON, Parser, check_dialect
from pipewhy_arrow.schema.errors import ConfigError
from tests.logic.cases import load

WARM = """
import dbm.dumb, sys
from pipewhy_arrow.logic.parser import check_dialect
from pipewhy_arrow.logic.parser import Parser
check_dialect("duckdb")
with dbm.dumb.open(sys.argv[1]) as cache:
    parser = Parser(cache)
    print(parser.parse("FROM a; CALL secret()", "duckdb").inputs[0].dotted, *parser.template("{{ m() }}", "duckdb").names)
print("sqlglot" in sys.modules, "jinja2" in sys.modules)
"""  # noqa: E501


def test_a_warm_cache_imports_no_parser_and_nothing_is_logged(tmp_path):
    command = [sys.executable, "-c", WARM, str(tmp_path / "cache")]
    cold, warm = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert (cold.stdout, cold.stderr) == ("a m\nTrue True\n", "")
    assert warm.stdout == "a m\nFalse False\n"


def test_used_holds_what_was_read_or_written():
    cache = {}
    first = Parser(cache)
    script = first.parse("FROM a", "duckdb")
    first.parse("FROM b", "duckdb")
    second = Parser(cache)
    assert second.parse("FROM a", "duckdb") == script
    assert first.used == set(cache)
    assert len(second.used) == 1
    assert second.used < first.used


def test_the_key_covers_dialect_and_version():
    cache = {}
    Parser(cache).parse("SELECT 1", "duckdb")
    Parser(cache).parse("SELECT 1", "postgres")
    upgraded = Parser(cache)
    upgraded.version = "sqlglot 99"
    upgraded.parse("SELECT 1", "duckdb")
    assert len(cache) == 3


def test_dialects():
    for name in COMMON:
        Dialect.get_or_raise(name)
    check_dialect("drill")
    with pytest.raises(ConfigError, match="Did you mean 'postgres'"):
        check_dialect("PostgreSQL")
    with pytest.raises(ConfigError, match=r"Use one of: .*duckdb"):
        check_dialect("")


STATEMENTS = [case["sql"] for case in load("files").values() if "sql" in case] + [*load("inputs").values()]


@given(st.sampled_from(STATEMENTS), st.sampled_from(["duckdb", "postgres", "bigquery", "tsql"]), st.data())
def test_damaged_sql_never_raises(sql, dialect, data):
    pieces = sql.split(" ")
    lost = data.draw(st.sets(st.integers(0, len(pieces) - 1), max_size=3))
    damaged = " ".join(piece for at, piece in enumerate(pieces) if at not in lost)
    for statement in Parser({}).parse(damaged, dialect).statements:
        assert damaged[statement.start : statement.end].strip()
