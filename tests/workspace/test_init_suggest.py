import json
import re
import subprocess
import sys

import duckdb
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.sections import DatasetSection
from pipewhy_arrow.workspace.init.config_text import MOST_CSV_BYTES, MOST_TABLES
from tests.formats.dbt_projects import isolate, write_project
from tests.pipelines import pipewhy

ORDERS = """CREATE TABLE orders AS SELECT range AS id, DATE '2020-01-01' AS updated_at,
    DATE '2024-01-01' + range::INT AS "placed on", 1.5 AS amount FROM range(90);"""
TOTALS = "CREATE OR REPLACE TABLE totals AS SELECT sum(amount) AS total FROM orders;"


def execute(root, sql):
    with duckdb.connect(root / "shop.duckdb") as connection:
        connection.execute(sql)


def uncommented(root):
    """Run init, accept all its suggestions, and return them as loaded."""
    assert pipewhy(root, "init").exit_code == 0
    assert load_config(root).datasets == {}
    path = root / "pipewhy.toml"
    head, mark, tail = path.read_text().partition("# Suggestions")
    path.write_text(head + mark + re.sub(r"(?m)^# (\[|\w+ = )", r"\1", tail))
    return load_config(root).datasets


def test_the_suggestions_keep_a_growing_pipeline_quiet(tmp_path):
    (tmp_path / "totals.sql").write_text(TOTALS)
    execute(tmp_path, f"{ORDERS} {TOTALS} CREATE VIEW v AS FROM orders")
    assert uncommented(tmp_path) == {"orders": DatasetSection(("id",), "month(placed on)")}
    assert load_config(tmp_path).workspace.float_tolerance == 1e-9
    workspace = Workspace(tmp_path)
    workspace.scan()
    execute(tmp_path, f"INSERT INTO orders VALUES (90, '2020-01-01', '2024-03-31', 2); {TOTALS}")
    workspace.scan()
    assert workspace.why().exit_code == 0


def test_odd_and_shared_names_still_select_their_tables(tmp_path):
    execute(
        tmp_path,
        """CREATE SCHEMA s; CREATE TABLE t (a INT, b INT, PRIMARY KEY (b, a));
        CREATE TABLE s.t AS SELECT range AS id FROM range(2); CREATE TABLE "é""\\" AS SELECT 1 AS id;
        CREATE TABLE "a\nb" (id INT); CREATE TABLE no_key AS SELECT 1 AS id FROM range(2)""",
    )
    keys = {name: section.key for name, section in uncommented(tmp_path).items()}
    assert keys == {"main.t": ("b", "a"), "s.t": ("id",), 'é"\\': ("id",)}
    assert Workspace(tmp_path).scan().exit_code == 0


@pytest.mark.parametrize("has_manifest", [True, False])
def test_dbt_models_get_none(tmp_path, monkeypatch, has_manifest):
    isolate(monkeypatch, tmp_path)
    write_project(tmp_path, "type: duckdb, path: shop.duckdb")
    execute(tmp_path, ORDERS + TOTALS)
    if has_manifest:
        nodes = {
            f"{kind}.shop.{name}": {"resource_type": kind, "name": name, "database": "shop", "schema": "main"}
            for kind, name in [("seed", "orders"), ("model", "totals")]
        }
        version = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"}
        (tmp_path / "target").mkdir()
        (tmp_path / "target/manifest.json").write_text(json.dumps({"metadata": version, "nodes": nodes}))
    assert list(uncommented(tmp_path)) == ["orders"] * has_manifest


def test_what_is_locked_damaged_or_huge_is_passed_over(tmp_path):
    execute(tmp_path, ORDERS)
    (tmp_path / "good.csv").write_text("id\n1\n")
    (tmp_path / "bad.parquet").write_text("not Parquet")
    (tmp_path / "huge.csv").write_text("id\n" + "1234567\n" * (MOST_CSV_BYTES // 8))
    hold = "import duckdb, sys; c = duckdb.connect('shop.duckdb'); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], cwd=tmp_path, **pipes) as writer:
        writer.stdout.readline()
        assert list(uncommented(tmp_path)) == ["good"]


def test_the_number_of_tables_is_bounded(tmp_path):
    execute(tmp_path, "".join(f"CREATE TABLE t{n} (day DATE);" for n in range(MOST_TABLES + 5)))
    assert 0 < len(uncommented(tmp_path)) <= MOST_TABLES
