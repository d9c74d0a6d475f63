"""A scan for the terminal: one line, and what could not be read."""

from collections.abc import Iterator
from typing import Final

import pyarrow as pa

from pipewhy_arrow.report.prose import Page
from pipewhy_arrow.schema.listing import counted, listing
from pipewhy_arrow.schema.metadata import read_metadata

# These hold scan after scan, or repeat the errors. The other formats carry them.
_UNSAID: Final = ("FINGERPRINTS_PROBABILISTIC", "CAPTURE_INCOMPLETE", "CAPTURE_FAILURES", "KEY_UNCHECKED")
_MOST_LINES: Final = 10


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
    notes = [limitation.message for limitation in metadata.limitations if limitation.code not in _UNSAID]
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
        yield f"{context['changed']:,} changed. Next: pipewhy why"
    else:
        yield f"No change was seen{' in what was read' * bool(context['unread'] or context['unselected'])}."
