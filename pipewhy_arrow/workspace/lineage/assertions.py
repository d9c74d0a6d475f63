"""``pipewhy lineage assert``, ``supersede`` and ``retract``: state and correct lineage by hand."""

import getpass
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.history.ledger import edit_ledger
from pipewhy_arrow.importers.statements import columns_of, read_statements
from pipewhy_arrow.kernels.ids import Ids, Positions
from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.ledger import corrections
from pipewhy_arrow.ledger.assurance import validation
from pipewhy_arrow.ledger.assurance.constraints import Rule
from pipewhy_arrow.ledger.corrections import MANUAL
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.exchange.documents import PRODUCER
from pipewhy_arrow.ledger.governance.in_force import UNKNOWN, perimeter_status, registered_producers, stewards
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Draft, Ledger, masked
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.shared_rows import Columns
from pipewhy_arrow.ledger.statement_rules import Refusals
from pipewhy_arrow.ledger.statements import STANDING, Taken, assert_statements
from pipewhy_arrow.ledger.states import active, states
from pipewhy_arrow.ledger.table_edges import imply_table_edges
from pipewhy_arrow.ledger.written_statements import ENDS, FIELDS, resolve_ends, typed, unregistered
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState, DependencyMode, Outcome, Relation
from pipewhy_arrow.schema.declare import TEXT, TEXTS
from pipewhy_arrow.schema.errors import InvalidInputError, RuleError
from pipewhy_arrow.schema.ledger_codes import PerimeterStatus, ValidationOutcome, Verdict
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.secrets import mask_name
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_assertions import ASSERTED, CORRECTED
from pipewhy_arrow.schema.text import counted, listing

_CORRECT: Final = "Correct its versions or times, or retract what contradicts it."


def assert_lineage(root: Path, fields: Mapping[str, Any], file: Path | None) -> Answer:
    """One statement, which raises if it is malformed; or a file's, for which ``fields`` fill the blanks.

    What validation would hold back is refused, and a validation report records that.
    """
    written = columns_of([fields], "the statement")
    if len(written.keys() & ENDS) != (len(ENDS) if file is None else 0):
        raise InvalidInputError("Give either a source and a target, or --file.")
    if file is not None:
        written = _with_defaults(read_statements(file), written)
    count = len(written["source"])
    blank = np.logical_and.reduce([_is_blank(values) for values in written.values()]) & (file is not None)

    with edit_ledger(root) as opened:
        draft, at_ns = opened.ledger, opened.now_ns
        # A trial shows what is refused, so that not even the names of those rows enter the ledger.
        refusals = _state(Draft(draft), written, at_ns, file is None)[0].refusals
        if file is None:
            refusals.raise_first()
        blocked = _refuse_blocked(draft, opened.scanned, written, refusals, at_ns, file is None)
        rows = np.flatnonzero(~refusals.refused)
        ids, added = np.full(count, NULL_ID, np.uint64), np.zeros(count, np.bool_)
        limitations: list[Limitation] = []
        if len(rows):
            taken, limitations = _state(
                draft, {k: v.take(rows) for k, v in written.items()}, at_ns, file is None
            )
            ids[rows], added[rows] = taken.assertion_ids, taken.added
            imply_table_edges(draft, ids[added], MANUAL, at_ns)
            limitations += _outside(draft, taken)
        evaluation = validation.evaluate(draft, opened.scanned)
        shown = {end: masked(_shown(written, end), mask_name) for end in ENDS}
        edges = pc.binary_join_element_wise(*shown.values(), " -> ")
        rejected = {rule: edges.take(at).to_pylist() for rule, at in blocked.items()}
        report = validation.report(draft, evaluation, opened.namespace, at_ns, rejected) if rejected else None

    verdicts = pa.array(list(Verdict), TEXT).take(np.where(refusals.refused, 2, np.where(added, 0, 1)))
    columns = {
        "row": np.arange(1, count + 1),
        **shown,
        "verdict": verdicts,
        "assertion_id": pa.array(ids, mask=ids == NULL_ID),
        **refusals.columns(),
        **_outcomes(evaluation, ids),
    }
    refused = int((refusals.refused & ~blank).sum())
    if refused:
        limitations.append(
            Limitation(
                LimitationCode.ROWS_REFUSED, f"{counted(refused, 'row')} refused; the rest were taken."
            )
        )
    context = {"added": int(added.sum()), "already_known": len(rows) - int(added.sum()), "refused": refused}
    outcomes = columns["outcome"].filter(~blank).unique().to_pylist()
    worst = max(outcomes, key=list(ValidationOutcome).index, default=ValidationOutcome.PASS.value)
    provisional = {"outcome": worst, "document": report and report.name}
    batch = ASSERTED.batch(columns, context | provisional, limitations).filter(pa.array(~blank))
    return Answer(batch, Outcome.FOUND if refused else Outcome.CLEAR)


