import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pipewhy_arrow import Workspace
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.config import sources as scan_sources
from pipewhy_arrow.scan import file_states
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.dataset import SourceDataset
from pipewhy_arrow.sources.files import parquet
from pipewhy_arrow.store import retained
from pipewhy_arrow.store.sketches import load_sketch
from pipewhy_arrow.store.store import Store
from tests.pipelines import last_snapshot

RETAINS = ["auto", "fingerprint", "sketch", "rows"]
SECTIONS = [
    "",
    'key = ["id"]',
    'key = ["tag"]',
    'partition_by = "tag"',
    'mode = "ordered"',
    'ignore_columns = ["tag"]',
]


def configure(root, retain="auto", section="", profile="strict", retain_rows=1_000_000):
    own = f'[workspace]\nretain = "{retain}"\nprofile = "{profile}"\nretain_rows = {retain_rows}\n'
    (root / "pipewhy.toml").write_text(f'{own}[[sources]]\nuri = "data"\n[datasets.t]\n{section}\n')
    return Workspace(root)


def write(root, name, ids, tag="tag"):
    """With one time for all, and one size for each number of rows."""
    path = root / "data/t" / f"{name}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table({"id": pa.array(ids, pa.int64()), tag: pa.array([str(i % 3) for i in ids], pa.string())})
    pq.write_table(table, path, compression="none", use_dictionary=False)
    os.utime(path, (1e9, 1e9))


def outcome(root, scan):
    """All that the last scan recorded, but for its times."""
    store = Store(root)
    with store.read() as reader:
        snapshot = last_snapshot(reader)
    seen = snapshot.observations.batch.drop_columns(["observed_at_ns"]).to_pylist()
    kept = []
    for row in snapshot.records.values():
        rows = store.rows(row.content_key)
        sketch = row.sketch_key and load_sketch(store, row.sketch_key)
        repeats = sketch and sketch.repeats and (sketch.repeats.keys, sketch.repeats.words.tolist())
        kept += [rows and sorted(map(str, rows.to_pylist())), sketch and sketch.cells.tobytes(), repeats]
    return seen, snapshot.datasets.to_pylist(), kept, scan.batch.to_pylist(), scan.limitations


def scan_afresh(root):
    """The oracle: each dataset is opened as one stream, and nothing is reused."""
    listing = scan_sources.open_source

    def plainly(*arguments):
        with listing(*arguments) as datasets:
            return nullcontext([replace(dataset, pieces=None) for dataset in datasets])

    with mock.patch.object(scan_sources, "open_source", plainly):
        return Workspace(root).scan()


@pytest.fixture
def files_read(monkeypatch):
    read, names = parquet._read, set()

    def spy(file, *rest):
        names.add(file.path.stem)
        return read(file, *rest)

    def scan(workspace):
        names.clear()
        assert workspace.scan().exit_code == 0
        return sorted(names)

    monkeypatch.setattr(parquet, "_read", spy)
    return scan


CONFIG = st.tuples(
    st.sampled_from(RETAINS), st.sampled_from(SECTIONS), st.sampled_from(["strict", "logical"])
)
IDS = st.lists(st.integers(0, 9), max_size=3)
EDIT = st.tuples(st.sampled_from("bcd"), st.none() | IDS)


@settings(max_examples=14, deadline=None, derandomize=True)
@given(CONFIG, st.lists(st.tuples(st.lists(EDIT, max_size=2), st.none() | CONFIG), min_size=2, max_size=3))
@example(("fingerprint", SECTIONS[1], "strict"), [([("b", [7, 7])], None), ([("c", [2])], None)])
@example(("sketch", SECTIONS[2], "strict"), [([("b", [4])], None), ([("b", [5])], None)])
@example(("sketch", SECTIONS[1], "logical"), [([("b", [1])], None), ([("c", [2])], None)])
@example(
    ("auto", SECTIONS[3], "strict"), [([("b", [3])], None), ([("c", [4, 5, 6])], None), ([("c", None)], None)]
)
@example(("rows", "", "strict"), [([("b", [3]), ("c", [3]), ("d", [])], None), ([("c", None)], None)])
def test_a_rescan_equals_a_fresh_one(config, steps):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(retained, "WORTH_SHARING", 0),
        mock.patch.object(file_states, "NEW_STATES", 3),
    ):
        roots = [Path(folder, "reusing"), Path(folder, "fresh")]
        for edits, other in steps:
            config = other or config
            for root in roots:
                write(root, "a", [1, 2])
                configure(root, *config, retain_rows=5)
                for name, ids in edits:
                    write(root, name, ids or [])
                    if ids is None:
                        (root / "data/t" / f"{name}.parquet").unlink()
            reusing = outcome(roots[0], Workspace(roots[0]).scan())
            assert reusing == outcome(roots[1], scan_afresh(roots[1]))


