"""A PROV document, apart from the syntax that it was written in."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Final

PROV: Final = "http://www.w3.org/ns/prov#"
BLANK: Final = "_:"
"""What the label of a node with no IRI starts with."""

ARGUMENTS: Final[dict[str, tuple[str, ...]]] = {
    "entity": (),
    "activity": ("startTime", "endTime"),
    "agent": (),
    "wasGeneratedBy": ("entity", "activity", "time"),
    "used": ("activity", "entity", "time"),
    "wasInvalidatedBy": ("entity", "activity", "time"),
    "wasStartedBy": ("activity", "trigger", "starter", "time"),
    "wasEndedBy": ("activity", "trigger", "ender", "time"),
    "wasInformedBy": ("informed", "informant"),
    "wasDerivedFrom": ("generatedEntity", "usedEntity", "activity", "generation", "usage"),
    "wasAttributedTo": ("entity", "agent"),
    "wasAssociatedWith": ("activity", "agent", "plan"),
    "actedOnBehalfOf": ("delegate", "responsible", "activity"),
    "wasInfluencedBy": ("influencee", "influencer"),
    "alternateOf": ("alternate1", "alternate2"),
    "specializationOf": ("specificEntity", "generalEntity"),
    "hadMember": ("collection", "entity"),
    "mentionOf": ("specificEntity", "generalEntity", "bundle"),
}
"""Each kind of record, with the names of its arguments in order."""

Value = str | datetime

FAMILIES: Final = {
    "required-argument": "TYPING",
    "unique-bundle": "UNIQUENESS",
    "key-object": "UNIQUENESS",
    "key-properties": "UNIQUENESS",
    "unique-generation": "UNIQUENESS",
    "unique-invalidation": "UNIQUENESS",
    "unique-wasStartedBy": "UNIQUENESS",
    "unique-wasEndedBy": "UNIQUENESS",
    "unique-startTime": "UNIQUENESS",
    "unique-endTime": "UNIQUENESS",
    "unique-mention": "UNIQUENESS",
    "derivation-generation-generation-ordering": "EVENT_ORDER",
    "entity-activity-disjoint": "TYPING",
    "membership-empty-collection": "TYPING",
    "impossible-unspecified-derivation-generation-use": "IMPOSSIBILITY",
    "impossible-specialization-reflexive": "IMPOSSIBILITY",
    "impossible-property-overlap": "IMPOSSIBILITY",
    "impossible-object-property-overlap": "IMPOSSIBILITY",
}


@dataclass(frozen=True)
class Record:
    """One statement. Names are full IRIs, ``types`` among them. What was left out is None."""

    kind: str
    id: str | None
    arguments: tuple[Value | None, ...]
    types: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Skipped:
    """A statement that gave no record. A ``malformed`` one could not be read. ``rule`` names
    the constraint that it breaks, if any. One with neither is an extension.
    """

    reason: str
    position: str | None = None
    malformed: bool = False
    rule: str | None = None


@dataclass(frozen=True)
class Document:
    """The records of each bundle by its IRI, and those outside any bundle under None."""

    syntax: str
    bundles: Mapping[str | None, list[Record]]
    skipped: tuple[Skipped, ...] = ()

    @property
    def record_count(self) -> int:
        return sum(map(len, self.bundles.values()))


@dataclass(frozen=True, order=True)
class Violation:
    """``subject`` is the name at fault, or the place in the file."""

    rule: str
    subject: str
    problem: str