def _refuse_blocked(
    ledger: Ledger, scanned: Snapshot, written: Columns, refusals: Refusals, at_ns: int, reinstate: bool
) -> dict[Rule, Positions]:
    """Refuse rows until the rest break no blocking rule. Returns the rows that each rule refused."""
    blocked: dict[Rule, Positions] = {}
    while len(rows := np.flatnonzero(~refusals.refused)):
        trial = Draft(ledger)
        taken, _ = _state(
            trial, {name: values.take(rows) for name, values in written.items()}, at_ns, reinstate
        )
        if not (violations := validation.blocked_by(ledger, trial, scanned)):
            break
        for found in violations:
            broken = rows[np.isin(taken.assertion_ids, found.assertion_ids.astype(np.uint64))]
            refusals.add(broken, found.rule.name, f"{found.rule.problem} {_CORRECT}")
            blocked[found.rule] = np.union1d(blocked.get(found.rule, broken), broken)
    return blocked


def _outcomes(evaluation: validation.Evaluation, ids: Ids) -> dict[str, pa.Array]:
    """The provisional outcome of each statement, by its assertion. One that was refused has NULL_ID."""
    found = evaluation.violations
    grid = np.zeros((len(ids), len(found)), np.bool_)
    for at, each in enumerate(found):
        grid[:, at] = np.isin(ids, each.assertion_ids.astype(np.uint64))
    offsets = np.append(0, grid.sum(axis=1).cumsum()).astype(np.int32)
    rules = pa.array([each.rule.name for each in found], TEXT).take(np.nonzero(grid)[1])
    failed = (ids == NULL_ID) | np.isin(ids, evaluation.blocked_ids.astype(np.uint64))
    return {
        "outcome": pa.array(list(ValidationOutcome), TEXT).take(np.where(failed, 2, grid.any(axis=1))),
        "warnings": pa.ListArray.from_arrays(offsets, rules, TEXTS),
    }


def statement_columns(
    draft: Draft, written: Columns, refusals: Refusals, at_ns: int
) -> tuple[dict[str, pa.Array], list[Limitation]]:
    """Written statements as the ledger takes them, with their ends resolved and their producers checked."""
    columns = typed(written, refusals)
    blank = pa.nulls(len(refusals.refused), TEXT)
    if columns.keys() & {"producer", "producer_schema"}:
        registered, producers = (
            registered_producers(draft),
            columns.get("producer", blank).fill_null(PRODUCER),
        )
        unregistered(producers, registered, refusals)
        stated = columns.get("producer_schema", blank)
        for name in pc.unique(producers).to_pylist():
            if (schema := registered.get(name, UNKNOWN)) != UNKNOWN:
                reason = (
                    f"{name!r} is registered with the schema {schema!r}. Write that, or declare the new one."
                )
                refusals.add(
                    pc.and_(pc.equal(producers, name), pc.not_equal(stated, schema)), "producer", reason
                )
        places = pc.index_in(producers, pa.array(list(registered), TEXT))
        columns["producer_schema"] = pc.coalesce(
            stated, pa.array(list(registered.values()), TEXT).take(places)
        )
    if "rule" in columns and columns["rule"].null_count < len(blank):
        ruled = pc.if_else(columns["rule"].is_valid(), Relation.TRANSFORM.name, blank)
        columns["relation"] = pc.coalesce(columns.get("relation", blank), ruled)
    ends, unknown = resolve_ends(draft, written, refusals, at_ns)
    if ends:
        # A column that leads to a whole dataset can only decide its rows.
        selects = pc.and_(ends["source_column"].is_valid(), ends["target_column"].is_null())
        if pc.any(selects).as_py():
            modes = pc.if_else(selects, DependencyMode.INDIRECT.name, blank)
            columns["mode"] = pc.coalesce(columns.get("mode", blank), modes)
    note = Limitation(
        LimitationCode.NOT_SCANNED, f"No scan has seen {listing(unknown)}. If a name is mistyped, retract it."
    )
    return columns | ends, [note] if unknown else []


