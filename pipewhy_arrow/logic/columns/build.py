"""From the statements that build a dataset to the inputs of its live columns."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import accumulate

from sqlglot import Dialect, TokenType, exp

from pipewhy_arrow.ledger.names import NameIndex, shard_name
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
)
from pipewhy_arrow.logic.columns.functions import is_date_part
from pipewhy_arrow.logic.columns.queries import query, with_ctes
from pipewhy_arrow.logic.columns.scope import Frame, Place, Scope, Walk
from pipewhy_arrow.logic.columns.sources import NO_SOURCE, from_clause, refuse_others
from pipewhy_arrow.logic.columns.values import value
from pipewhy_arrow.logic.inputs import changed_table
from pipewhy_arrow.logic.script import Action, ColumnLineage, Inputs, Name, Question, Script, Statement
from pipewhy_arrow.logic.statements import parse_tokens
from pipewhy_arrow.logic.variables import assignments
from pipewhy_arrow.schema.ledger_codes import Subtype


class Tables:
    """Input columns are numbered from 0, and the dataset's own from -1 down.

    ``scratch`` holds the tables that the script has made on its way. ``own_key`` is its target.
    """

    def __init__(self, question: Question, own_key: object) -> None:
        self._question = question
        self._own_key = own_key
        self._index = NameIndex([name for name, _ in question.inputs])
        self._starts = [0, *accumulate(len(columns) for _, columns in question.inputs)]
        self.scratch: dict[object, Rows] = {}
        self.own = _table("", question.columns, range(-1, -1 - len(question.columns), -1))

    def position(self, name: Name) -> int | None:
        """Which input a name is, if it is exactly one."""
        if name.path is None:
            found = self._index.matches(name.dotted, exact_case=name.exact_case)
        else:
            parts = re.split(r"[/\\]", name.path)
            words = {*parts, parts[-1].partition(".")[0], parts[-1].rpartition(".")[0]} - {""}
            found = sorted({at for word in words for at in self._index.matches(word, exact_case=True)})
        return found[0] if len(found) == 1 else None

    def shards(self, name: Name) -> list[int]:
        """Which inputs a wildcard table stands for."""
        if not name.dotted.endswith("*") or self.position(name) is not None:
            return []
        return [at for at, (table, _) in enumerate(self._question.inputs) if shard_name(name.dotted, table)]

    def read(self, name: Name) -> Rows:
        if name.key in self.scratch:
            return self.scratch[name.key]
        if shards := [self._input(position) for position in self.shards(name)]:
            columns = Rows(tuple(column for rows in shards for column in rows.columns)).by_name()
            # A star leaves out _TABLE_SUFFIX, which comes from no column.
            return Rows(tuple(columns.items()), blend(name.dotted), rest=blend("suffix"))
        position = None if name.key == self._own_key else self.position(name)
        if position is None:
            if not self._is_own(name):
                raise UnresolvedError("reads a table that has no known columns, or no edge to it")
            return self.own
        rows = self._input(position)
        if name.path is None:
            return rows
        # Readers differ on whether, and where, the names of folders become columns.
        is_plain = not re.search(r"=|\*.*/|\*\*", name.path)
        return replace(rows.chosen(name.path), rest=None if is_plain else UNKNOWN)

    def _input(self, position: int) -> Rows:
        dataset, columns = self._question.inputs[position]
        return _table(dataset, columns, range(self._starts[position], self._starts[position + 1]))

    def _is_own(self, name: Name) -> bool:
        own = self._question.name
        if name.key == self._own_key:
            return True
        return self._question.merged if own is None else bool(NameIndex([own]).matches(name.dotted))


def _table(name: str, columns: tuple[str, ...], numbers: range) -> Rows:
    named = zip(columns, numbers, strict=True)
    flows = ((column.casefold(), Flow(repr((name, column)), frozenset([at]))) for column, at in named)
    return Rows(tuple(flows), blend(name))


def whole_tree(sql: str, dialect: Dialect, columns: Set[str]) -> exp.Expr:
    """The tree of a statement. ``columns`` are the case-folded names that its tables have.

    sqlglot drops a few arguments, and takes others for constants, as the first of ``date_trunc``.
    ``UnresolvedError`` is raised if such an argument could be a column.
    """
    tokens = dialect.tokenize(sql)
    tree, _ = parse_tokens(tokens, sql, dialect)
    if tree is None:
        raise UnresolvedError("could not be parsed")
    identifiers = list(tree.find_all(exp.Identifier))
    kept = {identifier.meta.get("start") for identifier in identifiers}
    names = columns | {identifier.name.casefold() for identifier in identifiers}
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_argument = before.text in ("(", ",") and after.text in (",", ")")
        is_name = token.token_type is not TokenType.STRING and token.text.casefold() in names
        if is_argument and is_name and token.start not in kept and not _is_constant(token.text):
            raise UnresolvedError("passes a column where a constant is expected")
    return tree


def _is_constant(word: str) -> bool:
    return word.isdigit() or word.lower() in ("null", "true", "false") or is_date_part(word)


def column_lineage(question: Question, script: Script) -> ColumnLineage:
    """Follow ``script``, the parsed SQL of the question. What cannot be followed is its ``problem``."""
    try:
        return _follow(question, script)
    except UnresolvedError as error:
        return ColumnLineage(problem=str(error))
    except RecursionError:
        return ColumnLineage(problem="is nested too deeply")


def _follow(question: Question, script: Script) -> ColumnLineage:
    steps = [statement for statement in script.statements if statement.action is not Action.DEFINE]
    if not steps or not script.parsed:
        raise UnresolvedError("could not be parsed")
    own_key = steps[-1].target and steps[-1].target.key
    tables = Tables(question, own_key)
    walk = Walk(Dialect.get_or_raise(question.dialect), tables.read, query, _macros(script))
    known = {column.casefold() for _, columns in question.inputs for column in columns}
    writes, adds_rows = [], False
    for statement in steps:
        tree = whole_tree(statement.text(question.sql), walk.dialect, known)
        key = statement.target and statement.target.key
        if statement.action is Action.ASSIGN:
            _assign(tree, walk)
        elif key != own_key:
            _keep_scratch(statement, tree, tables, walk)
        elif rows := _effect(statement, tree, tables.own, walk):
            writes.append(rows)
            adds_rows |= not isinstance(tree, exp.Update | exp.Delete | exp.Merge) or bool(
                tree.find(exp.Insert)
            )

    # Files run in an order that is not known, so no write is taken to undo another.
    by_write = [_live(rows, question.columns) for rows in writes]
    made = [[flow for flows in by_write if (flow := flows[at])] for at in range(len(question.columns))]
    # Where no row is added, a column that is not set keeps its values, whatever the inputs hold.
    columns = [either(flows) if flows else None if adds_rows else blend("kept") for flows in made]
    keys = [rows.choice for rows in writes]
    if question.merged:
        keys += [flow for rows in writes for flow in rows.flows]
    if script.volatile and not walk.saw_volatile and not any(flow.traits for flow in walk.macros.values()):
        keys.append(Flow(traits=Trait.CHANCE))
    choice = _without_own(blend("rows", keys=keys), columns)
    if Trait.UNRESOLVED in choice.traits or not writes:
        raise UnresolvedError("chooses rows by something that is not a known column")
    named = {at for name in script.inputs for at in (tables.position(name), *tables.shards(name))}
    return ColumnLineage(
        tuple(_inputs(_without_own(flow, columns)) if flow else None for flow in columns),
        _inputs(choice),
        blend("order", keys=[rows.order for rows in writes]).form,
        tuple(sorted(at for at in named if at is not None)),
    )


def _assign(tree: exp.Expr, walk: Walk) -> None:
    """An assignment may be skipped, or find no row, so a variable's earlier value still counts."""
    place = Place(walk)
    for assignment in assignments(tree, walk.dialect):
        names, node = assignment.names, assignment.value
        flows = _several(node, len(names), Scope(place, NO_SOURCE)) if node else [blend("null")]
        for name, flow in zip(names, flows, strict=True):
            walk.variables[name] = either([*filter(None, [walk.variables.get(name)]), flow])


