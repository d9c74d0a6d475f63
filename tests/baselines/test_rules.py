"""What is and is not unusual, through the real statistics and rules with no store."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pytest

from pipewhy_arrow.baselines.loads import ROWS, Figure, Load
from pipewhy_arrow.schema.tables.baselines import Statistic
from tests.baselines.daily import Source, change_of, load_of

EPOCH = date(1970, 1, 1)


def replay(rows_of, first, days, history=10, key=("id",), dated=True):
    """The statistics that alarmed, by day. ``rows_of`` gives a date's columns. No alarm is accepted."""
    start, count = (first - EPOCH).days, 0

    def rows(day):
        nonlocal count
        columns = pa.table(rows_of(EPOCH + timedelta(day)))
        count += len(columns)
        columns = columns.append_column("id", pa.array(range(count - len(columns), count)))
        return columns.append_column("on", pa.array([day] * len(columns), pa.date32())) if dated else columns

    table, source, found = pa.concat_tables(map(rows, range(start - history, start))), None, {}
    for day in range(start, start + days):
        before, table = table, pa.concat_tables([table, rows(day)])
        change = change_of(before, table, key)
        source = source or Source(day - 1, change.past_loads(day))
        if anomalies := source.take(load_of(change, day), accept=False):
            found[EPOCH + timedelta(day)] = {each.statistic.value for each in anomalies}
    return found


# Columns that spell out the calendar

GERMAN = {12: "Dezember", 1: "Januar", 2: "Februar"}
PARTS = {
    "day": lambda day: day.day,
    "day as a float": lambda day: float(day.day),
    "day of the year": lambda day: day.timetuple().tm_yday,
    "yesterday's day": lambda day: (day - timedelta(1)).day,
    "weekday": lambda day: day.weekday(),
    "weekday from Sunday": lambda day: day.isoweekday() % 7 + 1,
    "weekend": lambda day: int(day.weekday() >= 5),
    "week": lambda day: day.isocalendar().week,
    "month": lambda day: day.month,
    "quarter": lambda day: (day.month + 2) // 3,
    "name of the day": lambda day: f"{day:%A}",
    "name of the month": lambda day: f"{day:%b}".upper(),
    "period": lambda day: f"{day:%Y-%m}",
}


@pytest.mark.parametrize(("dated", "history"), [(True, 3), (True, 12), (False, 14)])
@pytest.mark.parametrize("first", [date(2025, 12, 29), date(2026, 1, 1)], ids=str)
def test_the_turn_of_the_calendar_is_no_alarm(first, dated, history):
    def rows_of(day):
        return {name: [part(day)] * 60 for name, part in PARTS.items()}

    assert replay(rows_of, first, 8, history, dated=dated) == {}


def test_a_day_of_the_month_may_have_late_rows():
    def rows_of(day):
        return {"day": [day.day] * 95 + [(day - timedelta(back)).day for back in (1, 1, 1, 2, 9)]}

    assert replay(rows_of, date(2026, 1, 29), 6) == {}


def test_a_label_that_has_turned_with_the_month_may_do_so_again():
    assert replay(lambda day: {"monat": [GERMAN[day.month]] * 60}, date(2026, 1, 28), 6, history=35) == {}


@pytest.mark.parametrize(
    ("part", "spoilt", "statistic"),
    [
        ("day", [0] * 60, "ZEROS"),
        ("day", [1] * 60, "MAGNITUDE"),
        ("day", [2000] * 60, "MAGNITUDE"),
        ("day", [20, 0] * 30, "ZEROS"),
        ("day", [-20] * 60, "NEGATIVES"),
        ("day", [20, None] * 30, "NULLS"),
        ("name of the month", ["MAY"] * 60, "NEW_CATEGORIES"),
    ],
)
def test_a_column_that_leaves_the_calendar_is_unusual(part, spoilt, statistic):
    today = date(2026, 1, 20)
    found = replay(lambda day: {"c": spoilt if day == today else [PARTS[part](day)] * 60}, today, 1)
    assert statistic in found[today]


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("most", [5, 30, 360])
def test_small_amounts_are_not_taken_for_the_calendar(most, dated):
    for today in (date(2025, 12, 29) + timedelta(day) for day in range(7)):
        rng = np.random.default_rng(today.day)

        def rows_of(day, today=today, rng=rng):
            return {"amount": rng.integers(1, most + 1, 60) * (day != today)}

        assert "ZEROS" in replay(rows_of, today, 1, dated=dated)[today]


# Columns that come to be filled


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("since", [-2, 0, 4])
def test_a_column_may_start_to_be_filled_but_not_stop(since, dated):
    first = date(2026, 3, 2)

    def rows_of(day):
        age = (day - first).days - since
        filled = 0 if age in (*range(-20, 0), 9) else 10 if age == 0 else 100
        return {
            "tier": pa.array([*range(100, 100 + filled), *[None] * (100 - filled)], pa.int64()),
            "n": range(100),
        }

    assert replay(rows_of, first, since + 10, dated=dated) == {first + timedelta(since + 9): {"NULLS"}}


def test_old_rows_may_hold_a_new_columns_default():
    first = date(2026, 3, 2)

    def rows_of(day):
        return {"fee": np.arange(1, 101) * (day >= first - timedelta(2))}

    assert replay(rows_of, first, 4, dated=False) == {}


# Small loads


