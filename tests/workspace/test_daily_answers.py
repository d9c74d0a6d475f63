"""What ``why`` prints day after day, for a source with long IDs whose rows change state."""

import shutil
from datetime import date, timedelta

import pytest

from pipewhy_arrow.findings import table
from tests.pipelines import Pipeline

FIRST, TODAY = date(2026, 3, 2), 9
INCIDENTS = '[incidents]\nrecurrence_window = "24h"\nclock_domain = "utc"\n'
NUMBERED = "SELECT *, row_number() OVER (PARTITION BY day ORDER BY day) AS place FROM orders"
DAILY = "SELECT day, count(*) AS orders, sum(cents) / 100 AS dollars FROM numbered GROUP BY day"


def load(number, divisor=1):
    return f"""UPDATE orders SET status = 'done' WHERE status = 'open';
        INSERT INTO orders SELECT md5('o' || n)::UUID::TEXT, md5('c' || n)::UUID::TEXT,
            md5('s' || n)::UUID::TEXT, DATE '{FIRST}' + {number}, 'open', n % 2 = 0,
            (1000 + hash(n) % 900) // {divisor}
        FROM range({number * 100}, {number * 100 + 80}) AS t(n)"""


def day(pipeline, number, sql=None):
    pipeline.execute(sql or load(number))
    pipeline.build()
    pipeline.execute(f"CREATE OR REPLACE TABLE numbered AS {NUMBERED.replace('BY day)', 'BY hash(id))')}")
    pipeline.workspace.scan(nominal_time=FIRST + timedelta(number))
    return str(pipeline.workspace.why())


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    pipeline = Pipeline(tmp_path_factory.mktemp("daily"), INCIDENTS)
    pipeline.execute(
        "CREATE TABLE orders (id TEXT PRIMARY KEY, customer TEXT, store TEXT, day DATE, status TEXT,"
        " gift BOOLEAN, cents INT)"
    )
    pipeline.write(numbered=NUMBERED, kept="SELECT * FROM orders", daily=DAILY)
    return pipeline, [day(pipeline, number) for number in range(TODAY)]


@pytest.fixture
def pipeline(settled, tmp_path):
    root = settled[0].root
    shutil.copytree(root, tmp_path / "kept")
    yield settled[0]
    shutil.rmtree(root)
    shutil.move(tmp_path / "kept", root)


def days_with(words, answers):
    return [number for number, text in enumerate(answers) if words in text]


def test_the_first_alarms_say_how_a_routine_is_learned(settled):
    assert days_with("1 entry point", settled[1]) == days_with("if this is normal", settled[1]) == [1, 2, 3]


def test_ties_are_named_once(settled):
    assert days_with("depends on row order", settled[1]) == [1]


def test_uncounted_rows_are_a_limit_only_below_an_entry_point(pipeline, monkeypatch):
    monkeypatch.setattr(table, "MOST_DIFFED_ROWS", 0)
    assert "not counted" not in day(pipeline, TODAY)
    assert "not counted" in " ".join(day(pipeline, TODAY + 1, load(TODAY + 1, 100)).split())


def test_an_unusual_load_shows_its_column_and_not_the_state_that_all_new_rows_have(pipeline):
    answer = day(pipeline, TODAY, load(TODAY, 100))
    for text in (answer, str(pipeline.workspace.explain("kept.cents"))):
        rows = [line.partition("added  id=")[2] for line in text.splitlines() if "added  id=" in line]
        assert len(rows) == 3
        assert all(" cents=1" in row and len(row) < 110 for row in rows)
        assert "status = 'open'" not in text
    assert "if this is normal" not in answer


def test_the_effect_of_an_unusual_column_is_not_a_count_of_its_rows(pipeline):
    day(pipeline, TODAY, load(TODAY, 100))
    [effects] = filter(None, pipeline.workspace.why().batch["effects"].to_pylist())
    assert {each.split()[0] for each in effects} == {"daily.dollars", "kept.cents"}


def test_a_quiet_day_says_what_to_do_with_an_open_incident(pipeline):
    day(pipeline, TODAY, load(TODAY, 100))
    assert "Next: pipewhy incidents show 2" in day(pipeline, TODAY + 1)
    repair = "; UPDATE orders SET cents = cents * 100 WHERE cents < 100"
    assert "Next: pipewhy incidents resolve 2" in day(pipeline, TODAY + 2, load(TODAY + 2) + repair)


def test_a_missing_load_and_the_next_one(pipeline):
    answer = day(pipeline, TODAY, "SELECT 1")
    assert "not refreshed" in answer
    assert "Too little was kept" not in answer
    assert "incident 2 in orders (resumed)" in day(pipeline, TODAY + 1)
    day(pipeline, TODAY + 2)
    assert pipeline.run("incidents", "show", "2").output.count("it is refreshed again") == 1


def test_a_load_after_a_missing_one_does_not_clear_an_earlier_fault(pipeline):
    day(pipeline, TODAY, load(TODAY, 100))
    day(pipeline, TODAY + 1, "SELECT 1")
    assert f"incident 2 in orders (scan {TODAY + 2})" in day(pipeline, TODAY + 2)


def test_rows_that_an_edit_loses_are_not_listed_by_column(pipeline):
    pipeline.write(kept="SELECT * FROM orders WHERE gift")
    answer = day(pipeline, TODAY)
    assert "400 rows lost" in answer
    assert "  columns  " not in answer
