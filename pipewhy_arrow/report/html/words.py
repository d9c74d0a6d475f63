"""What the report calls each role, and how it words a dataset's row counts. The templates use it too."""

from typing import Final

from pipewhy_arrow.report.findings_entry import Row
from pipewhy_arrow.schema.codes import ReplayStatus, Role, Status

UNKNOWN: Final = "unknown"
MARKS: Final = {
    "entry": ("Entry point", "No change upstream accounts for its change."),
    "possible": ("Possible entry point", "The evidence does not settle whether the change entered here."),
    "open": (
        "Unresolved incident",
        "A change entered here earlier, and its incident is unresolved.",
    ),
    "downstream": ("Changed downstream", "It changed, and so did something that it reads."),
    "exposed": ("Exposed", "It is below an entry point, and was not seen to change."),
    "unverified": ("Unverified", "It changed, and nothing could check that its inputs account for that."),
    "expected": ("Changed as expected", "Its change raises no alarm."),
    "none": ("Unaffected", "It has no part in this answer."),
    UNKNOWN: ("Not compared", "This answer does not say whether it changed."),
}
"""Each has a colour, a shape, a name and a meaning. The most alarming is first."""

STATE_MARKS: Final = {"OPEN": "entry", "ACKNOWLEDGED": "possible", "RESOLVED": "expected"}
REPLAYS: Final = {
    ReplayStatus.REPRODUCED: "Reproduced. Its SQL gives these rows from its inputs.",
    ReplayStatus.STALE: "Stale. These rows are what earlier inputs or SQL gave.",
    ReplayStatus.NOT_REPRODUCED: "Not reproduced. Its SQL gives other rows from its inputs.",
    ReplayStatus.UNVERIFIED: "No verdict. `pipewhy check --models` says why.",
}

_OF_ROLE: Final = {
    Role.ENTRY_POINT: "entry",
    Role.POSSIBLE_ENTRY_POINT: "possible",
    Role.DOWNSTREAM: "downstream",
    Role.EXPOSED: "exposed",
    Role.UNVERIFIED: "unverified",
    Role.EXPECTED: "expected",
}
_UNCOMPARED: Final = (Status.UNKNOWN.name, Status.INCOMPARABLE.name, Status.ADDED.name)


def mark(row: Row) -> str:
    """A dataset that was not compared is never called unaffected, nor is one with an incident."""
    if row.get("unresolved") and row["role"] in (Role.NONE, Role.EXPECTED):
        return "open"
    return _OF_ROLE.get(row["role"]) or (UNKNOWN if row["status"] in _UNCOMPARED else "none")


def caption(row: Row) -> str:
    """The role, and the status where the role does not imply it."""
    name = MARKS[mark(row)][0]
    if row["status"] in (Status.ADDED.name, Status.REMOVED.name):
        return "New" if mark(row) == UNKNOWN else f"{name}, {row['status'].lower()}"
    if mark(row) == "exposed":
        return f"{name}, {'not observed' if row['status'] in _UNCOMPARED else 'unchanged'}"
    return name


def row_counts(row: Row) -> str:
    """Only what is known.

    >>> row_counts(dict(rows_before=9, rows_after=10, rows_modified=2, rows_removed=0, rows_added=1))
    '9 → 10 (2 modified, 1 added)'
    """
    sizes = dict.fromkeys(f"{row[end]:,}" for end in ("rows_before", "rows_after") if row[end] is not None)
    kinds = [kind for kind in ("modified", "removed", "added") if row[f"rows_{kind}"]]
    changes = ", ".join(f"{row[f'rows_{kind}']:,} {kind}" for kind in kinds)
    return f"{' → '.join(sizes)} ({changes})" if sizes and changes else " → ".join(sizes) or changes


def plain(code: str) -> str:
    return code.lower().replace("_", " ")
