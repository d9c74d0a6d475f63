"""From ``init`` to an explained fault, with no edit to the config. Real dbt builds each project."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.end_to_end.dbt_stacks import DOWNSTREAM, EDITED, ENTRY, Project
from tests.formats.dbt_projects import isolate
from tests.pipelines import pipewhy, roles_of
from tests.sources.postgres_server import database, execute

PASSWORD = "p@ss/w0rd &Hunter2"
SHOP = """CREATE SCHEMA raw; CREATE SCHEMA hr; CREATE TABLE hr.pay AS SELECT 1 AS n;
    CREATE TABLE raw.unused AS SELECT 1 AS n; CREATE TABLE raw.fees AS SELECT 0.5 AS fee;
    CREATE TABLE raw.orders AS SELECT n AS id, n % 3 AS shop, (n * 1.25)::numeric(9, 2) AS amount
    FROM generate_series(1, 30) AS n"""


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    isolate(monkeypatch, tmp_path)


@pytest.fixture
def guarded(postgres):
    """A database, and its server then asks the role `modeller` for a password."""
    from adbc_driver_postgresql import dbapi

    uri = database(postgres, SHOP)
    with dbapi.connect(uri) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('hba_file')")
        rules = Path(cursor.fetchone()[0])
    rules.write_text(f"host all modeller 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
    execute(uri, f"CREATE ROLE modeller SUPERUSER LOGIN PASSWORD '{PASSWORD}'", "SELECT pg_reload_conf()")
    return uri


def test_dbt_on_postgresql(dbt, guarded, tmp_path, monkeypatch):
    at = urlsplit(guarded)
    files = {
        "models/s.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
        "models/staged.sql": "{{ config(materialized='view') }} select * from {{ source('raw', 'orders') }}",
        "models/revenue.sql": "{{ config(schema='marts') }} select shop, sum(amount - fee) as total, "
        "avg(amount) as mean from {{ ref('staged') }} cross join raw.fees group by shop",
        "models/cents.sql": "select shop, total * 100 as total from {{ ref('revenue') }}",
    }
    login = f"host: {at.hostname}, port: {at.port}, user: modeller, password: '{PASSWORD}'"
    project = Project(tmp_path, dbt, files, f"type: postgres, {login}, dbname: {at.path[1:]}, schema: shop")
    said = [pipewhy(tmp_path, "init").output]
    project.dbt()
    scanned = {row["dataset"].partition(".")[2] for row in project.rows("scan")}
    assert scanned == {"raw.orders", "raw.fees", "shop.staged", "shop_marts.revenue", "shop.cents"}

    execute(guarded, "UPDATE raw.orders SET amount = amount * 100 WHERE shop = 1")
    project.dbt()
    assert project.roles() == {"orders": ENTRY} | dict.fromkeys(["staged", "revenue", "cents"], DOWNSTREAM)
    said.append(pipewhy(tmp_path, "why", "--after", "2").output)
    assert "multiplied by 100" in said[-1]
    assert project.replayed() == {"staged", "revenue", "cents"}
    project.edit("models/revenue.sql", "amount - fee", "amount + fee")
    project.dbt()
    assert project.roles() == {"revenue": EDITED, "cents": DOWNSTREAM}

    # The password moves to .env, and the environment then overrides it with a wrong one.
    project.edit("profiles.yml", f"'{PASSWORD}'", "\"{{ env_var('DBT_ENV_SECRET_PW') }}\"")
    assert "DBT_ENV_SECRET_PW, which is not set" in " ".join(pipewhy(tmp_path, "scan").output.split())
    (tmp_path / ".env").write_text(f"DBT_ENV_SECRET_PW='{PASSWORD}'")
    said.append(project.scan())
    monkeypatch.setenv("DBT_ENV_SECRET_PW", "wrong-Hunter2")
    said.append(" ".join(pipewhy(tmp_path, "scan").output.split()))
    assert "authentication failed" in said[-1]
    kept = [tmp_path / "pipewhy.toml", *filter(lambda path: path.is_file(), tmp_path.glob(".pipewhy/**/*"))]
    assert "Hunter2" not in "".join(said)
    assert not [path for path in kept if b"Hunter2" in path.read_bytes()]

    project.edit("profiles.yml", f"host: {at.hostname}", "host: localhost")
    assert "another server" in pipewhy(tmp_path, "scan").output


def test_a_build_of_another_target_leaves_the_scans_on_production(dbt, postgres, tmp_path):
    uri = database(postgres, SHOP)
    at = urlsplit(uri)
    login = f"type: postgres, host: {at.hostname}, port: {at.port}, user: postgres, password: ''"
    outputs = ", ".join(f"{t}: {{{login}, dbname: {at.path[1:]}, schema: {t}}}" for t in ("prod", "dev"))
    files = {
        "profiles.yml": f"p: {{target: prod, outputs: {{{outputs}}}}}",
        "models/s.yml": "sources: [{name: raw, tables: [{name: orders}]}]",
        "models/net.sql": "select id, amount - fee as v from {{ source('raw', 'orders') }} o, raw.fees f",
    }
    project = Project(tmp_path, dbt, files)
    project.rows("init")

    def scanned():
        return {row["dataset"].partition(".")[2]: row["state"] for row in project.rows("scan")}

    project.dbt()
    production = dict.fromkeys(["raw.orders", "raw.fees", "prod.net"], "COMPLETE")
    assert scanned() == production
    execute(uri, "UPDATE raw.orders SET amount = 1 WHERE id = 1")
    project.dbt()
    project.dbt("build", "-t", "dev")
    assert scanned() == production
    assert roles_of(project.rows("why")) == {"orders": ENTRY, "net": DOWNSTREAM}


def test_attached_databases_and_external_files(dbt, tmp_path):
    files = {
        "models/s.yml": """sources:
  - {name: s, database: src, schema: main, tables: [{name: events}]}
  - {name: ext, meta: {external_location: "data/{identifier}.csv"}, tables: [{name: rates}]}""",
        "models/staged.sql": "{{ config(materialized='view') }} select * from {{ source('s', 'events') }}",
        "models/priced.sql": "select id, n * rate as v from {{ source('s', 'events') }} "
        "join {{ source('ext', 'rates') }} using (id)",
        "data/rates.csv": "id,rate\n1,10\n2,20\n",
    }
    output = "type: duckdb, path: wh.duckdb, attach: [{path: landing.duckdb, alias: src}]"
    project = Project(tmp_path, dbt, files, output)
    project.execute(
        "CREATE TABLE events AS SELECT range AS id, range * 10 AS n FROM range(5)", "landing.duckdb"
    )
    project.dbt()
    project.rows("init")
    scanned = {row["dataset"]: row["state"] for row in project.rows("scan")}
    assert scanned == dict.fromkeys(
        ["src.main.events", "wh.main.staged", "wh.main.priced", "rates"], "COMPLETE"
    )
    project.execute("UPDATE events SET n = 7 WHERE id = 1", "landing.duckdb")
    project.edit("data/rates.csv", "2,20", "2,200")
    project.dbt()
    assert project.roles() == {"events": ENTRY, "rates": ENTRY, "staged": DOWNSTREAM, "priced": DOWNSTREAM}
    assert project.replayed() == {"staged", "priced"}


def test_an_attached_sqlite_file_is_named_by_its_alias(tmp_path):
    output = "type: duckdb, path: wh.duckdb, attach: [{path: app.db, type: sqlite, alias: src}]"
    project = Project(tmp_path, None, {"target/manifest.json": '{"metadata": {}, "nodes": {}}'}, output)
    project.execute("CREATE TABLE t AS SELECT 1 AS id")
    with closing(sqlite3.connect(tmp_path / "app.db")) as connection:
        connection.executescript("CREATE TABLE users (id INT); CREATE VIEW v AS SELECT id FROM users")
    project.rows("init")
    assert {row["dataset"] for row in project.rows("scan")} == {"wh.main.t", "src.main.users", "src.main.v"}
    assert "src.main.v" in {row["dataset"] for row in project.rows("trace", "users")}
