"""The answers of ``why`` for other systems' SQL. DuckDB cannot run most of it, so it writes the same rows."""

import pytest

from tests.pipelines import Pipeline
from tests.replay.growing import Growing

TABLES = """CREATE TABLE SRC AS SELECT range AS id, range * 10 AS x, 'n' AS note FROM range(6);
    CREATE TABLE RATES AS SELECT 1 AS r; CREATE TABLE T AS SELECT id, x AS v FROM SRC"""
FROM_SRC = "UPDATE SRC SET x = x + 1; UPDATE T SET v = v + 1"
FROM_RATES = "UPDATE RATES SET r = 2; UPDATE T SET v = v * 2"
BY_HAND = "UPDATE SRC SET note = 'z'; UPDATE T SET v = 99 WHERE id = 1"
SCRIPTS = [
    ("duckdb", "UPDATE T SET v = s.x FROM SRC s WHERE s.id = T.id", FROM_SRC),
    (
        "postgres",
        'MERGE INTO "T" t USING "SRC" s ON s.id = t.id WHEN MATCHED THEN UPDATE SET v = x',
        FROM_SRC,
    ),
    ("tsql", "SET NOCOUNT ON\nGO\nUPDATE u SET u.v = s.x FROM T u JOIN SRC s ON u.id = s.id\nGO", FROM_SRC),
    (
        "snowflake",
        "CREATE TABLE n AS SELECT id, x v FROM src; ALTER TABLE t SWAP WITH n; DROP TABLE n",
        FROM_SRC,
    ),
    ("snowflake", "INSERT OVERWRITE ALL INTO t VALUES (id, x) SELECT * FROM src", FROM_SRC),
    (
        "mysql",
        "CREATE TABLE n AS SELECT id, x v FROM SRC; RENAME TABLE T TO o, n TO T; DROP TABLE o",
        FROM_SRC,
    ),
    (
        "bigquery",
        "DECLARE k INT64 DEFAULT (SELECT max(r) FROM main.RATES);\n"
        "CREATE OR REPLACE TABLE main.T AS SELECT id, x * k AS v FROM main.SRC",
        FROM_RATES,
    ),
]


def scanned(root, dialect, sql, tables):
    pipeline = Pipeline(root)
    (root / "m.sql").write_text(sql)
    pipeline.configure(f'[lineage]\nsql = ["m.sql"]\ndialect = "{dialect}"\n')
    pipeline.execute(tables)
    assert [each.code for each in pipeline.scan().limitations] == ["FINGERPRINTS_PROBABILISTIC"]
    return pipeline


def role_after(pipeline, change, table="T"):
    pipeline.execute(change)
    pipeline.scan()
    return pipeline.roles()[table].split()[0]


@pytest.mark.parametrize(("dialect", "sql", "upstream"), SCRIPTS)
def test_an_input_explains_a_change_and_an_unread_column_hides_none(tmp_path, dialect, sql, upstream):
    pipeline = scanned(tmp_path, dialect, sql, TABLES)
    assert role_after(pipeline, upstream) == "DOWNSTREAM"
    assert "ENTRY_POINT" in role_after(pipeline, BY_HAND)


def test_a_wildcard_table_reads_the_shards_that_are_there(tmp_path):
    sql = "CREATE OR REPLACE TABLE main.T AS SELECT sum(v) AS v FROM `main.ev_*` WHERE _TABLE_SUFFIX > '0'"
    tables = "; ".join(f"CREATE TABLE {name} AS SELECT 1 AS v" for name in ("ev_1", "ev_2", "events", "T"))
    pipeline = scanned(tmp_path, "bigquery", sql, f"{tables}; UPDATE T SET v = 2")
    for change, total, role in (
        ("UPDATE ev_2 SET v = 2", 3, "DOWNSTREAM"),
        ("CREATE TABLE ev_3 AS FROM ev_2", 5, "EXPECTED"),
    ):
        assert role_after(pipeline, f"{change}; UPDATE T SET v = {total}") == role, change
    assert role_after(pipeline, "DROP TABLE ev_1; UPDATE T SET v = 4") == "DOWNSTREAM"
    assert pipeline.roles()["ev_1"].startswith("ENTRY_POINT")
    assert role_after(pipeline, "UPDATE events SET v = 2; UPDATE T SET v = 0") == "ENTRY_POINT"
    assert inputs_of(pipeline) == ["shop.main.ev_2", "shop.main.ev_3"]


def inputs_of(pipeline):
    edges = "SELECT name FROM dependencies JOIN nodes ON artifact_id = source_id WHERE kind = 'dataset'"
    return sorted({name for (name,) in pipeline.query(edges)})


def test_a_dropped_shard_accounts_for_a_reader_that_is_rebuilt_later(tmp_path):
    sql = "CREATE OR REPLACE TABLE main.T AS SELECT sum(v) AS v FROM `main.ev_*`"
    tables = "; ".join(f"CREATE TABLE {name} AS SELECT 1 AS v" for name in ("ev_1", "ev_2", "T"))
    pipeline = scanned(tmp_path, "bigquery", sql, f"{tables}; UPDATE T SET v = 2")
    assert role_after(pipeline, "DROP TABLE ev_1") == "EXPOSED"
    assert role_after(pipeline, "UPDATE T SET v = 1") == "DOWNSTREAM"
    assert role_after(pipeline, "DROP TABLE ev_2; UPDATE T SET v = NULL") == "DOWNSTREAM"


