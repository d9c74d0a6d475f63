"""One statement of another dialect as DuckDB's SQL.

A translation may be wrong. Replay therefore blames a table only if the same translation has
reproduced that table before.
"""

import sqlglot
from sqlglot import ErrorLevel, exp

from pipewhy_arrow.logic.program import DUCKDB


def translate(statement: str, dialect: str) -> str:
    """Empty if sqlglot cannot express it."""
    try:
        tree = sqlglot.parse_one(statement, read=dialect)
        if any(table.args.get("only") for table in tree.find_all(exp.Table)):
            return ""  # A table is stored with the rows of those that inherit from it.
        for kind in tree.find_all(exp.DataType):
            _widen(kind, dialect)
        return tree.sql(DUCKDB, unsupported_level=ErrorLevel.IGNORE, comments=False)
    except Exception:  # On odd SQL, sqlglot raises built-in errors as well as its own.
        return ""


def _widen(kind: exp.DataType, dialect: str) -> None:
    """Where a bare type name means less in DuckDB than at home, give it the room that it had there."""
    if kind.is_type("decimal") and not kind.expressions and dialect in ("postgres", "sqlite", "oracle"):
        # DuckDB would round it to three places.
        kind.set("this", exp.DataType.Type.DOUBLE)
    elif dialect == "sqlite" and kind.is_type("int", "float"):
        kind.set("this", exp.DataType.Type.BIGINT if kind.is_type("int") else exp.DataType.Type.DOUBLE)
