"""Run a function in a child process whose memory and CPU time are capped."""

import multiprocessing
import os
import sys
import traceback

import pytest

resource = pytest.importorskip("resource", reason="this platform has no resource limits")

THOROUGH = os.environ.get("HYPOTHESIS_PROFILE") == "thorough"

# Allocators and threads reserve much that they never touch, so the memory in use is checked as well.
RESERVED = 3 << 30
IN_USE = 800 << 20

# The test process has DuckDB's and Arrow's threads, which a fork would lose. The fork server has none.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("pytest", "pyarrow.parquet", "pandas", "prov.model", "rdflib", "sqlglot.dialects.duckdb"),
        *(f"pipewhy_arrow.importers.{name}" for name in ("arrow", "dbt", "openlineage", "prov", "sql")),
        *(f"pipewhy_arrow.workspace.{name}" for name in ("lineage.assertions", "scan", "why")),
        *("pipewhy_arrow.cli.main", "pipewhy_arrow.report.render", "pipewhy_arrow.workspace.import_"),
    ]
)


def capped(function, *arguments, seconds=10):
    """What it returns. The test fails if it raises, dies, or takes too much of either."""
    ours, theirs = _CONTEXT.Pipe(duplex=False)
    child = _CONTEXT.Process(target=_run, args=(theirs, seconds, function, arguments))
    child.start()
    theirs.close()
    try:
        assert ours.poll(30 * seconds), "it is waiting for something"
        result, failure, peak = ours.recv()
    except EOFError:
        child.join()
        pytest.fail(f"{function.__name__}{arguments} died with the status {child.exitcode}")
    finally:
        child.kill()
        child.join()
    assert failure is None, failure
    assert peak < IN_USE
    return result


def _run(pipe, seconds, function, arguments):
    for kind, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_DATA, RESERVED),
        (resource.RLIMIT_CPU, seconds),
    ):
        resource.setrlimit(kind, (most, most))
    try:
        outcome = function(*arguments), None
    except Exception:
        outcome = None, traceback.format_exc()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    pipe.send((*outcome, peak if sys.platform == "darwin" else peak << 10))
