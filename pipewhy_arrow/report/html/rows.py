"""The first rows of a diff, as a table of text. Nothing here is escaped yet."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.diff.cell_text import texts
from pipewhy_arrow.diff.table import CHANGES
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.text import counted, listing

MOST_ROWS: Final = 10
"""Of each kind of change."""
_MOST_COLUMNS: Final = 16
_LONGEST_CELL: Final = 300


@dataclass(frozen=True)
class Cell:
    """``text`` is None for a null. A cell that is not ``known`` is on a side that lacks its column."""

    text: str | None
    changed: bool = False
    known: bool = True


@dataclass(frozen=True)
class ChangedRow:
    """``sides`` has the row "before", "after" or both."""

    change: str
    sides: Mapping[str, Sequence[Cell]]


@dataclass(frozen=True)
class ChangedRows:
    notes: Sequence[str]
    key: Sequence[str] = ()
    columns: Sequence[str] = ()
    rows: Sequence[ChangedRow] = ()


def changed_rows(diff: pa.RecordBatch) -> ChangedRows:
    """Its size does not grow with the diff's, and its notes say what was cut."""
    metadata = read_metadata(diff.schema)
    context = metadata.context
    key = list(context["key"])
    every = [field.name for side in ("new", "old") for field in _fields(diff[side])]
    names = list(dict.fromkeys([*key, *every]))
    wanted = list(dict.fromkeys([*key, *(context["modified_columns"] or ()), *names]))
    kept = set(wanted[:_MOST_COLUMNS])
    columns = [name for name in names if name in kept]

    rows: list[ChangedRow] = []
    start = 0
    for change in CHANGES:
        count = pc.sum(pc.equal(diff["change"], change)).as_py() or 0
        rows += _rows(change, diff.slice(start, min(count, MOST_ROWS)), columns) if columns else []
        start += count
    notes = list(_schema_notes(context))
    if rows and len(rows) < len(diff):
        notes.append(f"Showing {len(rows):,} of {counted(len(diff), 'changed row')}.")
    if rows and len(columns) < len(names):
        notes.append(
            f"Showing {len(columns):,} of {counted(len(names), 'column')}. Changed ones have priority."
        )
    return ChangedRows([*notes, *(each.message for each in metadata.limitations)], key, columns, rows)


def _schema_notes(context: Mapping[str, Any]) -> Iterator[str]:
    lists = {
        "Columns added": context["columns_added"],
        "Columns removed": context["columns_removed"],
        "Case changed": [f"{a} → {b}" for a, b in context["columns_renamed"].items()],
        "Types changed": [f"{name} ({a} → {b})" for name, (a, b) in context["columns_retyped"].items()],
    }
    return (f"{label}: {listing(names, _MOST_COLUMNS)}." for label, names in lists.items() if names)


def _fields(structs: pa.Array) -> list[pa.Field]:
    return list(structs.type) if pa.types.is_struct(structs.type) else []


def _rows(change: str, part: pa.RecordBatch, columns: Sequence[str]) -> Iterator[ChangedRow]:
    key, old, new = (_texts(part[side], columns) for side in ("key", "old", "new"))
    sides = {"before": key | old, "after": key | new}
    if change != "modified":
        del sides["before" if change == "added" else "after"]
    for at, differing in enumerate(part["columns"].to_pylist()):
        cells = {
            side: [
                Cell(values[name][at], name in (differing or ()))
                if name in values
                else Cell(None, known=False)
                for name in columns
            ]
            for side, values in sides.items()
        }
        yield ChangedRow(change, cells)


def _texts(structs: pa.Array, columns: Sequence[str]) -> dict[str, list[str | None]]:
    if structs.null_count or not len(structs):
        return {}
    return {
        field.name: [text and _cut(text) for text in texts(structs.field(index))]
        for index, field in enumerate(_fields(structs))
        if field.name in columns
    }


def _cut(text: str) -> str:
    left = len(text) - _LONGEST_CELL
    return f"{text[:_LONGEST_CELL]}… ({counted(left, 'more character')})" if left > 0 else text
