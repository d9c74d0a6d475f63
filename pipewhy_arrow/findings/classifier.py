"""Classify each changed column by its own inputs, from upstream down."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Final

import numpy as np

from pipewhy_arrow.findings.judged import Judged, Part
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.rules import ALARMING, Facts, judge
from pipewhy_arrow.findings.signals import Flags, Signal, Signals, datasets_of
from pipewhy_arrow.findings.traits import Traits
from pipewhy_arrow.kernels.ids import Positions, distinct
from pipewhy_arrow.kernels.traverse import neighbours_of
from pipewhy_arrow.logic.compare import LogicChange
from pipewhy_arrow.schema.codes import Explanation, NodeKind, Role, Status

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
            asked = pair.changed | pair.suspects | pair.idle
            ids = np.flatnonzero(asked if above is None else asked & pair.upstream(above))
            for artifact_id in ids.take(np.argsort(pair.component.take(ids), kind="stable")).tolist():
                if artifact_id not in self.judged and (
                    pair.changed[artifact_id] or _is_news(pair, artifact_id)
                ):
                    dataset = _DatasetClassifier(self, artifact_id)
                    if not dataset.is_only_starved():
                        self.judged[artifact_id] = dataset.judge()
        return self.judged


def _is_news(pair: StatePair, artifact_id: int) -> bool:
    """Whether there is anything to say of an unchanged dataset: an edit, or rows that it should have."""
    replay = pair.evidence.replays[artifact_id] if pair.suspects[artifact_id] else None
    return bool(replay and (replay.blames or replay.harmless_edit)) or bool(
        pair.evidence.baselines[artifact_id]
    )


class _DatasetClassifier:
    """The work on one dataset. Its inputs' signals are in; it adds its own."""

    def __init__(self, classifier: Classifier, artifact_id: int) -> None:
        self.classifier, self.pair, self.artifact_id = classifier, classifier.pair, artifact_id
        self.traits = Traits(self.pair, artifact_id)
        self.behind = () if self.traits.removed else self.pair.evidence.pending[artifact_id]
        self.open_changes = [change for change in self.behind if change.in_open_incident]

    def judge(self) -> Judged:
        found = self._subjects()
        ids = np.concatenate([found.changed, found.steady]) if found.moved_is_shown else found.changed
        readers, sources = self._sources(ids)
        flags = self._flags(sources, readers, len(ids))
        by_column = np.zeros(len(ids), np.uint16)
        np.bitwise_or.at(by_column, readers, flags)
        traits, blamed = self.traits.of_columns(ids), self.traits.blamed(ids)
        odd = traits["unusual"] | traits["breaks_routine"]
        starved = np.zeros(len(ids), np.bool_)
        if odd.any() and self._has_trouble_above():
            traits["unusual"][:] = traits["breaks_routine"][:] = False
            # A load that did not come changes no input, so only this shows what it reached.
            starved = odd & self._is_below(self._alarming(overdue=True))

        # Which values moved cannot be told, so the steady columns answer together, with all their inputs.
        signature = by_column.astype(np.int64)
        for mask in (*traits.values(), *blamed.values(), starved):
            signature = signature << 1 | mask
        signature[len(found.changed) :] = -1
        shared = self.traits.of_dataset()
        if shared["overdue"] and self.pair.changed[self.artifact_id] and self._has_trouble_above():
            # It was rebuilt, and gained no rows because none reached it.
            shared["overdue"] = False
        parts = []
        for value in distinct(signature).tolist():
            members = signature == value
            own: dict[str, Any] = {name: bool(mask[members].any()) for name, mask in traits.items()}
            own["blames"] = tuple(blame for blame, mask in blamed.items() if mask[members].any())
            logic = self.traits.open_edit if own.pop("logic_applies") else LogicChange.UNCHANGED
            read = members.take(readers)
            inputs = self._input_facts(sources[read], flags[read])
            inputs["below_entry"] |= bool(starved[members].any())
            facts = Facts(logic=logic, **shared, **own, **inputs)
            parts.append(Part(found.moved if value < 0 else ids[members], facts, judge(facts)))
        judged = self._or_from_between(Judged(parts, self.traits, self.open_changes))
        self._signal(judged.parts, found)
        return judged

    def is_only_starved(self) -> bool:
        """Whether it is a model that took no new rows, for which something above it may be the reason."""
        if self.pair.changed[self.artifact_id]:
            return False
        usual = self.traits.judgement
        return bool(usual and not usual.missing and self._has_trouble_above())

    def _has_trouble_above(self) -> bool:
        """A missing load, or a fault that is still there, may be why a model's rows are unusual."""
        return self._is_below([*self._alarming(), *self.pair.evidence.unresolved])

    def _alarming(self, *, overdue: bool = False) -> list[int]:
        """The entry points so far, or just those that missed a load."""
        return [
            id_
            for id_, each in self.classifier.judged.items()
            if each.verdict.role in ALARMING and (each.facts.overdue or not overdue)
        ]

    def _is_below(self, dataset_ids: list[int]) -> bool:
        if self.traits.now.is_source or not len(self.traits.inputs):
            return False
        above = self.pair.upstream(self.artifact_id).copy()
        above[self.artifact_id] = False
        return bool(above[dataset_ids].any())

    def _subjects(self) -> Subjects:
        """Replay may blame a column that is as it was, since it should have changed."""
        pair, id_ = self.pair, self.artifact_id
        none = np.zeros(0, np.int64)
        found = subjects(pair, id_) if pair.changed[id_] else Subjects(none, none, none, False)
        if not self.traits.blames:
            return found if pair.changed[id_] else replace(found, changed=np.array([id_]))
        ids = np.append(id_, pair.children(id_, NodeKind.COLUMN))
        blamed = ids[np.logical_or.reduce(list(self.traits.blamed(ids).values()))]
        steady, moved = (np.setdiff1d(each, blamed) for each in (found.steady, found.moved))
        return Subjects(
            np.union1d(found.changed, blamed), steady, moved, found.moved_is_shown and len(moved) > 0
        )

    def _or_from_between(self, judged: Judged) -> Judged:
        """Over a range, the two ends may not show what entered in a scan between them."""
        between = None if judged.verdict.role in ALARMING else self.pair.evidence.in_between[self.artifact_id]
        if between is None:
            return judged
        taken = np.concatenate([part.ids for part in between.leading])
        others = [replace(part, ids=np.setdiff1d(part.ids, taken)) for part in judged.parts]
        return replace(between, parts=[*between.leading, *(part for part in others if len(part.ids))])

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
            unexpected = Signal.EARLIER_OPEN if change.in_open_incident else Signal.EARLIER_ALARM
            flags[rows[earlier & Signal.UNEXPECTED.value > 0]] |= unexpected.value
            flags[rows[earlier & Signal.EXPECTED.value > 0]] |= Signal.EARLIER_OTHER.value
        return flags

    def _input_facts(self, sources: Positions, flags: Flags) -> dict[str, Any]:
        datasets = datasets_of(self.pair.owners, sources)
        seen = Signal(int(np.bitwise_or.reduce(flags)))

        def having(signal: Signal) -> tuple[int, ...]:
            return tuple(distinct(datasets[flags & signal.value > 0]).tolist()) if seen & signal else ()

        now, unknown = bool(seen & Signal.CHANGED), having(Signal.UNKNOWN)
        return {
            "changed_inputs": having(Signal.UNEXPECTED) or having(Signal.EXPECTED),
            "earlier_inputs": having(Signal.EARLIER_OPEN if now else Signal.EARLIER),
            "unknown_inputs": unknown,
            "cycle_inputs": having(Signal.IN_CYCLE),
            "noisy_inputs": having(Signal.NOISE),
            "below_entry": bool(seen & (Signal.UNEXPECTED | Signal.EARLIER_OPEN))
            or bool(self.traits.replayed and seen & Signal.EARLIER_ALARM),
            "reads_ignored": bool(unknown)
            and not np.isin(self.pair.status.take(unknown), _NOT_COMPARED).any(),
        }

    def _signal(self, parts: Sequence[Part], found: Subjects) -> None:
        overall = Signal(0)
        for part in parts:
            signal = (
                Signal.UNEXPECTED if part.verdict.role in (*ALARMING, Role.DOWNSTREAM) else Signal.EXPECTED
            )
            if Explanation.WITHIN_TOLERANCE in part.verdict.explanations:
                signal = Signal.NOISE
            elif not self.pair.changed[self.artifact_id] and (
                signal is Signal.EXPECTED or part.facts.overdue or part.facts.unusual
            ):
                continue
            self.classifier.signals.add(self.artifact_id, part.ids, signal.value)
            overall |= signal
        doubtful = found.moved[:0] if found.moved_is_shown else found.moved
        if (self.pair.status.take(found.changed) == Status.REMOVED.value).any():
            # A dropped column has no outgoing edges, so flag its dataset instead.
            doubtful = np.append(doubtful, self.artifact_id)
        self.classifier.signals.add(self.artifact_id, doubtful, overall.value)
