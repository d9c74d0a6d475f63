"""Unite the files of a dataset into one table, with the columns that are written as ``key=value`` folders.

A folder's name is percent-decoded, and adds no column that the files already have. ``007`` stays text.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.stream import Part, TableStream
from pipewhy_arrow.capture.types import canonical_type, unique_names
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.sources.dataset import Piece, SourceDataset, SourceOptions, Trait
from pipewhy_arrow.sources.files.data_file import DataFile, as_text, split_name
from pipewhy_arrow.sources.files.folder import FileGroup, is_partition
from pipewhy_arrow.sources.lakes.folders import lake_dataset

Fields = dict[str, pa.Field]
"""A table's columns by their unique names, so that a repeated name matches by its place."""


def file_dataset(group: FileGroup, options: SourceOptions) -> SourceDataset:
    """The dataset of a group of local files, or of the Delta or Iceberg table that they make up."""
    if group.lake:
        return lake_dataset(group.lake, str(group.location), group.name, options)
    notes, traits = group.notes, dict[str, Trait]()
    pieces = partial(open_pieces, group, options, notes, traits)
    return SourceDataset(
        group.name,
        "file",
        lambda: joined_pieces(pieces()),
        location=group.location,
        notes=notes,
        traits=traits,
        pieces=pieces,
    )


def joined_pieces(pieces: Sequence[Piece]) -> TableStream:
    """The rows of all the files, as one table."""
    streams = [piece.stream for piece in pieces]
    hints = [stream.row_hint for stream in streams if stream.row_hint is not None]
    return replace(
        streams[0],
        parts=[part for stream in streams for part in stream.parts],
        row_hint=sum(hints) if len(hints) == len(streams) else None,
    )


def open_pieces(
    group: FileGroup, options: SourceOptions, notes: list[Limitation], traits: dict[str, Trait]
) -> list[Piece]:
    """Read every file's schema, and unite the files by column name. No file stays open.

    A column that a file lacks takes the value of a ``key=value`` folder above it, or else NULL.
    The readers add to ``notes`` what they skip, and fill in ``traits``. There is at least one piece.
    """
    files = []
    for member in group.members:
        if isinstance(member, ReadError):
            raise member
        files.append(replace(member, options=options, dataset=group.name, notes=notes, traits=traits))
    first = files[0]
    if first.path == group.location and first.format != "csv":
        # Its bytes alone decide its rows, so an unchanged one need not be opened.
        return [Piece(partial(_digest, first, {}, None, ()), lambda: _open_each(files)[0], _size(first))]
    streams = _open_each(files)
    fields = _unite(files, streams)
    folders = [partition_values(file) for file in files]
    keys = tuple(dict.fromkeys(key for values in folders for key in values))
    if len(files) == 1 and not keys:
        return [_piece(first, {}, streams[0].schema, streams[0])]

    for key in keys:
        if key not in fields or pa.types.is_null(fields[key].type):
            fields[key] = pa.field(key, partition_type([values.get(key) for values in folders]))
    schema = pa.schema(fields.values())
    pieces = []
    for file, stream, values in zip(files, streams, folders, strict=True):
        columns = _column_sources(file, stream.schema, values, fields)
        parts = [partial(_conform, part, columns, fields) for part in stream.parts]
        united = TableStream(schema, parts, stream.row_hint, keys)
        pieces.append(_piece(file, values, stream.schema, united))
    return pieces


def _piece(file: DataFile, values: dict[str, str | None], own: pa.Schema, stream: TableStream) -> Piece:
    layout = own.metadata if file.format == "csv" else None
    return Piece(partial(_digest, file, values, layout, stream.schema), lambda: stream, _size(file))


def _size(file: DataFile) -> int:
    """A local file's size in bytes. Objects in S3 are never digested, so theirs is not used."""
    return int(file.stamp[1])


def _digest(
    file: DataFile, values: dict[str, str | None], layout: object, schema: Iterable[pa.Field]
) -> bytes:
    content = file.digest()
    # The extension counts because it chooses the reader and, for text, the likeliest delimiter.
    stem, _ = split_name(file.path.name) or ("", None)
    extension = file.path.name.removeprefix(stem).lower()
    columns = [(field.name, canonical_type(field.type)) for field in schema]
    reading = file.options.text, layout
    return hashlib.sha256(ascii((content, extension, values, columns, reading)).encode()).digest()


