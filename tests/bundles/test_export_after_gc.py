from pipewhy_arrow.formats.package.read import read_package
from tests.pipelines import Pipeline


def test_a_bundle_says_which_rows_gc_has_left(tmp_path):
    pipeline = Pipeline(tmp_path)
    for value in range(4):
        pipeline.execute(f"CREATE OR REPLACE TABLE t AS SELECT 1 AS id, {value} AS amount")
        pipeline.scan()
    pipeline.workspace.why()
    pipeline.workspace.gc(keep_rows=2)
    pipeline.workspace.export(tmp_path / "bundle")
    rows = read_package(tmp_path / "bundle").tables["observations"].to_pylist()
    retained = {row["snapshot"]: row["retained"] for row in rows if row["level"] == "dataset"}
    assert retained == {1: "FINGERPRINT", 2: "FINGERPRINT", 3: "ROWS", 4: "ROWS"}
