"""Names as other tools write them meet the scanned PostgreSQL and S3 tables, with no alias."""

import json
import uuid
from urllib.parse import urlsplit

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.naming.dataset import S3, Postgres
from openlineage.client.transport.file import FileConfig, FileTransport

from pipewhy_arrow import Workspace
from tests.pipelines import Pipeline, pipewhy, roles_of
from tests.sources.postgres_server import database, execute

EVENTS = '[lineage]\nopenlineage = ["events/"]\n'
ENTERED, FOLLOWED = "ENTRY_POINT SOURCE_CHANGED", "DOWNSTREAM UPSTREAM_CHANGED"


def emit(root, source, target):
    """One run, as the official client names and writes it."""
    (root / "events").mkdir(exist_ok=True)
    transport = FileTransport(FileConfig(str(root / "events" / "runs.jsonl"), append=True))
    event = RunEvent(
        eventType=RunState.COMPLETE,
        eventTime="2026-01-31T09:00:00Z",
        run=Run(str(uuid.uuid4())),
        job=Job("airflow", target.get_name()),
        inputs=[InputDataset(source.get_namespace(), source.get_name())],
        outputs=[OutputDataset(target.get_namespace(), target.get_name())],
    )
    OpenLineageClient(transport=transport).emit(event)


def test_a_postgres_pipeline_whose_only_lineage_is_from_the_client(tmp_path, postgres):
    uri = database(postgres, "CREATE TABLE raw AS SELECT 1 AS v; CREATE TABLE other AS SELECT 1 AS v")
    (tmp_path / "pipewhy.toml").write_text(f'[[sources]]\nuri = "{uri}"\nprefix = "prod"\n{EVENTS}')
    workspace, parts = Workspace(tmp_path), urlsplit(uri)

    def table(name, host="localhost", port=parts.port):
        return Postgres(host, str(port), parts.path[1:], "public", name)

    def day(*statements):
        execute(uri, *statements[:1])
        for source, target in (("raw", "in/out"), ("in/out", "mart")):
            execute(uri, f'DROP TABLE IF EXISTS "{target}"', f'CREATE TABLE "{target}" AS TABLE "{source}"')
            emit(tmp_path, table(source), table(target, "127.0.0.1"))
        execute(uri, *statements[1:])
        workspace.scan()

    def roles():
        found = roles_of(workspace.why().batch.to_pylist())
        return {name.rpartition(".")[2]: role for name, role in found.items()}

    # The same names on another server are other tables.
    emit(tmp_path, table("raw", port=1), table("other", port=1))
    day()
    day("UPDATE raw SET v = 2", "UPDATE other SET v = 2")
    expected = {
        "raw": ENTERED,
        "in/out": FOLLOWED,
        "mart": FOLLOWED,
        "other": "POSSIBLE_ENTRY_POINT NO_LINEAGE",
    }
    assert roles() == expected
    day("SELECT 1", "UPDATE mart SET v = 9")
    assert roles() == {"mart": "POSSIBLE_ENTRY_POINT LOGIC_UNKNOWN"}


def test_from_init_to_a_fault_with_only_the_clients_events(tmp_path, postgres, monkeypatch):
    tables = "CREATE TABLE raw AS SELECT 1 AS v; CREATE TABLE mart AS TABLE raw"
    uri = database(postgres, f"{tables}; CREATE SCHEMA hr; CREATE TABLE hr.pay AS TABLE raw")
    at = urlsplit(uri)
    monkeypatch.setenv("PGUSER", at.username)
    raw, mart = (Postgres(at.hostname, str(at.port), at.path[1:], "public", n) for n in ("raw", "mart"))
    emit(tmp_path, raw, mart)
    (tmp_path / "clicks.jsonl").write_text('{"eventType": "click", "eventTime": "2026-01-31"}\n')
    assert pipewhy(tmp_path, "init").exit_code == 0
    workspace = Workspace(tmp_path)
    scanned = workspace.scan().batch["dataset"].to_pylist()
    assert {name.rpartition(".")[2] for name in scanned} == {"raw", "mart", "clicks"}
    execute(uri, "UPDATE raw SET v = 2", "UPDATE mart SET v = 2")
    emit(tmp_path, raw, mart)
    workspace.scan()
    assert roles_of(workspace.why().batch.to_pylist()) == {"raw": ENTERED, "mart": FOLLOWED}


@pytest.mark.parametrize("told_by", ["events", "sql", "imported sql"])
def test_s3_names(tmp_path, s3, told_by):
    import boto3

    client, bucket = boto3.client("s3", endpoint_url=s3), told_by.replace(" ", "-") + "-lake"
    client.create_bucket(Bucket=bucket)
    lineage = {"events": EVENTS, "sql": '[lineage]\nsql = ["load.sql"]\n'}.get(told_by, "")
    pipeline = Pipeline(tmp_path, f'{lineage}[[sources]]\nuri = "s3://{bucket}/x"\nendpoint = "{s3}"\n')
    (tmp_path / "load.sql").write_text(
        f"COPY (FROM read_csv('s3://{bucket}/x/raw/*/*.csv')) TO 's3a://{bucket}/x/orders.csv';"
        f"CREATE OR REPLACE TABLE loaded AS FROM 's3://{bucket}/x/orders.csv'"
    )
    emit(tmp_path, S3(bucket, "x/raw/day=1"), S3(bucket, "x/orders.csv"))
    loaded = {"namespace": "duckdb://shop.duckdb", "name": "loaded"}
    event = {"job": loaded, "inputs": [{"namespace": f"s3a://{bucket}", "name": "/x/orders.csv"}]}
    (tmp_path / "events" / "load.json").write_text(json.dumps(event | {"outputs": [loaded]}))
    if told_by == "imported sql":
        assert pipeline.run("lineage", "import", tmp_path / "load.sql").exit_code == 0
    for value in (1, 2):
        for key in ("raw/day=1/0.csv", "orders.csv"):
            client.put_object(Bucket=bucket, Key=f"x/{key}", Body=f"v\n{value}\n".encode())
        pipeline.execute(f"CREATE OR REPLACE TABLE loaded AS SELECT {value}::BIGINT AS v")
        pipeline.scan()
    assert pipeline.roles() == {"raw": ENTERED, "orders": FOLLOWED, "loaded": FOLLOWED}
