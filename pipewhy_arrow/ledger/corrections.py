"""A person's corrections. The old assertion stays readable, and its origin cannot bring it back."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Ids
from pipewhy_arrow.ledger.details import details
from pipewhy_arrow.ledger.exchange.documents import PRODUCER
from pipewhy_arrow.ledger.influence import Pairs
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.statement_rules import ELEMENTS
from pipewhy_arrow.ledger.statements import assert_statements
from pipewhy_arrow.ledger.states import active, no_such_assertion, states, transition
from pipewhy_arrow.ledger.table_edges import imply_table_edges, stranded, table_pairs
from pipewhy_arrow.schema.codes import AssertionState, CaptureMethod
from pipewhy_arrow.schema.declare import U64
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, IMPORTS, TRANSFORMS

MANUAL: Final = "manual"
"""The origin of all that ``lineage assert`` and ``lineage supersede`` state."""

_OF_THE_AUTHOR: Final = ("producer", "producer_schema", "method", "bundle", "observed_at")


def retract(draft: Draft, assertion_ids: Sequence[int], agent: str, reason: str) -> Ids:
    """Withdraw assertions, and return all that changed state. Retracting twice changes nothing.

    When the last edge between two tables goes, so do those between their columns.
    """
    require_correctable(draft, assertion_ids)
    before = table_pairs(draft, active(draft))
    changed = transition(draft, assertion_ids, AssertionState.RETRACTED, agent, reason)
    return np.concatenate([changed, _drop_stranded(draft, before, agent, reason)])


def supersede(
    draft: Draft, assertion_id: int, changes: Mapping[str, pa.Array], agent: str, reason: str, at_ns: int
) -> Ids:
    """Replace an assertion with one that differs by ``changes``, which are columns of one statement.

    Returns the old assertion, the new one, and then any that went with the old, as in ``retract``.
    Raises ``RuleError`` if the new one breaks a rule; the draft must then be dropped.
    """
    require_correctable(draft, [assertion_id])
    before = table_pairs(draft, active(draft))
    columns = _inherited(draft, assertion_id, changes) | dict(changes)
    old = transition(draft, [assertion_id], AssertionState.SUPERSEDED, agent, reason)
    statement = pa.record_batch(columns | {"supersedes_id": pa.array([assertion_id], U64)})
    taken = assert_statements(draft, statement, MANUAL, at_ns, reinstate=True)
    taken.refusals.raise_first()
    imply_table_edges(draft, taken.assertion_ids, MANUAL, at_ns)
    return np.concatenate([old, taken.assertion_ids, _drop_stranded(draft, before, agent, reason)])


def require_correctable(ledger: Ledger, assertion_ids: Sequence[int]) -> None:
    """Raise ``RuleError`` for an unknown ID, a tombstone, and an assertion that has a successor."""
    now = states(ledger)
    for id_ in assertion_ids:
        if not 0 <= id_ < len(now):
            raise no_such_assertion(id_)
        if now[id_] == AssertionState.TOMBSTONED:
            hint = "A tombstone cannot be corrected."
            raise RuleError("tombstone", f"Assertion {id_} was disposed of, and that is final.", hint)
        if now[id_] == AssertionState.SUPERSEDED:
            successor = ledger.table(ASSERTIONS)["supersedes_id"].index(id_).as_py()
            hint = f"Correct {successor} instead." if successor >= 0 else "Its sender replaced it."
            raise RuleError("state", f"Assertion {id_} is already superseded.", hint)


def _inherited(ledger: Ledger, assertion_id: int, changes: Mapping[str, pa.Array]) -> dict[str, Any]:
    old = details(ledger, [assertion_id])
    kept = {"source_id", "target_id", *ELEMENTS}.intersection(old.schema.names).difference(_OF_THE_AUTHOR)
    for end in ("source", "target"):
        if f"{end}_id" in changes and changes[f"{end}_id"] != old[f"{end}_id"]:
            kept -= {f"{end}_version", f"{end}_sequence", f"{end}_digest", "confidence", "graded_by"}
    if "confidence" in changes or (
        old["graded_by"][0].as_py() == PRODUCER and old["method"][0].as_py() != "MANUAL"
    ):
        kept -= {"confidence", "graded_by"}
    columns = {name: old[name] for name in sorted(kept)}
    if changes.get("relation", old["relation"]) != old["relation"]:
        del columns["subtype"]
    elif old["transform_id"].null_count == 0:
        transform = ledger.read(TRANSFORMS, old["transform_id"].to_numpy())
        columns |= {name: transform[name] for name in ("rule", "key", "amount")}
    return columns


def _drop_stranded(draft: Draft, before: Pairs, agent: str, reason: str) -> Ids:
    """What a scan derived only expires, so that it is derived again if the tables are joined again."""
    ids = stranded(draft, before)
    imports = draft.column(ASSERTIONS, "import_id").take(ids)
    derived = np.isin(
        draft.column(IMPORTS, "method").take(imports), [CaptureMethod.PARSED, CaptureMethod.DECLARED]
    )
    derived &= draft.column(IMPORTS, "origin_id").take(imports) != draft.text_id(MANUAL)
    transition(draft, ids[derived], AssertionState.EXPIRED, agent, reason)
    transition(draft, ids[~derived], AssertionState.RETRACTED, agent, reason)
    return ids.astype(np.uint64)
