"""What the written forms of ``why`` say, chosen to fit one screen. Nothing here is escaped yet."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.findings.wording import AS_BEFORE
from pipewhy_arrow.report.findings_entry import (
    Entry,
    Note,
    Row,
    entry,
    incident,
    label,
    of_team,
    other_scan,
    step_note,
)
from pipewhy_arrow.schema.codes import Basis, Explanation, Role, Status, Unbuilt
from pipewhy_arrow.schema.limitation_codes import UNBUILT_CODES, LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.text import counted, listing

_MOST_ENTRIES: Final = 3
_MOST_EXACT: Final = 8
_EXACT: Final = 1
_EDITS: Final = frozenset({Explanation.LOGIC_CHANGED, Explanation.RENDERING_CHANGED})
_FOLLOWING: Final = (
    [Explanation.UPSTREAM_CHANGED],
    [Explanation.UPSTREAM_CHANGED, Explanation.ORDER_DEPENDENT],
)
_MOST_NOTE_LINES: Final = 8
_MOST_ERRORS: Final = 2
_MOST_CROSSINGS: Final = 3
_LIST_WIDTH: Final = 76
_NOUNS: Final = {Role.ENTRY_POINT: "entry point", Role.POSSIBLE_ENTRY_POINT: "possible entry point"}
_UNDECIDED: Final = (Status.UNKNOWN.name, Status.INCOMPARABLE.name)
_MARKS: Final = {"DELAYED": "delayed", "STALE": "stale", "RESTORED": "restored", "SCHEMA_CHANGED": "schema"}
_UNBUILT: Final[dict[str, str]] = {UNBUILT_CODES[kind]: f"{kind.lower()} models" for kind in Unbuilt}
# True of nearly every answer, so on a quiet day they give way to the limits that are not.
_STANDING: Final = (LimitationCode.LINEAGE_DECLARED, LimitationCode.FINGERPRINTS_PROBABILISTIC)
# The labels of the notes that a long answer does without, in that order: before its limits, and after.
_MINOR: Final = (
    "key",
    "next largest",
    "changed as expected",
    "routine",
    "new columns",
    "new",
    "exposed, unchanged",
)
_LESSER: Final = (
    "harmless edit",
    "depends on row order",
    "first rows",
    "columns",
    "partitions",
    "not observed",
    "not rebuilt",
    "unverified",
    "also",
)


@dataclass(frozen=True)
class Outline:
    """The parts of an answer, in order. ``around`` is all that is said of other datasets."""

    headline: str
    entries: Sequence[Entry]
    around: Sequence[Note]
    command: str | None
    limitations: Sequence[Limitation]


def outline(batch: pa.RecordBatch) -> Outline:
    """Its size does not grow with the number of datasets or of entry points."""
    metadata = read_metadata(batch.schema)
    context, limitations = metadata.context, list(metadata.limitations)
    rows = batch.to_pylist()
    ranked = sorted(rows, key=_rank)
    alarming = [row for row in ranked if row["role"] in _NOUNS]
    others = [row for row in rows if row["role"] not in _NOUNS and not row.get("team")]
    found = any(map(context["roles"].get, _NOUNS))

    around = []
    # An edit or a broken routine gets a line of its own, unless there are too many to fit.
    exact = sum(_rank(row) <= _EXACT for row in alarming)
    shown = max(_MOST_ENTRIES, exact) if exact <= _MOST_EXACT else _MOST_ENTRIES
    if folded := alarming[shown:]:
        around.append(
            Note(f"and {len(folded):,} more", _fitted([of_team(label(row), row) for row in folded]))
        )
    around += _still_open(rows, context)
    around += _crossings(rows, context)
    if context["before_snapshot"] is not None:
        around += _groups(others, found)
    around += [Note(_UNBUILT[each.code], each.message) for each in limitations if each.code in _UNBUILT]
    limitations = [each for each in limitations if each.code not in _UNBUILT]
    around += _errors(others)
    around += [step_note(row, f"for {row['short_name']}") for row in others if row["next_step"]][:1]
    if unresolved := context.get("open_incidents"):
        around.append(Note("unresolved incidents", _fitted([str(number) for number in unresolved])))
    if not found:
        limitations = [each for each in limitations if each.code != LimitationCode.ORDER_UNKNOWN]
        limitations = [each for each in limitations if each.code not in _STANDING] or limitations
    entries = _entries(alarming[:shown], context, crowded=len(alarming) > _MOST_ENTRIES)
    headline = _headline(context) + _repeats(alarming)
    return Outline(headline, entries, around, _command(_ours_to_see(ranked, context), context), limitations)


def shorter(answer: Outline) -> Iterator[Outline]:
    """Ever shorter forms of an answer. What matters least goes first, and no entry point ever goes."""
    yield (answer := _without_limits(answer, *_STANDING, LimitationCode.ORDER_UNKNOWN))
    for title in _MINOR:
        yield (answer := without_note(answer, title))
    brief = [*answer.entries[:1], *(replace(each, notes=()) for each in answer.entries[1:])]
    yield (answer := replace(answer, entries=brief))
    for code in list(dict.fromkeys(each.code for each in answer.limitations))[:0:-1]:
        yield (answer := _without_limits(answer, code))
    for title in _LESSER:
        yield (answer := without_note(answer, title))


def _without_limits(answer: Outline, *codes: str) -> Outline:
    return replace(answer, limitations=[each for each in answer.limitations if each.code not in codes])


def without_note(answer: Outline, title: str) -> Outline:
    def kept(notes: Sequence[Note]) -> list[Note]:
        return [note for note in notes if note.label != title]

    entries = [replace(each, notes=kept(each.notes)) for each in answer.entries]
    return replace(answer, entries=entries, around=kept(answer.around))


def _rank(row: Row) -> int:
    """An edit comes first, then any other exact finding, then what is only unusual or missing."""
    by_history = row["basis"] == Basis.HISTORY and Explanation.SOURCE_CHANGED not in row["explanations"]
    if row["role"] not in _NOUNS:
        return _EXACT + 3
    if not _EDITS.isdisjoint(row["explanations"]):
        return _EXACT - 1 if row["role"] == Role.ENTRY_POINT else _EXACT
    return _EXACT + by_history if row["role"] == Role.ENTRY_POINT else _EXACT + 2


def _repeats(alarming: Sequence[Row]) -> str:
    for title in ("duplicates", "repeated key"):
        pattern = re.compile(f"(^|; ){title}: ")
        if names := [
            of_team(row["short_name"], row) for row in alarming if pattern.search(row["detail"] or "")
        ]:
            return f": {title} in {listing(names, 2)}"
    return ""


def _still_open(rows: Sequence[Row], context: Mapping[str, Any]) -> Iterator[Note]:
    reported = {row["incident_id"] for row in rows if row["role"] in _NOUNS and not row.get("team")}
    incidents = [each for each in context.get("still_open", ()) if each["incident_id"] not in reported]
    names = {_identity(row): row["short_name"] for row in rows} if incidents else {}
    said = [
        f"incident {each['incident_id']}"
        + (f" in {name}" if (name := names.get((None, each["artifact_id"]))) else "")
        + f" ({_progress(each)})"
        for each in sorted(incidents, key=lambda each: each["restored"])
    ]
    if said and "open_incidents" not in context:
        yield Note("still open", _fitted(said, 2 * _LIST_WIDTH))


def _progress(incident: Mapping[str, Any]) -> str:
    if not incident["restored"]:
        return f"scan {incident['snapshot']}"
    return "resumed" if incident.get("resumed") else "restored"


def _headline(context: Mapping[str, Any]) -> str:
    before, after, roles = context["before_snapshot"], context["after_snapshot"], context["roles"]
    if before is None:
        return f"Scan {after} is the first, so nothing can be compared. Scan again after the next run."
    found = " and ".join(counted(roles[role], noun) for role, noun in _NOUNS.items() if roles.get(role))
    before = min([before, *(each["before_snapshot"] for each in context.get("other_scans", ()))])
    span = f"between scan {before} and scan {after}"
    if context["node"]:
        span = f"for {context['node']} {span}"
    if found:
        unverified = roles.get(Role.UNVERIFIED)
        return f"{found} {span}" + (f", and {counted(unverified, 'change')} unverified" if unverified else "")
    if context["unread"]:
        return f"No entry point {span}, but {counted(context['unread'], 'dataset')} could not be compared"
    if context["all_same"]:
        return f"No change {span}"
    expected, unverified = roles.get(Role.EXPECTED), roles.get(Role.UNVERIFIED)
    counts = [f"{counted(expected, 'dataset')} changed as expected"] if expected else []
    counts += [f"{counted(unverified, 'change')} unverified"] if unverified else []
    return f"No entry point {span}: {', '.join(counts)}" if counts else f"No entry point {span}"


def _entries(rows: Sequence[Row], context: Mapping[str, Any], crowded: bool) -> list[Entry]:
    """The first has its notes. The others have theirs while there is room."""
    entries: list[Entry] = []
    used = 0
    for row in rows:
        whole = entry(row, context)
        used += sum(len(note.lines) + bool(note.text) for note in whole.notes)
        brief = entries and (crowded or used > _MOST_NOTE_LINES)
        entries.append(replace(whole, notes=()) if brief else whole)
    return entries


def _groups(rows: Sequence[Row], found: bool) -> Iterator[Note]:
    def having(role: Role) -> list[Row]:
        return [row for row in rows if row["role"] == role]

    if downstream := having(Role.DOWNSTREAM):
        replayed = all(row["basis"] == Basis.REPLAY for row in downstream)
        yield Note("changed downstream", _path(downstream, " (reproduced)" * replayed))
    exposed, expected = having(Role.EXPOSED), having(Role.EXPECTED)
    routine = [row for row in expected if Explanation.ROUTINE in row["explanations"]]
    if routine and found:
        # The models that follow from routine changes are only counted.
        below = [row for row in expected if row["explanations"] in _FOLLOWING]
        models = f"; {counted(len(below), 'model')} below" if below else ""
        yield Note("routine", listing([row["short_name"] for row in routine], 3) + models)
        said = {row["artifact_id"] for row in (*routine, *below)}
        expected = [row for row in expected if row["artifact_id"] not in said]
    groups = {
        "exposed, unchanged": [row for row in exposed if row["status"] not in _UNDECIDED],
        "not observed": [row for row in exposed if row["status"] in _UNDECIDED],
        # A quiet day's headline counts these, and only a repair is news.
        "changed as expected": expected if found else [],
        "harmless edit": [row for row in rows if Explanation.HARMLESS_EDIT in row["explanations"]],
        "new columns": [row for row in routine if Explanation.SCHEMA_CHANGED in row["explanations"]],
        "not rebuilt": [row for row in having(Role.NONE) if Explanation.STALE in row["explanations"]],
        "new": [row for row in rows if row["status"] == Status.ADDED.name],
    }
    if not found and (restored := [row for row in expected if Explanation.RESTORED in row["explanations"]]):
        yield Note("restored", _fitted([row["short_name"] for row in restored]))
    for title, members in groups.items():
        if members:
            yield Note(title, _fitted([_marked(row["short_name"], row) for row in members]))
    causes: dict[str, list[str]] = {}
    for row in having(Role.UNVERIFIED):
        causes.setdefault((row["detail"] or "").rpartition("because ")[2], []).append(row["short_name"])
    for cause, names in list(causes.items())[:_MOST_ERRORS]:
        yield Note("unverified", f"{listing(names, 3)}: {cause}")
    tied = list(filter(_ties_are_news, rows))
    for row in tied[:_MOST_ERRORS]:
        expression = (row["detail"] or "").partition("input's rows, in ")[2]
        yield Note("depends on row order", row["short_name"] + f": {expression}" * bool(expression))
    if more := tied[_MOST_ERRORS:]:
        yield Note("depends on row order", _fitted([row["short_name"] for row in more]))


def _ties_are_news(row: Row) -> bool:
    """They are when first seen, and whenever nothing else accounts for the change."""
    reasons, known = row["explanations"], AS_BEFORE in (row["detail"] or "")
    return Explanation.ORDER_DEPENDENT in reasons and not (known and Explanation.UPSTREAM_CHANGED in reasons)


def _path(rows: Sequence[Row], end: str = "") -> str:
    # An arrow claims an edge, so it is drawn only where each one reads the one before.
    chain = all(first["dataset"] in second["changed_inputs"] for first, second in pairwise(rows))
    names = [_marked(label(row), row) for row in rows]
    path = " -> ".join(names)
    if chain and len(path) <= _LIST_WIDTH:
        return path + end
    if len(", ".join(names) + end) > _LIST_WIDTH:
        names = [_marked(row["short_name"], row) for row in rows]
    return _fitted(names, _LIST_WIDTH - len(end)) + end


def _identity(row: Row) -> tuple[str | None, str]:
    return row.get("team"), str(row["artifact_id"])


def _crossings(rows: Sequence[Row], context: Mapping[str, Any]) -> Iterator[Note]:
    """For each team from the farthest, what changed there and where it left."""
    found = {_identity(row): row for row in rows}
    crossings = [
        (found[_identity(each["output"])], found[_identity(each["source"])], each["output"])
        for each in context.get("crossings", ())
        if _identity(each["output"]) in found and _identity(each["source"]) in found
    ]
    shown = crossings[:_MOST_CROSSINGS]
    for team in dict.fromkeys(output["team"] for output, _, _ in shown):
        if path := [row for row in rows if row["team"] == team and row["role"] == Role.DOWNSTREAM]:
            yield Note("changed there", f"in {team}: {_path(path)}")
        for output, source, scans in shown:
            if output["team"] == team:
                ends = [of_team(row["short_name"], row) for row in (output, source)]
                facts = [f"equal to their scans {scans['before_snapshot']} and {scans['after_snapshot']}"]
                if source["incident_id"] is not None and not source["team"]:
                    facts.append(f"our {incident(source, context)}")
                ours = "" if source["team"] else "our "
                yield Note("crosses teams", f"{ends[0]} -> {ours}{ends[1]}, {'; '.join(facts)}")
    if more := crossings[_MOST_CROSSINGS:]:
        names = [of_team(source["short_name"], source) for _, source, _ in more]
        yield Note("also crosses into", _fitted(names))


def _ours_to_see(rows: Sequence[Row], context: Mapping[str, Any]) -> list[Row]:
    """Our entry points, and our sources that were followed. No command here can show another team's."""
    followed = {_identity(each["source"]) for each in context.get("crossings", ())}
    return [
        row for row in rows if not row.get("team") and (row["role"] in _NOUNS or _identity(row) in followed)
    ]


