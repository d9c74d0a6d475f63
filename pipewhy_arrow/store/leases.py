"""Locks that last as long as their process."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Final
from urllib.parse import quote_from_bytes

from pipewhy_arrow.store.catalog import begin_reading, connect, in_turn, is_busy, reporting

_LEASE: Final = "lease"
_STARTING_SECONDS: Final = 60


@contextmanager
def lease(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        with reporting(folder / _LEASE, write=True):
            held = stack.enter_context(closing(connect(folder / _LEASE)))
            in_turn(held, "PRAGMA journal_mode = OFF")
            in_turn(held, "BEGIN EXCLUSIVE")
        yield


def is_abandoned(folder: Path) -> bool:
    """Whether the folder's owner has ended. Asking writes nothing."""
    try:
        is_empty = all(path.name == _LEASE for path in folder.iterdir())
        if is_empty and time.time() - folder.stat().st_mtime < _STARTING_SECONDS:
            # Its owner may be about to take the lease.
            return False
        if (folder / _LEASE).exists():
            # as_uri() would make a network share's server a host, which SQLite refuses.
            address = f"file:{quote_from_bytes(os.fsencode((folder / _LEASE).absolute()), safe='')}?mode=ro"
            with closing(sqlite3.connect(address, uri=True, timeout=0)) as probe:
                probe.execute("PRAGMA schema_version")
    except (OSError, sqlite3.OperationalError):
        return False
    return True


@contextmanager
def shared(path: Path) -> Iterator[None]:
    """Hold a lock beside any number of others. Where its file cannot be opened or made, go on without."""
    with ExitStack() as stack:
        with suppress(sqlite3.DatabaseError):
            begin_reading(stack.enter_context(closing(connect(path))))
        yield


@contextmanager
def exclusive(path: Path, seconds: float) -> Iterator[bool]:
    """Take a lock if it is free within that time, and yield whether it was.

    While SQLite waits for those who share it, it holds newcomers back, so they cannot starve this one.
    """
    until = time.monotonic() + seconds
    with closing(connect(path)) as probe:
        try:
            if not seconds:
                probe.execute("PRAGMA busy_timeout = 0")
            in_turn(probe, "PRAGMA journal_mode = OFF", until)
            in_turn(probe, "BEGIN EXCLUSIVE", until)
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                raise
        yield probe.in_transaction
