"""Judge a PROV document by the W3C's PROV-CONSTRAINTS, one bundle at a time.

One verdict differs from the public test cases of ProvToolbox and the ``prov`` package. They list a
delegation that is repeated without its activity as invalid. Here that activity is unknown, so the two
merge.

The standard does not compare clock times with the order of events, so a usage dated before its generation
is valid. A cycle of derivations is not found if it passes through something that is never declared as an
entity, nor shown to be generated. A time with an offset never equals one without.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Final

import numpy as np

from pipewhy_arrow.formats.prov.normal_form import ELEMENTS, INFLUENCES, NormalForm, Term, normalise, shown
from pipewhy_arrow.formats.prov.records import ARGUMENTS, Document, Violation
from pipewhy_arrow.kernels.components import strong_components

_TYPED_BY: Final = {
    "entity": {
        "entity", "trigger", "generatedEntity", "usedEntity", "plan", "alternate1", "alternate2",
        "specificEntity", "generalEntity", "collection",
    },
    "activity": {"activity", "starter", "ender", "informed", "informant"},
}  # fmt: skip
"""The arguments that make their value an entity, and those that make it an activity."""


def violations(document: Document) -> list[tuple[str | None, Violation]]:
    """Each violation with its bundle, in a fixed order. A valid document has none."""
    found: list[tuple[str | None, Violation]] = [
        (None, Violation(each.rule, each.position or "the document", each.reason))
        for each in document.skipped
        if each.rule
    ]
    for name, records in document.bundles.items():
        form = normalise(records)
        broken = {*form.violations, *_ordering(form), *_typing(form), *_impossibility(form)}
        found += [(name, each) for each in sorted(broken)]
    return found


def _ordering(form: NormalForm) -> Iterator[Violation]:
    """A cycle of events is wrong only if it has a strict step, and only derivation gives one.

    The generations of an entity are simultaneous, as are the starts of an activity, so each group is
    one node. An end or an invalidation precedes only ends and invalidations, so none is on such a
    cycle. A usage leads to a generation only within a derivation, whose ends are ordered anyway.
    """
    rows = form.rows
    exist = {("made", row[1]) for row in rows["wasGeneratedBy"]}
    exist |= {("started", row[1]) for row in rows["wasStartedBy"]}
    strict = [(("made", row[2]), ("made", row[1])) for row in rows["wasDerivedFrom"]]
    weak = [(("started", row[2]), ("made", row[1])) for row in rows["wasGeneratedBy"]]
    weak += [(("made", row[2]), ("started", row[1])) for row in rows["wasStartedBy"]]
    for _, entity, agent in rows["wasAttributedTo"]:
        weak += [(("made", agent), ("made", entity)), (("started", agent), ("made", entity))]
    # Specialization is transitive, even through something that was never generated.
    for _, specific, general in rows["specializationOf"]:
        above = ("general", general)
        exist.add(above)
        weak += [(("made", general), above), (above, ("general", specific)), (above, ("made", specific))]
    on_cycle = _on_cycle([edge for edge in (*strict, *weak) if exist.issuperset(edge)])
    for source, target in strict:
        if on_cycle(source, target):
            problem = f"It is derived from {shown(source[1])}, which cannot have been generated before it."
            yield Violation("derivation-generation-generation-ordering", shown(target[1]), problem)


def _typing(form: NormalForm) -> Iterator[Violation]:
    typed = {name: {row[0] for row in form.rows[name]} for name in _TYPED_BY}
    for kind, arguments in ARGUMENTS.items():
        for at, argument in enumerate(arguments, 1):
            for name, giving in _TYPED_BY.items():
                if argument in giving:
                    typed[name].update(row[at] for row in form.rows[kind])
    for term in (typed["entity"] & typed["activity"]) - {None}:
        yield Violation("entity-activity-disjoint", shown(term), "It is both an entity and an activity.")
    for _, collection, member in form.rows["hadMember"]:
        if collection in form.empty_collections:
            problem = f"It is an empty collection, but has the member {shown(member)}."
            yield Violation("membership-empty-collection", shown(collection), problem)


def _impossibility(form: NormalForm) -> Iterator[Violation]:
    for _, target, _, activity, generation, usage in form.rows["wasDerivedFrom"]:
        if activity is None and (generation, usage) != (None, None):
            problem = "Its derivation names a generation or a usage, but no activity."
            yield Violation("impossible-unspecified-derivation-generation-use", shown(target), problem)
    pairs = [(specific, general) for _, specific, general in form.rows["specializationOf"]]
    on_cycle = _on_cycle(pairs)
    for specific, general in pairs:
        if on_cycle(specific, general):
            problem = "It is a specialization of itself, directly or through others."
            yield Violation("impossible-specialization-reflexive", shown(specific), problem)
    kinds: dict[Term, set[str]] = defaultdict(set)
    for kind in (*ELEMENTS, *INFLUENCES):
        for row in form.rows[kind]:
            kinds[row[0]].add(kind)
    for term, named in kinds.items():
        if len(named) > 1:
            problem = f"It is the identifier of {' and '.join(sorted(named))}."
            if len(named - {*ELEMENTS, "wasInfluencedBy", "wasDerivedFrom"}) > 1:
                yield Violation("impossible-property-overlap", shown(term), problem)
            if named.intersection(ELEMENTS) and named.intersection(INFLUENCES):
                yield Violation("impossible-object-property-overlap", shown(term), problem)


def _on_cycle(edges: Sequence[tuple[Hashable, Hashable]]) -> Callable[[Hashable, Hashable], bool]:
    """A test of whether an edge is one of these, and on a cycle of them."""
    if not edges:
        return lambda source, target: False
    ids: dict[Hashable, int] = {}
    ends = np.array([[ids.setdefault(end, len(ids)) for end in edge] for edge in edges], np.int64)
    ends = ends[np.argsort(ends[:, 0], kind="stable")]
    offsets = np.searchsorted(ends[:, 0], np.arange(len(ids) + 1))
    part = dict(zip(ids, strong_components(offsets, ends[:, 1].copy()).tolist(), strict=True))
    listed = set(edges)
    return lambda source, target: (source, target) in listed and part[source] == part[target]
