"""Evaluate the ledger against the rules, and act on what is found: hold, release, waive and report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import pyarrow.compute as pc

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.ledger.assurance.claims import Claims, claims_of
from pipewhy_arrow.ledger.assurance.constraints import PROFILE, RULES, Rule
from pipewhy_arrow.ledger.exchange.documents import PRODUCER, Document, issue
from pipewhy_arrow.ledger.governance.in_force import stewards
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.states import states, transition
from pipewhy_arrow.schema.codes import AssertionState, DocumentKind, NodeKind, ReadState
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.ledger_codes import CyclePolicy, Handling, NormalForm, Severity, ValidationOutcome
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, NODES
from pipewhy_arrow.schema.tables.ledger_assurance import VALIDATIONS, VIOLATIONS, WAIVERS

_EVALUATED: Final = (AssertionState.ASSERTED.value, AssertionState.HELD.value)


@dataclass(frozen=True, eq=False)
class Violations:
    """The assertions that break one rule and are handled alike. There is at least one."""

    rule: Rule
    handling: Handling
    assertion_ids: Positions


@dataclass(frozen=True, eq=False)
class Evaluation:
    position: int
    claims: Claims
    violations: list[Violations]
    orphan_ids: Positions
    waiver_ids: Positions

    @property
    def blocked_ids(self) -> Positions:
        held = [found.assertion_ids for found in self.violations if found.handling is Handling.HELD]
        return np.unique(np.concatenate([np.empty(0, np.int64), *held]))

    @property
    def outcome(self) -> ValidationOutcome:
        if len(self.blocked_ids):
            return ValidationOutcome.FAIL
        return ValidationOutcome.QUALIFIED if self.violations else ValidationOutcome.PASS


def evaluate(ledger: Ledger, scanned: Snapshot) -> Evaluation:
    """Judge every assertion that holds or is held, and change nothing. Held ones come first.

    References are judged against ``scanned``, so before the first scan they are not judged.
    """
    canonical = canonical_ids(ledger).astype(np.int64)
    found = canonical.take(scanned.in_state(ReadState.COMPLETE, ReadState.ERROR))
    # A partial scan says nothing against a table that an earlier one read.
    skipped = scanned.in_state(ReadState.NOT_SELECTED)
    read_once = scanned.datasets["artifact_id"].filter(pc.is_valid(scanned.datasets["source_id"])).to_numpy()
    present = np.concatenate([found, canonical.take(np.intersect1d(skipped, read_once))])
    tables = np.flatnonzero(ledger.column(NODES, "kind") == NodeKind.DATASET.value)
    missing = np.setdiff1d(tables, present) if scanned.entry.number else tables[:0]
    claims = claims_of(ledger, np.flatnonzero(np.isin(states(ledger), _EVALUATED)), missing)

    waived_ids = ledger.column(WAIVERS, "assertion_id").astype(np.int64)
    used: Mask = np.zeros(len(waived_ids), np.bool_)
    groups = []
    for rule in RULES:
        broken = claims.assertion_ids[rule.broken_by(claims)]
        applies = (ledger.column(WAIVERS, "rule") == rule.name) & np.isin(waived_ids, broken)
        used |= applies
        waived = np.isin(broken, waived_ids[applies])
        handling = Handling.HELD if rule.severity is Severity.BLOCKING else Handling.NOTED
        groups += [
            Violations(rule, handling, broken[~waived]),
            Violations(rule, Handling.WAIVED, broken[waived]),
        ]
    violations = [
        each for kind in Handling for each in groups if each.handling is kind and len(each.assertion_ids)
    ]
    orphans = np.setdiff1d(present, np.concatenate([claims.source.dataset, claims.target.dataset]))
    return Evaluation(ledger.position, claims, violations, orphans, np.flatnonzero(used))


def blocked_by(before: Ledger, after: Ledger, scanned: Snapshot) -> list[Violations]:
    """The assertions new in ``after`` that break a blocking rule, or that make an earlier one break it."""
    evaluation, known = evaluate(after, scanned), before.table(ASSERTIONS).num_rows
    held = [found for found in evaluation.violations if found.handling is Handling.HELD]
    already = {each.rule: each.assertion_ids for each in evaluate(before, scanned).violations} if held else {}
    claims, blamed = evaluation.claims, []
    for found in held:
        ids = found.assertion_ids[found.assertion_ids >= known]
        if not len(ids):
            # An earlier assertion reads a version that a new one says was made later.
            harmed = np.isin(
                claims.assertion_ids, np.setdiff1d(found.assertion_ids, already.get(found.rule, ids))
            )
            makes = claims.target.pinned & np.isin(claims.target.state, claims.source.state[harmed])
            ids = claims.assertion_ids[makes & (claims.assertion_ids >= known)]
        if len(ids):
            blamed.append(Violations(found.rule, Handling.REJECTED, ids))
    return blamed


def enforce(draft: Draft, evaluation: Evaluation) -> Positions:
    """Hold what is blocked, and release what no longer is. Returns the IDs that were released."""
    held = np.flatnonzero(states(draft) == AssertionState.HELD.value)
    for found in evaluation.violations:
        if found.handling is Handling.HELD:
            new = found.assertion_ids[states(draft).take(found.assertion_ids) != AssertionState.HELD.value]
            _move(draft, new, AssertionState.HELD, PRODUCER, f"It breaks the {found.rule.name} rule.")
    released = np.setdiff1d(held, evaluation.blocked_ids)
    _move(draft, released, AssertionState.ASSERTED, PRODUCER, "It no longer breaks a blocking rule.")
    return released


def waive(
    draft: Draft, evaluation: Evaluation, assertion_ids: Positions, role: str, reason: str, at_ns: int
) -> Ids:
    """Waive each blocking rule that these assertions break now, release them, and return the waivers.

    Raises ``RuleError`` if one of them breaks none, or is already waived, and unless the role is the
    steward of each one's target. Where the target has no steward, its source's counts.
    """
    if len(needless := np.setdiff1d(assertion_ids, evaluation.blocked_ids)):
        raise RuleError(
            "waiver",
            f"Assertion {needless[0]} has no blocking violation to waive.",
            "List them with `pipewhy lineage validate`.",
        )
    roles, canonical = stewards(draft), canonical_ids(draft)
    ends = (
        canonical.take(draft.column(ASSERTIONS, end).take(assertion_ids))
        for end in ("target_id", "source_id")
    )
    of_targets, of_sources = (roles[ids] for ids in ends)
    for id_, of_target, of_source in zip(assertion_ids, of_targets, of_sources, strict=True):
        if (steward := of_target or of_source) not in (None, role):
            raise RuleError("authority", f"Only {steward} can waive assertion {id_}.", "Give that as --role.")
    decision = {"role": role, "reason": reason, "granted_at": at_ns // 1000}
    rows = [
        decision | {"assertion_id": id_, "rule": found.rule.name}
        for found in evaluation.violations
        if found.handling is Handling.HELD
        for id_ in np.intersect1d(found.assertion_ids, assertion_ids).tolist()
    ]
    held = np.intersect1d(assertion_ids, np.flatnonzero(states(draft) == AssertionState.HELD.value))
    _move(draft, held, AssertionState.ASSERTED, role, reason)
    return draft.add(WAIVERS, rows)


def report(
    draft: Draft,
    evaluation: Evaluation,
    namespace: str,
    at_ns: int,
    rejected: Mapping[Rule, Sequence[str]] | None = None,
) -> Document:
    """Issue the validation report of this workspace's lineage, or of ``rejected`` statements."""
    summary: dict[str, Any] = {
        "constraint_profile": PROFILE,
        "evaluated_against": f"{PROFILE}, schema {SCHEMA_VERSION}",
        "normal_form": NormalForm.CANONICAL_NODES,
        "cycle_policy": CyclePolicy.VERSIONS_ACYCLIC,
        "evaluated_position": evaluation.position,
        "evaluated_count": len(evaluation.claims.assertion_ids),
        "outcome": evaluation.outcome,
        "unresolved_ids": evaluation.claims.unresolved_ids.tolist(),
        "orphan_ids": evaluation.orphan_ids.tolist(),
        "waiver_ids": evaluation.waiver_ids.tolist(),
    }
    violations: list[dict[str, Any]] = [
        {
            "rule": found.rule.name,
            "family": found.rule.family,
            "severity": found.rule.severity,
            "handling": found.handling,
            "assertion_ids": found.assertion_ids.tolist(),
        }
        for found in evaluation.violations
    ]
    subject = f"urn:pipewhy:{namespace}:{PROFILE}"
    if rejected:
        subject += ":statements"
        summary |= {"outcome": ValidationOutcome.FAIL}
        violations = [
            {
                "rule": rule.name,
                "family": rule.family,
                "severity": rule.severity,
                "handling": Handling.REJECTED,
                "statements": list(statements),
            }
            for rule, statements in rejected.items()
        ]
    content = {VALIDATIONS: [summary], VIOLATIONS: violations}
    return issue(draft, DocumentKind.VALIDATION_REPORT, subject, content, at_ns)


def _move(draft: Draft, assertion_ids: Positions, state: AssertionState, agent: str, reason: str) -> None:
    if len(assertion_ids):
        transition(draft, assertion_ids.astype(np.uint64), state, agent, reason)
