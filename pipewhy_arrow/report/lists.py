"""The everyday lists for the terminal: their main columns, in plain text. Other formats have them whole."""

from collections.abc import Iterator, Mapping
from typing import Final

import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.report.table import table_lines
from pipewhy_arrow.report.text import Page
from pipewhy_arrow.schema.codes import ReplayStatus
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.text import counted

_UNITS: Final = ("kB", "MB", "GB", "TB")


def incidents_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    columns = {
        "incident": batch["incident_id"],
        **_chosen(batch, "team", "dataset", "state", "role", "explanations"),
        "times_seen": batch["occurrence_count"],
        "opened": batch["opened_at"],
    }
    yield from _list(batch, page, columns, "There are no incidents.")


def snapshots_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    names = "label", "started_at", "datasets", "unread", "rows", "bytes", "added_bytes"
    columns = {"scan": batch["snapshot"], **_chosen(batch, *names)}
    yield from _list(batch, page, columns, "There are no scans. `pipewhy scan` takes one.")


def trace_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    """A line for each edge, so that its method and its assertion stand beside it."""
    edges = batch.take(pc.list_parent_indices(batch["via"]))
    via, method, confidence, perimeter, assertion = (
        batch[name].flatten() for name in ("via", "method", "confidence", "perimeter", "assertion_ids")
    )
    columns = {
        **_nodes(edges),
        "via": via,
        "method": method,
        "confidence": confidence,
        "perimeter": _unless(perimeter, "UNDECLARED"),
        "assertion": assertion.cast(pa.int64()),
        "caveat": batch["caveats"].flatten(),
    }
    context = read_metadata(batch.schema).context
    side = "downstream" if context["direction"] == "forward" else "upstream"
    hint = " For what it is made from, add --up." * (side == "downstream")
    yield from _list(batch, page, columns, f"Nothing was found {side} of {context['node']}.{hint}")


def impact_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    columns = _nodes(batch) | _chosen(batch, "status", "reason", "effect")
    nodes = ", ".join(read_metadata(batch.schema).context["nodes"])
    yield from _list(batch, page, columns, f"Nothing was found downstream of {nodes}.")


def check_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    columns = _chosen(batch, "source", "target", "relation", "status", "reason", "rows_failed", "detail")
    yield from _list(batch, page, columns, "Nothing was checked.")


def models_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    """One line for all that were reproduced and have nothing more to say, and a paragraph for each other."""
    metadata = read_metadata(batch.schema)
    statuses = metadata.context["statuses"]
    others = [
        f"{count:,} {status.lower().replace('_', ' ')}"
        for status, count in statuses.items()
        if status != ReplayStatus.REPRODUCED
    ]
    head = f"{statuses.get(ReplayStatus.REPRODUCED, 0):,} of {counted(len(batch), 'model')} reproduced"
    yield page.styled(f"{', '.join([head, *others])}, in scan {metadata.context['snapshot']}", "bold")
    for row in batch.to_pylist():
        if row["detail"]:
            missing, extra = row["rows_missing"], row["rows_extra"]
            # A row with one wrong cell is both missing and extra.
            counts = (
                [f"{counted(missing, 'row')} {'differs' if missing == 1 else 'differ'}"]
                if missing and missing == extra
                else [
                    f"{counted(n, 'row')} {kind}" for n, kind in ((missing, "missing"), (extra, "extra")) if n
                ]
            )
            status = row["status"].lower().replace("_", " ")
            said = f"{row['dataset']}  {status}: {'; '.join([row['detail'], *counts])}"
            first, *rest = page.paragraph(said, "      ")
            yield from [first[4:], *rest]
            if row["samples"]:
                yield from page.verbatim(row["samples"], "      ")
    for limitation in metadata.limitations:
        yield from page.paragraph(limitation.message, "")


def gc_lines(batch: pa.RecordBatch, page: Page) -> Iterator[str]:
    metadata = read_metadata(batch.schema)
    dry = any(each.code == LimitationCode.DRY_RUN for each in metadata.limitations)
    freed = size(metadata.context["bytes_freed"])
    yield page.styled(f"{'Would free' if dry else 'Freed'} {freed}.", "bold")
    for row in batch.to_pylist():
        first, last = row["first_snapshot"], row["last_snapshot"]
        if first is not None:
            span = f"scan {first}" if first == last else f"scans {first} to {last}"
            text = f"{span}: {', '.join(row['reasons'])}" if row["reasons"] else span
        else:
            facts = [
                row["count"] and f"{row['count']:,}",
                row["bytes_freed"] and f"({size(row['bytes_freed'])})",
            ]
            text = " ".join(filter(None, facts))
        if text:
            step = row["step"].replace("snapshot", "scan")
            yield from page.paragraph(text, f"  {step:<28}  ")
    yield from page.limits(metadata.limitations)


def size(count: int) -> str:
    """
    >>> size(0), size(999), size(27_148), size(999_990), size(5 * 10**15)
    ('0 bytes', '999 bytes', '27.1 kB', '1.0 MB', '5,000.0 TB')
    """
    if count < 1000:
        return f"{count} bytes"
    scaled = [(round(count / 1000**power, 1), unit) for power, unit in enumerate(_UNITS, 1)]
    number, unit = next((each for each in scaled if each[0] < 1000), scaled[-1])
    return f"{number:,.1f} {unit}"


def _list(batch: pa.RecordBatch, page: Page, columns: Mapping[str, pa.Array], empty: str) -> Iterator[str]:
    """A column with no value in any row is left out."""
    limitations = read_metadata(batch.schema).limitations
    shown = {name: _plain(column) for name, column in columns.items() if column.null_count < len(column)}
    if shown:
        yield from table_lines(pa.record_batch(shown), page.width, page.colour, null="")
    elif not any(each.code == LimitationCode.ROWS_LIMITED for each in limitations):
        yield page.styled(empty, "bold")
    yield from page.limits(limitations)


def _chosen(batch: pa.RecordBatch, *names: str) -> dict[str, pa.Array]:
    return {name: batch[name] for name in names}


def _nodes(batch: pa.RecordBatch) -> dict[str, pa.Array]:
    name = pc.coalesce(pc.binary_join_element_wise(batch["dataset"], batch["column"], "."), batch["dataset"])
    return {"node": name, "kind": _unless(batch["kind"], "DATASET", "COLUMN"), "depth": batch["depth"]}


def _unless(column: pa.Array, *usual: str) -> pa.Array:
    return pc.if_else(pc.is_in(column, pa.array(usual)), None, column)


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_list(column.type):
        return pc.binary_join(column, ", ")
    if pa.types.is_timestamp(column.type):
        # Without its zone, so that no time zone database is needed.
        seconds = column.cast(pa.timestamp("s"), safe=False).cast(pa.string())
        return pc.binary_join_element_wise(pc.replace_substring(seconds, " ", "T"), "Z", "")
    return column
