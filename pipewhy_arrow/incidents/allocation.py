"""Observations into episodes, at a cost that does not grow with the number already there.

An episode is anchored at the start of the scan that first saw the change. A later scan joins it if that
scan lies wholly within the recurrence window. A scan that is registered after a later one starts an episode
of its own, and moves no anchor.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

import numpy as np

from pipewhy_arrow.kernels.episodes import open_episodes
from pipewhy_arrow.kernels.ids import Ids, Mask, Positions, distinct, lookup
from pipewhy_arrow.schema.contract_codes import IncidentFlags
from pipewhy_arrow.schema.result import Columns, read_only_columns
from pipewhy_arrow.schema.tables.incidents import REGISTRY_EVENTS

KEY_IDS: Final = ("group_key_id", "observation_key_id", "timing_key_id")
ARRIVAL: Final = (*KEY_IDS, "started_at_ns", "finished_at_ns", "clock_compatible")
"""The columns that allocation reads."""

_APART: Final = (IncidentFlags.TIME_UNKNOWN | IncidentFlags.LATE | IncidentFlags.WINDOW_AMBIGUOUS).value
LANDMARK: Final = ("group_key_id", "started_at_ns", "finished_at_ns", "incident_id")


@dataclass(frozen=True, eq=False)
class Allocation:
    """The events so far, as one chunk for each call of ``append``, which a later state shares.

    ``landmarks`` are the only events that can bear on a later one: for each group, the one that
    opened its newest mergeable episode, and then the one with its latest start.
    """

    chunks: tuple[Columns, ...] = ()
    landmarks: Columns = field(default_factory=lambda: _stack((), LANDMARK))
    event_count: int = 0
    episode_count: int = 0

    def append(self, arrivals: Columns, window: int) -> "Allocation":
        """Assign observations that are all new, in order. Their observation key IDs ascend."""
        count = len(arrivals["group_key_id"])
        if not count:
            return self
        timed = np.flatnonzero(arrivals["clock_compatible"])
        groups = distinct(arrivals["group_key_id"].take(timed))
        involved = lookup(groups, self.landmarks["group_key_id"]) >= 0
        past = _rows(self.landmarks, involved)
        known = len(past["incident_id"])
        blank = {**arrivals, "incident_id": np.zeros(count, np.uint64)}
        both = _stack([past, _rows(blank, timed)], LANDMARK)
        openers, late = open_episodes(
            both["group_key_id"], both["started_at_ns"], both["finished_at_ns"], window
        )
        wide = both["finished_at_ns"] - both["started_at_ns"] >= window
        joins = openers != np.arange(len(openers))

        flags = np.full(count, IncidentFlags.NEW_EPISODE | IncidentFlags.TIME_UNKNOWN, np.uint64)
        outcome = np.where(joins, IncidentFlags.RECURRENCE.value, IncidentFlags.NEW_EPISODE.value)
        outcome |= late * IncidentFlags.LATE.value | wide * IncidentFlags.WINDOW_AMBIGUOUS.value
        flags[timed] = outcome[known:]

        opens = flags & IncidentFlags.NEW_EPISODE.value != 0
        incident_ids = (opens.cumsum() + (self.episode_count - 1)).astype(np.uint64)
        both["incident_id"][known:] = incident_ids.take(timed)
        both["incident_id"] = both["incident_id"].take(openers)
        incident_ids[timed] = both["incident_id"][known:]

        chunk = {name: arrivals[name] for name in (*KEY_IDS, "started_at_ns")}
        landmarks = _rows(
            both, _landmarks(lookup(groups, both["group_key_id"]), ~(joins | late | wide), ~late)
        )
        return Allocation(
            (*self.chunks, chunk | {"incident_id": incident_ids, "flags": flags}),
            _stack([_rows(self.landmarks, ~involved), landmarks], LANDMARK),
            self.event_count + count,
            self.episode_count + int(opens.sum()),
        )

    def find(self, observation_key_ids: Ids) -> dict[str, Ids]:
        """The events with these keys, which must all be here, and the ``observation_index`` of each."""
        names = REGISTRY_EVENTS.schema.names
        if not len(observation_key_ids):
            return _stack((), [*names, "observation_index"])
        # Key IDs ascend through the events, so the chunks before and after these need not be read.
        low, high = (
            bisect_right(self.chunks, bound, key=lambda chunk: chunk["observation_key_id"][0])
            for bound in (observation_key_ids.min(), observation_key_ids.max())
        )
        events = _stack(self.chunks[low - 1 : high], names)
        rows = lookup(events["observation_key_id"], observation_key_ids)
        skipped = self.event_count - sum(len(chunk["flags"]) for chunk in self.chunks[low - 1 :])
        return _rows(events, rows) | {"observation_index": (rows + skipped).astype(np.uint64)}

    @cached_property
    def events(self) -> Columns:
        return read_only_columns(**_stack(self.chunks, REGISTRY_EVENTS.schema.names))

    @cached_property
    def episodes(self) -> Columns:
        events = _stack(self.chunks, ["group_key_id", "started_at_ns", "incident_id", "flags"])
        return read_only_columns(**count_events(opened_episodes(events), 0, events))


def opened_episodes(events: Columns) -> dict[str, Ids]:
    """The episodes that these events open, with no event counted yet."""
    openers = _rows(events, np.flatnonzero(events["flags"] & IncidentFlags.NEW_EPISODE.value))
    timed = openers["flags"] & IncidentFlags.TIME_UNKNOWN.value == 0
    return {
        "group_key_id": openers["group_key_id"],
        "anchor_at_ns": openers["started_at_ns"] * timed,
        "anchor_valid": timed.astype(np.uint64),
        "last_started_at_ns": np.zeros(len(timed), np.uint64),
        "mergeable": (openers["flags"] & _APART == 0).astype(np.uint64),
        "occurrence_count": np.zeros(len(timed), np.uint64),
    }


def count_events(episodes: Columns, first: int, events: Columns) -> dict[str, Ids]:
    """The episodes numbered from ``first``, with those of the events that belong to them counted."""
    last_starts, rows = episodes["last_started_at_ns"].copy(), events["incident_id"].view(np.int64) - first
    own = (rows >= 0) & (rows < len(last_starts))
    starts = events["started_at_ns"] * (events["flags"] & IncidentFlags.TIME_UNKNOWN.value == 0)
    np.maximum.at(last_starts, rows[own], starts[own])
    counts = episodes["occurrence_count"] + np.bincount(rows[own], minlength=len(last_starts)).astype(
        np.uint64
    )
    return {**episodes, "last_started_at_ns": last_starts, "occurrence_count": counts}


def _landmarks(groups: Positions, *kinds: Mask) -> Positions:
    """The last row of each kind in each group, ascending. Groups are numbered from 0."""
    found = []
    for kind in kinds:
        last = np.full(groups.max(initial=-1) + 1, -1)
        np.maximum.at(last, groups[kind], np.flatnonzero(kind))
        found.append(last[last >= 0])
    return distinct(np.concatenate(found))


def _rows(columns: Columns, rows: Positions | Mask) -> dict[str, Ids]:
    return {name: values[rows] for name, values in columns.items()}


def _stack(tables: Sequence[Columns], names: Iterable[str]) -> dict[str, Ids]:
    empty = np.zeros(0, np.uint64)
    return {name: np.concatenate([empty, *(table[name] for table in tables)]) for name in names}
