"""Names that change only in case. DuckDB takes both for one, so a run alone does not show it.

``runs`` spells a result's columns as its own engine would, ``effects`` asks which readers would still
find them, and ``proposal`` asks about tables.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Final

from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.logic.program import DUCKDB
from pipewhy_arrow.logic.script import Action
from pipewhy_arrow.logic.words import pieces
from pipewhy_arrow.schema.codes import LogicOrigin

_UNQUOTED: Final[dict[str, Callable[[str], str]]] = {
    **dict.fromkeys(("postgres", "materialize", "risingwave"), str.lower),
    **dict.fromkeys(("snowflake", "oracle"), str.upper),
    "clickhouse": str,
}
"""The engines in which case matters, and what each makes of a name without quotes."""
_ALL_LOWER: Final = frozenset({"athena", "hive", "presto", "redshift", "trino"})


def spelled(names: Sequence[str], query: str, dialect: str, of_inputs: Collection[str]) -> list[str]:
    """The names that DuckDB gave a translated query's columns, as the query's own engine has them.

    >>> spelled(["A", "B", "C"], 'SELECT 1 AS A, 2 AS "B", * FROM t', "postgres", ["C"])
    ['a', 'B', 'C']
    """
    if dialect in _ALL_LOWER:
        return [name.lower() for name in names]
    if dialect not in _UNQUOTED:
        return list(names)
    written = set(_names_in(query, dialect))
    return [name if name in written or name in of_inputs else _UNQUOTED[dialect](name) for name in names]


def needs_case(query: str, dialect: str, name: str) -> bool:
    """Whether a translated query has this name, in an engine where no other case would do."""
    return dialect in _UNQUOTED and name in _names_in(query, dialect)


def _names_in(query: str, dialect: str) -> Iterator[str]:
    for piece in pieces(query, DUCKDB):
        if piece["word"]:
            yield _UNQUOTED[dialect](piece[0])
        elif piece[0].startswith('"'):
            yield piece[0][1:-1]


def table_in_other_case(scanned: str, name: str, old: Sequence[Logic], parser: Parser) -> str | None:
    """The last part of a model's ``name``, if its old logic made the ``scanned`` table in another case."""
    was, now = (each.rpartition(".")[2] for each in (scanned, name))
    if was == now or was.casefold() != now.casefold():
        return None

    def made_it(logic: Logic) -> bool:
        if logic.origin == LogicOrigin.DBT:
            return logic.dialect == DUCKDB
        statements = parser.parse(logic.sql or "", logic.dialect).statements
        targets = (each.target for each in statements if each.action in (Action.REPLACE, Action.CLEAR))
        return logic.dialect not in _ALL_LOWER and any(each and each.parts[-1:] == (was,) for each in targets)

    return now if any(map(made_it, old)) else None
