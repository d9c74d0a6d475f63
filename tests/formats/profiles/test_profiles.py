import html
import json
import re
import sys
from datetime import datetime

import pytest
import rdflib
from jsonschema import Draft202012Validator, FormatChecker
from referencing import Registry, Resource

from pipewhy_arrow import Workspace
from pipewhy_arrow.formats.profiles import NAMES, profile_named
from tests.formats.profiles.exports import (
    AWKWARD,
    PROV_FORMS,
    awkward,
    between,
    events,
    prov_edges,
    stated,
    text,
    triples,
)
from tests.pipelines import Pipeline, scanned_shop, shop

TEXT_PROFILES = [name for name in NAMES if name != "arrow"]
SPELLED_OUT = {name.replace("\n", r"\n").replace("\r", r"\r").replace("\t", r"\t") for name in AWKWARD}


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return awkward(tmp_path_factory.mktemp("odd"))


@pytest.fixture(scope="module")
def classified(tmp_path_factory):
    rule = '[[governance.classifications]]\nname = "c"\nlevel = "confidential"\nsubjects = "zanzibar"\n'
    pipeline = shop(tmp_path_factory.mktemp("classified"), rule)
    pipeline.write(zanzibar="SELECT amount AS quokka FROM staged", last="SELECT quokka AS q FROM zanzibar")
    pipeline.build()
    pipeline.scan()
    pipeline.workspace.lineage_assert("raw", "zanzibar", activity="load_zanzibar_daily", agents=["wombat"])
    return pipeline.workspace


def test_events_and_their_facets_pass_the_published_schemas(corpus, odd, classified, tmp_path):
    schemas = [json.loads(p.read_text()) for p in (corpus / "openlineage-spec/current").rglob("*.json")]
    registry = Registry().with_resources((each["$id"], Resource.from_contents(each)) for each in schemas)

    def check(value, url):
        Draft202012Validator({"$ref": url}, registry=registry, format_checker=FormatChecker()).validate(value)

    aliased = stated(tmp_path, [between("a", "b"), between("c", "d", source_column="k", mode="indirect")])
    aliased.lineage_stitch("b", "c", reason="One table")
    facets = set()
    for event in events(odd) + events(classified) + events(aliased):
        check(event, event["schemaURL"])
        check(event, event["schemaURL"].partition("#")[0])
        assert datetime.fromisoformat(event["eventTime"]).tzinfo
        for owner in [event.get("job", {}), event.get("dataset", {}), *event.get("outputs", [])]:
            for name, facet in owner.get("facets", {}).items():
                check(facet, facet["_schemaURL"])
                facets.add(name)
    assert {"columnLineage", "symlinks", "pipewhy_withheld"} <= facets


def test_events_state_no_run_and_no_edge_that_the_ledger_lacks(tmp_path):
    rows = [between(a, b, activity="one job") for a, b in ("ax", "by", "yy", "gx")]
    workspace = stated(tmp_path, [*rows, between("c", "x", source_column="k", target_column="k")])
    # Of the edge from c, only that between the columns is left.
    wrong = "SELECT assertion_id FROM assertions WHERE source_name IN ('c', 'g') AND source_column IS NULL"
    for id_ in workspace.sql(wrong).batch["assertion_id"].to_pylist():
        workspace.lineage_retract(id_, reason="Wrong")
    found = events(workspace)
    pairs = {i["name"] + o["name"] for e in found for i in e.get("inputs", []) for o in e["outputs"]}
    assert pairs == {"ax", "by", "yy"}
    assert not any("run" in event or "eventType" in event for event in found)


def test_two_workspaces_do_not_share_a_scanned_table(classified, tmp_path):
    other = scanned_shop(tmp_path)
    ours, again, theirs = (
        {output["namespace"] for event in events(workspace) for output in event.get("outputs", [])}
        for workspace in (classified, classified, other.workspace)
    )
    assert ours == again
    assert len(theirs) == 1
    assert not ours & theirs


def test_openlineage_keeps_awkward_names(odd):
    (event,) = (event for event in events(odd) if "job" in event)
    fields = event["outputs"][0]["facets"]["columnLineage"]["fields"]
    assert [each["name"] for each in event["inputs"]] == AWKWARD
    assert [(name, each["inputFields"][0]["field"]) for name, each in fields.items()] == [
        (name, name) for name in AWKWARD
    ]


