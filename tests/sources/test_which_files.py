"""No file is left out of a table unnoticed, and none that is not the user's data is taken in."""

import json
import shutil
import tomllib
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.report.formats import write
from pipewhy_arrow.sources.listing import open_source
from tests.sources.reading import failure, names, rows, rows_of, write_ipc

ATHENA = "20240102_101500_00012_abcde_0a1b2c3d-1111-2222-3333-444455556666"


def put(path, content):
    """A number makes a Parquet file with that ID, whatever its name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, int):
        pq.write_table(pa.table({"id": [content]}), path)
    else:
        path.write_text(content)


def ids(uri):
    return sorted(row["id"] for row in rows(uri))


@pytest.mark.parametrize("folder", ["t", "t/day=1"])
def test_files_with_no_suffix_are_read_by_content(tmp_path, folder):
    for number, name in enumerate(["a.parquet", "000000_0", ATHENA, "part-00000-c000.snappy"]):
        put(tmp_path / folder / name, number)
    write_ipc(pa.table({"id": [4]}), tmp_path / folder / "file")
    write_ipc(pa.table({"id": [5]}), tmp_path / folder / "stream", pa.ipc.new_stream)
    assert ids(tmp_path) == [0, 1, 2, 3, 4, 5]
    assert ids(tmp_path / folder / "000000_0") == [1]


@pytest.mark.parametrize(
    "name", ["000000_0", "000000_0.gz", "part-00001.json", "feb.csv.bz2", "feb.orc", "day=2/rows.txt"]
)
def test_rows_that_cannot_be_read_fail_their_table(tmp_path, name):
    put(tmp_path / "t/a.parquet", 1)
    put(tmp_path / "t" / name, "2\n")
    assert f"Cannot read t/{name}" in failure(tmp_path)
    assert ids(tmp_path / "**/*.parquet") == [1]


def test_a_table_with_no_readable_file_is_listed_as_unread(tmp_path):
    put(tmp_path / "t/day=1/000000_0", "ORC")
    put(tmp_path / "docs/notes.txt", "hello")
    put(tmp_path / "Makefile", "all:")
    assert "t/day=1/000000_0" in failure(tmp_path)


def test_sidecars_are_passed_over_and_other_files_are_named(tmp_path):
    put(tmp_path / "t/day=1/a.parquet", 1)
    put(tmp_path / "t/day=1/a.parquet.bak", 2)
    for name in ("day=1/000000_0.crc", "README", "schema.json", "notes.txt"):
        put(tmp_path / "t" / name, "text")
    put(tmp_path / "t/day=1/000001_0", "")
    with open_source("t", tmp_path) as [dataset]:
        assert rows_of(dataset) == [{"id": 1, "day": 1}]
        assert [note.message.split(",")[0] for note in dataset.notes] == ["t was read without notes.txt"]


def commit(table, batch, *paths):
    entries = [json.dumps({"path": f"hdfs://old/place/{quote(path)}", "action": "add"}) for path in paths]
    put(table / "_spark_metadata" / batch, "\n".join(["v1", *entries]))


@pytest.mark.parametrize("folder", ["", "day=a b/"])
def test_only_what_spark_committed_is_read(tmp_path, folder):
    table = tmp_path / "lake/stream"
    for number in range(4):
        put(table / f"{folder}part-{number}.parquet", number)
    put(table / f"{folder}part-cut.parquet", "PAR1")
    commit(table, "8", f"{folder}part-0.parquet")
    commit(table, "9.compact", f"{folder}part-1.parquet")
    commit(table, "10", f"{folder}part-2.parquet")
    commit(table, ".11.tmp", f"{folder}part-3.parquet")
    for uri in (tmp_path, table.parent, table, table / "**/*.parquet"):
        assert ids(uri) == [1, 2]
    (table / f"{folder}part-2.parquet").unlink()
    assert "lacks part-2.parquet" in failure(table)
    commit(table, "12")
    assert "a batch is missing" in failure(table)
    put(table / "_spark_metadata/11", 'v1\n{"pa')
    assert "batch 11 is damaged" in failure(table)


def test_pipewhys_own_output_is_never_data(tmp_path):
    put(tmp_path / "orders.csv", "id,n\n1,1\n")
    workspace = Workspace(tmp_path)
    workspace.init()
    workspace.scan()
    put(tmp_path / "orders.csv", "id,n\n1,2\n")
    workspace.scan()
    findings = workspace.why().batch
    for kind in ("arrow", "parquet", "duckdb"):
        workspace.export(tmp_path / "shared" / kind, format=kind)
    workspace.archive_incidents(tmp_path / "archive")
    workspace.report(tmp_path / "why.html")
    for kind in ("arrow", "parquet"):
        with (tmp_path / f"findings.{kind}").open("wb") as file:
            write(findings, kind, file)
    assert workspace.scan().batch["dataset"].to_pylist() == ["orders"]

    shutil.rmtree(tmp_path / ".pipewhy")
    (tmp_path / "pipewhy.toml").unlink()
    Workspace(tmp_path).init()
    assert tomllib.loads((tmp_path / "pipewhy.toml").read_text())["sources"] == [{"uri": "."}]
    put(tmp_path / "archive/mine.csv", "id\n1\n")
    put(tmp_path / "other/a.csv", "id\n1\n")
    put(tmp_path / "other/manifest.json", '{"files": [{"file": "a.csv"}]}')
    assert names(tmp_path) == ["archive", "orders", "other"]
    assert ids(tmp_path / "archive") == [1]
