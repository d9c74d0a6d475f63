"""Write any result in any output format."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO, Final

import msgspec
import pyarrow as pa

from pipewhy_arrow.diff.cell_text import distinct_names, is_number, json_values, texts
from pipewhy_arrow.report.names import FORMATS
from pipewhy_arrow.report.text import for_markdown, for_spreadsheet
from pipewhy_arrow.schema.errors import InvalidInputError, InvalidTypeError
from pipewhy_arrow.schema.metadata import read_metadata

_ROWS_AT_ONCE: Final = 16_384
_NEEDS_QUOTES: Final = re.compile(r'[",;\t\r\n]|\A\Z')


def markdown_table(batch: pa.RecordBatch) -> str:
    """Return a GitHub-style table, and the limitations as a list under it. A null is *NULL*."""
    columns = [
        [
            for_markdown(field.name),
            "---:" if is_number(field.type) else "---",
            *("*NULL*" if text is None else for_markdown(text) for text in texts(column)),
        ]
        for field, column in zip(batch.schema, batch.columns, strict=True)
    ]
    lines = [f"| {' | '.join(row)} |" for row in zip(*columns, strict=True)]
    if limitations := read_metadata(batch.schema).limitations:
        lines += ["", "Limits:", "", *(f"- {for_markdown(each.message)}" for each in limitations)]
    return "".join(f"{line}\n" for line in lines)


def write(
    batch: pa.RecordBatch, format: str, out: BinaryIO, *, width: int | None = None, colour: bool = False
) -> None:
    """Write a batch that has PipeWhy's metadata to ``out``, which stays open and need not seek.

    Text is UTF-8. ``width`` and ``colour`` apply to ``table``. CSV alone leaves out the
    limitations. Raises ``InvalidTypeError``, with nothing written, if Parquet cannot hold a column.
    """
    match format:
        case "table":
            from pipewhy_arrow.report.table import table_text

            out.write(table_text(batch, width=width, colour=colour).encode())
        case "markdown":
            out.write(markdown_table(batch).encode())
        case "json":
            _write_json(batch, out)
        case "csv":
            _write_csv(batch, out)
        case "arrow":
            with pa.ipc.new_file(out, batch.schema) as writer:
                writer.write_batch(batch)
        case "parquet":
            out.write(_parquet(batch))
        case _:
            raise InvalidInputError(
                f"There is no format {format!r}.", f"The formats are {', '.join(FORMATS)}."
            )


def _slices(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Python objects take many times the memory of Arrow's values, so few exist at a time."""
    for start in range(0, batch.num_rows, _ROWS_AT_ONCE):
        yield batch.slice(start, min(_ROWS_AT_ONCE, batch.num_rows - start))


def _write_json(batch: pa.RecordBatch, out: BinaryIO) -> None:
    encode = msgspec.json.Encoder().encode
    out.write(b'{"metadata":' + encode(read_metadata(batch.schema)) + b',"rows":[')
    separator = b"\n"
    for part in _slices(batch):
        out.write(separator + b",\n".join(map(encode, json_values(part.to_struct_array()))))
        separator = b",\n"
    out.write(b"\n]}\n")


def _write_csv(batch: pa.RecordBatch, out: BinaryIO) -> None:
    out.write(_csv_lines([map(_csv_text, batch.schema.names)]))
    for part in _slices(batch):
        out.write(_csv_lines(zip(*map(_csv_column, part.columns), strict=True)))


def _csv_lines(rows: Iterable[Iterable[str]]) -> bytes:
    return "".join(",".join(row) + "\r\n" for row in rows).encode()


def _csv_column(column: pa.Array) -> list[str]:
    """A null is an empty field and empty text is ``""``, which Python 3.11's csv cannot write."""
    if is_number(column.type) or pa.types.is_temporal(column.type):
        return [text or "" for text in texts(column)]
    return ["" if text is None else _csv_text(text) for text in texts(column)]


def _csv_text(text: str) -> str:
    text = for_spreadsheet(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _parquet(batch: pa.RecordBatch) -> bytes:
    import pyarrow.parquet as pq

    def encode(columns: pa.RecordBatch) -> bytes:
        sink = pa.BufferOutputStream()
        pq.write_table(pa.Table.from_batches([columns]), sink, write_page_checksum=True)
        return bytes(sink.getvalue())

    # Readers of Parquet find a column by its name.
    batch = batch.rename_columns(distinct_names(batch.schema.names)).replace_schema_metadata(
        batch.schema.metadata
    )
    try:
        return encode(batch)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        for index, field in enumerate(batch.schema):
            try:
                encode(batch.select([index]))
            except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
                raise InvalidTypeError(
                    f"Parquet cannot hold the column {field.name!r}, of type {field.type}.",
                    "Use --format arrow, which holds every type, or cast the column.",
                ) from error
        raise
