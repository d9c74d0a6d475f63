import socket
import sys
import threading
import traceback
import uuid
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from urllib.parse import urlsplit

import duckdb
import pyarrow as pa
import pytest

from pipewhy_arrow.schema.errors import ConfigError, PipeWhyError, ReadError
from pipewhy_arrow.sources.databases.postgres import open_postgres
from pipewhy_arrow.sources.dataset import SourceOptions
from tests.services import free_port, need
from tests.sources.postgres_server import database, execute
from tests.sources.reading import batches_of, failure_of, rows_of

NINES = "9" * 38
VALUES = [
    ("numeric(38,0)", NINES, Decimal(NINES)),
    ("numeric(38,10)", f"-{NINES[:28]}.{NINES[:10]}", Decimal(f"-{NINES[:28]}.{NINES[:10]}")),
    ("numeric(60,2)", f"{NINES}00.5", Decimal(f"{NINES}00.50")),
    ("numeric(100,1)", "1.5", Decimal("1.5")),
    ("numeric", f"-{NINES}.{NINES}000", Decimal(f"-{NINES}.{NINES}")),
    ("numeric", f"1{NINES}", f"1{NINES}"),
    ("numeric", f"0.{NINES}{NINES}1", f"0.{NINES}{NINES}1"),
    ("numeric", "NaN", "NaN"),
    ("numeric", "-Infinity", "-Infinity"),
    ("price", "1.5", Decimal("1.50")),
    ("int8", "-9223372036854775808", -(2**63)),
    ("float8", "0.1", 0.1),
    ("bool", "t", True),
    ("varchar(9)", "Café 東京", "Café 東京"),
    ("char(3)", "a", "a  "),
    ("bytea", r"\x00ff", b"\0\xff"),
    ("date", "1969-12-31", date(1969, 12, 31)),
    ("time", "23:59:59.999999", time(23, 59, 59, 999999)),
    ("timestamp", "0001-01-01 00:00:00.000001", datetime(1, 1, 1, 0, 0, 0, 1)),
    ("timestamptz", "2024-03-01 05:30+05:30", datetime(2024, 3, 1, tzinfo=UTC)),
    ("timetz", "10:00+02", "10:00:00+02"),
    ("interval", "1 mon -2 days 3 us", pa.MonthDayNano([1, -2, 3000])),
    ("uuid", str(uuid.UUID(int=7)), uuid.UUID(int=7)),
    ("jsonb", '{"a":1.10}', '{"a": 1.10}'),
    ("int[]", "{1,NULL}", [1, None]),
    ("text[]", "{}", []),
    ("varchar(3)[]", "{é}", ["é"]),
    ("int[]", "{{1,2},{3,4}}", "{{1,2},{3,4}}"),
    ("int[]", "[0:1]={1,2}", "[0:1]={1,2}"),
    ("numeric[]", "{1.10,NaN}", "{1.10,NaN}"),
    ("mood", "ok", "ok"),
    ("inet", "10.0.0.1/8", "10.0.0.1/8"),
    ("tstzrange", "[2024-01-01 01:00+01,)", '["2024-01-01 00:00:00+00",)'),
    ("bit(3)", "101", "101"),
    ("money", "1.25", "$1.25"),
]
BIG = "CREATE VIEW big AS SELECT generate_series(1, 3000000) AS n, repeat('x', 100) AS s"
SMALL = "CREATE TABLE t AS SELECT 1 AS n"


@contextmanager
def opened(uri, **options):
    with open_postgres(uri, SourceOptions(**options)) as datasets:
        yield {dataset.name.rpartition(".")[2]: dataset for dataset in datasets}


