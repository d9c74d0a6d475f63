"""What statistics add to a daily scan of ``lineitem`` that has gained 0.5%. In one process."""

import os
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import duckdb

from pipewhy_arrow import Workspace
from pipewhy_arrow.capture.sums import Sums
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.history.measuring import Measurer
from pipewhy_arrow.store.store import Store
from tests.bench.measure import lineitem, race, row


def grow(root, source, days):
    """The table lacks one order in 200 for each of ``days``."""
    duckdb.sql(f"FROM '{source}' WHERE hash(l_orderkey) % 200 >= {days}").write_parquet(
        str(root / "lineitem.parquet")
    )


def scanned_twice(root, source, retain):
    """A workspace whose next scan finds the second day's growth. Returns what puts it back so."""
    root.mkdir()
    (root / "pipewhy.toml").write_text(
        f'[workspace]\nretain = "{retain}"\n[[sources]]\nuri = "lineitem.parquet"\n'
    )
    for days in (2, 1):
        grow(root, source, days)
        Workspace(root).scan()
    Workspace(root).baseline("lineitem")
    grow(root, source, 0)
    shutil.copytree(root / ".pipewhy", root / "kept")

    def scan():
        shutil.rmtree(root / ".pipewhy")
        shutil.copytree(root / "kept", root / ".pipewhy", copy_function=link_or_copy)
        Workspace(root).scan()

    return scan


def link_or_copy(source, target):
    """Only the catalog is ever written in place."""
    return (os.link if source.endswith(".arrow") else shutil.copy2)(source, target)


def main(scale=1, rounds=5):
    source = lineitem(scale)
    with tempfile.TemporaryDirectory() as folder:
        scan = scanned_twice(Path(folder) / "sketch", source, "sketch")

        def without_sums():
            with patch("pipewhy_arrow.capture.totals.sums_of", lambda _: Sums()):
                scan()

        # A run varies by as much as the sums cost.
        seconds, _ = race({"with": scan, "without": without_sums}, 5 * rounds)
        row("A scan that keeps no rows, with its sums", seconds["with"], "without", seconds["without"], 1.15)

        root = Path(folder) / "rows"
        scan = scanned_twice(root, source, "rows")

        def compare(measure):
            measurer = Measurer(Store(root), load_config(root))
            if measure:
                measurer.measure_all()
            else:
                for artifact_id in measurer.pair.after.snapshot.records:
                    measurer.pair.rows(artifact_id)

        seconds, _ = race(
            {"scan": scan, "diff": lambda: compare(False), "all": lambda: compare(True)}, rounds
        )
        own = seconds["scan"] + seconds["all"] - seconds["diff"]
        row(
            "A scan that keeps rows, and the statistics of its change", own, "the scan", seconds["scan"], 1.15
        )
        whole = seconds["scan"] + seconds["all"]
        row("The same with the row diff, which `why` shares", whole, "the scan", seconds["scan"], 1.15)
