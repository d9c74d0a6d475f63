"""Rewrite a DuckDB query so that each row that it gives lists the input rows that it was made from.

The list is a last column, ``TAG``. A row that matters only by keeping another out, as in ``NOT EXISTS``,
is not listed, so the caller confirms the list by replay.
"""

from functools import lru_cache

import sqlglot
from sqlglot import ErrorLevel, exp

from pipewhy_arrow.logic.compose import TAG
from pipewhy_arrow.logic.program import DUCKDB

_Tagged = dict[str, bool]
"""Whether each relation in scope has the column."""


@lru_cache(maxsize=256)
def tagged(query: str, relations: frozenset[str], windows: bool) -> str | None:
    """``relations`` are the inputs that have the column. None if the query cannot be rewritten.

    With ``windows``, a row is also made from the rows that its window functions look at.
    """
    try:
        tree, has_tag = _query(sqlglot.parse_one(query, read=DUCKDB), dict.fromkeys(relations, True), windows)
        return (tree if has_tag else _padded(tree)).sql(DUCKDB, unsupported_level=ErrorLevel.IGNORE)
    except Exception:  # On odd SQL, sqlglot raises built-in errors as well as its own.
        return None


def _query(node: exp.Expr, scope: _Tagged, windows: bool) -> tuple[exp.Expr, bool]:
    scope = dict(scope)
    for cte in node.ctes if isinstance(node, exp.Query) else ():
        body, scope[cte.alias.casefold()] = _query(cte.this, scope, windows)
        cte.set("this", body)
    if isinstance(node, exp.Subquery):
        inner, has_tag = _query(node.this, scope, windows)
        node.set("this", inner)
        return node, has_tag
    if isinstance(node, exp.SetOperation):
        return _set_operation(node, scope, windows)
    return _select(node, scope, windows) if isinstance(node, exp.Select) else (node, False)


def _set_operation(node: exp.SetOperation, scope: _Tagged, windows: bool) -> tuple[exp.Expr, bool]:
    sides = {name: _query(node.args[name], scope, windows) for name in ("this", "expression")}
    if not any(has_tag for _, has_tag in sides.values()):
        return node, False
    if not isinstance(node, exp.Union):
        raise NotImplementedError
    for name, (side, has_tag) in sides.items():
        node.set(name, side if has_tag else _padded(side))
    return _less_distinct(node), True


def _select(node: exp.Select, scope: _Tagged, windows: bool) -> tuple[exp.Expr, bool]:
    start = node.args.get("from_")
    joins = [join for join in node.args.get("joins") or () if join.kind not in ("SEMI", "ANTI")]
    names = [
        name
        for number, part in enumerate([start, *joins] if start else [])
        if (name := _source(part.this, number, scope, windows))
    ]
    if not names:
        return node, False
    for item in node.expressions:
        star = item.this if isinstance(item, exp.Column) and item.table.casefold() in names else item
        if isinstance(star, exp.Star):
            star.append("except_", exp.column(TAG))
    lists = [exp.column(TAG, table=exp.to_identifier(name, quoted=True)).sql(DUCKDB) for name in names]
    rows = f"list_concat({', '.join(lists)})" if lists[1:] else lists[0]
    computed = [*node.expressions, *filter(None, map(node.args.get, ("qualify", "having")))]
    own = [
        each
        for item in computed
        for each in item.walk(prune=lambda part: isinstance(part, exp.Query))
        if isinstance(each, exp.AggFunc | exp.Window)
    ]
    if node.args.get("group") or any(isinstance(each, exp.AggFunc) and not _in_window(each) for each in own):
        rows = _gathered(rows)
    frames = {_frame(each) for each in own if windows and isinstance(each, exp.Window)}
    if frames:
        rows = f"list_concat({', '.join([rows, *(_gathered(rows, frame) for frame in sorted(frames))])})"
    node.append("expressions", exp.alias_(sqlglot.parse_one(rows, read=DUCKDB), TAG))
    return _less_distinct(node), True


def _source(node: exp.Expr, number: int, scope: _Tagged, windows: bool) -> str | None:
    """The name by which a query knows one of its sources, if that has the column."""
    if isinstance(node, exp.Subquery) and _query(node, scope, windows)[1]:
        if not node.alias:
            node.set("alias", exp.TableAlias(this=exp.to_identifier(f"pipewhy_part_{number}")))
    elif not (isinstance(node, exp.Table) and not node.db and scope.get(node.name.casefold())):
        return None
    return node.alias_or_name.casefold()


def _in_window(call: exp.Expr) -> bool:
    while isinstance(call.parent, exp.Filter | exp.IgnoreNulls | exp.RespectNulls):
        call = call.parent
    return isinstance(call.parent, exp.Window) and call.arg_key == "this"


def _frame(window: exp.Window) -> str:
    """The ``OVER`` clause of the rows that a window function looks at."""
    frame = window.copy()
    if isinstance(frame.this, exp.Lead | exp.Ntile | exp.PercentRank | exp.CumeDist):
        frame.set("order", None)
        frame.set("spec", None)
    frame.set("this", exp.Null())
    return frame.sql(DUCKDB).removeprefix("NULL")


def _gathered(rows: str, frame: str = "") -> str:
    return f"list_distinct(flatten(list({rows}) FILTER (WHERE len({rows}) > 0){frame}))"


def _less_distinct(node: exp.Query) -> exp.Expr:
    """Equal rows now differ in their lists, so they are grouped instead."""
    distinct = node.args.get("distinct")
    if not distinct or (isinstance(distinct, exp.Distinct) and distinct.args.get("on")):
        return node
    if node.args.get("limit"):
        raise NotImplementedError
    node.set("distinct", False if isinstance(node, exp.SetOperation) else None)
    return _around(node, f"SELECT * EXCLUDE ({TAG}), {_gathered(TAG)} AS {TAG} FROM t GROUP BY ALL")


def _padded(node: exp.Expr) -> exp.Expr:
    return _around(node, f"SELECT *, CAST(NULL AS BIGINT[]) AS {TAG} FROM t")


def _around(node: exp.Expr, query: str) -> exp.Expr:
    outer = sqlglot.parse_one(query, read=DUCKDB)
    outer.args["from_"].set("this", exp.Subquery(this=node.copy()))
    return outer
