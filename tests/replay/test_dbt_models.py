"""One live project, built by real dbt on DuckDB and on PostgreSQL, day after day."""

from urllib.parse import urlsplit

import duckdb
import pytest

from pipewhy_arrow import Workspace
from tests.pipelines import roles_of
from tests.sources import postgres_server

RAW = "{{ source('raw', 'orders') }}"
NEWER = "{% if is_incremental() %} where COLUMN > (select max(COLUMN) from {{ this }}) {% endif %}"
FILES = {
    "dbt_project.yml": "name: live\nprofile: live\nmodels: {live: {+materialized: table}}\n",
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders}]}]\n",
    "models/contract.yml": """models:
  - name: typed
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: bigint}, {name: third, data_type: "numeric(9, 2)"}]
""",
    "models/paid.sql": f"{{{{ config(materialized='ephemeral') }}}} select * from {RAW} where amount > 0",
    "models/staged.sql": "{{ config(materialized='view') }} select * from {{ ref('paid') }}",
    "models/typed.sql": f"select id::bigint as id, (amount / 3.0)::numeric(9, 2) as third from {RAW}",
    "models/daily.sql": (
        "select day, sum(amount * {{ var('rate', 1) }}) as revenue, avg(amount) as mean, "
        "max(amount) / 2 as half, current_timestamp as built_at from {{ ref('staged') }} group by day"
    ),
    "models/appended.sql": (
        f"{{{{ config(materialized='incremental') }}}} select id, day, amount from {RAW} "
        + NEWER.replace("COLUMN", "day")
    ),
    "models/merged.sql": (
        "{{ config(materialized='incremental', unique_key='id', incremental_strategy='delete+insert') }} "
        f"select id, status, updated from {RAW} " + NEWER.replace("COLUMN", "updated")
    ),
    "models/hooked.sql": (
        f"{{{{ config(post_hook='delete from {{{{ this }}}} where id % 2 = 0') }}}} select id from {RAW}"
    ),
    "snapshots/history.sql": (
        "{% snapshot history %} {{ config(unique_key='id', strategy='check', check_cols=['status']) }} "
        f"select id, status from {RAW} {{% endsnapshot %}}"
    ),
}

MERGE = "{{ config(materialized='incremental', unique_key='id', incremental_strategy='merge', OPTION) }} "
STAMPED = (
    "{% snapshot NAME %} {{ config(unique_key='id', strategy='timestamp', updated_at='at_', "
    "hard_deletes='HOW') }} select id, status, timestamp '2026-03-01' + updated * interval '1 day' as at_ "
    f"from {RAW} {{% endsnapshot %}}"
)
STRATEGIES = {
    "dbt_project.yml": FILES["dbt_project.yml"],
    "models/sources.yml": "sources: [{name: raw, tables: [{name: orders, config: {event_time: day}}]}]\n",
    "models/partly.sql": MERGE.replace("OPTION", "merge_update_columns=['status']")
    + f"select id, status, updated from {RAW} {NEWER.replace('COLUMN', 'updated')}",
    "models/batches.sql": (
        "{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day', "
        f"begin='2026-03-01', batch_size='day') }}}} select id, day, status from {RAW}"
    ),
    "snapshots/keeps.sql": STAMPED.replace("NAME", "keeps").replace("HOW", "ignore"),
    "snapshots/marks.sql": STAMPED.replace("NAME", "marks").replace("HOW", "new_record"),
}


