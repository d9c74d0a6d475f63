"""``pipewhy why``: where the changes between two snapshots entered."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.findings.classifier import Classifier
from pipewhy_arrow.findings.table import Findings, findings
from pipewhy_arrow.history.edge_checks import unmatched_rows
from pipewhy_arrow.history.episodes import rank, register
from pipewhy_arrow.history.evidence import StoredEvidence
from pipewhy_arrow.history.incidents import NO_WINDOW
from pipewhy_arrow.history.pair import ScanPair, load_pair
from pipewhy_arrow.history.scans import Selector
from pipewhy_arrow.incidents.log import IncidentLog
from pipewhy_arrow.incidents.recording import record_incidents
from pipewhy_arrow.lineage.evidence import evidence_batch
from pipewhy_arrow.lineage.impact import impact
from pipewhy_arrow.lineage.ranking import EarliestResult
from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.findings import context_table, limitations_table
from pipewhy_arrow.schema.text import listing
from pipewhy_arrow.store.store import Store

_FAIL_ON: Final = ("entry-point", "open")
_RANGE: Final = Limitation(
    LimitationCode.NOT_RECORDED, "No incident is recorded, because the scans are not consecutive."
)


def why(
    root: Path,
    node: str | None = None,
    before: Selector | None = None,
    after: Selector | None = None,
    record: bool = True,
    fail_on: str = "entry-point",
    against: Sequence[Path] = (),
) -> Answer:
    """Compare, judge each change, record incidents, and keep the tables behind the answer for the views.

    ``against`` changes the findings alone: incidents and the other tables stay about our own graph.
    """
    if fail_on not in _FAIL_ON:
        raise InvalidInputError(f"fail_on cannot be {fail_on!r}.", f"It can be {' or '.join(_FAIL_ON)}.")
    config, store = load_config(root), Store(root)
    pair = load_pair(store, before, after, config)
    others = None
    if against:
        from pipewhy_arrow.bundles.crossing.against import OtherTeams

        others = OtherTeams(root, against, pair)
    with store.read() as reader:
        log, parsed = reader.incident_log(), reader.parse_cache()
    parsed_before = len(parsed)
    evidence = StoredEvidence(pair, config, log, parsed)
    states = evidence.states(pair)
    focus = None if node is None else states.directory.one(node)
    judged = Classifier(states).judge()
    found = findings(states, judged, focus)
    ranking = rank(pair.divergence, pair.after, config.incidents.clock_domain)
    tables = _tables(pair, found, ranking)

    unrecorded = _why_unrecorded(pair, config) if record else []
    with store.staging() as staging, store.write(staging) as writer:
        if record and pair.consecutive and not unrecorded:
            update = register(writer, ranking, config.incidents)
            log = record_incidents(
                writer.incident_log(), states, judged, update.registry_id, update.episode_ids
            )
            writer.keep_incident_log(log)
            tables += update.tables
        answer = _answer(pair, found, log, fail_on, [*evidence.notes(), *unrecorded])
        if others:
            answer = Answer(others.continued(answer.batch), answer.exit_code)
        metadata = [read_metadata(table.schema) for table in [answer.batch, *tables]]
        tables += [answer.batch, context_table(metadata), limitations_table(metadata)]
        writer.add_result(pair.before.number if pair.before else None, pair.after.number, tables)
        if len(parsed) > parsed_before:
            writer.keep_parse_cache(parsed)
    return answer


def _why_unrecorded(pair: ScanPair, config: Config) -> list[Limitation]:
    if pair.before and not pair.consecutive:
        return [_RANGE]
    return [NO_WINDOW] if config.incidents.recurrence_window is None else []


def _answer(
    pair: ScanPair, found: Findings, log: IncidentLog, fail_on: str, notes: list[Limitation]
) -> Answer:
    first = pair.before.number + 1 if pair.before else pair.after.number
    incident_ids, new = log.of_scans(first, pair.after.number)
    context: dict[str, Any] = {
        "before_snapshot": pair.before and pair.before.number,
        "after_snapshot": pair.after.number,
        "consecutive": pair.consecutive,
        "new_incidents": new if pair.consecutive else [],
        "latest": pair.latest,
    }
    outcome = found.outcome
    shown = {incident_ids.get(id_) for id_ in found.scope.entry_ids.tolist()}
    hidden = {number for id_, number in incident_ids.items() if id_ in found.scope.judged} - shown
    if hidden and not pair.consecutive:
        numbers = listing(sorted(map(str, hidden)))
        message = f"Only the two ends are compared. Scans between them recorded incident {numbers}."
        notes = [Limitation(LimitationCode.INCIDENTS_IN_RANGE, message), *notes]
    if fail_on == "open":
        context["open_incidents"] = [id_ for id_, incident in log.incidents.items() if incident.unresolved]
        outcome = Outcome.FOUND if context["open_incidents"] else outcome
    return Answer(found.batch(incident_ids, context | {"outcome": outcome.name}, *notes), outcome)


def _tables(pair: ScanPair, found: Findings, ranking: EarliestResult) -> list[pa.RecordBatch]:
    index, divergence = pair.index, pair.divergence
    return [
        divergence.comparison.batch,
        divergence.batch,
        divergence.checks_batch,
        divergence.support,
        evidence_batch([check.evidence for check in divergence.checks if check.evidence]),
        unmatched_rows(pair.checked),
        ranking.batch,
        *([ranking.windows.batch] if ranking.windows else []),
        impact(index, found.scope.entry_ids.astype(np.uint64), divergence).batch,
        index.graph.batch,
        index.csr_offsets,
        index.csr_edges,
    ]
