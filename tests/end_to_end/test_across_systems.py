"""PostgreSQL is exported to Parquet, and that is loaded into DuckDB."""

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.pipelines import pipewhy, roles_of, rows_of
from tests.services import free_port
from tests.sources.postgres_server import database, execute

PASSWORD = "s3cret-Hunter2"
ORDERS = """
CREATE TABLE orders (id int PRIMARY KEY, amount numeric(12, 2), note text, placed timestamptz);
INSERT INTO orders SELECT n, n * 1.25, nullif('Café ' || n % 3, 'Café 0'), to_timestamp(n * 3600)
FROM generate_series(1, 500) AS n
"""
COPIES = """
[[sources]]
uri = "export.parquet"
[[sources]]
uri = "warehouse.duckdb"
[[edges]]
source = "orders"
target = "export"
relation = "copy"
profile = "logical"
[[edges]]
source = "export"
target = "loaded"
relation = "copy"
profile = "logical"
"""


def copy(uri, root, damage=0):
    """Each copy has its own scale and time unit, as happens between systems."""
    from adbc_driver_postgresql import dbapi

    with dbapi.connect(uri) as connection, connection.cursor() as cursor:
        cursor.execute(
            f"SELECT id, (amount + {damage} * (id = 321)::int)::text AS amount, note, placed FROM orders"
        )
        table = cursor.fetch_arrow_table()
    types = [pa.int64(), pa.decimal128(20, 4), pa.string(), pa.timestamp("ms", "Europe/Paris")]
    pq.write_table(
        table.cast(pa.schema(zip(table.column_names, types, strict=True))), root / "export.parquet"
    )
    with duckdb.connect(root / "warehouse.duckdb") as warehouse:
        warehouse.execute(
            "CREATE OR REPLACE TABLE loaded AS "
            "SELECT * REPLACE (amount::DECIMAL(18, 3) AS amount) FROM read_parquet(?)",
            [str(root / "export.parquet")],
        )


def assert_no_password(root, results):
    assert not [result.output for result in results if PASSWORD in result.output]
    files = [path for path in (root / ".pipewhy").rglob("*") if path.is_file()]
    assert files
    assert not [path for path in files if PASSWORD.encode() in path.read_bytes()]


def test_a_damaged_row_in_the_middle_copy(postgres, tmp_path):
    uri = database(postgres, ORDERS)
    login = uri.replace("@", f":{PASSWORD}@")
    (tmp_path / "pipewhy.toml").write_text(f'[[sources]]\nuri = "{login}"\n{COPIES}')
    copy(uri, tmp_path)
    results = [pipewhy(tmp_path, "scan"), pipewhy(tmp_path, "check", "--format", "json")]
    assert [row["status"] for row in rows_of(results[-1])] == ["PASS", "PASS"]

    copy(uri, tmp_path, damage=0.01)
    results += [pipewhy(tmp_path, "scan"), pipewhy(tmp_path, "why", "--format", "json")]
    roles = roles_of(rows_of(results[-1]))
    assert [name for name, role in roles.items() if "ENTRY_POINT" in role] == ["export"]
    assert set(roles) == {"export", "loaded"}
    results.append(pipewhy(tmp_path, "why"))
    assert all(text in results[-1].output for text in ("321", "401.25", "401.26")), results[-1].output
    assert_no_password(tmp_path, results)


def test_views_are_lineage(postgres, tmp_path):
    views = """CREATE VIEW large AS SELECT id, amount FROM orders WHERE amount > 100;
        CREATE MATERIALIZED VIEW total AS SELECT sum(amount) AS amount FROM large"""
    uri = database(postgres, f"{ORDERS}; {views}")
    (tmp_path / "pipewhy.toml").write_text(f'[[sources]]\nuri = "{uri}"\n')
    pipewhy(tmp_path, "scan")
    execute(uri, "UPDATE orders SET amount = 999 WHERE id = 7", "REFRESH MATERIALIZED VIEW total")
    pipewhy(tmp_path, "scan")
    roles = roles_of(rows_of(pipewhy(tmp_path, "why", "--format", "json")))
    assert [name for name, role in roles.items() if "ENTRY_POINT" in role] == ["orders"]
    assert set(roles) == {"orders", "large", "total"}


@pytest.mark.parametrize(
    "source",
    [
        'uri = "postgresql://app:{password}@127.0.0.1:{port}/shop"',
        'uri = "postgresql://app:${{PW}}@127.0.0.1:{port}/shop"',
        'uri = "postgresql://app@127.0.0.1:{port}/shop?password={password}"',
        'uri = "postgresql://app@127.0.0.1:{port}/shop"\noptions = {{ password = "{password}" }}',
    ],
)
@pytest.mark.usefixtures("postgres")
def test_a_server_that_is_down_is_recorded_without_the_password(tmp_path, monkeypatch, source):
    monkeypatch.setenv("PW", PASSWORD)
    pq.write_table(pa.table({"id": [1]}), tmp_path / "other.parquet")
    source = source.format(password=PASSWORD, port=free_port())
    (tmp_path / "pipewhy.toml").write_text(f'[[sources]]\n{source}\n[[sources]]\nuri = "other.parquet"\n')
    result = pipewhy(tmp_path, "scan")
    assert "refused" in result.output
    assert_no_password(tmp_path, [result])
