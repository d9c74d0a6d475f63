"""Immutable Arrow files, each named by the SHA-256 of its bytes."""

import errno
import hashlib
import os
import secrets
import threading
import zlib
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, Final, TypeVar, cast

import pyarrow as pa

from pipewhy_arrow.schema.errors import DamageError, StoreError
from pipewhy_arrow.schema.metadata import check_version
from pipewhy_arrow.schema.upgrade import upgrade
from pipewhy_arrow.store.permissions import inherit

RESTORE: Final = "Restore the store's folder from a copy, or move it away to start a new history."
CHECK_DISK: Final = "Check the free space and the folder's permissions."
NOT_RECORDED: Final = "Nothing was recorded."

_Answer = TypeVar("_Answer")

_DIGEST_GLOB: Final = "?" * 64
_SYNC_THREADS: Final = 16
_BUFFER_BYTES: Final = 2**16
_THREAD_BYTES: Final = 2**17
"""Up to this size, handing each buffer to another thread costs more than its compression."""


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Report a full disk or a missing permission as a ``StoreError``."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Cannot write to the store {folder}: {os.strerror(error.errno) if error.errno else error}.",
            f"{CHECK_DISK} {NOT_RECORDED}",
        ) from error


class Files:
    """The committed files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._known: dict[tuple[str, str], Any] = {}
        self._locks: dict[tuple[str, str], threading.Lock] = {}

    def path(self, digest: str) -> Path:
        return self.folder / f"{digest}.arrow"

    def read(self, digest: str) -> pa.Table:
        """Read a whole file. Raises ``DamageError`` if it is missing or its bytes have changed."""
        try:
            data = self.path(digest).read_bytes()
        except OSError as error:
            raise self._unreadable(digest, error) from error
        if hashlib.sha256(data).hexdigest() != digest:
            raise self._damaged(digest)
        options = pa.ipc.IpcReadOptions(use_threads=len(data) > _THREAD_BYTES)
        table = pa.ipc.open_file(pa.py_buffer(data), options=options).read_all()
        check_version(table.schema)
        return table

    def check(self, digest: str) -> None:
        """Raise ``DamageError`` if a file's bytes have changed. It need not fit in memory."""
        try:
            with self.path(digest).open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise self._unreadable(digest, error) from error
        if found != digest:
            raise self._damaged(digest)

    def check_once(self, digest: str) -> None:
        """The same for a file that many scans share."""
        self.once("check", digest, lambda: self.check(digest))

    def once(self, question: str, digest: str, answer: Callable[[], _Answer]) -> _Answer:
        """Work something out about a file, once for all threads. Each command has its own ``Files``."""
        key = question, digest
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = answer()
            return cast(_Answer, self._known[key])

    def _unreadable(self, digest: str, error: OSError) -> DamageError:
        return DamageError(f"Cannot read the stored file {self.path(digest)}: {error.strerror}.")

    def _damaged(self, digest: str) -> DamageError:
        return DamageError(f"The stored file {self.path(digest)} is damaged: it does not match its digest.")

    def read_batch(self, digest: str) -> pa.RecordBatch:
        """Read a file that ``Staging.put`` wrote, with today's columns if an earlier release did."""
        table = self.read(digest)
        arrays = [column.combine_chunks() for column in table.columns]
        return upgrade(pa.RecordBatch.from_arrays(arrays, schema=table.schema))


