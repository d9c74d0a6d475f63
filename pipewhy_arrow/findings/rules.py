"""The ordered rules that give a change its role. The first one that fits decides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from pipewhy_arrow.logic.compare import LogicChange
from pipewhy_arrow.schema.codes import Explanation, Role


@dataclass(frozen=True)
class Facts:
    """What is known around a changed column, or a dataset's changed row count. Inputs are datasets' IDs."""

    expect: str | None = None
    in_lineage: bool = True
    is_source: bool = False
    removed: bool = False
    reshaped: bool = False
    emptied: bool = False
    restored: bool = False
    within_tolerance: bool = False
    tolerance_untested: bool = False
    only_grew: bool = False
    """Its change is what ``expect = "append"`` allows."""
    lost_rows: bool = False
    """It lost values, while its inputs only gained rows and its SQL can then only gain rows."""
    failed_sources: tuple[int, ...] = ()
    """The sources of incoming checks that fail, and that passed before or did not change."""

    logic: LogicChange = LogicChange.UNCHANGED
    volatile: bool = False
    stateful: bool = False
    opaque: bool = False

    has_inputs: bool = True
    changed_inputs: tuple[int, ...] = ()
    """Outside its own cycle, and changed between the two snapshots in what it reads of them."""
    earlier_inputs: tuple[int, ...] = ()
    """Changed at an earlier scan, since this dataset last changed or was rebuilt."""
    unknown_inputs: tuple[int, ...] = ()
    """Not shown to be changed or unchanged."""
    cycle_inputs: tuple[int, ...] = ()
    """Changed, and in a cycle with this dataset."""
    earlier_open: bool = False
    """One of ``earlier_inputs`` changed under an incident that is unresolved."""
    inputs_expected: bool = False
    """Some inputs changed, now or earlier, and all as expected."""
    inputs_restoring: bool = False
    """One of those changes undid an incident."""
    not_repaired: bool = False
    """Even so, the dataset is not as those inputs make it."""
    reads_ignored: bool = False
    """All that is unknown of its inputs is ignored columns."""

    @property
    def edited(self) -> bool:
        return self.logic is LogicChange.EDITED

    @property
    def upstream_changed(self) -> bool:
        return bool(self.changed_inputs or self.earlier_inputs)

    @property
    def inputs_shown_unchanged(self) -> bool:
        return not (self.changed_inputs or self.unknown_inputs or self.cycle_inputs)

    @property
    def allowed_growth(self) -> bool:
        fed = self.upstream_changed or self.is_source or not self.has_inputs
        return self.only_grew and fed and not self.edited

    @property
    def broke_expectation(self) -> bool:
        broke_own = self.expect == "same" or (self.expect == "append" and not self.only_grew)
        # Undoing an incident modifies and removes rows, so only the state before it can be held against it.
        broke = self.not_repaired if self.inputs_restoring else broke_own
        lost_unaccounted = self.lost_rows and not self.unknown_inputs
        return (self.inputs_expected and (broke or self.emptied or self.removed)) or lost_unaccounted

    @property
    def fed_from_outside(self) -> bool:
        """A declared source, or a root of the lineage whose own logic gives no other reason."""
        if self.is_source:
            return not self.upstream_changed
        own_reason = self.volatile or self.opaque or self.logic in (LogicChange.EDITED, LogicChange.RENDERED)
        return self.in_lineage and not self.has_inputs and not own_reason


ALARMING: Final = (Role.ENTRY_POINT, Role.POSSIBLE_ENTRY_POINT)

Reasons = dict[Explanation, bool]
"""A rule fits if any of its explanations holds, and gives those that do."""

RULES: Final[tuple[tuple[Role, Callable[[Facts], Reasons]], ...]] = (
    (
        Role.EXPECTED,
        lambda f: {
            Explanation.WITHIN_TOLERANCE: f.within_tolerance,
            Explanation.ALLOWED: f.expect == "any",
            Explanation.RESTORED: f.restored and (f.inputs_expected or not f.changed_inputs),
        },
    ),
    (Role.ENTRY_POINT, lambda f: {Explanation.CHECK_FAILED: bool(f.failed_sources)}),
    (Role.EXPECTED, lambda f: {Explanation.ALLOWED: f.allowed_growth}),
    (
        Role.POSSIBLE_ENTRY_POINT,
        # A changed input or an edit accounts for the change whether or not it is within the tolerance.
        lambda f: {
            Explanation.TOLERANCE_UNTESTED: f.tolerance_untested and not (f.changed_inputs or f.edited)
        },
    ),
    (Role.ENTRY_POINT, lambda f: {Explanation.SOURCE_CHANGED: f.fed_from_outside}),
    (Role.POSSIBLE_ENTRY_POINT, lambda f: {Explanation.NO_LINEAGE: not f.in_lineage}),
    (Role.ENTRY_POINT, lambda f: {Explanation.LOGIC_CHANGED: f.edited and f.inputs_shown_unchanged}),
    (
        Role.POSSIBLE_ENTRY_POINT,
        lambda f: {
            Explanation.LOGIC_CHANGED: f.edited,
            Explanation.UPSTREAM_CHANGED: f.edited and bool(f.changed_inputs or f.cycle_inputs),
            Explanation.UPSTREAM_UNKNOWN: f.edited and bool(f.unknown_inputs),
        },
    ),
    (Role.POSSIBLE_ENTRY_POINT, lambda f: {Explanation.EXPECTATION_BROKEN: f.broke_expectation}),
    (Role.EXPECTED, lambda f: _upstream(f) if f.inputs_expected else {}),
    (Role.DOWNSTREAM, lambda f: _upstream(f) if f.changed_inputs or f.earlier_open else {}),
    # Neither the clock nor chance drops a table or a column.
    (Role.EXPECTED, lambda f: {Explanation.NONDETERMINISTIC: f.volatile and not (f.removed or f.reshaped)}),
    (
        Role.POSSIBLE_ENTRY_POINT,
        lambda f: {
            # Nothing shows that it was not rebuilt since, so the earlier change may be no reason.
            Explanation.DELAYED: bool(f.earlier_inputs),
            Explanation.UPSTREAM_UNKNOWN: bool(f.unknown_inputs),
            Explanation.IN_CYCLE: bool(f.cycle_inputs),
            Explanation.STATEFUL: f.stateful,
            Explanation.LOGIC_UNKNOWN: f.opaque or f.logic is LogicChange.UNKNOWN,
            Explanation.RENDERING_CHANGED: f.logic is LogicChange.RENDERED,
        },
    ),
    (Role.ENTRY_POINT, lambda f: {Explanation.UNEXPLAINED: True}),
)


@dataclass(frozen=True)
class Verdict:
    role: Role
    explanations: tuple[Explanation, ...] = ()


def judge(facts: Facts) -> Verdict:
    """Apply the rules.

    >>> judge(Facts(logic=LogicChange.EDITED, volatile=True)).explanations
    (<Explanation.LOGIC_CHANGED: 'LOGIC_CHANGED'>,)
    """
    role, reasons = next((role, reasons) for role, rule in RULES if any((reasons := rule(facts)).values()))
    reasons[Explanation.SCHEMA_CHANGED] = facts.reshaped
    return Verdict(role, tuple(explanation for explanation, holds in reasons.items() if holds))


def _upstream(facts: Facts) -> Reasons:
    return {
        Explanation.UPSTREAM_CHANGED: bool(facts.changed_inputs),
        Explanation.DELAYED: bool(facts.earlier_inputs),
    }
