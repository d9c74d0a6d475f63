"""``explain`` on small pipelines whose answers can be worked out by hand."""

import shlex

import pyarrow.parquet as pq
import pytest

from tests.explain.trials import run_trial
from tests.pipelines import RECORDING, Pipeline, built_once

MARCH_2 = "day = '2026-03-02'"
SALES = "SELECT o.*, amount * rate AS net FROM staged AS o JOIN stores USING (store) WHERE status = 'paid'"


def load(pipeline, *days):
    """Each day has 20 orders of 100 to 119, in 4 stores. Day 1 is 2 March, with the IDs 100 to 119."""
    for day in days:
        pipeline.execute(
            f"INSERT INTO orders SELECT {day} * 100 + i, DATE '2026-03-01' + {day}, i % 4, 'paid', 100 + i, "
            "'note' FROM range(20) AS t(i)"
        )


def day(pipeline, sql="SELECT 1", *, build=(), **models):
    pipeline.execute(sql)
    pipeline.write(**models)
    pipeline.build(*build)
    pipeline.scan()


def started(root, config=RECORDING, **models):
    pipeline = Pipeline(root, config)
    pipeline.execute(
        "CREATE TABLE orders (id INT PRIMARY KEY, day DATE, store INT, status TEXT, amount INT, note TEXT);"
        "CREATE TABLE stores AS SELECT i::INT AS store, 1 AS rate FROM range(4) AS t(i)"
    )
    load(pipeline, 0, 1, 2, 3)
    standard = {
        "staged": "CREATE OR REPLACE VIEW staged AS SELECT * EXCLUDE (note) FROM main.orders",
        "sales": SALES,
        "daily": "SELECT day, sum(net) AS revenue, count(*) AS n FROM sales GROUP BY day",
    }
    day(pipeline, **standard | models)
    return pipeline


@pytest.fixture
def shop(tmp_path):
    return built_once(tmp_path, "explained shop", started)


def causes(pipeline, node="daily.revenue", where=MARCH_2, **options):
    answer = pipeline.workspace.explain(node, where=where, **options)
    rows, context = answer.batch.to_pylist(), answer.metadata.context
    if context["moved"]:
        change = (context["after_value"] or 0) - (context["before_value"] or 0)
        assert sum(row["effect"] for row in rows) == pytest.approx(change)
    return [(row["kind"], row["short_name"], row["snapshot"], row["effect"], row["rows"]) for row in rows]


def ids(pipeline, node="daily.revenue", where=MARCH_2, **options):
    rows = pipeline.workspace.explain(node, where=where, rows=True, **options).batch.to_pylist()
    return sorted(
        row["key"]["id"] for row in rows if not row["routine"] and row["dataset"].endswith("orders")
    )


def test_from_why_to_the_rows_after_days_have_passed(shop):
    load(shop, 4)
    day(
        shop,
        "UPDATE orders SET amount = amount * 10 WHERE store = 3 AND id < 200;"
        "UPDATE orders SET note = 'x' WHERE id = 100",
    )
    why = shop.run("why").output
    assert "largest effect      daily.revenue +4,995 on 2026-03-01 (1 other row also moved)" in why
    command = shlex.split(why.partition("Next: ")[2].splitlines()[0])
    assert command == ["pipewhy", "explain", "daily.revenue", "--where", "day = '2026-03-01'"]
    load(shop, 5)
    day(shop)

    text = " ".join(shop.run("explain", "daily.revenue", "--where", MARCH_2).output.split())
    assert text.startswith("daily.revenue went from 2,190 to 7,185 (+4,995) in scan 2, on ")
    assert "+4,995 orders 5 rows modified: amount multiplied by 10, all in store = 3 incident 1" in text
    assert "path orders.amount -> staged.amount -> sales.net -> daily.revenue" in text
    assert "Checked: with those 5 rows put back, it is 2,190." in text
    shop.run("explain", "daily.revenue", "--where", MARCH_2, "--rows", "--output", shop.root / "rows.parquet")
    listed = pq.read_table(shop.root / "rows.parquet").to_pylist()
    assert [(row["key"]["id"], row["new"]["amount"]) for row in listed] == [
        (id_, id_ * 10) for id_ in range(103, 120, 4)
    ]

    # The total moves every day, so the scan is the one in which an entry point moved it.
    assert causes(shop, where=None) == [
        ("SOURCE_ROWS", "orders", 2, 9990, 10),
        ("SOURCE_ROWS", "orders", 2, 2190, 20),
    ]
    assert [each[2:4] for each in causes(shop, where=None, before=1)] == [(2, 9990), (3, 2190), (2, 2190)]
    assert causes(shop, "daily", "day = '2026-03-06'") == [("SOURCE_ROWS", "orders", 3, 1, 20)]