def _several(node: exp.Expr, count: int, scope: Scope) -> list[Flow]:
    """The ``count`` values that a tuple, a ROW or a subquery gives."""
    is_row = isinstance(node, exp.Tuple) or (isinstance(node, exp.Anonymous) and node.name.lower() == "row")
    if count > 1 and is_row and len(node.expressions) == count:
        return [value(item, scope) for item in node.expressions]
    if count > 1 and isinstance(node, exp.Query):
        rows = query(node, scope.inside)
        if len(rows.columns) == count and not rows.rest:
            return [blend("subquery", [flow], [rows.choice, rows.order]) for flow in rows.flows]
    return [value(node, scope)] * count


def _macros(script: Script) -> dict[str, Flow]:
    """Macros may call each other, so each one stands for all."""
    macros = [statement for statement in script.statements if statement.action is Action.DEFINE]
    body = blend([macro.digest for macro in macros], [UNKNOWN for macro in macros if macro.inputs])
    if any(macro.volatile for macro in macros):
        body = replace(body, traits=body.traits | Trait.CHANCE)
    return {macro.target.parts[-1].lower(): body for macro in macros if macro.target and macro.target.parts}


def _effect(statement: Statement, tree: exp.Expr, target: Rows, walk: Walk) -> Rows | None:
    """What a statement writes. None if it only makes, empties or drops the table."""
    place = Place(walk)
    if statement.action is Action.RENAME and statement.inputs:
        return walk.table(statement.inputs[0])
    if isinstance(tree, exp.Alter):
        if statement.action is Action.REPLACE:
            return query(tree.actions[0], place)
        raise UnresolvedError("alters a table")
    if statement.action in (Action.CLEAR, Action.DECLARE, Action.DROP):
        return None
    if isinstance(tree, exp.Create) and tree.expression:
        names = [column.name for column in tree.this.expressions]
        return query(tree.expression, with_ctes(tree, place)).renamed(names)
    if isinstance(tree, exp.Copy) and statement.action is Action.REPLACE:
        return query(tree.this, place)
    if isinstance(tree, exp.Query | exp.Pivot | exp.Values):
        return query(tree, place)
    return written(tree, target, place)


