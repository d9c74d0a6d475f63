"""Where each assertion is in its life, and whether it holds at a time."""

import time
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions, distinct
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.schema.codes import AssertionState
from pipewhy_arrow.schema.declare import I64
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.secrets import mask_message
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, IMPORTS, TRANSITIONS
from pipewhy_arrow.schema.tables.ledger_assertions import CIRCUMSTANCES


def states(ledger: Ledger) -> npt.NDArray[np.uint8]:
    """Each assertion's ``AssertionState``, by assertion ID."""
    found = np.full(ledger.table(ASSERTIONS).num_rows, AssertionState.ASSERTED, np.uint8)
    found[ledger.column(TRANSITIONS, "assertion_id")] = ledger.column(TRANSITIONS, "state")
    return found


def active(ledger: Ledger) -> Mask:
    """Which assertions stand, whatever their validity windows, by assertion ID."""
    return np.asarray(states(ledger) == AssertionState.ASSERTED.value)


def holding(ledger: Ledger, valid_at: int | None = None) -> Mask:
    """Which assertions stand and are valid at a time in microseconds; by default, now.

    A window includes its start and not its end.
    """
    at = time.time_ns() // 1000 if valid_at is None else valid_at
    table = ledger.table(CIRCUMSTANCES)
    if table["valid_from"].null_count == table["valid_to"].null_count == table.num_rows:
        return active(ledger)
    starts = table["valid_from"].cast(I64).fill_null(at).to_numpy()
    ends = table["valid_to"].cast(I64).fill_null(at + 1).to_numpy()
    valid = (starts <= at) & (at < ends)
    if valid.all():
        return active(ledger)
    return np.asarray(
        active(ledger) & valid.take(ledger.column(ASSERTIONS, "circumstance_id").view(np.int64))
    )


def origin_ids(ledger: Ledger) -> Ids:
    """The text ID of each assertion's origin, by assertion ID."""
    return np.asarray(ledger.column(IMPORTS, "origin_id").take(ledger.column(ASSERTIONS, "import_id")))


def from_origin(ledger: Ledger, origin: str, assertion_ids: Positions | slice = slice(None)) -> Mask:
    """Which of these assertions came from this origin; by default, of all."""
    imports = ledger.column(ASSERTIONS, "import_id").view(np.int64)[assertion_ids]
    return np.asarray(ledger.column(IMPORTS, "origin_id").take(imports) == ledger.text_id(origin))


def transition(
    draft: Draft,
    assertion_ids: Ids | Positions | Sequence[int],
    state: AssertionState,
    agent: str | None,
    reason: str | None,
) -> Ids:
    """Move assertions to a state, and return those that were not in it yet.

    Raises ``RuleError`` for an ID that the ledger lacks, and for a tombstone, which is final.
    """
    ids: Ids = distinct(np.asarray(assertion_ids, np.uint64))
    now = states(draft)
    if len(ids) and ids[-1] >= len(now):
        raise no_such_assertion(int(ids[-1]))
    ids = ids[now.take(ids) != state.value]
    if len(buried := ids[now.take(ids) == AssertionState.TOMBSTONED.value]):
        raise RuleError("tombstone", f"Assertion {buried[0]} was disposed of, and that is final.")
    if len(ids):
        people = {"agent_id": agent, "reason_id": reason}
        texts = {
            name: draft.intern([mask_message(text)])[0] for name, text in people.items() if text is not None
        }
        draft.append(TRANSITIONS, len(ids), assertion_id=ids, state=state, **texts)
    return ids


def no_such_assertion(assertion_id: int) -> RuleError:
    hint = 'List them with: pipewhy sql "SELECT * FROM assertions"'
    return RuleError("reference", f"There is no assertion {assertion_id}.", hint)
