"""What a baseline learns, keeps and refuses, through real scans."""

from datetime import datetime, timedelta

import pyarrow as pa
import pytest

from tests.baselines.shop import TABLES, day_of, load, orders
from tests.pipelines import RECORDING, Pipeline, built_once, roles_of

DOLLARS = "select * replace (total // 100 as total) from new"


def day(pipeline, number, sql=None, why=True):
    pipeline.execute(load(number, moves=False) if sql is None else sql)
    pipeline.build()
    pipeline.workspace.scan(nominal_time=day_of(number))
    return pipeline.workspace.why() if why else None


def alarms(answer):
    return {name: role for name, role in roles_of(answer.batch.to_pylist()).items() if "ENTRY" in role}


def live(root, config="", days=0, why=True, **models):
    """Fourteen days of rows at the first scan, and then some days with a scan each."""

    def build(root):
        pipeline = Pipeline(root, RECORDING + config)
        pipeline.write(**models)
        day(pipeline, 13, TABLES + "".join(load(number, moves=False) for number in range(14)), why)
        for number in range(14, 14 + days):
            answer = day(pipeline, number, why=why)
            assert not why or answer.exit_code == 0, str(answer)
        return pipeline

    return built_once(root, ("live", config, days, why, repr(models)), build)


@pytest.mark.parametrize(
    "config", ["", '[datasets."*"]\nexpect = "append"', '[workspace]\nretain = "sketch"']
)
def test_the_second_scan_is_judged(tmp_path, config):
    answer = day(live(tmp_path, config), 14, load(14, DOLLARS, moves=False))
    assert alarms(answer) == {"orders": "ENTRY_POINT UNUSUAL"}
    assert "about 100 times smaller" in answer.batch["detail"][0].as_py()


def test_fingerprints_alone_keep_counts_and_no_sums(tmp_path):
    pipeline = live(tmp_path, '[workspace]\nretain = "fingerprint"', days=3)
    assert alarms(day(pipeline, 17, load(17, "from new limit 20", moves=False))) == {
        "orders": "ENTRY_POINT UNUSUAL"
    }
    assert pipeline.query("select * from statistics where statistic in ('MAGNITUDE', 'LENGTH')") == []
    assert "KIND_UNVERIFIED" in {each.code for each in day(pipeline, 18).limitations}


def test_a_fault_that_lasts_is_one_incident_until_it_is_accepted(tmp_path):
    pipeline = live(tmp_path)
    assert [day(pipeline, n, load(n, DOLLARS, moves=False)).exit_code for n in range(14, 19)] == [1] * 5
    assert pipeline.query("select incident_id, occurrence_count from incidents") == [(1, 5)]
    assert pipeline.run("incidents", "accept", 1).exit_code == 0
    assert pipeline.workspace.why().exit_code == 1, "accepting changed an earlier answer"
    assert day(pipeline, 19, load(19, DOLLARS, moves=False)).exit_code == 0


def test_an_accepted_kind_is_routine_but_not_in_far_older_rows(tmp_path):
    pipeline = live(tmp_path)

    def edit(number, of_day):
        sql = f"update raw.orders set total = total + 1 where id // 1000 = {of_day} and id % 1000 < 40;"
        return sql + load(number, moves=False)

    assert day(pipeline, 14, edit(14, 13)).exit_code == 1
    pipeline.workspace.accept_incident(1)
    assert day(pipeline, 15, edit(15, 14)).exit_code == 0
    row = day(pipeline, 16, edit(16, 15) + "update raw.orders set total = 1 where id = 7").batch.to_pylist()[
        0
    ]
    assert (row["explanations"], row["rows_modified"], row["rows_added"]) == (["NO_LINEAGE"], 1, 0)
    assert row["samples"][0].startswith("id=7 ")


def test_statistics_outlive_scans_that_no_why_examined(tmp_path):
    pipeline = live(tmp_path, days=4, why=False)
    query = "select snapshot, value from statistics where dataset like '%orders' and statistic = 'ROWS_ADDED'"
    before = sorted(pipeline.query(f"{query} and cut = 0"))
    assert [scan for scan, _ in before] == [2, 3, 4, 5]
    pipeline.workspace.gc(keep_last=1)
    assert sorted(pipeline.query(f"{query} and cut = 0")) == before
    assert pipeline.workspace.verify().exit_code == 0
    day(pipeline, 18, load(18, DOLLARS, moves=False))
    assert pipeline.query('select snapshot, "column", statistic from anomalies') == [
        (6, "total", "MAGNITUDE")
    ]