def _keep_scratch(statement: Statement, tree: exp.Expr, tables: Tables, walk: Walk) -> None:
    if statement.target is None:
        return
    key = statement.target.key
    old = tables.scratch.get(key)
    rows = _effect(statement, tree, old or Rows(()), walk)
    if rows is None:
        if isinstance(tree, exp.Create) and (old is None or statement.action is Action.CLEAR):
            declared = [column for column in tree.this.expressions if isinstance(column, exp.ColumnDef)]
            tables.scratch[key] = Rows(tuple((c.name.casefold(), _default(c)) for c in declared))
        elif old:
            tables.scratch[key] = old.chosen("emptied")
    elif old and (statement.action is Action.MODIFY or isinstance(tree, exp.Insert)):
        new = rows.by_name()
        columns = tuple(
            (name, either([flow, new[name]]) if name in new else flow) for name, flow in old.columns
        )
        order = blend("then", keys=[old.order, rows.order])
        tables.scratch[key] = replace(old, columns=columns, order=order).chosen(
            "then", rows.choice, old.rest or NOTHING
        )
    elif isinstance(tree, exp.Insert | exp.Merge | exp.Update | exp.Delete):
        raise UnresolvedError("changes a table whose columns are not known")
    else:
        tables.scratch[key] = rows


def _default(column: exp.ColumnDef) -> Flow:
    return UNKNOWN if column.find(exp.Column, exp.Func) else blend(column.sql())


def _live(rows: Rows, columns: Sequence[str]) -> list[Flow | None]:
    """Match by name. Only a column that the engine names is matched by its position."""
    named = rows.by_name()
    live = [column.casefold() for column in columns]
    aligned = len(live) == len(rows.columns) and all(
        name in ("", column) for column, (name, _) in zip(live, rows.columns, strict=True)
    )
    if aligned:
        return [flow for _, flow in rows.columns]
    rest = UNKNOWN if "" in named else rows.rest
    return [named.get(name, rest) for name in live]


