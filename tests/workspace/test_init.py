import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.variables import expand
from pipewhy_arrow.schema.errors import ConfigError
from pipewhy_arrow.sources.listing import open_source
from pipewhy_arrow.workspace.init.init import init
from tests.formats.dbt_projects import isolate, write_project


@pytest.fixture
def root(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


def make(root, *names):
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in (".duckdb", ".db"):
            with duckdb.connect(path) as connection:
                connection.execute("CREATE TABLE t AS SELECT 1 AS id")
        else:
            path.write_text("id\n1\n")


def scanned(root):
    """The names that the real source readers find through the written config."""
    names = []
    for source in load_config(root).sources:
        with open_source(expand(source.uri), root) as datasets:
            names += [".".join(filter(None, (source.prefix, dataset.name))) for dataset in datasets]
    return sorted(names)


def uris(root):
    return [source.uri for source in load_config(root).sources]


def codes(result):
    return [limitation.code for limitation in result.limitations]


LAYOUTS = {
    "database": ("shop.db", "shop.main.t"),
    "same-named databases": ("dev/w.duckdb prod/w.duckdb", "dev_w_duckdb.w.main.t prod_w_duckdb.w.main.t"),
    "files": ("a.csv b.parquet notes.txt", "a b"),
    "data folder": ("data/a.csv data/b.arrow", "a b"),
    "partitioned": ("lake/orders/day=1/x.csv lake/orders/day=2/x.csv lake/b.csv", "b orders"),
    "parts": ("orders/part-0.csv orders/part-1.csv orders/_SUCCESS", "orders"),
    "parts beside other folders": ("orders/part-0.csv orders/part-1.csv data/a.csv data/b.csv", "a b orders"),
    "parts with odd names": ("o[1]/part-0.csv target/x.csv", "o[1]"),
    "uuid parts": (f"orders/{'ab' * 16}-0.parquet orders/{'cd' * 16}-0.parquet", "orders"),
    "one file per folder": ("lake/a/data.parquet lake/b/data.parquet", "a b"),
    "layers": ("data/raw/a.csv.gz data/raw/b.csv data/clean/a.csv", "clean.a raw.a raw.b"),
    "prefixes that collide": ("x-y/a.csv x_y/a.csv", "y.a y_1.a"),
    "tools' folders": ("a.csv .git/x.csv env/pyvenv.cfg env/x.csv node_modules/x.csv _tmp/x.csv", "a"),
    "quotes": ('dé"jà\\/a.csv', "a"),
}


@pytest.mark.parametrize(("files", "datasets"), LAYOUTS.values(), ids=LAYOUTS)
def test_each_table_becomes_one_dataset(root, files, datasets):
    make(root, *files.split())
    result = init(root)
    assert scanned(root) == datasets.split()
    assert result.batch["uri"].to_pylist() == uris(root)
    assert codes(result) == ["ROWS_RETAINED"]


def test_a_dbt_project_gives_its_manifest_and_its_profiles_database(root):
    write_project(root, "type: duckdb, path: db/dev.duckdb, settings: {s3_secret_access_key: hunter2}")
    make(root, "db/dev.duckdb", "other.duckdb", "seeds/a.csv", "models/a.sql")
    result = init(root)
    assert scanned(root) == ["dev.main.t"]
    lineage = load_config(root).lineage
    assert (lineage.dbt, lineage.sql) == (("target/manifest.json",), ())
    assert "run dbt" in result.batch["note"][0].as_py()
    assert "hunter2" not in (root / "pipewhy.toml").read_text() + str(result.batch) + str(result.metadata)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_nested_dbt_project_keeps_its_variables(root, monkeypatch, absolute):
    monkeypatch.setenv("DB", str(root / "dbt/x9.duckdb") if absolute else "x9.duckdb")
    write_project(root / "dbt", """type: duckdb, path: "{{ env_var('DB') }}" """)
    make(root, "dbt/x9.duckdb")
    init(root)
    assert uris(root) == ["${DB}" if absolute else "dbt/${DB}"]
    assert scanned(root) == ["x9.main.t"]


@pytest.mark.parametrize(
    ("output", "uri", "driver", "next_step"),
    [
        (
            "type: postgres, host: db, port: 5433, dbname: a b",
            "postgresql://db:5433/a%20b",
            None,
            "dbt build",
        ),
        ("""type: postgres, host: "{{ env_var('H') }}", database: d""", "postgresql:///d", None, "dbt build"),
        ("type: snowflake", "${SNOWFLAKE_URI}", "adbc_driver_snowflake", "complete"),
        ("type: trino", "${TRINO_URI}", "trino", "complete"),
    ],
)
def test_a_dbt_project_on_a_server_gets_its_source(root, output, uri, driver, next_step):
    write_project(root, f"{output}, password: hunter2")
    make(root, "seeds/a.csv", "models/a.sql")
    result = init(root)
    (source,) = load_config(root).sources
    assert (source.uri, source.driver, source.dbt_project) == (uri, driver, ".")
    assert codes(result) == ["ROWS_RETAINED"]
    assert result.metadata.context["before_scan"].startswith(next_step)
    assert "hunter2" not in (root / "pipewhy.toml").read_text() + str(result.batch) + str(result.metadata)


def test_external_locations_are_found_before_dbt_has_run(root):
    write_project(root, "type: duckdb, path: w.duckdb")
    make(root, "w.duckdb", "data/rates.csv", "lake/events/day=1/a.csv", "data/other.csv", "models/a.sql")
    (root / "models/s.yml").write_text("""sources:
  - name: ext
    meta: {external_location: "data/{identifier}.csv"}
    tables:
      - {name: fx, identifier: rates}
      - {name: events, config: {external_location: "read_csv('lake/{name}/*/*.csv', header = true)"}}
  - {name: raw, tables: [{name: t}]}""")
    init(root)
    assert scanned(root) == ["events", "rates", "w.main.t"]


def test_sql_files_are_lineage(root):
    make(root, "w.duckdb", "top.sql", "models/a.sql", "models/marts/b.sql", "target/c.sql")
    init(root)
    assert load_config(root).lineage.sql == ("*.sql", "models/**/*.sql")


def test_a_path_limits_the_search(root):
    make(root, "a.csv", "../near.duckdb")
    init(root, root.parent / "near.duckdb")
    assert uris(root) == ["../near.duckdb"]


@pytest.mark.parametrize(
    ("name", "says"), [("typo", "no file or folder"), ("a.txt", "not a kind"), ("${A}.csv", "Rename it")]
)
def test_a_bad_path_writes_nothing(root, name, says):
    make(root, "a.txt", "${A}.csv")
    with pytest.raises(ConfigError, match=says):
        init(root, root / name)
    assert not (root / "pipewhy.toml").exists()


def test_an_empty_folder_gets_examples_that_load(root):
    assert codes(init(root)) == ["NO_SOURCES", "ROWS_RETAINED"]
    assert uris(root) == []
    path = root / "pipewhy.toml"
    path.write_text(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", path.read_text()))
    config = load_config(root)
    assert all([config.sources, config.lineage.dbt, config.datasets, config.edges])


def test_a_config_is_never_overwritten(root):
    (root / "pipewhy.toml").write_text("mine, and not even TOML")
    with pytest.raises(ConfigError, match="already exists"):
        init(root)
    assert (root / "pipewhy.toml").read_text() == "mine, and not even TOML"


def test_a_search_that_stops_early_says_so(root):
    make(root, "a/b/c/d/e/f/g/h/deep.csv")
    assert "SEARCH_CUT_SHORT" in codes(init(root))


def test_the_workspace_may_have_a_name_that_is_not_utf8(root):
    folder = root / os.fsdecode(b"caf\xe9")
    try:
        make(folder, "a.csv")
    except OSError:
        pytest.skip("this file system refuses such names")
    assert init(folder).batch["uri"].to_pylist() == ["."]


def test_a_relative_path_is_meant_from_the_current_folder(root, monkeypatch):
    make(root, "data/a.csv", "b.csv")
    monkeypatch.chdir(root)
    init(Path(), Path("data"))
    assert uris(root) == ["data"]


def test_a_sqlite_file_and_a_delta_table_are_found(root):
    with closing(sqlite3.connect(root / "app.db")) as connection:
        connection.execute("CREATE TABLE t (id INTEGER)")
    make(root, "lake/orders/_delta_log/0.json", "lake/orders/a.csv", "lake/orders/b.csv")
    assert [(row["kind"], row["uri"]) for row in init(root).batch.to_pylist()] == [
        ("sqlite", "app.db"),
        ("folder", "lake"),
    ]


@pytest.mark.parametrize("marker", ["pipewhy.toml", "dbt_project.yml"])
def test_a_folder_inside_a_project_does_not_quietly_hide_it(root, marker):
    make(root, marker, "models/orders.sql", "seeds/rates.csv")
    with pytest.raises(ConfigError, match=f"inside the project of .*{marker}"):
        init(root / "models")
    assert not (root / "models/pipewhy.toml").exists()
    assert init(root / "seeds").limitations[0].code == "INSIDE_A_PROJECT"
    assert "[[sources]]" in init(root / "models", root / "models").metadata.context["before_scan"]


def test_an_external_location_that_no_scan_could_read_is_left_out(root):
    write_project(root, "type: duckdb, path: wh.duckdb")
    tables = (f"{{name: {n}, meta: {{external_location: 'in/t.{n}'}}}}" for n in ("json", "csv"))
    (root / "models").mkdir(exist_ok=True)
    (root / "models/s.yml").write_text(f"sources: [{{name: s, tables: [{', '.join(tables)}]}}]")
    init(root)
    assert [source.uri for source in load_config(root).sources] == ["wh.duckdb", "in/t.csv"]
    assert "in/t.json is in a format" in (root / "pipewhy.toml").read_text()
