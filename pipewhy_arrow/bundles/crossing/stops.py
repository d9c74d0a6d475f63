"""Why the search cannot go on from a source into another team's bundle, and what would let it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final

from pipewhy_arrow.bundles.crossing.team_answer import Content, Ends, TeamAnswer, same_name
from pipewhy_arrow.schema.codes import Explanation, Role
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.text import listing

_EXPORT: Final = "and to export again"


@dataclass(frozen=True)
class Stop:
    """``cause`` is a clause about the source, which it calls "it"."""

    code: str
    cause: str
    step: str | None = None


def unmatched(near: TeamAnswer, source: int, far: TeamAnswer, where: str) -> Stop | None:
    """The nearest miss in a bundle that has no match, or None if nothing there is like the source.

    ``where`` is what the user gave to ``--against``.
    """
    ends, name = near.contents.get(source, (None, None)), near.names.get(source, "")
    namesakes = [id_ for id_ in far.contents if same_name(far.names.get(id_, ""), name)]
    return (
        next(_by_history(ends, far, namesakes), None)
        or _half_matched(near, source, far, where)
        or next((_by_name(near, source, far, id_, where) for id_ in namesakes), None)
    )


def _by_history(ends: Ends, far: TeamAnswer, namesakes: list[int]) -> Iterator[Stop]:
    earlier, later = map(far.scans_with, ends)
    for id_ in sorted(earlier.keys() & later.keys(), key=lambda id_: (id_ not in namesakes, -later[id_][-1])):
        spans = [(old, new) for old in earlier[id_] for new in later[id_] if old < new]
        if not spans and ends[0] != ends[1]:
            yield Stop(
                LimitationCode.OLDER_COPY,
                f"it went back from {_theirs(far, id_)} as in their scan {earlier[id_][0]} to that of "
                f"their scan {later[id_][-1]}",
                "Find out why an older copy was loaded.",
            )
        if not spans or (far.before, far.after) in spans:
            continue
        # The narrowest range holds the fewest changes that have no bearing.
        old, new = min(spans, key=lambda span: (span[1] - span[0], -span[1]))
        yield Stop(
            LimitationCode.OTHER_SCANS,
            f"it matches {_theirs(far, id_)} in their scans {old} and {new}, and their bundle explains "
            + (f"scans {far.before} and {far.after}" if far.before else f"only scan {far.after}"),
            f"Ask {far.team} to run `pipewhy why --before {old} --after {new}`, {_EXPORT}.",
        )


def _half_matched(near: TeamAnswer, source: int, far: TeamAnswer, where: str) -> Stop | None:
    """Where some dataset of theirs, at some time, had only one of the source's two contents."""
    ends, name = near.contents.get(source, (None, None)), near.names.get(source, "")
    for side in (1, 0):
        if not (found := far.scans_with(ends[side])):
            continue
        id_ = min(found, key=lambda id_: not same_name(far.names.get(id_, ""), name))
        ours, other = ends[1], far.contents.get(id_, (None, None))[1]
        # The history lacks the types, so equal digests there may be of columns of other types.
        if (
            side
            and ours
            and other
            and ours.text == other.text
            and (stop := unlike(ours, other, _theirs(far, id_)))
        ):
            return stop
        scans = (near.before, near.after)
        cause = (
            f"it matches {_theirs(far, id_)} in scan {scans[side]} (their scan {found[id_][-1]}), "
            f"but not in scan {scans[1 - side]}"
        )
        if ours is None:
            step = f"Ask {far.team} what became of {far.called(id_)}."
        elif side:
            step = f"Choose, with --before, an earlier scan of it that was a true copy of {far.called(id_)}."
        else:
            step = f"{_compare(near, source, far, id_, where)} If their bundle is older, ask for a new one."
        return Stop(LimitationCode.ONE_END_MATCHES, cause, step)
    return None


def _by_name(near: TeamAnswer, source: int, far: TeamAnswer, id_: int, where: str) -> Stop:
    theirs = _theirs(far, id_)
    ours, other = near.contents.get(source, (None, None))[1], far.contents[id_][1]
    if ours and other and (stop := unlike(ours, other, theirs)):
        return stop
    if ours is None or other is None:
        cause = f"it or {theirs} was not there to read in the later scan"
        return Stop(
            LimitationCode.NOT_READ_BY_BOTH, cause, f"Ask {far.team} what became of {far.called(id_)}."
        )
    if not ours.rows and not other.rows:
        return Stop(
            LimitationCode.BOTH_EMPTY, f"it and {theirs} are empty, which does not show that one is a copy"
        )
    cause = f"{theirs} has the same name and other fingerprints, so the copy differs from theirs"
    return Stop(LimitationCode.COPY_DIFFERS, cause, _compare(near, source, far, id_, where))


