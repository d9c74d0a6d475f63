"""Data or code, on days when the source grows."""

import pytest

from tests.pipelines import RECORDING
from tests.replay.growing import ANYTHING, DAILY, STAGED, Growing

FOLLOWS = "EXPECTED UPSTREAM_CHANGED"
DOWNSTREAM = "DOWNSTREAM UPSTREAM_CHANGED"
BY_HAND = "UPDATE daily SET revenue = 7 WHERE day = '2026-03-01'"


@pytest.fixture
def shop(tmp_path):
    return Growing(tmp_path)


def counts(row):
    return row["rows_added"], row["rows_removed"], row["rows_modified"]


def test_growth_is_expected_because_it_was_reproduced(shop):
    found = shop.day().findings()
    assert shop.verdicts() == {"staged": FOLLOWS, "daily": FOLLOWS}
    assert [(found[name]["basis"], found[name]["replay"]) for name in ("raw", "daily")] == [
        ("CONFIG", None),
        ("REPLAY", "REPRODUCED"),
    ]
    assert shop.query("SELECT count(*) FROM replays WHERE status = 'REPRODUCED'") == [(2,)]


def test_a_write_by_hand_is_shown_without_the_new_rows(shop):
    daily = shop.day(BY_HAND).findings()["daily"]
    assert shop.alarms() == {"daily": "ENTRY_POINT NOT_REPRODUCED"}
    assert (daily["columns"], counts(daily)) == (["revenue"], (0, 0, 1))
    assert daily["samples"] == ["day=2026-03-01  revenue 126 -> 7"]


@pytest.mark.parametrize(
    "write", ["DELETE FROM daily", "INSERT INTO daily SELECT * FROM daily", "ALTER TABLE daily DROP n"]
)
def test_growth_excuses_no_write(shop, write):
    assert shop.day(write).alarms()["daily"].startswith("ENTRY_POINT NOT_REPRODUCED")


def test_a_write_that_lasts_is_one_finding_and_a_second_is_another(tmp_path):
    shop = Growing(tmp_path).day(BY_HAND)
    assert shop.alarms() == {"daily": "ENTRY_POINT NOT_REPRODUCED"}
    assert shop.day(BY_HAND).alarms() == {}
    daily = shop.day(f"{BY_HAND}; UPDATE daily SET n = 0 WHERE day = '2026-03-02'").findings()["daily"]
    assert (daily["role"], daily["samples"]) == ("ENTRY_POINT", ["day=2026-03-02  n 9 -> 0"])


def test_an_edit_has_just_the_rows_that_it_changed(shop):
    staged = shop.day(staged=f"{STAGED} AND id <> 104").findings()["staged"]
    assert shop.verdicts() == {"staged": "ENTRY_POINT LOGIC_CHANGED", "daily": DOWNSTREAM}
    assert (staged["basis"], counts(staged)) == ("REPLAY", (0, 1, 0))


@pytest.mark.parametrize(
    "sql",
    [
        "WITH s AS (FROM staged) SELECT day, sum(amount)::BIGINT AS revenue, count(1) AS n FROM s GROUP BY 1",
        DAILY.replace(" FROM", ", max(amount) AS most FROM"),
    ],
    ids=["refactor", "new column"],
)
def test_a_harmless_edit_is_shown_with_no_alarm(shop, sql):
    role = shop.day(daily=sql).verdicts()["daily"]
    assert role.startswith("EXPECTED") and "HARMLESS_EDIT" in role
    assert shop.run("why").exit_code == 0


def test_a_dropped_column_is_not_harmless(shop):
    shop.day(daily=DAILY.replace(", count(*) AS n", ""))
    assert shop.alarms() == {"daily": "ENTRY_POINT LOGIC_CHANGED SCHEMA_CHANGED"}


