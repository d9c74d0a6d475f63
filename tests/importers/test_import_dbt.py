"""dbt's files, imported with and without a scan."""

import hashlib
import json

import duckdb
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.history.ledger import edit_ledger, read_ledger
from pipewhy_arrow.importers.dbt import take

EDGES = """SELECT DISTINCT s.master_id, t.master_id AS target FROM assertions
    JOIN nodes s ON s.artifact_id = source_id JOIN nodes t ON t.artifact_id = target_id
    WHERE level = 'dataset' AND state = 'ASSERTED' ORDER BY ALL"""
COLUMNS = """SELECT source_column, target_column, mode FROM assertions
    WHERE level = 'column' AND state = 'ASSERTED' ORDER BY ALL"""
SOURCE = '[[sources]]\nuri = "shop.duckdb"\n'
CONFIGURED = SOURCE + '[lineage]\ndbt = ["./target/manifest.json"]\n'
TOTAL = "select sum(cents) as total from shop.main.raw where paid"
TOTAL_COLUMNS = [("cents", "total", "DIRECT"), ("paid", None, "INDIRECT")]


def workspace(root, config=SOURCE):
    root.mkdir(exist_ok=True)
    (root / "pipewhy.toml").write_text(config)
    return root


def imported(root, *paths):
    with edit_ledger(root) as opened:
        return take(opened, paths)


def query(root, sql):
    return [tuple(row.values()) for row in Workspace(root).sql(sql).batch.to_pylist()]


def write(path, kind, version=12, **content):
    metadata = {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}/v{version}.json",
        "adapter_type": "duckdb",
        "invocation_id": "run-1",
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"metadata": metadata, **content}))
    return path


def manifest(folder, model="totals", version=12, also=None):
    def node(kind, name, **more):
        return {"resource_type": kind, "name": name, "database": "shop", "schema": "main", **more}

    sql = {"raw_code": "select * from {{ ref('raw') }}", "compiled_code": TOTAL}
    nodes = {
        "seed.p.raw": node("seed", "raw"),
        f"model.p.{model}": node("model", model, meta={"owner": "Équipe data"}, **sql),
    }
    parents, sources = {f"model.p.{model}": ["seed.p.raw"]}, {}
    if also:
        nodes[f"model.p.{also}"], sources["source.p.s.raw"] = node("model", also), node("source", "raw")
        parents[f"model.p.{also}"] = ["source.p.s.raw"]
    content = {"nodes": nodes, "sources": sources, "parent_map": parents}
    return write(folder / "manifest.json", "manifest", version, **content)


def catalog(path):
    tables = {"seed.p.raw": ["cents", "paid"], "model.p.totals": ["total"]}
    nodes = {
        key: {"columns": {name: {"name": name, "index": at} for at, name in enumerate(names)}}
        for key, names in tables.items()
    }
    return write(path, "catalog", 1, nodes=nodes)


def build(root, cents=1):
    with duckdb.connect(root / "shop.duckdb") as shop:
        shop.execute(f"CREATE OR REPLACE TABLE raw AS SELECT {cents} AS cents, true AS paid")
        shop.execute(f"CREATE OR REPLACE TABLE totals AS {TOTAL}")
        shop.execute("CREATE OR REPLACE TABLE copied AS FROM raw")


def test_every_supported_manifest_of_the_corpus(corpus, tmp_path):
    answers = json.loads((corpus / "expected.json").read_text())
    cases = {k: v for k, v in answers.items() if int(v.get("manifest_version", "v0")[1:]) >= 7}
    assert cases
    for number, (name, answer) in enumerate(cases.items()):
        root = workspace(tmp_path / str(number))
        report = imported(root, *sorted((corpus / name).iterdir()))
        assert "REJECTED" not in {line.outcome for line in report}, name
        edges = query(root, EDGES)
        lines = "".join(f"{source}\t{target}\n" for source, target in sorted(edges))
        if "edges" in answer:
            assert sorted(map(list, edges)) == answer["edges"], name
        else:
            assert hashlib.sha256(lines.encode()).hexdigest() == answer["edges_sha256"], name


def test_companions_are_found_by_content_or_beside_the_manifest(tmp_path):
    root = workspace(tmp_path)
    failed = [{"unique_id": "model.p.totals", "status": "error"}]
    write(root / "target/run_results.json", "run-results", 6, results=failed, args={"which": "run"})
    paths = catalog(root / "docs/tables.json"), manifest(root / "target")
    report = imported(root, *paths)
    assert [(line.file.name, line.added) for line in report if line.outcome == "TAKEN"] == [
        ("manifest.json", 1),
        ("tables.json", 2),
        ("run_results.json", 0),
    ]
    assert report[-1].reason == "shop.main.totals failed in the last dbt run."
    assert query(root, COLUMNS) == TOTAL_COLUMNS
    position = read_ledger(root).ledger.position
    imported(root, *reversed(paths))
    assert read_ledger(root).ledger.position == position


def test_a_manifest_expires_only_its_own_edges(tmp_path):
    root = workspace(tmp_path / "workspace")
    imported(root, manifest(tmp_path / "one", "a"), manifest(tmp_path / "two", "b"))
    imported(root, manifest(tmp_path / "one", "c"))
    assert query(root, EDGES) == [("seed.p.raw", "model.p.b"), ("seed.p.raw", "model.p.c")]


@pytest.mark.parametrize("first", [SOURCE, CONFIGURED], ids=["configured later", "configured"])
def test_it_agrees_with_a_scan_of_the_same_file(first, tmp_path):
    root = workspace(tmp_path, first)
    path = manifest(root / "target")
    imported(root, path, catalog(root / "target/catalog.json"))
    build(root)
    Workspace(workspace(root, CONFIGURED)).scan()
    assert query(root, "SELECT count(*) FROM assertions WHERE state = 'ASSERTED'") == [(3,)]
    assert query(root, COLUMNS) == TOTAL_COLUMNS
    assert sum(line.added for line in imported(root, path)) == 0


@pytest.mark.parametrize("config", [SOURCE, CONFIGURED], ids=["imported", "configured"])
def test_a_seed_that_is_also_a_source_is_one_table_to_why(config, tmp_path):
    root = workspace(tmp_path, config)
    path = manifest(root / "target", also="copied")
    imported(root, path)
    for cents in (1, 2):
        build(root, cents)
        Workspace(root).scan()
    assert sum(line.added for line in imported(root, path)) == 0
    assert query(root, EDGES) == [("seed.p.raw", "model.p.totals"), ("source.p.s.raw", "model.p.copied")]
    rows = Workspace(root).why().batch.to_pylist()
    assert {row["short_name"]: (row["role"], row["owner"]) for row in rows} == {
        "raw": ("ENTRY_POINT", None),
        "totals": ("DOWNSTREAM", "Équipe data"),
        "copied": ("DOWNSTREAM", None),
    }


@pytest.mark.parametrize("version", [6, 13])
def test_what_cannot_be_used_is_named_and_the_rest_is_taken(version, tmp_path):
    root = workspace(tmp_path)
    (root / "cut.json").write_text('{"metadata": {')
    paths = [manifest(root / "odd", "a", version), root / "cut.json", catalog(root / "lone/catalog.json")]
    report = {line.file: line for line in imported(root, *paths, manifest(root / "good"))}
    assert [report[path].outcome for path in paths] == ["REJECTED", "REJECTED", "WEAK"]
    assert f"v{version} is not supported" in report[paths[0]].reason
    assert query(root, EDGES) == [("seed.p.raw", "model.p.totals")]