def _marked(name: str, row: Row) -> str:
    marks = ["removed"] if row["status"] == Status.REMOVED.name else []
    marks += [word for explanation, word in _MARKS.items() if explanation in row["explanations"]]
    return f"{name} ({', '.join(marks)})" if marks else name


def _fitted(names: Sequence[str], width: int = _LIST_WIDTH) -> str:
    """As many names as fit a line, and at least one."""
    tries = (listing(names, most) for most in range(min(len(names), width), 1, -1))
    return next((text for text in tries if len(text) <= width), listing(names, 1))


def _errors(rows: Sequence[Row]) -> list[Note]:
    """Each cause once, with the datasets that it kept from being read."""
    causes: dict[str, list[str]] = {}
    for row in rows:
        if row["detail"] in (kind.phrase for kind in Unbuilt):
            continue
        if row["status"] in _UNDECIDED and row["detail"] and row["role"] in (Role.EXPOSED, Role.NONE):
            causes.setdefault(row["detail"], []).append(row["short_name"])
    return [
        Note("could not be read", f"{listing(names, 3)}: {cause}")
        for cause, names in list(causes.items())[:_MOST_ERRORS]
    ]


def _command(alarming: Sequence[Row], context: Mapping[str, Any]) -> str | None:
    if not alarming:
        # Left open, an incident takes in its dataset's next fault, which is then not announced as new.
        still_open = context.get("still_open", ())
        if over := [each["incident_id"] for each in still_open if _progress(each) == "restored"]:
            return f"pipewhy incidents resolve {over[0]}"
        unresolved = context.get("open_incidents") or [each["incident_id"] for each in still_open]
        return f"pipewhy incidents show {unresolved[0]}" if unresolved else None
    row = alarming[0]
    if explain := row.get("explain_command"):
        return str(explain)
    counted_rows = any(row[f"rows_{kind}"] is not None for kind in ("added", "removed", "modified"))
    # Where rows could not even be counted, `diff` has none to show.
    no_rows = row["status"] in (Status.REMOVED.name, Status.SAME.name)
    no_rows = no_rows or Explanation.NOT_REFRESHED in row["explanations"]
    command = "diff" if counted_rows and not no_rows else "impact"
    options, other = [], other_scan(row, context)
    if command == "diff" and (
        other or not (context.get("consecutive", True) and context.get("latest", True))
    ):
        scans = other or context
        options = ["--before", str(scans["before_snapshot"]), "--after", str(scans["after_snapshot"])]
    name = row["short_name"]
    arguments = [*options, "--", name] if name.startswith("-") else [name, *options]
    return shlex.join(["pipewhy", command, *arguments])
