"""The answer of ``explain`` or of ``preview`` as one HTML file, with no script."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.report.explain import amount_of, facts_of, headline, proof_of, worded
from pipewhy_arrow.report.findings_entry import Entry, Note, Row, edit_excerpt
from pipewhy_arrow.report.findings_outline import Outline
from pipewhy_arrow.report.html.charts import Point
from pipewhy_arrow.report.html.document import document
from pipewhy_arrow.report.preview import preview_outline
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.explain import CAUSES
from pipewhy_arrow.schema.text import counted, figure

_MOST_CAUSES: Final = 12


def result_page(batch: pa.RecordBatch) -> str:
    """Nothing is withheld: it shows what the command's other formats do."""
    metadata, rows = read_metadata(batch.schema), batch.to_pylist()
    context, explained = metadata.context, metadata.kind == CAUSES.kind
    if explained:
        more = rows[_MOST_CAUSES:]
        around = [Note("not listed", counted(len(more), "smaller cause"))] if more else []
        entries = [_cause(row, context) for row in rows[:_MOST_CAUSES]]
        answer = Outline(headline(context), entries, around, None, metadata.limitations)
    else:
        answer = preview_outline(batch)
    return document(
        "result.html.j2",
        (),
        command="explain" if explained else "preview",
        answer=answer,
        where=explained and context["where"],
        points=_points(context) if explained else [],
        steps=_waterfall(rows, context) if explained and context["moved"] else [],
        edits=[row for row in rows if row["logic_diff"]],
    )


def _cause(row: Row, context: Mapping[str, Any]) -> Entry:
    notes = [Note("path", " -> ".join(row["path"]))] if len(row["path"]) > 1 else []
    if row["samples"]:
        notes.append(Note("first rows", lines=row["samples"]))
    if row["logic_diff"]:
        notes.append(Note("edit", lines=edit_excerpt(row["logic_diff"]), language="diff"))
    if proof := proof_of(row, context):
        notes.append(Note("checked", proof))
    facts = [fact for fact in (amount_of(row), *facts_of(row, context)) if fact]
    return Entry(row["short_name"], not row["verified"], facts, notes)


def _points(context: Mapping[str, Any]) -> list[Point]:
    known = {
        each["snapshot"]: each["value"] for each in context.get("history", ()) if each["value"] is not None
    }
    if len(known) < 2:
        return []
    least, span = min(known.values()), max(known.values()) - min(known.values()) or 1
    moved_in = context["moved"] and context["after_snapshot"]
    return [Point(n, worded(value), (value - least) / span, n == moved_in) for n, value in known.items()]


def _waterfall(rows: Sequence[Row], context: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The number before, each cause, and the number after. ``left`` and ``width`` are percentages."""
    effects = [(row["short_name"] + " (routine)" * row["routine"], row["effect"]) for row in rows]
    if more := effects[_MOST_CAUSES:]:
        effects[_MOST_CAUSES:] = [(counted(len(more), "more cause"), sum(effect for _, effect in more))]
    start, end = context["before_value"] or 0, context["after_value"] or 0
    levels = list(accumulate((effect for _, effect in effects), initial=start))
    least, span = min(*levels, end), max(*levels, end) - min(*levels, end) or 1

    def step(name: str, text: str, one: float, other: float) -> dict[str, Any]:
        left, width = 100 * (min(one, other) - least) / span, 100 * abs(other - one) / span
        return {"name": name, "text": text, "left": left, "width": width, "falls": other < one}

    values = context["before_value"], context["after_value"]
    return [
        step(f"Scan {context['before_snapshot']}", worded(*values), start, start),
        *(
            step(name, figure(effect, signed=True), level, level + effect)
            for (name, effect), level in zip(effects, levels, strict=False)
        ),
        step(f"Scan {context['after_snapshot']}", worded(*values[::-1]), end, end),
    ]
