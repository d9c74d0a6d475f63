"""``why`` and ``scan`` after a year of daily scans, against the same after two. Whole processes, and no gc.

Building the year takes minutes. With ``PIPEWHY_BENCH_YEAR`` set to a folder, it is built there once.
"""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from tests.bench.measure import BIN, process, row
from tests.pipelines import Pipeline

DAYS, MARTS, ROUNDS = 365, 5, 5
# The days pass in a second each, so a window that is shorter than that gives each day its own episodes.
CONFIG = """
[incidents]
recurrence_window = "1ms"

[datasets.orders]
key = ["id"]
partition_by = "day"
expect = "append"
"""


def mart(number, edition=0):
    totals = f"count(*) AS n, sum(amount) + {edition} AS total"
    return f"SELECT day, shop, {totals} FROM priced WHERE id % {MARTS} = {number} GROUP BY ALL"


def start(root):
    pipeline = Pipeline(root, CONFIG)
    pipeline.execute(
        "CREATE TABLE orders (id BIGINT, day DATE, shop INT, amount BIGINT);"
        "CREATE TABLE shops AS SELECT range::INT AS shop, 'r' || range % 3 AS region FROM range(8)"
    )
    pipeline.write(
        priced="SELECT id, day, shop, amount, region FROM orders JOIN shops USING (shop)",
        monthly="SELECT region, sum(amount) AS total FROM priced GROUP BY region",
        **{f"mart_{number}": mart(number) for number in range(MARTS)},
    )
    return pipeline


def run_day(pipeline, day):
    """Orders arrive. A model is edited every third day, and each month an old order is, by mistake."""
    values = f"{day} * 50 + range, DATE '2025-01-01' + {day}, range % 8, range * 7"
    pipeline.execute(f"INSERT INTO orders SELECT {values} FROM range(50)")
    if day % 3 == 0:
        pipeline.write(**{f"mart_{day % MARTS}": mart(day % MARTS, day)})
    if day % 30 == 10:
        pipeline.execute(f"UPDATE orders SET amount = -1 WHERE id = {day * 25}")
    pipeline.build(*(name for name in pipeline.models if name != "monthly" or day % 30 == 1))


def build(folder):
    """Copies of the workspace on its second and its last day, with the data loaded and not yet scanned."""
    (folder / "live").mkdir(parents=True)
    pipeline = start(folder / "live")
    for day in range(1, DAYS + 1):
        run_day(pipeline, day)
        if day in (2, DAYS):
            shutil.copytree(pipeline.root, folder / str(day))
        pipeline.scan()
        pipeline.workspace.why()
        if day % 7 == 0:
            for incident in pipeline.workspace.incidents().batch.to_pylist():
                if incident["state"] != "RESOLVED":
                    pipeline.workspace.resolve_incident(incident["incident_id"])


def one_day(template, copy):
    """The seconds of that day's scan, and of the why that records it."""
    shutil.copytree(template, copy)
    seconds = []
    for command in ("scan", "why"):
        started = time.perf_counter()
        process(BIN / "pipewhy", command, cwd=copy)
        seconds.append(time.perf_counter() - started)
    shutil.rmtree(copy)
    return seconds


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(os.environ.get("PIPEWHY_BENCH_YEAR", scratch))
        if not (folder / str(DAYS)).exists():
            build(folder)
        rounds = [
            [one_day(folder / str(day), Path(scratch, "copy")) for day in (DAYS, 2)]
            for _ in range(ROUNDS + 1)
        ]
    for place, command in enumerate(("scan", "why")):
        year, two = (statistics.median(days[age][place] for days in rounds[1:]) for age in range(2))
        row(f"{command} with {DAYS} scans", year, "with 2", two, 1.5)
