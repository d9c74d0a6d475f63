"""The inputs of one expression."""

from dataclasses import replace
from typing import Final

from sqlglot import exp

from pipewhy_arrow.logic.canonical import arguments_of
from pipewhy_arrow.logic.columns.flow import NOTHING, UNKNOWN, Flow, Trait, UnresolvedError, blend
from pipewhy_arrow.logic.columns.functions import QUERIES, is_aggregate, is_date_part, is_windowed, volatility
from pipewhy_arrow.logic.columns.scope import Scope
from pipewhy_arrow.logic.variables import variable_read
from pipewhy_arrow.schema.ledger_codes import Subtype

_UNFOLLOWED: Final = (exp.Columns, exp.Placeholder, exp.Parameter, exp.Table)
_ORDER_BLIND: Final = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max)


def value(node: exp.Expr, scope: Scope) -> Flow:
    """What an expression depends on. A bare column keeps its form, so a CTE on the way is no edit."""
    flat: list[object] = []
    values: list[Flow] = []
    keys: list[Flow] = []
    # A stack, since a thousand ORs are a thousand levels deep.
    pending: list[tuple[object, Subtype | None]] = [(node, None)]
    while pending:
        item, step = pending.pop()
        if isinstance(item, exp.Paren):
            pending.append((item.this, step))
        elif isinstance(item, list):
            flat.append(len(item))
            pending += [(part, step) for part in item]
        elif not isinstance(item, exp.Expr):
            flat.append(str(item))
        elif (leaf := _leaf(item, scope)) is not None:
            flat.append(None)
            if step is None or step is Subtype.AGGREGATION:
                values.append(leaf.aggregated() if step else leaf)
            else:
                keys.append(leaf.used(step))
        else:
            arguments = _arguments(item, scope)
            flat.append([item.key, list(arguments)])
            pending += [(part, _step(item, name, step)) for name, part in arguments.items()]
            if isinstance(item, exp.Func | exp.Window):
                keys += _unwritten(item, scope)
    scope.place.walk.spend(len(flat))
    return values[0] if flat == [None] else blend(flat, values, keys)


def _leaf(node: exp.Expr, scope: Scope) -> Flow | None:
    """The flow of a node that reads columns itself."""
    walk = scope.place.walk
    if walk.variables and (name := variable_read(node, walk.dialect, walk.variables)):
        # A bare name may also be a column's.
        column = (
            scope.find([part.name.casefold() for part in node.parts])
            if isinstance(node, exp.Column)
            else None
        )
        return blend(node.sql().casefold(), [walk.variables.get(name, UNKNOWN), *filter(None, [column])])
    if isinstance(node, exp.PositionalColumn):
        return scope.frame.at(node.name)[1]
    if isinstance(node, exp.Column):
        return scope.whole_row(node.table.casefold()) if node.is_star else _column(node, scope)
    if isinstance(node, exp.Star):
        return NOTHING if isinstance(node.parent, exp.Count) else _star(node, scope)
    if isinstance(node, QUERIES):
        return _subquery(node, scope)
    if isinstance(node, _UNFOLLOWED):
        return UNKNOWN
    if isinstance(node, exp.Identifier | exp.Var):
        return _word(node, scope)
    return None


def _column(node: exp.Column, scope: Scope) -> Flow:
    name = [part.name.casefold() for part in node.parts]
    if found := scope.find(name):
        return found
    if traits := volatility(node):
        scope.place.walk.saw_volatile = True
        return Flow(node.name.lower(), traits=traits)
    return blend(name) if _is_bound(node, name[0]) else blend(name, [UNKNOWN])


def _is_bound(node: exp.Expr, name: str) -> bool:
    """Whether a name is the variable of a list comprehension around it."""
    while loop := node.find_ancestor(exp.Comprehension):
        variables = (loop.expression, loop.args.get("position"))
        if any(variable and variable.name.casefold() == name for variable in variables):
            return True
        node = loop
    return False


def _star(node: exp.Star, scope: Scope) -> Flow:
    return UNKNOWN if arguments_of(node) else scope.whole_row("")


def _word(node: exp.Identifier | exp.Var, scope: Scope) -> Flow:
    """sqlglot turns some columns into bare words, as in ``name.upper()`` and ``f(doc -> 'a')``."""
    parent = node.parent
    is_label = (
        (isinstance(parent, exp.PropertyEQ | exp.Kwarg | exp.ColumnDef) and node.arg_key == "this")
        or (isinstance(parent, exp.Dot) and node.arg_key == "expression")
        or node.arg_key == "alias"
        or (isinstance(node, exp.Var) and is_date_part(node.name))
    )
    found = None if is_label else scope.find([node.name.casefold()])
    return blend(node.name if is_label else node.name.casefold(), [found] if found else [])


def _subquery(node: exp.Expr, scope: Scope) -> Flow:
    try:
        rows = scope.place.walk.query(node, scope.inside)
    except UnresolvedError:
        return UNKNOWN
    if isinstance(node.parent, exp.Exists):
        return blend("exists", keys=[rows.choice])
    return blend("subquery", rows.flows, [rows.choice, rows.order])


def _arguments(node: exp.Expr, scope: Scope) -> dict[str, object]:
    arguments = arguments_of(node)
    if isinstance(node, exp.Window):
        if node.arg_key == "windows":
            del arguments["this"]
        if node.alias:
            arguments["alias"] = scope.windows.get(node.alias.casefold()) or exp.Placeholder()
            scope.place.walk.spend(100)  # Windows that name each other would never end.
    return arguments


def _step(node: exp.Expr, argument: str, outer: Subtype | None) -> Subtype | None:
    """How an argument only chooses among values. For one that supplies them, AGGREGATION or None."""
    if outer not in (None, Subtype.AGGREGATION):
        return outer
    if isinstance(node, exp.Window) and argument != "this":
        return Subtype.WINDOW
    if isinstance(node, exp.Case | exp.If) and argument == "this":
        return Subtype.CONDITIONAL
    if (
        isinstance(node, exp.Order)
        and argument == "expressions"
        and not isinstance(node.parent, exp.WithinGroup)
    ):
        return Subtype.SORT
    if isinstance(node, exp.Filter) and argument == "expression":
        return Subtype.FILTER
    return Subtype.AGGREGATION if is_aggregate(node) and not is_windowed(node) else outer


def _unwritten(call: exp.Expr, scope: Scope) -> list[Flow]:
    """What a call depends on besides its arguments: the clock, a macro's body, the order of rows."""
    walk, found = scope.place.walk, []
    if isinstance(call, exp.Func) and (traits := volatility(call)) is not Trait.NONE:
        walk.saw_volatile = True
        found.append(replace(NOTHING, traits=traits))
    if isinstance(call, exp.Func) and walk.macros:
        name = call.name if isinstance(call, exp.Anonymous) else call.sql_name()
        found += [walk.macros[name.lower()]] if name.lower() in walk.macros else []
    may_fold = is_aggregate(call) or isinstance(call, exp.Window | exp.Anonymous)
    if may_fold and not isinstance(call, _ORDER_BLIND) and scope.frame.rows.order != NOTHING:
        found.append(scope.frame.rows.order)
    return found
