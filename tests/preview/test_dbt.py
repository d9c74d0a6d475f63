"""``preview`` of a project that real dbt builds, on DuckDB and on PostgreSQL."""

import shutil
from urllib.parse import urlsplit

import duckdb
import pytest

from pipewhy_arrow import Workspace
from tests import services
from tests.pipelines import pipewhy, roles_of
from tests.sources import postgres_server

RAW = "{{ source('raw', 'orders') }}"
FILES = {
    "dbt_project.yml": "name: live\nprofile: live\nmodels: {live: {+materialized: table}}\n",
    "models/about.yml": """sources: [{name: raw, tables: [{name: orders}]}]
exposures: [{name: board, type: dashboard, owner: {name: finance}, depends_on: ["ref('daily')"]}]
""",
    "seeds/rates.csv": "status,rate,note\nnew,1,\nsent,2,on its way\n",
    "macros/least.sql": "{% macro least() %}0{% endmacro %}",
    "models/paid.sql": "{{ config(materialized='ephemeral') }} "
    f"select * from {RAW} where amount > {{{{ least() }}}}",
    "models/staged.sql": "{{ config(materialized='view') }} select id, day, amount * rate as amount "
    "from {{ ref('paid') }} join {{ ref('rates') }} using (status)",
    "models/daily.sql": "select day, sum(amount) as revenue, avg(amount) as mean, "
    "current_timestamp as built_at, '{{ run_started_at }}' as run from {{ ref('staged') }} group by day",
    "models/appended.sql": "{{ config(materialized='incremental') }} "
    "select id, day, amount from {{ ref('staged') }} "
    "{% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}",
    "models/counts.sql": f"select count(*) as n from {RAW}",
}


class Project:
    """Production is built twice and scanned. One order came late, so ``appended`` lacks it."""

    def __init__(self, root, dbt, uri):
        self.root, self._dbt, self.uri, self.workspace = root, dbt, uri, Workspace(root)
        places = {"prod": ("live", "mart"), "dev": ("live", "dev"), "away": ("away", "mart")}
        outputs = ", ".join(f"{name}: {{{self.login(*place)}}}" for name, place in places.items())
        more = {
            "profiles.yml": f"live: {{target: dev, outputs: {{{outputs}}}}}",
            "pipewhy.toml": f'[[sources]]\nuri = "{uri or "live.duckdb"}"\n'
            '[lineage]\ndbt = "target/manifest.json"\n',
        }
        for path, text in (FILES | more).items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_text(text)
        self.execute(
            "CREATE SCHEMA raw", "CREATE TABLE raw.orders (id INT, day DATE, amount INT, status TEXT)"
        )
        for orders in (
            "(1, '2026-03-01', 10, 'new'), (2, '2026-03-01', 20, 'sent')",
            "(3, '2026-03-01', 5, 'new'), (4, '2026-03-02', 30, 'new')",
        ):
            self.execute(f"INSERT INTO raw.orders VALUES {orders}")
            self.dbt("build", "-t", "prod")
        shutil.copytree(root / "target", root / "state")
        self.workspace.scan()

    def login(self, database, schema):
        if not self.uri:
            return f"type: duckdb, path: {database}.duckdb, schema: {schema}"
        at = urlsplit(self.uri)
        name = at.path[1:] if database == "live" else f"{at.path[1:]}_{database}"
        server = f"host: {at.hostname}, port: {at.port}, user: postgres, password: ''"
        return f"type: postgres, {server}, dbname: {name}, schema: {schema}"

    def dbt(self, *arguments):
        self._dbt(self.root, *arguments)

    def execute(self, *statements, file="live.duckdb"):
        if self.uri:
            postgres_server.execute(self.uri, *statements)
            return
        with duckdb.connect(self.root / file) as connection:
            connection.execute(";".join(statements))

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def preview(self, **options):
        answer = self.workspace.preview(**options)
        self.about = answer.metadata.context["preview"]
        rows = [row | self.about["datasets"].get(row["dataset"], {}) for row in answer.batch.to_pylist()]
        self.found, self.limits = (
            {row["short_name"]: row for row in rows},
            {each.code for each in answer.limitations},
        )
        return answer.exit_code, {name: row["effect"] for name, row in self.found.items() if "effect" in row}

    def summed(self, name):
        first = self.found[name]["sums"][0]
        return first["column"], int(first["before"]), int(first["after"])

    def refused(self, *options):
        result = pipewhy(self.root, "preview", *options)
        assert result.exit_code == 2
        return result.stderr


@pytest.fixture(params=["duckdb", "postgres"])
def project(request, dbt, tmp_path):
    on_postgres = request.param == "postgres"
    return Project(
        tmp_path,
        dbt,
        postgres_server.database(request.getfixturevalue("postgres"), "") if on_postgres else None,
    )


BELOW = dict.fromkeys(["staged", "daily", "appended"], "CHANGED")


