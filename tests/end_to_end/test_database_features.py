"""What a database has beyond plain tables and views: functions, partitions, inheritance, CHAR and JSON."""

import duckdb
import pytest

from pipewhy_arrow.logic.routines import Routines
from tests.pipelines import pipewhy, roles_of, rows_of
from tests.sources.postgres_server import database, execute

ENTRY, DOWNSTREAM = "ENTRY_POINT SOURCE_CHANGED", "DOWNSTREAM UPSTREAM_CHANGED"


def start(postgres, root, *statements, config=""):
    uri = database(postgres, "")
    execute(uri, *statements)
    (root / "pipewhy.toml").write_text(f'[[sources]]\nuri = "{uri}"\n{config}')
    assert pipewhy(root, "scan").exit_code == 0
    return uri


def roles(root):
    assert pipewhy(root, "scan").exit_code == 0
    return roles_of(rows_of(pipewhy(root, "why", "--format", "json")))


def replayed(root):
    rows = rows_of(pipewhy(root, "check", "--models", "--format", "json"))
    return {row["dataset"].rpartition(".")[2] for row in rows if row["status"] == "REPRODUCED"}


def test_names_that_differ_only_in_case(postgres, tmp_path):
    uri = start(
        postgres,
        tmp_path,
        'CREATE TABLE "Users" AS SELECT 1 AS id, 1 AS n, 1 AS "N"',
        "CREATE TABLE users AS SELECT 1 AS id, 7 AS n",
        'CREATE VIEW quoted AS SELECT id, "N" AS v FROM "Users"',
        'CREATE VIEW other AS SELECT id, n AS v FROM "Users"',
        "CREATE VIEW plain AS SELECT id, n FROM Users",
        'CREATE VIEW twins AS SELECT a."N" + b.n AS total FROM "Users" a JOIN users b USING (id)',
    )
    execute(uri, 'UPDATE "Users" SET "N" = 5')
    found = roles(tmp_path)
    assert found.pop("other", "EXPOSED") == "EXPOSED"
    assert found == {"Users": ENTRY, "quoted": DOWNSTREAM, "twins": DOWNSTREAM}
    execute(uri, "UPDATE users SET n = 2")
    assert roles(tmp_path) == {"users": ENTRY, "plain": DOWNSTREAM, "twins": DOWNSTREAM}


def test_partitions_and_inheritance(postgres, tmp_path):
    (tmp_path / "report.sql").write_text("SELECT sum(n) AS n FROM sales_low")
    uri = start(
        postgres,
        tmp_path,
        "CREATE TABLE sales (id int, year int, n int) PARTITION BY LIST (year)",
        "CREATE TABLE sales_25 PARTITION OF sales FOR VALUES IN (2025) PARTITION BY RANGE (id)",
        "CREATE TABLE sales_low PARTITION OF sales_25 DEFAULT",
        "INSERT INTO sales VALUES (1, 2025, 5), (2, 2025, 6)",
        "CREATE VIEW this_year AS SELECT id, n FROM sales_25",
        "CREATE TABLE report AS SELECT sum(n) AS n FROM sales_low",
        "CREATE TABLE cities AS SELECT 1 AS id, 10 AS n",
        "CREATE TABLE capitals (state text) INHERITS (cities)",
        "INSERT INTO capitals VALUES (2, 20, 'a')",
        "CREATE VIEW people AS SELECT sum(n) AS n FROM cities",
        config='[lineage]\nsql = "report.sql"\ndialect = "postgres"',
    )
    execute(
        uri, "UPDATE sales SET n = 60 WHERE id = 2", "UPDATE report SET n = 65", "UPDATE capitals SET n = 0"
    )
    below = dict.fromkeys(["this_year", "report", "cities", "people"], DOWNSTREAM)
    assert roles(tmp_path) == {"sales": ENTRY, "capitals": ENTRY, **below}
    execute(uri, "UPDATE cities SET n = 3 WHERE id = 1")
    assert roles(tmp_path) == {"cities": ENTRY, "people": DOWNSTREAM}


def test_a_function_that_reads_a_table(postgres, tmp_path):
    fx = "CREATE OR REPLACE FUNCTION fx(int) RETURNS int LANGUAGE sql AS 'SELECT $1 * r * {} FROM rate'"
    procedural = "CREATE FUNCTION {}(x int) RETURNS int LANGUAGE plpgsql"
    procedural += " AS $$ DECLARE v int; BEGIN {}; RETURN v; END $$"
    calls = {"priced": "fx", "nested": "twice", "looked_up": "look", "dynamic": "run", "pure": "plus"}
    uri = start(
        postgres,
        tmp_path,
        "CREATE TABLE rate AS SELECT 1 AS id, 2 AS r",
        "CREATE TABLE base AS SELECT n AS id, n AS v FROM generate_series(1, 3) AS n",
        fx.format(1),
        "CREATE FUNCTION twice(x int) RETURNS int LANGUAGE sql RETURN 2 * fx(x)",
        "CREATE FUNCTION rates() RETURNS TABLE (r int) LANGUAGE sql AS 'SELECT r FROM rate'",
        procedural.format("look", "SELECT x * r INTO v FROM rate"),
        procedural.format("run", "EXECUTE 'SELECT r FROM ra' || 'te' INTO v"),
        procedural.format("plus", "v := x + 1"),
        "CREATE VIEW listed AS SELECT * FROM rates()",
        *(f"CREATE VIEW {view} AS SELECT id, {name}(v) AS v FROM base" for view, name in calls.items()),
    )
    assert replayed(tmp_path) == {"priced", "nested"}
    execute(uri, "UPDATE rate SET r = 3")
    below = dict.fromkeys(["priced", "nested", "looked_up", "listed"], DOWNSTREAM)
    assert roles(tmp_path) == {"rate": ENTRY, "dynamic": "POSSIBLE_ENTRY_POINT LOGIC_UNKNOWN", **below}
    execute(uri, fx.format(100))
    assert roles(tmp_path) == dict.fromkeys(["priced", "nested"], "ENTRY_POINT LOGIC_CHANGED")