def _state(draft: Draft, written: Columns, at_ns: int, reinstate: bool) -> tuple[Taken, list[Limitation]]:
    refusals = Refusals(len(written["source"]))
    columns, limitations = statement_columns(draft, written, refusals, at_ns)
    rows = np.flatnonzero(~refusals.refused)
    taken = assert_statements(draft, pa.record_batch(columns).take(rows), MANUAL, at_ns, reinstate=reinstate)
    refusals.include(taken.refusals, rows)
    return Taken(taken.assertion_ids, taken.added, refusals), limitations


def _with_defaults(rows: Columns, defaults: Columns) -> dict[str, pa.Array]:
    columns = dict(rows)
    filled = ~np.logical_and.reduce([_is_blank(values) for values in rows.values()])
    for name, default in defaults.items():
        values = default.take(pa.array(np.zeros(len(filled), np.int64), mask=~filled))
        if name in rows:
            if values.type != rows[name].type:
                values = pc.binary_join(values, ";")
            values = pc.if_else(_is_blank(rows[name]), values, rows[name])
        columns[name] = values
    return columns


def _is_blank(values: pa.Array) -> Any:
    if values.type == TEXT:
        return np.asarray(values.is_null())
    return np.asarray(pc.equal(pc.binary_join(values, "").fill_null(""), ""))


def _shown(written: Columns, end: str) -> pa.Array:
    if f"{end}_column" not in written:
        return written[end]
    return pc.coalesce(pc.binary_join_element_wise(written[end], written[f"{end}_column"], "."), written[end])


def _outside(draft: Draft, taken: Taken) -> list[Limitation]:
    targets = draft.column(ASSERTIONS, "target_id").take(taken.assertion_ids)
    outside = np.unique(targets[perimeter_status(draft).take(targets) == PerimeterStatus.OUTSIDE])
    names = listing(Nodes(draft).full_names(outside).to_pylist())
    message = f"Outside every perimeter, so not counted in coverage: {names}."
    return [Limitation(LimitationCode.OUTSIDE_PERIMETER, message)] if len(outside) else []


def supersede(
    root: Path, assertion_id: int, fields: Mapping[str, Any], reason: str, agent: str | None
) -> Answer:
    require_type("assertion_id", assertion_id, int)
    agent, written = _signed(agent, reason), columns_of([fields], "the correction")
    with edit_ledger(root) as opened:
        draft = opened.ledger
        corrections.require_correctable(draft, [assertion_id])
        if not written:
            raise InvalidInputError("The correction changes nothing.", "Give new ends, or a field to change.")
        if any(
            name.startswith(ENDS) and name in FIELDS[:6] for name in written
        ) and not written.keys() >= set(ENDS):
            raise InvalidInputError(
                "The correction has only part of its ends.", "Give a source and a target."
            )
        refusals = Refusals(1)
        changes, limitations = statement_columns(draft, written, refusals, opened.now_ns)
        refusals.raise_first()
        before = Draft(draft)
        changed = corrections.supersede(draft, assertion_id, changes, agent, reason, opened.now_ns)
        for found in validation.blocked_by(before, draft, opened.scanned):
            raise RuleError(found.rule.name, found.rule.problem, _CORRECT)
        return _answer(draft, changed, agent, limitations)