@pytest.mark.parametrize("profile", PROV_FORMS)
def test_the_prov_package_reads_awkward_names(odd, profile):
    expected = {(name, "sink") for name in AWKWARD} | {(f"{n}.{n}", f"sink.{n}") for n in AWKWARD}
    assert prov_edges(odd, profile) == expected


def test_a_narrative_tells_the_inputs_that_the_catalog_links(odd, classified):
    for workspace, count in ((odd, len(AWKWARD) + 1), (classified, 6)):
        graph = triples(workspace, "dcat")
        titles = {
            each: str(graph.value(each, rdflib.DCTERMS.title))
            for each in graph.subjects(rdflib.RDF.type, rdflib.DCAT.Dataset)
        }
        assert len(titles) == count
        for dataset in titles:
            told = str(graph.value(graph.value(dataset, rdflib.DCTERMS.provenance), rdflib.RDFS.label))
            inputs = {other for other, title in titles.items() if f" {title} (" in told}
            assert inputs == set(graph.objects(dataset, rdflib.PROV.wasDerivedFrom))
    assert len(set(graph.subject_objects(rdflib.PROV.wasDerivedFrom))) == 6


def test_mermaid_labels_hold_no_syntax(odd):
    lines = [line.strip() for line in text(odd, "mermaid").splitlines()[1:] if "%% " not in line]
    labels = [re.fullmatch(r'n\d+\["((?:[\w .-]|#\d+;)*)"\]', line) for line in lines if " --> " not in line]
    assert {html.unescape(label[1].replace("#", "&#")) for label in labels} == SPELLED_OUT | {"sink"}
    assert len(lines) == 2 * len(AWKWARD) + 1


def test_dot_labels_hold_no_syntax(odd):
    labels = re.findall(r'^  n\d+ \[label="((?:[^"\\\n]|\\["\\])*)"\];$', text(odd, "dot"), re.MULTILINE)
    assert {html.unescape(re.sub(r"\\(.)", r"\1", label)) for label in labels} == SPELLED_OUT | {"sink"}


@pytest.mark.parametrize("profile", TEXT_PROFILES)
def test_what_is_withheld_is_marked_and_in_none_of_the_text(classified, profile):
    whole, shown = (text(classified, profile, redaction=level) for level in ("confidential", "public"))
    assert ("zanzibar" in whole, "withheld-" in whole) == (True, False)
    assert not re.search("zanzibar|quokka|wombat", shown)
    assert "withheld-" in shown


def test_a_withheld_dataset_keeps_its_place_on_the_path(classified):
    edges = prov_edges(classified, "prov-json")
    (hidden,) = (source for source, target in edges if target == "shop.main.last")
    assert ("shop.main.staged", hidden) in edges


@pytest.mark.parametrize("profile", TEXT_PROFILES)
def test_a_payload_carries_its_digest_its_scope_and_what_it_lost(classified, profile):
    exported = classified.lineage_export("totals", profile=profile)
    heading, data = exported.metadata.context, exported.data.decode()
    assert all(part in data for part in (heading["content_digest"], "beyond the scope", *heading["lost"]))
    assert "shop.main.last" not in data
    crosswalk = profile_named(profile).crosswalk
    mapped = {row["element"] for row in heading["crosswalk"]["mappings"] if row["term"]}
    assert mapped == {*crosswalk.lossless, *crosswalk.lossy}


@pytest.mark.parametrize("profile", TEXT_PROFILES)
def test_an_empty_ledger_is_exported(tmp_path, profile):
    result = Pipeline(tmp_path).run("lineage", "export", "--profile", profile)
    assert (result.exit_code, "had nothing" in result.stderr) == (0, True)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "pipewhy_arrow.formats.profiles.dcat", raising=False)
    monkeypatch.setitem(sys.modules, "rdflib", None)
    result = Pipeline(tmp_path).run("lineage", "export", "--profile", "dcat")
    assert 'pip install ".[prov]"' in result.stderr
    assert not Workspace(tmp_path).root.joinpath(".pipewhy").exists()
