"""The ``pipewhy lineage`` commands that take lineage in, hand it on, and dispose of it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli.options import (
    answers,
    nearest_option,
    redaction_option,
    values_option,
    workspace_option,
)

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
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


@click.command()
@click.argument("nodes", metavar="[NODE]...", nargs=-1)
@click.option(
    "--profile",
    default="arrow",
    metavar="PROFILE",
    help="arrow (the default), openlineage, prov-json, prov-n, turtle, dcat, mermaid or dot.",
)
@click.option("--as-of", metavar="TIME", help="The lineage as it was known then. Default: now.")
@redaction_option
@values_option(default=False)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write it to this file."
)
@workspace_option
@click.pass_context
def export(context: click.Context, /, nodes: tuple[str, ...], profile: str, **options: Any) -> None:
    """Write the lineage for another system to read.

    With NODEs, it holds only what is upstream or downstream of them.

    \b
    Examples:
      pipewhy lineage export orders --profile arrow --redaction internal -o orders.arrow
      pipewhy lineage export --profile openlineage -o events.jsonl
    """
    from pipewhy_arrow.cli.output import Destination
    from pipewhy_arrow.formats.profiles import profile_named
    from pipewhy_arrow.report.text import for_terminal
    from pipewhy_arrow.workspace.workspace import Workspace

    destination = Destination.checked(
        "arrow" if profile_named(profile).binary else "table", options["output"]
    )
    exported = Workspace(nearest_option(context, "workspace")).lineage_export(
        *nodes,
        profile=profile,
        as_of=options["as_of"],
        redaction=options["redaction"],
        values=options["values"],
    )
    destination.write_bytes(exported.data)
    heading = exported.metadata.context
    click.echo(f"Exported payload {heading['sequence']}, {heading['content_digest']}", err=True)
    for limitation in exported.limitations:
        click.echo(f"Limit: {for_terminal(limitation.message)}", err=True)


@click.command()
@click.argument("nodes", metavar="[NODE]...", nargs=-1)
@click.option(
    "--assertion", "assertions", type=int, multiple=True, metavar="ID", help="An assertion; repeatable."
)
@click.option("--mode", default="tombstone", metavar="MODE", help="tombstone (the default) or redact.")
@click.option(
    "--trigger",
    default="retention-expiry",
    metavar="TRIGGER",
    help="retention-expiry (the default), or lawful-erasure, which overrides retention obligations.",
)
@click.option("--reason", required=True, help="Why, for the record.")
@click.option("--role", required=True, metavar="NAME", help="The role that authorises it.")
@click.option("--dry-run", is_flag=True, help="List all that would change, and change nothing.")
@answers
def dispose(workspace: Workspace, nodes: tuple[str, ...], **options: Any) -> Answer:
    """Tombstone or redact lineage. It cannot be undone.

    A tombstone takes assertions, or all those at a NODE, out of the graph. A redaction keeps the
    graph and replaces a NODE's name with a stand-in. No other node is renamed.

    \b
    Examples:
      pipewhy lineage dispose customers.region --mode redact --reason "Request 17" --role steward
    """
    return workspace.lineage_dispose(*nodes, **options)


COMMANDS: list[click.Command] = [import_, export, dispose]
