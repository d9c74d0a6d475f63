"""A write by hand after the build does not put the blame on models that were built before it."""

import pytest

from tests.replay.growing import ANYTHING, DAILY, STAGED, Growing

BLAMED = "ENTRY_POINT NOT_REPRODUCED"
WRITES = (
    "UPDATE staged SET amount = 9999 WHERE id = (SELECT min(id) FROM staged)",
    "DELETE FROM staged",
    "INSERT INTO staged SELECT * FROM staged LIMIT 2",
    "DELETE FROM staged WHERE id = 103",
)
COPY = "SELECT * FROM staged"
APPENDS = (
    "CREATE TABLE IF NOT EXISTS staged AS SELECT * FROM raw; "
    "INSERT INTO staged SELECT * FROM raw WHERE id > (SELECT coalesce(max(id), 0) FROM staged)"
)
PIPELINES = {
    "table": {"staged": STAGED, "below": DAILY},
    "through a view": {
        "staged": STAGED,
        "v": f"CREATE OR REPLACE VIEW v AS {COPY}",
        "below": "SELECT * FROM v",
    },
    "incremental": {"staged": APPENDS, "below": DAILY},
    "clock": {"staged": "SELECT *, now() AS built_at FROM raw", "below": COPY},
}


@pytest.mark.parametrize(("name", "write"), list(zip(PIPELINES, WRITES, strict=True)))
def test_only_the_table_that_was_written_to_is_blamed(tmp_path, name, write):
    assert Growing(tmp_path, **PIPELINES[name]).day(write).alarms() == {"staged": BLAMED}


@pytest.mark.parametrize("name", ["table", "through a view"])
def test_a_table_that_lost_its_newest_row_is_not_stale_if_another_was_built_from_that_row(tmp_path, name):
    shop = Growing(tmp_path, **PIPELINES[name]).day("DELETE FROM staged WHERE id = 308")
    assert shop.alarms() == ({} if name == "through a view" else {"staged": BLAMED})


@pytest.mark.parametrize("key", ['key = ["id"]', ""])
def test_an_edit_of_a_growing_source_after_the_build_is_only_in_that_source(tmp_path, key):
    shop = Growing(tmp_path, f'[datasets.raw]\nexpect = "append"\n{key}\n')
    shop.day("UPDATE raw SET amount = 9999 WHERE id = 101; DELETE FROM raw WHERE id = 204")
    assert list(shop.alarms()) == ["raw"]


@pytest.mark.parametrize(
    "late",
    [
        "SELECT 1000 + i, DATE '2026-03-09', i % 3, i FROM range(40) t(i)",
        "SELECT * FROM raw WHERE id > 300",
    ],
    ids=["next load", "same load again"],
)
def test_a_load_after_the_build_blames_no_aggregate(tmp_path, late):
    models = {
        "total": "SELECT shop, sum(amount) AS total FROM raw GROUP BY shop",
        "mean": "SELECT count(*) AS n, avg(amount) AS mean FROM raw",
    }
    shop = Growing(tmp_path, **models)
    shop.execute("INSERT INTO raw SELECT 500 + i, DATE '2026-03-03', i % 3, i FROM range(20) t(i)")
    found = shop.day(f"INSERT INTO raw {late}").findings()
    assert [(found[name]["role"], found[name]["replay"]) for name in models] == [("EXPECTED", "STALE")] * 2
    assert "not rebuilt since" in found["total"]["detail"]
    assert shop.day("UPDATE total SET total = total - 17 WHERE shop = 2").alarms() == {"total": BLAMED}


class Paid(Growing):
    """Each order is paid twice, in a second source."""

    def load(self):
        super().load()
        self.execute(
            "CREATE TABLE IF NOT EXISTS paid (id INT, order_id INT, cents INT); "
            "INSERT INTO paid SELECT id * 2 + i, id, amount * 50 + i FROM raw, range(2) t(i) "
            f"WHERE id // 100 = {self.days} ORDER BY 1"
        )


BOTH = ANYTHING + ANYTHING.replace("raw", "paid")
JOINED = "FROM raw LEFT JOIN paid ON raw.id = order_id"
ON_BOTH = {
    "lines": f"SELECT raw.id, paid.id AS payment, cents {JOINED}",
    "orders": f"SELECT raw.id, day, sum(cents)::INT AS cents {JOINED} GROUP BY ALL",
    "days": f"SELECT day, count(*) AS n, sum(cents)::INT AS cents, avg(cents) AS mean {JOINED} GROUP BY day",
    "shops": f"SELECT shop, count(DISTINCT raw.id) AS n, sum(cents)::INT AS cents {JOINED} GROUP BY shop",
}
LATE = (
    "INSERT INTO raw SELECT 350 + i, DATE '2026-03-03', i, 7 FROM range(3) t(i); "
    "INSERT INTO paid VALUES (900, 308, 5), (901, 350, 6), (902, 307, 7), (903, 351, 8)"
)
MANY_LATE = (
    "INSERT INTO raw SELECT 350 + i, DATE '2026-03-03', i % 3, 7 FROM range(12) t(i); "
    "INSERT INTO paid SELECT 900 + i, 350 + i // 2, 5 + i FROM range(20) t(i)"
)