def test_a_number_that_becomes_text_is_blamed_where_it_does(tmp_path):
    shop = Growing(tmp_path, m="SELECT id, amount FROM raw", copy="SELECT * FROM m")
    assert shop.day("ALTER TABLE copy ALTER amount TYPE TEXT").alarms() == {
        "copy": "ENTRY_POINT NOT_REPRODUCED SCHEMA_CHANGED"
    }
    assert shop.day().alarms() == {}
    shop.day(m="SELECT id, amount::TEXT AS amount FROM raw")
    assert shop.alarms() == {"m": "ENTRY_POINT LOGIC_CHANGED SCHEMA_CHANGED"}


def test_a_column_renamed_through_two_models_blames_the_first(shop):
    shop.day(
        staged=STAGED.replace("amount FROM", "amount AS paid FROM"), daily=DAILY.replace("amount", "paid")
    )
    assert list(shop.alarms()) == ["staged"]


def test_two_faults_on_one_path_are_both_named(shop):
    shop.day(BY_HAND, staged=STAGED.replace("amount FROM", "amount * 2 AS amount FROM"))
    assert shop.alarms() == {"staged": "ENTRY_POINT LOGIC_CHANGED", "daily": "ENTRY_POINT NOT_REPRODUCED"}


def test_a_model_that_was_not_rebuilt_is_stale_and_then_catches_up(shop):
    shop.load()
    shop.build("staged")
    shop.scan()
    assert shop.checked() == {"staged": "REPRODUCED", "daily": "STALE STALE"}
    assert "NOT_REPRODUCED" not in shop.verdicts().get("daily", "")
    shop.build()
    shop.scan()
    assert shop.alarms() == {}


def test_an_edit_that_is_scanned_before_it_is_run_enters_when_it_is(shop):
    shop.write(daily=DAILY.replace("sum(amount)", "sum(amount * 10)"))
    shop.scan()
    assert shop.alarms() == {}
    assert shop.day().alarms() == {"daily": "ENTRY_POINT LOGIC_CHANGED"}


def test_a_table_that_was_never_reproduced_is_not_blamed(tmp_path):
    shop = Growing(tmp_path)
    shop.write(other="SELECT id FROM raw")
    for _ in range(2):
        shop.day("INSERT INTO other VALUES (-1)")
    other = shop.findings()["other"]
    assert (other["role"], other["basis"]) == ("UNVERIFIED", "NONE")
    assert "never reproduced" in other["detail"]


def test_a_range_keeps_a_source_incident_and_does_not_blame_a_refactor(tmp_path):
    shop = Growing(tmp_path, RECORDING + ANYTHING.replace("any", "append")).day()
    shop.day(daily=DAILY.replace("GROUP BY day", "WHERE true GROUP BY ALL"))
    shop.execute("UPDATE raw SET amount = amount * 10 WHERE day = '2026-03-03'")
    assert list(shop.day().alarms()) == ["raw"]
    assert list(shop.alarms(before=1)) == ["raw"]
    shop.execute("UPDATE raw SET amount = amount / 10 WHERE day = '2026-03-03'")
    assert shop.day().alarms(before=1) == {}


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ("[replay]\nenabled = false\n", "turned off"),
        ('[workspace]\nretain = "fingerprint"\n', "not retained"),
    ],
)
def test_what_was_not_checked_is_not_called_expected(tmp_path, config, reason):
    shop = Growing(tmp_path, config + ANYTHING).day()
    daily = shop.findings()["daily"]
    assert (daily["role"], daily["basis"]) == ("UNVERIFIED", "NONE") and reason in daily["detail"]
    assert "2 changes unverified" in shop.run("why").stdout.splitlines()[0]
    assert [shop.run("why", *more).exit_code for more in ([], ["--fail-on", "unverified"])] == [0, 3]


def test_check_models_needs_one_scan(tmp_path):
    shop = Growing(tmp_path)
    assert shop.checked() == {"staged": "REPRODUCED", "daily": "REPRODUCED"}
    assert shop.run("check", "--models").exit_code == 0


def test_check_models_shows_the_rows_that_differ(shop):
    result = shop.day(BY_HAND).run("check", "--models")
    assert result.exit_code == 1 and "revenue 126 -> 7" in result.stdout
    assert "in revenue; 1 row differs" in result.stdout
    assert shop.checked()["daily"] == "NOT_REPRODUCED NOT_REPRODUCED"
