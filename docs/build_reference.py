"""Write ``reference.md`` from the declarations in ``pipewhy_arrow.schema``. Run it with ``make docs``."""

import ast
import inspect
import pkgutil
from collections import defaultdict
from enum import Enum, Flag
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from pipewhy_arrow import schema
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = f"""\
# Tables and codes

Schema version {SCHEMA_VERSION}. `make docs` writes this page from the declarations, so edit those instead.

These are the Arrow tables that the [Python API](python.md) returns and the store keeps. `NULL_ID` is 2^64 -
1, and stands for "none" in a `uint64` column. [SQL views](output.md#sql-views) show it as NULL, and
give names for codes. A code means something only in its own list: 2 is `UNKNOWN` in a check, and `ADDED` in a
comparison.
"""


def declarations():
    """Every table and every enum, each once and by name."""
    modules = pkgutil.walk_packages(schema.__path__, f"{schema.__name__}.")
    values = [value for module in modules for value in vars(import_module(module.name)).values()]
    tables = {value for value in values if isinstance(value, TableSpec)}
    enums = {value for value in values if inspect.isclass(value) and issubclass(value, Enum) and len(value)}
    return sorted(tables, key=lambda table: table.kind), sorted(enums, key=lambda enum: enum.__name__)


def grid(header, rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def link(name):
    return f"[`{name}`](#{name.lower()})"


def table_section(table):
    rows = [
        (
            f"`{column.name}`",
            f"`{column.type}`" + (" or null" if column.nullable else ""),
            column.meaning
            + (" It refers to `ledger_texts`." if column.plain_name else "")
            + (f" See {link(column.codes.__name__)}." if column.codes else ""),
        )
        for column in table.columns
    ]
    return f"### `{table.kind}`\n\n{table.meaning}\n\n{grid(('Column', 'Type', 'Meaning'), rows)}\n"


def meanings(enum):
    """The docstring under each code. Python does not keep those, so they are read from the source."""
    (declaration,) = ast.parse(inspect.getsource(enum)).body
    return {
        code.targets[0].id: " ".join(below.value.value.split())
        for code, below in pairwise(declaration.body)
        if isinstance(code, ast.Assign) and isinstance(below, ast.Expr)
    }


def enum_section(enum):
    names = [f"`{code.name}`" + ("" if code.value == code.name else f" = `{code.value!r}`") for code in enum]
    label = "Bits" if issubclass(enum, Flag) else "Values"
    meaning = inspect.getdoc(enum).replace("``", "`")
    if set(described := meanings(enum)) == {code.value for code in enum}:
        rows = [(f"`{code}`", sentence) for code, sentence in sorted(described.items())]
        return f"### `{enum.__name__}`\n\n{meaning}\n\n{grid(('Code', 'Meaning'), rows)}\n"
    return f"### `{enum.__name__}`\n\n{meaning}\n\n{label}: {', '.join(names)}.\n"


def element_section(tables):
    places = defaultdict(list)
    for table in tables:
        for column in table.columns:
            for element in column.elements:
                places[element].append(
                    f"`{table.kind.removeprefix('ledger_')}.{column.plain_name or column.name}`"
                )
    rows = [(f"`{element}`", ", ".join(columns)) for element, columns in sorted(places.items())]
    lead = "The view and column of each element of the [lineage record model](lineage.md#govern-lineage)."
    return f"## Elements\n\n{lead}\n\n{grid(('Element', 'Columns'), rows)}\n"


def render():
    tables, enums = declarations()
    return "\n".join(
        [
            INTRODUCTION,
            "## Tables\n",
            *map(table_section, tables),
            "## Codes\n",
            *map(enum_section, enums),
            element_section(tables),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
