"""The manifest: what a folder is, where it comes from, and the digest of each of its files."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Final

import msgspec

from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.metadata import Limitation

MANIFEST_NAME: Final = "manifest.json"
FORMAT_VERSION: Final = 2
ASK_AGAIN: Final = "Copy the folder again, or have it written anew. Nothing was taken from it."

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**63 - 1)]
_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=200)]


class PackageKind(StrEnum):
    BUNDLE = "bundle"
    ARCHIVE = "archive"
    VIEWS = "views"
    """A bundle as its views show it, in Parquet files or one DuckDB file, for other tools to read."""


class FileEntry(msgspec.Struct, frozen=True):
    """``file`` is a bare name, so it cannot lead out of the folder."""

    table: _Name
    file: Annotated[str, msgspec.Meta(pattern=r"\A[a-z_]{1,64}\.(arrow|parquet|duckdb)\Z")]
    sha256: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    bytes: _Count
    rows: _Count


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """``namespace`` is the UUID of the workspace, within which the IDs mean something."""

    pipewhy_format: int = FORMAT_VERSION
    kind: PackageKind
    namespace: _Name
    team: _Name
    created_at: Annotated[datetime, msgspec.Meta(tz=True)]
    context: dict[str, Any]
    limitations: tuple[Limitation, ...]
    files: tuple[FileEntry, ...] = ()

    def __post_init__(self) -> None:
        # At the calendar's ends, a time with a zone may have no form in UTC.
        if not 1970 <= self.created_at.year < 9999:
            raise ValueError("created_at is not a time at which it can have been written")


class _Versioned(msgspec.Struct):
    pipewhy_format: Annotated[int, msgspec.Meta(ge=1)]


def encode_manifest(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"


def decode_manifest(data: bytes, path: Path) -> Manifest:
    """Raises ``FormatError``, which names ``path``, if it is not one or is of a newer format."""
    try:
        version = msgspec.json.decode(data, type=_Versioned).pipewhy_format
        if version > FORMAT_VERSION:
            raise FormatError(
                f"{path} has format {version}, and this PipeWhy reads up to {FORMAT_VERSION}.",
                "Upgrade PipeWhy.",
            )
        return msgspec.json.decode(data, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FormatError(f"{path} is not a whole PipeWhy manifest: {error}.", ASK_AGAIN) from error
