"""``pipewhy preview``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli.options import answers_or_reports

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.workspace import Workspace


@click.command()
@click.option("--manifest", metavar="PATH", help="The changed project's dbt manifest. Default: the config's.")
@click.option("--built", is_flag=True, help="Read the tables that the manifest names, such as a dev schema.")
@click.option("--source", metavar="URI", help="With --built, their database. Default: those of the config.")
@answers_or_reports
def preview(workspace: Workspace, **options: Any) -> Answer:
    """Show what a change to the models would do to the data.

    It runs the edited SQL, and all below it, on the rows of the last scan. For dbt, run `dbt compile`
    first. Nothing is built or recorded. It exits 1 if existing data would change.

    \b
    Examples:
      pipewhy preview
      pipewhy preview --built --manifest target-dev/manifest.json
      pipewhy preview --format markdown --output preview.md
      pipewhy preview --output preview.html
    """
    return workspace.preview(**options)
