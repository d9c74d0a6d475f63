"""Turn the names in SQL into references that the ledger can resolve."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Final

from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.logic.script import Name

_URL: Final = re.compile(r"(\w[\w+.-]+://)(?:[^/]*@)?([^?#]*)")
_FILE_SCHEME: Final = re.compile(r"^file://(/(?=[A-Za-z]:/))?")
_PATTERN_OR_PARTITION: Final = re.compile(r"[*?\[=]")
_EXTENSION: Final = re.compile(r"(?<=.)\.\w+(\.gz|\.zst)?$")


def reference(name: Name, root: Path) -> Reference:
    """A table by its name; a file by its stem or folder, and its place as seen from ``root``.

    A URL is its own name, less any user and query, and has no location.

    >>> reference(Name(path="lake/orders/day=*/*.parquet"), Path("/shop")).name
    'orders'
    """
    if name.path is None:
        written, elsewhere = ".".join(name.written), tuple(map(".".join, name.elsewhere))
        return Reference(name.dotted, exact_case=name.exact_case, written=written, elsewhere=elsewhere)
    path = _FILE_SCHEME.sub("", name.path).replace("\\", "/")
    if url := _URL.match(path):
        return Reference(url[1] + url[2], exact_case=True)
    location = Path(os.path.normpath(root.absolute() / os.path.expanduser(path)))  # noqa: PTH111
    parts = PurePosixPath(path).parts
    plain = next((part for part in reversed(parts) if not _PATTERN_OR_PARTITION.search(part)), path)
    return Reference(_EXTENSION.sub("", plain) if plain == location.name else plain, location=location)


def seen_from(root: Path, path: Path) -> str:
    """The way from ``root`` to a path, with forward slashes. A path on another drive stays whole."""
    try:
        return Path(os.path.relpath(path, root)).as_posix()
    except ValueError:
        return path.as_posix()


def shown(path: Path, root: Path) -> str:
    """A path for a message that may be stored: relative to ``root``, or else only its name."""
    path, root = path.absolute(), root.absolute()
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
