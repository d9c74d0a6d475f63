"""The kind, version, context and limitations that every table carries in its schema metadata."""

from collections.abc import Iterable, Mapping
from typing import Any, Final

import msgspec
import pyarrow as pa

from pipewhy_arrow.schema.errors import InvalidInputError, SchemaVersionError

SCHEMA_VERSION: Final = "1.0"

_KIND: Final = b"pipewhy.kind"
_VERSION: Final = b"pipewhy.schema_version"
_CONTEXT: Final = b"pipewhy.context"
_LIMITATIONS: Final = b"pipewhy.limitations"


class Limitation(msgspec.Struct, frozen=True):
    """Something that a result does not show: a stable code, and a sentence for people."""

    code: str
    message: str


class Metadata(msgspec.Struct, frozen=True):
    """What a table is, what it was computed from, and what it cannot tell.

    ``context`` holds JSON values. Write a uint64 in it as a decimal string, because many JSON
    readers round numbers above 2^53.
    """

    kind: str
    schema_version: str
    context: dict[str, Any]
    limitations: tuple[Limitation, ...]


def with_metadata(
    batch: pa.RecordBatch, kind: str, context: Mapping[str, Any], limitations: Iterable[Limitation]
) -> pa.RecordBatch:
    """Return ``batch`` with this metadata in place of its own. A repeated limitation is kept once."""
    # A message may name a file whose name is not UTF-8, which JSON cannot hold as it is.
    distinct = [
        Limitation(each.code, each.message.encode(errors="backslashreplace").decode())
        for each in dict.fromkeys(limitations)
    ]
    return batch.replace_schema_metadata(
        {
            _KIND: kind,
            _VERSION: SCHEMA_VERSION,
            _CONTEXT: msgspec.json.encode(dict(context)),
            _LIMITATIONS: msgspec.json.encode(distinct),
        }
    )


def noted(batch: pa.RecordBatch, *notes: Limitation) -> pa.RecordBatch:
    """Return ``batch`` with these limitations before its own."""
    metadata = read_metadata(batch.schema)
    return with_metadata(batch, metadata.kind, metadata.context, [*notes, *metadata.limitations])


def check_version(schema: pa.Schema) -> None:
    """Refuse a schema that names a version other than ours. One that names none passes."""
    version = (schema.metadata or {}).get(_VERSION, SCHEMA_VERSION.encode())
    if version != SCHEMA_VERSION.encode():
        raise SchemaVersionError(
            f"The table has schema version {version.decode(errors='replace')!r}, "
            f"and this PipeWhy reads {SCHEMA_VERSION!r}.",
            "Upgrade PipeWhy.",
        )


def read_metadata(schema: pa.Schema) -> Metadata:
    """Decode the metadata of a PipeWhy table.

    Raises ``SchemaVersionError`` for an unknown version, and ``InvalidInputError`` where a key
    is missing or malformed.
    """
    check_version(schema)
    raw = schema.metadata or {}
    try:
        return Metadata(
            raw[_KIND].decode(),
            raw[_VERSION].decode(),
            msgspec.json.decode(raw[_CONTEXT], type=dict[str, Any]),
            msgspec.json.decode(raw[_LIMITATIONS], type=tuple[Limitation, ...]),
        )
    except (KeyError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise InvalidInputError(
            f"The table's PipeWhy metadata is missing or malformed: {error}.",
            "Pass a result as PipeWhy wrote it; some tools drop schema metadata.",
        ) from error
