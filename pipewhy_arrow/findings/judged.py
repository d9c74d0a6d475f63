"""The verdict on one changed dataset, column by column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Final

from pipewhy_arrow.diff.changes import RowChanges
from pipewhy_arrow.findings.pair import InputChange
from pipewhy_arrow.findings.rules import ALARMING, Facts, Verdict
from pipewhy_arrow.findings.traits import Traits
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.schema.codes import Basis, Explanation, Role

_ROLES: Final = list(Role)
_INPUT_LISTS: Final = ("changed_inputs", "earlier_inputs", "unknown_inputs", "cycle_inputs", "noisy_inputs")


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
    open_changes: Sequence[InputChange] = ()
    """Its inputs' earlier changes that belong to an unresolved incident."""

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
        return Verdict(self.leading[0].verdict.role, tuple(ordered), self.leading[0].verdict.basis)

    @cached_property
    def facts(self) -> Facts:
        lists: dict[str, Any] = {
            name: tuple(dict.fromkeys(id_ for part in self.leading for id_ in getattr(part.facts, name)))
            for name in _INPUT_LISTS
        }
        return replace(self.leading[0].facts, **lists)

    @property
    def rows(self) -> RowChanges | None:
        """The rows that give it its role: those that replay blames or that break the routine, or else all."""
        if (
            self.verdict.basis is Basis.REPLAY
            and self.traits.blames
            and self.verdict.role is Role.ENTRY_POINT
        ):
            return self.traits.blames[0].rows
        usual = self.traits.judgement if self.verdict.role in ALARMING else None
        if usual and usual.anomalies and usual.change and usual.rows and usual.sets_rows_apart:
            return usual.change.summarise(usual.rows.breaking)
        return self.traits.pair.rows(self.traits.artifact_id)

    def within(self, asked: Mask) -> "Judged | None":
        """The same, for only some of its columns."""
        parts = [replace(part, ids=part.ids[asked.take(part.ids)]) for part in self.parts]
        kept = [part for part in parts if len(part.ids)]
        return replace(self, parts=kept) if kept else None
