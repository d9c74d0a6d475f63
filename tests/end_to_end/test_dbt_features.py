"""What dbt builds besides plain tables and views. Real dbt builds each project."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

from pipewhy_arrow.formats.dbt.manifest import read_manifest
from pipewhy_arrow.logic.parser import Parser
from tests.end_to_end.dbt_stacks import DOWNSTREAM, EDITED, ENTRY, Project
from tests.sources.postgres_server import database, execute

RAW = "{{ source('s', 'raw') }}"
LINEAGE = '[lineage]\ndbt = "target/manifest.json"\n'
CONFIG = f'{LINEAGE}[[sources]]\nuri = "wh.duckdb"\n'
SOURCES = "sources: [{name: s, schema: main, tables: [{name: raw}]}]"
ROWS = "CREATE TABLE raw AS SELECT range AS id, range * 10 AS n FROM range(1, 5)"


def test_external_models_and_table_functions(dbt, tmp_path):
    files = {
        "models/s.yml": SOURCES,
        "models/ext.sql": "{{ config(materialized='external', location='out/export.parquet') }} "
        f"select id, n * 2 as v from {RAW}",
        "models/unscanned.sql": "{{ config(materialized='external', format='csv') }} select * from " + RAW,
        "models/above.sql": "{{ config(materialized='table_function', parameters=['lo']) }} "
        f"select id, n * 2 as v from {RAW} where id >= lo",
        "models/caller.sql": "select * from {{ ref('above') }}(2)",
        "out/.keep": "",
        "pipewhy.toml": f'{CONFIG}[[sources]]\nuri = "out"\n',
    }
    project = Project(tmp_path, dbt, files)
    project.execute(ROWS)
    project.dbt()
    assert "in no source" not in project.scan()
    project.execute("UPDATE raw SET n = 7 WHERE id = 3")
    project.dbt()
    assert project.roles() == {"raw": ENTRY} | dict.fromkeys(
        ["ext", "export", "unscanned", "caller"], DOWNSTREAM
    )
    assert project.replayed() == {"ext", "export", "unscanned", "caller"}

    project.execute("INSERT INTO raw VALUES (5, 50)")
    for model in ("ext", "above"):
        project.edit(f"models/{model}.sql", "* 2", "* 200")
    project.dbt()
    roles = project.roles()
    assert [roles[name] for name in ("ext", "caller", "export")] == [EDITED, EDITED, DOWNSTREAM]


def test_audits_snapshots_and_warnings(dbt, tmp_path):
    failing = "{not_null: {config: {store_failures: true, severity: warn}}}"
    files = {
        "dbt_project.yml": """name: p\nprofile: p
