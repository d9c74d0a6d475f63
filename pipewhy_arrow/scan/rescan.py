"""Tell whether a dataset's last read still stands, so that it need not be read again.

A local file goes by a 128-bit XXH3 digest of all its bytes, and a lake table by its version. CSV and JSON
Lines files are still passed over to find their types.
"""

import hashlib
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import fields
from functools import cache
from typing import Final

import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedColumn, CapturedTable
from pipewhy_arrow.capture.fingerprint import ALGORITHM_ID
from pipewhy_arrow.capture.sketch import SKETCH_ID
from pipewhy_arrow.config.dataset_settings import DatasetSettings
from pipewhy_arrow.scan.keys import Columns, Key
from pipewhy_arrow.sources.dataset import Piece
from pipewhy_arrow.store.scan_cache import LastRead

READERS_VERSION: Final = 2
"""Raise it when the same bytes would give other rows, another key or other notes, to void the cache."""

_THREAD_WORTHY: Final = 1 << 20
"""Fewer bytes are digested sooner than a thread starts."""

_RELEASE: Final = (
    READERS_VERSION,
    pa.__version__,
    ALGORITHM_ID,
    SKETCH_ID,
    [field.name for kind in (CapturedTable, CapturedColumn) for field in fields(kind)],
)


def digest_of(*values: object) -> str:
    """Of plain values and dataclasses of them."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def settings_digest(settings: DatasetSettings, keys: Sequence[Key]) -> str:
    """All that decides a read, but for the content and the key that the last scan left."""
    declared = [key for key in keys if key.origin != "inferred"]
    return digest_of(_RELEASE, settings.capture, settings.retain, settings.retain_rows, declared)


def pinned_key(keys: Sequence[Key]) -> Columns:
    return next((key.columns for key in keys if key.origin == "inferred"), ())


def stands(last: LastRead, content: str, keys: Sequence[Key], stored: Container[str]) -> bool:
    """Whether a read under the same settings would end as ``last`` did, and the store has what that kept."""
    pinned = pinned_key(keys)
    # A declared key comes before a pinned one, and pinning the key that a read chose leads to it again.
    same_key = last.key is not None and (last.key[1] != "inferred" or pinned == last.key[0])
    return (
        last.content == content
        and (same_key or pinned == last.pinned)
        and all(key in stored for key in last.artifact_keys)
    )


@contextmanager
def digesting(pieces: Sequence[Piece]) -> Iterator[Callable[[], list[str]]]:
    """Digest files on other threads. What it yields waits for them, and may raise ``ReadError``."""
    if sum(piece.size for piece in pieces) < _THREAD_WORTHY:
        yield cache(lambda: [piece.digest().hex() for piece in pieces])
        return
    pool = ThreadPoolExecutor(pa.cpu_count(), "pipewhy-digest")
    try:
        pending = [pool.submit(piece.digest) for piece in pieces]
        yield cache(lambda: [future.result().hex() for future in pending])
    finally:
        pool.shutdown(cancel_futures=True)
