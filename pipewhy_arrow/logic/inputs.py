"""The tables and files that a syntax tree reads."""

import re
from collections.abc import Sequence
from typing import Final

from sqlglot import Dialect, exp
from sqlglot.dialects.dialect import NormalizationStrategy

from pipewhy_arrow.logic.script import Name

_FILE: Final = re.compile(
    r"://|[/\\][^/\\]*(\*|\.[a-z]\w*)$"
    r"|\.(parquet|csv|tsv|json|jsonl|ndjson|arrows?|feather|ipc|xlsx|avro)(\.gz|\.zst)?$",
    re.IGNORECASE,
)
"""DuckDB knows a file by its extension. With only a slash, as in ``"/BIC/SALES"``, a name is a table's."""
_FILE_READERS: Final = frozenset(
    {"read_parquet", "parquet_scan", "read_csv", "read_csv_auto", "read_json", "read_json_auto"}
    | {"read_json_objects", "read_ndjson", "read_ndjson_auto", "read_ndjson_objects", "read_arrow"}
    | {"read_avro", "read_xlsx", "read_text", "read_blob", "st_read", "delta_scan", "iceberg_scan"}
)
_GENERATORS: Final = frozenset(
    {"range", "generate_series", "exploding_generate_series", "generate_date_array", "generator", "repeat"}
    | {"unnest", "explode", "flatten", "json_each", "json_tree", "json_table", "jsonb_each", "string_split"}
    | {"json_array_elements", "jsonb_array_elements", "regexp_split_to_table", "split_to_table", "numbers"}
)
RECURSIVE_UNASKED: Final = ("snowflake", "sqlite", "tsql", "fabric", "oracle")


def folded(identifier: exp.Identifier, dialect: Dialect) -> tuple[str, bool]:
    """The name that the dialect looks up, and whether its case then matters."""
    strategy = dialect.normalization_strategy
    if strategy is NormalizationStrategy.LOWERCASE:
        return identifier.name if identifier.quoted else identifier.name.lower(), True
    if strategy is NormalizationStrategy.UPPERCASE:
        return identifier.name if identifier.quoted else identifier.name.upper(), True
    return identifier.name, strategy is NormalizationStrategy.CASE_SENSITIVE


def file_path(table: exp.Table, dialect: Dialect) -> str | None:
    """The path in DuckDB's ``FROM 'a.csv'``, or in Spark's ``FROM parquet.`a```."""
    if not isinstance(table.this, exp.Identifier) or not table.this.quoted:
        return None
    if table.db:
        is_file = table.db.lower() in ("parquet", "csv", "json", "delta", "orc") and "/" in table.name
    else:
        is_file = dialect == "duckdb" and _FILE.search(table.name) is not None
    return table.name if is_file else None


def table_name(table: exp.Table, dialect: Dialect) -> Name | None:
    """The name of a table or file. None if it is a function, a variable or the like."""
    if (path := file_path(table, dialect)) is not None:
        return Name(path=path)
    identifiers = [part for part in table.parts if isinstance(part, exp.Identifier)]
    if not table.name or len(identifiers) != len(table.parts):
        return None
    parts = [folded(identifier, dialect) for identifier in identifiers]
    return Name(tuple(part for part, _ in parts), exact_case=parts[-1][1])


def find_inputs(tree: exp.Expr, written: Sequence[object], dialect: Dialect) -> tuple[list[Name], list[str]]:
    """What ``tree`` reads, less the ``written`` nodes; and the functions that may read more."""
    names: list[Name] = []
    hidden: list[str] = []
    # The search for a CTE climbs to the root, which a long chain of UNIONs puts far away.
    ctes = {cte.alias.upper().casefold() for cte in tree.find_all(exp.CTE)}
    for node in tree.find_all(exp.Table, exp.Lateral):
        if any(node is each for each in written):
            continue
        if isinstance(node.this, exp.Func):
            function = function_name(node.this)
            read = function_inputs(function, node.this)
            if read is not None:
                names += read
            elif isinstance(node, exp.Table) or isinstance(node.this, exp.Anonymous):
                hidden.append(function)
        elif isinstance(node, exp.Table) and not isinstance(node.this, exp.Table | exp.Query | exp.Values):
            name = table_name(node, dialect)
            if name is None:
                hidden.append(node.key)
            elif node.name.upper().casefold() not in ctes or not is_cte(node, name, dialect):
                names.append(name)
    return list({name.key: name for name in names}.values()), sorted(set(hidden))


