"""Every result comes back from IPC and from Parquet as it was: whole, filtered, cut and empty."""

import inspect
import io
import shutil

import pyarrow as pa
import pyarrow.parquet as pq

from pipewhy_arrow import Workspace
from pipewhy_arrow.report.formats import write
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.result import Answer
from tests.contract.analysis import analyse, capture
from tests.contract.consumer import fixture

READERS = {
    "arrow": lambda file: pa.ipc.open_file(file).read_all(),
    "parquet": lambda file: pq.ParquetFile(file).read(),
}


def check(name, batch):
    every_other = pa.array([row % 2 == 0 for row in range(len(batch))], pa.bool_())
    for part in (batch, batch.filter(every_other), Answer(batch).head(1).batch, batch.slice(0, 0)):
        assert read_metadata(part.schema).context == read_metadata(batch.schema).context
        assert set(read_metadata(part.schema).limitations) >= set(read_metadata(batch.schema).limitations)
        for format, read in READERS.items():
            file = io.BytesIO()
            write(part, format, file)
            table = read(io.BytesIO(file.getvalue()))
            assert table.equals(pa.table(part)), (name, format)
            assert table.schema.metadata == part.schema.metadata, (name, format)


def test_every_answer_of_a_workspace(tmp_path):
    workspace, called = Workspace(tmp_path / "shop"), set()

    def call(name, *arguments, on=workspace, **options):
        batch = getattr(on, name)(*arguments, **options).batch
        check(name, batch)
        called.add(name)
        return batch

    for name in ("demo", "why", "snapshots", "check", "incidents"):
        call(name)
    for name in ("show", "ack", "resolve", "reopen", "accept"):
        call(f"{name}_incident", 1)
    for name in ("diff", "trace", "impact", "baseline", "lineage_export"):
        call(name, "raw_payments")
    call("explain", "customers.lifetime_value")
    call("preview")
    call("sql", "FROM findings")
    call("report", tmp_path / "why.html")
    call("export", tmp_path / "bundle")
    call("archive_incidents", tmp_path / "archive")
    (tmp_path / "other").mkdir()
    shutil.copy(workspace.root / "shop.duckdb", tmp_path / "other")
    call("init", on=Workspace(tmp_path / "other"))
    call("import_", tmp_path / "bundle", on=Workspace(tmp_path / "other"))

    call("lineage_declare", "perimeter", "shop")
    call("lineage_declare", "steward", "finance")
    call("lineage_coverage")
    call("lineage_attest", "shop", "qualified", note="Partly", evidence=["a report"])
    first = call("lineage_assert", "orders", "sheet")["assertion_id"][0].as_py()
    call("lineage_supersede", first, "customers", "sheet", reason="Another input")
    call("lineage_retract", edge=("customers", "sheet"), reason="Gone")
    held = call("lineage_assert", "feed", "same_feed", source_version="7", target_version="7")
    call("lineage_stitch", "same_feed", "feed")
    call("lineage_validate")
    call("lineage_waive", held["assertion_id"][0].as_py(), role="finance", reason="Known")
    call("lineage_describe", "raw_payments", master_id="catalog:1")
    call("lineage_alias", "raw_payments", "landing")
    call("lineage_resolve", "landing")
    call("lineage_stitch", "sheet", "orders")
    call("lineage_unstitch", 0)
    call("lineage_rename", "sheet", "board")
    (tmp_path / "copy.sql").write_text("CREATE TABLE copied AS SELECT * FROM orders")
    call("lineage_import", tmp_path / "copy.sql")
    call("lineage_dispose", "feed", reason="Expired", role="finance")
    call("scan")
    call("gc")
    call("verify")
    methods = {name for name, _ in inspect.getmembers(Workspace, inspect.isfunction) if name[0] != "_"}
    assert methods - called == {"connect", "serve"}


def test_every_result_of_the_array_api():
    given = fixture("lineage_consumer_v1.json")["given"]
    tables, repeated = analyse(given)
    for name, batch in (
        tables | {"repeated": repeated, "observed": capture(given, "monday")[0].batch}
    ).items():
        check(name, batch)
