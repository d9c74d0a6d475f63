"""A read that stands still is given up, and one that moves is not."""

import socket
import sqlite3
import time
from contextlib import closing

import duckdb
import pytest

from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.sources.dataset import SourceOptions
from pipewhy_arrow.sources.listing import open_source
from tests.services import need
from tests.sources.reading import failure_of, rows_of

COUNTING = "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r {})"
ENDLESS = f"{COUNTING.format('')} SELECT max(i) AS i FROM r"


def opened(folder, kind, script, timeout):
    if kind == "duckdb":
        with duckdb.connect(folder / "w.db") as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(folder / "w.db")) as connection:
            connection.executescript(script)
    return open_source("w.db", folder, SourceOptions(timeout=timeout))


@pytest.mark.parametrize("kind", ["duckdb", "sqlite"])
def test_an_endless_view_fails_alone(tmp_path, kind, capfd):
    script = f"CREATE VIEW a AS {ENDLESS}; CREATE TABLE b AS SELECT 1 AS i; CREATE VIEW c AS SELECT i FROM b"
    with opened(tmp_path, kind, script, 0.3) as [endless, table, view]:
        assert "w.main.a: it made no progress in 0.3 s" in failure_of(endless)
        assert rows_of(table) == rows_of(view) == [{"i": 1}]
    assert capfd.readouterr() == ("", "")


def test_a_slow_reader_does_not_time_a_view_out(tmp_path):
    with opened(tmp_path, "duckdb", "CREATE VIEW v AS FROM range(150000)", 0.5) as [view]:
        batches = view.open().parts[0]()
        first = next(batches)
        time.sleep(0.8)
        assert first.num_rows + sum(batch.num_rows for batch in batches) == 150_000


def test_a_duckdb_view_that_moves_through_its_input_outlasts_the_timeout(tmp_path):
    script = "CREATE VIEW v AS SELECT count(*) FILTER (md5(i::TEXT) <> '') AS n FROM range(6000000) AS t(i)"
    with opened(tmp_path, "duckdb", script, 0.5) as [view]:
        assert rows_of(view) == [{"n": 6_000_000}]


def test_sqlite_views_that_give_rows_or_pass_over_a_table_outlast_the_timeout(tmp_path):
    rows = f"{COUNTING.format('WHERE i < 100000')} SELECT i FROM r"
    script = f"CREATE TABLE a AS {rows}; CREATE VIEW b AS SELECT sum(i) AS i FROM a"
    with opened(tmp_path, "sqlite", script, 1e-6) as [_, total]:
        assert rows_of(total) == [{"i": 5_000_050_000}]
    (tmp_path / "w.db").unlink()
    with opened(tmp_path, "sqlite", f"CREATE VIEW v AS {rows}", 0.001) as [view]:
        assert len(rows_of(view)) == 100_000


def test_a_silent_iceberg_catalog_is_given_up(tmp_path):
    need("pyiceberg")
    with socket.create_server(("127.0.0.1", 0)) as server:
        properties = {"type": "rest", "uri": f"http://127.0.0.1:{server.getsockname()[1]}"}
        source = open_source("iceberg://x", tmp_path, SourceOptions(timeout=0.3, options=properties))
        with pytest.raises(ReadError, match=r"no answer within 0\.3 s"), source:
            pass
