"""Read a file of statements for ``lineage assert``: CSV, JSON Lines, Parquet or Arrow."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.formats.expansion import flat_bytes, ipc_bytes, parquet_bytes
from pipewhy_arrow.ledger.statement_rules import ELEMENTS
from pipewhy_arrow.ledger.written_statements import ENDS, as_text, fields_of
from pipewhy_arrow.schema.declare import TEXT, TEXTS
from pipewhy_arrow.schema.errors import FormatError, ReadError
from pipewhy_arrow.schema.limits import STATEMENT_FILE
from pipewhy_arrow.sources.files.csv import open_csv_text
from pipewhy_arrow.sources.files.data_file import DataFile, is_json_lines, split_name, stamp_of
from pipewhy_arrow.sources.files.ipc import open_ipc
from pipewhy_arrow.sources.files.parquet import open_parquet
from pipewhy_arrow.sources.files.text_file import text_file

# A CSV file's types are not inferred: version 1.10 is not 1.1.
_READERS: Final = {"csv": open_csv_text, "parquet": open_parquet, "ipc": open_ipc}


def read_statements(path: Path) -> dict[str, pa.Array]:
    """The file's columns as text, by field. Raises if it cannot be read, or lacks the two ends."""
    try:
        STATEMENT_FILE.check(path.stat().st_size, path)
        columns = _json_lines(path) if is_json_lines(path) else _table(path)
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    if missing := [end for end in ENDS if end not in columns]:
        raise FormatError(f"{path.name} has no {missing[0]}.", "Each row needs a source and a target.")
    return columns


def columns_of(rows: Sequence[Mapping[str, Any]], where: str) -> dict[str, pa.Array]:
    """Python values as text, by field."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = {}
    for name, field in zip(names, fields_of(names, where), strict=True):
        cells = [row.get(name) for row in rows]
        several = field in ELEMENTS and ELEMENTS[field].type == TEXTS
        try:
            values = pa.array(
                [(_items if several else _text)(cell) for cell in cells], TEXTS if several else TEXT
            )
        except (TypeError, UnicodeError) as error:
            raise FormatError(f"In {where}, {field} is not plain text.", "Give it as UTF-8 text.") from error
        columns[field] = as_text(values, field)
    return columns


def _text(cell: Any) -> str | None:
    if isinstance(cell, list | tuple | dict):
        raise TypeError
    return None if cell is None else str(cell)


def _items(cell: Any) -> list[str | None]:
    return [*map(_text, cell)] if isinstance(cell, list | tuple) else [*(_text(cell) or "").split(";")]


@contextmanager
def _without_options() -> Iterator[None]:
    """A reader's hint may name an option of a source, which this file cannot be given."""
    try:
        yield
    except ReadError as error:
        if not re.search("source's|set skip", error.hint or ""):
            raise
        hint = "Save it as UTF-8, with nothing above the column names and the same fields on each line."
        raise FormatError(error.message, hint) from error


def _table(path: Path) -> dict[str, pa.Array]:
    status, named = path.stat(), split_name(path.name)
    if named is None or not path.is_file():
        hint = "Give a .csv, .tsv, .jsonl, .parquet or .arrow file."
        raise FormatError(f"{path} is not a file of statements.", hint)
    with _without_options():
        file = DataFile(path.absolute(), path.name, named[1], stamp_of(status))
        _check_expansion(file, named[1])
        stream = _READERS[named[1]](file)
        batches = [batch for part in stream.parts for batch in part()]
    _check_decoded(sum(flat_bytes(column) for batch in batches for column in batch.columns), file)
    # A spreadsheet may save empty columns after the last one.
    used = [
        at
        for at, name in enumerate(stream.schema.names)
        if name != f"column{at}" or any(batch[at].null_count < len(batch) for batch in batches)
    ]
    fields = fields_of([stream.schema.names[at] for at in used], path.name)
    return {
        field: pa.concat_arrays([as_text(batch[at], field) for batch in batches] or [pa.array([], TEXT)])
        for at, field in zip(used, fields, strict=True)
    }


def _check_expansion(file: DataFile, kind: str) -> None:
    if kind == "csv":
        size = 0
        with replace(text_file(file), encoding="latin-1").open("") as text:
            while part := text.read(1 << 22):
                _check_decoded(size := size + len(part), file)
        return
    with file.reading():
        data = pa.py_buffer(file.path.read_bytes())
        size = ipc_bytes(data) if kind == "ipc" else parquet_bytes(data, STATEMENT_FILE.most)
    _check_decoded(size, file)


def _check_decoded(size: int, file: DataFile) -> None:
    STATEMENT_FILE.check(size, f"Once decoded, {file.label}")


def _json_lines(path: Path) -> dict[str, pa.Array]:
    file = DataFile(path, path.name, "csv", stamp_of(path.stat()))
    with _without_options(), text_file(file).open() as text:
        _check_expansion(file, "csv")
        lines = text.readlines()
    rows = []
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                row = json.loads(line, parse_float=str)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                hint = 'Write one on each line, as {"source": "a", "target": "b"}.'
                raise FormatError(f"Line {number} of {path.name} is not a JSON object.", hint)
            rows.append(row)
    return columns_of(rows, path.name)
