"""Judge a dataset's change against its earlier loads, measuring first any that no command has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np

from pipewhy_arrow.baselines.judge import MISSING, Judgement, is_repair, judge, keeps_up, since_edit, stalled
from pipewhy_arrow.baselines.loads import ROWS, WINDOW, Anomaly, Figure, Load, Past
from pipewhy_arrow.baselines.routine import AMONG, breaks
from pipewhy_arrow.baselines.schedule import Schedule, Timeline, moments
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.history.measures import (
    change_in,
    is_fed_from_outside,
    of_change,
    of_model,
    rows_per_row,
    table_before,
)
from pipewhy_arrow.history.pair import ScanPair
from pipewhy_arrow.history.statistics import StoredLoads
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.schema.codes import ReadState, ReplayStatus, Status
from pipewhy_arrow.schema.tables.baselines import Statistic
from pipewhy_arrow.store.statistics import nominal_times

_DAY_NS: Final = 86_400e9
_MOST_LOADS: Final = WINDOW + AMONG
_MODEL_LOADS: Final = 5
"""How many loads a model that cannot be replayed needs, before it is judged like a source."""

Earlier = Callable[[int], StatePair | None]
"""Given a scan's number, the pair that ends with it; None if either side is gone."""


class Baselines:
    """The loads and the scans' times, for one command that looks no further than ``scans``."""

    def __init__(self, scans: ScanPair) -> None:
        with scans.store.read() as reader:
            self.loads, nominal = StoredLoads(reader, scans.after.number), nominal_times(reader)
        entries = scans.history.entries
        scanned = {entry.number: entry.finished_at_ns for entry in entries} | dict(entries.removed)
        self.first_nominal = min(nominal, default=np.inf)
        self.moments = moments(
            {scan: at / _DAY_NS for scan, at in scanned.items()},
            {scan: at * 1000 / _DAY_NS for scan, at in nominal.items()},
        )


