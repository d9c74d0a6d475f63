from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pipewhy_arrow import Workspace
from pipewhy_arrow.capture import sketch
from pipewhy_arrow.history.diff.sketched import sketch_changes, sketch_rows
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.store.store import Store
from tests.pipelines import Pipeline, last_snapshot


def write(root, table, name="t"):
    (root / "data").mkdir(exist_ok=True)
    pq.write_table(pa.table(table), root / "data" / f"{name}.parquet", row_group_size=7000)


def scan(root, table, retain="sketch", key=None, more=""):
    write(root, table)
    section = f"[datasets.t]\nkey = {key}\n" if key else ""
    config = f'[[sources]]\nuri = "data"\n[workspace]\nretain = "{retain}"\n{more}\n{section}'
    (root / "pipewhy.toml").write_text(config)
    return Workspace(root).scan()


def evidence(root, other=None):
    store = Store(root)
    with store.read() as reader:
        ledger, after = reader.ledger(), last_snapshot(reader)
        before = History(reader).as_scanned(max(after.number - 1, 1))
    find = Directory(Nodes(ledger), after).one
    rows = sketch_rows(root, store, ledger, before, after, find("t"), other and find(other))
    return sketch_changes(store, before, after, find("t")), rows


def counts(changes):
    return changes.added, changes.removed, changes.modified


def codes(rows):
    return [limitation.code for limitation in rows.limitations]


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def test_thousands_of_changes_are_listed_exactly(tmp_path):
    ids = range(-20_000, 20_000)
    scan(tmp_path, {"id": ids, "v": [0] * len(ids)})
    now = [*ids[1000:], *range(50_000, 52_000)]
    scan(tmp_path, {"id": now, "v": [int(0 <= id_ < 6000) for id_ in now]})
    changes, rows = evidence(tmp_path)
    assert (counts(changes), changes.newly_duplicated, changes.lost) == ((2000, 1000, 6000), 0, 7000)
    assert changes.samples(2) == ["modified  id=0", "modified  id=1"]
    assert rows.removed_keys["id"].to_pylist() == list(ids[:1000])
    assert tuples(rows.modified_rows) == [(id_, 1) for id_ in range(6000)]
    assert tuples(rows.added_rows) == [(id_, 0) for id_ in range(50_000, 52_000)]
    assert max(path.stat().st_size for path in (tmp_path / ".pipewhy/files").iterdir()) < 10**6


def test_past_its_capacity_a_sketch_lists_nothing(tmp_path):
    for value in (0, 1):
        scan(tmp_path, {"id": range(15_000), "v": [value] * 15_000})
    changes, rows = evidence(tmp_path)
    assert (rows.changes, rows.added_rows, codes(rows)) == (None, None, ["SKETCH_PAST_CAPACITY"])
    assert changes.pattern() == "old rows changed or went among the 15,000 where id is 0 to 14999"


ROWS = st.lists(st.tuples(st.sampled_from([None, -1, 0, 1, 2, 2**40]), st.integers(0, 2)), max_size=10)


@settings(max_examples=25, deadline=None, derandomize=True)
@example([], [(None, 0)] * 2, pa.int64(), "rows")
@given(ROWS, ROWS, st.sampled_from([pa.int64(), pa.string()]), st.sampled_from(["rows", "sketch"]))
def test_repeated_and_null_keys_agree_with_counters(tmp_path_factory, old, new, kind, retain):
    root = tmp_path_factory.mktemp("sketch")
    tables = [
        pa.table(
            {
                "k": pa.array([k for k, _ in rows], pa.int64()).cast(kind),
                "v": pa.array([v for _, v in rows], pa.int8()),
            }
        )
        for rows in (old, new)
    ]
    scan(root, tables[0], retain, ["k"])
    scan(root, tables[1], "sketch", ["k"])
    old, new = (Counter(tuples(table)) for table in tables)
    had, has = (Counter(k for k, _ in rows.elements()) for rows in (old, new))
    edited = Counter(row for row in new - old if had[row[0]] == has[row[0]] == 1)
    added = new - old - edited
    changes, rows = evidence(root)
    assert counts(changes) == (added.total(), (old - new).total() - len(edited), len(edited))
    assert changes.newly_duplicated == sum(count > max(1, had[k]) for k, count in has.items())
    assert (Counter(tuples(rows.added_rows)), Counter(tuples(rows.modified_rows))) == (added, edited)
    if retain == "rows":
        assert Counter(tuples(rows.removed_rows) + tuples(rows.old_rows)) == old - new
        assert rows.old_rows["k"].to_pylist() == rows.modified_rows["k"].to_pylist()


