"""``verify`` for the terminal: what was checked, or a paragraph for each damaged thing."""

from collections.abc import Iterator

import pyarrow as pa

from pipewhy_arrow.report.prose import Page
from pipewhy_arrow.schema.listing import counted
from pipewhy_arrow.schema.metadata import read_metadata


def verify_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    checked = metadata.context
    if checked["faults"]:
        yield page.styled(f"The store is damaged: {counted(checked['faults'], 'problem')}.", "bold red")
    elif not checked["files"]:
        yield "The store is empty, so there is nothing to check."
    else:
        yield page.styled("The store is sound.", "bold")
        yield from page.paragraph(
            f"Checked the catalog, {counted(checked['files'], 'file')}, "
            f"{counted(checked['snapshots'], 'snapshot')} and all references"
            f"{', and replayed the incident registry' if checked['registries'] else ''}."
        )
    for row in batch.to_pylist():
        yield ""
        yield page.styled(row["file"], "bold")
        for lead, column in (("problem", "problem"), ("affects", "affects"), ("to do", "remedy")):
            yield from page.paragraph(row[column], f"  {lead:<9}", "yellow")
    yield from page.limits(metadata.limitations)