def test_causes_that_interact_share_what_they_do_together(shop):
    """Order 100 goes from 100 to 200, and its store's rate to 3. The store's other orders are 440."""
    day(
        shop,
        "UPDATE orders SET amount = 200 WHERE id = 100; UPDATE stores SET rate = 3 WHERE store = 0",
        daily="SELECT day, sum(net) AS revenue, count(*) + 1 AS n FROM sales GROUP BY day",
    )
    assert causes(shop) == [
        ("SOURCE_ROWS", "stores", 2, (2 * 540 + 2 * 640) / 2, 1),
        ("SOURCE_ROWS", "orders", 2, (100 + 300) / 2, 1),
        ("LOGIC", "daily", 2, 0, None),
    ]
    assert causes(shop, "daily", measure="sum(revenue) / sum(n)")[-1][:2] == ("LOGIC", "daily")


def test_a_load_that_is_too_small_is_set_against_earlier_days(shop):
    load(shop, 4)
    day(shop, "UPDATE orders SET amount = 1 WHERE id >= 400")
    assert "daily.revenue +20 on 2026-03-05, against about 2,200 a day" in shop.run("why").output


def test_routine_rows_take_no_share_of_a_fault(shop):
    """The new day's orders come to 2,190, of which store 0 has 540."""
    load(shop, 4)
    day(shop, "UPDATE stores SET rate = 11 WHERE store = 0")
    found = causes(shop, where="day = '2026-03-05'")
    assert [(name, effect) for _, name, _, effect, _ in found] == [("stores", 5400), ("orders", 2190)]


def test_two_faults_that_each_hide_the_other_share_a_new_day(shop):
    load(shop, 4)
    day(shop, "UPDATE stores SET rate = 0", sales=SALES.replace("amount * rate", "amount * rate * 0"))
    found = {name: effect for _, name, _, effect, _ in causes(shop, where="day = '2026-03-05'")}
    assert found == {"orders": 2190, "stores": -1095, "sales": -1095}


def test_routine_rows_that_need_each_other_are_counted_though_an_edit_hides_them(shop):
    load(shop, 4)
    shop.execute("INSERT INTO stores VALUES (4, 1); UPDATE orders SET store = 4 WHERE id = 400")
    day(shop, sales=SALES.replace("amount * rate", "amount * rate * 0"))
    one, every = ({c[1]: c[3:] for c in causes(shop, "sales.net", where)} for where in ("id = 400", None))
    assert (one["orders"], one["stores"], every["orders"]) == ((50, 1), (50, 1), (2190, 20))


def test_a_small_fault_stands_out_from_larger_growth(shop):
    load(shop, 4)
    day(shop, "UPDATE orders SET amount = amount + 7 WHERE id = 101")
    assert [cause[3:] for cause in causes(shop, where=None)] == [(2190, 20), (7, 1)]
    lines = shop.run("explain", "daily.revenue").stdout.splitlines()
    assert lines[1] == "Not routine: +7 of that, from orders."
    assert "Checked: with that row put back, it is 10,950." in lines


def test_a_field_of_a_struct_is_followed(tmp_path):
    pipeline = Pipeline(tmp_path, RECORDING)
    pipeline.execute("CREATE TABLE paid AS SELECT range AS id, {'cents': 5, 'fee': 1} AS price FROM range(9)")
    day(pipeline, total="SELECT sum(price.cents) AS cents FROM paid")
    day(pipeline, "UPDATE paid SET price = {'cents': 50, 'fee': 1} WHERE id = 3")
    assert causes(pipeline, "total.cents", None) == [("SOURCE_ROWS", "paid", 2, 45, 1)]


