"""Kinds of function, including those that sqlglot knows only by name."""

import re
from collections.abc import Iterator
from typing import Final

from sqlglot import exp

from pipewhy_arrow.logic.columns.flow import Trait
from pipewhy_arrow.logic.inputs import function_name
from pipewhy_arrow.logic.words import uses_clock_or_chance

QUERIES: Final = (exp.Query, exp.Values, exp.Pivot)

_AGGREGATES: Final = frozenset(
    {"count_star", "mean", "fsum", "favg", "kahan_sum", "product", "geomean", "histogram", "entropy", "mad"}
    | {"arbitrary", "list", "arg_max_null", "arg_min_null", "weighted_avg", "sem"}
)
_EXPANDING: Final = re.compile(
    r"unnest|unlist|stack|arrayjoin|generate_subscripts|regexp_matches|[sa]vals|skeys|each"
    r"|.*(_each|_elements|_to_table|_object_keys|_recordset|_path_query)(_text)?"
)
_DATE_PART: Final = re.compile(
    r"(year|quarter|month|week|day|hour|minute|(milli|micro)?second|epoch|date|dow|doy)s?", re.IGNORECASE
)
_CHANCE: Final = re.compile("rand|uuid|newid|nextval")


def own_nodes(node: exp.Expr) -> Iterator[exp.Expr]:
    """The nodes of an expression, less what is inside its subqueries."""
    return node.walk(prune=lambda part: isinstance(part, QUERIES))


def is_aggregate(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in _AGGREGATES
    return isinstance(node, exp.AggFunc | exp.Filter | exp.WithinGroup)


def aggregates(node: exp.Expr) -> bool:
    """Whether an expression folds the rows of its query, and not only those of a window."""
    return any(is_aggregate(part) and not is_windowed(part) for part in own_nodes(node))


def is_windowed(node: exp.Expr) -> bool:
    wrappers = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
    while node.arg_key == "this" and isinstance(node.parent, wrappers):
        node = node.parent
    return node.arg_key == "this" and isinstance(node.parent, exp.Window)


def expands(node: exp.Expr) -> bool:
    """Whether a call in a select list makes several rows of one."""
    if isinstance(node, exp.Anonymous):
        return _EXPANDING.fullmatch(node.name.lower()) is not None
    kinds = (exp.Explode, exp.Unnest, exp.Inline, exp.ExplodingGenerateSeries)
    return isinstance(node, kinds) and not isinstance(node.parent, exp.In)


def is_date_part(word: str) -> bool:
    return _DATE_PART.fullmatch(word) is not None


def volatility(node: exp.Func | exp.Column) -> Trait:
    """Whether a call, or a bare word that names no column, asks for the clock or for chance."""
    call = [function_name(node), "("] if isinstance(node, exp.Func) else [node.name.lower()]
    if call == ["age", "("]:
        call += ["a", ")"] if len(list(node.iter_expressions())) == 1 else [")"]
    if not uses_clock_or_chance(call):
        return Trait.NONE
    return Trait.CHANCE if _CHANCE.search(call[0]) else Trait.CLOCK
