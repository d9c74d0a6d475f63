"""SQL that cannot run leaves its model unverified with the reason, and the other models are still checked."""

import json
import signal
import socket
import subprocess
import sys
import time

import pytest

from pipewhy_arrow.logic.program import Program
from pipewhy_arrow.replay.sandbox import Sandbox
from pipewhy_arrow.schema.errors import NotReplayableError
from tests.bundles import teams
from tests.importers.test_import_openlineage import event
from tests.replay.growing import ANYTHING, STAGED, Growing

ENDLESS = "SELECT max(hash(a.range + b.range)) AS id FROM raw, range(10000000) a, range(10000000) b"


def with_unbuilt(root, sql, limits=""):
    """A model whose table was not built by its SQL, which only replay ever runs."""
    shop = Growing(root, f"[replay]\n{limits}\n{ANYTHING}", staged=STAGED)
    shop.execute("CREATE TABLE bad AS SELECT id FROM raw")
    shop.write(bad=sql)
    shop.scan()
    return shop


@pytest.mark.parametrize(
    ("sql", "limits", "reason"),
    [
        ("SELECT no_such_function(id) AS id FROM raw", "", "FAILED"),
        ("SELECT error('secret ' || id) AS id FROM raw", "", "FAILED"),
        (ENDLESS, "timeout = 1", "TIMED_OUT"),
        ("SELECT len(list(range)) AS id FROM raw, range(50000000)", 'memory = "40MB"', "OUT_OF_MEMORY"),
        (
            "SELECT range AS id FROM raw, range(50000000) ORDER BY hash(range)",
            'memory = "40MB"',
            "OUT_OF_MEMORY",
        ),
        ("SELECT id FROM raw WHERE st_point(id, id) IS NOT NULL", "", "REFUSED"),
    ],
    ids=["unknown function", "error", "time", "memory", "no spilling", "extension"],
)
def test_one_model_is_unverified_and_the_rest_goes_on(tmp_path, sql, limits, reason):
    shop = with_unbuilt(tmp_path, sql, limits)
    checked = shop.checked()
    assert checked["staged"] == "REPRODUCED"
    assert checked["bad"] == f"UNVERIFIED {reason}"
    assert "secret 1" not in shop.run("check", "--models").stdout


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM raw, read_text('{root}/' || 'private.txt') WHERE error(content) IS NULL",
        "SELECT id FROM raw, glob('{root}/' || '*')",
        "SELECT id FROM raw, read_csv('http://127.0.0.1:{port}/' || 'a.csv')",
        "SELECT id FROM raw, query('FROM read_text(''{root}/private.txt'')')",
        "SELECT id FROM raw, postgres_scan('host=127.0.0.1 port={port}', 'public', 't')",
        "CREATE TEMP TABLE t AS FROM read_blob('{root}/' || 'p*'); CREATE TABLE bad AS SELECT id FROM raw, t",
        "ATTACH '{root}/out.duckdb' AS o; CREATE TABLE o.t AS FROM raw; CREATE TABLE bad AS FROM o.t",
        "SET enable_external_access = true; CREATE TABLE bad AS FROM raw, read_text('{root}/' || 'p*')",
    ],
    ids=["file", "folder", "http", "query", "database server", "script", "attach", "setting"],
)
def test_no_file_or_server_is_reached(tmp_path, sql):
    (tmp_path / "private.txt").write_text("not for replay")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        shop = with_unbuilt(tmp_path, sql.format(root=tmp_path, port=server.getsockname()[1]))
        checked, shown = shop.checked(), shop.run("check", "--models").stdout
        with pytest.raises(BlockingIOError):
            server.accept()
    assert checked["bad"].startswith("UNVERIFIED") and checked["staged"] == "REPRODUCED"
    assert "not for replay" not in shown and not list(tmp_path.glob("out.*"))


