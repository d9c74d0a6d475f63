"""Our findings, with the rows and the limits of the teams into which they were followed."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.bundles.crossing.search import Place, Route, is_source
from pipewhy_arrow.bundles.crossing.stops import Stop
from pipewhy_arrow.bundles.crossing.team_answer import TeamAnswer, same_name
from pipewhy_arrow.findings.scope import ROLES
from pipewhy_arrow.schema.codes import Explanation, Role
from pipewhy_arrow.schema.limitation_codes import THEIR_PREFIX, LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.schema.text import listing

_REWRITTEN: Final = ("role", "explanations", "detail", "next_step")
_ADDED_CONTEXT: Final = ("crossings", "not_followed", "before_crossing")
_MOST_OF_A_KIND: Final = 3
_MOST_CARRIED: Final = 8
_LONGEST_CARRIED: Final = 300
# The first advises a diff of tables that we lack, and the second is about their own bookkeeping.
_NOT_CARRIED: Final = (LimitationCode.ROWS_NOT_COUNTED, LimitationCode.NOT_RECORDED)
# A step that a source already has, such as the config to add, says more than those of these stops.
_MILD: Final = (LimitationCode.NO_MATCH, LimitationCode.EXPECTED_THERE)


def crossed_findings(
    batch: pa.RecordBatch, ours: TeamAnswer, route: Route, notes: Sequence[Limitation]
) -> pa.RecordBatch:
    """Within a role, rows run from the farthest team to ours, and from upstream down."""
    metadata = read_metadata(batch.schema)
    # A team is found after each one that reads from it, so the last found is the farthest.
    teams = list(dict.fromkeys(output.answer for output in reversed(route.crossings.values())))
    places = [Place(far, id_) for far in teams for id_ in far.rows if Place(far, id_) in route.path]
    places += [Place(ours, id_) for id_ in ours.rows]
    rows = sorted((_row(place, route) for place in places), key=lambda row: ROLES.index(row["role"]))

    order = {place: at for at, place in enumerate(places)}
    context = metadata.context | {
        "roles": Counter(row["role"] for row in rows),
        "crossings": [
            _crossing(source, route.crossings[source])
            for source in sorted(route.crossings, key=order.__getitem__)
        ],
        "not_followed": [_identity(place) for place in route.stops if _step(place, route)],
    }
    limits = [*notes, *_capped(list(_limits(route)))]
    limits += [note for far in teams for note in _carried(far, route, metadata.limitations)]
    limits = list(dict.fromkeys(limits))
    touched = [
        {"row": at, **{name: row[name] for name in _REWRITTEN}, "artifact_id": str(id_)}
        for at, (id_, row) in enumerate(ours.rows.items())
        if Place(ours, id_) in route.crossings or Place(ours, id_) in route.stops
    ]
    context["before_crossing"] = {"rows": touched, "limitations_added": len(limits)}
    return FINDINGS.from_rows(rows, context, [*limits, *metadata.limitations])


def uncrossed(batch: pa.RecordBatch) -> pa.RecordBatch:
    """The findings that ``why`` would have given with no bundle, so with no word of any other team."""
    metadata = read_metadata(batch.schema)
    if (was := metadata.context.get("before_crossing")) is None:
        return batch
    own = {str(row["artifact_id"]): row for row in batch.filter(batch["team"].is_null()).to_pylist()}
    moved = [
        (old["row"], own.pop(old["artifact_id"]) | {name: old[name] for name in _REWRITTEN})
        for old in was["rows"]
    ]
    rows = list(own.values())
    for at, row in moved:
        rows.insert(at, row)
    context = {key: value for key, value in metadata.context.items() if key not in _ADDED_CONTEXT}
    context["roles"] = Counter(row["role"] for row in rows)
    return FINDINGS.from_rows(rows, context, metadata.limitations[was["limitations_added"] :])


def _row(place: Place, route: Route) -> dict[str, Any]:
    row = {**place.row, "team": place.answer.team}
    if output := route.crossings.get(place):
        kept = [each for each in row["explanations"] if each == Explanation.SCHEMA_CHANGED]
        return row | {
            "role": Role.DOWNSTREAM.value,
            "explanations": [Explanation.UPSTREAM_CHANGED.value, *kept],
            "detail": f"the same data as {output}, which changed",
            "next_step": None,
        }
    # Their advice is about their config and their builds, and would read as ours.
    return row | {"next_step": _step(place, route) or (None if place.answer.team else row["next_step"])}


def _step(place: Place, route: Route) -> str | None:
    steps = (
        stop.step
        for stop in route.stops.get(place, ())
        if not (stop.code in _MILD and place.answer.team is None and place.row["next_step"])
    )
    return next(filter(None, steps), None)


def _identity(place: Place) -> dict[str, Any]:
    return {"team": place.answer.team, "artifact_id": str(place.id)}


def _crossing(source: Place, output: Place) -> dict[str, Any]:
    scans = {"before_snapshot": output.answer.before, "after_snapshot": output.answer.after}
    return {
        "source": _identity(source),
        "output": _identity(output) | scans,
        "same_name": same_name(source.name, output.name),
    }


def _limits(route: Route) -> Iterator[Limitation]:
    entries = route.entries
    for source, stops in route.stops.items():
        yield from (_stopped(f"{source} was not followed", stop) for stop in stops)
    for stop in route.gaps.values():
        yield _stopped("One branch was not followed", stop)
    for source, output in route.crossings.items():
        if not same_name(source.name, output.name):
            message = f"{source} is matched to {output} by fingerprints alone, and not by name."
            yield Limitation(LimitationCode.MATCHED_BY_FINGERPRINTS, message)
        if not all(end and end.rows for end in source.answer.contents[source.id]):
            message = f"{source} and {output} were both empty in one scan, so the match rests on the other."
            yield Limitation(LimitationCode.MATCHED_AT_ONE_END, message)
        # Their output may only pass on a source of theirs, which can as well be a copy of ours.
        for id_ in output.answer.by_ends[source.answer.contents[source.id]]:
            if (equal := Place(output.answer, id_)) in entries and is_source(equal.row):
                message = f"{equal} is a source there too. Fingerprints do not show which is the copy."
                yield Limitation(LimitationCode.DIRECTION_UNKNOWN, message)
    for far, count in Counter(entry.answer for entry in entries).items():
        if count > 1:
            message = (
                f"Datasets of {far.team} were followed, not columns, so an entry point may have no part."
            )
            yield Limitation(LimitationCode.FOLLOWED_BY_DATASET, message)


def _stopped(lead: str, stop: Stop) -> Limitation:
    return Limitation(stop.code, f"{lead}: {stop.cause}.")


def _capped(limits: Sequence[Limitation]) -> Iterator[Limitation]:
    """Hundreds of sources may change in one scan."""
    seen: Counter[str] = Counter()
    for limit in dict.fromkeys(limits):
        seen[limit.code] += 1
        if seen[limit.code] <= _MOST_OF_A_KIND:
            yield limit
    if more := [
        f"{count - _MOST_OF_A_KIND} {code}" for code, count in seen.items() if count > _MOST_OF_A_KIND
    ]:
        yield Limitation(
            LimitationCode.MORE_CROSSINGS, f"More of the same: {listing(more)}. Ask `why` about one dataset."
        )


def _carried(far: TeamAnswer, route: Route, ours: Sequence[Limitation]) -> list[Limitation]:
    """Their limits, less those that we state too and those that name only datasets off the path."""
    on_path = {place.row["short_name"] for place in route.path if place.answer is far}
    on_path |= {place.name for place in route.path if place.answer is far}
    anywhere = {*far.names.values(), *(row["short_name"] for row in far.rows.values())}
    carried = []
    for limit in dict.fromkeys(far.limitations):
        words = {word.strip(".") for word in re.split(r"[\s,;:()]+", limit.message)}
        elsewhere = words & anywhere and not words & on_path and "more" not in words
        if not (elsewhere or limit in ours or limit.code in _NOT_CARRIED):
            cut = limit.message[:_LONGEST_CARRIED] + "..." * (len(limit.message) > _LONGEST_CARRIED)
            carried.append(Limitation(THEIR_PREFIX + limit.code, f"From {far.team}: {cut}"))
    if len(carried) > _MOST_CARRIED:
        message = f"The bundle of {far.team} has {len(carried) - _MOST_CARRIED} more limitations."
        carried[_MOST_CARRIED:] = [Limitation(LimitationCode.THEIR_LIMITATIONS, message)]
    return carried
