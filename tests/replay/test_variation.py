"""Ties, the clock, chance and float noise neither blame a table nor excuse one."""

import pytest

from tests.replay.growing import ANYTHING, Growing

TIED = {
    "row_number": "SELECT id, amount, row_number() OVER (ORDER BY day) AS x FROM raw",
    "lag": "SELECT id, amount, lag(id) OVER (PARTITION BY shop ORDER BY day) AS x FROM raw",
    "string_agg": "SELECT shop AS id, sum(amount) AS amount, string_agg(id, ',') AS x FROM raw GROUP BY shop",
    "list": "SELECT shop AS id, sum(amount) AS amount, list(id) AS x FROM raw GROUP BY shop",
    "any_value": "SELECT shop AS id, sum(amount) AS amount, any_value(id) AS x FROM raw GROUP BY shop",
    "arg_max": "SELECT shop AS id, sum(amount) AS amount, arg_max(id, day) AS x FROM raw GROUP BY shop",
    "limit": "SELECT id, amount FROM raw ORDER BY day DESC LIMIT 4",
    "qualify": (
        "SELECT id, amount FROM raw QUALIFY row_number() OVER (PARTITION BY shop ORDER BY day DESC) = 1"
    ),
    "latest": (
        "WITH n AS (SELECT *, row_number() OVER (PARTITION BY shop ORDER BY day DESC) AS n FROM raw) "
        "SELECT id, amount FROM n WHERE n = 1"
    ),
    "distinct_on": "SELECT DISTINCT ON (shop) id, amount FROM raw ORDER BY shop, day DESC",
}
VOLATILE = {
    "now": "SELECT id, amount, now() AS x FROM raw",
    "age": "SELECT id, amount, age(day::TIMESTAMP) AS x, random() AS y FROM raw",
    "uuid": "SELECT id, amount, uuid()::VARCHAR AS x FROM raw",
    "date filter": "SELECT id, amount FROM raw WHERE day < current_date + 36500",
    "time filter": "SELECT id, amount FROM raw WHERE day > now() - INTERVAL 200 YEAR",
    "ago": "SELECT id, amount FROM raw WHERE day > ago(INTERVAL 200 YEAR)",
}
ONE_CELL = "UPDATE m SET amount = 9999 WHERE id = (SELECT min(id) FROM m)"


def other_order(shop):
    """Build from the source's rows in another order than the scan sees, as a second engine would."""
    shop.load()
    shop.execute("CREATE OR REPLACE TABLE raw AS SELECT * FROM raw ORDER BY hash(id)")
    shop.build()
    shop.execute("CREATE OR REPLACE TABLE raw AS SELECT * FROM raw ORDER BY id")


@pytest.mark.parametrize("sql", TIED.values(), ids=TIED)
def test_ties_raise_no_alarm_and_hide_no_write(tmp_path, sql):
    shop = Growing(tmp_path, m=sql).reload()
    assert shop.verdicts() == {"m": "EXPECTED ORDER_DEPENDENT"}
    other_order(shop)
    shop.scan()
    assert shop.verdicts() == {"m": "EXPECTED UPSTREAM_CHANGED ORDER_DEPENDENT"}
    other_order(shop)
    shop.execute(ONE_CELL)
    shop.scan()
    assert shop.alarms() == {"m": "ENTRY_POINT NOT_REPRODUCED"}


def test_the_tied_expression_is_named(tmp_path):
    detail = Growing(tmp_path, m=TIED["row_number"]).reload().findings()["m"]["detail"]
    assert "row_number() over (order by day)" in detail.lower()


def test_a_window_with_no_ties_excuses_nothing(tmp_path):
    shop = Growing(tmp_path, m=TIED["row_number"].replace("BY day", "BY id"))
    assert shop.day().verdicts() == {"m": "EXPECTED UPSTREAM_CHANGED"}
    assert shop.day("UPDATE m SET x = 3 - x WHERE x < 3").alarms() == {"m": "ENTRY_POINT NOT_REPRODUCED"}


def test_ties_do_not_excuse_a_number_that_no_order_gives(tmp_path):
    shop = Growing(tmp_path, m=TIED["row_number"]).day()
    assert shop.day("UPDATE m SET x = 500 WHERE x = 1").alarms() == {"m": "ENTRY_POINT NOT_REPRODUCED"}


@pytest.mark.parametrize("sql", VOLATILE.values(), ids=VOLATILE)
def test_the_clock_and_chance_excuse_only_what_they_reach(tmp_path, sql):
    shop = Growing(tmp_path, m=sql).day()
    assert (shop.findings()["m"]["role"], shop.findings()["m"]["basis"]) == ("EXPECTED", "REPLAY")
    for write in (ONE_CELL, "DELETE FROM m WHERE id = 103", "DELETE FROM m"):
        assert shop.day(write).alarms() == {"m": "ENTRY_POINT NOT_REPRODUCED"}


def test_a_filter_on_the_date_may_have_run_the_day_before(tmp_path):
    shop = Growing(
        tmp_path, m="SELECT id, amount FROM raw WHERE id % 2 = (current_date - DATE '2000-01-01') % 2"
    )
    shop.day(shop.models["m"].replace("current_date", "current_date - 1"))
    assert shop.alarms() == {}


def test_a_sample_is_not_blamed_but_a_row_that_no_draw_gives_is(tmp_path):
    shop = Growing(tmp_path, m="SELECT id, amount FROM raw WHERE random() < 0.7")
    assert shop.day().alarms() == {}
    assert list(shop.day(ONE_CELL).alarms()) == ["m"]


@pytest.mark.parametrize("value", ["{}", "[{}]", "{{'a': {{'b': {}}}}}"], ids=["flat", "list", "struct"])
def test_float_noise_is_no_fault_at_any_depth_or_near_zero(tmp_path, value):
    net = "sum(amount / 10) - sum(amount) / 10"
    shop = Growing(tmp_path, m=f"SELECT shop, {value.format(net)} AS x FROM raw GROUP BY shop")
    assert shop.day(f"UPDATE m SET x = {value.format('1e-17')}").alarms() == {}
    assert list(shop.day(f"UPDATE m SET x = {value.format('0.01')}").alarms()) == ["m"]


@pytest.mark.parametrize("replay", ["true", "false"])
def test_a_change_within_tolerance_excuses_nothing_below_it(tmp_path, replay):
    config = f'[replay]\nenabled = {replay}\n[datasets."*"]\nfloat_tolerance = 1e-9\n{ANYTHING}'
    shop = Growing(tmp_path, config, a="SELECT id, amount / 7 AS x FROM raw", b="SELECT id, x FROM a")
    shop.execute("UPDATE a SET x = x * (1 + 1e-13); UPDATE b SET x = 0 WHERE id = 101")
    shop.scan()
    assert list(shop.alarms()) == ["b"]


def test_ties_do_not_vouch_for_numbers_that_no_order_gives(tmp_path):
    sql = "SELECT id, lag(amount) OVER (ORDER BY day) AS last FROM raw"
    shop = Growing(tmp_path, m=sql)
    written = shop.day("UPDATE m SET last = 9999 WHERE id = 203").findings()["m"]
    assert written["role"] == "UNVERIFIED" and "far from any" in written["detail"]
    assert shop.day().alarms() == {}
    shop.day(m=sql.replace("(amount)", "(amount * 100)"))
    assert shop.alarms() == {"m": "POSSIBLE_ENTRY_POINT LOGIC_CHANGED UPSTREAM_CHANGED"}
