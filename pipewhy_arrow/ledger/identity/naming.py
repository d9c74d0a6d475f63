"""What a namespace and a name denote, by the conventions of OpenLineage and of each system.

- ``duckdb://PATH``: the name may leave out its catalog and schema, and case and quotes do not matter.
- ``file``, ``s3``, ``s3a`` and ``s3n``: the scanned file or object, or the folder or prefix that holds it.
  An absolute path must be the one that a scan read, or where its links lead. A relative path may start
  anywhere, since events do not say where the producer ran.
- ``postgres`` and ``postgresql``: case matters. ``localhost``, ``127.0.0.1``, ``[::1]`` and the socket are
  one host. A host is the same with or without its default port.
"""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Final
from urllib.parse import unquote

_URL: Final = re.compile(r"(?:jdbc:)?([a-z][a-z0-9+.-]*)://([^/]*)(.*)", re.IGNORECASE | re.DOTALL)
_SCHEMES: Final = {
    "postgresql": "postgres",
    "s3a": "s3",
    "s3n": "s3",
    "gcs": "gs",
    "sqlserver": "mssql",
    "databricks": "unitycatalog",
}
_PORTS: Final = {
    "postgres": 5432,
    "mysql": 3306,
    "redshift": 5439,
    "mssql": 1433,
    "oracle": 1521,
    "cassandra": 9042,
    "kafka": 9092,
    "unitycatalog": 443,
    "fabric-warehouse": 1433,
    "oceanbase": 2881,
    "teradata": 1025,
}
_STORES: Final = frozenset({"s3", "gs", "hdfs", "abfs", "abfss", "wasb", "wasbs", "dbfs"})
_CASELESS: Final = frozenset(
    {"duckdb", "snowflake", "hive", "trino", "presto", "awsathena", "redshift", "unitycatalog", "teradata"}
)
_DATABASES: Final = (
    _CASELESS
    | {"postgres", "mysql", "mssql", "oracle", "bigquery", "clickhouse"}
    | {"fabric-warehouse", "crate", "db2", "oceanbase", "spanner"}
)
_LOOPBACK: Final = re.compile(r"^(127\.0\.0\.1|\[::1\])(?=:|$)")
_FABRIC: Final = re.compile(r"([^.]+)(?:\.z\w\w)?(\.datawarehouse\.fabric\.microsoft\.com)(?:[:,]1433)?")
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

    @property
    def url(self) -> str:
        return f"{self.system}://{self.place}/{self.name}".rstrip("/")

    @property
    def urls_upward(self) -> list[str]:
        """Its URL, and then that of each folder above it, up to the bucket."""
        return [self.url.rsplit("/", up)[0] for up in range(self.url.count("/") - 1)]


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
    host = _LOOPBACK.sub("localhost", host)
    # Fabric is reached as SQL Server is, and may put a zone in its address.
    if system in ("mssql", "fabric-warehouse") and (fabric := _FABRIC.fullmatch(host)):
        system, host = "fabric-warehouse", fabric[1] + fabric[2]
    if system in _PORTS:
        host = host.removesuffix(f":{_PORTS[system]}")
    return Address(system, host + url[3].rstrip("/"), _table(system, name) if system in _DATABASES else name)


def object_address(url: str) -> Address | None:
    """Of a file or a folder in an object store. None for any other text.

    >>> object_address("s3a://lake/raw/orders/").url
    's3://lake/raw/orders'
    """
    found = address(url, "") if "://" in url else None
    return found if found and found.system in _STORES else None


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
    """Without quotes or escapes. Of the systems that fold case, only Snowflake lets quotes keep it."""
    name = re.sub(r"\\([.\\])", r"\1", name)
    if system == "snowflake":
        return ".".join(quoted.replace('""', '"') or bare.upper() for quoted, bare in _PART.findall(name))
    plain = ".".join(quoted.replace('""', '"') or bare for quoted, bare in _PART.findall(name))
    return plain.casefold() if system in _CASELESS else plain
