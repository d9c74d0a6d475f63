"""A slice of the fault-injection benchmark, and checks on its own parts."""

import random

import pytest

from tests.faults.faults import Fault
from tests.faults.generator import generate
from tests.faults.oracle import Truth, rows_of, truth_of
from tests.faults.scoring import endings, exact, false_alarm, innocents, report
from tests.faults.tables import NEWER, Column, Table, affected
from tests.faults.trials import KINDS, SHARED, Trial, run_trial
from tests.faults.warehouse import Warehouse

SEEDS = {kind.name: seed for seed, kind in enumerate(KINDS)}
PIPELINES = [6, 10]
"""The first has harmless days, and the second an edit and pairs of faults."""


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_the_trials_of_a_pipeline_end_right(pipeline, tmp_path):
    seeds = range(pipeline * SHARED, (pipeline + 1) * SHARED)
    trials = [run_trial(seed, tmp_path / str(seed)) for seed in seeds]
    assert all(all(trial.truth.effective) for trial in trials)
    assert not any(map(endings, trials)), report(trials)


def test_pipelines_are_large_deep_and_varied():
    for seed in range(100):
        tables = generate(random.Random(seed))
        models = [table for table in tables if table.query]
        assert {table.unique for table in tables if table.growing} == {"id", None}
        left, right = models[-1].parents
        assert 15 <= len(models) <= 30
        assert max(model.depth for model in models) >= 4
        assert all(any(getattr(model, trait) for model in models) for trait in ("view", "newer", "tied"))
        assert any("current_date" in model.query for model in models)
        assert left.ancestors & right.ancestors


def test_a_change_stays_within_the_columns_that_the_generator_says_it_can_reach(tmp_path):
    rng = random.Random(1)
    with Warehouse(tmp_path, generate(rng), rng) as house:
        tied = {table.name for table in house.models if table.tied}
        untied = [table for table in house.tables if tied.isdisjoint({table.name, *table.ancestors})]

        def contents(*faults):
            with house.supposing(faults):
                return {(t.name, c.name): rows_of(house, t.name, [c]) for t in untied for c in t.columns}

        house.create()
        source, before = house.sources[0], contents()
        for name in (column.name for column in source.of("int", "float")):
            after = contents(Fault(source, {name}, f"UPDATE {source.name} SET {name} = {name} + 1"))
            changed = {key for key, values in after.items() if values != before[key]}
            assert {(source.name, name)} <= changed <= affected(house.tables, source, {name})


def test_the_oracle_knows_what_changed_data_and_who_missed_a_row(tmp_path):
    columns = [Column("id", "id"), Column("day", "date")]
    raw = Table("raw_0", columns, 20, "id", growing=True)
    copy = Table("copy", columns, 20, query="SELECT id, day FROM raw_0", parents=(raw,))
    newer = "WHERE day > (SELECT max(day) FROM {this})"
    added = Table("added", columns, 20, query=f"FROM raw_0 {NEWER}", parents=(raw,), newer=newer)
    with Warehouse(tmp_path, [raw, copy, added], random.Random(1)) as house:
        house.create()
        house.run()
        house.next_day()
        old_row = "INSERT INTO raw_0 VALUES (99, DATE '2024-03-01')"
        narrowed, emptied = Fault(copy, set(), query=f"{copy.query} WHERE id < 50"), "DELETE FROM copy"
        assert truth_of(house, [Fault(raw, set(), old_row, late=True)]) == Truth({"added"}, (True,))
        assert truth_of(house, [narrowed]) == Truth(set(), (False,))
        assert truth_of(house, [Fault(copy, set(), emptied, "before")]) == Truth(set(), (False,))
        assert truth_of(house, [Fault(copy, set(), emptied, "after")]) == Truth({"copy"}, (True,))
        both = truth_of(house, [Fault(raw, set(), old_row), narrowed])
        assert both == Truth({"raw_0", "copy"}, (True, True), {"added"})


def test_scoring_forgives_nothing():
    sure, possible = ("ENTRY_POINT", "SOURCE_CHANGED"), ("POSSIBLE_ENTRY_POINT", "STATEFUL")
    missed = ("ENTRY_POINT", "ROWS_MISSED")

    def trial(**findings):
        return Trial(SEEDS["edited_cell"], Truth({"a"}, (True,), {"c"}), findings, 1)

    assert exact(trial(a=sure, b=("DOWNSTREAM",), c=missed))
    assert not exact(trial(a=possible))
    assert not exact(trial(a=sure, b=possible))
    assert innocents(trial(a=sure, b=missed, c=sure)) == {"b", "c"}
    assert endings(trial(a=possible)) == [("missed as POSSIBLE_ENTRY_POINT STATEFUL", "a")]
    assert false_alarm(Trial(SEEDS["refactor"], Truth(), {}, 3))
