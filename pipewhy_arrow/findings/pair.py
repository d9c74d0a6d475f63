"""What the classifier takes: a pair of states, and the evidence about their differences.

The two states share one set of IDs (see ``state``), and nothing here assumes that one is older.
Whatever needs a store or earlier scans comes in as ``Evidence``, which ``history`` fills.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Final, Protocol, TypeVar

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.baselines.judge import Judgement
from pipewhy_arrow.capture.compare import Comparison
from pipewhy_arrow.capture.content import Pairs, gather
from pipewhy_arrow.capture.observations import ArtifactObservations
from pipewhy_arrow.capture.profiles import other_values
from pipewhy_arrow.capture.snapshot import DatasetRecord
from pipewhy_arrow.diff.changes import RowChanges
from pipewhy_arrow.diff.tolerance import has_floats
from pipewhy_arrow.findings.replayed import Replayed
from pipewhy_arrow.findings.signals import Signals
from pipewhy_arrow.findings.state import State
from pipewhy_arrow.kernels.components import strong_components
from pipewhy_arrow.kernels.ids import Mask, Positions, distinct, lookup
from pipewhy_arrow.kernels.traverse import build_csr, neighbours_of, reach
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.states import states
from pipewhy_arrow.lineage.candidates import DivergenceResult
from pipewhy_arrow.lineage.checks import EdgeCheck
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.logic.parser import Parser
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState, NodeKind, ReadState, Reason, Status
from pipewhy_arrow.schema.contract_codes import CheckStatus
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS

if TYPE_CHECKING:
    from pipewhy_arrow.findings.judged import Judged


_Key_contra = TypeVar("_Key_contra", contravariant=True)
_Value_co = TypeVar("_Value_co", covariant=True)
_Value = TypeVar("_Value")

_DIFFERS: Final = (Status.CHANGED, Status.ADDED, Status.REMOVED)


class Expectation(Protocol):
    """What the config says is normal for a dataset."""

    @property
    def expect(self) -> str | None: ...

    @property
    def open_partitions(self) -> int: ...

    @property
    def float_tolerance(self) -> float | None: ...


class Lookup(Protocol[_Key_contra, _Value_co]):
    """Values by key. A dict will do; ``history`` passes one that works each value out when first read."""

    def __getitem__(self, key: _Key_contra, /) -> _Value_co: ...


@dataclass(frozen=True)
class InputChange:
    """An input's change in an earlier scan, which a dataset has not been rebuilt on since."""

    input_id: int
    scan: int
    in_open_incident: bool


def _always(value: _Value) -> "defaultdict[object, _Value]":
    return defaultdict(lambda: value)


@dataclass(frozen=True)
class Evidence:
    """What is known beyond the two states, by artifact ID. The defaults are for states with no past."""

    parser: Parser
    expectations: Lookup[int, Expectation]
    rows: Lookup[int, RowChanges | None]
    """Which rows of a changed dataset differ, if what was retained can tell."""
    replays: Lookup[int, Replayed | None] = field(default_factory=lambda: _always(None))
    """None for a dataset that is no model."""
    baselines: Lookup[int, Judgement | None] = field(default_factory=lambda: _always(None))
    """How a dataset's change, or the lack of one, compares with its history; None if that cannot say."""
    unresolved: Collection[int] = ()
    """The entry points of the incidents that were unresolved at ``after``, and not yet repaired."""
    check_passed_before: Lookup[int, bool] = field(default_factory=lambda: _always(False))
    """By edge ID."""
    pending: Lookup[int, Sequence[InputChange]] = field(default_factory=lambda: _always(()))
    earlier_signals: Lookup[InputChange, Signals | None] = field(default_factory=lambda: _always(None))
    """How such a change was classified in its own scan; None if that scan is gone."""
    since_incident: "Lookup[int, StatePair | None]" = field(default_factory=lambda: _always(None))
    """For a dataset with a live incident: from the state before the incident to ``after``."""
    incident_damage: "Lookup[int, StatePair | None]" = field(default_factory=lambda: _always(None))
    """The same, up to ``before``."""
    in_between: "Lookup[int, Judged | None]" = field(default_factory=lambda: _always(None))
    """For two scans with others between them: a verdict of an entry point there that still stands."""
    first_seen: Lookup[int, int | None] = field(default_factory=lambda: _always(None))
    """The scan in which a changed dataset had first changed."""
    read_earlier: Collection[int] = ()
    """The datasets for which an older read stands in, because ``before`` missed them."""


