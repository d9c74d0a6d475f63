"""Large, wide and long Parquet files: quicker layouts keep every value, and batches stay small."""

from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import BATCH_ROWS, stream_of
from pipewhy_arrow.sources.files import parquet
from pipewhy_arrow.sources.files.data_file import DataFile, stamp_of

ROWS = BATCH_ROWS + 10


def listed(path):
    return DataFile(path, path.name, "parquet", stamp_of(path.stat()))


def batches(path):
    return [batch for part in parquet.open_parquet(listed(path)).parts for batch in part()]


@pytest.mark.parametrize("as_integer", [True, False])
@pytest.mark.parametrize("store_schema", [True, False])
def test_quick_layouts_keep_every_value(tmp_path, as_integer, store_schema):
    rows = np.arange(ROWS) % 3
    columns = {
        "small": pa.array([Decimal("-9999.99"), None, Decimal("0.01")], pa.decimal128(6, 2)),
        "widest": pa.array([1 - 10**18, 10**18 - 1, None], pa.decimal128(18, 0)),
        "huge": pa.array([10**30, -1, None], pa.decimal128(38, 0)),
        "nested": pa.array([[Decimal("1.5")], None, []], pa.list_(pa.decimal128(9, 1))),
        "at": pa.array([1, 2, None], pa.timestamp("us", "Asia/Tokyo")),
    }
    table = pa.table({name: values.take(rows) for name, values in columns.items()})
    table = table.append_column("text", pa.array(np.arange(ROWS) * 10**9).cast(pa.string_view()))
    path = tmp_path / "t.parquet"
    pq.write_table(table, path, store_decimal_as_integer=as_integer, store_schema=store_schema)

    expected, stream = pq.read_table(path), parquet.open_parquet(listed(path))
    assert stream.schema == expected.schema
    assert fingerprint(stream) == fingerprint(stream_of(expected))
    read = batches(path)[0].schema
    assert [pa.types.is_decimal64(kind) for kind in read.types[:3]] == [as_integer, as_integer, False]
    assert read.field("text").type != pa.string_view()


@pytest.mark.parametrize("retain", ["rows", "sketch"])
def test_a_diff_finds_the_one_cent_between_two_layouts(tmp_path, retain):
    def write(count, changed):
        amount = f"((range + (range = {changed})::int) / 100)::decimal(15, 2)"
        duckdb.sql(f"SELECT range AS id, {amount} AS amount FROM range({count})").to_parquet(
            str(tmp_path / "t.parquet")
        )

    (tmp_path / "pipewhy.toml").write_text(
        f'[workspace]\nretain = "{retain}"\n[[sources]]\nuri = "t.parquet"'
    )
    workspace = Workspace(tmp_path)
    for count, changed in (BATCH_ROWS, -1), (BATCH_ROWS + 1, 777):
        write(count, changed)
        workspace.scan()
    assert [(row["change"], row["new"]) for row in workspace.diff("t").batch.to_pylist()] == [
        ("modified", {"id": 777, "amount": Decimal("7.78")}),
        ("added", {"id": BATCH_ROWS, "amount": Decimal(BATCH_ROWS) / 100}),
    ]


TEXT = pa.array(["x" * 5000, "y" * 5000]).take(np.arange(600) % 2)


@pytest.mark.parametrize(
    "columns",
    [
        {f"c{number}": np.zeros(2000, np.int64) for number in range(200)},
        {"distinct": [f"{number:5000}" for number in range(600)]},
        {"repeated": TEXT},
        {"nested": pa.FixedSizeListArray.from_arrays(TEXT, 2)},
        {"vectors": pa.FixedSizeListArray.from_arrays(np.zeros(400_000), 1000)},
    ],
    ids=lambda columns: next(iter(columns)),
)
@pytest.mark.parametrize("group_rows", [None, 150])
def test_a_batch_holds_about_its_share_of_bytes(tmp_path, monkeypatch, columns, group_rows):
    monkeypatch.setattr(parquet, "BATCH_BYTES", 500_000)
    table, path = pa.table(columns), tmp_path / "t.parquet"
    pq.write_table(table, path, row_group_size=group_rows)
    read = batches(path)
    assert sum(map(len, read)) == len(table)
    assert 200_000 < max(map(len, read)) * table.nbytes / len(table) < 600_000


def test_a_digest_sees_a_change_anywhere_in_a_large_file(tmp_path):
    whole = np.random.default_rng(0).integers(1, 256, 3 << 20, np.uint8).tobytes()
    places = [0, 1 << 18, 2 << 20, len(whole) - 1]
    contents = [whole, whole + b"\0", whole[1 << 20 :] + whole[: 1 << 20]]
    contents += [whole[:at] for at in places] + [whole[:at] + b"\0" + whole[at + 1 :] for at in places]

    def digest(content):
        (tmp_path / "f").write_bytes(content)
        return listed(tmp_path / "f").digest()

    assert len(set(map(digest, contents))) == len(contents)
    assert digest(whole) == digest(whole)
