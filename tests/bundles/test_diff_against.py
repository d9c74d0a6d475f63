"""``diff --against`` and the sketches of a bundle, checked against a DuckDB join of the two tables."""

import shutil
from types import SimpleNamespace

import duckdb
import pytest

from pipewhy_arrow.formats.package.read import read_package
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError, NotFoundError
from pipewhy_arrow.schema.metadata import read_metadata
from tests.bundles.teams import codes, copy, export, rewrite, run, team, with_first

ROWS = "SELECT range - 50 AS id, 'k' || range AS code, range * 7 AS amount FROM range(3000)"
EDITED = (
    "SELECT * REPLACE (if(id % {} = 0, -1, amount) AS amount) FROM theirs.orders WHERE id % 131 <> 1 "
    "UNION ALL SELECT range, 'new' || range, 0 FROM range(5000, 5009)"
)
# Equal content is retained once for all datasets, so each copy has edits of its own.
EDITS = {"orders": 97, "sketched": 89, "bare": 83, "stamped": 79}
JOIN = """
SELECT CASE WHEN a.id IS NULL THEN 'added' WHEN b.id IS NULL THEN 'removed' ELSE 'modified' END,
    coalesce(a.id, b.id), b.code, b.amount
FROM payments.orders a FULL JOIN finance.{} b ON a.id = b.id
WHERE (a.id, a.code, a.amount) IS DISTINCT FROM (b.id, b.code, b.amount)
"""
THEIR_CONFIG = """
[datasets.by_code]
key = ["code"]
retain = "sketch"
[datasets.bare]
key = ["id"]
retain = "fingerprint"
"""
OUR_CONFIG = """
[datasets.sketched]
key = ["id"]
retain = "sketch"
[datasets.bare]
retain = "fingerprint"
[datasets.stamped]
ignore_columns = ["loaded"]
"""
OUR_TABLES = {
    **{name: EDITED.format(step) for name, step in EDITS.items()},
    "same_as_bare": "FROM theirs.bare",
    "stamped": f"SELECT *, 1 AS loaded FROM ({EDITED.format(EDITS['stamped'])})",
    "same": "FROM theirs.orders ORDER BY id DESC",
    "retyped": "SELECT * REPLACE (amount::DECIMAL(9, 2) AS amount) FROM theirs.orders",
    "huge": "SELECT range AS id, 'x' AS code, 1::BIGINT AS amount FROM range(40000)",
}


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teams")
    theirs, ours = team(folder, "payments", THEIR_CONFIG), team(folder, "finance", OUR_CONFIG)
    tables = dict.fromkeys(["orders", "by_code"], ROWS) | {
        "bare": f"{ROWS} WHERE range > 0",
        "loose": "SELECT 0.5::DOUBLE AS x",
    }
    run(theirs, ";".join(f"CREATE TABLE {name} AS {query}" for name, query in tables.items()))
    for name, query in OUR_TABLES.items():
        copy(theirs, ours, name, query)
    run(ours)
    with duckdb.connect() as connection:
        for pipeline in (theirs, ours):
            connection.execute(
                f"ATTACH '{pipeline.root / 'shop.duckdb'}' AS {pipeline.root.name} (READ_ONLY)"
            )
        joined = {name: sorted(connection.execute(JOIN.format(name)).fetchall()) for name in EDITS}
    bundle = export(theirs, "--sketches")
    shutil.rmtree(theirs.root)
    return SimpleNamespace(ours=ours, bundle=bundle, joined=joined)


def test_a_bundle_has_a_sketch_for_each_keyed_dataset_and_says_why_others_have_none(world):
    sketches = read_package(world.bundle).tables["sketches"]
    assert sorted(sketches["key"].to_pylist()) == [["code"], ["id"]]
    notes = " ".join(each.message for each in read_metadata(sketches.schema).limitations)
    assert "fingerprints were kept: shop.main.bare" in notes
    assert "no key: shop.main.loose" in notes


