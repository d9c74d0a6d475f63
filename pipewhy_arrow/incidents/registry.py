"""Stable IDs for the episodes in which changes were seen, however often they are reported."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Protocol, Self, TypeVar

import numpy as np
import pyarrow as pa

from pipewhy_arrow.incidents.allocation import ARRIVAL, KEY_IDS, Allocation
from pipewhy_arrow.incidents.dictionary import KeyDictionary
from pipewhy_arrow.incidents.identities import IncidentObservations
from pipewhy_arrow.incidents.keys import IncidentPolicy
from pipewhy_arrow.incidents.saved import Saved, identity, read_arrays, read_tables, rebuild, to_arrays
from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.contract_codes import IncidentFlags
from pipewhy_arrow.schema.declare import TableSpec
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult, Columns, read_only_columns
from pipewhy_arrow.schema.tables.incidents import (
    REGISTRY_ASSIGNMENTS,
    REGISTRY_EPISODES,
    REGISTRY_EVENTS,
    REGISTRY_KEYS,
)

_OUTCOME: Final = np.uint64(IncidentFlags.NEW_EPISODE | IncidentFlags.RECURRENCE)
_COUNTED: Final = Limitation(
    LimitationCode.OBSERVATIONS_COUNTED,
    "An episode counts distinct observations as they arrived, not faults in the data.",
)
_QUALIFIERS: Final = {
    IncidentFlags.TIME_UNKNOWN: Limitation(
        LimitationCode.EPISODE_TIME_UNKNOWN,
        "A change with no time on the policy's clock is an episode of its own.",
    ),
    IncidentFlags.LATE: Limitation(
        LimitationCode.EPISODE_LATE,
        "A change that was registered after a later one is an episode of its own.",
    ),
    IncidentFlags.WINDOW_AMBIGUOUS: Limitation(
        LimitationCode.EPISODE_WINDOW_AMBIGUOUS,
        "A change whose read took the whole recurrence window or longer is an episode of its own.",
    ),
}


@dataclass(frozen=True, eq=False, init=False, repr=False)
class IncidentRegistry:
    """An immutable record of observed changes. It starts empty, and ``register`` returns its successor.

    ``registry_id`` is 32 lowercase hex digits, such as ``uuid.uuid4().hex``. An ``incident_id`` is a
    row of ``episodes``, and means nothing in another registry.
    """

    registry_id: str
    policy: IncidentPolicy
    _allocation: Allocation
    _keys: KeyDictionary

    def __init__(self, registry_id: str, policy: IncidentPolicy) -> None:
        require_type("registry_id", registry_id, str)
        if not re.fullmatch("[0-9a-f]{32}", registry_id):
            raise InvalidInputError(
                f"registry_id is {registry_id!r}.", "Use 32 lowercase hex digits, such as uuid.uuid4().hex."
            )
        require_type("policy", policy, IncidentPolicy)
        vars(self).update(
            registry_id=registry_id, policy=policy, _allocation=Allocation(), _keys=KeyDictionary()
        )

    def __repr__(self) -> str:
        return f"<IncidentRegistry {self.registry_id} of {self._allocation.episode_count} episodes>"

    def register(self, observations: IncidentObservations) -> "IncidentUpdate":
        """Assign each observation to an episode. This registry stays as it is.

        One that is already here is REPEATED, and changes nothing. A new one recurs in its group's
        newest mergeable episode if its whole window lies in that, and else opens an episode. One
        that is untimed, too wide, or starts before another of its group gets an episode that no
        other can join. Raises ``InvalidInputError`` for another policy, and for a repeat whose
        timing differs.
        """
        require_type("observations", observations, IncidentObservations)
        if observations.policy != self.policy:
            raise InvalidInputError(
                f"The observations have {observations.policy}, but the registry has {self.policy}.",
                "Pass the registry's policy to incident_observations, or start another registry.",
            )
        keys, allocation, columns = assign(self._keys, self._allocation, observations)
        return IncidentUpdate(self._with(allocation, keys), observations, columns)

    def resolve_key(self, key_id: int) -> str:
        """The full text of a key. Raises ``NotFoundError`` for an ID that this registry lacks."""
        return self._keys.resolve(key_id)

    @property
    def episode_columns(self) -> Columns:
        return self._allocation.episodes

    @property
    def event_columns(self) -> Columns:
        return self._allocation.events

    @property
    def landmarks(self) -> Columns:
        """The only events that can bear on a later one."""
        return self._allocation.landmarks

    @cached_property
    def episodes(self) -> pa.RecordBatch:
        return self._table(REGISTRY_EPISODES, self.episode_columns)

    @cached_property
    def events(self) -> pa.RecordBatch:
        return self._table(REGISTRY_EVENTS, self.event_columns)

    @cached_property
    def keys(self) -> pa.RecordBatch:
        key_ids = np.arange(len(self._keys), dtype=np.uint64)
        return self._table(REGISTRY_KEYS, {"key_id": key_ids, "key": self._keys.texts})

    def to_json(self) -> dict[str, str]:
        """The registry's identity, version and policy."""
        return identity(self.registry_id, self.policy)

    def export_arrays(self) -> Columns:
        """All of the state as read-only arrays: uint8 for ``metadata`` and ``keys_payload``, else uint64."""
        return to_arrays(self.to_json(), self.episode_columns, self.event_columns, self._keys)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        """Load what ``export_arrays`` gave, by replaying every observation. Nothing is borrowed.

        Raises ``SchemaVersionError`` for an unknown version or policy, and ``InvalidInputError``,
        with the field or row, for anything that the rebuild does not reproduce. That shows the
        registry to be consistent, not authentic.
        """
        return cls._load(read_arrays(arrays))

    @classmethod
    def from_tables(cls, episodes: object, events: object, keys: object) -> Self:
        """Load a registry's three Arrow tables, with their metadata, under the checks of ``from_arrays``."""
        return cls._load(read_tables(episodes, events, keys))

    @classmethod
    def _load(cls, saved: Saved) -> Self:
        empty = cls(saved.registry_id, saved.policy)
        return empty._with(*rebuild(saved.policy, saved.episodes, saved.events, saved.texts))

    def _with(self, allocation: Allocation, keys: KeyDictionary) -> Self:
        registry = type(self)(self.registry_id, self.policy)
        vars(registry).update(_allocation=allocation, _keys=keys)
        return registry

    def _table(self, spec: TableSpec, columns: Mapping[str, Any]) -> pa.RecordBatch:
        return registry_table(spec, columns, self.to_json(), all_flags(self.event_columns))


