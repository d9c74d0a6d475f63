"""Write a bundle or an archive, never over anything else.

All files are written before any is replaced. If the move is cut short, the next write to the folder first
moves in the rest from ``.complete/``.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Final

import pyarrow as pa
from msgspec.structs import replace

from pipewhy_arrow.formats.package.manifest import (
    MANIFEST_NAME,
    FileEntry,
    Manifest,
    PackageKind,
    encode_manifest,
)
from pipewhy_arrow.formats.package.read import TABLES_OF, read_manifest, with_decoded
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError
from pipewhy_arrow.schema.limits import PACKAGE, PACKAGE_MANIFEST

_ELSEWHERE: Final = "Name a new or empty folder."
_COMPLETE: Final = ".complete"


@dataclass(frozen=True)
class Part:
    """One file to be written. ``write`` gets its path. ``memory`` is what its table takes, in bytes."""

    table: str
    file: str
    rows: int
    write: Callable[[Path], None]
    memory: int = 0


def table_parts(tables: Mapping[str, pa.RecordBatch], suffix: str) -> Iterator[Part]:
    """A file for each table. ``suffix`` is "arrow" or "parquet"."""
    write = {"arrow": _write_arrow, "parquet": _write_parquet}[suffix]
    for name, batch in tables.items():
        yield Part(name, f"{name}.{suffix}", batch.num_rows, partial(write, batch), batch.nbytes)


def replaceable(folder: Path, kind: PackageKind) -> Manifest | None:
    """The manifest that a write to ``folder`` would replace, or None if it is new or empty.

    Raises ``InvalidInputError`` if it holds something else. An export and an archive never replace
    each other. A write that was cut short while its files were moved in is finished first.
    """
    what = "an archive" if kind is PackageKind.ARCHIVE else "a bundle"
    with _writing(folder):
        _move_in(folder)
    try:
        if not os.path.lexists(folder) or all(path.name.startswith(".") for path in folder.iterdir()):
            return None
        old = read_manifest(folder)
    except (OSError, FormatError) as error:
        raise InvalidInputError(f"{folder} is not {what}, so it is left as it is.", _ELSEWHERE) from error
    if (old.kind is PackageKind.ARCHIVE) != (kind is PackageKind.ARCHIVE):
        raise InvalidInputError(f"{folder} is not {what}, so it is left as it is.", _ELSEWHERE)
    return old


def write_package(folder: Path, manifest: Manifest, parts: Iterable[Part]) -> Manifest:
    """Write the parts and then their manifest, which is returned.

    Nothing in the folder changes until every file is written. A file that the old manifest does not
    name is never replaced or deleted.
    """
    old, parts = replaceable(folder, manifest.kind), list(parts)
    ours = {entry.file for entry in old.files} if old else set()
    for part in parts:
        if part.file not in ours and os.path.lexists(folder / part.file):
            raise InvalidInputError(f"{folder / part.file} is not PipeWhy's to replace.", _ELSEWHERE)
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder))
        try:
            manifest = replace(manifest, files=tuple(_stage(staging, part) for part in parts))
            with (staging / MANIFEST_NAME).open("wb") as file:
                file.write(encode_manifest(manifest))
                file.flush()
                os.fsync(file.fileno())
            if manifest.kind in TABLES_OF:
                _require_readable(folder, staging, parts)
            staging.rename(folder / _COMPLETE)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        _move_in(folder)
    return manifest


def _require_readable(folder: Path, staging: Path, parts: Sequence[Part]) -> None:
    """A reader's limits apply now, while the folder still has what it had."""
    subject = f"{folder} is left as it is, since PipeWhy could not read it back: its new"
    size = (staging / MANIFEST_NAME).stat().st_size
    PACKAGE_MANIFEST.check(size, f"{subject} manifest", InvalidInputError)
    check = partial(PACKAGE.check, subject=f"{subject} content", error=InvalidInputError)
    check(sum((staging / part.file).stat().st_size for part in parts))
    used = 0
    for part in parts:
        with pa.memory_map(os.fsencode(staging / part.file)) as file:
            check(with_decoded(used, staging / part.file, file.read_buffer()))
        used += part.memory


def _move_in(folder: Path) -> None:
    """Put a complete set of files in place of the old one. From any point, it can be run again."""
    new = folder / _COMPLETE
    if not os.path.isdir(new) or new.is_symlink():  # noqa: PTH112 (pathlib's raises on a denied folder)
        return
    if (new / MANIFEST_NAME).exists():
        written = [entry.file for entry in read_manifest(new).files]
        old = read_manifest(folder).files if (folder / MANIFEST_NAME).exists() else ()
        # Stale files go while the old manifest still names them, so none is ever left unaccounted for.
        for file in {entry.file for entry in old} - set(written):
            (folder / file).unlink(missing_ok=True)
        for file in (*written, MANIFEST_NAME):
            if (new / file).exists():
                (new / file).replace(folder / file)
    new.rmdir()


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError(
            f"Cannot write to {folder}: {error.strerror or error}.",
            "Check the free space and the permissions, and run the command again.",
        ) from error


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
