"""What ``verify`` answers."""

from enum import StrEnum

import pyarrow as pa

from pipewhy_arrow.schema.declare import I64, TEXT, TEXTS, Column, TableSpec


class StorePart(StrEnum):
    """What a stored file belongs to."""

    CATALOG = "CATALOG"
    LEDGER = "LEDGER"
    SNAPSHOT = "SNAPSHOT"
    ROWS = "ROWS"
    SKETCH = "SKETCH"
    INCIDENTS = "INCIDENTS"
    RESULT = "RESULT"
    IMPORT = "IMPORT"
    CACHE = "CACHE"


DAMAGE = TableSpec(
    "verify",
    "One row for each thing that is damaged, the gravest first.",
    Column("file", TEXT, "The file, from the workspace's folder."),
    Column("problem", TEXT, "What is wrong with it."),
    Column(
        "parts",
        TEXTS,
        "What it belongs to. Equal content is kept once, so it may be several.",
        codes=StorePart,
    ),
    Column("snapshots", pa.list_(I64), "The scans whose own observations, rows or sketches it holds."),
    Column("affects", TEXT, "What cannot be used."),
    Column("remedy", TEXT, "What to do."),
)
