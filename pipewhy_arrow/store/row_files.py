"""Retained rows on the disk: files of rows, which scans share, and each content's selection from them.

A file of rows has the table's columns, and last the hash of each row. (Format 1 has no hashes.) The
catalog lists a content's files under its key. If the content is not simply all of their rows, the
first in the list is a selection: the positions of its rows, counted through the other files.
"""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.layout import without_dictionaries
from pipewhy_arrow.capture.stream import BATCH_BYTES, BATCH_ROWS
from pipewhy_arrow.capture.types import replace_leaves
from pipewhy_arrow.diff.side import KnownRead, Read, Side, picked
from pipewhy_arrow.kernels.mix import Indices, Words
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.store.files import Files, StagedFile, Staging

HELD_BYTES: Final = 2**20
"""A file up to this size is read once and held. A larger one is read a batch at a time."""

_PROFILE: Final = b"pipewhy.hashed_under"
"""In the metadata of a file of rows, the profile of its hashes."""
_COUNTS: Final = b"pipewhy.selects_from"
"""In the metadata of a selection, how many rows each of the other files has."""
_FAR: Final = -128
_FEW_MOVES: Final = 256
_OFFSET_TYPES: Final = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
_NOT_PLAIN: Final = {*_OFFSET_TYPES, pa.uuid().id}
"""Views, and extension types, which all have one ID."""


class RowFile:
    """A file that matched its digest. ``profile`` is None if it has no hashes.

    Without ``hold``, even a small one stays on the disk, which is quicker if only its hashes are wanted.
    """

    def __init__(self, files: Files, digest: str, hold: bool = True) -> None:
        self.digest, self._files, self._path = digest, files, files.path(digest)
        self._held: list[pa.RecordBatch] | None = None
        if not hold or _is_large(files, digest):
            files.check_once(digest)
            with self._opened() as reader:
                stored, self.batch_count = reader.schema, reader.num_record_batches
        else:
            table = files.read(digest)
            stored = table.schema
            self._held = table.combine_chunks().to_batches(BATCH_ROWS) or [no_rows(stored)]
            self.batch_count = len(self._held)
        profile = (stored.metadata or {}).get(_PROFILE)
        self.profile: str | None = profile and profile.decode()
        self.schema = pa.schema(list(stored)[: -1 if profile else None])

    def read(self, number: int, names: Sequence[str]) -> pa.RecordBatch:
        """Some columns of one batch."""
        return self._read(number, [self.schema.get_field_index(name) for name in names])

    def hashes(self, number: int) -> Words:
        hashes: Words = self._read(number, [len(self.schema)]).column(0).to_numpy()
        return hashes

    @cached_property
    def sizes(self) -> list[int]:
        """The rows of each batch."""
        if self._held:
            return [batch.num_rows for batch in self._held]
        if self.profile:
            return [size for size, _ in self._tallies()]
        widths = [kind.num_buffers + kind.num_fields for kind in self.schema.types]
        narrowest = widths.index(min(widths))
        return [self._read(number, [narrowest]).num_rows for number in range(self.batch_count)]

    def hash_sum(self, number: int, rows: np.ndarray | None) -> int:
        """Of some rows of one batch, or else of all."""
        if rows is None and not self._held:
            return self._tallies()[number][1]
        hashes = self.hashes(number)
        return int((hashes if rows is None else hashes.take(rows)).sum())

    def _tallies(self) -> list[tuple[int, int]]:
        """Each batch's rows, and the sum of their hashes. Every scan that shares the file needs both."""
        batches = map(self.hashes, range(self.batch_count))
        return self._files.once("tallies", self.digest, lambda: [(len(b), int(b.sum())) for b in batches])

    def _read(self, number: int, fields: list[int]) -> pa.RecordBatch:
        if self._held:
            return self._held[number].select(fields)
        # Arrow gives the fields in the file's order, and all of them if none is named.
        ascending = sorted(set(fields))
        with self._opened(ascending) as reader:
            return reader.get_batch(number).select([ascending.index(field) for field in fields])

    @contextmanager
    def _opened(self, fields: list[int] | None = None) -> Iterator[pa.ipc.RecordBatchFileReader]:
        """Each read opens it anew, since a command may use more files than it can keep open."""
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        try:
            with pa.OSFile(os.fsencode(self._path)) as file:
                yield pa.ipc.open_file(file, options=options)
        except (OSError, pa.ArrowInvalid) as error:
            raise DamageError(f"Cannot read the stored file {self._path}: {error}.") from error


