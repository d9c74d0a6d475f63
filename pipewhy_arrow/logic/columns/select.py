"""One SELECT: its list of columns, and the clauses that choose its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final

from sqlglot import exp

from pipewhy_arrow.logic.canonical import arguments_of
from pipewhy_arrow.logic.columns.flow import (
    NOTHING,
    UNKNOWN,
    Flow,
    Named,
    Rows,
    UnresolvedError,
    blend,
    either,
    grouping,
)
from pipewhy_arrow.logic.columns.functions import QUERIES, aggregates, expands, is_aggregate, own_nodes
from pipewhy_arrow.logic.columns.scope import Place, Scope
from pipewhy_arrow.logic.columns.sources import from_clause, refuse_others, sampled
from pipewhy_arrow.logic.columns.values import value
from pipewhy_arrow.schema.ledger_codes import Subtype

MODIFIERS: Final = {"with_", "order", "limit", "offset"}
_CLAUSES: Final = (
    MODIFIERS
    | {"expressions", "from_", "joins", "laterals", "where", "group", "having", "qualify", "windows"}
    | {"distinct", "sample", "into", "hint", "locks"}
)
_LISTS_OF_KEYS: Final = (
    exp.Ordered,
    exp.Order,
    exp.Tuple,
    exp.Rollup,
    exp.Cube,
    exp.GroupingSets,
    exp.Collate,
)


@dataclass(frozen=True)
class _Output:
    """A column of the result. ``node`` is None for one that a star stands for."""

    name: str
    flow: Flow
    node: exp.Expr | None = None


def select(node: exp.Select, place: Place) -> Rows:
    refuse_others(node, _CLAUSES)
    clause = node.args.get("from_")
    joins = [*(node.args.get("joins") or []), *(node.args.get("laterals") or [])]
    frame = from_clause(clause.this if clause else None, joins, place)
    aliases: dict[str, Flow] = {}
    windows = {window.name.casefold(): window for window in node.args.get("windows") or []}
    scope = Scope(place, frame, aliases, windows, place.walk.dialect in ("clickhouse", "teradata"))
    outputs: list[_Output] = []
    for item in node.expressions:
        for output in _outputs(item, scope):
            outputs.append(output)
            if output.node and isinstance(item, exp.Alias) | item.is_star:
                earlier = [aliases[output.name]] if output.name in aliases else []
                aliases[output.name] = either([*earlier, output.flow])
    place.walk.spend(len(outputs))
    columns = tuple((output.name, output.flow) for output in outputs)
    rows = _with_rest(replace(frame.rows, columns=columns, rest=None), node, scope)

    late = replace(scope, aliases_compete=True)
    if where := node.args.get("where"):
        rows = rows.chosen("where", value(where.this, scope).used(Subtype.FILTER))
    if sample := node.args.get("sample"):
        rows = sampled(rows, sample, scope)
    if group := node.args.get("group"):
        rows = rows.chosen(*_grouped(group, outputs, rows, late))
    elif any(aggregates(item) for item in node.expressions):
        rows = rows.chosen("one row")
    for name in ("having", "qualify"):
        if condition := node.args.get(name):
            rows = rows.chosen(name, value(condition.this, late).used(Subtype.FILTER))
    rows = modified(rows, node, late)
    if distinct := node.args.get("distinct"):
        on = distinct.args.get("on")
        rows = rows.chosen(
            "distinct",
            *([_key(on, rows, late).used(Subtype.GROUP_BY), rows.order] if on else [grouping(rows.flows)]),
        )
    return replace(rows, columns=_told_apart(rows.columns)) if place.walk.dialect == "duckdb" else rows


def modified(rows: Rows, node: exp.Expr, scope: Scope) -> Rows:
    """After ORDER BY, LIMIT and OFFSET."""
    if order := node.args.get("order"):
        rows = replace(
            rows, order=blend("order", keys=[_key(order, rows, scope), rows.order]).used(Subtype.SORT)
        )
    for name in ("limit", "offset"):
        if cut := node.args.get(name):
            rows = rows.chosen(name, value(cut, scope).used(Subtype.FILTER), rows.order)
    return rows


def _outputs(item: exp.Expr, scope: Scope) -> Iterator[_Output]:
    if _is_star(item):
        yield from _star(item, scope)
        return
    for part in own_nodes(item):
        is_pattern = isinstance(part, exp.Binary) and _is_star(part.this)
        is_field_star = isinstance(part, exp.Dot) and part.is_star
        if is_pattern or is_field_star or isinstance(part, exp.Columns | exp.Aliases | exp.Apply):
            raise UnresolvedError("selects columns by a pattern, or all the fields of a struct")
    inner = item.this if isinstance(item, exp.Alias) else item
    while isinstance(inner, exp.Paren):
        inner = inner.this
    name = item.alias or (inner.name if isinstance(inner, exp.Column) else "")
    if not name and isinstance(inner, exp.PositionalColumn):
        name = scope.frame.at(inner.name)[0]
    yield _Output(name.casefold(), value(inner, scope), inner)


def _is_star(node: object) -> bool:
    return isinstance(node, exp.Star) or (isinstance(node, exp.Column) and node.is_star)


def _starred(item: exp.Expr, scope: Scope) -> Rows:
    if not isinstance(item, exp.Column):
        return scope.frame.rows
    sources = scope.frame.named(item.table.casefold())
    if len(sources) != 1:
        raise UnresolvedError("selects columns by a pattern, or all the fields of a struct")
    return sources[0]


def _star(item: exp.Expr, scope: Scope) -> Iterator[_Output]:
    star = item.this if isinstance(item, exp.Column) else item
    refuse_others(star, ("except_", "replace", "rename"))
    rows = _starred(item, scope)
    excluded, renames, replaces = (star.args.get(part) or [] for part in ("except_", "rename", "replace"))
    if rows.rest and (renames or replaces):
        raise UnresolvedError("changes columns whose names are not known")
    dropped = {at for column in excluded for at in _places(column, rows, scope)}
    renamed = {at: alias.alias.casefold() for alias in renames for at in _places(alias.this, rows, scope)}
    replaced = {alias.alias.casefold(): alias.this for alias in replaces}
    if any(sum(name == other for other, _ in rows.columns) != 1 for name in replaced):
        raise UnresolvedError("replaces a column that is missing, or that several tables have")
    for at, (name, flow) in enumerate(rows.columns):
        if at not in dropped:
            node = replaced.get(name)
            yield _Output(renamed.get(at, name), value(node, scope) if node else flow, node)


def _places(column: exp.Expr, rows: Rows, scope: Scope) -> list[int]:
    """Where a column that EXCLUDE or RENAME names is among those of the star."""
    name, table = column.name.casefold(), column.text("table").casefold()
    places = [at for at, (other, _) in enumerate(rows.columns) if other == name]
    if not table:
        return places
    owners = [alias for alias, source in scope.frame.sources if name in source.by_name()]
    if rows is scope.frame.rows and (table not in owners or len(owners) != len(places)):
        raise UnresolvedError("leaves out or renames one side of a USING column")
    return [places[owners.index(table)]] if rows is scope.frame.rows else places


def _with_rest(rows: Rows, node: exp.Select, scope: Scope) -> Rows:
    """Account for columns that only the data names: under a star, or from an unnested struct."""
    rests = [rest for item in node.expressions if _is_star(item) and (rest := _starred(item, scope).rest)]
    if rests and len(node.expressions) == len(scope.frame.sources) == 1:
        return replace(rows, rest=rests[0])
    calls = [part for item in node.expressions for part in own_nodes(item) if expands(part)]
    if not rests and not calls:
        return rows
    # Such a column may take the name of another, so every column counts as depending on it.
    keys = [rest for rest in rests if rest != UNKNOWN] + [value(call, scope) for call in calls]
    return replace(rows.chosen("expand", *keys), rest=UNKNOWN)


def _key(node: exp.Expr, rows: Rows, scope: Scope) -> Flow:
    """A key to group or sort by, in which a number is a column's position."""
    while isinstance(node, exp.Paren):
        node = node.this
    if isinstance(node, _LISTS_OF_KEYS):
        settings = {name: part for name, part in arguments_of(node).items() if isinstance(part, bool | str)}
        return blend([node.key, settings], [_key(part, rows, scope) for part in node.iter_expressions()])
    if isinstance(node, exp.Literal) and node.is_int:
        at = int(node.name) - 1
        return rows.columns[at][1] if 0 <= at < len(rows.columns) and not rows.rest else UNKNOWN
    if isinstance(node, exp.PositionalColumn) and not isinstance(node.parent, exp.Group):
        return _key(node.this, rows, scope)
    is_word = isinstance(node, exp.Var) or (isinstance(node, exp.Column) and not node.table)
    # DuckDB writes ALL as COLUMNS(*) in a view.
    is_all = isinstance(node, exp.Columns) and isinstance(node.this, exp.Star) and not arguments_of(node.this)
    if is_all:
        return blend("columns", [*rows.flows, scope.whole_row("")])
    if is_word and node.name.upper() == "ALL":
        return blend("all", [*rows.flows, scope.find(["all"]) or NOTHING])
    return value(node, scope)


