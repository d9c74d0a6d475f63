import json

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.report.names import FORMATS
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError
from tests.pipelines import pipewhy

KEYED = '[datasets."*"]\nkey = ["id"]\n'
OLD, NEW = {"id": [1, 2, 3], "n": [5, 6, 7]}, {"id": [2, 3, 4], "n": [6, 70, 8]}


def scan(root, config="", **tables):
    """Write each table, delete it if it is None, and scan."""
    (root / "data").mkdir(exist_ok=True)
    (root / "pipewhy.toml").write_text(f'[[sources]]\nuri = "data"\n{config}')
    for name, rows in tables.items():
        path = root / "data" / f"{name}.parquet"
        if rows is None:
            path.unlink()
        elif isinstance(rows, bytes):
            path.write_bytes(rows)
        else:
            pq.write_table(pa.table(rows), path, row_group_size=50_000)
    workspace = Workspace(root)
    workspace.scan()
    return workspace


def twice(root, old, new, config=KEYED):
    scan(root, config, t=old)
    return scan(root, config, t=new)


def outline(answer):
    return answer.exit_code, *(
        answer.metadata.context[n] for n in ("modified", "removed", "added", "unchanged")
    )


def codes(answer):
    return {limitation.code for limitation in answer.limitations}


def test_the_shape_over_time_and_between_datasets(tmp_path):
    scan(tmp_path, KEYED, t=OLD, u=OLD)
    workspace = scan(tmp_path, KEYED, t=NEW)
    for answer in (workspace.diff("t"), workspace.diff("u", "t"), workspace.diff("t", "t", before=1)):
        assert outline(answer) == (1, 1, 1, 1, 1)
        assert duckdb.sql("SELECT change, key.id, columns, old.n, new.n FROM answer").fetchall() == [
            ("modified", 3, ["n"], 7, 70),
            ("removed", 1, None, 5, None),
            ("added", 4, None, None, 8),
        ]
    assert outline(workspace.diff("u")) == (0, 0, 0, 0, 3)
    assert pipewhy(tmp_path, "diff", "t").stdout.split("\n\n")[1:] == [
        "  modified  id=3  n 7 -> 70",
        "  removed   id=1 n=5",
        "  added     id=4 n=8\n",
    ]


@pytest.mark.parametrize("retain", ["rows", "sketch", "fingerprint"])
def test_every_format_works_with_any_evidence(tmp_path, retain):
    old, new = ({"t\x1b[31m": ["a\x1b[2J", "a\x1b[2J", last]} for last in ("b\x1b[2J", "c"))
    twice(tmp_path, old, new, f'[workspace]\nretain = "{retain}"\n')
    for format in FORMATS:
        assert pipewhy(tmp_path, "diff", "t", "--format", format).exit_code == 1
    assert "\x1b" not in pipewhy(tmp_path, "diff", "t").stdout
    shown = json.loads(pipewhy(tmp_path, "diff", "t", "--format", "json").stdout)
    assert shown["metadata"]["context"]["method"] == retain


def test_a_sketch_gives_keys_and_current_values(tmp_path):
    answer = twice(tmp_path, OLD, NEW, KEYED + 'retain = "sketch"\n').diff("t")
    assert outline(answer) == (1, 1, 1, 1, 1)
    assert [(row["key"]["id"], row["old"], row["new"]) for row in answer.batch.to_pylist()] == [
        (3, None, {"id": 3, "n": 70}),
        (1, None, None),
        (4, None, {"id": 4, "n": 8}),
    ]
    assert "no old values" in pipewhy(tmp_path, "diff", "t").stdout


def test_a_stacked_table_pairs_nothing(tmp_path):
    answer = twice(tmp_path, OLD, {"id": [1, 2, 3] * 2, "n": [5, 6, 8, 5, 6, 9]}).diff("t")
    assert outline(answer) == (1, 0, 1, 4, 2)
    assert (answer.metadata.context["repeated_keys"], codes(answer)) == (3, {"DUPLICATE_KEYS"})


def test_columns_that_came_went_or_changed_type(tmp_path):
    old, new = {"id": [1, 2], "a": [1, 2], "n": [5, None]}, {"id": [1, 2], "b": [1, 2], "n": ["5", None]}
    answer = twice(tmp_path, old, new).diff("t")
    context = answer.metadata.context
    assert outline(answer) == (1, 1, 0, 0, 1)
    assert (context["columns_removed"], context["columns_added"]) == (["a"], ["b"])
    assert context["columns_retyped"] == {"n": ["integer", "text"]}
    assert "n 5 -> '5'" in pipewhy(tmp_path, "diff", "t").stdout


def test_a_newly_ignored_column_is_no_difference(tmp_path):
    scan(tmp_path, t=OLD)
    answer = scan(tmp_path, '[workspace]\nignore_columns = ["n"]\n', t=OLD).diff("t")
    assert (outline(answer), codes(answer)) == ((0, 0, 0, 0, 3), {"COLUMNS_IGNORED"})


