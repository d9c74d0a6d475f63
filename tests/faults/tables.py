"""What the generator knows of its own pipeline. PipeWhy's lineage is never consulted."""

from dataclasses import dataclass, field
from functools import cached_property

ROWS = "*"
"""Stands among a table's columns for which rows it has."""
NEWER = "{newer}"
"""Where an incremental model's query takes the filter that keeps to new rows."""


@dataclass
class Column:
    """``kind`` is id, ref (a join key), text, int, float, date or time. ``reads`` has (table, column)s."""

    name: str
    kind: str
    expression: str = ""
    reads: frozenset = frozenset()


@dataclass
class Edit:
    """A model's query after a mistake, and the columns that the mistake bears on."""

    query: str
    columns: set


@dataclass
class Table:
    """A source, or with a ``query`` a model. ``row_reads`` decide its rows; ``size`` estimates them."""

    name: str
    columns: list
    size: int
    unique: str | None = None
    constrained: bool = False
    growing: bool = False
    churning: bool = False
    """A source whose old rows are updated every day."""
    steady: bool = True
    """Whether a normal day leaves its rows of earlier days as they are."""
    query: str = ""
    view: bool = False
    parents: tuple = ()
    row_reads: frozenset = frozenset()
    edits: list = field(default_factory=list)
    tied: bool = False
    """Whether the order of its input's rows decides some of its own."""
    newer: str = ""
    """An incremental model's filter, with ``{this}`` for its own name. ``unique`` is what it merges on."""

    def of(self, *kinds):
        return [column for column in self.columns if column.kind in kinds]

    @property
    def everything(self):
        return {ROWS, *(column.name for column in self.columns)}

    @cached_property
    def depth(self):
        return max((parent.depth + 1 for parent in self.parents), default=0)

    @cached_property
    def ancestors(self):
        return {name for parent in self.parents for name in (parent.name, *parent.ancestors)}

    def script(self, query):
        """The statements that build it from a version of its query."""
        name, key = self.name, self.unique
        if not self.newer:
            return f"CREATE OR REPLACE {'VIEW' if self.view else 'TABLE'} {name} AS\n{query};\n"
        new = query.replace(NEWER, self.newer.format(this=name))
        first = f"CREATE TABLE IF NOT EXISTS {name} AS\n{query.replace(NEWER, '')};\n"
        if not key:
            return f"{first}INSERT INTO {name}\n{new};\n"
        return (
            f"{first}CREATE OR REPLACE TEMP TABLE new_{name} AS\n{new};\n"
            f"DELETE FROM {name} WHERE {key} IN (SELECT {key} FROM new_{name});\n"
            f"INSERT INTO {name} SELECT * FROM new_{name};\n"
        )


def affected(tables, table, columns):
    """Every (table, column) that a change to these columns could reach. ``tables`` is in build order."""
    reached = {(table.name, name) for name in columns}
    for model in tables:
        if model.row_reads & reached:
            reached |= {(model.name, name) for name in model.everything}
        reached |= {(model.name, column.name) for column in model.columns if column.reads & reached}
    return reached
