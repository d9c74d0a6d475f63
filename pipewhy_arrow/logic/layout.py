"""One layout for SQL that is shown side by side."""

import re
from functools import cache
from typing import Final

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from pipewhy_arrow.logic.statements import most_steps

_SPREAD: Final = re.compile(r"\(\n +([^\n]{1,70})\n *\)")
"""sqlglot gives three lines to even the shortest expression in brackets."""
_CALLS: Final = exp.Coalesce | exp.Nullif | exp.Cast | exp.Round | exp.Abs | exp.Anonymous
"""Always written as calls. Other functions may be written as operators, which brackets group."""
_PLAIN: Final = re.compile(r"[a-z_][a-z0-9_]*")


def laid_out(sql: str, dialect: str) -> list[str]:
    """The lines of ``sql``, less comments, optional words and needless brackets and quotes.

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
        for name in (each for tree in trees for each in tree.find_all(exp.Identifier)):
            if name.quoted and _PLAIN.fullmatch(name.name) and _reads_bare(name.name, dialect):
                name.set("quoted", False)
        texts = [tree.sql(dialect, pretty=True, comments=False, normalize=True) for tree in trees]
    except Exception:  # On odd SQL, sqlglot raises built-in errors as well as its own.
        return []
    return [line for text in texts for line in _closed_up(text).splitlines()]


def _closed_up(text: str) -> str:
    while (shorter := _SPREAD.sub(r"(\1)", text)) != text:
        text = shorter
    return text


@cache
def _reads_bare(name: str, dialect: str) -> bool:
    """A database gives a view back with quotes around any keyword. Most mean the same without."""
    reader = Dialect.get_or_raise(dialect)
    try:
        [tree] = reader.parse(name)
    except (SqlglotError, ValueError):
        return False
    return (
        isinstance(tree, exp.Column)
        and name not in reader.generator_class.RESERVED_KEYWORDS
        and reader.normalize_identifier(tree.this).name == name
    )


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
    return isinstance(outer, clauses | exp.Paren | exp.Case | exp.If | exp.AggFunc | _CALLS)