def unlike(ours: Content, other: Content, theirs: str) -> Stop | None:
    """Why two contents do not compare, if they do not."""
    logical = 'Set profile = "logical" under [workspace] in both teams, and scan again.'
    if replace(ours.policy, profile_id="") != replace(other.policy, profile_id=""):
        cause = f"{theirs} was hashed with another algorithm"
        return Stop(
            LimitationCode.ALGORITHMS_DIFFER, cause, "Scan with the same release of PipeWhy in both teams."
        )
    if ours.policy != other.policy:
        cause = f"it has the profile {ours.policy.profile_id}, and {theirs} has {other.policy.profile_id}"
        return Stop(LimitationCode.PROFILES_DIFFER, cause, logical)
    if ours.types != other.types:
        ignore = "Put columns that only one team has in its ignore_columns."
        step = ignore if ours.policy.profile_id == "logical" else f"{logical} {ignore}"
        return Stop(LimitationCode.TYPES_DIFFER, f"{theirs} has other columns or types", step)
    return None


def dead_end(far: TeamAnswer, id_: int) -> Stop:
    """Why a dataset on the path leads to no entry point of theirs."""
    theirs, row = _theirs(far, id_), far.rows.get(id_)
    no_alarm = row is not None and row["role"] in (Role.EXPECTED, Role.UNVERIFIED)
    if id_ not in far.names and not no_alarm:
        cause = f"it leads to a dataset of {far.team} whose name is withheld"
        return Stop(
            LimitationCode.NAME_WITHHELD, cause, f"Ask {far.team} for a bundle with another --redaction."
        )
    if row is None and far.node:
        cause = f"it leads to {theirs}, and their answer is only about {far.node}"
        return Stop(
            LimitationCode.LEFT_OUT, cause, f"Ask {far.team} to run `pipewhy why` with no node, {_EXPORT}."
        )
    if row and no_alarm:
        verdict = "expect" if row["role"] == Role.EXPECTED else "could not verify"
        cause = f"it leads to {theirs}, whose change they {verdict}"
        return Stop(
            LimitationCode.EXPECTED_THERE,
            cause,
            "If it is normal here too, set expect for it in pipewhy.toml.",
        )
    if row and row["role"] != Role.DOWNSTREAM:
        return Stop(
            LimitationCode.UNCHANGED_THERE, f"it leads to {theirs}, in which their answer shows no change"
        )
    if row and Explanation.DELAYED in row["explanations"]:
        cause = f"it leads to {theirs}, which follows a change from before their scan {far.before}"
        return Stop(
            LimitationCode.EARLIER_CHANGE,
            cause,
            f"Ask {far.team} to run `pipewhy why` with an earlier --before, {_EXPORT}.",
        )
    cause = f"it leads to {theirs}, and what changed that is not in their bundle"
    return Stop(
        LimitationCode.LEFT_OUT, cause, f"Ask {far.team} for a bundle that holds all that is upstream of it."
    )


def ambiguous(matches: Sequence[tuple[TeamAnswer, int]]) -> Stop:
    names = listing([_theirs(far, id_) for far, id_ in matches], 3)
    return Stop(
        LimitationCode.AMBIGUOUS_MATCH,
        f"it matches several datasets that do not lead to the same entry points: {names}",
        "Find out which one it copies, and use a bundle that holds only that one and what it reads.",
    )


def _theirs(far: TeamAnswer, id_: int) -> str:
    return f"{far.called(id_)} of {far.team}"


def _compare(near: TeamAnswer, source: int, far: TeamAnswer, id_: int, where: str) -> str:
    if near.team is not None or id_ not in far.names:
        return f"Have the copy compared with {_theirs(far, id_)}."
    names = [near.called(source), far.called(id_)]
    options = ["--against", where]
    arguments = [*options, "--", *names] if any(n.startswith("-") for n in names) else [*names, *options]
    return f"See which rows differ: `{shlex.join(['pipewhy', 'diff', *arguments])}`."
