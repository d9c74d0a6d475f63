"""The sums that make up a table's fingerprints, added a batch at a time."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.captured import CapturedColumn, CapturedTable, CaptureSettings
from pipewhy_arrow.capture.cells import hash_cells, hash_stacked_records, hash_tuples
from pipewhy_arrow.capture.layout import integers
from pipewhy_arrow.capture.partitions import PartitionTotals, split_batch
from pipewhy_arrow.capture.profiles import STRICT, type_under
from pipewhy_arrow.capture.sums import WIDTH, sums_of
from pipewhy_arrow.kernels.mix import BLOCK_WORDS, Words, weights_from
from pipewhy_arrow.schema.codes import Mode

_FEWEST: Final = 4
_SHORT_TEXT_BYTES: Final = 64
_TEXT_IDS: Final = {t.id for t in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())}

_PLAIN, _ORDERED, _KEYED = range(3)


@dataclass(frozen=True, eq=False)
class HashedRows:
    """A batch with the hash of each row, and of each row's key if there is one."""

    batch: pa.RecordBatch
    rows: Words
    keys: Words | None
    integer_key: str | None
    """The key's name, if it is one integer column."""
    place: tuple[int, int]
    """Sorts a table's batches into the order of its rows."""


class Totals:
    """A table's running sums. Threads may add batches at once, in any order.

    ``names`` are the columns of each batch, and ``settings`` spell names as they do.
    """

    def __init__(self, names: Sequence[str], settings: CaptureSettings, sum_values: bool = False) -> None:
        self._names, self._nulls = names, np.zeros(len(names), np.int64)
        self._values = np.zeros((len(names), WIDTH)) if sum_values else None
        self._lines = {name: line for line, name in enumerate(names)}
        self._settings = settings
        self._ordered = settings.mode == Mode.ORDERED
        self._lock = threading.Lock()
        self._row_count = 0
        # A line for each column, and a last one for whole rows.
        self._sums = np.zeros((len(names) + 1, 3), np.uint64)
        partitioning = settings.partitioning
        self._partitions = (
            PartitionTotals(partitioning, self._ordered, settings.profile) if partitioning else None
        )
        self._for_edges: Totals | None = None
        if settings.edge_profile:
            plain = replace(settings, key=(), partitioning=None, edge_profile=None)
            self._for_edges = Totals(names, replace(plain, profile=settings.edge_profile))

    def add(self, batch: pa.RecordBatch, position: int) -> tuple[Words, Words | None]:
        """Add a batch that has rows, and return the hashes of its rows and of their keys.

        ``position``, that of its first row, counts only in ordered mode.
        """
        if self._for_edges:
            self._for_edges.add(batch, position)
        key, partitioning, profile = self._settings.key, self._settings.partitioning, self._settings.profile
        needed_again = {*key, *(partitioning.columns if partitioning and not partitioning.grain else ())}
        kept = {name: hash_cells(batch.column(name), profile) for name in needed_again}
        keys = hash_tuples([kept[name] for name in sorted(key)]) | np.uint64(1) if key else None
        positions = weights_from(position, batch.num_rows) if self._ordered else None
        arrays, sums = batch.columns, np.zeros_like(self._sums)
        values = np.zeros((len(arrays), WIDTH))

        def tally(lines: list[int], hashes: Words) -> None:
            sums[lines, _PLAIN] = hashes.sum(axis=1)
            if positions is not None:
                sums[lines, _ORDERED] = np.einsum("ij,j->i", hashes, positions)

        def columns() -> Iterator[tuple[list[str], Words]]:
            # A few at a time, so that a wide table's hashes are never all in memory.
            again = (([self._lines[name]], cells[None].copy()) for name, cells in kept.items())
            others = {line: arrays[line] for name, line in self._lines.items() if name not in kept}
            new = (
                (lines, hash_cells(joined, profile).reshape(len(lines), -1))
                for lines, joined in stacks(others, batch.num_rows)
            )
            for lines, cells in chain(again, new):
                # Straight after its hashes, a column is still in the cache.
                for line in lines if self._values is not None else ():
                    values[line] = sums_of(arrays[line])
                tally(lines, cells)
                if keys is not None:
                    sums[lines, _KEYED] = np.einsum("ij,j->i", cells, keys)
                yield [self._names[line] for line in lines], cells

        rows = hash_stacked_records(columns(), batch.num_rows)
        tally([-1], rows[None])
        terms = [rows] if positions is None else [rows, rows * positions]
        split = split_batch(partitioning, batch, kept, terms) if partitioning else None
        nulls = np.array([array.null_count for array in arrays], np.int64)
        with self._lock:
            self._nulls += nulls
            if self._values is not None:
                # In multiples of a power of two they add up exactly, in whatever order threads come.
                self._values += np.round(values * 4096) / 4096
            self._row_count += batch.num_rows
            self._sums += sums
            if self._partitions and split:
                self._partitions.add(split)
        return rows, keys

    def result(self, types: Mapping[str, str]) -> CapturedTable:
        """The fingerprints so far. ``types`` has the canonical type of every column, ignored or not."""
        *column_sums, row_sums = self._sums.tolist()
        hashed = dict(zip(self._names, column_sums, strict=True))
        return CapturedTable(
            settings=self._settings,
            row_count=self._row_count,
            fingerprint=row_sums[_PLAIN],
            ordered_fingerprint=row_sums[_ORDERED] if self._ordered else None,
            columns=tuple(
                self._column(name, data_type, hashed.get(name)) for name, data_type in types.items()
            ),
            partitions=self._partitions.result() if self._partitions else None,
            stored_types=() if self._settings.profile == STRICT else tuple(types.values()),
            for_edges=self._for_edges.result(types) if self._for_edges else None,
        )

    def _column(self, name: str, data_type: str, sums: list[int] | None) -> CapturedColumn:
        return CapturedColumn(
            name=name,
            data_type=type_under(self._settings.profile, data_type),
            ignored=sums is None,
            fingerprint=sums[_PLAIN] if sums else 0,
            ordered_fingerprint=sums[_ORDERED] if sums and self._ordered else None,
            keyed_fingerprint=sums[_KEYED] if sums and self._settings.key else None,
            nulls=int(self._nulls[self._lines[name]]) if sums else None,
            sums=tuple(self._values[self._lines[name]].tolist())
            if sums and self._values is not None
            else None,
        )


