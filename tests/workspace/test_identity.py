import shlex
from datetime import UTC, datetime

import pytest

from pipewhy_arrow.history.ledger import edit_ledger, read_ledger
from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.payload import Reference
from tests.pipelines import Pipeline, rows_of, scanned_shop, shop
from tests.record_model.identity import produce

FAULT = "UPDATE {} SET {} = 999 WHERE id = 4"


@pytest.fixture
def pipeline(tmp_path):
    return scanned_shop(tmp_path)


def rename_raw(pipeline):
    pipeline.execute("ALTER TABLE raw RENAME TO landed")
    pipeline.write(staged="CREATE OR REPLACE VIEW staged AS SELECT id, shop, amount FROM landed")
    pipeline.build()


def resolved(pipeline, *arguments):
    return rows_of(pipeline.run("lineage", "resolve", *arguments, "--format", "json"))


def declare_around_scan(pipeline, when, old, new):
    if when == "after":
        pipeline.scan()
    assert pipeline.run("lineage", "rename", old, new).exit_code == 0
    if when == "before":
        pipeline.scan()


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_renamed_table_is_compared_with_its_past(pipeline, when):
    earlier = datetime.now(UTC)
    pipeline.execute(FAULT.format("raw", "amount"))
    rename_raw(pipeline)
    declare_around_scan(pipeline, when, "raw", "landed")
    rows = {row["short_name"]: row for row in pipeline.workspace.why().batch.to_pylist()}
    assert "raw" not in rows
    assert [rows["landed"][name] for name in ("role", "columns", "rows_modified")] == [
        "ENTRY_POINT",
        ["amount"],
        1,
    ]
    assert rows["totals"]["role"] == "DOWNSTREAM"
    assert pipeline.workspace.diff("landed").batch.num_rows == 1
    assert [(r["name"], r["also_named"]) for r in resolved(pipeline, "raw")] == [
        ("shop.main.landed", ["shop.main.raw"])
    ]
    for as_of, name in ((earlier, "shop.main.raw"), (None, "shop.main.landed")):
        traced = pipeline.workspace.trace("totals", up=True, as_of=as_of).batch
        assert traced["dataset"].to_pylist() == ["shop.main.staged", name]
    pipeline.scan()
    assert pipeline.roles() == {}


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_renamed_column_is_compared_with_its_past(tmp_path, when):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE raw AS SELECT range AS id, range * 10 AS amount FROM range(9)")
    pipeline.scan()
    pipeline.execute("ALTER TABLE raw RENAME amount TO cents;" + FAULT.format("raw", "cents"))
    declare_around_scan(pipeline, when, "raw.amount", "cents")
    (row,) = pipeline.workspace.why().batch.to_pylist()
    assert (row["columns"], row["rows_modified"]) == (["cents"], 1)
    assert "SCHEMA_CHANGED" not in row["explanations"]


@pytest.mark.parametrize("change", ["RENAME TO landed", "RENAME amount TO cents"])
def test_an_undeclared_rename_is_only_suggested(tmp_path, change):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE raw AS SELECT range AS id, range * 10 AS amount FROM range(9)")
    pipeline.scan()
    pipeline.execute(f"ALTER TABLE raw {change}")
    pipeline.scan()
    answer = pipeline.workspace.why()
    (hint,) = (note.message for note in answer.metadata.limitations if note.code == "POSSIBLE_RENAME")
    assert answer.exit_code == 1
    assert pipeline.run(*shlex.split(hint.split(": pipewhy ")[1])).exit_code == 0
    assert pipeline.run("why").exit_code == 0
    assert pipeline.run("lineage", "unstitch", 0).exit_code == 0
    assert pipeline.run("why").exit_code == 1


def test_a_rename_that_has_not_happened_yet_changes_nothing(pipeline):
    pipeline.workspace.lineage_rename("raw", "landed")
    pipeline.execute(FAULT.format("raw", "amount"))
    pipeline.scan()
    assert pipeline.roles()["raw"] == "ENTRY_POINT SOURCE_CHANGED"


