"""A bundle or an archive for the terminal: what was done, and which tables have rows."""

from collections.abc import Iterator

import pyarrow as pa

from pipewhy_arrow.report.prose import Page
from pipewhy_arrow.schema.metadata import read_metadata


def parcel_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    yield page.styled(metadata.context["done"], "bold")
    if filled := [f"{row['table']} {row['rows']:,}" for row in batch.to_pylist() if row["rows"]]:
        yield from page.phrases(filled, "  rows   ")
    yield from page.limits(metadata.limitations)
