"""The report as a file: what it holds, what it leaves out, and how it is written."""

import errno
from pathlib import Path

import pytest

from pipewhy_arrow.schema.errors import InvalidInputError, PipeWhyError
from tests.bundles import teams
from tests.pipelines import RECORDING, Pipeline, shop
from tests.report.html_pages import written


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """Markers in cells, keys and partition values."""
    config = f'{RECORDING}[datasets.raw]\nkey = ["id"]\npartition_by = "zone"\n'
    pipeline = Pipeline(tmp_path_factory.mktemp("marked"), config)
    pipeline.execute(
        "CREATE TABLE raw AS SELECT 'zqkey' || range AS id, 'zqzone' || range % 2 AS zone, "
        "'zqold' AS note FROM range(40)"
    )
    pipeline.write(staged="SELECT id, zone, note FROM raw")
    for change in ("SELECT 1", "UPDATE raw SET note = 'zqnew' WHERE zone = 'zqzone1'"):
        pipeline.execute(change)
        pipeline.build()
        pipeline.scan()
    pipeline.workspace.why()
    return pipeline


def test_no_values_leaves_out_cells_keys_and_partition_values(marked):
    whole = written(marked).read_text()
    assert all(marker in whole for marker in ("zqkey1", "zqzone1", "zqold", "zqnew"))
    assert marked.run("report", "--no-values", "-o", marked.root / "bare.html").exit_code == 0
    bare = (marked.root / "bare.html").read_text()
    assert "zq" not in bare.partition("<body>")[2]
    assert "20 modified" in bare
    assert "Cell values are left out" in bare


def test_rows_are_capped_and_say_so(marked):
    text = written(marked).read_text()
    assert text.count("<ins ") == 2 * 10
    assert text.count("Showing 10 of 20 changed rows.") == 2
    assert str(marked.root) not in text


def test_a_report_about_one_node_says_how_to_get_the_whole(marked):
    marked.workspace.why("raw")
    text = written(marked).read_text()
    marked.workspace.why()
    assert text.count("was about one node") == 1
    assert "and then `pipewhy report`" in text


def test_it_returns_the_findings(marked, tmp_path):
    answer, why = marked.workspace.report(tmp_path / "why.html"), marked.workspace.why()
    assert answer.batch.to_pylist() == why.batch.to_pylist()
    assert answer.exit_code == why.exit_code == 1


@pytest.mark.parametrize("output", ["missing/why.html", ".", "pipewhy.toml/why.html", "a\0b", "x" * 300])
def test_a_bad_path_is_refused_before_any_work(tmp_path, output):
    # With no scan, any work would fail in other words.
    with pytest.raises(InvalidInputError, match=r"Cannot write|is not a file"):
        Pipeline(tmp_path).workspace.report(tmp_path / output)


def test_an_old_file_survives_a_failure(marked, tmp_path, tmp_path_factory, monkeypatch):
    old = tmp_path / "why.html"
    old.write_text("old")
    with pytest.raises(PipeWhyError):
        Pipeline(tmp_path_factory.mktemp("unscanned")).workspace.report(old)

    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InvalidInputError, match="No space left"):
        marked.workspace.report(old)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("why.html", "old")]


def test_a_replaced_file_keeps_its_mode_and_its_links(marked, tmp_path):
    old, link = tmp_path / "why.html", tmp_path / "link.html"
    old.touch(0o600)
    link.symlink_to(old)
    marked.workspace.report(link)
    assert link.is_symlink()
    assert old.stat().st_mode & 0o777 == 0o600
    assert old.read_text().startswith("<!doctype html>")


def test_rows_are_those_of_the_scans_that_why_compared(tmp_path):
    pipeline = shop(tmp_path)
    for amount in (1111, 2222, 3333, 4444):
        pipeline.execute(f"UPDATE raw SET amount = {amount} WHERE id = 4")
        pipeline.scan()
    pipeline.workspace.why(before=1, after=3)
    text = written(pipeline).read_text()
    assert [amount for amount in (1111, 2222, 3333, 4444) if f">{amount}<" in text] == [1111, 3333]
    assert "not the last scan" in text


def test_a_change_from_another_team_is_shown_where_it_came_in(tmp_path):
    theirs = teams.producer(tmp_path)
    ours = teams.consumer(theirs)
    teams.run(theirs, teams.FAULT)
    teams.copy(theirs, ours)
    teams.run(ours)
    assert ours.run("why", "--against", teams.export(theirs)).exit_code == 1
    text = written(ours).read_text()
    assert "1 entry point between scan 1 and scan 2" in text
    assert "followed into another team" in text
    assert "payments" not in text
