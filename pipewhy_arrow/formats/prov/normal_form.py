"""Normalise one bundle: fill what was left out with unknowns, infer, and merge by unification.

The inferences that only add influences, communications, associations and alternates between known
things are left out, since no constraint can fail because of them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Final

from pipewhy_arrow.formats.prov.records import ARGUMENTS, BLANK, PROV, Record, Value, Violation


class Unknown:
    """An existential variable: something that exists, and may turn out to be any one value."""


Term = Value | Unknown | None
"""None says that there is no such thing, as for the plan of an association that had none."""

Row = tuple[Term, ...]
"""A statement's identifier, and then its arguments."""

ELEMENTS: Final = ("entity", "activity", "agent")
INFLUENCES: Final = tuple(kind for kind in ARGUMENTS if kind.startswith(("was", "used", "acted")))
_ONE_REQUIRED: Final = (
    "wasGeneratedBy", "used", "wasInvalidatedBy", "wasStartedBy", "wasEndedBy", "wasAssociatedWith",
)  # fmt: skip
_ONE_EVENT: Final = (
    ("unique-generation", "wasGeneratedBy", 2),
    ("unique-invalidation", "wasInvalidatedBy", 2),
    ("unique-wasStartedBy", "wasStartedBy", 3),
    ("unique-wasEndedBy", "wasEndedBy", 3),
)
"""A rule, its kind, and the place in a row that, with the first argument, fixes the event."""

_Equation = tuple[str, Term, str, Term, Term]
"""A rule, its subject, what is compared, and the two terms that must be equal."""


@dataclass
class NormalForm:
    """The distinct rows of each kind, and the violations that were met on the way to them."""

    rows: defaultdict[str, list[Row]] = field(default_factory=lambda: defaultdict(list))
    empty_collections: set[Term] = field(default_factory=set)
    violations: set[Violation] = field(default_factory=set)


def shown(term: Term) -> str:
    if isinstance(term, Unknown):
        return "an unnamed node"
    return term.isoformat() if isinstance(term, datetime) else term or "none"


def normalise(records: Iterable[Record]) -> NormalForm:
    """A merge that fails is a violation, and the rest go on."""
    form = NormalForm()
    required = _expand(records, form)
    _infer_from_derivations(form)
    unifier = _Unifier()
    while unifier.solve(_equations(form), form.violations):
        for kind, rows in form.rows.items():
            form.rows[kind] = list(dict.fromkeys(tuple(map(unifier.find, row)) for row in rows))
    # Another statement with the same identifier may have supplied what one left out.
    form.violations.update(lack for term, lack in required if isinstance(unifier.find(term), Unknown))
    form.empty_collections = set(map(unifier.find, form.empty_collections))
    _infer_from_specializations(form)
    _infer_events(form)
    return form


def _expand(records: Iterable[Record], form: NormalForm) -> list[tuple[Term, Violation]]:
    """Add a row for each record. Returns the unknowns that stand for a required argument."""
    blanks: dict[str, Unknown] = defaultdict(Unknown)
    required: list[tuple[Term, Violation]] = []
    for record in records:
        kind, given = record.kind, (record.id, *record.arguments)
        no_activity = kind == "wasDerivedFrom" and given[3] is None
        absent = (3, 4, 5) if no_activity else (3,) if kind == "wasAssociatedWith" else ()
        row: list[Term] = []
        for at, value in enumerate(given):
            if isinstance(value, str) and value.startswith(BLANK):
                row.append(blanks[value])
            else:
                row.append(Unknown() if value is None and at not in absent else value)
        count = 0 if kind in ELEMENTS else 1 if kind in _ONE_REQUIRED else 3 if kind == "mentionOf" else 2
        for at, name in enumerate(ARGUMENTS[kind][:count], 1):
            if given[at] is None:
                subject = shown(next((term for term in row if isinstance(term, str)), row[0]))
                required.append(
                    (row[at], Violation("required-argument", subject, f"{kind} lacks its {name}."))
                )
        form.rows[kind].append(tuple(row))
        if kind == "entity" and f"{PROV}EmptyCollection" in record.types:
            form.empty_collections.add(row[0])
    return required


def _infer_from_derivations(form: NormalForm) -> None:
    for _, target, source, activity, generation, usage in form.rows["wasDerivedFrom"]:
        if activity is not None:
            form.rows["used"].append((usage, activity, source, Unknown()))
            form.rows["wasGeneratedBy"].append((generation, target, activity, Unknown()))