def _without_own(flow: Flow, columns: Sequence[Flow | None]) -> Flow:
    """Put the inputs of the dataset's own columns in their place, as it got its rows from them.

    One that the SQL does not set has a default, or is generated from any of the others.
    """
    seen: set[int] = set()
    while own := {number for number in flow.direct | flow.indirect if number < 0} - seen:
        seen |= own
        values, keys = (
            [
                columns[~number] or blend("unset", keys=filter(None, columns))
                for number in sorted(own & numbers)
            ]
            for numbers in (flow.direct, flow.indirect)
        )
        # An input takes over what was done with the column that it stands for.
        steps = {
            (number, step)
            for column, step in flow.steps
            if column in own
            for number in (columns[~column] or UNKNOWN).direct
        }
        flow = blend("own", [flow, *values], keys, unchanged=True)
        flow = replace(flow, steps=flow.steps | steps)
    return flow


def _inputs(flow: Flow) -> Inputs:
    direct = tuple(sorted(number for number in flow.direct if number >= 0))
    indirect = tuple(sorted(number for number in flow.indirect - flow.direct if number >= 0))
    return Inputs(
        flow.form,
        direct,
        indirect,
        subtypes=tuple(map(flow.subtype, direct + indirect)),
        volatile=bool(flow.traits & (Trait.CLOCK | Trait.CHANCE)),
        resolved=Trait.UNRESOLVED not in flow.traits,
    )


def written(tree: exp.Expr, target: Rows, place: Place) -> Rows:
    """The columns that a statement sets, and what decides which rows it touches."""
    place = with_ctes(tree, place)
    if isinstance(tree, exp.Insert):
        return _insert(tree, target, place)
    if isinstance(tree, exp.Merge):
        return _merge(tree, place)
    if not isinstance(tree, exp.Update | exp.Delete):
        raise UnresolvedError("has a kind of statement that is not followed")
    choosing = ("where", "order", "limit")
    refuse_others(tree, ("this", "tables", "expressions", "from_", "using", "with_", "returning", *choosing))
    clause = tree.args.get("from_")
    sources = [tree.this, *([clause.this] if clause else tree.args.get("using") or [])]
    pointers = changed_table(tree, place.walk.dialect)[:-1]
    sources = [each for each in sources if each and not any(each is pointer for pointer in pointers)]
    first, *others = sources or tree.args["tables"]
    scope = _beside(first, others, place)
    steps = {part: Subtype.SORT if part == "order" else Subtype.FILTER for part in choosing}
    keys = [value(tree.args[part], scope).used(step) for part, step in steps.items() if tree.args.get(part)]
    return Rows(tuple(_assigned(tree.expressions, scope)), scope.frame.rows.choice).chosen(tree.key, *keys)


def _beside(target: exp.Expr, others: Sequence[exp.Expr], place: Place) -> Scope:
    joins: list[exp.Expr] = []
    for other in others:
        parent, joins = other.parent, [*joins, exp.Join(this=other)]
        other.parent = parent  # Its CTEs are found through its parents.
    return Scope(place, from_clause(target, joins, place))


def _placed(names: Sequence[str], flows: Sequence[Flow]) -> list[Named]:
    if len(names) != len(flows):
        raise UnresolvedError("inserts another number of columns than its table has")
    return [(name.casefold(), flow) for name, flow in zip(names, flows, strict=True)]


def _insert(tree: exp.Insert, target: Rows, place: Place) -> Rows:
    known = ("this", "expression", "with_", "by_name", "overwrite", "alternative", "ignore", "conflict")
    refuse_others(tree, (*known, "returning"))
    if not tree.expression or tree.find(exp.Partition):
        raise UnresolvedError("has a kind of INSERT that is not followed")
    rows = query(tree.expression, place)
    table = tree.this.this if isinstance(tree.this, exp.Schema) else tree.this
    listed = [name.name for name in tree.this.expressions] or table.alias_column_names
    if not tree.args.get("by_name"):
        columns = _placed(listed or [name for name, _ in target.columns], rows.by_place())
        rows = replace(rows, columns=tuple(columns))
    elif rows.rest or "" in rows.by_name():
        raise UnresolvedError("inserts columns whose names are not known")
    conflict = tree.args.get("conflict")
    if not (conflict or tree.args.get("alternative") or tree.args.get("ignore")):
        return rows
    # The table's constraints say which rows collide, so any column may.
    keys = [*rows.flows, *target.flows, rows.order]
    if conflict:
        sources = (((table.alias or table.name).casefold(), target), ("excluded", rows))
        scope = Scope(place, Frame(target, sources))
        rows = replace(rows, columns=(*rows.columns, *_assigned(conflict.expressions, scope)))
        keys.append(value(conflict, scope))
    return rows.chosen(["upsert", tree.text("alternative")], *keys)


