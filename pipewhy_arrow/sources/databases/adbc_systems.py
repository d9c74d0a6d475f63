"""What the ADBC reader must know of each database system, since ADBC has no way to ask for it.

That is how a name is quoted, which schemas are the system's own, and how a table is read whole.

Snowflake is asked for the databases that ``include`` names, as ``SHOP.PUBLIC.*`` or ``SHOP.*``. Other
patterns apply to the current database.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

_EVERYWHERE: Final = "information_schema|pg_catalog"


@dataclass(frozen=True)
class System:
    """``vendors`` is a pattern for the name that a driver reports. The ``own`` ones are for whole names."""

    vendors: str
    quotes: str = '""'
    backslashes: bool = False
    """Whether a backslash escapes in a quoted name. If not, the closing quote is doubled."""
    own_catalogs: str = ""
    own_schemas: str = ""
    own_tables: str = ""

    def quoted(self, path: Sequence[str]) -> str:
        opening, closing = self.quotes[0], self.quotes[1]
        if self.backslashes:
            parts = [part.replace("\\", "\\\\").replace(closing, f"\\{closing}") for part in path]
        else:
            parts = [part.replace(closing, closing * 2) for part in path]
        return ".".join(opening + part + closing for part in parts)

    def is_own(self, catalog: str | None, schema: str | None, table: str, kind: str) -> bool:
        """Whether it belongs to the system, or is no table. MariaDB calls a user's table SYSTEM VERSIONED."""
        patterns = (
            (self.own_catalogs, catalog),
            (f"{_EVERYWHERE}|{self.own_schemas}", schema or catalog),
            (self.own_tables, table),
            (".*(system(?!.versioned)|index|sequence).*", kind),
        )
        return any(name and re.fullmatch(pattern, name, re.IGNORECASE) for pattern, name in patterns)


CLICKHOUSE: Final = System("clickhouse|chdb", "``", True, own_schemas="system", own_tables=r"\.inner[._].*")
SNOWFLAKE: Final = System("snowflake", own_catalogs="snowflake")
_SYSTEMS: Final = (
    CLICKHOUSE,
    SNOWFLAKE,
    # These list a database as a catalog with no schema.
    System("mysql|mariadb|singlestore|tidb", "``", own_schemas="mysql|sys|performance_schema|metrics_schema"),
    System("starrocks|doris", "``", own_schemas="mysql|sys|_statistics_|__internal_schema"),
    System("bigquery", "``", True),
    System("databricks|spark|hive", "``", own_catalogs="system|__databricks_internal"),
    System("sql ?server|mssql", "[]", own_catalogs="msdb|tempdb|model", own_schemas="sys"),
    System("redshift|postgres", own_schemas="pg_.*"),
    System("trino|presto", own_catalogs="system|jmx"),
    System(
        "oracle", own_schemas="sys|system|audsys|ctxsys|dbsnmp|dvsys|lbacsys|mdsys|ordsys|outln|wmsys|xdb"
    ),
    System("duckdb", own_catalogs="system|temp"),
)


def system_of(vendor: str, driver: str) -> System:
    """By what the driver says that it talks to, or else by the name of the driver's package or file."""
    for name in (vendor, re.split(r"[/\\]", driver)[-1]):
        for system in _SYSTEMS:
            if re.search(system.vendors, name, re.IGNORECASE):
                return system
    return System("")
