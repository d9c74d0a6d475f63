"""Each dataset's loads, as the stored ``statistics`` have them, and the loads that are new."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.baselines.loads import KEY_BITS, NAMES, ROWS, Anomaly, Figure, Load, key_of
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.tables.baselines import STATISTICS
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.statistics import MEASURED, MOST_SCANS, statistics_files
from pipewhy_arrow.store.writer import Writer

_NUMBERS: Final = ("value", "row_count", "spread", "category")
_MOST_FIGURES: Final = 3_000_000
"""A very wide pipeline looks back over fewer scans."""
_STATISTIC: Final = (1 << KEY_BITS) - 1

ByDataset = dict[int, Sequence[Load]]


class StoredLoads:
    """A dataset has one load in a scan, after any that were cut from its table. Damage counts as none."""

    def __init__(self, reader: Reader, last: int) -> None:
        self._files, self._digests, self._last = reader.files, statistics_files(reader), last
        self._new: dict[int, ByDataset] = {}

    def of(self, artifact_id: int, before: int, canonical: Ids | None = None) -> list[Load]:
        """Those of the scans before one, oldest first. ``canonical`` maps the IDs of what was renamed."""
        ids = [artifact_id] if canonical is None else np.flatnonzero(canonical == artifact_id).tolist()
        scans = {scan: loads for id_ in ids for scan, loads in self._by_dataset.get(id_, {}).items()}
        loads = [load for scan in sorted(scans) if scan < before for load in scans[scan]]
        return loads if canonical is None else [_renumbered(load, canonical) for load in loads]

    def scans_of(self, artifact_id: int) -> Iterator[int]:
        """Those in which it changed."""
        return (scan for scan, loads in self._by_dataset.get(artifact_id, {}).items() if loads[-1].changed)

    def add(self, artifact_id: int, scan: int, loads: Sequence[Load]) -> None:
        self._by_dataset.setdefault(artifact_id, {})[scan] = loads
        self._new.setdefault(scan, {})[artifact_id] = loads

    def tables(self) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Every scan's, with what is new."""
        for scan in sorted({*self._digests, *self._new}):
            yield scan, self._table(scan)

    def keep(self, writer: Writer) -> None:
        self._digests = statistics_files(writer)
        writer.update_named(MEASURED, {str(scan): self._table(scan) for scan in self._new})

    @property
    def has_new(self) -> bool:
        return bool(self._new)

    def _table(self, scan: int) -> pa.RecordBatch:
        stored = self._read(scan)
        return _table_of(_loads_in(stored, scan) | self._new[scan]) if scan in self._new else stored

    def _read(self, scan: int) -> pa.RecordBatch:
        with suppress(DamageError, KeyError):
            return self._files.read_batch(self._digests[scan])
        return STATISTICS.empty()

    @cached_property
    def _by_dataset(self) -> dict[int, dict[int, Sequence[Load]]]:
        found: dict[int, dict[int, Sequence[Load]]] = {}
        room = _MOST_FIGURES
        for scan in reversed(self._digests):
            if self._last - MOST_SCANS < scan <= self._last and room > 0:
                room -= len(table := self._read(scan))
                for id_, loads in _loads_in(table, scan).items():
                    found.setdefault(id_, {})[scan] = loads
        return found


def _loads_in(table: pa.RecordBatch, scan: int) -> ByDataset:
    ids, cuts = table["artifact_id"].to_numpy(), table["cut"].to_numpy()
    columns = table["column_id"].cast(pa.int64()).fill_null(ROWS).to_numpy()
    keys = columns << KEY_BITS | pc.index_in(table["statistic"], pa.array(NAMES, pa.string())).to_numpy()
    numbers = np.column_stack([table[name].to_numpy() for name in _NUMBERS]).astype(np.float64)
    starts = np.flatnonzero(np.append(len(ids) > 0, (ids[1:] != ids[:-1]) | (cuts[1:] != cuts[:-1])))
    anomalies: dict[int, list[Anomaly]] = {}
    for row in np.flatnonzero(table["anomaly"].to_numpy(zero_copy_only=False)).tolist():
        figure = Figure(int(columns[row]), NAMES[keys[row] & _STATISTIC], *numbers[row].tolist())
        anomaly = Anomaly(figure, table["usual_low"][row].as_py(), table["usual_high"][row].as_py())
        anomalies.setdefault(int(starts[starts.searchsorted(row, "right") - 1]), []).append(anomaly)
    found: dict[int, list[Load]] = {}
    spans = pairwise([*starts.tolist(), len(ids)])
    for (start, end), id_, cut in zip(spans, ids[starts].tolist(), cuts[starts].tolist(), strict=True):
        load = Load(keys[start:end], numbers[start:end], scan, cut, anomalies.get(start, ()))
        found.setdefault(id_, []).append(load)
    return dict(found)


def _table_of(by_dataset: ByDataset) -> pa.RecordBatch:
    owned = [(id_, _with_derived(load)) for id_, loads in sorted(by_dataset.items()) for load in loads]
    sizes = [len(load.keys) for _, load in owned]
    keys, numbers = (
        np.concatenate([getattr(load, name) for _, load in owned]) for name in ("keys", "numbers")
    )
    flags, ranges = np.zeros(len(keys), np.bool_), np.full((len(keys), 2), np.nan)
    for (_, load), start in zip(owned, np.cumsum([0, *sizes]).tolist(), strict=False):
        for each in load.anomalies:
            row = start + int(np.argmax(load.keys == key_of(each.column, each.statistic)))
            flags[row], ranges[row] = True, (each.low, each.high)
    columns = keys >> KEY_BITS
    return STATISTICS.batch(
        {
            "artifact_id": np.repeat(np.array([id_ for id_, _ in owned], np.uint64), sizes),
            "column_id": pa.array(columns.clip(min=0), mask=columns == ROWS),
            "statistic": pa.array(NAMES, pa.string()).take(keys & _STATISTIC),
            **{name: pa.array(numbers[:, place]) for place, name in enumerate(_NUMBERS)},
            "cut": np.repeat([load.cut for _, load in owned], sizes),
            "anomaly": flags,
            "usual_low": pa.array(ranges[:, 0], mask=np.isnan(ranges[:, 0])),
            "usual_high": pa.array(ranges[:, 1], mask=np.isnan(ranges[:, 1])),
        }
    )


def _with_derived(load: Load) -> Load:
    """A test may work out a figure that was not measured."""
    derived = [each.figure for each in load.anomalies if key_of(each.column, each.statistic) not in load.keys]
    return (
        Load.of([*load.figures, *derived], load.scan, load.cut).with_anomalies(load.anomalies)
        if derived
        else load
    )


def _renumbered(load: Load, canonical: Ids) -> Load:
    def moved(figure: Figure) -> Figure:
        known = 0 <= figure.column < len(canonical)
        return figure._replace(column=int(canonical[figure.column])) if known else figure

    anomalies = [replace(each, figure=moved(each.figure)) for each in load.anomalies]
    return Load.of(map(moved, load.figures), load.scan, load.cut).with_anomalies(anomalies)
