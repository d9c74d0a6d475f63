"""Take values out of what leaves the workspace: cells, SQL literals, labels, and text that may quote them.

Free text is never searched for values. It is dropped, or built again from codes and names. A table, a
column of ``findings`` or a limitation that is not listed here counts as holding values, so a new one is
withheld until someone lists it.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.bundles.editing import (
    WITHHELD,
    Tables,
    column,
    replaced,
    reworded,
    with_columns,
    with_items,
)
from pipewhy_arrow.findings.wording import detail_from_codes, step_from_codes
from pipewhy_arrow.kernels.ids import Mask, Positions
from pipewhy_arrow.ledger.exchange.extract import Extract, without
from pipewhy_arrow.logic.shape import diff_shape, sql_shape
from pipewhy_arrow.schema.codes import Coverage, NodeKind, Role, Status, Unbuilt
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.findings import FINDINGS
from pipewhy_arrow.schema.upgrade import REQUIRED_TABLES

NO_VALUES: Final = Limitation(
    LimitationCode.NO_VALUES,
    "Values are left out: sample rows, patterns, partition values, SQL literals, scan labels, "
    "and the text of errors and incident notes.",
)

_KNOWN_TABLES: Final = frozenset(REQUIRED_TABLES["bundle"])
"""Those whose values this module finds. Any other loses its rows."""
_NAMES_AND_COUNTS: Final = frozenset(
    """dataset short_name status reason columns changed_columns changed_inputs key key_origin owner team
    rows_added rows_removed rows_modified rows_before rows_after incident_id first_seen_snapshot
    artifact_id""".split()  # noqa: SIM905
)
"""The columns of ``findings`` that stay, beside those that hold codes."""
_QUOTING_NOTHING: Final = frozenset(
    """
    AMBIGUOUS_NAME APPEND_UNVERIFIED BETWEEN_SCANS CAPTURE_INCOMPLETE CAUSE_NOT_SHOWN CHECKS_CUT CHECKS_FAIL
    CHECK_IS_LOCAL COLUMN_GONE DUPLICATES_UNTESTED EDGES_UNVERIFIED EPISODE_LATE EPISODE_TIME_UNKNOWN
    EPISODE_WINDOW_AMBIGUOUS EVIDENCE_DECLARED EVIDENCE_INCOMPLETE EVIDENCE_REPORTED EVIDENCE_TIME_UNKNOWN
    EVIDENCE_UNAVAILABLE EXPECTED_UNVERIFIED EXPOSURE_ONLY FINGERPRINTS_PROBABILISTIC HISTORY_REMOVED
    INCIDENTS_IN_RANGE KEY_MISSING KEY_NOT_UNIQUE KEY_REPEATED KEY_UNCHECKED LINEAGE_DECLARED MASKING
    MIXED_TYPES MODEL_FAILED MODEL_SKIPPED NOT_COMPARABLE NOT_OBSERVED NOT_READ NOT_RECORDED NOT_SCANNED
    NOT_SELECTED OBSERVATIONS_COUNTED OLDER_BASELINE ONE_SNAPSHOT OPEN_PARTITIONS_UNVERIFIED
    ORDER_OF_OBSERVATION ORDER_TIED ORDER_UNKNOWN POSSIBLE_RENAME PROFILE_CHANGED RECORDED_BY_WHY
    ROWS_DROPPED ROWS_NOT_COUNTED ROWS_NOT_KEPT ROWS_UNKNOWN ROW_SECURITY RULE_UNAVAILABLE RULE_UNSUPPORTED
    EARLIER_SCANS SCANS_NOT_EXAMINED
    SCANS_OVERLAP SETTINGS_CHANGED SNAPSHOTS_REMOVED STARTS_CUT TOMBSTONED UNUSED_SECTION
    """.split()  # noqa: SIM905
)
"""The limitations whose messages have only names and counts."""
_SUMMARIES: Final[dict[str, str]] = {
    LimitationCode.CAPTURE_FAILURES: "A scan failed to read or list something.",
    LimitationCode.COLUMNS_UNRESOLVED: "Some lineage is known by table, but not by column.",
    LimitationCode.EVENTS_REJECTED: "Some lineage events were rejected.",
    LimitationCode.GRAPH_INCOMPLETE: "The lineage may lack edges.",
    LimitationCode.LINES_SKIPPED: "Some lines of a file were skipped.",
    LimitationCode.SQL_INPUTS_HIDDEN: "Some SQL calls a function whose inputs are unknown.",
    LimitationCode.SQL_UNPARSED: "Some SQL could not be parsed, so lineage from it is missing.",
}
_LEFT_OUT: Final = "the details are left out, as they may quote values"
_UNREAD: Final = "it could not be read; the error is left out, as it may quote values"
_UNCOMPARED: Final = (Status.UNKNOWN.name, Status.INCOMPARABLE.name)
_REFERENCE: Final = re.compile(r"[A-Za-z][\w.+-]*:(?!:)[\w./@#:+-]*")
"""Names some code, as ``git:4f2a`` or a URL with no query does."""


def without_values(tables: Tables, no_values: Mask, owners: Positions) -> Tables:
    """Without the values of the artifacts in ``no_values``. Both arrays are by artifact ID.

    A partition is named by its number among the workspace's, which later exports keep.
    """
    nodes, seen, events = tables["nodes"], tables["observations"], tables["incident_events"]
    is_partition = np.asarray(pc.equal(nodes["kind"], NodeKind.PARTITION.name.lower()))
    numbers = _numbered(np.cumsum(is_partition))
    ids = column(seen, "artifact_id")
    changed = {
        "findings": _findings(tables["findings"], nodes, no_values, owners, numbers),
        "nodes": with_columns(nodes, name=replaced(nodes["name"], is_partition & no_values, numbers)),
        "observations": with_columns(
            seen,
            partition=replaced(seen["partition"], no_values.take(ids), numbers.take(ids)),
            error=replaced(seen["error"], no_values.take(ids), _UNREAD),
        ),
        "incident_events": with_columns(
            events, note=without(events["note"], no_values.take(column(events, "artifact_id")))
        ),
        **{name: _other_rows(tables[name], no_values) for name in tables.keys() - _KNOWN_TABLES},
    }
    return {name: reworded(batch, _no_failures, _unquoted) for name, batch in (tables | changed).items()}


def without_literals(findings: pa.RecordBatch, nodes: pa.RecordBatch, no_literals: Mask) -> pa.RecordBatch:
    """With only the shape of each edit to the SQL of these artifacts."""
    diffs = findings["logic_diff"]
    gone = no_literals.take(column(findings, "artifact_id")) & np.asarray(diffs.is_valid())
    if not gone.any():
        return findings
    return with_columns(
        findings, logic_diff=_rewritten(diffs, gone, partial(diff_shape, names=_names(nodes)))
    )


def without_labels(scans: pa.RecordBatch) -> pa.RecordBatch:
    return with_columns(scans, label=pa.nulls(len(scans), TEXT))


def lineage_without_values(rows: Extract, no_values: Mask) -> Extract:
    """The same for a lineage export. A partition is named by its ID."""
    nodes, assertions = rows.nodes, rows.assertions
    ids, names = column(nodes, "artifact_id"), _names(nodes)
    unnamed = np.asarray(pc.equal(nodes["kind"], NodeKind.PARTITION.name)) & no_values.take(ids)
    nodes = with_columns(nodes, name=replaced(nodes["name"], unnamed, _numbered(ids)))
    gone = no_values.take(column(assertions, "source_id")) | no_values.take(column(assertions, "target_id"))

    def shape(text: str) -> str:
        return text if _REFERENCE.fullmatch(text) else sql_shape(text, names)

    texts = {name: _rewritten(assertions[name], gone, shape) for name in ("logic", "partitions")}
    for name in ("parameters", "settings"):
        lists = assertions[name]
        items = gone.take(pc.list_parent_indices(lists).to_numpy())
        texts[name] = with_items(lists, _rewritten(lists.flatten(), items, _name_only))
    return replace(rows, nodes=nodes, assertions=with_columns(assertions, **texts))


def renamed_parts(
    findings: pa.RecordBatch,
    name: str,
    nodes: pa.RecordBatch,
    kind: NodeKind,
    owners: Positions,
    gone: Mask,
    stand_ins: pa.Array,
) -> pa.ListArray:
    """A column that lists parts by name, with each part's stand-in in the rows that are ``gone``."""
    lists = findings[name]
    rows, items = pc.list_parent_indices(lists).to_numpy(), lists.flatten()
    parts = np.flatnonzero(np.asarray(pc.equal(nodes["kind"], kind.name.lower())))
    known = _qualified(owners.take(parts), nodes["name"].take(parts))
    found = pc.index_in(_qualified(owners.take(column(findings, "artifact_id").take(rows)), items), known)
    others = stand_ins.take(parts).take(found).fill_null(WITHHELD)
    return with_items(lists, replaced(items, gone.take(rows), others))


