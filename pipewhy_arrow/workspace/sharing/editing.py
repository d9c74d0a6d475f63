"""Change a bundle's tables and their metadata. What is replaced leaves no bytes behind."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata

Tables = dict[str, pa.RecordBatch]
"""By the name of their view."""


def column(batch: pa.RecordBatch, name: str) -> npt.NDArray[Any]:
    return np.asarray(batch[name].to_numpy(zero_copy_only=False))


def with_columns(batch: pa.RecordBatch, **columns: Any) -> pa.RecordBatch:
    arrays = [
        pa.array(columns[field.name], field.type) if field.name in columns else batch[field.name]
        for field in batch.schema
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=batch.schema)


def replaced(values: pa.Array, gone: Mask, stand_in: pa.Array | str | list[str]) -> pa.Array:
    """``stand_in`` where ``gone``: an array has one for each row. A null stays null."""
    rows = np.arange(len(values))
    others = stand_in.cast(TEXT) if isinstance(stand_in, pa.Array) else pa.array([stand_in], values.type)
    chosen = np.where(gone, len(values) + np.minimum(rows, len(others) - 1), rows)
    return pa.concat_arrays([values, others]).take(pa.array(chosen, mask=np.asarray(values.is_null())))


def with_items(lists: pa.ListArray, items: pa.Array) -> pa.ListArray:
    """The same lists, with these in place of ``lists.flatten()``."""
    offsets = lists.offsets.to_numpy()
    return pa.ListArray.from_arrays(offsets - offsets[0], items)


def noted(batch: pa.RecordBatch, *notes: Limitation) -> pa.RecordBatch:
    """With these limitations before its own."""
    metadata = read_metadata(batch.schema)
    return with_metadata(batch, metadata.kind, metadata.context, [*notes, *metadata.limitations])


def reworded(
    batch: pa.RecordBatch,
    context: Callable[[dict[str, Any]], Mapping[str, Any]] = dict,
    limitation: Callable[[Limitation], Limitation | None] = lambda same: same,
) -> pa.RecordBatch:
    """With its context and each limitation passed through these. None drops a limitation."""
    metadata = read_metadata(batch.schema)
    limitations = filter(None, map(limitation, metadata.limitations))
    return with_metadata(batch, metadata.kind, context(metadata.context), limitations)
