"""Export, then import into an empty workspace, and compare the two ``assertions`` views."""

import json
import re
from urllib.parse import unquote

import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.formats.profiles import NAMES
from tests.formats.profiles.exports import PROV_FORMS, awkward
from tests.pipelines import demo_copy

SUFFIXES = {"openlineage": "jsonl", "prov-json": "json", "prov-n": "provn", "turtle": "ttl"}
ENDS = ", ".join(f"{end}_{part}" for end in ("source", "target") for part in ("namespace", "name", "column"))


def imported(root, *paths):
    root.mkdir()
    (root / "pipewhy.toml").write_text("")
    workspace = Workspace(root)
    assert "REJECTED" not in workspace.lineage_import(*paths).batch["outcome"].to_pylist()
    return workspace


def passed_on(workspace, profile, folder):
    path = folder / f"payload.{SUFFIXES[profile]}"
    path.write_bytes(workspace.lineage_export(profile=profile).data)
    return imported(folder / profile, path)


def edges(workspace):
    rows = workspace.sql(f"SELECT {ENDS} FROM assertions WHERE state = 'ASSERTED'").batch.to_pylist()
    return {(values[:3], values[3:]) for values in (tuple(row.values()) for row in rows)}


def resolved_edges(workspace):
    """By the nodes' names, since SQL asserts only the endings of those."""
    nodes = {row["artifact_id"]: row for row in workspace.sql("SELECT * FROM nodes").batch.to_pylist()}

    def name(id_):
        node = nodes[id_]
        return (
            (node["name"], None) if node["parent_id"] is None else (name(node["parent_id"])[0], node["name"])
        )

    rows = workspace.sql("SELECT source_id, target_id FROM assertions WHERE state = 'ASSERTED'").batch
    return {(name(row["source_id"]), name(row["target_id"])) for row in rows.to_pylist()}


def named(end):
    """A dataset's name and the column's, from a pair or from an IRI that the export made."""
    namespace, name, column = end
    if namespace != "iri":
        return name, column
    name, _, column = name.rpartition(":")[2].partition("/")
    return unquote(name), unquote(column) or None


@pytest.fixture(scope="module", params=["demo", "awkward"])
def original(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    demo_copy(root) if request.param == "demo" else awkward(root)
    return Workspace(root)


@pytest.mark.parametrize("profile", SUFFIXES)
def test_our_own_lineage_comes_back(original, profile, tmp_path):
    before, copy = resolved_edges(original), passed_on(original, profile, tmp_path)
    after = {(named(source), named(target)) for source, target in edges(copy)}
    assert {source[1] is None for source, _ in before} == {True, False}
    assert after == before


@pytest.mark.parametrize(
    "case",
    [
        "compatibility-tests/airflow",
        "compatibility-tests/spark_dataproc_simple_producer_test_complete",
        "data-rentgen/events_hive.jsonl",
        "data-rentgen/events_spark.jsonl",
        "marquez/event_unicode.json",
        "marquez/food_delivery_metadata.json",
        "marquez/listener",
    ],
)
def test_imported_pairs_come_back_unchanged(corpus, case, tmp_path):
    first = imported(tmp_path / "first", corpus / "openlineage" / case)
    after = edges(passed_on(first, "openlineage", tmp_path))
    expected = json.loads((corpus / "expected.json").read_text())[f"openlineage/{case}"]
    assert after == edges(first)
    assert sum(source[2] is None for source, _ in after) == expected["edge_count"]


@pytest.mark.parametrize("profile", PROV_FORMS)
@pytest.mark.parametrize("case", ["primer", "sculpture"])
def test_imported_iris_come_back_unchanged(corpus, case, profile, tmp_path):
    first = imported(tmp_path / "first", *(corpus / "prov/documents" / case).glob("*.json"))
    expected = json.loads((corpus / "expected.json").read_text())[f"prov/documents/{case}"]["edges"]
    after = edges(passed_on(first, profile, tmp_path))
    assert sorted([source[1], target[1]] for source, target in after) == expected


@pytest.mark.parametrize("profile", PROV_FORMS)
def test_iris_that_no_plain_name_ends_come_back_unchanged(profile, tmp_path):
    iris = [
        "http://x.org/a/",
        "http://x.org/?q=(1)&r='2'",
        "http://x.org/größe",
        "urn:a:%20b.",
        "http://x.org/#1",
    ]
    lines = [f"<{iri}> <http://www.w3.org/ns/prov#wasDerivedFrom> <http://x.org/a/b> ." for iri in iris]
    (tmp_path / "in.ttl").write_text("\n".join(lines), encoding="utf-8")
    after = edges(passed_on(imported(tmp_path / "first", tmp_path / "in.ttl"), profile, tmp_path))
    assert {(source[1], target[1]) for source, target in after} == {("http://x.org/a/b", iri) for iri in iris}


def test_an_imported_dataset_is_withheld_under_all_its_names(tmp_path):
    link = {"identifiers": [{"namespace": "s3://lake", "name": "files/quokka", "type": "LOCATION"}]}
    table = {"namespace": "hive://h", "name": "hr.zanzibar", "facets": {"symlinks": link}}
    steps = [
        ({"namespace": "db", "name": "a"}, table),
        (link["identifiers"][0], {"namespace": "db", "name": "b"}),
    ]
    jobs = [
        {"job": {"namespace": "etl", "name": f"loadZanzibar{at}"}, "inputs": [source], "outputs": [target]}
        for at, (source, target) in enumerate(steps)
    ]
    (tmp_path / "in.json").write_text(
        json.dumps([job | {"eventTime": "2026-01-01T00:00:00Z"} for job in jobs])
    )
    first = imported(tmp_path / "first", tmp_path / "in.json")
    rule = '[[governance.classifications]]\nname = "c"\nlevel = "confidential"\nsubjects = "hr.zanzibar"\n'
    (first.root / "pipewhy.toml").write_text(rule)
    for profile in NAMES:
        assert not re.search(b"(?i)zanzibar|quokka", first.lineage_export(profile=profile).data), profile
    into = {target[1]: source[1] for source, target in edges(passed_on(first, "openlineage", tmp_path))}
    assert into[into["b"]] == "a"
