"""Where readers, rescans and the config meet."""

import duckdb
import pytest

from pipewhy_arrow import PipeWhyError, Workspace
from tests.services import need


def workspace_of(root, files=(), config='[[sources]]\nuri = "data"\n'):
    for name, text in dict(files).items():
        (root / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "data" / name).write_text(text)
    (root / "pipewhy.toml").write_text(config)
    return Workspace(root)


def error_of(scan):
    (error,) = scan.batch["error"].to_pylist()
    return error


def test_a_file_is_read_again_when_the_order_of_its_dates_changes(tmp_path):
    workspace_of(tmp_path, {"o/1.csv": "id,d\n1,31/01/2024\n", "o/2.csv": "id,d\n2,01/02/2024\n"}).scan()
    flipped = {"o/1.csv": "id,d\n1,01/31/2024\n"}
    assert "with the day first" in error_of(workspace_of(tmp_path, flipped).scan())
    workspace = workspace_of(tmp_path, flipped, '[[sources]]\nuri = "data"\ndate_format = "%m/%d/%Y"\n')
    workspace.scan()
    assert workspace.why().batch["status"].to_pylist() == ["CHANGED"]


def test_a_title_as_wide_as_the_table_is_not_taken_for_the_header(tmp_path):
    assert "skip" in error_of(workspace_of(tmp_path, {"t.csv": "Sales, January\nid,v\n1,2\n2,3\n"}).scan())
    assert error_of(workspace_of(tmp_path, {"t.csv": "id, v\n1, 2\n2, 3\n"}).scan()) is None


def test_an_excluded_dataset_is_not_removed(tmp_path):
    workspace_of(tmp_path, {"a.csv": "id\n1\n", "b.csv": "id\n1\n"}).scan()
    workspace = workspace_of(tmp_path, config='[[sources]]\nuri = "data"\nexclude = ["b"]\n')
    workspace.scan()
    why = workspace.why()
    assert (why.exit_code, why.batch["status"].to_pylist()) == (0, ["SAME", "UNKNOWN"])


def test_a_mistyped_url_keeps_its_password(tmp_path):
    with pytest.raises(PipeWhyError, match="sources") as refusal:
        Workspace(tmp_path).init("postgresql://app:hunter2@127.0.0.1/db")
    workspace = workspace_of(tmp_path, config='[[sources]]\nuri = "postgresql:/app:hunter2@127.0.0.1/db"\n')
    shown = [refusal.value, workspace.scan().batch.to_pylist(), workspace.sql("FROM texts").batch.to_pylist()]
    assert "hunter2" not in str(shown)


def test_a_failing_relation_is_an_observation(tmp_path):
    failing = duckdb.sql("SELECT a::INT AS a FROM (VALUES ('x')) AS t(a)")
    assert "convert" in error_of(workspace_of(tmp_path, config="").scan(tables={"t": failing}))


def test_frames_are_read_by_their_values(tmp_path):
    need("pandas", "polars")
    import pandas as pd
    import polars as pl

    workspace = workspace_of(tmp_path, config="")
    frame = pd.DataFrame({"id": [1, 2, 3, 4]}).query("id != 2")
    for table in (frame, frame.reset_index(drop=True)):
        workspace.scan(tables={"t": table})
    assert workspace.why().batch["status"].to_pylist() == ["SAME"]
    objects = pl.DataFrame({"value": pl.Series([{}], dtype=pl.Object)})
    assert "Python objects" in error_of(workspace.scan(tables={"t": objects}))


def test_a_copy_that_was_read_as_floats_is_incomparable_until_it_has_its_type(tmp_path):
    (tmp_path / "data").mkdir()
    duckdb.sql("SELECT 1 AS id, 1.50::DECIMAL(12, 2) AS amount").write_parquet(
        str(tmp_path / "data/a.parquet")
    )
    edge = '[[edges]]\nsource = "a"\ntarget = "b"\nrelation = "copy"\nprofile = "logical"\n'
    edge += '[[sources]]\nuri = "data"\n'
    statuses = []
    for types in ('types = { amount = "DOUBLE" }', 'types = { amount = "DECIMAL(9, 3)" }', ""):
        workspace = workspace_of(tmp_path, {"b.csv": "id,amount\n1,1.50\n"}, edge + types)
        workspace.scan()
        statuses += workspace.check().batch["status"].to_pylist()
    assert statuses == ["INCOMPARABLE", "PASS", "PASS"]