def _assigned(settings: Sequence[exp.Expr], scope: Scope) -> Iterator[Named]:
    for setting in settings:
        left = setting.this if isinstance(setting, exp.EQ) else exp.Null()
        columns = left.expressions if isinstance(left, exp.Tuple) else [left.unnest()]
        for column, flow in zip(
            columns, _several(setting.expression or left, len(columns), scope), strict=True
        ):
            if not isinstance(column, exp.Column):
                raise UnresolvedError("sets a part of a column")
            # In `SET address.city = ...`, the column is the first part after any table's name.
            parts = [part.name.casefold() for part in column.parts]
            tables = [at for at, part in enumerate(parts[:-1]) if scope.frame.named(part)]
            name, *fields = parts[tables[0] + 1 if tables else 0 :]
            if fields and name not in scope.frame.columns:
                name, fields = parts[-1], []
            yield name, blend(fields, [flow]) if fields else flow


def _merge(tree: exp.Merge, place: Place) -> Rows:
    refuse_others(tree, ("this", "using", "on", "using_cond", "whens", "with_", "returning"))
    scope = _beside(tree.this, [tree.args["using"]], place)
    target, *sources = (rows for _, rows in scope.frame.sources)
    source = sources[0] if len(sources) == 1 else Rows((), rest=UNKNOWN)
    matched_by = [tree.args["on"]] if tree.args.get("on") else tree.args.get("using_cond") or []
    keys = [value(condition, scope).used(Subtype.JOIN) for condition in matched_by]
    columns: list[Named] = []
    for when in tree.args["whens"].expressions:
        action, condition = when.args["then"], when.args.get("condition")
        label = [when.args.get("matched"), when.args.get("source"), action.key, action.name.upper()]
        conditions = [part for part in (condition, action.args.get("where")) if part]
        seen = scope if when.args.get("matched") else _unmatched(scope, bool(when.args.get("source")))
        keys.append(blend(label, [value(part, seen) for part in conditions]))
        if isinstance(action, exp.Update | exp.Insert):
            made = _set(action, target, source, seen)
            columns += [(name, flow.marked(f"#{len(keys)}")) for name, flow in made]
    return Rows(tuple(columns), scope.frame.rows.choice).chosen("merge", *keys)


def _unmatched(scope: Scope, by_source: bool) -> Scope:
    """A row that has no match has the columns of one side only, so a bare name means that side's."""
    target, *sources = (rows for _, rows in scope.frame.sources)
    own = target.columns if by_source else tuple(column for rows in sources for column in rows.columns)
    names = {name for name, _ in own}
    rows = scope.frame.rows
    others = tuple(column for column in rows.columns if column[0] not in names)
    return replace(scope, frame=Frame(replace(rows, columns=own + others), scope.frame.sources))


def _set(action: exp.Expr, target: Rows, source: Rows, scope: Scope) -> list[Named]:
    names = [name for name, _ in target.columns]
    if isinstance(action, exp.Insert) and isinstance(action.expression, exp.Tuple):
        listed = [column.name for column in action.this.expressions] if action.this else names
        return _placed(listed, [value(item, scope) for item in action.expression.expressions])
    settings = action.args.get("expressions")
    if isinstance(settings, list) and settings and not any(item.is_star for item in settings):
        return list(_assigned(settings, scope))
    if isinstance(action.this, exp.Tuple):  # DEFAULT VALUES
        return []
    by_place = list(zip(names, source.by_place(), strict=False))
    if matching := action.args.get("by"):
        return list(source.columns) if matching == "name" else by_place
    # With a star or no list, some engines go by name and some by position.
    return list(dict.fromkeys([*source.columns, *by_place]))
