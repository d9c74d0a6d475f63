"""``pipewhy sql``, ``export``, ``import`` and ``report``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli.options import (
    answers,
    nearest_option,
    redaction_option,
    team_option,
    values_option,
    workspace_option,
)

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.workspace import Workspace

_folder_argument = click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))


@click.command()
@click.argument("query")
@click.option(
    "--from",
    "from_",
    metavar="DIR",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Query this bundle or archive, or a folder of them, and not the workspace. It can be repeated.",
)
@click.option("--at", metavar="S", help="Query your own tables, as this scan retained them.")
@answers
def sql(workspace: Workspace, query: str, from_: tuple[Path, ...], at: str | None) -> Answer:
    """Query PipeWhy's results and lineage in DuckDB's SQL.

    The main views are nodes, assertions, observations, findings and incidents. With --at, it has your own
    tables instead. S is a scan's number, its label, or a time.

    \b
    Examples:
      pipewhy sql "SELECT dataset, role FROM findings"
      pipewhy sql "SHOW TABLES"
      pipewhy sql "SELECT sum(amount) FROM orders" --at 3
      pipewhy sql "FROM upstream('customers')"
      pipewhy sql "FROM time_to_resolve()" --from archives/
    """
    return workspace.sql(query, from_=from_, at=at)


@click.command()
@_folder_argument
@click.option(
    "--format",
    type=click.Choice(["arrow", "parquet", "duckdb"], case_sensitive=False),
    default="arrow",
    help="arrow (the default) is a bundle. The others are its views, for DuckDB to open.",
)
@click.option("-s", "--select", metavar="NAME", multiple=True, help="Keep only these, as in `scan --select`.")
@redaction_option
@values_option(default=False)
@click.option("--sketches", is_flag=True, help="Add a sketch of each keyed dataset. It can reveal values.")
@team_option
@workspace_option
@click.pass_context
def export(context: click.Context, /, folder: Path, workspace: Path | None, **options: Any) -> None:
    """Write the latest `why` and its evidence for another team or tool.

    \b
    Examples:
      pipewhy export bundle/ --select +customers --team billing
      pipewhy export tables/ --format duckdb
    """
    from pipewhy_arrow.cli.output import Destination
    from pipewhy_arrow.workspace.workspace import Workspace

    Destination("table", None).write(
        Workspace(nearest_option(context, "workspace")).export(folder, **options)
    )


@click.command("import")
@_folder_argument
@answers
def import_(workspace: Workspace, folder: Path) -> Answer:
    """Take in another team's bundle, or restore an archive.

    For dbt, OpenLineage or PROV files, use `pipewhy lineage import`.

    \b
    Examples:
      pipewhy import bundle/
    """
    return workspace.import_(folder)


@click.command()
@click.option(
    "-o",
    "--output",
    default="why.html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Default: why.html.",
)
@redaction_option
@values_option(default=True)
@workspace_option
@click.pass_context
def report(
    context: click.Context, /, output: Path, values: bool, redaction: str, workspace: Path | None
) -> None:
    """Write the latest `why` as one HTML file that works offline.

    It exits 0 once the file is written, whatever was found.

    \b
    Examples:
      pipewhy report
      pipewhy report --no-values --output shared.html
    """
    from pipewhy_arrow.report.text import for_terminal
    from pipewhy_arrow.workspace.workspace import Workspace

    Workspace(nearest_option(context, "workspace")).report(output, values=values, redaction=redaction)
    click.echo(for_terminal(f"Wrote {output}."), err=True)


COMMANDS = (sql, export, import_, report)
