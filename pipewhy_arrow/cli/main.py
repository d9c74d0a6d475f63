"""The ``pipewhy`` command. Only click is imported until a command runs, so that help is quick."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli import sharing
from pipewhy_arrow.cli.diff import diff
from pipewhy_arrow.cli.explain import explain
from pipewhy_arrow.cli.incidents import incidents
from pipewhy_arrow.cli.lineage import lineage
from pipewhy_arrow.cli.maintenance import gc, serve, verify
from pipewhy_arrow.cli.options import answers, workspace_option
from pipewhy_arrow.cli.preview import preview
from pipewhy_arrow.cli.root import Root

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.workspace import Workspace

_SECTIONS = {
    "Start": "demo init scan",
    "Investigate": "why explain diff preview check trace impact baseline incidents sql",
    "Share": "report export import",
    "Record lineage": "lineage serve",
    "Keep the store": "snapshots verify gc",
}


@click.group(
    cls=Root,
    sections=_SECTIONS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
Exit codes:
  0  nothing unexpected
  1  an entry point, a possible one, a failed check or damage was found
  2  bad usage or input
  3  nothing was found, but something could not be read or compared""",
)
@click.version_option(package_name="pipewhy-arrow", prog_name="pipewhy")
@workspace_option
def main(workspace: Path | None) -> None:
    """Find where a pipeline's data first diverged, whether data or code changed, and what is exposed.

    \b
    Examples:
      pipewhy init        # once, in your project's folder
      pipewhy scan        # after each pipeline run
      pipewhy why         # when a number looks wrong
      pipewhy why --help  # a command's options and examples
    """


@main.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@answers
def demo(_: Workspace, folder: Path | None) -> Answer:
    """Grow a shop for two weeks, then explain a bad load.

    It is built in DIR, which must be new or empty, or else in a folder that is then deleted.

    \b
    Examples:
      pipewhy demo
      pipewhy demo shop
    """
    import tempfile

    from pipewhy_arrow.workspace.demo import NUMBER, WHERE
    from pipewhy_arrow.workspace.workspace import Workspace

    def narrate(step: str) -> None:
        click.echo(step, err=True)

    with tempfile.TemporaryDirectory(prefix="pipewhy-demo-") as temporary:
        shop = Workspace(folder or temporary)
        findings, causes = shop.demo(narrate=narrate), shop.explain(NUMBER, where=WHERE)
    # Standard output has one result, in any format. What follows it is narration.
    last_step = f'\n$ pipewhy explain {NUMBER} --where "{WHERE}"\n{causes}'
    click.get_current_context().call_on_close(lambda: narrate(last_step))
    return findings


@main.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@answers
def init(workspace: Workspace, path: Path | None) -> Answer:
    """Write a pipewhy.toml from what is found here.

    PATH is a dbt project, a DuckDB file, or a data file or folder to look at instead.

    \b
    Examples:
      pipewhy init
      pipewhy init warehouse.duckdb
    """
    return workspace.init(path)


@main.command()
@click.option("--label", metavar="TEXT", help="A name by which to select this scan later.")
@click.option(
    "-s",
    "--select",
    metavar="NAME",
    multiple=True,
    help="Read only these: a name or a glob, with + before it for upstream, or after it for downstream.",
)
@click.option(
    "--nominal-time", metavar="TIME", help="The date or time that this load stands for. Baselines go by it."
)
@click.argument("more", metavar="", nargs=-1)
@answers
def scan(
    workspace: Workspace,
    label: str | None,
    select: tuple[str, ...],
    nominal_time: str | None,
    more: tuple[str, ...],
) -> Answer:
    """Import the lineage and fingerprint the data.

    It never writes to a source. It exits 0 whether or not anything changed, and 3 if it could not read
    everything.

    \b
    Examples:
      pipewhy scan
      pipewhy scan --label before-migration
      pipewhy scan --select +customers 'raw_*'
    """
    from pipewhy_arrow.cli.progress import progress_bar

    if more and not select:
        raise click.UsageError(f"To scan only {more[0]}, put --select before it.")
    with progress_bar() as on_progress:
        return workspace.scan(label, select=select + more, on_progress=on_progress, nominal_time=nominal_time)


