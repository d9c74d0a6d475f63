"""``pipewhy lineage coverage``: measure the lineage against each perimeter, and against what scans saw."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.history.edge_checks import check_edges
from pipewhy_arrow.history.ledger import OpenLedger, edit_ledger, read_ledger
from pipewhy_arrow.ledger.assurance.coverage import Gap, Measure, register
from pipewhy_arrow.ledger.exchange.documents import issue
from pipewhy_arrow.ledger.governance.declarations import Row, Subjects, in_force
from pipewhy_arrow.ledger.governance.in_force import latest_coverage, rejections, unused_subjects
from pipewhy_arrow.ledger.identity.misses import repeated_misses
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.schema.codes import DocumentKind, Explanation, Outcome, ReadState
from pipewhy_arrow.schema.contract_codes import CheckStatus
from pipewhy_arrow.schema.errors import NotFoundError
from pipewhy_arrow.schema.ledger_codes import GapKind, GapState, Granularity, World
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.ledger_governance import COVERAGE, GAPS, PERIMETERS
from pipewhy_arrow.schema.tables.lineage_commands import COVERAGE_REPORT
from pipewhy_arrow.schema.text import counted, listing

_NO_PERIMETER: Final = Limitation(
    LimitationCode.NO_PERIMETER,
    "No perimeter is declared, so these counts claim no coverage and no report is kept. "
    "Declare one with `pipewhy lineage declare perimeter NAME`.",
)
_UNEXPLAINED: Final = {Explanation.UNEXPLAINED, Explanation.NO_LINEAGE}
_DEFAULT: Final[Row] = {
    "name": None,
    "subjects": ["*"],
    "opaque": [],
    "granularity": [Granularity.DATASET, Granularity.COLUMN],
}


def coverage(root: Path, perimeter: str | None = None) -> Answer:
    """Issue a report for one perimeter, or for each. It is FOUND if a failed check is an open gap."""
    opened = read_ledger(root)
    ledger, snapshot = opened.ledger, opened.snapshot()
    perimeters = _chosen(ledger, perimeter)
    graph, subjects = project(ledger, opened.namespace, snapshot.lineage_failures), Subjects(ledger)
    measure = Measure(ledger, subjects, snapshot, graph)
    gaps = [*measure.gaps(), *_divergences(opened, snapshot, graph), *_recorded(opened)]

    rows: list[Row] = []
    if perimeters:
        measured = [(row, *_within(row, subjects, measure, gaps)) for row in perimeters]
        # Checks read rows, so the write lock is taken only now.
        with edit_ledger(root) as edit:
            for row, ratios, own in measured:
                rows += _issue(edit.ledger, row["name"], ratios, own, snapshot.number, edit.now_ns)
    else:
        ratios, own = _within(_DEFAULT, subjects, measure, gaps)
        unclaimed = [ratio | {"ratio": None} for ratio in ratios]
        rows = _shown(unclaimed, register(ledger, None, own, opened.now_ns // 1000), None)

    failed = any(row.get("gap") == GapKind.CHECK_FAILED and row["state"] == GapState.OPEN for row in rows)
    context = {"snapshot": snapshot.number, "graph": graph.context.to_json()}
    batch = COVERAGE_REPORT.from_rows(
        rows, context, [*_limits(perimeters, snapshot), *unused_subjects(ledger)]
    )
    return Answer(batch, Outcome.FOUND if failed else Outcome.CLEAR)


def _chosen(ledger: Ledger, name: str | None) -> list[Row]:
    declared = in_force(ledger, PERIMETERS)
    if name is not None and name not in declared:
        hint = f"There is {listing(list(declared))}." if declared else _NO_PERIMETER.message
        raise NotFoundError(f"No perimeter is named {name!r}.", hint)
    return list(declared.values()) if name is None else [declared[name]]


def _within(
    perimeter: Row, subjects: Subjects, measure: Measure, gaps: Sequence[Gap]
) -> tuple[list[Row], list[Gap]]:
    """What is opaque is known to be unseen, so it is neither counted nor a gap."""
    inside = subjects.select(perimeter["subjects"]) & ~subjects.select(perimeter["opaque"])
    own = [
        gap
        for gap in gaps
        if (gap.artifact_id is None or inside[gap.artifact_id])
        and (gap.kind != GapKind.NO_COLUMN_LINEAGE or Granularity.COLUMN in perimeter["granularity"])
        and (
            gap.kind != GapKind.ATTESTATION_REJECTED
            or gap.artifact_id is not None
            or gap.subject == perimeter["name"]
        )
    ]
    return [measure.ratio(Granularity(level), inside) for level in perimeter["granularity"]], own


def _issue(
    draft: Draft, name: str, ratios: Sequence[Row], gaps: Sequence[Gap], snapshot: int, at_ns: int
) -> list[Row]:
    last = latest_coverage(draft, name)
    heading = {
        "perimeter": name,
        "perimeter_document_id": _chosen(draft, name)[0]["document_id"],
        "snapshot": snapshot,
        "period_start": last and last.measured_at,
        "measured_at": at_ns // 1000,
    }
    measured, entries = [ratio | heading for ratio in ratios], register(draft, name, gaps, at_ns // 1000)
    document = issue(draft, DocumentKind.COVERAGE_REPORT, name, {COVERAGE: measured, GAPS: entries}, at_ns)
    return _shown(measured, entries, document.name)


def _shown(ratios: Sequence[Row], entries: Sequence[Row], document: str | None) -> list[Row]:
    return [
        *(row | {"detail": row["denominator"], "document": document} for row in ratios),
        *(row | {"gap": row["kind"], "document": document} for row in entries),
    ]


def _divergences(opened: OpenLedger[Ledger], snapshot: Snapshot, graph: LineageGraph) -> Iterator[Gap]:
    """What the data itself says against the lineage."""
    nodes = Nodes(opened.ledger)
    for item in check_edges(opened.store, snapshot, opened.ledger, graph):
        if (edge := item.check).status is not CheckStatus.PASS:
            failed = edge.status is CheckStatus.FAIL
            verdict = "does not hold" if failed else "failed before, and could not be checked now"
            detail = f"The {edge.relation.name.lower()} {verdict}. See `pipewhy check`."
            target, source = nodes.name(edge.target_id), nodes.name(edge.source_id)
            yield Gap(GapKind.CHECK_FAILED, target, detail, edge.target_id, source, failed)
    with opened.store.read() as reader:
        incidents = reader.incident_log().incidents.values()
    for incident in incidents:
        scans = sum(not _UNEXPLAINED.isdisjoint(event["explanations"]) for event in incident.sightings)
        if scans and incident.unresolved:
            detail = (
                f"No edge explains its change in {counted(scans, 'scan')} (incident {incident.incident_id})."
            )
            yield Gap(
                GapKind.UNEXPLAINED_CHANGE, nodes.name(incident.artifact_id), detail, incident.artifact_id
            )
    for failure in dict.fromkeys(snapshot.lineage_failures):
        yield Gap(GapKind.LINEAGE_UNREAD, failure, "The last scan could not use this lineage.")


def _recorded(opened: OpenLedger[Ledger]) -> Iterator[Gap]:
    """What people have said against the lineage, or have looked for in vain."""
    for subject, artifact_id in rejections(opened.ledger):
        yield Gap(GapKind.ATTESTATION_REJECTED, subject, "Its steward rejected the lineage.", artifact_id)
    for name, count in repeated_misses(opened.ledger, opened.namespace, opened.now_ns).items():
        yield Gap(GapKind.UNRESOLVED_LOOKUP, name, f"{count} lookups found no node of this name.")


def _limits(perimeters: Sequence[Row], snapshot: Snapshot) -> Iterator[Limitation]:
    if not perimeters:
        yield _NO_PERIMETER
    if not snapshot.number:
        yield Limitation(LimitationCode.NO_SCAN, "There is no scan to measure against. Run `pipewhy scan`.")
    if unread := len(snapshot.in_state(ReadState.ERROR)):
        yield Limitation(
            LimitationCode.NOT_READ, f"The last scan failed {counted(unread, 'read')}, so totals may be low."
        )
    for row in perimeters:
        if row["world"] == World.OPEN:
            yield Limitation(
                LimitationCode.OPEN_WORLD, f"In {row['name']}, a missing edge may just not have been seen."
            )
        if row["opaque"]:
            yield Limitation(
                LimitationCode.OPAQUE, f"Opaque in {row['name']}, and not counted: {listing(row['opaque'])}."
            )
        if row["manual_steps"]:
            yield Limitation(
                LimitationCode.MANUAL_STEPS, f"By hand in {row['name']}: {listing(row['manual_steps'])}."
            )
    yield Limitation(
        LimitationCode.RECORDED_BY_WHY, "An unexplained change is known only once `why` has recorded it."
    )
