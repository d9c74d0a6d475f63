"""Column lineage against written answers, and against what DuckDB does when one column changes."""

from collections import Counter
from contextlib import contextmanager

import duckdb
import pytest

from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.record import sql_logic
from pipewhy_arrow.schema.codes import LogicOrigin
from pipewhy_arrow.schema.limits import QUERY_NESTING, SQL_STATEMENT
from tests.logic.cases import FIXTURES, load

CASES = load("columns")
RESOLVED = [name for name, case in CASES.items() if "inputs" in case]
CHANGES = {
    "INTEGER": ["{0} + 1", "20 - {0}"],
    "VARCHAR": ["CASE {0} WHEN 'new' THEN 'paid' WHEN 'paid' THEN 'new' ELSE 'other' END"],
    "INTEGER[]": ["list_append({0}, 7)"],
    "JSON": ["json_object('n', 99)"],
    "STRUCT(p INTEGER, q INTEGER)": ["{{'p': {0}.q, 'q': {0}.p}}"],
}


@pytest.fixture(scope="module")
def database():
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute((FIXTURES / "column_tables.sql").read_text(encoding="utf-8"))
        yield connection


@pytest.fixture(scope="module")
def types(database):
    return {
        table: dict(row[:2] for row in database.execute(f"DESCRIBE {table}").fetchall()) for table in "abc"
    }


@contextmanager
def undone(database):
    database.begin()
    try:
        yield
    finally:
        database.rollback()


def is_script(sql):
    return sql.startswith("CREATE")


def run(database, sql, first=None):
    """The names and rows of the result, after the statement ``first``."""
    with undone(database):
        if first:
            database.execute(first)
        database.execute(sql if is_script(sql) else f"CREATE TABLE t AS {sql}")
        rows = database.execute("FROM t").fetchall()
        return [column[0] for column in database.description], [tuple(map(repr, row)) for row in rows]


def lineage(sql, columns, schemas, dialect="duckdb"):
    parser = Parser({})
    logic = sql_logic(LogicOrigin.SQL_FILE, sql, dialect, parser, stateful=False, opaque=False)
    return parser.columns(logic, "t", columns, schemas)


def spelled(found, columns, schemas):
    names = [f"{table}.{column}" for table, own in schemas.items() for column in own]

    def spell(inputs, mark):
        if inputs is None:
            return "?"
        words = [names[at] for at in inputs.direct] + [mark + names[at] for at in inputs.indirect]
        return " ".join(sorted(words) + ["!"] * inputs.volatile + ["?"] * (not inputs.resolved))

    assert found.problem is None
    by_column = {name: spell(inputs, "~") for name, inputs in zip(columns, found.columns, strict=True)}
    return by_column | {"rows": spell(found.rows, "")}


@pytest.mark.parametrize("name", CASES)
def test_the_written_answer(database, types, name):
    case = CASES[name]
    columns, _ = run(database, case["sql"])
    found = lineage(case["sql"], columns, types)
    if "problem" in case:
        assert case["problem"] in found.problem
    else:
        assert spelled(found, columns, types) == case["inputs"]


@pytest.mark.parametrize("name", RESOLVED)
def test_a_column_that_changes_lists_the_input_that_did(database, types, name):
    sql = CASES[name]["sql"]
    columns, before = run(database, sql)
    answers = [spelled(lineage(sql, columns, types), columns, types)]
    if not is_script(sql) and "PIVOT a ON" not in sql:  # A view cannot take its columns from the data.
        with undone(database):
            database.execute(f"CREATE VIEW t AS {sql}")
            (stored,) = database.execute("SELECT sql FROM duckdb_views() WHERE view_name = 't'").fetchone()
        answers.append(spelled(lineage(stored, columns, types), columns, types))
    read = {name.dotted for name in Parser({}).parse(sql, "duckdb").inputs}
    moved = 0
    for table in read & types.keys():
        for source, kind in types[table].items():
            if all(f"{table}.{source}" in answer["rows"].split() for answer in answers):
                moved += 1
                continue
            for change in CHANGES[kind]:
                _, after = run(database, sql, f"UPDATE {table} SET {source} = {change.format(source)}")
                for at, column in enumerate(columns):
                    if Counter(row[at] for row in before) != Counter(row[at] for row in after):
                        moved += 1
                        for answer in answers:
                            listed = answer[column].replace("~", "").split() + answer["rows"].split()
                            assert {f"{table}.{source}", "?"} & set(listed), (column, source)
    assert moved


def test_no_function_of_duckdb_hides_an_argument(database):
    found = database.execute(
        "SELECT DISTINCT function_name, len(parameters) + (varargs IS NOT NULL)::INT FROM duckdb_functions() "
        "WHERE function_type IN ('scalar', 'aggregate', 'macro') AND function_name SIMILAR TO '[a-z]\\w+'"
    ).fetchall()
    hiding = []
    for name, count in found:
        columns = [f"c{at}" for at in range(count)]
        result = lineage(f"SELECT {name}({', '.join(columns)}) AS v FROM a", ["v"], {"a": columns})
        inputs = None if result.problem else result.columns[0]
        if inputs and inputs.resolved and len({*inputs.direct, *inputs.indirect}) < count:
            hiding.append((name, count))
    assert len(found) > 500
    assert hiding == []


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("postgres", "SELECT p AS v FROM (SELECT * FROM b JOIN c USING (k)) AS j (p)", ("b.k", "b.k c.k")),
        ("snowflake", "SELECT f.value AS v FROM a, LATERAL FLATTEN(input => tags) f", ("a.tags", "a.tags")),
        ("bigquery", "SELECT v FROM a, UNNEST(tags) AS v WHERE x > 1", ("a.tags", "a.tags a.x")),
        ("spark", "SELECT v FROM a LATERAL VIEW explode(tags) u AS v", ("a.tags", "a.tags")),
        ("tsql", "SELECT TOP 1 v = x FROM a ORDER BY y", ("a.x", "a.y")),
        ("mysql", "SELECT x AS v FROM a HAVING v > 1", ("a.x", "a.x")),
    ],
)
def test_other_dialects(types, dialect, sql, expected):
    schemas = {table.upper() if dialect == "snowflake" else table: own for table, own in types.items()}
    answer = spelled(lineage(sql, ["v"], schemas, dialect), ["v"], schemas)
    assert (answer["v"].lower(), answer["rows"].lower()) == expected


