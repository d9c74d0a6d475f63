"""``preview`` of one edit, against ``dbt build`` of that model and those below it. Whole processes.

python -m tests.bench.preview [--scale N] [--rounds N] [EDIT ...]
"""

import argparse
import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from pipewhy_arrow import Workspace
from tests.bench import warehouse
from tests.bench.measure import BIN, process, race, row

EDITS = {
    "small": ("daily_revenue", "sum(margin) AS", "sum(margin) + 1 AS"),
    "medium": ("fct_orders", "l.days_late\n", "least(l.days_late, 80) AS days_late\n"),
    "large": ("fct_sales", "l.quantity * ps_supplycost", "least(l.quantity, 49) * ps_supplycost"),
    "every_row": ("fct_sales", "l.quantity * ps_supplycost", "l.quantity * ps_supplycost * 2"),
}
"""A small model near the end, one of 1.5 million rows at scale 1, and two edits to one of 6 million."""


def dbt(root, *arguments):
    return process(BIN / "dbt", "--quiet", *arguments, "--profiles-dir", ".", cwd=root)


def write(root, name, query):
    def reference(found):
        table = found[2]
        call = f"ref('{table}')" if table in warehouse.MODELS else f"source('tpch', '{table}')"
        return f"{found[1]} {{{{ {call} }}}}" if table in (*warehouse.MODELS, *warehouse.KEYS) else found[0]

    (root / "models" / f"{name}.sql").write_text(re.sub(r"(FROM|JOIN) (\w+)", reference, query))


def project(root, scale):
    """The warehouse as a dbt project: built, scanned, and checked as the day's ``why`` would have it."""
    warehouse.create(root, scale)
    config = (root / "pipewhy.toml").read_text()
    tables = ", ".join(f"{{name: {name}}}" for name in warehouse.KEYS)
    for path, text in {
        "pipewhy.toml": config.replace('sql = ["models/*.sql"]', 'dbt = ["target/manifest.json"]'),
        "dbt_project.yml": "name: tpch\nprofile: tpch\nmodels: {tpch: {+materialized: table}}\n",
        "profiles.yml": f"tpch: {{target: t, outputs: {{t: {{type: duckdb, path: {warehouse.DATABASE}}}}}}}",
        "models/sources.yml": f"sources: [{{name: tpch, schema: main, tables: [{tables}]}}]",
    }.items():
        (root / path).write_text(text)
    for name, query in warehouse.MODELS.items():
        write(root, name, query)
    dbt(root, "build")
    Workspace(root).scan()
    Workspace(root).check(models=True)


def compare(root, edit, rounds):
    name, old, new = EDITS[edit]
    query = warehouse.MODELS[name]
    assert old in query
    write(root, name, query.replace(old, new))
    dbt(root, "compile", "--target-path", "edited")
    rivals = {
        "preview": lambda: process(BIN / "pipewhy", "preview", "--manifest", "edited", cwd=root, ok=(1,)),
        "dbt": lambda: dbt(root, "build", "--select", f"{name}+"),
    }
    seconds, peaks = race(rivals, rounds)
    write(root, name, query)
    row(
        f"preview of an edit to {name} ({edit})",
        seconds["preview"],
        "dbt build of it and below",
        seconds["dbt"],
        1,
    )
    print(f"peak memory: {peaks['preview']:.0f} MB (dbt: {peaks['dbt']:.0f})")


def main(arguments=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("edits", nargs="*", default=list(EDITS), help=f"among {', '.join(EDITS)}")
    parser.add_argument("--scale", default="1", help="the scale factor of TPC-H")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args(arguments)
    os.environ.update(DO_NOT_TRACK="1", DBT_SEND_ANONYMOUS_USAGE_STATS="false")
    # Another process does the heavy work, because a child's peak memory starts from that of its parent.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(project, Path(folder), options.scale).result()
        for edit in options.edits:
            compare(Path(folder), edit, options.rounds)


if __name__ == "__main__":
    main(sys.argv[1:])
