"""The two routes of OpenLineage's HTTP transport."""

import asyncio
import codecs
import gzip
import hmac
import io
import zlib

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from pipewhy_arrow.schema.errors import ConfigError, PipeWhyError, StoreError
from pipewhy_arrow.schema.limits import REQUEST, REQUEST_EVENTS, Limit
from pipewhy_arrow.server.inbox import Inbox

_LISTED_REJECTIONS = 100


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


def application(inbox: Inbox, token: str | None) -> Starlette:
    """A 200 is sent only after the request's good events are committed. Any other answer has an ``error``."""

    async def receive(request: Request) -> bytes:
        _authorise(request, token)
        body = await read_body(request)
        return await run_in_threadpool(decompress, body, request.headers.get("content-encoding", ""))

    async def deliver(events: list[bytes]) -> dict[int, str]:
        try:
            return await asyncio.wrap_future(await run_in_threadpool(inbox.submit, events))
        except (StoreError, ConfigError) as error:
            raise HTTPException(503, str(error), {"Retry-After": "5"}) from None
        except PipeWhyError as error:
            raise HTTPException(400, f"Nothing was taken. {error}") from None

    async def one(request: Request) -> JSONResponse:
        if rejected := await deliver([await receive(request)]):
            raise HTTPException(400, rejected[0])
        return JSONResponse({"status": "success", "received": 1})

    async def batch(request: Request) -> JSONResponse:
        events = await run_in_threadpool(split_batch, await receive(request))
        return JSONResponse(_batch_reply(len(events), await deliver(events)))

    routes = [
        Route("/api/v1/lineage", one, methods=["POST"]),
        Route("/api/v1/lineage/batch", batch, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _refusal})


def _batch_reply(received: int, rejected: dict[int, str]) -> dict[str, object]:
    """As OpenLineage's API defines it. A rejected event would be rejected again, so none is retriable."""
    failed = len(rejected)
    counts = {"received": received, "successful": received - failed, "failed": failed}
    return {
        "status": "partial_success" if rejected else "success",
        "received": received,
        "summary": counts | {"retriable": 0, "non_retriable": failed},
        "failed_events": [
            {"index": index, "reason": reason, "retriable": False}
            for index, reason in sorted(rejected.items())[:_LISTED_REJECTIONS]
        ],
    }


def _authorise(request: Request, token: str | None) -> None:
    if token is None:
        # Any web page can post to loopback. Browsers send this header, and producers do not.
        if "origin" in request.headers:
            raise HTTPException(403, "Requests from a web page need a server with a token.")
        return
    scheme, _, sent = request.headers.get("authorization", "").partition(" ")
    if not hmac.compare_digest(sent.strip().encode(), token.encode()) or scheme.lower() != "bearer":
        raise HTTPException(401, "The bearer token is missing or wrong.", {"WWW-Authenticate": "Bearer"})


async def _refusal(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code, error.headers)
