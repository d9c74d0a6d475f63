"""What each dataset's last read leaves for the next one. Any of it may be dropped at any time."""

import hashlib
from typing import Any, Final

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable
from pipewhy_arrow.kernels.mix import Words
from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.store.files import Files, Staging
from pipewhy_arrow.store.retained import content_key

SLOT_PREFIX: Final = "cache-"
CHECKSUM_BYTES: Final = 32
"""An entry is a SHA-256, and then the JSON that it is of."""


class FileState(msgspec.Struct, frozen=True, array_like=True):
    """The sums of one or a few files of a dataset, which ``digests`` name.

    ``cells`` and ``keys`` are stored files: the sketch with its ranges, and a word for each row's key.
    ``key_range`` has the lowest and the highest such word, and how many of them repeat.
    """

    digests: tuple[str, ...]
    table: CapturedTable
    cells: str | None = None
    unsigned: bool = False
    keys: str | None = None
    key_range: tuple[int, int, int] | None = None


class LastRead(msgspec.Struct, frozen=True, array_like=True):
    """A complete read. ``settings`` and ``content`` are digests of all that decided its outcome.

    ``pinned`` is the key that the scan before it had left.
    """

    name: str
    settings: str
    content: str
    pinned: tuple[str, ...]
    table: CapturedTable
    key: tuple[tuple[str, ...], str, bool] | None
    has_rows: bool
    sketch_key: str | None
    notes: tuple[Limitation, ...]
    source_notes: tuple[Limitation, ...]
    states: tuple[FileState, ...]

    @property
    def artifact_keys(self) -> list[str]:
        """The keys of what that read kept."""
        return list(filter(None, [content_key(self.table) if self.has_rows else None, self.sketch_key]))

    @property
    def files(self) -> set[str]:
        return {digest for state in self.states for digest in (state.cells, state.keys) if digest}


def slot_of(name: str) -> str:
    """Where a dataset's entry is kept."""
    return SLOT_PREFIX + hashlib.sha256(ascii(name).encode()).hexdigest()[:32]


def encode(read: LastRead) -> bytes:
    text = msgspec.json.encode(read, enc_hook=lambda array: array.tolist())
    return hashlib.sha256(text).digest() + text


def is_intact(entry: bytes) -> bool:
    return hashlib.sha256(entry[CHECKSUM_BYTES:]).digest() == entry[:CHECKSUM_BYTES]


def decode(entry: bytes) -> LastRead | None:
    """None if it is damaged, or of another release."""
    if not is_intact(entry):
        return None
    try:
        return msgspec.json.decode(entry[CHECKSUM_BYTES:], type=LastRead, dec_hook=_array)
    except msgspec.ValidationError:
        return None


def _array(kind: type, values: Any) -> Any:
    return pa.array(values, pa.string()) if kind is pa.StringArray else np.array(values, np.uint64)


def stage_words(staging: Staging, words: Words) -> str:
    return staging.put(pa.record_batch({"words": words.ravel()}))


def load_words(files: Files, digest: str | None) -> Words | None:
    """None if the file is damaged, or another scan has replaced it."""
    try:
        return files.read_batch(digest)["words"].to_numpy() if digest else None
    except StoreError:
        return None
