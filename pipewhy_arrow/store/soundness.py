"""Tell what is still as it was written."""

import zlib
from collections.abc import Container, Iterable
from functools import cache, partial

from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.store.files import Files


def checksum(*values: object) -> int:
    """Of the values of a catalog row, since SQLite does not notice a changed one."""
    crc = 0
    for value in values:
        crc = zlib.crc32(value if isinstance(value, bytes) else f"{value!a},".encode(), crc)
    return crc


def is_sound(files: Files, digest: str) -> bool:
    try:
        files.check(digest)
    except (StoreError, OSError):
        return False
    return True


class SoundContents(Container[str]):
    """The keys of retained rows and sketches. One with a damaged file is not in it, so a scan keeps it anew.

    A file is checked once, and only if its key is asked for.
    """

    def __init__(self, files: Files, parts: Iterable[tuple[str, str]]) -> None:
        self._is_sound = cache(partial(is_sound, files))
        self._digests: dict[object, list[str]] = {}
        for key, digest in parts:
            self._digests.setdefault(key, []).append(digest)

    def __contains__(self, key: object) -> bool:
        return key in self._digests and all(map(self._is_sound, self._digests[key]))
