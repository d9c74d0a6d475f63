import gzip
import socket
import tempfile
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.schema.errors import ConfigError, ReadError
from pipewhy_arrow.sources.dataset import SourceOptions
from pipewhy_arrow.sources.listing import open_source
from tests.services import AWS, free_port, need
from tests.sources.reading import failure_of, rows_of, write_ipc

TABLE = pa.table(
    {
        "id": [1, 2, 3],
        "amount": pa.array([Decimal("9" * 28 + "." + "1" * 10), None, Decimal(0)], pa.decimal128(38, 10)),
        "name": ["Café", "東京", None],
        "at": pa.array([datetime(2024, 3, 31, 1, tzinfo=UTC), None, None], pa.timestamp("us", "UTC")),
    }
)


@pytest.fixture(autouse=True)
def dummy_credentials(monkeypatch):
    for name, value in AWS.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="module")
def client(s3):
    import boto3

    made = boto3.client("s3", endpoint_url=s3)
    made.create_bucket(Bucket="files")
    return made


@pytest.fixture(scope="module")
def local(client, tmp_path_factory):
    """A folder with the same files as s3://files/data."""
    root = tmp_path_factory.mktemp("s3") / "data"
    for folder in ("events/day=2024-01-01", "events/day=2024-01-02", "towns/land=Z%C3%BCrich", "_tmp"):
        (root / folder).mkdir(parents=True)
    pq.write_table(TABLE, root / "orders.parquet", row_group_size=2)
    pq.write_table(TABLE[:1], root / "[o] Café?.parquet")
    pq.write_table(TABLE[:2], root / "events/day=2024-01-01/0.parquet")
    pq.write_table(TABLE[2:], root / "events/day=2024-01-02/0.parquet")
    pq.write_table(TABLE, root / "_tmp/0.parquet")
    write_ipc(TABLE, root / "file.arrow")
    write_ipc(TABLE, root / "stream.arrows", pa.ipc.new_stream)
    (root / "people.csv").write_text("id;name\n1;Café\n2;007\n", encoding="utf-8-sig")
    (root / "towns/land=Z%C3%BCrich/0.csv.gz").write_bytes(gzip.compress(b"id,n\n1,2.5\n"))
    (root / "events/_SUCCESS").touch()
    for path in filter(Path.is_file, root.rglob("*")):
        client.put_object(
            Bucket="files", Key=path.relative_to(root.parent).as_posix(), Body=path.read_bytes()
        )
    client.put_object(Bucket="files", Key="data/events/", Body=b"")
    return root


def source(uri, endpoint, **options):
    return open_source(uri, Path(), SourceOptions(endpoint=endpoint, **options))


def summary(opened):
    with opened as datasets:
        tables = {dataset.name: fingerprint(dataset.open()) for dataset in datasets}
    return {
        name: (table.fingerprint, table.columns, table.partitions and table.partitions.names.to_pylist())
        for name, table in tables.items()
    }


@pytest.mark.parametrize(
    ("path", "count"),
    [
        ("", 7),
        ("/orders.parquet", 1),
        ("/[o] Café?.parquet", 1),
        ("/people.csv", 1),
        ("/events/", 1),
        ("/*.parquet", 2),
        ("/**/*.parquet", 3),
        ("/events/day=*-0[2]", 1),
    ],
)
def test_names_and_fingerprints_are_those_of_local_files(s3, local, path, count):
    remote = summary(source(f"s3://files/data{path}", s3))
    assert len(remote) == count
    assert remote == summary(open_source(f"{local}{path}", Path()))


def test_a_scan_reads_the_endpoint_from_the_config(s3, local, tmp_path):
    (tmp_path / "pipewhy.toml").write_text(f'[[sources]]\nuri = "s3://files/data"\nendpoint = "{s3}"\n')
    workspace = Workspace(tmp_path)
    workspace.scan()
    assert "towns" in workspace.sql("SELECT name FROM nodes").batch.to_pydict()["name"]


