"""Several commands on one store at once."""

import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.store import catalog as waiting
from pipewhy_arrow.store import garbage
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace import sql
from tests.pipelines import RECORDING
from tests.server.test_serve import event, post, running

# Each process says that it is ready, and starts when its input is closed.
_PROGRAM = """
import sys
from pipewhy_arrow import Workspace
from pipewhy_arrow.__main__ import _WithoutPandas
sys.meta_path.insert(0, _WithoutPandas())
workspace = Workspace(sys.argv[1])
workspace.snapshots()
print(flush=True)
sys.stdin.read()
exec(sys.argv[2])
"""
SCAN = "for _ in range(3): print(workspace.scan().metadata.context['snapshot'])"
WHY = "workspace.why(before='old', after='new')"
COLLECT = "for _ in range(3): workspace.gc(keep_rows=1)"
READ = '''
for _ in range(2):
    sizes = workspace.sql("""
        SELECT DISTINCT count(observation_id) AS n FROM snapshots LEFT JOIN observations USING (snapshot)
        GROUP BY snapshot""")
    assert sizes.batch["n"].to_pylist() == [3]
    workspace.sql("FROM findings")
    assert workspace.diff("t", before="old", after="new").batch.num_rows == 1
    workspace.why(record=False)
    workspace.export(sys.argv[1] + "/bundle")
'''


def change(root, value):
    pq.write_table(pa.table({"id": [1, 2], "amount": [5, value]}), root / "t.parquet")


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "pipewhy.toml").write_text(f'{RECORDING}[[sources]]\nuri = "t.parquet"')
    for value, label in enumerate(["old", "new"]):
        change(tmp_path, value)
        Workspace(tmp_path).scan(label)
    return Workspace(tmp_path)


def column(workspace, query):
    return workspace.sql(query).batch.column(0).to_pylist()


def test_scans_a_server_readers_and_gc_at_once(workspace):
    root, acknowledged, ended = workspace.root, set(), threading.Event()

    def produce(port):
        for number in count():
            assert post(port, event(f"t{number}"), {})[0] == 200
            acknowledged.add(f"t{number}")
            if ended.wait(0.5):
                return

    with ExitStack() as stack:
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes = []
        for work in [SCAN] * 4 + [f"{WHY}\n{COLLECT}", f"{WHY}\n{READ}"]:
            process = subprocess.Popen([sys.executable, "-c", _PROGRAM, root, work], text=True, **pipes)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        _, port = stack.enter_context(running(root))
        assert [process.stdout.readline() for process in processes] == ["\n"] * 6
        producer = stack.enter_context(ThreadPoolExecutor(1)).submit(produce, port)
        stack.callback(ended.set)
        for process in processes:
            process.stdin.close()
        for process in processes:
            said = process.stderr.read()
            assert process.wait() == 0, said
        printed = [process.stdout.read().split() for process in processes]
        ended.set()
        producer.result()

    assert sorted(int(number) for numbers in printed[:4] for number in numbers) == list(range(3, 15))
    assert column(workspace, "SELECT snapshot FROM snapshots ORDER BY 1") == list(range(1, 15))
    assert acknowledged <= set(column(workspace, "SELECT target_name FROM assertions"))
    assert column(workspace, "SELECT incident_id FROM incidents") == [1]
    assert len(column(workspace, "FROM incident_events")) == 1
    assert workspace.verify().exit_code == 0


@pytest.mark.parametrize(
    ("held", "command"),
    [
        ("BEGIN IMMEDIATE", "scan"),
        ("BEGIN; SELECT * FROM files", "scan"),
        ("BEGIN; SELECT * FROM files", "gc"),
        ("BEGIN EXCLUSIVE", "snapshots"),
    ],
)
def test_a_command_says_that_it_waits_and_then_goes_on(workspace, monkeypatch, held, command):
    with closing(sqlite3.connect(Store(workspace.root).catalog_path, isolation_level=None)) as other:
        notices = []
        monkeypatch.setattr(waiting, "NOTICE_SECONDS", 0)
        monkeypatch.setattr(waiting._LOG, "warning", lambda text: (notices.append(text), other.rollback()))
        other.executescript(held)
        assert getattr(workspace, command)().exit_code == 0
    assert len(notices) == 1 and notices[0].startswith("Waiting for another command")


def test_a_long_read_holds_no_writer_up_and_loses_no_file(workspace, monkeypatch):
    workspace.why()
    monkeypatch.setattr(waiting._LOG, "warning", pytest.fail)
    monkeypatch.setattr(garbage, "WAIT_SECONDS", 0.1)
    store = Store(workspace.root)

    def replace_the_result():
        change(workspace.root, 7)
        workspace.scan()
        workspace.why()
        return workspace.gc(keep_rows=1)

    with ThreadPoolExecutor(1) as pool, store.read_at_length() as reader:
        collected = pool.submit(replace_the_result).result()
        assert "STORE_IN_USE" in [limitation.code for limitation in collected.limitations]
        assert (collected.exit_code, len(reader.entries())) == (3, 2)
        paths = [store.files.path(digest) for digest in reader.latest_result().digests.values()]
        assert all(path.exists() for path in paths)
    workspace.gc()
    assert not all(path.exists() for path in paths)


def test_gc_waits_for_a_reader_to_end(workspace, monkeypatch):
    is_waiting = threading.Event()
    monkeypatch.setattr(waiting, "NOTICE_SECONDS", 0)
    monkeypatch.setattr(waiting._LOG, "warning", lambda text: is_waiting.set())
    with ThreadPoolExecutor(1) as pool, Store(workspace.root).in_use():
        collecting = pool.submit(workspace.gc)
        assert is_waiting.wait(30)
    assert (collecting.result().exit_code, list(collecting.result().limitations)) == (0, [])


def test_a_scan_that_was_overtaken_is_not_taken_for_the_later_data(workspace):
    def overtake(progress):
        if progress.rows and not overtaken:
            change(workspace.root, 7)
            overtaken.append(workspace.scan())

    overtaken = []
    workspace.scan(on_progress=overtake)
    for answer in (workspace.why(), workspace.diff("t")):
        assert "SCANS_OVERLAP" in [limitation.code for limitation in answer.limitations]
    assert "SCANS_OVERLAP" not in [limitation.code for limitation in workspace.why(after=3).limitations]


def test_a_gc_that_is_not_alone_keeps_no_command_from_starting(workspace, monkeypatch):
    monkeypatch.setattr(waiting._LOG, "warning", pytest.fail)
    store = Store(workspace.root)
    with store.in_use(), store.alone() as alone:
        assert not alone
        assert workspace.scan().exit_code == 0


def test_a_query_keeps_the_result_that_a_later_why_replaces(workspace, monkeypatch):
    workspace.why()
    change(workspace.root, 7)
    workspace.scan()
    run = sql._run

    def after_another_why(*arguments):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(workspace.why).result()
        return run(*arguments)

    monkeypatch.setattr(sql, "_run", after_another_why)
    assert set(column(workspace, "SELECT after_snapshot FROM comparison")) == {2}


def test_a_command_alone_deletes_what_it_replaced(workspace):
    workspace.why()
    with Store(workspace.root).read() as reader:
        paths = [reader.files.path(digest) for digest in reader.latest_result().digests.values()]
    change(workspace.root, 7)
    workspace.scan()
    workspace.why()
    assert not all(path.exists() for path in paths)