def test_order_counts_only_in_ordered_mode(tmp_path):
    answer = twice(tmp_path, {"id": [1, 2]}, {"id": [2, 1]}, KEYED + 'mode = "ordered"\n').diff("t")
    assert (outline(answer), codes(answer)) == ((1, 0, 0, 0, 2), {"ORDER_DIFFERS"})


def test_keys_that_are_asked_for(tmp_path):
    old, new = ({"id": ids, "Code": [1, 2], "CODE": [1, 2], "n": [5, 6]} for ids in ([1, 2], ["1", "2"]))
    workspace = twice(tmp_path, old, new)
    assert "KEY_UNUSABLE" in codes(workspace.diff("t"))
    assert [workspace.diff("t", key=[name]).metadata.context["key"] for name in ("N", "CODE")] == [
        ["n"],
        ["CODE"],
    ]
    with pytest.raises(NotFoundError, match="'Code', 'CODE'"):
        workspace.diff("t", key=["code"])
    with pytest.raises(InvalidInputError, match="pairs no rows"):
        workspace.diff("t", key=["id"])


def test_a_history_of_empty_unread_and_absent_tables(tmp_path):
    one = pa.table({"id": [1]})
    assert scan(tmp_path, u=OLD).diff("u").exit_code == 3
    for rows, expected in [
        (one[:0], (3, None, None, None, None)),
        (one[:0], (0, 0, 0, 0, 0)),
        (one, (1, 0, 0, 1, 0)),
        (b"not Parquet", (3, None, None, None, None)),
        (one[:0], (1, 0, 1, 0, 0)),
        (OLD, (1, 0, 0, 3, 0)),
        (None, (1, 0, 3, 0, 0)),
    ]:
        assert outline(scan(tmp_path, t=rows).diff("t")) == expected
        assert pipewhy(tmp_path, "diff", "t").exit_code == expected[0]
    with pytest.raises(InvalidInputError, match="not earlier"):
        Workspace(tmp_path).diff("t", before=3, after=2)


def test_large_files_are_streamed_and_checked(tmp_path):
    noise = np.random.default_rng(0).integers(0, 2**62, 200_000)
    edited = noise.copy()
    edited[[7, 60_000, 199_999]] += 1
    workspace = twice(tmp_path, *({"id": np.arange(len(n)), "n": n} for n in (noise, edited)))
    answer = workspace.diff("t")
    assert sorted(answer.batch["key"].field("id").to_pylist()) == [7, 60_000, 199_999]
    assert answer.metadata.context["pattern"] == "n increased by 1"

    largest = max((tmp_path / ".pipewhy/files").iterdir(), key=lambda path: path.stat().st_size)
    data = bytearray(largest.read_bytes())
    data[len(data) // 2] ^= 1
    largest.write_bytes(data)
    answer = workspace.diff("t")
    assert (answer.batch.num_rows, answer.exit_code) == (0, 1)
    assert largest.name in next(each.message for each in answer.limitations if each.code == "ROWS_DAMAGED")


@pytest.mark.parametrize("key", [(), ("orderid",)])
def test_columns_that_differ_only_in_case_are_compared(tmp_path, key):
    a, b = {"orderId": [1, 2, 3], "amount": [5, 6, 7]}, {"ORDERID": [1, 2, 3], "AMOUNT": [5, 99, 7]}
    answer = scan(tmp_path, a=a, b=b).diff("a", "b", key=key)
    assert outline(answer) == (1, 1, 0, 0, 2)
    assert answer.metadata.context["columns_renamed"] == {"orderId": "ORDERID", "amount": "AMOUNT"}
    assert "AMOUNT 6 -> 99" in pipewhy(tmp_path, "diff", "a", "b").stdout


@pytest.mark.parametrize(
    ("new", "counts"),
    [
        ({"x": [1, 2, 3], "y": [5, 6, 7]}, (None, None, None, None)),
        ({"x": [1], "y": [5]}, (None, None, None, None)),
        ({"id": [2, 3, 4], "y": [6, 7, 8]}, (None, 1, 1, None)),
    ],
)
def test_rows_of_which_no_value_was_compared_are_not_unchanged(tmp_path, new, counts):
    answer = scan(tmp_path, a=OLD, b=new).diff("a", "b", key=["id"] * ("id" in new))
    assert outline(answer) == (1, *counts)
    assert "NO_COLUMN_COMPARED" in {each.code for each in answer.limitations}
    assert "a against b in scan 1: they differ" in pipewhy(tmp_path, "diff", "a", "b").stdout


def test_check_with_nothing_to_check_is_not_all_clear(tmp_path):
    answer = scan(tmp_path, t=OLD).check()
    assert (answer.exit_code, [each.code for each in answer.limitations]) == (3, ["NO_CHECKS"])
