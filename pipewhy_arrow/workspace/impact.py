"""``pipewhy impact``: what lies below some nodes, and what a past or a proposed change means for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.history.ledger import OpenLedger, edit_ledger, read_ledger
from pipewhy_arrow.history.pair import load_pair
from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.ledger.assurance.impact_statement import Change, Reach, effects, issue_statement
from pipewhy_arrow.ledger.collections import rolled_up
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.governance.in_force import perimeter_status
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.influence import current_columns, influence
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.ledger.qualifications import coverage, perimeter_limits, stopped_below
from pipewhy_arrow.lineage.candidates import DivergenceResult
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.lineage.impact import impact as impact_of
from pipewhy_arrow.lineage.index import LineageIndex
from pipewhy_arrow.lineage.reachable import depths
from pipewhy_arrow.schema.arguments import require_text
from pipewhy_arrow.schema.codes import ImpactFlags, Reason, Status
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.ledger_codes import ChangeType
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.records import DOCUMENTS
from pipewhy_arrow.schema.tables.workspace import EXPOSURE
from pipewhy_arrow.schema.text import code_names, listing


@dataclass(frozen=True, eq=False)
class _Below:
    snapshot: Snapshot
    graph: LineageGraph
    seeds: Ids
    depth: Positions
    columns: dict[str, Any]
    context: dict[str, Any]
    limitations: list[Limitation]


def impact(
    root: Path,
    starts: Sequence[str],
    drop: bool = False,
    rename: str | None = None,
    retype: str | None = None,
) -> Answer:
    if not starts:
        raise InvalidInputError("Impact needs a node to start from.", "Name a dataset or a column.")
    change = _change(drop, rename, retype)
    if change is None:
        below = _below(read_ledger(root), starts)
        return Answer(EXPOSURE.batch(below.columns, below.context, below.limitations))
    if len(starts) > 1:
        raise InvalidInputError("A proposed change is to one column or table.", "Run the command for each.")
    with edit_ledger(root) as opened:
        return _proposed(opened, _below(opened, starts), change)


def _change(drop: bool, rename: str | None, retype: str | None) -> Change | None:
    changes = [Change(ChangeType.DROP)] if drop else []
    for type_, what, to in ((ChangeType.RENAME, "name", rename), (ChangeType.RETYPE, "type", retype)):
        if to is not None:
            require_text(f"The new {what}", to)
            changes.append(Change(type_, to))
    if len(changes) > 1:
        raise InvalidInputError(
            "More than one change is proposed.", "Give one of --drop, --rename, --retype."
        )
    return changes[0] if changes else None


def _below(opened: OpenLedger[Any], starts: Sequence[str]) -> _Below:
    ledger: Ledger = opened.ledger
    divergence: DivergenceResult | None = None
    if opened.scanned.entry.number:
        pair = load_pair(opened.store, config=opened.config)
        ledger, snapshot, asserted = pair.ledger, pair.after, pair.index
        divergence = pair.divergence if pair.before else None
    else:
        snapshot, asserted = opened.snapshot(), LineageIndex(project(ledger, opened.namespace))
    nodes = Nodes(ledger)
    directory = Directory(nodes, snapshot)
    seeds = canonical_ids(ledger).take([directory.one(start) for start in starts])
    graph, rolled = rolled_up(ledger, asserted.graph, seeds.astype(np.int64))
    index = LineageIndex(graph) if rolled else asserted
    index = influence(index, nodes, snapshot) if nodes.is_column(seeds).any() else index
    result = impact_of(index, seeds, divergence)

    depth = depths(index, seeds)
    ids = nodes.by_name(result.columns["artifact_id"], depth)
    rows = np.searchsorted(result.columns["artifact_id"], ids)
    flags = result.columns["flags"].take(rows)
    columns = {
        "dataset": nodes.dataset_names(ids),
        "column": nodes.column_names(ids),
        "kind": nodes.kind_names(ids),
        "depth": depth.take(ids),
        "status": code_names(Status, result.columns["status"].take(rows)),
        "reason": code_names(Reason, result.columns["reason"].take(rows)),
        "observed_change": flags & ImpactFlags.OBSERVED_DOWNSTREAM_CHANGE.value > 0,
        "effect": pa.nulls(len(ids), TEXT),
        "artifact_id": ids,
    }
    context = {"nodes": nodes.full_names(seeds).to_pylist(), **result.metadata.context}
    limitations = [*result.limitations, *rolled, *stopped_below(ledger, depth >= 0)]
    return _Below(snapshot, asserted.graph, seeds, depth, columns, context, limitations)


def _proposed(opened: OpenLedger[Draft], below: _Below, change: Change) -> Answer:
    draft, column, ids = opened.ledger, int(below.seeds[0]), below.columns["artifact_id"]
    nodes = Nodes(draft)
    _check(nodes, below.snapshot, column, change)
    consumers = np.unique(np.where(nodes.is_column(ids), nodes.parent_ids.take(ids), ids))
    datasets = below.snapshot.datasets
    unresolved = np.setdiff1d(
        consumers, datasets["artifact_id"].filter(datasets["columns_resolved"]).to_numpy()
    )
    if not nodes.is_column([column])[0]:
        # Whatever reads a table loses it, whichever columns it takes.
        unresolved = unresolved[:0]
    reach = Reach(below.graph, column, below.depth, consumers, unresolved)

    measured, qualified = coverage(draft)
    limitations = [
        *below.limitations,
        qualified,
        *perimeter_limits(perimeter_status(draft)[below.depth >= 0]),
    ]
    if len(unresolved):
        names = listing(nodes.names(unresolved).to_pylist())
        message = f"The column lineage of {names} is unresolved, so all of each is counted."
        limitations.append(Limitation(LimitationCode.COLUMNS_UNRESOLVED, message))
    report_id = None
    if measured:
        report_id = int(np.argmax(draft.column(DOCUMENTS, "name_id") == draft.text_id(measured["report"])))
    document = issue_statement(draft, change, reach, opened.scanned.entry.number, report_id, opened.now_ns)
    context = below.context | {
        "change": {"type": change.type.value, "to": change.to},
        "coverage_report": measured,
        "document": document.name,
        "digest": document.digest,
    }
    return Answer(
        EXPOSURE.batch(below.columns | {"effect": effects(change, reach, ids)}, context, limitations)
    )


def _check(nodes: Nodes, snapshot: Snapshot, column: int, change: Change) -> None:
    if not nodes.is_column([column])[0] and change.type is not ChangeType.DROP:
        hint = "Name one as DATASET.COLUMN. Only --drop takes a table."
        raise InvalidInputError(f"{nodes.name(column)} is not a column.", hint)
    if change.type is ChangeType.RENAME:
        dataset = nodes.parent_ids[column]
        siblings = np.flatnonzero(current_columns(nodes, snapshot) & (nodes.parent_ids == dataset))
        if change.to in nodes.names(siblings).to_pylist():
            raise InvalidInputError(
                f"{nodes.name(int(dataset))} already has a column named {change.to!r}.",
                "Choose another name.",
            )
