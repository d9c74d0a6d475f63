"""Scans of 2,000 small tables and of 1,000 columns, against a tenth of that and DuckDB. Whole processes."""

import json
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from tests.bench.measure import BIN, process, race, row

TABLES, COLUMNS, ROWS = 2000, 1000, 100

DUCKDB_HASH = """
import sys, duckdb, pathlib
source = pathlib.Path(sys.argv[1])
if source.is_dir():
    tables = (duckdb.read_parquet(str(path)) for path in source.iterdir())
else:
    database = duckdb.connect(source, read_only=True)
    tables = (database.table(name) for (name,) in database.execute("SHOW TABLES").fetchall())
for rows in tables:
    sums = [f"sum(hash({name}))" for name in [", ".join(rows.columns), *rows.columns]]
    print(rows.aggregate(", ".join(["count(*)", *sums])).fetchall())
"""


def table(number, width):
    """No two have the same rows, so the store cannot keep one for all."""
    values = range(number * ROWS, (number + 1) * ROWS)
    kinds = [
        list(values),
        [v / 7 for v in values],
        [f"item {v}" for v in values],
        [v % 2 == 0 for v in values],
    ]
    return pa.table({"id": range(ROWS), **{f"c{n}": kinds[n % len(kinds)] for n in range(width - 1)}})


def parquet_folder(path, count, width=5):
    path.mkdir()
    for number in range(count):
        pq.write_table(table(number, width), path / f"t{number}.parquet")
    return path


def duckdb_file(path, count):
    path = path.with_suffix(".duckdb")
    with duckdb.connect(path) as database:
        database.begin()
        for number in range(count):
            database.from_arrow(table(number, 5)).create(f"t{number}")
        database.commit()
    return path


def scan(root, source, retain, first):
    if first:
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir()
        config = f'[workspace]\nretain = "{retain}"\n[[sources]]\nuri = {json.dumps(str(source))}\n'
        (root / "pipewhy.toml").write_text(config)
    process(BIN / "pipewhy", "scan", cwd=root)


def compare(work, whole, tenth):
    """In each round, a rescan follows the first scan of its workspace."""
    scans = [(retain, first) for retain in ("fingerprint", "auto") for first in (True, False)]
    rivals = {
        (source, *how): partial(scan, whole.with_name("workspace"), source, *how)
        for source in (whole, tenth)
        for how in scans
    }
    seconds, _ = race(
        {**rivals, "hash": partial(process, sys.executable, "-c", DUCKDB_HASH, whole)}, rounds=1
    )
    print(f"{work}, DuckDB hash() in a loop: {seconds['hash']:.3f} s")
    for retain, first in scans:
        ours = seconds[whole, retain, first]
        what = (
            f"{'first scan' if first else 'rescan'}, retain {retain} ({ours / seconds['hash']:.2f}x DuckDB)"
        )
        row(f"{work}, {what}", ours, "a tenth of them", seconds[tenth, retain, first], 12)


def main():
    for work, make, count in (
        (f"{TABLES:,} Parquet files", parquet_folder, TABLES),
        (f"{TABLES:,} DuckDB tables", duckdb_file, TABLES),
        (f"{COLUMNS:,} columns", lambda path, width: parquet_folder(path, 1, width), COLUMNS),
    ):
        with tempfile.TemporaryDirectory() as folder:
            compare(work, make(Path(folder, "whole"), count), make(Path(folder, "tenth"), count // 10))
