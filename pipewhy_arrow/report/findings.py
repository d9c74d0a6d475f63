"""Findings for the terminal and as a pull request comment: the answer first, then what is around it."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

import pyarrow as pa

from pipewhy_arrow.report.findings_entry import Note
from pipewhy_arrow.report.findings_outline import Outline, outline, shorter
from pipewhy_arrow.report.preview import preview_outline, shorter_preview
from pipewhy_arrow.report.text import Page, for_markdown, for_terminal, one_of_each
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.text import counted

_MOST_LINES: Final = 22
_LEAD: Final = "  {:<20}  "


def _is_preview(batch: pa.RecordBatch) -> bool:
    return "preview" in read_metadata(batch.schema).context


def _outline(batch: pa.RecordBatch) -> Outline:
    return (preview_outline if _is_preview(batch) else outline)(batch)


def findings_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    whole = answer = _outline(batch)
    # Measured at the full width, so that a narrow terminal is told as much as any other.
    for form in (shorter_preview if _is_preview(batch) else shorter)(whole):
        if len(list(_lines(answer, whole, Page()))) <= _MOST_LINES:
            break
        answer = form
    return _lines(answer, whole, page)


def _lines(answer: Outline, whole: Outline, page: Page) -> Iterator[str]:
    # An answer with no entry point is a few lines, and needs no gaps.
    gap = [""] if answer.entries else []
    yield from [page.styled(answer.headline, "bold"), *gap]
    for entry in answer.entries:
        style = "bold yellow" if entry.possible else "bold red"
        yield from page.phrases(entry.facts, _LEAD.format(entry.name), style)
        for note in entry.notes:
            yield from _note(note, "  ", page)
    for note in answer.around:
        yield from _note(note, "", page)
    yield from gap
    if answer.command:
        yield from page.verbatim([answer.command], "Next: ", "bold")
    yield from page.limits(answer.limitations)[1:]
    counts = {
        "note": _note_count(whole) - _note_count(answer),
        "limit": len(whole.limitations) - len(answer.limitations),
    }
    if left_out := " and ".join(counted(count, noun) for noun, count in counts.items() if count):
        yield from page.paragraph(f"{left_out}. Add --format json to see everything.", "Left out: ", "bold")


def _note_count(answer: Outline) -> int:
    return len(answer.around) + sum(len(entry.notes) for entry in answer.entries)


def _note(note: Note, indent: str, page: Page) -> list[str]:
    lead = _LEAD.format(indent + note.label)
    return page.verbatim(note.lines, lead) if note.lines else page.paragraph(note.text, lead)


def findings_markdown(batch: pa.RecordBatch) -> Iterator[str]:
    """The lines of a comment that says what the terminal's answer says."""
    answer = _outline(batch)
    yield f"### {for_markdown(answer.headline)}"
    for entry in answer.entries:
        yield from ["", " · ".join([f"**{for_markdown(entry.name)}**", *map(for_markdown, entry.facts)])]
        yield from _items(entry.notes)
    if answer.entries and answer.around:
        yield from ["", "Also:"]
    yield from _items(answer.around)
    if answer.command:
        yield from ["", "Next:", "", *_fenced([answer.command], "sh")]
    if answer.limitations:
        yield from ["", "Limits: " + " ".join(map(for_markdown, one_of_each(answer.limitations)))]


def _items(notes: Sequence[Note]) -> Iterator[str]:
    if notes:
        yield ""
    for note in notes:
        yield f"- {for_markdown(note.label)}: {for_markdown(note.text)}".rstrip()
        if note.lines:
            yield from (f"  {line}" for line in _fenced(note.lines, note.language))


def _fenced(lines: Sequence[str], language: str) -> list[str]:
    """A fence longer than any run of backticks inside it, which nothing there can close."""
    lines = [for_terminal(line) for line in lines]
    longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return [fence + language, *lines, fence]
