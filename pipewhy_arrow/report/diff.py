"""A diff for the terminal: the counts, what the rows share, and the first few of each kind."""

from collections.abc import Iterator, Mapping
from typing import Any, Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.diff.cell_text import texts
from pipewhy_arrow.diff.row_diff import Rows, edits_between
from pipewhy_arrow.diff.samples import edit_lines, row_lines
from pipewhy_arrow.diff.table import CHANGES
from pipewhy_arrow.report.text import Page
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.text import counted, listing

_SHOWN: Final = 10
_STYLES: Final = {"modified": "yellow", "removed": "red", "added": "green"}
_OVER_TIME: Final = {change: f"{change:<8}" for change in CHANGES}
_ACROSS: Final = {"modified": "modified   ", "removed": "only theirs", "added": "only ours  "}


def diff_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    context = metadata.context
    yield page.styled(f"{_subject(context['before'], context['after'])}: {_verdict(context)}", "bold")
    words = _ACROSS if "team" in context["before"] else _OVER_TIME
    for label, text in _facts(context):
        yield from page.paragraph(text, f"  {label:<16}")

    # A --limit is the reader's own choice of how many rows to see.
    limited = any(limitation.code == LimitationCode.ROWS_LIMITED for limitation in metadata.limitations)
    most = batch.num_rows if limited else _SHOWN
    start, left_out = 0, 0
    for change in CHANGES:
        count = pc.sum(pc.equal(batch["change"], change)).as_py() or 0
        lines = _lines(change, batch.slice(start, min(count, most)), context["key"], words[change])
        if lines:
            yield ""
            yield from (page.styled(f"  {line}", _STYLES[change]) for line in lines)
        start, left_out = start + count, left_out + max(count - most, 0)
    if left_out:
        yield from ("", f"  and {left_out:,} more. For all of them, whole: --output rows.parquet")
    yield from page.limits(metadata.limitations)


def _subject(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    old, new, first, last = before["short_name"], after["short_name"], before["snapshot"], after["snapshot"]
    if "team" in before:
        return f"{new} in scan {last} against {old} of {before['team']} in their scan {first}"
    if first is None:
        return f"{new} in scan {last}"
    if first == last:
        return f"{old} against {new} in scan {last}"
    return (
        f"{old} from scan {first} to scan {last}"
        if old == new
        else f"{old} in scan {first} against {new} in scan {last}"
    )


def _verdict(context: Mapping[str, Any]) -> str:
    if context["differs"] is None:
        return "cannot be compared"
    if not context["differs"]:
        return f"no difference in {counted(context['unchanged'], 'row')}"
    words = _ACROSS if "team" in context["before"] else _OVER_TIME
    counts = [f"{context[change]:,} {words[change].strip()}" for change in CHANGES if context[change]]
    if context["unchanged"] is None:
        return ", ".join(["they differ", *counts])
    if not counts and any(context[f"columns_{how}"] for how in ("added", "removed", "renamed", "retyped")):
        shared = " the shared columns of" if context["columns_added"] or context["columns_removed"] else ""
        return f"the schema differs; no other difference in{shared} {counted(context['unchanged'], 'row')}"
    return ", ".join([*counts, f"{context['unchanged']:,} unchanged"])


def _facts(context: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    if not context["differs"]:
        return
    retyped = [f"{name} ({old} -> {new})" for name, (old, new) in context["columns_retyped"].items()]
    modified = [f"{name} ({count:,})" for name, count in (context["modified_columns"] or {}).items()]
    old, new = context["before"]["row_count"], context["after"]["row_count"]
    facts = {
        "rows": f"{new:,} ours, {old:,} theirs" if "team" in context["before"] else f"{old:,} -> {new:,}",
        "key": ", ".join(context["key"]),
        "columns added": listing(context["columns_added"]),
        "columns removed": listing(context["columns_removed"]),
        "case changed": listing([f"{a} -> {b}" for a, b in context["columns_renamed"].items()]),
        "types changed": listing(retyped),
        "modified in": listing(modified),
        "pattern": context["pattern"],
    }
    yield from ((label, text) for label, text in facts.items() if text)


def _lines(change: str, rows: pa.RecordBatch, key: list[str], word: str) -> list[str]:
    if not rows.num_rows:
        return []
    old, new = _rows(rows["old"]), _rows(rows["new"])
    if change == "modified" and old.columns:
        edits = edits_between(old, new, [name for name in new.columns if name in old.columns])
        return [f"modified  {line}" for line in edit_lines(edits, key, rows.num_rows, texts)]
    known = next((each for each in (new, old, _rows(rows["key"])) if each.columns), None)
    return row_lines(word, known, key, texts) if known else []


def _rows(structs: pa.Array) -> Rows:
    if structs.null_count:
        return Rows({}, len(structs))
    return Rows({field.name: structs.field(i) for i, field in enumerate(structs.type)}, len(structs))