def _equations(form: NormalForm) -> Iterator[_Equation]:
    """What the key and uniqueness constraints ask of the rows as they are now."""
    for kind in ("activity", *INFLUENCES):
        rule = "key-object" if kind == "activity" else "key-properties"
        first: dict[Term, Row] = {}
        for row in form.rows[kind]:
            if (other := first.setdefault(row[0], row)) is not row:
                subject = row[1] if isinstance(row[0], Unknown) and kind != "activity" else row[0]
                for name, one, two in zip(ARGUMENTS[kind], other[1:], row[1:], strict=True):
                    yield rule, subject, f"the {name} of one {kind}", one, two
    # Every relation is also an influence, under the same identifier.
    influences: dict[Term, tuple[str, Row]] = {}
    for kind in INFLUENCES:
        for row in form.rows[kind]:
            other_kind, other = influences.setdefault(row[0], (kind, row))
            if other_kind != kind:
                for at, name in enumerate(ARGUMENTS["wasInfluencedBy"], 1):
                    yield "key-properties", row[0], f"the {name} of one influence", other[at], row[at]
    for rule, kind, at in _ONE_EVENT:
        events: dict[Row, Term] = {}
        for row in form.rows[kind]:
            event = events.setdefault((row[1], row[at]), row[0])
            yield rule, row[1], f"the identifier of one {kind}", event, row[0]
    activities = {row[0]: row for row in form.rows["activity"]}
    for kind, name, at in (("wasStartedBy", "startTime", 1), ("wasEndedBy", "endTime", 2)):
        for row in form.rows[kind]:
            if row[1] in activities:
                yield f"unique-{name}", row[1], f"its {name}", activities[row[1]][at], row[4]
    mentions: dict[Term, Row] = {}
    for row in form.rows["mentionOf"]:
        other = mentions.setdefault(row[1], row)
        yield "unique-mention", row[1], "what it mentions", other[2], row[2]
        yield "unique-mention", row[1], "the bundle of its mention", other[3], row[3]


class _Unifier:
    def __init__(self) -> None:
        self._bound: dict[Term, Term] = {}

    def find(self, term: Term) -> Term:
        path = []
        while term in self._bound:
            path.append(term)
            term = self._bound[term]
        for step in path:
            self._bound[step] = term
        return term

    def solve(self, equations: Iterable[_Equation], violations: set[Violation]) -> bool:
        """Bind unknowns so that the equations hold. Returns whether any was bound."""
        before, failed = len(self._bound), []
        for rule, subject, what, left, right in equations:
            one, two = self.find(left), self.find(right)
            if one == two:
                continue
            if isinstance(two, Unknown):
                self._bound[two] = one
            elif isinstance(one, Unknown):
                self._bound[one] = two
            else:
                failed.append((rule, subject, what, " and ".join(sorted(map(shown, (one, two))))))
        if len(self._bound) > before:
            return True
        # A clash stays in the rows, so the last round meets each one, under its final name.
        violations.update(
            Violation(rule, shown(subject), f"Both {values} are given as {what}.")
            for rule, subject, what, values in failed
        )
        return False


def _infer_from_specializations(form: NormalForm) -> None:
    """A mention is a specialization, and a specialization of an entity is one, with its types."""
    form.rows["specializationOf"] += [row[:3] for row in form.rows["mentionOf"]]
    specifics = defaultdict(list)
    for _, specific, general in form.rows["specializationOf"]:
        specifics[general].append(specific)

    def with_specifics(terms: set[Term]) -> set[Term]:
        waiting = list(terms)
        while waiting:
            new = set(specifics[waiting.pop()]) - terms
            terms |= new
            waiting += new
        return terms

    form.rows["entity"] = [(term,) for term in with_specifics({row[0] for row in form.rows["entity"]})]
    form.empty_collections = with_specifics(form.empty_collections)


def _infer_events(form: NormalForm) -> None:
    """Add the generations and starts that must exist. Their new unknowns can clash with nothing."""
    rows = form.rows
    made: list[Row] = [(row[2], row[3]) for row in (*rows["wasStartedBy"], *rows["wasEndedBy"])]
    made += [(row[0], Unknown()) for row in rows["entity"]]
    made += [(row[1], Unknown()) for row in rows["wasAttributedTo"]]
    rows["wasGeneratedBy"] += [(Unknown(), entity, activity, Unknown()) for entity, activity in made]
    rows["wasStartedBy"] += [(Unknown(), row[0], Unknown(), Unknown(), row[1]) for row in rows["activity"]]
