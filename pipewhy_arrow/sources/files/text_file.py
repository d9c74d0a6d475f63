"""A CSV or JSON Lines file as text, and as DuckDB is shown it.

A file that is not UTF-8, has lines above its header or mixes line endings is copied to the temporary folder
while it is read.
"""

import glob
import gzip
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import IO, Final

import duckdb

from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.text import quote_text
from pipewhy_arrow.sources.duckdb_engine import CONFIG, FAILURES, prepare
from pipewhy_arrow.sources.files.data_file import DataFile, as_text, is_json_lines

SET_ENCODING: Final = 'Set the source\'s encoding, such as encoding = "cp1252", or save it as UTF-8.'

_CHUNK: Final = 1 << 20
_ENGINE_LOCK: Final = Lock()


@dataclass(frozen=True)
class TextFile:
    """``encoding`` is Python's name for it. DuckDB is not shown the first ``skip`` lines.

    With ``rewrite``, it is shown what that makes of the other lines.
    """

    file: DataFile
    encoding: str
    gzipped: bool
    skip: int = 0
    rewrite: Callable[[Iterable[str]], Iterable[str]] | None = None

    @contextmanager
    def open(self, newline: str | None = None) -> Iterator[IO[str]]:
        """The text after the skipped lines."""
        opener = gzip.open if self.gzipped else open
        with self.file.reading():
            try:
                with opener(self.file.path, "rt", encoding=self.encoding, newline=newline) as stream:
                    for _ in range(self.skip):
                        if not stream.readline():
                            break
                    yield stream
            except UnicodeError as error:
                name = "UTF-8" if self.encoding.startswith("utf-8") else self.encoding
                raise self.file.error(f"it is not {name} text", SET_ENCODING) from error
            except (EOFError, zlib.error) as error:
                raise self.file.error("its gzip data is truncated or damaged") from error

    def count_lines(self) -> int:
        """Reading to the end also checks the encoding and the gzip checksum, which DuckDB ignores."""
        lines, last = 0, "\n"
        with self.open() as stream:
            while chunk := stream.read(_CHUNK):
                lines, last = lines + chunk.count("\n"), chunk[-1]
        return lines + (last != "\n")

    @contextmanager
    def parsing(
        self, explain: Callable[["TextFile", Exception], ReadError]
    ) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
        """A cursor, and the first arguments of a DuckDB reader. ``explain`` rewords DuckDB's errors."""
        with self.file.reading(), ExitStack() as stack:
            path, compression = self.file.path, "gzip" if self.gzipped else "uncompressed"
            # DuckDB knows few encodings, and its own skip loses rows after a title with a quote.
            # DuckDB 1.5 also refuses a byte order mark in JSON.
            known = ("utf-8",) if is_json_lines(path) else ("utf-8", "utf-8-sig")
            if self.skip or self.rewrite or self.encoding not in known:
                path, compression = Path(stack.enter_context(TemporaryDirectory()), "text"), "uncompressed"
                with self.open("") as stream, path.open("w", encoding="utf-8", newline="") as copy:
                    copy.writelines(
                        self.rewrite(stream) if self.rewrite else iter(partial(stream.read, _CHUNK), "")
                    )
            name = quote_text(glob.escape(str(path)))
            try:
                yield (
                    stack.enter_context(new_cursor()),
                    f"{name}, compression = '{compression}', hive_partitioning = false",
                )
            except PermissionError:
                raise
            except FAILURES as error:
                raise explain(self, error) from error

    def note_skipped(self, counts: dict[str, int]) -> None:
        """Tell the dataset how many lines of each kind hold no row."""
        if found := ", ".join(f"{kind}: {count:,}" for kind, count in counts.items() if count > 0):
            note = Limitation(LimitationCode.LINES_SKIPPED, f"Skipped in {self.file.label}: {found}.")
            if note not in self.file.notes:
                self.file.notes.append(note)


def text_file(file: DataFile) -> TextFile:
    """Gzip is told by content. A byte order mark outranks the ``encoding`` option."""
    if as_text(str(file.path)) != str(file.path):
        raise file.error("its path is not UTF-8", "Rename it.")
    with file.reading(), file.path.open("rb") as raw:
        gzipped = raw.read(2) == b"\x1f\x8b"
    with TextFile(file, "latin-1", gzipped).open("") as stream:
        encoding = json.detect_encoding(stream.read(4).encode("latin-1"))
    options = file.options.text
    if options.encoding and encoding not in ("utf-8-sig", "utf-16", "utf-32"):
        encoding = options.encoding
        try:
            "a".encode(encoding)
        except (LookupError, ValueError) as error:
            raise file.error("the source's encoding is not a known one", SET_ENCODING) from error
    return TextFile(file, encoding, gzipped, options.skip or 0)


@contextmanager
def new_cursor() -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection for one thread."""
    with _ENGINE_LOCK:
        cursor = _engine().cursor()
    with closing(cursor):
        yield prepare(cursor)


@cache
def _engine() -> duckdb.DuckDBPyConnection:
    """An empty database for all text files, because starting one takes longer than reading a small file."""
    return duckdb.connect(config=CONFIG)
