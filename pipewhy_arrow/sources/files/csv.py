"""CSV files, parsed by DuckDB: once to survey the values, and once to read."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import duckdb

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.schema.errors import ReadError
from pipewhy_arrow.schema.limits import CSV_LINE
from pipewhy_arrow.schema.text import quote_text
from pipewhy_arrow.sources.duckdb_engine import cause_of
from pipewhy_arrow.sources.files.csv_header import HEADER_FIRST, QUOTING, Header, read_header
from pipewhy_arrow.sources.files.data_file import DataFile, is_json_lines
from pipewhy_arrow.sources.files.json_lines import survey_json_lines
from pipewhy_arrow.sources.files.text_file import TextFile, text_file
from pipewhy_arrow.sources.files.text_table import (
    TEXT,
    Cells,
    Survey,
    spelling_of,
    stream_as,
    survey_of,
    survey_sql,
    typed_streams,
)


class _UnevenLinesError(ReadError):
    """DuckDB refused the file, which mixed line endings or a line of spaces would explain."""


def open_csv_files(files: Sequence[DataFile]) -> list[TableStream]:
    """One stream per CSV or JSON Lines file. Columns of one name get one type in all the files."""
    return typed_streams(
        [(survey_json_lines if is_json_lines(file.path) else _survey)(file) for file in files]
    )


def open_csv_text(file: DataFile) -> TableStream:
    """Every cell as it is written, with no type inferred."""
    cells = _survey(file)
    return stream_as(cells, [TEXT] * len(cells.names))


def _survey(file: DataFile) -> Cells:
    header = read_header(text_file(file))
    try:
        return _survey_as(header)
    except _UnevenLinesError:
        return _survey_as(replace(header, text=replace(header.text, rewrite=partial(_even_lines, header))))


def _even_lines(header: Header, lines: Iterable[str]) -> Iterator[str]:
    """The same lines with one kind of ending, and those of only spaces emptied. Quoted text is kept."""
    mark = re.escape(header.delimiter)
    field = rf'(?: *"(?:[^"]|"")*+"[^{mark}]*+|(?! *")[^{mark}]*+)'
    # An atomic group, since Python before 3.11.5 loses its place in a possessive one like this.
    closed, in_quotes = re.compile(rf"(?>(?:{field}{mark})*){field}"), False
    for line in lines:
        if '"' in line:
            in_quotes = not closed.fullmatch('"' * in_quotes + line)
        if in_quotes:
            yield line
        elif line.isspace() and header.delimiter not in line and len(header.names) > 1:
            yield "\n"
        else:
            yield line.rstrip("\r\n") + "\n"


def _names(header: Header, surveys: Sequence[Survey]) -> list[str]:
    """A spreadsheet saves any number of empty, nameless columns after its last. They are no columns.

    Those that the last scan recorded stay as they were.
    """
    file, names = header.text.file, list(header.names)
    last = file.options.last_types(file.dataset)
    while len(names) > header.named and not surveys[len(names) - 1].values and names[-1] not in last:
        names.pop()
    while last.get(name := f"column{len(names)}") == "null" and name not in names:
        names.append(name)
    return names


def _survey_as(header: Header) -> Cells:
    file = header.text.file
    spelling = spelling_of(file, file.options.text.decimal)
    lines = header.text.count_lines()
    with header.text.parsing(_explain) as (cursor, source):
        # All columns become one, so that the aggregates do not grow with the width of the file.
        found = cursor.execute(rf"""
            SELECT name, count(*), count(*) FILTER (bare),
                sum(if(contains(cell, chr(10)) OR contains(cell, chr(13)),
                    len(regexp_extract_all(cell, '\r\n?|\n')), 0)),
                {survey_sql(spelling, spelling.fits("cell"))}
            FROM (SELECT *, {_bare(header)} AS bare FROM {_scan(header, source)})
                UNPIVOT INCLUDE NULLS (cell FOR name IN (COLUMNS(* EXCLUDE bare)))
            GROUP BY name
        """).fetchall()
    records, bare = found[0][1:3] if found else (0, 0)
    # DuckDB drops blank lines without counting them. They are the lines that no record accounts for.
    blank = lines - 1 - records - sum(row[3] for row in found) - "".join(header.names).count("\n")
    header.text.note_skipped(
        {"title lines": header.titles, "blank lines": header.blanks + blank, "rows of bare delimiters": bare}
    )
    surveys = defaultdict(Survey, {row[0]: survey_of(row[4:]) for row in found})
    names = _names(header, [surveys[f"c{place}"] for place in range(len(header.names))])
    return Cells(
        file,
        names,
        records - bare,
        [surveys[f"c{place}"] for place in range(len(names))],
        spelling,
        partial(_select, header),
        lambda place: spelling.fits(f"c{place}"),
        partial(_line_of, header),
    )


@contextmanager
def _select(header: Header) -> Iterator[tuple[duckdb.DuckDBPyConnection, str]]:
    with header.text.parsing(_explain) as (cursor, source):
        yield cursor, f"FROM {_scan(header, source)} WHERE NOT ({_bare(header)})"


def _bare(header: Header) -> str:
    """With one column, a blank line is the only way to write a NULL."""
    cells = ", ".join(f"c{place}" for place in range(len(header.names)))
    return f"coalesce({cells}) IS NULL" if len(header.names) > 1 else "false"


def _scan(header: Header, source: str) -> str:
    columns = ", ".join(f"c{place}: 'VARCHAR'" for place in range(len(header.names)))
    return f"""read_csv(
        {source}, columns = {{{columns}}}, auto_detect = false,
        delim = {quote_text(header.delimiter)}, quote = '"', escape = '"', comment = '',
        header = true, strict_mode = true, allow_quoted_nulls = false,
        max_line_size = {CSV_LINE.most}, buffer_size = {2 * CSV_LINE.most}
    )"""


def _line_of(header: Header, place: int) -> int:
    """DuckDB numbers no lines. This runs only for an error, and stops short at a field over 128 kB."""
    line, left = 0, place + 1
    with header.text.open() as stream, suppress(csv.Error):
        last = ""
        rows = csv.reader((last := text for text in stream), delimiter=header.delimiter)
        for row in rows:
            if (any(row) and (len(row) > 1 or not last.isspace())) or '"' in last or len(header.names) == 1:
                if not left:
                    break
                left -= 1
            line = rows.line_num
    return header.text.skip + line + left + 1


def _explain(text: TextFile, error: Exception) -> ReadError:
    """DuckDB's own message quotes the line, and suggests options that a source does not have."""
    found = _cause(text, error)
    return found if text.rewrite else _UnevenLinesError(found.message, found.hint)


def _cause(text: TextFile, error: Exception) -> ReadError:
    file, message = text.file, str(error)
    match = re.search(r"Error on Line: (\d+)", message)
    line = f"line {text.skip + int(match[1])}" if match else "a line"
    if match := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
        amount = "more" if int(match[2]) > int(match[1]) else "fewer"
        return file.error(
            f"{line} has {amount} fields than the header's {match[1]}",
            f"Repair that line, or set the source's delimiter. {HEADER_FIRST}",
        )
    if "unterminated quote" in message:
        return file.error(f"{line} has a quote that is not closed", QUOTING)
    if "Maximum line size" in message:
        return file.error(f"{line} {CSV_LINE.passed}", CSV_LINE.advice)
    if "state machine reached an invalid state" in message:
        return file.error("it has a stray quote", QUOTING)
    return file.error(cause_of(error))