on-run-end: ["insert into main.runs values ('{{ invocation_id }}')"]
models: {p: {+materialized: table, +post-hook: "{{ note() }}"}}""",
        "macros/note.sql": "{% macro note() %} insert into {{ target.schema }}.built "
        "select '{{ this }}', count(*), now() from {{ this }} {% endmacro %}",
        "models/s.yml": f"{SOURCES}\nmodels: [{{name: m, columns: [{{name: n, data_tests: [{failing}]}}]}}]",
        "models/m.sql": f"select id, n from {RAW}",
        "snapshots/history.sql": "{% snapshot history %}{{ config(unique_key='id', strategy='check', "
        f"check_cols=['n']) }}}} select * from {RAW} {{% endsnapshot %}}",
        "pipewhy.toml": CONFIG,
    }
    project = Project(tmp_path, dbt, files)
    project.execute(
        f"{ROWS}; CREATE TABLE runs (id TEXT); CREATE TABLE built (name TEXT, n INT, t TIMESTAMPTZ)"
    )
    project.dbt()
    keys = {row["dataset"]: row["key"] for row in project.rows("scan")}
    assert keys["wh.main.history"] == ["dbt_scd_id"]
    assert [
        row["column"] for row in project.rows("trace", "--up", "m.n") if row["dataset"] == "wh.main.raw"
    ] == ["n", None]

    project.execute("UPDATE raw SET n = NULL WHERE id = 3")
    project.dbt()
    results = tmp_path / "target/run_results.json"
    results.write_text(results.read_text().replace('"success"', '"warn"'))  # As dbt 2 may report them.
    assert project.roles() == {
        "raw": ENTRY,
        **dict.fromkeys(["m", "history", "not_null_m_n"], DOWNSTREAM),
        **dict.fromkeys(["runs", "built"], "EXPECTED AUDIT"),
    }
    assert project.replayed() == {"m", "history"}
    payload = read_manifest(Path("target/manifest.json"), "dbt", Parser({}), tmp_path)
    assert {model.node.name for model in payload.models if model.build} == {"wh.main.m", "wh.main.history"}


def test_a_deferred_parent_is_the_other_targets_table(dbt, tmp_path):
    outputs = ", ".join(
        f"{name}: {{type: duckdb, path: wh.duckdb, schema: {name}}}" for name in ("dev", "prod")
    )
    files = {
        "profiles.yml": f"p: {{target: dev, outputs: {{{outputs}}}}}",
        "models/a.sql": "select 1 as id, 10 as n",
        "models/passed.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('a') }}",
        "models/b.sql": "select id, a.n * 1 as v from {{ ref('a') }} join {{ ref('passed') }} using (id)",
        "pipewhy.toml": CONFIG,
    }
    project = Project(tmp_path, dbt, files)
    project.dbt("build", "-t", "prod")
    state = shutil.copytree(tmp_path / "target", tmp_path / "state")
    deferred = ("run", "-s", "b", "--defer", "--state", str(state))
    project.dbt(*deferred)
    project.scan()
    project.edit("models/b.sql", "* 1", "* 2")
    project.dbt(*deferred)
    assert project.roles() == {"dev.b": EDITED}
    assert {row["dataset"] for row in project.rows("trace", "--up", "dev.b")} - {
        "wh.dev.passed",
        "wh.dev.b",
    } == {"wh.prod.a"}
    assert project.replayed() == {"b"}


def test_functions_and_contracts_on_postgresql(dbt, postgres, tmp_path):
    rows = "CREATE TABLE raw AS SELECT n AS id, n * 10.26 AS amount FROM generate_series(1, 3) AS n"
    uri = database(postgres, f"{rows}; CREATE TABLE rates AS SELECT 2 AS r")
    at, signature = urlsplit(uri), "arguments: [{name: x, data_type: int}], returns: {data_type: int}"
    files = {
        "models/s.yml": """sources: [{name: s, schema: public, tables: [{name: raw}, {name: rates}]}]
models:
  - name: typed
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: int}, {name: amount, data_type: 'numeric(10,2)'}]""",
        "functions/f.yml": f"functions: [{{name: fee, {signature}}}, {{name: fx, {signature}}}]",
        "functions/fee.sql": "select x * 2",
        "functions/fx.sql": "select x * r from {{ source('s', 'rates') }}",
        "models/fees.sql": f"select id, {{{{ function('fee') }}}}(id) as fee from {RAW}",
        "models/converted.sql": f"select id, {{{{ function('fx') }}}}(id) as v from {RAW}",
        "models/typed.sql": f"select id, amount from {RAW}",
        "pipewhy.toml": f'{LINEAGE}[[sources]]\nuri = "{uri}"\n[datasets.raw]\nexpect = "append"',
    }
    login = f"host: {at.hostname}, port: {at.port}, user: postgres, password: '', dbname: {at.path[1:]}"
    project = Project(tmp_path, dbt, files, f"type: postgres, {login}, schema: public")
    project.dbt()
    project.scan()
    assert project.replayed() == {"fees", "converted", "typed"}
    project.edit("functions/fee.sql", "* 2", "* 300")
    project.edit("models/s.yml", "(10,2)", "(10,0)")
    execute(uri, "UPDATE rates SET r = 5", "INSERT INTO raw VALUES (4, 10.26)")
    project.dbt()
    roles = project.roles()
    assert [roles[name] for name in ("rates", "converted", "fees")] == [ENTRY, DOWNSTREAM, EDITED]
    assert roles["typed"].startswith(EDITED)
