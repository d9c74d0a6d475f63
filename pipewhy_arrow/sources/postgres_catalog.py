"""The tables, views, columns and keys of a PostgreSQL database."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Final

from pipewhy_arrow.schema.quoting import quote_name
from pipewhy_arrow.sources.adbc_session import Session
from pipewhy_arrow.sources.postgres_types import Column

_LISTED: Final = """
    WITH RECURSIVE listed AS (
        SELECT c.oid, c.relname, c.relkind, c.reltuples, n.nspname
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'v', 'm') AND NOT c.relispartition
            AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
            AND NOT EXISTS (
                SELECT FROM pg_depend
                WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
            )
    )
"""

_RELATIONS: Final = f"""{_LISTED}
    SELECT oid::int8, current_database()::text, nspname::text, relname::text, relkind IN ('v', 'm'),
        CASE WHEN reltuples > 0 THEN reltuples::int8 END, row_security_active(oid)
    FROM listed
"""

_COLUMNS: Final = f"""{_LISTED}, typed AS (
        SELECT attrelid, attnum, attname, atttypid AS type_id, atttypmod AS modifier
        FROM pg_attribute JOIN listed ON listed.oid = attrelid WHERE attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attrelid, attnum, attname, typbasetype, typtypmod
        FROM typed JOIN pg_type t ON t.oid = type_id WHERE typtype = 'd'
    )
    SELECT attrelid::int8, attname::text,
        CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname::text END, modifier
    FROM typed JOIN pg_type t ON t.oid = type_id WHERE typtype <> 'd' ORDER BY attrelid, attnum
"""

_KEYS: Final = """
    SELECT conrelid::int8, ARRAY(
        SELECT attname::text FROM unnest(conkey) WITH ORDINALITY AS k(number, place)
        JOIN pg_attribute ON attrelid = conrelid AND attnum = number ORDER BY place
    )
    FROM pg_constraint WHERE contype IN ('p', 'u') ORDER BY contype, conname
"""


@dataclass(frozen=True)
class Relation:
    """``path`` is its database, schema and name. ``filtered`` says that row security applies."""

    oid: int
    path: tuple[str, ...]
    is_view: bool
    row_hint: int | None
    filtered: bool
    columns: tuple[Column, ...]
    keys: tuple[tuple[str, ...], ...]

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def sql_name(self) -> str:
        return ".".join(map(quote_name, self.path))


def list_relations(session: Session) -> list[Relation]:
    """All but partitions, foreign tables, and what belongs to the system or to an extension."""

    def rows(sql: str) -> Iterator[tuple[Any, ...]]:
        return zip(*(column.to_pylist() for column in session.table(sql).columns), strict=True)

    columns, keys = defaultdict(list), defaultdict(list)
    for oid, *column in rows(_COLUMNS):
        columns[oid].append(Column(*column))
    for oid, names in rows(_KEYS):
        keys[oid].append(tuple(names))
    return [
        Relation(oid, tuple(path), is_view, row_hint, filtered, tuple(columns[oid]), tuple(keys[oid]))
        for oid, *path, is_view, row_hint, filtered in rows(_RELATIONS)
    ]


def definition_of(session: Session, view: Relation) -> str | None:
    """Its CREATE VIEW statement. This changes the search path, so that every table has its schema."""
    session.execute("SET LOCAL search_path = pg_catalog")
    query = session.table(f"SELECT pg_get_viewdef({view.oid}::oid)")[0][0].as_py()
    return f"CREATE VIEW {view.sql_name} AS {query.strip()}" if query else None
