"""A glance at a result: an HTML table for a notebook, and one line for a prompt.

Unlike the output formats, which keep every value whole, this reads only the few values that it shows.
"""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import islice
from typing import Final

import pyarrow as pa

from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.text import counted, visible
from pipewhy_arrow.schema.times import time_texts

ROWS: Final = 20
_LINES: Final = 200
_ITEMS: Final = 10
_CHARACTERS: Final = 300
_WRAPS_FROM: Final = 40
_WRAPPERS: Final = (pa.DictionaryScalar, pa.ExtensionScalar, pa.RunEndEncodedScalar, pa.UnionScalar)


def summary(batch: pa.RecordBatch, facts: Sequence[str]) -> str:
    """One line with the table's kind, its size, ``facts`` and how many limitations it has."""
    metadata = read_metadata(batch.schema)
    size = [counted(batch.num_rows, "row"), counted(batch.num_columns, "column")]
    return visible(
        ", ".join([metadata.kind, *size, *facts, counted(len(metadata.limitations), "limitation")])
    )


def html(batch: pa.RecordBatch, facts: Sequence[str]) -> str:
    """The first rows, how many were cut, and every limitation. It has no script and loads nothing."""
    first = batch.slice(0, ROWS)
    head = "".join(f'<th style="text-align:left">{_html(name)}</th>' for name in batch.schema.names)
    rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in zip(*first.columns, strict=True))
    limits = "".join(f"<li>{_html(each.message)}</li>" for each in read_metadata(batch.schema).limitations)
    cut = batch.num_rows - first.num_rows
    return "".join(
        [
            # Without these classes, Jupyter typesets whatever lies between two dollar signs.
            '<div class="tex2jax_ignore mathjax_ignore">',
            f"<p><small>{escape(summary(batch, facts))}</small></p>",
            '<div style="overflow-x:auto"><table style="margin-left:0">',
            f"<thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>",
            f"<p>{counted(cut, 'more row')} not shown. <code>.batch</code> has them all.</p>" if cut else "",
            f"<p><b>Limits</b></p><ul>{limits}</ul>" if limits else "",
            "</div>",
        ]
    )


def with_prose(text: str, table: str) -> str:
    """A command's own words, and below them the HTML of its table, folded away."""
    lines = text.split("\n")
    more = [f"… {counted(len(lines) - _LINES, 'more line')}; print() shows them all"] * (len(lines) > _LINES)
    shown = "\n".join(map(_html, [*lines[:_LINES], *more]))
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><pre>{shown}</pre>'
        f"<details><summary>Rows</summary>{table}</details></div>"
    )


def _cell(value: pa.Scalar) -> str:
    text = _text(value)
    if text is None:
        return '<td style="text-align:left;opacity:.6"><i>NULL</i></td>'
    if len(text) > _CHARACTERS:
        text = f"{text[:_CHARACTERS]}…"
    kind = value.type
    number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    # In a wide table, a browser would otherwise wrap each sentence to one word a line.
    wrap = f"pre-wrap;min-width:{_WRAPS_FROM}ch" if len(text) > _WRAPS_FROM else "pre"
    return f'<td style="text-align:{"right" if number else "left"};white-space:{wrap}">{_html(text)}</td>'


def _text(value: pa.Scalar) -> str | None:
    if not value.is_valid:
        return None
    if isinstance(value, pa.UuidScalar | pa.Bool8Scalar):
        return str(value.as_py())
    if isinstance(value, _WRAPPERS):
        return _text(value.value)
    if isinstance(value, pa.StructScalar):
        fields = (f"{field.name}: {_inner(value[at])}" for at, field in enumerate(value.type))
        return f"{{{_some(fields, value.type.num_fields)}}}"
    if isinstance(value, pa.ListScalar):
        return f"[{_some(map(_inner, value.values), len(value))}]"
    if pa.types.is_temporal(value.type):
        return time_texts(pa.repeat(value, 1))[0]
    if isinstance(value, pa.BinaryScalar) and not isinstance(value, pa.StringScalar):
        return f"0x{value.as_py()[:_CHARACTERS].hex()}"
    return str(value.cast(pa.string()).as_py())


def _inner(value: pa.Scalar) -> str:
    text = _text(value)
    return "NULL" if text is None else text


def _some(items: Iterable[str], count: int) -> str:
    more = [f"… {count - _ITEMS:,} more"] if count > _ITEMS else []
    return ", ".join([*islice(items, _ITEMS), *more])


def _html(text: str) -> str:
    return escape(visible(text))
