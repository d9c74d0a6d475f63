"""Copies between systems, whose types differ while their values do not."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.workspace.workspace import Workspace
from tests.pipelines import pipewhy, roles_of, rows_of

BIG = 10**18 - 2
SOURCE = '[[sources]]\nuri = "data"\n'
BY_VALUE = '[workspace]\nprofile = "logical"\n'
COPY = '[[edges]]\nsource = "a"\ntarget = "b"\nrelation = "copy"\n'
LOGICAL_COPY = COPY + 'profile = "logical"\n'


def narrow(last_id=BIG, amount="2.5", note="y"):
    return pa.table(
        {
            "id": [1, 2, last_id],
            "amount": pa.array([Decimal("-0.25"), Decimal(amount), None], pa.decimal128(9, 2)),
            "at": pa.array([-1, 0, 1_706_693_400_123], pa.timestamp("ms", "UTC")),
            "sizes": [[1, None], [], None],
            "note": ["x", note, None],
        }
    )


def wide(zone="Asia/Kolkata", **edits):
    types = {
        "id": pa.decimal128(38, 0),
        "amount": pa.decimal128(38, 20),
        "at": pa.timestamp("us", zone),
        "sizes": pa.list_(pa.decimal128(30, 3)),
        "note": pa.string(),
    }
    return narrow(**edits).cast(pa.schema(types))


def scan(root, config, **tables):
    (root / "data").mkdir(exist_ok=True)
    (root / "pipewhy.toml").write_text(config + SOURCE, encoding="utf-8")
    for name, table in tables.items():
        pq.write_table(table, root / f"data/{name}.parquet")
    Workspace(root).scan()


def run(root, *arguments):
    result = pipewhy(root, *arguments, "--format", "json")
    return result.exit_code, rows_of(result)


def checks(root):
    return [(row["status"], row["detail"]) for row in run(root, "check")[1]]


def diff(root, *names):
    batch = Workspace(root).diff(*names).batch
    return batch.to_pylist(), read_metadata(batch.schema)


@pytest.mark.parametrize("config", [BY_VALUE + COPY, LOGICAL_COPY], ids=["workspace", "edge"])
def test_a_damaged_copy_is_explained_down_to_its_row(tmp_path, config):
    scan(tmp_path, config, a=narrow(), b=wide())
    assert checks(tmp_path) == [("PASS", None)]
    assert run(tmp_path, "diff", "a", "b") == (0, [])
    scan(tmp_path, config, b=wide(amount="2.51"))
    assert checks(tmp_path) == [("FAIL", "Values differ in amount.")]
    code, rows = run(tmp_path, "why")
    assert (code, roles_of(rows)) == (1, {"b": "ENTRY_POINT CHECK_FAILED"})
    (row,), _ = diff(tmp_path, "a", "b")
    assert (row["key"], row["columns"], row["new"]["amount"]) == ({"id": 2}, ["amount"], Decimal("2.51"))
    assert "2.51" in pipewhy(tmp_path, "diff", "a", "b").stdout


def test_under_strict_such_a_copy_is_incomparable_unless_something_else_differs(tmp_path):
    scan(tmp_path, COPY, a=narrow(), b=wide(amount="2.51"))
    code, (row,) = run(tmp_path, "check")
    assert (code, row["status"]) == (3, "INCOMPARABLE")
    assert 'profile = "logical"' in row["detail"]
    rows, metadata = diff(tmp_path, "a", "b")
    assert [row["columns"] for row in rows] == [["amount"]]
    assert list(metadata.context["columns_retyped"]) == ["id", "amount", "at", "sizes"]
    for other in (wide(note="z"), wide().slice(1), wide().rename_columns({"amount": "total"})):
        scan(tmp_path, COPY, b=other)
        assert checks(tmp_path)[0][0] == "FAIL"


def test_an_edge_s_profile_is_its_own(tmp_path):
    edges = LOGICAL_COPY + LOGICAL_COPY.replace('"a"', '"c"') + COPY.replace('"b"', '"c"')
    scan(tmp_path, edges, a=narrow(), b=wide(), c=wide())
    found = {(row["source"], row["target"]): row["status"] for row in run(tmp_path, "check")[1]}
    assert found == {("a", "b"): "PASS", ("c", "b"): "PASS", ("a", "c"): "INCOMPARABLE"}
    scan(tmp_path, BY_VALUE + COPY + 'profile = "strict"\n')
    assert checks(tmp_path)[0][0] == "INCOMPARABLE"


def test_an_edge_s_profile_needs_no_rows_and_heeds_their_order(tmp_path):
    config = (
        '[workspace]\nretain = "fingerprint"\nmode = "ordered"\nignore_columns = ["sizes"]\n' + LOGICAL_COPY
    )
    scan(tmp_path, config, a=narrow(), b=wide())
    assert (checks(tmp_path), run(tmp_path, "diff", "a", "b")) == ([("PASS", None)], (0, []))
    scan(tmp_path, config, b=wide().take([2, 1, 0]))
    assert checks(tmp_path) == [("FAIL", "The same values are in other rows.")]


def test_keys_of_18_digits_that_differ_by_one_are_two_keys(tmp_path):
    scan(tmp_path, LOGICAL_COPY, a=narrow(), b=wide(last_id=BIG + 1))
    rows, _ = diff(tmp_path, "a", "b")
    assert [(row["change"], row["key"]["id"]) for row in rows] == [("removed", BIG), ("added", BIG + 1)]


def test_keys_that_no_one_type_holds_are_still_shown(tmp_path):
    a, b = (pa.table({"id": [Decimal(text)]}) for text in ("9" * 38, "0.5"))
    scan(tmp_path, BY_VALUE + '[datasets."*"]\nkey = ["id"]\n', a=a, b=b)
    assert [row["key"]["id"] for row in diff(tmp_path, "a", "b")[0]] == ["9" * 38, "0.5"]


def test_zoned_against_zoneless_is_incomparable(tmp_path):
    scan(tmp_path, BY_VALUE + COPY, a=narrow(), b=wide())
    scan(tmp_path, BY_VALUE + COPY, b=wide(zone=None))
    ((status, detail),) = checks(tmp_path)
    assert (status, detail.split(".")[0]) == ("INCOMPARABLE", "Only one end has a time zone in at")
    assert run(tmp_path, "diff", "a", "b") == run(tmp_path, "diff", "b") == (3, [])
    result = pipewhy(tmp_path, "why", "--format", "json")
    assert (result.exit_code, "NOT_COMPARABLE" in result.stdout) == (3, True)
    scan(tmp_path, BY_VALUE + COPY, b=wide(note="z"))
    code, rows = run(tmp_path, "why")
    assert (code, [(row["columns"], row["rows_modified"]) for row in rows if row["dataset"] == "b"]) == (
        1,
        [(["note"], 1)],
    )


@pytest.mark.parametrize("retain", ["rows", "sketch"])
def test_a_change_of_scale_is_no_change_and_hides_none(tmp_path, retain):
    config = BY_VALUE + f'retain = "{retain}"\n[datasets.a]\npartition_by = "at"\n'
    scan(tmp_path, config, a=narrow())
    scan(tmp_path, config, a=wide())
    assert (run(tmp_path, "why")[0], run(tmp_path, "diff", "a")) == (0, (0, []))
    scan(tmp_path, config, a=narrow(amount="2.51"))
    code, (row,) = run(tmp_path, "why")
    assert (code, row["columns"], row["rows_modified"], row["rows_added"]) == (1, ["amount"], 1, 0)
    (row,), _ = diff(tmp_path, "a")
    assert (row["key"], row["new"]["amount"]) == ({"id": 2}, Decimal("2.51"))


def test_a_change_of_profile_is_incomparable_and_no_alarm(tmp_path):
    scan(tmp_path, "", a=narrow(), b=narrow())
    (tmp_path / "data/b.parquet").write_bytes(b"not Parquet")
    scan(tmp_path, BY_VALUE)
    result = pipewhy(tmp_path, "why", "--format", "json")
    assert (result.exit_code, "PROFILE_CHANGED" in result.stdout) == (3, True)
    # The last good read of b is under the old profile.
    scan(tmp_path, BY_VALUE, b=narrow())
    assert run(tmp_path, "why")[0] == 3
    scan(tmp_path, BY_VALUE)
    assert run(tmp_path, "why")[0] == 0


@pytest.mark.parametrize(("amount", "code"), [("2.5", 0), ("2.51", 1)])
def test_a_table_that_comes_back_has_changed_only_if_its_values_have(tmp_path, amount, code):
    scan(tmp_path, BY_VALUE, a=narrow(), b=narrow())
    (tmp_path / "data/b.parquet").unlink()
    scan(tmp_path, BY_VALUE)
    assert run(tmp_path, "why")[0] == 1
    scan(tmp_path, BY_VALUE, b=wide(amount=amount))
    assert run(tmp_path, "why")[0] == code


def test_a_transform_is_checked_on_each_table_s_own_rows(tmp_path):
    edge = COPY.replace('"copy"', '"transform"') + 'rule = "cents_to_dollars_v1"\nkey = "id"\namount = "n"\n'
    cents, dollars = pa.table({"id": [1], "n": [0]}), pa.table({"id": [1], "n": [Decimal("0.00")]})
    scan(tmp_path, BY_VALUE + edge, a=cents, b=dollars)
    assert checks(tmp_path) == [("PASS", None)]