class RowWriter:
    """Stages rows with their hashes. It joins short batches, and starts a file where the schema changes."""

    def __init__(self, staging: Staging, profile: str, is_large: bool) -> None:
        self._staging, self._profile = staging, profile
        # LZ4 takes more room than zstd, but a large table then diffs several times faster.
        self._compression = "lz4" if is_large else "zstd"
        self._file: StagedFile | None = None
        self._pending: list[pa.RecordBatch] = []
        self._pending_rows = self._pending_bytes = self._file_rows = 0
        self._written: list[tuple[str, int]] = []
        self.row_count = 0

    def add(self, batch: pa.RecordBatch, hashes: Words) -> None:
        """``batch`` must be ``storable``."""
        schema = batch.schema.append(pa.field("", pa.uint64())).with_metadata({_PROFILE: self._profile})
        batch = pa.RecordBatch.from_arrays([*batch.columns, pa.array(hashes)], schema=schema)
        if self._file is None or not self._file.schema.equals(schema):
            self._close()
            self._file = self._staging.open(schema, self._compression)
        size = bytes_of(batch)
        if self._pending_rows + batch.num_rows > BATCH_ROWS or self._pending_bytes + size > BATCH_BYTES:
            self._flush()
        self._pending.append(batch)
        self._pending_rows += batch.num_rows
        self._pending_bytes += size
        self._file_rows += batch.num_rows
        self.row_count += batch.num_rows

    def finish(self) -> list[tuple[str, int]]:
        """The digest of each file, and how many rows it has."""
        self._close()
        return self._written

    def discard(self) -> None:
        self._pending.clear()
        if self._file is not None:
            self._file.discard()
            self._file = None

    def _flush(self) -> None:
        if self._file and self._pending:
            batch = pa.concat_batches(self._pending) if self._pending[1:] else self._pending[0]
            self._file.write(batch)
            self._pending, self._pending_rows, self._pending_bytes = [], 0, 0

    def _close(self) -> None:
        self._flush()
        if self._file is not None:
            self._written.append((self._file.finish(), self._file_rows))
            self._file, self._file_rows = None, 0


def storable(batch: pa.RecordBatch, rows: Indices | None = None) -> pa.RecordBatch:
    """All of a batch or some of its rows, in a layout that holds nothing of any other row.

    The resulting schema depends only on the batch's.
    """
    if rows is None and any(
        "run_end" in text or "list_view" in text for text in map(str, batch.schema.types)
    ):
        rows = np.arange(batch.num_rows)
    if rows is not None and batch.num_columns:
        columns = picked(batch, rows).columns
        fields = [field.with_type(column.type) for field, column in zip(batch.schema, columns, strict=True)]
        batch = pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields))
    # An IPC file has one dictionary for each column, while a table's batches may not.
    batch = without_dictionaries(batch).replace_schema_metadata(None)
    for at, field in enumerate(batch.schema):
        # A view points into buffers that it shares with other rows, and that would be written whole.
        if (plain := replace_leaves(field.type, lambda leaf: _OFFSET_TYPES.get(leaf.id, leaf))) != field.type:
            batch = batch.set_column(at, field, batch.column(at).cast(plain).cast(field.type))
    return batch


