"""An explained number for the terminal: how it moved, each cause with its effect, and the proof."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.diff.cell_text import texts
from pipewhy_arrow.diff.row_diff import Rows, edits_between
from pipewhy_arrow.diff.samples import edit_lines, row_lines
from pipewhy_arrow.diff.table import CHANGES
from pipewhy_arrow.report.findings_entry import Row, edit_excerpt
from pipewhy_arrow.report.text import Page
from pipewhy_arrow.schema.codes import CauseKind
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.text import counted, figure, listing

_MOST_CAUSES: Final = 8
_SHOWN_ROWS: Final = 10
_WIDEST_NAME: Final = 28


def causes_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    context, rows = metadata.context, batch.to_pylist()
    yield page.styled(headline(context), "bold")
    unusual = [row for row in rows if not row["routine"] and row["effect"] != 0]
    if unusual and rows[0]["routine"]:
        yield from page.paragraph(_apart_from_routine(unusual), "Not routine: ", "bold")
    first = [*unusual, *(row for row in rows if row not in unusual)][:_MOST_CAUSES]
    shown, rest = [row for row in rows if row in first], [row for row in rows if row not in first]
    amounts = [amount_of(row) for row in shown]
    if rest and context["moved"]:
        amounts.append(figure(sum(row["effect"] for row in rest), signed=True))
    wide = max(map(len, [*amounts, "first rows"]))
    names = min(max((len(row["short_name"]) for row in shown), default=0), _WIDEST_NAME)
    yield from [""] * bool(rows)
    for row, amount in zip(shown, amounts, strict=False):
        lead = f"  {amount:>{wide}}   {row['short_name']:<{names}}   "
        yield from page.phrases(facts_of(row, context), lead, "" if row["routine"] else "bold")
    if rest:
        yield f"  {amounts[-1] if context['moved'] else '':>{wide}}   and {counted(len(rest), 'more cause')}"
    if main := next(iter(unusual or rows), None):
        yield from [""] * bool(len(main["path"]) > 1 or main["samples"] or main["logic_diff"])
        if len(main["path"]) > 1:
            yield from page.paragraph(" -> ".join(main["path"]), f"  {'path':<{wide}}   ")
        if main["samples"]:
            yield from page.verbatim(main["samples"], f"  {'first rows':<{wide}}   ")
        if main["logic_diff"]:
            yield from page.verbatim(edit_excerpt(main["logic_diff"]), f"  {'edit':<{wide}}   ")
        if proof := proof_of(main, context):
            yield ""
            yield from page.paragraph(proof, "Checked: ", "bold")
    if context["moved"] and context["latest_value"] != context["after_value"]:
        now = f"{worded(context['latest_value'])} in scan {context['latest_snapshot']}"
        yield from page.paragraph(f"It has moved since, and is {now}.")
    yield from page.limits(metadata.limitations)


def _apart_from_routine(unusual: Sequence[Row]) -> str:
    """Causes are listed by size, so a day's growth may stand above the one that matters."""
    names = listing(list(dict.fromkeys(row["short_name"] for row in unusual)), 3)
    return f"{figure(sum(row['effect'] for row in unusual), signed=True)} of that, from {names}."


def headline(context: Mapping[str, Any]) -> str:
    node, old, new = context["node"], context["before_value"], context["after_value"]
    if context["measure_given"]:
        node = f"{context['measure']} of {node}"
    elif context["measure"] == "count(*)":
        node = f"The row count of {node}"
    first, last = context["before_snapshot"], context["after_snapshot"]
    if not context["moved"]:
        typical = context["neighbours_value"]
        against = "" if typical is None else f", against about {figure(typical)} for its neighbours"
        return f"{node} is {worded(new)} in scan {last}{against}" + ". It has not moved" * (first is not None)
    span = f"in scan {last}" if first == last - 1 else f"between scan {first} and scan {last}"
    change = figure((new or 0) - (old or 0), signed=True)
    ends = f"{worded(old, new)} to {worded(new, old)}"
    nominal = context["nominal_time"]
    day = f"the run for {nominal[:10]}" if nominal else f"on {context['after_time'][:10]}"
    return f"{node} went from {ends} ({change}) {span}, {day}"


