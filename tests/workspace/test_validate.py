import random
from dataclasses import replace

import numpy as np
import pytest

from pipewhy_arrow.history.ledger import edit_ledger, read_ledger
from pipewhy_arrow.ledger.assurance.claims import claims_of
from pipewhy_arrow.ledger.assurance.constraints import RULES
from pipewhy_arrow.ledger.states import transition
from pipewhy_arrow.schema.codes import AssertionState, Level, NodeKind
from pipewhy_arrow.schema.errors import PipeWhyError
from tests.pipelines import Pipeline, shop
from tests.record_model.documents import is_intact
from tests.scan.test_scan_columns import DbtProject
from tests.workspace.stating import day, limits, state

# Each case has its edges, and the places of those that break its rule.
CASES = {
    "one-generation": (
        [("a@1 b@1", {"run": "x"}), ("c@1 b@1", {"run": "y"}), ("a@1 b@2", {"run": "z"}), "d b@1"],
        [0, 1],
    ),
    "one-digest": (
        [
            ("a b@1", {"target_digest": "md5:1"}),
            ("b@1 c", {"source_digest": "md5:2"}),
            ("b@2 c", {"source_digest": "md5:3"}),
        ],
        [0, 1],
    ),
    "one-relation": (
        [("a b", {"relation": "COPY"}), ("a b", {"relation": "TRANSFORM", "rule": "r"}), "a b"],
        [0, 1],
    ),
    "made-before-used": (
        [
            ("a b@1", {"event_at": day(2)}),
            ("b@1 c", {"event_at": day(1)}),
            ("b@1 d", {"event_at": day(2)}),
            "b@1 e",
        ],
        [1],
    ),
    "version-order": (
        [
            ("a@y a@x", {"source_sequence": 2, "target_sequence": 1}),
            ("a@y a@z", {"source_sequence": 2, "target_sequence": 3}),
            ("a@y b@x", {"source_sequence": 2, "target_sequence": 1}),
        ],
        [0],
    ),
    "event-before-observation": ([("a b", {"event_at": day(2), "observed_at": day(1)}), "b c"], [0]),
    "version-cycle": (["a@1 b@1", "b@1 a@1", "b@1 a@2", "c@1 c@1", "d.x@1 d.y@1", "a b", "b a"], [0, 1, 3]),
}
WARNINGS = {"one-relation", "event-before-observation"}


def found(answer):
    return [(row["assertion_id"], row["rule"], row["handling"]) for row in answer.batch.to_pylist()]


def held(pipeline):
    return [
        id_
        for (id_,) in pipeline.query("SELECT assertion_id FROM assertions WHERE state = 'HELD' ORDER BY 1")
    ]


@pytest.mark.parametrize("rule", CASES)
def test_each_rule_marks_only_what_breaks_it(tmp_path, rule):
    pipeline, (edges, places) = Pipeline(tmp_path), CASES[rule]
    ids = state(pipeline, *edges)
    answer, blocks = pipeline.workspace.lineage_validate(), rule not in WARNINGS
    assert found(answer) == [(ids[at], rule, "HELD" if blocks else "NOTED") for at in places]
    assert answer.exit_code == blocks
    assert held(pipeline) == [ids[at] for at in places if blocks]
    assert "REFERENCES_UNCHECKED" in limits(answer)


def test_version_cycles_agree_with_a_search(tmp_path):
    chance, pipeline = random.Random(5), Pipeline(tmp_path)
    versions = [f"{table}@{number}" for table in "abcd" for number in range(6)]
    edges = list(dict.fromkeys((chance.choice(versions), chance.choice(versions)) for _ in range(32)))
    paths = set(edges)
    while more := {(a, d) for a, b in paths for c, d in edges if b == c} - paths:
        paths |= more
    ids = state(pipeline, *map(" ".join, edges))
    expected = [id_ for id_, (a, b) in zip(ids, edges, strict=True) if (b, a) in paths]
    pipeline.workspace.lineage_validate()
    assert 0 < len(expected) < len(ids)
    assert held(pipeline) == expected