def stacks(columns: Mapping[int, pa.Array], length: int) -> Iterator[tuple[list[int], pa.Array]]:
    """Join short columns of one type end to end, so that one call hashes several.

    Yields the keys of the columns in each joined array. Each column has ``length`` rows.

    >>> [(keys, array.to_pylist()) for keys, array in stacks({3: pa.array([1]), 5: pa.array([2])}, 1)]
    [([3, 5], [1, 2])]
    """
    most = BLOCK_WORDS // max(length, 1)
    alike: dict[pa.DataType, list[int]] = {}
    for key, column in columns.items():
        if most >= _FEWEST and _is_cheap_to_join(column, length):
            alike.setdefault(column.type, []).append(key)
        else:
            yield [key], column
    for keys in alike.values():
        for start in range(0, len(keys), most):
            stack = keys[start : start + most]
            yield stack, _joined([columns[key] for key in stack])


def _is_cheap_to_join(array: pa.Array, length: int) -> bool:
    t = array.type
    if t.id in _TEXT_IDS:
        return bool(array.nbytes <= _SHORT_TEXT_BYTES * length)
    if pa.types.is_dictionary(t):
        values = array.dictionary
        return len(values) <= length and values.type.id in _TEXT_IDS and _is_cheap_to_join(values, length)
    return bool(pa.types.is_primitive(t) or pa.types.is_decimal(t))


def _joined(arrays: list[pa.Array]) -> pa.Array:
    if len(arrays) == 1:
        return arrays[0]
    if not pa.types.is_dictionary(arrays[0].type):
        return pa.concat_arrays(arrays)
    # pyarrow would look for the values that the dictionaries share. Here they only follow each other.
    dictionaries = [array.dictionary for array in arrays]
    indices = pa.concat_arrays([array.indices for array in arrays])
    firsts = np.cumsum([0, *map(len, dictionaries[:-1])])
    moved = integers(indices).astype(np.int64).reshape(len(arrays), -1) + firsts[:, None]
    indices = pa.Array.from_buffers(pa.int64(), len(indices), [indices.buffers()[0], pa.py_buffer(moved)])
    return pa.DictionaryArray.from_arrays(indices, pa.concat_arrays(dictionaries), safe=False)