def _grouped(group: exp.Group, outputs: Sequence[_Output], rows: Rows, scope: Scope) -> tuple[object, Flow]:
    keys = [_key(part, rows, scope) for part in group.iter_expressions()]
    if group.args.get("all") and not keys:
        folded: set[str] = set()
        for output in outputs:
            parts = list(_outside_aggregates(output.node)) if output.node else []
            names = [part for part in parts if isinstance(part, exp.Column)]
            free = [name for name in names if name.table or name.name.casefold() not in folded]
            if output.node and (aggregates(output.node) or free != names):
                keys += [value(part, scope) for part in parts if part in free or part not in names]
                folded |= {output.name} - scope.frame.columns.keys()
            elif not isinstance(output.node, exp.Literal):
                keys.append(output.flow)
        keys += [rows.rest] if rows.rest else []
    return ["group", bool(group.args.get("totals"))], grouping(keys)


def _outside_aggregates(node: exp.Expr) -> Iterator[exp.Expr]:
    """The names and subqueries that GROUP BY ALL takes from beside an aggregate."""
    leaves = (exp.Column, exp.Identifier, *QUERIES)
    parts = node.walk(prune=lambda part: is_aggregate(part) or isinstance(part, leaves))
    return (part for part in parts if isinstance(part, leaves))


def _told_apart(columns: Sequence[Named]) -> tuple[Named, ...]:
    """DuckDB calls the second ``id`` of a result ``id_1``."""
    taken: dict[str, int] = {}
    named = []
    for name, flow in columns:
        unique = name
        while name and unique in taken:
            taken[name] += 1
            unique = f"{name}_{taken[name]}"
        taken[unique] = 0
        named.append((unique, flow))
    return tuple(named)
