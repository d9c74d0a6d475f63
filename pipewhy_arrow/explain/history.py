"""What each dataset's past means for the present: its last good read, and its last change."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext
from pipewhy_arrow.capture.snapshot import SCOPE, Snapshot
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.schema.codes import NULL_ID, Coverage, ReadState, Status
from pipewhy_arrow.schema.tables.capture import ARTIFACT_OBSERVATIONS

SEEN: Final = (ReadState.COMPLETE, ReadState.ABSENT)
"""The states in which a scan knows what became of a dataset."""

_NO_PAST: Final[dict[str, Any]] = {
    "content_key": None,
    "build": None,
    "read_in": 0,
    "changed_in": 0,
    "settled_in": 0,
    "settled_logic_ids": [],
}


@dataclass(frozen=True)
class Baseline:
    """What later observations are compared with.

    ``borrowed`` gives, for each dataset that the snapshot did not read, the older one that did.
    ``missed`` are the older ones that were wanted for that, and are gone.
    """

    observations: ArtifactObservations
    borrowed: Mapping[int, int]
    missed: frozenset[int] = frozenset()


def baseline(
    before: Snapshot | None, after: ArtifactObservations, load: Callable[[int], Snapshot | None]
) -> Baseline:
    """``before``, with the last good read of each dataset that it missed and ``after`` saw.

    Without this, a change would slip through whenever one scan in between had failed. With no
    ``before``, nothing is known to have been absent, so every comparison is UNKNOWN.
    """
    if before is None:
        known = after.context
        context = ObservationContext(
            "0",
            known.namespace,
            known.source_version,
            SCOPE,
            profile_id=known.profile_id,
            coverage=Coverage.UNKNOWN,
        )
        return Baseline(ArtifactObservations(context, ARTIFACT_OBSERVATIONS.empty()), {})

    ids, states, read_in = (before.datasets[name].to_numpy() for name in ("artifact_id", "state", "read_in"))
    seen_after = after.columns["artifact_id"][np.isin(after.columns["state"], SEEN)]
    missed = ~np.isin(states, SEEN) & (read_in > 0) & np.isin(ids, seen_after)
    if not missed.any():
        return Baseline(before.observations, {})
    parts, gone = [], set()
    for number in np.unique(read_in[missed]).tolist():
        taken = missed & (read_in == number)
        if (loaded := load(number)) is None:
            missed &= ~taken
            gone.add(number)
            continue
        older = loaded.observations
        if older.context.profile_id == before.observations.context.profile_id:
            parts.append(older.batch.filter(np.isin(_dataset_ids(older), ids[taken])))
        else:
            # Fingerprints of another profile would pass for a change.
            missed &= ~taken
    parts.insert(
        0, before.observations.batch.filter(~np.isin(_dataset_ids(before.observations), ids[missed]))
    )
    observations = ArtifactObservations(before.observations.context, pa.concat_batches(parts))
    borrowed = dict(zip(ids[missed].tolist(), read_in[missed].tolist(), strict=True))
    return Baseline(observations, borrowed, frozenset(gone))


def advance(
    past: Mapping[str, Any] | None, now: Mapping[str, Any], status: Status, number: int
) -> dict[str, Any]:
    """The history columns of a dataset's row in snapshot ``number``, given its row before.

    A dataset is *settled* when it is known to reflect its logic and inputs: when it is first seen,
    changes or is rebuilt, and on every read of a view. Edits count from then, because a scan can
    fall between an edit and the run that applies it.
    """
    history = {name: (past or _NO_PAST)[name] for name in _NO_PAST}
    if now["state"] not in SEEN:
        return history
    first = history["read_in"] == 0
    changed = not first and status in (Status.CHANGED, Status.ADDED, Status.REMOVED)
    rebuilt = now["build"] not in (None, history["build"])
    if first or changed or rebuilt or now["is_view"]:
        history |= {"settled_in": number, "settled_logic_ids": now["logic_ids"]}
    return history | {
        "content_key": now["content_key"] or history["content_key"],
        "build": now["build"] or history["build"],
        "read_in": number,
        "changed_in": number if changed else history["changed_in"],
        "settled_logic_ids": history["settled_logic_ids"] or now["logic_ids"],
    }


def _dataset_ids(observations: ArtifactObservations) -> Ids:
    parent_ids = observations.columns["parent_id"]
    return np.where(parent_ids == NULL_ID, observations.columns["artifact_id"], parent_ids)
