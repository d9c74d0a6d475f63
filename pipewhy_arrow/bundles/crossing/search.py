"""Follow a changed source into the team whose output it is, and on to their entry points.

A match needs equal fingerprints in both of the scans that each ``why`` compared, under the same profile and
of the same columns and types. Names only choose among several matches, and a table that is empty in both
scans matches nothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Final

from pipewhy_arrow.bundles.crossing.stops import Stop, ambiguous, dead_end, unmatched
from pipewhy_arrow.bundles.crossing.team_answer import Row, TeamAnswer, same_name
from pipewhy_arrow.findings.rules import ALARMING
from pipewhy_arrow.schema.codes import Explanation, Role
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.text import listing

_FED_FROM_OUTSIDE: Final = {Explanation.SOURCE_CHANGED, Explanation.NO_LINEAGE}
_ON_A_PATH: Final = (*ALARMING, Role.DOWNSTREAM)


@dataclass(frozen=True)
class Place:
    """A dataset of one team. IDs and names alone would be confused between teams."""

    answer: TeamAnswer
    id: int

    @property
    def row(self) -> Row:
        return self.answer.rows[self.id]

    @property
    def name(self) -> str:
        return self.answer.names.get(self.id, "")

    def __str__(self) -> str:
        return self.answer.called(self.id) + (f" of {self.answer.team}" if self.answer.team else "")


@dataclass(frozen=True)
class Route:
    """What accounts for some datasets. The dictionaries keep the order of discovery.

    ``crossings`` give each followed source its output. ``stops`` say why a source was not followed,
    and ``gaps`` why a branch ends short of an entry point.
    """

    path: dict[Place, None] = field(default_factory=dict)
    crossings: dict[Place, Place] = field(default_factory=dict)
    stops: dict[Place, list[Stop]] = field(default_factory=dict)
    gaps: dict[Place, Stop] = field(default_factory=dict)

    @property
    def entries(self) -> frozenset[Place]:
        return frozenset(p for p in self.path if p.row["role"] in ALARMING and p not in self.crossings)

    def add(self, other: "Route") -> None:
        self.path.update(other.path)
        self.crossings.update(other.crossings)
        self.stops.update(other.stops)
        self.gaps.update(other.gaps)


def is_source(row: Row) -> bool:
    """An entry point whose data comes from outside its team's lineage."""
    return row["role"] in ALARMING and not _FED_FROM_OUTSIDE.isdisjoint(row["explanations"])


def follow(ours: TeamAnswer, bundles: Mapping[TeamAnswer, str]) -> Route:
    """Cross from each of our sources. ``bundles`` give what the user called each one."""
    search, route = _Search(bundles), Route()
    for id_, row in ours.rows.items():
        if is_source(row):
            route.add(search.cross(Place(ours, id_), frozenset()))
    return route


class _Search:
    """No route enters a team twice, so it ends even where teams read from each other."""

    def __init__(self, bundles: Mapping[TeamAnswer, str]) -> None:
        self._bundles = bundles
        self._routes: dict[tuple[Place, frozenset[TeamAnswer]], Route] = {}

    def cross(self, source: Place, passed: frozenset[TeamAnswer]) -> Route:
        others = [far for far in self._bundles if far not in passed]
        ends = source.answer.contents.get(source.id, (None, None))
        # Any two empty tables of the same columns are equal, so a match needs rows in one of the scans.
        has_rows = all(ends) and any(end.rows for end in ends if end)
        matches = [Place(far, id_) for far in others if has_rows for id_ in far.by_ends.get(ends, ())]
        if not matches:
            return Route(stops={source: stops} if (stops := self._misses(source, others)) else {})

        routes = {match: self._upstream(match, passed | {match.answer}) for match in matches}
        named = [match for match in matches if same_name(match.name, source.name)]
        choice = named or matches
        if len({routes[match].entries for match in choice}) > 1:
            return Route(stops={source: [ambiguous([(each.answer, each.id) for each in choice])]})
        # Equal datasets in a row share their entry points. The last is what a team hands over, and
        # a route through more teams than need be would claim more than is known.
        output = min(choice, key=lambda match: (len(routes[match].crossings), -len(routes[match].path)))
        if not routes[output].entries:
            return Route(
                stops={source: list(routes[output].gaps.values()) or [dead_end(output.answer, output.id)]}
            )
        route = Route(crossings={source: output})
        route.add(routes[output])
        return route

    def _misses(self, source: Place, others: list[TeamAnswer]) -> list[Stop]:
        found = [unmatched(source.answer, source.id, far, self._bundles[far]) for far in others]
        if any(found) or source.answer.team is not None or not others:
            return list(filter(None, found))
        teams = listing([str(far.team) for far in others], 3)
        return [Stop(LimitationCode.NO_MATCH, f"no dataset from {teams} has its fingerprints or its name")]

    def _upstream(self, output: Place, passed: frozenset[TeamAnswer]) -> Route:
        if (output, passed) in self._routes:
            return self._routes[output, passed]
        far, route = output.answer, Route()
        waiting, seen = [output.id], {output.id}
        while waiting:
            place = Place(far, waiting.pop())
            row = far.rows.get(place.id)
            if row is None or row["role"] not in _ON_A_PATH:
                route.gaps[place] = dead_end(far, place.id)
                continue
            inputs, whole = _changed_inputs(far, row)
            waiting += [id_ for id_ in inputs if id_ not in seen]
            seen.update(inputs)
            # Their own `why --against` may have made a source of theirs DOWNSTREAM.
            followed = row["role"] == Role.DOWNSTREAM and not inputs and whole and not far.inputs(place.id)
            if is_source(row) or followed:
                route.add(self.cross(place, passed))
            # An entry point with no name is no answer, though a path may lead through such a dataset.
            nameless = row["role"] in ALARMING and not place.name and place not in route.crossings
            if not nameless:
                route.path[place] = None
            if (
                nameless
                or not whole
                or (row["role"] == Role.DOWNSTREAM and not inputs and place not in route.crossings)
            ):
                route.gaps[place] = dead_end(far, place.id)
        self._routes[output, passed] = route
        return route


def _changed_inputs(far: TeamAnswer, row: Row) -> tuple[list[int], bool]:
    """The inputs that bear on a change, and whether the bundle has all those that the finding names."""
    named = [far.by_name.get(name) for name in row["changed_inputs"]]
    changed = [id_ for id_ in far.inputs(row["artifact_id"]) if id_ in far.changed]
    found = [id_ for id_ in named if id_ is not None]
    if row["role"] == Role.DOWNSTREAM:
        found += [id_ for id_ in changed if id_ not in far.rows]
    elif not set(row["changed_columns"]) <= set(row["columns"]):
        # An entry point's finding speaks only for the columns that make it one.
        found += [id_ for id_ in changed if id_ in far.rows and far.rows[id_]["role"] in _ON_A_PATH]
    return list(dict.fromkeys(found)), None not in named
