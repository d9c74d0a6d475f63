"""``pipewhy serve``."""

from pathlib import Path

import click

from pipewhy_arrow.cli.options import nearest_option, workspace_option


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
