"""Two captures, artifact by artifact."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.content import (
    STATUS_OF,
    Codes,
    Pairs,
    compare_content,
    context_mismatch,
    first_that_fits,
    gather,
    statuses,
    unread_rules,
)
from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.capture.profiles import LOGICAL, differ_by_zone
from pipewhy_arrow.kernels.ids import Ids, Mask, Positions, distinct, lookup
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.codes import NULL_ID, Level, ReadState, Reason, Status
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import ArrowResult, Columns, read_only, read_only_columns
from pipewhy_arrow.schema.tables.capture import COMPARISON

_ABSENT: Final = ReadState.ABSENT.value
_COMPLETE: Final = ReadState.COMPLETE.value
_PRECEDENCE: Final = (Status.CHANGED, Status.REMOVED, Status.ADDED, Status.INCOMPARABLE, Status.UNKNOWN)
_GAPS: Final = {
    Status.UNKNOWN: Limitation(
        LimitationCode.NOT_READ, "Some artifacts were not read in full on both sides."
    ),
    Status.INCOMPARABLE: Limitation(
        LimitationCode.NOT_COMPARABLE, "Some artifacts were captured in ways that cannot be compared."
    ),
}


@dataclass(frozen=True, eq=False)
class Comparison(ArrowResult):
    """One row for each artifact that either side saw, by ascending ID, and a verdict on the whole."""

    before: ArtifactObservations
    after: ArtifactObservations
    columns: Columns

    @property
    def compatible(self) -> bool:
        """Whether the two contexts allow any comparison."""
        return context_mismatch(self.before.context, self.after.context) is None

    @property
    def status(self) -> Status:
        """CHANGED if anything changed, came or went; else INCOMPARABLE, UNKNOWN or, last, SAME."""
        status = STATUS_OF[self.reason]
        return Status.CHANGED if status in (Status.ADDED, Status.REMOVED) else status

    @cached_property
    def reason(self) -> Reason:
        """The reason behind ``status``. An incomplete listing on either side rules out EQUAL."""
        if (mismatch := context_mismatch(self.before.context, self.after.context)) is not None:
            return mismatch
        if self._deciding_reasons:
            return min(self._deciding_reasons, key=lambda reason: _PRECEDENCE.index(STATUS_OF[reason]))
        complete = self.before.context.complete and self.after.context.complete
        return Reason.EQUAL if complete else Reason.SELECTION_UNAVAILABLE

    @cached_property
    def value_changed(self) -> Mask:
        """The rows whose own values changed."""
        return read_only(self.columns["reason"] == Reason.VALUE_CHANGED.value)

    @cached_property
    def batch(self) -> pa.RecordBatch:
        context = {
            "before": self.before.context.to_json(),
            "after": self.after.context.to_json(),
            "comparison": {"status": self.status.name, "reason": self.reason.name},
        }
        found = {STATUS_OF[reason] for reason in self._deciding_reasons}
        if not self.compatible:
            found.add(Status.INCOMPARABLE)
        gaps = [limitation for status, limitation in _GAPS.items() if status in found]
        limitations = [*self.before.context.limitations, *self.after.context.limitations, *gaps]
        return COMPARISON.batch(self.columns, context, limitations)

    @cached_property
    def _deciding_reasons(self) -> list[Reason]:
        """The reasons other than EQUAL, less the doubts that a row's dataset settles.

        An ignored column, or a partition under other settings, is no gap if its dataset has a verdict.
        """
        status = self.columns["status"]
        doubtful = np.flatnonzero(_among(status, Status.UNKNOWN, Status.INCOMPARABLE))
        parents = lookup(self.columns["artifact_id"], self.columns["parent_id"].take(doubtful))
        settled = ~_among(gather(status, parents, Status.UNKNOWN), Status.UNKNOWN, Status.INCOMPARABLE)
        reasons = self.columns["reason"].copy()
        settled &= _among(reasons.take(doubtful), Reason.SELECTION_UNAVAILABLE, Reason.SETTINGS_CHANGED)
        reasons[doubtful[settled]] = Reason.EQUAL
        codes = np.flatnonzero(np.bincount(reasons)).tolist()
        return [Reason(code) for code in codes if code != Reason.EQUAL]


def compare(before: ArtifactObservations, after: ArtifactObservations) -> Comparison:
    """Match observations by artifact ID, and say how each pair compares.

    An artifact is ADDED or REMOVED only if the side that lacks it is known to be complete for it.
    One that was not read in full, as an ignored column never is, is UNKNOWN. A changed setting
    alone is never a change. If the contexts do not match, every row is INCOMPARABLE.
    """
    require_type("before", before, ArtifactObservations)
    require_type("after", after, ArtifactObservations)
    artifact_ids = distinct(np.concatenate([_not_absent(before), _not_absent(after)]))
    before_rows, after_rows = before.rows(artifact_ids), after.rows(artifact_ids)
    pairs = Pairs(before, before_rows, after, after_rows)

    gone = pairs.values("state", _ABSENT)[1] == _ABSENT
    parent_ids, levels = (np.where(gone, *pairs.values(name)) for name in ("parent_id", "level"))
    _, reasons = compare_content(before, before_rows, after, after_rows)
    if context_mismatch(before.context, after.context) is None:
        parents = lookup(artifact_ids, parent_ids)
        reasons = _with_presence(pairs, levels, parents, reasons)
        reasons = _with_columns(pairs, levels, parents, reasons)
        if after.context.profile_id == LOGICAL:
            reasons = _with_zones(pairs, levels, parents, reasons)

    before_observations, after_observations = pairs.values("observation_id", NULL_ID)
    # As uint64, the -1 of a missing row is NULL_ID.
    columns = read_only_columns(
        artifact_id=artifact_ids,
        parent_id=parent_ids,
        level=levels,
        before_index=before_rows.view(np.uint64),
        after_index=after_rows.view(np.uint64),
        before_observation_id=before_observations,
        after_observation_id=after_observations,
        status=statuses(reasons),
        reason=reasons,
    )
    return Comparison(before, after, columns)


def _not_absent(side: ArtifactObservations) -> Ids:
    return np.asarray(side.columns["artifact_id"][side.columns["state"] != _ABSENT])


def _with_presence(pairs: Pairs, levels: Codes, parents: Positions, content: Codes) -> Codes:
    """Decide the rows that a side lacks, and those that moved to another dataset."""
    before, after = (_states(side, rows, parents) for side, rows in pairs.sides)
    dataset_on_both = (before == _COMPLETE) & (after == _COMPLETE)
    repartitioned = gather(dataset_on_both & pairs.differ("partitioning_digest"), parents)
    rules = [
        *unread_rules(before, after),
        (repartitioned & (levels == Level.PARTITION.value), Reason.SETTINGS_CHANGED),
        (before == _ABSENT, Reason.ONLY_AFTER),
        (after == _ABSENT, Reason.ONLY_BEFORE),
        ((content == Reason.EQUAL.value) & pairs.differ("parent_id"), Reason.PARENT_MOVED),
    ]
    return first_that_fits(rules, content)


def _states(side: ArtifactObservations, rows: Positions, parents: Positions) -> Codes:
    """Each artifact's state on one side. One with no row there takes it from what would list it."""
    unlisted = ReadState.ABSENT if side.context.complete else ReadState.NOT_SELECTED
    states = gather(side.columns["state"], rows, unlisted)
    orphans = np.flatnonzero((rows < 0) & (parents >= 0))
    of_dataset = states.take(parents.take(orphans))
    states[orphans] = np.where(of_dataset == _COMPLETE, _ABSENT, of_dataset)
    return states


