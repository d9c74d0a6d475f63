"""Time rivals in turn, so that a busy moment of the machine falls on all of them."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

BIN = Path(sys.executable).parent
DATA = Path(os.environ.get("PIPEWHY_BENCH_DATA", Path(__file__).parents[2] / ".bench"))


def lineitem(scale):
    """TPC-H ``lineitem`` as Parquet, generated on first use."""
    folder = DATA / f"sf{scale}"
    if not (folder / "lineitem.parquet").exists():
        options = ["--scale-factor", str(scale), "--tables", "lineitem", "--output-dir", folder]
        subprocess.run([BIN / "tpchgen-cli", "parquet", *options], check=True)
    return folder / "lineitem.parquet"


def process(*command, cwd=None, ok=(0,)):
    """Run a command, and return its peak memory in MB."""
    child = subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode in ok, command
    return megabytes(usage)


def megabytes(usage):
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def race(rivals, rounds=5):
    """The median seconds of each rival, after a round to warm up, and what each returned last."""
    seconds, results = {name: [] for name in rivals}, {}
    for _ in range(rounds + 1):
        for name, run in rivals.items():
            started = time.perf_counter()
            results[name] = run()
            seconds[name].append(time.perf_counter() - started)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}, results


def row(work, ours, peer, peers, at_most):
    ratio = ours / peers
    verdict = "met" if ratio <= at_most else "MISSED"
    print(
        f"{work}: {ours:.3f} s; {peer}: {peers:.3f} s; ratio {ratio:.2f}, at most {at_most:.2f}: {verdict}",
        flush=True,
    )
