"""Under the logical profile, JSON that is spelled otherwise is the same value to ``why`` and ``diff``."""

import pytest

from tests.pipelines import Pipeline

RESPELL = """UPDATE raw SET doc = '{"b": 1.0, "a": ' || id || '}'"""


def scanned(root, profile):
    pipeline = Pipeline(root, f'[workspace]\nprofile = "{profile}"\n')
    pipeline.execute(
        """CREATE TABLE raw AS SELECT range AS id, 0 AS n, ('{"a":' || id || ',"b":1}')::JSON AS doc
        FROM range(20)"""
    )
    pipeline.write(copied="SELECT id, doc FROM raw")
    return after(pipeline, "SELECT 1")


def after(pipeline, change):
    pipeline.execute(change)
    pipeline.build()
    pipeline.scan()
    return pipeline


@pytest.mark.parametrize(("profile", "differs"), [("logical", False), ("strict", True)])
def test_key_order_is_a_change_only_under_the_strict_profile(tmp_path, profile, differs):
    pipeline = after(scanned(tmp_path, profile), RESPELL)
    assert set(pipeline.roles()) == ({"raw", "copied"} if differs else set())
    assert pipeline.run("diff", "raw").exit_code == differs


@pytest.mark.parametrize(
    ("edit", "column", "changed"), [("n = 5", "n", {"raw"}), ("doc = '[]'", "doc", {"raw", "copied"})]
)
def test_an_edit_among_respelled_rows_is_found_alone(tmp_path, edit, column, changed):
    pipeline = after(scanned(tmp_path, "logical"), f"{RESPELL}; UPDATE raw SET {edit} WHERE id = 3")
    assert {name for name, role in pipeline.roles().items() if role != "EXPOSED"} == changed
    (raw,) = (row for row in pipeline.workspace.why().batch.to_pylist() if row["short_name"] == "raw")
    assert (raw["columns"], raw["rows_modified"]) == ([column], 1)
    assert pipeline.workspace.diff("raw").metadata.context["modified_columns"] == {column: 1}
