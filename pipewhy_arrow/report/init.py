"""What ``init`` found, for the terminal."""

from collections.abc import Iterator

import pyarrow as pa

from pipewhy_arrow.report.prose import Page
from pipewhy_arrow.schema.listing import listing
from pipewhy_arrow.schema.metadata import read_metadata


def init_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    yield page.styled(f"Wrote {metadata.context['config']}", "bold")
    for row in batch.to_pylist():
        yield from page.paragraph(f"{row['uri']}  {row['note']}", f"  {row['kind']:<8}")
    if suggested := metadata.context["suggested"]:
        advice = f"The file ends with settings for {listing(suggested)}. Uncomment those of tables that grow."
        yield from ["", *page.paragraph(advice)]
    for limitation in metadata.limitations:
        yield from ["", *page.paragraph(limitation.message)]
    first = metadata.context["before_scan"]
    yield from ["", f"Next: {first}, then pipewhy scan" if first else "Next: pipewhy scan"]