def test_values_are_exact(postgres):
    columns = ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(VALUES))
    literals = ", ".join(f"'{text}'" for _, text, _ in VALUES)
    uri = database(
        postgres,
        f"""CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN cents AS numeric(9,2);
        CREATE DOMAIN price AS cents; CREATE TABLE t ({columns}); INSERT INTO t DEFAULT VALUES;
        INSERT INTO t VALUES ({literals}); CREATE TABLE empty (LIKE t);
        CREATE TABLE nulls AS SELECT * FROM t WHERE c0 IS NULL; CREATE TABLE bare AS SELECT""",
    )
    with opened(uri, options={"options": "-c TimeZone=Asia/Tokyo -c DateStyle=German"}) as found:
        assert "no decimal can" in failure_of(found["t"])  # A scan then opens it again.
        nulls, row = rows_of(found["t"])
        assert list(row.values()) == [value for _, _, value in VALUES]
        assert set(nulls.values()) == {None}
        assert rows_of(found["nulls"]) == [nulls]
        assert rows_of(found["empty"]) == []
        assert sum(map(len, batches_of(found["bare"]))) == 1
        assert [note.code for note in found["t"].notes] == ["READ_AS_TEXT"] * 6


def test_infinite_times_are_those_of_duckdb(postgres):
    query = "SELECT v::date AS d, v::timestamp AS t FROM (VALUES ('infinity'), ('-infinity')) AS x(v)"
    with opened(database(postgres, f"CREATE TABLE t AS {query}")) as found:
        assert pa.Table.from_batches(batches_of(found["t"])).equals(duckdb.sql(query).to_arrow_table())


def test_a_failure_spoils_only_its_table(postgres):
    uri = database(
        postgres,
        f"""{SMALL}; CREATE TABLE nan AS SELECT 'NaN'::numeric(5,2) AS amount;
        CREATE TABLE late AS SELECT '294276-01-01'::timestamp AS at;
        CREATE TABLE long AS SELECT '9000000 hours'::interval AS span;
        CREATE VIEW broken AS SELECT 1 / (900000 - generate_series(1, 900000)) AS n;
        CREATE SEQUENCE s; CREATE VIEW writer AS SELECT nextval('s');
        CREATE TABLE hidden AS SELECT 1 AS n; ALTER TABLE hidden ENABLE ROW LEVEL SECURITY;
        CREATE ROLE guest LOGIN; GRANT pg_read_all_data TO guest; CREATE ROLE outsider LOGIN;
        GRANT SELECT ON t TO outsider""",
    )
    causes = {"nan": "'amount' holds NaN", "late": "'at' holds", "long": "overflow"}
    with opened(uri) as found:
        for name, cause in {**causes, "broken": "division by zero", "writer": "read-only"}.items():
            assert cause in failure_of(found[name])
            assert rows_of(found["t"]) == [{"n": 1}]
    with opened(uri.replace("postgres@", "outsider@")) as found:
        assert "permission denied for table nan. Grant" in failure_of(found["nan"])
        assert rows_of(found["t"]) == [{"n": 1}]
    with opened(uri.replace("postgres@", "guest@")) as found:
        assert [note.code for note in found["hidden"].notes] == ["ROW_SECURITY"]


def test_names_keys_and_definitions(postgres):
    script = '''CREATE TABLE p (a int, b int, c int, UNIQUE (c, a), PRIMARY KEY (b, a)) PARTITION BY LIST (a);
        CREATE TABLE p1 PARTITION OF p DEFAULT; INSERT INTO p VALUES (1, 2, 3);
        CREATE VIEW v AS SELECT a FROM p; CREATE MATERIALIZED VIEW m AS SELECT a FROM v;
        CREATE SCHEMA "O'dd"; CREATE TABLE "O'dd"."a""b" AS SELECT 1 AS "x"""'''
    with opened(database(postgres, script, "named")) as found:
        names = {"named.public.p", "named.public.v", "named.public.m", "named.O'dd.a\"b"}
        assert {dataset.name for dataset in found.values()} == names
        assert found["p"].keys == (("b", "a"), ("c", "a"))
        assert rows_of(found["p"]) == [{"a": 1, "b": 2, "c": 3}]
        assert rows_of(found['a"b']) == [{'x"': 1}]
        assert "FROM public.p" in found["v"].definition
        assert "FROM public.v" in found["m"].definition


