"""The short answers for the terminal: scan, init, export and import, one incident, verify and coverage."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.report.text import Page, one_of_each
from pipewhy_arrow.schema.codes import Explanation, IncidentAction, IncidentState
from pipewhy_arrow.schema.ledger_codes import GapState
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.text import counted, listing

# A scan's text leaves these out, as they are true of every scan or repeat its errors.
_NOT_PRINTED: Final = (
    LimitationCode.FINGERPRINTS_PROBABILISTIC,
    LimitationCode.CAPTURE_INCOMPLETE,
    LimitationCode.CAPTURE_FAILURES,
    LimitationCode.KEY_UNCHECKED,
)
_MOST_LINES: Final = 5
_MOST_NAMES: Final = 20
_MOST_GAPS: Final = 20


def scan_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    context = metadata.context
    label = f" ({context['label']})" if context["label"] else ""
    unread = f", and could not read {context['unread']:,}" if context["unread"] else ""
    read = f"{counted(context['datasets'], 'dataset')} with {counted(context['rows'], 'row')}"
    skipped = f" {context['unselected']:,} not selected." if context["unselected"] else ""
    yield page.styled(f"Scan {context['snapshot']}{label} read {read}{unread}.{skipped}", "bold")

    causes: dict[str, list[str]] = {}
    for row in batch.filter(batch["error"].is_valid()).to_pylist():
        causes.setdefault(row["error"], []).append(row["dataset"])
    errors = [f"{listing(names)}: {cause}" for cause, names in causes.items()]
    notes = one_of_each(each for each in metadata.limitations if each.code not in _NOT_PRINTED)
    for lead, texts in (("  not read  ", errors), ("  note      ", notes)):
        for text in texts[:_MOST_LINES]:
            yield from page.paragraph(text, lead, "yellow")
        if len(texts) > _MOST_LINES:
            yield f"{lead}{len(texts) - _MOST_LINES:,} more; --format json lists them all"

    if context["unread"] and not (context["datasets"] or context["changed"]):
        yield "Next: put that right, and scan again."
    elif context["snapshot"] == 1:
        yield "Next: scan again after the next run, then ask `pipewhy why`."
    elif context["changed"]:
        new = f", {context['new']:,} new" if context["new"] else ""
        yield f"{context['changed']:,} changed{new}. Next: pipewhy why"
    elif context["new"]:
        yield f"{context['new']:,} new, with nothing to compare yet. Next: scan again after the next run."
    else:
        yield f"No change was seen{' in what was read' * bool(context['unread'] or context['unselected'])}."


def init_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    yield page.styled(f"Wrote {metadata.context['config']}", "bold")
    width = max([6, *map(len, batch["kind"].to_pylist())]) + 2
    for row in batch.to_pylist():
        yield from page.paragraph(f"{row['uri']}  {row['note']}", f"  {row['kind']:<{width}}")
    if suggested := metadata.context["suggested"]:
        advice = f"The file ends with settings for {listing(suggested)}. Uncomment those that fit."
        yield from ["", *page.paragraph(advice)]
    for limitation in metadata.limitations:
        yield from ["", *page.paragraph(limitation.message)]
    first = metadata.context["before_scan"]
    yield from ["", f"Next: {first}, then pipewhy scan" if first else "Next: pipewhy scan"]


def package_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    yield page.styled(metadata.context["done"], "bold")
    if filled := [f"{row['table']} {row['rows']:,}" for row in batch.to_pylist() if row["rows"]]:
        yield from page.phrases(filled, "  rows   ")
    yield from page.limits(metadata.limitations)


def incident_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    context = metadata.context
    number, seen = context["incident_id"], counted(context["occurrence_count"], "scan")
    headline = f"Incident {number} is {context['state'].lower()}: {context['dataset']}, seen in {seen}"
    yield from [page.styled(headline, "bold"), ""]
    # Without its zone, so that no time zone database is needed.
    times = batch["at"].cast(pa.timestamp("us")).to_pylist()
    stood_still = False
    for at, event in zip(times, batch.drop_columns("at").to_pylist(), strict=True):
        if event["action"] == IncidentAction.SEEN:
            stood_still = Explanation.NOT_REFRESHED in event["explanations"]
        lead = f"  {at:%Y-%m-%d %H:%M}Z  {event['action'].lower():<14}"
        yield from page.paragraph(_what(event, stood_still), lead)
    if context["changed_below"]:
        yield from ["", *page.paragraph(listing(context["changed_below"], _MOST_NAMES), "  changed below  ")]
    if context["state"] != IncidentState.RESOLVED:
        yield from ["", f"When it is dealt with: pipewhy incidents resolve {number}"]
    yield from page.limits(metadata.limitations)


def _what(event: Mapping[str, Any], stood_still: bool) -> str:
    if event["snapshot"] is None:
        return event["note"] or ""
    if event["action"] == IncidentAction.RESTORED:
        resumed = "it is refreshed again, though what it missed may still be missing"
        return f"scan {event['snapshot']}: {resumed if stood_still else 'the data is back as it was'}"
    words = ", ".join(filter(None, [event["role"], *event["explanations"]]))
    return f"scan {event['snapshot']}: {words.lower().replace('_', ' ')}"


def verify_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    checked = metadata.context
    if checked["faults"]:
        yield page.styled(f"The store is damaged: {counted(checked['faults'], 'problem')}.", "bold red")
    elif not checked["files"]:
        yield "The store is empty, so there is nothing to check."
    else:
        yield page.styled("The store is sound.", "bold")
        yield from page.paragraph(
            f"Checked the catalog, {counted(checked['files'], 'file')}, "
            f"{counted(checked['snapshots'], 'scan')} and all references"
            f"{', and replayed the incident registry' if checked['registries'] else ''}."
        )
    for row in batch.to_pylist():
        yield ""
        yield page.styled(row["file"], "bold")
        for lead, column in (("problem", "problem"), ("affects", "affects"), ("to do", "remedy")):
            yield from page.paragraph(row[column], f"  {lead:<9}", "yellow")
    yield from page.limits(metadata.limitations)


def coverage_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    for perimeter, group in groupby(batch.to_pylist(), lambda row: row["perimeter"]):
        rows = list(group)
        gaps = [row for row in rows if row["gap"]]
        yield page.styled(f"Perimeter {perimeter}" if perimeter else "All that was scanned", "bold")
        for row in rows[: len(rows) - len(gaps)]:
            # Rounded down, so that 100% means all.
            share = "" if row["ratio"] is None else f" ({100 * row['covered'] // row['total']}%)"
            text = f"{row['covered']:,} of {row['total']:,}{share} {row['detail']}"
            yield from page.paragraph(text, f"  {row['granularity'].lower():<14}")
        for row in gaps[:_MOST_GAPS]:
            style = "yellow" if row["state"] == GapState.OPEN else ""
            yield from page.phrases(_gap(row), f"  {row['state'].lower() + ' gap':<14}", style)
        if len(gaps) > _MOST_GAPS:
            yield f"  and {counted(len(gaps) - _MOST_GAPS, 'more gap')}; --format csv lists them all"
    yield from page.limits(read_metadata(batch.schema).limitations)


def _gap(row: Mapping[str, Any]) -> list[str]:
    where = " -> ".join(filter(None, (row["source"], row["subject"])))
    risk = [f"Due {row['due_at']:%Y-%m-%d}: {row['accepted_risk']}"] if row["due_at"] else []
    return [where, row["gap"] if row["state"] == GapState.CLOSED else row["detail"], *risk]
