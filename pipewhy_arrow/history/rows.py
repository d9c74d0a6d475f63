"""A dataset's retained rows, as one side of a diff."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.numbers import ANY_SCALE, parse_numbers
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.diff.side import Side
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import Level, ReadState, Retention
from pipewhy_arrow.store.row_files import StoredRows, mislisted
from pipewhy_arrow.store.store import Store

_TEXT_NUMBER: Final = " is read as text: no decimal type fits its NUMERIC."


def retained_sides(store: Store, *datasets: tuple[Snapshot, int]) -> list[Side] | None:
    """The rows of each dataset in its snapshot, or None unless the store has them all.

    Rows count whichever snapshot kept that content. Raises ``DamageError`` for a damaged file.
    """
    with store.read() as reader:
        eraser = reader.eraser()
        files = [reader.retained_files(snapshot.records[id_].content_key or "") for snapshot, id_ in datasets]
        for own, (snapshot, id_) in zip(files, datasets, strict=True):
            kept = snapshot.records[id_]
            if not own and kept.retention == Retention.ROWS:
                reader.require_dropped(kept.content_key or "")
    if not all(files):
        return None
    # Rows outlast a change of profile, and are then compared as the last snapshot asks.
    profile = datasets[-1][0].observations.context.profile_id
    sides = [
        replace(_checked_side(store, own, *dataset), profile=profile)
        for own, dataset in zip(files, datasets, strict=True)
    ]
    for at, (_, id_) in enumerate(datasets):
        # Equal tables share their files, so a name that only one of them erased is replaced on reading.
        if erase := eraser.within(id_):
            sides[at] = sides[at].renamed({name: erase(name) for name in sides[at].schema.names})
    sides = [
        side.renamed(snapshot.renamed[id_]) if id_ in snapshot.renamed else side
        for side, (snapshot, id_) in zip(sides, datasets, strict=True)
    ]
    numbers = {field.name for side in sides for field in side.schema if field.type == ANY_SCALE}
    return [_like(side, snapshot, numbers) for side, (snapshot, _) in zip(sides, datasets, strict=True)]


def _checked_side(store: Store, listed: Sequence[str], snapshot: Snapshot, artifact_id: int) -> Side:
    """The rows in these files. They must add up to the count and the fingerprint that the scan found."""
    rows, seen = StoredRows.open(store.files, listed), snapshot.observations
    if snapshot.records[artifact_id].state == ReadState.COMPLETE:
        (row,) = seen.rows(np.array([artifact_id], np.uint64))
        count, fingerprint = (int(seen.columns[name][row]) for name in ("row_count", "fingerprint"))
        if not rows.adds_up_to(count, fingerprint):
            raise mislisted(store.files)
    return rows.side()


def _like(side: Side, snapshot: Snapshot, numbers: Collection[str]) -> Side:
    """The side with numbers where another has them, if its scan could only read them as text."""
    texts = [field.name for field in side.schema if field.name in numbers and field.type == pa.string()]
    noted = text_number_notes(snapshot) if texts else ()
    names = [name for name in texts if any(column.endswith(f".{name}") for column in noted)]
    return (as_numbers(side, names) if names else None) or side


def text_number_notes(snapshot: Snapshot) -> set[str]:
    """Each ``table.column`` that the scan read as text, before a bare NUMERIC was read as a number."""
    messages = (note.message for note in snapshot.limitations)
    return {message.removesuffix(_TEXT_NUMBER) for message in messages if message.endswith(_TEXT_NUMBER)}


def as_numbers(side: Side, names: Collection[str]) -> Side | None:
    """The side with these text columns parsed. None if a value does not fit."""
    if not all(
        side.each([*names], lambda batch, _: all(parse_numbers(c) is not None for c in batch.columns))
    ):
        return None
    return side.converted(dict.fromkeys(names, ANY_SCALE), lambda _, texts: parse_numbers(texts))


def key_names(ledger: Ledger, snapshot: Snapshot, artifact_id: int) -> list[str]:
    return _names(ledger, snapshot.records[artifact_id].key_ids)


def ignored_names(ledger: Ledger, snapshot: Snapshot, artifact_id: int) -> list[str]:
    seen = snapshot.observations.columns
    own = (seen["parent_id"] == artifact_id) & (seen["level"] == Level.COLUMN.value)
    return _names(ledger, seen["artifact_id"][own & (seen["state"] == ReadState.NOT_SELECTED.value)].tolist())


def _names(ledger: Ledger, column_ids: Sequence[int]) -> list[str]:
    return [_nodes(ledger).name(column_id) for column_id in column_ids]


@lru_cache(maxsize=1)
def _nodes(ledger: Ledger) -> Nodes:
    """Indexing a large ledger costs more than diffing a small table, and ``why`` may diff hundreds."""
    return Nodes(ledger)
