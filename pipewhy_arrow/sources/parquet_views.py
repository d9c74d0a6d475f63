"""Read a Parquet file's text as plain strings, where its writer asked for string views.

A writer may store an Arrow schema in the footer, which pyarrow follows whatever its caller asks
for. Views take longer to build, and would then be copied again to be hashed.
"""

import base64
from typing import Final

import pyarrow as pa
import pyarrow.parquet as pq

_PLAIN: Final = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}

# In Thrift's compact protocol: field 5 of the footer, a list of one struct, and that struct's key.
_SCHEMA_ENTRY: Final = b"\x09\x0a" + b"\x1c" + b"\x18\x0cARROW:schema" + b"\x18"
_END_OF_STRUCT: Final = b"\0"


def without_views(handle: pa.NativeFile, metadata: pq.FileMetaData, schema: pa.Schema) -> pq.FileMetaData:
    """The file's footer, but that top-level views in its ``schema`` are read as plain strings."""
    if not any(kind.id in _PLAIN for kind in schema.types):
        return metadata
    plain = pa.schema([field.with_type(_PLAIN.get(field.type.id, field.type)) for field in schema])
    stored = base64.b64encode(plain.with_metadata(schema.metadata or {}).serialize())
    size = metadata.serialized_size
    footer = handle.read_at(size, handle.size() - 8 - size)
    # Of a field that occurs twice, Thrift keeps the last.
    footer = footer[:-1] + _SCHEMA_ENTRY + _varint(len(stored)) + stored + _END_OF_STRUCT * 2
    try:
        changed = pq.ParquetFile(pa.BufferReader(footer + len(footer).to_bytes(4, "little") + b"PAR1"))
        is_faithful = changed.schema_arrow.equals(plain) and changed.metadata.num_rows == metadata.num_rows
    except (pa.ArrowException, OSError):  # A signed footer, for one, does not end where its fields do.
        return metadata
    return changed.metadata if is_faithful else metadata


def _varint(number: int) -> bytes:
    rest = number >> 7
    return bytes([number & 0x7F | 0x80]) + _varint(rest) if rest else bytes([number])
