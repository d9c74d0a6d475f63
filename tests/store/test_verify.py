"""What ``verify`` finds, and what it leaves alone."""

import os
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.schema.declare import IDS, U64
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES
from pipewhy_arrow.store import damaged, garbage
from pipewhy_arrow.store.inventory import uses
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.store.verify.tables import target_of
from tests.pipelines import pipewhy
from tests.store.damage import ask, build, copy_of, delete, files_of, flip, truncate, write

CATALOG = ".pipewhy/catalog.sqlite"
AFFECTS = {
    "first scan": ("SNAPSHOT", [1], "Scan 1."),
    "last scan": ("SNAPSHOT", [3], "Scan 3."),
    "ledger": ("LEDGER", [], "The ledger"),
    "rows": ("ROWS", [3], "The rows of raw in scan 3."),
    "sketch": ("SKETCH", [3], "The sketch of events in scan 3."),
    "result": ("RESULT", [], "The latest result"),
    "incidents": ("INCIDENTS", [], "The incidents"),
    "registry": ("INCIDENTS", [], "The incidents"),
    "import": ("IMPORT", [], "The imported bundle"),
    "cache": ("CACHE", [], "No answer"),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return build(tmp_path_factory.mktemp("sound"))


@pytest.fixture
def root(sound, tmp_path):
    return copy_of(sound, tmp_path)


def faults(root):
    answer = Workspace(root).verify()
    assert answer.exit_code == min(answer.batch.num_rows, 1)
    return answer.batch.to_pylist()


def execute(root, statement):
    with closing(sqlite3.connect(root / CATALOG, isolation_level=None)) as catalog:
        catalog.execute(statement)


def test_a_sound_store_is_read_and_not_changed(root):
    (root / ".pipewhy/files" / f"{'0' * 64}.arrow").write_text("of a scan that was killed")
    (root / ".pipewhy/staging-dead").mkdir()
    paths = [root / ".pipewhy", *(root / ".pipewhy").rglob("*")]
    before = [path.stat().st_mtime_ns for path in paths]
    for path in paths:
        path.chmod(0o555)
    result = pipewhy(root, "verify")
    for path in paths:
        path.chmod(0o755)
    assert (result.exit_code, result.stdout.startswith("The store is sound.")) == (0, True)
    assert "3 scans" in result.stdout
    assert [path.stat().st_mtime_ns for path in paths] == before


def test_no_store_is_no_damage(tmp_path):
    (tmp_path / "pipewhy.toml").touch()
    assert pipewhy(tmp_path, "verify").stdout.startswith("The store is empty")
    assert os.listdir(tmp_path) == ["pipewhy.toml"]  # noqa: PTH208


@pytest.mark.parametrize(("harm", "problem"), [(flip, "changed"), (truncate, "100 of"), (delete, "missing")])
def test_each_damaged_file_has_one_row(root, harm, problem):
    files = files_of(root)
    for name in files.keys() - {"ledger", "last scan"}:
        harm(root / files[name])
    found = {row["file"]: row for row in faults(root)}
    assert len(found) == len(files) - 2
    for name in ("ledger", "last scan"):
        harm(root / files[name])
    # Without those two, the holder of some rows is not known.
    found = {row["file"]: row for row in faults(root)} | found
    assert len(found) == len(files)
    for name, (part, snapshots, affects) in AFFECTS.items():
        row = found[files[name].as_posix()]
        assert (row["parts"], row["snapshots"]) == ([part], snapshots)
        assert row["affects"].startswith(affects) and problem in row["problem"]


@pytest.mark.parametrize("harm", [lambda path: flip(path, 0), truncate, delete])
def test_a_catalog_that_does_not_open_is_damage(root, harm):
    harm(root / CATALOG)
    assert [(row["file"], row["parts"]) for row in faults(root)] == [(CATALOG, ["CATALOG"])]
    assert "is damaged: 1 problem" in pipewhy(root, "verify").stdout


def test_a_newer_format_is_not_damage(root):
    execute(root, "PRAGMA user_version = 1000")
    assert pipewhy(root, "verify").exit_code == 2


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("PRAGMA user_version = 0", "format version"),
        ("DELETE FROM files WHERE digest = (SELECT datasets FROM snapshots)", "broken reference"),
        ("UPDATE files SET bytes = 1 WHERE digest = (SELECT datasets FROM snapshots)", "as the size of"),
        ("UPDATE snapshots SET label = 'other' WHERE number = 2", "entry for scan 2"),
        ("UPDATE snapshots SET datasets = observations WHERE number = 2", "no table of snapshot_datasets"),
        ("UPDATE snapshots SET observations = (SELECT observations FROM snapshots)", "It is of scan 1"),
        ("UPDATE parse_cache SET value = '{}'", "cached result"),
        ("DELETE FROM retained_rows WHERE content_key GLOB 'sketch*'", "the sketch that scan"),
        ("DELETE FROM ledger_segments", "needs position"),
        ("DELETE FROM ledger_segments WHERE kind = 'ledger_texts'", "of ledger_texts, which has 0"),
        ("DELETE FROM live_tables WHERE owner = 'result' AND kind = 'checks'", "a table checks"),
        ("UPDATE registries SET policy = '1 utc'", "another ID or policy"),
        ("DELETE FROM registries", "registry_id"),
    ],
)
def test_a_wrong_catalog_row(root, statement, problem):
    execute(root, statement)
    assert any(problem in row["problem"] for row in faults(root))