@pytest.fixture
def queries(monkeypatch):
    """The queries that reach the sandbox."""
    seen, stream = [], Sandbox.stream

    def recorded(self, program, *more):
        seen.append(program.query)
        return stream(self, program, *more)

    monkeypatch.setattr(Sandbox, "stream", recorded)
    return seen


def test_sql_from_an_event_is_never_run(tmp_path, queries):
    shop = Growing(tmp_path, staged=STAGED)
    build = "CREATE OR REPLACE TABLE loaded AS SELECT id + 4242 AS id FROM raw"
    shop.day(build)
    ((namespace,),) = shop.query("SELECT DISTINCT namespace FROM nodes WHERE name = 'shop.main.raw'")
    raw, loaded = ({"namespace": namespace, "name": f"shop.main.{name}"} for name in ("raw", "loaded"))
    path = tmp_path / "event.json"
    path.write_text(json.dumps(event([raw], [loaded], of_job={"sql": {"query": build}})))
    assert shop.run("lineage", "import", path).exit_code == 0
    assert shop.day(build).verdicts()["loaded"] == "UNVERIFIED UPSTREAM_CHANGED"
    assert list(shop.checked()) == ["staged"]
    assert queries and "4242" not in str(queries)


def test_sql_from_a_bundle_is_never_run(tmp_path, queries):
    theirs = teams.producer(tmp_path)
    ours = teams.consumer(theirs)
    theirs.write(mart="SELECT id, amount * 4242 AS total FROM staged")
    teams.run(theirs)
    bundle = teams.export(theirs, "--values")
    teams.copy(theirs, ours)
    teams.run(ours)
    queries.clear()
    assert "payments:mart ENTRY_POINT" in teams.roles(ours.workspace.why(against=[bundle]))
    assert queries and "4242" not in str(queries)


LARGE = "INSERT INTO raw SELECT -i, DATE '2026-01-01', 0, 1 FROM range(100000) t(i)"


def test_large_models_get_the_same_verdicts_from_both_threads(tmp_path):
    models = {
        f"m{n}": f"SELECT id % 7 AS part, sum(amount * {n})::INT AS total FROM raw GROUP BY 1"
        for n in range(6)
    }
    shop = Growing(tmp_path, **models)
    shop.execute(LARGE)
    shop.day("UPDATE m0 SET total = 5 WHERE part = 1; DELETE FROM m5 WHERE part = 2")
    wrong = dict.fromkeys(["m0", "m5"], "ENTRY_POINT NOT_REPRODUCED")
    assert shop.verdicts() == dict.fromkeys(models, "EXPECTED UPSTREAM_CHANGED") | wrong


def test_leaving_the_sandbox_stops_its_second_thread():
    endless = Program(ENDLESS.replace("raw, ", ""), ())
    with Sandbox(3600, 2**28) as sandbox:
        first, second = (sandbox.start(lambda: sandbox.rows(endless, {})) for _ in range(2))
        while not first.running():
            time.sleep(0.01)
    assert isinstance(first.exception(), NotReplayableError) and second.cancelled()


def test_the_second_thread_takes_new_work_after_it_is_stopped():
    endless = Program(ENDLESS.replace("raw, ", ""), ())
    with Sandbox(3600, 2**28) as sandbox:
        first = sandbox.start(lambda: sandbox.rows(endless, {}))
        while not first.running():
            time.sleep(0.01)
        sandbox.stop()
        assert first.done()
        assert sandbox.start(lambda: sandbox.rows(Program("FROM range(3)", ()), {})).result().row_count == 3


def test_ctrl_c_stops_a_running_query(tmp_path):
    with_unbuilt(tmp_path, ENDLESS)
    code = (
        "import sys; from pipewhy_arrow.replay import sandbox; from pipewhy_arrow.cli.main import main\n"
        "check = sandbox._is_one_query\n"
        "sandbox._is_one_query = lambda c, q: ('hash' in q and print('running', flush=True)) or check(c, q)\n"
        "main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", code, "--workspace", tmp_path, "check", "--models"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "running\n"
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 130 and "Traceback" not in errors