def bytes_of(batch: pa.RecordBatch) -> int:
    """The memory of its own rows, or of all its buffers in a layout where Arrow cannot tell."""
    try:
        return int(batch.nbytes)
    except pa.ArrowException:
        return int(batch.get_total_buffer_size())


def no_rows(schema: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([pa.nulls(0, field.type) for field in schema], schema=schema)


def _is_large(files: Files, digest: str) -> bool:
    path = files.path(digest)
    return path.is_file() and path.stat().st_size > HELD_BYTES


# Selections


@dataclass(frozen=True, eq=False)
class Selection:
    """A content's rows: those at ``positions`` in the files ``digests``, which have ``counts`` rows.

    A row may be taken more than once.
    """

    digests: Sequence[str]
    counts: Sequence[int]
    positions: Indices

    def used(self) -> list[np.ndarray]:
        """For each file, a mask of the rows that are taken."""
        mask = np.zeros(sum(self.counts), np.bool_)
        mask[self.positions] = True
        return np.split(mask, np.cumsum(self.counts)[:-1])

    def trimmed(self) -> "Selection":
        """Without the files of which it takes no row. An empty table keeps the last, for its schema."""
        taken = np.array([mask.any() for mask in self.used()])
        taken[-1] |= not taken.any()
        if taken.all():
            return self
        counts = np.array(self.counts)
        skipped = np.cumsum(counts * ~taken)
        positions = self.positions - skipped.take(np.cumsum(counts).searchsorted(self.positions, "right"))
        return Selection(np.array(self.digests)[taken].tolist(), counts[taken].tolist(), positions)

    def in_cheap_order(self) -> "Selection":
        """In this order if that is cheap to store and to read, and else in the order of the files."""
        rows = sum(self.counts)
        allowed = len(self.counts) + rows // BATCH_ROWS
        if rows <= 2 * BATCH_ROWS:
            # Two batches are quick to read in any order.
            allowed += max(_FEW_MOVES, len(self.positions) // 16)
        if np.count_nonzero(self.positions[1:] < self.positions[:-1]) <= allowed:
            return self
        # The positions are mostly in long runs, which this sort merges.
        return Selection(self.digests, self.counts, np.sort(self.positions, kind="stable"))

    def stage(self, staging: Staging) -> list[str]:
        """The list of files for the catalog. Most steps from one position to the next fit in a byte."""
        steps = np.empty_like(self.positions)
        steps[:1] = self.positions[:1] + 1
        np.subtract(self.positions[1:], self.positions[:-1], out=steps[1:])
        if len(steps) == sum(self.counts) and (steps == 1).all():
            return list(self.digests)
        far = np.flatnonzero((steps <= _FAR) | (steps >= -_FAR))
        near = steps.astype(np.int8)
        near[far] = _FAR
        lists = [pa.LargeListArray.from_arrays([0, len(each)], each) for each in (near, steps.take(far))]
        counts = {_COUNTS: " ".join(map(str, self.counts))}
        batch = pa.record_batch(lists, ["steps", "far_steps"]).replace_schema_metadata(counts)
        return [staging.put(batch), *self.digests]


def load_selection(files: Files, listed: Sequence[str]) -> Selection | None:
    """That of the content whose files are ``listed``, or None if it takes all of their rows."""
    if not listed[1:] or not _has_counts(files, listed[0]):
        return None
    table = files.read(listed[0])
    counts = list(map(int, table.schema.metadata[_COUNTS].split()))
    if len(counts) != len(listed) - 1:
        raise mislisted(files)
    near, far = (column[0].values.to_numpy() for column in table.columns)
    steps = near.astype(np.int64)
    steps[near == _FAR] = far
    steps[:1] -= 1
    return Selection(listed[1:], counts, steps.cumsum(out=steps))


def _has_counts(files: Files, digest: str) -> bool:
    files.check_once(digest)
    with pa.OSFile(os.fsencode(files.path(digest))) as file:
        return _COUNTS in (pa.ipc.open_file(file).schema.metadata or {})


def mislisted(files: Files) -> DamageError:
    return DamageError(
        f"The catalog {files.folder.with_name('catalog.sqlite')} lists other rows than the scan read."
    )


def joined_contents(files: Files, staging: Staging, parts: Sequence[Sequence[str]]) -> list[str]:
    """The list of files of a content that is these contents, one after another."""
    if not any(listed[1:] and _has_counts(files, listed[0]) for listed in parts):
        return [digest for listed in parts for digest in listed]
    starts: dict[str, int] = {}
    counts: list[int] = []
    positions = []
    for listed in parts:
        own = load_selection(files, listed) or StoredRows.open(files, listed).selection()
        for digest, count in zip(own.digests, own.counts, strict=True):
            if digest not in starts:
                starts[digest] = sum(counts)
                counts.append(count)
        ends = np.cumsum(own.counts)
        shifts = np.array([starts[digest] for digest in own.digests]) - (ends - own.counts)
        positions.append(own.positions + shifts.take(ends.searchsorted(own.positions, "right")))
    return Selection(list(starts), counts, np.concatenate(positions)).in_cheap_order().stage(staging)


# Reading

_Piece = tuple[RowFile, int, np.ndarray | None]
"""A file, one of its batches, and some rows of that or else all."""


@dataclass(frozen=True, eq=False)
class StoredRows:
    """A content's files, opened. With no ``positions``, it takes all of their rows."""

    files: Sequence[RowFile]
    positions: Indices | None

    @staticmethod
    def open(files: Files, listed: Sequence[str], hold: bool = True) -> "StoredRows":
        """Raises ``DamageError`` unless every listed file is as it was written."""
        if len(large := [digest for digest in set(listed) if _is_large(files, digest)]) > 1:
            with ThreadPoolExecutor(pa.cpu_count()) as pool:
                list(pool.map(files.check_once, large))
        selection = load_selection(files, listed)
        opened = [RowFile(files, digest, hold) for digest in (selection.digests if selection else listed)]
        if selection and [sum(file.sizes) for file in opened] != selection.counts:
            raise mislisted(files)
        return StoredRows(opened, selection.positions if selection else None)

    def selection(self) -> Selection:
        counts = [sum(file.sizes) for file in self.files]
        positions = np.arange(sum(counts)) if self.positions is None else self.positions
        return Selection([file.digest for file in self.files], counts, positions)

    def adds_up_to(self, row_count: int, fingerprint: int) -> bool:
        """Whether its rows are that many and, if they have hashes, those have that sum."""
        counts = [sum(file.sizes) for file in self.files]
        if row_count != (sum(counts) if self.positions is None else len(self.positions)):
            # Format 1 kept no count of a table whose columns were all ignored.
            return not any(file.profile or file.schema.names for file in self.files)
        if not all(file.profile for file in self.files):
            return True
        total = sum(file.hash_sum(number, rows) for pieces, _ in self._reads for file, number, rows in pieces)
        return total % 2**64 == fingerprint

    def side(self) -> Side:
        """Its rows, which are read from the disk a batch at a time."""
        schemas = [file.schema for file in self.files]
        schema = pa.unify_schemas(schemas, promote_options="permissive") if schemas[1:] else schemas[0]
        reads: list[Read] = [
            KnownRead(partial(_gathered, schema, pieces, order), (schema, pieces[0][0].digest, pieces[0][1]))
            if len(pieces) == 1 and pieces[0][2] is None and order is None
            else partial(_gathered, schema, pieces, order)
            for pieces, order in self._reads
        ]
        sizes = [
            sum(file.sizes[number] if rows is None else len(rows) for file, number, rows in pieces)
            for pieces, _ in self._reads
        ]
        return Side(schema, reads, sizes)

    def table(self) -> pa.Table:
        side = self.side()
        parts = [pa.Table.from_batches([read(side.schema.names)]) for read in side.reads]
        return pa.concat_tables(parts, promote_options="permissive")

    @cached_property
    def _reads(self) -> list[tuple[list[_Piece], np.ndarray | None]]:
        """The pieces of each read, and the order to put their rows in if it is not their own."""
        batches = [(file, number) for file in self.files for number in range(file.batch_count)]
        if self.positions is None:
            return [([(*batch, None)], None) for batch in batches]
        if not len(self.positions):
            return [([(*batches[0], self.positions)], None)]
        sizes = [size for file in self.files for size in file.sizes]
        starts = np.cumsum([0, *sizes])
        jumps = _jumps(self.positions)
        whole = {(int(starts[at]), size): batches[at] for at, size in enumerate(sizes)}
        reads: list[tuple[list[_Piece], np.ndarray | None]] = []
        for first, end in pairwise(_cuts(self.positions, jumps, starts, max(sizes))):
            positions, back = self.positions[first:end], None
            unbroken = jumps.searchsorted(first, "right") == jumps.searchsorted(end)
            if unbroken and (batch := whole.get((int(positions[0]), end - first))):
                reads.append(([(*batch, None)], None))
                continue
            if (positions[1:] < positions[:-1]).any():
                order = positions.argsort(kind="stable")
                positions, back = positions.take(order), order.argsort().astype(np.int32)
            bounds = positions.searchsorted(starts)
            pieces: list[_Piece] = []
            for at in np.flatnonzero(np.diff(bounds)).tolist():
                rows = (positions[bounds[at] : bounds[at + 1]] - starts[at]).astype(np.int32)
                is_all = len(rows) == sizes[at] and (rows[1:] != rows[:-1]).all()
                pieces.append((*batches[at], None if is_all else rows))
            reads.append((pieces, back))
        return reads


def _jumps(positions: Indices) -> Indices:
    """The places where a position does not follow on from the one before it. In parts, to stay in cache."""
    firsts = range(0, len(positions), BATCH_ROWS)
    return np.concatenate(
        [np.flatnonzero(np.diff(positions[at : at + BATCH_ROWS + 1]) != 1) + at + 1 for at in firsts]
    )


def _cuts(positions: Indices, jumps: Indices, starts: Indices, most: int) -> list[int]:
    """Cut the positions into reads of up to ``most``, where they pass from one batch to another."""
    descents = jumps[positions.take(jumps) < positions.take(jumps - 1)]
    if len(descents) > len(starts):
        passes = np.flatnonzero(np.diff(starts.searchsorted(positions, "right"))) + 1
    else:
        rising = pairwise([0, *descents.tolist(), len(positions)])
        passes = np.concatenate([first + positions[first:end].searchsorted(starts) for first, end in rising])
    passes, cuts = np.concatenate([[0], passes, [len(positions)]]), [0]
    while cuts[-1] < len(positions):
        last = int(passes[passes.searchsorted(cuts[-1] + most, "right") - 1])
        cuts.append(last if last > cuts[-1] else cuts[-1] + most)
    return cuts


def _gathered(
    schema: pa.Schema, pieces: Sequence[_Piece], order: np.ndarray | None, names: Sequence[str]
) -> pa.RecordBatch:
    parts = [_some(file.read(number, names), rows) for file, number, rows in pieces]
    if any(not part.schema.equals(parts[0].schema) for part in parts):
        parts = [part.cast(pa.schema(map(schema.field, names))) for part in parts]
    return _some(pa.concat_batches(parts) if parts[1:] else parts[0], order)


def _some(batch: pa.RecordBatch, rows: np.ndarray | None) -> pa.RecordBatch:
    if rows is None:
        return batch
    if not batch.num_columns:
        return pa.record_batch({"": pa.nulls(len(rows))}).select([])
    if all(not kind.num_fields and kind.id not in _NOT_PLAIN for kind in batch.schema.types):
        # Arrow's own is quicker, but it refuses some layouts.
        return batch.take(rows)
    return storable(batch, rows)
