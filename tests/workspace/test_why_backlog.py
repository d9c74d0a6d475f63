"""``why`` examines each scan that no ``why`` has, so that another scan never hides a fault."""

import sqlite3
from contextlib import closing

import pytest

from pipewhy_arrow.history import backlog
from tests.pipelines import RECORDING, built_once, roles_of, scanned_shop

BREAK, REPAIR = "UPDATE raw SET amount = -1 WHERE id = 1", "UPDATE raw SET amount = 10 WHERE id = 1"
BROKEN = "ENTRY_POINT SOURCE_CHANGED"


def load(shop, sql):
    shop.execute(sql)
    shop.build()
    shop.scan()


def hidden_fault(root, config=RECORDING):
    """``raw`` broke in scan 2, and scan 3 is a retry."""

    def build(root):
        shop = scanned_shop(root, config)
        load(shop, BREAK)
        shop.scan()
        return shop

    return built_once(root, ("hidden fault", config), build)


def roles(answer):
    return roles_of(answer.batch.to_pylist())


def said(answer, code):
    return [each.message for each in answer.limitations if each.code == code]


def incidents(shop):
    return [
        (row["first_snapshot"], row["occurrence_count"])
        for row in shop.workspace.incidents().batch.to_pylist()
    ]


@pytest.mark.parametrize("config", [RECORDING, ""])
def test_a_fault_before_a_retry_is_reported_until_the_next_scan(tmp_path, config):
    shop = hidden_fault(tmp_path, config)
    first, again = shop.run("why"), shop.run("why")
    assert (first.exit_code, again.exit_code, again.output) == (1, 1, first.output)
    assert "1 entry point between scan 1 and scan 2" in first.output
    assert 'pipewhy explain totals.total --where "shop = 1" --after 2' in first.output
    assert incidents(shop) == [(2, 1)] * bool(config)
    shop.scan()
    assert shop.workspace.why().exit_code == 0
    assert shop.workspace.verify().exit_code == 0


def test_over_a_range_an_entry_point_has_only_its_own_incident_and_scan(tmp_path):
    shop = scanned_shop(tmp_path, RECORDING)
    load(shop, "INSERT INTO raw VALUES (9, 0, 90)")
    load(shop, BREAK)
    shop.write(totals="SELECT shop, sum(amount) + 1 AS total FROM staged GROUP BY shop")
    load(shop, "SELECT 1")
    unrecorded = " ".join(str(shop.workspace.why(before=1)).split())
    assert (unrecorded.count("first changed in scan 2"), "first seen" in unrecorded) == (2, False)
    shop.workspace.why()
    answer = shop.workspace.why(before=1)
    entered = {r["short_name"]: r["incident_id"] for r in answer.batch.to_pylist() if "ENTRY" in r["role"]}
    assert entered == {"raw": 1, "totals": 2}
    text = " ".join(str(answer).split())
    assert "incident 1 first seen in scan 3" in text
    assert "incident 2 first seen in scan 4" in text
    assert not said(answer, "ORDER_UNKNOWN")


def test_faults_of_several_scans_are_one_answer(tmp_path):
    shop = hidden_fault(tmp_path)
    load(shop, "SELECT 1")
    shop.execute("UPDATE counts SET n = 0")
    shop.scan()
    answer = shop.workspace.why()
    rows = {row["short_name"]: row for row in answer.batch.to_pylist()}
    assert len(rows) == len(answer.batch)
    assert roles(answer)["totals"] == "DOWNSTREAM UPSTREAM_CHANGED"
    entered = {
        n: (r["first_seen_snapshot"], r["incident_id"]) for n, r in rows.items() if "ENTRY" in r["role"]
    }
    assert entered == {"raw": (2, 1), "counts": (5, 2)}
    assert answer.metadata.context["new_incidents"] == [1, 2]
    text = shop.run("why").output
    assert "2 entry points between scan 1 and scan 5" in text
    assert "incident 1 (new) in scan 2" in " ".join(text.split())
    assert "incident 2 (new) in scan 5" in " ".join(text.split())
    assert "still open" not in text