def test_a_large_source_is_compared_only_where_its_batches_are_not_shared(tmp_path):
    pipeline = Pipeline(tmp_path, RECORDING)
    pipeline.execute("CREATE TABLE paid AS SELECT range AS id, hash(range) % 90 AS cents FROM range(300000)")
    day(pipeline, total="SELECT sum(cents) AS cents FROM paid")
    day(pipeline, "UPDATE paid SET cents = cents + 4 WHERE id IN (70000, 299999)")
    assert causes(pipeline, "total.cents", None) == [("SOURCE_ROWS", "paid", 2, 8, 2)]
    listed = pipeline.workspace.explain("total.cents", rows=True).batch["new"].to_pylist()
    assert [row["id"] for row in listed] == [70000, 299999]


def test_segments_carry_most_of_the_effect(shop):
    day(shop, "UPDATE orders SET amount = CASE WHEN store = 1 THEN amount * 2 ELSE amount + 1 END")
    [cause] = shop.workspace.explain("daily.revenue").batch.to_pylist()
    assert cause["pattern"] == f"{545 / 560:.0%} of the effect in store = 1 (amount multiplied by 2)"


REACHING = {
    "SELECT day, max(amount) AS x FROM staged GROUP BY ALL": [101],
    "SELECT day, sum(amount) FILTER (store = 2) AS x FROM staged GROUP BY 1": [102, 106],
    "SELECT day, sum(revenue) OVER (ORDER BY day) AS x FROM daily": [1, 2, 101, 102, 103, 106],
    "SELECT day, lag(revenue) OVER (ORDER BY day) AS x FROM daily": [1, 2],
    "SELECT day, amount AS x FROM sales WHERE store = 3 UNION SELECT day + 1, net FROM sales": [1, 2, 103],
    "SELECT day, revenue / (SELECT sum(net) FROM sales WHERE id > 200) AS x "
    "FROM daily": [101, 102, 103, 106, 201],
    "SELECT day + 1 AS day, 1 AS x FROM staged AS a WHERE id < 99 "
    "AND NOT EXISTS (FROM sales AS b WHERE b.id = a.id + 100 AND b.net < 50)": [102, 103, 106],
    "CREATE OR REPLACE TABLE m7 (day DATE, x INT); "
    "INSERT INTO m7 SELECT day, net FROM sales": [101, 102, 103, 106],
}  # fmt: skip


def test_only_the_rows_that_reach_it_are_listed(shop):
    day(shop, **{f"m{number}": sql for number, sql in enumerate(REACHING)})
    # Orders 101 and 102 cancel in a sum, and each still reaches it.
    edit = "amount + CASE id WHEN 101 THEN 60 ELSE -60 END"
    day(shop, f"UPDATE orders SET amount = {edit} WHERE id IN (1, 2, 101, 102, 103, 106, 201)")
    assert [ids(shop, f"m{number}.x") for number in range(len(REACHING))] == list(REACHING.values())


def test_a_write_by_hand_a_late_build_and_a_rename(shop):
    shop.execute("UPDATE orders SET amount = amount + 5 WHERE id = 100")
    shop.build()
    day(shop, "UPDATE sales SET net = 0 WHERE id = 110", build=["daily"])
    assert causes(shop) == [("NOT_REPRODUCED", "sales", 2, -110, None), ("SOURCE_ROWS", "orders", 2, 5, 1)]
    day(shop)
    assert causes(shop) == [("NOT_REPRODUCED", "sales", 3, 110, None)]

    day(shop, "UPDATE orders SET amount = amount + 7 WHERE id = 101", build=["sales"])
    day(shop)
    assert causes(shop) == [("SOURCE_ROWS", "orders", 4, 7, 1)]

    day(shop, "ALTER TABLE stores RENAME rate TO factor", sales=SALES.replace("rate", "factor * 2"))
    assert causes(shop) == [("LOGIC", "sales", 6, 2202, None)]

    dropped = "ALTER TABLE orders DROP note; UPDATE orders SET amount = amount + 1 WHERE id IN (5, 105)"
    day(shop, dropped, staged="CREATE OR REPLACE VIEW staged AS SELECT * FROM orders")
    assert causes(shop)[0] == ("SOURCE_ROWS", "orders", 7, 2, 1)


