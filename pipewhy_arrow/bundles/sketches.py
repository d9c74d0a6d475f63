"""The sketches that go into a bundle."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.sketch import SKETCH_ID, Sketch
from pipewhy_arrow.history.diff.sketch_side import SketchSide
from pipewhy_arrow.history.rows import ignored_names
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import ReadState
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.bundles import SHARED_SKETCHES
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.store.store import Store

_NO_KEY: Final = "it has no key"
_NOT_KEPT: Final = "only its fingerprints were kept"
_UNREAD: Final = "the last scan did not read it"

_REVEALS_KEYS: Final = Limitation(
    LimitationCode.SKETCHES_REVEAL_KEYS,
    "A sketch can reveal keys, and the values of a small table's rows or of those that changed between two "
    "bundles. Give this bundle only to those who may know them.",
)


def shared_table(root: Path, artifact_ids: Iterable[int]) -> pa.RecordBatch:
    """The last scan's sketch of each of these datasets: the stored one, or one made from retained rows.

    IDs of anything but a scanned dataset are passed over. Limitations name the datasets that have none.
    """
    store = Store(root)
    with store.read() as reader:
        history = History(reader)
    ledger, last = history.ledger, history.snapshot(history.last.number)
    nodes, rows = Nodes(ledger), []
    without: dict[str, list[str]] = defaultdict(list)
    for id_ in sorted(set(map(int, artifact_ids)) & last.records.keys()):
        if not nodes.scanned[id_]:
            continue
        kept = last.records[id_]
        if kept.state != ReadState.COMPLETE or not kept.key_ids:
            if kept.state != ReadState.ABSENT:
                without[_NO_KEY if kept.state == ReadState.COMPLETE else _UNREAD].append(nodes.name(id_))
            continue
        side = SketchSide(store, ledger, last, id_, nodes)
        if (sketch := side.sketch(side.key)) is None:
            without[_NOT_KEPT].append(side.name)
            continue
        facts = {
            "artifact_id": id_,
            "snapshot": last.number,
            "algorithm_id": last.observations.context.algorithm_id,
            "ignored_columns": ignored_names(ledger, last, id_),
        }
        rows.append(facts | _row(side, sketch))
    notes = [
        Limitation(LimitationCode.NO_SKETCH, f"No sketch, because {cause}: {listing(names, 3)}.")
        for cause, names in without.items()
    ]
    return SHARED_SKETCHES.from_rows(rows, {"snapshot": last.number}, [_REVEALS_KEYS, *notes])


def _row(side: SketchSide, sketch: Sketch) -> dict[str, Any]:
    repeats = sketch.repeats
    repeated_keys, words = (repeats.keys, repeats.words) if repeats else (None, np.zeros(0, np.uint64))
    return {
        "sketch_id": SKETCH_ID,
        "profile": side.profile,
        "key": side.key,
        "columns": list(side.columns),
        "types": list(side.columns.values()),
        "row_count": side.row_count,
        "fingerprint": side.fingerprint,
        "cells": sketch.cells.ravel(),
        "repeated_keys": repeated_keys,
        "repeated_words": words,
        "unsigned": sketch.unsigned,
    }
