"""The edges of a PROV document, each with what its bundle says about it.

A derivation, revision, quotation or primary source is an edge, unless an end is missing or blank. An
activity that used one entity and generated another does not show that one came from the other, so it is no
edge.

An edge's activity is the derivation's, or else the only one that used the source and generated the target.
Its agents and plan are that activity's associations and delegations. Its attributions and time are those of
the target's generation. Other relations and attributes are not kept.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final, TypeVar

from pipewhy_arrow.formats.prov.records import BLANK, Document, Record

_T = TypeVar("_T")

_NO_END: Final = "A derivation lacks an end with an IRI, so it gives no edge."
_NO_OFFSET: Final = "A time has no zone offset, so it is kept as unknown."
_TWO_TIMES: Final = "An entity has several times of generation, so its time is kept as unknown."
_NOT_DERIVED: Final = (
    "An activity used one entity and generated another, but no derivation is stated, so there is no edge."
)


@dataclass(frozen=True)
class Derivation:
    """``target`` was derived from ``source``. The fields after ``bundle`` are elements of a statement."""

    source: str
    target: str
    bundle: str | None
    activity: str | None
    event_at: datetime | None
    plan: str | None
    agents: list[str] | None
    on_behalf_of: list[str] | None
    attributed_to: list[str] | None


def derivations(document: Document) -> tuple[list[Derivation], Counter[str]]:
    """The stated derivations, of any subtype, and how often each weakness occurs. Nothing is judged."""
    weaknesses: Counter[str] = Counter()
    found = [
        derivation
        for name, records in document.bundles.items()
        for derivation in _Bundle(name, records, weaknesses).derivations()
    ]
    return found, +weaknesses


class _Bundle:
    def __init__(self, name: str | None, records: list[Record], weaknesses: Counter[str]) -> None:
        self._name, self._weaknesses = name if _is_iri(name) else None, weaknesses
        self._about: dict[tuple[str, Any], list[Any]] = defaultdict(list)
        self._derived: list[Any] = []
        for record in records:
            if record.kind == "wasDerivedFrom":
                self._derived.append(record.arguments[:3])
            elif record.arguments:
                self._about[record.kind, record.arguments[0]].append(record.arguments[1:])
        self._used = self._pairs(records, "used")
        self._generated = self._pairs(records, "wasGeneratedBy")

    def derivations(self) -> list[Derivation]:
        whole = [each for each in self._derived if _is_iri(each[0]) and _is_iri(each[1])]
        self._weaknesses[_NO_END] += len(self._derived) - len(whole)
        users, targets = {activity for activity, _ in self._used}, {each[0] for each in whole}
        underived = {entity for entity, activity in self._generated if activity in users} - targets
        self._weaknesses[_NOT_DERIVED] += len(underived)
        return [self._derivation(*each) for each in dict.fromkeys(whole)]

    def _derivation(self, target: str, source: str, activity: str | None) -> Derivation:
        generations = self._about["wasGeneratedBy", target]
        activity = activity or _only(maker for maker, _ in generations if (maker, source) in self._used)
        associations = self._about["wasAssociatedWith", activity] if activity else []
        agents = _iris(agent for agent, _ in associations)
        times = {at for maker, at in generations if at and (not activity or maker in (activity, None))}
        at = _only(times)
        self._weaknesses[_TWO_TIMES] += len(times) > 1
        self._weaknesses[_NO_OFFSET] += bool(at and not at.tzinfo)
        return Derivation(
            source,
            target,
            self._name,
            activity if _is_iri(activity) else None,
            at if at and at.tzinfo else None,
            _only(_iris(plan for _, plan in associations)),
            agents or None,
            self._principals(agents, activity) or None,
            _iris(agent for (agent,) in self._about["wasAttributedTo", target]) or None,
        )

    def _principals(self, agents: list[str], activity: str | None) -> list[str]:
        """For whom these agents act in this activity, the nearest first."""
        chain, seen = list(agents), set(agents)
        for agent in chain:
            above = _iris(
                who for who, scope in self._about["actedOnBehalfOf", agent] if scope in (activity, None)
            )
            chain.extend(who for who in above if who not in seen)
            seen.update(above)
        return chain[len(agents) :]

    @staticmethod
    def _pairs(records: list[Record], kind: str) -> set[Any]:
        return {each.arguments[:2] for each in records if each.kind == kind and all(each.arguments[:2])}


def _is_iri(name: str | None) -> bool:
    return bool(name and name.strip() and not name.startswith(BLANK))


def _iris(names: Iterable[str]) -> list[str]:
    return sorted(set(filter(_is_iri, names)))


def _only(values: Iterable[_T]) -> _T | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