def changed_table(tree: exp.Update | exp.Delete, dialect: Dialect) -> list[exp.Expr]:
    """The nodes that name the one table that a statement changes: last, the one that is no mere alias.

    T-SQL and MySQL name it among the joined tables, and point at it, as in ``UPDATE t ... FROM orders t``.
    Empty if there are several such tables.
    """
    listed, clause = tree.args.get("tables") or [], tree.args.get("from_")
    if dialect not in ("tsql", "fabric", "mysql", "doris", "starrocks") and not listed:
        return [tree.this]
    if listed:
        pointers, firsts = listed, [tree.this] if tree.this else []
    else:
        pointers, firsts = [tree.this], [clause.this] if clause else tree.args.get("using") or []
    if not firsts and isinstance(tree, exp.Update) and tree.this.args.get("joins"):
        columns = (each.this for each in tree.expressions if isinstance(each.this, exp.Column))
        owners = {column.table.casefold() for column in columns}
        sources = [each for each in _joined([tree.this]) if each.alias_or_name.casefold() in owners]
        return [] if sources[1:] else sources or [tree.this]
    if len(pointers) != 1:
        return []
    (pointer,), sources = pointers, _joined(firsts)
    wanted = [part.name.casefold() for part in pointer.parts]
    found = [each for each in sources if [each.alias_or_name.casefold()] == wanted]
    if not found and not pointer.alias:
        tables = (each for each in sources if isinstance(each, exp.Table))
        found = [each for each in tables if _end_alike([part.name.casefold() for part in each.parts], wanted)]
    return [pointer, *found[:1]]


def _joined(firsts: Sequence[exp.Expr]) -> list[exp.Expr]:
    found = []
    for each in firsts:
        is_bracket = isinstance(each, exp.Subquery) and isinstance(each.this, exp.Table)
        found += _joined([each.this]) if is_bracket else [each]
        found += _joined([join.this for join in each.args.get("joins") or []])
    return found


def _end_alike(one: Sequence[str], other: Sequence[str]) -> bool:
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))


def function_name(function: exp.Func) -> str:
    return (function.name if isinstance(function, exp.Anonymous) else function.sql_name()).lower()


def function_inputs(name: str, function: exp.Func) -> list[Name] | None:
    """What a table function reads, or None if that cannot be told from its text."""
    if name in _GENERATORS:
        return []
    if name not in _FILE_READERS and name != "query_table":
        return None
    first = next(iter(function.expressions), None) if not isinstance(function, exp.ReadCSV) else function.this
    if first is None:
        return None
    if isinstance(first, exp.Dot):  # DuckDB 1 writes a view's list as main.list_value(...).
        first = first.expression
    is_list = isinstance(first, exp.Array) or (
        isinstance(first, exp.Anonymous) and first.name == "list_value"
    )
    texts = [_constant(item) for item in (first.expressions if is_list else [first])]
    if not all(texts):
        return None
    if name != "query_table":
        return [Name(path=text) for text in texts]
    return None if any('"' in text for text in texts) else [Name(tuple(text.split("."))) for text in texts]


def _constant(node: exp.Expr) -> str:
    """The text of a string, or "". DuckDB also takes a path in double quotes."""
    is_quoted = isinstance(node, exp.Column) and not node.table and node.this.args.get("quoted")
    is_path = is_quoted and ("/" in node.name or _FILE.search(node.name))
    return node.name if node.is_string or is_path else ""


def is_cte(table: exp.Table, name: Name, dialect: Dialect) -> bool:
    """Whether a CTE of this name is in scope. In ``WITH t AS (FROM t)``, the inner one is a table."""
    if len(name.parts) != 1:
        return False
    child: exp.Expr = table
    while (parent := child.parent) is not None:
        visible: list[exp.Expr] = []
        if isinstance(parent, exp.With) and isinstance(child, exp.CTE):
            visible = parent.expressions[: child.index]
            if parent.recursive or any(dialect == other for other in RECURSIVE_UNASKED):
                visible += [child] if isinstance(child.this.unnest(), exp.SetOperation) else []
            if parent.recursive:
                visible += parent.expressions[(child.index or 0) + 1 :]
        elif (clause := parent.args.get("with_")) is not None and clause is not child:
            visible = clause.expressions
        for cte in reversed(visible):
            alias, exact_case = folded(cte.args["alias"].this, dialect)
            if Name((alias,), exact_case=exact_case).key == name.key:
                return True
        child = parent
    return False
