"""What a workspace knew at one moment."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.standing import no_snapshot, with_lineage
from pipewhy_arrow.ledger.states import states
from pipewhy_arrow.schema.codes import AssertionState
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.moments import as_microseconds
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.store.removed import removed_snapshots
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.config.file import load_config
from pipewhy_arrow.workspace.lineage.declarations import with_declarations


@dataclass(frozen=True, eq=False)
class Belief:
    """``moment`` is in microseconds, ``as_of`` its text. ``tombstoned`` is as of now, by assertion ID."""

    namespace: str
    ledger: Ledger
    snapshot: Snapshot
    moment: int
    as_of: str
    tombstoned: Mask
    limitations: Sequence[Limitation]


def read_belief(root: Path, as_of: str | datetime | None) -> Belief:
    """The ledger as written by then, with the last scan that it included. With no time, the present."""
    moment = time.time_ns() // 1000 if as_of is None else as_microseconds("--as-of", as_of)
    with Store(root).read() as reader:
        now = reader.ledger()
        entries, namespace = reader.entries(), reader.namespace
        if as_of is None:
            ledger = with_declarations(now, load_config(root), moment * 1000)
        else:
            ledger = now.as_of(now.position_at(moment))
            entries = [
                entry
                for entry in entries
                if entry.finished_at_ns // 1000 <= moment and entry.ledger_position <= ledger.position
            ]
        scanned = reader.snapshot(entries[-1].number) if entries else no_snapshot(namespace)
        removed = [number for number, at_ns in removed_snapshots(reader).items() if at_ns // 1000 <= moment]
    tombstoned = states(now)[: ledger.table(ASSERTIONS).num_rows] == AssertionState.TOMBSTONED.value
    text = "present" if as_of is None else as_of.isoformat() if isinstance(as_of, datetime) else as_of
    notes = _removed_notes(max(removed, default=0), entries[-1].number if entries else 0)
    return Belief(namespace, ledger, with_lineage(scanned, ledger), moment, text, tombstoned, notes)


def _removed_notes(removed: int, used: int) -> list[Limitation]:
    if removed <= used:
        return []
    instead = f"is as scan {used} saw it" if used else "is not known"
    message = (
        f"The last scan by then was {removed}, and `pipewhy gc` removed it. The assertions are those of that "
        f"time, but which tables and columns existed, and which had unresolved lineage, {instead}."
    )
    return [Limitation("SNAPSHOTS_REMOVED", message)]
