"""A first scan of TPC-H SF1 lineitem and of awkward tables, against DuckDB's hashes. Whole processes."""

import json
import sys
import tempfile
from pathlib import Path

from duckdb import connect

from tests.bench.measure import BIN, lineitem, process, race, row
from tests.bench.shapes import SHAPES, shape

DUCKDB_HASH = """
import sys, duckdb
path = sys.argv[1]
rows = duckdb.connect(path, True).table("lineitem") if path.endswith("duckdb") else duckdb.read_parquet(path)
sums = [f"sum(hash({name}))" for name in [", ".join(rows.columns), *rows.columns]]
print(rows.aggregate(", ".join(["count(*)", *sums])).fetchall())
"""

DUCKDB_MD5 = """
import sys, duckdb
rows = duckdb.read_parquet(sys.argv[1])
text = ", ".join(f"coalesce({name}::varchar, '<null>')" for name in rows.columns)
print(rows.aggregate(f"count(*), sum(md5_number_lower(concat_ws('|', {text})))").fetchall())
"""


def duckdb(script, path):
    return process(sys.executable, "-c", script, path)


def scan(root, path, retain="fingerprint"):
    config = f'[workspace]\nretain = "{retain}"\n[[sources]]\nuri = {json.dumps(str(path))}\n'
    Path(root, "pipewhy.toml").write_text(config)
    return process(BIN / "pipewhy", "scan", cwd=root)


def first_scan(path, retain="fingerprint"):
    with tempfile.TemporaryDirectory() as root:
        return scan(root, path, retain)


def headline():
    path = lineitem(1)
    # The round that warms up makes the first scan of this workspace.
    with tempfile.TemporaryDirectory() as scanned:
        seconds, peaks = race(
            {
                "ours": lambda: first_scan(path),
                "rescan": lambda: scan(scanned, path),
                "sketch": lambda: first_scan(path, "sketch"),
                "hash": lambda: duckdb(DUCKDB_HASH, path),
                "md5": lambda: duckdb(DUCKDB_MD5, path),
            }
        )
    row("first scan", seconds["ours"], "DuckDB hash()", seconds["hash"], 1.3)
    row("first scan", seconds["ours"], "DuckDB MD5", seconds["md5"], 0.5)
    row("with a sketch", seconds["sketch"], "without", seconds["ours"], 1.3)
    row("unchanged rescan", seconds["rescan"], "first scan", seconds["ours"], 0.5)
    print(f"peak memory: {peaks['ours']:.0f} MB, at most 600: {'met' if peaks['ours'] <= 600 else 'MISSED'}")


def duckdb_table():
    path = lineitem(1).with_suffix(".duckdb")
    if not path.exists():
        with connect(path) as database:
            database.read_parquet(str(lineitem(1))).create("lineitem")
    seconds, _ = race({"ours": lambda: first_scan(path), "hash": lambda: duckdb(DUCKDB_HASH, path)})
    row("first scan of a DuckDB table", seconds["ours"], "DuckDB hash()", seconds["hash"], 2)


def awkward(name):
    """These have no target. They are here to show a cliff in time or memory."""
    path = shape(name)
    seconds, peaks = race(
        {
            "fingerprint": lambda: first_scan(path),
            "auto": lambda: first_scan(path, "auto"),
            "hash": lambda: duckdb(DUCKDB_HASH, path),
        },
        rounds=3,
    )
    for retain in ("fingerprint", "auto"):
        print(
            f"{SHAPES[name]}, retain = {retain}: {seconds[retain]:.3f} s in {peaks[retain]:.0f} MB; "
            f"DuckDB hash(): {seconds['hash']:.3f} s in {peaks['hash']:.0f} MB; "
            f"ratio {seconds[retain] / seconds['hash']:.2f}",
            flush=True,
        )


def main():
    headline()
    duckdb_table()
    for name in SHAPES:
        awkward(name)
