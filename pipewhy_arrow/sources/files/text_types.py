"""Which types hold a value that is written as text, and the SQL that converts it."""

import re
from dataclasses import dataclass
from enum import IntFlag, auto
from functools import reduce
from operator import or_
from typing import Final

import pyarrow as pa

from pipewhy_arrow.schema.text import quote_text

MOST_DIGITS: Final = 38


class Fits(IntFlag):
    """The ways to read a value exactly. A column fits what all its values fit.

    Those up to TIME are DuckDB's types, in the order of preference.
    """

    BIGINT = auto()
    DOUBLE = auto()
    DECIMAL = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TIMESTAMPTZ = auto()
    TIME = auto()
    DAY_FIRST = auto()
    MONTH_FIRST = auto()
    DECIMAL_COMMA = auto()


ANYTHING: Final = reduce(or_, Fits)

_WHOLE: Final = r"-?(0|[1-9]\d*)"
_PLAIN: Final = rf"{_WHOLE}(\.\d+)?"
_NUMBER: Final = rf"{_PLAIN}([eE][-+]?\d+)?"
_DATE: Final = r"\d{4}-\d\d-\d\d"
_TIME: Final = r"([01]\d|2[0-3]):\d\d(:\d\d(\.\d{1,6}0*)?)?"
_LOCAL_DATE: Final = r"\d\d?[-/.]\d\d?[-/.]\d{4}"

_PATTERNS: Final = {
    Fits.DATE: _DATE,
    Fits.TIMESTAMP: f"{_DATE}[T ]{_TIME}",
    Fits.TIMESTAMPTZ: rf"{_DATE}[T ]{_TIME}(Z|[-+]\d\d(:?\d\d)?)",
    Fits.TIME: _TIME,
    Fits.BOOLEAN: "(?i)true|false",
    Fits.DOUBLE: "(?i)nan|-?inf(inity)?",
}
_ORDERS: Final = {Fits.DAY_FIRST: "%d/%m/%Y", Fits.MONTH_FIRST: "%m/%d/%Y"}

ARROW_TYPES: Final = {
    "NULL": pa.null(),
    "BOOLEAN": pa.bool_(),
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "UBIGINT": pa.uint64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "DATE": pa.date32(),
    "TIME": pa.time64("us"),
    "TIMESTAMP": pa.timestamp("us"),
    "TIMESTAMPTZ": pa.timestamp("us", "UTC"),
    "VARCHAR": pa.large_string(),
}


@dataclass(frozen=True)
class ColumnType:
    """``name`` is a key of ``ARROW_TYPES``, or DECIMAL. ``order`` is that of a date such as 31/01/2024."""

    name: str
    scale: int = 0
    precision: int = MOST_DIGITS
    order: Fits | None = None

    @property
    def sql(self) -> str:
        return f"DECIMAL({self.precision},{self.scale})" if self.name == "DECIMAL" else self.name

    @property
    def arrow(self) -> pa.DataType:
        return pa.decimal128(self.precision, self.scale) if self.name == "DECIMAL" else ARROW_TYPES[self.name]


