"""The one way into the ledger for assertions: a batch of statements, with all their elements.

A statement has ``source_id`` and ``target_id``, which are artifact IDs. Every other column is optional,
and null is unknown: those of ``ELEMENTS``, and the names as asserted (``source_namespace``,
``source_name``, ``source_column``, and the same of the target), which default to the artifacts' own.
Codes are given by name, and times as timestamps.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.ledger.edges import EDGE
from pipewhy_arrow.ledger.exchange.documents import PRODUCER
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.shared_rows import Columns, number, share, stored
from pipewhy_arrow.ledger.statement_rules import ELEMENTS, Refusals, check
from pipewhy_arrow.ledger.states import from_origin, states
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState, CaptureMethod, DependencyMode, Level, Relation
from pipewhy_arrow.schema.declare import TEXT, TIME, U64
from pipewhy_arrow.schema.ledger_codes import Confidence, Precedence, TimeGap
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, IMPORTS, TRANSFORMS, TRANSITIONS
from pipewhy_arrow.schema.tables.ledger_assertions import ACTIVITIES, CIRCUMSTANCES, DERIVATIONS, PLANS, RUNS
from pipewhy_arrow.schema.tables.records import VOCABULARY_VERSION

DEPENDENCY: Final = ("source_id", "target_id", "mode")
"""What a correction is about: it keeps out a statement that differs only in other ways."""

CORRECTED: Final = (AssertionState.SUPERSEDED, AssertionState.RETRACTED)
STANDING: Final = (AssertionState.ASSERTED, AssertionState.HELD)

_GRADES: Final = {CaptureMethod.OBSERVED: Confidence.HIGH, CaptureMethod.INFERRED: Confidence.LOW}
_UNWATCHED: Final = (CaptureMethod.PARSED, CaptureMethod.DECLARED)


@dataclass(frozen=True)
class Taken:
    """By statement: its assertion (NULL_ID if it was refused), and whether that is new."""

    assertion_ids: Ids
    added: Mask
    refusals: Refusals


def assert_statements(
    draft: Draft, statements: pa.RecordBatch, origin: str, at_ns: int, *, reinstate: bool = False
) -> Taken:
    """Add the statements that ``origin`` has not made yet. They accumulate: nothing expires.

    Statements that differ in any element but ``observed_at`` are two assertions, and those of one
    dependency are one edge. One that breaks a rule is refused, and the rest are taken. So is one that
    was disposed of and, unless ``reinstate``, one that a person has corrected for this origin.
    Whether a producer is registered is for the caller to check. No Python runs per statement.
    """
    count = statements.num_rows
    given = {
        name: values.cast(ELEMENTS[name].type) if name in ELEMENTS else values
        for name, values in zip(statements.schema.names, statements.columns, strict=True)
        if values.null_count < count or name in ("source_id", "target_id")
    }
    refusals = check(draft, given, count)
    now, nobody = states(draft), pa.scalar(NULL_ID, U64)
    dependency = {name: given[name].fill_null(nobody).to_numpy() for name in ("source_id", "target_id")}
    dependency["mode"] = _numbers(given, "mode", DependencyMode.DIRECT)
    buried = among(draft, now == AssertionState.TOMBSTONED.value, dependency)
    refusals.add(buried, "tombstone", "This dependency was disposed of, and that is final.")
    rows = np.flatnonzero(~refusals.refused)
    ids, added = np.full(count, NULL_ID, np.uint64), np.zeros(count, np.bool_)
    if not len(rows):
        return Taken(ids, added, refusals)

    given = _completed(given if len(rows) == count else _take(given, rows), len(rows))
    stated = edge_columns(draft, given) | _described(draft, given, len(rows))
    near = draft.candidates(ASSERTIONS, stated)
    # A correction is always new, since it carries the link to what it replaces.
    known = near[
        from_origin(draft, origin, near) & np.isin(now.take(near), STANDING) & ("supersedes_id" not in given)
    ]
    equal = _first_equal(draft, known, given, stated)
    is_new = equal >= len(known)
    if not reinstate:
        corrected = np.isin(now, CORRECTED, kind="sort")
        if corrected.any():
            corrected[corrected] = from_origin(draft, origin, np.flatnonzero(corrected))
            # An origin may state again what it took back itself.
            agents = draft.table(TRANSITIONS)["agent_id"].fill_null(nobody).to_numpy()
            corrected[draft.column(TRANSITIONS, "assertion_id")[agents == draft.text_id(origin)]] = False
        barred = is_new & among(draft, corrected, dependency).take(rows)
        reason = "A person has corrected this. To state it again, use `pipewhy lineage assert SOURCE TARGET`."
        refusals.add(rows[barred], "correction", reason)
        is_new &= ~barred
    new = np.flatnonzero(is_new & (equal == len(known) + np.arange(len(rows))))
    by_place = np.concatenate([known.astype(np.uint64), np.full(len(rows), NULL_ID, np.uint64)])
    fresh = {name: values.take(new) for name, values in stated.items()}
    by_place[len(known) + new] = _append(draft, _take(given, new), fresh, origin, at_ns)
    ids[rows], added[rows.take(new)] = by_place.take(equal), True
    return Taken(ids, added, refusals)


def append_statements(draft: Draft, given: Columns, origin: str, at_ns: int) -> Ids:
    """Add every one of these statements, which the caller knows to be valid and new."""
    count = len(given["source_id"])
    given = _completed(given, count)
    return _append(draft, given, edge_columns(draft, given) | _described(draft, given, count), origin, at_ns)


def edge_columns(draft: Draft, given: Columns) -> dict[str, Any]:
    """What identifies each statement's edge, and its mode, as the ledger stores them."""
    count = len(given["source_id"])
    transform_ids = np.full(count, NULL_ID, np.uint64)
    if "rule" in given:
        named = np.flatnonzero(given["rule"].is_valid().to_numpy(zero_copy_only=False))
        parts = {name: given[name].take(named) for name in ("rule", "key", "amount") if name in given}
        transform_ids[named] = share(draft, TRANSFORMS, parts, len(named))
    return {
        "source_id": given["source_id"].to_numpy(),
        "target_id": given["target_id"].to_numpy(),
        "relation": _numbers(given, "relation", Relation.DERIVED),
        "transform_id": transform_ids,
        "mode": _numbers(given, "mode", DependencyMode.DIRECT),
    }


