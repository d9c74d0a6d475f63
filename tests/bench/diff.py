"""A diff of TPC-H SF1 lineitem with 100 changed rows, against a DuckDB full outer join. Whole processes."""

import json
import sys
import tempfile
from pathlib import Path

from tests.bench.measure import BIN, lineitem, process, race, row

CONFIG = """
[workspace]
retain = "rows"
[[sources]]
uri = "lineitem.parquet"
[datasets.lineitem]
key = ["l_orderkey", "l_linenumber"]
"""

# In a process of its own, because a child's peak memory starts at its parent's.
EDIT = """
import sys, pyarrow as pa, pyarrow.compute as pc, pyarrow.parquet as pq, numpy as np
source = pq.ParquetFile(sys.argv[1])
edited = np.zeros(source.metadata.num_rows, bool)
edited[np.random.default_rng(0).choice(len(edited), 100, replace=False)] = True
with pq.ParquetWriter(sys.argv[2], source.schema_arrow) as writer:
    for group in range(source.num_row_groups):
        rows = source.read_row_group(group)
        mask, edited = edited[: len(rows)], edited[len(rows) :]
        price = pc.if_else(mask, pc.negate(rows["l_extendedprice"]), rows["l_extendedprice"])
        place = rows.schema.get_field_index("l_extendedprice")
        writer.write_table(rows.set_column(place, rows.field(place), price))
"""

DUCKDB_JOIN = """
import sys, duckdb
a, b = map(duckdb.read_parquet, sys.argv[1:])
differs = " OR ".join(f"a.{name} IS DISTINCT FROM b.{name}" for name in a.columns)
found = duckdb.sql(f"SELECT a.*, b.* FROM a FULL JOIN b USING (l_orderkey, l_linenumber) WHERE {differs}")
assert len(found.fetchall()) == 100
"""


def prepare(root, scale=1):
    """Scan the table and then an edited copy, and return the two files."""
    original, scanned = lineitem(scale), root / "lineitem.parquet"
    (root / "pipewhy.toml").write_text(CONFIG)
    scanned.symlink_to(original)
    process(BIN / "pipewhy", "scan", cwd=root)
    scanned.unlink()
    process(sys.executable, "-c", EDIT, original, scanned)
    process(BIN / "pipewhy", "scan", cwd=root)
    return original, scanned


def diff(root):
    peak = process(BIN / "pipewhy", "diff", "lineitem", "-o", "d.json", cwd=root, ok=(1,))
    changes = [found["change"] for found in json.loads((root / "d.json").read_text())["rows"]]
    assert changes == ["modified"] * 100
    return peak


def main():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        files = prepare(root)
        seconds, peaks = race(
            {
                "ours": lambda: diff(root),
                "join": lambda: process(sys.executable, "-c", DUCKDB_JOIN, *files, cwd=root),
            }
        )
    row("diff", seconds["ours"], "DuckDB full outer join", seconds["join"], 1)
    print(
        f"peak memory: {peaks['ours']:.0f} MB, at most 1000: {'met' if peaks['ours'] <= 1000 else 'MISSED'}"
    )
