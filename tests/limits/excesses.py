"""Inputs past a limit, as sparse files and small ones that expand, each with the command that reads it."""

import gzip
import json
import os
import shutil
from functools import partial

import pyarrow as pa

from pipewhy_arrow.formats.dbt.profile import read_project
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.script import Question
from pipewhy_arrow.schema import limits
from pipewhy_arrow.schema.errors import PipeWhyError
from tests.limits.readers import batch_at, encoded, manifest_of, saved, signed
from tests.pipelines import pipewhy

CASES = {}
ONLY_WEAKEN = (limits.QUERY_NESTING, limits.COLUMN_TERMS)
EVENT = b'{"eventType": "COMPLETE", "job": {"name": "j"}}\n'
MIB = 1 << 20
# To reach these limits takes seconds, so a quick run lowers them.
_REACHED_BY_WORK = (
    "packed array",
    ".gz",
    "nested calls",
    "bad events",
    "merged YAML",
    "aliased YAML",
    "window",
)


def run(case, folder, samples, thorough):
    """The exit code or HTTP status, what was said, and how the limit is worded. Only for a child process."""
    limit, *_, read = CASES[case]
    if not thorough and case.endswith(_REACHED_BY_WORK):
        object.__setattr__(limit, "most", limit.most // 32)
    os.chdir(folder)
    saved(folder / "pipewhy.toml", "")
    try:
        status, output = read(folder, samples)
    except PipeWhyError as error:
        status, output = 2, str(error)
    return status, output, limit.passed if limit else ""


def command(folder, *arguments):
    result = pipewhy(folder, *arguments, "--format", "json")
    return result.exit_code, result.output


def sparse(path, start, limit):
    os.truncate(saved(path, start), limit.most + 1)
    return path


def packed(path, start, limit):
    filling = gzip.compress(b" " * (4 * MIB))
    return saved(path, gzip.compress(start) + filling * (limit.most // (4 * MIB)))


def repeated(limit, length=MIB):
    """One long text, named often enough to pass the limit."""
    return pa.DictionaryArray.from_arrays(pa.repeat(0, limit.most // length + 1), ["x" * length])


def compressed(batch, limit):
    """An Arrow file in which the one buffer of 1 MiB claims to unpack to more than the limit."""
    size, zstd = MIB.to_bytes(8, "little"), b"\x28\xb5\x2f\xfd"
    data = encoded(batch, compression="zstd")
    assert data.count(size + zstd) == 1
    return data.replace(size + zstd, (limit.most + 1).to_bytes(8, "little") + zstd)


def with_long_text(batch, name):
    at = batch.schema.get_field_index(name)
    return batch.slice(0, 1).set_column(at, batch.schema.field(at), pa.array(["x" * MIB]))


def reading(name, limit, status, words, file, content, *arguments, config=None):
    """A case for one file. ``content`` gives its bytes, or writes it if that is a function of the path."""

    def read(folder, samples):
        made = content(folder / file)
        if isinstance(made, str | bytes):
            saved(folder / file, made)
        if config:
            saved(folder / "pipewhy.toml", config)
        return command(folder, *(arguments or ["scan"]))

    CASES[name] = (limit, status, words, read)


def case(limit, status, words):
    def register(function):
        CASES[function.__name__.replace("_", " ")] = (limit, status, words, function)
        return function

    return register


for name, limit, content in [
    ("large", limits.CONFIG_FILE, lambda path: sparse(path, "", limits.CONFIG_FILE)),
    ("deep", limits.NESTING, lambda _: "a = " + "[" * 101 + "1" + "]" * 101),
    ("very deep", limits.NESTING, lambda _: "a = " + "[" * MIB),
    ("dotted", limits.NESTING, lambda _: "a." * MIB + "a = 1"),
    ("dotted inline", limits.NESTING, lambda _: "a = {" + "'a' . " * 100_000 + "a = 1}"),
]:
    reading(f"{name} config", limit, 2, "pipewhy.toml", "pipewhy.toml", content)


def _project(content, folder, samples):
    saved(folder / "dbt_project.yml", content)
    return 0, str(read_project(folder))


def _aliases(form):
    return "a0: &a0 {k: v}\n" + "".join(f"a{n + 1}: &a{n + 1} {form % (n, n)}\n" for n in range(40))


for name, limit, words, content in [
    ("large", limits.DBT_YAML, "dbt_project.yml", "#" * (limits.DBT_YAML.most + 1)),
    ("deep", limits.NESTING, "dbt_project.yml", "- " * 5000),
    ("circular", limits.NESTING, "dbt_project.yml", "seed-paths: &a [*a]"),
    ("aliased", limits.SETTINGS, "dbt_project.yml", _aliases("[*a%d, *a%d]") + "seed-paths: *a40"),
    ("merged", limits.SETTINGS, "dbt_project.yml", _aliases("{<<: [*a%d, *a%d]}")),
    ("long setting in", limits.DBT_SETTING, "target-path", "target-path: " + "a" * 5000),
    ("power in", None, "only dbt can render", 'target-path: "{{ 9 ** (9 ** 99) }}"'),
    ("padding in", None, "only dbt can render", "target-path: \"{{ 'a'.center(9999999999) }}\""),
    (
        "growth in",
        None,
        "only dbt can render",
        "target-path: \"{{ 'a'" + ".replace('a', 'aaaa')" * 30 + ' }}"',
    ),
]:
    CASES[f"{name} YAML"] = (limit, 2, words, partial(_project, content))


def _deep_config(_):
    manifest = manifest_of(t="SELECT 1")
    manifest["nodes"]["model.p.t"]["config"] = json.loads('{"a":' * 600 + "1" + "}" * 600)
    return json.dumps(manifest)


for name, limit, status, words, content in [
    ("large manifest", limits.DBT_ARTIFACT, 2, "m.json", lambda path: sparse(path, "{", limits.DBT_ARTIFACT)),
    ("deep manifest", limits.NESTING, 2, "m.json", lambda _: "[" * MIB),
    ("deep config of a model", limits.NESTING, 2, "model.p.t in m.json", _deep_config),
]:
    reading(name, limit, status, words, "m.json", content, config='[lineage]\ndbt = ["m.json"]')


def _long_event(path):
    with sparse(path, EVENT + b"{", limits.Limit(limits.EVENT.most + MIB, "", "")).open("ab") as file:
        file.write(b"\n" + EVENT.replace(b'"j"', b'"k"'))


def _wide_event(_):
    names = [{"name": str(number)} for number in range(1001)]
    return json.dumps({"eventType": "START", "job": {"name": "j"}, "inputs": names, "outputs": names})


def _turtle(_):
    values = ", ".join(f"<a:{number}>" for number in range(40))
    return f"""@prefix p: <http://www.w3.org/ns/prov#> .
        <a:b> p:qualifiedDerivation [p:entity {values}; p:hadActivity {values}] ."""


def _after_another(sql):
    return lambda _: f"CREATE TABLE u AS FROM a;\nCREATE TABLE t AS SELECT {sql}"


ARRAY = b"[\n" + EVENT
PROV = '{"entity": {'
for name, limit, words, content in [
    ("long event", limits.EVENT, '"records":2', _long_event),
    ("wide event", limits.EVENT_PAIRS, "line 1", _wide_event),
    ("deep event", None, "nested too deeply", lambda _: EVENT + b'{"a":' + b"[" * 2_000_000),
    ("large array", limits.EVENT_DOCUMENT, "input", lambda path: sparse(path, ARRAY, limits.EVENT_DOCUMENT)),
    ("packed array", limits.EVENT_DOCUMENT, "input", lambda path: packed(path, ARRAY, limits.EVENT_DOCUMENT)),
    ("large PROV", limits.PROV_FILE, "input", lambda path: sparse(path, PROV, limits.PROV_FILE)),
    ("deep PROV", None, "nested too deeply", lambda _: PROV + '"a":{' * 100_000),
    ("deep Turtle", None, "nested too deeply", lambda _: "<a:a> <a:b> " + "[ <a:b> " * 10_000),
    ("Turtle of many readings", limits.PROV_READINGS, "input", _turtle),
    ("large SQL", limits.SQL_TEXT, "input", lambda path: sparse(path, "SELECT 1 FROM a ", limits.SQL_TEXT)),
    ("long statement", limits.SQL_STATEMENT, "line 2 of input", _after_another(f"'{'x' * MIB}' FROM a")),
    ("deep statement", None, "line 2 of input is nested too", _after_another("(" * 500 + "1" + ")" * 500)),
    ("nested calls", limits.SQL_PARSING, "line 2 of input", _after_another("date(" * 24 + "x" + ")" * 24)),
]:
    reading(name, limit, 1, words, "input", content, "lineage", "import", "input")


@case(limits.BAD_EVENTS, 1, "")
def endless_bad_events(folder, samples):
    from pipewhy_arrow.formats.openlineage.events import EventReader
    from pipewhy_arrow.formats.openlineage.files import split_events
    from pipewhy_arrow.importers.openlineage import _read

    path = saved(folder / "input", gzip.compress(EVENT) + gzip.compress(b"x\n" * MIB) * 100)
    return 1, _read(EventReader(), path, split_events(path))[-1].reason


@case(limits.SQL_TEXT, 0, "")
def large_model(folder, samples):
    return 0, Parser({}).parse("SELECT 1" + ",1" * limits.SQL_TEXT.most, "duckdb").excess


@case(limits.SQL_STATEMENT, 0, "The SQL of model.p.t")
def long_model(folder, samples):
    saved(folder / "m.json", json.dumps(manifest_of(t=f"SELECT '{'x' * MIB}' FROM a", u="FROM a")))
    return command(folder, "lineage", "import", "m.json")


def _columns(sql, folder, samples):
    from pipewhy_arrow.logic.columns.build import column_lineage

    question = Question(sql, "duckdb", "t", ("x",), (("a", ("x",)),))
    return 0, column_lineage(question, Parser({}).parse(sql, "duckdb")).problem


for name, limit, sql in [
    ("deep subqueries", limits.QUERY_NESTING, "FROM (" * 26 + "FROM a" + ")" * 26),
    ("endless window", limits.COLUMN_TERMS, "SELECT sum(x) OVER w AS x FROM a WINDOW w AS (w)"),
]:
    CASES[name] = (limit, 0, "", partial(_columns, sql))


def _request(body, encoding, folder, samples):
    from starlette.exceptions import HTTPException

    from pipewhy_arrow.server.app import decompress, split_batch

    try:
        return 200, str(len(split_batch(decompress(body(), encoding))))
    except HTTPException as error:
        return error.status_code, error.detail


for name, limit, body, encoding in [
    ("packed request", limits.REQUEST, lambda: gzip.compress(b" " * MIB) * 8000, "gzip"),
    ("long batch", limits.REQUEST_EVENTS, lambda: json.dumps([{}] * 50_001).encode(), ""),
]:
    CASES[name] = (limit, 413, "The body", partial(_request, body, encoding))


STATED = limits.STATEMENT_FILE
for file, content in [
    ("large.csv", lambda path: sparse(path, "source,target\n", STATED)),
    ("packed.csv.gz", lambda path: packed(path, b"source,target\n", STATED)),
    ("packed.jsonl.gz", lambda path: packed(path, b"{}", STATED)),
    ("packed.arrow", lambda _: compressed(pa.record_batch({"source": ["x" * MIB]}), STATED)),
    (
        "nulls.arrow",
        lambda _: encoded(pa.record_batch({"source": pa.Array.from_buffers(pa.null(), 2**30, [None])})),
    ),
    ("repeated.arrow", lambda _: encoded(pa.record_batch({"source": repeated(STATED)}))),
    ("repeated.parquet", lambda _: encoded(pa.record_batch({"source": repeated(STATED)}), ".parquet")),
]:
    reading(f"statements in {file}", STATED, 2, file, file, content, "lineage", "assert", "--file", file)


@case(limits.LINEAGE_EXPORT, 1, "input")
def packed_export(folder, samples):
    saved(
        folder / "input",
        compressed(with_long_text(batch_at(samples / "lineage.arrow"), "name"), limits.LINEAGE_EXPORT),
    )
    return command(folder, "lineage", "import", "input")


@case(limits.PACKAGE_MANIFEST, 2, "manifest.json")
def large_manifest_of_a_bundle(folder, samples):
    sparse(folder / "manifest.json", "{", limits.PACKAGE_MANIFEST)
    return command(folder, "import", folder)


@case(limits.PACKAGE, 2, "bundle")
def large_bundle(folder, samples):
    bundle = shutil.copytree(samples / "bundle", folder / "bundle")
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    manifest["files"][0]["bytes"] = (
        sparse(bundle / manifest["files"][0]["file"], "", limits.PACKAGE).stat().st_size
    )
    saved(bundle / "manifest.json", json.dumps(manifest))
    return command(folder, "import", bundle)


def _findings(change, folder, samples):
    bundle = shutil.copytree(samples / "bundle", folder / "bundle")
    signed(bundle, "findings.arrow", change(batch_at(bundle / "findings.arrow")))
    return command(folder, "sql", "SELECT 1", "--from", bundle)


def _nested(batch):
    kind = pa.int8()
    for _ in range(60):
        kind = pa.list_(kind)
    return encoded(batch.set_column(0, batch.schema.names[0], pa.nulls(len(batch), kind)))


for name, limit, words, change in [
    (
        "packed",
        limits.PACKAGE,
        "findings.arrow",
        lambda b: compressed(with_long_text(b, "dataset"), limits.PACKAGE),
    ),
    ("nested", None, "findings.arrow: its columns", _nested),
]:
    CASES[f"{name} bundle"] = (limit, 2, words, partial(_findings, change))


@case(limits.PACKAGE, 2, "nodes.parquet")
def repetitive_archive(folder, samples):
    archive = shutil.copytree(samples / "archive", folder / "archive")
    names, batch = repeated(limits.PACKAGE, MIB // 2), batch_at(archive / "nodes.parquet")
    rows = batch.take(names.indices).set_column(batch.schema.get_field_index("name"), "name", names)
    signed(archive, "nodes.parquet", encoded(rows, ".parquet", store_schema=False), rows=len(rows))
    return command(folder, "import", archive)


for name, limit, file, content in [
    ("long header", limits.CSV_HEADER, "t.csv", lambda _: "a," * 100_000),
    (
        "long line of CSV",
        limits.CSV_LINE,
        "t.csv",
        lambda _: "a,b\n" + "1,2\n" * 40_000 + "1," + "x" * 9 * MIB + "\n",
    ),
    ("long line of JSON", limits.JSON_LINE, "t.jsonl", lambda _: json.dumps({"a": "x" * 40 * MIB}) + "\n"),
    ("many keys", limits.JSON_KEYS, "t.jsonl", lambda _: "".join(f'{{"{n}": 1}}\n' for n in range(10_001))),
]:
    reading(name, limit, 3, file, file, content, config=f'[[sources]]\nuri = "{file}"')