@main.command()
@click.argument("dataset")
@answers
def baseline(workspace: Workspace, dataset: str) -> Answer:
    """Show what is routine for a dataset, and its usual ranges.

    \b
    Examples:
      pipewhy baseline raw_orders
      pipewhy baseline raw_orders.total
    """
    return workspace.baseline(dataset)


@main.command()
@answers
def snapshots(workspace: Workspace) -> Answer:
    """List the scans, and the space that each takes.

    \b
    Examples:
      pipewhy snapshots
    """
    return workspace.snapshots()


@main.command()
@click.argument("node", required=False)
@click.option("--before", metavar="S", help="The earlier scan. Default: the one before --after.")
@click.option("--after", metavar="S", help="The later scan. Default: the last.")
@click.option("--no-record", is_flag=True, help="Leave the incidents as they are.")
@click.option(
    "--fail-on",
    type=click.Choice(["entry-point", "open", "unverified"]),
    default="entry-point",
    help="With open, also exit 1 while an incident is unresolved. "
    "With unverified, exit 3 if a change could not be checked.",
)
@click.option(
    "--against",
    metavar="DIR",
    multiple=True,
    help="Go on into another team's bundle: its folder, or its team once imported. It can be repeated.",
)
@answers
def why(workspace: Workspace, node: str | None, no_record: bool, **options: Any) -> Answer:
    """Say where the changes between two scans entered.

    With NODE, a dataset or a column, only entry points at or upstream of it count. S is a scan's
    number, its label, or a time such as 2026-01-31T09:00Z.

    \b
    Examples:
      pipewhy why
      pipewhy why customers.lifetime_value
      pipewhy why --before 3 --after 7
      pipewhy why --format markdown --output why.md
    """
    return workspace.why(node, record=not no_record, **options)


@main.command()
@click.option("--models", is_flag=True, help="Check each model against its own SQL instead.")
@answers
def check(workspace: Workspace, models: bool) -> Answer:
    """Check the last scan's copies and transforms, or its models.

    Copies and transforms are declared under [[edges]] in pipewhy.toml. With --models, each model's SQL
    is run on its stored inputs, and compared with its stored rows. That needs only one scan.

    \b
    Examples:
      pipewhy check
      pipewhy check --models
    """
    return workspace.check(models=models)


@main.command()
@click.argument("node")
@click.option("--up", is_flag=True, help="Follow the lineage upstream.")
@click.option("--depth", type=click.IntRange(min=1), metavar="N", help="Follow at most N edges.")
@click.option("--granularity", metavar="LEVEL", help="dataset or column. Default: what NODE is.")
@click.option("--as-of", metavar="TIME", help="Read what was recorded, and valid, then. Default: now.")
@click.option("--version", metavar="PIN", help="Start from this pinned version of NODE.")
@click.option("--min-confidence", metavar="GRADE", help="Leave out edges below low, medium or high.")
@answers
def trace(workspace: Workspace, node: str, **options: Any) -> Answer:
    """List what is downstream, or upstream, of NODE.

    NODE is a dataset, or dataset.column.

    \b
    Examples:
      pipewhy trace raw_payments.amount
      pipewhy trace customers --up --depth 2 --as-of 2026-01-31T09:00Z
    """
    return workspace.trace(node, **options)


@main.command()
@click.argument("nodes", metavar="NODE...", nargs=-1, required=True)
@click.option("--drop", is_flag=True, help="Propose to drop NODE, a column or a table.")
@click.option("--rename", metavar="NEW", help="Propose to rename the column.")
@click.option("--retype", metavar="TYPE", help="Propose to change its type.")
@answers
def impact(workspace: Workspace, nodes: tuple[str, ...], **change: Any) -> Answer:
    """List what is below the NODEs, and what of it changed.

    A NODE is a dataset, or dataset.column. A proposed change alters no table. It is recorded as an
    impact statement.

    \b
    Examples:
      pipewhy impact raw_payments
      pipewhy impact raw_payments.amount --rename amount_cents
    """
    return workspace.impact(*nodes, **change)


for command in (preview, diff, explain, incidents, lineage, serve, verify, gc, *sharing.COMMANDS):
    main.add_command(command)
