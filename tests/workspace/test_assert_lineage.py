import json
from datetime import UTC, datetime

import duckdb
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.history.ledger import edit_ledger, read_ledger
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.states import transition
from pipewhy_arrow.schema.codes import AssertionState
from pipewhy_arrow.schema.errors import PipeWhyError, RuleError
from pipewhy_arrow.schema.tables.records import DOCUMENTS
from tests.pipelines import rows_of, scanned_shop
from tests.record_model.assertions import STATEMENTS, produce
from tests.record_model.documents import is_intact

THREE = STATEMENTS.with_name("three.csv")


@pytest.fixture
def scanned(tmp_path):
    return scanned_shop(tmp_path)


def ledger(pipeline):
    return read_ledger(pipeline.root).ledger


def upstream(pipeline, node):
    rows = pipeline.workspace.trace(node, up=True).batch.to_pylist()
    return {row["dataset"].split(".")[-1] for row in rows}


def test_a_manual_edge_explains_a_change_and_outlasts_scans(scanned):
    scanned.execute("CREATE TABLE sheet AS SELECT sum(total) AS total FROM totals")
    assert scanned.run("lineage", "assert", "totals", "sheet").exit_code == 0
    scanned.scan()
    scanned.execute("UPDATE raw SET amount = 7 WHERE id = 1")
    scanned.build()
    scanned.execute("UPDATE sheet SET total = (SELECT sum(total) FROM totals)")
    scanned.scan()
    assert scanned.roles()["sheet"] == "DOWNSTREAM UPSTREAM_CHANGED"
    query = "SELECT method, producer, state, event_at FROM assertions WHERE origin = 'manual'"
    assert scanned.query(query) == [("MANUAL", "pipewhy", "ASSERTED", None)]


def test_a_column_edge_joins_its_tables_and_unsettles_the_parsed_columns(scanned):
    scanned.workspace.lineage_assert("counts.n", "totals.total")
    scanned.scan()
    assert "counts" in upstream(scanned, "totals")
    opened = read_ledger(scanned.root)
    assert not opened.scanned.records[opened.directory().one("totals")].columns_resolved


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_file_is_taken_as_written_and_only_once(scanned, suffix):
    path = scanned.root / f"stated.{suffix}"
    duckdb.sql(f"COPY (FROM read_csv('{THREE}', all_varchar = true)) TO '{path}'")
    ids = scanned.workspace.lineage_assert(file=path).batch["assertion_id"].to_pylist()
    before = ledger(scanned)
    assert details(before, ids).select(["source_version", "agents", "confidence"]).to_pydict() == {
        "source_version": ["1.10", "007", None],
        "agents": [["steward", "loader"], ["équipe"], []],
        "confidence": ["HIGH", "LOW", "MEDIUM"],
    }
    again = scanned.workspace.lineage_assert(file=THREE).batch
    assert (again["assertion_id"].to_pylist(), set(again["verdict"].to_pylist())) == (ids, {"ALREADY_KNOWN"})
    assert ledger(scanned).position == before.position


def test_refused_rows_name_their_rule_and_leave_nothing_behind(scanned):
    cases = [
        (None, {}),
        ("timestamp", {"event_at": "2026-01-01T10:00:00"}),
        ("producer", {"producer": "nobody"}),
        ("vocabulary", {"confidence": "total"}),
        ("vocabulary", {"roles": ["lookup", "boss"]}),
        ("event-order", {"valid_from": "2026-01-02T00:00:00Z", "valid_to": "2026-01-01T00:00:00Z"}),
        ("cardinality", {"source": " "}),
        ("typing", {"relation": "transform"}),
        ("typing", {"target_column": "x"}),
        ("typing", {"source_sequence": -1}),
    ]
    rows = [{"source": "raw", "target": f"new{at}", **fields} for at, (_, fields) in enumerate(cases)]
    path = scanned.root / "rows.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    result = scanned.run("lineage", "assert", "--file", path, "--format", "json")
    assert (result.exit_code, [row["rule"] for row in rows_of(result)]) == (1, [rule for rule, _ in cases])
    assert scanned.query("SELECT text FROM texts WHERE text LIKE 'new%'") == [("new0",)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "source,targt\na,b\n", "Did you mean target"),
        ("a.csv", "source\na\n", "has no target"),
        ("a.jsonl", '{"source": "a", "target": "b"}\n[1]', "Line 2"),
        ("a.jsonl", '{"source": {}, "target": "b"}', "not plain text"),
        ("a.parquet", "text", "Cannot read"),
        ("a.xlsx", "", "not a file of statements"),
    ],
)
def test_a_broken_file_is_refused_whole(tmp_path, name, content, message):
    (tmp_path / "pipewhy.toml").write_text("")
    (tmp_path / name).write_text(content)
    with pytest.raises(PipeWhyError, match=message):
        Workspace(tmp_path).lineage_assert(file=tmp_path / name)


