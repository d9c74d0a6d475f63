import sqlite3
from contextlib import closing

import pytest

from pipewhy_arrow import Workspace
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.sources.dataset import SourceOptions
from pipewhy_arrow.sources.listing import open_source
from tests.pipelines import roles_of
from tests.sources.reading import failure_of, names, rows, rows_of

MIXED = [None, 1, -(2**63), 2**53 + 1, 0.1, 2.0, float("inf"), "", "007", "n/a", "é\0x", b"", b"\xff"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "shop.db"


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


@pytest.mark.parametrize("declared", ["", "INTEGER", "REAL", "TEXT", "BLOB", "DECIMAL(9,2)", "DATE"])
def test_any_mix_is_read_as_sqlite_holds_it(path, declared):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(f'CREATE TABLE "t`" ("v`" {declared})')
        connection.executemany('INSERT INTO "t`" VALUES (?)', [[value] for value in MIXED])
        held = connection.execute('SELECT * FROM "t`"').fetchall()
    read = [[value for value in row.values() if value is not None] for row in rows(path)]
    assert read == [[] if value is None else [value] for (value,) in held]


def test_one_odd_value_retypes_nothing(path):
    execute(path, "CREATE TABLE t (a INT, b, c); INSERT INTO t VALUES (1, 1, 'x'), ('n/a', 2.5, 'y')")
    options = SourceOptions(last_types={"shop.main.t": {"b": "integer"}}.get)
    with open_source(str(path), path.parent, options) as [dataset]:
        assert rows_of(dataset) == [
            {"a": 1, "b": 1, "c": "x", "a#text": None, "b#real": None},
            {"a": None, "b": None, "c": "y", "a#text": "n/a", "b#real": 2.5},
        ]
        assert [note.code for note in dataset.notes] == ["MIXED_TYPES"] * 2


def test_a_wide_table(path):
    execute(path, f"CREATE TABLE t AS SELECT {', '.join(f'{n} AS c{n}' for n in range(700))}")
    assert rows(path) == [{f"c{n}": n for n in range(700)}]


def test_keys_failures_and_one_moment(path):
    execute(
        path,
        """PRAGMA journal_mode = WAL; CREATE TABLE t (a, b, c AS (a + b) UNIQUE, PRIMARY KEY (b, a));
        INSERT INTO t VALUES (1, 2); CREATE VIEW broken AS SELECT * FROM gone;
        CREATE TABLE latin AS SELECT CAST(x'e9' AS TEXT) AS word""",
    )
    with open_source(str(path), path.parent) as [broken, latin, table]:
        execute(path, "DELETE FROM t")
        assert "no such table" in failure_of(broken)
        assert "'word' holds text that is not UTF-8" in failure_of(latin)
        assert (table.keys, rows_of(table)) == ((("b", "a"), ("c",)), [{"a": 1, "b": 2, "c": 3}])


def test_a_locked_or_cut_file(path):
    execute(path, "CREATE TABLE t (a)")
    with closing(sqlite3.connect(path)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        source = open_source(str(path), path.parent, SourceOptions(timeout=0.05))
        with pytest.raises(ReadError, match="locked"), source:
            pass
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ReadError, match=r"Cannot open shop\.db"):
        names(path)


def test_a_view_is_lineage_and_the_file_is_left_alone(path):
    execute(
        path,
        """CREATE TABLE t (id INTEGER PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 5);
        CREATE VIEW v AS SELECT id, n * 2 AS twice FROM t""",
    )
    (path.parent / "pipewhy.toml").write_text('[[sources]]\nuri = "shop.db"\n')
    workspace = Workspace(path.parent)
    workspace.scan()
    execute(path, "UPDATE t SET n = 6")
    before = path.read_bytes()
    workspace.scan()
    roles = roles_of(workspace.why().batch.to_pylist())
    assert [name for name, role in roles.items() if "ENTRY_POINT" in role] == ["t"]
    assert "v" in roles
    assert path.read_bytes() == before
