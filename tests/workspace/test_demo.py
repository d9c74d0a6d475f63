"""What the demo narrates is what its store shows."""

import shlex

import duckdb

from pipewhy_arrow import Workspace
from pipewhy_arrow.workspace import demo
from tests.pipelines import demo_copy, the_demo


def rows(shop, sql):
    return [tuple(row.values()) for row in shop.sql(sql).batch.to_pylist()]


def test_each_good_day_grew_and_raised_no_alarm_with_no_expectation(tmp_path):
    shop = demo_copy(tmp_path)
    assert "expect" not in (tmp_path / "pipewhy.toml").read_text()
    assert shop.snapshots().batch["label"].to_pylist() == [None] * 13 + ["good", "bad"]
    sizes = [shop.sql("SELECT count(*) FROM raw_payments", at=n).batch[0][0].as_py() for n in (1, 7, 14, 15)]
    assert sizes == sorted(set(sizes))
    assert rows(shop, "SELECT incident_id, snapshot FROM incident_events") == [(1, 15)]
    assert {row["role"] for row in shop.why(after="good").batch.to_pylist()} == {"EXPECTED"}


def test_an_alarm_on_a_good_day_would_be_told(tmp_path, monkeypatch):
    run, days = demo._run_pipeline, iter([(), ("UPDATE raw_customers SET region = '' WHERE id = 1",), (), ()])
    monkeypatch.setattr(demo, "_GOOD_DAYS", 3)
    monkeypatch.setattr(demo, "_run_pipeline", lambda root, *_: run(root, *next(days)))
    steps = []
    Workspace(tmp_path).demo(narrate=steps.append)
    assert "raw_customers.region" in steps[1]
    assert "no alarm" not in steps[1]


def test_it_explains_the_number_that_why_suggests_and_the_figure_is_the_tables():
    folder, result = the_demo()
    suggested = result.stdout.split("Next: ")[1].splitlines()[0]
    assert f"$ {suggested}\n" in result.stderr
    with duckdb.connect(f"{folder.name}/shop.duckdb", read_only=True) as shop:
        query = f"SELECT sum(amount) // 100 FROM raw_payments WHERE {shlex.split(suggested)[-1]}"
        [(revenue,)] = shop.execute(query).fetchall()
    assert f"to {revenue:,} (+{revenue:,}) in scan 15, the run for 2026-03-16" in result.stderr
