"""Where a query's result depends on the order of its input, and what it gives at the extremes.

Running a query on reordered rows shows some of the results that ties allow, but it may miss the one
that a warehouse picked. The rewrites here break every tie by value instead, so that a cell differs
between them exactly when a tie reaches it.
"""

from collections.abc import Callable, Iterator
from typing import Final

import sqlglot
from sqlglot import exp
from sqlglot.transforms import eliminate_distinct_on

from pipewhy_arrow.logic.inputs import function_name
from pipewhy_arrow.logic.program import DUCKDB
from pipewhy_arrow.logic.script import Ties

_AGGREGATES: Final = (
    *(exp.AnyValue, exp.First, exp.Last, exp.ArrayAgg, exp.GroupConcat, exp.ArgMax, exp.ArgMin, exp.List),
    exp.Mode,
)
_NAMED_AGGREGATES: Final = ("arbitrary", "list", "json_group_array")
_BY_POSITION: Final = (
    exp.RowNumber,
    exp.Ntile,
    exp.Lag,
    exp.Lead,
    exp.FirstValue,
    exp.LastValue,
    exp.NthValue,
)
_LONGEST: Final = 100

_Rewrite = Callable[[exp.Expr, bool], None]


def ties_of(query: str) -> Ties:
    """Of a DuckDB query. One that cannot be parsed or rewritten has no such expressions or queries."""
    try:
        tree = sqlglot.parse_one(query, read=DUCKDB)
        shown = tuple(dict.fromkeys(map(_shown, _sites(tree))))
        return Ties(shown, _both_ways(tree, _by_value), _both_ways(tree, _to_bound))
    except Exception:  # On odd SQL, sqlglot raises built-in errors as well as its own.
        return Ties()


def as_chance(query: str) -> str | None:
    """The query with ``random()`` for each value that ties may decide, so that lineage shows their reach.

    None if they may choose its rows directly, as in a LIMIT.

    >>> as_chance("SELECT a, lag(b) OVER (ORDER BY a) AS c FROM t")
    'SELECT a, RANDOM() AS c FROM t'
    """
    try:
        tree = sqlglot.parse_one(query, read=DUCKDB)
    except sqlglot.errors.SqlglotError:
        return None
    sites = list(_sites(tree))
    if not sites or any(isinstance(site, exp.Limit | exp.Distinct) for site in sites):
        return None
    for site in reversed(sites):
        site.replace(exp.Rand())
    return tree.sql(DUCKDB)


def _sites(tree: exp.Expr) -> Iterator[exp.Expr]:
    for node in tree.walk():
        if isinstance(node, exp.Window):
            spec = node.args.get("spec")
            by_rows = spec is not None and str(spec.args.get("kind")).upper() == "ROWS"
            if by_rows or isinstance(_called(node), _BY_POSITION) or _picks(_called(node)):
                yield node
        elif (
            (_picks(node) and not isinstance(node.find_ancestor(exp.Window, exp.Select), exp.Window))
            or isinstance(node, exp.Limit)
            or (isinstance(node, exp.Distinct) and node.args.get("on"))
        ):
            yield node


def _picks(node: exp.Expr) -> bool:
    """Whether it is an aggregate that picks a row, or lists values in their order."""
    is_named = isinstance(node, exp.Anonymous) and function_name(node) in _NAMED_AGGREGATES
    return is_named or isinstance(node, _AGGREGATES)


def _called(window: exp.Window) -> exp.Expr:
    node: exp.Expr = window.this
    while isinstance(node, exp.IgnoreNulls | exp.RespectNulls | exp.Filter):
        node = node.this
    return node


def _shown(node: exp.Expr) -> str:
    text = " ".join(node.sql(DUCKDB, comments=False).split())
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."


def _both_ways(tree: exp.Expr, rewrite: _Rewrite) -> tuple[str, ...]:
    queries = []
    for last in (False, True):
        copy = tree.transform(eliminate_distinct_on)
        plain = copy.sql(DUCKDB)
        for site in reversed(list(_sites(copy))):
            rewrite(site, last)
        queries += [text] if (text := copy.sql(DUCKDB)) != plain else []
    return tuple(queries)


def _by_value(site: exp.Expr, descending: bool) -> None:
    """Break a tie by the value that is picked. The result is one that a warehouse could give."""
    call = _called(site) if isinstance(site, exp.Window) else site
    argument = call.this if isinstance(call.this, exp.Expr) else next(iter(call.expressions), None)
    if not isinstance(call, exp.Func) or argument is None or isinstance(call, exp.Ntile):
        return
    value = argument.this if isinstance(argument, exp.Order) else argument
    value = value.expressions[0] if isinstance(value, exp.Distinct) else value
    if isinstance(value, exp.Star):
        return
    key = exp.Ordered(this=value.copy(), desc=descending, nulls_first=descending)
    if isinstance(site, exp.Window):
        order = site.args.get("order")
        # Ordering a window that had no order would also give it a frame.
        if order and not site.args.get("alias"):
            order.append("expressions", key)
    elif isinstance(call, exp.ArgMax | exp.ArgMin):
        call.set("expression", exp.Tuple(expressions=[call.expression.copy(), _sort_key(value, descending)]))
    elif isinstance(argument, exp.Order):
        argument.append("expressions", key)
    else:
        argument.replace(exp.Order(this=argument.copy(), expressions=[key]))


def _sort_key(value: exp.Expr, descending: bool) -> exp.Expr:
    """A sort key for any value, turned around if asked."""
    order = exp.Literal.string("DESC NULLS FIRST" if descending else "ASC NULLS LAST")
    return exp.Anonymous(this="create_sort_key", expressions=[value.copy(), order])


def _to_bound(site: exp.Expr, last: bool) -> None:
    """Give every tied row the first place among its equals, or the last. No warehouse would."""
    if isinstance(site, exp.Window) and isinstance(site.this, exp.RowNumber):
        site.set("this", _place(last))
    elif isinstance(site, exp.Limit) and isinstance(select := site.parent, exp.Select):
        order = select.args.get("order")
        if select.args.get("offset") or select.args.get("qualify"):
            return
        keys = [_by_name(key, select) for key in order.expressions] if order else []
        window = exp.Window(this=_place(last), order=exp.Order(expressions=keys) if keys else None)
        select.set("qualify", exp.Qualify(this=exp.LTE(this=window, expression=site.expression.copy())))
        select.set("limit", None)


def _place(last: bool) -> exp.Expr:
    # A window's default frame ends with the last of the rows that tie with this one.
    return exp.Count(this=exp.Star()) if last else exp.Anonymous(this="rank")


def _by_name(key: exp.Expr, select: exp.Select) -> exp.Expr:
    """A window cannot be ordered by the position of a column, as a query can."""
    key = key.copy()
    if key.this.is_int:
        key.set("this", select.selects[int(key.this.name) - 1].unalias().copy())
    return key
