"""``why`` after a day of growth, against DuckDB building the models that it replays. Whole processes.

python -m tests.bench.replay [--scale N] [--width N] [--rounds N]
"""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from pipewhy_arrow import Workspace
from tests.bench import warehouse
from tests.bench.measure import BIN, process, race, row
from tests.bench.why import layers
from tests.pipelines import RECORDING

PEAK_MB = 2000

DUCKDB_BUILD = """
import sys, duckdb, pathlib
with duckdb.connect(sys.argv[1]) as database:
    for name in sys.argv[2:]:
        database.execute(pathlib.Path("models", f"{name}.sql").read_text())
"""


def tpch_day(root, scale):
    """Scan before and after a day of growth. Return the database, and the models that the day changed."""
    warehouse.create(root, scale)
    with (root / "pipewhy.toml").open("a") as config:
        config.write(f"\n{RECORDING}")
    warehouse.build(root)
    Workspace(root).scan()
    warehouse.grow(root)
    warehouse.build(root)
    Workspace(root).scan()
    return warehouse.DATABASE, [name for name in warehouse.MODELS if not name.startswith("dim_")]


def small_models_day(root, width):
    """The same for the layers of small models, whose sources all gain a row."""
    pipeline = layers(root, width)
    pipeline.build()
    pipeline.scan()
    added = "INSERT INTO t{0} SELECT * REPLACE (100 AS id) FROM t{0} WHERE id = 50"
    pipeline.execute(";".join(map(added.format, range(width))))
    pipeline.build()
    pipeline.scan()
    return "shop.duckdb", list(pipeline.models)


def unasked(root, database, copy):
    """A copy of a workspace in which no ``why`` has run. The store never changes a file, so links will do."""

    def link_or_copy(source, target):
        (os.link if "files" in Path(source).relative_to(root).parts else shutil.copy2)(source, target)

    return shutil.copytree(root, copy, copy_function=link_or_copy, ignore=shutil.ignore_patterns(database))


def reproduced(root):
    found = Workspace(root).sql("SELECT dataset FROM replays WHERE snapshot = 2 AND status = 'REPRODUCED'")
    return {name.rpartition(".")[2] for name in found.batch["dataset"].to_pylist()}


def why(root):
    return process(BIN / "pipewhy", "why", cwd=root, ok=(0, 1))


def compare(day, size, rounds):
    """The seconds and peak memory of each rival. Every first ``why`` has a store of its own."""
    # Others do the heavy work, because a child's peak memory starts from that of its parent.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        root, demo = Path(folder, "scanned"), Path(folder, "demo")
        root.mkdir()
        database, models = pool.submit(day, root, size).result()
        process(BIN / "pipewhy", "demo", demo)
        copies = [unasked(root, database, Path(folder, str(number))) for number in range(rounds + 1)]
        fresh = iter(copies)
        rivals = {
            "why": lambda: why(next(fresh)),
            "build": lambda: process(sys.executable, "-c", DUCKDB_BUILD, database, *models, cwd=root),
            "again": lambda: why(copies[0]),
            "demo": lambda: why(demo),
        }
        seconds, peaks = race(rivals, rounds)
        skipped = set(models) - pool.submit(reproduced, copies[-1]).result()
        assert not skipped, f"Not reproduced: {sorted(skipped)}"
    return len(models), seconds, peaks


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", default="1", help="the scale factor of TPC-H")
    parser.add_argument("--width", type=int, default=100, help="how many small models each layer has")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)

    count, seconds, peaks = compare(tpch_day, options.scale, options.rounds)
    work = f"why over {count} changed models of TPC-H SF{options.scale}"
    row(work, seconds["why"], "DuckDB building them", seconds["build"], 1.5)
    verdict = "met" if peaks["why"] <= PEAK_MB else "MISSED"
    print(f"peak memory: {peaks['why']:.0f} MB (DuckDB: {peaks['build']:.0f}), at most {PEAK_MB}: {verdict}")
    row("asked again", seconds["again"], "why on the demo", seconds["demo"], 2)

    count, seconds, _ = compare(small_models_day, options.width, options.rounds)
    row(
        f"why over {count:,} changed small models",
        seconds["why"],
        "DuckDB building them",
        seconds["build"],
        3,
    )


if __name__ == "__main__":
    main(sys.argv[1:])
