"""Open a workspace's ledger, to read it or to add to it. Neither needs a scan."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.implied import restate_implied
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.standing import no_snapshot, with_lineage
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.store.store import Store
from pipewhy_arrow.workspace.config.file import load_config
from pipewhy_arrow.workspace.config.sections import Config
from pipewhy_arrow.workspace.lineage.declarations import record_declarations, with_declarations

_L = TypeVar("_L", bound=Ledger)


@dataclass(frozen=True, eq=False)
class OpenLedger(Generic[_L]):
    """The ledger now. ``scanned`` is the last snapshot as it was taken; with no scan, an empty number 0."""

    store: Store
    config: Config
    namespace: str
    ledger: _L
    scanned: Snapshot
    now_ns: int

    def snapshot(self) -> Snapshot:
        """The last snapshot, with the lineage as it stands."""
        return with_lineage(self.scanned, self.ledger)

    def directory(self) -> Directory:
        return Directory(Nodes(self.ledger), self.snapshot())


def read_ledger(root: Path) -> OpenLedger[Ledger]:
    """Its declarations are the config's as it is now, whether or not they are recorded yet."""
    store, config = Store(root), load_config(root)
    with store.read() as reader:
        return open_ledger(store, config, reader, with_declarations(reader.ledger(), config, time.time_ns()))


@contextmanager
def edit_ledger(root: Path) -> Iterator[OpenLedger[Draft]]:
    """One transaction: what the block adds is committed if it ends normally, and else none of it."""
    store, config = Store(root), load_config(root)
    with store.staging() as staging, store.write(staging) as writer:
        opened = open_ledger(store, config, writer, Draft(writer.ledger()))
        record_declarations(opened.ledger, config, opened.now_ns)
        yield opened
        restate_implied(opened.ledger, opened.now_ns)
        writer.add_ledger(opened.ledger, opened.now_ns)


def open_ledger(store: Store, config: Config, reader: Reader, ledger: _L) -> OpenLedger[_L]:
    scanned = reader.latest_snapshot() or no_snapshot(reader.namespace)
    return OpenLedger(store, config, reader.namespace, ledger, scanned, time.time_ns())
