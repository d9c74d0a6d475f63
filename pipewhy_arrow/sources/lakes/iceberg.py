"""Iceberg tables, through pyiceberg: those of a catalog, or one by its folder or metadata file.

In a folder, two metadata files with the highest number are refused. A namespace that may not be listed is
the unread dataset ``CATALOG.NAMESPACE.*``, and the tables that earlier scans found in it are unread, not
gone.
"""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Final, TypeVar

import pyarrow as pa

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.schema.errors import ReadError, missing_extra
from pipewhy_arrow.sources.dataset import SourceDataset, SourceOptions, is_wanted
from pipewhy_arrow.sources.lakes.folders import is_iceberg_metadata, reading, unreadable

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog
    from pyiceberg.io import FileIO
    from pyiceberg.table import FileScanTask
    from pyiceberg.table.metadata import TableMetadata


_T = TypeVar("_T")
_Identifier = tuple[str, ...]
_NUMBERED: Final = re.compile(r"v?(\d+)[-.]")
_NO_SNAPSHOT: Final = "empty"


@contextmanager
def open_catalog(uri: str, options: SourceOptions) -> Iterator[list[SourceDataset]]:
    """Every table of ``iceberg://NAME``, as ``NAME.namespace.table``. Excluded ones are not loaded.

    Raises ``ReadError`` if the catalog cannot be listed. A namespace that cannot be fails only itself.
    """
    _require_extra()
    from pyiceberg.catalog import load_catalog

    name = uri.partition("://")[2]
    with reading("the Iceberg catalog", options):
        # Left to itself, a SQL catalog creates its tables in whichever database it is pointed at.
        load = partial(
            load_catalog, name.strip("/") or None, **_properties(options), init_catalog_tables="false"
        )
        catalog = _ask(options, load)
        found = list(_tables(catalog, _ask(options, catalog.list_namespaces), options))
    if not found:
        raise ReadError(
            "The Iceberg catalog has no tables.", "Check that the uri has the name that its writers use."
        )
    datasets = [each for each in found if isinstance(each, SourceDataset)]
    for identifier in (each for each in found if isinstance(each, tuple)):
        full_name = ".".join([catalog.name, *identifier])
        dataset = unreadable(full_name, "iceberg", ReadError(f"{full_name} is left out of its source."))
        if is_wanted(full_name, options.include, options.exclude):
            try:
                with reading(f"the Iceberg table {full_name}", options):
                    table = _ask(options, partial(catalog.load_table, identifier))
                dataset = _dataset(full_name, table.metadata, table.io, options, None)
                if re.match("s3[an]?://", table.metadata.location):
                    dataset = replace(dataset, urls=(table.metadata.location,))
            except ReadError as error:
                dataset = unreadable(full_name, "iceberg", error)
        datasets.append(dataset)
    yield datasets


def iceberg_dataset(uri: str, name: str, options: SourceOptions) -> SourceDataset:
    """The table whose folder or metadata file is at an absolute path or ``s3://`` URL."""
    _require_extra()
    from pyiceberg.io.pyarrow import PyArrowFileIO
    from pyiceberg.serializers import FromInputFile

    is_file = is_iceberg_metadata(uri)
    location = None if "://" in uri else Path(uri).parent.parent if is_file else Path(uri)
    try:
        with reading(f"the Iceberg table {name}", options):
            # Not StaticTable, which lets the file's own properties choose an endpoint and code to import.
            io = PyArrowFileIO(_properties(options))
            file = uri if is_file else _current_metadata(f"{uri.rstrip('/')}/metadata", name, options)
            metadata = FromInputFile.table_metadata(io.new_input(file))
    except ReadError as error:
        return unreadable(name, "iceberg", error, location)
    return _dataset(name, metadata, io, options, location)


def _require_extra() -> None:
    if find_spec("pyiceberg") is None:
        raise missing_extra("Reading an Iceberg table", "iceberg")


def _properties(options: SourceOptions) -> dict[str, str]:
    properties = dict.fromkeys(("s3.connect-timeout", "s3.request-timeout"), str(options.timeout))
    if endpoint := options.s3_endpoint:
        # Without a region, pyiceberg asks Amazon for the bucket's, wherever the endpoint is.
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
        properties |= {"s3.endpoint": endpoint, "s3.region": region}
    return properties | dict(options.options)


def _ask(options: SourceOptions, request: Callable[[], _T]) -> _T:
    """pyiceberg may wait for ever, so each request runs on a thread that can be left behind."""
    answer: Future[_T] = Future()

    def run() -> None:
        try:
            answer.set_result(request())
        except Exception as error:  # The caller raises it.
            answer.set_exception(error)

    threading.Thread(target=run, name="pipewhy-iceberg", daemon=True).start()
    if not wait([answer], min(options.timeout, threading.TIMEOUT_MAX)).done:
        raise ReadError(
            f"The Iceberg catalog gave no answer within {options.timeout:g} s.",
            "Check the catalog, or raise the source's timeout.",
        )
    return answer.result()


