"""The ``.pipewhy`` folder of a workspace.

- ``catalog.sqlite`` has the format version, the workspace's UUID, and which files make up everything else.
- ``files/DIGEST.arrow`` are compressed with zstd, or with LZ4 for the rows of a large table.
- ``in-use.lock`` is empty. Its lock tells ``gc`` that a command is running.
- ``reserve`` holds from 256 kB to 16 MB of space, for ``gc`` to use on a full disk.
- ``staging-*/`` has what a running command has written and not yet committed.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Final

import pyarrow as pa

from pipewhy_arrow.schema.errors import DamageError, StoreError
from pipewhy_arrow.store.artifacts import ROWS, kind_of
from pipewhy_arrow.store.catalog import UNSYNCED, copied, reporting, transaction
from pipewhy_arrow.store.files import CHECK_DISK, NOT_RECORDED, Files, Staging, sync, writing
from pipewhy_arrow.store.leases import exclusive, lease, shared
from pipewhy_arrow.store.permissions import PRIVATE, inherit, tighten
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.row_files import StoredRows
from pipewhy_arrow.store.writer import Writer

STORE_NAME: Final = ".pipewhy"
STAGING_PREFIX: Final = "staging-"

_AFTER_USE: Final[ContextVar[list[Callable[[], None]] | None]] = ContextVar("after_use", default=None)
"""What has to wait for the end of this thread's ``in_use``, whichever ``Store`` object began it."""

_COPY: Final[ContextVar[tuple[Path, Path] | None]] = ContextVar("copy", default=None)
"""During a ``writable_copy``, the workspace's root and the folder that stands in for its store."""


