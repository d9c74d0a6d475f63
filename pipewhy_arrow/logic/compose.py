"""Put models' queries together into one, so that DuckDB can push a filter up through all of them.

This works on words, so it needs no parser and holds for any SQL that DuckDB takes.
"""

from collections.abc import Mapping
from typing import Final

from pipewhy_arrow.logic.program import DUCKDB, file_view
from pipewhy_arrow.logic.script import Name
from pipewhy_arrow.logic.words import code_pieces, words
from pipewhy_arrow.schema.text import quote_name

TAG: Final = "pipewhy_rows"
"""The column in which ``provenance`` lists the rows behind each row."""

_BEFORE_A_TABLE: Final = ("from", "join", ",", "(", "pivot", "unpivot")
_NO_ALIAS: Final = frozenset(
    """) , ; anti asof cross except fetch full group having inner intersect join left limit natural offset on
    order pivot positional qualify right select semi tablesample union unpivot using where
    window""".split()  # noqa: SIM905
)


def reading(query: str, tables: Mapping[Name, str]) -> str:
    """The same query, reading each table from the relation that ``tables`` names for it.

    >>> print(reading("SELECT o.id FROM shop.o", {Name(("shop", "o")): "t1"}))
    SELECT o.id FROM t1 AS o
    """
    named = {
        tuple(part.casefold() for part in (file_view(name.path) if name.path else name).parts): relation
        for name, relation in tables.items()
    }
    code = list(code_pieces(query, DUCKDB))
    found = [piece[0].strip('"').replace('""', '"').casefold() for piece in code]
    parts, done, at = [], 0, 1
    while at < len(code):
        end = at
        while found[end + 1 : end + 2] == ["."] and end + 2 < len(code):
            end += 2
        relation = named.get(tuple(found[at : end + 1 : 2]))
        if relation and end > at and found[at - 1] in _BEFORE_A_TABLE:
            bare = end + 1 == len(code) or code[end + 1][0].lower() in _NO_ALIAS
            parts += [query[done : code[at].start()], relation, f" AS {code[end][0]}" * bare]
            done = code[end].end()
        at = end + 1
    query = "".join(parts) + query[done:]
    # A name of one part may also be one of the query's own CTEs, so DuckDB's scopes decide.
    outer = [
        f"{quote_name(name[0])} AS NOT MATERIALIZED (SELECT * FROM {relation})"
        for name, relation in named.items()
        if len(name) == 1
    ]
    return f"WITH {', '.join(outer)} SELECT * FROM (\n{query}\n)" if outer else query


def is_one_expression(text: str) -> bool:
    """Whether it stays inside a pair of brackets put around it. DuckDB judges the rest of its syntax.

    >>> is_one_expression("f(a, ';') > 1"), is_one_expression("1) OR (1"), is_one_expression("a, b")
    (True, False, False)
    """
    *found, last = words(f"{text}\n)", DUCKDB) or [""]
    depth = 0
    for word in found:
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        if depth < 0 or word in (";", "'", '"') or (word == "," and not depth):
            return False
    return bool(found) and not depth and last == ")" and found[0] not in ("select", "from", "with")
