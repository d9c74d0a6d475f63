"""Who may open the store. It holds copies of rows, so it must be no easier to read than their source.

A store is private to its owner, unless its folder has the setgid bit and gives nothing to other users.
That is how a group shares one on purpose. Either way, what is put in it gets the folder's rights.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Final

PRIVATE: Final = stat.S_IRWXU
_NOT_OWNER: Final = stat.S_IRWXG | stat.S_IRWXO
_READ_WRITE: Final = 0o666


def inherit(path: Path, folder: Path) -> None:
    """Give a new file or folder the rights of the store's ``folder``, whatever the umask."""
    mode = stat.S_IMODE(folder.stat().st_mode)
    _set_mode(path, mode if path.is_dir() else mode & _READ_WRITE)


def tighten(folder: Path) -> None:
    """Make a store private, unless it is shared on purpose. The owner's own rights stay as they are."""
    mode = folder.stat().st_mode
    if not mode & _NOT_OWNER or (mode & stat.S_ISGID and not mode & stat.S_IRWXO) or os.name == "nt":
        return
    inside = [Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files]
    # The folder comes last, so that the next command finishes this if it is cut short.
    for path in [*(each for each in inside if not each.is_symlink()), folder]:
        with suppress(FileNotFoundError):
            _set_mode(path, path.stat().st_mode & PRIVATE)


def _set_mode(path: Path, mode: int) -> None:
    # Only a file's owner may do this, and some file systems have no modes.
    with suppress(OSError):
        path.chmod(mode)
