"""What each column passes on to the columns that read it: whether it changed, and how.

A column's inputs are the columns that it is computed from, those that decide which rows its dataset has,
the inputs of its dataset's key, and the row count of each input dataset.

Values can move between rows and leave a column's fingerprint as it was. With a key, the key-bound
fingerprint shows that, and with none, retained rows do. With neither, every column of a changed dataset
counts as changed for what reads it.
"""

from enum import IntFlag

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.schema.codes import Status

Flags = npt.NDArray[np.uint16]


class Signal(IntFlag):
    """None of these means that it is shown unchanged."""

    UNEXPECTED = 1
    EXPECTED = 2
    NOISE = 4
    """It changed within the tolerance, which excuses nothing below it."""
    UNKNOWN = 8
    IN_CYCLE = 16
    EARLIER_OPEN = 32
    """It changed at an earlier scan, under an incident that is unresolved."""
    EARLIER_ALARM = 64
    """It was at or below an entry point in an earlier scan, with no such incident."""
    EARLIER_OTHER = 128

    CHANGED = UNEXPECTED | EXPECTED
    EARLIER = EARLIER_OPEN | EARLIER_ALARM | EARLIER_OTHER


class Signals:
    """Flags by *source*: a column's ID, a dataset's ID for its row count, or ``~id`` for all of a dataset.

    ``~id`` is negative, so it indexes the array from its end.
    """

    def __init__(self, status: npt.NDArray[np.uint8], changed: Mask, owners: Positions) -> None:
        settled = (status == Status.SAME.value) | changed
        ignored = (owners != np.arange(len(owners))) & (status == Status.UNKNOWN.value)
        unknown = np.concatenate([~settled.take(owners) | ignored, ~settled[::-1]])
        self._flags: Flags = unknown * np.uint16(Signal.UNKNOWN)
        self._count = len(settled)

    def of(self, sources: Positions) -> Flags:
        """An artifact that is newer than the pair has none."""
        known = (-self._count <= sources) & (sources < self._count)
        return np.asarray(self._flags.take(sources * known) * known)

    def add(self, dataset_id: int, ids: Positions, signal: int) -> None:
        self._flags[ids] |= signal
        self._flags[~dataset_id] |= signal


def datasets_of(owners: Positions, sources: Positions) -> Positions:
    return owners.take(np.where(sources < 0, ~sources, sources))
