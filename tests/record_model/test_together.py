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
