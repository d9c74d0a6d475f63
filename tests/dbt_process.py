"""Real dbt in one process of its own, since starting it takes ten times as long as a small build."""

import gc
import io
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, contextmanager, redirect_stdout


@contextmanager
def dbt_process():
    """Yields ``dbt(folder, *arguments, succeeds=True)``, which runs one command."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, initializer=gc.set_threshold, initargs=(200_000,)) as pool:

        def dbt(folder, *arguments, succeeds=True):
            success, output = pool.submit(_invoke, os.fspath(folder), arguments).result()
            assert success == succeeds, output

        yield dbt


def _invoke(folder, arguments):
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager
    from dbt.cli.main import dbtRunner

    with chdir(folder), redirect_stdout(io.StringIO()) as output:
        result = dbtRunner().invoke([*arguments, "--project-dir", folder, "--profiles-dir", folder])
        # The adapter would keep the database open, and so locked, until the process ends.
        if DuckDBConnectionManager._ENV:
            DuckDBConnectionManager._ENV.close()
        DuckDBConnectionManager.close_all_connections()
    if result.exception:
        raise RuntimeError(f"dbt did not run: {result.exception}")
    return result.success, output.getvalue()
