"""Text for people and for SQL: lists of names, counts, code names and quoting."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import numpy.typing as npt
import pyarrow as pa


def listing(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many are left out.

    >>> listing(["a", "b", "c", "d"], 2)
    'a, b and 2 more'
    """
    if len(names) <= most:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float, *, signed: bool = False) -> str:
    """A number as people read it: to two places, or to four digits if it is small.

    >>> figure(3360.0, signed=True), figure(1234.5678), figure(0.0123456), figure(0, signed=True)
    ('+3,360', '1,234.57', '0.01235', '0')
    """
    sign = "+" * (signed and value != 0)
    if abs(value) < 10:
        return f"{value + 0.0:{sign}.4g}"
    return f"{value:{sign},.2f}".removesuffix(".00")


def code_names(codes: type[IntEnum], values: npt.NDArray[np.uint8]) -> pa.StringArray:
    """The name of each code.

    >>> from pipewhy_arrow.schema.codes import Status
    >>> code_names(Status, np.array([1, 0], np.uint8)).to_pylist()
    ['CHANGED', 'SAME']
    """
    return pa.array([code.name for code in codes]).take(values)


def quote_name(name: str) -> str:
    """``name`` as an SQL identifier."""
    return '"' + name.replace('"', '""') + '"'


def quote_path(parts: Sequence[str]) -> str:
    """A catalog's, schema's or table's name in SQL, from its parts."""
    return ".".join(map(quote_name, parts))


def quote_text(text: str) -> str:
    """``text`` as an SQL literal. Binding a parameter instead would make DuckDB import pandas."""
    return "'" + text.replace("'", "''") + "'"


def spellings(name: str) -> set[str]:
    """A name as it is, and as SQL and messages quote it."""
    return {name, name.replace('"', '""'), name.replace("'", "''"), repr(name)[1:-1]}


def visible(text: str) -> str:
    """Spell out controls, and the marks that hide or reorder text."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
