"""Ctrl-C ends work that would never end by itself."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from pipewhy_arrow.store.store import Store
from tests.pipelines import Pipeline

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it needs a named pipe, and a signal to one process")

ENDLESS = "range(1_000_000_000_000_000)"
COMMAND = "from pipewhy_arrow.__main__ import run; run()"


def interrupted(root, program, *arguments, once):
    """The exit code and the rest of standard error. ``once`` returns when the work has begun."""
    (temporary := root / "tmp").mkdir()
    # A shell's background job starts with the signal ignored.
    program = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{program}"
    with subprocess.Popen(
        [sys.executable, "-c", program, *arguments],
        cwd=root,
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            once(process)
            process.send_signal(signal.SIGINT)
            return process.wait(120), process.stderr.read()
        finally:
            process.kill()


def opening(pipe):
    """A query that reads a named pipe tells the test that it is running."""
    os.mkfifo(pipe)
    return lambda _: pipe.open("w").close()


def endless_query(root):
    begun = f"SELECT count(content) AS n FROM read_blob('{root}/pipe')"
    return f"SELECT sum(hash(range) + n) FROM {ENDLESS}, ({begun})"


@pytest.fixture
def pipeline(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute("CREATE TABLE t AS SELECT 1 AS id")
    pipeline.scan()
    return pipeline


def test_a_scan_of_a_view_that_yields_nothing(pipeline):
    root = pipeline.root
    (root / "pipe").touch()
    pipeline.execute(f"CREATE VIEW endless AS {endless_query(root)}")
    (root / "pipe").unlink()
    assert interrupted(root, COMMAND, "scan", once=opening(root / "pipe")) == (130, "Interrupted.\n")
    assert pipeline.workspace.snapshots().batch.num_rows == 1


def test_a_query_from_python(pipeline):
    root = pipeline.root
    program = f"""
import pipewhy_arrow
try:
    pipewhy_arrow.Workspace().sql({endless_query(root)!r})
except KeyboardInterrupt:
    raise SystemExit(42)"""
    assert interrupted(root, program, once=opening(root / "pipe")) == (42, "")


def test_a_wait_for_the_write_lock(pipeline):
    def waits(process):
        assert process.stderr.readline().startswith("Waiting for another command")

    with closing(sqlite3.connect(Store(pipeline.root).catalog_path)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert interrupted(pipeline.root, COMMAND, "scan", once=waits) == (130, "Interrupted.\n")
    assert not list(pipeline.root.glob(".pipewhy/staging-*"))


def test_a_diff_that_is_stuck_in_a_library(pipeline):
    program = f"""
import threading, pipewhy_arrow
def stuck(*arguments, **options):
    # As in a call that never returns to Python, the signal raises nothing.
    signal.signal(signal.SIGINT, lambda *_: None)
    open("pipe").close()
    threading.Event().wait()
pipewhy_arrow.Workspace.diff = stuck
{COMMAND}"""
    once = opening(pipeline.root / "pipe")
    assert interrupted(pipeline.root, program, "diff", "t", once=once) == (130, "Interrupted.\n")
