"""The ordered rules that give a change its role. The first one that fits decides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from pipewhy_arrow.logic.compare import LogicChange
from pipewhy_arrow.schema.codes import Basis, Explanation, Role


@dataclass(frozen=True)
class Facts:
    """What is known around a changed column, or a dataset's changed row count. Inputs are datasets' IDs."""

    expect: str | None = None
    in_lineage: bool = True
    is_source: bool = False
    is_audit: bool = False
    """It only records tests or runs, and the config expects nothing else of it."""
    removed: bool = False
    reshaped: bool = False
    emptied: bool = False
    restored: bool = False
    within_tolerance: bool = False
    tolerance_untested: bool = False
    only_grew: bool = False
    """Its change is what ``expect = "append"`` allows."""
    failed_sources: tuple[int, ...] = ()
    """The sources of incoming checks that fail, and that passed before or did not change."""

    # Its logic
    logic: LogicChange = LogicChange.UNCHANGED
    """Left UNCHANGED where replay has shown what an edit did."""
    volatile: bool = False
    """The clock or chance gives this column its values."""
    rows_volatile: bool = False
    """The clock or chance decides which rows there are."""
    may_tie: bool = False
    stateful: bool = False
    opaque: bool = False

    # Replay
    replayed: bool = False
    """Its SQL was run on its inputs, and accounts for all but the ``blames``."""
    blames: tuple[Explanation, ...] = ()
    harmless_edit: bool = False
    order_dependent: bool = False

    # Its history
    routine: bool = False
    """Its change is like its earlier ones."""
    unusual: bool = False
    breaks_routine: bool = False
    overdue: bool = False

    # Its inputs
    has_inputs: bool = True
    changed_inputs: tuple[int, ...] = ()
    """Outside its own cycle, and changed between the two states in what it reads of them."""
    noisy_inputs: tuple[int, ...] = ()
    """Changed only within the tolerance."""
    earlier_inputs: tuple[int, ...] = ()
    """Changed at an earlier scan, since this dataset last changed or was rebuilt."""
    unknown_inputs: tuple[int, ...] = ()
    """Not shown to be changed or unchanged."""
    cycle_inputs: tuple[int, ...] = ()
    """Changed, and in a cycle with this dataset."""
    below_entry: bool = False
    """An input is at or below an entry point: now, or earlier under an incident that is unresolved."""
    reads_ignored: bool = False
    """All that is unknown of its inputs is ignored columns."""

    @property
    def edited(self) -> bool:
        return self.logic is LogicChange.EDITED

    @property
    def upstream_changed(self) -> bool:
        return bool(self.changed_inputs or self.earlier_inputs)

    @property
    def inputs_expected(self) -> bool:
        """Some inputs changed, and all as expected."""
        return bool(self.changed_inputs) and not self.below_entry

    @property
    def fed_as_usual(self) -> bool:
        """A model whose inputs changed as expected, or whose inputs are out of sight."""
        return self.inputs_expected or not (self.has_inputs or self.replayed or self.volatile)

    @property
    def inputs_shown_unchanged(self) -> bool:
        return not (self.changed_inputs or self.unknown_inputs or self.cycle_inputs)

    @property
    def repaired(self) -> bool:
        """It is as before its incident, and no fault above it has just reached it."""
        return self.restored and not (self.changed_inputs and self.below_entry)

    @property
    def may_be_noise(self) -> bool:
        return self.tolerance_untested and not (self.changed_inputs or self.edited)

    @property
    def allowed_growth(self) -> bool:
        """A model's growth is for replay to check."""
        return (
            self.only_grew and (self.is_source or not self.has_inputs) and not (self.edited or self.replayed)
        )

    @property
    def broke_expectation(self) -> bool:
        broke_own = self.expect == "same" or (self.expect == "append" and not self.only_grew)
        vanished = (self.emptied or self.removed) and not self.replayed
        return (self.inputs_expected and (broke_own or vanished)) or (
            vanished and self.rows_volatile and not self.removed
        )

    @property
    def stands_alone(self) -> bool:
        """Nothing in the pipeline accounts for its rows, so only its own history can."""
        return self.fed_from_outside or not (self.in_lineage or self.replayed or self.edited)

    @property
    def fed_from_outside(self) -> bool:
        """A declared source, or a root of the lineage whose own logic gives no other reason."""
        if self.is_source:
            return not self.upstream_changed
        by_logic = self.logic not in (LogicChange.UNCHANGED, LogicChange.UNKNOWN)
        own_reason = self.replayed or self.volatile or self.rows_volatile or self.opaque or by_logic
        return self.in_lineage and not self.has_inputs and not own_reason