SET_FROM_B = {"id": "", "v": "b.z", "rows": "b.id"}
BY_RATE = {"id": "a.id", "v": "a.x c.w", "rows": ""}
RATED = "; CREATE TABLE t AS SELECT id, x * {} AS v FROM a"


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        ("duckdb", "UPDATE t SET v = z FROM b WHERE b.id = t.id", SET_FROM_B),
        ("duckdb", "MERGE INTO t USING b USING (id) WHEN MATCHED THEN UPDATE SET v = z", SET_FROM_B),
        ("duckdb", "DELETE FROM t USING b WHERE b.id = t.id", SET_FROM_B | {"v": ""}),
        ("bigquery", "UPDATE t SET v.field = z FROM b WHERE b.id = t.id", SET_FROM_B),
        ("tsql", "UPDATE u SET u.v = z FROM b JOIN t u ON b.id = u.id", SET_FROM_B),
        ("tsql", "UPDATE t SET t.v = z FROM t u JOIN b ON b.id = u.id", SET_FROM_B),
        ("tsql", "DELETE u FROM t u JOIN b ON b.id = u.id", SET_FROM_B | {"v": ""}),
        ("mysql", "UPDATE b, t SET t.v = z WHERE b.id = t.id", SET_FROM_B),
        ("postgres", "UPDATE t SET (id, v) = (SELECT k, w FROM c)", {"id": "c.k", "v": "c.w", "rows": ""}),
        (
            "postgres",
            "MERGE INTO t USING b ON t.id = b.k WHEN NOT MATCHED THEN INSERT (v) VALUES (id)",
            {"id": "?", "v": "b.id", "rows": "b.id b.k"},
        ),
        ("mysql", "REPLACE INTO t SELECT k, w FROM c", {"id": "c.k", "v": "c.w", "rows": "c.k c.w"}),
        (
            "snowflake",
            "INSERT FIRST WHEN y > 1 THEN INTO u WHEN k > 1 THEN INTO t VALUES (id, x) SELECT * FROM a",
            {"id": "a.id", "v": "a.x", "rows": "a.k a.y"},
        ),
        ("bigquery", "DECLARE r INT64 DEFAULT (SELECT max(w) FROM c)" + RATED.format("r"), BY_RATE),
        ("snowflake", "SET (q, r) = (SELECT k, w FROM c)" + RATED.format("$r"), BY_RATE),
        ("tsql", "DECLARE @r INT; SELECT @q = k, @r = w FROM c" + RATED.format("@r"), BY_RATE),
        ("mysql", "SET @r := (SELECT w FROM c)" + RATED.format("@r"), BY_RATE),
        ("mysql", "SELECT w INTO @r FROM c" + RATED.format("@r"), BY_RATE),
        ("databricks", "DECLARE r INT; SET VAR r = (SELECT w FROM c)" + RATED.format("r"), BY_RATE),
        (
            "bigquery",
            "SELECT id, k AS v FROM `*` WHERE _TABLE_SUFFIX < 'c'",
            {"id": "a.id b.id", "v": "a.k b.k c.k", "rows": ""},
        ),
    ],
)
def test_statements_that_write(types, dialect, sql, expected):
    schemas = {table.upper() if dialect == "snowflake" else table: own for table, own in types.items()}
    if sql.startswith("INSERT FIRST"):  # A table's logic has only the part that fills it.
        sql = Parser({}).parse(sql, dialect).statements[-1].plain
    answer = spelled(lineage(sql, ["id", "v"], schemas, dialect), ["id", "v"], schemas)
    assert {name: inputs.lower() for name, inputs in answer.items()} == expected


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        ("SELECT FROM WHERE (", "could not be parsed"),
        ("SELECT * FROM elsewhere", "no known columns"),
        ("SELECT * FROM read_csv('a.csv', names = ['x'])", "may rename"),
        (
            "SELECT x FROM " + "(SELECT x FROM " * QUERY_NESTING.most + "a" + ")" * QUERY_NESTING.most,
            "limit of 25 nested",
        ),
        ("SELECT " + "(" * 5000 + "x" + ")" * 5000 + " FROM a", "could not be parsed"),
        ("SELECT x FROM a --" + "-" * SQL_STATEMENT.most, "limit of 1,000,000 characters"),
        ("SELECT sum(x) OVER w AS x FROM a WINDOW w AS (w)", "limit of 2,000,000 expanded"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_refused(sql, problem):
    assert problem in lineage(sql, ["x"], {"a": ["x"]}).problem


def test_long_chains_are_followed():
    ctes = ", ".join(f"c{n + 1} AS (SELECT p.x + q.x AS x FROM c{n} p, c{n} q)" for n in range(300))
    unions = " UNION ALL ".join(["SELECT x FROM a"] * 1000)
    for sql in (f"WITH c0 AS (FROM a), {ctes} FROM c300", unions):
        assert lineage(sql, ["x"], {"a": ["y", "x"]}).columns[0].direct == (1,)