class Staging:
    """Files that are written but not yet part of the store."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.published: set[str] = set()
        self._synced: set[str] = set()

    def open(self, schema: pa.Schema, compression: str = "zstd") -> "StagedFile":
        with writing(self.folder.parent):
            return StagedFile(self.folder / secrets.token_hex(16), schema, compression)

    def put(self, batch: pa.RecordBatch) -> str:
        """Stage one batch, and return its digest."""
        sink = pa.BufferOutputStream()
        threaded = batch.get_total_buffer_size() > _THREAD_BYTES
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=threaded)
        with pa.ipc.new_file(sink, batch.schema, options=options) as file:
            file.write_batch(batch)
        data = sink.getvalue()
        digest = hashlib.sha256(data).hexdigest()
        with writing(self.folder.parent):
            (self.folder / digest).write_bytes(data)
        self._synced.discard(digest)
        return digest

    def sync_finished(self) -> None:
        """Sync what is staged so far. A file system commits many files together if they are asked at once."""
        paths = [path for path in self.folder.glob(_DIGEST_GLOB) if path.name not in self._synced]
        with ThreadPoolExecutor(_SYNC_THREADS) as pool:
            list(pool.map(sync, paths) if len(paths) > _SYNC_THREADS else map(sync, paths))
        self._synced |= {path.name for path in paths}

    def publish(self, digest: str, files: Files) -> int:
        """Sync a staged file and move it among the committed ones. Returns its size."""
        staged, final = self.folder / digest, files.path(digest)
        if staged.exists():
            inherit(staged, files.folder.parent)
            if digest not in self._synced:
                sync(staged)
            self._synced.discard(digest)
            self.published.add(digest)
            try:
                staged.replace(final)
            except PermissionError:
                # Windows cannot replace a file that is open, and a sound one need not be.
                if not final.exists():
                    raise
                files.check(digest)
        return final.stat().st_size


class StagedFile:
    """An Arrow IPC file that is being written."""

    def __init__(self, path: Path, schema: pa.Schema, compression: str) -> None:
        self.path = path
        self.schema = schema
        # Arrow writes each buffer and its padding by itself.
        self._sink = pa.BufferedOutputStream(pa.OSFile(os.fsencode(path), "wb"), _BUFFER_BYTES)
        self._writer = pa.ipc.new_file(
            self._sink, schema, options=pa.ipc.IpcWriteOptions(compression=compression)
        )

    def write(self, batch: pa.RecordBatch) -> None:
        with writing(self.path.parents[1]):
            self._writer.write_batch(batch)

    def finish(self) -> str:
        """Close the file, and return its digest."""
        with writing(self.path.parents[1]):
            self._writer.close()
            self._sink.close()
            with self.path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
            if self.path.with_name(digest).exists():
                # That copy may be synced already.
                self.path.unlink()
            else:
                self.path.replace(self.path.with_name(digest))
        return digest

    def discard(self) -> None:
        with writing(self.path.parents[1]):
            self._sink.close()
            self.path.unlink()


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of files, is on the disk."""
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a folder.
        if not is_folder or error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def checksum(*values: object) -> int:
    """Of the values of a catalog row, since SQLite does not notice a changed one."""
    crc = 0
    for value in values:
        crc = zlib.crc32(value if isinstance(value, bytes) else f"{value!a},".encode(), crc)
    return crc


def is_sound(files: Files, digest: str, *, once: bool = False) -> bool:
    try:
        files.check_once(digest) if once else files.check(digest)
    except (StoreError, OSError):
        return False
    return True


class SoundContents(Container[str]):
    """The keys of retained rows and sketches. One with a damaged file is not in it, so a scan keeps it anew.

    A file is checked once, and only if its key is asked for. ``firsts`` has the first two files of each
    key. A long history lists many more, so ``list_files`` is asked for those when they are wanted.
    """

    def __init__(
        self, files: Files, firsts: Iterable[tuple[str, str]], list_files: Callable[[str], list[str]]
    ) -> None:
        self._is_sound, self._list_files = cache(partial(is_sound, files, once=True)), cache(list_files)
        self._firsts: dict[object, list[str]] = {}
        for key, digest in firsts:
            self._firsts.setdefault(key, []).append(digest)

    def listed(self, key: str | None) -> list[str]:
        """The files of a key, sound or not."""
        firsts = self._firsts.get(key, [])
        return self._list_files(key) if key and firsts[1:] else firsts

    def __contains__(self, key: object) -> bool:
        listed = self.listed(key) if isinstance(key, str) else []
        return bool(listed) and all(map(self._is_sound, listed))
