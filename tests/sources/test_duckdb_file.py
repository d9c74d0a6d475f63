import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from decimal import Decimal
from functools import partial

import duckdb
import pytest

from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.sources.databases import duckdb as duckdb_session
from pipewhy_arrow.sources.duckdb_engine import CONFIG
from pipewhy_arrow.sources.listing import open_source
from tests.sources.reading import batches_of, captured, failure, failure_of, names, rows, rows_of, tables

ONE = "CREATE TABLE t AS SELECT 1 AS id;"


@pytest.fixture
def database(tmp_path):
    def build(sql, name="shop.duckdb"):
        with duckdb.connect(tmp_path / name, config={"autoinstall_known_extensions": False}) as connection:
            connection.execute(sql)
        return tmp_path / name

    return build


@contextmanager
def writer(path, sql):
    """Another process, which runs ``sql``, holds the file, and then dies without a checkpoint."""
    script = (
        "import duckdb, os, sys; c = duckdb.connect(sys.argv[1]); c.execute(sys.argv[2]);"
        "print('ready', flush=True); sys.stdin.read(); os._exit(0)"
    )
    command = [sys.executable, "-c", script, path, sql]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def test_tables_and_views_of_every_schema(database, tmp_path):
    database(f"{ONE} CREATE SCHEMA mart; CREATE VIEW mart.v AS SELECT id + 1 AS next FROM t")
    with open_source("shop.duckdb", tmp_path) as [table, view]:
        assert (table.name, table.namespace, table.definition) == ("shop.main.t", "duckdb", None)
        assert (view.name, view.dialect) == ("shop.mart.v", "duckdb")
        assert view.definition.startswith("CREATE VIEW mart.v")
        assert (rows_of(table), rows_of(view)) == ([{"id": 1}], [{"next": 2}])


def test_odd_names(database):
    path = database(
        """
        CREATE SCHEMA "a.b"; CREATE SCHEMA a;
        CREATE TABLE "a.b".c AS SELECT 1 AS "select"; CREATE TABLE a."b.c" AS SELECT 2 AS "x""y";
        CREATE TABLE "Café""; --" AS SELECT 3 AS "a b";
        """,
        "it's.db",
    )
    assert tables(path) == {
        '"it\'s"."a.b"."c"': [{"select": 1}],
        '"it\'s"."a"."b.c"': [{'x"y': 2}],
        "it's.main.Café\"; --": [{"a b": 3}],
    }


@pytest.mark.parametrize("name", ["a#b.duckdb", "x[1].duckdb", "no_extension", "misnamed.csv"])
def test_odd_file_names(database, name):
    path = database(ONE)
    assert rows(path.rename(path.with_name(name))) == [{"id": 1}]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_path_that_is_not_utf8(database):
    path = database(ONE)
    with pytest.raises(ReadError, match="not UTF-8"):
        names(path.rename(path.with_name(os.fsdecode(b"\xe9.duckdb"))))


def test_every_type_is_read(database):
    assert captured(database("CREATE TABLE t AS FROM test_all_types()")).row_count == 3


def test_values_that_arrow_could_lose(database):
    path = database(f"CREATE TABLE t AS SELECT {2**127 - 1} AS huge, [{{'on': true}}] AS flags")
    assert rows(path) == [{"huge": Decimal(2**127 - 1), "flags": [{"on": True}]}]
    path = database("CREATE OR REPLACE TABLE t AS SELECT INTERVAL 3000000 HOURS AS wait")
    assert "more hours than Arrow can hold" in failure(path)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("CREATE TABLE gone (id INT); CREATE VIEW a AS FROM gone; DROP TABLE gone", "gone does not exist"),
        ("CREATE VIEW a AS SELECT if(range = 200000, error('late'), 1) FROM range(300000)", "late"),
        ("CREATE SEQUENCE s; CREATE VIEW a AS SELECT nextval('s')", "read-only"),
    ],
    ids=["missing table", "fails midway", "would write"],
)
def test_a_broken_view_fails_alone(database, tmp_path, sql, cause):
    with open_source(str(database(ONE + sql)), tmp_path) as [view, table]:
        message = failure_of(view)
        assert "shop.main.a" in message
        assert cause in message
        assert rows_of(table) == [{"id": 1}]


def test_a_locked_file_names_the_process(database):
    path = database(ONE)
    with writer(path, "SELECT 1") as process, pytest.raises(ReadError) as caught:
        names(path)
    assert f"locked by another process (PID {process.pid})" in str(caught.value)
    assert names(path) == ["shop.main.t"]


def test_a_file_open_in_this_process(database):
    path = database(ONE)
    with duckdb.connect(path), pytest.raises(ReadError, match="already open in this process"):
        names(path)


def test_nothing_is_written_even_with_a_log_to_replay(database, tmp_path):
    def state():
        return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in tmp_path.iterdir()}

    path = database(ONE)
    with writer(path, "INSERT INTO t VALUES (2)"):
        pass
    before = state()
    assert "shop.duckdb.wal" in before
    assert rows(path) == [{"id": 1}, {"id": 2}]
    assert state() == before


def test_the_lock_ends_with_the_context_even_after_half_a_read(database, tmp_path):
    path = database("CREATE TABLE t AS FROM range(200000)")
    with open_source(str(path), tmp_path) as [table]:
        [part] = table.open().parts
        with closing(part()) as batches:
            next(batches)
    with writer(path, "DROP TABLE t"):
        pass
    assert names(path) == []


