"""Commit OpenLineage events as they arrive, those that wait together in one transaction."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Final, Self

from pipewhy_arrow.history.ledger import HeldLedger, edit_ledger, read_ledger
from pipewhy_arrow.importers.openlineage import check_event, take_events
from pipewhy_arrow.schema.errors import ConfigError, FormatError, StoreError

Rejections = dict[int, str]

_GROUP_BYTES: Final = 64 * 2**20


@dataclass(frozen=True)
class _Delivery:
    events: Sequence[bytes]
    rejections: Rejections
    receipt: Future[Rejections]


class Inbox:
    """One thread writes. Events wait in memory only, so nothing reaches the disk with its secrets.

    Creating one raises a ``PipeWhyError`` if the config or the store cannot be read. Leaving its
    ``with`` block waits for what was submitted.
    """

    def __init__(self, root: Path) -> None:
        read_ledger(root)
        self._root = root
        self._held: HeldLedger = {}
        self._waiting: SimpleQueue[_Delivery] = SimpleQueue()
        self._writer = ThreadPoolExecutor(1, "inbox")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.shutdown()

    def submit(self, events: Sequence[bytes]) -> Future[Rejections]:
        """Resolves once the good events are durable, to the reason for each bad one, by index.

        If it raises, none of them was committed. Any thread may call this.
        """
        good, rejections = [], {}
        for index, event in enumerate(events):
            try:
                check_event(event)
            except FormatError as error:
                rejections[index] = str(error)
            else:
                good.append(event)
        receipt: Future[Rejections] = Future()
        receipt.set_running_or_notify_cancel()
        if good:
            self._waiting.put(_Delivery(good, rejections, receipt))
            self._writer.submit(self._drain)
        else:
            receipt.set_result(rejections)
        return receipt

    def _drain(self) -> None:
        group, size = [], 0
        while size < _GROUP_BYTES and not self._waiting.empty():
            group.append(self._waiting.get())
            size += sum(map(len, group[-1].events))
        if group:
            self._commit(group)

    def _commit(self, group: Sequence[_Delivery]) -> None:
        try:
            with edit_ledger(self._root, self._held) as opened:
                take_events(opened, [event for delivery in group for event in delivery.events], "serve")
        except Exception as error:
            # One sender's events must not fail another's. Each error is raised again where it is awaited.
            is_shared = len(group) == 1 or isinstance(error, StoreError | ConfigError)
            for delivery in group:
                if is_shared:
                    delivery.receipt.set_exception(error)
                else:
                    self._commit([delivery])
        else:
            for delivery in group:
                delivery.receipt.set_result(delivery.rejections)
