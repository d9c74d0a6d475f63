"""Make Ctrl-C stop a command, even while it is deep inside a library."""

import os
import time
from contextlib import AbstractContextManager
from typing import Final

from pipewhy_arrow.sources.ctrl_c import on_ctrl_c

INTERRUPTED: Final = 130
_GRACE_SECONDS: Final = 1.0
_SHOW_CURSOR: Final = b"\x1b[?25h\n"


def stopping_at_ctrl_c() -> AbstractContextManager[None]:
    """After Ctrl-C, the process has a second in which to clean up and end, and is then ended.

    That is safe, since the store survives a kill.
    """
    return on_ctrl_c(_end_soon)


def _end_soon() -> None:
    time.sleep(_GRACE_SECONDS)
    try:
        # The main thread may hold the lock of sys.stderr, and a progress bar has hidden the cursor.
        os.write(2, _SHOW_CURSOR * os.isatty(2) + b"Interrupted.\n")
    finally:
        os._exit(INTERRUPTED)
