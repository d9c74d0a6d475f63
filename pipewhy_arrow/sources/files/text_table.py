"""Give the columns of CSV or JSON Lines files their types: declared, kept from the last scan, or found.

A column with no values has the null type until one arrives. A decimal has nine places unless a value needs
more. A float is taken only if it gives back every digit.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Final

import duckdb
import pyarrow as pa

from pipewhy_arrow.capture.stream import TableStream
from pipewhy_arrow.capture.types import canonical_type, unique_names
from pipewhy_arrow.sources.dataset import Trait
from pipewhy_arrow.sources.duckdb_engine import batches_of
from pipewhy_arrow.sources.files.data_file import DataFile
from pipewhy_arrow.sources.files.text_file import new_cursor
from pipewhy_arrow.sources.files.text_types import (
    ANYTHING,
    ARROW_TYPES,
    MOST_DIGITS,
    ColumnType,
    Fits,
    Spelling,
)

TEXT: Final = ColumnType("VARCHAR")

_ORDERS: Final = Fits.DAY_FIRST | Fits.MONTH_FIRST
_ORDER_TRAITS: Final = {Fits.DAY_FIRST: Trait.DAY_FIRST, Fits.MONTH_FIRST: Trait.MONTH_FIRST}
_SCALES: Final = (9, 18)
"""A decimal gets the first that holds it, so that 1.25 may follow 1.5 with no change of type."""
_INFERRED: Final = ("BIGINT", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIME")
_PINS: Final = {canonical_type(ARROW_TYPES[name]): ColumnType(name) for name in (*_INFERRED, "VARCHAR")}


@dataclass(frozen=True)
class Survey:
    """What a column's values have in common. ``whole`` and ``scale`` count digits around the point.

    Zeros at the end of a fraction do not count.
    """

    fits: Fits = ANYTHING
    whole: int = 0
    scale: int = 0
    values: int = 0
    empties: int = 0

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            self.fits & other.fits,
            max(self.whole, other.whole),
            max(self.scale, other.scale),
            self.values + other.values,
            self.empties + other.empties,
        )


@dataclass(frozen=True)
class Cells:
    """One file, surveyed.

    ``select`` gives a cursor and a query for its rows, with the text of column N as ``cN``.
    ``fits`` gives SQL for the ``Fits`` of column N in that query. ``line_of`` gives the line on
    which a row starts, by its place.
    """

    file: DataFile
    names: Sequence[str]
    rows: int
    surveys: Sequence[Survey]
    spelling: Spelling
    select: Callable[[], AbstractContextManager[tuple[duckdb.DuckDBPyConnection, str]]]
    fits: Callable[[int], str]
    line_of: Callable[[int], int]


def spelling_of(file: DataFile, decimal: str | None) -> Spelling:
    """Raises ``ReadError`` if the source's ``date_format`` is not one."""
    spelling = Spelling(decimal, file.options.text.date_format)
    if spelling.date_format is not None:
        with new_cursor() as cursor:
            try:
                cursor.execute(f"SELECT {spelling.fits('t')} FROM (VALUES ('')) AS _(t)")
            except duckdb.Error as error:
                hint = 'Write it as in date_format = "%d/%m/%Y".'
                raise file.error("the source's date_format is not valid", hint) from error
    return spelling


def survey_sql(spelling: Spelling, fits: str) -> str:
    """The aggregates over ``cell`` that ``survey_of`` takes."""
    point = f"instr(cell, '{spelling.decimal or '.'}')"
    return f"""
        coalesce(bit_and(if({spelling.present("cell")}, {fits}, NULL)), {ANYTHING:d}),
        coalesce(max(if({point} > 0, {point} - 1, strlen(cell)) - (cell ^@ '-' OR cell ^@ '0')::INT
            - (cell ^@ '-0')::INT), 0),
        max(if({point} > 0, strlen(rtrim(cell, '0')) - {point}, 0)),
        count(*) FILTER ({spelling.present("cell")}), count(*) FILTER (cell = '')"""


def survey_of(aggregates: Sequence[int]) -> Survey:
    return Survey(Fits(aggregates[0]), *aggregates[1:])


def typed_streams(files: Sequence[Cells]) -> list[TableStream]:
    """One stream per file of a dataset. Columns of one name get one type.

    Raises ``ReadError`` for a value that does not fit a declared or kept type, and for a column
    that can be read in two ways.
    """
    surveys: defaultdict[str, Survey] = defaultdict(Survey)
    for cells in files:
        for name, survey in zip(unique_names(cells.names), cells.surveys, strict=True):
            surveys[name] += survey
    first = files[0].file
    if not surveys:
        raise first.error("it is empty, so it has no columns")
    last = first.options.last_types(first.dataset)
    streams = []
    for cells in files:
        types = [
            _column_type(cells, place, name, surveys[name], last.get(name, ""))
            for place, name in enumerate(unique_names(cells.names))
        ]
        streams.append(stream_as(cells, types))
    return streams


