from collections import Counter
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipewhy_arrow.diff.row_diff import RowDiff
from pipewhy_arrow.diff.side import side_of
from pipewhy_arrow.diff.table import diff_columns
from tests.capture import strategies
from tests.capture.layouts import batch_of

SCHEMA = pa.schema({"a": pa.int64(), "b": pa.string(), "c": pa.decimal128(20, 0), "d": pa.list_(pa.int8())})
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "a": st.none() | st.integers(0, 5),
            "b": st.sampled_from([None, "", "null"]),
            "c": st.sampled_from([None, Decimal(10**17), Decimal(10**17 + 1)]),
            "d": st.sampled_from([None, [], [None]]),
        }
    ),
    max_size=10,
)


def side(table, batch_rows):
    return side_of(pa.Table.from_batches(table.to_batches(batch_rows), table.schema))


def bag(rows):
    return Counter(map(repr, rows))


def check(before, after, key, batch_rows):
    diff = RowDiff(side(before, batch_rows), side(after, batch_rows), key)
    found = pa.record_batch(diff_columns(diff)).to_pylist()
    with duckdb.connect() as db:
        db.register("b", before).register("a", after)
        gone, came = (
            db.sql(f"FROM {x} EXCEPT ALL FROM {y}").to_arrow_table().to_pylist() for x, y in ("ba", "ab")
        )
    assert bag(row["old"] for row in found if row["change"] != "added") == bag(gone)
    assert bag(row["new"] for row in found if row["change"] != "removed") == bag(came)

    def keys(rows):
        return bag({name: row[name] for name in key} for row in rows)

    old, new = keys(before.to_pylist()), keys(after.to_pylist())
    paired = [k for k in keys(gone) & keys(came) if key and old[k] == new[k] == 1]
    modified = [row for row in found if row["change"] == "modified"]
    assert bag(row["key"] for row in modified) == Counter(paired)
    for row in modified:
        assert keys([row["old"]]) == keys([row["new"]])
        assert row["columns"] == [name for name in row["old"] if row["old"][name] != row["new"][name]]
    if key:
        assert diff.newly_duplicated == sum(count > max(old[k], 1) for k, count in new.items())
        assert keys(row["new"] or row["old"] for row in found) == bag(row["key"] for row in found)
    assert diff.unchanged + diff.modified + diff.removed == len(before)
    assert diff.unchanged + diff.modified + diff.added == len(after)


@given(ROWS, ROWS, ROWS, st.sampled_from([[], ["a"], ["c"], ["b", "a"]]), st.integers(1, 20))
def test_it_agrees_with_except_all(shared, old, new, key, batch_rows):
    check(*(pa.Table.from_pylist(rows, SCHEMA) for rows in (shared + old, new + shared)), key, batch_rows)


@given(st.dictionaries(st.integers(0, 199), ROWS.filter(len), max_size=12), ROWS, st.booleans())
def test_batches_that_keep_their_keys_agree_too(edits, appended, keep_keys):
    rows = [{"a": n % 190, "b": "x", "c": None, "d": [1]} for n in range(200)]
    edited = [
        edits[n][0] | ({"a": row["a"]} if keep_keys else {}) if n in edits else row
        for n, row in enumerate(rows)
    ]
    check(*(pa.Table.from_pylist(each, SCHEMA) for each in (rows, edited + appended)), ["a"], 40)


@given(strategies.tables(min_rows=2), strategies.layouts)
def test_every_type_and_layout(table, rng):
    kinds, rows = table
    moved = [rows[0] | {"id": 0}, *(row | {"id": row["id"] + 1} for row in rows[:-1])]
    sides = [side_of(pa.Table.from_batches([batch_of(kinds, each, rng)])) for each in (rows, moved[::-1])]
    diff = RowDiff(*sides, ["id"])
    expected = [
        [n for n in kinds if repr(old[n]) != repr(new[n])] for old, new in zip(rows, moved, strict=True)
    ]
    found = diff_columns(diff)
    assert bag(map(sorted, found["columns"].to_pylist())) == bag(sorted(names) for names in expected if names)
    pa.record_batch(found).validate()


def test_the_sign_of_zero_differs_and_nan_does_not():
    values = [0.0, float("nan")] * 40
    before, after = (pa.table({"id": range(80), "x": [first, *values[1:]]}) for first in (0.0, -0.0))
    diff = RowDiff(side(before, 40), side(after, 40), ["id"])
    assert diff_columns(diff)["key"].to_pylist() == [{"id": 0}]


@pytest.mark.parametrize(
    ("old", "new"),
    [(pa.int8(), pa.int64()), (pa.int64(), pa.uint64()), (pa.string(), pa.string_view())],
    ids=str,
)
def test_a_key_may_change_its_layout(old, new):
    before, after = (pa.table({"id": pa.array(ids).cast(t)}) for ids, t in (([1, 2], old), ([2, 3], new)))
    keys = diff_columns(RowDiff(side_of(before), side_of(after), ["id"]))["key"]
    assert [int(key["id"]) for key in keys.to_pylist()] == [1, 3]


def test_tables_with_no_column_in_common_still_add_up():
    diff = RowDiff(side_of(pa.table({"a": range(9000)})), side_of(pa.table({"b": range(9002)})))
    assert (diff.removed, diff.added, diff.unchanged) == (0, 2, 9000)
