import os
import sys

import pyarrow as pa
import pytest

from pipewhy_arrow.sources.files.folder import list_folder
from pipewhy_arrow.sources.listing import open_source
from tests.sources.reading import failure, failure_of, names, rows, rows_of, tables, write_ipc


def fill(folder, *paths):
    """Write a one-row file at each path. The row says where it came from."""
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"path\n{path}\n")


def contents(uri, root):
    return {name: [row["path"] for row in found] for name, found in tables(uri, root).items()}


def test_each_file_and_subfolder_is_a_dataset(tmp_path):
    fill(tmp_path, "b.2024.CSV", "a/2.csv", "a/deep/1.tsv", "notes.txt", "docs/notes.txt")
    fill(tmp_path, ".pipewhy/x.csv", "a/_temporary/x.csv", "a/.x.csv", "~$b.csv")
    assert contents(".", tmp_path) == {"a": ["a/2.csv", "a/deep/1.tsv"], "b.2024": ["b.2024.CSV"]}


def test_entries_with_one_stem_keep_their_extensions(tmp_path):
    fill(tmp_path, "a.csv", "a.tsv", "a/1.csv", "a.csv.tsv", "b.csv")
    assert names(tmp_path) == ["a", "a.csv", "a.csv.tsv", "a.tsv", "b"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.csv", {"a": ["a.csv"]}),
        ("?.[ct]sv", {"a": ["a.csv"], "b": ["b.tsv"]}),
        ("*/*.csv", {"t": ["t/1.csv"]}),
        ("**/*.csv", {"a": ["a.csv"], "t": ["t/1.csv", "t/u/2.csv"]}),
        ("t*", {"t": ["t/1.csv", "t/3.tsv", "t/u/2.csv"]}),
        ("t/**", {"1": ["t/1.csv"], "3": ["t/3.tsv"], "u": ["t/u/2.csv"]}),
    ],
)
def test_a_glob_filters_its_folder(tmp_path, pattern, expected):
    fill(tmp_path, "a.csv", "b.tsv", "t/1.csv", "t/3.tsv", "t/u/2.csv")
    assert contents(pattern, tmp_path) == expected


def test_a_partitioned_folder_has_one_name_however_it_is_reached(tmp_path):
    fill(tmp_path, "t/k=1/a.csv", "t/k=2/a.csv")
    for uri in (".", "t", "t/*/*.csv", "t/k=1/.."):
        assert contents(uri, tmp_path) == {"t": ["t/k=1/a.csv", "t/k=2/a.csv"]}


def test_a_link_back_up_adds_no_rows(tmp_path):
    fill(tmp_path, "t/a.csv")
    (tmp_path / "t/loop").symlink_to(tmp_path / "t")
    assert contents(".", tmp_path) == {"t": ["t/a.csv"]}


def test_a_broken_link_and_a_pipe_fail_only_their_datasets(tmp_path):
    fill(tmp_path, "good.csv", "t/k=1/a.csv")
    (tmp_path / "t/k=2").symlink_to(tmp_path / "gone")
    os.mkfifo(tmp_path / "pipe.csv")
    with open_source(".", tmp_path) as [good, pipe, table]:
        assert "not a regular file" in failure_of(pipe)
        assert "Cannot list t/k=2" in failure_of(table)
        assert rows_of(good) == [{"path": "good.csv"}]


@pytest.mark.parametrize(
    ("marker", "lake"),
    [("_delta_log/0.json", "delta"), ("metadata/v1.metadata.json", "iceberg"), (".hoodie/0.commit", None)],
)
def test_a_table_with_a_log_is_not_read_as_plain_files(tmp_path, marker, lake):
    fill(tmp_path / "a" / "t", marker, "old.csv", "new.csv")
    for folder in ("a", "a/t"):
        assert [(group.name, group.lake) for group in list_folder(tmp_path / folder)] == [("t", lake)]
    for uri in (tmp_path, tmp_path / "a/*/*.csv", tmp_path / "a/t/*.csv"):
        assert "may hold deleted rows" in failure(uri)


@pytest.mark.parametrize("name", ["a*", "a?", "[ab]", "it's", "Café x"])
def test_a_listed_name_is_never_a_pattern(tmp_path, name):
    fill(tmp_path, f"{name}.csv", "a.csv", "ab.csv")
    assert contents(".", tmp_path)[name] == [f"{name}.csv"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_become_text(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9/k=\xe9")
    folder.mkdir(parents=True)
    with (folder / "a.arrow").open("wb") as file:
        write_ipc(pa.table({"id": [1]}), file)
    assert names(tmp_path) == [r"caf\xe9"]
    assert rows(tmp_path) == [{"id": 1, "k": r"\xe9"}]
    fill(folder, "b.csv")
    assert r"caf\xe9/k=\xe9/b.csv: its path is not UTF-8" in failure(tmp_path)
