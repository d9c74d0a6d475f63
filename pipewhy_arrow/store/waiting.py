"""Wait for one of SQLite's locks, for as long as it takes."""

import logging
import math
import sqlite3
import time
from pathlib import Path
from typing import Final

_SLICE_SECONDS: Final = 0.1
"""SQLite's own wait does not see Ctrl-C, so it is kept short and repeated."""

NOTICE_SECONDS: Final = 2.0

_LOG: Final = logging.getLogger("pipewhy")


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
