"""Where a dataset's rows ended at its last scan, so that this one can sum the older rows apart."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from pipewhy_arrow.capture.ranges import marks_after, numbers_of, range_columns
from pipewhy_arrow.capture.types import canonical_type, text_digest
from pipewhy_arrow.kernels.mix import Indices
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.store.files import Files
from pipewhy_arrow.store.row_files import StoredRows
from pipewhy_arrow.store.sketches import sketch_from


def last_marks(
    files: Files, sketch_files: Sequence[str], row_files: Sequence[str], key: Sequence[str]
) -> Mapping[int, Indices]:
    """From its sketch, or from its rows if it has just outgrown them. Marks only sharpen an answer."""
    with suppress(DamageError):
        if sketch_files and (sketch := sketch_from(files.read(sketch_files[0]))):
            return marks_after(sketch.ranges)
        if row_files:
            side = StoredRows.open(files, row_files).side()
            types = {field.name: canonical_type(field.type) for field in side.schema}
            marks = {}
            for name in range_columns(types, key):
                highest = side.each([name], lambda batch, _: _highest(numbers_of(batch.column(0))[0]))
                marks[text_digest(name)] = _highest(np.concatenate(highest))
            return marks
    return {}


def _highest(values: Indices) -> Indices:
    return values.max(keepdims=True) if len(values) else values