@dataclass(frozen=True)
class Spelling:
    """How a source writes numbers and dates. Each method takes SQL for a text, and gives SQL."""

    decimal: str | None = None
    date_format: str | None = None
    empty_is_value: bool = False

    def present(self, text: str) -> str:
        """Whether there is a value that a type must hold. CSV writers that quote all give NULL as ``""``."""
        return f"{text} IS NOT NULL" if self.empty_is_value else f"{text} <> ''"

    def fits(self, text: str) -> str:
        """The ``Fits`` of a value.

        A number fits DOUBLE only if it has the digits that its double prints, so two different
        numbers never become one.
        """
        number = self.number(text)
        whole, printed = Fits.DECIMAL | Fits.DECIMAL_COMMA, f"TRY_CAST({number} AS DOUBLE)::VARCHAR"
        others = " ".join(
            f"WHEN regexp_full_match({text}, '{pattern}') "
            f"AND TRY_CAST({text} AS {kind.name}) IS NOT NULL THEN {kind:d}"
            for kind, pattern in _PATTERNS.items()
        )
        orders = " | ".join(f"if({_local_date(text, order)} IS NULL, 0, {order:d})" for order in _ORDERS)
        usual = rf"""CASE
            WHEN regexp_full_match({text}, '{_WHOLE}') THEN CASE
                WHEN strlen({text}) <= 15 THEN {whole | Fits.BIGINT | Fits.DOUBLE:d}
                ELSE {whole:d} | if(TRY_CAST({text} AS BIGINT) IS NULL, 0, {Fits.BIGINT:d}) END
            WHEN strlen({text}) <= 16 AND regexp_full_match({number}, '{_PLAIN}')
                THEN {Fits.DOUBLE | Fits.DECIMAL:d}
            WHEN regexp_full_match({number}, '{_NUMBER}') THEN
                if({_digits(number)} = {_digits(printed)}, {Fits.DOUBLE:d}, 0)
                | if(regexp_full_match({number}, '{_PLAIN}'), {Fits.DECIMAL:d}, 0)
            {others}
            WHEN regexp_full_match({text}, '{_WHOLE},\d+') THEN {Fits.DECIMAL_COMMA:d}
            WHEN regexp_full_match({text}, '{_LOCAL_DATE}') THEN {orders}
            ELSE 0 END"""
        if self.date_format is None:
            return f"({usual})"
        return f"(({usual}) | if({self._moment(text)} IS NULL, 0, {Fits[self._moment_type]:d}))"

    def fits_declared(self, text: str, kind: ColumnType) -> str:
        """Whether a value has a type that the user chose: ``007`` may be 7, but no decimal is rounded."""
        if kind.name in ("FLOAT", "DOUBLE"):
            # A number that is too large is cast to infinity.
            finite = f"isfinite(TRY_CAST({self.number(text)} AS {kind.sql}))"
            return f"coalesce({finite}, false) OR regexp_full_match({text}, '{_PATTERNS[Fits.DOUBLE]}')"
        if kind.name == "DECIMAL" or pa.types.is_integer(kind.arrow):
            number = self.number(text)
            cast = f"TRY_CAST({number} AS {kind.sql})"
            plain = rf"regexp_full_match({number}, ' *[-+]?\d*(\.\d{{0,{kind.scale}}}0*)? *')"
            if kind.name == "DECIMAL":  # Many writers give a small number an exponent: 1e-05.
                same = f"{cast}::VARCHAR::DOUBLE = TRY_CAST({number} AS DOUBLE)"
                plain += rf" OR regexp_full_match({number}, '{_PLAIN}[eE][-+]?\d+') AND {same}"
            return f"({plain}) AND {cast} IS NOT NULL"
        if kind.name == "BOOLEAN":
            return f"TRY_CAST({text} AS BOOLEAN) IS NOT NULL"
        return f"{self.fits(text)} & {kind.order or Fits[kind.name]:d} > 0"

    def number(self, text: str) -> str:
        """With a decimal point. Under a decimal comma, a point makes it no number."""
        return f"translate({text}, ',.', '.#')" if self.decimal == "," else text

    def convert(self, text: str, kind: ColumnType) -> str:
        """The value of a text that is known to fit."""
        if kind.name in ("VARCHAR", "NULL"):
            return text if kind.name == "VARCHAR" else "NULL::VARCHAR"
        text = f"nullif({text}, '')"
        if kind.order:
            return f"{_local_date(text, kind.order)}::DATE"
        if self.date_format is not None and kind.name == self._moment_type:
            return f"coalesce({self._moment(text)}::{kind.sql}, TRY_CAST({text} AS {kind.sql}))"
        return f"{text if pa.types.is_temporal(kind.arrow) else self.number(text)}::{kind.sql}"

    @property
    def _moment_type(self) -> str:
        if re.search("%[zZ]", self.date_format or ""):
            return "TIMESTAMPTZ"
        return "TIMESTAMP" if re.search("%-?[HIMSTXcfgn]", self.date_format or "") else "DATE"

    def _moment(self, text: str) -> str:
        # DuckDB lets %Y take 24 for the year 24.
        parsed = f"try_strptime({text}, {quote_text(self.date_format or '')})"
        return f"if(year({parsed}) >= 100, {parsed}, NULL)"


def _local_date(text: str, order: Fits) -> str:
    return f"try_strptime(translate({text}, '-.', '//'), '{_ORDERS[order]}')"


def _digits(number: str) -> str:
    return f"trim(regexp_replace({number}, '[eE].*|[-.]', '', 'g'), '0')"
