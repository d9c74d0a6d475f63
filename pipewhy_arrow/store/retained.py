"""Keep the rows of a table while it is being fingerprinted.

Only the rows that the dataset's last content lacks are written. They are told by their hashes, so
neither a key nor the order of the rows matters. ``row_files`` has the layout on the disk.

To keep reads quick, the rows of a file are stored anew when under half of them are still in use, or when a
table has too many files. Earlier scans keep theirs.

The order of rows is kept where rows were only appended or deleted, or where a few rows of a small table
moved or were edited. Otherwise unchanged rows come first. The ``ordered`` mode always keeps the order, and
so stores a large table anew if it was shuffled.
"""

import hashlib
import threading
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Final

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable, CaptureSettings
from pipewhy_arrow.capture.fingerprint import ALGORITHM_ID
from pipewhy_arrow.capture.profiles import TYPES_MARK
from pipewhy_arrow.capture.stream import BATCH_ROWS
from pipewhy_arrow.capture.totals import HashedRows
from pipewhy_arrow.kernels.lookup import HashIndex
from pipewhy_arrow.kernels.mix import Indices, Words
from pipewhy_arrow.kernels.multisets import pair_equal
from pipewhy_arrow.schema.codes import Mode
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.store.artifacts import Staged
from pipewhy_arrow.store.files import Files, Staging
from pipewhy_arrow.store.row_files import (
    RowFile,
    RowWriter,
    Selection,
    StoredRows,
    bytes_of,
    no_rows,
    storable,
)

LARGE_BYTES: Final = 96 * 2**20
"""Most tables are unchanged, which shows only at their end. Up to this size they are held until then."""

WORTH_SHARING: Final = 2**14
"""A table of fewer stored bytes is written whole, which takes less room than a selection would."""

MOST_FILES: Final = 64
"""A content with this many files has its small ones joined. A small table has them joined sooner."""

_BYTES_PER_FILE: Final = 2**17


def content_key(table: CapturedTable) -> str:
    """Names a table's content, whichever dataset or snapshot has it."""
    columns = sorted((column.name, column.data_type) for column in table.columns if not column.ignored)
    content = [ALGORITHM_ID, table.row_count, table.fingerprint, table.ordered_fingerprint, columns]
    if not table.stored_types:
        return _digest(content)
    # Equal values in other types are other rows to show, and to check a transform on.
    stored = zip(table.columns, table.stored_types, strict=True)
    types = sorted((column.name, name) for column, name in stored if not column.ignored)
    return f"{_digest([*content, table.settings.profile])}{TYPES_MARK}{_digest(types)}"


def _digest(content: object) -> str:
    return hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class _Group:
    """The earlier files of one schema. Their rows are at the positions from ``start``."""

    schema: pa.Schema
    start: int
    index: HashIndex

    def fits(self, schema: pa.Schema) -> bool:
        """A row's hash ignores the order of its columns. A name may differ here because it was erased."""
        own, names = self.schema.names, set(schema.names)
        moved = (name != other and name in names for name, other in zip(own, schema.names, strict=True))
        return self.schema.types == schema.types and not any(moved)


