"""A project that real dbt builds day after day, with only the config that ``init`` writes."""

import shutil

import duckdb
import pytest

from pipewhy_arrow import Workspace
from tests.baselines.shop import TABLES, day_of, load, volume
from tests.pipelines import pipewhy

ORDERS, CUSTOMERS = "{{ source('raw', 'orders') }}", "{{ source('raw', 'customers') }}"
SALES = f"""select o.id, o.ordered_at::date as day, o.total * {{{{ var('rate', 1) }}}} as total, c.region
from {ORDERS} as o join {CUSTOMERS} as c on c.id = o.customer_id where not o.is_deleted"""
FILES = {
    "dbt_project.yml": "name: live\nprofile: live\nmodels: {live: {+materialized: table}}\n",
    "profiles.yml": "live: {target: t, outputs: {t: {type: duckdb, path: live.duckdb, schema: mart}}}",
    "models/raw.yml": "sources: [{name: raw, tables: [{name: orders}, {name: customers}, {name: clicks}]}]",
    "models/sales.sql": SALES,
    "models/daily.sql": "select day, sum(total) as revenue from {{ ref('sales') }} group by day",
    "models/first_orders.sql": (
        f"select customer_id, id from {ORDERS} "
        "qualify row_number() over (partition by customer_id order by ordered_at::date) = 1"
    ),
    "models/arrivals.sql": (
        f"{{{{ config(materialized='incremental') }}}} select id, ordered_at from {ORDERS} "
        "{% if is_incremental() %} where ordered_at > (select max(ordered_at) from {{ this }}) {% endif %}"
    ),
    "snapshots/history.sql": (
        "{% snapshot history %} {{ config(unique_key='id', strategy='check', check_cols=['status']) }} "
        f"select id, status from {ORDERS} {{% endsnapshot %}}"
    ),
}
REFACTORED = "select day, sum(s.total) as revenue from {{ ref('sales') }} s group by 1"
HISTORY, TODAY = 5, 23
"""The days that the tables have at the first scan, and the day of each case: a Wednesday."""


class Project:
    def __init__(self, root, dbt):
        self.root, self.dbt, self.workspace = root, dbt, Workspace(root)

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(exist_ok=True)
            (self.root / path).write_text(text)

    def execute(self, sql):
        with duckdb.connect(self.root / "live.duckdb") as connection:
            return connection.execute(sql or "select 1").fetchall()

    def day(self, number, sql=None, then="", options=()):
        self.execute(load(number) if sql is None else sql)
        self.dbt(self.root, "build", *options)
        self.execute(then)
        return self.scan(number)

    def scan(self, number):
        self.workspace.scan(nominal_time=day_of(number))
        return self.workspace.why()


@pytest.fixture(scope="module")
def settled(tmp_path_factory, dbt):
    """The project after its first four days and 14 more, and the exit code of each day."""
    project = Project(tmp_path_factory.mktemp("live"), dbt)
    project.write(FILES)
    project.execute(TABLES + "".join(map(load, range(HISTORY + 1))))
    dbt(project.root, "build")
    assert pipewhy(project.root, "init").exit_code == 0
    codes = [project.scan(HISTORY).exit_code]
    return project, codes + [project.day(number).exit_code for number in range(HISTORY + 1, TODAY)]


@pytest.fixture
def project(settled, tmp_path):
    """The settled project, which is put back afterwards. Its sources are known by their place."""
    root = settled[0].root
    shutil.copytree(root, tmp_path / "kept")
    yield settled[0]
    shutil.rmtree(root)
    shutil.move(tmp_path / "kept", root)


def entries(answer):
    rows = [row for row in answer.batch.to_pylist() if "ENTRY" in row["role"]]
    assert {row["role"] for row in rows} <= {"ENTRY_POINT"}
    return {row["short_name"]: row for row in rows}


def reasons(answer):
    return {name: " ".join(row["explanations"]) for name, row in entries(answer).items()}


