"""``pipewhy verify``."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pipewhy_arrow.cli.options import answers

if TYPE_CHECKING:
    from pipewhy_arrow.workspace.answer import Answer
    from pipewhy_arrow.workspace.workspace import Workspace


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