def worded(value: float | None, other: float | None = None) -> str:
    """With enough digits to tell it from the ``other``."""
    if value is None:
        return "nothing"
    return (
        figure(value) if other is None or other == value or figure(other) != figure(value) else f"{value:,}"
    )


def amount_of(row: Row) -> str:
    if row["effect"] is not None:
        return figure(row["effect"], signed=True)
    return "" if row["rows"] is None else counted(row["rows"], "row")


def facts_of(row: Row, context: Mapping[str, Any]) -> list[str]:
    counts = [f"{counted(row[f'rows_{kind}'], 'row')} {kind}" for kind in CHANGES if row[f"rows_{kind}"]]
    text = ": ".join(filter(None, [", ".join(counts), row["pattern"]]))
    if row["kind"] == CauseKind.UNATTRIBUTED:
        text = "; ".join(filter(None, [text, f"not traced further, because {row['detail']}"]))
    facts = [(text or row["detail"] or "") + " (routine)" * row["routine"]]
    if context["moved"] and context["before_snapshot"] != context["after_snapshot"] - 1:
        facts.append(f"in scan {row['snapshot']}")
    if row["incident_id"] is not None:
        facts.append(f"incident {row['incident_id']}")
    return facts


def proof_of(row: Row, context: Mapping[str, Any]) -> str | None:
    if not row["verified"]:
        return None
    count = row["rows"]
    those = "that row" if count == 1 else f"those {count:,} rows" if count else "that change"
    if not context["moved"]:
        return f"with only {those} in {row['short_name']}, it is the same."
    if row["value_without"] is None:
        return None
    undone = "left out" if count and count == row["rows_added"] else "put back"
    what = "its old SQL" if row["kind"] == CauseKind.LOGIC else f"{those} {undone}"
    then = f" in scan {row['snapshot']}" * (context["before_snapshot"] != context["after_snapshot"] - 1)
    return f"with {what}, it is {worded(row['value_without'])}{then}."


def cause_rows_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    yield page.styled(headline(metadata.context), "bold")
    # A --limit is the reader's own choice of how many rows to see.
    limited = any(limitation.code == LimitationCode.ROWS_LIMITED for limitation in metadata.limitations)
    most, left_out = batch.num_rows if limited else _SHOWN_ROWS, 0
    for number, table in enumerate(metadata.context["causes"]):
        own = batch.filter(pc.equal(batch["cause"], number))
        if own.num_rows:
            title = f"{table['short_name']}: {counted(own.num_rows, 'row')}"
            yield from ["", page.styled(title + " (routine)" * own["routine"][0].as_py(), "bold")]
            yield from page.verbatim(list(_row_lines(own.slice(0, most), table)), "  ")
            left_out += max(own.num_rows - most, 0)
    if not batch.num_rows:
        yield "No source rows are behind that. Leave out --rows to see what is."
    if left_out:
        yield from ("", f"  and {left_out:,} more. For all of them, whole: --output rows.parquet")
    yield from page.limits(metadata.limitations)


def _row_lines(batch: pa.RecordBatch, table: Mapping[str, Sequence[str]]) -> Iterator[str]:
    for change in (*CHANGES, ""):
        own = batch.filter(pc.equal(batch["change"].fill_null(""), change))
        if not own.num_rows:
            continue
        old, new = (_rows(own[side], table["columns"]) for side in ("old", "new"))
        if change == "modified":
            edits = edits_between(old, new, [name for name in new.columns if name in old.columns])
            yield from (f"modified  {line}" for line in edit_lines(edits, table["key"], own.num_rows, texts))
        else:
            rows = old if change == "removed" else new
            yield from map(str.lstrip, row_lines(f"{change:<8}", rows, table["key"], texts))


def _rows(structs: pa.Array, names: Sequence[str]) -> Rows:
    known = [] if structs.null_count else structs.type.names
    return Rows({name: structs.field(name) for name in names if name in known}, len(structs))
