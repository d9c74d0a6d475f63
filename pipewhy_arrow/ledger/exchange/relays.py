"""Follow another workspace's assertions from one payload to the next, so that its corrections arrive.

``importers.arrow`` calls it. An assertion is known by its ID in the sender's ledger, since a later payload
may withhold more of its text, or have other names for its ends.
"""

from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.kernels.ids import Ids, Mask, Positions
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.statements import STANDING
from pipewhy_arrow.ledger.states import from_origin, states, transition
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState
from pipewhy_arrow.schema.declare import U64
from pipewhy_arrow.schema.tables.ledger_exchange import RELAYS

_NO_COPY: Final = pa.scalar(NULL_ID, U64)
_HERE: Final = {
    AssertionState.RETRACTED: AssertionState.RETRACTED,
    AssertionState.SUPERSEDED: AssertionState.SUPERSEDED,
    AssertionState.EXPIRED: AssertionState.EXPIRED,
    # Our own validation would release a held copy, and only a steward here may dispose of one.
    AssertionState.HELD: AssertionState.EXPIRED,
    AssertionState.TOMBSTONED: AssertionState.RETRACTED,
}
"""What becomes of a copy, by the state of the sender's assertion."""


class Relays:
    """What earlier payloads of one origin said. ``rows`` have the sender's ``assertion_id`` and ``state``."""

    def __init__(self, draft: Draft, origin: str) -> None:
        self._draft, self._origin = draft, origin
        own = np.flatnonzero(draft.column(RELAYS, "origin_id") == draft.text_id(origin))
        self._newest_first = draft.table(RELAYS).take(own[::-1])

    def _last(self, name: str, sender_ids: pa.Array) -> pa.Array:
        known = self._newest_first
        return known[name].take(pc.index_in(sender_ids, known["sender_assertion_id"]))

    def copies(self, sender_ids: pa.Array) -> pa.Array:
        """The latest copy of each; null if there is none."""
        return self._last("assertion_id", sender_ids)

    def outdated(self, rows: pa.RecordBatch, position: int) -> Mask:
        """Which rows a later payload has said something else of."""
        later = pc.greater(self._last("sender_position", rows["assertion_id"]), pa.scalar(position, U64))
        return np.asarray(later.fill_null(False)) & self._changed(rows)

    def _changed(self, rows: pa.RecordBatch) -> Mask:
        differs = pc.not_equal(self._last("sender_state", rows["assertion_id"]), rows["state"])
        return np.asarray(differs.fill_null(True))

    def untracked(self) -> Mask:
        """By assertion ID, the standing copies that were imported before this table was kept."""
        draft = self._draft
        found = from_origin(draft, self._origin) & np.isin(states(draft), STANDING)
        found[self._newest_first["assertion_id"].drop_null().to_numpy()] = False
        return np.asarray(found)

    def withdraw(self, rows: pa.RecordBatch, untracked: Positions, stated_in: Positions) -> int:
        """Take back the copies of what the sender has taken back, and return how many there were.

        ``untracked`` are copies that no relay names, and ``stated_in`` has the row of each, or -1.
        """
        known, count = self._newest_first, 0
        changed = self._changed(rows)
        for theirs, ours in _HERE.items():
            gone = changed & np.asarray(pc.equal(rows["state"], theirs.name))
            named = pc.is_in(known["sender_assertion_id"], rows["assertion_id"].filter(gone))
            ids = known["assertion_id"].filter(named).drop_null().to_numpy().astype(np.int64)
            ids = np.append(ids, untracked[np.append(gone, False).take(stated_in)])
            ids = ids[np.isin(states(self._draft).take(ids), STANDING)]
            reason = f"Its sender has it as {theirs.name.lower()}."
            count += len(transition(self._draft, ids, ours, self._origin, reason))
        return count

    def note(self, rows: pa.RecordBatch, copies: Ids, position: int) -> None:
        """Keep what is new of these rows. ``copies`` has NULL_ID for one that was not taken this time."""
        before = self.copies(rows["assertion_id"]).fill_null(_NO_COPY).to_numpy()
        now = np.where(copies == NULL_ID, before, copies)
        if (new := self._changed(rows) | (now != before)).any():
            self._draft.append(
                RELAYS,
                int(new.sum()),
                origin_id=self._draft.intern([self._origin])[0],
                sender_assertion_id=rows["assertion_id"].filter(new),
                sender_state=rows["state"].filter(new),
                sender_position=position,
                assertion_id=pa.array(now[new], mask=now[new] == NULL_ID),
            )