def test_copies_of_text_files_are_removed(s3, local, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with source("s3://files/data/people.csv", s3) as [dataset]:
        assert len(rows_of(dataset)) == 2
        assert list(tmp_path.rglob("*.csv"))
    assert not list(tmp_path.rglob("*.csv"))


def test_a_delta_table_under_a_prefix_is_read_through_its_log(s3, client, tmp_path):
    need("deltalake")
    import deltalake

    deltalake.write_deltalake(tmp_path / "t", TABLE)
    deltalake.write_deltalake(tmp_path / "t", TABLE[:1], mode="overwrite")
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        client.upload_file(str(path), "files", f"lake/{path.relative_to(tmp_path).as_posix()}")
    for uri in ("s3://files/lake", "s3://files/lake/t"):
        with source(uri, s3) as [dataset]:
            assert (dataset.name, rows_of(dataset)) == ("t", TABLE[:1].to_pylist())


def test_an_object_that_is_rewritten_or_removed_fails_its_dataset(s3, client, tmp_path):
    def put(value):
        write_ipc(pa.table({"n": [value]}), tmp_path / "t.arrow")
        client.upload_file(str(tmp_path / "t.arrow"), "files", "moving/t.arrow")

    put(1)
    with source("s3://files/moving", s3) as [dataset]:
        stream = dataset.open()
        put(2)
        with pytest.raises(ReadError, match="changed during the scan"):
            fingerprint(stream)
        client.delete_object(Bucket="files", Key="moving/t.arrow")
        assert "does not exist" in failure_of(dataset)


def test_a_damaged_object_is_named(s3, client):
    client.put_object(Bucket="files", Key="bad/t.parquet", Body=b"not Parquet")
    with source("s3://files/bad", s3) as [dataset]:
        assert failure_of(dataset).startswith("Cannot read t.parquet")


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("s3://no-such-bucket", "does not exist"),
        ("s3://no-such-bucket/data/*.csv", "does not exist"),
        ("s3://files/nothing", "does not exist"),
        ("s3://files/data/*.tsv", "matches no data file"),
        ("s3://files/data/events/_SUCCESS", "no data files"),
    ],
)
def test_a_source_with_nothing_to_read_says_so(s3, local, uri, cause):
    with pytest.raises(ReadError, match=cause), source(uri, s3):
        pass


def test_a_closed_port_is_a_read_error():
    endpoint = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(ReadError, match="did not answer"), source("s3://files/data", endpoint, timeout=3):
        pass


def test_a_server_that_says_nothing_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as server:
        endpoint = f"http://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(ReadError, match="did not answer"), source("s3://files/data", endpoint, timeout=1):
            pass


@pytest.mark.parametrize("uri", ["s3://", "s3://key:hunter2@files/data", "s3://*/data"])
def test_a_uri_names_one_bucket_and_no_credentials(uri):
    with pytest.raises(ConfigError) as caught, source(uri, f"http://127.0.0.1:{free_port()}"):
        pass
    assert "hunter2" not in str(caught.value)


def test_files_with_no_suffix_and_sparks_log_count_as_on_a_disk(client, local, s3):
    body = (local / "orders.parquet").read_bytes()
    objects = {"hive/000000_0": body, "stream/part-1.parquet": body, "stream/part-2.parquet": body}
    objects |= {"stream/_spark_metadata/0": b'v1\n{"path": "s3a://files/x/stream/part-1.parquet"}'}
    for key, content in (objects | {"text/000000_0": b"1\n"}).items():
        client.put_object(Bucket="files", Key=f"odd/{key}", Body=content)
    with source("s3://files/odd", s3) as [hive, stream, text]:
        assert rows_of(hive) == rows_of(stream) == TABLE.to_pylist()
        assert "text/000000_0" in failure_of(text)


def test_a_key_with_two_slashes_fails_only_its_table(s3, client):
    sound = ["good.csv", "odd/a.csv", "marked/a.csv", "marked//", "marked//_SUCCESS"]
    for key in [*sound, "odd//b.csv", "/top.csv", "/deep/day=1//c.csv"]:
        client.put_object(Bucket="files", Key=f"slashes/{key}", Body=b"id\n1\n" * key.endswith("csv"))
    with source("s3://files/slashes", s3) as datasets:
        deep, good, marked, odd, top = datasets
        assert rows_of(good) == rows_of(marked) == [{"id": 1}]
        for dataset, key in ((odd, "odd//b.csv"), (top, "/top.csv"), (deep, "/deep/day=1//c.csv")):
            assert f"the key slashes/{key}: it has two slashes" in failure_of(dataset)