ALARMING: Final = (Role.ENTRY_POINT, Role.POSSIBLE_ENTRY_POINT)

Reasons = dict[Explanation, bool]
"""A rule fits if any of its explanations holds, and gives those that do."""

_ENTRY, _POSSIBLE = ALARMING
_Why = Explanation


def _blamed(facts: Facts) -> Reasons:
    alone = facts.inputs_shown_unchanged
    return {
        _Why.UNEXPLAINED if blame is _Why.NOT_REPRODUCED and alone else blame: True for blame in facts.blames
    }


def _unusual_load(facts: Facts) -> Reasons:
    if facts.overdue:
        return {_Why.NOT_REFRESHED: True}
    if not (facts.unusual and facts.stands_alone):
        return {}
    return {_Why.SOURCE_CHANGED: facts.breaks_routine, _Why.UNUSUAL: True}


def _data_or_code(facts: Facts) -> Reasons:
    """The logic differs and the inputs may too, and nothing shows which made the change."""
    own = {
        _Why.LOGIC_CHANGED: facts.edited,
        _Why.RENDERING_CHANGED: facts.logic is LogicChange.RENDERED and not facts.volatile,
    }
    inputs = {
        _Why.UPSTREAM_CHANGED: bool(facts.changed_inputs or facts.cycle_inputs),
        _Why.UPSTREAM_UNKNOWN: bool(facts.unknown_inputs),
    }
    return own | inputs if any(own.values()) else {}


def _reproduced(facts: Facts) -> Reasons:
    reasons = _upstream(facts) | {
        _Why.HARMLESS_EDIT: facts.harmless_edit,
        _Why.ORDER_DEPENDENT: facts.order_dependent,
    }
    reasons[_Why.UPSTREAM_CHANGED] |= bool(facts.noisy_inputs)
    if any(reasons.values()):
        return reasons
    # Its SQL gives its rows, so it is enough to say what else could have moved them.
    others = {
        _Why.NONDETERMINISTIC: facts.volatile or facts.rows_volatile,
        _Why.STATEFUL: facts.stateful,
        _Why.UPSTREAM_UNKNOWN: bool(facts.unknown_inputs),
    }
    return {next((reason for reason, holds in others.items() if holds), _Why.DELAYED): True}


def _doubts(facts: Facts) -> Reasons:
    return {
        # Nothing shows that it was not rebuilt since, so the earlier change may be no reason.
        _Why.DELAYED: bool(facts.earlier_inputs),
        _Why.UPSTREAM_UNKNOWN: bool(facts.unknown_inputs),
        _Why.IN_CYCLE: bool(facts.cycle_inputs),
        _Why.STATEFUL: facts.stateful,
        _Why.LOGIC_UNKNOWN: facts.opaque or facts.logic is LogicChange.UNKNOWN,
        # Noise can tip a filter, and a tie can fall otherwise. Neither is shown to have happened.
        _Why.UNEXPLAINED: bool(facts.noisy_inputs) or (facts.may_tie and not facts.removed),
    }


def _upstream(facts: Facts) -> Reasons:
    return {
        Explanation.UPSTREAM_CHANGED: bool(facts.changed_inputs),
        Explanation.DELAYED: bool(facts.earlier_inputs),
    }


def _by_clock(facts: Facts) -> Reasons:
    """Neither the clock nor chance drops a table or a column."""
    excused = facts.volatile and not (facts.removed or facts.reshaped or facts.changed_inputs)
    return {_Why.NONDETERMINISTIC: excused}


