"""The scans that no ``why`` has examined, and how what entered in them joins one answer.

A fault that entered in scan 3 is the same in scans 3 and 4, so comparing only the last two scans
would miss it whenever a scan is retried. The catalog therefore marks how far ``why`` has got.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.findings.rules import ALARMING
from pipewhy_arrow.findings.scope import ROLES
from pipewhy_arrow.history.scans import scans_named
from pipewhy_arrow.schema.codes import Explanation, Role
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.writer import Writer

MOST_SCANS: Final = 30
"""How many scans one ``why`` examines. If more are waiting, it takes the newest."""

EVERY_NODE: Final = -1

Row = dict[str, Any]


@dataclass(frozen=True)
class Mark:
    """``why`` has examined the scans up to ``through``, and its last answer covered those after ``since``.

    ``node`` is the artifact that it was asked about, or ``EVERY_NODE``. ``recording`` is false for
    ``--no-record``.
    """

    node: int
    recording: bool
    since: int
    through: int


def read_marks(reader: Reader) -> list[Mark]:
    """Format 1 has no marks, so the latest scan of any of its results stands in."""
    rows = reader.catalog.execute("SELECT node, recording, since, through FROM examined").fetchall()
    if rows:
        return [Mark(*row) for row in rows]
    (last,) = reader.catalog.execute("SELECT coalesce(max(after_snapshot), 1) FROM results").fetchone()
    return [Mark(EVERY_NODE, True, last - 1, last)]


def keep_mark(writer: Writer, mark: Mark | None) -> None:
    """Call this before a result is added, even with no mark, so that no result stands in for one."""
    writer.catalog.executemany(
        "INSERT INTO examined VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE "
        "SET since = excluded.since, through = excluded.through WHERE excluded.through > through",
        [astuple(each) for each in [*read_marks(writer), mark] if each],
    )


def examined_through(marks: Sequence[Mark], node: int, recording: bool, last: int) -> int:
    """The scan after which a ``why`` of this kind starts.

    Only a ``why`` that did as much counts, so a look at one node, or one that records nothing, never
    takes an alarm from the pipeline's own ``why``. Until there is a new scan, it starts where it did before.
    """
    return max(
        (
            mark.since if mark.through >= last else mark.through
            for mark in marks
            if mark.node in (EVERY_NODE, node) and mark.recording >= recording
        ),
        default=0,
    )


def skipped_note(numbers: Sequence[int], before: int) -> Limitation:
    return Limitation(
        LimitationCode.SCANS_NOT_EXAMINED,
        f"`why` examines at most {MOST_SCANS} scans at once, and left out {scans_named(numbers)}. For what "
        f"changed over them, run `pipewhy why --before {before} --after {numbers[-1]}`.",
    )


def changes_in(findings: pa.RecordBatch, scan: int) -> list[Row]:
    """The rows of one scan's findings that matter once it is no longer the scan in view."""
    return [
        row | {"first_seen_snapshot": scan}
        for row in findings.to_pylist()
        if row["role"] in (*ALARMING, Role.DOWNSTREAM) or Explanation.RESTORED in row["explanations"]
    ]


def backlog_note(changes: Mapping[int, Sequence[Row]], last: int) -> Limitation:
    """Say in which scan each entry point changed, and in which it was repaired."""
    entered, restored, troubled = [], [], set()
    for scan, rows in sorted(changes.items()):
        for row in rows:
            if row["role"] in ALARMING:
                entered.append(f"{row['short_name']} in scan {scan}")
                troubled.add(row["artifact_id"])
            elif row["artifact_id"] in troubled and Explanation.RESTORED in row["explanations"]:
                restored.append(f"{row['short_name']} in scan {scan}")
    message = (
        f"This covers each scan since the previous `why`, up to scan {last}. Entered: {listing(entered)}."
    )
    return Limitation(
        LimitationCode.EARLIER_SCANS, f"{message} Restored: {listing(restored)}." if restored else message
    )


def carried_rows(findings: pa.RecordBatch, others: Sequence[Sequence[Row]]) -> dict[int, Row]:
    """The rows of other scans, given newest first, that are more alarming than their dataset's own."""
    roles = dict(zip(findings["artifact_id"].to_pylist(), findings["role"].to_pylist(), strict=True))
    carried = {}
    for row in (row for rows in others for row in rows if row["role"] != Role.EXPECTED):
        held = roles.get(id_ := row["artifact_id"], Role.NONE)
        if held not in ALARMING and ROLES.index(row["role"]) < ROLES.index(held):
            carried[id_], roles[id_] = row, row["role"]
    return carried


def with_rows(findings: pa.RecordBatch, carried: Mapping[int, Row]) -> pa.RecordBatch:
    """These rows take the place of their datasets' own."""
    if not carried:
        return findings
    metadata = read_metadata(findings.schema)
    kept = [row for row in findings.to_pylist() if row["team"] or row["artifact_id"] not in carried]
    rows = sorted([*kept, *carried.values()], key=lambda row: ROLES.index(row["role"]))
    context = metadata.context | {"roles": Counter(row["role"] for row in rows)}
    return FINDINGS.from_rows(rows, context, metadata.limitations)
