import re

import duckdb
import pytest

from pipewhy_arrow import PipeWhyError
from pipewhy_arrow.history.views import SQL_FOLDER, view_names
from pipewhy_arrow.schema import codes
from pipewhy_arrow.schema import contract_codes as check_codes
from pipewhy_arrow.schema import contract_codes as incident_codes
from pipewhy_arrow.store.store import Store
from tests.end_to_end.test_copy_and_transform import abc, mutate
from tests.history.view_oracle import expected_views
from tests.importers.events import ABOUT, event, write_events
from tests.pipelines import shop
from tests.record_model import assertions, assurance, exchange, governance, identity

CODES_SQL = (SQL_FOLDER / "codes.sql").read_text()


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    pipeline = shop(tmp_path_factory.mktemp("views"), '[datasets.raw]\npartition_by = "shop"')
    pipeline.scan()
    pipeline.execute("UPDATE raw SET amount = 5 WHERE id = 4")
    pipeline.write(counts="SELECT count(*) AS n FROM raw")
    pipeline.build()
    pipeline.scan()
    pipeline.workspace.why()
    return pipeline


@pytest.mark.parametrize("macro", re.findall(r"MACRO (\w+_name|\w+_flags_names)\(", CODES_SQL))
def test_sql_names_each_code_as_python_does(macro):
    enums = vars(codes) | vars(check_codes) | vars(incident_codes)
    enum = enums["".join(word.title() for word in macro.split("_")[:-1])]
    with duckdb.connect() as connection:
        connection.execute(CODES_SQL)
        for code in enum:
            (name,) = connection.execute(
                f"SELECT {macro}({code.value}::{'UBIGINT' if 'flags' in macro else 'UTINYINT'})"
            ).fetchone()
            assert name in (code.name, code.name.lower(), [code.name])


def test_findings_are_the_rows_of_why(pipeline):
    why = pipeline.workspace.why()
    view = pipeline.workspace.sql(
        "SELECT * EXCLUDE (result_id, before_snapshot, after_snapshot) FROM findings"
    )
    assert view.batch.to_pylist() == why.batch.to_pylist()
    assert view.limitations == why.limitations


def test_every_view_has_the_rows_of_its_python_result(tmp_path, pipeline):
    (tmp_path / "ledger").mkdir()
    governed, checked = shop(tmp_path / "ledger"), abc(tmp_path / "checks")
    governed.scan()
    governed.workspace.check(models=True)
    for area in (governance, assertions, identity, assurance, exchange):
        area.produce(governed)
    governed.workspace.lineage_unstitch(0)
    run = event([("lake", "landing")], ("lake", "clean"))
    run["outputs"][0]["facets"] = {"ownership": ABOUT | {"owners": [{"name": "finance"}]}, "own": ABOUT}
    write_events(checked.root / "events/runs.jsonl", run)
    checked.configure(checked.config + '[lineage]\nopenlineage = ["events"]\n')
    mutate(checked, 251)
    checked.workspace.why()
    with_rows = set()
    for each in (governed, checked, pipeline):
        with Store(each.root).read() as reader:
            expected = expected_views(reader)
        assert sorted(expected) == view_names()
        with each.workspace.connect() as connection:
            for name, rows in expected.items():
                if rows:
                    found = connection.sql(f"FROM {name}").to_arrow_table()
                    assert found.select(list(rows[0])).to_pylist() == rows, name
                    with_rows.add(name)
    assert set(view_names()) - with_rows == set()


def test_a_connection_keeps_its_picture_and_cannot_write(tmp_path):
    pipeline = abc(tmp_path)
    mutate(pipeline, 251)
    before = pipeline.workspace.why().batch["role"].to_pylist()
    with pipeline.workspace.connect() as connection:
        mutate(pipeline, 250)
        assert pipeline.workspace.why().batch["role"].to_pylist() != before
        pipeline.workspace.gc()
        for each in (connection, connection, connection.cursor()):
            assert each.sql("SELECT role FROM findings").to_arrow_table()["role"].to_pylist() == before
            assert each.sql("SELECT max(snapshot) FROM observations").fetchall() == [(2,)]
            assert each.sql("SELECT dataset FROM upstream('b')").fetchall() == [("shop.main.a",)]
            assert each.sql("SELECT current_setting('autoinstall_known_extensions')").fetchall() == [(False,)]
        with pytest.raises(duckdb.Error):
            connection.execute("DELETE FROM stored_findings")


def test_a_file_that_has_gone_since_connecting_is_an_error(tmp_path):
    with abc(tmp_path).workspace.connect() as connection:
        with Store(tmp_path).read() as reader:
            reader.files.path(reader.snapshot_files()[1][0]).unlink()
        with pytest.raises(duckdb.Error, match="Cannot read the stored file"):
            connection.sql("FROM observations").fetchall()


def test_observations_tell_what_changed(pipeline):
    changed = pipeline.query("""
        SELECT level, coalesce(column_name, partition) FROM observations WHERE dataset = 'shop.main.raw'
        GROUP BY ALL HAVING count(DISTINCT fingerprint) = 2 ORDER BY ALL""")
    assert changed == [("column", "amount"), ("dataset", None), ("partition", "shop=1")]


def test_an_assertion_outlives_its_edge(pipeline):
    assert pipeline.query("SELECT source_name, state FROM assertions WHERE target_name = 'counts'") == [
        ("staged", "EXPIRED"),
        ("raw", "ASSERTED"),
    ]


def test_a_recursive_query_agrees_with_trace(pipeline):
    below = pipeline.query("""
        WITH RECURSIVE below(id) AS (
            SELECT artifact_id FROM nodes WHERE name = 'shop.main.raw'
            UNION SELECT target_id FROM edges JOIN below ON source_id = id)
        SELECT name FROM below JOIN nodes ON artifact_id = id WHERE name <> 'shop.main.raw' ORDER BY name""")
    assert [name for (name,) in below] == sorted(pipeline.workspace.trace("raw").batch["dataset"].to_pylist())


def test_every_view_is_empty_before_the_first_scan(tmp_path):
    pipeline = shop(tmp_path)
    assert pipeline.query(" UNION ALL ".join(f"SELECT '{name}' FROM {name}" for name in view_names())) == []
    assert not (tmp_path / ".pipewhy").exists()


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("", "SHOW TABLES"),
        ("FROM findigs", "Did you mean findings"),
        ("SELEC 1", "syntax error"),
        ("SELECT 'a'::INT", "Could not convert"),
        ("DELETE FROM findings", "(?i)delete"),
    ],
)
def test_a_bad_query_says_why(pipeline, query, cause):
    with pytest.raises(PipeWhyError, match=cause):
        pipeline.workspace.sql(query)
