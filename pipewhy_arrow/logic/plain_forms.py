"""Statements that only some systems have, as the plain statements that do the same.

Each plain statement has one target. A table's logic keeps that text, so that lineage, the comparison
of edits and replay need know only the plain forms.
"""

import re
from typing import Final

from sqlglot import Dialect, Token, TokenType, exp

from pipewhy_arrow.schema.limits import SQL_STATEMENT

_REPLACE: Final = re.compile(r"replace\s+((low_priority|delayed)\s+)?(into\b)?", re.IGNORECASE)
_RENAME: Final = re.compile(r"(rename|exchange)\s+tables?\b", re.IGNORECASE)
_SET_ASIDE: Final = "{}__swapped"


def of_text(text: str, dialect: Dialect) -> list[str] | None:
    """For what sqlglot does not parse: ``REPLACE INTO``, ``RENAME TABLE`` and ``EXCHANGE TABLES``."""
    start = _REPLACE.match(text) or _RENAME.match(text)
    if start is None:
        return None
    rest = text[start.end() :]
    try:
        tokens = dialect.tokenize(rest)
        if start.re is _REPLACE:
            return [f"INSERT OR REPLACE INTO {rest[: tokens[-1].end + 1].strip()}"]
        if start[1].lower() == "exchange":
            one, other = _parts(rest, tokens, "and")
            return _swap(exp.to_table(one, dialect=dialect), exp.to_table(other, dialect=dialect), dialect)
        pairs = [_parts(pair, dialect.tokenize(pair), "to") for pair in _parts(rest, tokens, ",")]
        return [f"ALTER TABLE {old} RENAME TO {new}" for old, new in pairs]
    except Exception:  # It is no such statement after all. sqlglot raises built-in errors as well as its own.
        return None


def of_tree(tree: exp.Expr, tokens: list[Token], dialect: Dialect) -> list[str] | None:
    """For ``SWAP WITH``, ``INSERT ALL`` and ``INSERT FIRST``."""
    if isinstance(tree, exp.Alter) and (swap := tree.find(exp.SwapTable)):
        return _swap(tree.this, swap.this, dialect)
    # Each INSERT repeats the query. Past the limit, the statement is reported as not understood.
    size = tokens[-1].end - tokens[0].start
    if isinstance(tree, exp.MultitableInserts) and size * len(tree.expressions) <= SQL_STATEMENT.most:
        return _inserts(tree, tokens[1].token_type is TokenType.OVERWRITE, dialect)
    return None


def _parts(sql: str, tokens: list[Token], separator: str) -> list[str]:
    """The text between the separators."""
    groups: list[list[Token]] = [[]]
    for token in tokens:
        if token.text.lower() == separator and token.token_type is not TokenType.IDENTIFIER:
            groups.append([])
        else:
            groups[-1].append(token)
    return [sql[group[0].start : group[-1].end + 1] for group in groups]


def _swap(one: exp.Expr, other: exp.Expr, dialect: Dialect) -> list[str] | None:
    if not all(isinstance(table.this, exp.Identifier) for table in (one, other)):
        return None
    aside = one.copy()
    aside.this.set("this", _SET_ASIDE.format(one.name))
    names = [table.sql(dialect, comments=False) for table in (one, other, aside)]
    return [f"ALTER TABLE {names[old]} RENAME TO {names[new]}" for old, new in ((0, 2), (1, 0), (2, 1))]


def _inserts(tree: exp.MultitableInserts, overwrites: bool, dialect: Dialect) -> list[str]:
    """An INSERT for each INTO, of the rows that its WHEN or its ELSE lets through."""
    tested: list[exp.Expr] = []
    conditions: list[exp.Expr] = []
    filled: set[exp.Expr] = set()
    inserts = []
    for branch in tree.expressions:
        failed = [exp.func("COALESCE", each.copy(), exp.false()).not_() for each in tested]
        if branch.args.get("else_"):
            conditions = [*failed]
        elif branch.expression:  # An INTO with no WHEN of its own belongs to the one before it.
            conditions = [branch.expression, *(failed if tree.text("kind").upper() == "FIRST" else [])]
            tested.append(branch.expression)
        target, values = branch.this.this, branch.this.expression
        alias = exp.TableAlias(this=exp.to_identifier("selected"))
        rows = exp.select(*(values.expressions[0].expressions if values else [exp.Star()]))
        rows = rows.from_(exp.Subquery(this=tree.args["source"].copy(), alias=alias))
        table = target.this if isinstance(target, exp.Schema) else target
        insert = exp.Insert(
            this=target.copy(),
            expression=rows.where(*conditions),
            overwrite=overwrites and table not in filled,
        )
        filled.add(table)
        inserts.append(insert.sql(dialect, comments=False))
    return inserts
