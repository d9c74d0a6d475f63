"""The SQLite catalog, which alone says what the store holds.

It has a rollback journal. A write-ahead log would let a commit pass a reader, but it cannot be read
on a read-only disk, or shared over a network.
"""

import logging
import math
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

from pipewhy_arrow.schema.errors import DamageError, StoreError
from pipewhy_arrow.store.files import CHECK_DISK, NOT_RECORDED
from pipewhy_arrow.store.layout import migrate, migration, stored_format

UNSYNCED: Final = "The change was recorded, but a power cut could still undo it. Check the disk."
_DAMAGE: Final = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)

_SLICE_SECONDS: Final = 0.1
"""SQLite's own wait does not see Ctrl-C, so it is kept short and repeated."""

NOTICE_SECONDS: Final = 2.0

_LOG: Final = logging.getLogger("pipewhy")


@contextmanager
def transaction(path: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
    """A consistent view of the catalog or, with ``write``, the only right to change it.

    It waits its turn. A write commits if its block ends normally, and creates or migrates the catalog
    first. A read of an older format sees a migrated copy, and leaves the file as it is.

    Raises ``StoreError`` if the catalog is damaged, too new or cannot be written.
    """
    with reporting(path, write=write), closing(connect(path)) as catalog:
        if write:
            _prepare_to_write(catalog)
            in_turn(catalog, "BEGIN IMMEDIATE")
        else:
            begin_reading(catalog)
        version = stored_format(catalog, path)
        if write:
            migrate(catalog, version)
            if version == 0:
                catalog.execute("INSERT INTO workspace VALUES (?)", [str(uuid.uuid4())])
        elif migration(version):
            # This includes the empty catalog that a first scan leaves if it is cut short.
            with closing(_migrated_copy(catalog, path)) as copy:
                yield copy
            return
        try:
            yield catalog
        except sqlite3.IntegrityError as error:
            # It is a bug, unless the catalog was unsound already.
            broken = catalog.execute("PRAGMA foreign_key_check").fetchone()
            if broken or catalog.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise DamageError(f"The catalog {path} is damaged: {error}.") from error
            raise
        in_turn(catalog, "COMMIT")


@contextmanager
def copied(path: Path) -> Iterator[sqlite3.Connection]:
    """The catalog as it is now, in memory, where no writer has to wait for it."""
    with reporting(path):
        with closing(connect(path)) as catalog:
            begin_reading(catalog)
            copy = _migrated_copy(catalog, path)
        with closing(copy):
            yield copy


def _migrated_copy(catalog: sqlite3.Connection, path: Path) -> sqlite3.Connection:
    version = stored_format(catalog, path)
    copy = sqlite3.connect(":memory:", isolation_level=None)
    try:
        catalog.backup(copy)
        migrate(copy, version)
    except BaseException:
        copy.close()
        raise
    return copy


def begin_reading(connection: sqlite3.Connection) -> None:
    """Take the shared lock, which BEGIN alone leaves to the first read."""
    connection.execute("BEGIN")
    in_turn(connection, "PRAGMA schema_version")


def vacuum(path: Path) -> int:
    """Rebuild the catalog without its free space, where deleted rows linger. Returns the bytes saved."""
    before = path.stat().st_size
    with reporting(path, write=True), closing(connect(path)) as catalog:
        _prepare_to_write(catalog)
        in_turn(catalog, "VACUUM")
    return max(before - path.stat().st_size, 0)


def _prepare_to_write(catalog: sqlite3.Connection) -> None:
    for setting in (
        "foreign_keys = ON",
        # Deleting the journal is the commit. Unless that is synced too, a power cut can undo a commit
        # that was reported, and bring back the names of files that were deleted since.
        "synchronous = EXTRA",
        # On macOS, only this empties the drive's own cache, of the files that were synced before too.
        "fullfsync = ON",
        # Else a large write would lock readers out before its commit.
        "cache_spill = OFF",
    ):
        in_turn(catalog, f"PRAGMA {setting}")


@contextmanager
def reporting(path: Path, *, write: bool = False) -> Iterator[None]:
    """Report what SQLite cannot do as a ``StoreError``."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
            raise
        # Text that is not UTF-8 has no code.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
        if code & 0xFF in _DAMAGE:
            raise DamageError(f"The catalog {path} is damaged: {error}.") from error
        raise StoreError(f"Cannot use {path}: {error}.", _hint(code, write)) from error
    except UnicodeDecodeError as error:
        # SQLite's own message quotes the damaged bytes.
        raise DamageError(f"The catalog {path} is damaged: {error}.") from error


def _hint(code: int, write: bool) -> str:
    if code == sqlite3.SQLITE_READONLY_ROLLBACK:
        return "A command was cut short, and undoing it needs write access. Use a copy of the folder."
    if not write:
        return "Check the disk and the folder's permissions, or restore the folder from a copy."
    if code == sqlite3.SQLITE_IOERR_DIR_FSYNC:
        return UNSYNCED
    return f"{CHECK_DISK} {NOT_RECORDED}"


def connect(path: Path) -> sqlite3.Connection:
    """A connection for ``in_turn``, which starts no transaction by itself."""
    return sqlite3.connect(path, timeout=_SLICE_SECONDS, isolation_level=None)


def in_turn(connection: sqlite3.Connection, statement: str, until: float = math.inf) -> None:
    """Run a statement that needs a lock. A lock ends with its process, so the wait needs no limit.

    Past the monotonic time ``until``, it raises SQLite's own error.
    """
    notice_at = time.monotonic() + NOTICE_SECONDS
    while True:
        try:
            connection.execute(statement).fetchall()
            return
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() >= until:
                raise
        if time.monotonic() >= notice_at:
            _LOG.warning("Waiting for another command that is using the store. Ctrl-C stops this one.")
            notice_at = math.inf


def is_busy(error: sqlite3.Error) -> bool:
    return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