TWINS = "; ".join(
    ["CREATE SCHEMA a; CREATE SCHEMA b"]
    + [f"CREATE TABLE {name} AS SELECT 1 AS v" for name in ("a.src", "a.t", "b.src", "b.t", "main.t")]
)


@pytest.mark.parametrize(
    ("dialect", "setting", "source", "target"),
    [
        ("postgres", "SET search_path TO b", "b.src", "b.t"),
        ("postgres", 'SET LOCAL search_path = "$user", a, b; SET search_path = b, a', "b.src", "b.t"),
        ("duckdb", "SET search_path = 'a, b'", "a.src", "a.t"),
        ("duckdb", "USE b", "b.src", "b.t"),
        ("duckdb", "SET search_path = 'shop,b'", "b.src", "main.t"),
    ],
)
def test_a_search_path_tells_tables_of_one_name_apart(tmp_path, dialect, setting, source, target):
    pipeline = scanned(tmp_path, dialect, f"{setting}; CREATE TABLE t AS SELECT v FROM src", TWINS)
    assert inputs_of(pipeline) == [f"shop.{source}"]
    assert (
        role_after(pipeline, f"UPDATE {source} SET v = 2; UPDATE {target} SET v = 2", target) == "DOWNSTREAM"
    )
    assert role_after(pipeline, f"UPDATE {target} SET v = 3", target) == "ENTRY_POINT"


def test_another_search_path_is_an_edit(tmp_path):
    sql = "USE {}; CREATE TABLE main.t AS FROM src"
    pipeline = scanned(tmp_path, "duckdb", sql.format("a"), f"{TWINS}; UPDATE b.src SET v = 5")
    (tmp_path / "m.sql").write_text(sql.format("b"))
    assert "because its search path changed" in pipeline.run("preview").output
    pipeline.execute("UPDATE main.t SET v = 5")
    pipeline.scan()
    assert pipeline.roles() == {"main.t": "ENTRY_POINT LOGIC_CHANGED"}


def test_replay_tells_a_name_on_the_search_path_from_its_twin(tmp_path):
    pipeline = Pipeline(tmp_path, '[lineage]\nsql = ["m.sql"]\n')
    (tmp_path / "m.sql").write_text(
        "USE a; CREATE TABLE b.t AS SELECT 2 * x.v - y.v AS v FROM src x, b.src y"
    )
    pipeline.execute(TWINS)
    pipeline.scan()
    assert role_after(pipeline, "UPDATE a.src SET v = 5; UPDATE b.t SET v = 9", "b.t") == "DOWNSTREAM"


def test_a_file_is_found_whatever_the_search_path(tmp_path):
    for name in ("src", "t"):
        (tmp_path / f"{name}.csv").write_text("v\n1\n")
    (tmp_path / "m.sql").write_text("USE shop; CREATE TABLE t AS SELECT v FROM src")
    config = '[[sources]]\nuri = "*.csv"\n[lineage]\nsql = ["m.sql"]\ndialect = "mysql"\n'
    pipeline = Pipeline(tmp_path)
    (tmp_path / "pipewhy.toml").write_text(config)
    assert [each.code for each in pipeline.scan().limitations] == ["FINGERPRINTS_PROBABILISTIC"]
    assert [name.rpartition(".")[2] for name in inputs_of(pipeline)] == ["src"]


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TABLE n AS SELECT id, amount FROM raw; DROP TABLE IF EXISTS m; ALTER TABLE n RENAME TO m",
        "CREATE TABLE IF NOT EXISTS m (amount INT, id INT); MERGE INTO m USING (SELECT #1, #4 FROM raw) s "
        "USING (id) WHEN MATCHED THEN UPDATE BY NAME WHEN NOT MATCHED THEN INSERT BY NAME",
    ],
)
def test_duckdb_scripts_are_replayed(tmp_path, sql):
    shop = Growing(tmp_path, m=sql).day()
    assert shop.verdicts() == {"m": "EXPECTED UPSTREAM_CHANGED"}
    assert shop.day("UPDATE m SET amount = 9999 WHERE id = 101").alarms() == {
        "m": "ENTRY_POINT NOT_REPRODUCED"
    }


def test_a_slash_is_part_of_a_name(tmp_path):
    tables = 'CREATE TABLE "/BIC/A" AS SELECT 1 AS v; CREATE TABLE "in/out" AS FROM "/BIC/A"'
    pipeline = scanned(tmp_path, "duckdb", 'CREATE OR REPLACE TABLE "in/out" AS FROM "/BIC/A"', tables)
    assert (
        role_after(pipeline, 'UPDATE "/BIC/A" SET v = 2; UPDATE "in/out" SET v = 2', "in/out") == "DOWNSTREAM"
    )
    assert [pipeline.run(command, "in/out").exit_code for command in ("diff", "trace")] == [1, 0]
