"""Classify each changed column by its own inputs, from upstream down."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from pipewhy_arrow.findings.judged import Judged, Part
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.rules import Facts, judge
from pipewhy_arrow.findings.signals import Flags, Signal, Signals, datasets_of
from pipewhy_arrow.findings.traits import Traits
from pipewhy_arrow.kernels.ids import Positions, distinct
from pipewhy_arrow.kernels.traverse import neighbours_of
from pipewhy_arrow.logic.compare import LogicChange
from pipewhy_arrow.schema.codes import NodeKind, Role, Status

_NOT_COMPARED: Final = (Status.UNKNOWN, Status.INCOMPARABLE, Status.ADDED)


@dataclass(frozen=True, eq=False)
class Subjects:
    """A changed dataset's columns, by what is known of them.

    ``changed`` changed each by itself. It starts with the dataset's own ID, which stands for its
    rows, if their number changed. ``steady`` hold the same values as before. Of those, ``moved``
    may hold them in other rows; ``moved_is_shown`` says that some really do.
    """

    changed: Positions
    steady: Positions
    moved: Positions
    moved_is_shown: bool


def subjects(pair: StatePair, artifact_id: int) -> Subjects:
    columns = pair.children(artifact_id, NodeKind.COLUMN)
    changed = columns[pair.differs.take(columns)]
    if pair.rows_before[artifact_id] != pair.rows_after[artifact_id] or not len(columns):
        changed = np.append(artifact_id, changed)
    steady = columns[pair.status.take(columns) == Status.SAME.value]

    # One column's values cannot move against itself.
    if len(changed) and (len(steady) < 2 or pair.bound_to_rows.take(steady).all()):
        return Subjects(changed, steady, steady[:0], False)
    rows = pair.rows(artifact_id)
    if rows and rows.moved:
        names = pair.nodes.names(steady).to_pylist()
        moved = steady[np.isin(names, list(rows.moved(frozenset(names))))]
        if len(moved) or len(changed):
            return Subjects(changed, steady, moved, len(moved) > 0)
    if not len(changed) and not len(steady):
        return Subjects(np.array([artifact_id]), steady, steady, False)
    return Subjects(changed, steady, steady, not len(changed))


class Classifier:
    """Classifies the changes of one pair of states, each once."""

    def __init__(self, pair: StatePair) -> None:
        self.pair = pair
        self.signals = Signals(pair.status, pair.changed, pair.owners)
        self.judged: dict[int, Judged] = {}

    def judge(self, above: int | None = None) -> dict[int, Judged]:
        """The verdict on each changed dataset, or on those at or ``above`` one. Inputs come first."""
        pair = self.pair
        if above not in self.judged:
            ids = np.flatnonzero(pair.changed if above is None else pair.changed & pair.upstream(above))
            for artifact_id in ids.take(np.argsort(pair.component.take(ids), kind="stable")).tolist():
                if artifact_id not in self.judged:
                    self.judged[artifact_id] = _DatasetClassifier(self, artifact_id).judge()
        return self.judged


class _DatasetClassifier:
    """The work on one dataset. Its inputs' signals are in; it adds its own."""

    def __init__(self, classifier: Classifier, artifact_id: int) -> None:
        self.classifier, self.pair, self.artifact_id = classifier, classifier.pair, artifact_id
        self.traits = Traits(self.pair, artifact_id)
        self.behind = () if self.traits.removed else self.pair.evidence.pending[artifact_id]
        self.open_changes = [change for change in self.behind if change.in_open_incident]

    def judge(self) -> Judged:
        found = subjects(self.pair, self.artifact_id)
        ids = np.concatenate([found.changed, found.steady]) if found.moved_is_shown else found.changed
        readers, sources = self._sources(ids)
        flags = self._flags(sources, readers, len(ids))
        by_column = np.zeros(len(ids), np.uint16)
        np.bitwise_or.at(by_column, readers, flags)
        traits = self.traits.of_columns(
            ids, None if (sources < 0).any() else distinct(sources), bool(self.behind)
        )

        # Which values moved cannot be told, so the steady columns answer together, with all their inputs.
        signature = by_column.astype(np.int64)
        for mask in traits.values():
            signature = signature << 1 | mask
        signature[len(found.changed) :] = -1
        shared = self.traits.of_dataset()
        parts = []
        for value in distinct(signature).tolist():
            members = signature == value
            own: dict[str, Any] = {name: bool(mask[members].any()) for name, mask in traits.items()}
            logic = self.traits.logic if own.pop("logic_applies") else LogicChange.UNCHANGED
            read = members.take(readers)
            facts = Facts(logic=logic, **shared, **own, **self._input_facts(sources[read], flags[read]))
            parts.append(Part(found.moved if value < 0 else ids[members], facts, judge(facts)))
        self._signal(parts, found)
        return Judged(parts, self.traits, self.open_changes)

    def _sources(self, ids: Positions) -> tuple[Positions, Positions]:
        """Pairs of a position in ``ids`` and a source that it depends on."""
        offsets, neighbours = self.pair.index.reverse.along()
        inputs = self.traits.inputs
        common = neighbours_of(offsets, neighbours, np.array([self.artifact_id, *self.traits.now.key_ids]))
        common = np.concatenate([inputs, common[self.pair.nodes.kinds.take(common) == NodeKind.COLUMN.value]])
        columns, unresolved = (
            np.flatnonzero(ids != self.artifact_id),
            np.flatnonzero(self.traits.unresolved(ids)),
        )
        own = ids.take(columns)
        readers = [
            np.repeat(columns, offsets.take(own + 1) - offsets.take(own)),
            np.repeat(np.arange(len(ids)), len(common)),
            np.repeat(unresolved, len(inputs)),
        ]
        sources = [
            neighbours_of(offsets, neighbours, own),
            np.tile(common, len(ids)),
            np.tile(~inputs, len(unresolved)),
        ]
        return np.concatenate(readers), np.concatenate(sources)

    def _flags(self, sources: Positions, readers: Positions, count: int) -> Flags:
        pair = self.pair
        datasets = datasets_of(pair.owners, sources)
        flags = self.classifier.signals.of(sources)
        in_cycle = pair.component.take(datasets) == pair.component[self.artifact_id]
        flags[in_cycle & pair.changed.take(datasets)] = Signal.IN_CYCLE
        flags[datasets == self.artifact_id] = 0

        # Judging earlier scans is costly. It matters only where today's changes leave something open.
        accounted = len(distinct(readers[flags & Signal.CHANGED.value > 0])) == count
        for change in self.open_changes if accounted else self.behind:
            rows = np.flatnonzero((datasets == change.input_id) & ~in_cycle)
            if (then := pair.evidence.earlier_signals[change]) is None:
                # Any of its columns may have changed then, for any reason.
                flags[rows] |= Signal.EARLIER_OTHER.value
                continue
            earlier = then.of(sources.take(rows))
            unexpected = Signal.EARLIER_OPEN if change.in_open_incident else Signal.EARLIER_OTHER
            flags[rows[earlier & Signal.UNEXPECTED.value > 0]] |= unexpected.value
            flags[rows[earlier & Signal.EXPECTED.value > 0]] |= Signal.EARLIER_EXPECTED.value
            flags[rows] |= earlier & Signal.RESTORING.value
        return flags

    def _input_facts(self, sources: Positions, flags: Flags) -> dict[str, Any]:
        datasets = datasets_of(self.pair.owners, sources)
        seen = Signal(int(np.bitwise_or.reduce(flags)))

        def having(signal: Signal) -> tuple[int, ...]:
            return tuple(distinct(datasets[flags & signal.value > 0]).tolist()) if seen & signal else ()

        now, unknown = bool(seen & Signal.CHANGED), having(Signal.UNKNOWN)
        alarming = Signal.UNEXPECTED | Signal.EARLIER_OPEN | (Signal(0) if now else Signal.EARLIER_OTHER)
        return {
            "changed_inputs": having(Signal.UNEXPECTED) or having(Signal.EXPECTED),
            "earlier_inputs": having(Signal.EARLIER_OPEN if now else Signal.EARLIER),
            "unknown_inputs": unknown,
            "cycle_inputs": having(Signal.IN_CYCLE),
            "earlier_open": bool(seen & Signal.EARLIER_OPEN),
            "inputs_expected": bool(seen & (Signal.EXPECTED | Signal.EARLIER_EXPECTED))
            and not seen & alarming,
            "inputs_restoring": bool(seen & Signal.RESTORING),
            "not_repaired": bool(seen & Signal.RESTORING) and self.traits.not_repaired,
            "reads_ignored": bool(unknown)
            and not np.isin(self.pair.status.take(unknown), _NOT_COMPARED).any(),
        }

    def _signal(self, parts: Sequence[Part], found: Subjects) -> None:
        overall = Signal(0)
        for part in parts:
            signal = Signal.EXPECTED if part.verdict.role is Role.EXPECTED else Signal.UNEXPECTED
            if signal is Signal.EXPECTED and (part.facts.restored or part.facts.inputs_restoring):
                signal |= Signal.RESTORING
            self.classifier.signals.add(self.artifact_id, part.ids, signal.value)
            overall |= signal
        doubtful = found.moved[:0] if found.moved_is_shown else found.moved
        if (self.pair.status.take(found.changed) == Status.REMOVED.value).any():
            # A dropped column has no outgoing edges, so flag its dataset instead.
            doubtful = np.append(doubtful, self.artifact_id)
        self.classifier.signals.add(self.artifact_id, doubtful, overall.value)
