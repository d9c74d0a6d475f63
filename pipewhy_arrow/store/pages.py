"""A long table that is stored as several files, so that a change rewrites only a part of it."""

from collections.abc import Mapping

import pyarrow as pa


def page_name(kind: str, first_row: int) -> str:
    """The name of a page among its owner's ``live_tables``. A table that is stored whole is one page."""
    return f"{kind} {first_row}" if first_row else kind


def pages_of(files: Mapping[str, str], kind: str) -> dict[int, str]:
    """The digests of one table among an owner's files, by ascending first row."""
    names = ((name.partition(" "), digest) for name, digest in files.items())
    return dict(sorted((int(row or 0), digest) for (own, _, row), digest in names if own == kind))


def join_pages(tables: Mapping[str, pa.RecordBatch]) -> dict[str, pa.RecordBatch]:
    """An owner's tables, each of them whole. The metadata is that of its last page."""
    pages: dict[str, dict[int, pa.RecordBatch]] = {}
    for name, table in tables.items():
        kind, _, row = name.partition(" ")
        pages.setdefault(kind, {})[int(row or 0)] = table
    return {kind: _joined([own[row] for row in sorted(own)]) for kind, own in pages.items()}


def _joined(pages: list[pa.RecordBatch]) -> pa.RecordBatch:
    if len(pages) == 1:
        return pages[0]
    return pa.concat_batches(pages).replace_schema_metadata(pages[-1].schema.metadata)
