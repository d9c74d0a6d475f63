"""A model's SQL in the form that replay runs: DuckDB statements, and the names that they read.

DuckDB's own SQL is taken as it was written, and only other dialects go through sqlglot. The few
rewrites here work on words, so that they also hold for SQL that sqlglot cannot parse.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Final

from pipewhy_arrow.ledger.names import shard_name
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.script import Action, Name, Statement
from pipewhy_arrow.logic.words import call_arguments, code_pieces, may_tie, uses_clock_or_chance, words
from pipewhy_arrow.schema.codes import ReplayReason
from pipewhy_arrow.schema.errors import NotReplayableError
from pipewhy_arrow.schema.text import quote_name, quote_path, quote_text

DUCKDB: Final = "duckdb"

_INTEGER_DIVISION: Final = frozenset(
    {"athena", "fabric", "materialize", "postgres", "presto", "redshift", "risingwave", "sqlite", "teradata"}
    | {"trino", "tsql"}
)
_CLOCKS: Final = {
    **dict.fromkeys(("current_date", "today"), "DATE"),
    **dict.fromkeys(("current_timestamp", "now", "get_current_timestamp"), "TIMESTAMPTZ"),
    **dict.fromkeys(("transaction_timestamp", "clock_timestamp", "statement_timestamp"), "TIMESTAMPTZ"),
    **dict.fromkeys(("localtimestamp", "current_localtimestamp"), "TIMESTAMP"),
}
_CLOCK_KEYWORDS: Final = ("current_date", "current_timestamp", "localtimestamp")
_ALL_COLUMNS: Final = frozenset({"columns", "natural", "pivot", "unpivot", "#", "table", "to_json"})
_AFTER_A_TABLE: Final = frozenset(
    {",", ";", "(", ")", "where", "group", "having", "qualify", "window", "order", "limit", "on", "using"}
    | {"join", "left", "right", "inner", "full", "cross", "union", "except", "intersect", "select", "set"}
)
"""What can follow a table's name, and is no alias."""

_Piece = re.Match[str]


@dataclass(frozen=True)
class Program:
    """``query`` gives the model's rows, once any ``setup`` has run.

    A program with a ``target`` is a script: its setup writes that table, and its query reads it back.
    """

    query: str
    tables: tuple[Name, ...]
    """What it reads. A file is read through the view that ``file_view`` names."""
    setup: tuple[str, ...] = ()
    target: Name | None = None
    creates_target: bool = False
    translated: bool = False
    integer_division: bool = False
    functions: tuple[Name, ...] = ()
    """What its setup defines."""

    @cached_property
    def words(self) -> list[str]:
        return words("\n;".join([*self.setup, self.query]), DUCKDB)

    @cached_property
    def is_volatile(self) -> bool:
        return uses_clock_or_chance(self.words)

    @cached_property
    def uses_clock(self) -> bool:
        return self.is_volatile and self.at(datetime(2000, 1, 1)) != self

    @cached_property
    def reads_time_of_day(self) -> bool:
        return any(_CLOCKS.get(word, "DATE") != "DATE" or word == "ago" for word in self.words)

    @cached_property
    def may_tie(self) -> bool:
        return may_tie(self.words)

    def tied_expressions(self, parser: Parser) -> str:
        """What ``may_tie`` found, as people read it."""
        found = [text for sql in (*self.setup, self.query) for text in parser.ties(sql).expressions]
        return "; ".join(found[:2]) or "its SQL"

    def may_read(self, column: str) -> bool:
        """False only if the SQL neither names a column nor takes all of a table's."""
        return self._takes_all or column.casefold() in self._names

    def at(self, moment: datetime) -> "Program":
        """The same, with the clock stopped at a time in UTC."""
        return self.edited(lambda sql: _with_clock(sql, moment))

    def edited(self, edit: Callable[[str], str]) -> "Program":
        return replace(self, query=edit(self.query), setup=tuple(map(edit, self.setup)))

    @cached_property
    def _names(self) -> set[str]:
        return {word.strip('"').casefold() for word in self.words}

    @cached_property
    def _takes_all(self) -> bool:
        found = self.words
        pairs = list(zip(["(", *found], found, strict=False))
        return (
            not _ALL_COLUMNS.isdisjoint(found)
            or any('""' in word for word in found)
            or any(word == "*" and last in ("select", "distinct", "all", ",", ".") for last, word in pairs)
            # In DuckDB a query may start with FROM, and then has a star that nobody wrote.
            or found.count("from") > found.count("select") + found.count("extract")
            or _takes_whole_rows(
                [word.strip('"').casefold() for word in found],
                {(file_view(name.path) if name.path else name).parts[-1].casefold() for name in self.tables},
            )
        )