def among(draft: Draft, assertions: Mask, stated: Mapping[str, Any]) -> Mask:
    """Which statements equal one of these assertions, in all the columns of ``stated``."""
    rows, count = np.flatnonzero(assertions), len(stated["source_id"])
    if not len(rows):
        return np.zeros(count, np.bool_)
    columns = {name: _after(draft, rows, name, values) for name, values in stated.items()}
    # A rename or a stitch does not make it another dependency.
    canonical = np.append(canonical_ids(draft), np.uint64(NULL_ID))
    for end in ("source_id", "target_id"):
        columns[end] = pa.array(canonical.take(np.minimum(np.asarray(columns[end]), len(canonical) - 1)))
    numbers, first = number(list(columns.values()), len(rows) + count)
    return np.asarray(first.take(numbers[len(rows) :]) < len(rows))


def _first_equal(draft: Draft, known: Positions, given: Columns, stated: Mapping[str, Any]) -> Positions:
    """The first equal of each statement, among the ``known`` assertions followed by the statements."""
    imports = draft.read(IMPORTS, draft.column(ASSERTIONS, "import_id").take(known))
    keys = [_after(draft, known, name, values) for name, values in stated.items()]
    keys += [pa.concat_arrays([imports[name], given[name]]) for name in ("producer", "method")]
    numbers, first = number(keys, len(keys[0]))
    return first.take(numbers[len(known) :])


def _completed(given: Columns, count: int) -> dict[str, pa.Array]:
    """Add what follows from the statements themselves."""
    columns = dict(given)

    def stated(name: str) -> pa.Array:
        return columns[name] if name in columns else pa.nulls(count, ELEMENTS[name].type)

    columns["producer"] = stated("producer").fill_null(PRODUCER)
    columns["method"] = stated("method").fill_null(CaptureMethod.MANUAL.name)
    methods = _numbers(columns, "method", CaptureMethod.MANUAL)
    is_ours = pc.equal(columns["producer"], PRODUCER)
    columns["producer_schema"] = pc.coalesce(
        stated("producer_schema"), pc.if_else(is_ours, SCHEMA_VERSION, None)
    )
    grader = pc.if_else(stated("confidence").is_valid(), columns["producer"], PRODUCER)
    columns["graded_by"] = pc.coalesce(stated("graded_by"), grader)
    grades = pa.array([_GRADES.get(method, Confidence.MEDIUM).value for method in CaptureMethod])
    columns["confidence"] = pc.coalesce(stated("confidence"), grades.take(methods))
    unseen = pc.and_(stated("observed_at").is_null(), pc.invert(is_ours))
    gaps = pc.if_else(np.isin(methods, _UNWATCHED), TimeGap.NO_RUN_OBSERVED.value, TimeGap.NOT_REPORTED.value)
    gap_in_report = pc.if_else(unseen, TimeGap.NOT_REPORTED.value, pa.scalar(None, TEXT))
    columns["time_gap"] = pc.if_else(stated("event_at").is_null(), gaps, gap_in_report)
    columns["observed_at"] = stated("observed_at")
    columns["open_ended"] = stated("valid_to").is_null()
    columns["vocabulary_version"] = pa.repeat(VOCABULARY_VERSION, count)
    return columns