def test_a_change_from_its_compiled_sql_to_its_dev_build(project):
    project.dbt("compile")
    assert project.preview() == (0, {})
    assert "dbt build" in project.refused("--built")

    project.edit("macros/least.sql", "0", "10")
    project.edit("models/daily.sql", "sum(amount)", "sum(amount + 0)")
    assert "dbt compile" in project.refused()
    project.dbt("parse")
    assert "dbt compile" in project.refused()
    project.dbt("compile")
    assert project.preview() == (1, BELOW)
    assert [project.found[name]["role"] for name in BELOW] == ["ENTRY_POINT", "DOWNSTREAM", "DOWNSTREAM"]
    assert (project.summed("daily"), project.summed("appended")) == (("revenue", 85, 70), ("amount", 85, 70))
    assert project.found["daily"]["changed_columns"] == ["revenue", "mean"]
    assert project.about["exposures"] == ["board"] and "FULL_REFRESH" in project.limits

    # The dev build has an order that the scan lacks.
    project.execute("INSERT INTO raw.orders VALUES (5, '2026-03-02', 100, 'new')")
    project.dbt("build")
    assert project.preview(built=True) == (1, BELOW | dict.fromkeys(["orders", "counts"], "OTHER_INPUT"))
    assert project.summed("daily") == ("revenue", 185, 170)
    assert (project.found["staged"]["rows_removed"], project.found["staged"]["rows_added"]) == (2, 0)
    assert project.found["orders"]["explanations"] == ["INPUT_DIFFERS"]

    # Neither dev's tables nor its manifest reach the scans.
    project.execute("DELETE FROM raw.orders WHERE id = 5")
    assert [each.code for each in project.workspace.scan().limitations].count("OTHER_TARGET") == 2
    assert roles_of(project.workspace.why().batch.to_pylist()) == {}
    assert project.workspace.diff("daily").batch.num_rows == 0
    assert project.preview() == (1, BELOW)
    shutil.copy(project.root / "state/manifest.json", project.root / "target")
    project.execute("UPDATE dev.counts SET n = 0")
    project.workspace.scan()
    assert roles_of(project.workspace.why().batch.to_pylist()) == {}


def test_a_deferred_build_an_edited_seed_and_a_dropped_column(project):
    project.edit("models/daily.sql", "sum(amount)", "sum(amount * 2)")
    project.dbt("build", "-s", "state:modified+", "--defer", "--state", "state", "--target-path", "ci")
    assert project.preview(built=True, manifest=project.root / "ci/manifest.json") == (
        1,
        {"daily": "CHANGED"},
    )
    assert project.summed("daily") == ("revenue", 85, 170)

    project.edit("models/daily.sql", "amount * 2", "amount")
    project.edit("seeds/rates.csv", "sent,2", "sent,3")
    project.dbt("compile")
    assert project.preview() == (1, BELOW | {"rates": "CHANGED"})
    assert project.summed("daily") == ("revenue", 85, 105)

    project.edit("models/staged.sql", "as amount", "as value")
    (project.root / "models/counts.sql").rename(project.root / "models/tally.sql")
    project.dbt("compile")
    effects = project.preview()[1]
    assert [effects[name] for name in ("daily", "appended", "counts", "tally")] == [
        "FAILS",
        "FAILS",
        "DELETED",
        "NEW",
    ]
    assert project.found["counts"]["renamed_to"] == "tally"


def test_a_build_in_another_database_with_a_model_that_cannot_be_replayed(dbt, tmp_path):
    project = Project(tmp_path, dbt, None)
    shutil.copy(tmp_path / "live.duckdb", tmp_path / "away.duckdb")
    project.edit(
        "models/counts.sql", "select", "{{ config(post_hook='update {{ this }} set n = 9') }} select"
    )
    project.dbt("build", "-t", "away", "-f")
    assert project.preview() == (3, {"counts": "UNKNOWN"})
    assert project.preview(built=True) == (1, {"counts": "CHANGED", "appended": "OTHER_INPUT"})
    assert (project.summed("counts"), project.found["counts"]["role"]) == (("n", 4, 9), "ENTRY_POINT")

    (tmp_path / "elsewhere").mkdir()
    moved = (tmp_path / "away.duckdb").rename(tmp_path / "elsewhere/away.duckdb")
    assert "--source" in project.refused("--built")
    project.execute("DELETE FROM raw.orders WHERE id = 1", file=moved)
    assert project.preview(built=True, source=str(moved))[1]["counts"] == "CHANGED"
    assert project.found["counts"]["role"] == "POSSIBLE_ENTRY_POINT" and "PREVIEW_MIXED" in project.limits


