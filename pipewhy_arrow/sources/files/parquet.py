"""Parquet files, a row group at a time, in the layouts that are quickest to decode and hash.

Page checksums are verified where present. INT96 is read as microseconds, or as nanoseconds if a value needs
them.
"""

import base64
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Final

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.parquet as pq

from pipewhy_arrow.capture.stream import BATCH_BYTES, BATCH_ROWS, TableStream
from pipewhy_arrow.sources.files.data_file import DataFile

_PLAIN: Final = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}

# In Thrift's compact protocol: field 5 of the footer, a list of one struct, and that struct's key.
_SCHEMA_ENTRY: Final = b"\x09\x0a" + b"\x1c" + b"\x18\x0cARROW:schema" + b"\x18"
_END_OF_STRUCT: Final = b"\0"

_PROBED_ROWS: Final = 64
_BUFFER_BYTES: Final = 1 << 18
_WHOLE_READ_BYTES: Final = 64 << 20
"""A larger row group is read through a small buffer per column, which is slower."""

_OPTIONS: Final[dict[str, Any]] = {
    "pre_buffer": False,
    "page_checksum_verification": True,
    "arrow_extensions_enabled": True,
}


@dataclass(frozen=True)
class _Footer:
    """What all parts of a file share.

    ``repetitive`` text columns are faster to read as dictionaries. ``row_bytes`` is a guess at a
    row's size once decoded, which can be far more than it takes in the file.
    """

    metadata: pq.FileMetaData
    int96_unit: str
    repetitive: list[int]
    row_bytes: int


def open_parquet(file: DataFile) -> TableStream:
    """Parse the footer, once. Each part opens the file for itself."""
    with file.reading(), file.open() as handle:
        metadata = pq.ParquetFile(handle, **_OPTIONS).metadata
        unit = _int96_unit(file, handle, metadata)
        options = {**_OPTIONS, "coerce_int96_timestamp_unit": unit}
        schema = pq.ParquetFile(handle, metadata=metadata, **options).schema_arrow
        if metadata.num_rows > BATCH_ROWS:
            metadata = _with_quick_layouts(handle, metadata, schema, **options)
        # The row groups' own counts are the ones that writers get right.
        groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        sizes = [group.num_rows for group in groups]
        repetitive, row_bytes = _probe(handle, metadata, sizes.index(max(sizes))) if any(sizes) else ([], 0)
    footer = _Footer(metadata, unit, repetitive, row_bytes)
    # pyarrow cannot put a nested dictionary from two row groups into one batch.
    joinable = not any(kind.num_fields and "dictionary<" in str(kind) for kind in schema.types)
    runs = _runs(sizes, _batch_rows(groups, row_bytes) if joinable else 0)
    return TableStream(schema, [partial(_read, file, footer, run) for run in runs], sum(sizes))


def _batch_rows(groups: Sequence[pq.RowGroupMetaData], row_bytes: int) -> int:
    """How many rows of these groups fit in a batch, if none is smaller than ``row_bytes``."""
    stored = sum(group.total_byte_size for group in groups) // max(sum(group.num_rows for group in groups), 1)
    fitting: int = BATCH_BYTES // max(stored, row_bytes, 1) or 1
    # A power of two stays the same after a few edits, and a diff is quickest between like batches.
    return min(BATCH_ROWS, 1 << fitting.bit_length() - 1)


def _runs(sizes: list[int], limit: int) -> Iterator[range]:
    """Runs of row groups that fit in ``limit`` rows together. A larger group is alone."""
    start = rows = 0
    for group, size in enumerate(sizes):
        if group > start and rows + size > limit:
            yield range(start, group)
            start, rows = group, 0
        rows += size
    if sizes:
        yield range(start, len(sizes))


def _probe(handle: pa.NativeFile, metadata: pq.FileMetaData, group: int) -> tuple[list[int], int]:
    """From the start of one row group: the top-level text leaves with few values, and a row's size."""
    leaves = dict(enumerate(metadata.schema))
    varying = [
        i for i, leaf in leaves.items() if leaf.physical_type == "BYTE_ARRAY" or leaf.max_repetition_level
    ]
    row_bytes = sum(max(leaf.length, 8) for leaf in leaves.values())
    # Asked for a damaged chunk's metadata, pyarrow aborts the process. Asked for a row, it raises.
    probe = pq.ParquetFile(handle, metadata=metadata, buffer_size=_buffer_bytes(metadata), **_OPTIONS).reader
    count = min(_PROBED_ROWS, _batch_rows([metadata.row_group(group)], row_bytes))
    if first := next(probe.iter_batches(count, [group], varying, use_threads=False), None):
        row_bytes += first.get_total_buffer_size() // first.num_rows
    repetitive = [
        index
        for index in varying
        if leaves[index].logical_type.type in ("STRING", "NONE")
        and leaves[index].path == leaves[index].name
        and leaves[index].max_repetition_level == 0
        and _has_few_values(metadata.row_group(group).column(index))
    ]
    return repetitive, row_bytes


