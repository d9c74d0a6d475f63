"""A file that only takes space, so that ``gc`` has room to commit its deletions when the disk is full."""

import errno
import random
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Final

from pipewhy_arrow.store.permissions import inherit

_NAME: Final = "reserve"
_STEP: Final = 2**17
_MOST: Final = 2**24


def reserved_bytes(folder: Path) -> int:
    try:
        return (folder / _NAME).stat().st_size
    except OSError:
        return 0


def keep_reserve(catalog: Path) -> None:
    """Hold enough for a journal of the whole catalog, and a few small files. Failing to is no error."""
    with suppress(OSError):
        wanted = min((catalog.stat().st_size // _STEP + 2) * _STEP, _MOST)
        if (lacking := wanted - reserved_bytes(catalog.parent)) > 0:
            with (path := catalog.with_name(_NAME)).open("ab") as file:
                inherit(path, catalog.parent)
                # Some file systems would store zeros in no space.
                file.write(random.Random(wanted).randbytes(lacking))


def release_reserve(folder: Path) -> None:
    with suppress(OSError):
        (folder / _NAME).unlink()


def is_lack_of_space(error: BaseException | None) -> bool:
    """Whether a full disk or a quota caused this error."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    if isinstance(error, sqlite3.Error):
        # SQLite does not say why it could not make or write its journal.
        codes = sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_IOERR_WRITE
        return getattr(error, "sqlite_errorcode", None) in codes
    return error is not None and is_lack_of_space(error.__cause__)
