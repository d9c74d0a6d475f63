"""A CSV file's column names and delimiter.

DuckDB's sniffer is not asked. Given a ragged file, or just ``a;b`` above ``1,5;2,5``, it skips
lines or tries other delimiters until something fits, and so loses rows without a word.

A plain title above the header is skipped, but one padded to ``Report,,`` is an error. The first line is
taken for a row if the first column is numbers or dates from that line on. Empty columns with no name at the
end are left out.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Final

from pipewhy_arrow.schema.limits import CSV_HEADER
from pipewhy_arrow.sources.files.text_file import SET_ENCODING, TextFile

_SAMPLE_ROWS: Final = 20
_NUMBER_OR_TIME: Final = re.compile(r"-?\d[-+\d.,/:TZ ]*")
_SEPARATOR_LINE: Final = re.compile(r'"?sep=([^"\n\0])"?[,;|\t ]*\n', re.IGNORECASE)
"""Excel's way to state the delimiter."""

QUOTING: Final = 'Write a quote inside a value as "".'
HEADER_FIRST: Final = "If a title is above the column names, set skip to the number of lines before them."


@dataclass(frozen=True)
class Header:
    """``text`` starts at the names. ``titles`` and ``blanks`` count lines skipped without being told.

    ``named`` counts the columns up to the last that has a name of its own.
    """

    text: TextFile
    names: tuple[str, ...]
    delimiter: str
    titles: int
    blanks: int
    named: int


def read_header(text: TextFile) -> Header:
    """The first line that is neither blank nor a title, split by the delimiter that fits best."""
    file, options = text.file, text.file.options.text
    with text.open() as stream:
        sample = stream.read(CSV_HEADER.most)
    lines, delimiters = io.StringIO(sample).readlines(), _delimiters(text)
    if lines and (stated := _SEPARATOR_LINE.fullmatch(lines[0])):
        lines, text = lines[1:], replace(text, skip=text.skip + 1)
        delimiters = delimiters if options.delimiter else stated[1]
    filled = [at for at, line in enumerate(lines) if line.strip(",;|\t \n")]
    if not filled:
        raise file.error("it is empty, without even a header")
    if "\0" in lines[filled[0]]:
        raise file.error("it is not UTF-8 text", SET_ENCODING)

    start, titles = filled[0], 0
    if options.skip is None:
        titles = _count_titles(text, lines, filled, delimiters)
        start = filled[titles]
    body, line = "".join(lines[start:]), text.skip + start + 1
    splits = {delimiter: list(islice(_rows(body, delimiter), _SAMPLE_ROWS)) for delimiter in delimiters}
    delimiter = max(delimiters, key=lambda delimiter: _fit(splits[delimiter]))
    try:  # A quote left open would take the rows into the header.
        names = [name.strip() for name in next(_rows(body, delimiter, strict=True))]
    except csv.Error as error:
        raise file.error(f"line {line} has a quote that is not closed", QUOTING) from error
    if len(sample) == CSV_HEADER.most and len(splits[delimiter]) == 1:
        raise file.error(f"its first line {CSV_HEADER.passed}", f"{CSV_HEADER.advice} {HEADER_FIRST}")
    if options.skip is None and _may_be_title(lines[start], names, splits[delimiter][1:]):
        raise file.error(
            f"line {line} looks like a title, but may be the header",
            f"{HEADER_FIRST} If it is the header, set skip = {line - 1}.",
        )
    if options.skip is None and _may_be_row(names, splits[delimiter][1:]):
        raise file.error(
            f"line {line} looks like a row, so the file may have no header",
            f"Add a line of column names. If this is that line, set skip = {line - 1}.",
        )
    named = max((place for place, name in enumerate(names, 1) if name), default=len(names))
    columns = tuple(name or f"column{n}" for n, name in enumerate(names))
    return Header(replace(text, skip=line - 1), columns, delimiter, titles, start - titles, named)


def _delimiters(text: TextFile) -> str:
    """The candidates. The first is taken for a file of one column."""
    options = text.file.options.text
    if options.delimiter is not None:
        delimiter = options.delimiter.replace("\\t", "\t")
        if len(delimiter) != 1 or delimiter in '"\r\n\0':
            hint = 'Give one character other than a quote or a line end, as in delimiter = ";".'
            raise text.file.error("the source's delimiter cannot be used", hint)
        return delimiter
    if text.file.path.name.lower().endswith((".tsv", ".tsv.gz")):
        return "\t,;|"
    return ";,\t|" if options.decimal == "," else ",;\t|"


def _count_titles(text: TextFile, lines: list[str], filled: list[int], delimiters: str) -> int:
    """Lines of one field are a title if the next is clearly a header, and values if few lines split."""
    first = [lines[at] for at in filled[:_SAMPLE_ROWS]]
    split = [any(len(row) > 1 for mark in delimiters for row in _rows(line, mark)) for line in first]
    titles = split.index(True) if any(split) else 0
    row_follows = all(split[titles + 1 : titles + 2]) or first[titles + 1].count('"') % 2
    if not titles or not row_follows or first[0].count('"') % 2:
        return 0
    body = "".join(lines[filled[titles] :])
    for delimiter in delimiters:
        rows = list(islice(_rows(body, delimiter), _SAMPLE_ROWS))
        named = all(re.search(r"[^\W\d]", name) for name in rows[0][1:]) and ", " not in first[titles]
        if len(rows) > 1 and named and _fit(rows)[1]:
            return titles
    options = text.file.options.text
    if options.delimiter is not None or options.decimal == "," or 2 * sum(split) < len(split):
        return 0
    raise text.file.error(
        f"line {filled[0] + 1} may be a title, or the name of the only column",
        f"{HEADER_FIRST} For one column, set a delimiter that no value holds.",
    )


def _may_be_title(line: str, names: list[str], rows: list[list[str]]) -> bool:
    """A spreadsheet pads a title to the table's width, so that its last column seems to lack a name.

    A title with commas of its own may also be as wide as the table. Words then stand above numbers.
    """
    if ", " in line and len(rows) > 1 and all(len(row) == len(names) for row in rows):
        has_words = [[bool(re.search(r"[^\W\d]", cell)) for cell in row] for row in rows]
        if all(has_words[0]) and not all(map(any, zip(*has_words[1:], strict=True))):
            return True
    return not names[-1] and any(len(row) >= len(names) and row[len(names) - 1] for row in rows)


def _may_be_row(names: list[str], rows: list[list[str]]) -> bool:
    """Taken for names, a row would be lost, and its values would show wherever names do.

    Years or days may head the later columns of a real table, and pandas numbers columns from 0.
    """
    if len(names) > 1 and names == [str(place) for place in range(len(names))]:
        return False
    return all(_NUMBER_OR_TIME.fullmatch(row[0]) for row in (names, *rows))


def _rows(text: str, delimiter: str, *, strict: bool = False) -> Iterator[list[str]]:
    rows = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != " ", strict=strict
    )
    return (row for row in rows if len(row) > 1 or "".join(row).strip())


def _fit(rows: list[list[str]]) -> tuple[bool, bool, int]:
    """Best is a delimiter that splits the header, then one that splits the rows alike, then into most."""
    width = len(rows[0])
    if width == 1:
        return False, False, 0
    return True, all(len(row) == width for row in rows[:-1] or rows) and len(rows[-1]) <= width, width
