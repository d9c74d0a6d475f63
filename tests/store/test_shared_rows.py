"""Scans share the rows that did not change: what that costs, and that it never gives other rows."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipewhy_arrow import Workspace
from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.kernels.lookup import HashIndex
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.store import retained
from pipewhy_arrow.store.files import Files, Staging
from pipewhy_arrow.store.row_files import StoredRows
from pipewhy_arrow.store.store import Store
from tests.capture import strategies
from tests.capture.layouts import batch_of
from tests.store.damage import flip
from tests.store.histories import in_miniature, noisy, read_back, row_bytes, scan, start
from tests.store.test_verify import execute

FIRST = noisy(list(range(20_000)))
SPREAD = np.arange(0, 20_000, 100)


def updated(table, rows=SPREAD, seed=1):
    mask = np.isin(np.arange(len(table)), rows)
    other = noisy(table["id"].to_pylist(), seed)["uuid"]
    return table.set_column(1, "uuid", pa.compute.if_else(mask, other, table["uuid"]))


def shuffled(table):
    return table.take(np.random.default_rng(0).permutation(len(table)))


def by_value(table):
    return table.sort_by([(name, "ascending") for name in table.column_names])


def stored_texts(root):
    """Every file of rows as it is once it is decompressed, buffers that no row points to included."""
    tables = [pa.ipc.open_file(path).read_all() for path in (root / ".pipewhy/files").iterdir()]
    chunks = [chunk for table in tables for column in table.columns for chunk in column.chunks]
    return b"".join(buffer.to_pybytes() for chunk in chunks for buffer in chunk.buffers() if buffer)


CHANGES = {
    "appended": (FIRST, pa.concat_tables([FIRST, noisy(list(range(-200, 0)))])),
    "updated in place": (FIRST, updated(FIRST)),
    "deleted": (FIRST, FIRST.filter(np.arange(20_000) % 100 > 0)),
    "reordered": (FIRST, shuffled(updated(FIRST))),
    "with a UUID key": (FIRST.select(["uuid"]), updated(FIRST).select(["uuid"])),
    "with no key": (pa.concat_tables([FIRST, FIRST]), pa.concat_tables([FIRST, updated(FIRST)])),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_one_row_in_a_hundred_costs_little(tmp_path, change):
    start(tmp_path)
    scan(tmp_path, CHANGES[change][0])
    first = row_bytes(tmp_path)
    scan(tmp_path, CHANGES[change][1])
    assert row_bytes(tmp_path) < 1.025 * first
    for number, table in enumerate(CHANGES[change], 1):
        found = read_back(tmp_path, number)
        assert by_value(found) == by_value(table)
        assert found == table or (change, number) == ("reordered", 2)


def test_a_folder_that_is_written_anew_shares_its_rows(tmp_path):
    (tmp_path / "data/t").mkdir(parents=True)
    workspace, sizes = start(tmp_path, uri="data"), []
    for table in (FIRST, shuffled(updated(FIRST))):
        for part in range(4):
            pq.write_table(table.slice(part * 5000, 5000), tmp_path / f"data/t/{part}.parquet")
        workspace.scan()
        sizes.append(row_bytes(tmp_path))
    assert sizes[1] < 1.1 * sizes[0]
    assert by_value(read_back(tmp_path, 2)) == by_value(updated(FIRST))


def test_a_long_history_is_read_from_few_files_and_few_unused_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(retained, "MOST_FILES", 4)
    start(tmp_path)
    table, store = FIRST.slice(0, 2000), Store(tmp_path)
    for day in range(12):
        scan(tmp_path, table := updated(table, np.arange(day * 150, day * 150 + 150), day + 1))
    assert by_value(read_back(tmp_path, 12)) == by_value(table)
    with store.read() as reader:
        contents = [StoredRows.open(store.files, reader.retained_files(key)) for key in reader.content_keys()]
    assert max(len(content.files) for content in contents) <= 4
    assert max(sum(content.selection().counts) for content in contents) <= 2 * 2000 + 150


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view()])
def test_a_deleted_row_leaves_the_disk_with_its_last_scan(tmp_path, kind):
    (tmp_path / "pipewhy.toml").touch()
    workspace, secret = Workspace(tmp_path), FIRST["uuid"][7].as_py().encode()
    tables = [FIRST, *(FIRST.filter((np.arange(20_000) < 7) | (np.arange(20_000) > last)) for last in (7, 8))]
    tables = [table.set_column(1, "uuid", table["uuid"].cast(kind)) for table in tables]
    for table in tables:
        workspace.scan(tables={"t": table})
    assert secret in stored_texts(tmp_path)
    foreseen = workspace.gc(keep_rows=2, dry_run=True)
    assert workspace.gc(keep_rows=2).batch.to_pylist() == foreseen.batch.to_pylist()
    assert secret not in stored_texts(tmp_path)
    assert [read_back(tmp_path, number) for number in (1, 2, 3)] == [None, *tables[1:]]


@pytest.fixture
def three(tmp_path):
    """Scans 2 and 3 share a file that scan 1 does not have. Gives the files that each lists."""
    start(tmp_path)
    listed = []
    for table in (FIRST, updated(FIRST), updated(updated(FIRST), [1], 2)):
        scan(tmp_path, table)
        with Store(tmp_path).read() as reader:
            (key,) = reader.content_keys() - {key for key, _ in listed}
            listed.append((key, reader.retained_files(key)))
    return [files for _, files in listed]


@pytest.mark.parametrize(("place", "affected"), [(0, [2]), (1, [1, 2, 3]), (2, [2, 3])])
def test_verify_names_each_scan_that_a_damaged_file_affects(tmp_path, three, place, affected):
    flip(Store(tmp_path).files.path(three[1][place]))
    assert Workspace(tmp_path).verify().batch["snapshots"].to_pylist() == [affected]
    for number in (1, 2, 3):
        if number in affected:
            with pytest.raises(DamageError, match=three[1][place]):
                read_back(tmp_path, number)
        else:
            assert len(read_back(tmp_path, number)) == 20_000
    # The next scan builds on nothing that is damaged, and gc goes round it.
    scan(tmp_path, last := updated(FIRST, [5], 3))
    Workspace(tmp_path).gc(keep_rows=3)
    assert read_back(tmp_path, 4) == last
    Workspace(tmp_path).gc(drop_damaged=True)
    assert (Workspace(tmp_path).verify().exit_code, read_back(tmp_path, 4)) == (0, last)


def test_a_catalog_that_lists_other_rows_gives_none(tmp_path, three):
    """Every file is sound, and the count is right, so only the fingerprint can tell."""
    keys = "SELECT content_key FROM retained_rows WHERE digest = '{}'"
    execute(
        tmp_path, f"DELETE FROM retained_rows WHERE content_key = ({keys.format(three[2][0])}) AND part > 1"
    )
    execute(tmp_path, f"UPDATE retained_rows SET digest = '{three[0][0]}' WHERE digest = '{three[1][0]}'")
    execute(
        tmp_path, f"DELETE FROM retained_rows WHERE part > 0 AND content_key != ({keys.format(three[2][0])})"
    )
    for number in (2, 3):
        with pytest.raises(DamageError, match="lists other rows"):
            read_back(tmp_path, number)
    assert Workspace(tmp_path).verify().batch["snapshots"].to_pylist() == [[2], [3]]


def test_a_redacted_name_leaves_every_shared_file(tmp_path, three):
    workspace = Workspace(tmp_path)
    workspace.lineage_dispose("t.uuid", mode="redact", reason="Asked to", role="steward")
    workspace.gc()
    scan(tmp_path, FIRST.slice(1))
    assert not any(b"uuid" in path.read_bytes() for path in (tmp_path / ".pipewhy/files").iterdir())
    assert read_back(tmp_path, 2).columns == updated(FIRST).columns
    assert read_back(tmp_path, 4).columns == FIRST.slice(1).columns
    assert workspace.verify().exit_code == 0


def test_the_past_can_be_read_after_a_name_was_erased_in_one_table(tmp_path):
    workspace = start(tmp_path, uri=".")
    pq.write_table(FIRST[:5], tmp_path / "u.parquet")
    for count in (20, 19, 18):
        scan(tmp_path, FIRST[:count])
    workspace.lineage_dispose("t.uuid", mode="redact", reason="Asked to", role="steward")
    scan(tmp_path, FIRST[:17])
    assert workspace.why(before=1, after=2).batch.num_rows
    assert workspace.gc(keep_last=3).exit_code == workspace.verify().exit_code == 0
    rows = workspace.sql("FROM t", at=2).batch
    assert len(rows) == 19 and rows.schema.names[1].startswith("redacted_")


def test_columns_of_one_type_that_change_places_come_back_in_their_new_order(tmp_path):
    start(tmp_path)
    scan(tmp_path, table := FIRST.append_column("twice", pa.compute.multiply(FIRST["id"], 2)))
    scan(tmp_path, moved := table.select([2, 1, 0]).slice(1))
    assert (read_back(tmp_path, 1), read_back(tmp_path, 2)) == (table, moved)


def test_snapshots_charges_each_file_to_the_first_scan_that_has_it(tmp_path, three):
    added = Workspace(tmp_path).snapshots().batch["added_bytes"].to_pylist()
    store = Store(tmp_path)
    with store.read() as reader:
        own = reader.snapshot_files().values()
    new = [
        {*files, *rows}.difference(*three[:place])
        for place, (files, rows) in enumerate(zip(own, three, strict=True))
    ]
    assert added == [sum(store.files.path(digest).stat().st_size for digest in each) for each in new]
    assert added[0] > 10 * added[1]


@settings(max_examples=settings().max_examples // 2)
@given(strategies.tables(min_rows=2), strategies.layouts, st.booleans(), st.data())
def test_rows_of_any_type_and_layout_come_back(tmp_path_factory, table, rng, streamed, data):
    class InPlace(Files):
        def path(self, digest):
            return self.folder / digest

    files, ordered = InPlace(tmp_path_factory.mktemp("rows")), CaptureSettings(mode=Mode.ORDERED)
    whole, listed = batch_of(*table, rng), []
    cuts = st.lists(st.integers(0, len(whole) - 1), min_size=1, max_size=5)
    with in_miniature(streamed):
        for rows in (data.draw(cuts), data.draw(cuts)):
            given_rows = pa.Table.from_batches([whole.slice(row, 2) for row in rows])
            earlier = retained.EarlierRows(files, listed, ordered.profile)
            keeper = retained.RowKeeper(Staging(files.folder), ordered, earlier, None)
            captured = fingerprint(stream_of(given_rows), ordered, on_hashed=[keeper.add])
            listed = keeper.finish(captured, whole.schema, ()).files
            stored = StoredRows.open(files, listed)
            assert fingerprint(stream_of(stored.table()), ordered) == captured
            assert stored.adds_up_to(captured.row_count, captured.fingerprint)


@given(st.lists(st.integers(0, 300) | st.integers(0, 2**64 - 1)), st.lists(st.integers(0, 300)))
def test_a_hash_index_agrees_with_a_set(known, others):
    index = HashIndex(np.array(known, np.uint64))
    found = index.find(np.array(known + others, np.uint64)).tolist()
    assert [None if at < 0 else known[at] for at in found] == [
        h if h in known else None for h in known + others
    ]
    assert sorted({*found} - {-1} | {*index.repeats.tolist()}) == list(range(len(known)))
    assert len(index.repeats) == len(known) - len(set(known))
