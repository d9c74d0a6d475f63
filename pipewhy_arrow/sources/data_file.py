"""One file as it was listed, and the guard around every read of it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
from xxhash import xxh3_128

from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.file_types import Format
from pipewhy_arrow.sources.options import SourceOptions

Stamp = tuple[int | str, ...]


def stamp_of(status: os.stat_result) -> Stamp:
    """What differs once a file has been written to or replaced."""
    return status.st_ino, status.st_size, status.st_mtime_ns


def as_text(name: str) -> str:
    """A file's name as text that can be stored and printed: bytes that are not UTF-8 are spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclass(frozen=True)
class DataFile:
    """``label`` is the path below the source, for messages. ``folders`` are its parts before the name.

    ``dataset`` is the name of the dataset that the file is read for, and ``notes`` is that dataset's list.
    """

    path: Path
    label: str
    format: Format
    stamp: Stamp
    folders: tuple[str, ...] = ()
    options: SourceOptions = field(default_factory=SourceOptions, compare=False, repr=False)
    dataset: str = field(default="", compare=False)
    notes: list[Limitation] = field(default_factory=list, compare=False)

    def error(self, cause: str, hint: str = "Check that it is complete, or write it again.") -> ReadError:
        """An error that names this file, and not the folders above the source."""
        cause = " ".join(cause.replace(str(self.path), self.label).split()).rstrip(".")
        return ReadError(f"Cannot read {self.label}: {cause}.", hint)

    def open(self) -> pa.NativeFile:
        """Open without mapping: a mapped file that someone truncates would kill the process."""
        return pa.OSFile(os.fsencode(self.path))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Raise ``ReadError`` if the read inside fails, or if the file is no longer the one listed."""
        try:
            yield
        except ReadError:
            self._check_unchanged()
            raise
        except PermissionError as error:
            raise self.error("permission denied", "Give this user read access to it.") from error
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            self._check_unchanged()
            raise self.error(str(error).replace("corrupted", "damaged")) from error
        self._check_unchanged()

    def digest(self) -> str:
        """Of all its bytes. SHA-256 would add a quarter to a scan where the processor lacks it."""
        with self.reading(), self.path.open("rb", buffering=0) as handle:
            return hashlib.file_digest(handle, xxh3_128).hexdigest()

    def current_stamp(self) -> Stamp:
        """Raises ``OSError`` if the file is gone."""
        return stamp_of(self.path.stat())

    def _check_unchanged(self) -> None:
        hint = "Scan again when the pipeline has finished."
        try:
            stamp = self.current_stamp()
        except OSError as error:
            raise self.error("it was removed during the scan", hint) from error
        if stamp != self.stamp:
            raise self.error("it changed during the scan", hint)
