"""Take OpenLineage events into the ledger, from files or from the server."""

import gc
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from pipewhy_arrow.formats.openlineage.events import REASONS, EventReader
from pipewhy_arrow.formats.openlineage.files import split_events
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.event_codes import Weakness
from pipewhy_arrow.schema.limits import BAD_EVENTS
from pipewhy_arrow.workspace.importers.event_assertions import record_events
from pipewhy_arrow.workspace.importers.report import Imported
from pipewhy_arrow.workspace.lineage.ledger_access import OpenLedger

_Events = Iterable[tuple[str, bytes]]


def take(opened: OpenLedger[Draft], paths: Sequence[Path]) -> list[Imported]:
    """Take the events of these files. One that the ledger has already adds nothing.

    Each file gets a TAKEN line, a WEAK line for each kind of weakness, placed at its first event, and
    a REJECTED line for each bad event and where the file cannot be read any further.
    """
    return _take(opened, [(path, split_events(path)) for path in paths])


def take_events(opened: OpenLedger[Draft], events: Sequence[bytes], origin_label: str) -> list[Imported]:
    """As ``take``, for events that came one by one. The report has ``origin_label`` as their file.

    Positions are ``event 1``, ``event 2`` and so on. Runs merge with those of every other import.
    """
    return _take(opened, [(Path(origin_label), ((f"event {at}", one) for at, one in enumerate(events, 1)))])


def check_event(data: bytes) -> None:
    """Raise ``FormatError`` if ``take_events`` would reject this event. No store is needed."""
    EventReader().add(data)


@contextmanager
def _without_cycle_search() -> Iterator[None]:
    """An import keeps many small objects that form no cycles, which Python would search repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_cycle_search()
def _take(opened: OpenLedger[Draft], files: Sequence[tuple[Path, _Events]]) -> list[Imported]:
    reader, starts, notes = EventReader(), [0], []
    for path, events in files:
        notes.append(_read(reader, path, events))
        starts.append(len(reader.events))
    recorded = record_events(opened.ledger, reader, opened.now_ns)

    report = []
    for (path, _), start, end, lines in zip(files, starts, starts[1:], notes, strict=False):
        if end == start and not lines:
            report.append(Imported(path, "TAKEN", 0, reason="It holds no events."))
        elif end > start:
            report.append(Imported(path, "TAKEN", end - start, int(recorded.added[start:end].sum())))
        for reason, by_event in recorded.refused.items():
            if count := int(np.count_nonzero(by_event[start:end])):
                report.append(Imported(path, "WEAK", count, reason=f"A dependency was left out. {reason}"))
        report += lines
    return report


def _read(reader: EventReader, path: Path, events: _Events) -> list[Imported]:
    """Add a file's events to ``reader``, and return the lines about those that are weak or bad."""
    counts: Counter[str] = Counter()
    first: dict[str, str] = {}
    rejected = []
    try:
        for position, data in events:
            try:
                weaknesses = reader.add(data).weaknesses
            except FormatError as error:
                rejected.append(Imported(path, "REJECTED", 1, position=position, reason=str(error)))
                BAD_EVENTS.check(len(rejected), "The file")
                continue
            for code in weaknesses:
                counts[code] += 1
                first.setdefault(code, position)
    except FormatError as error:
        rejected.append(Imported(path, "REJECTED", 1, reason=str(error)))
    weak = [
        Imported(path, "WEAK", counts[code], 0, at, REASONS[Weakness(code)]) for code, at in first.items()
    ]
    return weak + rejected