@pytest.mark.parametrize(("config", "record"), [(RECORDING, True), (RECORDING, False), ("", True)])
def test_a_fault_that_was_repaired_since_is_reported_with_its_repair(tmp_path, config, record):
    shop = hidden_fault(tmp_path, config)
    load(shop, REPAIR)
    answer = shop.workspace.why(record=record)
    assert (answer.exit_code, answer.metadata.context["after_snapshot"]) == (1, 2)
    assert "Entered: raw in scan 2. Restored: raw in scan 4." in said(answer, "EARLIER_SCANS")[0]
    recorded = bool(config) and record
    assert incidents(shop) == [(2, 1)] * recorded
    assert answer.batch["incident_id"][0].as_py() == (1 if recorded else None)


@pytest.mark.parametrize("look", [{"record": False}, {"node": "totals"}])
def test_a_lesser_why_sees_the_fault_once_and_leaves_it_for_the_whole_one(tmp_path, look):
    shop = hidden_fault(tmp_path)
    assert roles(shop.workspace.why(**look))["raw"] == BROKEN
    shop.scan()
    assert shop.workspace.why(**look).exit_code == 0
    assert roles(shop.workspace.why())["raw"] == BROKEN
    assert incidents(shop) == [(2, 1)]


def test_scans_that_are_named_are_all_that_is_compared(tmp_path):
    shop = hidden_fault(tmp_path)
    assert shop.workspace.why(after=3).exit_code == 0
    assert shop.workspace.why(before=1).exit_code == 1
    assert shop.workspace.why(record=False).exit_code == 1
    assert shop.workspace.why(after=2).exit_code == 1
    assert shop.workspace.why().exit_code == 0


def test_a_node_that_is_younger_than_the_fault_is_clear(tmp_path):
    shop = hidden_fault(tmp_path)
    load(shop, "CREATE TABLE later AS SELECT 1 AS id")
    assert shop.workspace.why("later").exit_code == 0


def test_report_and_export_show_it_and_follow_later_scans(tmp_path):
    shop = hidden_fault(tmp_path)
    assert roles(shop.workspace.report(tmp_path / "why.html"))["raw"] == BROKEN
    assert shop.workspace.export(tmp_path / "bundle").metadata.context["after_snapshot"] == 2
    assert incidents(shop) == []
    shop.scan()
    assert shop.workspace.report(tmp_path / "why.html").metadata.context["after_snapshot"] == 4


def test_past_the_limit_the_answer_is_not_all_clear(tmp_path, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_SCANS", 2)
    shop = hidden_fault(tmp_path)
    shop.scan()
    for answer in (shop.workspace.why(), shop.workspace.why()):
        assert answer.exit_code == 3
        assert "pipewhy why --before 1 --after 2" in said(answer, "SCANS_NOT_EXAMINED")[0]
    shop.scan()
    assert shop.workspace.why().exit_code == 0


def test_an_upgraded_store_starts_after_its_latest_result(tmp_path):
    shop = hidden_fault(tmp_path)
    shop.workspace.why(after=3)
    with closing(sqlite3.connect(tmp_path / ".pipewhy/catalog.sqlite")) as catalog:
        catalog.executescript("DELETE FROM examined")
    shop.execute("UPDATE counts SET n = 0")
    shop.scan()
    shop.scan()
    assert roles(shop.workspace.why()) == {"counts": "ENTRY_POINT UNEXPLAINED"}


def test_gc_keeps_the_scans_that_why_has_yet_to_examine(tmp_path):
    shop = hidden_fault(tmp_path, "")
    shop.workspace.why()
    shop.execute("UPDATE counts SET n = 0")
    for _ in range(3):
        shop.scan()
    shop.workspace.gc(keep_last=1, keep_rows=1)
    row = shop.workspace.why().batch.to_pylist()[0]
    assert (row["short_name"], row["role"], row["rows_removed"]) == ("counts", "ENTRY_POINT", 1)


def test_scans_that_gc_removed_before_any_why_are_not_all_clear(tmp_path):
    shop = scanned_shop(tmp_path, RECORDING)
    shop.execute("UPDATE counts SET n = 0")
    shop.scan()
    shop.scan()
    shop.workspace.gc(keep_last=2)
    answer = shop.workspace.why()
    assert (answer.exit_code, len(said(answer, "SCANS_NOT_EXAMINED"))) == (3, 1)
