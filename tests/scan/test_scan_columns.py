import json
import subprocess
import sys

import pytest

from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.errors import NotFoundError
from pipewhy_arrow.store.store import Store
from tests.pipelines import Pipeline, last_snapshot, shop


def edges(pipeline, target):
    return set(
        pipeline.query(
            "SELECT split_part(source_name, '.', -1) || '.' || source_column, target_column, mode "
            "FROM assertions WHERE level = 'column' AND state = 'ASSERTED' "
            f"AND split_part(target_name, '.', -1) = '{target}'"
        )
    )


def latest(pipeline):
    with Store(pipeline.root).read() as reader:
        return last_snapshot(reader), Nodes(reader.ledger())


def facts(pipeline, dataset):
    """The flags that are set, and the names of the columns that are listed."""
    snapshot, nodes = latest(pipeline)
    (row,) = [row for id_, row in snapshot.records.items() if nodes.name(id_).split(".")[-1] == dataset]
    flags = {name for name in ("columns_resolved", "rows_volatile", "rendered_anew") if getattr(row, name)}
    return flags | {
        f"{kind} {nodes.name(id_)}"
        for kind in ("unresolved", "volatile")
        for id_ in getattr(row, f"{kind}_ids")
    }


def reached(answer):
    rows = answer.batch.to_pylist()
    return {".".join(filter(None, (row["dataset"].split(".")[-1], row["column"]))) for row in rows}