def _open_each(files: Sequence[DataFile]) -> list[TableStream]:
    """Each format's library is imported only when a file needs it."""
    streams: dict[DataFile, TableStream] = {}
    if csv_files := [file for file in files if file.format == "csv"]:
        from pipewhy_arrow.sources.files.csv import open_csv_files

        streams.update(zip(csv_files, open_csv_files(csv_files), strict=True))
    for file in files:
        if file.format == "parquet":
            from pipewhy_arrow.sources.files.parquet import open_parquet

            streams[file] = open_parquet(file)
        elif file.format == "ipc":
            from pipewhy_arrow.sources.files.ipc import open_ipc

            streams[file] = open_ipc(file)
    for file in files:
        _check_text(file, streams[file].schema)
    return [streams[file] for file in files]


def _check_text(file: DataFile, schema: pa.Schema) -> None:
    """Names and time zones are decoded on first use. A damaged one must fail here, as a read error."""
    with file.reading():
        canonical_type(pa.struct(schema))


def _unite(files: Sequence[DataFile], streams: Sequence[TableStream]) -> Fields:
    fields: Fields = {}
    origins: dict[str, DataFile] = {}
    for file, stream in zip(files, streams, strict=True):
        for name, field in zip(unique_names(stream.schema.names), stream.schema, strict=True):
            known = fields.get(name)
            if known is None or canonical_type(known.type) == "null":
                fields[name], origins[name] = field.with_nullable(True), file
            elif known.type != field.type:
                first, second = canonical_type(known.type), canonical_type(field.type)
                if second not in (first, "null"):
                    raise ReadError(
                        f"Column '{name}' is {first} in {origins[name].label}, but {second} in {file.label}.",
                        "Write the files with one type or, if they are different tables, "
                        "make their folder a source of its own.",
                    )
    return fields


def _column_sources(
    file: DataFile, schema: pa.Schema, values: dict[str, str | None], fields: Fields
) -> list[int | pa.Array | None]:
    """For each column of the dataset: its place in the file, its one value there, or None."""
    places = {name: place for place, name in enumerate(unique_names(schema.names))}
    sources: list[int | pa.Array | None] = []
    for name, field in fields.items():
        value = values.get(name)
        if name in places or value is None:
            sources.append(places.get(name))
            continue
        try:
            sources.append(pa.array([value]).cast(getattr(field.type, "value_type", field.type)))
        except pa.ArrowException as error:
            cause = f"its folder's value for '{name}' is not {canonical_type(field.type)}, as in other files"
            raise file.error(cause, "Rename the folder, or write the column into the file.") from error
    return sources


def _conform(
    part: Part, sources: Sequence[int | pa.Array | None], fields: Fields
) -> Iterator[pa.RecordBatch]:
    names = [field.name for field in fields.values()]
    for batch in part():
        yield pa.RecordBatch.from_arrays([_column(batch, source) for source in sources], names)


def _column(batch: pa.RecordBatch, source: int | pa.Array | None) -> pa.Array:
    if source is None:
        return pa.nulls(batch.num_rows)
    if isinstance(source, int):
        return batch.column(source)
    return pa.DictionaryArray.from_arrays(np.zeros(batch.num_rows, np.int8), source, safe=False)


def partition_values(file: DataFile) -> dict[str, str | None]:
    """The keys and values of the folders above a file, outermost first."""
    values: dict[str, str | None] = {}
    for folder in filter(is_partition, file.folders):
        key, value = (unquote(text, errors="backslashreplace") for text in as_text(folder).split("=", 1))
        if key in values:
            raise file.error(f"two folders above it set the column '{key}'", "Rename one of them.")
        values[key] = None if value == "__HIVE_DEFAULT_PARTITION__" else value
    return values


def partition_type(values: Sequence[str | None]) -> pa.DataType:
    """int64 or date32 if every value is spelled exactly as that type prints it, else text.

    >>> [str(partition_type(values)) for values in (["7", None], ["007"], ["2024-01-31"])]
    ['int64', 'string', 'date32[day]']
    """
    text = pa.array(values, pa.string())
    if text.null_count == len(text):
        return pa.null()
    for candidate in (pa.int64(), pa.date32()):
        try:
            if text.cast(candidate).cast(pa.string()).equals(text):
                return candidate
        except pa.ArrowInvalid:
            continue
    return pa.string()
