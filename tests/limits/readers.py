"""For each reader, a function that makes a changed input from real ones, and has it read."""

import gzip
import hashlib
import json
import shutil
import tomllib
from contextlib import suppress
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import yaml

from pipewhy_arrow import Workspace
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.values import nanoseconds
from pipewhy_arrow.formats.dbt.keys import read_dbt_keys
from pipewhy_arrow.formats.dbt.profile import read_project, read_target
from pipewhy_arrow.formats.sniff import sniff
from pipewhy_arrow.formats.sql_files import read_sql_files
from pipewhy_arrow.ledger.exchange.emission import content_digest
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.logic.column_edits import sql_diff
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.record import sql_logic
from pipewhy_arrow.schema.codes import LogicOrigin
from pipewhy_arrow.schema.errors import PipeWhyError
from pipewhy_arrow.sources.listing import open_source
from tests.bundles import teams
from tests.limits.mutations import damaged, table, text, tree

FIXTURES = Path(__file__).parents[2] / "fixtures"
COLUMNS = {
    "a": ["id", "k", "x", "y", "status", "tags", "doc", "s"],
    "b": ["id", "k", "z", "label"],
    "c": ["k", "w"],
}


def make_samples(folder):
    """Two teams after a fault, and what the first one exports."""
    theirs = teams.producer(folder, '[datasets.raw]\nkey = ["id"]\n')
    ours = teams.consumer(theirs)
    teams.run(theirs, teams.FAULT)
    theirs.workspace.why()
    teams.copy(theirs, ours)
    teams.run(ours)
    theirs.workspace.export(folder / "bundle", values=True, sketches=True)
    theirs.workspace.archive_incidents(folder / "archive")
    (folder / "lineage.arrow").write_bytes(theirs.workspace.lineage_export().data)
    return folder


@cache
def fixture(name):
    return (FIXTURES / name).read_text(encoding="utf-8")


@cache
def queries():
    return [case["sql"] for case in tomllib.loads(fixture("sql/columns.toml")).values()]


def saved(path, content):
    path.write_bytes(content.encode(errors="surrogatepass") if isinstance(content, str) else content)
    return path


def workspace(folder):
    saved(folder / "pipewhy.toml", "")
    return Workspace(folder)


