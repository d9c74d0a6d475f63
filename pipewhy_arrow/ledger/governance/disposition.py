"""Tombstone or redact nodes and assertions, and record that it was done."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.ledger.exchange.documents import Document, issue
from pipewhy_arrow.ledger.governance.eraser import Eraser
from pipewhy_arrow.ledger.governance.in_force import retained_until, stewards
from pipewhy_arrow.ledger.governance.redaction import erasures_for
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.neighbours import families, owners, related
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.states import states, transition
from pipewhy_arrow.schema.codes import AssertionState, Direction, DocumentKind
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.exchange_codes import DispositionMode, DispositionTrigger
from pipewhy_arrow.schema.listing import listing
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_exchange import DISPOSITIONS, PAYLOADS

_READABLE: Final = {
    DispositionMode.TOMBSTONE: "IDs, names, relations, times and the reason",
    DispositionMode.REDACT: "IDs, relations, states, times and the reason",
}


@dataclass(frozen=True)
class Order:
    """What to dispose of, how, and on whose authority."""

    artifact_ids: Sequence[int]
    assertion_ids: Sequence[int]
    mode: DispositionMode
    trigger: DispositionTrigger
    reason: str
    role: str


@dataclass(frozen=True)
class Disposal:
    document: Document
    assertion_ids: Positions
    holder_ids: Positions
    payload_document_ids: Ids
    overrode_retention: bool
    erased: int


def dispose(draft: Draft, order: Order, namespace: str, prefixes: Collection[str], at_ns: int) -> Disposal:
    """Carry out an order. A node stands for its columns, its partitions and the assertions at any of them.

    ``prefixes`` are those of the sources, which are no part of a dataset's own name. Raises
    ``RuleError`` if an obligation still holds the records and the trigger does not override it.
    """
    sources, targets = (draft.column(ASSERTIONS, end) for end in ("source_id", "target_id"))
    named = np.array(order.assertion_ids, np.int64)
    nodes = families(draft, order.artifact_ids)
    assertion_ids = np.union1d(named, np.flatnonzero(nodes.take(sources) | nodes.take(targets)))
    concerned = nodes.copy()
    concerned[sources.take(named)] = concerned[targets.take(named)] = True

    # A tombstone also takes the edge from the node at its other end, which an obligation may cover.
    bound = concerned.copy()
    if order.mode is DispositionMode.TOMBSTONE:
        bound[sources.take(assertion_ids)] = bound[targets.take(assertion_ids)] = True
    erasures = []
    if order.mode is DispositionMode.REDACT:
        erasures = erasures_for(draft, order.artifact_ids, named, prefixes)
    _require_authority(draft, concerned, order.role)
    # A word is erased wherever it stands, so every node that it names is altered, and may be held.
    names = draft.texts(Nodes(draft).name_ids)
    bound |= np.asarray(pc.not_equal(Eraser(erasures).array(names), names).fill_null(False))
    overrode = _overrides_retention(draft, bound, order.trigger, at_ns)
    holder_ids = _holders(draft, np.flatnonzero(nodes), targets.take(named))
    payload_ids = _payloads(draft, concerned)

    if order.mode is DispositionMode.REDACT:
        draft.erase(erasures)
    else:
        transition(draft, assertion_ids, AssertionState.TOMBSTONED, order.role, order.reason)

    row = {
        **vars(order),
        "assertion_ids": assertion_ids,
        "overrode_retention": overrode,
        "still_readable": _READABLE[order.mode],
        "holder_ids": holder_ids,
        "payload_document_ids": payload_ids,
        "executor": "pipewhy gc" if erasures else None,
    }
    document = issue(
        draft, DocumentKind.DISPOSITION, _subject(order, namespace), {DISPOSITIONS: [row]}, at_ns
    )
    return Disposal(document, assertion_ids, holder_ids, payload_ids, overrode, len(erasures))


def _subject(order: Order, namespace: str) -> str:
    """Always a minted identifier, since a system of record's may spell the name."""
    is_one_node = len(order.artifact_ids) == 1 and not order.assertion_ids
    return f"urn:pipewhy:{namespace}" + (f":{order.artifact_ids[0]}" if is_one_node else "")


def _require_authority(ledger: Ledger, nodes: Mask, role: str) -> None:
    accountable = sorted(set(stewards(ledger).take(np.flatnonzero(nodes))) - {None})
    if accountable and role not in accountable:
        raise RuleError(
            "authority",
            f"{listing(accountable)} is accountable for this lineage, and {role} is not.",
            "Have that role authorise it, and name it with --role.",
        )


def _overrides_retention(ledger: Ledger, nodes: Mask, trigger: DispositionTrigger, at_ns: int) -> bool:
    held = retained_until(ledger, np.flatnonzero(nodes), at_ns)
    if held and trigger is not DispositionTrigger.LAWFUL_ERASURE:
        longest = max(held.values(), key=lambda retained: retained.until)
        until = np.datetime_as_string(np.datetime64(longest.until, "us"), "s", "UTC")
        raise RuleError(
            "retention",
            f"The obligation {longest.obligation!r} keeps this lineage until {until}.",
            "Wait until then or, if the law demands it, use --trigger lawful-erasure.",
        )
    return bool(held)


def _holders(ledger: Ledger, artifact_ids: Positions, target_ids: Ids) -> Positions:
    """A copy outlives the job that made it, so edges that have ended count too; corrected ones do not."""
    was_true = ~np.isin(states(ledger), [AssertionState.RETRACTED, AssertionState.SUPERSEDED])
    owner = owners(ledger)
    starts = np.concatenate([owner.take(artifact_ids), owner.take(target_ids)])
    reached = related(ledger, was_true, starts, Direction.FORWARD)
    reached[owner.take(artifact_ids)] = False
    return np.flatnonzero(reached)


def _payloads(ledger: Ledger, nodes: Mask) -> Ids:
    disclosed = ledger.table(PAYLOADS)["disclosed_ids"]
    rows = pc.list_parent_indices(disclosed).to_numpy()[nodes.take(disclosed.flatten().to_numpy())]
    return np.asarray(ledger.column(PAYLOADS, "document_id").take(np.unique(rows)))
