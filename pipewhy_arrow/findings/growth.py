"""Whether a change is only growth, and whether it only undoes an incident."""

import re
from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.schema.codes import NodeKind, Reason, Status
from pipewhy_arrow.schema.contract_codes import CheckStatus
from pipewhy_arrow.schema.limitation_codes import LimitationCode

_NUMBER: Final = re.compile(r"((?<==)-?\d+(?:\.\d+)?|\d+)")
_DATED: Final = re.compile(r"[^=]+=\d{4}-\d\d[^=]*")

APPEND_UNVERIFIED: Final = LimitationCode.APPEND_UNVERIFIED
OPEN_PARTITIONS: Final = LimitationCode.OPEN_PARTITIONS_UNVERIFIED
DUPLICATES: Final = LimitationCode.DUPLICATES_UNTESTED


@dataclass(frozen=True)
class Growth:
    """``offending`` are the columns that broke it, if the others only grew.

    ``doubt`` says what could not be verified of a change that is ``allowed``.
    """

    allowed: bool
    offending: frozenset[str] | None = None
    doubt: str | None = None
    closed_partition: bool = False
    backdated: str | None = None
    """A new partition whose date is before all the others."""


_BROKEN: Final = Growth(False)


def growth(pair: StatePair, artifact_id: int) -> Growth:
    """New rows and partitions are growth. A lost or modified row, a newly repeated key, a change of
    schema, any change to a closed partition and a new one dated before them all are not.
    """
    if pair.status[artifact_id] != Status.CHANGED or pair.reason[artifact_id] == Reason.SCHEMA_CHANGED:
        return _BROKEN
    closed, still_open = _partitions(pair, artifact_id)
    if (pair.rows_before.take(closed) != pair.rows_after.take(closed)).any():
        return Growth(False, closed_partition=True)
    if backdated := _backdated(pair, artifact_id, closed):
        return Growth(False, backdated=backdated)

    if rows := pair.rows(artifact_id):
        if rows.loaded_twice:
            return _BROKEN
        if rows.lost:
            return Growth(False, None if rows.removed else rows.modified_columns)
        return Growth(True, doubt=DUPLICATES if rows.newly_duplicated is None else None)

    grew = pair.rows_after > pair.rows_before
    touched = still_open[pair.differs.take(still_open)]
    if pair.differs.take(closed).any() or not grew[artifact_id] or not grew.take(touched).all():
        return _BROKEN
    if len(closed) + len(still_open) == 0:
        return Growth(True, doubt=APPEND_UNVERIFIED)
    return Growth(True, doubt=OPEN_PARTITIONS if len(touched) else None)


def old_partitions_changed(pair: StatePair, artifact_id: int) -> bool:
    return bool(pair.differs.take(_partitions(pair, artifact_id)[0]).any())


def _partitions(pair: StatePair, artifact_id: int) -> tuple[Positions, Positions]:
    """The partitions of the earlier snapshot: the closed ones, and the newest, which are open."""
    ids = pair.children(artifact_id, NodeKind.PARTITION)
    ids = ids[(pair.rows_before.take(ids) >= 0) & (pair.status.take(ids) != Status.INCOMPARABLE.value)]
    ages = [_age(name) for name in pair.nodes.names(ids).to_pylist()]
    ids = ids.take(np.array(sorted(range(len(ids)), key=ages.__getitem__), np.int64))
    closed = max(len(ids) - pair.expectation(artifact_id).open_partitions, 0)
    return ids[:closed], ids[closed:]


def _backdated(pair: StatePair, artifact_id: int, closed: Positions) -> str | None:
    """Only dates tell an age here: a new region may well sort before the others."""
    ids = pair.children(artifact_id, NodeKind.PARTITION)
    new, old = (
        min(filter(_DATED.fullmatch, pair.nodes.names(each).to_pylist()), key=_age, default=None)
        for each in (ids[pair.status.take(ids) == Status.ADDED.value], closed)
    )
    return new if new and old and _age(new) < _age(old) else None


def _age(name: str) -> tuple[bool, list[str | float]]:
    """Sorts ``batch=9`` before ``batch=10``, and NULL before all."""
    parts = _NUMBER.split(name)
    return not name.endswith("=NULL"), [
        float(part) if place % 2 else part for place, part in enumerate(parts)
    ]


def restored(pair: StatePair, artifact_id: int, may_grow: bool) -> bool:
    """The dataset is as it was before its incident or, if it ``may_grow``, has only grown since then.

    So is one that passes its checks again.
    """
    if (overall := pair.evidence.since_incident[artifact_id]) is None:
        return False
    if overall.status[artifact_id] == Status.SAME:
        return not _load_vanished(pair, artifact_id)
    passing = [
        c for c in pair.divergence.checks if c.target_id == artifact_id and c.status is CheckStatus.PASS
    ]
    if artifact_id not in pair.failed_checks and any(
        not pair.evidence.check_passed_before[c.edge_id] for c in passing
    ):
        return True
    if not may_grow or growth(pair, artifact_id).allowed:
        return False
    damaged, repaired = pair.evidence.incident_damage[artifact_id], growth(overall, artifact_id)
    if not damaged or not repaired.allowed or repaired.doubt or growth(damaged, artifact_id).allowed:
        return False
    # A repair takes back no more rows than the incident touched. Any more is a new fault in newer rows.
    damage, repair = damaged.rows(artifact_id), pair.rows(artifact_id)
    if damage is None or repair is None:
        return True
    return repair.lost <= damage.lost + (damage.added if damage.loaded_twice else 0)


def _load_vanished(pair: StatePair, artifact_id: int) -> bool:
    """Whether a source's incident was only new rows, which are now gone. That repairs nothing."""
    damaged = pair.evidence.incident_damage[artifact_id]
    if damaged is None or (len(pair.inputs(artifact_id)) and not pair.now(artifact_id).is_source):
        return False
    if rows := damaged.rows(artifact_id):
        # Where added rows are routine, they were no part of the incident, whatever else was.
        routine = pair.expectation(artifact_id).expect != "same" and rows.added > rows.removed
        return bool(rows.added) and (routine or not rows.lost) and not rows.loaded_twice
    return bool(0 <= damaged.rows_before[artifact_id] < damaged.rows_after[artifact_id])
