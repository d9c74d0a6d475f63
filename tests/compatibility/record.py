"""Record a store, a bundle and an archive of the current format, with all that they hold.

Run ``python -m tests.compatibility.record`` once for each new format. A recorded folder never changes.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import duckdb

from pipewhy_arrow import Workspace
from pipewhy_arrow.store.layout import FORMAT_VERSION
from pipewhy_arrow.workspace import demo

ROOT = Path(__file__).parents[2]
FORMATS = ROOT / "fixtures/formats"
FOLDERS = ("bundle", "bundle_of_digests", "archive")

# With the demo's, these give each kind of retention, partitions, a folder of files and a checked copy.
CONFIG = """
[workspace]
retain = "fingerprint"

[[sources]]
uri = "lake"

[datasets.raw_payments]
retain = "rows"

[datasets.visits]
key = ["id"]
partition_by = "month(day)"
expect = "append"
retain = "rows"

[datasets.clicks]
retain = "rows"

[datasets.raw_orders]
retain = "sketch"

[datasets.raw_customers]
mode = "ordered"

[[edges]]
source = "raw_payments"
target = "payments_backup"
relation = "copy"
profile = "logical"
"""
VISITS = """
COPY (
    SELECT range AS id, DATE '2025-{0:02}-01' + (range % 5)::INT AS day, (range / 4)::DECIMAL(9, 2) AS spent,
        [range, NULL] AS pages, {{'agent': 'é' || range, 'mobile': range % 2 = 0}} AS client
    FROM range({0} * 10, {0} * 10 + 10)
) TO 'lake/visits/{0}.parquet'
"""
BACKUP = "CREATE TABLE payments_backup AS FROM raw_payments"
# Large enough for two scans to share its file of rows.
CLICKS = "CREATE TABLE clicks AS SELECT range AS id, md5(range::VARCHAR) AS visitor FROM range(1500)"
FAULTS = (
    "DELETE FROM clicks WHERE id = 700; INSERT INTO clicks VALUES (1500, 'new')",
    "DELETE FROM raw_orders WHERE id = 5",
    "UPDATE payments_backup SET amount = 0 WHERE id = 9",
)
ANSWERS = {
    "why": lambda workspace: workspace.why(record=False),
    "why from the first scan": lambda workspace: workspace.why(before="good"),
    "diff by rows": lambda workspace: workspace.diff("raw_payments", before="good"),
    "diff of nested rows": lambda workspace: workspace.diff("visits"),
    "diff by sketch": lambda workspace: workspace.diff("raw_orders"),
    "check": lambda workspace: workspace.check(),
    "trace": lambda workspace: workspace.trace("raw_payments"),
    "incident": lambda workspace: workspace.show_incident(1),
    "diff of shared rows": lambda workspace: workspace.diff("clicks"),
    "rows of an old scan": lambda workspace: workspace.sql("FROM daily_revenue", at="good"),
    "baseline": lambda workspace: workspace.baseline("raw_payments"),
}
"""A format has the answers that there were when it was recorded."""


def build(root, *changes):
    models = [path.read_text(encoding="utf-8") for path in sorted((root / "models").glob("*.sql"))]
    with chdir(root), duckdb.connect("shop.duckdb") as connection:
        connection.execute(";\n".join([*changes, *models]))


def plain(table):
    """A table's columns by name, in what JSON can hold. A long value, such as a sketch, is its digest."""

    def cell(value):
        text = json.dumps(value, default=str)
        return json.loads(text) if len(text) < 2000 else hashlib.sha256(text.encode()).hexdigest()

    return {name: list(map(cell, values)) for name, values in table.to_pydict().items()}


def views(workspace, folder=()):
    with workspace.connect(from_=folder) as connection:
        found = connection.execute(
            "SELECT schema_name || '.' || view_name FROM duckdb_views() WHERE NOT internal"
        ).fetchall()
        names = sorted(name for (name,) in found if "stored_" not in name)
        return {name: plain(connection.sql(f"FROM {name}").to_arrow_table()) for name in names}


def answers(workspace, names=ANSWERS):
    return {name: plain(ANSWERS[name](workspace).batch) for name in names}


ISSUED = """
pipewhy impact raw_payments.amount --rename amount_cents
pipewhy lineage export orders --profile arrow --redaction internal --output orders.arrow
"""


def incident_at(workspace, name):
    rows = workspace.incidents().batch.to_pylist()
    return next(row["incident_id"] for row in rows if row["dataset"].endswith(f".{name}"))


def story(root):
    """Use all that stores anything: the lineage guide, events, imports, scans, incidents and gc."""
    workspace, other = Workspace(root), Workspace(root.with_name("other"))
    for each in (workspace, other):
        each.demo()
    other.export(root.with_name("theirs"), team="payments")
    other.archive_incidents(root.with_name("their_archive"), team="payments")

    page = (ROOT / "docs/lineage.md").read_text(encoding="utf-8").partition("## Correct lineage")[2]
    script = ISSUED + "".join(re.findall(r"^```sh\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "LOGNAME": "steward"}
    script = script.replace("  # exits 1", " || true")
    subprocess.run(["bash", "-ec", script], cwd=root, env=environment, check=True, capture_output=True)
    with chdir(root):
        shutil.copy(ROOT / "fixtures/openlineage/orders.jsonl", root)
        workspace.lineage_import("orders.jsonl")
        for folder in ("../theirs", "../their_archive"):
            workspace.import_(folder)

    with (root / "pipewhy.toml").open("a", encoding="utf-8") as config:
        config.write(CONFIG)
    (root / "lake/visits").mkdir(parents=True)
    build(root, BACKUP, CLICKS, VISITS.format(1))
    for _ in range(3):
        workspace.scan()
    workspace.resolve_incident(1, note="Keyed in twice")
    workspace.gc(keep_last=2)
    build(root, *FAULTS, VISITS.format(2))
    workspace.scan("last")
    workspace.why()
    workspace.ack_incident(2)
    workspace.accept_incident(incident_at(workspace, "clicks"))
    return workspace


def record(target):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "shop")
        workspace = story(root)
        with chdir(root):
            workspace.export("bundle", values=True, sketches=True)
            workspace.export("bundle_of_digests")
            workspace.archive_incidents("archive")
        target.mkdir(parents=True)
        for name in FOLDERS:
            shutil.copytree(root / name, target / name)
        for name in ("models", "lake"):
            shutil.copytree(root / name, target / "workspace" / name)
        shutil.copy(root / "pipewhy.toml", target / "workspace")
        day = (root / "load.sql").read_text(encoding="utf-8").strip("\n;")
        load = [*[day] * (demo._GOOD_DAYS + 1), demo._FAULT, BACKUP, CLICKS, *FAULTS]
        (target / "workspace/load.sql").write_text("".join(f"{each};\n" for each in load), encoding="utf-8")
        # Under its own name, and with its own .gitignore, git would leave it out.
        shutil.copytree(root / ".pipewhy", target / "store", ignore=shutil.ignore_patterns(".gitignore"))
        held = {name: views(workspace, root / name) for name in FOLDERS}
        held |= {"store": views(workspace), "answers": answers(workspace)}
    for name, tables in held.items():
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(table)}" for key, table in tables.items())
        (target / f"{name}.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    record(FORMATS / str(FORMAT_VERSION))
