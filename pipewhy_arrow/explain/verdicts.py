"""Judge each changed column by its own inputs, from upstream down."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Final

import numpy as np

from pipewhy_arrow.explain.case import Case
from pipewhy_arrow.explain.rules import Facts, Verdict, judge
from pipewhy_arrow.explain.signals import Flags, Signal, Signals, datasets_of
from pipewhy_arrow.explain.subjects import Subjects, subjects
from pipewhy_arrow.explain.traits import Traits
from pipewhy_arrow.kernels.csr import neighbours_of
from pipewhy_arrow.kernels.ids import Mask, Positions, distinct
from pipewhy_arrow.logic.compare import LogicChange
from pipewhy_arrow.schema.codes import Explanation, NodeKind, Role, Status

MOST_EARLIER_SCANS: Final = 40
"""How many of an input's earlier changes are looked at, for a dataset that has not been rebuilt since."""

_ROLES: Final = list(Role)
_NOT_COMPARED: Final = (Status.UNKNOWN, Status.INCOMPARABLE, Status.ADDED)
_INPUT_LISTS: Final = ("changed_inputs", "earlier_inputs", "unknown_inputs", "cycle_inputs")


@dataclass(frozen=True, eq=False)
class Part:
    """Columns that share their facts. The dataset's own ID among them stands for its rows."""

    ids: Positions
    facts: Facts
    verdict: Verdict


@dataclass(frozen=True, eq=False)
class Judged:
    """A dataset takes the most alarming role of its parts, and speaks for those that have it."""

    parts: Sequence[Part]
    traits: Traits
    open_changes: Sequence[tuple[int, int]] = ()
    """Each input and earlier scan in which it changed under an unresolved incident."""

    @cached_property
    def leading(self) -> list[Part]:
        role = min((part.verdict.role for part in self.parts), key=_ROLES.index)
        return [part for part in self.parts if part.verdict.role is role]

    @cached_property
    def verdict(self) -> Verdict:
        found = (explanation for part in self.leading for explanation in part.verdict.explanations)
        ordered = sorted(
            dict.fromkeys(found), key=lambda explanation: explanation is Explanation.SCHEMA_CHANGED
        )
        return Verdict(self.leading[0].verdict.role, tuple(ordered))

    @cached_property
    def facts(self) -> Facts:
        lists: dict[str, Any] = {
            name: tuple(dict.fromkeys(id_ for part in self.leading for id_ in getattr(part.facts, name)))
            for name in _INPUT_LISTS
        }
        return replace(self.leading[0].facts, **lists)

    def within(self, asked: Mask) -> "Judged | None":
        """The same, for only some of its columns."""
        parts = [replace(part, ids=part.ids[asked.take(part.ids)]) for part in self.parts]
        kept = [part for part in parts if len(part.ids)]
        return replace(self, parts=kept) if kept else None


class Court:
    """Judges the changes of one case, each once, and those of earlier scans where they matter."""

    def __init__(self, case: Case, earlier: dict[int, "Court"] | None = None) -> None:
        self.case = case
        self.signals = Signals(case)
        self.judged: dict[int, Judged] = {}
        self._earlier = {} if earlier is None else earlier

    def judge(self, above: int | None = None) -> dict[int, Judged]:
        """The verdict on each changed dataset, or on those at or ``above`` one. Inputs come first."""
        case = self.case
        if above not in self.judged:
            ids = np.flatnonzero(case.changed if above is None else case.changed & case.upstream(above))
            for artifact_id in ids.take(np.argsort(case.component.take(ids), kind="stable")).tolist():
                if artifact_id not in self.judged:
                    self.judged[artifact_id] = _Hearing(self, artifact_id).judge()
        return self.judged

    def of_scan(self, number: int) -> "Court":
        if number not in self._earlier:
            self._earlier[number] = Court(self.case.archive.case(number - 1, number), self._earlier)
        return self._earlier[number]


