"""Write a bundle or an archive, never over anything else."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Final

import pyarrow as pa
from msgspec.structs import replace

from pipewhy_arrow.formats.parcel.manifest import (
    MANIFEST_NAME,
    FileEntry,
    Manifest,
    ParcelKind,
    encode_manifest,
)
from pipewhy_arrow.formats.parcel.read import read_manifest
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError

_ELSEWHERE: Final = "Name a new or empty folder."


@dataclass(frozen=True)
class Part:
    """One file to be written. ``write`` gets its path."""

    table: str
    file: str
    rows: int
    write: Callable[[Path], None]


def table_parts(tables: Mapping[str, pa.RecordBatch], suffix: str) -> Iterator[Part]:
    """A file for each table. ``suffix`` is "arrow" or "parquet"."""
    write = {"arrow": _write_arrow, "parquet": _write_parquet}[suffix]
    for name, batch in tables.items():
        yield Part(name, f"{name}.{suffix}", batch.num_rows, partial(write, batch))


def replaceable(folder: Path, kind: ParcelKind) -> Manifest | None:
    """The manifest that a write to ``folder`` would replace, or None if it is new or empty.

    Raises ``InvalidInputError`` if it holds something else. An export and an archive never replace
    each other.
    """
    what = "an archive" if kind is ParcelKind.ARCHIVE else "a bundle"
    try:
        if not os.path.lexists(folder) or all(path.name.startswith(".") for path in folder.iterdir()):
            return None
        old = read_manifest(folder)
    except (OSError, FormatError) as error:
        raise InvalidInputError(f"{folder} is not {what}, so it is left as it is.", _ELSEWHERE) from error
    if (old.kind is ParcelKind.ARCHIVE) != (kind is ParcelKind.ARCHIVE):
        raise InvalidInputError(f"{folder} is not {what}, so it is left as it is.", _ELSEWHERE)
    return old


def write_parcel(folder: Path, manifest: Manifest, parts: Iterable[Part]) -> Manifest:
    """Write the parts and then their manifest, which is returned.

    Nothing in the folder changes until every file is written. A file that the old manifest does not
    name is never replaced or deleted.
    """
    old, parts = replaceable(folder, manifest.kind), list(parts)
    ours = {entry.file for entry in old.files} if old else set()
    for part in parts:
        if part.file not in ours and os.path.lexists(folder / part.file):
            raise InvalidInputError(f"{folder / part.file} is not PipeWhy's to replace.", _ELSEWHERE)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
            staging = Path(name)
            manifest = replace(manifest, files=tuple(_stage(staging, part) for part in parts))
            (staging / MANIFEST_NAME).write_bytes(encode_manifest(manifest))
            written = [*(entry.file for entry in manifest.files), MANIFEST_NAME]
            # Stale files go while the old manifest still names them, so none is ever left unaccounted for.
            for file in ours - set(written):
                (folder / file).unlink(missing_ok=True)
            for file in written:
                (staging / file).replace(folder / file)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot write to {folder}: {error.strerror or error}.",
            "Check the free space and the permissions.",
        ) from error
    return manifest


def _stage(staging: Path, part: Part) -> FileEntry:
    path = staging / part.file
    part.write(path)
    with path.open("r+b") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        os.fsync(file.fileno())
    return FileEntry(part.table, part.file, digest, path.stat().st_size, part.rows)


def _write_arrow(batch: pa.RecordBatch, path: Path) -> None:
    with path.open("wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)


def _write_parquet(batch: pa.RecordBatch, path: Path) -> None:
    import pyarrow.parquet as pq

    with path.open("wb") as file:
        pq.write_table(pa.Table.from_batches([batch]), file, compression="zstd", write_page_checksum=True)
