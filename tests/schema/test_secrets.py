import pytest

from pipewhy_arrow.schema.secrets import is_masked, mask_json, mask_name, mask_sql, mask_text, mask_uri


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
        ("python", """read.option("password", "hunter2")  # it's here"""),
        ("python", """session.sql("CREATE SECRET (TYPE s3, SECRET 'hunter2')")"""),
        ("python", """options = {"db.pass": "hunter2"}"""),
        ("duckdb", "CREATE SECRET (TYPE s3, KEY_ID 'hunter2a', SECRET 'a;b) hunter2', REGION 'eu')"),
        ("duckdb", 'create or replace persistent secret s (type s3, secret "hunter2")'),
        ("duckdb", "CREATE SECRET (TYPE s3, SECRET hunter2)"),
        ("duckdb", "CREATE SECRET az (TYPE azure, CONNECTION_STRING 'Name=a;Other=hunter2')"),
        ("duckdb", "CREATE SECRET (TYPE http, EXTRA_HTTP_HEADERS MAP {'Authorization': 'Bearer hunter2x'})"),
        ("duckdb", """{{ config(pre_hook="CREATE SECRET (TYPE s3, SECRET 'hunter2')") }} select 1"""),
        ("duckdb", r"{{ config(pre_hook='CREATE SECRET (TYPE s3, SECRET \'hunter2\')') }} select 1"),
        (
            "duckdb",
            """{# don't #} select 1 {{ config(pre_hook=["SET s3_secret_access_key = 'hunter2'"]) }}""",
        ),
        ("duckdb", r"{{ config(pre_hook='SET s3_session_token = \'hunter2\'') }} select 1"),
        ("duckdb", "select 1 {{ config(options={'db.pass': 'hunter2'}) }}"),
        ("duckdb", "select '{{ 1 }}', {{ env_var('DB_PASSWORD', 'hunter2') }}"),
        ("duckdb", "SELECT 1; ATTACH 'a.db' (ENCRYPTION_KEY 'hunter2')"),
        ("duckdb", "SELECT * FROM fetch(url := 'u', token := 'hunter2')"),
        ("snowflake", "CREATE SECRET s TYPE = GENERIC_STRING SECRET_STRING = $$hunter2$$"),
        ("mysql", "CREATE USER etl IDENTIFIED BY 'hunter2'"),
        ("spark", "SET fs.s3a.secret.key=hunter2;"),
        ("spark", "CREATE TABLE t USING jdbc OPTIONS ('db.pass' = 'hunter2')"),
    ],
)
def test_credentials_are_masked(dialect, text):
    masked = mask_sql(text, dialect)
    assert "hunter2" not in masked
    assert mask_sql(masked, dialect) == masked
    assert is_masked(masked, dialect) == ("-- was" not in text)


@pytest.mark.parametrize(
    "sql",
    [
        'FROM a JOIN b ON a.password=b.password AND a.password = "Other"',
        "FROM a WHERE url LIKE '%token=%' OR url = 'https://example.com:8080/@etl'",
        "FROM scan('password={{ env_var(\"KEY\") }}')",
        "CREATE SECRET (TYPE s3, SECRET '{{ env_var('KEY') }}', REGION 'eu'); SELECT 'x' AS key",
        "SELECT sha256(email || 'PEPPER_s3cr3t') FROM a WHERE email <> 'ceo@corp.example'",
        "SELECT 1 FROM a WHERE token = 'ETH' AND account_key = 'A1' AND has_password = 'Y' AND t.pass = 'x'",
        "SELECT 1 FROM a WHERE kind IN ('password', 'otp') AND secret = 'no' AND region = 'ASIA'",
        "SELECT 'reset password ' || name || '!', '***' || tail, 'code=5', 'bearer instrument' FROM a",
        "SELECT CASE WHEN kind = 'token' THEN 'a' END FROM a WHERE password = '' OR engine = 'mysql'",
        "UPDATE a SET a.token = b.token, signature = 'x' FROM b",
    ],
)
def test_other_sql_is_kept(sql):
    assert mask_sql(sql, "duckdb") == sql
    assert not is_masked(sql, "duckdb")


FORMS = [
    "mysql -h db -uetl -phunter2 shop",
    "/usr/bin/mysqldump --single-transaction -phunter2",
    "curl -s -u etl:hunter2 https://api.example/x",
    'curl -su "etl:hunter2" https://api.example/x',
    "curl --user=etl:hunter2 https://api.example/x",
    "load --password hunter2 --user etl",
    "load --db-password=hunter2",
    "https://app.example/api/run?code=hunter2",
    "https://app.example/api/run?day=1&code=hunter2&x=2",
    "jdbc:oracle:thin:etl/hunter2@db:1521/shop",
    "postgresql://etl:a/hunter2@db/shop",
    "db.pass=hunter2",
    # In pieces, so that no scanner takes them for real keys.
    "AK" + "IAHUNTER2HUNTER2AB",
    "sk_" + "live_hunter2hunter2hunter2",
    "rk_" + "test_hunter2hunter2",
    "AI" + "za" + "hunter2" * 5,
    "gh" + "p_" + "hunter2" * 5,
    "xo" + "xb-123456-hunter2",
]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_is_masked_in_sql_and_in_text(form):
    sql = mask_sql(f"SELECT run('{form}') FROM a", "duckdb")
    assert "hunter2" not in f"{sql} {mask_text(form)} {mask_json({'a': [form]})}".lower()
    assert sql.startswith("SELECT run('")
    assert sql.endswith("') FROM a")
    assert is_masked(sql, "duckdb")
    assert "hunter2" not in str(mask_json(form.split())).lower()
    if "//" in form.split()[0] or form.startswith("jdbc"):
        assert "hunter2" not in mask_name(form) + mask_uri(form)


@pytest.mark.parametrize(
    "text", ["mkdir -p out", "psql -p5432", "mysql -P3306", "exit code=1", "sort -u a:b"]
)
def test_other_commands_are_kept(text):
    assert mask_text(text) == text
