import pytest

from tests.pipelines import Pipeline, scanned_shop
from tests.workspace.stating import limits, state

CONFIG = '[[edges]]\nsource = "raw"\ntarget = "dashboard"\nrelation = "derived"\n'


@pytest.fixture
def pipeline(tmp_path):
    return scanned_shop(tmp_path, CONFIG)


def effects(answer):
    rows = answer.batch.to_pylist()
    return {(row["dataset"].removeprefix("shop.main."), row["column"]): row["effect"] for row in rows}


def test_a_rename_is_stated_with_its_edges_and_rebinding(pipeline):
    answer = pipeline.workspace.impact("raw.amount", rename="cents")
    assert effects(answer) == {
        ("staged", "amount"): "INPUT_RENAMED",
        ("dashboard", None): "MAY_READ_IT",
        ("totals", "total"): "DOWNSTREAM",
    }
    assert {"COVERAGE_UNMEASURED", "COLUMNS_UNRESOLVED", "PERIMETER_UNDECLARED"} <= limits(answer)
    assert pipeline.query("SELECT old_name, new_name FROM rebindings") == [("amount", "cents")]
    assert pipeline.query("""
        SELECT DISTINCT source_column, target_column FROM assertions, impact_statements
        WHERE list_contains(impacted_edge_ids, edge_id) ORDER BY 2""") == [
        ("amount", "amount"),
        ("amount", "total"),
    ]


def test_statements_are_numbered_and_qualified_by_coverage(pipeline):
    assert pipeline.run("lineage", "declare", "perimeter", "all").exit_code == 0
    assert pipeline.run("lineage", "coverage").exit_code == 0
    dropped = pipeline.workspace.impact("staged.shop", drop=True)
    assert effects(dropped)["totals", None] == "INPUT_DROPPED"
    state(pipeline, "totals other")
    retyped = pipeline.workspace.impact("staged.shop", retype="TEXT")
    assert ("COVERAGE_MEASURED" in limits(dropped), "COVERAGE_STALE" in limits(retyped)) == (True, True)
    assert [each.metadata.context["document"][-2:] for each in (dropped, retyped)] == [":1", ":2"]
    assert pipeline.query("""
        SELECT change_type, new_type, kind FROM impact_statements
        JOIN documents ON documents.document_id = coverage_document_id ORDER BY 1""") == [
        ("DROP", None, "coverage-and-reconciliation-report"),
        ("RETYPE", "TEXT", "coverage-and-reconciliation-report"),
    ]


def test_bad_or_no_proposals_issue_nothing(pipeline):
    for arguments, message in [
        (["raw", "--rename", "fresh"], "not a column"),
        (["raw.id", "raw.shop", "--drop"], "one column"),
        (["raw.id", "--drop", "--retype", "INT"], "More than one"),
        (["raw.id", "--rename", "shop"], "already has"),
        (["raw.id", "--rename", ""], "empty"),
    ]:
        result = pipeline.run("impact", *arguments)
        assert (result.exit_code, message in result.stderr) == (2, True)
    assert set(effects(pipeline.workspace.impact("raw.amount")).values()) == {None}
    assert pipeline.query("SELECT * FROM impact_statements") == []


def test_it_needs_no_scan(tmp_path):
    pipeline = Pipeline(tmp_path)
    state(pipeline, "a.x b.y")
    assert effects(pipeline.workspace.impact("a.x", drop=True)) == {("b", "y"): "INPUT_DROPPED"}
