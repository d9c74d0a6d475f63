"""Whether two observations show the same content, whichever artifacts they are of."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Final

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.capture.observations import ArtifactObservations, ObservationContext, unsupported_policy
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.schema.codes import Level, ReadState, Reason, Status

Codes = npt.NDArray[np.uint8]
Rule = tuple[Mask, Reason]

_REASONS: Final = {
    Status.SAME: [Reason.EQUAL],
    Status.CHANGED: [Reason.VALUE_CHANGED, Reason.CHILD_CHANGED, Reason.SCHEMA_CHANGED, Reason.PARENT_MOVED],
    Status.ADDED: [Reason.ONLY_AFTER],
    Status.REMOVED: [Reason.ONLY_BEFORE],
    Status.UNKNOWN: [Reason.READ_ERROR, Reason.PARTIAL_READ, Reason.SELECTION_UNAVAILABLE],
    Status.INCOMPARABLE: [
        Reason.LEVEL_CHANGED,
        Reason.CONTEXT_MISMATCH,
        Reason.POLICY_MISMATCH,
        Reason.SETTINGS_CHANGED,
        Reason.OFFSET_MISMATCH,
    ],
}
STATUS_OF: Final = {reason: status for status, reasons in _REASONS.items() for reason in reasons}
"""Each reason belongs to one status, so rules only have to give reasons."""


def statuses(reasons: Codes) -> Codes:
    return np.array([STATUS_OF[reason] for reason in Reason], np.uint8).take(reasons)


def first_that_fits(rules: Sequence[tuple[Mask, IntEnum]], otherwise: Codes | IntEnum) -> Codes:
    """For each row, the reason of the first rule whose mask holds there."""
    masks, reasons = zip(*rules, strict=True)
    return np.select(masks, np.array(reasons, np.uint8), np.asarray(otherwise, np.uint8))


def context_mismatch(before: ObservationContext, after: ObservationContext) -> Reason | None:
    """Why nothing in these two captures can be compared, or None if it can."""
    if (before.namespace, before.scope) != (after.namespace, after.scope):
        return Reason.CONTEXT_MISMATCH
    policy = ("algorithm_id", "profile_id", "schema_id", "mode")
    if unsupported_policy(after) or any(getattr(before, name) != getattr(after, name) for name in policy):
        return Reason.POLICY_MISMATCH
    return None


def gather(values: npt.NDArray[Any], rows: Positions, missing: int = 0) -> npt.NDArray[Any]:
    """The value in each of ``rows``, and ``missing`` for row -1."""
    if not len(values):
        return np.full(len(rows), missing, values.dtype)
    gathered = values.take(rows)
    gathered[rows < 0] = missing
    return gathered


def unread_rules(before_states: Codes, after_states: Codes) -> list[Rule]:
    """A side that was not read in full decides the answer, whatever the other one shows."""
    return [
        ((before_states == state.value) | (after_states == state.value), reason)
        for state, reason in [
            (ReadState.ERROR, Reason.READ_ERROR),
            (ReadState.PARTIAL, Reason.PARTIAL_READ),
            (ReadState.NOT_SELECTED, Reason.SELECTION_UNAVAILABLE),
        ]
    ]


class Pairs:
    """Rows of two sets of observations, side by side. Row -1 stands for no observation."""

    def __init__(
        self,
        before: ArtifactObservations,
        before_rows: Positions,
        after: ArtifactObservations,
        after_rows: Positions,
    ) -> None:
        self.sides = (before, before_rows), (after, after_rows)

    def values(self, name: str, missing: int = 0) -> list[npt.NDArray[Any]]:
        return [gather(side.columns[name], rows, missing) for side, rows in self.sides]

    def differ(self, name: str) -> Mask:
        before, after = self.values(name)
        return np.asarray(before != after)

    def both_ordered(self) -> Mask:
        return self._both_have("ordered_fingerprint")

    def same_key(self) -> Mask:
        """Where both sides have fingerprints that are bound to the same key."""
        before, after = self.values("key_digest")
        return np.asarray(self._both_have("keyed_fingerprint") & (before == after) & (before != 0))

    def _both_have(self, name: str) -> Mask:
        before, after = (
            gather(side.batch[name].is_valid().to_numpy(zero_copy_only=False), rows)
            for side, rows in self.sides
        )
        return np.asarray(before & after)


def compare_content(
    before: ArtifactObservations, before_rows: Positions, after: ArtifactObservations, after_rows: Positions
) -> tuple[Codes, Codes]:
    """The status and reason of each pair of rows, by those two rows alone.

    The rows may be of different artifacts, and parents play no part. Row -1 and an ABSENT row have
    no content, so their pair is UNKNOWN. Where a setting differs, what it leaves comparable decides.
    """
    if (mismatch := context_mismatch(before.context, after.context)) is not None:
        reasons = np.full(len(before_rows), mismatch, np.uint8)
        return statuses(reasons), reasons

    pairs = Pairs(before, before_rows, after, after_rows)
    states, levels = pairs.values("state", ReadState.ABSENT), pairs.values("level")
    absent = (states[0] == ReadState.ABSENT.value) | (states[1] == ReadState.ABSENT.value)
    is_partition, is_column = levels[1] == Level.PARTITION.value, levels[1] == Level.COLUMN.value
    retyped, recounted = pairs.differ("type_digest"), pairs.differ("row_count")
    # With equal types the same columns were hashed, whatever else was there to ignore.
    other_columns = retyped & ~is_column & pairs.differ("ignored_digest")
    ordered = pairs.both_ordered()

    rules = [
        *unread_rules(*states),
        (absent, Reason.SELECTION_UNAVAILABLE),
        (levels[0] != levels[1], Reason.LEVEL_CHANGED),
        (is_partition & pairs.differ("partitioning_digest"), Reason.SETTINGS_CHANGED),
        (other_columns & recounted, Reason.VALUE_CHANGED),
        (other_columns, Reason.SETTINGS_CHANGED),
        (retyped, Reason.SCHEMA_CHANGED),
        (recounted | pairs.differ("fingerprint"), Reason.VALUE_CHANGED),
        (pairs.same_key() & pairs.differ("keyed_fingerprint"), Reason.VALUE_CHANGED),
        (ordered & pairs.differ("first_position"), Reason.OFFSET_MISMATCH),
        (ordered & pairs.differ("ordered_fingerprint"), Reason.VALUE_CHANGED),
    ]
    reasons = first_that_fits(rules, Reason.EQUAL)
    return statuses(reasons), reasons
