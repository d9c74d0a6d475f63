"""``lineage import``: its paths, its exit codes, and the SQL and Arrow formats."""

import gzip
import json

import pyarrow as pa
import pytest

from tests.importers.events import event, write_events
from tests.pipelines import Pipeline, rows_of, shop

EVENT = event([("ns", "a")], ("ns", "b"))
STATED = "SELECT source_name, source_column, target_name, target_column FROM assertions ORDER BY ALL"


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "here").mkdir()
    return Pipeline(tmp_path / "here")


def outcomes(result):
    return [(row["format"], row["outcome"], row["added"]) for row in rows_of(result)]


def run(pipeline, *paths):
    return pipeline.run("lineage", "import", *paths, "--format", "json")


def test_a_folder_of_misnamed_files_needs_no_scan(empty, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    (folder / "a.sql").write_bytes(gzip.compress(json.dumps(EVENT).encode()))
    (folder / "b.json").write_text("CREATE TABLE d AS SELECT * FROM c")
    (folder / "c.json").write_text('{"name": "settings"}')
    result = run(empty, folder, folder / "*.sql")
    assert result.exit_code == 0
    assert outcomes(result) == [("openlineage", "TAKEN", 1), ("sql", "TAKEN", 1), (None, "SKIPPED", 0)]
    assert [added for *_, added in outcomes(run(empty, folder))] == [0, 0, 0]


@pytest.mark.parametrize("name", ["missing", "missing/*.json", "pipewhy.toml"])
def test_a_bad_path_exits_2_and_takes_nothing(empty, name):
    result = run(empty, write_events(empty.root / "e", EVENT), empty.root / name)
    assert result.exit_code == 2
    assert name in result.stderr
    assert not (empty.root / ".pipewhy").exists()


def test_a_rejection_exits_1_and_the_rest_is_taken(empty):
    file = write_events(empty.root / "e", EVENT)
    file.write_text("not json\n" + file.read_text())
    assert run(empty, file).exit_code == 1
    assert empty.query(STATED) == [("a", None, "b", None)]


def test_an_edited_sql_file_replaces_its_edges(empty):
    file = empty.root / "mart.sql"
    for source in ("old", "new"):
        file.write_text(f"SELECT * FROM {source}")
        assert run(empty, file).exit_code == 0
    states = empty.query("SELECT source_name, state FROM assertions ORDER BY ALL")
    assert states == [("new", "ASSERTED"), ("old", "EXPIRED")]
    file.write_text("SELECT * FROM (")
    assert run(empty, file).exit_code == 1


def test_an_export_comes_back_unless_it_was_changed(empty, tmp_path):
    there, file = shop(tmp_path), tmp_path / "export"
    there.scan()
    exported = there.workspace.lineage_export()
    batch = exported.batch
    at = batch.schema.get_field_index("source_name")
    changed = batch.set_column(at, batch.field(at), batch["target_name"])
    with pa.ipc.new_file(str(file), batch.schema) as writer:
        writer.write_batch(changed)
    result = run(empty, file)
    assert (result.exit_code, outcomes(result)) == (1, [("arrow", "REJECTED", 0)])
    assert "digest" in rows_of(result)[0]["reason"]

    file.write_bytes(exported.data)
    assert run(empty, file).exit_code == 0
    assert set(empty.query(STATED)) == set(there.query(STATED))
    assert outcomes(run(empty, file)) == [("arrow", "TAKEN", 0)]
    for amount in ("amount", "amount + 1"):
        there.execute(f"UPDATE raw SET amount = {amount}")
        there.build()
        (empty.root / "shop.duckdb").write_bytes((tmp_path / "shop.duckdb").read_bytes())
        empty.scan()
    assert empty.roles()["totals"].startswith("DOWNSTREAM")
