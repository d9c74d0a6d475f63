"""A table that is too large to retain gains more rows than a sketch can list. Are its old rows intact?"""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow import Workspace
from pipewhy_arrow.capture.captured import CaptureSettings
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.ranges import RangeSummer, from_words, marks_after, to_words
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.capture.types import text_digest
from pipewhy_arrow.diff.ranges import Summed, compare_ranges

OLD, NEW = 30_001, 25_000


def orders(count, zeroed=(), shape="id"):
    ids = np.arange(count)
    amounts = np.where(np.isin(ids, zeroed), 0, 1 + ids % 97)
    if shape == "id":
        return pa.table({"id": ids, "amount": amounts})
    at = (ids * 60).astype("datetime64[s]").astype("datetime64[us]")
    return pa.table({"uuid": pa.array(ids * 7919 % 100_003).cast(pa.string()), "at": at, "amount": amounts})


def why_after(root, *tables, settings='retain = "sketch"', dataset='expect = "append"'):
    config = f'[workspace]\n{settings}\n[[sources]]\nuri = "t.parquet"\n[datasets.t]\n{dataset}\n'
    (root / "pipewhy.toml").write_text(config)
    for table in tables:
        pq.write_table(table, root / "t.parquet", row_group_size=20_000)
        Workspace(root).scan()
    answer = Workspace(root).why()
    return answer.exit_code, answer.batch.to_pylist()[0]


@pytest.mark.parametrize("dataset", ["", 'expect = "append"'])
@pytest.mark.parametrize("settings", ['retain = "sketch"', "retain_rows = 40_000"])
def test_clean_growth_is_verified(tmp_path, settings, dataset):
    code, row = why_after(tmp_path, orders(OLD), orders(OLD + NEW), settings=settings, dataset=dataset)
    assert (code, row["rows_added"], row["rows_modified"], row["rows_removed"]) == (0, NEW, 0, 0)
    assert "old rows are untouched." in Workspace(tmp_path).diff("t").limitations[0].message


@pytest.mark.parametrize("dataset", ["", 'expect = "append"'])
@pytest.mark.parametrize(
    ("shape", "zeroed", "where"),
    [
        ("id", [7], "64 where id is 0 to 63"),
        ("id", [*range(6400, 12_800), OLD - 1], "6,449 where id is 6400 to 12799 or 29952 to 30000"),
        ("time", [1440], "where at is 1970-01-01 23:51:39 to 1970-01-02 01:03:14"),
    ],
)
def test_touched_rows_are_found_however_many_came(tmp_path, dataset, shape, zeroed, where):
    tables = orders(OLD, shape=shape), orders(OLD + NEW, zeroed, shape)
    code, row = why_after(tmp_path, *tables, dataset=dataset)
    assert (code, row["rows_modified"]) == (1, None)
    assert where in row["pattern"]


def test_new_rows_among_the_old_leave_a_doubt(tmp_path):
    grown = orders(2 * OLD + NEW)
    code, row = why_after(tmp_path, grown.take(np.arange(0, 2 * OLD, 2)), grown)
    assert (code, row["rows_added"]) == (3, None)
    assert "could not be checked" in Workspace(tmp_path).diff("t").limitations[0].message


def test_noise_within_a_tolerance_is_not_called_a_change(tmp_path):
    tables = [pa.table({"id": range(n), "x": np.full(n, x)}) for n, x in ((OLD, 1.0), (OLD + NEW, 1 + 1e-12))]
    assert why_after(tmp_path, *tables, settings='retain = "sketch"\nfloat_tolerance = 1e-9')[0] == 3


def test_a_folder_adds_up_the_ranges_of_files_that_it_does_not_read_again(tmp_path):
    (tmp_path / "data/t").mkdir(parents=True)
    (tmp_path / "pipewhy.toml").write_text('[workspace]\nretain = "sketch"\n[[sources]]\nuri = "data"\n')
    whole, workspace, found = orders(OLD + 2 * NEW), Workspace(tmp_path), []
    days = {"a": whole[:9000], "b": whole[9000:OLD]}, {"c": whole[OLD : OLD + NEW]}
    for files in (*days, {"d": whole[OLD + NEW :], "a": orders(9000, [5])}):
        for name, table in files.items():
            pq.write_table(table, tmp_path / f"data/t/{name}.parquet")
        workspace.scan()
        found.append(workspace.diff("t").limitations[0].message)
    assert "old rows are untouched." in found[1]
    assert "among the 128 where id is 0 to 127." in found[2]


VALUES = st.none() | st.integers(-50, 5000) | st.sampled_from([-(2**63), 2**63 - 1])
ROWS = st.lists(st.tuples(VALUES, st.integers(0, 2)), max_size=12)


def summed(rows, earlier=None):
    ids, values = ([row[place] for row in rows] for place in (0, 1))
    table = pa.table({"id": pa.array(ids, pa.int64()), "v": pa.array(values, pa.int64())})
    marks = earlier and marks_after(earlier.ranges)
    summer = RangeSummer({"id": "integer", "v": "integer"}, CaptureSettings(), marks)
    stream = stream_of(pa.Table.from_batches(table.to_batches(5), table.schema))
    captured = fingerprint(stream, on_hashed=[summer.add])
    return Summed(list(from_words(to_words(summer.result()))), captured.row_count, captured.fingerprint)


@given(ROWS, ROWS, ROWS)
def test_ranges_never_claim_more_than_is_true(kept, gone, came):
    before = summed(kept + gone)
    if (old := compare_ranges(before, summed(came + kept, before), ["id"])) is None:
        assert not all(any(id_ is not None for id_, _ in rows) for rows in (kept + gone, came + kept))
        return
    lost = (Counter(kept + gone) - Counter(came + kept)).total()
    assert old.lost <= lost <= old.touched + old.unchecked
    highest = max(id_ for id_, _ in kept + gone if id_ is not None)
    if all(id_ is not None and id_ > highest for id_, _ in came):
        assert (old.unchecked, old.lost) == (0, lost)


@given(st.lists(VALUES, min_size=1, max_size=12), st.sets(st.integers(-50, 5000), max_size=4), st.booleans())
def test_each_cut_has_the_rows_up_to_it(ids, marks, in_order):
    ids = sorted(ids, key=lambda id_: id_ or 0) if in_order else ids
    table = pa.table({"id": pa.array(ids, pa.int64())})
    marked = {text_digest("id"): np.array(sorted(marks), np.int64)}
    summer = RangeSummer({"id": "integer"}, CaptureSettings(), marked)
    fingerprint(stream_of(pa.Table.from_batches(table.to_batches(5))), on_hashed=[summer.add])
    rows = [(id_, fingerprint(stream_of(table[at : at + 1])).fingerprint) for at, id_ in enumerate(ids)]
    for ranges in summer.result():
        assert ranges.knows(ranges.marks).all()
        for cut, totals in zip(ranges.cuts.tolist(), ranges.totals.tolist(), strict=True):
            hashes = [row for id_, row in rows if id_ is not None and id_ <= cut]
            assert totals == [len(hashes), sum(hashes) % 2**64]
