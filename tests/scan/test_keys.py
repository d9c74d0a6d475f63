import json

from tests.pipelines import Pipeline


def scanned(pipeline, **options):
    answer = pipeline.workspace.scan(**options)
    assert answer.exit_code == 0
    keys = {r["dataset"].split(".")[-1]: (*r["key"], r["key_origin"]) for r in answer.batch.to_pylist()}
    return keys, sorted(note.code for note in answer.limitations if note.code.startswith("KEY_"))


def test_the_config_comes_before_constraints_and_those_before_inference(tmp_path):
    pipeline = Pipeline(tmp_path, '[datasets.a]\nkey = ["V"]\n[datasets.none]\nkey = []\n')
    pipeline.execute("""
        CREATE TABLE a (id INT PRIMARY KEY, v INT); INSERT INTO a VALUES (1, 1), (2, 1);
        CREATE TABLE b (id INT UNIQUE, x INT, y INT, PRIMARY KEY (y, x));
        CREATE TABLE c (id INT, code TEXT UNIQUE); CREATE TABLE d AS FROM a; CREATE TABLE none AS FROM a""")
    keys = {"a": ("v", "config"), "b": ("y", "x", "constraint"), "c": ("code", "constraint")}
    assert scanned(pipeline) == (keys | {"d": ("id", "inferred"), "none": (None,)}, ["KEY_NOT_UNIQUE"])


def test_an_inferred_key_outlasts_a_double_load_and_a_partial_scan(tmp_path):
    pipeline = Pipeline(tmp_path)
    pipeline.execute(
        "CREATE TABLE t AS SELECT range AS id, range AS line_id FROM range(3); CREATE TABLE u (x INT)"
    )
    scanned(pipeline)
    scanned(pipeline, select=["u"])
    pipeline.execute("INSERT INTO t SELECT id, line_id + 3 FROM t")
    assert scanned(pipeline, select=["t"]) == ({"t": ("id", "inferred")}, ["KEY_NOT_UNIQUE"])
    pipeline.execute("ALTER TABLE t DROP id")
    assert scanned(pipeline, select=["t"]) == ({"t": ("line_id", "inferred")}, [])


def test_a_key_from_a_glob_need_not_fit_every_table(tmp_path):
    pipeline = Pipeline(tmp_path, '[datasets."raw_*"]\nkey = ["code"]\n')
    pipeline.execute("CREATE TABLE raw_a AS SELECT 1 AS code; CREATE TABLE raw_b AS SELECT 1 AS id")
    assert scanned(pipeline) == ({"raw_a": ("code", "config"), "raw_b": ("id", "inferred")}, ["KEY_MISSING"])


def test_keys_come_from_dbt(tmp_path):
    def model(name, kind="model", **more):
        return {"resource_type": kind, "name": name, "database": "shop", "schema": "main", **more}

    def check(owner, name, config=None, **kwargs):
        metadata, parents = {"name": name, "kwargs": kwargs}, {"nodes": [owner]}
        return {"resource_type": "test", "test_metadata": metadata, "depends_on": parents, "config": config}

    primary = [{"type": "primary_key"}]
    nodes = {
        "m.a": model("a", constraints=[{"type": "primary_key", "columns": ["x", "y"]}]),
        "t.a": check("m.a", "unique", column_name="id"),
        "m.b": model("b", columns={"y": {"constraints": primary}}),
        "m.c": model("c", config={"unique_key": "y"}),
        "t.c": check("m.c", "unique", column_name='"x"'),
        "m.d": model("d"),
        "t.d": check("m.d", "unique_combination_of_columns", combination_of_columns=["y", "x"]),
        "m.e": model("e", config={"unique_key": "x, y"}),
        "t.e": check("m.e", "unique", {"where": "y = 1"}, column_name="x"),
        "m.f": model("f", config={"unique_key": ["gone"]}),
        "t.f": check("m.f", "unique", column_name="x || y"),
        "m.g": model("g", "snapshot", config={"unique_key": "x"}),
    }
    (tmp_path / "manifest.json").write_text(
        json.dumps({"metadata": {"adapter_type": "duckdb"}, "nodes": nodes})
    )
    pipeline = Pipeline(tmp_path, '[lineage]\ndbt = ["manifest.json"]\n')
    pipeline.execute(";".join(f"CREATE TABLE {name} AS SELECT 1 AS id, 2 AS x, 3 AS y" for name in "abcdefg"))
    pipeline.execute("ALTER TABLE g ADD dbt_scd_id TEXT DEFAULT 'a'")
    declared = {name: (*key, "dbt") for name, key in zip("abcde", ["xy", "y", "x", "yx", "xy"], strict=True)}
    others = {"f": ("id", "inferred"), "g": ("dbt_scd_id", "dbt")}
    assert scanned(pipeline) == (declared | others, ["KEY_MISSING"])
