"""A script's variables: which statements set them, and which expressions read them.

Names are case-folded, and have no ``@`` or ``$``.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Final

from sqlglot import Dialect, exp

from pipewhy_arrow.logic.repairs import TSQL

_MARKED: Final = (*TSQL, "mysql", "doris", "starrocks", "snowflake", "bigquery")
"""These write ``@name`` or ``$name``."""
_BARE: Final = ("bigquery", "spark", "databricks")
"""These read a variable as they do a column."""
_SETS_VARIABLE: Final = re.compile(r"set (@ (?!@)|var(iable)? (?!=))")


@dataclass(frozen=True)
class Assignment:
    """Several ``names`` take the columns of one query or tuple. With no ``value``, they are only declared."""

    names: tuple[str, ...]
    value: exp.Expr | None


def sets_variable(sql_words: Sequence[str], dialect: Dialect) -> bool:
    """Whether a statement is the SET of a variable, and not that of a setting."""
    if dialect in ("bigquery", "snowflake"):
        return sql_words[0] == "set" and list(sql_words[1:2]) != ["@"]
    return _SETS_VARIABLE.match(" ".join(sql_words[:4])) is not None


def assignments(tree: exp.Expr, dialect: Dialect) -> list[Assignment]:
    """What a statement assigns. Empty if it does anything else, such as declare a table."""
    if isinstance(tree, exp.Declare):
        items = tree.expressions
        if any(not isinstance(item.args.get("kind") or exp.DataType(), exp.DataType) for item in items):
            return []
        return [
            Assignment((name.name.casefold(),), item.args.get("default") or None)
            for item in items
            for name in item.this
        ]
    if isinstance(tree, exp.Set):
        pairs = [item.this for item in tree.expressions]
        if not all(isinstance(pair, exp.EQ) for pair in pairs):
            return []
        return [Assignment(_names(pair.this), pair.expression) for pair in pairs]
    return _selected(tree, dialect) if isinstance(tree, exp.Select) and dialect in _MARKED else []


def _names(node: exp.Expr) -> tuple[str, ...]:
    parts = node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]
    return tuple(part.name.casefold() for part in parts)


def _selected(tree: exp.Select, dialect: Dialect) -> list[Assignment]:
    """``SELECT a INTO @v``, T-SQL's ``SELECT @v = a`` and MySQL's ``SELECT @v := a``."""
    into = tree.args.get("into")
    if into and isinstance(into.this, exp.Table) and isinstance(into.this.this, exp.Parameter):
        return [Assignment(_names(into.this.this), tree)]
    sign = exp.EQ if dialect in TSQL else exp.PropertyEQ
    items = tree.expressions
    if not items or not all(
        isinstance(each, sign) and isinstance(each.this, exp.Parameter) for each in items
    ):
        return []
    query = tree.copy()
    query.set("expressions", [item.expression for item in query.expressions])
    return [Assignment(tuple(item.this.name.casefold() for item in items), query)]


def variable_read(node: exp.Expr, dialect: Dialect, known: Container[str]) -> str | None:
    """The variable that a node reads. A bare name may be one only if the script has made it ``known``."""
    if isinstance(node, exp.Column):
        name = node.parts[0].name.casefold()
        return name if name in known and dialect in _BARE else None
    if isinstance(node, exp.Parameter):
        is_own = isinstance(node.this, exp.Var) and not isinstance(node.parent, exp.Parameter)
        return node.name.casefold() if is_own and dialect in _MARKED else None
    if isinstance(node, exp.Placeholder) and node.this and dialect == "snowflake":
        return node.name.casefold()
    if isinstance(node, exp.Anonymous) and node.name.lower() == "getvariable":
        return next((each.name.casefold() for each in node.expressions if each.is_string), "?")
    return None
