"""Spoil each call by which a command changes the disk, one call for each run, and check what is left.

This program needs ``faults.c`` preloaded. It forks for each run, so that a run pays for no imports.
Usage: python -m tests.store.crashes LIBRARY FOLDER SAMPLE SCENARIO...   (SAMPLE 0 is every call)
If FOLDER/disk is a mount point, the workspaces are there, and it is also filled up for real.
"""

import ctypes
import gc
import hashlib
import itertools
import json
import os
import pickle
import random
import resource
import shutil
import signal
import sqlite3
import sys
import time
import traceback
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq

from pipewhy_arrow import Workspace
from pipewhy_arrow.__main__ import _WithoutPandas
from pipewhy_arrow.cli.main import main
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.history.measuring import Measurer
from pipewhy_arrow.store import garbage
from pipewhy_arrow.store.store import Store
from tests.compatibility.record import FORMATS
from tests.store.histories import noisy

FAULTS = ("kill", "error", "full")
PAGE = 4096
CONFIG = """[incidents]\nrecurrence_window = "24h"\n[[sources]]\nuri = "t.parquet"\n"""
EVENT = {
    "eventType": "COMPLETE",
    "eventTime": "2026-01-31T09:00:00Z",
    "producer": "https://example.com/tests",
    "run": {"runId": str(uuid.UUID(int=7))},
    "job": {"namespace": "jobs", "name": "load"},
    "inputs": [{"namespace": "lake", "name": "input"}],
    "outputs": [{"namespace": "lake", "name": "output"}],
}


def change(root, value):
    pq.write_table(pa.table({"id": [1, 2], "amount": [5, value]}), root / "t.parquet")


def fresh(root):
    root.mkdir()
    (root / "pipewhy.toml").write_text(CONFIG)
    change(root, 0)
    return Workspace(root)


def with_history(root, scans=3):
    """Its last scan has a change that `why` has not seen."""
    workspace = fresh(root)
    for value in range(scans):
        change(root, value)
        workspace.scan()
        if 0 < value < scans - 1:
            workspace.why()
    return workspace


def first_scan(root):
    fresh(root)
    return ["scan"]


def later_scan(root):
    with_history(root)
    change(root, 9)
    return ["scan"]


def why(root):
    with_history(root)
    return ["why"]


def import_bundle(root):
    theirs, ours = with_history(root.with_name("theirs")), with_history(root)
    theirs.export(bundle := root.with_name("bundle"))
    ours.import_(bundle)
    theirs.why()
    theirs.export(bundle)
    return ["import", bundle]


def restore_archive(root):
    with_history(root.with_name("lost")).archive_incidents(archive := root.with_name("archive"))
    fresh(root)
    return ["import", archive]


def lineage_import(root):
    with_history(root)
    (events := root.with_name("events.json")).write_text(json.dumps(EVENT))
    return ["lineage", "import", events]


def measured(root):
    """Else gc would first record the statistics of the scans, in a transaction of its own."""
    measurer = Measurer(Store(root), load_config(root))
    measurer.measure_all()
    measurer.keep()


def collect(root):
    workspace = with_history(root, 5)
    measured(root)
    workspace.resolve_incident(1)
    (root / ".pipewhy/staging-dead").mkdir()
    (root / ".pipewhy/staging-dead/rows").write_text("left")
    (root / f".pipewhy/files/{'0' * 64}.arrow").write_text("left")
    return ["gc", "--keep-last", "2", "--keep-rows", "1"]


def with_shared_rows(root):
    """Each scan replaces a row. The next one will too."""
    workspace, table = fresh(root), noisy(list(range(1000)))
    for day in range(4):
        pq.write_table(table := pa.concat_tables([table.slice(1), noisy([-day - 1])]), root / "t.parquet")
        if day < 3:
            workspace.scan()


def shared_scan(root):
    with_shared_rows(root)
    return ["scan"]


def repack(root):
    with_shared_rows(root)
    Workspace(root).scan()
    measured(root)
    return ["gc", "--keep-rows", "2"]


def migration(root):
    fresh(root)
    shutil.copytree(FORMATS / "1/store", root / ".pipewhy")
    return ["scan"]


SCENARIOS = {
    each.__name__: each
    for each in (
        first_scan,
        later_scan,
        why,
        import_bundle,
        restore_archive,
        lineage_import,
        collect,
        shared_scan,
        repack,
        migration,
    )
}