def _has_few_values(chunk: pq.ColumnChunkMetaData) -> bool:
    # A value written out takes four bytes for its length alone, so these are mostly indices.
    return bool(chunk.has_dictionary_page and chunk.total_uncompressed_size < 3 * chunk.num_values)


def _buffer_bytes(metadata: pq.FileMetaData) -> int:
    return int(min(_BUFFER_BYTES, BATCH_BYTES // 4 // max(metadata.num_columns, 1) + 1024))


def _read(file: DataFile, footer: _Footer, run: range) -> Iterator[pa.RecordBatch]:
    with file.reading(), file.open() as handle:
        groups = [footer.metadata.row_group(group) for group in run]
        is_large = any(group.total_byte_size > _WHOLE_READ_BYTES for group in groups)
        reader = pq.ParquetFile(
            handle,
            metadata=footer.metadata,
            # A batch ends where its dictionary does, which would undo the joining of small groups.
            read_dictionary=footer.repetitive if len(groups) == 1 else None,
            buffer_size=_buffer_bytes(footer.metadata) if is_large else 0,
            coerce_int96_timestamp_unit=footer.int96_unit,
            **_OPTIONS,
        )
        rows, most = 0, _batch_rows(groups, footer.row_bytes)
        for batch in reader.iter_batches(most, row_groups=list(run), use_threads=False):
            _check_indices(batch)
            rows += batch.num_rows
            yield batch
        if rows != (declared := sum(group.num_rows for group in groups)):
            raise file.error(f"row group {run[0]} holds {rows:,} rows, but declares {declared:,}")


def _check_indices(batch: pa.RecordBatch) -> None:
    """Indices are copied from the file unchecked, so a damaged page could point anywhere."""
    for column in batch.columns:
        if isinstance(column, pa.DictionaryArray):
            pa.DictionaryArray.from_arrays(column.indices, column.dictionary, safe=True)


def _int96_unit(file: DataFile, handle: pa.NativeFile, metadata: pq.FileMetaData) -> str:
    """``us``, unless some value needs ``ns``. Raises ``ReadError`` if neither holds every value."""
    leaves = [i for i in range(metadata.num_columns) if metadata.schema.column(i).physical_type == "INT96"]
    if not leaves or b"org.apache.spark.version" in (metadata.metadata or {}):  # Spark has no nanoseconds.
        return "us"
    fine = far = False
    coarse, exact = (_values(handle, metadata, leaves, unit) for unit in ("us", "ns"))
    for micros, nanos in zip(coarse, exact, strict=True):
        fine |= bool((micros * 1000 != nanos).any())  # Both sides wrap alike.
        far |= bool((nanos // 1000 != micros).any())
    if fine and far:
        raise file.error(
            "its INT96 timestamps have both nanoseconds and years outside 1677 to 2262",
            "No Arrow type holds both. Write the file with INT64 timestamps.",
        )
    return "ns" if fine else "us"


def _values(
    handle: pa.NativeFile, metadata: pq.FileMetaData, leaves: list[int], unit: str
) -> Iterator[npt.NDArray[np.int64]]:
    reader = pq.ParquetFile(handle, metadata=metadata, coerce_int96_timestamp_unit=unit).reader
    for group in range(metadata.num_row_groups):
        for leaf in leaves:
            values = reader.read_row_group(group, [leaf], use_threads=False).column(0).combine_chunks()
            while not pa.types.is_timestamp(values.type):  # Only the path to this leaf was read.
                values = values.flatten()[0] if pa.types.is_struct(values.type) else values.values
            yield values.drop_null().view(pa.int64()).to_numpy()


def _with_quick_layouts(
    handle: pa.NativeFile, metadata: pq.FileMetaData, schema: pa.Schema, **options: Any
) -> pq.FileMetaData:
    """The footer with an Arrow schema added, under which the same values decode faster.

    ``schema`` is what ``metadata`` gives under ``options``.
    """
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