def test_a_table_renamed_back_and_one_left_behind(pipeline):
    pipeline.execute("CREATE TABLE tallies AS FROM counts")
    pipeline.write(counts="", tallies="SELECT count(*) AS n FROM staged")
    declare_around_scan(pipeline, "after", "counts", "tallies")
    assert pipeline.roles() == {"tallies": "EXPECTED HARMLESS_EDIT"}
    pipeline.execute("DROP TABLE counts")
    pipeline.scan()
    pipeline.workspace.why()
    pipeline.execute("ALTER TABLE tallies RENAME TO counts")
    pipeline.write(tallies="", counts="SELECT count(*) AS n FROM staged")
    declare_around_scan(pipeline, "before", "tallies", "counts")
    assert pipeline.roles() == {"counts": "EXPECTED HARMLESS_EDIT"}


def test_a_name_from_before_any_scan_joins_its_table_once_that_is_unambiguous(tmp_path):
    pipeline = shop(tmp_path)
    pipeline.execute("CREATE SCHEMA old; CREATE TABLE old.counts AS FROM counts")
    with edit_ledger(tmp_path) as edit:
        resolve_references(
            edit.ledger, [Reference("RAW"), Reference("counts"), Reference("totals", namespace="x")], 0
        )
    pipeline.scan()
    pipeline.scan()
    joined = """SELECT a.name AS named, b.name FROM stitches s
        JOIN nodes a USING (artifact_id) JOIN nodes b ON b.artifact_id = canonical_id"""
    assert pipeline.query(joined) == [("RAW", "shop.main.raw")]
    pipeline.workspace.lineage_unstitch(0)
    pipeline.execute("DROP TABLE old.counts")
    pipeline.scan()
    assert sorted(pipeline.query(joined)) == [("RAW", "shop.main.raw"), ("counts", "shop.main.counts")]


def test_a_mixed_case_table_is_one_node_where_the_dialect_says_so(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute('CREATE TABLE "Raw" AS SELECT 1 AS id')
    pipeline.write(copied="SELECT id FROM raw")
    pipeline.build()
    pipeline.scan()
    assert resolved(pipeline) == []
    with (tmp_path / "pipewhy.toml").open("a") as config:
        config.write('dialect = "postgres"\n')
    pipeline.scan()
    assert [(r["name"], r["cause"], r["candidates"]) for r in resolved(pipeline)] == [
        ("raw", "CASE_DIFFERS", ["shop.main.Raw"])
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("stitch raw totals", "impossibility rule"),
        ("stitch raw totals.total", "typing rule"),
        ("stitch raw totals --relation twin", "vocabulary rule"),
        ("alias raw totals", "uniqueness rule"),
        ("rename raw raw", "identity rule"),
        ("rename rwa landed", "Nothing is named"),
        ("unstitch 3", "no stitch 3"),
        ("describe raw --field-id 1", "typing rule"),
        ("describe raw --member totals", "cardinality rule"),
    ],
)
def test_refusals_name_their_rule_and_add_nothing(pipeline, arguments, message):
    position = read_ledger(pipeline.root).ledger.position
    result = pipeline.run("lineage", *arguments.split())
    assert (result.exit_code, read_ledger(pipeline.root).ledger.position) == (2, position)
    assert message in result.stderr


def test_aliases_and_master_ids_select_their_node(pipeline):
    produce(pipeline)
    found = [
        resolved(pipeline, *name.split())[0]
        for name in ("catalog:17", "landing/raw --namespace s3://lake", "raw")
    ]
    assert [(row["name"], row["rule"]) for row in found] == [
        ("shop.main.raw", rule) for rule in ("MASTER_ID", "ALIAS", "NAME_ENDING")
    ]
    assert pipeline.query("SELECT master_id FROM nodes WHERE name = 'shop.main.raw'") == [("catalog:17",)]
    assert resolved(pipeline, "raw.nothing")[0]["cause"] == "NO_SUCH_COLUMN"