def _takes_whole_rows(found: Sequence[str], tables: set[str]) -> bool:
    """Whether a table stands as a value, or has its columns renamed by their places.

    >>> [_takes_whole_rows(f"select {a} from t x".split(), {"t"}) for a in ("hash ( x )", "x . a")]
    [True, False]
    """
    found, names, defined = [*found, ";", ";", ";"], set(tables), set()
    for at, word in enumerate(found):
        if word in tables and found[at - 1] in ("from", "join", ".", "into", "update", "table", "using"):
            alias = at + 1 + (found[at + 1] == "as")
            defined |= {at, alias}
            if found[alias] not in _AFTER_A_TABLE:
                names.add(found[alias])
                if found[alias + 1] == "(":
                    return True
    return any(
        word in names and at not in defined and found[at + 1] != "." and found[at - 1] not in (".", "as")
        for at, word in enumerate(found)
    )


def file_view(path: str) -> Name:
    return Name((f"file {path}",))


def program_of(sql: str, dialect: str, name: str, parser: Parser, inputs: Sequence[str] = ()) -> Program:
    """The program that builds the dataset ``name``. Raises ``NotReplayableError`` if there is none.

    ``inputs`` are the full names of what the lineage says it reads, for SQL that sqlglot cannot parse
    or that has a wildcard table.
    """
    script = parser.parse(sql, dialect)
    statements = list({(each.start, each.part): each for each in script.statements}.values())
    if not statements or script.excess or not (script.parsed or dialect == DUCKDB):
        raise NotReplayableError(ReplayReason.NOT_TRANSLATED)
    texts = [statement.text(sql) for statement in statements]
    if dialect != DUCKDB:
        texts = [parser.translated(text, dialect) for text in texts]
        if not all(texts) or any(statement.assigns for statement in statements):
            raise NotReplayableError(ReplayReason.NOT_TRANSLATED)
    read = script.inputs if script.parsed else [Name(tuple(each.split(".")[-3:])) for each in inputs]
    for wildcard in [each for each in read if each.dotted.endswith("*")]:
        found = sorted(filter(None, (shard_name(wildcard.dotted, each) for each in inputs)))
        if shards := [Name(tuple(each.split(".")), exact_case=True) for each in found]:
            read = [*(each for each in read if each != wildcard), *shards]
            texts = [_with_shards(text, wildcard, shards) for text in texts]
    if paths := [each.path for each in read if each.path]:
        texts = [_without_files(text, paths) for text in texts]
    program = Program(
        "", tuple(read), translated=dialect != DUCKDB, integer_division=dialect in _INTEGER_DIVISION
    )

    defined = (each.target for each in statements if each.action is Action.DEFINE)
    program = replace(program, functions=tuple(filter(None, defined)))

    *earlier, last = statements
    if last.action in (Action.QUERY, Action.REPLACE, Action.UNPARSED) and (query := _query_of(texts[-1])):
        # An earlier statement on the table itself is undone by one that replaces it.
        setup = [text for each, text in zip(earlier, texts, strict=False) if not _same_target(each, last)]
        if not any(each.key == last.target.key for each in read if last.target and earlier):
            return replace(program, query=query, setup=tuple(setup), tables=_unmade(read, earlier))
    target = _own_name(statements, name)
    query = f"SELECT * FROM {quote_path(target.parts)}"
    first, text = next(
        each
        for each in zip(statements, texts, strict=True)
        if each[0].target and each[0].target.key == target.key
    )
    creates = first.action in (Action.REPLACE, Action.CLEAR) and words(text, DUCKDB)[0] == "create"
    creates |= first.action is Action.RENAME and not _unmade(first.inputs, statements)
    tables = _unmade(read, statements)
    return replace(
        program, query=query, setup=tuple(texts), target=target, creates_target=creates, tables=tables
    )


def _same_target(one: Statement, other: Statement) -> bool:
    return bool(one.target and other.target and one.target.key == other.target.key)


def _unmade(read: Sequence[Name], statements: Sequence[Statement]) -> tuple[Name, ...]:
    """What is read, less the tables that the statements write themselves."""
    made = {statement.target.key for statement in statements if statement.target}
    return tuple(name for name in read if name.key not in made)