def _tables(
    catalog: "Catalog", namespaces: Sequence[_Identifier], options: SourceOptions
) -> Iterator[_Identifier | SourceDataset]:
    """The tables in and below these namespaces, and a stand-in for each namespace that is refused."""
    for namespace in namespaces:
        name, answers, refusal = ".".join([catalog.name, *namespace]), [], None
        # A user may be allowed to list one of the two and not the other.
        for request in (catalog.list_tables, catalog.list_namespaces):
            answer = _ask(options, partial(_listed, partial(request, namespace), name, options))
            refusal = answer if isinstance(answer, ReadError) else refusal
            answers.append([] if isinstance(answer, ReadError) else answer)
        tables, below = answers
        yield from tables
        yield from _tables(catalog, [each for each in below if len(each) > len(namespace)], options)
        if refusal:
            yield replace(unreadable(f"{name}.*", "iceberg", refusal), unlisted=str(refusal))


def _listed(
    request: Callable[[], list[_Identifier]], name: str, options: SourceOptions
) -> list[_Identifier] | ReadError:
    """A refusal is returned and not raised, to tell it from a silence, which fails the whole catalog."""
    try:
        with reading(f"the Iceberg namespace {name}", options):
            return request()
    except ReadError as error:
        return ReadError(error.message, f'Let this user list it, or add "{name}.*" to the source\'s exclude.')


def _current_metadata(folder: str, name: str, options: SourceOptions) -> str:
    """The file with the highest number, provided that one table wrote them all in turn."""
    from pyarrow.fs import FileSelector
    from pyiceberg.io.pyarrow import PyArrowFileIO

    scheme, host, path = PyArrowFileIO.parse_location(folder)
    files = PyArrowFileIO(_properties(options)).fs_by_scheme(scheme, host).get_file_info(FileSelector(path))
    names = [file.base_name for file in files if is_iceberg_metadata(file.base_name)]
    numbers = {each: int(match[1]) for each in names if (match := _NUMBERED.match(each))}
    if not names or len(set(numbers.values())) < len(names):
        raise ReadError(
            f"The folder of the Iceberg table {name} does not show which metadata file is current.",
            "Read it through its catalog, or give that file as the uri.",
        )
    return f"{folder}/{max(numbers, key=numbers.__getitem__)}"


def _dataset(
    name: str, metadata: "TableMetadata", io: "FileIO", options: SourceOptions, location: Path | None
) -> SourceDataset:
    schema, snapshot = metadata.schema(), metadata.current_snapshot()
    # A rename or a new column makes no snapshot, so the schema is part of the version.
    stamp = [str(metadata.table_uuid), schema.model_dump_json(), snapshot and snapshot.manifest_list]
    digest = hashlib.sha256(ascii(stamp).encode()).hexdigest()[:32]
    version = f"{snapshot.snapshot_id if snapshot else _NO_SNAPSHOT}#{schema.schema_id}#{digest}"
    open_version = partial(_stream, metadata, io, f"the Iceberg table {name}", options)
    return SourceDataset(
        name,
        "iceberg",
        partial(open_version, version),
        location=location,
        keys=_keys(metadata),
        version=version,
        master_id=str(metadata.table_uuid),
        field_ids={field.name: str(field.field_id) for field in schema.fields},
        open_version=open_version,
    )


def _keys(metadata: "TableMetadata") -> tuple[tuple[str, ...], ...]:
    schema = metadata.schema()
    key = tuple(field.name for field in schema.fields if field.field_id in schema.identifier_field_ids)
    return (key,) if key and len(key) == len(schema.identifier_field_ids) else ()


def _stream(
    metadata: "TableMetadata", io: "FileIO", what: str, options: SourceOptions, version: str
) -> TableStream:
    from pyiceberg.expressions import AlwaysTrue
    from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
    from pyiceberg.table import DataScan

    def read(task: "FileScanTask") -> Iterator[pa.RecordBatch]:
        # One file at a time, because the library holds all that it is asked for in memory.
        with reading(what, options):
            for batch in ArrowScan(pinned, io, pinned.schema(), AlwaysTrue()).to_record_batches([task]):
                yield batch.cast(schema)

    with reading(what, options):
        snapshot_id, schema_id, _ = version.split("#")
        pinned = metadata.model_copy(update={"current_schema_id": int(schema_id)})
        schema = schema_to_pyarrow(pinned.schema(), include_field_ids=False)
        tasks = []
        if snapshot_id != _NO_SNAPSHOT:
            if metadata.snapshot_by_id(int(snapshot_id)) is None:
                raise ReadError(f"Cannot read {what}: its snapshot {snapshot_id} has expired.")
            tasks = list(DataScan(pinned, io, snapshot_id=int(snapshot_id)).plan_files())
    tasks.sort(key=lambda task: task.file.file_path)
    rows = sum(task.file.record_count for task in tasks)
    return TableStream(schema, [partial(read, task) for task in tasks], rows)