def retract(
    root: Path, assertion_ids: Sequence[int], edge: tuple[str, str] | None, reason: str, agent: str | None
) -> Answer:
    if bool(assertion_ids) == bool(edge):
        raise InvalidInputError("Give either assertion IDs, or --edge SOURCE TARGET.")
    for assertion_id in assertion_ids:
        require_type("An assertion's ID", assertion_id, int)
    agent = _signed(agent, reason)
    with edit_ledger(root) as opened:
        draft = opened.ledger
        ids = _stating(draft, edge, opened.now_ns) if edge else list(assertion_ids)
        changed = corrections.retract(draft, ids, agent, reason)
        return _answer(draft, np.union1d(np.array(ids, np.uint64), changed), agent, [])


def _signed(agent: str | None, reason: str) -> str:
    try:
        agent = getpass.getuser() if agent is None else agent
    except (OSError, KeyError, ImportError):  # Before Python 3.13, each platform has its own.
        agent = ""
    for name, text in (("reason", reason), ("agent", agent)):
        require_type(name, text, str)
        if not text.strip() or text.encode(errors="replace").decode() != text:
            raise RuleError("cardinality", f"A correction needs its {name}, as text.", f"Give --{name}.")
    return agent


def _stating(ledger: Ledger, edge: tuple[str, str], at_ns: int) -> list[int]:
    """The assertions from one named node to another that stand or, if none does, were retracted."""
    trial, refusals = Draft(ledger), Refusals(1)
    ends, _ = statement_columns(
        trial, columns_of([dict(zip(ENDS, edge, strict=True))], "the edge"), refusals, at_ns
    )
    refusals.raise_first()
    canonical, now = canonical_ids(trial), states(ledger)
    joins = np.ones(len(now), np.bool_)
    for name in ("source_id", "target_id"):
        joins &= canonical.take(ledger.column(ASSERTIONS, name)) == canonical[ends[name][0].as_py()]
    for wanted in (STANDING, [AssertionState.RETRACTED], [AssertionState.TOMBSTONED]):
        if len(found := np.flatnonzero(joins & np.isin(now, wanted))):
            return list(found.tolist())
    hint = f"See what it is made from with `pipewhy trace --up {edge[1]}`."
    raise RuleError("reference", f"Nothing asserts that {edge[1]} is made from {edge[0]}.", hint)


def _answer(ledger: Ledger, ids: Ids, agent: str, limitations: list[Limitation]) -> Answer:
    nodes, rows, stands = Nodes(ledger), details(ledger, ids), active(ledger)
    ends = [ledger.column(ASSERTIONS, f"{end}_id") for end in ENDS]
    others = stands & (find_rows([end.take(ids[~stands.take(ids)]) for end in ends], ends) >= 0)
    others[ids] = False
    if others.any():
        named = listing([str(id_) for id_ in np.flatnonzero(others)])
        message = f"Other assertions still state that edge: {named}. `retract --edge` withdraws them all."
        limitations.append(Limitation(LimitationCode.EDGE_STILL_STATED, message))
    if accountable := sorted(set(stewards(ledger).take(ends[1].take(ids))) - {None, agent}):
        message = (
            f"Recorded as done by {agent}, though {listing(accountable)} is accountable for this lineage."
        )
        limitations.append(Limitation(LimitationCode.AGENT_NOT_STEWARD, message))
    columns = {end: nodes.full_names(found.take(ids)) for end, found in zip(ENDS, ends, strict=True)}
    columns |= {name: rows[name] for name in ("assertion_id", "state", "supersedes_id")}
    return Answer(CORRECTED.batch(columns, {"agent": agent}, limitations))