def test_baseline_gives_the_ranges_that_duckdb_gives(tmp_path):
    pipeline = live(tmp_path, days=3)
    rows = {
        (row["column"], row["statistic"]): row
        for row in pipeline.workspace.baseline("orders").batch.to_pylist()
    }
    days = "select count(*) n, geomean(total) g from raw.orders group by ordered_at::date"
    (expected,) = pipeline.execute(f"select min(n), max(n), min(g), max(g) from ({days})")
    found = [
        rows[key][end] for key in [(None, "ROWS_ADDED"), ("total", "MAGNITUDE")] for end in ("low", "high")
    ]
    assert found == pytest.approx(expected)
    assert "routine               rows added" in pipeline.run("baseline", "orders").output
    assert pipeline.run("baseline", "no_such").exit_code == 2


def test_values_stay_out_of_a_default_bundle(tmp_path):
    pipeline = live(tmp_path)
    day(pipeline, 14, load(14, "select * replace (77777 as total) from new", moves=False))
    assert "77,800" in str(pipeline.workspace.why())
    assert pipeline.run("export", tmp_path / "out").exit_code == 0
    assert (
        "77,800"
        not in pipeline.run("sql", "--from", tmp_path / "out", "from findings", "--format", "json").output
    )


def test_append_refuses_old_dates_and_a_double_load(tmp_path):
    pipeline = live(tmp_path, '[datasets."*"]\nexpect = "append"')
    old = "select * replace (timestamp '1970-01-01' as ordered_at) from new"
    answer = day(pipeline, 14, load(14, old, "from new union all from new", moves=False))
    assert set(alarms(answer)) == {"orders", "clicks"}
    assert "around 1970-01-01" in str(answer)


def second_scan(root, table, change, config=""):
    pipeline = Pipeline(root, RECORDING + config)
    for sql in (f"create table t as {table}", change):
        pipeline.execute(sql)
        pipeline.workspace.scan()
    return pipeline.workspace.why()


CENTS = "1000 + i * 7919 % 4000"
DAY = "date '2026-03-01' + (i // 100)::int"


@pytest.mark.parametrize("other", ["i", DAY], ids=["key", "no key"])
@pytest.mark.parametrize(
    ("amount", "copies", "words"),
    [
        (f"({CENTS}) // 100", 1, "100 times smaller"),
        (f"if(i % 10 = 0, {CENTS}, null)", 1, "NULL in 90%"),
        (CENTS, 2, "duplicates: "),
        (f"-({CENTS})", 2, "duplicates: "),
    ],
)
def test_only_a_repeated_load_is_called_duplicates(tmp_path, other, amount, copies, words):
    answer = second_scan(
        tmp_path,
        f"select {other} as id, {CENTS} as amount from range(1000) t(i)",
        f"insert into t select {other}, {amount} from range(1000, 1100) t(i), range({copies})",
    )
    detail = answer.batch["detail"][0].as_py()
    assert words in detail
    assert detail.count("duplicates") == str(answer).splitlines()[0].count("duplicates") == copies - 1


@pytest.mark.parametrize("retain", ["rows", "sketch"])
@pytest.mark.parametrize(("edit", "code"), [("", 0), ("update t set a = 0 where id > 1500", 1)])
def test_the_number_of_a_partition_is_no_amount(tmp_path, retain, edit, code):
    rows = "select i as id, 1 + i % 100 as a, i // 1200 as p from range({}) t(i)"
    config = f'[datasets.t]\npartition_by = "p"\nretain = "{retain}"'
    answer = second_scan(
        tmp_path, rows.format(2000), f"{edit}; insert into t {rows.format('2000, 2300')}", config
    )
    assert answer.exit_code == code
    assert not code or "a" in answer.batch["columns"][0].as_py()
    assert "zero in" not in str(answer)


@pytest.mark.parametrize("retain", ["sketch", "fingerprint"])
def test_sums_do_not_pin_an_edit_on_new_rows(tmp_path, retain):
    rows = "select i as id, 1 + i % 100 as a from range({}) t(i)"
    answer = second_scan(
        tmp_path,
        rows.format(30000),
        f"update t set a = null where id < 12000; insert into t {rows.format('30000, 33000')}",
        f'[datasets.t]\nretain = "{retain}"',
    )
    detail = answer.batch["detail"][0].as_py()
    assert "NULL in 100% of new or edited rows" in detail
    assert detail.startswith("an unknown number of rows modified") == (retain == "sketch")


def test_an_unusual_column_does_not_hide_an_edited_one(tmp_path):
    answer = second_scan(
        tmp_path,
        f"select i as id, {CENTS} as amount, i % 9 as size from range(1000) t(i)",
        f"""update t set size = 77 where id = 3;
        insert into t select i, ({CENTS}) * 100, i % 9 from range(1000, 1100) t(i)""",
    )
    (row,) = answer.batch.to_pylist()
    assert set(row["columns"]) == {"amount", "size"}
    assert row["detail"].startswith("size modified in 1 row")