@pytest.mark.parametrize("name", ["orders", "sketched", "bare", "stamped"])
def test_rows_agree_with_a_join(world, name):
    answer = world.ours.workspace.diff(name, "orders", against=world.bundle)
    rows = answer.batch.to_pylist()
    found = [
        (r["change"], r["key"]["id"], *((r["new"] or {}).get(c) for c in ("code", "amount"))) for r in rows
    ]
    assert (sorted(found), answer.exit_code) == (world.joined[name], 1)
    assert {change for change, *_ in found} == {"added", "removed", "modified"}
    assert not any(row["old"] for row in rows)


@pytest.mark.parametrize("name", ["orders", "sketched"])
def test_under_their_text_key_the_rows_that_only_they_have_are_counted(world, name):
    rows = world.ours.workspace.diff(name, "by_code", against=world.bundle).batch.to_pylist()
    found = [(row["change"], row["key"] and row["key"]["code"]) for row in rows]
    assert sorted(found) == sorted((change, code) for change, _, code, _ in world.joined[name])


def test_the_terminal_says_whose_rows_they_are(world):
    result = world.ours.run("diff", "orders", "--against", world.bundle)
    theirs = sum(change == "removed" for change, *_ in world.joined["orders"])
    assert result.exit_code == 1
    assert "against orders of payments" in result.stdout
    assert f"{theirs} only theirs, 9 only ours" in result.stdout


@pytest.mark.parametrize(
    ("ours", "theirs", "exit_code", "limits"),
    [
        ("same", "orders", 0, []),
        ("same_as_bare", "bare", 0, []),
        ("orders", "bare", 1, ["NO_SKETCH"]),
        ("huge", "orders", 1, ["SKETCH_PAST_CAPACITY"]),
        ("retyped", "orders", 3, ["TYPES_DIFFER"]),
        ("orders", "loose", 1, ["TYPES_DIFFER"]),
    ],
)
def test_fingerprints_answer_where_a_sketch_cannot(world, ours, theirs, exit_code, limits):
    answer = world.ours.workspace.diff(ours, theirs, against=world.bundle)
    assert (answer.exit_code, codes(answer), answer.batch.num_rows) == (exit_code, limits, 0)
    assert world.ours.run("diff", ours, theirs, "--against", world.bundle).exit_code == exit_code


def test_a_source_that_changed_since_the_scan_is_not_used(world, tmp_path):
    moved = team(tmp_path, "moved", OUR_CONFIG)
    shutil.copytree(world.ours.root, moved.root, dirs_exist_ok=True)
    moved.execute("DELETE FROM bare WHERE id = 3; DELETE FROM sketched WHERE id = 3")
    answer = moved.workspace.diff("bare", "orders", against=world.bundle)
    assert (answer.exit_code, codes(answer), answer.batch.num_rows) == (1, ["SOURCE_NOT_REREAD"], 0)
    rows = moved.workspace.diff("sketched", "orders", against=world.bundle).batch.to_pylist()
    assert sorted((row["change"], row["key"]["id"]) for row in rows) == [
        row[:2] for row in world.joined["sketched"]
    ]


def test_bad_usage(world):
    with pytest.raises(NotFoundError, match="Give their name"):
        world.ours.workspace.diff("same", against=world.bundle)
    with pytest.raises(InvalidInputError, match="--before"):
        world.ours.workspace.diff("orders", before=1, against=world.bundle)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("cells", [1, 2, 3]),
        ("cells", [0] * 73_728),
        ("cells", [None] * 73_728),
        ("key", ["missing"]),
        ("key", []),
        ("types", ["integer"]),
        ("repeated_words", [5]),
        ("row_count", -1),
    ],
)
def test_an_unsound_sketch_is_refused(world, name, value):
    bad = rewrite(world.bundle, "sketches", lambda batch: with_first(batch, name, value))
    with pytest.raises(FormatError, match=r"sketches\.arrow"):
        world.ours.workspace.diff("orders", "by_code", against=bad)