@pytest.mark.parametrize(
    ("owner", "kind", "column", "problem"),
    [
        ("result", "findings", "artifact_id", "of ledger_nodes"),
        ("result", "candidates", "comparison_index", "of comparison"),
        ("incidents", "incident_episodes", "episode_id", "its registry lacks"),
        ("incidents", "incident_episodes", "incident_id", "the log lacks"),
        ("incidents", "incident_events", "snapshot", "the store lacks"),
        ("registry", "registry_episodes", "group_key_id", "does not replay"),
        ("import", "observations", "artifact_id", "its import lacks"),
    ],
)
def test_a_table_that_was_written_wrong(root, owner, kind, column, problem):
    store = Store(root)
    with store.staging() as staging, store.write(staging) as writer:
        owner = {"registry": min(writer.registries().values()), "import": writer.imported()[0]}.get(
            owner, owner
        )
        table = writer.live_tables(owner)[kind]
        field = table.schema.field(column)
        wrong = pa.array([999] * len(table), field.type)
        writer.update_named(
            owner, {kind: table.set_column(table.schema.get_field_index(column), field, wrong)}
        )
    (row,) = faults(root)
    assert problem in row["problem"]


@pytest.mark.parametrize(
    ("kind", "column"), [("ledger_column_mappings", "input_column_id"), ("ledger_documents", "producer_id")]
)
def test_a_document_that_does_not_match_its_digest(root, kind, column):
    store = Store(root)
    with store.staging() as staging, store.write(staging) as writer:
        segment = next(use for use in uses(writer) if use.kind == kind)
        table = writer.files.read_batch(segment.digest)
        field = table.schema.field(column)
        wrong = table.set_column(table.schema.get_field_index(column), field, pa.array([0] * len(table), U64))
        statement = "UPDATE ledger_segments SET digest = ? WHERE digest = ?"
        writer.catalog.execute(statement, [writer._put(wrong), segment.digest])
    (row,) = faults(root)
    assert row["parts"] == ["LEDGER"]
    assert "column-mapping-specification:" in row["problem"] and "does not match" in row["problem"]


def test_redacted_text_is_no_damage_and_its_digests_are_not_vouched_for(root):
    workspace = Workspace(root)
    assert not workspace.verify().metadata.limitations
    workspace.lineage_dispose("raw.amount", mode="redact", reason="personal", role="steward")
    for _ in ("before gc", "after gc"):
        answer = workspace.verify()
        assert answer.exit_code == 0
        assert [limitation.code for limitation in answer.metadata.limitations] == ["DIGESTS_UNCHECKED"]
        workspace.gc()


def test_every_reference_of_the_ledger_is_followed():
    unfollowed = [
        f"{spec.kind}.{column.name}"
        for spec in LEDGER_TABLES
        for column in spec.columns[1:]
        if column.type in (U64, IDS) and column.name.endswith(("_id", "_ids")) and not target_of(spec, column)
    ]
    assert unfollowed == ["ledger_relays.sender_assertion_id"]  # That is a row of another team's ledger.


def test_writers_go_on_and_what_they_release_is_no_damage(root, monkeypatch):
    workspace, check = Workspace(root), damaged.is_sound
    result, steps = files_of(root)["result"], [workspace.gc, workspace.why, workspace.scan]
    write(root, "raw", id=[1], amount=[5])

    def interrupted(files, digest):
        while digest == result.stem and steps:
            steps.pop()()
        return check(files, digest)

    monkeypatch.setattr(damaged, "is_sound", interrupted)
    monkeypatch.setattr(garbage, "WAIT_SECONDS", 0.1)
    assert faults(root) == [] == steps


def test_what_gc_removed_is_no_damage(root):
    for amount in (40, 50, 60):
        write(root, "raw", id=[1, 2], amount=[1, amount])
        write(root, "totals", total=[1 + amount])
        Workspace(root).scan()
    Workspace(root).why()
    # Until the next scan, `why` would give the same answer, and so needs those scans.
    Workspace(root).scan()
    Workspace(root).why()
    for incident in ask(root, "incidents")[1]:
        pipewhy(root, "incidents", "resolve", incident["incident_id"])
    Workspace(root).gc(keep_last=2, keep_rows="1")
    assert 4 not in [row["snapshot"] for row in ask(root, "snapshots")[1]]
    assert faults(root) == []
    assert "gc` removed scans 4 to 5" in ask(root, "diff", "raw", "--before", "3")[2]
