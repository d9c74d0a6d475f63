"""What is true of a changed dataset and of each of its columns, whatever their inputs did."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pipewhy_arrow.baselines.judge import Judgement
from pipewhy_arrow.findings.growth import Growth, growth, restored
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.replayed import Blame
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.logic.column_edits import edited_columns
from pipewhy_arrow.logic.compare import (
    LogicChange,
    compare_logic,
    governing,
    is_opaque,
    is_stateful,
    is_volatile,
)
from pipewhy_arrow.logic.words import may_tie, words
from pipewhy_arrow.schema.codes import Explanation, NodeKind, Reason, Status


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
        self.replay = None if self.removed else pair.evidence.replays[artifact_id]
        self.replayed = self.replay if self.replay and self.replay.decides else None
        if self.replayed and self.replayed.edit:
            self.old_logic, self.new_logic = map(list, self.replayed.edit)
        inputs = pair.inputs(artifact_id)
        self.inputs = inputs[inputs != artifact_id]
        self.stateful = len(self.inputs) < len(inputs) or is_stateful(self.new_logic)

    @cached_property
    def logic(self) -> LogicChange:
        if self.removed and self.old_logic and not self.now.logic_ids:
            return LogicChange.EDITED
        if self.replayed and not self.replayed.edit:
            return LogicChange.UNCHANGED
        states = (self.pair.before or self.pair.after, self.pair.after)
        first, last = (each.snapshot.entry.started_at for each in states)
        return compare_logic(self.old_logic, self.new_logic, self.pair.evidence.parser, (first, last))

    @property
    def open_edit(self) -> LogicChange:
        """The change of logic whose effect replay has not shown."""
        return LogicChange.UNCHANGED if self.replayed and self.replayed.edit_tested else self.logic

    @property
    def blames(self) -> Sequence[Blame]:
        return self.replayed.blames if self.replayed else ()

    @property
    def judgement(self) -> Judgement | None:
        return None if self.removed else self.pair.evidence.baselines[self.artifact_id]

    @cached_property
    def growth(self) -> Growth | None:
        """None unless growth is what the config expects."""
        return growth(self.pair, self.artifact_id) if self.expectation.expect == "append" else None

    @cached_property
    def restored(self) -> bool:
        """Whether its change only undoes an incident."""
        pair, replayed = self.pair, self.replayed
        if any(blame.explanation is not Explanation.LOGIC_CHANGED for blame in self.blames):
            return False
        if (replayed and replayed.repaired) or (self.judgement and self.judgement.repair):
            return True
        if replayed and replayed.edit and (overall := pair.evidence.since_incident[self.artifact_id]):
            # The edit that opened the incident was taken back.
            then = (
                overall.before.logic(overall.was(self.artifact_id).settled_logic_ids)
                if overall.before
                else []
            )
            if compare_logic(then, self.new_logic, pair.evidence.parser) is LogicChange.UNCHANGED:
                return True
        return bool(pair.changed[self.artifact_id]) and restored(
            pair, self.artifact_id, self.growth is not None
        )

    def of_dataset(self) -> dict[str, Any]:
        """The ``Facts`` that hold for every column."""
        pair, artifact_id = self.pair, self.artifact_id
        has_sql = bool(self.new_logic)
        return {
            "expect": self.expectation.expect,
            "in_lineage": self.now.in_lineage or (self.removed and self.was.in_lineage),
            "is_source": self.now.is_source or (self.removed and self.was.is_source),
            "is_audit": self.expectation.expect is None
            and (self.now.is_audit or (self.removed and self.was.is_audit)),
            "removed": self.removed,
            "emptied": bool(pair.rows_after[artifact_id] == 0 < pair.rows_before[artifact_id]),
            "restored": self.restored,
            "overdue": bool(self.judgement and self.judgement.missing),
            "replayed": self.replayed is not None,
            "harmless_edit": bool(self.replayed and self.replayed.harmless_edit),
            "order_dependent": bool(self.replayed and self.replayed.order),
            "rows_volatile": self._rows_volatile,
            "may_tie": not self.replayed
            and any(may_tie(words(each.sql or "", each.dialect)) for each in governing(self.new_logic)),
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

    def of_columns(self, ids: Positions) -> dict[str, Mask]:
        """The ``Facts`` that differ between columns."""
        tolerated, untested = self._tolerance(ids)
        return {
            "logic_applies": self._edited(ids)
            if self.open_edit is not LogicChange.UNCHANGED
            else np.zeros(len(ids), np.bool_),
            "volatile": self._volatile(ids),
            "reshaped": self._reshaped(ids),
            "within_tolerance": tolerated,
            "tolerance_untested": untested,
            "only_grew": self._only_grew(ids),
            **self._against_history(ids),
        }

    def _against_history(self, ids: Positions) -> dict[str, Mask]:
        found = {exact: np.zeros(len(ids), np.bool_) for exact in (False, True)}
        for anomaly in self.judgement.anomalies if self.judgement else ():
            own = ids == anomaly.column
            found[anomaly.exact] |= own if own.any() else not anomaly.missing
        if found[False].any() and not self.now.in_lineage:
            # An unusual load makes it a firm entry point, which must not leave out its edited columns.
            found[False] |= found[True]
        learned = self.judgement is not None and self.expectation.expect is None
        return {
            "unusual": found[False],
            "breaks_routine": found[True],
            "routine": ~(found[False] | found[True]) & learned,
        }

    def blamed(self, ids: Positions) -> dict[Explanation, Mask]:
        """Which columns each of replay's blames is on."""
        found: dict[Explanation, Mask] = {}
        for blame in self.blames:
            rendered = blame.explanation is Explanation.LOGIC_CHANGED and self.logic is LogicChange.RENDERED
            mask = np.ones(len(ids), np.bool_) if blame.columns is None else self._named(ids, blame.columns)
            explanation = Explanation.RENDERING_CHANGED if rendered else blame.explanation
            found[explanation] = (mask if mask.any() else ~mask) | found.get(explanation, False)
        return found

    def unresolved(self, ids: Positions) -> Mask:
        """Whose inputs are not known, so that every column of every input counts."""
        if self.removed or not self.now.columns_resolved:
            return np.ones(len(ids), np.bool_)
        gone = self.pair.status.take(ids) == Status.REMOVED.value
        return np.asarray(gone | self._among(ids, self.now.unresolved_ids))

    @cached_property
    def _edited_names(self) -> frozenset[str] | None:
        """The columns whose own expression differs; None if any may."""
        pair = self.pair
        if self.logic in (LogicChange.UNKNOWN, LogicChange.UNCHANGED) or self.removed:
            return None
        inputs = {
            pair.nodes.name(input_id): self._live_columns(input_id) for input_id in self.inputs.tolist()
        }
        own = self._live_columns(self.artifact_id)
        return edited_columns(self.old_logic, self.new_logic, own, inputs, pair.evidence.parser)

    def _edited(self, ids: Positions) -> Mask:
        pair = self.pair
        if (names := self._edited_names) is None:
            return np.ones(len(ids), np.bool_)
        columns = pair.children(self.artifact_id, NodeKind.COLUMN)
        edited = self._named(columns, names) | (pair.status.take(columns) == Status.REMOVED.value)
        return self._among(ids, columns[edited].tolist())

    @property
    def _rows_volatile(self) -> bool:
        """With no column lineage, it cannot be told that the clock reaches only some columns."""
        if self.now.rendered_anew or self.logic is LogicChange.DATED:
            return not self.now.columns_resolved or self._edited_names is None
        return self.now.rows_volatile or (not self.now.columns_resolved and is_volatile(self.new_logic))

    def _volatile(self, ids: Positions) -> Mask:
        volatile = self._among(ids, self.now.volatile_ids) & (not self.now.rows_volatile)
        if self.now.rendered_anew and self.stateful and not self.replayed:
            # An incremental model's SQL cannot be compared by column, but the time of a run has no input.
            offsets = self.pair.index.reverse.along()[0]
            return np.asarray(
                volatile | ((offsets.take(ids) == offsets.take(ids + 1)) & (ids != self.artifact_id))
            )
        if self.logic is LogicChange.DATED and self._edited_names is not None:
            return np.asarray(volatile | self._named(ids, self._edited_names))
        return np.asarray(volatile | (bool(self.replayed) and self.now.rendered_anew))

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
        return none, np.full(len(ids), floats[pair.differs.take(ids)].all() and not self.replayed)

    def _only_grew(self, ids: Positions) -> Mask:
        if self.growth is None or self.growth.offending is None:
            return np.full(len(ids), self.growth is not None and self.growth.allowed)
        return ~self._named(ids, self.growth.offending)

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
