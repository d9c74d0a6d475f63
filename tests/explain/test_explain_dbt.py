"""``explain`` through what real dbt builds, on DuckDB and on PostgreSQL."""

import pytest

from tests.replay.test_dbt_models import Project
from tests.sources import postgres_server


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_views_contracts_incremental_models_and_a_variable(engine, dbt, tmp_path, request):
    uri = postgres_server.database(request.getfixturevalue("postgres"), "") if engine == "postgres" else None
    project = Project(tmp_path, dbt, uri)
    project.run()
    project.why()
    project.run("--vars", "rate: 2", loading=["UPDATE raw.orders SET amount = 112 WHERE id = 102"])
    project.why()

    def causes(node, **options):
        rows = project.workspace.explain(node, **options).batch.to_pylist()
        return [(row["kind"], row["short_name"], round(row["effect"], 2), row["rows"]) for row in rows]

    first_day = "day = '2026-03-01'"
    # The config allows any change to the orders, so theirs comes first, and the rate doubles it.
    assert causes("daily.revenue", where=first_day) == [
        ("LOGIC", "daily", 150, None),
        ("SOURCE_ROWS", "orders", 100, 1),
    ]
    assert causes("daily.mean", where=first_day)[0] == ("SOURCE_ROWS", "orders", 25, 1)
    assert causes("typed.third", where="id < 200") == [("SOURCE_ROWS", "orders", 33.33, 1)]
    # The incremental model took the new day, and never the edited order.
    assert causes("appended.amount") == [("SOURCE_ROWS", "orders", 50, 4)]
    assert causes("merged", where="status = 'shipped'") == [("SOURCE_ROWS", "orders", 1, 1)]
    assert causes("hooked") == [("UNATTRIBUTED", "hooked", 2, 2)]