def _unchecked(facts: Facts) -> Reasons:
    by_clock = facts.rows_volatile and not (facts.removed or facts.reshaped)
    return {_Why.UPSTREAM_CHANGED: facts.inputs_expected, _Why.NONDETERMINISTIC: by_clock}


RULES: Final[tuple[tuple[Role, Basis, Callable[[Facts], Reasons]], ...]] = (
    # Changes that never alarm
    (Role.DOWNSTREAM, Basis.FINGERPRINT, lambda f: _upstream(f) if f.is_audit and f.below_entry else {}),
    (Role.EXPECTED, Basis.CONFIG, lambda f: {_Why.ALLOWED: f.expect == "any", _Why.AUDIT: f.is_audit}),
    (Role.EXPECTED, Basis.HISTORY, lambda f: {_Why.RESTORED: f.repaired}),
    # Direct evidence
    (_ENTRY, Basis.REPLAY, _blamed),
    (Role.EXPECTED, Basis.CONFIG, lambda f: {_Why.WITHIN_TOLERANCE: f.within_tolerance}),
    (_ENTRY, Basis.FINGERPRINT, lambda f: {_Why.CHECK_FAILED: bool(f.failed_sources)}),
    # Sources
    (_ENTRY, Basis.HISTORY, _unusual_load),
    (Role.EXPECTED, Basis.CONFIG, lambda f: {_Why.ALLOWED: f.allowed_growth and not f.breaks_routine}),
    (_POSSIBLE, Basis.FINGERPRINT, lambda f: {_Why.TOLERANCE_UNTESTED: f.may_be_noise}),
    (Role.EXPECTED, Basis.HISTORY, lambda f: {_Why.ROUTINE: f.routine and f.stands_alone}),
    (_ENTRY, Basis.FINGERPRINT, lambda f: {_Why.SOURCE_CHANGED: f.fed_from_outside}),
    (_POSSIBLE, Basis.FINGERPRINT, lambda f: {_Why.NO_LINEAGE: not f.in_lineage}),
    # Models with a reason of their own
    (_ENTRY, Basis.FINGERPRINT, lambda f: {_Why.LOGIC_CHANGED: f.edited and f.inputs_shown_unchanged}),
    (_POSSIBLE, Basis.FINGERPRINT, _data_or_code),
    (_POSSIBLE, Basis.CONFIG, lambda f: {_Why.EXPECTATION_BROKEN: f.broke_expectation}),
    (_POSSIBLE, Basis.HISTORY, lambda f: {_Why.UNUSUAL: (f.unusual or f.breaks_routine) and f.fed_as_usual}),
    # Models that replay reproduced
    (Role.DOWNSTREAM, Basis.REPLAY, lambda f: _reproduced(f) if f.replayed and f.below_entry else {}),
    (Role.EXPECTED, Basis.REPLAY, lambda f: _reproduced(f) if f.replayed else {}),
    # Models that it could not check
    (Role.DOWNSTREAM, Basis.FINGERPRINT, lambda f: _upstream(f) if f.below_entry else {}),
    (Role.EXPECTED, Basis.HISTORY, lambda f: {_Why.ROUTINE: f.routine and f.fed_as_usual}),
    (Role.EXPECTED, Basis.FINGERPRINT, _by_clock),
    (Role.UNVERIFIED, Basis.NONE, _unchecked),
    (_POSSIBLE, Basis.FINGERPRINT, _doubts),
    (_ENTRY, Basis.FINGERPRINT, lambda f: {_Why.UNEXPLAINED: True}),
)


@dataclass(frozen=True)
class Verdict:
    role: Role
    explanations: tuple[Explanation, ...] = ()
    basis: Basis = Basis.NONE


def judge(facts: Facts) -> Verdict:
    """Apply the rules.

    >>> judge(Facts(logic=LogicChange.EDITED, volatile=True)).explanations
    (<Explanation.LOGIC_CHANGED: 'LOGIC_CHANGED'>,)
    """
    role, basis, reasons = next(
        (role, basis, found) for role, basis, rule in RULES if any((found := rule(facts)).values())
    )
    reasons[_Why.SCHEMA_CHANGED] = facts.reshaped
    return Verdict(role, tuple(explanation for explanation, holds in reasons.items() if holds), basis)
