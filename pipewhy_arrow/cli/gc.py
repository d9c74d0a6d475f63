"""``pipewhy gc``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli.options import answers

if TYPE_CHECKING:
    from pipewhy_arrow.workspace.answer import Answer
    from pipewhy_arrow.workspace.workspace import Workspace


@click.command()
@click.option("--keep-last", type=int, metavar="N", help="Keep the last N snapshots.")
@click.option("--keep-within", metavar="AGE", help="Keep the snapshots of the last 90d, 12w, 36h...")
@click.option(
    "--keep-rows", metavar="N|AGE", help="Keep rows only in the last N snapshots, or those within AGE."
)
@click.option("--drop-damaged", is_flag=True, help="Delete the snapshots and rows that verify finds damaged.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@answers
def gc(workspace: Workspace, **options: Any) -> Answer:
    """Delete old snapshots and rows, redacted text and unused files.

    The flags override [gc] in pipewhy.toml. With neither, every snapshot stays. It always keeps labelled
    snapshots, the evidence of unresolved incidents, and what the next `scan` and `why` need.

    \b
    Examples:
      pipewhy gc --keep-within 90d --keep-rows 7 --dry-run
      pipewhy gc --keep-last 30
    """
    return workspace.gc(**options)