def _described(draft: Draft, given: Columns, count: int) -> dict[str, Ids]:
    parts = {
        spec.columns[0].name: pa.array(share(draft, spec, given, count)) for spec in (ACTIVITIES, RUNS, PLANS)
    }
    return {
        "derivation_id": share(draft, DERIVATIONS, given, count),
        "circumstance_id": share(draft, CIRCUMSTANCES, {**given, **parts}, count),
    }


def _append(draft: Draft, given: Columns, stated: Mapping[str, Any], origin: str, at_ns: int) -> Ids:
    count, total = len(stated["source_id"]), draft.table(ASSERTIONS).num_rows
    if not count:
        return np.zeros(0, np.uint64)
    near = draft.candidates(ASSERTIONS, {name: stated[name] for name in EDGE})
    # An edge has the ID of its first assertion, so only those need be compared.
    near = near[draft.column(ASSERTIONS, "edge_id").view(np.int64).take(near) == near]
    numbers, first = number([_after(draft, near, name, stated[name]) for name in EDGE], len(near) + count)
    # A statement made directly to PipeWhy is observed at the time when it is recorded.
    now = pc.if_else(pc.equal(given["producer"], PRODUCER), pa.scalar(at_ns // 1000, TIME), None)
    return draft.append(
        ASSERTIONS,
        count,
        import_id=_import_ids(draft, given, origin, at_ns),
        edge_id=np.append(near, total + np.arange(count)).take(first.take(numbers[len(near) :])),
        observed_at=pc.coalesce(given["observed_at"], now),
        supersedes_id=given.get("supersedes_id", pa.nulls(count, U64)),
        **stated,
        **_names(draft, given, stated),
    )


def _import_ids(draft: Draft, given: Columns, origin: str, at_ns: int) -> Ids:
    own = {name: given[name] for name in ("producer", "producer_schema", "bundle", "method") if name in given}
    numbers, first = number(list(own.values()), len(given["source_id"]))
    precedence = Precedence.CORRECTION_PREVAILS if "supersedes_id" in given else Precedence.ALL_RETAINED
    rows = _take(own, first) | {
        "origin": pa.repeat(origin, len(first)),
        "method": pa.array(_numbers(given, "method", CaptureMethod.MANUAL).take(first)),
        "precedence": pa.repeat(precedence.value, len(first)),
        "recorded_at_ns": pa.repeat(at_ns, len(first)),
    }
    return draft.append(IMPORTS, len(first), **stored(draft, IMPORTS, rows, len(first))).take(numbers)


def _names(draft: Draft, given: Columns, stated: Mapping[str, Any]) -> dict[str, Any]:
    nodes = Nodes(draft)
    columns: dict[str, Any] = {}
    for end in ("source", "target"):
        ids = stated[f"{end}_id"]
        is_column = nodes.is_column(ids)
        owners = np.where(is_column, nodes.parent_ids.take(ids), ids)
        for part, own in (
            ("namespace", nodes.namespace_ids.take(owners)),
            ("name", nodes.name_ids.take(owners)),
            ("column", np.where(is_column, nodes.name_ids.take(ids), np.uint64(NULL_ID))),
        ):
            asserted = draft.intern(given[f"{end}_{part}"]) if f"{end}_{part}" in given else own
            columns[f"{end}_{part}_id"] = np.where(asserted == NULL_ID, own, asserted)
    return columns | {"level": np.where(nodes.is_column(stated["source_id"]), Level.COLUMN, Level.DATASET)}


def _numbers(given: Columns, name: str, default: IntEnum) -> Any:
    if name not in given:
        return np.full(len(given["source_id"]), default, np.uint8)
    found = pc.index_in(given[name], pa.array([code.name for code in type(default)]))
    return found.fill_null(default.value).to_numpy().astype(np.uint8)


def _after(draft: Draft, rows: Positions, name: str, values: Any) -> pa.Array:
    return pa.array(np.concatenate([draft.column(ASSERTIONS, name).take(rows), values]))


def _take(columns: Columns, rows: Positions) -> dict[str, pa.Array]:
    return {name: values.take(rows) for name, values in columns.items()}
