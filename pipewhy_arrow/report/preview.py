"""What the written forms of ``preview`` say. Nothing here is escaped yet."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.report.findings_entry import Entry, Note, Row, cut, edit_excerpt
from pipewhy_arrow.report.findings_outline import Outline, without_note
from pipewhy_arrow.schema.codes import Explanation, Role
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.text import counted, listing

_MOST_ENTRIES: Final = 20
_MOST_SUMS: Final = 3
_MOST_NAMES: Final = 8
_MOST_REASONS: Final = 5
_ALARMS: Final = ("FAILS", "CHANGED", "DELETED")


def preview_outline(batch: pa.RecordBatch) -> Outline:
    """Every model whose data would change is an entry: those that fail, then from the edits down."""
    metadata = read_metadata(batch.schema)
    about = metadata.context["preview"]
    rows = [
        row | about["datasets"][row["dataset"]]
        for row in batch.to_pylist()
        if row["dataset"] in about["datasets"]
    ]

    def having(*effects: str) -> list[Row]:
        return [row for row in rows if row["effect"] in effects]

    alarms = sorted(having(*_ALARMS), key=lambda row: row["effect"] != "FAILS")
    renamed = {row["renamed_to"] for row in rows}
    groups = {
        f"and {len(alarms[_MOST_ENTRIES:]):,} more": [row["short_name"] for row in alarms[_MOST_ENTRIES:]],
        "would be skipped": [row["short_name"] for row in having("SKIPPED")],
        "new models": [
            f"{row['short_name']} ({counted(row['rows_after'], 'row')})"
            for row in having("NEW")
            if row["short_name"] not in renamed
        ],
        "new columns": [
            f"{row['short_name']}.{name}" for row in having("WIDENED") for name in row["columns_added"]
        ],
        "edited, same data": [row["short_name"] for row in having("SAME")],
        "exposures below": about["exposures"],
        "not from the edit": list(map(_other_input, having("OTHER_INPUT"))),
    }
    around = [Note(title, listing(names, _MOST_NAMES)) for title, names in groups.items() if names]
    around += [
        Note("unknown", f"{row['short_name']}: {row['detail']}") for row in having("UNKNOWN")[:_MOST_REASONS]
    ]
    entries = [_entry(row) for row in alarms[:_MOST_ENTRIES]]
    return Outline(_headline(rows, metadata.context), entries, around, None, metadata.limitations)


def shorter_preview(answer: Outline) -> Iterator[Outline]:
    """Ever shorter forms of it. The sums that move and the columns that go are the answer, and stay."""
    for title in ("other sums", "first rows", "pattern", "columns"):
        yield (answer := without_note(answer, title))


def _headline(rows: Sequence[Row], context: Mapping[str, Any]) -> str:
    def count(effect: str) -> int:
        return sum(row["effect"] == effect for row in rows)

    against = f"against scan {context['before_snapshot']}"
    verbs = {"CHANGED": "would change", "FAILS": "would fail", "DELETED": "would go"}
    found = [f"{counted(count(effect), 'model')} {verb}" for effect, verb in verbs.items() if count(effect)]
    unknown = [f"{counted(count('UNKNOWN'), 'model')} could not be previewed"] if count("UNKNOWN") else []
    if found:
        return f"{', '.join(found + unknown)}, {against}"
    if unknown or context["outcome"] != "CLEAR":
        return f"No change was found {against}, but {unknown[0] if unknown else 'see the limits'}"
    if any(row["edited"] for row in rows):
        return f"No existing data would change, {against}"
    return f"No model was edited since scan {context['before_snapshot']}"


def _entry(row: Row) -> Entry:
    possible = row["role"] == Role.POSSIBLE_ENTRY_POINT
    if row["effect"] == "FAILS":
        facts = [f"would fail: {cut(row['detail'])}"]
    elif row["effect"] == "DELETED":
        facts = [f"renamed to {row['renamed_to']}, {row['detail']}" if row["renamed_to"] else "deleted"]
        facts.append(counted(row["rows_before"], "row"))
    else:
        facts = [_cause(row), row["renamed_to"] and f"renamed to {row['renamed_to']}", _rows(row)]
    return Entry(row["short_name"], possible, list(filter(None, facts)), list(_notes(row)))


def _cause(row: Row) -> str:
    if Explanation.RENDERING_CHANGED in row["explanations"]:
        return "its SQL rendered differently, with no edit"
    if Explanation.LOGIC_CHANGED in row["explanations"]:
        return "edited"
    return "its file was edited" if Explanation.SOURCE_CHANGED in row["explanations"] else "downstream"


def _rows(row: Row) -> str:
    before, after = row["rows_before"], row["rows_after"]
    if row["rows_added"] is None:
        return f"{before:,} -> {counted(after, 'row')}"
    words = {"modified": "changed", "removed": "lost", "added": "gained"}
    parts = [f"{row[f'rows_{kind}']:,} {word}" for kind, word in words.items() if row[f"rows_{kind}"]]
    return f"{counted(before, 'row')}: {', '.join(parts)}" if parts else ""


def _other_input(row: Row) -> str:
    if row["rows_before"] is None:
        return f"{row['short_name']} (not in the scan)"
    return f"{row['short_name']} ({_rows(row) or 'other columns'})"


def _notes(row: Row) -> Iterator[Note]:
    reshaped = {*row["columns_added"], *row["columns_removed"], *row["columns_retyped"]}
    reshaped.update(row["columns_renamed"], row["columns_renamed"].values())
    if row["rows_modified"] and not (row["rows_added"] or row["rows_removed"]):
        summed = {each["column"] for each in row["sums"][:_MOST_SUMS]}
        if set(names := [name for name in row["changed_columns"] if name not in reshaped]) - summed:
            yield Note("columns", listing(names, _MOST_NAMES))
    for each in row["sums"][:_MOST_SUMS]:
        yield Note("sum", f"{each['column']} {_move(Decimal(each['before']), Decimal(each['after']))}")
    if more := row["sums"][_MOST_SUMS:]:
        yield Note("other sums", listing([each["column"] for each in more], _MOST_NAMES))
    retyped = [f"{name} ({old} -> {new})" for name, (old, new) in row["columns_retyped"].items()]
    for title, names in (
        ("columns gone", row["columns_removed"]),
        ("new columns", row["columns_added"]),
        ("columns renamed", [f"{old} -> {new}" for old, new in row["columns_renamed"].items()]),
        ("other types", retyped),
    ):
        if names:
            yield Note(title, listing(names, _MOST_NAMES))
    if row["pattern"]:
        yield Note("pattern", cut(row["pattern"]))
    if row["samples"]:
        yield Note("first rows", lines=[cut(sample) for sample in row["samples"]])
    if row["logic_diff"] and row["effect"] != "DELETED":
        yield Note("edit", lines=edit_excerpt(row["logic_diff"]), language="diff")
    if row["remark"]:
        yield Note("note", row["remark"])
    if row["owner"]:
        yield Note("owner", row["owner"])


def _move(before: Decimal, after: Decimal) -> str:
    """
    >>> _move(Decimal("1200.50"), Decimal("1500.5"))
    '1,200.50 -> 1,500.5 (+300.00, +25%)'
    """
    change = after - before
    percent = 100 * change / abs(before) if before else Decimal(0)
    share = f", {percent:+,.{0 if abs(percent) >= 10 else 2}f}%" if abs(percent) >= 0.005 else ""
    return f"{before:,f} -> {after:,f} ({change:+,f}{share})"