class Project:
    def __init__(self, root, dbt, uri, files=FILES):
        self.root, self.dbt, self.uri, self.days = root, dbt, uri, 0
        self.workspace = Workspace(root)
        output = "type: duckdb, path: live.duckdb, schema: mart"
        if uri:
            at = urlsplit(uri)
            output = f"type: postgres, host: {at.hostname}, port: {at.port}, user: postgres, password: ''"
            output += f", dbname: {at.path[1:]}, schema: mart"
        config = f'[[sources]]\nuri = "{uri or "live.duckdb"}"\n[lineage]\ndbt = "target/manifest.json"\n'
        more = {
            "profiles.yml": f"live: {{target: t, outputs: {{t: {{{output}}}}}}}",
            "pipewhy.toml": f'{config}[datasets.orders]\nexpect = "any"\n',
        }
        for path, text in (files | more).items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_text(text)
        self.execute(
            "CREATE SCHEMA raw",
            "CREATE TABLE raw.orders (id INT, day DATE, amount INT, status TEXT, updated INT)",
        )

    def execute(self, *statements):
        if self.uri:
            postgres_server.execute(self.uri, *statements)
        else:
            with duckdb.connect(self.root / "live.duckdb") as connection:
                connection.execute(";".join(statements))

    def run(self, *options, loading=()):
        """A day's load, in which one of yesterday's orders is shipped, and dbt's build."""
        day = self.days = self.days + 1
        self.execute(
            f"UPDATE raw.orders SET status = 'shipped', updated = {day} WHERE id = {day * 100 - 99}",
            f"INSERT INTO raw.orders SELECT {day * 100} + i, DATE '2026-02-28' + {day}, 10 + i, 'new', {day} "
            "FROM (VALUES (1), (2), (3), (4)) t(i)",
            *loading,
        )
        self.dbt(self.root, "build", *options)

    def why(self, *writes):
        if writes:
            self.execute(*writes)
        self.workspace.scan()
        rows = self.workspace.why().batch.to_pylist()
        self.found = {row["short_name"]: row for row in rows}
        return {name: role for name, role in roles_of(rows).items() if "ENTRY_POINT" in role}

    def counts(self, name):
        return tuple(self.found[name][f"rows_{kind}"] for kind in ("added", "removed", "modified"))


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_a_week_of_faults(engine, dbt, tmp_path, request):
    uri = postgres_server.database(request.getfixturevalue("postgres"), "") if engine == "postgres" else None
    project = Project(tmp_path, dbt, uri)
    project.run()
    project.why()

    project.run()
    project.dbt(tmp_path, "test")
    assert project.why() == {}
    replayed = {name for name, row in project.found.items() if row["replay"] == "REPRODUCED"}
    assert replayed == {"staged", "typed", "daily", "appended", "merged", "history"}
    assert project.found["hooked"]["role"] == "UNVERIFIED" and "hook" in project.found["hooked"]["detail"]

    project.run()
    project.run(
        "--vars", "rate: 10", loading=["INSERT INTO raw.orders VALUES (7, '2026-03-01', 5, 'new', 4)"]
    )
    assert project.why() == {"daily": "ENTRY_POINT RENDERING_CHANGED", "appended": "ENTRY_POINT ROWS_MISSED"}
    assert (project.found["daily"]["columns"], project.counts("appended")) == (["revenue"], (0, 1, 0))

    project.run("--vars", "rate: 10")
    assert project.why(
        "UPDATE mart.appended SET amount = 0 WHERE id = 102",
        "DELETE FROM mart.merged WHERE id = 202",
        "UPDATE mart.typed SET third = 0 WHERE id = 102",
        "DELETE FROM mart.history WHERE id = 101 AND dbt_valid_to IS NOT NULL",
    ) == dict.fromkeys(["appended", "merged", "typed"], "ENTRY_POINT NOT_REPRODUCED") | {
        "history": "ENTRY_POINT HISTORY_REWRITTEN"
    }
    assert [project.counts(name) for name in ("appended", "merged", "history")] == [
        (0, 0, 1),
        (0, 1, 0),
        (0, 1, 0),
    ]

    project.run("--vars", "rate: 10", "--full-refresh")
    assert project.why() == {}

    for name, old, new in (("merged", "id, status", "id, upper(status) as status"), ("paid", "> 0", "> 11")):
        path = tmp_path / f"models/{name}.sql"
        path.write_text(path.read_text().replace(old, new))
    project.run("--vars", "rate: 10")
    assert project.why() == dict.fromkeys(["merged", "staged"], "ENTRY_POINT LOGIC_CHANGED")
    assert project.counts("merged") == (0, 0, 5)


def test_an_edit_just_after_a_full_refresh_has_only_the_rows_of_its_run(dbt, tmp_path):
    """The last scan's SQL has no ``is_incremental()`` block. Only dbt can render the one with a variable."""
    query = f"{{{{ config(materialized='incremental') }}}} select id, day, status, amount from {RAW} "
    newer = NEWER.replace("COLUMN", "day")
    models = dict.fromkeys(["edited", "refactored", "written"], query + newer)
    models["rendered"] = query + newer.replace("}})", "}}) - {{ var('back', 0) }}")
    files = {path: FILES[path] for path in ("dbt_project.yml", "models/sources.yml")}
    project = Project(tmp_path, dbt, None, files | {f"models/{n}.sql": sql for n, sql in models.items()})
    project.run()
    project.why()
    filtered = f"from (from {RAW} where amount > 11)"
    edits = {"edited": filtered, "rendered": filtered, "refactored": f"from (from {RAW})"}
    for name, source in edits.items():
        (tmp_path / f"models/{name}.sql").write_text(models[name].replace(f"from {RAW}", source))
    project.run()
    assert project.why("DELETE FROM mart.written WHERE id = 102") == {
        "edited": "ENTRY_POINT LOGIC_CHANGED",
        "rendered": "POSSIBLE_ENTRY_POINT LOGIC_CHANGED UPSTREAM_CHANGED",
        "written": "ENTRY_POINT NOT_REPRODUCED",
    }
    assert project.counts("edited") == project.counts("written") == (0, 1, 0)
    causes = project.workspace.explain("edited.amount").batch.to_pylist()
    assert [(row["kind"], row["effect"]) for row in causes] == [("SOURCE_ROWS", 50), ("LOGIC", -11)]


def test_other_strategies_and_runs_that_no_scan_saw(dbt, tmp_path):
    project = Project(tmp_path, dbt, None, STRATEGIES)

    def run(*loading):
        start, end = (f"2026-03-{day:02}" for day in (max(project.days, 1), project.days + 2))
        project.run("--event-time-start", start, "--event-time-end", end, loading=loading)

    run()
    project.why()
    run("DELETE FROM raw.orders WHERE id = 103")
    assert project.why() == {}
    assert {row["replay"] for name, row in project.found.items() if name != "orders"} == {"REPRODUCED"}

    run("DELETE FROM raw.orders WHERE id = 104")
    run(
        "UPDATE raw.orders SET status = 'lost', updated = 4 WHERE id = 201",
        "DELETE FROM raw.orders WHERE id = 303",
    )
    assert project.why() == {}
    unverified = {name for name, row in project.found.items() if "an earlier run" in (row["detail"] or "")}
    assert unverified == {"partly", "batches", "keeps"}

    run()
    assert project.why(
        "UPDATE mart.partly SET status = 'by hand' WHERE id = 502",
        "UPDATE mart.batches SET status = 'by hand' WHERE id = 202",
        "UPDATE mart.keeps SET status = 'by hand' WHERE id = 502",
        "UPDATE mart.marks SET dbt_valid_to = '2026-04-01' WHERE id = 302",
    ) == dict.fromkeys(["partly", "batches", "keeps", "marks"], "ENTRY_POINT NOT_REPRODUCED")
