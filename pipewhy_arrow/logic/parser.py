"""Parse each text once, and keep the result."""

from collections.abc import Callable, Mapping, MutableMapping, Sequence
from difflib import get_close_matches
from functools import cache, cached_property
from typing import Final, TypeVar

import msgspec

from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.logic.script import ColumnLineage, Question, Script, Ties, digest
from pipewhy_arrow.logic.template import Template, outline, read_template
from pipewhy_arrow.schema.codes import LogicOrigin
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.schema.limits import SQL_STATEMENT

COMMON: Final = frozenset(
    {"athena", "bigquery", "clickhouse", "databricks", "doris", "duckdb", "fabric", "hive", "materialize"}
    | {"mysql", "oracle", "postgres", "presto", "redshift", "risingwave", "snowflake", "spark", "sqlite"}
    | {"starrocks", "teradata", "trino", "tsql"}
)
"""Dialects that are accepted without the cost of importing sqlglot."""

_OF_ADAPTER: Final = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark", "mariadb": "mysql"}

_REVISION: Final = 9
"""Raise this whenever the same text would give another ``Script`` or ``ColumnLineage``."""

_Result = TypeVar("_Result", Script, Template, ColumnLineage, Ties, str)


def check_dialect(name: str) -> None:
    """Raise ``ConfigError``, with the nearest name, unless sqlglot has this dialect."""
    if name in COMMON:
        return
    from sqlglot.dialects.dialect import Dialects

    known = sorted(dialect.value for dialect in Dialects if dialect.value)
    if name not in known:
        nearest = get_close_matches(name.lower(), known, n=1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Use one of: {', '.join(known)}."
        raise ConfigError(f"There is no SQL dialect named {name!r}.", hint)


def adapter_dialect(adapter: str) -> str:
    """The dialect of a dbt adapter, or "" (sqlglot's own, which is lenient) if it is not known."""
    return adapter if adapter in COMMON else _OF_ADAPTER.get(adapter, "")


class Parser:
    """Parses through ``cache``, whose keys are digests of the text, the dialect and ``version``.

    ``used`` holds the keys that were read or written, so that the rest can be dropped. Neither
    sqlglot nor Jinja is imported until a text is missing from the cache.

    >>> Parser({}).parse("WITH a AS (FROM raw.orders) FROM a", "duckdb").inputs[0].dotted
    'raw.orders'
    """

    def __init__(self, cache: MutableMapping[str, bytes]) -> None:
        self._cache = cache
        self.used: set[str] = set()

    @cached_property
    def version(self) -> str:
        """Digests of parsed SQL can be compared only if this is the same."""
        return f"sqlglot {_sqlglot_version()} r{_REVISION}"

    def parse(self, sql: str, dialect: str) -> Script:
        """The statements of ``sql``. Bad SQL gives UNPARSED statements, never an error."""
        return self._cached(Script, ("sql", dialect, sql), lambda: _parse(sql, dialect))

    def parse_outline(self, code: str, dialect: str) -> Script:
        """The statements that a Jinja template shows without being rendered."""
        return self._cached(Script, ("outline", dialect, code), lambda: _parse(outline(code), dialect))

    def template(self, code: str, dialect: str) -> Template:
        """The comparable form of a Jinja template."""
        return self._cached(Template, ("template", dialect, code), lambda: read_template(code, dialect))

    def columns(
        self, logic: Logic, name: str | None, columns: Sequence[str], inputs: Mapping[str, Sequence[str]]
    ) -> ColumnLineage:
        """The inputs of the live ``columns`` of the dataset that ``logic`` builds. Never an error."""
        if logic.sql is None or logic.opaque:
            return ColumnLineage(problem="is missing, or may read more than it shows")
        if len(logic.sql) > SQL_STATEMENT.most:
            return ColumnLineage(problem=SQL_STATEMENT.passed)
        schemas = tuple((table, tuple(names)) for table, names in inputs.items())
        merged = logic.stateful and logic.origin == LogicOrigin.DBT
        question = Question(logic.sql, logic.dialect, name, tuple(columns), schemas, merged)
        return self._cached(ColumnLineage, ("columns", question), lambda: self._columns(question))

    def query_columns(
        self, query: str, columns: Sequence[str], inputs: Mapping[str, Sequence[str]]
    ) -> ColumnLineage:
        """The same for a DuckDB query that builds no dataset."""
        schemas = tuple((table, tuple(names)) for table, names in inputs.items())
        question = Question(query, "duckdb", None, tuple(columns), schemas, False)
        return self._cached(ColumnLineage, ("columns", question), lambda: self._columns(question))

    def translated(self, statement: str, dialect: str) -> str:
        """One statement as DuckDB's SQL; empty if it cannot be."""

        def translate() -> str:
            from pipewhy_arrow.logic.translate import translate

            return translate(statement, dialect)

        return self._cached(str, ("translated", dialect, statement), translate)

    def ties(self, query: str) -> Ties:
        """Of a DuckDB query."""

        def find() -> Ties:
            from pipewhy_arrow.logic.ties import ties_of

            return ties_of(query)

        return self._cached(Ties, ("ties", query), find)

    def _columns(self, question: Question) -> ColumnLineage:
        from pipewhy_arrow.logic.columns.build import column_lineage

        return column_lineage(question, self.parse(question.sql, question.dialect))

    def _cached(self, kind: type[_Result], of: tuple[object, ...], make: Callable[[], _Result]) -> _Result:
        key = digest(self.version, *of)
        self.used.add(key)
        stored = self._cache.get(key)
        if stored is not None:
            return msgspec.json.decode(stored, type=kind)
        result = make()
        self._cache[key] = msgspec.json.encode(result)
        return result


@cache
def _sqlglot_version() -> str:
    from importlib.metadata import version

    return version("sqlglot")


def _parse(sql: str, dialect: str) -> Script:
    from pipewhy_arrow.logic.statements import parse_script

    return parse_script(sql, dialect)