@pytest.mark.parametrize(
    ("by", "stray", "code"),
    [("day(d)", "date '1999-01-01', 'm'", 1), ("region", "date '2026-03-11', 'a'", 0)],
)
def test_append_refuses_an_old_partition_beside_a_sound_load(tmp_path, by, stray, code):
    rows = f"select i as id, {DAY} as d, if(i % 2 = 0, 'm', 'z') as region from range({{}}) t(i)"
    answer = second_scan(
        tmp_path,
        rows.format(1000),
        f"insert into t {rows.format('1000, 1100')}; insert into t values (5000, {stray})",
        f'[datasets.t]\nexpect = "append"\npartition_by = "{by}"\nopen_partitions = {2 - code}',
    )
    assert answer.exit_code == code, str(answer)
    assert not code or "d=1999-01-01 is older than all" in answer.batch["detail"][0].as_py()


def test_a_late_row_is_growth_however_old_where_no_partition_is_closed(tmp_path):
    rows = f"select i as id, {DAY} as d from range({{}}) t(i)"
    late = f"insert into t {rows.format('1000, 1100')}; insert into t values (5000, date '1999-01-01')"
    assert second_scan(tmp_path, rows.format(1000), late, '[datasets.t]\nexpect = "append"').exit_code == 0


def test_a_sketch_shows_a_load_made_twice_with_no_key(tmp_path):
    rows = f"select {DAY} as d, i // 2 + i % 2 * 1000 * (i > 9)::int as a from range({{}}) t(i)"
    twice = f"insert into t select t.* from ({rows.format('1000, 1040')}) t, range(2)"
    answer = second_scan(tmp_path, rows.format(1000), twice, '[datasets.t]\nretain = "sketch"')
    assert "duplicates: 40 rows repeat another row" in answer.batch["detail"][0].as_py()


@pytest.mark.parametrize(("part", "retain"), [("day", "sketch"), ("hour", "rows")])
def test_a_part_of_the_time_may_start_again_in_a_table_with_no_dates(tmp_path, part, retain):
    pipeline = Pipeline(tmp_path, RECORDING + f'[datasets.t]\nretain = "{retain}"')
    pipeline.execute("create table t (id int, n int)")
    codes = []
    for number in range(-10, 3):
        moment = datetime(2026, 3, 1) + timedelta(**{f"{part}s": number})
        rows = f"select {number * 100} + i, {getattr(moment, part)} from range(100) t(i)"
        pipeline.execute(f"insert into t {rows}")
        if number > -5:
            pipeline.workspace.scan(nominal_time=moment.isoformat())
            codes.append(pipeline.workspace.why().exit_code)
    assert codes == [3] + [0] * 6


@pytest.mark.parametrize(
    ("columns", "retain"),
    [
        ("i as id, {} as d", "rows"),
        ("i as id", "rows"),
        ("{} as d, i % 50 as n", "rows"),
        ("i as id", "sketch"),
    ],
    ids=["dated", "no date", "no key", "sketch"],
)
@pytest.mark.parametrize("loaded", [True, False])
def test_the_newest_rows_may_not_go_where_the_oldest_routinely_do(tmp_path, columns, retain, loaded):
    def window(pipeline, number, rows="true"):
        """The table keeps ten days."""
        days = f"range({(number - 9) * 100}, {(number + 1) * 100}) t(i)"
        pipeline.execute(
            f"create or replace table t as select {columns.format(DAY)} from {days} where {rows}"
        )
        pipeline.workspace.scan(nominal_time=day_of(number))
        return pipeline.workspace.why()

    def build(root):
        pipeline = Pipeline(root, RECORDING + f'[datasets.t]\nretain = "{retain}"')
        assert [window(pipeline, number).exit_code for number in range(9, 15)] == [3, 1, 1, 1, 0, 0]
        return pipeline

    pipeline = built_once(tmp_path, ("window", columns, retain), build)
    answer = window(pipeline, 15, "i // 100 <> 14" if loaded else "i < 1400")
    assert "100% of its 100 newest rows removed, against 0%" in answer.batch["detail"][0].as_py()
    assert answer.exit_code == 1


