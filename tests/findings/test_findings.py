import tomllib
from pathlib import Path

import pytest

from tests.pipelines import RECORDING, built_once, roles_of, scanned_shop, shop

FILES = sorted((Path(__file__).parents[2] / "fixtures/findings").glob("*.toml"))
CASES = {name: case for path in FILES for name, case in tomllib.loads(path.read_text()).items()}


def live(pipeline, step):
    pipeline.configure(step.get("config", pipeline.config))
    pipeline.write(**step.get("models", {}))
    pipeline.execute(step.get("sql", "SELECT 1"))
    if step.get("build") != []:
        pipeline.build(*step.get("build", ()))
    pipeline.execute(step.get("then", "SELECT 1"))
    pipeline.scan()


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_case(tmp_path, case):
    setup = case.get("setup", {})

    def first_day(root):
        pipeline = shop(root)
        live(pipeline, setup)
        pipeline.workspace.why()
        return pipeline

    pipeline = built_once(tmp_path, repr(setup), first_day)
    for step in case["days"]:
        live(pipeline, step)
        answer = pipeline.workspace.why()
    assert roles_of(answer.batch.to_pylist()) == case["roles"]
    assert answer.exit_code == case["exit"]
    columns = {row["short_name"]: row["columns"] for row in answer.batch.to_pylist()}
    assert case.get("columns", {}).items() <= columns.items()
    assert set(case.get("limits", ())) <= {limitation.code for limitation in answer.limitations}
    assert pipeline.roles() == case["roles"], "asking again changed the answer"


def test_a_node_keeps_to_the_entry_points_above_it(tmp_path):
    pipeline = scanned_shop(tmp_path)
    pipeline.execute("UPDATE totals SET total = 0; UPDATE counts SET n = 0")
    pipeline.scan()
    assert pipeline.roles("totals") == {"totals": "ENTRY_POINT UNEXPLAINED"}
    assert pipeline.workspace.why("staged").exit_code == 0


def test_changed_columns_and_partitions_are_named(tmp_path):
    pipeline = scanned_shop(tmp_path, '[datasets.raw]\npartition_by = "shop"')
    pipeline.execute("UPDATE raw SET amount = 5 WHERE id = 4; UPDATE raw SET amount = 5 WHERE id = 3")
    pipeline.scan()
    first = pipeline.workspace.why().batch.to_pylist()[0]
    assert (first["dataset"], first["columns"]) == ("shop.main.raw", ["amount"])
    assert first["partitions"] == ["shop=0", "shop=1"]