def _qualified(owners: Positions, names: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(pa.array(owners).cast(TEXT), names, " ")


def _findings(
    findings: pa.RecordBatch, nodes: pa.RecordBatch, no_values: Mask, owners: Positions, numbers: pa.Array
) -> pa.RecordBatch:
    gone = no_values.take(column(findings, "artifact_id"))
    columns = {
        each.name: without(findings[each.name], gone)
        if each.nullable
        else replaced(findings[each.name], gone, each.default if each.has_default else [])
        for each in FINDINGS.columns
        if each.name not in _NAMES_AND_COUNTS and not each.codes
    }
    has_text = gone & np.asarray(pc.or_(findings["detail"].is_valid(), findings["next_step"].is_valid()))
    rows, at = findings.filter(has_text).to_pylist(), pa.array(np.cumsum(has_text) - 1, mask=~has_text)
    for name, rebuild in (("detail", _detail), ("next_step", _next_step)):
        columns[name] = pc.coalesce(pa.array(map(rebuild, rows), TEXT).take(at), columns[name])
    columns |= {
        "partitions": renamed_parts(findings, "partitions", nodes, NodeKind.PARTITION, owners, gone, numbers),
        # Its literals go by a rule of their own, in `without_literals`.
        "logic_diff": findings["logic_diff"],
    }
    return without_effects(with_columns(findings, **columns), bool(no_values.any()))


def without_effects(findings: pa.RecordBatch, gone: bool) -> pa.RecordBatch:
    """An effect quotes the names and values of other datasets than its row's, so all go together."""
    blank = {
        c.name: c.fill(len(findings)) for c in FINDINGS.columns if c.name in ("effects", "explain_command")
    }
    return with_columns(findings, **blank) if gone else findings


def _detail(row: dict[str, Any]) -> str | None:
    if (detail := row["detail"]) is None:
        return None
    unbuilt = [kind.phrase for kind in Unbuilt if detail.endswith(kind.phrase)]
    if row["first_seen_snapshot"] is None and detail in unbuilt:
        return unbuilt[0]
    if row["first_seen_snapshot"] is None and row["status"] in _UNCOMPARED:
        return "; ".join([_UNREAD, *unbuilt])
    inputs = [name.rpartition(".")[2] for name in row["changed_inputs"]]
    shown = detail_from_codes(row["explanations"], inputs, removed=row["status"] == Status.REMOVED.name)
    return "; ".join([shown or _LEFT_OUT, *unbuilt])


def _next_step(row: dict[str, Any]) -> str | None:
    return step_from_codes(row["explanations"]) if row["role"] == Role.POSSIBLE_ENTRY_POINT else None


def _numbered(numbers: Any) -> pa.Array:
    return pc.binary_join_element_wise("partition", pa.array(numbers).cast(TEXT), " ")


def _names(nodes: pa.RecordBatch) -> set[str]:
    """The name of each column, and each part of a dataset's, in lower case."""
    names = nodes["name"].filter(pc.not_equal(pc.utf8_upper(nodes["kind"]), NodeKind.PARTITION.name))
    distinct = pc.utf8_lower(names).drop_null().unique()
    return {*distinct.to_pylist(), *pc.split_pattern(distinct, ".").flatten().to_pylist()}


def _rewritten(texts: pa.Array, rows: Mask, rewrite: Callable[[str], str]) -> pa.Array:
    """Each distinct text of these rows is rewritten once."""
    distinct = texts.filter(rows).drop_null().unique()
    new = pa.array(map(rewrite, distinct.to_pylist()), TEXT)
    return replaced(texts, rows, new.take(pc.index_in(texts, distinct)))


def _name_only(setting: str) -> str:
    name, equals, _ = setting.partition("=")
    return f"{name}=?" if equals else "?"


def _other_rows(batch: pa.RecordBatch, no_values: Mask) -> pa.RecordBatch:
    if "artifact_id" not in batch.schema.names:
        return batch.filter(np.zeros(len(batch), np.bool_))
    return batch.filter(~no_values.take(column(batch, "artifact_id")))


def _no_failures(context: dict[str, Any]) -> dict[str, Any]:
    """What kept a scan or a graph from being complete may quote a path or some SQL."""
    inner = {key: _no_failures(item) if isinstance(item, dict) else item for key, item in context.items()}
    failed = inner.get("failures") and inner.get("coverage") != Coverage.UNKNOWN.name
    return inner | {"failures": [f"{_LEFT_OUT}."]} if failed else inner


def _unquoted(limitation: Limitation) -> Limitation:
    code = limitation.code
    if code in _QUOTING_NOTHING:
        return limitation
    return Limitation(code, _SUMMARIES.get(code, f"{code}: {_LEFT_OUT}."))
