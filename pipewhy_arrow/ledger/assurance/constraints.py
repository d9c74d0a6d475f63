"""The rules that lineage must keep, as one list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import numpy as np

from pipewhy_arrow.kernels.components import strong_components
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.kernels.rows import Rows, first_equal
from pipewhy_arrow.kernels.traverse import build_csr
from pipewhy_arrow.ledger.assurance.claims import NO_ID, NO_NUMBER, Claims, End
from pipewhy_arrow.schema.codes import Level, NodeKind, Relation
from pipewhy_arrow.schema.ledger_codes import Constraint, Severity

PROFILE: Final = "pipewhy-constraints/1"


@dataclass(frozen=True)
class Rule:
    """``broken_by`` marks the claims that break it. What a claim leaves unknown breaks no rule."""

    name: str
    family: Constraint
    severity: Severity
    problem: str
    broken_by: Callable[[Claims], Mask]


def _disagree(keys: Rows, values: Positions, known: Mask) -> Mask:
    """The known rows among whose equals in ``keys`` there is more than one value."""
    rows = np.flatnonzero(known)
    group, values = first_equal([key.take(rows) for key in keys]), values.take(rows)
    mixed, marked = np.zeros(len(rows), np.bool_), np.zeros(len(known), np.bool_)
    mixed[group[values != values.take(group)]] = True
    marked[rows] = mixed.take(group)
    return marked


def _two_generations(claims: Claims) -> Mask:
    target = claims.target
    return _disagree([target.state], claims.run, target.pinned & (claims.run != NO_ID))


def _two_digests(claims: Claims) -> Mask:
    states = np.concatenate([claims.source.state, claims.target.state])
    digests = np.concatenate([claims.source.digest, claims.target.digest])
    marked = _disagree([states], digests, (states != NO_ID) & (digests != NO_ID))
    return np.asarray(marked.reshape(2, -1).any(axis=0))


def _two_relations(claims: Claims) -> Mask:
    # DERIVED says less than COPY or TRANSFORM, and contradicts neither.
    specific = claims.relation != Relation.DERIVED.value
    return _disagree([claims.source.node, claims.target.node], claims.relation.astype(np.int64), specific)


def _wrong_level(claims: Claims) -> Mask:
    reads, writes = (end.kind == NodeKind.COLUMN.value for end in (claims.source, claims.target))
    return np.asarray(np.where(claims.level == Level.COLUMN.value, ~reads, reads | writes))


def _reads_exposure(claims: Claims) -> Mask:
    return np.asarray(claims.source.kind == NodeKind.EXPOSURE.value)


def _used_before_made(claims: Claims) -> Mask:
    """One run may report its inputs at different times, so a version is made at the earliest."""
    timed = claims.event_at != NO_NUMBER
    made_at = np.full(claims.state_count + 1, np.iinfo(np.int64).max)
    makes = timed & claims.target.pinned
    np.minimum.at(made_at, claims.target.state[makes], claims.event_at[makes])
    made = made_at.take(claims.source.state)
    return np.asarray(timed & (made != np.iinfo(np.int64).max) & (claims.event_at < made))


def _made_from_later(claims: Claims) -> Mask:
    source, target = claims.source, claims.target
    ordered = (source.dataset == target.dataset) & (target.sequence != NO_NUMBER)
    return np.asarray(ordered & (source.sequence > target.sequence))


def _seen_before_it_happened(claims: Claims) -> Mask:
    return np.asarray((claims.observed_at != NO_NUMBER) & (claims.event_at > claims.observed_at))


def _version_cycle(claims: Claims) -> Mask:
    source, target = claims.source, claims.target
    # Within one version of a table, a column may well be computed from another.
    within = (source.state == target.state) & (source.node != target.node)
    rows = np.flatnonzero(source.pinned & target.pinned & ~within)
    tails, heads = source.state.take(rows), target.state.take(rows)
    offsets, order = build_csr(tails, claims.state_count)
    component = strong_components(offsets, heads.take(order))
    marked = np.zeros(len(within), np.bool_)
    marked[rows] = component.take(tails) == component.take(heads)
    return marked


def _unresolved(claims: Claims) -> Mask:
    def dangles(end: End) -> Mask:
        return np.isin(end.dataset, claims.unresolved_ids)

    return np.asarray(
        (dangles(claims.source) | dangles(claims.target)) & (claims.level != Level.COLUMN.value)
    )


_BLOCKS, _WARNS = Severity.BLOCKING, Severity.WARNING

RULES: Final = (
    Rule(
        "one-generation",
        Constraint.UNIQUENESS,
        _BLOCKS,
        "Two runs are said to have made the target's version.",
        _two_generations,
    ),
    Rule("one-digest", Constraint.UNIQUENESS, _BLOCKS, "One version has two digests.", _two_digests),
    Rule(
        "one-relation",
        Constraint.UNIQUENESS,
        _WARNS,
        "The target is said to be both a copy and a transform of the source.",
        _two_relations,
    ),
    Rule("end-kind", Constraint.TYPING, _BLOCKS, "An end is not of the assertion's level.", _wrong_level),
    Rule("exposure-read", Constraint.TYPING, _WARNS, "An exposure has no data to read.", _reads_exposure),
    Rule(
        "made-before-used",
        Constraint.EVENT_ORDER,
        _BLOCKS,
        "The source's version is read before it was made.",
        _used_before_made,
    ),
    Rule(
        "version-order",
        Constraint.EVENT_ORDER,
        _BLOCKS,
        "A version is made from a later one of the same dataset.",
        _made_from_later,
    ),
    Rule(
        "event-before-observation",
        Constraint.EVENT_ORDER,
        _WARNS,
        "It was observed before it happened; a clock may be wrong.",
        _seen_before_it_happened,
    ),
    Rule(
        "version-cycle", Constraint.IMPOSSIBILITY, _BLOCKS, "A version is made from itself.", _version_cycle
    ),
    Rule("unresolved-end", Constraint.REFERENCE, _WARNS, "The last scan did not find an end.", _unresolved),
)
