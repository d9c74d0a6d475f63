"""Open a workspace's ledger: as it stands, as it stood at some time, or to add to it. None needs a scan."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.config.file import load_config
from pipewhy_arrow.config.sections import Config
from pipewhy_arrow.history.declarations import record_declarations, with_declarations
from pipewhy_arrow.history.snapshots import History
from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.implied import restate_implied
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.states import states
from pipewhy_arrow.schema.codes import AssertionState
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.times import as_microseconds
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.store import Store

_L = TypeVar("_L", bound=Ledger)

HeldLedger = dict[tuple[str, ...], Ledger]
"""The last ledger that a process wrote, by the digests of its files."""


@dataclass(frozen=True, eq=False)
class OpenLedger(Generic[_L]):
    """The ledger as it stands, and the last scan."""

    store: Store
    config: Config
    history: History
    ledger: _L
    now_ns: int
    scanned: Snapshot
    """The last snapshot as it was taken; with no scan, an empty number 0."""

    @property
    def namespace(self) -> str:
        return self.history.namespace

    def snapshot(self) -> Snapshot:
        """The last snapshot, with the lineage as it stands."""
        return self.history.state(self.scanned.number, self.ledger).snapshot

    def directory(self) -> Directory:
        return Directory(Nodes(self.ledger), self.snapshot())


def read_ledger(root: Path) -> OpenLedger[Ledger]:
    """Its declarations are the config's as it is now, whether or not they are recorded yet."""
    store, config = Store(root), load_config(root)
    with store.read() as reader:
        return open_ledger(store, config, reader, with_declarations(reader.ledger(), config, time.time_ns()))


@contextmanager
def edit_ledger(root: Path, held: HeldLedger | None = None) -> Iterator[OpenLedger[Draft]]:
    """One transaction: what the block adds is committed if it ends normally, and else none of it.

    A process that edits again and again passes the same ``held``, to save reading the ledger each time.
    """
    held = {} if held is None else held
    store, config = Store(root), load_config(root)
    with store.edit() as writer:
        opened = open_ledger(store, config, writer, Draft(held.get(writer.ledger_files()) or writer.ledger()))
        record_declarations(opened.ledger, config, opened.now_ns)
        yield opened
        restate_implied(opened.ledger, opened.now_ns)
        writer.add_ledger(opened.ledger, opened.now_ns)
        files = writer.ledger_files()
    held.clear()
    held[files] = opened.ledger.committed()


def open_ledger(store: Store, config: Config, reader: Reader, ledger: _L) -> OpenLedger[_L]:
    history = History(reader, ledger)
    scanned = history.as_scanned(history.last.number if history.entries else 0)
    return OpenLedger(store, config, history, ledger, time.time_ns(), scanned)


@dataclass(frozen=True, eq=False)
class LedgerAsOf:
    """What a workspace knew at one moment.

    ``moment`` is in microseconds, ``as_of`` its text. ``tombstoned`` is as of now, by assertion ID.
    """

    namespace: str
    ledger: Ledger
    snapshot: Snapshot
    moment: int
    as_of: str
    tombstoned: Mask
    limitations: Sequence[Limitation]


def ledger_as_of(root: Path, as_of: str | datetime | None) -> LedgerAsOf:
    """The ledger as written by then, with the last scan that it included. With no time, the present."""
    moment = time.time_ns() // 1000 if as_of is None else as_microseconds("--as-of", as_of)
    with Store(root).read() as reader:
        history = History(reader)
        now, entries = history.ledger, list(history.entries)
        if as_of is None:
            ledger = with_declarations(now, load_config(root), moment * 1000)
        else:
            ledger = now.as_of(now.position_at(moment))
            entries = [
                entry
                for entry in entries
                if entry.finished_at_ns // 1000 <= moment and entry.ledger_position <= ledger.position
            ]
        snapshot = history.state(entries[-1].number if entries else 0, ledger).snapshot
        removed = [number for number, at_ns in history.entries.removed.items() if at_ns // 1000 <= moment]
    tombstoned = states(now)[: ledger.table(ASSERTIONS).num_rows] == AssertionState.TOMBSTONED.value
    text = "present" if as_of is None else as_of.isoformat() if isinstance(as_of, datetime) else as_of
    notes = _removed_notes(max(removed, default=0), entries[-1].number if entries else 0)
    return LedgerAsOf(history.namespace, ledger, snapshot, moment, text, tombstoned, notes)


def _removed_notes(removed: int, used: int) -> list[Limitation]:
    if removed <= used:
        return []
    instead = f"is as scan {used} saw it" if used else "is not known"
    message = (
        f"The last scan by then was {removed}, and `pipewhy gc` removed it. The assertions are those of that "
        f"time, but which tables and columns existed, and which had unresolved lineage, {instead}."
    )
    return [Limitation(LimitationCode.SNAPSHOTS_REMOVED, message)]
