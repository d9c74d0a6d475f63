"""Read a bundle or an archive, and refuse it unless all of it is sound."""

import hashlib
import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import pyarrow as pa

from pipewhy_arrow.formats.parcel.manifest import (
    ASK_AGAIN,
    MANIFEST_NAME,
    MAX_MANIFEST_BYTES,
    FileEntry,
    Manifest,
    ParcelKind,
    decode_manifest,
)
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.parcels import ARCHIVE_TABLES, BUNDLE_TABLES

MAX_FILE_BYTES: Final = 4 << 30
TABLES_OF: Final = {ParcelKind.BUNDLE: BUNDLE_TABLES, ParcelKind.ARCHIVE: ARCHIVE_TABLES}


@dataclass(frozen=True, eq=False)
class Parcel:
    """A bundle or an archive in memory. ``tables`` are by the name of their view."""

    manifest: Manifest
    tables: Mapping[str, pa.RecordBatch]


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_NAME
    if not folder.is_dir():
        wrong = f"{folder} is not a folder." if os.path.lexists(folder) else f"There is no folder {folder}."
        raise FormatError(wrong, "Name the folder of a bundle or an archive.")
    if not os.path.lexists(path):
        raise FormatError(
            f"{folder} has no {MANIFEST_NAME}, so it is not a whole bundle or archive.",
            "Name a folder that `pipewhy export` or `pipewhy incidents archive` wrote, or copy it again.",
        )
    return decode_manifest(_bytes(path, MAX_MANIFEST_BYTES), path)


def read_parcel(folder: Path) -> Parcel:
    """Check every digest, column, buffer and code. Raises ``FormatError`` with the name of the bad file."""
    manifest = read_manifest(folder)
    if manifest.kind not in TABLES_OF:
        raise FormatError(
            f"{folder} was exported for DuckDB to read, and is not a bundle.",
            "Query it with DuckDB, or have it exported again without --format.",
        )
    specs, listed = TABLES_OF[manifest.kind], [entry.table for entry in manifest.files]
    if sorted(listed) != sorted(specs):
        wrong = sorted(name for name in {*listed, *specs} if listed.count(name) != (name in specs))
        raise FormatError(
            f"{folder / MANIFEST_NAME} does not list each table once: see {wrong[0]}.", ASK_AGAIN
        )
    return Parcel(manifest, {e.table: _table(folder, e, specs[e.table]) for e in manifest.files})


def checked_bytes(folder: Path, entry: FileEntry) -> bytes:
    """What is parsed must be what was hashed, so a file is read once."""
    path = folder / entry.file
    data = _bytes(path, MAX_FILE_BYTES)
    if len(data) != entry.bytes:
        raise FormatError(f"{path} has {len(data):,} bytes, and should have {entry.bytes:,}.", ASK_AGAIN)
    if hashlib.sha256(data).hexdigest() != entry.sha256:
        raise FormatError(f"{path} is damaged: it does not match its digest.", ASK_AGAIN)
    return data


def _bytes(path: Path, limit: int) -> bytes:
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            raise FormatError(f"{path} is a link or a folder, and should be a file.", ASK_AGAIN)
        if status.st_size > limit:
            raise FormatError(f"{path} is larger than the limit of {limit >> 20:,} MB.", "Export less of it.")
        return path.read_bytes()
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror}.", ASK_AGAIN) from error


def _table(folder: Path, entry: FileEntry, spec: TableSpec) -> pa.RecordBatch:
    path, data = folder / entry.file, pa.py_buffer(checked_bytes(folder, entry))
    try:
        table = _parquet(data) if path.suffix == ".parquet" else pa.ipc.open_file(data).read_all()
        table.validate(full=True)
        batch = pa.RecordBatch.from_arrays([c.combine_chunks() for c in table.columns], schema=table.schema)
        kind = read_metadata(batch.schema).kind
        spec.validate(batch)
    except InvalidInputError as error:
        raise FormatError(f"{path}: {error.message}", error.hint or ASK_AGAIN) from error
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise FormatError(f"{path} is not a sound table: {error}.", ASK_AGAIN) from error
    if (kind, batch.num_rows) != (spec.kind, entry.rows):
        raise FormatError(f"{path} is not the table that its manifest describes.", ASK_AGAIN)
    # Parquet renames the items of a list, and another writer may order the columns as it likes.
    columns = [batch[field.name].view(field.type) for field in spec.schema]
    return pa.RecordBatch.from_arrays(columns, schema=spec.schema.with_metadata(batch.schema.metadata))


def _parquet(data: pa.Buffer) -> pa.Table:
    import pyarrow.parquet as pq

    return pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