def test_with_no_key_rows_are_a_multiset(tmp_path):
    scan(tmp_path, {"x": [1.5] * 3 + [2.5] * 1024})
    scan(tmp_path, {"x": [1.5] * 7 + [3.5]})
    changes, rows = evidence(tmp_path)
    assert (counts(changes), changes.key, changes.newly_duplicated) == ((5, 1024, 0), (), None)
    assert (sorted(rows.added_rows["x"].to_pylist()), rows.removed_keys) == ([1.5] * 4 + [3.5], None)


def test_a_source_that_moved_on_gives_no_values(tmp_path):
    big = pa.array([1, 2**64 - 1], pa.uint64())
    scan(tmp_path, {"id": big, "v": [1, 2], "at": [1, 1]}, more='ignore_columns = ["at"]')
    scan(tmp_path, {"id": big, "v": [1, 3], "at": [2, 2]}, more='ignore_columns = ["at"]')
    write(tmp_path, {"id": big, "v": [1, 3], "at": [3, 3]})
    assert tuples(evidence(tmp_path)[1].modified_rows) == [(2**64 - 1, 3)]
    write(tmp_path, {"id": big, "v": [9, 3], "at": [3, 3]})
    changed = evidence(tmp_path)[1]
    (tmp_path / "data/t.parquet").unlink()
    for rows in (changed, evidence(tmp_path)[1]):
        assert (rows.modified_rows, tuples(rows.modified_keys)) == (None, [(2**64 - 1,)])
        assert "SOURCE_NOT_REREAD" in codes(rows)


def test_two_datasets_are_both_reread(tmp_path):
    write(tmp_path, {"v": [1, 5, 4], "id": ["a", "b", "d"]}, "copy")
    scan(tmp_path, {"id": ["a", "b", "c"], "v": [1, 2, 3]})
    rows = evidence(tmp_path, "copy")[1]
    assert (tuples(rows.removed_keys), tuples(rows.added_keys), codes(rows)) == ([("c",)], [("d",)], [])
    assert (rows.old_rows["v"].to_pylist(), rows.modified_rows["v"].to_pylist()) == ([2], [5])


@pytest.mark.parametrize(
    ("table", "key"), [({"id": [1], "v": [1.0]}, ["id"]), ({"id": [1], "v": [1]}, ["v"])]
)
def test_other_types_or_keys_are_not_compared(tmp_path, table, key):
    scan(tmp_path, {"id": [1], "v": [2]})
    scan(tmp_path, table, key=key)
    changes, rows = evidence(tmp_path)
    assert (changes, codes(rows)) == (None, ["SKETCH_INCOMPARABLE"])


def test_a_fingerprint_alone_is_no_side(tmp_path):
    scan(tmp_path, {"id": [1]}, "fingerprint")
    scan(tmp_path, {"id": [2]})
    assert evidence(tmp_path) == (None, None)


@pytest.mark.parametrize(
    ("limit", "expected", "code"),
    [("LISTED_REPEATS", (1, 1, 0), "KEY_NOT_UNIQUE"), ("CHECKED_ROWS", (0, 0, 1), "KEY_UNCHECKED")],
)
def test_repeats_beyond_its_knowledge_are_a_limitation(tmp_path, monkeypatch, limit, expected, code):
    monkeypatch.setattr(sketch, limit, 1)
    for value in (0, 1):
        scan(tmp_path, {"id": [1, 1, 2, 2, 3], "v": [0, 0, 0, 0, value]}, key=["id"])
    changes, rows = evidence(tmp_path)
    assert (counts(changes), codes(rows)[0]) == (expected, code)


def test_auto_goes_by_the_rows_read_and_not_by_the_hint(tmp_path):
    pipeline = Pipeline(tmp_path)
    with (tmp_path / "pipewhy.toml").open("a") as config:
        config.write("\n[workspace]\nretain_rows = 70_000\n")
    pipeline.execute("CREATE TABLE base AS SELECT range AS id FROM range(150000); CREATE VIEW t AS FROM base")
    assert pipeline.scan().batch["retained"].to_pylist() == ["SKETCH", "SKETCH"]
    pipeline.execute("DELETE FROM base WHERE id = 7")
    pipeline.scan()
    assert evidence(tmp_path)[0].samples(5) == ["removed  id=7"]
    pipeline.execute("DELETE FROM base WHERE id % 10 > 0")
    assert pipeline.scan().batch["retained"].to_pylist() == ["ROWS", "ROWS"]
