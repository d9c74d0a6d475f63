"""``explain`` of one cell, against DuckDB building the models above it. Whole processes.

python -m tests.bench.explain [--scale N] [--rounds N]
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import duckdb

from pipewhy_arrow import Workspace
from tests.bench import warehouse
from tests.bench.measure import BIN, process, race, row
from tests.bench.replay import DUCKDB_BUILD
from tests.pipelines import RECORDING

MODEL, NODE, WHERE = "daily_revenue", "daily_revenue.revenue", "order_date = '1998-03-03'"
FAULT = """UPDATE lineitem SET l_extendedprice = l_extendedprice * 10
WHERE l_shipmode = 'AIR' AND l_orderkey IN (
  SELECT o_orderkey FROM orders WHERE o_orderdate BETWEEN '1998-03-01' AND '1998-03-05')"""


def faulty_days(root, scale):
    """A first scan, a day of growth with a fault, and a day more. ``why`` runs daily, as a user's would."""
    workspace = Workspace(root)
    warehouse.create(root, scale)
    with (root / "pipewhy.toml").open("a") as config:
        config.write(f"\n{RECORDING}")
    for day in range(3):
        if day:
            warehouse.grow(root)
        if day == 1:
            with duckdb.connect(root / warehouse.DATABASE) as database:
                database.execute(FAULT)
        warehouse.build(root)
        workspace.scan()
        workspace.why()
    [cause] = workspace.explain(NODE, where=WHERE).batch.to_pylist()
    assert (cause["short_name"], cause["snapshot"], cause["verified"]) == ("lineitem", 2, True), cause
    assert cause["pattern"] == "l_extendedprice multiplied by 10, all in l_shipmode = 'AIR'", cause


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", default="1", help="the scale factor of TPC-H")
    parser.add_argument("--rounds", type=int, default=3)
    options, models = parser.parse_args(arguments), warehouse.above(MODEL)
    # Another does the heavy work, because a child's peak memory starts from that of its parent.
    with tempfile.TemporaryDirectory() as root:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(faulty_days, Path(root), options.scale).result()
        rivals = {
            "explain": lambda: process(BIN / "pipewhy", "explain", NODE, "--where", WHERE, cwd=root),
            "build": lambda: process(
                sys.executable, "-c", DUCKDB_BUILD, warehouse.DATABASE, *models, cwd=root
            ),
        }
        seconds, peaks = race(rivals, options.rounds)
    work = f"explain of one cell of TPC-H SF{options.scale}"
    row(work, seconds["explain"], f"DuckDB building its {len(models)} models", seconds["build"], 3)
    print(f"peak memory: {peaks['explain']:.0f} MB (DuckDB: {peaks['build']:.0f})")


if __name__ == "__main__":
    main(sys.argv[1:])
