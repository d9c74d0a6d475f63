"""Stored tables that DuckDB can scan any number of times, and that are read when it first does."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.schema.declare import I64, TEXT, U64, TableSpec
from pipewhy_arrow.schema.errors import DamageError, PipeWhyError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.capture import COMPARISON
from pipewhy_arrow.schema.tables.lineage import CANDIDATES
from pipewhy_arrow.store.reader import DamagedEntry, Reader
from pipewhy_arrow.store.registries import REGISTRY_TABLES

RESULT_KEYS: Final = [pa.field(name, I64) for name in ("result_id", "before_snapshot", "after_snapshot")]
REGISTRY_KEYS: Final = [pa.field("registry_id", TEXT), *RESULT_KEYS]
SCAN_KEYS: Final = [pa.field("snapshot", I64)]
# Other tables refer to these by row, which SQL has no notion of.
_NUMBERED: Final = (COMPARISON, CANDIDATES, *REGISTRY_TABLES)

Piece = tuple[pa.RecordBatch, Sequence[object]]
"""Some rows, and the value of each key column for them."""


class LazyTable:
    """Batches of one kind, with key columns added.

    DuckDB reports a damaged file as a failed query, so ``error`` keeps the first cause.
    """

    def __init__(
        self, spec: TableSpec, keys: Sequence[pa.Field], read: Callable[[], Iterable[Piece]]
    ) -> None:
        self._keys = keys
        self._read = read
        self._numbered = spec in _NUMBERED
        self._schema = pa.schema([*spec.schema, *keys, *[pa.field("row_index", U64)] * self._numbered])
        self.error: PipeWhyError | None = None

    def load(self) -> pa.Table:
        """Read it now, if that has not happened."""
        return self._table

    @cached_property
    def _table(self) -> pa.Table:
        batches = []
        for batch, values in self._read():
            keys = zip(self._keys, values, strict=True)
            added = [pa.repeat(pa.scalar(value, key.type), batch.num_rows) for key, value in keys]
            if self._numbered:
                added.append(np.arange(batch.num_rows, dtype=np.uint64))
            batches.append(pa.RecordBatch.from_arrays([*batch.columns, *added], schema=self._schema))
        return pa.Table.from_batches(batches, self._schema)

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        try:
            return self.load().__arrow_c_stream__(requested_schema)
        except PipeWhyError as error:
            self.error = error
            raise


class ScanFiles:
    """With no ``damage`` list in which to note a damaged scan, or with no sound scan, it is an error."""

    def __init__(self, reader: Reader, damage: list[Limitation] | None) -> None:
        self._files, self._digests, self._damage = reader.files, reader.snapshot_files(), damage
        self._unnumbered = {entry.number for entry in reader.entries() if isinstance(entry, DamagedEntry)}

    def pieces(self, place: int) -> Iterator[Piece]:
        """The observations (0) or the datasets (1). Views join the two, so a scan is in both or neither."""
        sound = len(self._digests)
        for number, pair in self._digests.items():
            try:
                if number in self._unnumbered:
                    raise DamageError(f"The catalog's entry for scan {number} is damaged.")
                self._files.check(pair[1 - place])
                yield self._files.read_batch(pair[place]), [number]
            except DamageError as error:
                sound -= 1
                if self._damage is None:
                    hint = f"If the store has changed meanwhile, connect again. {error.hint}"
                    raise DamageError(error.message, hint) from error
                if not sound:
                    raise
                self._damage.append(
                    Limitation(LimitationCode.SNAPSHOT_DAMAGED, f"Scan {number} is left out. {error}")
                )
