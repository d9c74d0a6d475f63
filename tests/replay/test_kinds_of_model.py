"""Views, scripts, files read by path, ignored columns and SQLite."""

import sqlite3
from contextlib import closing

import pytest

from pipewhy_arrow import Workspace
from tests.pipelines import roles_of
from tests.replay.growing import ANYTHING, Growing

ONE_CELL = "UPDATE m SET amount = 9999 WHERE id = 101"
SCRIPTS = {
    "temporary table": (
        "CREATE TEMP TABLE t AS SELECT id, amount * 2 AS amount FROM raw; CREATE OR REPLACE TABLE m AS FROM t"
    ),
    "drop first": "DROP TABLE IF EXISTS m; CREATE TABLE m AS SELECT id, amount FROM raw",
    "create and fill": (
        "CREATE OR REPLACE TABLE m (id BIGINT, amount DECIMAL(9, 2)); "
        "INSERT INTO m SELECT id, amount / 3 FROM raw"
    ),
    "empty and fill": (
        "CREATE TABLE IF NOT EXISTS m (id INT, amount INT); DELETE FROM m; "
        "INSERT INTO m SELECT id, amount FROM raw"
    ),
    "update after": (
        "CREATE OR REPLACE TABLE m AS SELECT id, amount FROM raw; UPDATE m SET amount = 0 WHERE id % 2 = 0"
    ),
    "append": (
        "CREATE TABLE IF NOT EXISTS m (id INT, amount INT); "
        "INSERT INTO m SELECT id, amount FROM raw WHERE id > (SELECT coalesce(max(id), 0) FROM m)"
    ),
    "transaction": "BEGIN; CREATE OR REPLACE TABLE m AS SELECT id, amount FROM raw; COMMIT",
    "macro": (
        "CREATE OR REPLACE MACRO twice(x) AS x * 2; "
        "CREATE OR REPLACE TABLE m AS SELECT id, twice(amount) AS amount FROM raw"
    ),
    "pivot": 'SELECT id, "0" AS amount FROM (PIVOT raw ON shop USING sum(amount))',
}


@pytest.mark.parametrize("sql", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_is_reproduced_and_a_write_to_its_table_is_found(tmp_path, sql):
    shop = Growing(tmp_path, m=sql).day()
    assert shop.verdicts() == {"m": "EXPECTED UPSTREAM_CHANGED"}
    assert shop.day(ONE_CELL).alarms() == {"m": "ENTRY_POINT NOT_REPRODUCED"}


def test_a_view_needs_no_file(tmp_path):
    shop = Growing(tmp_path, other="SELECT 1 AS one")
    for factor, role in ((1, None), (1, "EXPECTED UPSTREAM_CHANGED"), (2, "ENTRY_POINT LOGIC_CHANGED")):
        shop.day(f"CREATE OR REPLACE VIEW v AS SELECT id, amount * {factor} AS amount FROM raw")
        assert role is None or shop.verdicts() == {"v": role}


@pytest.mark.parametrize("read", ["'{}'", "read_parquet('{}')", "read_parquet(['{}'])"])
def test_a_file_read_by_path_is_taken_from_the_store(tmp_path, read):
    path = tmp_path / "rates.parquet"
    shop = Growing(tmp_path, other="SELECT 1 AS one")
    shop.configure(f'[[sources]]\nuri = "rates.parquet"\n{ANYTHING}')
    shop.execute(f"COPY (SELECT range AS shop, range + 2 AS rate FROM range(3)) TO '{path}'")
    shop.day(m=f"SELECT id, amount * rate AS amount FROM raw JOIN {read.format(path)} r USING (shop)")
    shop.day()
    path.unlink()
    assert shop.verdicts() == {"m": "EXPECTED UPSTREAM_CHANGED"}


def test_an_ignored_column_is_left_out_and_one_that_is_read_gives_its_reason(tmp_path):
    config = f'{ANYTHING}ignore_columns = ["shop"]\n[datasets.copy]\nignore_columns = ["shop"]\n'
    shop = Growing(tmp_path, config, copy="SELECT * FROM raw", m="SELECT id, amount FROM raw WHERE shop = 1")
    assert shop.checked() == {"copy": "REPRODUCED", "m": "UNVERIFIED IGNORED_COLUMN"}
    assert shop.day().alarms() == {}


def test_large_tables_are_streamed_and_read_without_unneeded_columns(tmp_path):
    shop = Growing(
        tmp_path, m="SELECT id, amount FROM raw", n="SELECT count(*) AS n FROM raw a JOIN m USING (id)"
    )
    shop.execute("INSERT INTO raw SELECT 1000 + i, DATE '2026-03-01', i % 3, i FROM range(200000) t(i)")
    assert shop.day().alarms() == {}
    assert shop.day(ONE_CELL).findings()["m"]["samples"] == ["id=101  amount 11 -> 9999"]


def test_sqlite_keeps_its_integer_division_and_null_order(tmp_path):
    (tmp_path / "pipewhy.toml").write_text(f'[[sources]]\nuri = "a.sqlite"\n{ANYTHING}')
    view = "CREATE VIEW v AS SELECT id, amount / {} AS half, rank() OVER (ORDER BY amount) AS n FROM raw"

    def roles(script):
        with closing(sqlite3.connect(tmp_path / "a.sqlite")) as database:
            database.executescript(script)
        Workspace(tmp_path).scan()
        return roles_of(Workspace(tmp_path).why().batch.to_pylist()).get("v")

    roles(
        f"CREATE TABLE raw (id INT, amount INT); INSERT INTO raw VALUES (1, 7), (2, NULL); {view.format(2)}"
    )
    assert roles("INSERT INTO raw VALUES (3, 9)") == "EXPECTED UPSTREAM_CHANGED"
    assert (
        roles(f"INSERT INTO raw VALUES (4, 5); DROP VIEW v; {view.format(3)}") == "ENTRY_POINT LOGIC_CHANGED"
    )


def test_a_model_that_takes_whole_rows_of_a_large_table_is_reproduced(tmp_path):
    models = {
        "by_alias": "SELECT bit_xor(hash(r)) AS h FROM raw AS r",
        "by_name": "SELECT max(length(raw::VARCHAR)) AS h FROM main.raw",
        "by_place": "SELECT sum(d)::BIGINT AS h FROM raw r(a, b, c, d)",
    }
    shop = Growing(tmp_path, **models)
    shop.execute("INSERT INTO raw SELECT -i, DATE '2026-01-01', 0, 1 FROM range(60000) t(i)")
    assert shop.day().checked() == dict.fromkeys(models, "REPRODUCED")
