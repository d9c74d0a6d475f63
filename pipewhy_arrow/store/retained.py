"""Keep the rows of a table while it is being fingerprinted."""

import hashlib
from collections.abc import Container
from typing import Final

import msgspec
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedTable
from pipewhy_arrow.capture.fingerprint import ALGORITHM_ID
from pipewhy_arrow.capture.layout import without_dictionaries
from pipewhy_arrow.capture.profiles import TYPES_MARK
from pipewhy_arrow.store.artifacts import Staged
from pipewhy_arrow.store.files import StagedFile, Staging

# Most tables are unchanged, which shows only at their end. Up to this size, they cost no write.
_HELD_BYTES: Final = 96 * 2**20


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


class RowKeeper:
    """Collects a table's batches. Past ``max_rows`` it lets go of them all."""

    def __init__(self, staging: Staging, max_rows: int | None) -> None:
        self._staging = staging
        self._rows_left = float("inf") if max_rows is None else max_rows
        self._held: list[pa.RecordBatch] = []
        self._held_bytes = 0
        self._file: StagedFile | None = None
        self._digests: list[str] = []

    @property
    def whole(self) -> bool:
        """Whether it still has every row that it was given."""
        return self._rows_left >= 0

    def add(self, batch: pa.RecordBatch) -> None:
        self._rows_left -= batch.num_rows
        if not self.whole:
            self.discard()
        elif batch.num_rows:
            self._held.append(batch)
            self._held_bytes += batch.get_total_buffer_size()
            if self._held_bytes > _HELD_BYTES:
                self._write_held()

    def finish(self, table: CapturedTable, read: pa.Schema, stored: Container[str]) -> Staged:
        """Stage the rows, unless this content is ``stored``. ``read`` is the schema of the source's table."""
        if (key := content_key(table)) in stored:
            self.discard()
            return Staged(key)
        if not self._held and self._file is None:
            fields = zip(read, table.columns, strict=True)
            schema = pa.schema(
                [field.with_name(column.name) for field, column in fields if not column.ignored]
            )
            self._held.append(
                pa.RecordBatch.from_arrays([pa.nulls(0, f.type) for f in schema], schema=schema)
            )
        self._write_held()
        self._close()
        return Staged(key, self._digests)

    def discard(self) -> None:
        self._held.clear()
        if self._file is not None:
            self._file.discard()
            self._file = None

    def _write_held(self) -> None:
        for held in self._held:
            # An IPC file has one schema and one dictionary per column, while a table's parts may not.
            batch = without_dictionaries(held).replace_schema_metadata(None)
            if self._file is None or not self._file.schema.equals(batch.schema):
                self._close()
                # LZ4 takes more room than zstd, but a large table then diffs several times faster.
                self._file = self._staging.open(
                    batch.schema, "lz4" if self._held_bytes > _HELD_BYTES else "zstd"
                )
            self._file.write(batch)
        self._held.clear()

    def _close(self) -> None:
        if self._file is not None:
            self._digests.append(self._file.finish())
            self._file = None
