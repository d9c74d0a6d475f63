"""Functions that are defined apart from the SQL that calls them: in a database, or in a dbt project.

Their definitions are put before that SQL, as they would stand in a script. An edit to a function is
then an edit to its callers, the tables that it reads are their inputs, and replay can run it.

A macro or a function in SQL gives edges from its tables, and replay runs it unless it is a PostgreSQL
function that returns a table. One in PL/pgSQL with no query gives no edges. One with a query, or in another
language, gives edges from the tables that it names after ``FROM`` or ``JOIN``, and the doubt
``LOGIC_UNKNOWN``.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final

import msgspec

from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.script import Action, Name, Script, digest
from pipewhy_arrow.logic.words import uses_clock_or_chance, words
from pipewhy_arrow.schema.secrets import mask_sql

_READS: Final = frozenset({"select", "execute", "perform", "call", "table"})
_END: Final = "-- The functions above are defined elsewhere.\n"
_QUOTES: Final = '"`'


@dataclass(frozen=True)
class Routine:
    """``parameters`` are names as SQL writes them. ``body`` is an expression or a query, if it is SQL."""

    path: tuple[str, ...]
    parameters: tuple[str, ...]
    body: str
    language: str = "sql"
    returns: str | None = None
    """The type to which its value is cast."""
    gives_table: bool = False
    shadowed: bool = False
    """Whether a built-in function has its name, and so is what a call with no schema usually means."""


@dataclass(frozen=True)
class Definition:
    """A routine, as a statement under the name by which it was called."""

    routine: Routine
    sql: str
    reads: tuple[Name, ...]
    opaque: bool
    """Whether it may read more than that."""
    volatile: bool
    guessed: bool = False
    """Whether ``reads`` were picked from its words, and so need not all be tables."""


class Routines:
    """The routines that SQL of one dialect may call."""

    def __init__(self, routines: Iterable[Routine], dialect: str, parser: Parser) -> None:
        self._dialect, self._parser = dialect, parser
        self._by_name: dict[str, list[Routine]] = defaultdict(list)
        for routine in routines:
            self._by_name[routine.path[-1].casefold()].append(routine)

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._by_name

    def called_by(self, sql: str) -> list[Definition]:
        """What the SQL calls and does not define, directly or not. Each comes after those that it calls."""
        text = sql.casefold()
        if not any(name in text for name in self._by_name):
            return []
        own = _defined(self._parser.parse(sql, self._dialect))
        seen: set[tuple[str, Routine]] = set()
        found: list[Definition] = []
        pending: list[tuple[Definition | None, Iterator[tuple[str, Routine]]]] = [(None, self._calls(sql))]
        while pending:
            call = next(pending[-1][1], None)
            if call is None:
                found += filter(None, [pending.pop()[0]])
            elif call not in seen and call[1].path[-1].casefold() not in own:
                seen.add(call)
                pending.append((self._definition(*call), self._calls(call[1].body)))
        return found

    def with_definitions(self, logic: Logic) -> tuple[Logic, list[Definition]]:
        """The logic with the definitions of what it calls before its SQL, and those definitions."""
        called = self.called_by(logic.sql or logic.code)
        if logic.sql is None or logic.sql_digest is None or not called:
            return replace(logic, opaque=logic.opaque or any(each.opaque for each in called)), called
        head = "".join(f"{each.sql};\n" for each in called) + _END
        was, now = (self._parser.parse(sql, self._dialect) for sql in (logic.sql, head + logic.sql))
        hidden = {name for statement in now.statements for name in statement.hidden} - _defined(now)
        how = logic.materialization
        if how and how.full_sql:
            how = msgspec.structs.replace(how, full_sql=head + how.full_sql)
        extended = replace(
            logic,
            sql=head + logic.sql,
            sql_digest=now.digest,
            volatile=logic.volatile or any(each.volatile for each in called),
            opaque=(logic.opaque and not was.opaque) or bool(hidden) or any(each.opaque for each in called),
            materialization=how,
        )
        return extended, called

    def _calls(self, sql: str) -> Iterator[tuple[str, Routine]]:
        """Each routine that a call may mean, after the name as the call spells it."""
        found = words(sql, self._dialect)
        for at, word in enumerate(found[:-1]):
            if found[at + 1] == "(" and word.strip(_QUOTES) in self:
                spelled = _name_ending_at(found, at)
                parts = [part.strip(_QUOTES).casefold() for part in spelled]
                for routine in self._by_name[parts[-1]]:
                    path = [part.casefold() for part in routine.path]
                    if path[-len(parts) :] == parts and (len(parts) > 1 or not routine.shadowed):
                        yield ".".join(spelled), routine

    def _definition(self, name: str, routine: Routine) -> Definition:
        body = mask_sql(routine.body, self._dialect).strip().rstrip(";")
        head = f"CREATE FUNCTION {name}({', '.join(routine.parameters)}) AS"
        found = words(body, self._dialect)
        volatile = uses_clock_or_chance(found)
        # This stands for a body that DuckDB cannot run. It shows an edit, and stops replay.
        stand_in = f"{head} {re.sub(r'[^a-z0-9]', '', routine.language.lower())}_body('{digest(found)}')"
        if routine.language == "sql":
            if self._dialect == "duckdb" or not routine.gives_table:
                value = f"(SELECT CAST((\n{body}\n) AS {routine.returns}))" if routine.returns else body
                sql = f"{head} {'TABLE ' if routine.gives_table else ''}{value}"
                script = self._parser.parse(sql, self._dialect)
                if [statement.action for statement in script.statements] == [Action.DEFINE]:
                    return Definition(routine, sql, tuple(script.inputs), False, volatile)
            script = self._parser.parse(body, self._dialect)
            if not script.opaque:
                return Definition(routine, stand_in, tuple(script.inputs), False, volatile)
        may_read = routine.language not in ("sql", "plpgsql") or not _READS.isdisjoint(found)
        return Definition(routine, stand_in, tuple(_tables_named(found)), may_read, volatile, guessed=True)


def has_definitions(logic: Logic) -> bool:
    return _END in (logic.sql or "")


def without_definitions(logic: Logic) -> Logic:
    """As it was before ``with_definitions``, as far as comparing goes. Its SQL must be digested again."""
    if logic.sql is None or not has_definitions(logic):
        return logic
    how = logic.materialization
    if how and how.full_sql:
        how = msgspec.structs.replace(how, full_sql=how.full_sql.partition(_END)[2])
    return replace(logic, sql=logic.sql.partition(_END)[2], parser="", materialization=how)


def _defined(script: Script) -> set[str]:
    targets = (each.target for each in script.statements if each.action is Action.DEFINE)
    return {target.parts[-1].casefold() for target in targets if target and target.parts}


def _name_ending_at(found: Sequence[str], end: int) -> Sequence[str]:
    start = end
    while start > 1 and found[start - 1] == ".":
        start -= 2
    return found[start : end + 1 : 2]


def _tables_named(found: Sequence[str]) -> Iterator[Name]:
    """What follows each FROM and JOIN of a body that cannot be parsed. Not all of it need be a table."""
    for at, word in enumerate(found[:-1]):
        if word in ("from", "join"):
            end = at + 1
            while found[end + 1 : end + 2] == ["."] and end + 2 < len(found):
                end += 2
            yield Name(tuple(part.strip(_QUOTES) for part in found[at + 1 : end + 1 : 2]))
