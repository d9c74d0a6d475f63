"""Our own time and peak memory at ten times each size of the speed table.

``python -m tests.bench.tenfold scan graph`` runs some parts. Those that take minutes to prepare keep their
workspace in the data folder.
"""

import resource
import shutil
import sys
import tempfile
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from tests.bench.measure import BIN, DATA, lineitem, megabytes, process, race, row


def report(work, seconds, peak):
    print(f"{work}: {seconds:.2f} s, in {peak:,.0f} MB", flush=True)


def command(work, run):
    seconds, peaks = race({work: run}, rounds=1)
    report(work, seconds[work], peaks[work])


def timed(work, run):
    """Once, in this process. The peak is that of the process so far, with the inputs."""
    started = time.perf_counter()
    result = run()
    report(work, time.perf_counter() - started, megabytes(resource.getrusage(resource.RUSAGE_SELF)))
    return result


def apart(work, *arguments):
    """In a new process, because a child's peak memory starts from that of its parent."""
    child = get_context("spawn").Process(target=work, args=arguments)
    child.start()
    child.join()
    assert child.exitcode == 0, work


def prepared(name, prepare, *arguments):
    root, done = DATA / name, DATA / name / "prepared"
    if not done.exists():
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        apart(prepare, root, *arguments)
        done.touch()
    return root


def scan():
    from tests.bench.scan import first_scan, scan

    small, large = lineitem(1), lineitem(10)
    seconds, peaks = race({path: partial(first_scan, path) for path in (small, large)}, rounds=3)
    row("first scan of SF10", seconds[large], "of SF1", seconds[small], 11)
    verdict = "met" if peaks[large] <= 1.3 * peaks[small] else "MISSED"
    print(f"peak memory: {peaks[large]:.0f} MB; at SF1: {peaks[small]:.0f} MB, at most 1.3 times: {verdict}")
    command("SF10 with a sketch", partial(first_scan, large, "sketch"))
    with tempfile.TemporaryDirectory() as root:
        command("unchanged rescan of SF10", partial(scan, root, large))


def diff():
    from tests.bench.diff import diff, prepare

    command("diff of SF10", partial(diff, prepared("diff-sf10", prepare, 10)))


def why():
    from tests.bench.why import large

    root = prepared("why-20000", large, 1000)
    command("why over 20,000 models", partial(process, BIN / "pipewhy", "why", cwd=root, ok=[1]))


def graph():
    import numpy as np

    from tests.bench.graph import EDGE_COUNT, NODES, analysis_of, edge_batch, our_index, our_walk

    random, nodes = np.random.default_rng(0), 10 * NODES
    ids = random.integers(0, 2**64 - 1, nodes, np.uint64)
    edges = edge_batch(ids, *random.integers(0, nodes, (2, 10 * EDGE_COUNT)))
    index = timed("graph of 10M nodes and 50M edges, and both CSRs", partial(our_index, ids, edges))
    assert len(timed("one traversal", partial(our_walk, index, ids[0]))) > 0.9 * nodes
    timed("candidates, ranking and impact", analysis_of(index, ids, random, 1))
    ids = np.sort(ids)
    index = our_index(ids, edge_batch(ids, np.arange(nodes - 1), np.arange(1, nodes)))
    assert len(timed("one traversal of a chain", partial(our_walk, index, ids[0]))) == nodes


def registry():
    from tests.bench.registry import SIZES, IncidentRegistry, rankings, register

    saved = timed("registering 10M observations", partial(register, list(rankings(10 * SIZES[-1], 1))))
    timed("replaying them", partial(IncidentRegistry.from_tables, *saved))


def events():
    from tests.bench.events import load, write

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.jsonl")
        timed("importing 1M events", partial(load, path, write(path, 1_000_000)))


PARTS = {part.__name__: part for part in (scan, diff, why, graph, registry, events)}


def main(*names):
    for name in names or PARTS:
        apart(PARTS[name])


if __name__ == "__main__":
    main(*sys.argv[1:])
