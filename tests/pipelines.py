"""A real DuckDB pipeline in a folder, and the command line run on it."""

import json
import shutil
import tempfile
from functools import cache

import duckdb
from click.testing import CliRunner

from pipewhy_arrow import Workspace
from pipewhy_arrow.cli.main import main
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.schema.text import quote_name, quote_text

RECORDING = '[incidents]\nrecurrence_window = "24h"\n'
CONFIG = '[[sources]]\nuri = "shop.duckdb"\n'


def pipewhy(root, *arguments):
    """Run a command. An exception that the command line lets through fails the test."""
    return CliRunner().invoke(main, ["--workspace", str(root), *map(str, arguments)], catch_exceptions=False)


def rows_of(result):
    return json.loads(result.stdout)["rows"]


def roles_of(rows):
    """Each dataset that has a role, as ``ROLE EXPLANATION ...`` by its short name."""
    return {
        row["short_name"]: " ".join([row["role"], *row["explanations"]])
        for row in rows
        if row["role"] != "NONE"
    }


@cache
def _engine():
    """Starting DuckDB takes six times as long as attaching a file, writing to it and letting it go."""
    return duckdb.connect(config={"threads": 1})


class Pipeline:
    """Models are SQL files that run in the order in which they were first written."""

    def __init__(self, root, config=""):
        self.root = root
        self.workspace = Workspace(root)
        self.models = {}
        self.configure(config)

    def configure(self, config):
        self.config = config
        lineage = '[lineage]\nsql = ["models/*.sql"]\n' if self.models else ""
        (self.root / "pipewhy.toml").write_text(f"{config}\n{CONFIG}{lineage}")

    def execute(self, sql):
        _engine().execute(f"ATTACH {quote_text(str(self.root / 'shop.duckdb'))} AS shop")
        try:
            with _engine().cursor() as connection:
                return connection.execute("USE shop").execute(sql).fetchall()
        finally:
            for (name,) in _engine().execute("SHOW DATABASES").fetchall():
                if name != "memory":
                    _engine().execute(f"DETACH {quote_name(name)}")

    def write(self, **models):
        """A model is a SELECT, which builds a table, or whole statements. An empty one is deleted."""
        (self.root / "models").mkdir(exist_ok=True)
        for name, sql in models.items():
            path = self.root / "models" / f"{name}.sql"
            if sql:
                is_query = sql.lstrip().upper().startswith(("SELECT", "WITH", "/*"))
                self.models[name] = f"CREATE OR REPLACE TABLE {name} AS {sql}" if is_query else sql
                path.write_text(self.models[name])
            else:
                del self.models[name]
                path.unlink()
        self.configure(self.config)

    def build(self, *names):
        self.execute(";\n".join(self.models[name] for name in names or self.models) or "SELECT 1")

    def scan(self, label=None):
        return self.workspace.scan(label)

    def roles(self, node=None, **snapshots):
        return roles_of(self.workspace.why(node, **snapshots).batch.to_pylist())

    def query(self, sql):
        return [tuple(row.values()) for row in self.workspace.sql(sql).batch.to_pylist()]

    def run(self, *arguments):
        return pipewhy(self.root, *arguments)


def shop(root, config=""):
    """raw -> staged (a view) -> totals and counts, built and not yet scanned."""
    pipeline = Pipeline(root, config)
    pipeline.execute(
        "CREATE TABLE raw AS SELECT range AS id, range % 3 AS shop, range * 10 AS amount FROM range(9)"
    )
    pipeline.write(
        staged="CREATE OR REPLACE VIEW staged AS SELECT id, shop, amount FROM raw",
        totals="SELECT shop, sum(amount) AS total FROM staged GROUP BY shop",
        counts="SELECT count(*) AS n FROM staged",
    )
    pipeline.build()
    return pipeline


_BUILT = {}


def built_once(root, key, build):
    """``build(root)`` the first time that ``key`` is asked for, and afterwards a copy of what that made."""
    if key not in _BUILT:
        pipeline, kept = build(root), tempfile.TemporaryDirectory()
        shutil.copytree(root, kept.name, dirs_exist_ok=True)
        _BUILT[key] = kept, pipeline.config, dict(pipeline.models)
        return pipeline
    kept, config, models = _BUILT[key]
    pipeline = Pipeline(root, config)
    pipeline.models.update(models)
    shutil.copytree(kept.name, root, dirs_exist_ok=True)
    return pipeline


def scanned_shop(root, config=""):
    """``shop`` after its first scan, in an empty folder. Two with one config are copies of one workspace."""

    def build(root):
        pipeline = shop(root, config)
        pipeline.scan()
        return pipeline

    return built_once(root, ("shop", config), build)


@cache
def the_demo():
    """The folder and the result of one real ``pipewhy demo``, which takes seconds. Do not change it."""
    kept = tempfile.TemporaryDirectory()
    return kept, pipewhy(".", "demo", kept.name)


def demo_copy(root):
    shutil.copytree(the_demo()[0].name, root, dirs_exist_ok=True)
    return Workspace(root)


def last_snapshot(reader):
    history = History(reader)
    return history.as_scanned(history.last.number)
