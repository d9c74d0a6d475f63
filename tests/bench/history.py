"""What a long history of one table costs: in space, in each day's scan, and in reading an old scan."""

import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np

from pipewhy_arrow import Workspace
from pipewhy_arrow.history.rows import retained_sides
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.store.store import Store
from tests.bench.measure import BIN, DATA, process, race, row

ROWS = 500_000
COLUMNS = "range AS id, md5(range::TEXT) AS token, hash(range) % 1000 AS amount"


class Table:
    """A DuckDB table, and a workspace for each way to retain it."""

    def __init__(self, folder, *retains):
        self.path, self.day, self.next_id = Path(folder, "shop.duckdb"), 0, ROWS
        self.execute(f"CREATE TABLE t AS SELECT {COLUMNS} FROM range({ROWS})")
        self.roots = [Path(folder, retain) for retain in retains]
        for root in self.roots:
            root.mkdir()
            config = f'[workspace]\nretain = "{root.name}"\n[[sources]]\nuri = "../shop.duckdb"\n'
            (root / "pipewhy.toml").write_text(config)
            Workspace(root).scan()

    def execute(self, sql):
        with duckdb.connect(self.path) as connection:
            return connection.execute("SET enable_progress_bar = false").execute(sql).fetchnumpy()

    def next_day(self, modify, expire=False):
        """It gains 0.5%. It may have 1% modified, anywhere, and lose as many old rows as it gains."""
        (count,) = self.execute("SELECT count(*) // 200 AS n FROM t")["n"]
        self.day, first, self.next_id = self.day + 1, self.next_id, self.next_id + count
        steps = [f"UPDATE t SET amount = amount + 1 WHERE hash(md5(id || '/{self.day}')) % 100 = 0"] * modify
        steps += [f"DELETE FROM t WHERE id < {self.next_id - ROWS}"] * expire
        self.execute(
            ";".join([*steps, f"INSERT INTO t SELECT {COLUMNS} FROM range({first}, {self.next_id})"])
        )


def store_bytes(root):
    return sum(path.stat().st_size for path in (root / ".pipewhy").rglob("*") if path.is_file())


def read(root, number):
    """The CPU seconds to open, check and decode all of a scan's rows."""
    with Store(root).read() as reader:
        snapshot = History(reader).snapshot(number)
    started = time.process_time()
    (side,) = retained_sides(Store(root), (snapshot, *snapshot.records))
    assert sum(each(side.schema.names).num_rows for each in side.reads) == ROWS
    return time.process_time() - started


def size(folder, modify, at_most):
    table = Table(folder, "auto")
    (root,), first = table.roots, store_bytes(table.roots[0])
    for _ in range(59):
        table.next_day(modify)
        Workspace(root).scan()
    ratio, verdict = store_bytes(root) / first, "met" if store_bytes(root) <= at_most * first else "MISSED"
    print(
        f"store after 60 scans, +0.5% a day{' and 1% modified' * modify}: {store_bytes(root) / 1e6:.1f} MB; "
        f"after one: {first / 1e6:.1f} MB; ratio {ratio:.2f}, at most {at_most:.2f}: {verdict}",
        flush=True,
    )


def daily_scan(folder):
    table = Table(folder, "auto", "fingerprint")
    for _ in range(20):
        table.next_day(modify=True)
        Workspace(table.roots[0]).scan()
    rivals = {root.name: lambda root=root: process(BIN / "pipewhy", "scan", cwd=root) for root in table.roots}
    seconds, _ = race({"load": lambda: table.next_day(modify=True), **rivals})
    row("a daily scan that retains rows", seconds["auto"], "fingerprints only", seconds["fingerprint"], 1.5)


def old_scans(folder):
    table = Table(folder, "auto")
    (root,) = table.roots
    for _ in range(364):
        table.next_day(modify=True, expire=True)
        Workspace(root).scan()
    slowest = sorted(range(1, 366), key=lambda number: read(root, number))[-8:]
    seconds = {number: min(read(root, number) for _ in range(5)) for number in (1, *slowest)}
    worst = max(seconds, key=seconds.get)
    row(f"CPU to read the slowest of 365 scans, {worst}", seconds[worst], "the first", seconds[1], 3)
    print(f"  the store is then {store_bytes(root) / 1e6:.0f} MB")


def chunks(folder):
    """The design that was not chosen: the share of rows in chunks, cut by content, that a day changes."""
    table = Table(folder)
    for name, modify, order in (
        ("+0.5%", False, "id"),
        ("1% modified too", True, "id"),
        ("reordered too", True, ""),
    ):
        before = table.execute("SELECT hash(t) AS h FROM t ORDER BY id")["h"]
        table.next_day(modify)
        after = table.execute(f"SELECT hash(t) AS h FROM t ORDER BY {order or 'token'}")["h"]
        shares = []
        for rows in (1, 64, 1024):
            old, new = (np.split(h, np.flatnonzero(h % np.uint64(rows) == 0) + 1) for h in (before, after))
            known = {chunk.tobytes() for chunk in old}
            shares.append(sum(len(chunk) for chunk in new if chunk.tobytes() not in known) / len(after))
        print("{}: rows to store {:.1%}; in chunks of 64 {:.1%}; of 1,024 {:.1%}".format(name, *shares))


def main():
    DATA.mkdir(exist_ok=True)
    for work, *arguments in ((chunks,), (size, False, 2), (size, True, 3), (daily_scan,), (old_scans,)):
        with tempfile.TemporaryDirectory(dir=DATA) as folder:
            work(folder, *arguments)