def state_of(root):
    """Every row of the catalog, and so every digest, but for how the ledger is split into files."""
    with Store(root).read() as reader:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN (?, ?, ?, ?)"
        names = reader.catalog.execute(
            query, ["files", "ledger_segments", "workspace", "digest_key"]
        ).fetchall()
        state = {name: sorted(reader.catalog.execute(f"SELECT * FROM {name}"), key=repr) for (name,) in names}
        for (kind,) in reader.catalog.execute("SELECT DISTINCT kind FROM ledger_segments").fetchall():
            rows = [row for each in reader.segments(kind) for row in reader.files.read(each).to_pylist()]
            state[f"ledger {kind}"] = [hashlib.sha256(repr(rows).encode()).digest()]
        state = {name: rows for name, rows in state.items() if rows}
        return state and state | {"namespace": reader.namespace}


def layout_of(root):
    """The catalog's format and tables, from the file itself. A reader sees an older one as if migrated."""
    if not (path := Store(root).catalog_path).exists():
        return None
    queries = "PRAGMA user_version", "SELECT name, sql FROM sqlite_master ORDER BY 1"
    with closing(sqlite3.connect(path)) as catalog:
        version, tables = (catalog.execute(query).fetchall() for query in queries)
    return (version, tables) if tables or version != [(0,)] else None


def bytes_in(root):
    """A digest of the store's folder. A staging folder counts only as being there."""
    store = root / ".pipewhy"
    paths = sorted([*root.glob(store.name), *store.glob("*"), *store.glob("files/*")])
    found = [
        "staging" if path.name.startswith("staging-") else (path.name, path.is_file() and path.read_bytes())
        for path in paths
    ]
    return hashlib.sha256(pickle.dumps(found)).digest()


@dataclass
class Run:
    code: int
    stderr: str
    calls: list[list[str]]


class Trial:
    """One command, run again and again from the same start."""

    def __init__(self, library, folder, scenario):
        self.arm = ctypes.CDLL(library).arm
        self.folder, self.root, self.start = folder, folder.with_name("disk") / "workspace", folder / "start"
        folder.mkdir()
        self.command = ["--workspace", str(self.root), *map(str, scenario(self.start))]
        shutil.rmtree(self.root, ignore_errors=True)
        shutil.copytree(self.start, self.root)
        self.now = time.time_ns()
        self.before, old_layout = state_of(self.root), layout_of(self.root)
        self.halfway = None
        if scenario is repack:
            # It drops rows in one transaction, and rewrites their files in the next.
            with mock.patch.object(garbage, "plan_repacks", return_value=[]):
                self.invoke()
            self.halfway = state_of(self.root)
        # Once in this process, which then has all the modules that the command loads.
        self.code = self.invoke()
        self.after, self.layouts = state_of(self.root), (old_layout, layout_of(self.root))
        assert scenario is not migration or old_layout != self.layouts[1]
        assert self.code in (0, 1) and self.after not in (self.before, self.halfway), (self.code, self.said())
        assert Workspace(self.root).verify().exit_code == 0
        self.outcomes = {}
        gc.freeze()

    def invoke(self):
        """The clock and the UUIDs are the same in each run, so that equal work gives equal bytes."""
        saved = time.time_ns, uuid.uuid4, sys.stdout, sys.stderr
        ticks, serial = itertools.count(self.now, 1000), random.Random(0)
        time.time_ns = lambda: next(ticks)
        uuid.uuid4 = lambda: uuid.UUID(int=serial.getrandbits(128), version=4)
        with open(os.devnull, "w") as sys.stdout, (self.folder / "stderr").open("w") as sys.stderr:  # noqa: PTH123
            try:
                main(self.command)
            except SystemExit as ended:
                return ended.code
            except BaseException:
                traceback.print_exc()
                return 99
            finally:
                time.time_ns, uuid.uuid4, sys.stdout, sys.stderr = saved

    def said(self):
        return (self.folder / "stderr").read_text()

    def run(self, call=-1, fault="kill"):
        """For "space" and "size", the number is how many pages are free, or how many a file may have."""
        shutil.rmtree(self.root)
        shutil.copytree(self.start, self.root)
        filler = self.root.with_name("filler")
        if fault == "space":
            filler.write_bytes(bytes(shutil.disk_usage(self.root).free - call * PAGE))
        with (self.folder / "calls").open("w+") as log:
            if not (child := os.fork()):
                if fault == "size":
                    resource.setrlimit(resource.RLIMIT_FSIZE, (call * PAGE, call * PAGE))
                elif fault in FAULTS:
                    self.arm(os.fsencode(self.root), call, FAULTS.index(fault), log.fileno())
                os._exit(self.invoke())
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            filler.unlink(missing_ok=True)
            log.seek(0)
            return Run(code, self.said(), [line.rstrip("\n").split("\t") for line in log])

    def check(self, call, fault):
        run = self.run(call, fault)
        assert fault not in FAULTS or len(run.calls) > call, "the call was never made"
        # Many faults leave the same bytes behind, from which the same must follow.
        left = bytes_in(self.root)
        outcome = self.outcomes[left] = self.outcomes.get(left) or self.recover()
        if fault == "kill":
            assert run.code == -signal.SIGKILL
        elif "The disk had no room" in run.stderr:
            assert (run.code, outcome) in ((0, "whole"), (3, "halfway")), run.stderr
        elif run.code != 2:
            assert (run.code, run.stderr, outcome) == (self.code, "", "whole"), run.stderr
        elif "Nothing was recorded" in run.stderr:
            assert outcome == "absent", run.stderr
        elif "The change was recorded" in run.stderr:
            assert outcome != "absent", run.stderr
        else:
            assert "What gc had finished stays done" in run.stderr, run.stderr
        return outcome

    def recover(self):
        verified = Workspace(self.root).verify()
        assert verified.exit_code == 0, verified.batch.to_pylist()
        state = state_of(self.root)
        assert state in (self.before, self.halfway, self.after), "neither whole nor absent"
        assert layout_of(self.root) in self.layouts[state != self.before :], "half migrated"
        assert self.invoke() == self.code, self.said()
        if state == self.after:
            return "whole"
        assert state_of(self.root) == self.after, "the second run did something else"
        return "absent" if state == self.before else "halfway"

    def check_order(self, calls):
        """Replay the calls on a disk that keeps only what was synced, were the power to fail."""
        store = self.root / ".pipewhy"
        catalog, journal, files = store / "catalog.sqlite", store / "catalog.sqlite-journal", store / "files"
        contents, entries, commits = set(), set(), 0
        for name, *paths in calls:
            path, target = map(Path, paths)
            if name == "sync":
                contents.discard(path)
                entries = {entry for entry in entries if entry.parent != path}
            elif name in ("write", "truncate"):
                assert path != catalog or journal not in contents | entries, "the journal is not synced"
                contents.add(path)
            elif name == "rename":
                assert target.parent != files or path not in contents, f"{target} has a name and no bytes"
                if path in contents:
                    contents.add(target)
                contents.discard(path)
                entries.add(target)
            elif name == "unlink" and path == journal:
                commits += 1
                needed = {each for each in contents | entries if files in (each, each.parent)}
                assert not needed | (contents | entries) & {store, catalog}, "the commit comes too soon"
                contents.discard(path)
                entries.add(path)
            elif name == "unlink" and path.parent == files:
                assert journal not in entries or journal in contents, "the commit before could be undone"
            elif name in ("create", "mkdir"):
                assert path != journal or journal not in entries, "the commit before could be undone"
                entries.add(path)
        assert commits and journal not in entries, "the last commit is not synced"


