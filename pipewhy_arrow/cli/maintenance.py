"""``pipewhy gc``, ``verify`` and ``serve``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli.options import answers, nearest_option, workspace_option

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.workspace import Workspace


@click.command()
@click.option("--keep-last", type=int, metavar="N", help="Keep the last N scans.")
@click.option("--keep-within", metavar="AGE", help="Keep the scans of the last 90d, 12w, 36h...")
@click.option("--keep-rows", metavar="N|AGE", help="Keep rows only in the last N scans, or those within AGE.")
@click.option("--drop-damaged", is_flag=True, help="Delete the scans and rows that verify finds damaged.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@answers
def gc(workspace: Workspace, **options: Any) -> Answer:
    """Delete old scans and rows, redacted text and unused files.

    The flags override [gc] in pipewhy.toml. With neither, every scan stays. It always keeps labelled
    scans, the evidence of unresolved incidents, and what the next `scan` and `why` need.

    \b
    Examples:
      pipewhy gc --keep-within 90d --keep-rows 7 --dry-run
      pipewhy gc --keep-last 30
    """
    return workspace.gc(**options)


@click.command()
@answers
def verify(workspace: Workspace) -> Answer:
    """Check the store, and list what is damaged.

    It says what each damaged file affects and what to do, and then exits 1. It changes nothing, and
    can run beside a scan.

    \b
    Examples:
      pipewhy verify
    """
    return workspace.verify()


@click.command()
@click.option("--host", default="127.0.0.1", help="Default: 127.0.0.1. Any but loopback needs a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=5000, metavar="N", help="Default: 5000. 0 is any."
)
@click.option(
    "--token",
    envvar="PIPEWHY_TOKEN",
    help="The bearer token that producers must send. Default: $PIPEWHY_TOKEN.",
)
@workspace_option
def serve(host: str, port: int, token: str | None, workspace: Path | None) -> None:
    """Receive OpenLineage events at POST /api/v1/lineage.

    It prints its address, and runs until it is interrupted.

    \b
    Examples:
      pipewhy serve --port 5000
    """
    from pipewhy_arrow.workspace.workspace import Workspace

    located = Workspace(nearest_option(click.get_current_context(), "workspace"))
    located.serve(host, port, token, lambda address: click.echo(f"Listening on {address}"))
