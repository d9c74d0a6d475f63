"""Read a Parquet file's columns in the layouts that are quickest to decode and to hash.

pyarrow widens decimals that are stored as integers to 128 bits, and builds string views if the
writer had them. It has no option against either, but it follows an Arrow schema in the footer.
So it is given a copy of the footer that has another.
"""

import base64
from typing import Any, Final

import pyarrow as pa
import pyarrow.parquet as pq

_PLAIN: Final = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}

# In Thrift's compact protocol: field 5 of the footer, a list of one struct, and that struct's key.
_SCHEMA_ENTRY: Final = b"\x09\x0a" + b"\x1c" + b"\x18\x0cARROW:schema" + b"\x18"
_END_OF_STRUCT: Final = b"\0"


def with_quick_layouts(
    handle: pa.NativeFile, metadata: pq.FileMetaData, schema: pa.Schema, **options: Any
) -> pq.FileMetaData:
    """A footer that gives the same values. ``schema`` is what ``metadata`` gives under ``options``."""
    as_bytes = {leaf.path for leaf in metadata.schema if leaf.physical_type not in ("INT32", "INT64")}
    fields = [field.with_type(_quick(field.type, field.name not in as_bytes)) for field in schema]
    quick = pa.schema(fields, schema.metadata)
    if quick.equals(schema):
        return metadata
    stored = base64.b64encode(quick.serialize())
    size = metadata.serialized_size
    footer = handle.read_at(size, handle.size() - 8 - size)
    # Of a field that occurs twice, Thrift keeps the last.
    footer = footer[:-1] + _SCHEMA_ENTRY + _varint(len(stored)) + stored + _END_OF_STRUCT * 2
    try:
        copy = pq.ParquetFile(
            pa.BufferReader(footer + len(footer).to_bytes(4, "little") + b"PAR1"), **options
        )
        return copy.metadata if copy.schema_arrow.equals(quick) else metadata
    except (pa.ArrowException, OSError):  # A signed footer, for one, does not end where its fields do.
        return metadata


def _quick(kind: pa.DataType, is_integer: bool) -> pa.DataType:
    # Stored as bytes, a decimal could exceed its precision, and 64 bits with it.
    if is_integer and pa.types.is_decimal128(kind) and kind.precision <= 18:
        return pa.decimal64(kind.precision, kind.scale)
    return _PLAIN.get(kind.id, kind)


def _varint(number: int) -> bytes:
    rest = number >> 7
    return bytes([number & 0x7F | 0x80]) + _varint(rest) if rest else bytes([number])
