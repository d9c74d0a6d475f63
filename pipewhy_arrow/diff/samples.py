"""A few changed rows, a line each."""

from collections.abc import Callable, Collection, Sequence
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.layout import decoded
from pipewhy_arrow.capture.types import TEXT_IDS, value_type
from pipewhy_arrow.diff.row_diff import Edits, Rows
from pipewhy_arrow.schema.text import quote_text

Texts = Callable[[pa.Array], list[str | None]]
"""Gives each value as exact text, and None for a NULL."""

_COLUMNS: Final = 4
_WIDTH: Final = 40
_LEAD: Final = 10
_LINE: Final = 100
_MEASURED: Final = 20
"""The rows and columns whose widths decide which columns are shown."""


def literals(array: pa.Array, texts: Texts) -> list[str]:
    """Values as people read them. Text is quoted, so that NULL, ``''`` and ``'NULL'`` all differ."""
    quoted = value_type(array.type).id in TEXT_IDS
    return [
        "NULL" if text is None else quote_text(text) if quoted else text
        for text in texts(array if isinstance(array, pa.ExtensionArray) else decoded(array))
    ]


def edit_lines(edits: Edits, key: Sequence[str], count: int, texts: Texts) -> list[str]:
    """The first modified rows, as in ``id=4  amount 2500 -> 25000``."""
    if not (count := min(count, edits.old.count)):
        return []
    first = edits.take(np.arange(count))
    old, new = (
        {n: literals(rows.columns[n], texts) for n in first.changed} for rows in (first.old, first.new)
    )
    lines = []
    for row, label in enumerate(_cells(first.new, key, texts)):
        names = [name for name, mask in first.changed.items() if mask[row]]
        changes = [f"{name} {_change(old[name][row], new[name][row])}" for name in names[:_COLUMNS]]
        lines.append(f"{label}  {', '.join(changes)}{_more(len(names) - _COLUMNS)}")
    return lines


def row_lines(
    change: str, rows: Rows, key: Sequence[str], texts: Texts, telling: Collection[str] = ()
) -> list[str]:
    """Whole rows, as in ``added  id=7 amount=100``: the key, the ``telling`` columns, and a few others."""
    others = [name for name in rows.columns if name not in key]
    ranked = sorted(others, key=lambda name: name not in telling)
    # With no key, any column may be what tells one row from another.
    chosen = _fitting(rows, key, ranked, texts, telling) if key else ranked[:_COLUMNS]
    shown = [*key, *(name for name in others if name in chosen)]
    return [f"{change}  {cells}{_more(len(others) - len(chosen))}" for cells in _cells(rows, shown, texts)]


def _fitting(
    rows: Rows, key: Sequence[str], ranked: Sequence[str], texts: Texts, telling: Collection[str]
) -> list[str]:
    """The first columns or, if they make too long a line, short ones in place of those such as UUIDs."""
    first, names = rows.slice(0, min(rows.count, _MEASURED)), ranked[:_MEASURED]
    widths = {name: 1 + max(map(len, _cells(first, [name], texts)), default=0) for name in (*key, *names)}
    room = _LINE - sum(widths[name] for name in key)
    if sum(widths[name] for name in names[:_COLUMNS]) <= room:
        return list(names[:_COLUMNS])
    chosen: list[str] = []
    for name in sorted(names, key=lambda name: (name not in telling, widths[name] > _WIDTH)):
        if len(chosen) < _COLUMNS and (name in telling or not chosen or widths[name] <= room):
            chosen.append(name)
            room -= widths[name]
    return chosen


def shortened(text: str, start: int = 0) -> str:
    """The part of a long text from about ``start``, with dots for what is left out."""
    if len(text) <= _WIDTH:
        return text
    return (
        ("..." if start else "")
        + text[start : start + _WIDTH]
        + ("..." if start + _WIDTH < len(text) else "")
    )


def _cells(rows: Rows, names: Sequence[str], texts: Texts) -> list[str]:
    columns = [
        [f"{name}={shortened(text)}" for text in literals(rows.columns[name], texts)] for name in names
    ]
    return [" ".join(column[row] for column in columns) for row in range(rows.count)]


def _change(old: str, new: str) -> str:
    """Long values are cut around their first difference."""
    shared = next(
        (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = shared - _LEAD if shared > _WIDTH - _LEAD else 0
    return f"{shortened(old, start)} -> {shortened(new, start)}"


def _more(count: int) -> str:
    return f" and {count} more" if count > 0 else ""
