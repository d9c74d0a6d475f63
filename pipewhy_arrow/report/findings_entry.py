"""What is said of one entry point. Nothing here is escaped yet."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

from pipewhy_arrow.schema.codes import Basis, Explanation, Role
from pipewhy_arrow.schema.text import counted, listing

Row = Mapping[str, Any]

_MOST_NAMES: Final = 5
_MOST_SAMPLES: Final = 3
_MOST_EFFECTS: Final = 2
_MOST_DIFF_LINES: Final = 4
_LONGEST_LINE: Final = 200
_QUOTED_OR_BREAK: Final = re.compile(r", '.*?', |; ")


@dataclass(frozen=True)
class Note:
    """A label with its ``text``, or with ``lines`` that are never wrapped, in some ``language``."""

    label: str
    text: str = ""
    lines: Sequence[str] = ()
    language: str = "text"


@dataclass(frozen=True)
class Entry:
    name: str
    possible: bool
    facts: Sequence[str]
    notes: Sequence[Note]


def entry(row: Row, context: Mapping[str, Any]) -> Entry:
    possible = row["role"] == Role.POSSIBLE_ENTRY_POINT
    detail = cut(row["detail"] or "") if row.get("team") else row["detail"] or ""
    detail, also = _most_telling(detail) if row["basis"] == Basis.HISTORY else (detail, "")
    facts = [f"{'(possible) ' * possible}{detail}", _rows(row)]
    if row["incident_id"] is not None:
        facts.append(incident(row, context))
    if not row.get("team"):
        facts.append(_scan(row, context))
    stopped = {"team": row.get("team"), "artifact_id": str(row["artifact_id"])} in context.get(
        "not_followed", ()
    )
    title = "to follow it" if stopped else "to settle it" if possible else "if this is normal"
    notes = [*([Note("also", also)] if also else []), *_notes(row, title)]
    return Entry(of_team(label(row), row), possible, list(filter(None, facts)), notes)


def _most_telling(detail: str) -> tuple[str, str]:
    """The first statistic of a detail, and the rest.

    >>> _most_telling("a new value, 'a; b', in 9% of new rows; 5 rows added")
    ("a new value, 'a; b', in 9% of new rows", '5 rows added')
    """
    end = next((match for match in _QUOTED_OR_BREAK.finditer(detail) if match[0] == "; "), None)
    return (detail[: end.start()], detail[end.end() :]) if end else (detail, "")


def _scan(row: Row, context: Mapping[str, Any]) -> str:
    """When it entered, if the answer covers more than one scan."""
    if context.get("consecutive", True):
        scans = other_scan(row, context) or context
        return f"in scan {scans['after_snapshot']}" if context.get("other_scans") else ""
    for each in context.get("first_sightings", ()):
        if each["incident_id"] == row["incident_id"]:
            return f"first seen in scan {each['snapshot']}"
    # With no incident to go by, its first change may have been a routine one.
    return f"first changed in scan {row['first_seen_snapshot']}" if row["first_seen_snapshot"] else ""


def other_scan(row: Row, context: Mapping[str, Any]) -> Mapping[str, int] | None:
    """The two scans that a row compares, if it comes from another pair than the rest of the answer."""
    others = () if row.get("team") else context.get("other_scans", ())
    return next((each for each in others if each["after_snapshot"] == row["first_seen_snapshot"]), None)


def incident(row: Row, context: Mapping[str, Any]) -> str:
    number = row["incident_id"]
    if row.get("team"):
        return f"their incident {number}"
    return f"incident {number}{' (new)' * (number in context['new_incidents'])}"


def of_team(name: str, row: Row) -> str:
    """A name from another team's bundle never stands alone, since we may have a dataset of that name."""
    return f"{cut(name)} of {row['team']}" if row.get("team") else name


def label(row: Row) -> str:
    """``dataset.column`` if one column gives the dataset its role, and else ``dataset``."""
    return ".".join([row["short_name"], *(row["columns"] if len(row["columns"]) == 1 else [])])


