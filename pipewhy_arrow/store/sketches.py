"""A sketch as a stored file. The catalog lists it like retained rows, under a key of its own."""

import hashlib
from collections.abc import Sequence

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.ranges import from_words, to_words
from pipewhy_arrow.capture.sketch import SKETCH_ID, Repeats, Sketch
from pipewhy_arrow.kernels import iblt
from pipewhy_arrow.store.artifacts import SKETCH
from pipewhy_arrow.store.store import Store


def sketch_key(content_key: str, key: Sequence[str]) -> str:
    """Names the sketch of one content under one key."""
    return (
        SKETCH.prefix
        + hashlib.sha256(msgspec.json.encode([SKETCH_ID, content_key, sorted(key)])).hexdigest()[:32]
    )


def sketch_batch(sketch: Sketch) -> pa.RecordBatch:
    """One row that holds all of a sketch."""
    repeats = sketch.repeats
    repeated_keys, words = (repeats.keys, repeats.words) if repeats else (None, np.zeros(0, np.uint64))
    ranges = to_words(sketch.ranges)
    return pa.record_batch(
        {
            "sketch_id": [SKETCH_ID],
            "cells": pa.ListArray.from_arrays([0, sketch.cells.size], sketch.cells.ravel()),
            "repeated_keys": pa.array([repeated_keys], pa.int64()),
            "repeated_words": pa.ListArray.from_arrays([0, len(words)], words),
            "unsigned": [sketch.unsigned],
            "ranges": pa.ListArray.from_arrays([0, len(ranges)], ranges),
        }
    )


def load_sketch(store: Store, key: str) -> Sketch | None:
    """The sketch that a snapshot names; None if ``gc`` dropped it, or if another algorithm made it."""
    if (table := store.rows(key)) is None:
        with store.read() as reader:
            reader.require_dropped(key)
        return None
    return sketch_from(table)


def sketch_from(table: pa.Table) -> Sketch | None:
    """One of format 1 has no ranges."""
    if table["sketch_id"][0].as_py() != SKETCH_ID:
        return None
    cells, words = (table[name][0].values.to_numpy() for name in ("cells", "repeated_words"))
    count = table["repeated_keys"][0].as_py()
    repeats = None if count is None else Repeats(count, words)
    ranges = from_words(table["ranges"][0].values.to_numpy()) if "ranges" in table.column_names else ()
    return Sketch(cells.reshape(iblt.SHAPE), repeats, table["unsigned"][0].as_py(), tuple(ranges))
