"""What a namespace and a name denote, by the conventions of OpenLineage and of each system."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Final
from urllib.parse import unquote

_URL: Final = re.compile(r"(?:jdbc:)?([a-z][a-z0-9+.-]*)://([^/]*)(.*)", re.IGNORECASE | re.DOTALL)
_SCHEMES: Final = {"postgresql": "postgres", "s3a": "s3", "s3n": "s3", "gcs": "gs", "sqlserver": "mssql"}
_PORTS: Final = {
    "postgres": 5432,
    "mysql": 3306,
    "redshift": 5439,
    "mssql": 1433,
    "oracle": 1521,
    "cassandra": 9042,
    "kafka": 9092,
}
_STORES: Final = frozenset({"s3", "gs", "hdfs", "abfs", "abfss", "wasb", "wasbs", "dbfs"})
_CASELESS: Final = frozenset({"duckdb", "snowflake", "hive", "trino", "awsathena", "redshift"})
_DATABASES: Final = _CASELESS | {"postgres", "mysql", "mssql", "oracle", "bigquery", "clickhouse"}
_LOCAL: Final = re.compile(r"file(:(//(localhost)?)?/?)?", re.IGNORECASE)
_FILE_URL: Final = re.compile(r"file:(//(localhost)?)?(?=/)", re.IGNORECASE)
_DRIVE: Final = re.compile(r"/*([A-Za-z]):/")
_PART: Final = re.compile(r'"((?:[^"]|"")*)"|([^".]+)')


@dataclass(frozen=True)
class Address:
    """Two spellings of one dataset have equal addresses.

    ``place`` is a server, a bucket, or the path of a DuckDB file. ``name`` is a table, a key or a path.
    """

    system: str
    place: str
    name: str

    @property
    def is_table(self) -> bool:
        return self.system in _DATABASES

    @property
    def is_caseless(self) -> bool:
        return self.system in _CASELESS


@lru_cache(maxsize=1 << 16)
def address(namespace: str, name: str) -> Address | None:
    """None if the namespace follows no convention that is known here.

    >>> address("s3a://Lake", "/raw/orders/")
    Address(system='s3', place='lake', name='raw/orders')
    >>> address("postgresql://db", "shop.public.t") == address("postgres://DB:5432", "shop.public.t")
    True
    """
    if _LOCAL.fullmatch(namespace):
        url = _FILE_URL.match(name)
        return Address("file", "", normal_path(unquote(name[url.end() :]) if url else name))
    if namespace.lower() == "bigquery":
        return Address("bigquery", "", name.replace("`", ""))
    if not (url := _URL.fullmatch(namespace)):
        return None
    system = _SCHEMES.get(url[1].lower(), url[1].lower())
    if system == "duckdb":
        return Address(system, normal_path(url[2] + url[3]), _table(system, name))
    host = url[2].lower()
    if system in _STORES:
        return Address(system, host, "/".join(filter(None, (url[3].strip("/"), name.strip("/")))))
    if system in _PORTS:
        host = host.removesuffix(f":{_PORTS[system]}")
    return Address(system, host + url[3].rstrip("/"), _table(system, name) if system in _DATABASES else name)


def normal_path(path: str) -> str:
    r"""With forward slashes and no dots but leading ones. A drive is the first folder of an absolute path.

    >>> normal_path("C:\\data\\.\\orders\\")
    '/c:/data/orders'
    """
    path = path.replace("\\", "/")
    if drive := _DRIVE.match(path):
        path = f"/{drive[1].lower()}:/{path[drive.end() :]}"
    return posixpath.normpath(re.sub("^/+", "/", path))


def _table(system: str, name: str) -> str:
    """Without quotes. Of the systems that fold case, only Snowflake lets quotes keep it."""
    if system == "snowflake":
        return ".".join(quoted.replace('""', '"') or bare.upper() for quoted, bare in _PART.findall(name))
    plain = ".".join(quoted.replace('""', '"') or bare for quoted, bare in _PART.findall(name))
    return plain.casefold() if system in _CASELESS else plain
