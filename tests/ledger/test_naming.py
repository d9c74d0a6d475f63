"""Which spellings are one address."""

import pytest

from pipewhy_arrow.ledger.identity.naming import address

FABRIC = "datawarehouse.fabric.microsoft.com"
SAME = [
    ("postgres://db:5432 shop.public.t", "postgresql://DB shop.public.t"),
    ("postgres://db shop.public.T", 'jdbc:postgresql://db:5432/ shop."public"."T"'),
    ("mysql://db shop.t", "mysql://db:3306 shop.t"),
    ("s3://lake raw/t", "s3a://lake /raw/t/"),
    ("s3://lake/raw t", "s3n://lake raw/t"),
    ("postgres://127.0.0.1 shop.public.t", "postgres://localhost:5432 shop.public.t"),
    ("postgres://db shop.public.v1\\.2", 'postgres://db shop.public."v1.2"'),
    ("databricks://dbc-1.example.com Shop.Main.T", "unitycatalog://DBC-1.example.com:443 shop.main.t"),
    (f"fabric-warehouse://a-b.{FABRIC} w.dbo.t", f"fabric-warehouse://A-B.z8b.{FABRIC},1433 w.dbo.t"),
    (f"fabric-warehouse://a-b.{FABRIC} w.dbo.t", f"sqlserver://a-b.{FABRIC}:1433 w.dbo.t"),
    ("gs://lake t", "gcs://lake t"),
    ("snowflake://org-acct shop.main.t", 'snowflake://ORG-ACCT SHOP.MAIN."T"'),
    ("duckdb://./a/../shop.duckdb Shop.Main.T", "duckdb://shop.duckdb shop.main.t"),
    ("duckdb:////data/shop.duckdb t", "duckdb:///data/shop.duckdb t"),
    ("file /data/é/t", "file:// file:///data/%C3%A9/t/"),
    ("file C:\\data\\t", "file://localhost /c:/data/t"),
]
APART = [
    ("postgres://db:5433 shop.public.t", "postgres://db shop.public.t"),
    ("postgres://dev shop.public.t", "postgres://prod shop.public.t"),
    ("postgres://db shop.public.T", "postgres://db shop.public.t"),
    ("postgres://db shop.t", "mysql://db shop.t"),
    ("postgres://127.0.0.10 shop.public.t", "postgres://localhost0 shop.public.t"),
    ("postgres://db shop.public.a/b", "postgres://db shop.public.a.b"),
    (f"fabric-warehouse://a-b.{FABRIC} w.dbo.T", f"fabric-warehouse://a-b.{FABRIC} w.dbo.t"),
    ("s3://lake Raw", "s3://lake raw"),
    ("snowflake://acct SHOP.MAIN.T", 'snowflake://acct SHOP.MAIN."t"'),
    ("duckdb://dev/shop.duckdb t", "duckdb://prod/shop.duckdb t"),
    ("file /data/t", "file://server /data/t"),
    ("file /data/a%20b", "file /data/a b"),
]


@pytest.mark.parametrize(("one", "other"), SAME + APART)
def test_addresses(one, other):
    first, second = (address(*spelling.split(" ", 1)) for spelling in (one, other))
    assert first is not None
    assert (first == second) == ((one, other) in SAME)


def test_a_namespace_with_no_convention_has_no_address():
    assert address("warehouse", "shop.main.t") is None
