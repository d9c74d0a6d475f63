"""``pipewhy lineage supersede`` and ``retract``."""

import getpass
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.ledger import corrections
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.governance.in_force import stewards
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.statement_rules import Refusals
from pipewhy_arrow.ledger.statements import STANDING
from pipewhy_arrow.ledger.states import active, states
from pipewhy_arrow.ledger.written_statements import ENDS, FIELDS
from pipewhy_arrow.schema.arguments import require_type
from pipewhy_arrow.schema.codes import AssertionState
from pipewhy_arrow.schema.errors import InvalidInputError, RuleError
from pipewhy_arrow.schema.listing import listing
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_assertions import CORRECTED
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.lineage.assert_lineage import statement_columns
from pipewhy_arrow.workspace.lineage.ledger_access import edit_ledger
from pipewhy_arrow.workspace.lineage.statement_file import columns_of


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
        changed = corrections.supersede(draft, assertion_id, changes, agent, reason, opened.now_ns)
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
        limitations.append(Limitation("EDGE_STILL_STATED", message))
    if accountable := sorted(set(stewards(ledger).take(ends[1].take(ids))) - {None, agent}):
        message = (
            f"Recorded as done by {agent}, though {listing(accountable)} is accountable for this lineage."
        )
        limitations.append(Limitation("AGENT_NOT_STEWARD", message))
    columns = {end: nodes.full_names(found.take(ids)) for end, found in zip(ENDS, ends, strict=True)}
    columns |= {name: rows[name] for name in ("assertion_id", "state", "supersedes_id")}
    return Answer(CORRECTED.batch(columns, {"agent": agent}, limitations))
