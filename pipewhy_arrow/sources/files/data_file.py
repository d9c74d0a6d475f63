"""Which files are data, one such file as it was listed, and the guard around every read of it.

A file with no known extension is treated as follows.

- Parquet or Arrow with no extension, or named as Spark, Hive, Trino and Athena name a part, is read.
- An empty file, or a checksum, backup, document or script, is skipped.
- Any other that is named like a part or lies in a ``key=value`` folder fails its table. So does ORC, Avro,
  Excel or ``.csv.bz2`` among a table's files.
- Anything else among a table's files is skipped with a ``FILES_SKIPPED`` note. A file that would be a
  dataset of its own is not listed.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, Literal

import pyarrow as pa
from xxhash import xxh3_128

from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.dataset import SourceOptions, Trait

Format = Literal["parquet", "ipc", "csv"]
"""JSON Lines counts as "csv": both are text whose types are found by reading all of it."""

SUPPORTED: Final = (
    "Parquet (.parquet, .pq), Arrow (.arrow, .arrows, .feather, .ipc), CSV (.csv, .tsv) "
    "and JSON Lines (.jsonl, .ndjson)"
)

_JSON_LINES: Final = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
_FORMATS: Final[dict[str, Format]] = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc", ".arrow_file", ".stream"), "ipc"),
    **dict.fromkeys((".csv", ".tsv", ".csv.gz", ".tsv.gz"), "csv"),
    **dict.fromkeys(_JSON_LINES, "csv"),
}

_MAGIC: Final[dict[bytes, Format]] = {b"PAR1": "parquet", b"ARROW1": "ipc", b"\xff\xff\xff\xff": "ipc"}
HEAD_BYTES: Final = 32

_PART_NAME: Final = re.compile(
    r"part-(?:[mr]-)?\d|bucket_\d|\d{5,}_\d|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE
)
_SIDECAR: Final = re.compile(
    r"\.(?:crc|md5|sha\d+|metadata|tmp|temp|inprogress|_copying_|bak|old|orig|lock|log|md|rst|html?|pdf|png"
    r"|sql|pyc?|ipynb|sh|toml|ya?ml|ini|duckdb|sqlite3?|db|wal)$|~$|_\$folder\$$"
    r"|^(?:readme|licen[cs]e|success|manifest|schema|metadata)\b",
    re.IGNORECASE,
)

Stamp = tuple[int | str, ...]


def split_name(name: str) -> tuple[str, Format] | None:
    """A data file's stem and format, or None for any other name.

    >>> split_name("Orders.2024.CSV.gz")
    ('Orders.2024', 'csv')
    """
    for suffix, file_format in _FORMATS.items():
        if name[-len(suffix) :].lower() == suffix and len(name) > len(suffix):
            return name[: -len(suffix)], file_format
    return None


def is_json_lines(path: Path) -> bool:
    """By its extension, in any case."""
    return path.name.lower().endswith(_JSON_LINES)


def format_of(name: str, head: Callable[[], bytes]) -> Format | None:
    """A file's format by its extension or, if Hive or Athena may have named it, by its ``head``."""
    if split := split_name(name):
        return split[1]
    if is_sidecar(name) or ("." in name and not is_part_name(name)):
        return None
    start = head()
    return next((kind for magic, kind in _MAGIC.items() if start.startswith(magic)), None)


def is_part_name(name: str) -> bool:
    """Whether it is what Spark, Hive, Trino or Athena call one file of a table.

    >>> [is_part_name(name) for name in ("part-00000-c000.json", "000000_0.gz", "2024.txt")]
    [True, True, False]
    """
    return _PART_NAME.match(name) is not None


def is_sidecar(name: str) -> bool:
    """Whether it names what lies beside a table's files and holds none of its rows, such as a backup."""
    return _SIDECAR.search(name) is not None


def is_data_file(path: Path) -> bool:
    """Whether ``path`` is a file in a format that is read."""
    return format_of(path.name, lambda: first_bytes(path)) is not None and path.is_file()


def is_duckdb_file(path: Path) -> bool:
    """Whether ``path`` starts as a DuckDB database does."""
    return first_bytes(path)[8:12] == b"DUCK"


def is_sqlite_file(path: Path) -> bool:
    """Whether ``path`` starts as a SQLite database does."""
    return first_bytes(path).startswith(b"SQLite format 3\0")


def first_bytes(path: Path) -> bytes:
    """Up to ``HEAD_BYTES``. There are none if it is no regular file, or cannot be opened."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(HEAD_BYTES)
    return b""


def stamp_of(status: os.stat_result) -> Stamp:
    """What differs once a file has been written to or replaced."""
    return status.st_ino, status.st_size, status.st_mtime_ns


def as_text(name: str) -> str:
    """A file's name as text that can be stored and printed: bytes that are not UTF-8 are spelled out."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclass(frozen=True)
class DataFile:
    """``label`` is the path below the source, for messages. ``folders`` are its parts before the name.

    ``dataset`` names the dataset that the file is read for. ``notes`` and ``traits`` are that dataset's own.
    """

    path: Path
    label: str
    format: Format
    stamp: Stamp
    folders: tuple[str, ...] = ()
    options: SourceOptions = field(default_factory=SourceOptions, compare=False, repr=False)
    dataset: str = field(default="", compare=False)
    notes: list[Limitation] = field(default_factory=list, compare=False)
    traits: dict[str, Trait] = field(default_factory=dict, compare=False)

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
