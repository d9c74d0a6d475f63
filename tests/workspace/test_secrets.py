"""A credential that comes in by any path is in no file of the store, and in no output."""

import json
import re

import pytest

from pipewhy_arrow import PipeWhyError
from tests.importers.events import ABOUT, event, write_events
from tests.pipelines import RECORDING, Pipeline, shop
from tests.schema.test_secrets import FORMS
from tests.workspace.test_dispose import every_view, files_that_hold

SECRET = re.compile("hunter2", re.IGNORECASE)
ALL = " ; ".join(FORMS)
URL = "https://app.example/run?code=hunter2"
LITERALS = ", ".join(f"'{form}'" for form in FORMS)


def assert_clean(pipeline):
    assert files_that_hold(pipeline.root, SECRET) == []
    shown = every_view(pipeline)
    assert not SECRET.search(shown)
    assert "***" in shown


def test_sql_loses_its_secrets_and_keeps_its_other_literals(tmp_path):
    pipeline = shop(tmp_path)
    query = f"SELECT id, length(concat({LITERALS})) AS n FROM raw WHERE 'ceo@corp.example' <> 'PEPPER'"
    pipeline.write(filed=query, viewed=f"CREATE OR REPLACE VIEW viewed AS {query}")
    pipeline.build()
    pipeline.scan()
    assert_clean(pipeline)
    assert any("'ceo@corp.example' <> 'PEPPER'" in sql for (sql,) in pipeline.query("SELECT sql FROM logic"))


def test_dbt_hooks_and_config(tmp_path):
    hook = "CREATE SECRET (TYPE s3, KEY_ID 'hunter2id', SECRET 'hunter2')"
    settings = f"""pre_hook="{hook}", options={{'db.pass': 'hunter2'}}"""
    node = {
        "resource_type": "model",
        "package_name": "shop",
        "name": "orders",
        "database": "shop",
        "schema": "main",
        "raw_code": f"{{{{ config({settings}) }}}} select 1 as id",
        "compiled_code": f"select concat({LITERALS}) as id",
        "config": {"pre-hook": [{"sql": hook}], "options": {"db.pass": "hunter2"}},
    }
    metadata = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json"}
    manifest = {"metadata": metadata | {"adapter_type": "duckdb"}, "nodes": {"model.shop.orders": node}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    pipeline = Pipeline(tmp_path)
    (tmp_path / "pipewhy.toml").write_text('[lineage]\ndbt = ["manifest.json"]\n[[sources]]\nuri = "a.csv"\n')
    (tmp_path / "a.csv").write_text("id\n1\n")
    pipeline.scan()
    assert_clean(pipeline)


def test_events_and_prov(tmp_path):
    pipeline = shop(tmp_path)
    sent = event([("jdbc:oracle:thin:etl/hunter2@db", "a"), ("web", URL)], ("lake", "b"))
    commands = {"lines": FORMS, "arguments": [form.split() for form in FORMS], "db.pass": "hunter2"}
    sent["run"]["facets"] = {"command": ABOUT | commands}
    sent["job"]["facets"] = {"sql": ABOUT | {"query": "CREATE SECRET (TYPE s3, SECRET 'hunter2')"}}
    derived = {"_:d": {"prov:generatedEntity": "ex:b", "prov:usedEntity": "ex:run?code=hunter2"}}
    document = {"prefix": {"ex": "https://app.example/"}, "wasDerivedFrom": derived}
    (tmp_path / "prov.json").write_text(json.dumps(document))
    result = pipeline.run(
        "lineage", "import", write_events(tmp_path / "e.jsonl", sent), tmp_path / "prov.json"
    )
    assert (result.exit_code, SECRET.search(result.output)) == (0, None)
    assert pipeline.query("SELECT count(*) FROM assertions") == [(3,)]
    assert_clean(pipeline)


def test_what_people_type(tmp_path):
    pipeline = shop(tmp_path, RECORDING)
    pipeline.scan()
    pipeline.execute("UPDATE raw SET amount = -1")
    pipeline.build()
    pipeline.scan(f"after {URL}")
    pipeline.roles()
    for command in (
        ["incidents", "ack", 1, "--note", ALL],
        ["lineage", "assert", URL, "raw", "--set", f"logic={ALL}", "--set", f"agents={URL}"],
        ["lineage", "alias", "raw", URL + "b&day=1", "--namespace", "postgres://etl:hunter2@db"],
        ["lineage", "describe", "raw", "--dataset-ref", URL],
        ["lineage", "declare", "perimeter", "shop", f"manual_steps={ALL}"],
        ["lineage", "retract", "--edge", "raw", "staged", "--reason", ALL, "--agent", "me"],
        ["lineage", "dispose", "counts", "--reason", ALL, "--role", "me"],
    ):
        result = pipeline.run(*command)
        assert (result.exit_code, SECRET.search(result.output)) == (0, None), result.output
    assert_clean(pipeline)


def test_the_error_of_a_source(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.execute(f"CREATE VIEW broken AS SELECT error(concat_ws(' ', {LITERALS}))::INT AS n")
    result = pipeline.run("scan", "--format", "json")
    assert "mysql -h db" in result.output
    assert not SECRET.search(result.output)
    assert_clean(pipeline)


def test_an_error_that_repeats_its_input(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    for form in FORMS:
        with pytest.raises(PipeWhyError) as raised:
            pipeline.workspace.trace(form)
        assert "***" in str(raised.value)
        assert not SECRET.search(f"{raised.value} {raised.value!r}")
