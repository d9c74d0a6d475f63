"""The effects in ``why``, when a source's columns change along with one of its values."""

import pytest

from tests.pipelines import Pipeline

SUM = "SELECT day, sum(amount)::BIGINT AS s FROM raw GROUP BY day"
BY_PLACE = "SELECT day, sum(x)::BIGINT AS s FROM raw AS t(id, day, x) GROUP BY day"
BY_PATTERN = "SELECT day, sum(list_sum([*COLUMNS('^(amount|fee)')]))::BIGINT AS s FROM raw GROUP BY day"
LOAD = "INSERT INTO raw SELECT i, DATE '2026-03-01' + (i // 9)::INT, i, 1 FROM range({}, {}) AS t(i)"
OWN = ["m.s +97 on 2026-03-01"]


@pytest.mark.parametrize(
    ("model", "alter", "grows", "effects"),
    [
        (SUM, "RENAME amount TO AMOUNT", False, OWN),
        (SUM, "RENAME amount TO AMOUNT", True, []),
        (SUM, "ALTER amount TYPE DOUBLE", True, []),
        (SUM, "RENAME fee TO FEE", True, OWN),
        (SUM, "DROP fee", True, OWN),
        (SUM, "ADD tax INT DEFAULT 2", True, OWN),
        (BY_PLACE, "RENAME amount TO total", False, OWN),
        (BY_PATTERN, "DROP fee", False, ["m.s +88 on 2026-03-01 (1 other row also moved)"]),
        (BY_PATTERN, "ADD fee_2 INT DEFAULT 2", False, []),
    ],
)
def test_an_effect_is_the_entry_points_own_or_is_not_given(model, alter, grows, effects, tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE raw (id INT PRIMARY KEY, day DATE, amount INT, fee INT)")
    pipeline.execute(LOAD.format(0, 18))
    pipeline.write(m=model)
    pipeline.build()
    pipeline.scan()
    pipeline.execute(LOAD.format(18, 27 if grows else 18))
    pipeline.execute(f"UPDATE raw SET amount = 100 WHERE id = 3; ALTER TABLE raw {alter}")
    pipeline.build()
    pipeline.scan()
    [entry] = [row for row in pipeline.workspace.why().batch.to_pylist() if row["role"] == "ENTRY_POINT"]
    assert (entry["short_name"], entry["effects"]) == ("raw", effects)


def test_an_effect_is_found_above_a_last_table_that_changed_for_another_reason(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE raw (id INT PRIMARY KEY, day DATE, amount INT, fee INT)")
    pipeline.write(m=SUM, n="SELECT count(*) AS days FROM m")
    for load in (LOAD.format(0, 18), f"{LOAD.format(18, 27)}; UPDATE raw SET amount = 100 WHERE id = 3"):
        pipeline.execute(load)
        pipeline.build()
        pipeline.scan()
    [entry] = [row for row in pipeline.workspace.why().batch.to_pylist() if row["role"] == "ENTRY_POINT"]
    assert entry["effects"] == OWN


PLACE = "row_number() OVER (PARTITION BY day ORDER BY fee)"


@pytest.mark.parametrize(
    ("numbered", "effects"),
    [
        (f"SELECT *, {PLACE} AS place FROM raw", ["n.s +97 on 2026-03-01"]),
        (f"SELECT *, 1 AS place FROM raw QUALIFY {PLACE} < 9", []),
        ("SELECT *, 1 AS place FROM raw ORDER BY fee LIMIT 12", []),
    ],
    ids=["in a column", "in a filter", "in a limit"],
)
def test_an_effect_passes_ties_only_where_they_cannot_reach_it(numbered, effects, tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE raw (id INT PRIMARY KEY, day DATE, amount INT, fee INT)")
    sums = "sum(amount)::BIGINT AS s, sum(amount * place)::BIGINT AS by_place"
    pipeline.write(m=numbered, n=f"SELECT day, {sums} FROM m GROUP BY day")
    for load in (LOAD.format(0, 18), "UPDATE raw SET amount = 100 WHERE id = 3"):
        pipeline.execute(load)
        pipeline.build()
        pipeline.execute(f"CREATE OR REPLACE TABLE m AS {numbered.replace('BY fee', 'BY fee, hash(id)')}")
        pipeline.build("n")
        pipeline.scan()
    rows = {row["short_name"]: row for row in pipeline.workspace.why().batch.to_pylist()}
    assert "ORDER_DEPENDENT" in rows["m"]["explanations"]
    assert rows["raw"]["effects"] == effects