def _with_columns(pairs: Pairs, levels: Codes, parents: Positions, reasons: Codes) -> Codes:
    """Judge by its columns each dataset whose row hashes are of other columns on the two sides."""
    open_to_doubt = (levels == Level.DATASET.value) & pairs.differ("type_digest")
    open_to_doubt &= _among(reasons, Reason.SETTINGS_CHANGED, Reason.VALUE_CHANGED)
    if not open_to_doubt.any():
        return reasons

    def any_column(condition: Mask) -> Mask:
        found = np.zeros(len(reasons), np.bool_)
        found[parents[condition & (levels == Level.COLUMN.value) & (parents >= 0)]] = True
        return found

    reshaped = _among(reasons, Reason.SCHEMA_CHANGED, Reason.ONLY_AFTER, Reason.ONLY_BEFORE)
    # Plain sums stay equal when values move between rows, so they cannot vouch for the rows.
    in_place = _among(reasons, Reason.EQUAL) & (pairs.same_key() | pairs.both_ordered())
    ignored = _among(reasons, Reason.SELECTION_UNAVAILABLE)
    rules = [
        (any_column(reshaped), Reason.SCHEMA_CHANGED),
        (_among(reasons, Reason.VALUE_CHANGED), Reason.VALUE_CHANGED),
        (any_column(_among(reasons, Reason.VALUE_CHANGED)), Reason.CHILD_CHANGED),
        (any_column(in_place) & ~any_column(~in_place & ~ignored), Reason.EQUAL),
    ]
    return np.where(open_to_doubt, first_that_fits(rules, Reason.SETTINGS_CHANGED), reasons)


def _with_zones(pairs: Pairs, levels: Codes, parents: Positions, reasons: Codes) -> Codes:
    """By value, a column that gained or lost its time zone cannot be compared. The others still are."""
    is_column = (levels == Level.COLUMN.value) & (parents >= 0)
    retyped = np.flatnonzero(is_column & _among(reasons, Reason.SCHEMA_CHANGED))
    old, new = (side.batch["data_type"].take(rows[retyped]).to_pylist() for side, rows in pairs.sides)
    zoned = np.zeros(len(reasons), np.bool_)
    zoned[retyped] = [differ_by_zone(one or "", other or "") for one, other in zip(old, new, strict=True)]
    if not zoned.any():
        return reasons

    def any_column(condition: Mask) -> Mask:
        return np.asarray(np.bincount(parents[condition & is_column], minlength=len(reasons)) > 0)

    reshaped = _among(reasons, Reason.SCHEMA_CHANGED, Reason.ONLY_AFTER, Reason.ONLY_BEFORE)
    in_doubt = any_column(zoned) & ~any_column(reshaped & ~zoned)
    partitions = gather(in_doubt, parents) & (levels == Level.PARTITION.value)
    rules = [
        (in_doubt & pairs.differ("row_count"), Reason.VALUE_CHANGED),
        (in_doubt & any_column(_among(reasons, Reason.VALUE_CHANGED)), Reason.CHILD_CHANGED),
        (in_doubt | zoned | partitions, Reason.POLICY_MISMATCH),
    ]
    return first_that_fits(rules, reasons)


def _among(codes: Codes, *wanted: int) -> Mask:
    return np.isin(codes, wanted, kind="sort")
