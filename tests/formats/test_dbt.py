import json
from hashlib import sha256

import pytest

from pipewhy_arrow.formats.dbt.manifest import read_manifest
from pipewhy_arrow.logic.compare import LogicChange, compare_logic
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.codes import NodeKind
from pipewhy_arrow.schema.errors import FormatError


def read(folder):
    return read_manifest(folder / "manifest.json", "dbt:manifest.json", Parser({}), folder)


def node(name, code="select 1", parents=(), **fields):
    place = {"database": "db", "schema": "main", "package_name": "shop", "depends_on": {"nodes": parents}}
    return {"resource_type": "model", "name": name, "raw_code": code, **place, **fields}


def written(folder, *nodes, macros=(), encoding="utf-8"):
    manifest = {
        "metadata": {"adapter_type": "duckdb", "project_name": "shop"},
        "nodes": {f"{entry['resource_type']}.{entry['name']}": entry for entry in nodes},
        "macros": {
            f"{package}.{name}": {"package_name": package, "name": name, "macro_sql": code}
            for package, name, code in macros
        },
    }
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding=encoding)
    return read(folder)


def test_every_manifest_of_the_corpus(corpus):
    answers = json.loads((corpus / "expected.json").read_text())
    manifests = {name: answer for name, answer in answers.items() if "manifest_version" in answer}
    assert len(manifests) == len(list(corpus.glob("dbt/*/*/manifest.json"))) > 0
    for name, answer in manifests.items():
        edges = sorted(
            [e.source.master.value, e.target.master.value] for e in read(corpus / name).dependencies
        )
        if "edges" in answer:
            assert edges == answer["edges"], name
        else:
            lines = "".join(f"{source}\t{target}\n" for source, target in edges)
            assert sha256(lines.encode()).hexdigest() == answer["edges_sha256"], name


def test_builds_in_the_corpus(corpus):
    def built(name):
        return sum(model.build is not None for model in read(corpus / "dbt" / name).models)

    assert built("openlineage/fail") == 2  # Of four: one failed, and one was skipped.
    assert built("dbt-bouncer/dbt_20") == 15
    assert built("dbt-bouncer/dbt_112") == 0  # Written by `dbt docs generate`.
    assert built("dbt-artifacts-parser/v4") == 0  # Written by another run.


def test_a_pull_request_in_the_corpus(corpus):
    before, after = (
        {model.node.master.value: model for model in read(corpus / "dbt/recce" / name).models if model.logic}
        for name in ("base", "pr2")
    )
    edited = [
        key
        for key, old in before.items()
        if compare_logic([old.logic], [after[key].logic], Parser({})) is LogicChange.EDITED
    ]
    assert edited == ["model.jaffle_shop.customers"]
    assert before[edited[0]].node.master != after[edited[0]].node.master  # Built in prod and in dev.


@pytest.mark.parametrize(
    ("code", "macro", "edited"),
    [
        ("{{ star() }}", ("shop", "star"), True),
        ("{{ utils.star() }}", ("utils", "star"), True),
        ("{{ utils.star() }}", ("shop", "star"), False),
        ("{{ star() }}", ("utils", "star"), False),
        ("select star -- star()", ("shop", "star"), False),
        ("{{ dateadd() }}", ("dbt", "dateadd"), False),
        ("{{ dbt.dateadd() }}", ("shop", "duckdb__dateadd"), True),
        ("{{ dbt.dateadd() }}", ("shop", "bigquery__dateadd"), False),
        ("select 1", ("shop", "materialization_mine_default"), True),
    ],
)
def test_which_macros_count(code, macro, edited, tmp_path):
    model = node("a", code, config={"materialized": "mine"})
    before, after = (written(tmp_path, model, macros=[(*macro, body)]).models[0].logic for body in "12")
    assert (compare_logic([before], [after], Parser({})) is LogicChange.EDITED) == edited


def test_sql_run_on_the_side_counts_though_compiled_sql_is_the_same(tmp_path):
    models = (node("a", f"{{% do run_query('{sql}') %}} select 1", compiled_code="select 1") for sql in "xy")
    before, after = (written(tmp_path, model).models[0].logic for model in models)
    assert compare_logic([before], [after], Parser({})) is LogicChange.EDITED


def test_tables_named_without_ref(tmp_path):
    payload = written(
        tmp_path,
        node("a"),
        node("b", "from {{ ref('a') }}, raw.x, {{ mine() }}", ["model.a"]),
        node("c", "from {{ ref('a') }}, {{ mine() }}", ["model.a"], compiled_code="from db.main.a, raw.y"),
    )
    edges = {(edge.source.name, edge.target.name) for edge in payload.dependencies if not edge.source.master}
    assert edges == {("raw.x", "db.main.b"), ("raw.y", "db.main.c")}
    assert [model.logic.opaque for model in payload.models] == [False, True, False]


def test_sources(tmp_path):
    two_files = "read_csv(['x.csv', 'y.csv'])"
    payload = written(
        tmp_path,
        node("built"),
        node("built", resource_type="source"),
        node("files", resource_type="source", relation_name=two_files),
        node("plain", resource_type="source", identifier="Plain_v2"),
    )
    assert [model.node.name for model in payload.models if model.source] == ["db.main.Plain_v2"]
    assert {(edge.source.location.name, edge.target.kind) for edge in payload.dependencies} == {
        ("x.csv", NodeKind.EPHEMERAL),
        ("y.csv", NodeKind.EPHEMERAL),
    }


def test_what_is_broken_beside_a_good_manifest(tmp_path):
    (tmp_path / "run_results.json").write_text("{")
    payload = written(tmp_path, node("a", compiled_code="select (("), encoding="utf-8-sig")
    assert [problem.code for problem in payload.problems] == ["DBT_RUN_UNKNOWN", "SQL_UNPARSED"]
    assert payload.models[0].logic.opaque


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        (b"", "is not a dbt manifest"),
        (b'{"metadata": {}, "nodes": {"a', "is not a dbt manifest"),
        (b"[]", "is not a dbt manifest"),
        (b'{"metadata": {}, "results": []}', "missing required field `nodes`"),
        (b'{"metadata": {}, "nodes": {"a": {"name": 1}}}', "Expected `str`"),
        (b'{"metadata": {"dbt_schema_version": "dbt/catalog/v1.json"}, "nodes": {}}', "not a manifest"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_manifest(content, message, tmp_path):
    if content is not None:
        (tmp_path / "manifest.json").write_bytes(content)
    with pytest.raises(FormatError, match=message) as caught:
        read(tmp_path)
    assert "dbt build" in caught.value.hint


def test_infinity_as_dbt_writes_it(tmp_path):
    assert written(tmp_path, node("a", config={"meta": {"limit": float("inf")}})).models[0].logic


def test_a_cycle(tmp_path):
    with pytest.raises(FormatError, match=r"cycle: model\.a -> model\.b -> model\.a"):
        written(tmp_path, node("a", parents=["model.b"]), node("b", parents=["model.a"]))