class Store:
    """A catalog and the files that it names. It holds no absolute path, so it can be moved."""

    def __init__(self, root: Path) -> None:
        copy = _COPY.get()
        self.is_copy = copy is not None and copy[0] == root
        self.folder = copy[1] if copy and self.is_copy else root / STORE_NAME
        self.files = Files(self.folder / "files")
        self.catalog_path = self.folder / "catalog.sqlite"
        self._use_lock = self.folder / "in-use.lock"

    @contextmanager
    def read(self) -> Iterator[Reader]:
        """A consistent view. Keep it short, since a commit waits for it. No store reads as empty."""
        with transaction(self._catalog_to_read(), write=False) as catalog:
            yield Reader(catalog, self.files)

    @contextmanager
    def read_at_length(self) -> Iterator[Reader]:
        """The same at the cost of a copy of the catalog, for work that no writer should wait for."""
        with self.in_use(), copied(self._catalog_to_read()) as catalog:
            yield Reader(catalog, self.files)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """No file is deleted during this block, so all that any view named can still be read.

        Writers go on. What this command's own writes release is deleted as the block ends.
        """
        if _AFTER_USE.get() is not None:
            with shared(self._use_lock):
                yield
            return
        after: list[Callable[[], None]] = []
        token = _AFTER_USE.set(after)
        try:
            with shared(self._use_lock):
                yield
        except KeyboardInterrupt:
            after.clear()
            raise
        finally:
            _AFTER_USE.reset(token)
            for step in after:
                step()

    @contextmanager
    def alone(self, seconds: float = 0) -> Iterator[bool]:
        """Yields whether all ``in_use`` ended within that time. If so, none can start until the end."""
        if _AFTER_USE.get() is not None:
            # This thread would be waiting for itself.
            seconds = 0
        with ExitStack() as stack:
            with reporting(self._use_lock, write=True):
                is_alone = stack.enter_context(exclusive(self._use_lock, seconds))
            yield is_alone

    @contextmanager
    def staging(self) -> Iterator[Staging]:
        """A place for files that a write may commit. What it leaves there is deleted."""
        if self.is_read_only():
            raise StoreError(
                f"Cannot write to the store {self.folder}: it is read-only.",
                f"Check its permissions. `pipewhy why --no-record` works without writing. {NOT_RECORDED}",
            )
        with writing(self.folder):
            if not self.files.folder.exists():
                self._create()
            tighten(self.folder)
            folder = Path(tempfile.mkdtemp(prefix=STAGING_PREFIX, dir=self.folder))
            inherit(folder, self.folder)
        try:
            with lease(folder):
                yield Staging(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @contextmanager
    def write(self, staging: Staging) -> Iterator[Writer]:
        """Take the write lock. Files are on the disk before the catalog commits their names."""
        with writing(self.folder):
            # A write would make a new catalog, to which every stored file is garbage.
            self._require_catalog()
            staging.sync_finished()
        try:
            with writing(self.folder), transaction(self.catalog_path, write=True) as catalog:
                writer = Writer(catalog, self.files, staging)
                yield writer
                sync(self.files.folder)
        except StoreError:
            # On a full disk, the files of the failed write would keep it full.
            self._release(staging, staging.published)
            raise
        self._release(staging, writer.released)

    @contextmanager
    def edit(self) -> Iterator[Writer]:
        """``write``, for a command that stages nothing before it takes the lock."""
        with self.staging() as staging, self.write(staging) as writer:
            yield writer

    def rows(self, content_key: str) -> pa.Table | None:
        """The rows of a content or the table of another artifact, or None if it was not kept."""
        with self.read() as reader:
            digests = reader.retained_files(content_key)
        if digests and kind_of(content_key) is ROWS:
            return StoredRows.open(self.files, digests).table()
        parts = [self.files.read(digest) for digest in digests]
        return pa.concat_tables(parts, promote_options="permissive") if parts else None

    def is_read_only(self) -> bool:
        """Whether there is a store that this process may read, but not write."""
        parts = (self.folder, self.catalog_path, self.files.folder)
        return os.access(self.catalog_path, os.R_OK) and any(
            os.access(path, os.F_OK) and not os.access(path, os.W_OK) for path in parts
        )

    def _release(self, staging: Staging, digests: set[str]) -> None:
        """Delete those of these files that nothing refers to. What this leaves only takes space."""
        if not digests:
            return
        if (after := _AFTER_USE.get()) is not None:
            after.append(partial(self._release, staging, digests))
            return
        with suppress(StoreError, OSError), transaction(self.catalog_path, write=True) as catalog:
            # A command that starts after this look sees the catalog without them.
            with self.alone() as is_alone:
                pass
            if is_alone:
                Writer(catalog, self.files, staging).delete_unused(digests)

    def _create(self) -> None:
        """The folder of files comes last, so that with no catalog beside it, it is a sign of damage."""
        with suppress(FileExistsError):
            self.folder.mkdir(PRIVATE)
            # The umask may have taken rights away, and the folder above may have passed on its setgid bit.
            with suppress(PermissionError):
                self.folder.chmod(PRIVATE)
        tighten(self.folder)
        (self.folder / ".gitignore").write_bytes(b"*\n")
        sync(self.folder / ".gitignore")
        sync(self.folder.parent)
        try:
            with transaction(self.catalog_path, write=True):
                pass
        except StoreError as error:
            # An empty catalog is no record of the command's work, even if it was committed.
            if error.hint == UNSYNCED:
                raise StoreError(error.message, f"{CHECK_DISK} {NOT_RECORDED}") from error
            raise
        with self.alone():  # This makes the lock's file, which a reader may have no right to.
            self.files.folder.mkdir(exist_ok=True)
        for path in (self.folder / ".gitignore", self.catalog_path, self._use_lock, self.files.folder):
            inherit(path, self.folder)
        sync(self.folder)

    def _require_catalog(self) -> None:
        if os.path.isdir(self.folder) and not os.access(self.folder, os.X_OK):  # noqa: PTH112
            raise StoreError(
                f"The store {self.folder} is private to its owner.",
                "Run the command as that user, or ask them to share the store with your group.",
            )
        if self.files.folder.exists() and not (
            self.catalog_path.exists() and self.catalog_path.stat().st_size
        ):
            raise DamageError(f"The store {self.folder} has lost its catalog.")

    def _catalog_to_read(self) -> Path:
        self._require_catalog()
        return self.catalog_path if self.catalog_path.exists() else Path(":memory:")


@contextmanager
def writable_copy(root: Path) -> Iterator[None]:
    """For a command that can do without what it writes, such as a stored result.

    If the store cannot be written, each ``Store(root)`` in the block is a private copy, which is then
    deleted. Only the catalog is copied. The files never change, so they are linked.
    """
    store = Store(root)
    if not store.is_read_only():
        yield
        return
    with store.in_use(), tempfile.TemporaryDirectory(prefix="pipewhy-") as temporary:
        folder = Path(temporary)
        with writing(folder), copied(store.catalog_path) as catalog:
            with closing(sqlite3.connect(folder / store.catalog_path.name)) as copy:
                catalog.backup(copy)
            (links := folder / store.files.folder.name).mkdir()
            for path in store.files.folder.absolute().glob("*.arrow"):
                (links / path.name).symlink_to(path)
        token, waiting = _COPY.set((root, folder)), _AFTER_USE.set([])
        try:
            yield
        finally:
            _AFTER_USE.reset(waiting)
            _COPY.reset(token)
