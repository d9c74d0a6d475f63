"""Replay for one command: one sandbox, opened only if a model has to run, and the outcomes to keep."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Final, Self

import numpy as np

from pipewhy_arrow.config.sections import ReplaySection
from pipewhy_arrow.config.values import byte_count
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.findings.replayed import Replayed
from pipewhy_arrow.findings.table import Findings
from pipewhy_arrow.history.pair import ScanPair
from pipewhy_arrow.replay.outcomes import Outcomes
from pipewhy_arrow.replay.reasons import in_words
from pipewhy_arrow.schema.codes import ReplayReason, ReplayStatus, Role
from pipewhy_arrow.schema.errors import NotReplayableError
from pipewhy_arrow.store.store import Store

if TYPE_CHECKING:
    from pipewhy_arrow.replay.sandbox import Sandbox
    from pipewhy_arrow.replay.verdicts import Replayer

_WORTH_A_THREAD: Final = 100_000
"""With fewer input rows, a model's replay is mostly Python, which a second thread cannot speed up."""


class ReplaySession:
    """Use it in a ``with`` block, within which Ctrl-C stops a running query."""

    def __init__(self, store: Store, section: ReplaySection) -> None:
        self._section, self._stack = section, ExitStack()
        self._last: tuple[ScanPair, Replayer] | None = None
        with store.read() as reader:
            self.outcomes = Outcomes(reader)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @cached_property
    def sandbox(self) -> "Sandbox":
        from pipewhy_arrow.replay.sandbox import Sandbox

        return self._stack.enter_context(Sandbox(self._section.timeout, byte_count(self._section.memory)))

    def replayer(self, scans: ScanPair, states: StatePair) -> "Replayer":
        from pipewhy_arrow.replay.verdicts import Replayer

        if self._last is None or self._last[0] is not scans:
            self._last = scans, Replayer(self.sandbox, self.outcomes, scans, states)
        return self._last[1]

    def running_ahead(self, scans: ScanPair, states: StatePair) -> AbstractContextManager[None]:
        """Within it, a second thread works on the large models that changed, ahead of the classifier."""
        large = states.rows_after >= _WORTH_A_THREAD
        if not (self._section.enabled and scans.before and large.any()):
            return nullcontext()
        ids = np.flatnonzero(states.changed & (states.rows_after >= 0))
        models = [
            id_
            for id_ in ids.take(np.argsort(states.component.take(ids), kind="stable")).tolist()
            if states.now(id_).is_model and large.take(states.inputs(id_)).any()
        ]
        if models and (scan := (replayer := self.replayer(scans, states)).scan(scans.after.number)):
            return replayer.checker.running_ahead(scan, models)
        return nullcontext()

    def with_effects(self, found: Findings, scans: ScanPair, states: StatePair) -> Findings:
        """With what each entry point did to the numbers at the end of the pipeline."""
        if not (self._section.enabled and scans.before and Role.ENTRY_POINT in found.context["roles"]):
            return found
        if not any(record.logic_ids for record in scans.after.records.values()):
            return found
        from pipewhy_arrow.replay.explain.attribution import Replay
        from pipewhy_arrow.replay.explain.effects import with_effects

        replayer = self.replayer(scans, states)
        before, after = replayer.scan(scans.before.number), replayer.scan(scans.after.number)
        assert before and after
        options = [] if scans.consecutive else ["--before", str(before.number)]
        options += [] if scans.latest else ["--after", str(after.number)]
        replay = Replay(self.sandbox, states.evidence.parser, replayer)
        return with_effects(found, states, replay, (before, after), options)

    def verdict(
        self, scans: ScanPair, states: StatePair, before: int, after: int, artifact_id: int
    ) -> Replayed:
        """Of a model between two scans, under the lineage and the settings of ``states``."""
        if not self._section.enabled:
            return Replayed(ReplayStatus.UNVERIFIED, in_words(NotReplayableError(ReplayReason.DISABLED)))
        return self.replayer(scans, states).verdict(before, after, artifact_id)
