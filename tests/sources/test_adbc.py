"""Real drivers: the one inside DuckDB, and ClickHouse's. Other systems get a stand-in for the session."""

import importlib.util
import json
import subprocess
import sys
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from pipewhy_arrow.schema.errors import ConfigError, ReadError
from pipewhy_arrow.sources.databases import adbc
from pipewhy_arrow.sources.databases.adbc import open_adbc
from pipewhy_arrow.sources.dataset import SourceOptions
from tests.pipelines import roles_of
from tests.services import clickhouse, need
from tests.sources.reading import failure_of, rows_of


def through_duckdb(path):
    need("adbc_driver_manager")
    options = {"entrypoint": "duckdb_adbc_init", "path": str(path)}
    return open_adbc("", SourceOptions(driver=importlib.util.find_spec("_duckdb").origin, options=options))


def test_tables_keys_and_a_broken_view(tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        connection.execute("""CREATE TABLE "a""b" (n DECIMAL(38, 2) UNIQUE, id INT PRIMARY KEY);
            INSERT INTO "a""b" VALUES (1.25, 1); CREATE VIEW broken AS SELECT error('no luck')::INT AS n""")
    with through_duckdb(tmp_path / "shop.duckdb") as datasets:
        table, view = sorted(datasets, key=lambda dataset: dataset.name)
        assert "no luck" in failure_of(view)
        assert (table.name, table.keys) == ('shop.main.a"b', (("id",), ("n",)))
        assert rows_of(table) == [{"n": Decimal("1.25"), "id": 1}]


def test_an_error_repeats_no_option(tmp_path):
    with pytest.raises(ReadError, match=r"\*\*\*") as caught, through_duckdb(tmp_path / "hunter2" / "x.db"):
        pass
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("driver", "error", "text"),
    [("no_such_driver", ReadError, "is installed"), ("adbc_driver_sqlite", ConfigError, "Leave out driver")],
)
def test_a_driver_that_cannot_be_used(driver, error, text):
    need("adbc_driver_manager")
    with pytest.raises(error, match=text), open_adbc("shop", SourceOptions(driver=driver)):
        pass


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_manager", None)
    with pytest.raises(ConfigError, match=r"\.\[adbc\]"), open_adbc("shop", SourceOptions(driver="any")):
        pass


def test_clickhouse(tmp_path):
    source, execute = clickhouse(tmp_path / "db")
    (tmp_path / "pipewhy.toml").write_text(source)
    execute(r"""CREATE DATABASE shop;
        CREATE TABLE shop.t (id UInt32, m UInt32 MATERIALIZED id * 2, a DateTime ALIAS now(),
            e UInt8 EPHEMERAL 1) ENGINE MergeTree ORDER BY id;
        CREATE MATERIALIZED VIEW shop.copy ENGINE MergeTree ORDER BY id AS SELECT id FROM shop.t;
        INSERT INTO shop.t (id) VALUES (1), (2);
        CREATE TABLE shop.`a\\\`"b` (`c\\` UInt8) ENGINE MergeTree ORDER BY ();
        CREATE TABLE shop.endless (id UInt32) ENGINE GenerateRandom;
        CREATE TABLE shop.latest (id UInt32, v UInt32) ENGINE ReplacingMergeTree(v) ORDER BY id
            SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0;
        INSERT INTO shop.latest VALUES (1, 1); INSERT INTO shop.latest VALUES (1, 2)""")

    def run(command, exit_code):
        arguments = [
            sys.executable,
            "-m",
            "pipewhy_arrow",
            "--workspace",
            tmp_path,
            command,
            "--format",
            "json",
        ]
        done = subprocess.run(arguments, capture_output=True, text=True, timeout=90)
        assert done.returncode == exit_code, done.stderr
        return json.loads(done.stdout)["rows"]

    counts = {row["dataset"]: row["row_count"] for row in run("scan", 0)}
    assert counts == {"shop.t": 2, "shop.copy": 2, 'shop.a\\`"b': 0, "shop.latest": 1}
    execute("""OPTIMIZE TABLE shop.latest FINAL;
        ALTER TABLE shop.t MODIFY COLUMN m UInt32 MATERIALIZED id * 3;
        ALTER TABLE shop.t MATERIALIZE COLUMN m SETTINGS mutations_sync = 1""")
    run("scan", 0)
    assert roles_of(run("why", 1)) == {"t": "POSSIBLE_ENTRY_POINT NO_LINEAGE"}


def queries(monkeypatch, vendor, tables, current=None, **options):
    """What is read of these ``catalog/schema/table/type``. Unasked, only ``current`` is listed."""
    need("adbc_driver_manager")
    described, asked = [table.split("/") for table in tables], []

    class Session:
        def __init__(self, *_):
            self.vendor, self.close = lambda: vendor, lambda: None

        def catalogs(self):
            return sorted({catalog for catalog, *_ in described})

        def objects(self, wanted):
            for catalog, schema, name, kind in described:
                if (wanted or current) in (None, catalog):
                    table = {"table_name": name, "table_type": kind, "table_constraints": None}
                    schemas = [{"db_schema_name": schema, "db_schema_tables": [table]}]
                    yield {"catalog_name": catalog, "catalog_db_schemas": schemas}

        def table(self, sql):
            asked.append(sql.removeprefix("SELECT * FROM ").removesuffix(" WHERE 1 = 0"))
            return pa.table({})

    monkeypatch.setattr(adbc, "Session", Session)
    with open_adbc("", SourceOptions(**{"driver": "/home/mysql/driver.so"} | options)) as datasets:
        for dataset in datasets:
            dataset.open()
    return asked


@pytest.mark.parametrize(
    ("vendor", "tables", "expected"),
    [
        ("MySQL", ["shop//a`b/SYSTEM VERSIONED", "mysql//user/TABLE", "sys//x/VIEW"], "`shop`.`a``b`"),
        ("MariaDB", ["shop//t/TABLE", "shop//s/SEQUENCE", "information_schema//x/VIEW"], "`shop`.`t`"),
        ("Microsoft SQL Server", ["w/dbo/a]b/TABLE", "w/sys/x/VIEW", "msdb/dbo/x/TABLE"], "[w].[dbo].[a]]b]"),
        ("BigQuery", ["p-1/d/a`b/TABLE"], r"`p-1`.`d`.`a\`b`"),
        ("Databricks", ["c/s/t/TABLE", "system/billing/usage/TABLE"], "`c`.`s`.`t`"),
        ("", ["c/system/t/TABLE", "c/s/x/SYSTEM TABLE"], '"c"."system"."t"'),
    ],
)
def test_each_system_has_its_quotes_and_its_own_schemas(monkeypatch, vendor, tables, expected):
    assert queries(monkeypatch, vendor, tables) == [expected]


@pytest.mark.parametrize(
    ("include", "expected"),
    [((), "A"), (("S.*",), "A"), (("raw.s.*",), "RAW"), (("RAW.*", "T"), "RAW A"), (("*.S.T",), "A RAW")],
)
def test_snowflake_is_asked_for_the_databases_that_include_names(monkeypatch, include, expected):
    tables = ["A/S/T/TABLE", "RAW/S/T/TABLE", "SNOWFLAKE/S/T/VIEW"]
    found = queries(monkeypatch, "Snowflake", tables, "A", include=include)
    assert found == [f'"{database}"."S"."T"' for database in expected.split()]