@dataclass(frozen=True, eq=False)
class PairJudge:
    """The judgements of one pair. Over a range of scans, only the kinds of change are judged."""

    baselines: Baselines
    pair: StatePair
    log: IncidentLog
    earlier: Earlier
    consecutive: bool = True

    def judgement(self, artifact_id: int) -> Judgement | None:
        """None where history has nothing to say, or the config says it instead."""
        pair = self.pair
        expect, status = pair.expectation(artifact_id).expect, pair.status[artifact_id]
        if expect in ("same", "any") or status not in (Status.CHANGED, Status.SAME):
            return None
        source = is_fed_from_outside(pair, artifact_id)
        if status == Status.SAME:
            return self._unchanged(artifact_id, source) if self.consecutive else None
        replay = None if source else pair.evidence.replays[artifact_id]
        in_full = not (replay and replay.decides)
        if not (self.consecutive or in_full):
            return None
        found = self._changed(artifact_id, self.past(artifact_id, in_full), in_full, keep=self.consecutive)
        return found and replace(found, repair=self._repairs(artifact_id, found))

    def past(self, artifact_id: int, in_full: bool, *, with_this: bool = False) -> Past:
        """Its loads before the later scan or, ``with_this``, up to it."""
        record = self.pair.now(artifact_id)
        last = (
            record.changed_in if with_this or record.changed_in < self._scan else self._previous(artifact_id)
        )
        stored = {load.scan: load for load in self._stored(artifact_id, self._scan + with_this)}
        waiting: list[PairJudge] = []
        while last and len(waiting) < WINDOW:
            if last in stored and (stored[last].has(Statistic.ROWS) or not in_full):
                break
            if (pair := self.earlier(last)) is None:
                break
            waiting.append(replace(self, pair=pair, consecutive=True))
            last = pair.was(artifact_id).changed_in
        for each in reversed(waiting):
            if artifact_id < len(each.pair.status) and each.pair.status[artifact_id] == Status.CHANGED:
                each._changed(artifact_id, each._past(artifact_id), in_full, keep=True)
                each.pair.forget_rows(artifact_id)
        return self._past(artifact_id, with_this)

    def past_so_far(self, artifact_id: int) -> Past:
        """With no replay to ask, a model is measured as it last was."""
        last = self._stored(artifact_id, self._scan + 1)[-1:]
        in_full = is_fed_from_outside(self.pair, artifact_id) or any(
            each.has(Statistic.ROWS) for each in last
        )
        return self.past(artifact_id, in_full, with_this=True)

    def timeline(self) -> Timeline:
        return Timeline(self.baselines.moments, self.baselines.first_nominal <= self._scan, self._rounds)

    def _previous(self, artifact_id: int) -> int:
        pair = self.pair if self.consecutive else self.earlier(self._scan) or self.pair
        return pair.was(artifact_id).changed_in

    def _changed(self, artifact_id: int, past: Past, in_full: bool, *, keep: bool) -> Judgement | None:
        pair, source = self.pair, is_fed_from_outside(self.pair, artifact_id)
        change = change_in(pair, artifact_id) if in_full else None
        figures = [Figure(ROWS, Statistic.CHANGED, 1)]
        figures += of_change(pair, artifact_id, change) if in_full else ()
        figures += () if source else of_model(pair, artifact_id, in_full)
        load, cut = Load.of(figures, self._scan), []
        if change and source and keep and load.get(Statistic.ROWS_ADDED) and not past.has_values:
            cut = change.past_loads(self._scan)
        elif in_full and source and keep and not change and not past.has_values:
            cut = table_before(pair, artifact_id)
        past = Past([*cut, *past.loads]) if cut else past
        learned = source or len(past.shown(ROWS, Statistic.ROWS)) >= _MODEL_LOADS
        if load.has(Statistic.EDITED) or (in_full and not learned):
            anomalies = []
        elif keep:
            anomalies = judge(load, past, self._timeline_of(past), self._sharing(source), kinds=in_full)
        else:
            anomalies = list(breaks(load, past, ages=False))
        if pair.expectation(artifact_id).expect == "append":
            # The config fixes the kind of change, whatever has become routine.
            anomalies = [*breaks(load, Past([])), *(each for each in anomalies if not each.exact)]
        if keep:
            self.baselines.loads.add(artifact_id, self._scan, [*cut, load.with_anomalies(anomalies)])
        if in_full and (not learned or load.has(Statistic.EDITED)):
            return None
        timeline = self.timeline()
        return Judgement(
            anomalies,
            past,
            change,
            kind_known=not in_full or pair.rows(artifact_id) is not None,
            backfill=source and keep and timeline.nominal and Schedule(load, past, timeline).backwards,
        )

    def _unchanged(self, artifact_id: int, source: bool) -> Judgement | None:
        pair, load = self.pair, Load.of([MISSING], self._scan)
        if not pair.now(artifact_id).changed_in:
            return None
        if source:
            past = self.past(artifact_id, in_full=True)
            anomalies = judge(load, past, self._timeline_of(past), self._sharing(source))
        else:
            replay = pair.evidence.replays[artifact_id] if pair.suspects[artifact_id] else None
            if not (replay and pair.changed[pair.inputs(artifact_id)].any()):
                return None
            if replay.status is ReplayStatus.REPRODUCED:
                return None if replay.blames or replay.harmless_edit else self._stalled(artifact_id)
            if replay.status is not ReplayStatus.STALE:
                return None
            past = self.past(artifact_id, in_full=False)
            anomalies = [Anomaly(MISSING)] if keeps_up(past) else []
        if not anomalies:
            return None
        self.baselines.loads.add(artifact_id, self._scan, [load.with_anomalies(anomalies)])
        return Judgement(anomalies, past)

    def _stalled(self, artifact_id: int) -> Judgement | None:
        """A join or a filter that drops every new row leaves its model unchanged."""
        pair = self.pair
        largest, figure = rows_per_row(pair, artifact_id)
        if largest is None or figure is None:
            return None
        load, past = Load.of([MISSING, figure], self._scan), self.past(artifact_id, in_full=False)
        fed_in = [scan for scan in self.baselines.loads.scans_of(largest) if scan < self._scan]
        if not (anomalies := stalled(load, past, self.timeline(), self._sharing(source=False), fed_in)):
            return None
        self.baselines.loads.add(artifact_id, self._scan, [load.with_anomalies(anomalies)])
        return Judgement(anomalies, past)

    def _repairs(self, artifact_id: int, found: Judgement) -> bool:
        if not (self.consecutive and found.anomalies and found.change):
            return False
        overall = self.pair.evidence.since_incident[artifact_id]
        if overall is None or overall.before is None or (change := change_in(overall, artifact_id)) is None:
            return False
        load = Load.of([Figure(ROWS, Statistic.CHANGED, 1), *of_change(overall, artifact_id, change)])
        return is_repair(found, change, load, overall.before.snapshot.number + 1, self.timeline())

    def _stored(self, artifact_id: int, before: int) -> list[Load]:
        return self.baselines.loads.of(artifact_id, before, self._canonical)

    def _past(self, artifact_id: int, with_this: bool = False) -> Past:
        before = self._scan + with_this
        accepted, repairs = self.log.accepted_scans(artifact_id, before), self.log.repair_scans(artifact_id)
        loads: Sequence[Load] = [
            replace(load, accepted=load.scan in accepted, repair=load.scan in repairs)
            if not load.cut and (load.scan in accepted or load.scan in repairs)
            else load
            for load in self._stored(artifact_id, before)
        ]
        if not is_fed_from_outside(self.pair, artifact_id):
            loads = since_edit(loads)
        # However long a fault lasts, the sound loads before it stay in view. So does what was accepted.
        sound = [place for place, load in enumerate(loads) if not load.anomalies or load.accepted]
        start = sound[-_MOST_LOADS] if len(sound) > _MOST_LOADS else 0
        kinds = [load.only_kinds() for load in loads[:start] if load.accepted]
        return Past([*kinds, *loads[start:]])

    def _timeline_of(self, past: Past) -> Timeline:
        last = next((load.scan for load in reversed(past.loads) if not load.cut and load.changed), 0)
        together = self._rounds.get(last, ())
        again = self.pair.changed.take(together).sum() if len(together) else 0
        return replace(self.timeline(), others_loaded=bool(again and 2 * again >= len(together) - 1))

    def _sharing(self, source: bool) -> int:
        """Models have half as much of the budget as sources."""
        return len(self._sources) if source else 2 * (len(self._read) - len(self._sources))

    @property
    def _scan(self) -> int:
        return self.pair.after.snapshot.number

    @cached_property
    def _read(self) -> list[int]:
        return list(self.pair.after.snapshot.in_state(ReadState.COMPLETE).tolist())

    @cached_property
    def _sources(self) -> list[int]:
        return [id_ for id_ in self._read if is_fed_from_outside(self.pair, id_)]

    @cached_property
    def _rounds(self) -> dict[int, list[int]]:
        """The sources that changed in each earlier scan."""
        found: dict[int, list[int]] = {}
        for id_ in self._sources:
            for scan in {*self.baselines.loads.scans_of(id_), self.pair.was(id_).changed_in}:
                if 0 < scan < self._scan:
                    found.setdefault(scan, []).append(id_)
        return found

    @cached_property
    def _canonical(self) -> Ids | None:
        canonical = canonical_ids(self.pair.ledger)
        return None if (canonical == np.arange(len(canonical))).all() else canonical
