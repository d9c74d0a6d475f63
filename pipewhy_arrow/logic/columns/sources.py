"""A FROM clause: tables, subqueries, table functions and their joins."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Final

from sqlglot import exp

from pipewhy_arrow.logic.canonical import arguments_of
from pipewhy_arrow.logic.columns.flow import (
    NOTHING,
    UNKNOWN,
    Flow,
    Named,
    Rows,
    Trait,
    UnresolvedError,
    blend,
    either,
    grouping,
)
from pipewhy_arrow.logic.columns.scope import Frame, Place, Scope
from pipewhy_arrow.logic.columns.values import value
from pipewhy_arrow.logic.inputs import function_inputs, function_name, is_cte, table_name
from pipewhy_arrow.schema.ledger_codes import Subtype

_SETTINGS = ("unpivot", "include_nulls", "into", "default_on_null")

NO_SOURCE: Final = Frame(Rows(()))

_TABLE_PARTS: Final = {"this", "db", "catalog", "alias", "joins", "pivots", "sample", "hints", "only"}
_JOIN_PARTS: Final = {"this", "on", "using", "side", "kind", "method", "match_condition", "hint", "pivots"}
_KEEPS_NAMES: Final = re.compile(
    r"union_by_name|hive_\w+|filename|file_row_number|all_varchar|sample_size|auto_detect|compression"
    r"|types|dtypes|dateformat|timestampformat|nullstr"
)


def pivoted(node: exp.Pivot, frame: Frame, place: Place) -> Rows:
    """The columns that it does not mention pass through, and a PIVOT groups by them."""
    if frame.rows.rest or node.args.get("order") or node.args.get("limit"):
        raise UnresolvedError("has a PIVOT that cannot be followed")
    scope = Scope(place, frame)
    parts = [*node.expressions, *(node.args.get("using") or []), *(node.args.get("fields") or [])]
    mentioned = {
        word.name.casefold()
        for part in parts
        for word in part.find_all(exp.Identifier)
        if word.arg_key not in ("alias", "table")
    }
    # A name that is no column here is a label: a new column's name, or a value without quotes.
    labels = {name: blend(name) for name in mentioned if name not in frame.columns}
    made = [value(part, Scope(place, frame, labels)) for part in parts]
    settings = {name: str(part) for name, part in arguments_of(node).items() if name in _SETTINGS}
    new = blend(settings, made)
    kept = tuple(column for column in frame.rows.columns if column[0] not in mentioned)
    if node.args.get("unpivot"):
        return Rows(kept, frame.rows.choice, frame.rows.order, new).chosen("unpivot", new)
    if group := node.args.get("group"):
        if not all(isinstance(key, exp.Column) for key in group.expressions):
            raise UnresolvedError("has a PIVOT that cannot be followed")
        kept = tuple((key.name.casefold(), value(key, scope)) for key in group.expressions)
    keys = [flow for _, flow in kept]
    if not group:
        # A column that only shares its name with a label is grouped by too.
        values = (item for part in parts if isinstance(part, exp.In) for item in part.expressions)
        keys += [value(item, Scope(place, frame, labels)) for item in values]
    return Rows(kept, frame.rows.choice, rest=new).chosen("pivot", grouping(keys))


def refuse_others(node: exp.Expr, known: Iterable[str]) -> None:
    """A clause that is not understood could read any column."""
    if others := sorted(set(arguments_of(node)).difference(known)):
        raise UnresolvedError(f"has a clause that is not followed ({others[0].strip('_')})")


def from_clause(first: exp.Expr | None, joins: Sequence[exp.Expr], place: Place) -> Frame:
    frame = NO_SOURCE if first is None else source(first, place)
    return _join_all(frame, joins, place)


def source(node: exp.Expr, place: Place) -> Frame:
    """One item of a FROM clause, with any joins that are bracketed with it."""
    inner = node.this
    is_bracket = isinstance(node, exp.Subquery | exp.Table) and (
        isinstance(inner, exp.Table) or (isinstance(inner, exp.Subquery) and _is_item(inner))
    )
    if is_bracket:
        frame = source(inner, place)
        frame = _aliased(frame.rows, node, "") if node.args.get("alias") else frame
    else:
        frame = _aliased(_rows(node, place), node, node.name if isinstance(node, exp.Table) else "")
    if sample := node.args.get("sample"):
        frame = replace(frame, rows=sampled(frame.rows, sample, Scope(place, frame)))
    return _join_all(_pivot_all(frame, node, place), node.args.get("joins") or [], place)


def sampled(rows: Rows, sample: exp.Expr, scope: Scope) -> Rows:
    chance = NOTHING if sample.args.get("seed") else Flow(traits=Trait.CHANCE)
    scope.place.walk.saw_volatile |= chance != NOTHING
    return rows.chosen("sample", value(sample, scope), chance, rows.order)


def _is_item(node: exp.Subquery) -> bool:
    return bool(node.args.get("alias") or node.args.get("joins")) or isinstance(node.unnest(), exp.Table)


def _pivot_all(frame: Frame, node: exp.Expr, place: Place) -> Frame:
    for pivot in node.args.get("pivots") or []:
        frame = _aliased(pivoted(pivot, frame, place), pivot, frame.sources[0][0])
    return frame


def _aliased(rows: Rows, node: exp.Expr, default: str) -> Frame:
    if not _is_generator(node):
        rows = rows.renamed(node.alias_column_names)
    return Frame(rows, (((node.alias or default).casefold(), rows),))


def _call(node: exp.Expr) -> exp.Func | None:
    call = node if isinstance(node, exp.Unnest) else node.this
    return call if isinstance(call, exp.Func) else None


def _is_generator(node: exp.Expr) -> bool:
    call = _call(node)
    return call is not None and not function_inputs(function_name(call), call)


def _rows(node: exp.Expr, place: Place) -> Rows:
    walk = place.walk
    if call := _call(node):
        return _generated(node, call, place) if _is_generator(node) else _read(call, place)
    if isinstance(node, exp.Values):
        return walk.query(node, place)
    if isinstance(node, exp.Subquery | exp.Lateral) or isinstance(node.this, exp.Query | exp.Values):
        refuse_others(node, _TABLE_PARTS | {"cross_apply"})
        return walk.query(node.this, place)
    name = table_name(node, walk.dialect) if isinstance(node, exp.Table) else None
    if name is None or not isinstance(node, exp.Table):
        raise UnresolvedError("reads something that is not a table")
    refuse_others(node, _TABLE_PARTS)
    if not is_cte(node, name, walk.dialect):
        return walk.table(name)
    found = place.ctes.get(name.key, "has CTEs that read each other")
    if isinstance(found, str):
        raise UnresolvedError(found)
    return found


def _read(call: exp.Func, place: Place) -> Rows:
    """A file reader. Its options may give the columns other names than a scan does."""
    names = function_inputs(function_name(call), call) or []
    options = call.expressions if isinstance(call, exp.ReadCSV) else call.expressions[1:]
    for option in options:
        name = option.this.name.lower() if isinstance(option, exp.Binary) else ""
        has_header = name == "header" and option.expression.sql().lower() in ("true", "1")
        if not has_header and not _KEEPS_NAMES.fullmatch(name):
            raise UnresolvedError("reads a file with options that may rename its columns")
    first, *others = (place.walk.table(name) for name in names)
    if any(other.columns != first.columns for other in others):
        raise UnresolvedError("reads several datasets in one call")
    rows = first.chosen([[name.path for name in names], [option.sql() for option in options]])
    return replace(rows, rest=UNKNOWN) if options else rows


def _generated(node: exp.Expr, call: exp.Func, place: Place) -> Rows:
    """The rows of UNNEST and the like. All of its arguments decide how many there are."""
    name = function_name(call)
    if function_inputs(name, call) is None:
        raise UnresolvedError("calls a table function whose inputs are unknown")
    scope = Scope(place, NO_SOURCE)
    arguments = call.expressions if isinstance(call, exp.Unnest) else [call]
    made = blend(name, [value(argument, scope) for argument in arguments])
    names = [column.casefold() for column in node.alias_column_names or call.alias_column_names]
    counter = call.args.get("offset") or node.args.get("ordinality")
    is_single = len(arguments) == 1 and not counter and isinstance(call, exp.Unnest | exp.GenerateSeries)
    is_sure = is_single and place.walk.dialect == "duckdb"
    if is_sure and not names:
        names = ["range" if call.args.get("is_end_exclusive") else name]
    names += [counter.name.casefold()] if isinstance(counter, exp.Identifier) else []
    columns = tuple((column, made.marked(f"#{at}")) for at, column in enumerate(names))
    return Rows(columns, blend(bool(node.args.get("outer")), keys=[made]), rest=None if is_sure else made)


def _join_all(frame: Frame, joins: Sequence[exp.Expr], place: Place) -> Frame:
    after_comma = False
    for join in joins:
        if not isinstance(join, exp.Join):
            join = exp.Join(this=join.copy())  # A LATERAL VIEW.
        refuse_others(join, _JOIN_PARTS)
        if after_comma and join.method == "NATURAL":
            raise UnresolvedError("has a NATURAL join after a comma")
        after_comma |= set(arguments_of(join)) <= {"this", "kind"}
        is_lateral = place.walk.dialect == "duckdb" or not isinstance(join.this, exp.Subquery)
        right = source(join.this, Scope(place, frame).inside if is_lateral else place)
        place.walk.spend(len(frame.rows.columns) + len(right.rows.columns))
        frame = _pivot_all(_joined(_side(frame, "<"), _side(right, ">"), join, place), join, place)
    return frame


def _side(frame: Frame, mark: str) -> Frame:
    def marked(rows: Rows) -> Rows:
        columns = tuple((name, flow.marked(mark)) for name, flow in rows.columns)
        rest = rows.rest if rows.rest in (None, UNKNOWN) else rows.rest and rows.rest.marked(mark)
        return replace(rows, columns=columns, rest=rest)

    return Frame(marked(frame.rows), tuple((alias, marked(rows)) for alias, rows in frame.sources))


def _joined(left: Frame, right: Frame, join: exp.Join, place: Place) -> Frame:
    shared = _shared(left, right, join)
    pairs = {name: (_key(left, name), _key(right, name)) for name in shared}
    rests = [frame.rows.rest for frame in (left, right) if frame.rows.rest]
    orders = [left.rows.order, right.rows.order]
    rows = Rows(
        _merged(left, right, pairs, join, place),
        order=NOTHING if orders == [NOTHING, NOTHING] else blend("join", keys=orders),
        rest=either(rests) if rests else None,
    )
    both = Frame(rows, left.sources + right.sources)
    conditions = [join.args[part] for part in ("on", "match_condition") if join.args.get(part)]
    matched = [flow for pair in pairs.values() for flow in pair]
    matched += [value(condition, Scope(place, both)) for condition in conditions]
    keys = [left.rows.choice, right.rows.choice, *(flow.used(Subtype.JOIN) for flow in matched)]
    keys += orders if join.method == "POSITIONAL" else []
    kind = join.kind if join.kind not in ("INNER", "OUTER", "CROSS") else ""
    choice = blend([join.side, kind, join.method, join.this.args.get("cross_apply")], keys=keys)
    kept = (right if join.side == "RIGHT" else left) if kind in ("SEMI", "ANTI") else both
    return Frame(replace(kept.rows, choice=choice), kept.sources)


def _shared(left: Frame, right: Frame, join: exp.Join) -> list[str]:
    if join.method != "NATURAL":
        return [key.name.casefold() for key in join.args.get("using") or []]
    if left.rows.rest or right.rows.rest or "" in left.columns or "" in right.columns:
        raise UnresolvedError("has a NATURAL join of columns whose names are not known")
    return [name for name in left.columns if name in right.columns]


def _key(frame: Frame, name: str) -> Flow:
    return frame.columns.get(name) or frame.rows.rest or UNKNOWN


def _merged(
    left: Frame, right: Frame, pairs: dict[str, tuple[Flow, Flow]], join: exp.Join, place: Place
) -> tuple[Named, ...]:
    """The columns of a join, with each USING column once, where the engine puts it."""
    keys = {
        name: blend("coalesce", pair) if join.side == "FULL" else pair[join.side == "RIGHT"]
        for name, pair in pairs.items()
    }
    if sum(name in keys for name, _ in left.rows.columns) > len(keys):
        raise UnresolvedError("joins USING a column that several tables have")
    others = [column for column in right.rows.columns if column[0] not in keys]
    if place.walk.dialect in ("duckdb", "sqlite") and all(name in left.columns for name in keys):
        return (*((name, keys.get(name, flow)) for name, flow in left.rows.columns), *others)
    return (*keys.items(), *(column for column in left.rows.columns if column[0] not in keys), *others)