def test_a_build_in_a_second_postgresql_database(dbt, postgres, tmp_path, monkeypatch):
    project = Project(tmp_path, dbt, postgres_server.database(postgres, ""))
    name = f"{urlsplit(project.uri).path[1:]}_away"
    # Dev has its own copy of the source, which lacks production's first order.
    copy = """CREATE SCHEMA raw; CREATE TABLE raw.orders (id INT, day DATE, amount INT, status TEXT);
    INSERT INTO raw.orders VALUES (2, '2026-03-01', 20, 'sent'), (3, '2026-03-01', 5, 'new'),
      (4, '2026-03-02', 30, 'new')"""
    project.edit("models/daily.sql", "sum(amount)", "sum(amount * 2)")
    others = dict.fromkeys(["orders", "staged", "counts", "appended"], "OTHER_INPUT")

    postgres_server.database(postgres, copy, name)
    project.dbt("build", "-t", "away")
    assert project.preview(built=True) == (1, others | {"daily": "CHANGED"})
    assert (project.summed("daily"), project.found["daily"]["role"]) == (("revenue", 75, 150), "ENTRY_POINT")
    assert [line[0] for line in project.found["daily"]["logic_diff"].splitlines()].count("+") == 1
    postgres_server.execute(postgres, f"DROP DATABASE {name} WITH (FORCE)")

    with services.postgres() as second:
        away = postgres_server.database(second, copy, name)
        profiles, _, last = (tmp_path / "profiles.yml").read_text().rpartition(str(urlsplit(postgres).port))
        (tmp_path / "profiles.yml").write_text(f"{profiles}{urlsplit(second).port}{last}")
        project.dbt("build", "-t", "away")
        assert "--source" in project.refused("--built")
        monkeypatch.setenv("AWAY", away.replace("postgres@", "postgres:hunter2@"))
        assert project.preview(built=True, source="${AWAY}") == (1, others | {"daily": "CHANGED"})
        assert project.summed("daily") == ("revenue", 75, 150)
        assert "Check that --source" in project.refused("--built", "--source", second)
    for source in ("${AWAY}", away.replace("postgres@", "postgres:hunter2@")):
        assert "hunter2" not in project.refused("--built", "--source", source)


def test_postgresql_folds_a_name_unless_it_is_quoted(dbt, postgres, tmp_path):
    project = Project(tmp_path, dbt, postgres_server.database(postgres, ""))
    project.edit("models/counts.sql", "as n", "+ 0 as N")
    project.edit("models/staged.sql", "as amount", 'as "Amount"')
    project.edit("models/appended.sql", "amount", '"Amount"')
    project.dbt("compile")
    assert project.preview() == (
        1,
        {"counts": "SAME", "staged": "CHANGED", "appended": "CHANGED", "daily": "UNKNOWN"},
    )
    assert project.found["staged"]["columns_renamed"] == {"amount": "Amount"}
    assert (
        project.found["daily"]["detail"]
        == "it may fail, because it names staged.amount, which would be Amount"
    )


def test_a_date_from_a_macro_is_not_taken_for_the_time_of_the_run(dbt, tmp_path, monkeypatch):
    since = "where day >= '{{ since() }}'"
    monkeypatch.setitem(FILES, "macros/since.sql", "{% macro since() %}2026-03-02{% endmacro %}")
    monkeypatch.setitem(
        FILES, "models/daily.sql", FILES["models/daily.sql"].replace("group by", f"{since} group by")
    )
    monkeypatch.setitem(
        FILES, "models/counts.sql", f"select count(*) as n, now() as at_time from {RAW} {since}"
    )
    project = Project(tmp_path, dbt, None)
    project.edit("macros/since.sql", "03-02", "03-01")
    project.dbt("compile")
    assert project.preview() == (1, {"daily": "CHANGED", "counts": "CHANGED"})
    assert (project.found["daily"]["rows_added"], project.found["daily"]["rows_modified"]) == (1, 0)


def test_a_seed_that_is_read_as_a_source(dbt, tmp_path, monkeypatch):
    monkeypatch.setitem(FILES, "models/seeded.yml", "sources: [{name: mart, tables: [{name: rates}]}]")
    monkeypatch.setitem(
        FILES,
        "models/counts.sql",
        "-- depends_on: {{ ref('rates') }}\nselect sum(rate) as n from {{ source('mart', 'rates') }}",
    )
    project = Project(tmp_path, dbt, None)
    project.edit("seeds/rates.csv", "sent,2", "sent,3")
    assert project.preview() == (1, BELOW | dict.fromkeys(["rates", "counts"], "CHANGED"))


def test_a_model_that_is_renamed_only_in_case(dbt, tmp_path):
    project = Project(tmp_path, dbt, None)
    (tmp_path / "models/counts.sql").rename(tmp_path / "models/Counts.sql")
    project.edit("models/staged.sql", "config(", "config(alias='Staged', ")
    for target in ("prod", "dev"):
        project.dbt("compile", "-t", target)
        assert project.preview()[0] == 1
        renamed = {name: row["renamed_to"] for name, row in project.found.items() if row.get("renamed_to")}
        assert renamed == {"counts": "Counts", "staged": "Staged"}