@dataclass(frozen=True, eq=False)
class IncidentUpdate(ArrowResult):
    """The registry with these observations in it, and where each of them went."""

    registry: IncidentRegistry
    observations: IncidentObservations
    columns: Columns

    @cached_property
    def batch(self) -> pa.RecordBatch:
        return assignments_table(self.columns, self.registry.to_json(), self.observations)


class Keys(Protocol):
    """A registry's keys, or as many of them as a registration can meet."""

    def __len__(self) -> int: ...

    def intern(self, other: KeyDictionary, uses: Positions) -> tuple[Self, Ids]: ...

    def resolve(self, key_id: int) -> str: ...


K = TypeVar("K", bound=Keys)


def assign(known: K, before: Allocation, observations: IncidentObservations) -> tuple[K, Allocation, Columns]:
    """The keys and the events with these observations among them, and where each went."""
    given = observations.columns
    uses = np.column_stack([given[name] for name in KEY_IDS]).view(np.int64)
    keys, ids = known.intern(observations.keys, uses.ravel())
    arrivals = {**given, **dict(zip(KEY_IDS, ids.reshape(uses.shape).T, strict=True))}

    new = arrivals["observation_key_id"] >= len(known)
    allocation = before.append(
        {name: arrivals[name][new] for name in ARRIVAL}, observations.policy.recurrence_window_ns
    )
    events = allocation.find(arrivals["observation_key_id"])
    if (conflicts := events["timing_key_id"] != arrivals["timing_key_id"]).any():
        row = conflicts.argmax()
        raise InvalidInputError(
            f"The observation in row {row} has timing {keys.resolve(arrivals['timing_key_id'][row])}, "
            f"but was registered with {keys.resolve(events['timing_key_id'][row])}.",
            "Pass the windows that it was first registered with.",
        )
    repeated = events["flags"] & ~_OUTCOME | np.uint64(IncidentFlags.REPEATED)
    columns = read_only_columns(
        candidate_index=given["candidate_index"],
        incident_id=events["incident_id"],
        observation_index=events["observation_index"],
        flags=np.where(new, events["flags"], repeated),
    )
    return keys, allocation, columns


def assignments_table(
    columns: Columns, registry: Mapping[str, str], observations: IncidentObservations
) -> pa.RecordBatch:
    inherited = observations.metadata
    limitations = [*inherited.limitations, *_limitations(all_flags(columns))]
    return REGISTRY_ASSIGNMENTS.batch(columns, inherited.context | {"registry": registry}, limitations)


def registry_table(
    spec: TableSpec, columns: Mapping[str, Any], registry: Mapping[str, str], flags: int
) -> pa.RecordBatch:
    """``flags`` are those of all the registry's events."""
    return spec.batch(columns, {"registry": registry}, _limitations(flags))


def all_flags(events: Columns) -> int:
    return int(np.bitwise_or.reduce(events["flags"]))


def _limitations(flags: int) -> list[Limitation]:
    return [_COUNTED, *(limitation for flag, limitation in _QUALIFIERS.items() if flags & flag)]
