"""Reading a table's parts on several threads."""

import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Final, Generic, TypeVar

import numpy as np
import pyarrow as pa

T = TypeVar("T")
Feed = Generator[T, None, None]

_THREAD_WORTHY: Final = 500_000
"""Cells that the calling thread handles alone, so that a small table never starts a thread."""


def consume(feeds: Sequence[Feed[T]], work: Callable[[T], None], cell_count: Callable[[T], int]) -> None:
    """Call ``work`` on every item of every feed, on up to ``pyarrow.cpu_count()`` threads.

    A thread keeps to a feed of its own until none is unstarted, and then helps with the open ones.
    A feed is advanced by one thread at a time. The first error, or Ctrl-C, stops every thread
    after its current item and is raised here. The feeds are always closed.
    """
    _keep_freed_memory()
    pool = _Pool(feeds, work)
    try:
        seen = 0
        for item in pool.items():
            before, seen = seen, seen + cell_count(item)
            if before <= _THREAD_WORTHY < seen:
                pool.start_threads(pa.cpu_count() - 1)
            work(item)
        pool.wait()
    finally:
        pool.stop()
    if pool.errors:
        raise pool.errors[0]


def _keep_freed_memory() -> None:
    """Stop glibc from handing each batch's temporary arrays back to the system.

    Faulting them in again costs more than hashing them. glibc keeps twice the size of the largest
    block that it has seen freed, up to 32 MB. The block is never touched, so elsewhere this is free.
    """
    np.empty(16 << 20, np.uint8)


class _Pool(Generic[T]):
    """The threads, and the feeds that they share."""

    def __init__(self, feeds: Sequence[Feed[T]], work: Callable[[T], None]) -> None:
        self.errors: list[BaseException] = []
        self._work = work
        self._unstarted = iter(feeds)
        self._open: dict[Feed[T], threading.Lock] = {}
        self._choosing = threading.Lock()
        self._stopped = False
        self._threads: list[threading.Thread] = []

    def items(self) -> Iterator[T]:
        """The items that fall to the calling thread."""
        while chosen := self._choose():
            feed, lock = chosen
            while not self._stopped:
                with lock:
                    item = None if self._stopped else next(feed, None)
                if item is None:
                    with self._choosing:
                        if not self._stopped:
                            self._open.pop(feed, None)
                    break
                yield item

    def start_threads(self, count: int) -> None:
        for _ in range(count):
            thread = threading.Thread(target=self._help, name="pipewhy-capture", daemon=True)
            thread.start()
            self._threads.append(thread)

    def wait(self) -> None:
        for thread in self._threads:
            thread.join()

    def stop(self) -> None:
        self._stopped = True
        self.wait()
        for feed, lock in list(self._open.items()):
            with lock:
                feed.close()

    def _choose(self) -> tuple[Feed[T], threading.Lock] | None:
        with self._choosing:
            if self._stopped:
                return None
            if (feed := next(self._unstarted, None)) is not None:
                self._open[feed] = threading.Lock()
            elif self._open:
                # Moving it to the back spreads the helpers over the open feeds.
                feed = next(iter(self._open))
                self._open[feed] = self._open.pop(feed)
            else:
                return None
            return feed, self._open[feed]

    def _help(self) -> None:
        try:
            for item in self.items():
                self._work(item)
        except BaseException as error:  # The calling thread raises it.
            self.errors.append(error)
            self._stopped = True
