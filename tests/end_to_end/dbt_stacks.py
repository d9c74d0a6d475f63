"""A small dbt project that a test writes, builds and asks about."""

import duckdb

from tests.pipelines import pipewhy, roles_of, rows_of

ENTRY, DOWNSTREAM = "ENTRY_POINT SOURCE_CHANGED", "DOWNSTREAM UPSTREAM_CHANGED"
EDITED = "ENTRY_POINT LOGIC_CHANGED"


class Project:
    def __init__(self, root, dbt, files, output="type: duckdb, path: wh.duckdb"):
        self.root, self._dbt = root, dbt
        usual = {
            "dbt_project.yml": "name: p\nprofile: p\nmodels: {p: {+materialized: table}}\n",
            "profiles.yml": f"p: {{target: dev, outputs: {{dev: {{{output}}}}}}}",
        }
        for path, text in (usual | files).items():
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_text(text)

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def execute(self, sql, file="wh.duckdb"):
        with duckdb.connect(self.root / file) as connection:
            connection.execute(sql)

    def dbt(self, *arguments):
        self._dbt(self.root, *(arguments or ["build"]))

    def rows(self, *arguments):
        result = pipewhy(self.root, *arguments, "--format", "json")
        assert result.exit_code in (0, 1, 3), result.output
        return rows_of(result)

    def scan(self):
        result = pipewhy(self.root, "scan")
        assert result.exit_code == 0, result.output
        return " ".join(result.output.split())

    def roles(self):
        """After a scan, the role of each dataset that changed."""
        self.scan()
        return {name: role for name, role in roles_of(self.rows("why")).items() if role != "EXPOSED"}

    def replayed(self):
        rows = self.rows("check", "--models")
        return {row["dataset"].rpartition(".")[2] for row in rows if row["status"] == "REPRODUCED"}
