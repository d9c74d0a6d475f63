import os
import shutil
import subprocess
import sys
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipewhy_arrow import Workspace, spark_table
from pipewhy_arrow.capture.captured import CaptureSettings, Partitioning
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.sketch import Sketcher
from pipewhy_arrow.capture.stream import stream_of
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError, NotFoundError, ReadError
from tests.services import missing, need

ROWS = 3000
CLOCKS_CHANGE = datetime(2024, 3, 9, 12, tzinfo=UTC)


def cycle(values, kind):
    return pa.array([values[row % len(values)] for row in range(ROWS)], kind)


TABLE = pa.table(
    {
        "id": np.arange(ROWS) - 5,
        "amount": cycle(
            [Decimal("9" * 28 + "." + "9" * 10), Decimal("-1e-10"), Decimal(0), None], pa.decimal128(38, 10)
        ),
        "town.name": cycle(["Café", "東京", "", None, "🙂 a/b"], pa.string()),
        "at": cycle(
            [None, *(CLOCKS_CHANGE + timedelta(hours=7 * n, microseconds=n) for n in range(10))],
            pa.timestamp("us", "UTC"),
        ),
        "wall": cycle([datetime.fromisoformat("2024-03-10 02:30"), None], pa.timestamp("us")),
        "day": cycle([date(1969, 12, 31), date(9999, 12, 31), None], pa.date32()),
        "ratio": cycle([float("nan"), -0.0, float("inf"), 0.1, None], pa.float64()),
        "raw": cycle([b"\0\xff", b"", None], pa.binary()),
        "tags": cycle([[1, None], [], None], pa.list_(pa.int32())),
    }
)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    need("pyspark", "pandas")
    import pyspark
    from pyspark.sql import SparkSession

    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        missing("Java")
    scratch = tmp_path_factory.mktemp("spark")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(Path(pyspark.__file__).parent))
        # A preexec_fn needs a full fork, which the address space that DuckDB 1.5 reserves can make fail.
        patch.setattr(
            "pyspark.java_gateway.Popen",
            lambda *args, preexec_fn=None, **rest: subprocess.Popen(*args, **rest),
        )
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        # Three JVMs live for a minute, which is too short to repay their optimising compiler.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData")
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": str(scratch),
            "spark.task.maxFailures": "1",
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.cores.max": "2",
            "spark.sql.warehouse.dir": str(scratch / "warehouse"),
            "spark.sql.session.timeZone": "America/New_York",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "400",
        }
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        gateway = session.sparkContext._gateway
        try:
            yield session
        finally:
            session.stop()
            gateway.shutdown()
            gateway.proc.stdin.close()  # The JVM ends with its input.
            gateway.proc.wait()


@pytest.fixture(scope="module")
def frame(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for part in range(2):
        pq.write_table(TABLE.slice(part * ROWS // 2, ROWS // 2), folder / f"{part}.parquet")
    return spark.read.parquet(str(folder))


def plain(table):
    """A form that can be compared with ==."""
    sums = asdict(table)
    if table.partitions:
        sums["partitions"] = {k: v if v is None else v.tolist() for k, v in sums["partitions"].items()}
    return sums


def local(table, settings):
    sketcher = Sketcher()
    return fingerprint(stream_of(table), settings, on_hashed=[sketcher.add]), sketcher.result()


def test_the_bits_are_the_local_ones(spark, frame):
    table, sketch = spark_table(frame).capture(key="id", partition_by="town.name", sketch=True)
    expected, cells = local(TABLE, CaptureSettings(key=("id",), partitioning=Partitioning(("town.name",))))
    assert (table.row_count, len(table.partitions.names)) == (ROWS, 5)
    assert table.columns == expected.columns
    assert plain(table) == plain(expected)
    assert np.array_equal(sketch.cells, cells.cells)
    assert frame.rdd.getNumPartitions() == 2
    assert len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) == 3  # With the driver.


def test_logical_bits_are_those_of_equal_values_in_other_types(frame):
    settings = CaptureSettings(
        key=("id", "town.name"),
        ignore_columns=("raw",),
        partitioning=Partitioning(("at",), "day"),
        profile="logical",
    )
    other = TABLE
    for name, kind in (
        ("id", pa.decimal128(22, 2)),
        ("amount", pa.decimal256(50, 12)),
        ("at", pa.timestamp("ns", "Asia/Tokyo")),
    ):
        other = other.set_column(other.schema.get_field_index(name), name, other[name].cast(kind))
    table, sketch = spark_table(frame).pipewhy_capture(settings, True)
    expected, cells = local(other, settings)
    assert table.fingerprint == expected.fingerprint
    assert plain(table)["partitions"] == plain(expected)["partitions"]
    assert [c.keyed_fingerprint for c in table.columns] == [c.keyed_fingerprint for c in expected.columns]
    assert np.array_equal(sketch.cells, cells.cells)


def test_no_rows_and_a_repeated_name(frame):
    table, sketch = spark_table(frame.select("id", "id").limit(0)).capture()
    assert (table, sketch) == (fingerprint(stream_of(TABLE.select([0, 0])[:0])), None)


def test_a_workspace_finds_the_row_that_spark_lost(frame, tmp_path):
    pq.write_table(TABLE, tmp_path / "raw.parquet")
    (tmp_path / "pipewhy.toml").write_text(
        '[[sources]]\nuri = "raw.parquet"\n[datasets.raw]\nkey = ["id"]\n[datasets.copy]\nkey = ["id"]\n'
    )
    workspace = Workspace(tmp_path)
    workspace.scan(tables={"copy": spark_table(frame.where("id != 1234"))})
    [row] = workspace.diff("raw", "copy").batch.to_pylist()
    assert "1234" in str(row)


def test_a_failed_job_is_a_read_error_that_quotes_no_value(spark):
    broken = spark.range(1, numPartitions=1).selectExpr("cast(concat('hunter', id) AS int) AS n")
    with pytest.raises(ReadError, match="CAST_INVALID_INPUT") as caught:
        spark_table(broken).capture()
    assert "hunter" not in str(caught.value)


def test_bad_input_is_refused(spark, frame):
    with pytest.raises(InvalidTypeError, match="not a Spark DataFrame"):
        spark_table(TABLE)
    with pytest.raises(NotFoundError, match="nothing"):
        spark_table(frame).capture(key="nothing")
    with pytest.raises(InvalidInputError, match="no row order"):
        spark_table(frame).pipewhy_capture(CaptureSettings(mode=Mode.ORDERED), False)
    with pytest.raises(InvalidInputError, match="more than 100,000 partitions"):
        spark_table(spark.range(200_000, numPartitions=1)).capture(partition_by="id")
