"""Each macro in ``sql/queries`` against the Python result."""

from itertools import pairwise

import duckdb
import pytest

from pipewhy_arrow import PipeWhyError
from pipewhy_arrow.schema.text import quote_text
from tests.pipelines import RECORDING, Pipeline, shop

ODD = "it's 100%_odd"


def rows(connection, query):
    return connection.sql(query).to_arrow_table().to_pylist()


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    pipeline = shop(tmp_path_factory.mktemp("queries"), RECORDING)
    pipeline.execute("""CREATE TABLE alone AS SELECT 1 AS n; CREATE TABLE gone AS SELECT 1 AS n;
        CREATE SCHEMA other; CREATE TABLE other.alone AS SELECT 2 AS n""")
    pipeline.scan()
    workspace = pipeline.workspace
    pipeline.execute("UPDATE raw SET amount = 5 WHERE id = 4; DROP TABLE gone")
    pipeline.build()
    pipeline.scan()
    workspace.why()
    workspace.resolve_incident(1)
    workspace.resolve_incident(2)
    pipeline.scan()
    pipeline.execute("UPDATE raw SET amount = 6 WHERE id = 5")
    pipeline.build()
    pipeline.scan()
    workspace.why()

    # 30 diamonds, one above another, and an edge from the last back to the first.
    edges = [(f"d{n}", f"{side}{n}") for n in range(30) for side in "lr"]
    edges += [(f"{side}{n}", f"d{n + 1}") for n in range(30) for side in "lr"]
    edges += [("d30", "d0"), ("totals", ODD), ("landing", "feed")]
    stated = pipeline.root / "stated.csv"
    stated.write_text("source,target\n" + "".join(f"{source},{target}\n" for source, target in edges))
    for command in (
        ["assert", "--file", stated],
        ["stitch", "feed", "raw", "--reason", "one table"],
        ["assert", "totals", "later", "--valid-from", "2999-01-01T00:00:00Z"],
    ):
        result = pipeline.run("lineage", *command)
        assert result.exit_code == 0, result.output
    return pipeline


@pytest.fixture(scope="module")
def connection(pipeline):
    with pipeline.workspace.connect() as connection:
        yield connection


@pytest.mark.parametrize("macro", ["upstream", "downstream"])
@pytest.mark.parametrize("node", ["main.RAW", "raw.amount", "totals.total", "d0", "feed", ODD, "main.alone"])
def test_a_walk_agrees_with_trace(pipeline, connection, macro, node):
    traced = pipeline.workspace.trace(node, up=macro == "upstream").batch.to_pylist()
    # The two differences: trace lists a start that is in a cycle, and from a column it also goes on to a
    # table that has no column lineage.
    from_column = node in ("raw.amount", "totals.total")
    traced = [row for row in traced if row["depth"] and not (from_column and row["dataset"] == ODD)]
    found = connection.sql(f"SELECT dataset, column_name, depth FROM {macro}({quote_text(node)})").fetchall()
    assert sorted(found, key=str) == sorted(
        ((r["dataset"], r["column"], r["depth"]) for r in traced), key=str
    )


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("upstream('alone')", "could be shop.main.alone or shop.other.alone"),
        ("downstream('r_w')", "Nothing is named"),
        ("downstream('%')", "Nothing is named"),
        ("downstream('amount')", "Nothing is named"),
        ("downstream(NULL)", "Nothing is named"),
        ("column_history('raw.nothing')", "Nothing is named"),
        ("column_history('raw')", "is a dataset"),
    ],
)
def test_a_name_that_selects_no_one_node_is_an_error(connection, query, message):
    with pytest.raises(duckdb.Error, match=message):
        connection.sql(f"SELECT count(*) FROM {query}").fetchall()


def test_a_name_is_unknown_before_the_first_scan(tmp_path):
    with pytest.raises(PipeWhyError, match="Nothing is named"):
        shop(tmp_path).query("FROM upstream('raw')")


@pytest.mark.parametrize("column", ["amount", "id"])
def test_a_column_s_history_agrees_with_why(pipeline, connection, column):
    whys = [pipeline.workspace.why(before=a, after=b).batch.to_pylist() for a, b in pairwise("1234")]
    changed = [column in r["changed_columns"] for why in whys for r in why if r["short_name"] == "raw"]
    found = connection.sql(f"SELECT snapshot, changed FROM column_history('raw.{column}')").fetchall()
    assert found == list(enumerate([None, *changed], 1))


def test_the_incident_queries_agree_with_incidents(pipeline, connection):
    incidents = pipeline.workspace.incidents().batch.to_pylist()
    frequent, times = (
        rows(connection, f"FROM {name}()") for name in ("frequent_entry_points", "time_to_resolve")
    )
    assert sum(row["incidents"] for row in frequent) == len(incidents) > len(frequent) == len(times)
    assert frequent[0]["dataset"] == "shop.main.raw"
    for row in frequent:
        own = [each for each in incidents if each["dataset"] == row["dataset"]]
        assert (row["incidents"], row["occurrences"], row["unresolved"]) == (
            len(own),
            sum(each["occurrence_count"] for each in own),
            sum(each["state"] != "RESOLVED" for each in own),
        )
    assert sum(row["resolved"] for row in times) == sum(each["state"] == "RESOLVED" for each in incidents) > 0


def test_time_to_resolve_is_in_hours(pipeline):
    with pipeline.workspace.connect() as connection:
        connection.execute("""CREATE OR REPLACE VIEW incidents AS
            SELECT NULL AS team, 'a' AS dataset, 1 AS artifact_id, TIMESTAMPTZ '2026-01-01' AS opened_at,
                opened_at + to_minutes(unnest([30, 90, 600, NULL])) AS resolved_at""")
        assert connection.sql("FROM time_to_resolve()").fetchall() == [(None, "a", 3, 1, 1.5, 10.0, 1)]


def test_tables_without_lineage_have_nothing_to_trace(pipeline, connection):
    tables = pipeline.execute(
        "SELECT concat_ws('.', database, schema, name) FROM (SHOW ALL TABLES) ORDER BY 1"
    )
    trace = pipeline.workspace.trace
    expected = [
        (name,) for (name,) in tables if not any(len(trace(name, up=up).batch) for up in (False, True))
    ]
    assert connection.sql("SELECT dataset FROM tables_without_lineage()").fetchall() == expected != []


def test_a_table_with_no_column_lineage_depends_on_every_column_of_its_inputs(tmp_path):
    pipeline = Pipeline(tmp_path, '[[edges]]\nsource = "raw"\ntarget = "scored"\n')
    pipeline.execute(
        "CREATE TABLE raw AS SELECT 1 AS id, 2 AS amount; CREATE TABLE scored AS SELECT 3 AS score"
    )
    pipeline.write(ids="SELECT id FROM raw")
    pipeline.build()
    pipeline.scan()
    pipeline.workspace.export(tmp_path / "bundle")
    for from_ in ((), tmp_path / "bundle"):
        below, above = (
            pipeline.workspace.sql(f"SELECT DISTINCT dataset, column_name FROM {walk}", from_=from_).batch
            for walk in ("downstream('raw.amount')", "upstream('scored.score')")
        )
        assert set(below["dataset"].to_pylist()) == {"shop.main.scored"}
        assert set(above["column_name"].drop_null().to_pylist()) == {"id", "amount"}