def encoded(batch, suffix=".arrow", **options):
    sink = pa.BufferOutputStream()
    if suffix == ".parquet":
        pq.write_table(pa.table(batch), sink, **options)
    else:
        with pa.ipc.new_file(sink, batch.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write(batch)
    return sink.getvalue().to_pybytes()


def signed(folder, file, data, **facts):
    """Replace a file of a bundle or an archive, and make its manifest agree."""
    manifest = json.loads((folder / "manifest.json").read_bytes())
    entry = next(entry for entry in manifest["files"] if entry["file"] == file)
    entry.update(facts, bytes=len(data), sha256=hashlib.sha256(data).hexdigest())
    saved(folder / file, data)
    saved(folder / "manifest.json", json.dumps(manifest))


def batch_at(path):
    rows = (
        pq.read_table(path) if path.suffix == ".parquet" else pa.ipc.open_file(path.read_bytes()).read_all()
    )
    return pa.record_batch([column.combine_chunks() for column in rows.columns], schema=rows.schema)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return "1979-05-27" if value is None else json.dumps(value, ensure_ascii=False).replace("NaN", "nan")


def config(rng, folder, samples):
    written = fixture("config/full.toml")
    settings = tree(rng, tomllib.loads(written))
    changed = "\n".join(f"{_toml(key)} = {_toml(value)}" for key, value in settings.items())
    saved(folder / "pipewhy.toml", changed if rng.random() < 0.8 else text(rng, written))
    load_config(folder)


def durations(rng, folder, samples):
    nanoseconds(text(rng, "1 h 30 m", "7 w 500 ms"))


def selectors(rng, folder, samples):
    ours = Workspace(shutil.copytree(samples / "payments", folder / "payments"))
    name = text(rng, rng.choice(["2+staged+1", "shop.main.ra*", "mart.total", "+mart"]), "@ # [ ] ? 99")
    moment = text(rng, rng.choice(["1", "-1", "2030-01-02T03:04:05+01:00"]))
    for command in (
        lambda: ours.scan(select=[name]),
        lambda: ours.trace(name),
        lambda: ours.trace("raw", as_of=moment),
        lambda: ours.why(before=moment, record=False),
    ):
        with suppress(PipeWhyError):
            command()


def openlineage(rng, folder, samples):
    events = [json.loads(line) for line in fixture("openlineage/orders.jsonl").splitlines()]
    events = [tree(rng, rng.choice(events)) for _ in range(40)]
    data = rng.choice([json.dumps(events, indent=1), "\n".join(map(json.dumps, events))]).encode()
    data = rng.choice([data, data, damaged(rng, data), damaged(rng, gzip.compress(data, mtime=0))])
    workspace(folder).lineage_import(saved(folder / "events", data))


def manifest_of(**models):
    """A manifest in which each model reads the sources a, b and c."""
    place = {"database": "d", "schema": "main", "package_name": "p"}
    sources = {f"source.p.{name}": place | {"resource_type": "source", "name": name} for name in COLUMNS}
    code = "{{ config(tags=['x']) }} select {{ cents('x') }} from {{ ref('a') }} {% if this %}, t{% endif %}"
    config = {
        "materialized": "table",
        "unique_key": "id",
        "post-hook": [{"sql": "analyze"}],
        "meta": {"owner": "o"},
    }
    model = place | {"resource_type": "model", "config": config, "raw_code": code, "language": "sql"}
    return {
        "metadata": {
            "dbt_schema_version": "dbt/manifest/v12.json",
            "adapter_type": "duckdb",
            "invocation_id": "1",
        },
        "nodes": {
            f"model.p.{name}": model
            | {"name": name, "compiled_code": sql, "depends_on": {"nodes": list(sources)}}
            for name, sql in models.items()
        },
        "sources": sources,
        "exposures": {"exposure.p.e": {"resource_type": "exposure", "name": "e", "owner": {"name": "o"}}},
        "parent_map": {"exposure.p.e": [f"model.p.{name}" for name in models]},
        "macros": {"macro.p.cents": {"name": "cents", "package_name": "p", "macro_sql": "{{ x }} / 100"}},
    }


def dbt(rng, folder, samples):
    projects = [folder / str(number) for number in range(5)]
    for project in projects:
        project.mkdir()
        _dbt_files(rng, project)
        with suppress(PipeWhyError):
            read_dbt_keys(project / "manifest.json", "manifest.json")
    workspace(folder).lineage_import(*projects)


def _dbt_files(rng, folder):
    tables = {f"source.p.{name}": columns for name, columns in COLUMNS.items()} | {"model.p.t": ["id", "k"]}
    files = {
        "manifest": manifest_of(t="SELECT a.id, b.k FROM a, b, c", u=rng.choice([None, *queries()[:2]])),
        "catalog": {
            "metadata": {"dbt_schema_version": "dbt/catalog/v1.json"},
            "nodes": {
                key: {"columns": {n: {"name": n, "index": 1} for n in names}} for key, names in tables.items()
            },
        },
        "run_results": {
            "metadata": {"dbt_schema_version": "dbt/run-results/v6.json", "invocation_id": "1"},
            "results": [{"unique_id": "model.p.t", "status": "error"}],
            "args": {"which": "build"},
        },
    }
    chosen = rng.choice(["manifest", "manifest", *files])
    for name, content in files.items():
        content = json.loads(json.dumps(content))
        saved(folder / f"{name}.json", json.dumps(tree(rng, content) if name == chosen else content))


def dbt_settings(rng, folder, samples):
    files = {name: fixture(f"dbt_shop/{name}") for name in ("dbt_project.yml", "profiles.yml")}
    chosen = rng.choice(list(files))
    donor = "&a *a <<: !!bool !!int !!timestamp !!binary {{ env_var('X', 'y') | upper }} ? - 2020-13-01"
    files[chosen] = rng.choice(
        [text(rng, files[chosen], donor), yaml.dump(tree(rng, yaml.safe_load(files[chosen])))]
    )
    for name, content in files.items():
        saved(folder / name, content)
    read_target(read_project(folder))


def _changed_sql(rng, sql, donor):
    return text(rng, sql, donor).replace("\ud800", "")


def jinja(rng, folder, samples):
    models = sorted((FIXTURES / "sql/dbt_project").rglob("*.sql"))
    code = _changed_sql(rng, *(fixture(path) for path in rng.sample(models, 2)))
    Parser({}).parse_outline(code, "duckdb")
    Parser({}).template(code, "duckdb")


def sql(rng, folder, samples):
    old, parser = rng.choice(queries()), Parser({})
    new = _changed_sql(rng, old, rng.choice(queries()))
    dialect = rng.choice(
        ["duckdb", "duckdb", "postgres", "snowflake", "bigquery", "spark", "tsql", "clickhouse"]
    )
    read_sql_files([saved(folder / "t.sql", new)], "sql", dialect, parser, folder)
    logics = [
        sql_logic(LogicOrigin.SQL_FILE, each, dialect, parser, stateful=False, opaque=False)
        for each in (old, new)
    ]
    parser.columns(logics[1], "t", ["id", "k", "x"], COLUMNS)
    sql_diff(logics[:1], logics[1:])


def prov(rng, folder, samples):
    name = rng.choice(["report.json", "report.provn", "report.ttl"])
    written = fixture(f"prov/{name}")
    changed = json.dumps(tree(rng, json.loads(written))) if name.endswith("json") else text(rng, written)
    ours = workspace(folder)
    rng.choice([ours.lineage_import, ours.lineage_validate])(saved(folder / name, changed))


def statements(rng, folder, samples):
    suffix = rng.choice([".csv", ".jsonl", ".jsonl", ".arrow", ".parquet"])
    if suffix == ".csv":
        content = text(rng, fixture("statements/three.csv"))
    elif suffix == ".jsonl":
        rows = list(map(json.loads, fixture("statements/every_element.jsonl").splitlines()))
        content = "\n".join(map(json.dumps, tree(rng, rows)))
    else:
        content = encoded(
            table(rng, pyarrow.csv.read_csv(FIXTURES / "statements/three.csv").to_batches()[0]), suffix
        )
        content = rng.choice([content, damaged(rng, content)])
    workspace(folder).lineage_assert(file=saved(folder / f"statements{suffix}", content))


def sniffing(rng, folder, samples):
    names = ["prov/report.json", "prov/report.provn", "prov/report.ttl", "openlineage/orders.jsonl"]
    data = text(rng, rng.choice([*map(fixture, names), json.dumps(manifest_of())])).encode(
        errors="surrogatepass"
    )
    data = rng.choice(
        [data, gzip.compress(data, mtime=0), b"\xff\xfe" + data, (samples / "lineage.arrow").read_bytes()]
    )
    sniff(saved(folder / "file", rng.choice([data, damaged(rng, data)])))


def text_tables(rng, folder, samples):
    if rng.random() < 0.6:
        name, content = "t.csv", text(rng, fixture("statements/three.csv"), 'sep=; \t | " \r \r\n')
    else:
        rows = [{"id": 1, "at": "2020-01-02", "price": 1.5, "tags": ["a", {"b": 2}]} for _ in range(3)]
        name, content = "t.jsonl", "\n".join(map(json.dumps, tree(rng, rows)))
    data = content.encode(errors="surrogatepass")
    saved(folder / name, rng.choice([data, data, damaged(rng, data)]))
    with open_source(name, folder) as datasets:
        for part in (part for dataset in datasets for part in dataset.open().parts):
            list(part())


def _with_other_metadata(rng, batch):
    metadata = dict(batch.schema.metadata)
    key = rng.choice([b"pipewhy.context", b"pipewhy.context", b"pipewhy.limitations"])
    metadata[key] = json.dumps(tree(rng, json.loads(metadata[key])))
    return batch.replace_schema_metadata(metadata)


def with_its_digest(batch):
    records = batch["record"].to_pylist()
    parts = [
        batch.filter([found == record for found in records]).drop_columns("record")
        for record in ("NODE", "ASSERTION")
    ]
    metadata = batch.schema.metadata
    context = json.loads(metadata[b"pipewhy.context"]) | {
        "content_digest": content_digest(Extract(*parts, 0))
    }
    return batch.replace_schema_metadata(metadata | {b"pipewhy.context": json.dumps(context)})


def arrow_profile(rng, folder, samples):
    for number in range(5):
        batch = batch_at(samples / "lineage.arrow")
        for _ in range(3):
            batch = (_with_other_metadata if rng.random() < 0.05 else table)(rng, batch)
        with suppress(KeyError, TypeError, pa.ArrowException):  # Not every table has a digest.
            batch = with_its_digest(batch)
        data = encoded(batch)
        saved(folder / f"{number}.arrow", damaged(rng, data) if rng.random() < 0.2 else data)
    workspace(folder).lineage_import(folder)


def _changed_package(rng, original, folder):
    package = shutil.copytree(original, folder / "package")
    manifest, roll = json.loads((package / "manifest.json").read_bytes()), rng.random()
    if roll < 0.15:
        files = manifest.pop("files") if roll < 0.12 else None
        saved(
            package / "manifest.json", json.dumps(tree(rng, manifest) | ({"files": files} if files else {}))
        )
        return package
    path = package / rng.choice([entry["file"] for entry in manifest["files"] if entry["rows"]])
    batch = (_with_other_metadata if roll < 0.35 else table)(rng, batch_at(path))
    try:
        data = encoded(batch, path.suffix)
    except pa.ArrowInvalid:  # Parquet cannot hold a null in a required column.
        data = damaged(rng, path.read_bytes())
    signed(package, path.name, damaged(rng, data) if roll > 0.9 else data, rows=batch.num_rows)
    return package


def bundle(rng, folder, samples):
    package = _changed_package(rng, samples / "bundle", folder)
    ours = Workspace(shutil.copytree(samples / "finance", folder / "finance"))
    ours.why(against=package, record=False)
    rng.choice(
        [
            lambda: ours.sql("FROM findings", from_=package),
            lambda: ours.import_(package),
            lambda: ours.diff("feed", "mart", against=package),
        ]
    )()


def archive(rng, folder, samples):
    package, ours = _changed_package(rng, samples / "archive", folder), workspace(folder)
    ours.import_(package)
    ours.incidents()
    ours.show_incident(1)
    if rng.random() < 0.2:
        ours.sql("FROM incidents", from_=package)