def _own_name(statements: Sequence[Statement], name: str) -> Name:
    for statement in reversed(statements):
        target = statement.target
        if target and target.parts and target.parts[-1].casefold() == name.rpartition(".")[2].casefold():
            return target
    raise NotReplayableError(ReplayReason.NOT_TRANSLATED)


def _code(sql: str) -> list[_Piece]:
    return list(code_pieces(sql, DUCKDB))


def _query_of(statement: str) -> str | None:
    """A query as it is, or the one inside ``CREATE ... AS`` or ``COPY (...) TO``."""
    code = _code(statement)
    found = [piece[0].lower() for piece in code]
    if found[:2] == ["copy", "("]:
        return statement[code[1].end() : code[call_arguments(found, 1)[1]].start()]
    if found[0] != "create":
        return None if found[0] in ("copy", "alter") or "into" in found else statement
    depth = 0
    for at, word in enumerate(found):
        depth += (word == "(") - (word == ")")
        if word == "as" and not depth:
            return statement[code[at].end() :]
    return None


def _spliced(sql: str, edits: Sequence[tuple[int, int, str]]) -> str:
    for start, end, text in sorted(edits, reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql


def _without_files(sql: str, paths: Sequence[str]) -> str:
    """Each ``FROM 'path'`` and ``read_parquet('path', ...)`` becomes the name of a view."""
    code = _code(sql)
    found = [piece[0].lower() for piece in code]

    def view(piece: _Piece) -> str | None:
        path = piece[0][1:-1].replace("''", "'")
        return quote_name(file_view(path).parts[0]) if piece["quoted"] and path in paths else None

    edits, at = [], 1
    while at < len(code):
        end, views = at, []
        if found[at - 1] in ("from", "join", ","):
            if re.match(r"read_|\w+_scan$", found[at]) and found[at + 1 : at + 2] == ["("]:
                end = call_arguments(found, at + 1)[1]
            views = list(filter(None, map(view, code[at : end + 1])))
        if views:
            union = " UNION ALL BY NAME ".join(f"SELECT * FROM {each}" for each in views)
            edits.append((code[at].start(), code[end].end(), f"({union})" if views[1:] else views[0]))
        at = end + 1
    return _spliced(sql, edits)


def _with_shards(sql: str, wildcard: Name, shards: Sequence[Name]) -> str:
    """A wildcard table becomes the union of its tables, with ``_TABLE_SUFFIX`` if the SQL reads that."""
    code, size = _code(sql), 2 * len(wildcard.parts) - 1
    found = [piece[0].strip('"') for piece in code]
    has_suffix, start = "_table_suffix" in map(str.lower, found), len(wildcard.parts[-1]) - 1
    union = " UNION ALL BY NAME ".join(
        f"SELECT *{f', {quote_text(each.parts[-1][start:])} AS _TABLE_SUFFIX' * has_suffix} "
        f"FROM {quote_path(each.parts)}"
        for each in shards
    )
    places = (at for at in range(len(code) - size + 1) if "".join(found[at : at + size]) == wildcard.dotted)
    return _spliced(sql, [(code[at].start(), code[at + size - 1].end(), f"({union})") for at in places])


def _with_clock(sql: str, moment: datetime) -> str:
    code = _code(sql)
    found = [piece[0].lower() for piece in code]
    now = f"TIMESTAMPTZ '{moment:%Y-%m-%d %H:%M:%S.%f}+00'"
    edits = []
    for at, word in enumerate(found):
        is_call = found[at + 1 : at + 2] == ["("]
        if word not in (*_CLOCKS, "age", "ago") or not (is_call or word in _CLOCK_KEYWORDS):
            continue
        count, end = call_arguments(found, at + 1) if is_call else (0, at)
        start = code[at - 2 if found[at - 2 : at] == ["main", "."] else at].start()
        if word in _CLOCKS and (is_call or found[at - 1] not in (".", "as")):
            edits.append((start, code[end].end(), f"CAST({now} AS {_CLOCKS[word]})"))
        elif word == "age" and count == 1:
            edits.append((start, code[at + 1].end(), f"age(CAST(CAST({now} AS DATE) AS TIMESTAMP), "))
        elif word == "ago":
            edits.append((start, code[at + 1].end(), f"({now} - CAST("))
            edits.append((code[end].start(), code[end].end(), " AS INTERVAL))"))
    return _spliced(sql, edits)