class EarlierRows:
    """The stored rows that a new content of a dataset may share: those in the files of its last one.

    A file is left out if fewer than half of its rows were still in use, or if it is one of many small
    ones. The rows that are still wanted of it are then written again, so reading never gets slow.
    With ``parts``, that many contents are made from these rows, and each adds a file.
    """

    def __init__(self, files: Files, listed: Sequence[str], profile: str, parts: int = 1) -> None:
        self._store, self._listed, self._profile, self._parts = files, listed, profile, parts
        self._lock = threading.Lock()
        self._groups: list[_Group] | None = None
        self._fitting: dict[pa.Schema, _Group | None] = {}
        self.digests: list[str] = []
        self.counts: list[int] = []
        self.batch_sizes: list[int] = []
        self._repeats: list[tuple[Indices, Indices]] = []

    def find(self, batch: pa.RecordBatch, hashes: Words) -> Indices:
        """For each row, the position of an equal one of the same types, or -1. Any thread may ask."""
        with self._lock:
            if self._groups is None:
                self._groups = self._load()
            if self._groups and batch.schema not in self._fitting:
                schema = storable(batch, np.zeros(0, np.int64)).schema
                self._fitting[batch.schema] = next((each for each in self._groups if each.fits(schema)), None)
        if group := self._fitting.get(batch.schema):
            found = group.index.find(hashes)
            return np.where(found < 0, -1, found + group.start) if group.start else found
        return np.full(len(hashes), -1, np.int64)

    def spread(self, positions: Indices) -> None:
        """``find`` gives one position for all equal rows. Give each its own, as far as there are any."""
        for repeats, found in self._repeats:
            standing = np.unique(found)
            copies, equal_to = np.concatenate([repeats, standing]), np.concatenate([found, standing])
            order = copies.argsort()
            rows = np.flatnonzero(np.isin(positions, standing))
            given, asking = pair_equal(
                equal_to.take(order).view(np.uint64), positions.take(rows).view(np.uint64)
            )
            positions[rows.take(asking)] = copies.take(order.take(given))

    def _load(self) -> list[_Group]:
        by_types: dict[str, list[RowFile]] = {}
        try:
            for file in self._worth_keeping():
                by_types.setdefault(str((file.schema.names, file.schema.types)), []).append(file)
            hashes = [
                np.concatenate([file.hashes(number) for file in own for number in range(file.batch_count)])
                for own in by_types.values()
            ]
        except DamageError:
            # The new content then stands alone, so the damage does not spread to it.
            return []
        groups = []
        for own, words in zip(by_types.values(), hashes, strict=True):
            start, index = sum(self.counts), HashIndex(words)
            groups.append(_Group(own[0].schema, start, index))
            if len(index.repeats):
                self._repeats.append((index.repeats + start, index.find(words.take(index.repeats)) + start))
            self.digests += [file.digest for file in own]
            self.counts += [sum(file.sizes) for file in own]
            self.batch_sizes += [size for file in own for size in file.sizes]
        return groups

    def _worth_keeping(self) -> list[RowFile]:
        paths = map(self._store.path, self._listed)
        size = sum(path.stat().st_size for path in paths if path.is_file())
        if not self._listed or size < WORTH_SHARING:
            return []
        last = StoredRows.open(self._store, self._listed, hold=False)
        in_use = [int(mask.sum()) for mask in last.selection().used()]
        most = min(max(size // _BYTES_PER_FILE, 8), MOST_FILES) * self._parts
        least = 2 * sum(in_use) // most if len(last.files) >= most else 0
        kept = {
            file.digest: file
            for file, used in zip(last.files, in_use, strict=True)
            if file.profile == self._profile and used > least and 2 * used >= sum(file.sizes)
        }
        return list(kept.values())


class RowKeeper:
    """Collects a table's rows from any thread. Past ``max_rows`` it lets go of them all."""

    def __init__(
        self, staging: Staging, settings: CaptureSettings, earlier: EarlierRows, max_rows: int | None
    ) -> None:
        self._staging, self._settings, self._earlier = staging, settings, earlier
        self._rows_left = float("inf") if max_rows is None else max_rows
        self._lock = threading.Lock()
        self._held: list[HashedRows] = []
        self._held_bytes = 0
        self._writer: RowWriter | None = None
        self._positions: dict[tuple[int, int], Indices] = {}

    @property
    def whole(self) -> bool:
        """Whether it still has every row that it was given."""
        return self._rows_left >= 0

    def add(self, hashed: HashedRows) -> None:
        with self._lock:
            self._rows_left -= len(hashed.rows)
            if not self.whole:
                self.discard()
                return
            self._held.append(hashed)
            self._held_bytes += bytes_of(hashed.batch) + hashed.rows.nbytes if self._writer is None else 0
            if self._held_bytes <= LARGE_BYTES:
                return
            writer = self._writer = self._writer or RowWriter(
                self._staging, self._settings.profile, is_large=True
            )
            held, self._held = self._held, []
        self._store(writer, held)

    def finish(self, table: CapturedTable, read: pa.Schema, stored: Container[str]) -> Staged:
        """Stage the rows, unless this content is ``stored``. ``read`` is the schema of the source's table."""
        if (key := content_key(table)) in stored:
            self.discard()
            return Staged(key)
        writer, earlier = (
            self._writer or RowWriter(self._staging, self._settings.profile, is_large=False),
            self._earlier,
        )
        self._store(writer, self._held)
        if not table.row_count:
            fields = zip(read, table.columns, strict=True)
            schema = pa.schema(field.with_name(column.name) for field, column in fields if not column.ignored)
            writer.add(storable(no_rows(schema)), np.zeros(0, np.uint64))
        written = writer.finish()
        parts = [self._positions.pop(place) for place in sorted(self._positions)]
        positions = np.concatenate([np.zeros(0, np.int64), *parts])
        del parts
        earlier.spread(positions)
        selection = Selection(
            [*earlier.digests, *(digest for digest, _ in written)],
            [*earlier.counts, *(count for _, count in written)],
            positions,
        ).trimmed()
        if self._settings.mode != Mode.ORDERED:
            selection = selection.in_cheap_order()
        return Staged(key, selection.stage(self._staging))

    def discard(self) -> None:
        self._held.clear()
        self._positions.clear()
        if self._writer is not None:
            self._writer.discard()

    def _store(self, writer: RowWriter, held: list[HashedRows]) -> None:
        """Note where each row is, and write those that are nowhere yet."""
        held.sort(key=lambda hashed: hashed.place, reverse=True)
        while held:
            hashed = held.pop()
            positions = self._earlier.find(hashed.batch, hashed.rows)
            if self._settings.mode == Mode.ORDERED and self._is_scattered(positions):
                positions[:] = -1
            new = np.flatnonzero(positions < 0)
            rows = storable(hashed.batch, new if len(new) < len(positions) else None)
            with self._lock:
                if not self.whole:
                    return
                if len(new):
                    first = sum(self._earlier.counts) + writer.row_count
                    positions[new] = np.arange(first, first + len(new))
                    writer.add(rows, hashed.rows.take(new))
                self._positions[hashed.place] = positions

    def _is_scattered(self, positions: Indices) -> bool:
        """Whether reading these rows back in their order would take several times as many others."""
        sizes = np.array(self._earlier.batch_sizes, np.int64)
        batches = np.unique(sizes.cumsum().searchsorted(positions[positions >= 0], "right"))
        return bool(sizes.take(batches).sum() > 4 * BATCH_ROWS)
