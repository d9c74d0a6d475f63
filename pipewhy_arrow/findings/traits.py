"""What is true of a changed dataset and of each of its columns, whatever their inputs did."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pipewhy_arrow.findings.growth import Growth, growth, left_damaged, only_gained, restored
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.logic.column_edits import edited_columns
from pipewhy_arrow.logic.compare import LogicChange, compare_logic, is_opaque, is_stateful, is_volatile
from pipewhy_arrow.schema.codes import NodeKind, Reason, Status


class Traits:
    """Each method takes some of the dataset's columns, or its own ID for its rows, and gives a mask."""

    def __init__(self, pair: StatePair, artifact_id: int) -> None:
        assert pair.before is not None, "nothing changes without an earlier snapshot"
        self.pair, self.artifact_id = pair, artifact_id
        self.was, self.now = pair.was(artifact_id), pair.now(artifact_id)
        self.expectation = pair.expectation(artifact_id)
        self.removed = bool(pair.status[artifact_id] == Status.REMOVED)
        self.old_logic = pair.before.logic(self.was.settled_logic_ids)
        self.new_logic = pair.after.logic(self.now.settled_logic_ids)
        inputs = pair.inputs(artifact_id)
        self.inputs = inputs[inputs != artifact_id]
        self.stateful = len(self.inputs) < len(inputs) or is_stateful(self.new_logic)

    @cached_property
    def logic(self) -> LogicChange:
        if self.removed and self.old_logic and not self.now.logic_ids:
            return LogicChange.EDITED
        return compare_logic(self.old_logic, self.new_logic, self.pair.evidence.parser)

    @cached_property
    def growth(self) -> Growth | None:
        """None unless growth is what the config expects."""
        return growth(self.pair, self.artifact_id) if self.expectation.expect == "append" else None

    @property
    def only_gains(self) -> bool:
        """If its inputs only gain rows, so does it."""
        return self.now.monotone and not self.stateful and self.logic is LogicChange.UNCHANGED

    @cached_property
    def not_repaired(self) -> bool:
        """Its inputs are back as they were before an incident, and it is not."""
        steady = self.logic is LogicChange.UNCHANGED and not (self.stateful or is_volatile(self.new_logic))
        return steady and left_damaged(self.pair, self.artifact_id, self.inputs, self.only_gains)

    def of_dataset(self) -> dict[str, Any]:
        """The ``Facts`` that hold for every column."""
        pair, artifact_id = self.pair, self.artifact_id
        inputs_grew = self.now.monotone and bool(pair.changed.take(self.inputs).any())
        has_sql = bool(self.new_logic)
        return {
            "expect": self.expectation.expect,
            "in_lineage": self.now.in_lineage or (self.removed and self.was.in_lineage),
            "is_source": self.now.is_source or (self.removed and self.was.is_source),
            "removed": self.removed,
            "emptied": bool(pair.rows_after[artifact_id] == 0 < pair.rows_before[artifact_id]),
            "restored": restored(pair, artifact_id, self.growth is not None or inputs_grew),
            "stateful": self.stateful,
            "opaque": bool(pair.cut_off[artifact_id])
            or (is_opaque(self.new_logic) and (has_sql or len(self.inputs) > 0)),
            "has_inputs": len(self.inputs) > 0,
            "failed_sources": tuple(
                check.source_id
                for check in pair.failed_checks.get(artifact_id, ())
                if pair.status[check.source_id] == Status.SAME
                or pair.evidence.check_passed_before[check.edge_id]
            ),
        }

    def of_columns(self, ids: Positions, read: Positions | None, behind: bool) -> dict[str, Mask]:
        """The ``Facts`` that differ between columns.

        ``read`` are their inputs, if all are known. ``behind``: an input changed since the last build.
        """
        tolerated, untested = self._tolerance(ids)
        return {
            "logic_applies": self._edited(ids),
            "volatile": self._volatile(ids),
            "reshaped": self._reshaped(ids),
            "within_tolerance": tolerated,
            "tolerance_untested": untested,
            "only_grew": self._only_grew(ids),
            "lost_rows": np.zeros(len(ids), np.bool_) if behind else self._lost_rows(ids, read),
        }

    def unresolved(self, ids: Positions) -> Mask:
        """Whose inputs are not known, so that every column of every input counts."""
        if self.removed or not self.now.columns_resolved:
            return np.ones(len(ids), np.bool_)
        gone = self.pair.status.take(ids) == Status.REMOVED.value
        return np.asarray(gone | self._among(ids, self.now.unresolved_ids))

    def _edited(self, ids: Positions) -> Mask:
        pair = self.pair
        if self.logic is LogicChange.UNCHANGED:
            return np.zeros(len(ids), np.bool_)
        names = None
        if self.logic is not LogicChange.UNKNOWN and not self.removed:
            inputs = {
                pair.nodes.name(input_id): self._live_columns(input_id) for input_id in self.inputs.tolist()
            }
            own = self._live_columns(self.artifact_id)
            names = edited_columns(self.old_logic, self.new_logic, own, inputs, pair.evidence.parser)
        if names is None:
            return np.ones(len(ids), np.bool_)
        columns = pair.children(self.artifact_id, NodeKind.COLUMN)
        edited = self._named(columns, names) | (pair.status.take(columns) == Status.REMOVED.value)
        return self._among(ids, columns[edited].tolist())

    def _volatile(self, ids: Positions) -> Mask:
        if self.now.rows_volatile or (not self.now.columns_resolved and is_volatile(self.new_logic)):
            return np.ones(len(ids), np.bool_)
        volatile = self._among(ids, self.now.volatile_ids)
        return volatile | self._rendered_anew(ids) if self.now.rendered_anew else volatile

    def _rendered_anew(self, ids: Positions) -> Mask:
        """The columns into which dbt writes the run's time or ID. If that cannot be told, all."""
        pair = self.pair
        if self.stateful and pair.rows_before[self.artifact_id] == pair.rows_after[self.artifact_id]:
            # An incremental model's SQL cannot be compared by column, but such a value has no input.
            offsets = pair.index.reverse.along()[0]
            return np.asarray(offsets.take(ids) == offsets.take(ids + 1))
        return self._edited(ids) if self.logic is LogicChange.RENDERED else np.ones(len(ids), np.bool_)

    def _reshaped(self, ids: Positions) -> Mask:
        pair = self.pair
        if pair.reason[self.artifact_id] != Reason.SCHEMA_CHANGED:
            return np.zeros(len(ids), np.bool_)
        return np.isin(pair.reason.take(ids), (Reason.SCHEMA_CHANGED, Reason.ONLY_AFTER, Reason.ONLY_BEFORE))

    def _tolerance(self, ids: Positions) -> tuple[Mask, Mask]:
        """Which columns are within the tolerance, and which would need rows to tell."""
        pair, none = self.pair, np.zeros(len(ids), np.bool_)
        floats = pair.is_float.take(ids) & (pair.reason.take(ids) == Reason.VALUE_CHANGED.value)
        same_count = pair.rows_before[self.artifact_id] == pair.rows_after[self.artifact_id]
        if not self.expectation.float_tolerance or not same_count or not floats.any():
            return none, none
        rows = pair.rows(self.artifact_id)
        if rows and rows.method == "rows":
            return floats & self._named(ids, rows.within_tolerance), none
        return none, np.full(len(ids), floats[pair.differs.take(ids)].all())

    def _only_grew(self, ids: Positions) -> Mask:
        if self.growth is None or self.growth.offending is None:
            return np.full(len(ids), self.growth is not None and self.growth.allowed)
        return ~self._named(ids, self.growth.offending)

    def _lost_rows(self, ids: Positions, read: Positions | None) -> Mask:
        """Which lost values, although the inputs only gained rows and the SQL can then only gain rows."""
        pair, none = self.pair, np.zeros(len(ids), np.bool_)
        if not self.only_gains or not pair.changed.take(self.inputs).any():
            return none
        if not all(only_gained(pair, input_id, read) for input_id in self.inputs.tolist()):
            return none
        if pair.rows_after[self.artifact_id] < pair.rows_before[self.artifact_id] and not self.removed:
            return ~none
        rows = pair.rows(self.artifact_id)
        if rows is None or not rows.lost:
            return none
        steady = ~self._volatile(ids)
        if rows.key and not rows.removed and rows.modified_columns is not None:
            return steady & self._named(ids, rows.modified_columns)
        # With no key, or in a sketch, a row whose volatile column changed looks lost.
        return steady if not self.now.volatile_ids or (rows.key and rows.removed) else none

    def _among(self, ids: Positions, column_ids: Sequence[int]) -> Mask:
        """What holds for a key column holds for all, since their fingerprints are bound to it."""
        if not column_ids or not set(column_ids).isdisjoint(self.now.key_ids):
            return np.full(len(ids), bool(column_ids))
        return np.isin(ids, column_ids)

    def _named(self, ids: Positions, names: Collection[str]) -> Mask:
        found = [name in names for name in self.pair.nodes.names(ids).to_pylist()]
        return np.asarray(np.array(found, np.bool_) & (ids != self.artifact_id))

    def _live_columns(self, artifact_id: int) -> list[str]:
        """In the table's own order, which a star follows."""
        observed = self.pair.comparison.after.columns
        own = observed["artifact_id"][observed["parent_id"] == artifact_id]
        return list(
            self.pair.nodes.names(own[self.pair.nodes.kinds.take(own) == NodeKind.COLUMN.value]).to_pylist()
        )
