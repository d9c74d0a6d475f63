"""A real server on loopback, as producers use it."""

import gzip
import http.client
import json
import os
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import Event

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.transport.http import HttpConfig, HttpTransport

from pipewhy_arrow.schema.limits import REQUEST
from pipewhy_arrow.server import serve
from tests.pipelines import Pipeline, pipewhy

TOKEN = "a-token-for-tests"
TIME = "2026-01-31T09:00:00Z"
ONE, BATCH = "/api/v1/lineage", "/api/v1/lineage/batch"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
GZIP = BEARER | {"Content-Encoding": "gzip"}


@contextmanager
def running(root, token=""):
    command = [Path(sys.executable).with_name("pipewhy"), "serve", "--workspace", root, "--port", "0"]
    environment = os.environ | {"PIPEWHY_TOKEN": token}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("Listening on http://127.0.0.1:"), line
            yield process, int(line.rpartition(":")[2])
        finally:
            process.kill()
        assert TOKEN not in process.stdout.read()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    pipeline = Pipeline(tmp_path_factory.mktemp("served"))
    with running(pipeline.root, TOKEN) as (_, port):
        yield pipeline, port


def event(target, **facets):
    return {
        "eventType": "COMPLETE",
        "eventTime": TIME,
        "producer": "https://example.com/tests",
        "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, target)), "facets": facets},
        "job": {"namespace": "jobs", "name": target},
        "inputs": [{"namespace": "lake", "name": "input"}],
        "outputs": [{"namespace": "lake", "name": target}],
    }


def post(port, body, headers=BEARER, path=ONE):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=90)) as connection:
        connection.request("POST", path, body if isinstance(body, bytes) else json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def targets(pipeline):
    return {name for (name,) in pipeline.query("SELECT target_name FROM assertions")}


def test_why_uses_what_the_official_client_posts(served):
    pipeline, port = served
    build = "CREATE OR REPLACE TABLE raw AS SELECT {} AS n; CREATE OR REPLACE TABLE mart AS FROM raw"
    pipeline.execute(build.format(1))
    pipeline.scan()
    [(namespace,)] = pipeline.query("SELECT namespace FROM nodes WHERE name = 'shop.main.raw'")
    settings = {"compression": "gzip", "auth": {"type": "api_key", "apiKey": TOKEN}, "timeout": 90}
    transport = HttpTransport(HttpConfig.from_dict({"url": f"http://127.0.0.1:{port}", **settings}))
    transport.session.trust_env = False
    client = OpenLineageClient(transport=transport)
    run = {"eventTime": TIME, "run": Run(str(uuid.uuid4())), "job": Job("jobs", "mart")}
    client.emit(RunEvent(eventType=RunState.START, inputs=[InputDataset(namespace, "shop.main.raw")], **run))
    outputs = [OutputDataset(namespace, "shop.main.mart")]
    client.emit(RunEvent(eventType=RunState.COMPLETE, outputs=outputs, **run))
    pipeline.execute(build.format(2))
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda n: post(port, event(f"during_{n}"))[0], range(12))
        pipeline.scan()
        assert set(answers) == {200}
    roles = pipeline.roles()
    assert (roles["raw"], roles["mart"]) == ("ENTRY_POINT SOURCE_CHANGED", "DOWNSTREAM UPSTREAM_CHANGED")
    assert {f"during_{n}" for n in range(12)} <= targets(pipeline)


def test_it_refuses_with_a_reason_and_stays_up(served):
    pipeline, port = served
    packed = gzip.compress(json.dumps(event("refused")).encode())
    for body, headers, status, word in [
        (event("refused"), {}, 401, "token"),
        (event("refused"), {"Authorization": "Bearer é"}, 401, "token"),
        (event("refused"), {"Authorization": f"Basic {TOKEN}"}, 401, "token"),
        (b"{", BEARER, 400, "JSON"),
        (b'"\xff"', BEARER, 400, ""),
        (b"[" * 200_000, BEARER, 400, ""),
        ([event("refused")], BEARER, 400, ""),
        ({}, BEARER, 400, ""),
        (packed[:-9], GZIP, 400, "gzip"),
        (packed, BEARER | {"Content-Encoding": "br"}, 400, "gzip"),
        (gzip.compress(b" " * (REQUEST.most + 1), 1), GZIP, 413, "16 MiB"),
        (b" " * (REQUEST.most + 1), BEARER, 413, "16 MiB"),
    ]:
        answer = post(port, body, headers)
        assert answer[0] == status and answer[1]["error"] and word in answer[1]["error"], answer
    assert post(port, event("refused"), path=BATCH)[0] == 400
    assert post(port, event("after"))[0] == 200
    assert targets(pipeline) & {"refused", "after"} == {"after"}


def test_a_batch_keeps_its_good_events_and_none_of_their_secrets(served):
    pipeline, port = served
    secret = event("second", settings={"password": "hunter2-hunter2"})
    status, answer = post(port, [event("first"), 7, secret], path=BATCH)
    assert (status, answer["status"]) == (200, "partial_success")
    assert [(failed["index"], failed["retriable"]) for failed in answer["failed_events"]] == [(1, False)]
    assert answer["summary"] == {
        "received": 3,
        "successful": 2,
        "failed": 1,
        "retriable": 0,
        "non_retriable": 1,
    }
    assert {"first", "second"} <= targets(pipeline)
    assert pipeline.query("SELECT text FROM stored_ledger_texts WHERE text LIKE '%hunter2%'") == []
    assertions = pipeline.query("SELECT count(*) FROM assertions")
    status, answer = post(port, [event("first"), secret], path=BATCH)
    assert (status, answer["status"], answer["summary"]["successful"]) == (200, "success", 2)
    assert pipeline.query("SELECT count(*) FROM assertions") == assertions


def test_a_broken_config_is_not_acknowledged(served):
    pipeline, port = served
    pipeline.configure("[")
    status, answer = post(port, event("retried"))
    pipeline.configure("")
    assert (status, "pipewhy.toml" in answer["error"]) == (503, True)
    assert post(port, event("retried"))[0] == 200


def test_a_kill_loses_no_acknowledged_event(tmp_path):
    pipeline, numbers, acknowledged, enough = Pipeline(tmp_path), count(), set(), Event()

    def produce(port):
        with suppress(OSError, http.client.HTTPException):
            while post(port, event(name := f"t{next(numbers)}"), {})[0] == 200:
                acknowledged.add(name)
                if len(acknowledged) >= 20:
                    enough.set()

    with ThreadPoolExecutor(6) as pool, running(tmp_path) as (process, port):
        assert post(port, event("page"), {"Origin": "https://example.com"})[0] == 403
        for _ in range(6):
            pool.submit(produce, port)
        assert enough.wait(90)
        process.kill()
    assert acknowledged <= targets(pipeline)


@pytest.mark.parametrize(
    "options", [["--host", "0.0.0.0"], ["--host", "::"], ["--host", ""], ["--token", ""], ["--token", "a b"]]
)
def test_unsafe_settings_are_refused_before_anything_is_bound(options, tmp_path, monkeypatch):
    monkeypatch.delenv("PIPEWHY_TOKEN", raising=False)
    monkeypatch.setattr(serve, "_listen", lambda *_: pytest.fail("it went on to listen"))
    result = pipewhy(Pipeline(tmp_path).root, "serve", *options)
    assert (result.exit_code, "token" in result.stderr) == (2, True)


def test_a_port_in_use_is_bad_input(served):
    pipeline, port = served
    result = pipeline.run("serve", "--port", port)
    assert (result.exit_code, "Cannot listen" in result.stderr) == (2, True)