def counts(answer, name):
    return [entries(answer)[name][f"rows_{kind}"] for kind in ("added", "removed", "modified")]


def changed(column, to):
    return load(TODAY, f"select * replace ({to} as {column}) from new")


def test_normal_days_are_quiet_and_leave_no_incident_open(settled):
    project, codes = settled
    assert codes == [3, 1, 1, 1] + [0] * 14
    assert project.workspace.incidents().batch["state"].to_pylist() == ["RESOLVED"]


def test_harmless_changes_and_a_retry_are_quiet_and_shown(project):
    project.write({"models/sales.sql": SALES.replace("c.region", "c.region, 1 as one")})
    project.write({"models/daily.sql": REFACTORED})
    answer = project.day(TODAY, "alter table raw.customers add column tier int;" + load(TODAY))
    assert answer.exit_code == 0
    assert {"harmless edit", "new columns"} <= {line[:22].strip() for line in str(answer).splitlines()}
    shown = {row["short_name"]: row["explanations"] for row in answer.batch.to_pylist()}
    assert "HARMLESS_EDIT" in shown["sales"]
    assert "HARMLESS_EDIT" in shown["daily"]
    assert "ORDER_DEPENDENT" in shown["first_orders"]
    project.dbt(project.root, "test")
    assert project.scan(TODAY).exit_code == 0


TWICE, ROWS = "from new union all from new", volume(TODAY)
IN_SOURCES = {
    "dollars": (changed("total", "total // 100"), "orders", ["total"], "about 100 times smaller"),
    "nulls": (changed("coupon", "if(id % 10 = 0, coupon, null)"), "orders", ["coupon"], "NULL in 9"),
    "status": (changed("status", "if(id % 5 < 2, 'held', status)"), "orders", ["status"], "'held', in 40%"),
    "later": (
        changed("ordered_at", "ordered_at + interval 8 hours"),
        "orders",
        ["ordered_at"],
        " hours later",
    ),
    "half": (
        load(TODAY, "from new where id % 2 = 0"),
        "orders",
        None,
        f"{(ROWS + 1) // 2} rows added, against",
    ),
    "new IDs": (
        load(TODAY, "from new union all select * replace (id + 500 as id) from new"),
        "orders",
        None,
        f"{2 * ROWS} rows added, against",
    ),
    "same IDs": (load(TODAY, TWICE), "orders", None, "19: duplicates in orders"),
    "no key": (load(TODAY, new_clicks=TWICE), "clicks", None, "19: duplicates in clicks"),
    "missing": (load(TODAY, new_clicks="from new limit 0"), "clicks", [], "not refreshed"),
    "one amount": (
        load(TODAY) + "update raw.orders set total = 5 where id = 3004",
        "orders",
        ["total"],
        "id=3004 total",
    ),
    "one day": (
        load(TODAY) + "update raw.orders set total = total * 10 where id // 1000 = 3",
        "orders",
        ["total"],
        f"{volume(3)} of",
    ),
    "soft deletes": (
        load(TODAY) + "update raw.orders set is_deleted = true where id % 10 > 0 and id < 20000",
        "orders",
        ["is_deleted"],
        "modified in 3,",
    ),
    "second row": (
        load(TODAY) + "insert into raw.customers values (100, 'Customer 100', 'west', '2026-02-25')",
        "customers",
        None,
        "19: repeated key in customers",
    ),
}


@pytest.mark.parametrize(("sql", "source", "columns", "words"), IN_SOURCES.values(), ids=IN_SOURCES)
def test_a_fault_in_a_source(project, sql, source, columns, words):
    answer = project.day(TODAY, sql)
    assert list(entries(answer)) == [source]
    assert columns in (None, entries(answer)[source]["columns"])
    assert words in " ".join(str(answer).split())


