import hashlib
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.store import retained
from pipewhy_arrow.store.artifacts import ROWS, kind_of
from pipewhy_arrow.store.store import Store
from tests.pipelines import shop


def retained_rows(root):
    store = Store(root)
    with store.read() as reader:
        keys = [key for key in reader.content_keys() if kind_of(key) is ROWS]
    return [store.rows(key).to_pylist() for key in keys]


def one_file(root, table, settings="", **options):
    pq.write_table(table, root / "t.parquet", **options)
    (root / "pipewhy.toml").write_text(f'[workspace]\n{settings}\n[[sources]]\nuri = "t.parquet"')
    return Workspace(root)


def test_files_are_named_by_their_digests_and_all_catalogued(tmp_path):
    shop(tmp_path).scan()
    with Store(tmp_path).read() as reader:
        catalogued = dict(reader.catalog.execute("SELECT digest, bytes FROM files"))
    stored = [path.read_bytes() for path in (tmp_path / ".pipewhy/files").iterdir()]
    assert catalogued == {hashlib.sha256(data).hexdigest(): len(data) for data in stored}
    assert (tmp_path / ".pipewhy/.gitignore").read_text() == "*\n"


def test_the_same_content_is_kept_once(tmp_path):
    workspace = one_file(tmp_path, pa.table({"id": [1, 2], "at": [5, 6]}), 'ignore_columns = ["at"]')
    workspace.scan()
    one_file(tmp_path, pa.table({"at": [7, 8], "id": [2, 1]}), 'ignore_columns = ["at"]').scan()
    assert retained_rows(tmp_path) == [[{"id": 1}, {"id": 2}]]


def test_rows_that_do_not_fit_in_memory_are_kept_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(retained, "LARGE_BYTES", 100)
    table = pa.table({"id": range(1000), "kind": [str(number // 70) for number in range(1000)]})
    one_file(tmp_path, table, row_group_size=100).scan()
    (rows,) = retained_rows(tmp_path)
    assert rows == table.to_pylist()


@pytest.mark.parametrize(
    ("retain", "count", "kept"),
    [
        ("auto", 0, "ROWS"),
        ("auto", 10, "ROWS"),
        ("auto", 11, "SKETCH"),
        ("rows", 30, "ROWS"),
        ("fingerprint", 1, "FINGERPRINT"),
    ],
)
def test_what_is_retained(tmp_path, retain, count, kept):
    scan = one_file(
        tmp_path,
        pa.table({"id": pa.array(range(count), pa.int64())}),
        f'retain = "{retain}"\nretain_rows = 10',
    ).scan()
    assert scan.batch["retained"].to_pylist() == [kept]
    assert list(map(len, retained_rows(tmp_path))) == ([count] if kept == "ROWS" else [])


def test_a_workspace_can_be_moved(tmp_path):
    (tmp_path / "here").mkdir()
    shop(tmp_path / "here").scan()
    moved = Workspace(shutil.move(tmp_path / "here", tmp_path / "there"))
    moved.scan()
    assert set(moved.why().batch["status"].to_pylist()) == {"SAME"}


def test_scans_at_once_take_turns(tmp_path):
    workspace = one_file(tmp_path, pa.table({"id": [1]}))
    with ThreadPoolExecutor(4) as pool:
        scans = list(pool.map(lambda _: workspace.scan(), range(4)))
    assert sorted(scan.metadata.context["snapshot"] for scan in scans) == [1, 2, 3, 4]
    assert workspace.sql("FROM nodes").batch.num_rows == 2


def test_damage_is_reported_and_never_read(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    store = Store(tmp_path)
    with store.read() as reader:
        path = store.files.path(reader.snapshot_files()[1][0])
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    for command in (["why"], ["sql", "FROM observations"]):
        result = pipeline.run(*command)
        assert (result.exit_code, result.stderr.startswith("Error: The stored file")) == (2, True)


def test_a_lost_catalog_is_not_an_empty_store(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    (tmp_path / ".pipewhy/catalog.sqlite").write_bytes(b"")
    with pytest.raises(StoreError, match="lost its catalog"):
        pipeline.scan()


def test_a_newer_store_is_refused(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.scan()
    with closing(sqlite3.connect(tmp_path / ".pipewhy/catalog.sqlite")) as catalog:
        catalog.execute("PRAGMA user_version = 99")
    with pytest.raises(StoreError, match="Upgrade"):
        pipeline.scan()