def test_a_scanned_pipeline_passes_and_a_lost_table_is_a_warning(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.write(
        counts="CREATE TABLE IF NOT EXISTS counts (n INT); INSERT INTO counts SELECT n FROM counts, raw"
    )
    pipeline.execute("CREATE TABLE alone AS SELECT 1 AS x")
    pipeline.scan()
    pipeline.workspace.scan(select=["raw"])
    assert pipeline.workspace.lineage_validate().metadata.context["outcome"] == "PASS"
    orphans = "SELECT name FROM nodes, validations WHERE list_contains(orphan_ids, artifact_id)"
    assert pipeline.query(orphans) == [("shop.main.alone",)]
    pipeline.execute("DROP TABLE totals")
    pipeline.scan()
    answer = pipeline.workspace.lineage_validate()
    assert ([rule for _, rule, _ in found(answer)], answer.exit_code) == (["unresolved-end"], 0)
    assert pipeline.query("SELECT outcome FROM validations ORDER BY document_id") == [
        ("PASS",),
        ("QUALIFIED",),
    ]
    for (document,) in pipeline.query("SELECT document_id FROM validations"):
        assert is_intact(read_ledger(tmp_path).ledger, document)


def test_an_empty_ledger_passes(tmp_path):
    assert Pipeline(tmp_path).run("lineage", "validate").exit_code == 0


def test_a_hold_leaves_the_graph_until_a_waiver_which_lasts(tmp_path):
    pipeline = Pipeline(tmp_path)
    first, second = state(pipeline, "a@1 b@1", "b@1 a@1")
    for _ in range(2):
        assert pipeline.run("lineage", "validate").exit_code == 1
    cut = pipeline.workspace.trace("a")
    assert (cut.batch.num_rows, "ASSERTIONS_HELD" in limits(cut)) == (0, True)
    assert "ASSERTIONS_HELD" in limits(pipeline.workspace.impact("a"))

    assert pipeline.run("lineage", "waive", first, "--role", "steward", "--reason", "reused").exit_code == 0
    assert pipeline.workspace.trace("a").batch["dataset"].to_pylist() == ["b"]
    assert found(pipeline.workspace.lineage_validate()) == [
        (second, "version-cycle", "HELD"),
        (first, "version-cycle", "WAIVED"),
    ]
    pipeline.workspace.lineage_waive(second, role="steward", reason="reused")
    assert pipeline.workspace.lineage_validate().metadata.context["outcome"] == "QUALIFIED"
    assert held(pipeline) == []
    assert pipeline.query("SELECT role, reason FROM waivers") == [("steward", "reused")] * 2


def test_a_waiver_covers_no_other_rule(tmp_path):
    pipeline = Pipeline(tmp_path)
    (waived,) = state(pipeline, ("a@1 a@1", {"run": "x"}))
    pipeline.workspace.lineage_waive(waived, role="steward", reason="in place")
    state(pipeline, ("b a@1", {"run": "y"}))
    assert (waived, "one-generation", "HELD") in found(pipeline.workspace.lineage_validate())


def test_retracting_one_side_releases_the_other(tmp_path):
    pipeline = Pipeline(tmp_path)
    _, wrong = state(pipeline, "a@1 b@1", "b@1 a@1")
    pipeline.workspace.lineage_validate()
    with edit_ledger(tmp_path) as opened:
        transition(opened.ledger, [wrong], AssertionState.RETRACTED, "me", "wrong")
    context = pipeline.workspace.lineage_validate().metadata.context
    assert (context["outcome"], context["released"], held(pipeline)) == ("PASS", 1, [])


@pytest.mark.parametrize(
    ("ids", "role", "message"),
    [
        ([0, 1], "r", "waiver rule"),
        ([9], "r", "no assertion 9"),
        ([-1], "r", "-1"),
        ([0], " ", "empty"),
        ([], "r", "needs"),
    ],
)
def test_a_bad_waiver_adds_nothing(tmp_path, ids, role, message):
    pipeline = Pipeline(tmp_path)
    state(pipeline, "a@1 a@1", "a b")
    with pytest.raises(PipeWhyError, match=message):
        pipeline.workspace.lineage_waive(*ids, role=role, reason="because")
    assert pipeline.query("SELECT * FROM waivers") == []


def test_a_dbt_project_with_an_ephemeral_model_passes(tmp_path):
    project = DbtProject(tmp_path)
    project.state()
    context = project.workspace.lineage_validate().metadata.context
    assert (context["outcome"], context["evaluated"] > 0) == ("PASS", True)


def test_typing_rules(tmp_path):
    state(Pipeline(tmp_path), "a b", "a.x b.y", "a.x b", "b c")
    claims = claims_of(read_ledger(tmp_path).ledger, np.arange(4))
    marks = {rule.name: rule.broken_by for rule in RULES}
    assert not marks["end-kind"](claims).any()
    swapped = replace(claims, level=np.array([Level.COLUMN, Level.DATASET, Level.COLUMN, Level.DATASET]))
    assert marks["end-kind"](swapped).tolist() == [True, True, False, False]
    kinds = np.append(claims.source.kind[:3], NodeKind.EXPOSURE)
    exposed = replace(claims, source=replace(claims.source, kind=kinds))
    assert marks["exposure-read"](exposed).tolist() == [False, False, False, True]
