"""Read a dbt seed's file as its table would hold it, so that an edit to it can be previewed."""

from contextlib import suppress
from pathlib import Path
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pipewhy_arrow.diff.side import Side, side_of
from pipewhy_arrow.replay.rows import as_table, matching_names

_NULLS: Final = pa.array(["", "null"])


def seed_rows(file: Path, stored: Side | None) -> Side | None:
    """In the types of the ``stored`` table. None if the file does not fit those, or cannot be read."""
    lines = csv.ParseOptions(newlines_in_values=True)
    with suppress(OSError, pa.ArrowException):
        guessed = csv.read_csv(
            file, parse_options=lines, convert_options=csv.ConvertOptions(strings_can_be_null=True)
        )
        if stored is None:
            return side_of(guessed)
        as_text = csv.ConvertOptions(column_types=dict.fromkeys(guessed.schema.names, pa.string()))
        texts, types = (
            csv.read_csv(file, parse_options=lines, convert_options=as_text),
            as_table(stored.emptied()).schema,
        )
        names = matching_names(guessed.schema.names, types.names)
        columns = zip(names, texts.columns, guessed.columns, strict=True)
        typed = {
            n: _typed(text, guess, types.field(n).type) if n in types.names else guess
            for n, text, guess in columns
        }
        return side_of(pa.table(typed))
    return None


def _typed(texts: pa.ChunkedArray, guessed: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    trimmed = pc.utf8_trim_whitespace(texts)
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    values = pc.if_else(pc.is_in(pc.utf8_lower(trimmed), _NULLS), None, texts if is_text else trimmed)
    with suppress(pa.ArrowException):
        return values.cast(kind)
    return guessed.cast(kind)