def test_a_scan_sees_one_moment_or_says_that_it_cannot(postgres):
    uri = database(
        postgres,
        f"""{SMALL}; CREATE TABLE cut AS TABLE t; CREATE VIEW over_cut AS TABLE cut;
        CREATE TABLE swapped AS TABLE t; CREATE TABLE dropped AS TABLE t""",
    )
    with opened(uri) as found:
        execute(uri, "UPDATE t SET n = 2", "CREATE INDEX ON t (n)", "TRUNCATE cut")
        execute(uri, "DROP TABLE swapped, dropped", "CREATE TABLE swapped AS TABLE t")
        for name in ("cut", "over_cut", "swapped"):
            assert "truncated or rebuilt" in failure_of(found[name])
        assert "does not exist" in failure_of(found["dropped"])
        assert rows_of(found["t"]) == [{"n": 1}]


def test_slow_locked_and_abandoned_reads_leave_the_rest(postgres):
    from adbc_driver_postgresql import dbapi

    slow = "CREATE VIEW slow AS SELECT pg_sleep(60)::text"
    uri = database(postgres, f"{SMALL}; {BIG}; {slow}; CREATE TABLE locked (n int)")
    with opened(uri, timeout=1.5) as found, dbapi.connect(uri) as other, other.cursor() as cursor:
        cursor.execute("LOCK locked")
        assert "lock timeout" in failure_of(found["locked"])
        assert "within 1.5 s" in failure_of(found["slow"])
        with closing(found["big"].open().parts[0]()) as batches:
            assert next(batches).nbytes < 8 << 20
        assert rows_of(found["t"]) == [{"n": 1}]


@contextmanager
def failing_link(uri, hang):
    """Relays to the server, and after a megabyte on one connection either hangs or hangs up."""
    port, sockets = urlsplit(uri).port, []

    def relay(source, target):
        with suppress(OSError):
            sent = 0
            while sent < 1 << 20 and (data := source.recv(1 << 16)):
                target.sendall(data)
                sent += len(data)
            if not (hang and data):
                target.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while True:
                pair = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                sockets.extend(pair)
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=relay, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield uri.replace(f":{port}/", f":{listener.getsockname()[1]}/")
        for each in (listener, *sockets):
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(("hang", "cause"), [(False, "connection"), (True, "within 1.5 s")])
def test_a_connection_lost_in_a_read(postgres, hang, cause):
    uri = database(postgres, f"{SMALL}; {BIG}")
    with failing_link(uri, hang) as link, opened(link, timeout=1.5) as found:
        assert cause in failure_of(found["big"])
        assert "lost earlier" in failure_of(found["t"])


def test_a_server_that_never_answers():
    need("adbc_driver_postgresql")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"postgresql://app@127.0.0.1:{silent.getsockname()[1]}/shop"
        with pytest.raises(ReadError, match=r"within 0\.2 s"), opened(uri, timeout=0.2):
            pass


@pytest.mark.parametrize(
    ("password", "cause"),
    [("hunter2", "refused"), ("hunter2%zz", "percent"), ("a@hunter2", "%40"), ("hunter2/a", "%2F")],
)
def test_no_error_has_the_password(password, cause):
    need("adbc_driver_postgresql")
    uri = f"postgresql://app:{password}@127.0.0.1:{free_port()}/shop"
    with pytest.raises(PipeWhyError, match=cause) as caught, opened(uri):
        pass
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql", None)
    with pytest.raises(ConfigError, match=r"\.\[postgres\]"), opened("postgresql://127.0.0.1/shop"):
        pass


def test_a_view_whose_rows_trickle_in_outlasts_the_timeout(postgres):
    rows = "SELECT repeat('x', 50000) AS v, pg_sleep(0.1)::text FROM generate_series(1, 20)"
    with opened(database(postgres, f"CREATE VIEW v AS {rows}"), timeout=1.5) as found:
        assert len(rows_of(found["v"])) == 20
