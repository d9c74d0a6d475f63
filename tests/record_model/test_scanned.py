"""A scan fills in what it knows of each edge and of what builds each model."""

import pytest

from tests.pipelines import Pipeline, demo_copy

SUBTYPES = {
    "SELECT x FROM a": "x>x IDENTITY",
    "SELECT x FROM a UNION ALL SELECT z FROM b": "x>x IDENTITY, z>x IDENTITY",
    "WITH c AS (SELECT x + 1 AS v FROM a) SELECT v FROM c": "x>v TRANSFORMATION",
    "SELECT sum(x) + y AS v FROM a GROUP BY y": "x>v AGGREGATION, y>v TRANSFORMATION, y> GROUP_BY",
    "SELECT v * 2 AS w FROM (SELECT max(x) AS v FROM a)": "x>w AGGREGATION",
    "SELECT x FROM a JOIN b USING (id) WHERE z > 0": "x>x IDENTITY, id> JOIN, id> JOIN, z> FILTER",
    "SELECT CASE WHEN y > 0 THEN x END AS v FROM a": "x>v TRANSFORMATION, y>v CONDITIONAL",
    "SELECT sum(x) OVER (PARTITION BY y) AS v FROM a": "x>v TRANSFORMATION, y>v WINDOW",
    "SELECT sum(x) FILTER (y > 0) AS v FROM a": "x>v AGGREGATION, y>v FILTER",
    "SELECT CASE WHEN sum(x) > 0 THEN x END AS v FROM a GROUP BY x": "x>v TRANSFORMATION, x> GROUP_BY",
    "SELECT x FROM a ORDER BY y LIMIT 1": "x>x IDENTITY, y> SORT",
    "SELECT x FROM a EXCEPT SELECT z FROM b": "x>x IDENTITY, x> FILTER, z> FILTER",
}
EDGES = """SELECT source_column || '>' || coalesce(target_column, '') || ' ' || subtype FROM assertions
    WHERE level = 'column' AND state = 'ASSERTED' AND target_name LIKE '%.{}'"""


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    pipeline = Pipeline(tmp_path_factory.mktemp("scanned"))
    pipeline.execute(
        "CREATE TABLE a AS SELECT 1 AS id, 2 AS x, 3 AS y; CREATE TABLE b AS SELECT 1 AS id, 4 AS z"
    )
    for at, sql in enumerate(SUBTYPES):
        pipeline.execute(f"CREATE VIEW v{at} AS {sql}")
    pipeline.execute("CREATE VIEW edited AS SELECT x FROM a")
    pipeline.scan()
    pipeline.execute("CREATE OR REPLACE VIEW edited AS SELECT sum(x) AS x FROM a")
    pipeline.scan()
    return pipeline


def test_each_parsed_column_edge_has_its_subtype(pipeline):
    for at, (sql, expected) in enumerate(SUBTYPES.items()):
        assert sorted(edge for (edge,) in pipeline.query(EDGES.format(f"v{at}"))) == sorted(
            expected.split(", ")
        ), sql


def test_an_edit_gives_a_new_subtype_pinned_to_its_scan(pipeline):
    query = """SELECT subtype, state, source_version, target_version FROM assertions
        WHERE level = 'column' AND target_name LIKE '%.edited'"""
    assert pipeline.query(query) == [
        ("IDENTITY", "EXPIRED", "pipewhy:scan:1", "pipewhy:scan:1"),
        ("AGGREGATION", "ASSERTED", "pipewhy:scan:2", "pipewhy:scan:2"),
    ]


def test_a_scans_pins_cut_no_path_and_make_no_cycle(tmp_path):
    edges = "".join(f'[[edges]]\nsource = "{one}"\ntarget = "{other}"\n' for one, other in ("ab", "ba"))
    pipeline = Pipeline(tmp_path, edges)
    pipeline.execute("CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS FROM a")
    pipeline.scan()
    pipeline.workspace.lineage_assert("feed", "a", source_version="7", target_version="8")
    assert pipeline.query("SELECT count(source_version) FROM assertions") == [(3,)]
    assert pipeline.workspace.lineage_validate().exit_code == 0
    assert len(pipeline.workspace.trace("feed", version="7").batch) == 2


def test_the_demo_has_its_subtypes_its_engine_and_what_replay_showed(tmp_path):
    def query(sql):
        return [tuple(row.values()) for row in shop.sql(sql).batch.to_pylist()]

    shop = demo_copy(tmp_path)
    unknown = "level = 'column' AND subtype = 'UNKNOWN'"
    assert query(f"SELECT count(*) > 0, count(*) FILTER ({unknown}) FROM assertions") == [(True, 0)]
    contexts = "SELECT DISTINCT engine, reproducibility, reproduced_in FROM processing_contexts ORDER BY 2"
    shop.check(models=True)
    assert query(contexts) == [("duckdb", "REPRODUCIBLE", 15)]
    model = next((tmp_path / "models").glob("4_*"))
    model.write_text(model.read_text().replace("count(*)", "count(*) + 1"))
    shop.scan()
    assert query(contexts) == [("duckdb", "REPRODUCIBLE", 15), ("duckdb", "UNKNOWN", None)]
