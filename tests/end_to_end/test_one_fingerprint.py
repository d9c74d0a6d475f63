"""One table of awkward values has one logical fingerprint, wherever it is kept."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from tests.services import need

TABLE = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int64()),
        "amount": pa.array([Decimal("9" * 36 + ".99"), Decimal("-0.25"), None], pa.decimal128(38, 2)),
        "note": ["größe 数据 🙂", None, "null"],
        "day": [date(1969, 12, 31), None, date(2024, 2, 29)],
        "at": pa.array(
            [datetime(2024, 3, 31, 1, 30, 0, 123456, UTC), datetime(1960, 1, 1, tzinfo=UTC), None],
            pa.timestamp("us", "UTC"),
        ),
    }
)


def zoned(unit, zone):
    return TABLE.set_column(4, "at", TABLE["at"].cast(pa.timestamp(unit, zone)))


def parquet(root, request):
    pq.write_table(zoned("ns", "Asia/Tokyo"), root / "t.parquet")
    return {"uri": "t.parquet"}


def arrow(root, request):
    wider = TABLE.set_column(1, "amount", TABLE["amount"].cast(pa.decimal256(60, 10)))
    with pa.ipc.new_stream(root / "t.arrows", wider.schema) as writer:
        writer.write_table(wider)
    return {"uri": "t.arrows"}


def duck(root, request):
    with duckdb.connect(root / "t.duckdb") as connection:
        connection.from_arrow(TABLE).create("t")
    return {"uri": "t.duckdb"}


def text(name):
    def write(root, request):
        quoted = duckdb.from_arrow(TABLE).project("* REPLACE (amount::VARCHAR AS amount)")  # noqa: F841
        duckdb.sql(f"COPY quoted TO '{root / name}'")
        return {"uri": name, "types": {"amount": "DECIMAL(38, 2)", "at": "TIMESTAMPTZ"}}

    return write


def postgres(root, request):
    uri = request.getfixturevalue("postgres")
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(uri, autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("CREATE SCHEMA awkward")
        cursor.execute(
            "CREATE TABLE awkward.t (id int, amount numeric(38, 2), note text, day date, at timestamptz)"
        )
        for row in TABLE.to_pylist():
            values = ", ".join("NULL" if value is None else f"'{value}'" for value in row.values())
            cursor.execute(f"INSERT INTO awkward.t VALUES ({values})")
    return {"uri": uri, "include": ["awkward.t"]}


def delta(root, request):
    need("deltalake")
    from deltalake import write_deltalake

    write_deltalake(root / "t", TABLE)
    return {"uri": "t"}


def iceberg(root, request):
    need("pyiceberg")
    from pyiceberg.catalog.sql import SqlCatalog

    options = {"uri": f"sqlite:///{root}/catalog.db", "warehouse": root.as_uri()}
    catalog = SqlCatalog("lake", **options)
    catalog.create_namespace("shop")
    catalog.create_table("shop.t", TABLE.schema).append(TABLE)
    return {"uri": "iceberg://lake", "options": options}


def s3(root, request):
    endpoint = request.getfixturevalue("s3")
    import boto3

    client = boto3.client("s3", endpoint_url=endpoint)
    client.create_bucket(Bucket="awkward")
    pq.write_table(TABLE, root / "upload")
    client.upload_file(str(root / "upload"), "awkward", "t.parquet")
    return {"uri": "s3://awkward/t.parquet", "endpoint": endpoint}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def assert_one_fingerprint(root, source, table):
    (root / "pipewhy.toml").write_text(f'sources = [{toml(source)}]\n[workspace]\nprofile = "logical"\n')
    workspace = Workspace(root)
    assert workspace.scan(tables={"original": table}).batch["error"].to_pylist() == [None, None]
    query = (
        "SELECT coalesce(column_name, '*') AS part, count(*) AS seen, count(DISTINCT fingerprint) AS kinds"
    )
    rows = workspace.sql(f"{query} FROM observations GROUP BY ALL").batch.to_pylist()
    assert {row["part"]: (row["seen"], row["kinds"]) for row in rows} == dict.fromkeys(
        ["*", *table.column_names], (2, 1)
    )


WRITERS = {writer.__name__: writer for writer in (parquet, arrow, duck, postgres, delta, iceberg, s3)}
WRITERS |= {"csv": text("t.csv"), "jsonl": text("t.jsonl")}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_every_source_agrees_with_the_table_in_memory(tmp_path, request, write):
    assert_one_fingerprint(tmp_path, write(tmp_path, request), TABLE)


def test_sqlite_agrees_on_what_it_can_hold(tmp_path):
    table = TABLE.select(["id", "note"])
    with closing(sqlite3.connect(tmp_path / "t.sqlite")) as connection, connection:
        connection.execute("CREATE TABLE t (id INTEGER, note TEXT)")
        connection.executemany("INSERT INTO t VALUES (:id, :note)", table.to_pylist())
    assert_one_fingerprint(tmp_path, {"uri": "t.sqlite"}, table)
