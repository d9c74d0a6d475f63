"""Fingerprint a Spark DataFrame on its executors."""

import pickle
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Final

import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable, CaptureSettings, Partitioning, merge_tables
from pipewhy_arrow.capture.fingerprint import fingerprint
from pipewhy_arrow.capture.profiles import STRICT
from pipewhy_arrow.capture.sketch import Sketch, Sketcher
from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import (
    InvalidInputError,
    InvalidTypeError,
    PipeWhyError,
    ReadError,
    missing_extra,
)

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_STATE_SCHEMA: Final = "state binary"
_MERGERS: Final = 8
"""Tasks that add up the states of all the others. The driver gets at most one state from each."""


SparkCapture = tuple[CapturedTable, Sketch | None]
"""The sums of some rows, or of a whole DataFrame."""


@dataclass(frozen=True)
class SparkTable:
    """A DataFrame that has not been read yet. Each capture computes it once."""

    frame: "DataFrame"

    def capture(
        self,
        *,
        key: str | Sequence[str] = (),
        partition_by: str | Sequence[str] = (),
        profile: str = STRICT,
        sketch: bool = False,
    ) -> SparkCapture:
        """Its fingerprints and, if asked, its sketch, without a workspace."""
        partitioning = Partitioning(_names(partition_by)) if partition_by else None
        settings = CaptureSettings(key=_names(key), partitioning=partitioning, profile=profile)
        return self.pipewhy_capture(settings, sketch)

    def pipewhy_capture(self, settings: CaptureSettings, sketch: bool) -> SparkCapture:
        """What ``fingerprint`` gives for the same rows, bit for bit. Keys are not checked for repeats.

        Settings that do not fit raise before any row is read. A job that fails raises ``ReadError``.
        """
        from py4j.protocol import Py4JError  # type: ignore[import-untyped,unused-ignore]
        from pyspark.errors import PySparkException

        if settings.mode == Mode.ORDERED:
            raise InvalidInputError("A Spark DataFrame has no row order.", "Leave its mode unordered.")
        try:
            schema = self.frame.limit(0).toArrow().schema
            no_rows = _capture(schema, settings, sketch, iter(()))
            # mapInArrow looks columns up by name, and so fails on a repeated one.
            numbered = self.frame.toDF(*(f"c{place}" for place in range(len(schema))))
            states = (
                numbered.mapInArrow(partial(_capture_task, schema, settings, sketch), _STATE_SCHEMA)
                .repartition(_MERGERS)
                .mapInArrow(_merge_task, _STATE_SCHEMA)
                .collect()
            )
        except (PySparkException, Py4JError) as error:
            # Spark's message may quote rows or a connection string, and a scan stores ours.
            condition = error.getCondition() if isinstance(error, PySparkException) else None
            raise ReadError(
                f"Spark could not compute the DataFrame ({condition or type(error).__name__}).",
                "See Spark's log, and check that PipeWhy is installed on every executor.",
            ) from error
        total: _State = no_rows
        for row in states:
            total = _added(total, _unpacked(row.state))
        if isinstance(total, PipeWhyError):
            raise total
        return total


def spark_table(frame: "DataFrame") -> SparkTable:
    """Wrap a Spark DataFrame, for ``Workspace.scan(tables=...)`` or to ``capture`` it directly.

    Its rows stay on the executors, which need this version of PipeWhy.
    """
    try:
        from pyspark.sql import DataFrame
    except ImportError as error:
        raise missing_extra("Reading from Spark", "spark") from error
    if not isinstance(frame, DataFrame):
        raise InvalidTypeError(
            f"This {type(frame).__name__} is not a Spark DataFrame.", "Pass a pyspark.sql.DataFrame."
        )
    if frame.isStreaming:
        raise InvalidInputError("A streaming DataFrame has no end.", "Pass the table that it writes to.")
    return SparkTable(frame)


_State = SparkCapture | PipeWhyError
"""An error travels as a result, or Spark would retry the task and then bury the message."""


def _names(columns: str | Sequence[str]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns)


def _capture(
    schema: pa.Schema, settings: CaptureSettings, sketch: bool, batches: Iterator[pa.RecordBatch]
) -> SparkCapture:
    sketcher = Sketcher() if sketch else None
    stream = TableStream(schema, [lambda: batches])
    table = fingerprint(stream, settings, on_hashed=[sketcher.add] if sketcher else [])
    return table, sketcher.result() if sketcher else None


def _capture_task(
    schema: pa.Schema, settings: CaptureSettings, sketch: bool, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    state: _State
    try:
        state = _capture(schema, settings, sketch, (_as_declared(batch, schema) for batch in batches))
    except PipeWhyError as error:
        state = error
    yield _packed(state)


def _as_declared(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """An executor labels timestamps with the session's time zone, and a strict hash covers the label."""
    columns = [column.cast(kind) for column, kind in zip(batch.columns, schema.types, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema.names) if columns else batch


def _merge_task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    total = None
    for batch in batches:
        for packed in batch.column(0):
            state = _unpacked(packed.as_py())
            total = state if total is None else _added(total, state)
    if total is not None:
        yield _packed(total)


def _added(one: _State, other: _State) -> _State:
    if isinstance(one, PipeWhyError):
        return one
    if isinstance(other, PipeWhyError):
        return other
    (table, sketch), (other_table, other_sketch) = one, other
    try:
        table = merge_tables([table, other_table])
    except InvalidInputError as error:
        return error
    # Spark has no unsigned integers, so a sketch is nothing but its cells.
    return table, Sketch(sketch.cells + other_sketch.cells) if sketch and other_sketch else None


def _packed(state: _State) -> pa.RecordBatch:
    return pa.record_batch({"state": pa.array([zlib.compress(pickle.dumps(state), 1)], pa.binary())})


def _unpacked(packed: bytes) -> _State:
    """The bytes come from the job's own tasks, whose code Spark also ships as pickles."""
    state: _State = pickle.loads(zlib.decompress(packed))
    return state
