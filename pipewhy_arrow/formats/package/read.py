"""Read a bundle or an archive, and refuse it unless all of it is sound."""

import hashlib
import os
import stat
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.formats.expansion import ipc_bytes, parquet_bytes
from pipewhy_arrow.formats.package.manifest import (
    ASK_AGAIN,
    MANIFEST_NAME,
    FileEntry,
    Manifest,
    PackageKind,
    decode_manifest,
)
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError
from pipewhy_arrow.schema.limits import PACKAGE, PACKAGE_MANIFEST
from pipewhy_arrow.schema.metadata import check_version, read_metadata
from pipewhy_arrow.schema.tables.bundles import ARCHIVE_TABLES, BUNDLE_TABLES
from pipewhy_arrow.schema.upgrade import absent_tables, is_upgradable, upgrade

TABLES_OF: Final = {PackageKind.BUNDLE: BUNDLE_TABLES, PackageKind.ARCHIVE: ARCHIVE_TABLES}


@dataclass(frozen=True, eq=False)
class Package:
    """A bundle or an archive in memory. ``tables`` are by the name of their view."""

    manifest: Manifest
    tables: Mapping[str, pa.RecordBatch]


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST_NAME
    if not folder.is_dir():
        wrong = f"{folder} is not a folder." if os.path.lexists(folder) else f"There is no folder {folder}."
        other = " For dbt, OpenLineage or PROV files, use `pipewhy lineage import`." * folder.is_file()
        raise FormatError(wrong, f"Name the folder of a bundle or an archive.{other}")
    if not os.path.lexists(path):
        raise FormatError(
            f"{folder} has no {MANIFEST_NAME}, so it is not a whole bundle or archive.",
            "Name a folder that `pipewhy export` or `pipewhy incidents archive` wrote, or copy it again.",
        )
    with _reading(path) as size:
        PACKAGE_MANIFEST.check(size, path)
        return decode_manifest(path.read_bytes(), path)


def read_package(folder: Path) -> Package:
    """Check every digest, column, buffer and code. Raises ``FormatError`` with the name of the bad file."""
    manifest = read_manifest(folder)
    if manifest.kind not in TABLES_OF:
        raise FormatError(
            f"{folder} was exported for DuckDB to read, and is not a bundle.",
            "Query it with DuckDB, or have it exported again without --format.",
        )
    specs, listed = TABLES_OF[manifest.kind], Counter(entry.table for entry in manifest.files)
    tables = absent_tables(manifest.kind, specs, listed)
    if wrong := sorted(name for name in {*listed, *specs} - set(tables) if listed[name] != (name in specs)):
        raise FormatError(
            f"{folder / MANIFEST_NAME} does not list each table once: see {wrong[0]}.", ASK_AGAIN
        )
    PACKAGE.check(sum(entry.bytes for entry in manifest.files), folder)
    used = 0
    for entry in manifest.files:
        tables[entry.table] = _table(folder, entry, specs[entry.table], used)
        used += tables[entry.table].get_total_buffer_size()
    return Package(manifest, tables)


def with_decoded(used: int, path: Path, data: pa.Buffer) -> int:
    """The memory that tables which take ``used`` bytes would take with this file's, found without it."""
    return used + (parquet_bytes(data, PACKAGE.most - used) if path.suffix == ".parquet" else ipc_bytes(data))


def checked_bytes(folder: Path, entry: FileEntry) -> bytes:
    """What is parsed must be what was hashed, so a file is read once."""
    path = folder / entry.file
    with _reading(path) as size:
        if size != entry.bytes:
            raise FormatError(f"{path} has {size:,} bytes, and should have {entry.bytes:,}.", ASK_AGAIN)
        data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != entry.sha256:
        raise FormatError(f"{path} is damaged: it does not match its digest.", ASK_AGAIN)
    return data


@contextmanager
def _reading(path: Path) -> Iterator[int]:
    """Gives the file's size."""
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode):
            raise FormatError(f"{path} is a link or a folder, and should be a file.", ASK_AGAIN)
        yield status.st_size
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror}.", ASK_AGAIN) from error


def _table(folder: Path, entry: FileEntry, spec: TableSpec, used: int) -> pa.RecordBatch:
    """``used`` is the memory that the tables before it take."""
    path, data = folder / entry.file, pa.py_buffer(checked_bytes(folder, entry))
    try:
        is_parquet = path.suffix == ".parquet"
        reader = _parquet(data) if is_parquet else pa.ipc.open_file(data)
        _check_columns(reader.schema_arrow if is_parquet else reader.schema, spec)
        PACKAGE.check(with_decoded(used, path, data), f"Once decoded, {path} with the tables before it")
        table = reader.read() if is_parquet else reader.read_all()
        table.validate(full=True)
        if (read_metadata(table.schema).kind, table.num_rows) != (spec.kind, entry.rows):
            raise FormatError(f"{path} is not the table that its manifest describes.", ASK_AGAIN)
        fields = [field for field in spec.schema if field.name in table.schema.names]
        # Parquet renames the items of a list, which `view` undoes.
        arrays = [table[field.name].combine_chunks().view(field.type) for field in fields]
        schema = pa.schema(fields, table.schema.metadata)
        batch = upgrade(pa.RecordBatch.from_arrays(arrays, schema=schema))
        spec.validate(batch)
    except InvalidInputError as error:
        raise FormatError(f"{path}: {error.message}", error.hint or ASK_AGAIN) from error
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise FormatError(f"{path} is not a sound table: {error}.", ASK_AGAIN) from error
    return batch


def _check_columns(schema: pa.Schema, spec: TableSpec) -> None:
    """No row is decoded in a type that the table does not have."""
    check_version(schema)
    if not is_upgradable(schema, spec):
        needed = ", ".join(f"{field.name} {field.type}" for field in spec.schema)
        raise InvalidInputError(f"its columns are not those of {spec.kind}: {needed}.")


def _parquet(data: pa.Buffer) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
