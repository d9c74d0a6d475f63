import pytest

from pipewhy_arrow.logic.redact import redact


@pytest.mark.parametrize(
    ("dialect", "text"),
    [
        ("duckdb", "FROM postgres_scan('postgresql://etl:hunter2@db/shop', 'public', 't')"),
        ("duckdb", "FROM postgres_scan('host=db password=hunter2 user=etl', 'public', 't')"),
        ("duckdb", "FROM postgres_scan('host=db password=''a hunter2''', 'public', 't')"),
        ("duckdb", "FROM 's3://b/a.csv?s3_region=x&s3_secret_access_key=hunter2'"),
        ("duckdb", "FROM a -- was mysql://etl:hunter2@db"),
        (
            "snowflake",
            "COPY INTO t FROM 's3://b' CREDENTIALS = (AWS_KEY_ID = 'a' AWS_SECRET_KEY = 'hunter2')",
        ),
        ("redshift", "COPY t FROM 's3://b' SECRET_ACCESS_KEY 'hunter2'"),
        ("python", 'connect(user="etl", password="hunter2")'),
    ],
)
def test_credentials_are_masked(dialect, text):
    masked = redact(text, dialect)
    assert "hunter2" not in masked
    assert redact(masked, dialect) == masked


@pytest.mark.parametrize(
    "sql",
    [
        'FROM a JOIN b ON a.password=b.password AND a.password = "Other"',
        "FROM a WHERE url LIKE '%token=%' OR url = 'https://example.com:8080/@etl'",
        "FROM scan('password={{ env_var(\"KEY\") }}')",
    ],
)
def test_other_sql_is_kept(sql):
    assert redact(sql, "duckdb") == sql
