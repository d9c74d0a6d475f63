"""Which changes were seen first, as far as their clocks can tell."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Self

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.content import gather
from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.kernels.ids import Ids, Mask, Positions, lookup
from pipewhy_arrow.lineage.candidates import DivergenceResult
from pipewhy_arrow.schema.arguments import (
    TableLike,
    as_integer_table,
    as_tuple,
    refuse_null_id,
    require_text,
    require_type,
    sorted_unique,
)
from pipewhy_arrow.schema.codes import NULL_ID
from pipewhy_arrow.schema.contract_codes import RankingStatus, TimingReason
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult, Columns, integer_columns, read_only, read_only_columns
from pipewhy_arrow.schema.tables.incidents import OBSERVATION_WINDOWS, TIMING

_NO_WINDOW: Final = {"started_at_ns": 0, "finished_at_ns": 0, "clock_id": NULL_ID, "time_valid": 0}
_SEEN_FIRST: Final = Limitation(
    LimitationCode.ORDER_OF_OBSERVATION,
    "The order is that in which changes were seen, not that in which they happened.",
)
_DOUBTS: Final = {
    RankingStatus.AMBIGUOUS: Limitation(
        LimitationCode.ORDER_TIED,
        "Several changes were seen in windows that meet, so none of them is known to be first.",
    ),
    RankingStatus.UNKNOWN: Limitation(
        LimitationCode.ORDER_UNKNOWN,
        "Some changes have no time, no clock or another clock, so their order is unknown.",
    ),
}


@dataclass(frozen=True, eq=False, init=False, repr=False)
class ObservationWindows(ArrowResult):
    """A closed interval for each observation, in any order. The columns are borrowed, so must not change.

    ``columns`` is a dict or an Arrow table of integers: ``observation_id``, ``started_at_ns``,
    ``finished_at_ns``, ``clock_id`` (a position in ``clock_domains``, or NULL_ID) and ``time_valid``.
    A row whose ``time_valid`` is 0 has times of 0 and no clock. Raises ``InvalidInputError``, with
    the row, for anything else.
    """

    snapshot_id: str
    columns: Columns
    clock_domains: tuple[str, ...]
    _sorted_ids: Ids

    def __init__(self, snapshot_id: str, columns: TableLike, clock_domains: Iterable[str] = ()) -> None:
        require_text("snapshot_id", snapshot_id)
        clocks = _as_clocks(clock_domains)
        arrays = integer_columns(as_integer_table(OBSERVATION_WINDOWS, columns, optional="clock_id"))
        refuse_null_id("observation_windows.observation_id", arrays["observation_id"])
        sorted_ids = sorted_unique("observation_windows.observation_id", arrays["observation_id"])
        _check_rows(arrays, len(clocks))
        vars(self).update(
            snapshot_id=snapshot_id,
            columns=arrays,
            clock_domains=clocks,
            _sorted_ids=sorted_ids,
        )

    @classmethod
    def of(cls, observations: ArtifactObservations, clock_domain: str) -> Self:
        """Each observation as the instant of its ``observed_at_ns``, on the clock that you name."""
        require_type("observations", observations, ArtifactObservations)
        ids, times = (observations.columns[name] for name in ("observation_id", "observed_at_ns"))
        columns = {"observation_id": ids, "started_at_ns": times, "finished_at_ns": times}
        columns |= {"clock_id": np.zeros_like(ids), "time_valid": np.ones_like(ids)}
        return cls(observations.context.snapshot_id, columns, [clock_domain])

    def __repr__(self) -> str:
        return f"<ObservationWindows of {len(self._sorted_ids)} observations in {self.snapshot_id!r}>"

    @cached_property
    def batch(self) -> pa.RecordBatch:
        return OBSERVATION_WINDOWS.batch(self.columns, {"windows": self.to_json()})

    def to_json(self) -> dict[str, Any]:
        return {"snapshot_id": self.snapshot_id, "clock_domains": list(self.clock_domains)}

    def rows(self, observation_ids: Ids) -> Positions:
        """The row of each observation; -1 for one that has none."""
        # The appended -1 is what position -1 reads.
        row_by_position = np.append(np.argsort(self.columns["observation_id"]), -1)
        return row_by_position.take(lookup(self._sorted_ids, observation_ids))


def _as_clocks(clock_domains: Iterable[str]) -> tuple[str, ...]:
    clocks = as_tuple("clock_domains", clock_domains)
    seen = set()
    for place, clock in enumerate(clocks):
        require_text(f"clock_domains[{place}]", clock)
        if clock in seen:
            raise InvalidInputError(f"clock_domains[{place}] repeats {clock!r}.", "List each clock once.")
        seen.add(clock)
    return clocks


def _check_rows(columns: Columns, clock_count: int) -> None:
    starts, finishes, clocks = columns["started_at_ns"], columns["finished_at_ns"], columns["clock_id"]
    unknown, has_clock = columns["time_valid"] == 0, clocks != NULL_ID
    blank = "Where time_valid is 0, both times are 0 and clock_id is NULL_ID."
    for name, wrong, hint in (
        ("time_valid", columns["time_valid"] > 1, "Use 0 or 1."),
        ("started_at_ns", unknown & (starts != 0), blank),
        ("finished_at_ns", unknown & (finishes != 0), blank),
        ("clock_id", unknown & has_clock, blank),
        ("clock_id", has_clock & (clocks >= clock_count), "Use a position in clock_domains, or NULL_ID."),
        ("finished_at_ns", finishes < starts, "A window cannot finish before it starts."),
    ):
        if wrong.any():
            row = wrong.argmax()
            raise InvalidInputError(f"observation_windows.{name} is {columns[name][row]} in row {row}.", hint)


@dataclass(frozen=True, eq=False)
class EarliestResult(ArrowResult):
    """The timing of each candidate, and those that no other was seen before, ascending."""

    divergence: DivergenceResult
    windows: ObservationWindows | None
    status: RankingStatus
    columns: Columns
    earliest_candidate_indices: Ids

    @property
    def clock_domains(self) -> tuple[str, ...]:
        """The names that ``clock_id`` refers to."""
        return () if self.windows is None else self.windows.clock_domains

    @cached_property
    def batch(self) -> pa.RecordBatch:
        inherited = self.divergence.metadata
        context = inherited.context | {
            "windows": None if self.windows is None else self.windows.to_json(),
            "ranking": {
                "status": self.status.name,
                "candidate_count": str(len(self.columns["earliest"])),
                "earliest_count": str(len(self.earliest_candidate_indices)),
            },
        }
        doubts = [_DOUBTS[self.status]] if self.status in _DOUBTS else []
        return TIMING.batch(self.columns, context, [*inherited.limitations, _SEEN_FIRST, *doubts])


def rank_earliest(divergence: DivergenceResult, windows: ObservationWindows | None = None) -> EarliestResult:
    """Time each candidate by the window of its later observation, and find the earliest set.

    A candidate leaves that set only if another on the same clock finished strictly before it
    started. So windows that touch are tied, and a candidate with no time or no clock stays in.
    Raises ``InvalidInputError`` if the windows are of another snapshot, or if a candidate's
    ``observed_at_ns`` lies outside its window.
    """
    require_type("divergence", divergence, DivergenceResult)
    count = len(divergence.columns["artifact_id"])
    if windows is None:
        blank = _NO_WINDOW | {"window_index": NULL_ID}
        timing = {name: np.full(count, value, np.uint64) for name, value in blank.items()}
    else:
        timing = _select(divergence, windows)

    has_clock = timing["clock_id"] != NULL_ID
    later = _seen_later(timing, 0 if windows is None else len(windows.clock_domains)) & has_clock
    reasons = np.full(count, TimingReason.UNKNOWN_TIME, np.uint8)
    reasons[timing["time_valid"] == 1] = TimingReason.UNKNOWN_CLOCK
    reasons[has_clock] = TimingReason.EARLIEST_WITHIN_CLOCK
    reasons[later] = TimingReason.DEFINITELY_LATER

    earliest = np.flatnonzero(~later).astype(np.uint64)
    columns = timing | {
        "candidate_index": np.arange(count, dtype=np.uint64),
        "earliest": (~later).astype(np.uint64),
        "reason": reasons,
    }
    return EarliestResult(
        divergence,
        windows,
        _status(timing["clock_id"], len(earliest)),
        read_only_columns(**{name: columns[name] for name in TIMING.schema.names}),
        read_only(earliest),
    )


def _select(divergence: DivergenceResult, windows: ObservationWindows) -> dict[str, Ids]:
    """The window of each candidate, checked against the time that its observation records."""
    require_type("windows", windows, ObservationWindows)
    comparison, after = divergence.comparison, divergence.comparison.after
    if windows.snapshot_id != after.context.snapshot_id:
        raise InvalidInputError(
            f"The windows' snapshot_id is {windows.snapshot_id!r}, "
            f"but that of the later observations is {after.context.snapshot_id!r}.",
            "Pass the windows of the later observations.",
        )
    compared = divergence.columns["comparison_index"].view(np.int64)
    observed = comparison.columns["after_index"].take(compared).view(np.int64)
    rows = windows.rows(after.columns["observation_id"].take(observed))
    timing = {name: gather(windows.columns[name], rows, missing) for name, missing in _NO_WINDOW.items()}

    seen_at = after.columns["observed_at_ns"].take(observed)
    starts, finishes = timing["started_at_ns"], timing["finished_at_ns"]
    outside = (timing["time_valid"] == 1) & ((seen_at < starts) | (seen_at > finishes))
    if outside.any():
        first = outside.argmax()
        raise InvalidInputError(
            f"Artifact {divergence.columns['artifact_id'][first]} has observed_at_ns {seen_at[first]}, but "
            f"its window in row {rows[first]} is from {starts[first]} to {finishes[first]}.",
            "Pass the window in which the data was read.",
        )
    # As uint64, the -1 of a missing row is NULL_ID.
    return timing | {"window_index": rows.view(np.uint64)}


def _seen_later(timing: Columns, clock_count: int) -> Mask:
    # Rows with no clock share one more slot, and the caller disregards them.
    slots = np.minimum(timing["clock_id"], clock_count).view(np.int64)
    first_finish = np.full(clock_count + 1, NULL_ID, np.uint64)
    np.minimum.at(first_finish, slots, timing["finished_at_ns"])
    later: Mask = first_finish.take(slots) < timing["started_at_ns"]
    return later


def _status(clock_ids: Ids, earliest_count: int) -> RankingStatus:
    if not len(clock_ids):
        return RankingStatus.EMPTY
    if clock_ids[0] == NULL_ID or (clock_ids != clock_ids[0]).any():
        return RankingStatus.UNKNOWN
    return RankingStatus.UNIQUE_EARLIEST if earliest_count == 1 else RankingStatus.AMBIGUOUS