def step_note(row: Row, title: str) -> Note:
    """A step of several lines is config to copy, so it is neither wrapped nor cut."""
    lines = row["next_step"].strip("\n").split("\n")
    return Note(title, lines=lines) if len(lines) > 1 else Note(title, lines[0])


def _rows(row: Row) -> str:
    before, after = row["rows_before"], row["rows_after"]
    counts = {kind: row[f"rows_{kind}"] for kind in ("modified", "removed", "added") if row[f"rows_{kind}"]}
    resized = f"{before:,} -> {after:,} rows" if None not in (before, after) and before != after else ""
    if not counts:
        return resized
    if row["basis"] == Basis.REPLAY:
        # These rows differ from what it would be without the fault, and not from the earlier scan.
        edited = not {Explanation.LOGIC_CHANGED, Explanation.RENDERING_CHANGED}.isdisjoint(
            row["explanations"]
        )
        words = {
            "modified": "changed",
            "removed": "lost" if edited else "missing",
            "added": "gained" if edited else "extra",
        }
        return ", ".join(f"{counted(count, 'row')} {words[kind]}" for kind, count in counts.items())
    if before is not None and "added" not in counts and len(counts) == 1:
        [(kind, count)] = counts.items()
        return f"{count:,} of {counted(before, 'row')}{' removed' * (kind == 'removed')}"
    if list(counts) == ["added"]:
        return f"{counted(counts['added'], 'row')} added{'' if before is None else f' to {before:,}'}"
    parts = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    return f"rows: {parts}" if before is None else f"{counted(before, 'row')}: {parts}"


def _notes(row: Row, step_title: str) -> Iterator[Note]:
    # Rows that replay finds lost or gained are so in every column.
    whole_rows = (
        row["basis"] == Basis.REPLAY
        and not row["rows_modified"]
        and (row["rows_added"] or row["rows_removed"])
    )
    if len(row["columns"]) > 1 and not whole_rows:
        yield Note("columns", listing(row["columns"], _MOST_NAMES))
    if row["partitions"]:
        yield Note("partitions", listing(row["partitions"], _MOST_NAMES))
    if row["pattern"]:
        yield Note("pattern", cut(row["pattern"]))
    if samples := row["samples"][: 1 if row["logic_diff"] else _MOST_SAMPLES]:
        yield Note("first rows", lines=[cut(sample) for sample in samples])
    if row["key"] and row["key_origin"] == "inferred":
        yield Note("key", f"{', '.join(row['key'])} (inferred)")
    if row["logic_diff"]:
        yield Note("edit", lines=edit_excerpt(row["logic_diff"]), language="diff")
    for place, effect in enumerate(row.get("effects", ())[:_MOST_EFFECTS]):
        yield Note("next largest" if place else "largest effect", cut(effect))
    if row["owner"]:
        yield Note("owner", row["owner"])
    if row["next_step"]:
        yield step_note(row, step_title)


def edit_excerpt(diff: str) -> list[str]:
    """The diff without its headers. A long one keeps the first removed and the first added lines."""
    lines = diff.rstrip("\n").expandtabs(4).split("\n")
    first_hunk = next((index for index, line in enumerate(lines) if line.startswith("@@")), 0)
    lines = [cut(line) for line in lines[first_hunk:] if not line.startswith("@@")]
    if len(lines) <= _MOST_DIFF_LINES:
        return lines
    removed, added = ([at for at, line in enumerate(lines) if line.startswith(sign)] for sign in "-+")
    shown = removed[: max(_MOST_DIFF_LINES // 2, _MOST_DIFF_LINES - len(added))]
    shown += added[: _MOST_DIFF_LINES - len(shown)]
    left = len(removed) + len(added) - len(shown)
    more = [f" ({counted(left, 'more changed line')} in --format json)"] if left else []
    return [*(lines[at] for at in sorted(shown)), *more]


def cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[: _LONGEST_LINE - 3] + "..."
