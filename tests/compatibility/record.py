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

ROOT = Path(__file__).parents[2]
FORMATS = ROOT / "fixtures/formats"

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
FAULTS = (
    "UPDATE raw_payments SET amount = amount * 100 WHERE id = 4",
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
}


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


def answers(workspace):
    return {name: plain(ask(workspace).batch) for name, ask in ANSWERS.items()}


ISSUED = """
pipewhy impact raw_payments.amount --rename amount_cents
pipewhy lineage export orders --profile arrow --redaction internal --output orders.arrow
"""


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
    build(root, BACKUP, VISITS.format(1))
    for _ in range(3):
        workspace.scan()
    workspace.resolve_incident(1, note="Keyed in twice")
    workspace.gc(keep_last=2)
    build(root, *FAULTS[1:], VISITS.format(2))
    workspace.scan("last")
    workspace.why()
    workspace.ack_incident(2)
    return workspace


def record(target):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "shop")
        workspace = story(root)
        with chdir(root):
            workspace.export("bundle", values=True, sketches=True)
            workspace.archive_incidents("archive")
        target.mkdir(parents=True)
        for name in ("bundle", "archive"):
            shutil.copytree(root / name, target / name)
        for name in ("models", "lake"):
            shutil.copytree(root / name, target / "workspace" / name)
        shutil.copy(root / "pipewhy.toml", target / "workspace")
        load = [(root / "load.sql").read_text(encoding="utf-8").strip("\n;"), FAULTS[0], BACKUP, *FAULTS[1:]]
        (target / "workspace/load.sql").write_text("".join(f"{each};\n" for each in load), encoding="utf-8")
        # Under its own name, and with its own .gitignore, git would leave it out.
        shutil.copytree(root / ".pipewhy", target / "store", ignore=shutil.ignore_patterns(".gitignore"))
        held = {name: views(workspace, root / name) for name in ("bundle", "archive")}
        held |= {"store": views(workspace), "answers": answers(workspace)}
    for name, tables in held.items():
        lines = ",\n".join(f"{json.dumps(key)}: {json.dumps(table)}" for key, table in tables.items())
        (target / f"{name}.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    record(FORMATS / str(FORMAT_VERSION))