def test_a_macro_that_reads_a_table(tmp_path):
    def run(sql):
        with duckdb.connect(tmp_path / "w.duckdb") as connection:
            connection.execute(sql)

    run("""CREATE TABLE rate AS SELECT 1 AS id, 2 AS r; CREATE TABLE base AS SELECT range AS id FROM range(3);
        CREATE MACRO fx(x) AS (SELECT x * r FROM rate);
        CREATE MACRO rates(lo) AS TABLE FROM rate WHERE r > lo;
        CREATE VIEW priced AS SELECT id, fx(id) AS v FROM base; CREATE VIEW listed AS FROM rates(0)""")
    (tmp_path / "pipewhy.toml").write_text('[[sources]]\nuri = "w.duckdb"')
    assert "SQL_INPUTS_HIDDEN" not in pipewhy(tmp_path, "scan", "--format", "json").output
    run("UPDATE rate SET r = 3")
    assert roles(tmp_path) == {"rate": ENTRY, "priced": DOWNSTREAM, "listed": DOWNSTREAM}
    assert replayed(tmp_path) == {"priced", "listed"}


def test_functions_that_an_earlier_scan_did_not_read_are_no_edit(postgres, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Routines, "called_by", lambda *_: [])
        uri = start(
            postgres,
            tmp_path,
            "CREATE TABLE base AS SELECT 1 AS id, 1 AS n",
            "CREATE FUNCTION twice(x int) RETURNS int LANGUAGE sql AS 'SELECT 2 * x'",
            "CREATE VIEW v AS SELECT id, twice(n) AS n FROM base",
        )
    execute(uri, "UPDATE base SET n = 2")
    assert roles(tmp_path) == {"base": ENTRY, "v": DOWNSTREAM}


def test_padding_does_not_make_replay_blame_a_view(postgres, tmp_path):
    uri = start(
        postgres,
        tmp_path,
        "CREATE TABLE base AS SELECT 1 AS id, 'ABC'::char(3) AS code",
        "CREATE VIEW v AS SELECT id, length(code) AS n FROM base",
    )
    assert replayed(tmp_path) == {"v"}
    execute(uri, "UPDATE base SET code = 'A'")
    assert roles(tmp_path) == {"base": ENTRY, "v": DOWNSTREAM}


COPIES = {
    "trimmed": ("""'AB', '{"bb":1.50,"a":[2]}'::JSON""", "PASS"),
    "as_printed": ("""'AB    ', '{"a": [2], "bb": 1.50}'""", "PASS"),
    "shifted": ("""' AB', '{"bb":1.5,"a":[2]}'""", "FAIL"),
    "quoted": ("""'AB', '{"bb":"1.5","a":[2]}'""", "FAIL"),
    "rounded": ("""'AB', '{"bb":1.5000000000000000001,"a":[2]}'""", "FAIL"),
}


@pytest.mark.parametrize("retain", ["rows", "fingerprint"])
def test_padding_and_key_order_are_no_difference_by_value(postgres, tmp_path, retain):
    config = f'[[sources]]\nuri = "w.duckdb"\n[workspace]\nretain = "{retain}"\n'
    with duckdb.connect(tmp_path / "w.duckdb") as connection:
        for name, (values, _) in COPIES.items():
            connection.execute(
                f"CREATE TABLE {name} AS FROM (VALUES ({values}), (NULL, NULL)) AS t(code, doc)"
            )
            config += f'[[edges]]\nsource = "a"\ntarget = "{name}"\nrelation = "copy"\nprofile = "logical"\n'
    rows = """INSERT INTO a VALUES ('AB', '{"bb":1.50,"a":[2]}'), (NULL, NULL)"""
    start(postgres, tmp_path, "CREATE TABLE a (code char(6), doc jsonb)", rows, config=config)
    checked = rows_of(pipewhy(tmp_path, "check", "--format", "json"))
    expected = {name: status if retain == "rows" else "INCOMPARABLE" for name, (_, status) in COPIES.items()}
    assert {row["target"].rpartition(".")[2]: row["status"] for row in checked} == expected | {
        "as_printed": "PASS"
    }
    if retain == "rows":
        differs = {name: pipewhy(tmp_path, "diff", "a", name).exit_code for name in COPIES}
        assert differs == {name: int(status == "FAIL") for name, (_, status) in COPIES.items()}
