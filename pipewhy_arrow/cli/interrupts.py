"""Make Ctrl-C stop a command, even while it is deep inside a library."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Final

INTERRUPTED: Final = 130
_GRACE_SECONDS: Final = 1.0
_SHOW_CURSOR: Final = b"\x1b[?25h\n"


@contextmanager
def stopping_at_ctrl_c() -> Iterator[None]:
    """After Ctrl-C, the block raises ``KeyboardInterrupt`` within a second, or the process ends.

    Python acts on a signal only between its own instructions, but it tells a socket at once, and a
    thread listens there. Ending with no clean-up is safe, since the store survives a kill.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    listening, told = socket.socketpair()
    told.setblocking(False)
    pressed: SimpleQueue[bool] = SimpleQueue()
    threading.Thread(target=_watch, args=(listening, pressed), name="pipewhy-ctrl-c", daemon=True).start()
    previous = signal.set_wakeup_fd(told.fileno(), warn_on_full_buffer=False)
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        with suppress(OSError):  # The watcher has closed its end.
            told.shutdown(socket.SHUT_WR)
        told.close()
        # A library may have reported the interruption as an error of its own, or not at all.
        if pressed.get():
            raise KeyboardInterrupt


def _watch(listening: socket.socket, pressed: SimpleQueue[bool]) -> None:
    with listening:
        while signal.SIGINT not in (numbers := listening.recv(64)):
            if not numbers:
                pressed.put(False)
                return
    pressed.put(True)
    # A query that stops lets the command remove its temporary files.
    if interrupt := getattr(sys.modules.get("pipewhy_arrow.sources.duckdb_engine"), "interrupt_all", None):
        threading.Thread(target=interrupt, daemon=True).start()
    time.sleep(_GRACE_SECONDS)
    try:
        # The main thread may hold the lock of sys.stderr, and a progress bar has hidden the cursor.
        os.write(2, _SHOW_CURSOR * os.isatty(2) + b"Interrupted.\n")
    finally:
        os._exit(INTERRUPTED)