@dataclass(frozen=True, eq=False)
class StatePair:
    """Two states, the lineage of ``after``, and how each artifact compares.

    ``before`` is None if there is nothing to compare with. Artifact IDs count from 0, so they
    index every array here.
    """

    before: State | None
    after: State
    index: LineageIndex
    divergence: DivergenceResult
    evidence: Evidence

    @property
    def comparison(self) -> Comparison:
        return self.divergence.comparison

    @property
    def ledger(self) -> Ledger:
        return self.after.ledger

    @property
    def nodes(self) -> Nodes:
        return self.after.nodes

    def was(self, artifact_id: int) -> DatasetRecord:
        return self.before.snapshot.record(artifact_id) if self.before else DatasetRecord(artifact_id)

    def now(self, artifact_id: int) -> DatasetRecord:
        return self.after.snapshot.record(artifact_id)

    @cached_property
    def directory(self) -> Directory:
        return Directory(self.nodes, self.after.snapshot)

    def expectation(self, artifact_id: int) -> Expectation:
        return self.evidence.expectations[artifact_id]

    def rows(self, artifact_id: int) -> RowChanges | None:
        """Which rows of a dataset changed, if it changed and what was retained can tell."""
        return self.evidence.rows[artifact_id] if self.status[artifact_id] == Status.CHANGED else None

    def forget_rows(self, artifact_id: int) -> None:
        """Free their memory, if they can be worked out again."""
        if hasattr(rows := self.evidence.rows, "__missing__") and isinstance(rows, dict):
            rows.pop(artifact_id, None)

    # How each artifact compares

    @cached_property
    def status(self) -> npt.NDArray[np.uint8]:
        return gather(self.comparison.columns["status"], self._rows, Status.UNKNOWN)

    @cached_property
    def reason(self) -> npt.NDArray[np.uint8]:
        return gather(self.comparison.columns["reason"], self._rows, Reason.SELECTION_UNAVAILABLE)

    @cached_property
    def compared(self) -> Mask:
        """Which artifacts either snapshot observed."""
        return self._rows >= 0

    @cached_property
    def differs(self) -> Mask:
        """Which artifacts changed, came or went."""
        return np.isin(self.status, _DIFFERS)

    @cached_property
    def changed(self) -> Mask:
        """Which datasets changed or went. A new one is no change, unless it is back with other content."""
        changed = self.differs & (self.nodes.parent_ids == NULL_ID)
        for added in np.flatnonzero(changed & (self.status == Status.ADDED.value)).tolist():
            last_content, content = self.was(added).content_key, self.now(added).content_key
            changed[added] = last_content is not None and other_values(last_content, content or "")
        return np.asarray(changed)

    @cached_property
    def suspects(self) -> Mask:
        """The models that are unchanged although their logic or an input changed. That can be a fault too."""
        found = np.zeros(len(self.status), np.bool_)
        below = reach(*self.index.forward.along(), np.flatnonzero(self.changed))
        for id_, now in self.after.snapshot.records.items():
            if now.logic_ids and self.status[id_] == Status.SAME:
                edited = now.logic_ids != self.was(id_).logic_ids
                found[id_] = edited or (below[id_] and self.changed.take(self.inputs(id_)).any())
        return found

    @cached_property
    def idle(self) -> Mask:
        """The datasets that are unchanged, and have changed before. A load may be missing there."""
        found = np.zeros(len(self.status), np.bool_)
        datasets = self.after.snapshot.datasets
        found[datasets["artifact_id"].to_numpy()] = datasets["changed_in"].to_numpy() > 0
        return np.asarray(found & (self.status == Status.SAME.value))

    @cached_property
    def bound_to_rows(self) -> Mask:
        """Which columns have fingerprints, on both sides, that would show values moving between rows."""
        rows = (self.comparison.columns[f"{side}_index"].view(np.int64) for side in ("before", "after"))
        pairs = Pairs(self.comparison.before, next(rows), self.comparison.after, next(rows))
        return gather(pairs.same_key() | pairs.both_ordered(), self._rows)

    @cached_property
    def is_float(self) -> Mask:
        observed = self.comparison.after
        found = np.zeros(len(self.status), np.bool_)
        types = observed.batch["data_type"].fill_null("").dictionary_encode()
        floats = np.array([has_floats(name) for name in types.dictionary.to_pylist()], np.bool_)
        found[observed.columns["artifact_id"]] = floats.take(types.indices.to_numpy())
        return found

    @cached_property
    def rows_before(self) -> Positions:
        """Each artifact's row count in ``before``; -1 where it was not read."""
        return self._row_counts(self.comparison.before)

    @cached_property
    def rows_after(self) -> Positions:
        return self._row_counts(self.comparison.after)

    @cached_property
    def failed_checks(self) -> dict[int, list[EdgeCheck]]:
        """The checks that fail at the later scan, by their target."""
        failed: dict[int, list[EdgeCheck]] = {}
        for check in self.divergence.checks:
            if check.status is CheckStatus.FAIL:
                failed.setdefault(check.target_id, []).append(check)
        return failed

    # How artifacts hang together

    @cached_property
    def owners(self) -> Positions:
        """The dataset of each column and partition. Anything else is its own."""
        parents = self.nodes.parent_ids.view(np.int64)
        return np.where(parents < 0, np.arange(len(parents)), parents)

    @cached_property
    def cut_off(self) -> Mask:
        """The datasets that had an input whose lineage was disposed of."""
        buried = self.ledger.column(ASSERTIONS, "target_id")[
            states(self.ledger) == AssertionState.TOMBSTONED.value
        ]
        found = np.zeros(len(self.owners), np.bool_)
        found[self.owners.take(canonical_ids(self.ledger).take(buried))] = True
        return found

    def children(self, artifact_id: int, kind: NodeKind) -> Positions:
        """A dataset's columns or partitions that either snapshot has."""
        offsets, ids = self._children
        own = ids[offsets[artifact_id] : offsets[artifact_id + 1]]
        return np.asarray(own[self.nodes.kinds.take(own) == kind.value])

    @cached_property
    def component(self) -> Positions:
        """Equal for the members of a cycle, and never lower downstream."""
        return strong_components(*self.index.forward.along())

    def upstream(self, artifact_id: int) -> Mask:
        """A dataset, and all that it depends on."""
        return reach(*self.index.reverse.along(), np.array([artifact_id]))

    def inputs(self, artifact_id: int) -> Positions:
        """The datasets that one reads, through any nodes that have no table."""
        if artifact_id not in self._inputs:
            self._inputs[artifact_id] = self._find_inputs(artifact_id)
        return self._inputs[artifact_id]

    @cached_property
    def _inputs(self) -> dict[int, Positions]:
        return {}

    def _find_inputs(self, artifact_id: int) -> Positions:
        found = frontier = np.array([artifact_id])
        inputs = []
        while len(frontier):
            nearest = distinct(self.owners.take(neighbours_of(*self.index.reverse.along(), frontier)))
            passes = self._no_table.take(nearest)
            inputs.append(nearest[~passes])
            frontier = np.setdiff1d(nearest[passes], found) if passes.any() else nearest[:0]
            found = np.concatenate([found, frontier])
        return distinct(np.concatenate(inputs))

    @cached_property
    def _no_table(self) -> Mask:
        return np.isin(self.nodes.kinds, (NodeKind.EPHEMERAL, NodeKind.EXPOSURE))

    @cached_property
    def _children(self) -> tuple[Positions, Positions]:
        ids = np.flatnonzero(self.compared & (self.nodes.parent_ids != NULL_ID))
        offsets, order = build_csr(self.owners.take(ids), len(self.owners))
        return offsets, ids.take(order)

    def _row_counts(self, side: ArtifactObservations) -> Positions:
        read = side.columns["state"] == ReadState.COMPLETE.value
        counts = np.full(len(self.nodes.kinds), -1, np.int64)
        counts[side.columns["artifact_id"][read]] = side.columns["row_count"][read]
        return counts

    @cached_property
    def _rows(self) -> Positions:
        return lookup(self.comparison.columns["artifact_id"], self.index.graph.sorted_ids)