@pytest.mark.parametrize(
    ("amounts", "unusual"),
    [
        ([42, 355, 47, 126, 272, 328, 351, 238, 59, 9, 431, 1, 31, 10], False),
        ([1, 2, 300], False),
        ([2], False),
        ([1, 4, 2, 3, 5, 3, 2, 4], True),
    ],
)
def test_a_few_small_amounts_are_chance_and_a_load_of_them_is_not(amounts, unusual):
    today, rng = date(2026, 3, 12), np.random.default_rng(0)

    def rows_of(day):
        return {"cents": amounts if day == today else rng.integers(30, 500, max(len(amounts), 3))}

    assert bool(replay(rows_of, today, 1, history=11)) == unusual


@pytest.mark.parametrize(
    ("counts", "today", "unusual"),
    [
        ([5, 9, 12, 8, 14, 6, 11, 9], 1, False),
        ([35, 46, 54, 38, 47, 43, 57, 45], 23, False),
        ([35, 46, 54, 38, 47, 43, 57, 45], 10, True),
        ([21] * 8, 10, True),
    ],
)
def test_a_small_count_falls_far_by_chance_unless_it_never_varies(counts, today, unusual):
    source, found = Source(0, among=200), []
    for scan, count in enumerate([*counts * 7, today], 1):
        figures = Figure(ROWS, Statistic.CHANGED, 1), Figure(ROWS, Statistic.ROWS_ADDED, count, count)
        found.append(bool(source.take(Load.of(figures, scan))))
    assert found == [False] * 56 + [unusual]


# A load that is made twice, in a table with no key


def clicks(first, count, rng, values=10**6):
    return pa.table({"on": [first] * count, "a": rng.integers(0, values, count)})


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("again", ["today's", "yesterday's", "yesterday's beside today's"])
def test_a_small_load_made_twice_among_natural_repeats(again, dated):
    rng = np.random.default_rng(0)
    *days, today = (clicks(day, 7, rng).select(["on", "a"][not dated :]) for day in range(40))
    before = pa.concat_tables([*days, days[0][:2], days[5][:2]])
    new = {"today's": [today, today], "yesterday's": [days[-1]]}.get(again, [days[-1], today])
    load = load_of(change_of(before, pa.concat_tables([before, *new])), 1)
    assert [each.value for each in load.figures if each.statistic == "ROWS_REPEATED"] == [7]


def test_a_load_made_twice_keeps_its_own_equal_rows():
    rng = np.random.default_rng(0)
    before, today = clicks(0, 200, rng), clicks(1, 20, rng)
    today = pa.concat_tables([today, today[:1]])
    assert change_of(before, pa.concat_tables([before, today, today])).repeating.sum() == 21


@pytest.mark.parametrize("values", [3, 30, 100])
def test_equal_rows_that_come_by_chance_are_growth(values):
    rng = np.random.default_rng(values)
    table = pa.concat_tables(clicks(day, 20, rng, values) for day in range(10))
    for day in range(10, 70):
        before, table = table, pa.concat_tables([table, clicks(day, rng.integers(1, 20), rng, values)])
        assert not any(each.statistic == "ROWS_REPEATED" for each in change_of(before, table).figures())


# Parts of a load


@pytest.mark.parametrize("factor", [100, 0.01])
def test_part_of_a_load_in_another_unit(factor):
    first, rng = date(2026, 3, 2), np.random.default_rng(0)

    def rows_of(day):
        amounts = rng.lognormal(8, 0.5, 100)
        amounts[:15] *= factor if day >= first + timedelta(3) else 1
        return {"amount": amounts, "heavy": rng.lognormal(3, 2, 100)}

    assert replay(rows_of, first, 5) == {first + timedelta(n): {"FAR_VALUES"} for n in (3, 4)}


@pytest.mark.parametrize("values", [(True, False), ("paid", "failed")])
def test_a_rare_value_takes_the_place_of_the_commonest(values):
    first = date(2026, 3, 2)

    def rows_of(day):
        common, rare = values[::-1] if day >= first + timedelta(3) else values
        return {"outcome": [common] * 93 + [rare] * 7}

    assert replay(rows_of, first, 5) == {first + timedelta(n): {"DOMINANT"} for n in (3, 4)}


def test_a_label_of_each_load_is_no_category_in_a_table_with_no_dates():
    first = date(2026, 3, 2)

    def labelled(*parts):
        return lambda day: {"file": [f"{day:%d.%m.}{part}" for part in parts] * 30}

    assert replay(labelled("a"), first, 6, dated=False) == {}
    # Two labels in a load cannot be told from new categories at once.
    assert max(replay(labelled("a", "b"), first, 8, dated=False)) == first + timedelta(2)
    statuses = lambda day: {"status": ["a", "b", "c"] * 20 if day < first else ["x"] * 60}  # noqa: E731
    assert len(replay(statuses, first, 6, dated=False)) == 6


@pytest.mark.parametrize("kind", [int, str])
def test_small_loads_of_an_edited_column_have_no_new_categories(kind):
    rng = np.random.default_rng(0)
    ids, values = np.arange(130), [kind(each) for each in rng.integers(100, 999, 130)]
    table = pa.table({"id": ids, "on": pa.array(ids // 10, pa.int32()).cast(pa.date32()), "value": values})
    edited = table.set_column(2, "value", [[values[1], *values[1:]]])
    change = change_of(table[:120], edited, ("id",))
    found = Source(11, change.past_loads(12)).take(load_of(change, 12))
    assert [each.statistic for each in found] == ["MODIFIED"]
