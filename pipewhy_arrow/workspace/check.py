"""``pipewhy check``: whether the copies and transforms held at the last scan, or the models' own SQL."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, Final

import numpy as np

from pipewhy_arrow.capture.copies import CopyEnds
from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.findings.pair import StatePair
from pipewhy_arrow.history.edge_checks import Checked, check_edges
from pipewhy_arrow.history.evidence import StoredEvidence
from pipewhy_arrow.history.pair import load_pair
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.lineage.checks import checks_batch
from pipewhy_arrow.replay.session import ReplaySession
from pipewhy_arrow.schema.codes import NULL_ID, Outcome, ReadState, ReplayStatus
from pipewhy_arrow.schema.contract_codes import CheckStatus, RowReason
from pipewhy_arrow.schema.errors import StoreError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.findings import CHECKED_MODELS
from pipewhy_arrow.schema.tables.workspace import CHECKED_EDGES
from pipewhy_arrow.schema.text import counted, listing
from pipewhy_arrow.store.store import Store

_NO_CHECKS: Final = Limitation(
    LimitationCode.NO_CHECKS,
    'The last scan had no edge to check. Add [[edges]] with relation = "copy" or "transform", and scan.',
)
_ROW_PROBLEMS: Final = {
    RowReason.DIFFERENT: "the amounts differ",
    RowReason.KEY_UNAVAILABLE: "the key is NULL",
    RowReason.KEY_UNSUPPORTED: "the key is not an integer",
    RowReason.DUPLICATE_KEY: "the key is repeated",
    RowReason.MISSING_SOURCE: "the source lacks the key",
    RowReason.MISSING_TARGET: "the target lacks the key",
    RowReason.COUNTERPART_KEY_UNAVAILABLE: "a key that cannot be read may be the match",
    RowReason.AMOUNT_UNAVAILABLE: "an amount is NULL",
    RowReason.NONFINITE: "an amount is not finite",
    RowReason.AMOUNT_UNSUPPORTED: "the amounts are not integer cents and decimal dollars",
    RowReason.EXTRA_FIELDS: "there are other columns",
}
_SHOWN_KEYS: Final = 3

_NO_MODELS: Final = Limitation(
    LimitationCode.NO_CHECKS,
    "The last scan had no model with SQL. Name dbt's manifest or SQL files under [lineage].",
)
_DIFFERS: Final = {ReplayStatus.NOT_REPRODUCED, ReplayStatus.STALE}


def check(root: Path) -> Answer:
    store = Store(root)
    with store.read() as reader:
        history = History(reader)
    snapshot, ledger = history.snapshot(history.last.number), history.ledger
    graph = project(ledger, history.namespace, snapshot.lineage_failures)
    checked = check_edges(store, snapshot, ledger, graph)
    nodes = Nodes(ledger)
    rows = [_row(item, snapshot, nodes) for item in checked]

    statuses = {item.check.status for item in checked}
    outcome = Outcome.INCONCLUSIVE if statuses != {CheckStatus.PASS} else Outcome.CLEAR
    outcome = Outcome.FOUND if CheckStatus.FAIL in statuses else outcome
    metadata = read_metadata(checks_batch([item.check for item in checked]).schema)
    context = {"snapshot": snapshot.number, **metadata.context}
    return Answer(CHECKED_EDGES.from_rows(rows, context, metadata.limitations or [_NO_CHECKS]), outcome)


def _row(item: Checked, snapshot: Snapshot, nodes: Nodes) -> dict[str, Any]:
    edge = item.check
    judged = item.rows.columns["status"] if item.rows and all(item.ends) and item.ends else None
    return {
        "source": nodes.name(edge.source_id),
        "target": nodes.name(edge.target_id),
        "relation": edge.relation.name,
        "status": edge.status.name,
        "reason": edge.reason.value,
        "rows_failed": None if judged is None else int(np.count_nonzero(judged == CheckStatus.FAIL.value)),
        "detail": None if edge.status is CheckStatus.PASS else _detail(item, snapshot, nodes),
        "edge_id": edge.edge_id,
    }


def _detail(item: Checked, snapshot: Snapshot, nodes: Nodes) -> str:
    edge = item.check
    read = snapshot.in_state(ReadState.COMPLETE)
    if unread := [nodes.name(end) for end in (edge.source_id, edge.target_id) if end not in read]:
        return f"The scan did not read {' or '.join(unread)}."
    if item.columns:
        return _copy_detail(item.columns)
    if edge.rule and not edge.rule.supported:
        return f"The rule {edge.rule.name!r} cannot be checked."
    return " ".join(item.lacks) or _rows_detail(item)


def _copy_detail(ends: CopyEnds) -> str:
    if ends.unlike:
        return f"The columns or their types differ: {listing(sorted(ends.unlike))}."
    sentences = []
    source_rows, target_rows = ends.row_counts
    if source_rows != target_rows:
        sentences.append(f"The source has {counted(source_rows, 'row')}, and the target {target_rows:,}.")
    elif ends.changed:
        sentences.append(f"Values differ in {listing(ends.changed)}.")
    if ends.by_form:
        sentences.append(
            f"The scale, unit or zone label differs in {listing(ends.by_form)}. "
            'To compare by value, set profile = "logical" on the edge, and scan.'
        )
    if ends.by_reading:
        sentences.append(
            f"One end was read as text or floats in {listing(ends.by_reading)}. "
            "Give it an exact type: in the database, or with a text source's types."
        )
    if ends.by_text:
        sentences.append(
            f"Only the padding or the form of JSON may differ in {listing(ends.by_text)}. "
            'To tell, set retain = "rows" for both ends, and scan.'
        )
    if ends.by_zone:
        sentences.append(
            f"Only one end has a time zone in {listing(ends.by_zone)}. "
            "Give both ends one, or ignore the column."
        )
    return " ".join(sentences) or "The same values are in other rows."


def _rows_detail(item: Checked) -> str:
    """Each kind of problem, with its count and its first keys."""
    assert item.rows is not None
    found = item.rows.columns
    sentences = []
    for reason in np.unique(found["reason"][found["reason"] != RowReason.MATCH.value]).tolist():
        rows = np.flatnonzero(found["reason"] == reason)
        keys = [_key(item, row) for row in rows[:_SHOWN_KEYS].tolist()]
        more = ", ..." if len(rows) > _SHOWN_KEYS else ""
        sentences.append(f"In {counted(len(rows), 'row')} {_ROW_PROBLEMS[reason]} ({', '.join(keys)}{more}).")
    return " ".join(sentences) or "The retained rows are not the ones that were observed."


def _key(item: Checked, row: int) -> str:
    assert item.rows is not None
    indices = (int(item.rows.columns[name][row]) for name in ("source_index", "target_index"))
    end, index = next((end, index) for end, index in zip(item.ends, indices, strict=True) if index != NULL_ID)
    assert end is not None and end.fields is not None
    return f"{end.fields[0]}={end.records[end.fields[0]][index]}"


def check_models(root: Path) -> Answer:
    """Replay every model of the last scan. It runs even where replay is turned off for ``why``."""
    from pipewhy_arrow.replay.models import model_rows

    config, store = load_config(root), Store(root)
    pair = load_pair(store, config=config)
    with store.read() as reader:
        log, parsed = reader.incident_log(), reader.parse_cache()
    with ReplaySession(store, config.replay) as replay:
        evidence = StoredEvidence(
            pair, config, log, parsed, lambda *which: replay.verdict(pair, states, *which)
        )
        states: StatePair = evidence.states(pair)
        rows = model_rows(replay.replayer(pair, states), pair.after.number)
    # The outcomes only save later work, so a store that cannot be written to does without.
    with suppress(StoreError), store.edit() as writer:
        replay.outcomes.keep(writer)
    statuses = Counter(row["status"] for row in rows)
    outcome = Outcome.CLEAR if set(statuses) == {ReplayStatus.REPRODUCED} else Outcome.INCONCLUSIVE
    context = {"snapshot": pair.after.number, "statuses": statuses}
    batch = CHECKED_MODELS.from_rows(rows, context, [] if rows else [_NO_MODELS])
    return Answer(batch, Outcome.FOUND if _DIFFERS & set(statuses) else outcome)