def test_a_range_of_scans_sees_an_edit_in_its_middle(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan("monday")
    live(pipeline, {"models": {"counts": "SELECT count(*) + 1 AS n FROM staged"}})
    pipeline.scan()
    assert pipeline.roles(after=3) == {}
    assert pipeline.roles(before="monday") == {"counts": "ENTRY_POINT LOGIC_CHANGED"}


def test_an_input_that_changed_and_changed_back_is_not_the_same_input(tmp_path):
    pipeline = scanned_shop(tmp_path)
    live(pipeline, {"sql": "UPDATE raw SET amount = amount + 1"})
    live(pipeline, {"sql": "UPDATE raw SET amount = amount - 1", "build": []})
    assert pipeline.roles(before=1) == {"totals": "DOWNSTREAM DELAYED"}


def test_a_column_keeps_to_the_entry_points_that_reach_it(tmp_path):
    pipeline = shop(tmp_path)
    live(pipeline, {"models": {"wide": "SELECT id, shop, amount FROM staged"}})
    live(pipeline, {"sql": "UPDATE raw SET amount = 5 WHERE id = 4", "then": "UPDATE wide SET shop = 9"})
    assert pipeline.roles("wide.shop") == {"wide": "ENTRY_POINT UNEXPLAINED"}
    assert [name for name, role in pipeline.roles("wide.amount").items() if "ENTRY" in role] == ["raw"]
    assert pipeline.workspace.why("wide.id").exit_code == 0


def test_an_entry_point_shows_its_rows_and_an_edit_its_sql(tmp_path):
    pipeline = scanned_shop(tmp_path)
    edit = {"counts": "SELECT count(*) + 1 AS n FROM staged"}
    live(pipeline, {"sql": "UPDATE raw SET amount = amount * 100 WHERE id IN (4, 5)", "models": edit})
    raw, counts = pipeline.workspace.why().batch.to_pylist()[:2]
    assert (raw["rows_added"], raw["rows_removed"], raw["rows_modified"]) == (0, 0, 2)
    assert (raw["key"], raw["key_origin"]) == (["id"], "inferred")
    assert "multiplied by 100" in raw["pattern"]
    assert "40 -> 4000" in raw["samples"][0]
    assert [line[0] for line in counts["logic_diff"].splitlines() if "count(*)" in line.lower()] == ["-", "+"]


def test_a_range_gives_the_scan_that_first_saw_each_change(tmp_path):
    pipeline = scanned_shop(tmp_path)
    for sql in (
        "SELECT 1",
        "UPDATE totals SET total = 0",
        "UPDATE totals SET total = 1; UPDATE counts SET n = 0",
    ):
        live(pipeline, {"build": [], "then": sql})
    rows = pipeline.workspace.why(before=1).batch.to_pylist()
    assert {row["short_name"]: row["first_seen_snapshot"] for row in rows[:2]} == {"totals": 3, "counts": 4}


def test_growth_is_routine_unless_the_config_expects_the_same(tmp_path):
    pipeline = scanned_shop(tmp_path)
    live(pipeline, {"sql": "INSERT INTO raw VALUES (9, 0, 90)"})
    answer = pipeline.workspace.why()
    pipeline.configure('datasets.raw.expect = "same"')
    assert (answer.exit_code, pipeline.workspace.why().exit_code) == (0, 1)


def test_a_late_rebuild_joins_the_incident_and_an_open_one_can_fail_a_quiet_day(tmp_path):
    pipeline = scanned_shop(tmp_path, RECORDING)
    for step in ({"sql": "UPDATE raw SET amount = 5 WHERE id = 4", "build": []}, {}):
        live(pipeline, step)
        first = pipeline.workspace.why().batch.to_pylist()[0]
    assert (first["short_name"], first["explanations"], first["incident_id"]) == ("totals", ["DELAYED"], 1)
    assert [pipeline.run("why", *more).exit_code for more in ([], ["--fail-on", "open"])] == [0, 1]
    pipeline.run("incidents", "resolve", 1)
    assert pipeline.roles() == {"totals": "DOWNSTREAM DELAYED"}


def test_a_partial_scan_compares_each_dataset_with_its_own_last_read(tmp_path):
    pipeline = scanned_shop(tmp_path)
    pipeline.execute("UPDATE totals SET total = 0")
    pipeline.workspace.scan(select=["counts"])
    assert pipeline.workspace.why().exit_code == 0
    pipeline.scan()
    assert pipeline.roles() == {"totals": "ENTRY_POINT UNEXPLAINED"}


def test_a_range_names_the_incidents_that_its_ends_do_not_show(tmp_path):
    pipeline = scanned_shop(tmp_path, f'datasets.raw.expect = "append"\n{RECORDING}')
    for sql in ("INSERT INTO raw VALUES (9, 0, 1), (10, 0, 1)", "DELETE FROM raw WHERE id = 10"):
        live(pipeline, {"sql": sql})
        pipeline.workspace.why()
    assert pipeline.roles(before=1)["raw"] == "ENTRY_POINT SOURCE_CHANGED"
    for step in (
        {"sql": "UPDATE counts SET n = 0", "build": []},
        {"sql": "INSERT INTO raw VALUES (11, 0, 1)"},
    ):
        live(pipeline, step)
        pipeline.workspace.why()
    assert "recorded incident 2" in " ".join(pipeline.run("why", "--before", 3).stdout.split())


def test_a_column_made_from_an_ignored_one_says_so(tmp_path):
    pipeline = scanned_shop(tmp_path, 'datasets.raw.ignore_columns = ["amount"]')
    live(pipeline, {"sql": "UPDATE raw SET amount = 1"})
    first = pipeline.workspace.why().batch.to_pylist()[0]
    assert (first["short_name"], first["detail"]) == ("staged", "it reads an ignored column of raw")