def test_edges_are_recorded_once_and_expire_with_an_edit(tmp_path):
    pipeline = shop(tmp_path, '[workspace]\nignore_columns = ["amount"]\n')
    pipeline.scan()
    totals = {("staged.shop", "shop", "DIRECT"), ("staged.shop", None, "INDIRECT")}
    assert edges(pipeline, "totals") == totals | {("staged.amount", "total", "DIRECT")}
    assert facts(pipeline, "staged") == {"columns_resolved"}
    assert facts(pipeline, "counts") == {"columns_resolved"}
    position = latest(pipeline)[0].entry.ledger_position

    script = (
        "import sys, pipewhy_arrow as p; p.Workspace(sys.argv[1]).scan(); print('sqlglot' in sys.modules)"
    )
    rescan = subprocess.run(
        [sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True
    )
    assert rescan.stdout.strip() == "False"
    assert latest(pipeline)[0].entry.ledger_position == position

    pipeline.write(totals="SELECT shop, sum(id) AS total FROM staged GROUP BY shop")
    pipeline.scan()
    assert edges(pipeline, "totals") == totals | {("staged.id", "total", "DIRECT")}


def test_a_wide_distinct_copy_has_two_edges_a_column(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE raw AS SELECT " + ", ".join(f"{n} AS c{n}" for n in range(500)))
    pipeline.write(once="SELECT DISTINCT * FROM raw")
    pipeline.build()
    pipeline.scan()
    assert len(edges(pipeline, "once")) == 1000


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    pipeline = shop(
        tmp_path_factory.mktemp("mixed"),
        '[[edges]]\nsource = "raw"\ntarget = "backup"\nrelation = "copy"\n'
        '[[edges]]\nsource = "backup"\ntarget = "patched"\nrelation = "derived"\n',
    )
    pipeline.execute("CREATE TABLE backup AS SELECT id, amount, 1 AS extra FROM raw")
    pipeline.write(
        stamped="SELECT id, current_date AS seen, rowid AS place FROM raw",
        recent="SELECT total FROM totals WHERE total < year(current_date)",
        patterned="SELECT max(COLUMNS('total')) FROM totals",
        patched="SELECT n FROM counts",
    )
    pipeline.build()
    pipeline.write(broken="CREATE TABLE broken AS SELECT (")
    pipeline.scan()
    return pipeline


def test_what_the_sql_says_beyond_its_edges(mixed):
    assert facts(mixed, "stamped") == {"columns_resolved", "volatile seen", "unresolved place"}
    assert facts(mixed, "recent") == {"columns_resolved", "rows_volatile"}
    assert facts(mixed, "backup") == {"columns_resolved", "unresolved extra"}
    assert edges(mixed, "backup") == {("raw.id", "id", "DIRECT"), ("raw.amount", "amount", "DIRECT")}
    assert facts(mixed, "patched") == facts(mixed, "patterned") == set()
    notes = {note.code: note.message for note in latest(mixed)[0].limitations}
    assert "patterned: the SQL selects columns by a pattern" in notes["COLUMNS_UNRESOLVED"]
    assert "broken.sql" in notes["SQL_UNPARSED"]


def test_trace_and_impact_take_columns(mixed):
    below = {"staged.amount", "totals.total", "recent", "recent.total", "patterned", "patterned.total"}
    below |= {"stamped.place", "backup.amount", "backup.extra", "patched", "patched.n"}
    assert reached(mixed.workspace.trace("raw.amount")) == below
    assert reached(mixed.workspace.impact("RAW.Amount")) == below
    above = {"totals", "staged", "raw", "staged.amount", "raw.amount", "staged.shop", "raw.shop"}
    assert reached(mixed.workspace.trace("totals.total", up=True)) == above
    assert reached(mixed.workspace.trace("totals", up=True)) == {"staged", "raw"}
    assert reached(mixed.workspace.impact("counts", "totals.shop")) == {
        "patched",
        "patterned",
        "patterned.total",
    } | {"patched.n", "counts.n"}


def test_a_wrong_column_is_an_error_with_the_nearest(mixed):
    with pytest.raises(NotFoundError, match="raw has no column named 'amont'") as raised:
        mixed.workspace.trace("raw.amont")
    assert "raw.amount" in str(raised.value)


def test_a_dataset_wins_over_a_column_of_the_same_name(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.execute("CREATE SCHEMA raw; CREATE VIEW raw.amount AS SELECT n FROM main.counts")
    pipeline.scan()
    assert reached(pipeline.workspace.trace("raw.amount", up=True)) == {"counts", "staged", "raw"}
    assert reached(pipeline.workspace.trace("main.raw.amount")) == {"staged.amount", "totals.total"}


def test_an_unread_dataset_keeps_its_lineage_and_its_columns(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.write(staged="CREATE VIEW staged AS SELECT amount, shop::INT AS shop, id FROM raw")
    pipeline.execute("DROP VIEW staged")
    pipeline.write(placed="SELECT p FROM staged AS s (p)")
    pipeline.build()
    pipeline.scan()
    before = [edges(pipeline, name) for name in ("staged", "placed")]
    assert before[1] == {("staged.amount", "p", "DIRECT")}
    pipeline.execute("UPDATE raw SET shop = 1e15")
    for _ in range(2):
        assert pipeline.scan().batch["state"].to_pylist().count("ERROR") == 1
        assert [edges(pipeline, name) for name in ("staged", "placed")] == before
        assert facts(pipeline, "staged") == {"columns_resolved"}


def test_sql_that_reads_a_file(tmp_path):
    (tmp_path / "rates.csv").write_text("shop,rate\n1,5\n")
    pipeline = Pipeline(tmp_path, '[[sources]]\nuri = "rates.csv"\n')
    pipeline.execute("CREATE TABLE priced (price INT)")
    pipeline.write(priced="SELECT rate AS price FROM read_csv('rates.csv', header = true)")
    pipeline.scan()
    assert edges(pipeline, "priced") == {("rates.rate", "price", "DIRECT")}


class DbtProject(Pipeline):
    """raw, an ephemeral model, and the table ``mart``."""

    def __init__(self, root):
        super().__init__(root, '[lineage]\ndbt = ["manifest.json"]\n')
        self.execute(
            "CREATE TABLE raw AS SELECT 1 AS id, 2 AS amount; CREATE TABLE mart AS SELECT 2 AS total"
        )

    def state(self, code="select amount as total from {{ ref('step') }}", compiled=True, **config):
        def node(kind, name, **more):
            return {"resource_type": kind, "name": name, "database": "shop", "schema": "main", **more}

        sql = "with __dbt__cte__step as (select * from shop.main.raw) "
        sql += "select amount as total from __dbt__cte__step"
        nodes = {
            "raw": node("seed", "raw"),
            "step": node(
                "model",
                "step",
                raw_code="select * from {{ ref('raw') }}",
                config={"materialized": "ephemeral"},
            ),
            "mart": node(
                "model", "mart", raw_code=code, compiled_code=sql if compiled else None, config=config
            ),
        }
        manifest = {"metadata": {"adapter_type": "duckdb"}, "nodes": nodes}
        parents = {"parent_map": {"step": ["raw"], "mart": ["step"]}}
        (self.root / "manifest.json").write_text(json.dumps(manifest | parents))
        self.scan()
        return facts(self, "mart")


def test_a_dbt_model_that_was_not_compiled_keeps_its_lineage_until_it_is_edited(tmp_path):
    project = DbtProject(tmp_path)
    assert project.state() == {"columns_resolved"}
    assert reached(project.workspace.trace("raw.id")) == set()
    project.execute("ALTER TABLE mart ADD COLUMN extra INT")
    for _ in range(2):
        assert project.state(compiled=False) == {"columns_resolved", "unresolved extra"}
        assert edges(project, "mart") == {("raw.amount", "total", "DIRECT")}
    assert project.state("select id as total from {{ ref('step') }}", compiled=False) == set()
    assert edges(project, "mart") == set()
    assert reached(project.workspace.trace("raw.id")) == {"mart", "mart.total", "mart.extra"}


def test_what_dbt_does_outside_the_compiled_sql(tmp_path):
    project = DbtProject(tmp_path)
    assert project.state("select '{{ run_started_at }}'") == {"columns_resolved", "rendered_anew"}
    assert project.state(post_hook="delete from {{ this }} where total < 0") == set()
    assert project.state(post_hook="grant select on {{ this }} to bi") == {"columns_resolved"}
    assert project.state(materialized="incremental") == {"columns_resolved"}
    assert ("raw.amount", None, "INDIRECT") in edges(project, "mart")
