import json
import os
import tempfile
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.schema.errors import ConfigError, ReadError
from pipewhy_arrow.sources.listing import open_source
from tests.sources.reading import captured, failure, names, tables, write_ipc

MANY_TYPES = pa.table(
    {
        "id": pa.array([1, -2, None], pa.int32()),
        "big": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "flag": [True, False, None],
        "ratio": [float("nan"), -0.0, None],
        "amount": pa.array([Decimal("9999999999999999.99"), Decimal("-0.25"), None], pa.decimal128(18, 2)),
        "text": ["", "Café 'null'", None],
        "bytes": [b"\0\xff", b"", None],
        "day": [date(1, 1, 1), date(9999, 12, 31), None],
        "clock": [time(0), time(23, 59, 59, 999999), None],
        "local": [datetime(1969, 12, 31, 23, 59), datetime(9999, 1, 1), None],
        "instant": [datetime(2024, 3, 31, 1, 30, tzinfo=UTC), None, None],
        "list": [[], [None, True], None],
        "struct": [{"a": 1, "b": "x"}, {"a": None, "b": None}, None],
        "map": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int8())),
    }
)


def write(table, path):
    if path.suffix == ".duckdb":
        with duckdb.connect(path) as connection:
            connection.from_arrow(table).create("t")
    elif path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=40_000)
    elif path.suffix == ".csv":
        with duckdb.connect() as connection:
            connection.from_arrow(table).write_csv(str(path))
    else:
        write_ipc(table, path, pa.ipc.new_stream if path.suffix == ".arrows" else pa.ipc.new_file)
    return path


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "arrows", "duckdb"])
@pytest.mark.parametrize("copies", [0, 1, 25_000])
def test_the_format_does_not_change_a_fingerprint(tmp_path, suffix, copies):
    table = MANY_TYPES.take(pa.array([0, 1, 2] * copies, pa.int32()))
    assert captured(write(table, tmp_path / f"data.{suffix}")) == fingerprint(stream_of(table))


def test_csv_has_the_fingerprint_of_its_table(tmp_path):
    table = MANY_TYPES.select(["id", "flag", "ratio", "text", "day", "clock", "local", "instant"])
    # A row of nothing but NULLs is a line of bare delimiters, which is skipped.
    table = table.filter(table["id"].is_valid())
    assert captured(write(table, tmp_path / "data.csv")) == fingerprint(stream_of(table))


@pytest.mark.parametrize("folder", ["parquet", "arrow"])
def test_public_files_have_the_shape_that_pyarrow_reads(corpus, folder):
    expected = json.loads((corpus / "expected.json").read_text())
    files = [path for path in (corpus / folder).rglob("*") if path.is_file()]
    assert files
    for path in files:
        answer = expected[path.relative_to(corpus).as_posix()]
        if answer["rows"] is None:
            assert answer["error"] in failure(path)
            continue
        table = captured(path)
        assert (table.row_count, len(table.columns)) == (answer["rows"], answer["columns"]), path
        if path.suffix == ".stream":
            assert table == captured(path.with_suffix(".arrow_file")), path


def test_ways_to_write_a_path(tmp_path, monkeypatch):
    path = tmp_path / "my data [v1]" / "orders.csv"
    path.parent.mkdir()
    path.write_text("id\n1\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    for uri in (path, path.as_uri(), "my data [v1]", "my data [v1]/*.csv", "~/my data [v1]/orders.csv"):
        assert tables(uri, tmp_path) == {"orders": [{"id": 1}]}
    with open_source("my data [v1]", tmp_path) as [dataset]:
        assert (dataset.namespace, dataset.location, dataset.definition) == ("file", path, None)


@pytest.mark.parametrize("uri", ["", "a\0b", "mysql://etl:hunter2@127.0.0.1/db", "md:db?token=hunter2"])
def test_a_uri_that_is_no_local_path_is_refused_and_not_repeated(tmp_path, uri):
    with pytest.raises(ConfigError) as caught:
        names(uri, tmp_path)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("missing.duckdb", "does not exist"),
        ("missing/*.csv", "does not exist"),
        ("*.csv", "matches no data file"),
        (".", "has no data files"),
        ("notes.json", "neither a DuckDB database nor"),
        ("x" * 5000, "cannot be listed"),
    ],
    ids=lambda text: text[:20],
)
def test_a_source_that_cannot_be_listed_never_looks_empty(tmp_path, uri, cause):
    (tmp_path / "notes.json").write_text('{"a": 1}')
    with pytest.raises(ReadError, match=cause):
        names(uri, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.json"]


@contextmanager
def without_access_to(path):
    path.chmod(0)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Permissions do not bind root.
    try:
        yield
    finally:
        os.seteuid(user)
        path.chmod(0o700)


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.csv", "a.duckdb", "part/a.arrow"])
def test_missing_permission_is_the_cause(name):
    with tempfile.TemporaryDirectory() as temporary:  # Only its owner can enter tmp_path.
        folder = Path(temporary)
        folder.chmod(0o755)
        (folder / name).parent.mkdir(exist_ok=True)
        write(pa.table({"id": [1]}), folder / name)
        source = folder / name if name.endswith("duckdb") else folder
        assert captured(source).row_count == 1
        with without_access_to(next(folder.iterdir())), pytest.raises(ReadError, match="ermission denied"):
            captured(source)


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "arrows", "csv"])
@pytest.mark.parametrize("event", ["changed", "removed"])
def test_a_file_that_moves_under_the_scan_is_not_captured(tmp_path, suffix, event):
    path = write(pa.table({"id": [1]}), tmp_path / f"a.{suffix}")
    with open_source(str(path), tmp_path) as [dataset]:
        stream = dataset.open()
        if event == "changed":
            write(pa.table({"id": [2, 3, 4]}), path)
        else:
            path.unlink()
        with pytest.raises(ReadError, match=f"{event} during the scan"):
            fingerprint(stream)
