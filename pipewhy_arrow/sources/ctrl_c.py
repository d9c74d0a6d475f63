"""Act on Ctrl-C while the main thread is deep inside a library."""

import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Final

_ACTIONS: Final[list[Callable[[], None]]] = []
"""The actions of all open ``on_ctrl_c`` blocks. Only the innermost gets the signal, so it runs them all."""


@contextmanager
def on_ctrl_c(action: Callable[[], None]) -> Iterator[None]:
    """At Ctrl-C, run ``action`` on another thread. The block then ends in ``KeyboardInterrupt``.

    It does nothing outside the main thread, or in a program that handles signals in its own way.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    listening, told = socket.socketpair()
    told.setblocking(False)
    pressed: SimpleQueue[bool] = SimpleQueue()
    threading.Thread(target=_watch, args=(listening, pressed), name="pipewhy-ctrl-c", daemon=True).start()
    depth, previous = len(_ACTIONS), signal.set_wakeup_fd(told.fileno())
    if previous == -1 or depth:
        _ACTIONS.append(action)
    else:  # An event loop listens there.
        signal.set_wakeup_fd(previous)
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        with told, suppress(OSError):  # The watcher may have closed its end.
            told.shutdown(socket.SHUT_WR)
        try:
            was_pressed = pressed.get()
        finally:
            del _ACTIONS[depth:]
        # A library may have reported the interruption as an error of its own, or not at all.
        if was_pressed:
            raise KeyboardInterrupt


def _watch(listening: socket.socket, pressed: SimpleQueue[bool]) -> None:
    with listening:
        while (numbers := listening.recv(64)) and signal.SIGINT not in numbers:
            pass
        actions = list(_ACTIONS) if numbers else []
        pressed.put(bool(numbers))
        for action in actions:
            threading.Thread(target=action, name="pipewhy-ctrl-c", daemon=True).start()
        # Python would complain of a further signal that nobody takes.
        while listening.recv(64):
            pass
