"""What replay found of one model between two states, as the classifier takes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipewhy_arrow.diff.changes import RowChanges
from pipewhy_arrow.ledger.payload import Logic
from pipewhy_arrow.schema.codes import Explanation, ReplayStatus


@dataclass(frozen=True)
class Blame:
    """A difference that a model's inputs do not account for."""

    explanation: Explanation
    """LOGIC_CHANGED, NOT_REPRODUCED, ROWS_MISSED or HISTORY_REWRITTEN."""
    columns: frozenset[str] | None
    """The columns that it is in; None if rows came or went."""
    rows: RowChanges | None
    """From what the table would be without it, to what it is."""


@dataclass(frozen=True)
class Replayed:
    """With the status UNVERIFIED there is no verdict, and only ``reason`` is set."""

    status: ReplayStatus
    reason: str | None = None
    blames: Sequence[Blame] = ()
    """Those that are new. A difference that was there before belongs to its incident."""
    edit: tuple[Sequence[Logic], Sequence[Logic]] | None = None
    """The logic that built the table before and after, if it was edited."""
    edit_tested: bool = True
    """False if the old SQL could not be run, so that what the edit did is not known."""
    order: str | None = None
    """The expression whose ties make some cells depend on the order of rows."""
    order_known: bool = False
    """Replay found ties in it in a recent scan too."""
    repaired: bool = False
    """It was not what its SQL gives, and now it is."""

    @property
    def decides(self) -> bool:
        return self.status is not ReplayStatus.UNVERIFIED

    @property
    def harmless_edit(self) -> bool:
        return self.edit is not None and self.edit_tested and not self.blames
