"""The SQLite catalog, which alone says what the store holds."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.store.layout import check_format

BUSY_SECONDS: Final = 60


@contextmanager
def transaction(path: Path, *, write: bool) -> Iterator[sqlite3.Connection]:
    """A consistent view of the catalog or, with ``write``, the only right to change it.

    A write commits if its block ends normally, and creates the catalog if there is none. Raises
    ``StoreError`` if the catalog is damaged, too new, read-only or busy for too long.
    """
    with reporting(path), _connect(path) as catalog:
        catalog.execute("PRAGMA foreign_keys = ON")
        catalog.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        check_format(catalog, path, write)
        yield catalog
        catalog.execute("COMMIT")


def vacuum(path: Path) -> int:
    """Rebuild the catalog without its free space, where deleted rows linger. Returns the bytes saved."""
    before = path.stat().st_size
    with reporting(path), _connect(path) as catalog:
        catalog.execute("VACUUM")
    return max(before - path.stat().st_size, 0)


def _connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None))


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Report what SQLite cannot do as a ``StoreError``."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
            raise
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise StoreError(
            f"Cannot use the catalog {path}: {error}.",
            "Wait for the other PipeWhy process to end, and try again."
            if busy
            else "Check the disk and the folder's permissions, or restore the folder from a copy.",
        ) from error
