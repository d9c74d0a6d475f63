"""``pipewhy lineage import``."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pipewhy_arrow.cli.options import answers

if TYPE_CHECKING:
    from pipewhy_arrow.workspace.answer import Answer
    from pipewhy_arrow.workspace.workspace import Workspace


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@answers
def import_(workspace: Workspace, paths: tuple[str, ...]) -> Answer:
    """Take lineage from files, folders or globs.

    It reads OpenLineage events, dbt's artifacts, PROV, SQL and its own Arrow export, and tells them
    apart by content. It exits with 1 if it rejects a record, and still takes the others.

    \b
    Examples:
      pipewhy lineage import events/ target/manifest.json
    """
    return workspace.lineage_import(*paths)


COMMANDS: list[click.Command] = [import_]
