from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.sources.listing import open_source
from tests.sources.damage import SAMPLE, assert_every_cut_fails, refused_changes
from tests.sources.reading import batches_of, captured, failure


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def test_a_truncated_file_is_a_read_error(path):
    pq.write_table(SAMPLE, path, store_schema=False)
    assert_every_cut_fails(path)


@pytest.mark.parametrize("mask", [0x01, 0xFF])
def test_a_damaged_file_never_crashes(path, mask):
    pq.write_table(SAMPLE, path, compression="none", store_schema=False)
    assert refused_changes(path, mask) > 0


def test_page_checksums_are_checked(path):
    options = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    pq.write_table(pa.table({"name": ["Apple"]}), path, **options)
    path.write_bytes(path.read_bytes().replace(b"Apple", b"Ample"))
    assert "checksum" in failure(path)


@pytest.mark.parametrize("group_rows", [1_000, 50_000, 100_000])
def test_row_groups_keep_their_rows_and_order(path, group_rows):
    ids = range(70_000)
    # The second column looks repetitive only in the first row group.
    table = pa.table({"id": ids, "text": [f"v{n % 3 if n < 50_000 else n}" for n in ids]})
    pq.write_table(table, path, row_group_size=group_rows)
    with open_source(str(path), path.parent) as [dataset]:
        assert dataset.open().row_hint == len(table)
        assert pa.Table.from_batches([b.cast(table.schema) for b in batches_of(dataset)]) == table
    assert captured(path) == fingerprint(stream_of(table))


def test_only_repetitive_text_is_read_as_a_dictionary(path):
    pq.write_table(pa.table({"few": ["a", "b"] * 500, "many": [f"n{n}" for n in range(1000)]}), path)
    with open_source(str(path), path.parent) as [dataset]:
        [batch] = batches_of(dataset)
    assert [pa.types.is_dictionary(kind) for kind in batch.schema.types] == [True, False]


def test_nested_dictionaries_in_small_row_groups(path):
    table = pa.table(
        {"tags": pa.array([["a"], ["b"], ["c"]], pa.list_(pa.dictionary(pa.int32(), pa.string())))}
    )
    pq.write_table(table, path, row_group_size=1)
    assert captured(path) == fingerprint(stream_of(table))


FAR = pa.array([datetime(9999, 12, 31)], pa.timestamp("us"))
FINE = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns"))


@pytest.mark.parametrize("times", [FAR, FINE], ids=["far", "fine"])
def test_int96_loses_nothing(path, times):
    table = pa.table({"at": pa.StructArray.from_arrays([times], ["inner"])})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert captured(path) == fingerprint(stream_of(table))


def test_int96_that_no_unit_holds_is_refused(path):
    pq.write_table(pa.table({"a": FAR, "b": FINE}), path, use_deprecated_int96_timestamps=True)
    assert "both nanoseconds and years outside" in failure(path)