def stream_as(cells: Cells, types: Sequence[ColumnType]) -> TableStream:
    """The file's rows, whose values must fit ``types``."""
    schema = pa.schema([(name, kind.arrow) for name, kind in zip(cells.names, types, strict=True)])
    # Other files may have decided how this one's dates are read, and a digest of it has to cover that.
    orders = {name: str(kind.order) for name, kind in zip(cells.names, types, strict=True) if kind.order}
    schema = schema.with_metadata(orders) if orders else schema
    return TableStream(schema, [partial(_read, cells, types)] if cells.rows else [], cells.rows)


def _read(cells: Cells, types: Sequence[ColumnType]) -> Iterator[pa.RecordBatch]:
    columns = ", ".join(cells.spelling.convert(f"c{place}", kind) for place, kind in enumerate(types))
    with cells.select() as (cursor, query):
        for batch in batches_of(cursor, f"SELECT {columns} FROM ({query})"):
            arrays = [
                pa.nulls(len(column)) if kind.name == "NULL" else column
                for column, kind in zip(batch.columns, types, strict=True)
            ]
            yield pa.RecordBatch.from_arrays(arrays, list(cells.names))


def _column_type(cells: Cells, place: int, name: str, survey: Survey, last: str) -> ColumnType:
    """``survey`` is of the column in all the dataset's files. Its trait, if any, is noted for the dataset."""
    file, (last_type, _, trait) = cells.file, last.partition(";")
    declared = file.options.text.types.get(name)
    kind = _pinned(last_type, survey) if declared is None else _declared(file, name, declared)
    if kind is None:
        kind = _inferred(cells, name, survey)
    elif kind.name == "DATE" and trait in _ORDER_TRAITS.values() and cells.spelling.date_format is None:
        file.traits[name] = Trait(trait)
        return _in_kept_order(cells, place, name, Fits[trait.upper()])
    else:
        if kind.name == "DOUBLE" and declared is None and not _is_computed(survey):
            file.traits[name] = Trait.EXACT
        kind = _checked(cells, place, name, survey, kind, declared)
    if kind.order:
        file.traits[name] = _ORDER_TRAITS[kind.order]
    return kind


def _in_kept_order(cells: Cells, place: int, name: str, order: Fits) -> ColumnType:
    """A date column that earlier scans read day first, or month first. ISO dates cannot be misread."""
    fits, kind = cells.surveys[place].fits, ColumnType("DATE", order=order)
    if order in fits:
        return kind
    if Fits.DATE in fits:
        return ColumnType("DATE")
    line = cells.line_of(_first_misfit(cells, place, kind, strict=False) or 0)
    first, formats = ("day", '"%m/%d/%Y"') if order is Fits.DAY_FIRST else ("month", '"%d/%m/%Y"')
    raise cells.file.error(
        f"on line {line}, the value of {name!r} is not a date with the {first} first, as at the last scan",
        f"Repair the value. If day and month have changed places, set date_format = {formats}.",
    )


def _checked(
    cells: Cells, place: int, name: str, survey: Survey, kind: ColumnType, declared: str | None
) -> ColumnType:
    """A kept or declared type, once every value is known to fit it."""
    if kind == TEXT or not cells.surveys[place].values:
        return kind
    if kind.name == "DATE" and (order := _date_order(cells, name, survey)):
        return ColumnType("DATE", order=order)
    if kind.name in _INFERRED and Fits[kind.name] in cells.surveys[place].fits:
        return kind
    if kind.name == "DECIMAL" and _holds(survey, kind.scale, kind.precision):
        return kind

    # Report the first bad date under the format that fits the most leading rows.
    orders = _ORDERS if kind.name == "DATE" and cells.spelling.date_format is None else ()
    odd = _first_misfit(cells, place, kind, strict=declared is None)
    if odd is None:
        return kind
    others = [_first_misfit(cells, place, replace(kind, order=order), strict=False) for order in orders]
    odd = max(odd, 0, *(other or 0 for other in others))
    origin = "its type at the last scan" if declared is None else "its type in the source's types"
    hint = f"Repair the value, or give the column another type, as in {_types_example(name)}."
    if kind.name in ("DATE", "TIMESTAMP", "TIMESTAMPTZ"):
        hint += " If dates are now written another way, set date_format."
    elif Fits.DECIMAL_COMMA in survey.fits and Fits.DECIMAL not in survey.fits:
        hint += ' For a decimal comma, set decimal = ",".'
    # The value stays out of the message, which is stored even where rows are not.
    raise cells.file.error(
        f"on line {cells.line_of(odd)}, the value of {name!r} does not fit {kind.sql}, {origin}", hint
    )


