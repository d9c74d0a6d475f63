"""Any result as a table for the terminal.

rich measures and styles the text. Its ``Table`` is not used, because it is slow on long results
and breaks a name or a number in two to make it fit.
"""

import textwrap
from collections.abc import Sequence
from itertools import zip_longest
from typing import Final

import pyarrow as pa
from rich.cells import cell_len
from rich.style import Style

from pipewhy_arrow.diff.cell_text import is_number, texts
from pipewhy_arrow.report.text import for_terminal
from pipewhy_arrow.schema.metadata import read_metadata

_GAP: Final = "  "
_NARROWEST_WRAP: Final = 16
# One huge value must not pad every other row to its length.
_WIDEST_PADDING: Final = 120


def table_text(batch: pa.RecordBatch, *, width: int | None = None, colour: bool = False) -> str:
    """Lay out the rows, and the limitations under them.

    No value is ever cut. Text is wrapped at spaces if that makes the table fit ``width``;
    otherwise each row is one line.
    """
    lines = table_lines(batch, width, colour) if batch.num_columns else []
    if not batch.num_rows:
        lines.append("(no rows)")
    if limitations := read_metadata(batch.schema).limitations:
        lines += ["", _bold("Limits:", colour)]
    for limitation in limitations:
        first, *rest = _wrap(for_terminal(limitation.message), width and max(width - 2, _NARROWEST_WRAP))
        lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return "".join(f"{line}\n" for line in lines)


def table_lines(batch: pa.RecordBatch, width: int | None, colour: bool, null: str = "NULL") -> list[str]:
    columns: Sequence[Sequence[str]] = [
        [for_terminal(name), *(null if text is None else for_terminal(text) for text in texts(column))]
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
    ]
    sizes = [max(map(_size, cells)) for cells in columns]
    if width is not None and (narrower := _shrink(columns, sizes, width)):
        columns, sizes = _wrap_rows(columns, narrower), narrower
    sizes = [min(size, max(width or 0, _WIDEST_PADDING)) for size in sizes]
    padded = map(_pad, columns, sizes, (is_number(field.type) for field in batch.schema))
    header, *rows = (_GAP.join(row).rstrip(" ") for row in zip(*padded, strict=True))
    return [_bold(header, colour), _GAP.join("-" * size for size in sizes), *rows]


def _shrink(columns: Sequence[Sequence[str]], sizes: Sequence[int], width: int) -> list[int] | None:
    """Narrow the widest columns until all fit. None if they fit already, or cannot without a cut."""
    room = width - len(_GAP) * (len(columns) - 1)
    if sum(sizes) <= room:
        return None
    floors = [max(map(_size, [name, *" ".join(cells).split(" ")])) for name, *cells in columns]
    for cap in range(room, _NARROWEST_WRAP - 1, -1):
        narrower = [max(floor, min(size, cap)) for floor, size in zip(floors, sizes, strict=True)]
        if sum(narrower) <= room:
            return narrower
    return None


def _wrap_rows(columns: Sequence[Sequence[str]], sizes: Sequence[int]) -> list[Sequence[str]]:
    rows = zip(*columns, strict=True)
    lines = (line for row in rows for line in zip_longest(*map(_wrap, row, sizes), fillvalue=""))
    return list(zip(*lines, strict=True))


def _wrap(text: str, size: int | None) -> list[str]:
    if size is None or len(text) <= size:
        return [text]
    return textwrap.wrap(text, size, break_long_words=False, break_on_hyphens=False) or [""]


def _pad(cells: Sequence[str], size: int, right: bool) -> list[str]:
    if right:
        return [" " * (size - _size(cell)) + cell for cell in cells]
    return [cell + " " * (size - _size(cell)) for cell in cells]


def _size(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _bold(text: str, colour: bool) -> str:
    return Style(bold=True).render(text) if colour else text
