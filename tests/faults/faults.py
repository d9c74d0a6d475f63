"""Faults, as plans that a day can be built with or without."""

from dataclasses import dataclass

from tests.faults.generator import REFS
from tests.faults.tables import Table, affected

WRONG = {
    "int": ["coalesce({}, 0) + 1", "coalesce({}, 1) * 100", "NULL"],
    "float": ["coalesce({}, 0) + 0.01", "coalesce({}, 1) * 100", "NULL"],
    "text": ["'other'", "upper({})", "NULL"],
    "date": ["{} - 1"],
    "ref": [f"(coalesce({{}}, 0) + 1) % {REFS}", "9999"],
}


@dataclass(eq=False)
class Fault:
    """A statement to ``write`` with, or another ``query`` for a model.

    A write's ``moment`` is "before" the day's build, "during" it, so that the models below read what
    was written, or "after" it.
    """

    table: Table
    columns: set
    write: str = ""
    moment: str = "before"
    query: str = ""
    late: bool = False
    """Whether it is a good row that came late. The fault is then in each model that misses it."""

    @property
    def description(self):
        if self.write:
            return f"{self.moment} the build: {self.write}"
        lines = [
            line.strip() for line in self.query.splitlines() if line not in self.table.query.splitlines()
        ]
        return f"{self.table.name} now has: {' '.join(lines)}"


def some_rows(house, table, count, before=0):
    """A query for row IDs. In a growing source, they are of earlier days."""
    old = f" WHERE day < DATE '{house.today}' - {before}" if table.growing else ""
    order = f"hash(t, {house.rng.randrange(10**6)})"
    return f"SELECT rowid FROM {table.name} AS t{old} ORDER BY {order} LIMIT {count}"


def update(house, table, column, wrong=None):
    value = house.rng.choice(wrong or WRONG[column.kind]).format(column.name)
    sql = f"UPDATE {table.name} SET {column.name} = {value} WHERE rowid IN ({some_rows(house, table, 1)})"
    return Fault(table, {column.name}, sql)


def delete(house, table):
    rows = some_rows(house, table, house.rng.randint(1, 8))
    return Fault(table, table.everything, f"DELETE FROM {table.name} WHERE rowid IN ({rows})")


# In a source


def watched(house):
    """The sources whose old rows must stay. The config allows anything in the others."""
    return [table for table in house.sources if not table.churning]


def edited_cell(house):
    table = house.rng.choice(watched(house))
    return update(house, table, house.rng.choice(table.of("int", "float", "text", "date")))


def changed_join_key(house):
    table = house.rng.choice(watched(house))
    (column,) = table.of("ref")
    return update(house, table, column, ["9999"] if table.unique == column.name else None)


def swapped_values(house):
    table = house.rng.choice(watched(house))
    column = house.rng.choice([c for c in table.columns if c.name != table.unique]).name
    values = dict(house.db.execute(f"SELECT rowid, {column} FROM {table.name}").fetchall())
    a, *others = (row for (row,) in house.db.execute(some_rows(house, table, 20)).fetchall())
    b = next((row for row in others if values[row] != values[a]), others[0])
    sql = (
        f"UPDATE {table.name} AS t SET {column} = o.{column} FROM {table.name} AS o "
        f"WHERE t.rowid IN ({a}, {b}) AND o.rowid = {a + b} - t.rowid"
    )
    return Fault(table, {column}, sql)


def deleted_rows(house):
    return delete(house, house.rng.choice(watched(house)))


def double_load(house):
    """The whole table, or its newest day, again. A primary key would have refused it."""
    table = house.rng.choice([table for table in watched(house) if not table.constrained])
    newest = table.of("date") and house.rng.random() < 0.5
    where = f" WHERE day = (SELECT max(day) FROM {table.name})" if newest else ""
    return Fault(table, table.everything, f"INSERT INTO {table.name} FROM {table.name}{where}")


def late_row(house):
    """A few new rows, dated further back than any incremental model looks."""
    above = {name for table in house.models if table.newer for name in table.ancestors}
    growing = [table for table in watched(house) if table.growing]
    table = house.rng.choice([table for table in growing if table.name in above] or growing)
    fresh = "cents + 500 AS cents" + ", id + 10000 AS id" * bool(table.unique)
    rows = some_rows(house, table, house.rng.randint(1, 3), before=2)
    sql = f"INSERT INTO {table.name} SELECT * REPLACE ({fresh}) FROM {table.name} WHERE rowid IN ({rows})"
    return Fault(table, table.everything, sql, late=True)


# In a model


def edited_sql(house):
    table = house.rng.choice(house.models)
    broad = house.rng.random() < 0.4
    edits = [edit for edit in table.edits if (edit.columns == table.everything) == broad]
    edit = house.rng.choice(edits or table.edits)
    return Fault(table, edit.columns, query=edit.query)


def by_hand(plan):
    """A write to a model's table. Only in an incremental one can a write outlast a build."""

    def fault(house):
        table = house.rng.choice([table for table in house.models if not table.view])
        planned = plan(house, table)
        planned.moment = house.rng.choice(["during", "after", *["before"] * bool(table.newer)])
        return planned

    fault.__name__ = plan.__name__
    return fault


@by_hand
def hand_update(house, table):
    return update(house, table, house.rng.choice(table.of(*WRONG)))


@by_hand
def hand_delete(house, table):
    return delete(house, table)


@by_hand
def hand_insert(house, table):
    """Copies of rows, as they are or with another number."""
    column = house.rng.choice(table.of("int")).name
    items = house.rng.choice(["*", f"* REPLACE ({column} + 7 AS {column})"])
    rows = some_rows(house, table, house.rng.randint(1, 3))
    sql = f"INSERT INTO {table.name} SELECT {items} FROM {table.name} WHERE rowid IN ({rows})"
    return Fault(table, table.everything, sql)


@by_hand
def hand_empty(house, table):
    return Fault(table, table.everything, f"DELETE FROM {table.name}")


SOURCE_FAULTS = [edited_cell, changed_join_key, swapped_values, deleted_rows, double_load]
WRITES = [hand_update, hand_delete, hand_insert, hand_empty]


# Two at once


def unrelated(tables, first, second):
    """Whether neither fault can reach a column that the other touches."""
    return not any(
        affected(tables, a.table, a.columns) & {(b.table.name, name) for name in b.columns}
        for a, b in ((first, second), (second, first))
    )


def pair(house, apart):
    """Faults in two tables, upstream first: on unrelated columns if ``apart``, and else on one path.

    For half of the unrelated pairs, one table is sought below the other, where only columns tell them apart.
    """
    names = [table.name for table in house.tables]
    stacked_tries = house.rng.choice([0, 200])
    while True:
        stacked_tries -= 1
        families = house.rng.choices([SOURCE_FAULTS, [edited_sql], WRITES], k=2)
        drawn = [house.rng.choice(family)(house) for family in families]
        first, second = sorted(drawn, key=lambda fault: names.index(fault.table.name))
        if first.table is second.table or unrelated(house.tables, first, second) != apart:
            continue
        if stacked_tries < 0 or first.table.name in second.table.ancestors:
            return [first, second]
