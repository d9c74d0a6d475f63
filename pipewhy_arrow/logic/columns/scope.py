"""Which column a name means at one place in a query."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import Dialect, exp

from pipewhy_arrow.logic.columns.flow import (
    NOTHING,
    UNKNOWN,
    Flow,
    Named,
    Rows,
    UnresolvedError,
    blend,
    either,
)
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.schema.limits import COLUMN_TERMS


@dataclass
class Walk:
    """What all parts of one script share. ``macros`` stand for the bodies of its own functions."""

    dialect: Dialect
    table: Callable[[Name], Rows]
    query: Callable[[exp.Expr, "Place"], Rows]
    macros: dict[str, Flow] = field(default_factory=dict)
    variables: dict[str, Flow] = field(default_factory=dict)
    saw_volatile: bool = False
    steps: int = 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > COLUMN_TERMS.most:
            raise UnresolvedError(COLUMN_TERMS.passed)


@dataclass(frozen=True)
class Frame:
    """A FROM clause: ``rows`` as a star shows them, and each source by its alias."""

    rows: Rows
    sources: tuple[tuple[str, Rows], ...] = ()

    @cached_property
    def columns(self) -> dict[str, Flow]:
        return self.rows.by_name()

    @cached_property
    def _qualified(self) -> list[tuple[str, dict[str, Flow], Flow | None]]:
        return [(alias, rows.by_name(), rows.rest) for alias, rows in self.sources]

    def qualified(self, table: str, column: str) -> list[Flow]:
        found = (columns.get(column, rest) for alias, columns, rest in self._qualified if alias == table)
        return [flow for flow in found if flow]

    def at(self, number: str) -> Named:
        """The column that DuckDB's ``#1`` means. Both sides of a USING count."""
        columns = [column for _, rows in self.sources for column in rows.columns]
        position = int(number) if number.isdecimal() else 0
        is_known = 0 < position <= len(columns) and not any(rows.rest for _, rows in self.sources)
        return columns[position - 1] if is_known else ("", UNKNOWN)

    def named(self, table: str) -> list[Rows]:
        return [rows for alias, rows in self.sources if alias == table]


@dataclass(frozen=True)
class Place:
    """Where a query stands: the CTEs that it can read, and the query around it."""

    walk: Walk
    ctes: Mapping[object, Rows | str] = field(default_factory=dict)
    outer: "Scope | None" = None
    depth: int = 0


@dataclass(frozen=True)
class Scope:
    """The names of one SELECT. Where engines differ on what a name means, it means all of them.

    With ``aliases_compete``, an alias counts even where a source has a column of that name.
    """

    place: Place
    frame: Frame
    aliases: Mapping[str, Flow] = field(default_factory=dict)
    windows: Mapping[str, exp.Expr] = field(default_factory=dict)
    aliases_compete: bool = False

    @property
    def inside(self) -> Place:
        """The place of a subquery."""
        return Place(self.place.walk, self.place.ctes, self, self.place.depth)

    def find(self, parts: Sequence[str]) -> Flow | None:
        """The value of a dotted name, which may start with a table and end with a struct's fields."""
        found: list[Flow] = []
        scope: Scope | None = self
        mark = ""
        while scope:
            meanings, settled = scope._meanings(parts)
            found += [flow.marked(mark) for flow in meanings] if mark else meanings
            if settled:
                break
            scope, mark = scope.place.outer, mark + "^"
        return either(found) if found else None

    def whole_row(self, table: str) -> Flow:
        sources = self.frame.named(table) if table else [self.frame.rows]
        return _whole(sources) if sources else UNKNOWN

    def _meanings(self, parts: Sequence[str]) -> tuple[list[Flow], bool]:
        """What the name can mean here, and whether that hides the queries further out."""
        frame, first = self.frame, parts[0]
        for at in range(len(parts) - 1):
            if found := frame.qualified(parts[at], parts[at + 1]):
                found = [_field(flow, parts[at + 2 :]) for flow in found]
                if len(found) > 1:
                    found = [blend(parts, found)]
                if at and first in frame.columns:
                    found.append(_field(frame.columns[first], parts[1:]))
                return found, True
        column, alias = frame.columns.get(first), self.aliases.get(first)
        found = [column] if column else []
        if alias and alias != column and (not column or self.aliases_compete):
            found.append(alias)
        if not column and len(parts) == 1 and (sources := frame.named(first)):
            found.append(_whole(sources))
        if not column and frame.rows.rest and not (alias and frame.rows.rest == UNKNOWN):
            found.append(frame.rows.rest.marked(f".{first}"))
        return [_field(flow, parts[1:]) for flow in found], column is not None and len(parts) == 1


def _whole(sources: Sequence[Rows]) -> Flow:
    names = [name for rows in sources for name, _ in rows.columns]
    return blend(names, [flow for rows in sources for flow in rows.flows] or [NOTHING])


def _field(flow: Flow, fields: Sequence[str]) -> Flow:
    return blend(fields, [flow]) if fields else flow
