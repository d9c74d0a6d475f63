"""The report of ``why``: what its templates are given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Final

import pyarrow as pa

from pipewhy_arrow.report.findings_entry import Note, label
from pipewhy_arrow.report.findings_outline import Outline, outline
from pipewhy_arrow.report.html import history
from pipewhy_arrow.report.html.charts import Chart
from pipewhy_arrow.report.html.document import document
from pipewhy_arrow.report.html.graph import graph
from pipewhy_arrow.report.html.rows import ChangedRows
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata

# They share one module's scope, and each uses only those before it.
_SCRIPTS: Final = ("dom", "layout", "fold", "camera", "picture", "panel", "search", "main")


def page(
    tables: Mapping[str, pa.RecordBatch],
    changes: Mapping[int, ChangedRows],
    *,
    title: str,
    written_at: datetime,
    values: bool,
    limitations: Sequence[Limitation] = (),
    charts: Mapping[int, Sequence[Chart]] | None = None,
    nominal: Mapping[int, datetime] | None = None,
) -> str:
    """``tables`` are a bundle's, and ``changes`` and ``charts`` are by row of its findings.

    ``nominal`` has the nominal times, by scan.
    Nothing is withheld here: ``values`` only says whether the caller left cell values in.
    """
    findings = tables["findings"]
    metadata, rows = read_metadata(findings.schema), findings.to_pylist()
    still_open = history.still_open(tables, metadata.context["after_snapshot"])
    unresolved = {each["artifact_id"]: each["incident_id"] for each in reversed(still_open)}
    rows = [row | {"unresolved": unresolved.get(row["artifact_id"])} for row in rows]
    answer, charts = _answer(findings), charts or {}
    # The first entry point's first chart stands beside the answer.
    leading = [each.name for each in answer.entries[:1]]
    lead_charts = [own[0] for place, own in charts.items() if own and [label(rows[place])] == leading]
    return document(
        "page.html.j2",
        _SCRIPTS,
        title=title,
        written_at=written_at,
        values=values,
        still_open=still_open,
        history=history,
        answer=answer,
        context=metadata.context,
        rows=rows,
        graph=graph(rows, tables["nodes"], tables["edges"]),
        changes=changes,
        charts=charts,
        lead_chart=next(iter(lead_charts), None),
        scans=history.scans(tables, nominal or {}),
        incidents=history.incidents(tables),
        limits=_limits(metadata.limitations, limitations),
    )


def _answer(findings: pa.RecordBatch) -> Outline:
    """That the search went on in another team belongs beside the answer, not only among the limits."""
    answer, metadata = outline(findings), read_metadata(findings.schema)
    left_out = [
        each.message for each in metadata.limitations if each.code == LimitationCode.OTHER_TEAMS_LEFT_OUT
    ]
    # The page has its own list of unresolved incidents, as they are today.
    around = [note for note in answer.around if note.label != "still open"]
    return replace(answer, around=[*(Note("other teams", text) for text in left_out), *around])


def _limits(of_findings: Sequence[Limitation], given: Sequence[Limitation]) -> list[str]:
    """Where both have a code, the caller's wording is the one shown."""
    codes = {each.code for each in given}
    kept = [each for each in of_findings if each.code not in codes]
    return list(dict.fromkeys(each.message for each in [*kept, *given]))
