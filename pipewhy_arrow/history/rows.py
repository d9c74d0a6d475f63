"""A dataset's retained rows, as one side of a diff."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.numbers import ANY_SCALE, parse_numbers
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.diff.side import Read, Side, side_of
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import Level, ReadState, Retention
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.store.store import Store

HELD_BYTES: Final = 2**20
"""A file up to this size is read once and held. A larger one is read a batch at a time."""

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
    digests = [digest for own in files for digest in own]
    opened = {
        digest: side_of(store.files.read(digest).combine_chunks())
        for digest in digests
        if _is_small(store, digest)
    }
    if large := [digest for digest in dict.fromkeys(digests) if digest not in opened]:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            opened.update(zip(large, pool.map(partial(_checked, store), large), strict=True))
    # Rows outlast a change of profile, and are then compared as the last snapshot asks.
    profile = datasets[-1][0].observations.context.profile_id
    sides = [replace(_joined([opened[digest] for digest in own]), profile=profile) for own in files]
    for side, (snapshot, id_) in zip(sides, datasets, strict=True):
        seen = snapshot.observations
        was_read = side.schema.names and snapshot.records[id_].state == ReadState.COMPLETE
        if was_read and side.row_count != seen.columns["row_count"][seen.rows(np.array([id_], np.uint64))[0]]:
            raise DamageError(f"The catalog {store.catalog_path} lists other rows than the scan read.")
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

    def read(inner: Read, wanted: Sequence[str]) -> pa.RecordBatch:
        batch = inner(wanted)
        return pa.record_batch({n: parse_numbers(batch[n]) if n in names else batch[n] for n in wanted})

    schema = pa.schema(field.with_type(ANY_SCALE) if field.name in names else field for field in side.schema)
    return replace(side, schema=schema, reads=[partial(read, inner) for inner in side.reads])


def _is_small(store: Store, digest: str) -> bool:
    path = store.files.path(digest)
    return path.is_file() and path.stat().st_size <= HELD_BYTES


def _joined(parts: list[Side]) -> Side:
    if len(parts) == 1:
        return parts[0]
    schema = pa.unify_schemas([part.schema for part in parts], promote_options="permissive")
    reads = [read for part in parts for read in part.reads]
    return Side(schema, reads, [size for part in parts for size in part.sizes])


def _checked(store: Store, digest: str) -> Side:
    store.files.check(digest)
    return streamed(pa.OSFile(os.fsencode(store.files.path(digest))))


def streamed(file: pa.NativeFile) -> Side:
    """An Arrow IPC file with at least one batch. It stays open, so it can be read even once it is deleted."""
    reader = pa.ipc.open_file(file)
    schema = reader.schema

    def read(number: int, names: Sequence[str]) -> pa.RecordBatch:
        fields = [schema.get_field_index(name) for name in names]
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        return pa.ipc.open_file(file, options=options).get_batch(number)

    reads: list[Read] = [partial(read, number) for number in range(reader.num_record_batches)]
    narrowest = min(schema, key=lambda field: field.type.num_buffers + field.type.num_fields).name
    return Side(schema, reads, [each([narrowest]).num_rows for each in reads])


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
