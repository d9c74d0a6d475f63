import io
import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from pipewhy_arrow.cli.main import main
from pipewhy_arrow.report.names import FORMATS
from tests.pipelines import Pipeline, pipewhy, rows_of, shop

COMMANDS = {"snapshots": 0, "why": 1, "trace raw": 0, "impact raw": 0, "sql 'FROM nodes'": 0}


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    pipeline = shop(tmp_path_factory.mktemp("cli"))
    pipeline.scan()
    pipeline.execute("UPDATE raw SET amount = 5 WHERE id = 4")
    pipeline.build()
    pipeline.scan()
    return pipeline


@pytest.mark.parametrize("command", COMMANDS)
def test_every_format_has_the_same_result(broken, command):
    arguments = shlex.split(command)
    results = {format: broken.run(*arguments, "--format", format) for format in FORMATS}
    assert {result.exit_code for result in results.values()} == {COMMANDS[command]}
    table = pa.ipc.open_file(results["arrow"].stdout_bytes).read_all()
    document = json.loads(results["json"].stdout)
    assert pq.read_table(io.BytesIO(results["parquet"].stdout_bytes)).to_pylist() == table.to_pylist()
    assert len(document["rows"]) == len(results["csv"].stdout.splitlines()) - 1 == table.num_rows > 0
    assert (
        document["metadata"]["limitations"] == json.loads(table.schema.metadata[b"pipewhy.limitations"]) != []
    )
    assert results["csv"].stderr.count("Limit: ") == len(document["metadata"]["limitations"])


def test_a_limit_keeps_the_exit_code_and_the_metadata(broken):
    whole, cut = (
        json.loads(broken.run("why", "--format", "json", *more).stdout) for more in ([], ["--limit", 1])
    )
    assert cut["rows"] == whole["rows"][:1]
    assert cut["metadata"]["context"] == whole["metadata"]["context"]
    assert cut["metadata"]["limitations"][:-1] == whole["metadata"]["limitations"]
    nothing = broken.run("why", "--limit", 0)
    assert (nothing.exit_code, nothing.stdout.splitlines()[0]) == (
        1,
        "1 entry point between scan 1 and scan 2",
    )


def test_an_output_file_takes_the_format_of_its_extension(broken, tmp_path):
    assert broken.run("why", "--output", tmp_path / "why.parquet").stdout == ""
    assert pq.read_table(tmp_path / "why.parquet").schema.metadata[b"pipewhy.kind"] == b"findings"


def test_the_workspace_is_found_from_below_or_by_a_flag_or_a_variable(broken, tmp_path, monkeypatch):
    def count(*arguments, **environment):
        return len(
            rows_of(CliRunner().invoke(main, ["snapshots", "--format", "json", *arguments], env=environment))
        )

    monkeypatch.chdir(broken.root / "models")
    assert count() == 2
    monkeypatch.chdir(tmp_path)
    assert count("--workspace", str(broken.root)) == count(PIPEWHY_WORKSPACE=str(broken.root)) == 2
    assert "pipewhy init" in CliRunner().invoke(main, ["snapshots"]).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("why totls", "Did you mean shop.main.totals?"),
        ("trace nothing", "Nothing is named"),
        ("why --before 2", "not earlier"),
        ("why --after 7", "no scan 7"),
        ("scan --label 7", "number"),
        ("scan --output missing/folder.json", "Cannot write"),
        ("init", "already exists"),
        ("why --output why.html", "`pipewhy report` does"),
        ("diff raw.amount", "is a column, and not a dataset.\nName its dataset: raw\n"),
        ("diff raw staged.amount", "Name its dataset: staged"),
        ("sql 'SELECT datset FROM findings'", "DESCRIBE"),
        ("sql 'FROM finding'", "Did you mean findings?"),
        ("sql 'FROM raw'", "--at S has your own tables"),
        ("sql 'FROM upstrem(1)'", "Did you mean upstream(...)?"),
        ("sql 'FROM nothing()'", "The ready queries are column_history"),
    ],
)
def test_bad_input_gets_one_message(broken, arguments, message):
    result = broken.run(*shlex.split(arguments))
    assert len(result.stderr) < 300
    assert (result.exit_code, result.stdout, len(result.stderr.splitlines())) == (2, "", 2)
    assert message in result.stderr


def test_why_needs_two_snapshots(tmp_path):
    pipeline = shop(tmp_path)
    assert pipeline.run("why").exit_code == 2
    pipeline.scan()
    result = pipeline.run("why", "--format", "json")
    assert (result.exit_code, {row["status"] for row in rows_of(result)}) == (3, {"UNKNOWN"})


def test_names_cannot_drive_the_terminal(tmp_path):
    pipeline = Pipeline(tmp_path)
    for value in (1, 2):
        pipeline.execute(f'CREATE OR REPLACE TABLE "[red]\x1b[2J{{x}}" AS SELECT {value} AS "a\nb"')
        pipeline.scan()
    text = pipeline.run("why").stdout
    assert r"[red]\x1b[2J{x}" in text
    assert r"a\nb" in text


def test_the_demo_does_not_touch_a_folder_in_use(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    assert pipewhy(".", "demo", tmp_path).exit_code == 2
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar(tmp_path):
    shop(tmp_path)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "pipewhy_arrow", "scan", "--format", "json"]
    environment, shown = os.environ | {"TERM": "xterm"}, b""
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=theirs, env=environment
    ) as scan:
        os.close(theirs)
        with suppress(OSError):  # Linux reports the end of a terminal as an error.
            while more := os.read(ours, 1 << 16):
                shown += more
        assert len(json.load(scan.stdout)["rows"]) == 4
    os.close(ours)
    assert b"4/4 shop.main.totals" in shown


def test_help_loads_no_heavy_library():
    check = (
        "import sys, pipewhy_arrow.cli.main; print({'numpy', 'pyarrow', 'duckdb', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_duckdb_takes_an_answer_directly(broken):
    answer = broken.workspace.why()
    assert duckdb.from_arrow(answer).filter("role = 'ENTRY_POINT'").select("dataset").fetchall() == [
        ("shop.main.raw",)
    ]