def test_every_element_is_read_back_and_carried_into_a_correction(scanned):
    produce(scanned)
    old, new = details(ledger(scanned)).to_pylist()[-2:]
    for name, value in json.loads(STATEMENTS.read_text()).items():
        if isinstance(old.get(name), datetime):
            assert old[name] == datetime.fromisoformat(value).astimezone(UTC)
        elif name not in ("source", "target"):
            assert (
                str(old[name]).lower()
                == str(("no", "yes")[value] if isinstance(value, bool) else value).lower()
            )
    assert (old["state"], new["supersedes_id"], new["confidence"]) == (
        "SUPERSEDED",
        old["assertion_id"],
        "HIGH",
    )
    assert (new["run"], new["source_version"], new["method"]) == ("run-17", "007", "MANUAL")


def test_corrections_survive_the_next_scan(scanned):
    workspace = scanned.workspace
    workspace.lineage_retract(edge=("staged", "counts"), reason="Not so")
    query = "SELECT assertion_id FROM assertions WHERE target_column = 'total' AND mode = 'DIRECT'"
    ((wrong,),) = scanned.query(query)
    workspace.lineage_supersede(wrong, "staged.id", "totals.total", reason="Wrong column", agent="steward")
    scanned.scan()
    position = ledger(scanned).position
    scanned.scan()
    assert ledger(scanned).position == position
    assert upstream(scanned, "counts") == set()
    assert scanned.query(query.replace("assertion_id", "source_column, state")) == [
        ("amount", "SUPERSEDED"),
        ("id", "ASSERTED"),
    ]
    with pytest.raises(RuleError, match="already superseded"):
        workspace.lineage_retract(wrong, reason="Again")


def test_only_a_person_brings_back_what_was_retracted_and_nobody_a_tombstone(scanned):
    workspace = scanned.workspace
    first, second, _ = workspace.lineage_assert(file=THREE).batch["assertion_id"].to_pylist()
    workspace.lineage_retract(first, reason="No")
    with edit_ledger(scanned.root) as opened:
        transition(opened.ledger, [second], AssertionState.TOMBSTONED, "steward", "Erased")
    assert workspace.lineage_assert(file=THREE).batch["rule"].to_pylist() == ["correction", "tombstone", None]
    assert workspace.lineage_assert("totals", "board_sheet").batch["verdict"].to_pylist() == ["ADDED"]
    for command in (["supersede", second, "--confidence", "low"], ["retract", second]):
        result = scanned.run("lineage", *command, "--reason", "Late")
        assert (result.exit_code, "tombstone rule" in result.stderr) == (2, True)


def test_a_scan_says_what_it_knows_and_documents_new_logic_once(scanned):
    query = """SELECT target_column, subtype, method, plan IS NOT NULL, run FROM assertions
        WHERE target_name LIKE '%totals' AND level = 'column' AND mode = 'DIRECT' ORDER BY 1"""
    assert scanned.query(query) == [
        ("shop", "IDENTITY", "PARSED", True, None),
        ("total", "AGGREGATION", "PARSED", True, None),
    ]
    first = ledger(scanned).table(DOCUMENTS).num_rows
    scanned.write(totals="SELECT shop, max(amount) AS total FROM staged GROUP BY shop")
    scanned.scan()
    scanned.scan()
    now = ledger(scanned)
    documents = now.read(DOCUMENTS).to_pylist()
    assert [(row["kind"], row["sequence"], row["supersedes_id"] is None) for row in documents[first:]] == [
        ("processing-context-manifest", 2, True),
        ("column-mapping-specification", 2, False),
    ]
    assert all(is_intact(now, row["document_id"]) for row in documents)