@pytest.mark.parametrize("retain", RETAINS)
def test_only_files_whose_bytes_changed_are_read(tmp_path, files_read, retain):
    write(tmp_path, "a", [1, 2])
    write(tmp_path, "b", [3, 4])
    workspace = configure(tmp_path, retain)
    assert (files_read(workspace), files_read(workspace)) == (["a", "b"], [])
    workspace.gc()
    write(tmp_path, "c", [7, 8])
    assert files_read(workspace) == ["c"]
    before = (tmp_path / "data/t/b.parquet").stat()
    write(tmp_path, "b", [3, 5])
    after = (tmp_path / "data/t/b.parquet").stat()
    assert (before.st_size, before.st_mtime_ns) == (after.st_size, after.st_mtime_ns)
    assert files_read(workspace) == ["b"]
    assert workspace.why().exit_code == 1
    if retain != "fingerprint":
        assert workspace.diff("t").exit_code == 1


def test_a_damaged_cache_is_only_a_miss(tmp_path, files_read):
    write(tmp_path, "a", [1])
    write(tmp_path, "b", [2])
    workspace, store = configure(tmp_path, "sketch"), Store(tmp_path)
    workspace.scan()
    with closing(sqlite3.connect(store.catalog_path, isolation_level=None)) as catalog:
        for (digest,) in catalog.execute("SELECT digest FROM live_tables").fetchall():
            store.files.path(digest).write_bytes(b"")
        write(tmp_path, "c", [3])
        assert files_read(workspace) == ["a", "b", "c"]
        (entry,) = catalog.execute("SELECT entry FROM scan_cache").fetchone()
        catalog.execute(
            "UPDATE scan_cache SET entry = ?", [entry.replace(b'"row_count":3', b'"row_count":4')]
        )
    assert files_read(workspace) == ["a", "b", "c"]


def test_redaction_leaves_no_name_in_the_cache(tmp_path):
    write(tmp_path, "a", [1], "diagnosis")
    write(tmp_path, "b", [2], "diagnosis")
    workspace, store = configure(tmp_path, "rows"), Store(tmp_path)
    workspace.scan()
    assert b"diagnosis" in store.catalog_path.read_bytes()
    workspace.lineage_dispose(
        "t.diagnosis", mode="redact", trigger="lawful-erasure", reason="asked", role="steward"
    )
    for name in "cd":
        workspace.gc()
        assert b"diagnosis" not in store.catalog_path.read_bytes()
        assert not any("diagnosis" in pa.ipc.open_file(f).schema.names for f in store.files.folder.iterdir())
        write(tmp_path, name, [ord(name)], "diagnosis")
        assert workspace.scan().exit_code == 0


@pytest.mark.parametrize("files", [["t.csv"], ["t/a.csv", "t/b.csv"]])
@pytest.mark.parametrize("section", ["", 'key = ["id"]'])
def test_notes_last_as_long_as_their_file(tmp_path, files, section):
    for number, name in enumerate(files):
        path = tmp_path / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"id,tag\n{number},a\n" + ("" if number else "\n9,b\n"))
    workspace = configure(tmp_path, section=section)
    first = workspace.scan().limitations
    assert "LINES_SKIPPED" in {note.code for note in first}
    assert workspace.scan().limitations == first
    shutil.rmtree(tmp_path / "data")
    write(tmp_path, "a", [1])
    assert "LINES_SKIPPED" not in {note.code for note in workspace.scan().limitations}


def test_an_unchanged_version_is_not_opened(tmp_path, monkeypatch):
    opened, note = [], Limitation("TYPE_INEXACT", "A note from the read.")

    def scan(version, section=""):
        def open_():
            opened.append((version, section))
            dataset.notes.append(note)
            return stream_of(pa.table({"id": [1], "tag": [version]}))

        dataset = SourceDataset("t", "lake", open_, version=version)
        monkeypatch.setattr(scan_sources, "open_source", lambda *_: nullcontext([dataset]))
        assert note in configure(tmp_path, section=section).scan().limitations

    for step in [("1", ""), ("1", ""), ("2", ""), ("2", SECTIONS[2]), ("2", SECTIONS[2])]:
        scan(*step)
    assert opened == [("1", ""), ("2", ""), ("2", SECTIONS[2])]
