"""Where disposal, renames, obligations and findings meet."""

import pytest

from tests.pipelines import scanned_shop

ORDER = ["--reason", "Expired", "--role", "steward"]


@pytest.fixture
def pipeline(tmp_path):
    return scanned_shop(tmp_path)


def test_a_redaction_cannot_reach_a_held_table_through_a_shared_name(pipeline):
    pipeline.run("lineage", "declare", "obligation", "audit", "retention=3650d", "subjects=raw")
    result = pipeline.run("lineage", "dispose", "totals.shop", "--mode", "redact", *ORDER)
    assert result.exit_code == 0
    assert pipeline.run("trace", "raw.shop").exit_code == 0
    result = pipeline.run("lineage", "dispose", "raw.shop", "--mode", "redact", *ORDER)
    assert (result.exit_code, "retention rule" in result.stderr) == (2, True)
    assert pipeline.run("lineage", "dispose", "counts.n", "--mode", "redact", *ORDER).exit_code == 0


@pytest.mark.parametrize("how", ["rename", "redact"])
def test_a_new_name_does_not_shake_off_a_classification_or_an_obligation(pipeline, tmp_path, how):
    pipeline.execute("CREATE TABLE hr_pay AS SELECT 1 AS quokka")
    pipeline.scan()
    pipeline.run("lineage", "declare", "classification", "pay", "level=restricted", "subjects=hr_*")
    pipeline.run("lineage", "declare", "obligation", "audit", "retention=3650d", "subjects=hr_*")
    if how == "rename":
        pipeline.execute("ALTER TABLE hr_pay RENAME TO wages")
        name, command = "wages", ["rename", "hr_pay", "wages"]
    else:
        command = ["dispose", "hr_pay", "--mode", "redact", "--trigger", "lawful-erasure", *ORDER]
    assert pipeline.run("lineage", *command).exit_code == 0
    pipeline.scan()
    if how == "redact":
        ((name,),) = pipeline.query("SELECT name FROM nodes WHERE name LIKE '%.redacted%'")

    assert pipeline.run("export", tmp_path / "out").exit_code == 0
    shared = (
        pipeline.workspace.sql("SELECT name FROM nodes", from_=tmp_path / "out").batch["name"].to_pylist()
    )
    assert "amount" in shared
    assert "quokka" not in shared
    assert "retention rule" in pipeline.run("lineage", "dispose", name, *ORDER).stderr


def test_only_the_steward_can_authorise_a_disposal(pipeline):
    pipeline.run("lineage", "declare", "steward", "finance")
    result = pipeline.run("lineage", "dispose", "totals", *ORDER)
    assert (result.exit_code, "authority rule" in result.stderr) == (2, True)


def test_a_rename_does_not_bring_back_a_tombstone(pipeline):
    for command in (["assert", "feed", "sheet"], ["dispose", "feed", *ORDER], ["rename", "sheet", "board"]):
        assert pipeline.run("lineage", *command).exit_code == 0
    assert "tombstone" in pipeline.run("lineage", "assert", "feed", "board").stderr


def test_why_is_not_sure_of_what_lies_below_a_tombstone(pipeline):
    pipeline.execute("UPDATE raw SET amount = 5 WHERE id = 4")
    pipeline.build()
    pipeline.scan()
    pipeline.run("lineage", "dispose", "staged", *ORDER)
    assert pipeline.roles() == {"raw": "ENTRY_POINT SOURCE_CHANGED"} | dict.fromkeys(
        ["staged", "totals"], "POSSIBLE_ENTRY_POINT LOGIC_UNKNOWN"
    )
