import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow import Workspace
from pipewhy_arrow.diff.changes import changes_of
from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import side_of
from pipewhy_arrow.history.evidence import row_changes
from pipewhy_arrow.history.pair import load_pair
from pipewhy_arrow.store.store import Store
from tests.capture import strategies
from tests.capture.layouts import build

NOISY, NAN, INF = 0.1 + 0.2, float("nan"), float("inf")


def changes(before, after, key=(), tolerance=None):
    return changes_of(RowDiff(side_of(pa.table(before)), side_of(pa.table(after)), key), tolerance)


@pytest.mark.parametrize("key", [(), ("id",)])
@pytest.mark.parametrize(
    ("old", "new", "tolerance", "lost"),
    [
        (0.3, NOISY, None, 1),
        (0.3, NOISY, 1e-9, 0),
        (0.3, 0.31, 1e-9, 1),
        (0.0, -0.0, 1e-9, 0),
        (0.0, 1e-17, 1e-9, 0),
        (0.0, 1e-6, 1e-9, 1),
        (0.3, None, 1e-9, 1),
        (NAN, None, 1e-9, 1),
        (INF, 1e308, 1e-9, 1),
    ],
)
def test_tolerance_never_alters_the_counts(old, new, tolerance, lost, key):
    found = changes({"id": [1, 2], "x": [old, 1.0]}, {"id": [1, 2], "x": [new, 1.0]}, key, tolerance)
    assert (found.modified, found.removed, found.added) == ((1, 0, 0) if key else (0, 1, 1))
    assert (found.lost, found.within_tolerance) == (lost, set() if lost else {"x"})
    assert found.modified_columns == ({"x"} if lost and key else set())


def test_noise_with_no_key_is_not_lost_while_the_table_grows():
    before = {"g": ["a", "a", "b"], "x": [0.3, NOISY, 0.3], "y": [1.0, 2.0, NAN]}
    after = {"g": ["a", "a", "a", "b"], "x": [0.1, NOISY, 0.3, NOISY], "y": [1.0, 1.0, 2.0, NAN]}
    found = changes(before, after, tolerance=1e-9)
    assert (found.removed, found.added, found.lost, found.within_tolerance) == (3, 4, 0, set())
    assert found.samples(5) == ["added  g='a' x=0.1 y=1.0"]


def test_noise_does_not_hide_a_pattern():
    before, after = (
        {"id": [1, 2, 3], "n": n, "x": [x] * 3} for n, x in (([1, 2, 3], 0.3), ([1, 20, 30], NOISY))
    )
    found = changes(before, after, ["id"], 1e-9)
    assert (found.modified, found.lost, found.modified_columns) == (3, 2, {"n"})
    assert found.pattern() == "beyond the tolerance: n multiplied by 10"
    assert found.samples(1) == ["id=2  n 2 -> 20"]


@pytest.mark.parametrize(
    ("after", "key", "moved"),
    [
        ({"d": [7, 8, 0]}, (), ""),
        ({"c": [2, 1, 3]}, (), "c"),
        ({"b": [2, 1, 3], "c": [1, 3, 2]}, (), "abc"),
        ({"b": [2, 1, 3], "c": [1, 3, 2]}, ("a",), "bc"),
        ({"d": [7, 8, 0]}, ("a",), ""),
    ],
)
def test_moved_columns(after, key, moved):
    before = {name: [1, 2, 3] for name in "abcd"}
    assert changes(before, before | after, key).moved(frozenset("abc")) == set(moved)


def test_samples_put_modified_rows_first_and_keep_the_difference_in_view():
    long = "x" * 100
    found = changes({"id": [1, 2], "t": [None, long + "a"]}, {"id": [3, 2], "t": ["", long + "b"]}, ["id"])
    assert found.samples(9) == [
        "id=2  t ...xxxxxxxxxxa' -> ...xxxxxxxxxxb'",
        "removed  id=1 t=NULL",
        "added  id=3 t=''",
    ]
    assert found.samples(0) == []


@given(strategies.columns(st.sampled_from(list(strategies.LEAVES))), strategies.layouts)
def test_every_scalar_type_can_be_described(column, rng):
    kind, values = column
    before, after = (
        {"id": range(len(values)), "x": build(kind, each, rng)} for each in (values, values[1:] + values[:1])
    )
    found = changes(before, after, ["id"], 0.0)
    assert len(found.samples(99)) == (found.lost or found.modified)
    assert found.modified > 1 or found.pattern() is None
    line = (found.pattern() or "").removeprefix("beyond the tolerance: ")
    assert line in ("", "x moved between rows", "x changed sign")


@pytest.mark.parametrize("retain", ["rows", "sketch", "fingerprint"])
def test_it_uses_what_the_store_kept(tmp_path, retain):
    config = f'[workspace]\nretain = "{retain}"\n[[sources]]\nuri = "t.parquet"\n[datasets.t]\nkey = ["id"]\n'
    (tmp_path / "pipewhy.toml").write_text(config)
    for rows in ({"id": [1, 2], "n": [5, 6]}, {"id": [1, 2, 3], "n": [5, 7, 8]}):
        pq.write_table(pa.table(rows), tmp_path / "t.parquet")
        Workspace(tmp_path).scan()
    pair = load_pair(Store(tmp_path))
    found = row_changes(pair.store, pair.ledger, pair.before, pair.after, *pair.after.records, None)
    expected = None if retain == "fingerprint" else (retain, ("id",), 1, 0, 1)
    assert (found and (found.method, found.key, found.added, found.removed, found.modified)) == expected


@pytest.mark.parametrize("key", ["id", "ID"])
def test_why_counts_the_rows_that_diff_does_when_a_column_changes_case(tmp_path, key):
    (tmp_path / "pipewhy.toml").write_text('[[sources]]\nuri = "t.parquet"\n[datasets.t]\nkey = ["id"]\n')
    workspace = Workspace(tmp_path)
    for rows in ({"id": [1, 2], "n": [5, 6]}, {key: [1, 2], "N": [5, 7]}):
        pq.write_table(pa.table(rows), tmp_path / "t.parquet")
        workspace.scan()
    (row,) = workspace.why().batch.to_pylist()
    assert (row["rows_added"], row["rows_removed"], row["rows_modified"]) == (0, 0, 1)
    assert row["samples"][0] == f"{key}=2  N 6 -> 7"
    assert workspace.diff("t").batch["change"].to_pylist() == ["modified"]
