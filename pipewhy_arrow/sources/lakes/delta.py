"""Delta Lake tables, through delta-rs."""

import hashlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Final
from urllib.parse import unquote

import pyarrow as pa

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.schema.errors import ReadError, missing_extra
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions
from pipewhy_arrow.sources.lakes.folders import reading, unreadable

if TYPE_CHECKING:
    from deltalake import DeltaTable

_FIELD_ID: Final = "delta.columnMapping.id"


def delta_dataset(uri: str, name: str, options: SourceOptions) -> SourceDataset:
    """The table at an absolute path or ``s3://`` URL, pinned at its current version."""
    location, what = None if "://" in uri else Path(uri), f"the Delta table {name}"
    load = partial(_load, location.as_uri() if location else uri, options)
    try:
        if location and unquote(uri) != uri:
            raise ReadError(
                f"Cannot read {what}: delta-rs would decode the % in its path, and look in another folder.",
                "Rename the folder.",
            )
        with reading(what, options):
            table = load(None)
            table_id, schema = table.metadata().id, table.schema()
            # A copied table keeps its ID, and may reach the same number by other commits.
            commit = [(info.get("timestamp"), info.get("txnId")) for info in table.history(1)]
            stamp = [table_id, schema.to_json(), sorted(table.file_uris()), commit]
    except ReadError as error:
        return unreadable(name, "delta", error, location)

    def open_version(version: str) -> TableStream:
        with reading(what, options):
            return _stream(load(int(version.partition("#")[0])), what, options)

    return SourceDataset(
        name,
        "delta",
        partial(_stream, table, what, options),
        location=location,
        version=f"{table.version()}#{hashlib.sha256(ascii(stamp).encode()).hexdigest()[:32]}",
        master_id=table_id,
        field_ids={f.name: str(f.metadata[_FIELD_ID]) for f in schema.fields if _FIELD_ID in f.metadata},
        open_version=open_version,
    )


def _load(uri: str, options: SourceOptions, version: int | None) -> "DeltaTable":
    try:
        from deltalake import DeltaTable
    except ImportError:
        raise missing_extra("Reading a Delta table", "delta") from None
    return DeltaTable(uri, version, _storage(options) if uri.lower().startswith("s3://") else None)


def _storage(options: SourceOptions) -> dict[str, str]:
    wait = f"{round(options.timeout * 1000)}ms"
    storage = {"connect_timeout": wait, "timeout": wait, "retry_timeout": wait, "max_retries": "2"}
    if endpoint := options.s3_endpoint:
        storage["aws_endpoint_url"] = endpoint if "://" in endpoint else f"https://{endpoint}"
        storage["aws_allow_http"] = str(endpoint.startswith("http://")).lower()
    return storage | dict(options.options)


def _stream(table: "DeltaTable", what: str, options: SourceOptions) -> TableStream:
    def read() -> Iterator[pa.RecordBatch]:
        # Of the library's readers, only ``scan`` applies deletion vectors and column mapping.
        with reading(what, options), pa.RecordBatchReader.from_stream(table.scan()) as batches:
            for batch in batches:
                yield batch.cast(schema)

    with reading(what, options):
        schema = pa.schema(field.remove_metadata() for field in pa.schema(table.schema().to_arrow()))
        partition_columns = tuple(table.metadata().partition_columns)
        counts = pa.table(table.get_add_actions())["num_records"].drop_null()
    return TableStream(schema, [read], int(counts.to_numpy().sum()), partition_columns)
