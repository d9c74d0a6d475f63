"""``pipewhy serve``: check the settings, listen, and run until stopped."""

import ipaddress
import re
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Final

from pipewhy_arrow.schema.errors import ConfigError, missing_extra
from pipewhy_arrow.server.inbox import Inbox

_GRACE_SECONDS: Final = 10


def serve(
    root: Path,
    host: str = "127.0.0.1",
    port: int = 5000,
    token: str | None = None,
    on_ready: Callable[[str], None] = lambda address: None,
) -> None:
    """Take events into the workspace's ledger until the process is interrupted.

    Port 0 is any free one. ``on_ready`` gets the URL once requests can be sent to it. Raises
    ``ConfigError`` if the settings are unsafe, the address is not free, or the extra is missing.
    """
    check_access(host, token)
    try:
        import uvicorn

        from pipewhy_arrow.server.app import application
    except ModuleNotFoundError as error:
        raise missing_extra("The server", "server") from error

    with Inbox(root) as inbox, _listen(host, port) as listener:
        # The access log would print query strings, where some producers put their key.
        config = uvicorn.Config(
            application(inbox, token),
            log_level="warning",
            access_log=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        bound_host, bound_port = listener.getsockname()[:2]
        on_ready(f"http://{f'[{bound_host}]' if ':' in bound_host else bound_host}:{bound_port}")
        uvicorn.Server(config).run([listener])


def check_access(host: str, token: str | None) -> None:
    """Refuse a token that no header can carry, and an address beyond this machine with no token."""
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise ConfigError(
            "The token is empty, or has a space or a character outside ASCII.", "Choose another."
        )
    if token is None and not _is_loopback(host):
        raise ConfigError(
            f"{host!r} is not a loopback address, so the server needs a token.",
            "Set PIPEWHY_TOKEN, and give producers the same value as their API key.",
        )


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(("127.0.0.1" if host == "localhost" else host, port), family=family)
    except (OSError, OverflowError, TypeError, UnicodeError) as error:
        raise ConfigError(
            f"Cannot listen on {host} port {port}: {error}.",
            "Choose another --host or --port; 0 is any port.",
        ) from error
    # Connections inherit this. Without it, a reply's body waits for the ACK of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