def test_it_says_how_far_it_reaches(tmp_path):
    pipeline = started(tmp_path, '[datasets.orders]\nretain = "fingerprint"\n')
    day(pipeline, "UPDATE orders SET amount = 0 WHERE id = 105; UPDATE stores SET rate = 2 WHERE store = 0")
    assert causes(pipeline) == [("SOURCE_ROWS", "stores", 2, 540, 1), ("UNATTRIBUTED", "staged", 2, -105, 1)]
    result = pipeline.run("explain", "daily.revenue", "--where", MARCH_2)
    assert result.exit_code == 3
    assert "as far up as staged: the rows of shop.main.orders are not retained" in " ".join(
        result.output.split()
    )
    assert 'Set retain = "rows"' in pipeline.run("explain", "orders.amount").output


def test_one_scan_gives_the_rows_and_how_they_differ(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute(
        "CREATE TABLE orders AS SELECT i AS id, DATE '2026-03-01' + (i // 50)::INT AS day, "
        "(100 + i % 7) / CASE WHEN i // 50 = 1 THEN 100 ELSE 1 END AS amount FROM range(400) AS t(i)"
    )
    day(pipeline, daily="SELECT day, sum(amount) AS revenue FROM orders GROUP BY day")
    [cause] = pipeline.workspace.explain("daily.revenue", where=MARCH_2).batch.to_pylist()
    assert (cause["effect"], cause["rows"], cause["verified"]) == (None, 50, True)
    assert cause["pattern"] == "unlike its neighbours: amount is typically 1.03, against 103"
    assert ids(pipeline) == list(range(50, 100))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["daily.revenue", "--where", "day = '2020-01-01'"], "No row of daily matches"),
        (["daily.revenue", "--where", "date = 1"], "daily has day, revenue, n."),
        (["daily.revenu"], "Did you mean daily.revenue?"),
        (["sales.status"], "--measure 'count(DISTINCT status)'"),
        (["daily", "--measure", "revenue"], "one number for all the rows"),
        (["daily", "--measure", "max(day)"], "not a number"),
        (["daily", "--measure", "sum(n), 1"], "one SQL expression"),
        (["daily", "--where", "true) UNION (SELECT 1"], "one SQL expression"),
        (["daily", "--where", "true; SELECT 1"], "one SQL expression"),
        (["daily", "--where", "random() < 0.5"], "another answer each time"),
        (["daily", "--measure", "sum(n * random())"], "another answer each time"),
        (["daily", "--where", "EXISTS (FROM read_text('pipewhy.toml'))"], "needs a file"),
    ],
)
def test_bad_input(shop, arguments, message):
    result = shop.run("explain", *arguments)
    assert (result.exit_code, message in result.output) == (2, True), result.output


def test_effects_are_values(shop):
    day(shop, sales=SALES.replace("amount * rate", "amount * rate + 4321 * (id = 105)::INT"))
    [entry] = [row for row in shop.workspace.why().batch.to_pylist() if row["role"] == "ENTRY_POINT"]
    assert entry["effects"] == ["daily.revenue +4,321 on 2026-03-02"]
    for option, shown in (("--values", True), ("--no-values", False)):
        bundle = shop.root / option.strip("-")
        assert shop.run("export", bundle, option).exit_code == 0
        found = shop.run("sql", "--from", bundle, "SELECT effects, explain_command FROM findings").output
        assert ("4,321" in found, "2026-03-02" in found) == (shown, shown)


def test_a_random_pipeline(tmp_path):
    verdicts = run_trial(2, tmp_path)
    assert verdicts
    assert all(each.first_unusual and each.adds_up and each.rows_exact for each in verdicts), verdicts
