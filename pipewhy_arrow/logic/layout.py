"""One layout for SQL that is shown side by side."""

import re
from typing import Final

from sqlglot import Dialect, exp

from pipewhy_arrow.logic.statements import most_steps

_SPREAD: Final = re.compile(r"\(\n +([^\n]{1,70})\n *\)")
"""sqlglot gives three lines to even the shortest expression in brackets."""


def laid_out(sql: str, dialect: str) -> list[str]:
    """The lines of ``sql``, less comments, optional words and needless brackets.

    Empty if it cannot be parsed.
    """
    try:
        reader = Dialect.get_or_raise(dialect)
        tokens = reader.tokenize(sql)
        trees = [tree for tree in reader.parser(max_nodes=most_steps(tokens)).parse(tokens, sql) if tree]
        for join in (join for tree in trees for join in tree.find_all(exp.Join)):
            if join.kind in ("INNER", "OUTER"):
                join.set("kind", None)
        for brackets in [each for tree in trees for each in tree.find_all(exp.Paren)]:
            if _needless(brackets):
                brackets.replace(brackets.this)
        texts = [tree.sql(dialect, pretty=True, comments=False, normalize=True) for tree in trees]
    except Exception:  # On odd SQL, sqlglot raises built-in errors as well as its own.
        return []
    return [line for text in texts for line in _closed_up(text).splitlines()]


def _closed_up(text: str) -> str:
    while (shorter := _SPREAD.sub(r"(\1)", text)) != text:
        text = shorter
    return text


def _needless(brackets: exp.Paren) -> bool:
    """A database gives a view back with brackets around every operation. Those that may group stay."""
    inner, outer = brackets.this, brackets.parent
    if not isinstance(inner, exp.Binary | exp.Predicate | exp.Not | exp.Column | exp.Paren):
        return False
    if isinstance(outer, exp.And | exp.Or):
        return type(inner) is type(outer) or isinstance(inner, exp.Predicate | exp.Not | exp.Column)
    if isinstance(outer, exp.Join):
        return brackets.arg_key == "on"
    clauses = exp.Where | exp.Having | exp.Qualify | exp.Select | exp.Alias
    return isinstance(outer, clauses | exp.Paren | exp.Case | exp.If | exp.AggFunc)