@pytest.mark.parametrize("share", [0, 0.001, 0.1, 0.6])
def test_a_truncated_file(database, share):
    path = database("CREATE TABLE t AS SELECT hash(range) AS id FROM range(200000)")
    os.truncate(path, int(path.stat().st_size * share))
    with pytest.raises(ReadError, match=r"Cannot (open|read) shop"):
        captured(path)


def test_no_extension_is_installed(database, tmp_path, monkeypatch):
    # An attempt would go to this empty folder, and its error would name it.
    for setting in ("autoinstall_extension_repository", "custom_extension_repository"):
        monkeypatch.setitem(CONFIG, setting, str(tmp_path / "repository"))
    monkeypatch.setitem(CONFIG, "extension_directory", str(tmp_path / "extensions"))
    path = database(
        "CREATE MACRO read_xlsx(p) AS TABLE SELECT 1; CREATE VIEW v AS FROM read_xlsx('a.xlsx');"
        "DROP MACRO TABLE read_xlsx"
    )
    with pytest.raises(ReadError, match="INSTALL excel") as caught:
        captured(path)
    assert str(tmp_path / "repository") not in str(caught.value.__cause__)

    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute(ONE)
    assert len(names(tmp_path / "other.db")) == 1
    assert not (tmp_path / "extensions").exists()


def test_a_copy_reads_its_own_tables(database, tmp_path):
    original = database(f"{ONE} CREATE VIEW v AS FROM shop.main.t")
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy/shop.duckdb").write_bytes(original.read_bytes())
    copy = database("UPDATE t SET id = 2", "copy/shop.duckdb")
    with open_source(str(original), tmp_path) as [_, old], open_source(str(copy), tmp_path) as [_, new]:
        assert (rows_of(old), rows_of(new)) == ([{"id": 1}], [{"id": 2}])


def test_a_views_files_are_sought_in_the_workspace_then_beside_the_database(database, tmp_path):
    (tmp_path / "db").mkdir()
    (tmp_path / "db/raw.csv").write_text("id\n1\n")
    path = database(
        f"SET file_search_path = '{tmp_path / 'db'}'; CREATE VIEW v AS FROM 'raw.csv'", "db/shop.duckdb"
    )
    assert tables(path, tmp_path) == {"shop.main.v": [{"id": 1}]}
    (tmp_path / "raw.csv").write_text("id\n2\n")
    assert tables(path, tmp_path) == {"shop.main.v": [{"id": 2}]}


def test_all_views_see_one_clock_in_utc(database):
    query = "SELECT now()::VARCHAR AS clock"
    first, second = tables(database(f"CREATE VIEW a AS {query}; CREATE VIEW b AS {query}")).values()
    assert first == second
    assert first[0]["clock"].endswith("+00")


def test_a_row_too_large_for_the_cache_is_read_once(database, tmp_path, monkeypatch):
    monkeypatch.setattr(duckdb_session, "_SMALL_CACHE", "SET memory_limit = '16MB'")
    path = database(
        "CREATE TABLE t AS SELECT range AS id, repeat('x', if(range = 300000, 20000000, 1)) AS text "
        "FROM range(300001)"
    )
    with open_source(str(path), tmp_path) as [table]:
        assert [n for batch in batches_of(table) for n in batch["id"].to_pylist()] == list(range(300_001))


def test_one_read_does_not_cut_another_short(database, tmp_path):
    path = database("CREATE TABLE a AS FROM range(200000); CREATE VIEW b AS FROM a")
    with open_source(str(path), tmp_path) as [table, view]:
        [part] = table.open().parts
        batches = part()
        first = next(batches)
        assert fingerprint(view.open()).row_count == 200_000
        assert len(first) + sum(map(len, batches)) == 200_000


def variant_fingerprint(path, shape, values):
    path.unlink(missing_ok=True)
    selects = " UNION ALL ".join(f"SELECT {shape.format(f'({value})::VARIANT')} AS v" for value in values)
    with duckdb.connect(path) as connection:
        connection.execute(f"CREATE TABLE t AS {selects}")
    return captured(path).fingerprint


@pytest.mark.parametrize("shape", ["{}", "[{}]", "{{'x': {}, 'y': 1}}"])
def test_variants_go_by_their_values(tmp_path, shape):
    of = partial(variant_fingerprint, tmp_path / "v.duckdb", shape)
    spellings = ["{'b': 1, 'a': [2]}", "{'a': [2::BIGINT], 'b': 1}", """'{"b": 1, "a": [2]}'::JSON"""]
    assert of([spellings[0], "{'c': 1}"]) == of(["{'c': 1}", spellings[1]]) == of(["{'c': 1}", spellings[2]])
    distinct = ["1", "'1'", "DATE '2024-01-01'", "'2024-01-01'", "NULL", "{'b': 1, 'a': [3]}", spellings[0]]
    assert len({of([value]) for value in distinct}) == len(distinct)


@pytest.mark.parametrize("shape", ["[NULL, {}]", "{{'a': [{}]}}", "MAP {{'k': {}}}"])
def test_a_nested_interval_never_wraps_around(tmp_path, shape):
    with duckdb.connect(tmp_path / "i.duckdb") as connection:
        for name, hours in (("fits", 2_000_000), ("long", -3_000_000)):
            connection.execute(f"CREATE TABLE {name} AS SELECT {shape.format(f'to_hours({hours})')} AS v")
    with open_source("i.duckdb", tmp_path) as [fits, long]:
        assert str(2_000_000 * 3600 * 10**9) in str(rows_of(fits))
        assert "more hours than Arrow can hold" in failure_of(long)