def chosen(calls, sample, seed):
    """Each fault on both sides of each commit, and at a seeded sample of the other calls."""
    every = list(itertools.product(range(len(calls)), FAULTS))
    if not sample:
        return every
    commits = [
        at for at, (name, path, _) in enumerate(calls) if name == "unlink" and path.endswith("-journal")
    ]
    near = [
        (at + after, fault) for at in commits for after, fault in ((0, "error"), (1, "error"), (1, "kill"))
    ]
    return sorted({*near, *random.Random(seed).sample(every, sample)})


def survey(library, folder, sample, name):
    trial = Trial(library, folder / name, SCENARIOS[name])
    clean = trial.run()
    assert (clean.code, state_of(trial.root)) == (trial.code, trial.after), "two runs differ"
    trial.check_order(clean.calls)
    found = {"calls": len(clean.calls), "failures": []}

    def attempt(call, fault):
        try:
            outcome = trial.check(call, fault)
        except Exception as error:
            line = traceback.extract_tb(error.__traceback__)[-1].line
            where = clean.calls[call] if fault in FAULTS else "pages"
            found["failures"].append(f"{fault} at {call} {where}: {line}: {error}")
            return None
        counts = found.setdefault(fault, {})
        counts[outcome] = counts.get(outcome, 0) + 1
        return outcome

    for call, fault in chosen(clean.calls, sample, name):
        attempt(call, fault)
    # From no room at all to enough. The last step before that fails in SQLite's own writes.
    for fault in ("size", "space") if trial.root.parent.is_mount() else ("size",):
        pages = int(fault == "size")
        while attempt(pages, fault) in ("absent", "halfway"):
            pages = pages * 3 + 8 if sample else pages + 1
    return found


if __name__ == "__main__":
    sys.meta_path.insert(0, _WithoutPandas())
    library, folder, sample, *names = sys.argv[1:]
    for name in names:
        found = survey(library, Path(folder).resolve(), int(sample), name)
        print(json.dumps({name: found}), flush=True)