@pytest.mark.parametrize("late", [LATE, MANY_LATE], ids=["few", "many"])
def test_loads_into_several_inputs_after_the_build_blame_no_model(tmp_path, late):
    owed = "SELECT (SELECT sum(amount) * 100 FROM raw)::INT - (SELECT sum(cents) FROM paid)::INT AS cents"
    shop = Paid(tmp_path, BOTH, **ON_BOTH, owed=owed).day(late)
    assert shop.alarms() == {}
    assert set(shop.checked().values()) == {"STALE STALE", "UNVERIFIED INPUTS_LOADING"}


def test_a_write_that_no_state_of_growing_inputs_could_give_is_blamed(tmp_path):
    """The first is far from all of the many states. The second is close to the few, and is none of them."""
    days = f"SELECT day, count(*) AS n, sum(cents)::INT AS cents {JOINED} GROUP BY day"
    shops = f"SELECT shop, sum(cents)::INT AS cents {JOINED} GROUP BY shop"
    shop = Paid(tmp_path, BOTH, days=days, shops=shops).day(
        "UPDATE days SET n = n - 1, cents = cents * 100 WHERE day = '2026-03-03'; "
        "UPDATE shops SET cents = cents - 1 WHERE shop = 2"
    )
    assert shop.alarms() == {"days": BLAMED, "shops": BLAMED}


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("orders", f"{LATE}; UPDATE orders SET cents = 1 WHERE id = 101"),
        ("lines", f"{LATE}; DELETE FROM lines WHERE id = 303"),
        ("days", "UPDATE days SET cents = cents + 1 WHERE day = '2026-03-03'"),
        ("days", "UPDATE days SET cents = cents - 1 WHERE day = '2026-03-03'"),
        ("shops", "UPDATE shops SET cents = cents - 1 WHERE shop = 2"),
    ],
)
def test_several_growing_inputs_do_not_excuse_a_write(tmp_path, name, write):
    assert Paid(tmp_path, BOTH, **{name: ON_BOTH[name]}).day(write).alarms() == {name: BLAMED}


def test_a_second_write_below_it_is_found_with_just_its_own_rows(tmp_path):
    shop = Growing(tmp_path).day(f"{WRITES[0]}; UPDATE daily SET n = 0 WHERE day = '2026-03-02'")
    assert shop.alarms() == {"staged": BLAMED, "daily": BLAMED}
    assert shop.findings()["daily"]["samples"] == ["day=2026-03-02  n 9 -> 0"]


def test_rows_deleted_among_ties_are_named_and_blame_nothing_below(tmp_path):
    ranked = "SELECT id, row_number() OVER (ORDER BY shop) AS place FROM raw"
    shop = Growing(tmp_path, staged=ranked, below=COPY)
    shop.day(
        "CREATE OR REPLACE TABLE raw AS FROM raw ORDER BY hash(id); DELETE FROM staged WHERE id IN (101, 205)"
    )
    assert shop.alarms() == {"staged": BLAMED}
    found = shop.findings()["staged"]
    assert (found["rows_removed"], found["rows_added"]) == (2, 0)


def test_an_emptied_table_below_an_edited_source_blames_nothing_below(tmp_path):
    shop = Growing(tmp_path, staged=STAGED, below=DAILY)
    shop.execute("UPDATE raw SET amount = -1 WHERE id = 101")
    shop.day().execute("UPDATE raw SET amount = 5 WHERE id = 101")
    assert shop.day("DELETE FROM staged").alarms() == {"staged": BLAMED}


def test_a_refactor_below_it_is_still_harmless(tmp_path):
    shop = Growing(tmp_path).day(WRITES[0], daily=DAILY.replace("count(*)", "count(id)"))
    assert shop.alarms() == {"staged": BLAMED}


def test_the_clock_does_not_excuse_an_edit_of_its_column(tmp_path):
    sql = "SELECT id, now() AS built_at, current_date - day AS age FROM raw"
    shop = Growing(tmp_path, m=sql)
    assert shop.day(m=sql.replace("current_date - day", "date_diff('day', day, current_date)")).alarms() == {}
    edited = shop.day(m=sql.replace("- day", "- day + 1")).findings()["m"]
    assert (edited["role"], edited["explanations"][0], edited["columns"]) == (
        "ENTRY_POINT",
        "LOGIC_CHANGED",
        ["age"],
    )
