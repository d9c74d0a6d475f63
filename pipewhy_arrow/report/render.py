"""Write a result as its kind deserves: some read better as prose than as a table."""

from io import BytesIO
from pkgutil import resolve_name
from typing import BinaryIO, Final

import pyarrow as pa

from pipewhy_arrow.report.formats import write
from pipewhy_arrow.report.text import Page
from pipewhy_arrow.schema.metadata import read_metadata

# By name, so that a command loads only what its own result needs.
_PROSE: Final = {
    "baseline": "baseline:baseline_lines",
    "coverage_report": "commands:coverage_lines",
    "causes": "explain:causes_lines",
    "cause_rows": "explain:cause_rows_lines",
    "checked_edges": "lists:check_lines",
    "checked_models": "lists:models_lines",
    "exposure": "lists:impact_lines",
    "gc": "lists:gc_lines",
    "incidents": "lists:incidents_lines",
    "snapshot_space": "lists:snapshots_lines",
    "trace": "lists:trace_lines",
    "diff": "diff:diff_lines",
    "findings": "findings:findings_lines",
    "incident_events": "commands:incident_lines",
    "exchanged_files": "commands:package_lines",
    "scan": "commands:scan_lines",
    "init": "commands:init_lines",
    "verify": "commands:verify_lines",
}


def render(batch: pa.RecordBatch, format: str, out: BinaryIO, *, width: int | None, colour: bool) -> None:
    kind = read_metadata(batch.schema).kind
    if format == "table" and kind in _PROSE:
        lines = resolve_name(f"{__package__}.{_PROSE[kind]}")(batch, Page(width, colour))
    elif format == "markdown" and kind == "findings":
        lines = resolve_name(f"{__package__}.findings:findings_markdown")(batch)
    else:
        write(batch, format, out, width=width, colour=colour)
        return
    out.write("".join(f"{line}\n" for line in lines).encode())


def reads_as_prose(batch: pa.RecordBatch) -> bool:
    return read_metadata(batch.schema).kind in _PROSE


def as_text(batch: pa.RecordBatch, width: int | None = None) -> str:
    """What the command line prints, for ``print`` and for a notebook."""
    out = BytesIO()
    render(batch, "table", out, width=width, colour=False)
    return out.getvalue().decode().removesuffix("\n")
