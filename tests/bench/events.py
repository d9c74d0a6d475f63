"""Import OpenLineage events like Spark's, against ``json.loads`` of the same lines.

``python -m tests.bench.events 10000`` runs a tenth. Times are CPU seconds, of all threads.
"""

import json
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

from pipewhy_arrow.history.ledger import edit_ledger
from pipewhy_arrow.importers.openlineage import take
from pipewhy_arrow.server.inbox import Inbox
from tests.bench.measure import row

PRODUCER = "https://github.com/OpenLineage/OpenLineage/tree/1.23.0/integration/spark"
CLUSTER = "hdfs://warehouse-cluster-m"


def facet(kind, **content):
    url = f"https://openlineage.io/spec/facets/1-0-1/{kind}Facet.json#/$defs/{kind}Facet"
    return {"_producer": PRODUCER, "_schemaURL": url, **content}


def dataset(number, **more):
    table = {"namespace": "hive://warehouse-cluster-m:9083", "name": f"shop.t{number}", "type": "TABLE"}
    facets = {
        "dataSource": facet("DatasourceDataset", name=CLUSTER, uri=CLUSTER),
        "schema": facet("SchemaDataset", fields=[{"name": name, "type": "integer"} for name in "ab"]),
        "symlinks": facet("SymlinksDataset", identifiers=[table]),
    }
    return {"namespace": CLUSTER, "name": f"/user/hive/warehouse/t{number}", "facets": facets | more}


def event(run, datasets):
    """Every event has its own run, parent run, application, time and row count."""
    made, read = run % datasets, (run * 7 + 1) % datasets
    source = dataset(read)
    step = {"type": "DIRECT", "subtype": "IDENTITY", "description": "", "masking": False}
    named = {"namespace": CLUSTER, "name": source["name"]}
    fields = {name: {"inputFields": [{**named, "field": name, "transformations": [step]}]} for name in "ab"}
    target = dataset(made, columnLineage=facet("ColumnLineageDataset", fields=fields))
    target["outputFacets"] = {
        "outputStatistics": facet("OutputStatisticsOutputDataset", rowCount=run, size=8)
    }
    parent = {"run": {"runId": str(uuid.UUID(int=2 * run))}, "job": {"namespace": "shop", "name": "nightly"}}
    return {
        "eventTime": time.strftime("%Y-%m-%dT%H:%M:%S.643Z", time.gmtime(1_700_000_000 + run)),
        "producer": PRODUCER,
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "eventType": "COMPLETE",
        "run": {
            "runId": str(uuid.UUID(int=2 * run + 1)),
            "facets": {
                "parent": facet("ParentRun", **parent),
                "spark_properties": facet(
                    "Run", properties={"spark.master": "yarn", "spark.app.name": "shop"}
                ),
                "processing_engine": facet("ProcessingEngineRun", version="3.5.1", name="spark"),
                "spark_application": facet("Run", appName="nightly", appId=f"application_{run}"),
            },
        },
        "job": {
            "namespace": "shop",
            "name": f"nightly.execute_insert_into_hive_table.warehouse_t{made}",
            "facets": {
                "jobType": facet(
                    "JobTypeJob", processingType="BATCH", integration="SPARK", jobType="SQL_JOB"
                ),
                "sql": facet("SQLJob", query=f"INSERT INTO t{made} SELECT * FROM t{read}"),
            },
        },
        "inputs": [source],
        "outputs": [target],
    }


def cpu(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def parse(path):
    with path.open("rb") as lines:
        for line in lines:
            json.loads(line)


def load(path, assertions):
    root = Path(tempfile.mkdtemp(dir=path.parent))
    (root / "pipewhy.toml").touch()
    with edit_ledger(root) as opened:
        (line,) = take(opened, [path])
    assert line.added == assertions, line


def write(path, count):
    """Write events about a tenth as many datasets. Returns how many assertions they make."""
    datasets = count // 10
    with path.open("w") as file:
        file.writelines(json.dumps(event(run, datasets)) + "\n" for run in range(count))
    return count + 2 * datasets


def one_event(count):
    """CPU seconds for each event that the server's inbox takes alone, with so many stored."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "pipewhy.toml").touch()
        events = [json.dumps(event(run, 50)).encode() for run in range(count + 42)]
        with Inbox(Path(folder)) as inbox:
            for start in range(0, count, 50_000):
                inbox.submit(events[start : min(start + 50_000, count)]).result()
            seconds = [cpu(lambda one: inbox.submit([one]).result(), one) for one in events[count:]]
    return statistics.mean(seconds[2:])


def main(count=100_000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events.jsonl"
        assertions = write(path, count)
        rounds = [(cpu(load, path, assertions), cpu(parse, path)) for _ in range(3)]
        work = f"Import of {count:,} events of {path.stat().st_size // count:,} bytes"
    ours, peers = map(statistics.median, zip(*rounds, strict=True))
    row(work, ours, "json.loads", peers, 5)
    row(f"One event with {3 * count:,} stored", one_event(3 * count), "with 1,000", one_event(1000), 2)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
