"""The first rows of a diff, as a table of text. Nothing here is escaped yet.

The key comes first, and the changed columns follow it. A long cell is shown from just before its first
difference, and a space at either end of a cell is made visible.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os.path import commonprefix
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
_LONGEST_LEAD: Final = 60
"""If a changed cell starts with more equal characters than this, only the last of them are shown."""
_LEAD: Final = 20
_UNSEEN: Final = re.compile(r"(\A +| +\Z|[^\S\x00-\x7f])")


@dataclass(frozen=True)
class Cell:
    """``text`` is None for a null. A cell that is not ``known`` is on a side that lacks its column."""

    text: str | None
    changed: bool = False
    known: bool = True
    start: int = 0
    """The first character that is shown."""

    @property
    def pieces(self) -> Iterator[tuple[str, bool]]:
        """What is shown, and whether each piece stands for something else: a cut, or an unseen space."""
        text = self.text or ""
        if self.start:
            yield f"({counted(self.start, 'character')}) …", True
        for at, piece in enumerate(_UNSEEN.split(text[self.start : self.start + _LONGEST_CELL])):
            if at % 2:
                yield "".join("␣" if each == " " else f"\\u{ord(each):04x}" for each in piece), True
            else:
                yield piece, False
        if (left := len(text) - self.start - _LONGEST_CELL) > 0:
            yield f"… ({counted(left, 'more character')})", True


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


def changed_rows(diff: pa.RecordBatch, blamed: Sequence[str]) -> ChangedRows:
    """Its size does not grow with the diff's, and its notes say what was cut.

    ``blamed`` are the columns that its finding names. In added rows, nothing else singles them out.
    """
    metadata = read_metadata(diff.schema)
    context = metadata.context
    key = list(context["key"])
    every = [field.name for side in ("new", "old") for field in _fields(diff[side])]
    names = list(dict.fromkeys([*key, *every]))
    in_sight = [name for each in diff["columns"][:MOST_ROWS].to_pylist() for name in each or ()]
    changed = [*in_sight, *(context["modified_columns"] or ()), *context["columns_added"], *blamed]
    columns = [name for name in dict.fromkeys([*key, *changed, *names]) if name in names][:_MOST_COLUMNS]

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
        starts = {
            name: _start(old[name][at], new[name][at])
            for name in differing or ()
            if name in old and name in new
        }
        cells = {
            side: [
                Cell(values[name][at], name in (differing or ()), start=starts.get(name, 0))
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
        field.name: list(texts(structs.field(index)))
        for index, field in enumerate(_fields(structs))
        if field.name in columns
    }


def _start(old: str | None, new: str | None) -> int:
    equal = len(commonprefix([old or "", new or ""]))  # noqa: RUF071
    return equal - _LEAD if equal > _LONGEST_LEAD else 0
