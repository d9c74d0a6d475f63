"""Split a file into its events: one object, an array or JSON Lines, plain or gzipped."""

import codecs
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import msgspec

from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.limits import EVENT, EVENT_DOCUMENT

_CHUNK: Final = 2**22
_WIDE: Final = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UNREADABLE: Final = (ValueError, msgspec.DecodeError, RecursionError)


def split_events(path: Path) -> Iterator[tuple[str, bytes]]:
    """Each event's position, such as ``line 7``, and its bytes, which may be no JSON at all.

    Raises ``FormatError`` where the file cannot be read any further.
    """
    try:
        with path.open("rb", buffering=2**20) as file:
            assert isinstance(file, io.BufferedReader)
            is_packed = file.peek(2).startswith(b"\x1f\x8b")
            yield from _split(gzip.GzipFile(fileobj=file) if is_packed else file)
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise FormatError(f"The file cannot be read: {reason}.", "Check that it is all there.") from None


def _split(stream: io.BufferedReader | gzip.GzipFile) -> Iterator[tuple[str, bytes]]:
    source: io.BufferedIOBase = stream
    if stream.peek(2).startswith(_WIDE):
        source = io.BytesIO(_whole(stream).decode("utf-16").encode())
    first = source.readline(EVENT.most + 1)
    unmarked = first.removeprefix(codecs.BOM_UTF8)
    if _is_object(unmarked) or (len(first) > EVENT.most and unmarked.startswith(b"{")):
        return _numbered(_lines(first, source))
    del first, unmarked
    return _document(_whole(source).removeprefix(codecs.BOM_UTF8))


def _document(data: bytes) -> Iterator[tuple[str, bytes]]:
    try:
        events = _events_of(data)
    except _UNREADABLE as error:
        # JSON Lines may start with a blank or a broken line.
        if any(line.startswith(b"{") and _is_object(line) for line in io.BytesIO(data)):
            return _numbered(io.BytesIO(data))
        if not data.strip():
            return iter(())
        reason = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise FormatError(f"The file is not JSON: {reason}.", "Check that it is all there.") from None
    return ((f"event {at}", bytes(event)) for at, event in enumerate(events, 1))


def _events_of(data: bytes) -> list[bytes] | list[msgspec.Raw]:
    try:
        return msgspec.json.decode(data, type=list[msgspec.Raw])
    except msgspec.DecodeError:
        # Python's own parser says on which line a fault is, and reads the NaN that its writer emits.
        value = json.loads(data.decode(errors="surrogateescape"))
        return [json.dumps(event).encode() for event in value] if isinstance(value, list) else [data]


def _is_object(line: bytes) -> bool:
    try:
        msgspec.json.decode(line, type=dict[str, msgspec.Raw])
    except _UNREADABLE:
        return False
    return True


def _numbered(lines: Iterator[bytes]) -> Iterator[tuple[str, bytes]]:
    for at, line in enumerate(lines, 1):
        if len(line) > EVENT.most:
            yield f"line {at}", line
        elif not line.isspace():
            yield f"line {at}", line.rstrip()


def _lines(line: bytes, stream: io.BufferedIOBase) -> Iterator[bytes]:
    """``line`` and those after it. Of one that is too long, only enough to show that."""
    while line:
        yield line
        if len(line) > EVENT.most:
            while line and not line.endswith(b"\n"):
                line = stream.readline(_CHUNK)
        line = stream.readline(EVENT.most + 1)


def _whole(stream: io.BufferedIOBase) -> bytes:
    """It is measured first, so that one that is too large is never held."""
    if isinstance(stream, gzip.GzipFile):
        while stream.tell() <= EVENT_DOCUMENT.most and stream.read(_CHUNK):
            pass
    else:
        stream.seek(0, io.SEEK_END)
    EVENT_DOCUMENT.check(stream.tell(), "The file")
    stream.seek(0)
    return stream.read()
