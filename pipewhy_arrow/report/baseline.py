"""A baseline for the terminal: what is routine, and then a line for each column."""

from collections.abc import Iterator
from itertools import groupby
from typing import Final

import pyarrow as pa

from pipewhy_arrow.report.text import Page
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.baselines import Statistic
from pipewhy_arrow.schema.text import counted

_LEAD: Final = "  {:<20}  "
_WORDS: Final = {
    Statistic.MAGNITUDE: "typically",
    Statistic.MOVED: "multiplied by",
    Statistic.AGE: "age when changed",
    Statistic.DOMINANT: "commonest value",
    Statistic.MIDPOINT: "middle of the day's rows",
    Statistic.NULLS: "NULL",
    Statistic.NULLS_GAINED: "NULL in new rows",
    Statistic.NULLS_IN_TABLE: "NULL in all rows",
}


def baseline_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    context, rows = metadata.context, batch.to_pylist()
    cut = f", and {context['cut_loads']:,} more going by its dates" if context["cut_loads"] else ""
    yield from page.paragraph(f"{context['dataset']}: {counted(context['loads'], 'load')} seen{cut}", "")
    if context["expect"]:
        yield from page.paragraph(f'expect = "{context["expect"]}" comes first', _LEAD.format("config"))
    for label, routine in (("routine", True), ("not routine", False)):
        kinds = [
            f"{row['column'] or ''} {_named(row['statistic'])}".strip()
            for row in rows
            if row["routine"] is routine
        ]
        yield from page.paragraph(", ".join(kinds), _LEAD.format(label)) if kinds else ()
    # What never occurs would fill the screen.
    ranged = [row for row in rows if row["high"] or row["statistic"] == Statistic.NULLS]
    for column, own in groupby(ranged, lambda row: row["column"]):
        figures = "; ".join(f"{_named(row['statistic'])} {row['usual']}" for row in own)
        yield from page.paragraph(figures, _LEAD.format("(rows)" if column is None else column))
    yield from page.limits(metadata.limitations)


def _named(statistic: str) -> str:
    return _WORDS.get(Statistic(statistic), statistic.lower().replace("_", " "))
