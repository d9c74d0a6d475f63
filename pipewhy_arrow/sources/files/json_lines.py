"""JSON Lines files, parsed by DuckDB: once to survey the values, and once to read."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Final

import duckdb

from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.limits import JSON_KEYS, JSON_LINE
from pipewhy_arrow.schema.text import quote_text
from pipewhy_arrow.sources.duckdb_engine import cause_of
from pipewhy_arrow.sources.files.data_file import DataFile
from pipewhy_arrow.sources.files.text_file import TextFile, text_file
from pipewhy_arrow.sources.files.text_table import Cells, spelling_of, survey_of, survey_sql
from pipewhy_arrow.sources.files.text_types import Fits, Spelling

_ONE_PER_LINE: Final = 'Write one object on each line, as {"id": 1}.'
_NOT_IN_QUOTES: Final = Fits.BIGINT | Fits.DOUBLE | Fits.DECIMAL | Fits.BOOLEAN | Fits.DECIMAL_COMMA

# DuckDB parses a JSON number as a double. To keep its digits, each number is first rewritten as a
# string that starts with this random mark.
_MARK: Final = f"#{secrets.token_hex(6)}"
_UP_TO_NUMBER: Final = r'((?:"(?:[^"\\]|\\.)*"|[^"\d-]|-[A-Za-z])*)(-?\d[\d.eE+-]*)'
# The 0 at the end makes every match start outside a string.
_MARKED: Final = rf"""(regexp_replace('[' || json || ',0]', '{_UP_TO_NUMBER}', '\1"{_MARK}\2"', 'g') -> 0)"""


def survey_json_lines(file: DataFile) -> Cells:
    """A column for each key, in order of appearance. An object or an array is kept as its JSON text."""
    text, spelling = text_file(file), replace(spelling_of(file, "."), empty_is_value=True)
    lines = text.count_lines()
    with text.parsing(_explain) as (cursor, source):
        [(rows, odd)] = cursor.execute(f"""
            SELECT count(*), min(place) FILTER (json_type(json) <> 'OBJECT' OR len(keys) <> list_unique(keys))
            FROM (SELECT row_number() OVER () - 1 AS place, *, json_keys(json) AS keys FROM {_scan(source)})
        """).fetchall()
        if odd is not None:
            cause = f"line {_line_of(text, odd)} is not a JSON object, or repeats a key"
            raise file.error(cause, _ONE_PER_LINE)
        found = cursor.execute(f"""
            SELECT name, {survey_sql(spelling, _fits(spelling, "cell", "value"))}
            FROM (
                SELECT *, {_text("value")} AS cell FROM (
                    SELECT place, unnest(keys) AS name, generate_subscripts(keys, 1) AS position,
                        unnest(json_extract(line, '$.*')) AS value
                    FROM (
                        SELECT row_number() OVER () AS place, json_keys(json) AS keys, {_MARKED} AS line
                        FROM {_scan(source)}
                    )
                )
            )
            GROUP BY name ORDER BY min(place * {JSON_KEYS.most} + position) LIMIT {JSON_KEYS.most + 1}
        """).fetchall()
    names = [row[0] for row in found]
    if rows and not names:
        raise file.error("its objects have no keys", _ONE_PER_LINE)
    if len(names) > JSON_KEYS.most:
        raise file.error(f"it {JSON_KEYS.passed}", JSON_KEYS.advice)
    if any("\0" in name for name in names):
        raise file.error("one of its keys has a NUL character", JSON_KEYS.advice)
    text.note_skipped({"blank lines": lines - rows})
    return Cells(
        file,
        names,
        rows,
        [survey_of(row[1:]) for row in found],
        spelling,
        partial(_select, text, names),
        lambda place: _fits(spelling, f"c{place}", f"cells[{place + 1}]"),
        partial(_line_of, text),
    )


@contextmanager
def _select(text: TextFile, names: Sequence[str]) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    wanted = ", ".join(map(quote_text, names))
    columns = ", ".join(f"{_text(f'cells[{at + 1}]')} AS c{at}" for at in range(len(names)))
    with text.parsing(_explain) as (cursor, source):
        pairs = (
            f"SELECT json_keys(json) AS keys, json_extract({_MARKED}, '$.*') AS found FROM {_scan(source)}"
        )
        cells = f"SELECT [found[list_position(keys, name)] FOR name IN [{wanted}]] AS cells FROM ({pairs})"
        yield cursor, f"SELECT cells, {columns} FROM ({cells})"


def _scan(source: str) -> str:
    return f"read_ndjson_objects({source}, maximum_object_size = {JSON_LINE.most})"


def _text(value: str) -> str:
    """SQL for a value as it was written, without the quotes of a string."""
    return rf"""CASE
        WHEN {value} ^@ '"{_MARK}' THEN ({value}::VARCHAR)[{len(_MARK) + 2}:-2]
        WHEN {value} ^@ '[' OR {value} ^@ '{{' THEN regexp_replace({value}, '"{_MARK}([^"]*)"', '\1', 'g')
        ELSE {value} ->> '$' END"""


def _fits(spelling: Spelling, text: str, value: str) -> str:
    """A string may be a date, but is never a number or a boolean."""
    quoted = f"""{value} ^@ '"' AND NOT {value} ^@ '"{_MARK}'"""
    return f"({spelling.fits(text)} & ~if({quoted}, {_NOT_IN_QUOTES:d}, 0))"


def _line_of(text: TextFile, place: int) -> int:
    with text.open("\n") as stream:
        filled = (number for number, line in enumerate(stream, 1) if line.strip())
        return text.skip + next(islice(filled, place, None), place + 1)


def _explain(text: TextFile, error: Exception) -> ReadError:
    if "maximum_object_size" in str(error):
        return text.file.error(f"a line {JSON_LINE.passed}", JSON_LINE.advice)
    if "Malformed JSON" not in str(error):
        return _plain(text, error)
    # The line in DuckDB's message is not the file's: it leaves out blank lines, and may be one too high.
    with text.parsing(_plain) as (cursor, source):
        [(place,)] = cursor.execute(f"""
            SELECT min(place) FILTER (json IS NULL) FROM (
                SELECT row_number() OVER () - 1 AS place, json FROM {_scan(f"{source}, ignore_errors = true")}
            )
        """).fetchall()
    line = "a line" if place is None else f"line {_line_of(text, place)}"
    return text.file.error(f"{line} is not valid JSON", f"{_ONE_PER_LINE} To pass over a title, set skip.")


def _plain(text: TextFile, error: Exception) -> ReadError:
    return text.file.error(cause_of(error), _ONE_PER_LINE)
