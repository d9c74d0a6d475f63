"""Find the columns that identify a table's rows.

It looks at about the first 250,000 rows or 64 MB, and at one batch of a table known to be over twice that
long. It takes the first of these that is unique there:

- ``id``, which is all that a table of one row can get.
- A column named like ``order_id`` or ``orderId``.
- The first column, if there are others.
- The first two columns, if it saw the whole table.

A float, a nested value or a decimal with a declared fraction is never taken. The last two rules also pass
over decimals, and integers named like a measure, such as ``order_count``. The last takes an integer only if
it is named like an ID or its values recur.
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Final

import numpy as np

from pipewhy_arrow.capture.cells import hash_cells, hash_tuples
from pipewhy_arrow.capture.numbers import ANY_SCALE
from pipewhy_arrow.capture.stream import BATCH_ROWS, Sample, TableStream
from pipewhy_arrow.capture.types import canonical_type, unique_names
from pipewhy_arrow.kernels.mix import Words
from pipewhy_arrow.kernels.multisets import repeats

SAMPLE_ROWS: Final = 250_000

_ID: Final = re.compile(r"(?i:.*[_ ]id)|.*[a-z]I[dD]")
_LABELS: Final = ("text", "binary", "bool", "date", "time")
_WORD: Final = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_MEASURE: Final = re.compile(
    r"n|num|cnt|qty|amt|avg|min|max|mean|median|rank|rows|cents|units|sales|revenue|profit|spend|quantity"
    r"|(count|sum|total|amount|price|cost|fee|val|value|balance|score|size|weight|duration|point)s?"
)


def sample_rows(stream: TableStream) -> int:
    """How far to look. Where the whole is out of reach, one batch tells as much as several."""
    return BATCH_ROWS // 2 if (stream.row_hint or 0) > 2 * SAMPLE_ROWS else SAMPLE_ROWS


def can_identify(data_type: str) -> bool:
    """Whether a column of this canonical type may be part of an inferred key."""
    return data_type in ("integer", "decimal[scale=0]", canonical_type(ANY_SCALE)) or data_type.startswith(
        _LABELS
    )


def infer_key(sample: Sample, types: Mapping[str, str]) -> tuple[str, ...]:
    """The first candidate that is unique in the sample, or no columns. NULL counts as a value.

    ``types`` has the canonical type of each column that is not ignored, in the table's order.
    """
    count: int = sum(batch.num_rows for batch in sample.batches)
    if not count:
        return ()
    names = unique_names(sample.stream.schema.names)

    @cache
    def cells(name: str) -> Words:
        return np.concatenate([hash_cells(batch.column(names.index(name))) for batch in sample.batches])

    def distinct(*key: str) -> int:
        counts = repeats(hash_tuples([cells(name) for name in key]), overwrite=True).counts
        return count - int(counts.sum()) + len(counts)

    for name in _single_columns(types, count):
        if distinct(name) == count:
            return (name,)

    # Two columns are often unique by chance in part of a table, so only the whole can vouch for them.
    pair = tuple(types)[:2]
    if not (
        sample.whole and count > 1 and len(pair) == 2 and all(_is_label(name, types[name]) for name in pair)
    ):
        return ()
    # The numbers by which rows are grouped recur. Those that were measured seldom do.
    numbers = [name for name in pair if types[name] == "integer" and not _is_id(name)]
    measured = any(distinct(name) * 3 > count * 2 for name in numbers)
    return pair if not measured and distinct(*pair) == count else ()


def _single_columns(types: Mapping[str, str], count: int) -> Iterator[str]:
    usable = [name for name, data_type in types.items() if can_identify(data_type)]
    yield from (name for name in usable if name.casefold() == "id")
    if count > 1:  # In one row, every column is unique.
        yield from (name for name in usable if _is_id(name))
        first = next(iter(types), "")
        if len(types) > 1 and _is_label(first, types[first]):
            yield first


def _is_id(name: str) -> bool:
    return name.casefold() == "id" or bool(_ID.fullmatch(name))


def _is_label(name: str, data_type: str) -> bool:
    """Whether a column reads as saying which row this is, and not how much of something it has."""
    if _is_id(name):
        return can_identify(data_type)
    if data_type == "integer":
        return not any(_MEASURE.fullmatch(word.lower()) for word in _WORD.findall(name))
    return data_type.startswith(_LABELS)
