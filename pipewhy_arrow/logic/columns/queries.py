"""A whole query: its CTEs, set operations and brackets."""

from dataclasses import replace

from sqlglot import exp

from pipewhy_arrow.logic.columns.flow import NOTHING, Flow, Rows, UnresolvedError, blend, grouping
from pipewhy_arrow.logic.columns.scope import Frame, Place, Scope
from pipewhy_arrow.logic.columns.select import MODIFIERS, modified, select
from pipewhy_arrow.logic.columns.sources import NO_SOURCE, pivoted, refuse_others, source
from pipewhy_arrow.logic.columns.values import value
from pipewhy_arrow.logic.inputs import RECURSIVE_UNASKED, folded
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.schema.ledger_codes import Subtype
from pipewhy_arrow.schema.limits import QUERY_NESTING


def query(node: exp.Expr, place: Place) -> Rows:
    """The result of a query. Raises ``UnresolvedError`` if its list of columns cannot be told."""
    if place.depth >= QUERY_NESTING.most:
        raise UnresolvedError(QUERY_NESTING.passed)
    place = with_ctes(node, replace(place, depth=place.depth + 1))
    if isinstance(node, exp.Select):
        return select(node, place)
    if isinstance(node, exp.SetOperation):
        rows = _set_operations(node, place)
    elif isinstance(node, exp.Subquery):
        refuse_others(node, MODIFIERS | {"this", "alias"})
        rows = query(node.this, place)
    elif isinstance(node, exp.Values):
        rows = _values(node, place)
    elif isinstance(node, exp.Pivot) and node.this:
        rows = pivoted(node, source(node.this, place), place)
    elif isinstance(node, exp.Table):
        return source(node, place).rows
    else:
        raise UnresolvedError("has a kind of query that is not followed")
    return modified(rows, node, Scope(place, Frame(rows)))


def with_ctes(node: exp.Expr, place: Place) -> Place:
    """The place inside a WITH clause. A CTE that cannot be followed matters only if it is read."""
    clause = node.args.get("with_")
    if not clause:
        return place
    dialect = place.walk.dialect
    names = [folded(cte.args["alias"].this, dialect) for cte in clause.expressions]
    keys = [Name((name,), exact_case=exact_case).key for name, exact_case in names]
    ctes = {key: rows for key, rows in place.ctes.items() if not (clause.recursive and key in keys)}
    place = replace(place, ctes=ctes)
    for key, cte in zip(keys, clause.expressions, strict=True):
        try:
            refuse_others(cte, ("this", "alias", "materialized"))
            if (clause.recursive or dialect in RECURSIVE_UNASKED) and _reads_itself(cte):
                ctes[key] = _recursive(cte, key, place)
            else:
                ctes[key] = query(cte.this, place).renamed(cte.alias_column_names)
        except UnresolvedError as error:
            ctes[key] = str(error)
    return place


def _reads_itself(cte: exp.CTE) -> bool:
    names = {table.name.casefold() for table in cte.this.find_all(exp.Table) if not table.db}
    return isinstance(cte.this.unnest(), exp.SetOperation) and cte.alias.casefold() in names


def _recursive(cte: exp.CTE, key: object, place: Place) -> Rows:
    """Feed the result back until no column gains an input. An edit to any part is one to all."""
    body = anchor = cte.this.unnest()
    while isinstance(anchor, exp.SetOperation):
        anchor = anchor.this
    rows = query(anchor, with_ctes(body, place)).renamed(cte.alias_column_names)
    while True:
        last = rows
        rows = query(body, replace(place, ctes={**place.ctes, key: last})).renamed(cte.alias_column_names)
        if _inputs(rows) == _inputs(last):
            return rows.chosen([flow.form for flow in rows.flows])


def _inputs(rows: Rows) -> list[Flow]:
    return [replace(flow, form="") for flow in (*rows.flows, rows.choice, rows.order)]


def _values(node: exp.Values, place: Place) -> Rows:
    scope = Scope(place, NO_SOURCE)
    lines = [line.expressions if isinstance(line, exp.Tuple) else [line] for line in node.expressions]
    if len({len(line) for line in lines}) != 1:
        raise UnresolvedError("has VALUES of different lengths")
    flows = [blend("values", [value(cell, scope) for cell in cells]) for cells in zip(*lines, strict=True)]
    names = (f"col{at}" if place.walk.dialect == "duckdb" else "" for at in range(len(flows)))
    return Rows(tuple(zip(names, flows, strict=True)), blend(len(lines)))


def _set_operations(node: exp.SetOperation, place: Place) -> Rows:
    # A loop, since a thousand UNIONs are a thousand levels deep.
    chain = [node]
    while isinstance(left := chain[-1].this, exp.SetOperation) and not any(map(left.args.get, MODIFIERS)):
        chain.append(left)
    branches = [query(branch, place) for branch in (left, *(step.expression for step in reversed(chain)))]
    rows = branches[0]
    for step, right in zip(reversed(chain), branches[1:], strict=True):
        place.walk.spend(len(rows.columns))
        rows = _combined(step, rows, right)
    return rows


def _combined(step: exp.SetOperation, left: Rows, right: Rows) -> Rows:
    refuse_others(step, MODIFIERS | {"this", "expression", "distinct", "by_name"})
    names, lefts, rights = [name for name, _ in left.columns], left.by_place(), right.by_place()
    if step.args.get("by_name"):
        ours, theirs = left.by_name(), right.by_name()
        names = list(ours | theirs)
        if "" in names:
            raise UnresolvedError("has a UNION BY NAME of columns with no name")
        lefts, rights = ([side.get(name, NOTHING) for name in names] for side in (ours, theirs))
    if len(lefts) != len(rights):
        raise UnresolvedError("combines queries whose numbers of columns differ in the scanned tables")
    pairs = [blend("branches", pair, unchanged=True) for pair in zip(lefts, rights, strict=True)]
    orders = [left.order, right.order]
    rows = Rows(
        tuple(zip(names, lefts if isinstance(step, exp.Except) else pairs, strict=True)),
        blend([step.key, bool(step.args.get("distinct"))], keys=[left.choice, right.choice]),
        NOTHING if orders == [NOTHING, NOTHING] else blend("branches", keys=orders),
    )
    keeps_all = isinstance(step, exp.Union) and not step.args.get("distinct")
    step_of_keys = Subtype.GROUP_BY if isinstance(step, exp.Union) else Subtype.FILTER
    return rows if keeps_all else rows.chosen("compared", grouping(pairs).used(step_of_keys))
