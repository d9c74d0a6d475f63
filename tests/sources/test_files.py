from datetime import date

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow.capture.captured import CaptureSettings, Partitioning
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.sources.listing import open_source
from tests.sources.reading import captured, failure, failure_of, rows, rows_of, write_ipc


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pq.write_table if path.suffix == ".parquet" else write_ipc)(pa.table(columns), path)


@pytest.mark.parametrize("writer", ["pyarrow", "FORMAT parquet", "FORMAT csv", "WRITE_PARTITION_COLUMNS"])
def test_partitions_give_back_the_table_that_was_written(tmp_path, writer):
    table = pa.table(
        {
            "id": [1, 2, 3, 4],
            "day": [date(2024, 1, 31), date(2024, 1, 31), date(2024, 2, 1), None],
            "shop": ["a b/c=d", "Café 100%", None, "007"],
        }
    )
    folder = tmp_path / "sales"
    if writer == "pyarrow":
        pq.write_to_dataset(table, folder, ["day", "shop"])
    else:
        with duckdb.connect() as connection:
            connection.register("sales", table)
            options = writer if writer.startswith("FORMAT") else f"FORMAT parquet, {writer}"
            connection.execute(f"COPY sales TO '{folder}' ({options}, PARTITION_BY (day, shop))")
    found = captured(folder)
    expected = fingerprint(stream_of(table), CaptureSettings(partitioning=Partitioning(("day", "shop"))))
    assert (found.fingerprint, found.columns) == (expected.fingerprint, expected.columns)
    assert found.partitions.names == expected.partitions.names
    assert found.partitions.fingerprints.tolist() == expected.partitions.fingerprints.tolist()


@pytest.mark.parametrize(
    ("folders", "values"),
    [
        (["-1", "7"], [-1, 7]),
        (["007", "7"], ["007", "7"]),
        (["", "NULL"], ["", "NULL"]),
        (["2024-02-28", "2024-02-30"], ["2024-02-28", "2024-02-30"]),
        (["%E8", "%E9"], [r"\xe8", r"\xe9"]),
        (["__HIVE_DEFAULT_PARTITION__"], [None]),
    ],
)
def test_different_folders_never_become_one_value(tmp_path, folders, values):
    for folder in folders:
        put(tmp_path / f"k={folder}/a.arrow", id=[1])
    assert [row["k"] for row in rows(tmp_path)] == values
    assert len(captured(tmp_path).partitions.names) == len(values)


def test_files_are_united_by_column_name(tmp_path):
    put(tmp_path / "t/1.parquet", id=pa.array([1], pa.int8()), note=[None])
    put(tmp_path / "t/2.arrow", note=["x"], id=[2**40], extra=[True])
    (tmp_path / "t/3.csv").write_text("id\n3\n")
    whole = pa.table({"id": [1, 2**40, 3], "note": [None, "x", None], "extra": [None, True, None]})
    assert captured(tmp_path) == fingerprint(stream_of(whole))


def test_a_conflict_of_types_names_both_files(tmp_path):
    put(tmp_path / "t/1.parquet", id=[1])
    put(tmp_path / "t/2.parquet", id=["1"])
    assert "'id' is integer in t/1.parquet, but text in t/2.parquet" in failure(tmp_path)


def test_a_column_in_the_file_wins_over_its_folder(tmp_path):
    put(tmp_path / "k=1/a.arrow", id=[1], k=[5])
    put(tmp_path / "k=2/a.arrow", id=[2])
    assert rows(tmp_path) == [{"id": 1, "k": 5}, {"id": 2, "k": 2}]
    put(tmp_path / "k=x/a.arrow", id=[3])
    assert "k=x/a.arrow: its folder's value for 'k' is not integer" in failure(tmp_path)


def test_a_key_set_twice_is_refused(tmp_path):
    put(tmp_path / "k=1/k=2/a.arrow", id=[1])
    assert "two folders above it set the column 'k'" in failure(tmp_path)


def test_one_bad_partition_fails_its_table_and_no_other(tmp_path):
    for name in ("a/k=1/p.parquet", "a/k=2/p.parquet", "b.parquet"):
        put(tmp_path / name, id=[1])
    (tmp_path / "a/k=2/p.parquet").write_bytes(b"PAR1")
    with open_source(".", tmp_path) as [a, b]:
        assert "Cannot read a/k=2/p.parquet" in failure_of(a)
        assert rows_of(b) == [{"id": 1}]
