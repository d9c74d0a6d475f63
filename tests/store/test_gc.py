"""Retention: what stays, what a dry run says, and what each command says afterwards."""

import hashlib
import re
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import PipeWhyError, Workspace
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.tables.ledger import TEXTS
from pipewhy_arrow.store import garbage
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.store.writer import Writer
from pipewhy_arrow.workspace import gc
from tests.pipelines import RECORDING, Pipeline, roles_of

MODELS = {"mirror": "SELECT id, amount FROM raw", "late": "SELECT sum(amount) AS total FROM side"}
APPEND = '[datasets.raw]\nexpect = "append"\n[datasets.side]\nexpect = "append"\n'


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Twelve scans of a growing table. 2 is labelled, 5 sees a fault, and 8 a change that ``late`` lacks."""
    pipeline = Pipeline(tmp_path_factory.mktemp("history"), RECORDING + APPEND)
    pipeline.execute(
        "CREATE TABLE raw (id INT, amount INT); CREATE TABLE side AS SELECT 1 AS id, 5 AS amount"
    )
    pipeline.write(**MODELS)
    pipeline.build()
    events = {5: "UPDATE raw SET amount = -1 WHERE id = 4", 8: "INSERT INTO side VALUES (2, 6)"}
    for scan in range(1, 13):
        pipeline.execute(
            f"INSERT INTO raw VALUES ({scan}, {scan}); {events.get(scan, '')}; {pipeline.models['mirror']}"
        )
        pipeline.scan("release" if scan == 2 else None)
        if scan in (3, 5, 12):
            pipeline.workspace.why()
    return pipeline


@pytest.fixture
def pipeline(history, tmp_path):
    shutil.copytree(history.root, tmp_path / "shop")
    pipeline = Pipeline(tmp_path / "shop")
    pipeline.models = dict(history.models)
    pipeline.configure(history.config)
    return pipeline


def fates(answer):
    return {
        number: (row["step"], row["reasons"])
        for row in answer.batch.to_pylist()
        if row["first_snapshot"]
        for number in range(row["first_snapshot"], row["last_snapshot"] + 1)
    }


def held(workspace):
    return {row["snapshot"]: row["rows"] for row in workspace.snapshots().batch.to_pylist()}


def notes(answer):
    return {limitation.code: limitation.message for limitation in answer.metadata.limitations}


def on_disk(root):
    return {path: path.read_bytes() for path in (root / ".pipewhy").rglob("*") if path.is_file()}


def size(root):
    return sum(map(len, on_disk(root).values()))


def test_a_dry_run_changes_nothing_and_foretells_the_real_one(pipeline):
    workspace, before = pipeline.workspace, on_disk(pipeline.root)
    foreseen = workspace.gc(keep_last=1, dry_run=True)
    assert on_disk(pipeline.root) == before
    assert "DRY_RUN" in notes(foreseen)

    done = workspace.gc(keep_last=1)
    assert done.batch.to_pylist() == foreseen.batch.to_pylist()
    assert done.metadata.context["bytes_freed"] == sum(map(len, before.values())) - size(pipeline.root) > 0
    assert workspace.snapshots().metadata.context["bytes"] == size(pipeline.root) - len("*\n")
    assert {number: why for number, (step, why) in fates(done).items() if step != "snapshots deleted"} == {
        2: ["labelled"],
        4: ["evidence of incident 1", "the data before an incident"],
        5: ["evidence of incident 1"],
        7: ["an input's change since a table was built"],
        8: ["an input's change since a table was built"],
        11: ["one of the last two"],
        12: ["one of the last two", "keep-last 1"],
    }
    assert list(held(workspace)) == [2, 4, 5, 7, 8, 11, 12]
    assert workspace.verify().exit_code == 0


def test_the_next_why_is_as_it_would_have_been(pipeline, tmp_path):
    pipeline.execute("UPDATE raw SET amount = 4 WHERE id = 4")
    pipeline.build()
    untouched = Workspace(shutil.copytree(pipeline.root, tmp_path / "untouched"))
    pipeline.workspace.gc(keep_last=1, keep_rows=1)
    answers = []
    for workspace in (pipeline.workspace, untouched):
        assert workspace.scan().metadata.context["snapshot"] == 13
        answers.append(workspace.why())
    assert answers[0].batch.to_pylist() == answers[1].batch.to_pylist()
    assert notes(answers[0]) == notes(answers[1])
    roles = roles_of(answers[0].batch.to_pylist())
    assert (roles["raw"], roles["late"]) == ("EXPECTED RESTORED", "EXPECTED DELAYED")


def test_commands_say_what_gc_removed(pipeline, tmp_path):
    workspace = pipeline.workspace
    finished = workspace.snapshots().batch["finished_at"].to_pylist()
    workspace.resolve_incident(1)
    pipeline.scan()
    pipeline.scan()
    workspace.gc(keep_last=1)
    assert list(held(workspace)) == [2, 7, 8, 11, 12, 13, 14]

    for selector in (5, finished[4]):
        with pytest.raises(PipeWhyError, match="`pipewhy gc` removed"):
            workspace.diff("raw", before=selector)
    assert "scans 4 to 5" in notes(workspace.show_incident(1))["SNAPSHOTS_REMOVED"]
    across = workspace.why(after=7)
    assert (across.metadata.context["before_snapshot"], across.metadata.context["consecutive"]) == (2, False)
    assert "scans 3 to 6" in notes(across)["SNAPSHOTS_REMOVED"]
    assert set(across.batch["first_seen_snapshot"].to_pylist()) == {None}
    assert "SNAPSHOTS_REMOVED" in notes(workspace.diff("raw", after=7))
    assert pipeline.query("SELECT count(DISTINCT snapshot) FROM observations") == [(7,)]

    assert "was 5" in notes(workspace.trace("raw", as_of=finished[4]))["SNAPSHOTS_REMOVED"]
    assert "SNAPSHOTS_REMOVED" not in notes(workspace.trace("raw", as_of=finished[6]))

    workspace.report(tmp_path / "why.html")
    lines = (tmp_path / "why.html").read_text().splitlines()
    assert [re.search(r"Scan (\d+)", line)[1] for line in lines if "changed after a gap" in line] == [
        "2",
        "7",
        "11",
    ]
    workspace.export(tmp_path / "bundle")
    workspace.archive_incidents(tmp_path / "archive")
    shutil.rmtree(pipeline.root / ".pipewhy")
    workspace.import_(tmp_path / "archive")
    assert workspace.incidents().batch["first_snapshot"].to_pylist() == [5]
    assert pipeline.scan().metadata.context["snapshot"] == 15


def test_a_cause_that_was_removed_leaves_a_doubt(pipeline):
    """``late`` is rebuilt in 13, for the change in 8. Once nothing needs 8, 13 can no longer be explained."""
    pipeline.configure(pipeline.config + "[replay]\nenabled = false\n")
    pipeline.build()
    for label in ("rebuilt", None, None):
        pipeline.scan(label)
    pipeline.workspace.why()
    pipeline.workspace.gc(keep_last=4)
    answer = pipeline.workspace.why(after=13, record=False)
    assert roles_of(answer.batch.to_pylist()) == {"late": "POSSIBLE_ENTRY_POINT DELAYED"}
    assert "scan 8" in notes(answer)["HISTORY_REMOVED"]


def test_rows_go_while_fingerprints_stay_and_a_rescan_brings_them_back(pipeline):
    workspace = pipeline.workspace
    fingerprints = pipeline.query("SELECT fingerprint FROM observations")
    assert fates(workspace.gc(keep_rows=3))[9] == ("snapshots kept, rows dropped", [])
    assert [number for number, rows in held(workspace).items() if rows == "KEPT"] == [2, 4, 5, 10, 11, 12]
    assert pipeline.query("SELECT fingerprint FROM observations") == fingerprints
    retained = (
        "SELECT retained FROM observations WHERE snapshot = 9 AND level = 'dataset' AND dataset LIKE '%raw'"
    )
    assert pipeline.query(retained) == [("FINGERPRINT",)]
    for answer in (workspace.diff("raw", before=9), workspace.why(before=9)):
        assert "`pipewhy gc` removed" in notes(answer)["ROWS_DROPPED"]
    assert workspace.verify().exit_code == 0

    pipeline.execute("DELETE FROM raw WHERE id > 9")
    pipeline.scan()
    assert pipeline.query(retained) == [("ROWS",)]
    assert len(workspace.diff("raw", before=9, after=12).batch) == 3


def test_partial_scans_keep_each_datasets_last_read(pipeline):
    for _ in range(3):
        pipeline.workspace.scan(select=["side"])
    pipeline.workspace.why()
    assert fates(pipeline.workspace.gc(keep_last=1))[12][1] == ["a dataset's last read"]
    pipeline.execute("DELETE FROM mirror WHERE id = 1")
    pipeline.scan()
    assert pipeline.workspace.why().batch.to_pylist()[0]["rows_removed"] == 1


def test_a_folder_that_loses_a_file_after_gc_has_all_its_rows(tmp_path):
    (tmp_path / "data" / "t").mkdir(parents=True)
    (tmp_path / "pipewhy.toml").write_text('[[sources]]\nuri = "data"\n')
    workspace = Workspace(tmp_path)
    for part in range(5):
        pq.write_table(pa.table({"id": [2 * part, 2 * part + 1]}), tmp_path / f"data/t/part-{part}.parquet")
        workspace.scan()
    workspace.gc(keep_last=1)
    (tmp_path / "data/t/part-1.parquet").unlink()
    workspace.scan()
    assert [row["key"] for row in workspace.diff("t").batch.to_pylist()] == [{"id": 2}, {"id": 3}]
    assert workspace.verify().exit_code == 0


@pytest.fixture
def files(tmp_path):
    """A workspace of two files, scanned once."""
    for name in "ab":
        pq.write_table(pa.table({name: [1]}), tmp_path / f"{name}.parquet")
    (tmp_path / "pipewhy.toml").write_text('[[sources]]\nuri = "a.parquet"\n[[sources]]\nuri = "b.parquet"\n')
    Workspace(tmp_path).scan()
    return Workspace(tmp_path)


def test_an_open_incident_keeps_the_rows_of_its_own_datasets_only(files):
    config = files.root / "pipewhy.toml"
    config.write_text(f'{config.read_text()}[datasets.b]\nexpect = "any"\n{RECORDING}')
    for day in range(2, 7):
        pq.write_table(pa.table({"a": [2]}), files.root / "a.parquet")
        pq.write_table(pa.table({"b": [day]}), files.root / "b.parquet")
        files.scan()
        files.why()
    assert fates(files.gc(keep_last=2))[2] == ("snapshots kept", ["evidence of incident 1"])
    assert fates(files.gc(keep_rows=2))[2] == ("snapshots kept, rows dropped", ["evidence of incident 1"])
    assert [files.diff(name, after=2).metadata.context["method"] for name in "ab"] == ["rows", "fingerprint"]


def test_a_partial_scan_that_the_policy_takes_keeps_what_stands_in_for_it(files):
    files.scan(select=["b"])
    pq.write_table(pa.table({"a": [1, 2]}), files.root / "a.parquet")
    for _ in range(3):
        files.scan()
    assert fates(files.gc(keep_last=4, keep_rows=4))[1][1] == ["a dataset's last read"]
    assert files.why(after=3).batch["rows_added"][0].as_py() == 1


def test_rows_do_not_outlive_a_change_to_retaining_fingerprints(files):
    config = files.root / "pipewhy.toml"
    config.write_text(f'{config.read_text()}[workspace]\nretain = "fingerprint"\n')
    files.scan()
    files.scan()
    files.gc(keep_rows=1)
    with Store(files.root).read() as reader:
        assert not reader.content_keys()
    assert files.verify().exit_code == 0


@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_lost_catalog_does_not_make_garbage_of_every_file(files, harm):
    harm(Store(files.root).catalog_path)
    before = on_disk(files.root)
    with pytest.raises(PipeWhyError, match="lost its catalog"):
        files.gc()
    assert on_disk(files.root) == before


def test_what_is_repaired_while_gc_waits_is_not_dropped(files, monkeypatch):
    store = Store(files.root)
    with store.read() as reader:
        store.files.path(reader.retained_files(min(reader.content_keys()))[0]).write_bytes(b"damaged")
    monkeypatch.setattr(gc, "collect", lambda *given: (files.scan(), garbage.collect(*given))[1])
    files.gc(drop_damaged=True)
    assert held(files) == {1: "KEPT", 2: "KEPT"}


def test_a_cached_read_of_another_release_is_no_damage(files):
    store = Store(files.root)
    with store.staging() as staging, store.write(staging) as writer:
        writer.catalog.execute("UPDATE scan_cache SET entry = ?", [hashlib.sha256(b"[]").digest() + b"[]"])
    assert (files.verify().exit_code, files.scan().exit_code) == (0, 0)


@pytest.mark.parametrize("command", ["export", "archive_incidents", "report"])
def test_no_output_goes_into_the_store(files, command):
    with pytest.raises(PipeWhyError, match="inside the store"):
        getattr(files, command)(files.root / "data" / ".." / ".pipewhy" / "out")


def test_flags_replace_the_config_key_by_key(pipeline):
    def deleted(**flags):
        found = fates(pipeline.workspace.gc(dry_run=True, **flags))
        return [number for number, (step, _) in found.items() if step == "snapshots deleted"]

    assert deleted() == []
    pipeline.configure(f"{pipeline.config}[gc]\nkeep_last = 7\n")
    assert (deleted(), deleted(keep_last=3)) == ([1, 3], [1, 3, 6, 9])
    assert (deleted(keep_within="1d"), deleted(keep_within="1ns")) == ([], [1, 3])


@pytest.mark.parametrize("flag", ["--keep-last=0", "--keep-within=90", "--keep-rows=-1", "--keep-rows=soon"])
def test_a_policy_that_makes_no_sense(tmp_path, flag):
    result = Pipeline(tmp_path).run("gc", flag)
    assert result.exit_code == 2
    assert f"{flag.partition('=')[0]} cannot be" in result.output


def test_retention_is_whole_or_absent(pipeline, monkeypatch):
    before = held(pipeline.workspace)
    with Store(pipeline.root).in_use():
        assert "STORE_IN_USE" in notes(pipeline.workspace.gc(keep_last=1))

    def fail(writer, entries):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(Writer, "remove_snapshots", fail)
    with pytest.raises(PipeWhyError, match="Input/output"):
        pipeline.workspace.gc(keep_last=1, keep_rows=1)
    assert held(pipeline.workspace) == before


def test_dropping_a_damaged_snapshot_makes_the_store_sound(pipeline):
    store = Store(pipeline.root)
    with store.read() as reader:
        store.files.path(reader.snapshot_files()[12][1]).write_bytes(b"damaged")
    with pytest.raises(PipeWhyError, match="damaged"):
        pipeline.workspace.gc(keep_last=1)
    assert fates(pipeline.workspace.gc(drop_damaged=True)) == {12: ("snapshots deleted", ["damaged"])}
    assert pipeline.workspace.verify().exit_code == 0
    assert pipeline.scan().metadata.context["snapshot"] == 13
    assert pipeline.workspace.why().metadata.context["before_snapshot"] == 11


def test_the_ledger_stays_in_few_files(tmp_path):
    store, names = Store(tmp_path), [f"name {number}" for number in range(20)]
    for name in names:
        with store.staging() as staging, store.write(staging) as writer:
            draft = Draft(writer.ledger())
            draft.intern([name])
            writer.add_ledger(draft, 0)
    with store.read() as reader:
        ledger = reader.ledger()
    assert (ledger.position, ledger.table(TEXTS)["text"].to_pylist()) == (20, names)
    assert ledger.as_of(7).table(TEXTS)["text"].to_pylist() == names[:7]
    assert len(list(store.files.folder.iterdir())) <= 6
