"""A request's events, within a limit on its size both as sent and once decompressed."""

import codecs
import gzip
import io
import zlib

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from pipewhy_arrow.schema.limits import REQUEST, REQUEST_EVENTS, Limit


async def read_body(request: Request) -> bytes:
    """The body as sent. Raises ``HTTPException`` as soon as it is too large."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check(REQUEST, len(body))
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short.") from None
    return bytes(body)


def decompress(body: bytes, encoding: str) -> bytes:
    """Undo a ``Content-Encoding``. Raises ``HTTPException``, which never quotes it."""
    encoding = encoding.strip().lower()
    if encoding in ("gzip", "x-gzip"):
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(body)) as stream:
                body = stream.read(REQUEST.most + 1)
        except (OSError, EOFError, zlib.error):
            raise HTTPException(400, "The body is not valid gzip.") from None
        _check(REQUEST, len(body))
    elif encoding not in ("", "identity"):
        raise HTTPException(400, "The only Content-Encoding that is supported is gzip.")
    return body.removeprefix(codecs.BOM_UTF8)


def split_batch(body: bytes) -> list[bytes]:
    """The members of a JSON array, still undecoded. Raises ``HTTPException``."""
    try:
        events = msgspec.json.decode(body, type=list[msgspec.Raw])
    except (msgspec.DecodeError, RecursionError) as error:
        raise HTTPException(400, f"The body is not a JSON array of events: {error}.") from None
    _check(REQUEST_EVENTS, len(events))
    return list(map(bytes, events))


def _check(limit: Limit, amount: int) -> None:
    if amount > limit.most:
        raise HTTPException(413, f"The body {limit.passed}. {limit.advice}")