def test_uneven_and_backward_times_are_no_alarm(tmp_path):
    pipeline = live(tmp_path, days=3)
    pipeline.workspace.scan(nominal_time=f"{day_of(16)}T07:00:00")
    assert pipeline.workspace.why().exit_code == 0
    assert day(pipeline, 18, load(17, moves=False) + load(18, moves=False)).exit_code == 0
    backfill = "select * replace (id + 500 as id, ordered_at - interval 100 days as ordered_at)"
    answers = [
        day(pipeline, -90, f"insert into raw.orders {backfill} from ({orders(10)})"),
        day(pipeline, 19),
    ]
    assert [each.exit_code for each in answers] == [0, 0]
    assert ["BACKFILL" in {note.code for note in each.limitations} for each in answers] == [True, False]
    assert pipeline.run("scan", "--nominal-time", "soon").exit_code == 2


def test_a_join_that_starts_to_drop_rows_or_to_give_nulls(tmp_path):
    join = "SELECT o.id, c.region FROM raw.orders o {} JOIN raw.customers c ON c.id = o.customer_id"
    pipeline = live(tmp_path, days=5, matched=join.format(""), padded=join.format("LEFT"))
    orphans = "select * replace (customer_id + id % 2 * 77 as customer_id) from new"
    assert alarms(day(pipeline, 19, load(19, orphans, moves=False))) == {
        "matched": "POSSIBLE_ENTRY_POINT UNUSUAL",
        "padded": "POSSIBLE_ENTRY_POINT UNUSUAL",
    }


def test_an_incident_that_was_repaired_hides_no_join_below_it(tmp_path):
    join = "SELECT o.id, c.region FROM raw.orders o {} JOIN raw.customers c ON c.id = o.customer_id"
    pipeline = live(tmp_path, days=5, matched=join.format(""), padded=join.format("LEFT"))
    assert alarms(day(pipeline, 19, load(19, DOLLARS, moves=False))) == {"orders": "ENTRY_POINT UNUSUAL"}
    repair = "update raw.orders set total = total * 100 where id // 1000 = 19"
    assert day(pipeline, 20, load(20, moves=False) + repair).exit_code == 0
    orphans = "select * replace (customer_id + id % 2 * 77 as customer_id) from new"
    assert set(alarms(day(pipeline, 21, load(21, orphans, moves=False)))) == {"matched", "padded"}


def test_a_join_that_lacks_a_missing_load_is_downstream_of_it(tmp_path):
    join = "SELECT o.id, c.region FROM raw.orders o LEFT JOIN raw.customers c ON c.id = o.id // 1000 * 100"
    pipeline = live(tmp_path, days=9, padded=join, counted="SELECT count(*) AS n FROM raw.orders")
    answer = day(pipeline, 23, load(23, moves=False) + "delete from raw.customers where id >= 2300")
    assert alarms(answer) == {"customers": "ENTRY_POINT NOT_REFRESHED"}
    roles = roles_of(answer.batch.to_pylist())
    assert (roles["padded"], roles["counted"]) == ("DOWNSTREAM UPSTREAM_CHANGED", "EXPECTED UPSTREAM_CHANGED")


def test_a_join_that_drops_every_new_row(tmp_path):
    pipeline = live(
        tmp_path,
        days=8,
        dated=f"SELECT id FROM raw.orders JOIN range(DATE '2020-01-01', DATE '{day_of(22)}', INTERVAL 1 DAY) "
        "ON range = ordered_at::DATE",
        dated_count="SELECT count(*) AS n FROM dated",
        with_a_break="SELECT id FROM raw.orders WHERE id // 1000 NOT IN (15, 22)",
    )
    answer = day(pipeline, 22)
    assert alarms(answer) == {"dated": "POSSIBLE_ENTRY_POINT UNUSUAL"}
    assert answer.batch["detail"][0].as_py().startswith("0 new rows for each new row")
    assert "Next: pipewhy impact dated" in str(answer)
    assert alarms(day(pipeline, 23)) == alarms(answer)
    # A fault above it may be the reason, and it did not change.
    roles = roles_of(day(pipeline, 24, load(24, DOLLARS, moves=False)).batch.to_pylist())
    assert (roles["orders"], roles["dated"].split()[0]) == ("ENTRY_POINT UNUSUAL", "EXPOSED")