def _first_misfit(cells: Cells, place: int, kind: ColumnType, *, strict: bool) -> int | None:
    """The place of the first row whose value is not of this type. If ``strict``, ``007`` is no number."""
    fitting = cells.spelling.fits_declared(f"c{place}", kind)
    if strict:
        allowed = Fits.DECIMAL | Fits.DOUBLE if kind.name == "DECIMAL" else Fits[kind.name]
        fitting = f"({fitting}) AND {cells.fits(place)} & {allowed:d} > 0"
    with cells.select() as (cursor, query):
        [(row,)] = cursor.execute(f"""
            SELECT min(place) FROM (SELECT row_number() OVER () - 1 AS place, * FROM ({query}))
            WHERE {cells.spelling.present(f"c{place}")} AND NOT ({fitting})
        """).fetchall()
    return None if row is None else int(row)


def _pinned(last: str, survey: Survey) -> ColumnType | None:
    """The type of the last scan. A decimal gains places if it needs them, which shows as a change of type."""
    if match := re.fullmatch(r"decimal\[scale=(\d+)\]", last):
        kept = ColumnType("DECIMAL", min(int(match[1]), MOST_DIGITS))
        return (_decimal(survey) if survey.scale > kept.scale else None) or kept
    return _PINS.get(last)


def _holds(survey: Survey, scale: int, precision: int = MOST_DIGITS) -> bool:
    return Fits.DECIMAL in survey.fits and survey.scale <= scale and survey.whole + scale <= precision


def _decimal(survey: Survey) -> ColumnType | None:
    """A decimal type for all the values, if there is one. Only integers beyond 64 bits get no places."""
    scales = (0,) if Fits.DECIMAL_COMMA in survey.fits else (*_SCALES, survey.scale)
    return next((ColumnType("DECIMAL", scale) for scale in scales if _holds(survey, scale)), None)


def _is_computed(survey: Survey) -> bool:
    """Whether the numbers are floats as a program prints them: ``0.30000000000000004``, ``1e-7``, ``NaN``."""
    return Fits.DOUBLE in survey.fits and not _holds(survey, _SCALES[0])


def _declared(file: DataFile, name: str, written: str) -> ColumnType:
    with new_cursor() as cursor:
        try:
            sql = str(cursor.sqltype(written)).replace(" WITH TIME ZONE", "TZ")
        except duckdb.Error:
            sql = "NULL"
    if match := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", sql):
        return ColumnType("DECIMAL", int(match[2]), int(match[1]))
    if sql == "NULL" or sql not in ARROW_TYPES:
        known = ", ".join(kind for kind in ARROW_TYPES if kind != "NULL")
        cause = f"the source's types give {name!r} a type that text is not read as"
        raise file.error(cause, f"Use {known} or DECIMAL(p,s).")
    return ColumnType(sql)


def _inferred(cells: Cells, name: str, survey: Survey) -> ColumnType:
    if not survey.values:
        return TEXT if survey.empties else ColumnType("NULL")
    if Fits.DECIMAL in survey.fits and Fits.BIGINT not in survey.fits and not _is_computed(survey):
        return _decimal(survey) or TEXT
    for kind in _INFERRED:
        if Fits[kind] in survey.fits:
            return ColumnType(kind)
    if Fits.DECIMAL_COMMA in survey.fits and cells.spelling.decimal is None:
        raise cells.file.error(
            f"the commas in the numbers of {name!r} may mark decimals or thousands",
            'Set decimal = "," on the source for decimals, or decimal = "." to keep them as text.',
        )
    order = _date_order(cells, name, survey)
    return ColumnType("DATE", order=order) if order else TEXT


def _date_order(cells: Cells, name: str, survey: Survey) -> Fits | None:
    """Day first or month first, if the values leave only one and the source does not say."""
    if cells.spelling.date_format is not None:
        return None
    if _ORDERS in survey.fits:
        raise cells.file.error(
            f"the dates in {name!r} may have the day or the month first",
            f'Set the source\'s date_format, such as "%d/%m/%Y" or "%m/%d/%Y", or {_types_example(name)}.',
        )
    return survey.fits & _ORDERS or None


def _types_example(name: str) -> str:
    key = name.replace("\\", "\\\\").replace('"', '\\"')
    return f'types = {{ "{key}" = "VARCHAR" }}'