class _Hearing:
    """The work on one dataset. Its inputs' signals are in; it adds its own."""

    def __init__(self, court: Court, artifact_id: int) -> None:
        self.court, self.case, self.artifact_id = court, court.case, artifact_id
        self.traits = Traits(self.case, artifact_id)
        self.behind = [
            (id_, scan) for id_ in self.traits.inputs.tolist() for scan in self._changes_since_build(id_)
        ]
        self.open_changes = [change for change in self.behind if self.case.archive.in_open_incident(*change)]

    def judge(self) -> Judged:
        found = subjects(self.case, self.artifact_id)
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
        offsets, neighbours = self.case.index.reverse.along()
        inputs = self.traits.inputs
        common = neighbours_of(offsets, neighbours, np.array([self.artifact_id, *self.traits.now["key_ids"]]))
        common = np.concatenate([inputs, common[self.case.nodes.kinds.take(common) == NodeKind.COLUMN.value]])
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
        case = self.case
        datasets = datasets_of(case, sources)
        flags = self.court.signals.of(sources)
        in_cycle = case.component.take(datasets) == case.component[self.artifact_id]
        flags[in_cycle & case.changed.take(datasets)] = Signal.IN_CYCLE
        flags[datasets == self.artifact_id] = 0

        # Judging earlier scans is costly. It matters only where today's changes leave something open.
        accounted = len(distinct(readers[flags & Signal.CHANGED.value > 0])) == count
        for dataset, scan in self.open_changes if accounted else self.behind:
            rows = np.flatnonzero((datasets == dataset) & ~in_cycle)
            if not (case.archive.has(scan) and case.archive.has_before(scan)):
                # Any of its columns may have changed then, for any reason.
                flags[rows] |= Signal.EARLIER_OTHER.value
                continue
            then = self.court.of_scan(scan)
            then.judge(dataset)
            earlier = then.signals.of(sources.take(rows))
            unexpected = Signal.EARLIER_OPEN if (dataset, scan) in self.open_changes else Signal.EARLIER_OTHER
            flags[rows[earlier & Signal.UNEXPECTED.value > 0]] |= unexpected.value
            flags[rows[earlier & Signal.EXPECTED.value > 0]] |= Signal.EARLIER_EXPECTED.value
            flags[rows] |= earlier & Signal.RESTORING.value
        return flags

    def _input_facts(self, sources: Positions, flags: Flags) -> dict[str, Any]:
        datasets = datasets_of(self.case, sources)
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
            and not np.isin(self.case.status.take(unknown), _NOT_COMPARED).any(),
        }

    def _changes_since_build(self, input_id: int) -> Iterator[int]:
        """The scans, newest first, in which an input changed after this dataset was last settled."""
        return islice(self._changes(input_id), 0 if self.traits.removed else MOST_EARLIER_SCANS)

    def _changes(self, input_id: int) -> Iterator[int]:
        case = self.case
        # Over a range, an input may have changed and changed back.
        in_between = not case.consecutive and not case.changed[input_id]
        snapshot = case.after if in_between else case.before
        while snapshot and input_id in snapshot.by_dataset:
            scan = snapshot.by_dataset[input_id]["changed_in"]
            if scan <= self.traits.was["settled_in"]:
                return
            yield scan
            snapshot = case.archive.snapshot(scan - 1)

    def _signal(self, parts: Sequence[Part], found: Subjects) -> None:
        overall = Signal(0)
        for part in parts:
            signal = Signal.EXPECTED if part.verdict.role is Role.EXPECTED else Signal.UNEXPECTED
            if signal is Signal.EXPECTED and (part.facts.restored or part.facts.inputs_restoring):
                signal |= Signal.RESTORING
            self.court.signals.add(self.artifact_id, part.ids, signal.value)
            overall |= signal
        doubtful = found.moved[:0] if found.moved_is_shown else found.moved
        if (self.case.status.take(found.changed) == Status.REMOVED.value).any():
            # Nothing reads a column that is gone, so its news goes out with the row count.
            doubtful = np.append(doubtful, self.artifact_id)
        self.court.signals.add(self.artifact_id, doubtful, overall.value)
