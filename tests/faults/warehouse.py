"""A generated pipeline in a DuckDB file, and its days: a load, and then a build of every model."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import duckdb
import pyarrow as pa

from tests.faults import project
from tests.faults.generator import REFS

DAYS = 10
"""How many days of rows the sources start with."""
FIRST_BUILD = datetime(2024, 3, 10, 2, tzinfo=UTC)
TYPES = {"id": "BIGINT", "ref": "BIGINT", "int": "BIGINT", "float": "DOUBLE", "text": "TEXT", "date": "DATE"}
WORDS = ["amber", "blue", "coral", "dune", "écru"]


class Warehouse:
    """The database is open inside a ``with`` block, and free for a scan outside one."""

    def __init__(self, root, tables, rng, dbt=False, day=0):
        self.root, self.tables, self.rng, self.dbt, self.day = root, tables, rng, dbt, day
        self.sources = [table for table in tables if not table.query]
        self.models = [table for table in tables if table.query]
        self.queries = {table.name: table.query for table in self.models}

    def __enter__(self):
        config = {"threads": 1, "default_block_size": 16384}
        self.db = duckdb.connect(self.root / "warehouse.duckdb", config=config)
        return self

    def __exit__(self, *_):
        self.db.close()

    @property
    def now(self):
        """When today's build runs."""
        return FIRST_BUILD + timedelta(self.day, minutes=self.day * 7)

    @property
    def today(self):
        return self.now.date()

    # Loading

    def create(self):
        project.write_config(self.root, self.tables, self.dbt)
        for table in self.sources:
            columns = [f"{column.name} {TYPES[column.kind]}" for column in table.columns]
            constraint = ", PRIMARY KEY (id)" if table.constrained else ""
            self.db.execute(f"CREATE TABLE {table.name} ({', '.join(columns)}{constraint})")
            ages = [DAYS - 1 - number * DAYS // table.size for number in range(table.size)]
            self.load(table, [self.today - timedelta(age) for age in ages])

    def next_day(self):
        self.day += 1
        for table in self.sources:
            if table.churning:
                word = self.rng.choice(WORDS)
                self.db.execute(
                    f"UPDATE {table.name} SET status = '{word}' WHERE (cents + {self.day}) % 20 = 0"
                )
            if table.growing:
                self.load(table, [self.today] * round(table.size / DAYS * self.rng.uniform(0.8, 1.2)))

    def load(self, table, days):
        """Insert a row for each of these days. A source with no key gets some rows twice."""
        next_id = "coalesce(max(id) + 1, 0)" if table.unique else "count(*)"
        [(first,)] = self.db.execute(f"SELECT {next_id} FROM {table.name}").fetchall()
        rows = [
            {c.name: number if c.name == "id" else self.value(c.kind, day) for c in table.columns}
            for number, day in enumerate(days, first)
        ]
        if not table.unique:
            rows += self.rng.sample(rows, len(rows) // 20)
        self.db.from_arrow(pa.Table.from_pylist(rows)).insert_into(table.name)

    def value(self, kind, day):
        if kind == "date":
            return day
        if self.rng.random() < 0.03:
            return None
        if kind == "text":
            return self.rng.choice(WORDS)
        if kind == "float":
            return round(self.rng.uniform(0.5, 900), 2)
        return self.rng.randrange(REFS if kind == "ref" else 500)

    # Building

    def build(self, faults=()):
        """Run every model, with each fault at its moment. Return the queries that were run."""
        queries = self.queries | {fault.table.name: fault.query for fault in faults if fault.query}

        def write(moment, table=None):
            for fault in faults:
                if fault.write and fault.moment == moment and table in (None, fault.table):
                    self.db.execute(fault.write)

        write("before")
        for table in self.models:
            self.db.execute(table.script(self.as_run(table, queries[table.name])))
            write("during", table)
        write("after")
        return queries

    def as_run(self, table, query):
        """The clock shows the simulated time, and ties fall another way each day, as on many threads."""
        if table.tied:
            name = table.parents[0].name
            query = re.sub(rf"\b{name}\b", f"(FROM {name} AS t ORDER BY hash(t, {self.day}))", query)
        query = query.replace("now()", f"TIMESTAMPTZ '{self.now}'")
        return query.replace("current_date", f"DATE '{self.today}'")

    def run(self, faults=()):
        """Build for good, and leave the SQL where a scan will find it."""
        self.db.begin()
        queries = self.build(faults)
        self.db.commit()
        if self.dbt:
            project.write_artifacts(self.root, self.tables, queries, self.day)
        else:
            project.write_files(self.root, self.models, queries)

    @contextmanager
    def supposing(self, faults):
        """Today as it would be with these faults. Afterwards, it is as if nothing had been built."""
        self.db.begin()
        try:
            yield self.build(faults)
        finally:
            self.db.rollback()