@pytest.mark.parametrize("state", ["'lost'", "NULL"])
def test_a_bad_update_that_goes_on_is_no_repair(tmp_path, state):
    pipeline = live(tmp_path)
    codes = []
    for number in range(14, 25):
        ship = f"update raw.orders set status = {state if number > 21 else repr('sent')} where id // 1000 = "
        rows = f"{number - 1} and id % 1000 < {100 - number}"
        codes.append(day(pipeline, number, load(number, moves=False) + ship + rows).exit_code)
    assert codes[-4:] == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("first", "second", "role"),
    [
        ("'lost' where id = 1001", "'lost' where id = 2002", "ENTRY_POINT"),
        ("'lost' where id < 9000", "'lost' where id between 9000 and 13000", "ENTRY_POINT"),
        ("status || '!' where id = 1001", "rtrim(status, '!') where id = 1001", "EXPECTED RESTORED"),
        ("status || '!' where id < 9000", "rtrim(status, '!') where id < 9000", "EXPECTED RESTORED"),
    ],
)
def test_a_second_fault_in_a_routine_column_is_no_repair_of_the_first(tmp_path, first, second, role):
    def moved(number, more=""):
        ship = f"update raw.orders set status = 'sent' where id // 1000 = {number - 1};"
        return load(number, moves=False) + ship + (more and f"update raw.orders set status = {more}")

    def build(root):
        pipeline = live(root)
        for number in range(14, 18):
            day(pipeline, number, moved(number))
        return pipeline

    pipeline = built_once(tmp_path, "statuses move", build)
    assert day(pipeline, 18, moved(18, first)).exit_code == 1
    assert role in roles_of(day(pipeline, 19, moved(19, second)).batch.to_pylist())["orders"]


def test_a_new_state_of_old_rows_is_shown_apart_from_the_usual_ones(tmp_path):
    pipeline = live(tmp_path)
    ship = "update raw.orders set status = {} where ordered_at::date = '{}';"
    for number in range(14, 22):
        answer = day(pipeline, number, load(number, moves=False) + ship.format("'sent'", day_of(number - 1)))
    assert answer.exit_code == 0
    lost = ship.format("if(id % 2 = 0, 'lost', 'sent')", day_of(21))
    answer = day(pipeline, 22, load(22, moves=False) + lost)
    assert alarms(answer) == {"orders": "ENTRY_POINT UNUSUAL"}
    found = answer.batch.to_pylist()[0]
    assert found["detail"].startswith("set to one value, 'lost', in ")
    counted = pipeline.workspace.sql("select count(*) as n from orders where status = 'lost'", at=10)
    assert found["rows_modified"] == counted.batch["n"][0].as_py()


def test_a_model_that_is_not_replayed_is_judged_by_its_history(tmp_path):
    pipeline = live(tmp_path, "[replay]\nenabled = false", days=4, sales="SELECT id, total FROM raw.orders")
    assert roles_of(day(pipeline, 18).batch.to_pylist())["sales"] == "UNVERIFIED UPSTREAM_CHANGED"
    assert roles_of(day(pipeline, 19).batch.to_pylist())["sales"] == "EXPECTED ROUTINE"
    pipeline.execute(load(20, moves=False))
    pipeline.build()
    pipeline.execute("update sales set total = 0 where id = 3")
    pipeline.workspace.scan(nominal_time=day_of(20))
    assert alarms(pipeline.workspace.why()) == {"sales": "POSSIBLE_ENTRY_POINT UNUSUAL"}


def test_a_missing_load_is_not_blamed_on_a_rebuilt_model_below_it(tmp_path):
    pipeline = live(tmp_path, "[replay]\nenabled = false", sales="SELECT id, status FROM raw.orders")
    codes = [day(pipeline, number, load(number)).exit_code for number in range(14, 23)]
    assert codes[-2:] == [0, 0]
    assert alarms(day(pipeline, 23, load(23, "from new limit 0"))) == {"orders": "ENTRY_POINT NOT_REFRESHED"}


def test_odd_columns_neither_crash_nor_alarm(tmp_path):
    workspace = Pipeline(tmp_path).workspace
    (tmp_path / "pipewhy.toml").write_text("")

    def table(rows, wide):
        columns = {
            "id": range(rows),
            "nothing": pa.nulls(rows),
            "no_text": pa.nulls(rows, pa.string()),
            "odd": [[float("nan"), float("inf"), -1e308, 1e-320, None][i % 5] for i in range(rows)],
            "nested": [{"a": [i]} for i in range(rows)],
            "span": pa.array([timedelta(i % 3) for i in range(rows)]),
            "coded": pa.array(["a", "b"] * rows)[:rows].dictionary_encode(),
            "almost_dates": [["2026-02-30", "2026-01-01"][i % 2] for i in range(rows)],
        }
        return pa.table(columns | {f"c{n}": [n % 7] * rows for n in range(wide)})

    for number, (rows, wide) in enumerate([(1, 0), (2, 0), (3, 0), (4, 0), (5, 2000)]):
        workspace.scan(tables={"odd": table(rows, wide)}, nominal_time=day_of(number))
        answer = workspace.why()
        assert answer.exit_code == (0 if number else 3), str(answer)