def test_all_loads_missing(project):
    assert reasons(project.scan(TODAY)) == dict.fromkeys(["clicks", "customers", "orders"], "NOT_REFRESHED")


def test_a_model_that_was_not_rebuilt(project):
    assert reasons(project.day(TODAY, options=["--exclude", "sales+"])) == {"sales": "NOT_REFRESHED"}
    assert project.day(TODAY + 1).exit_code == 0


def test_an_edit_and_a_variable(project):
    assert reasons(project.day(TODAY, options=["--vars", "rate: 2"])) == {"sales": "RENDERING_CHANGED"}
    project.write(
        {"models/daily.sql": FILES["models/daily.sql"].replace("group", "where total > 1500 group")}
    )
    assert reasons(project.day(TODAY + 1, options=["--vars", "rate: 2"])) == {"daily": "LOGIC_CHANGED"}


def test_an_edited_join_gives_the_rows_that_it_lost(project):
    project.write({"models/sales.sql": SALES.replace("o.customer_id", "o.customer_id and c.id <> 100")})
    answer = project.day(TODAY)
    [(lost,)] = project.execute("select count(*) from raw.orders where customer_id = 100 and not is_deleted")
    assert reasons(answer) == {"sales": "LOGIC_CHANGED"}
    assert counts(answer, "sales") == [0, lost, 0]


def test_hand_edits_beside_a_fault_in_the_source(project):
    by_hand = """update mart.daily set revenue = 1 where day = '2026-02-04';
        update mart.arrivals set ordered_at = '2026-01-01' where id = 2000;
        delete from mart.history where dbt_valid_to is not null"""
    answer = project.day(TODAY, changed("total", "total // 100"), by_hand)
    assert reasons(answer) == {
        "orders": "UNUSUAL",
        "daily": "NOT_REPRODUCED",
        "arrivals": "NOT_REPRODUCED",
        "history": "HISTORY_REWRITTEN",
    }
    assert counts(answer, "daily") == counts(answer, "arrivals") == [0, 0, 1]
    assert "2026-02-04" in entries(answer)["daily"]["samples"][0]
    assert "id=2000" in entries(answer)["arrivals"]["samples"][0]


def test_late_rows_that_an_incremental_model_misses(project):
    late = changed("ordered_at", "ordered_at - to_days((id % 50 = 0)::int * 2)")
    answer = project.day(TODAY, late)
    [(missed,)] = project.execute("select count(*) from raw.orders anti join mart.arrivals using (id)")
    assert reasons(answer) == {"arrivals": "ROWS_MISSED"}
    assert counts(answer, "arrivals") == [0, missed, 0]


@pytest.mark.parametrize("new_clicks", ["from new", "from new limit 0"], ids=["beside a load", "alone"])
def test_a_good_load_that_vanishes(project, new_clicks):
    vanish = f"delete from raw.clicks where clicked_at::date = '{day_of(TODAY - 1)}'"
    answer = project.day(TODAY, load(TODAY, new_clicks=new_clicks) + vanish)
    assert reasons(answer) == {"clicks": "SOURCE_CHANGED"}
    assert entries(answer)["clicks"]["rows_removed"] == 2 * volume(TODAY - 1)


def test_the_days_after_an_incident(project):
    project.day(TODAY, changed("total", "total // 100"))
    project.write({"models/daily.sql": REFACTORED})
    answer = project.day(TODAY + 1)
    assert answer.exit_code == 0
    for each in (answer, project.workspace.why("daily.revenue")):
        assert str(each).splitlines()[1].split()[:6] == ["still", "open", "incident", "2", "in", "orders"]
    assert reasons(project.workspace.why(before=18)) == {"orders": "UNUSUAL"}

    repair = f"update raw.orders set total = total * 100 where id // 1000 = {TODAY}"
    assert "orders (restored)" in str(project.day(TODAY + 2, load(TODAY + 2) + repair))
    assert project.workspace.why(before=18).exit_code == 0
