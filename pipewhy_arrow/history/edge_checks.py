"""Check every copy and transform edge of a graph against one snapshot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.capture.copies import CopyEnds, compared_by_value, observations_for
from pipewhy_arrow.capture.snapshot import RetainedRecords, Snapshot, SnapshotMetadata
from pipewhy_arrow.capture.types import matching_columns
from pipewhy_arrow.history.text_forms import in_one_form
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import Transform
from pipewhy_arrow.ledger.projection import evidence_of, transform_of
from pipewhy_arrow.lineage.checks import EdgeCheck, TransformRule
from pipewhy_arrow.lineage.copy_check import check_named_copy
from pipewhy_arrow.lineage.graph import LineageGraph
from pipewhy_arrow.lineage.transform_check import TransformCheck, check_transform
from pipewhy_arrow.schema.codes import ReadState, Relation, Retention
from pipewhy_arrow.schema.contract_codes import CheckStatus
from pipewhy_arrow.schema.errors import DamageError
from pipewhy_arrow.schema.tables.findings import UNMATCHED_ROWS
from pipewhy_arrow.store.store import Store

_NO_LIMIT: Final = 2**63


@dataclass(frozen=True, eq=False)
class Checked:
    """An edge's check. A transform's has its ``rows``, the ends that were judged, and what it lacked."""

    check: EdgeCheck
    rows: TransformCheck | None = None
    ends: tuple[RetainedRecords | None, ...] = ()
    lacks: tuple[str, ...] = ()
    columns: CopyEnds | None = None
    """How the columns of a copy's ends compare."""


def check_edges(store: Store, snapshot: Snapshot, ledger: Ledger, graph: LineageGraph) -> list[Checked]:
    """The checks, by ascending edge ID. No source is read: a transform is checked on retained rows."""
    version, edges = graph.context.source_version, graph.columns
    checked = []
    nodes = cache(partial(Nodes, ledger))
    for row in np.flatnonzero(edges["relation"] != Relation.DERIVED.value).tolist():
        edge = {name: int(values[row]) for name, values in edges.items()}
        evidence = evidence_of(ledger, edge["evidence_id"], version)
        if edge["relation"] == Relation.COPY:
            observed = observations_for(snapshot, edge["source_id"], edge["target_id"])
            logical = compared_by_value(snapshot, edge["source_id"], edge["target_id"])
            if logical:
                ends = edge["source_id"], edge["target_id"]
                observed = in_one_form(store, snapshot, observed, ends, nodes().name)
            check, columns = check_named_copy(
                graph, observed, edge["edge_id"], evidence, nodes().name, logical
            )
            checked.append(Checked(check, columns=columns))
            continue
        transform = transform_of(ledger, edge["transform_id"])
        rule = TransformRule(edge["transform_id"], version, transform.rule)
        lacks: list[str] = []
        source, target = (
            _records(store, snapshot, edge[f"{end}_id"], transform, end, lacks) if rule.supported else None
            for end in ("source", "target")
        )
        rows = check_transform(
            graph,
            snapshot.observations,
            edge["edge_id"],
            rule=rule,
            source=source,
            target=target,
            evidence=evidence,
            # What a scan chose to retain is never too much to check.
            record_limit=_NO_LIMIT,
            word_limit=_NO_LIMIT,
        )
        checked.append(Checked(rows.check, rows, (source, target), tuple(lacks)))
    return checked


def unmatched_rows(checked: Sequence[Checked]) -> pa.RecordBatch:
    parts = [UNMATCHED_ROWS.empty()]
    for item in checked:
        if item.rows:
            kept = item.rows.columns["status"] != CheckStatus.PASS.value
            columns = {name: values[kept] for name, values in item.rows.columns.items()}
            edge_ids = np.full(np.count_nonzero(kept), item.check.edge_id, np.uint64)
            parts.append(UNMATCHED_ROWS.batch(columns | {"edge_id": edge_ids}))
    return pa.concat_batches(parts)


def _records(
    store: Store, snapshot: Snapshot, artifact_id: int, transform: Transform, end: str, lacks: list[str]
) -> RetainedRecords | None:
    """One end's rows, with the rule's two columns picked out. ``lacks`` is told why there are none."""
    kept = snapshot.records.get(artifact_id)
    if kept is None or kept.state != ReadState.COMPLETE:
        return None
    if kept.retention != Retention.ROWS:
        lacks.append(f'The {end}\'s rows were not retained; set retain = "rows" for it.')
        return None
    try:
        table = store.rows(kept.content_key or "")
    except DamageError as error:
        lacks.append(str(error))
        return None
    if table is None:
        lacks.append(f"`pipewhy gc` removed the {end}'s rows.")
        return None
    wanted = [transform.key or "", transform.amount or ""]
    if missing := [name for name in wanted if len(matching_columns(table.column_names, name)) != 1]:
        lacks.append(f"The {end} has no single column {missing[0]!r}.")
        return None
    key, amount = (matching_columns(table.column_names, name)[0] for name in wanted)
    if key == amount:
        lacks.append("The key and the amount are one column.")
        return None
    observed = snapshot.observations
    (row,) = observed.rows(np.array([artifact_id], np.uint64))
    metadata = SnapshotMetadata(observed.context, Retention.ROWS)
    return RetainedRecords(
        metadata, artifact_id, int(observed.columns["observation_id"][row]), table, fields=(key, amount)
    )
