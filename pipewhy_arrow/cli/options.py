"""What every command shares: how it finds its workspace, and how its result is written."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.report.names import FORMATS

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer

workspace_option = click.option(
    "--workspace",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="The folder of pipewhy.toml. Default: $PIPEWHY_WORKSPACE, else the nearest from here up.",
)

team_option = click.option(
    "--team", metavar="NAME", help="What readers will call this workspace. Default: its folder's name."
)

redaction_option = click.option(
    "--redaction",
    default="public",
    metavar="LEVEL",
    help="How far the reader is cleared: public (the default), internal, confidential or restricted.",
)


def values_option(default: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--values/--no-values",
        default=default,
        help="Keep or leave out values, such as rows, partition values and SQL literals. "
        f"Default: {'keep' if default else 'leave out'}.",
    )


_SHARED = ("workspace", "format", "output", "limit")
_OUTPUT_OPTIONS = (
    click.option("--limit", type=click.IntRange(min=0), metavar="N", help="Show only the first N rows."),
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Write the result to this file.",
    ),
    click.option(
        "--format",
        type=click.Choice(FORMATS, case_sensitive=False),
        help="Default: by the --output file's extension, else table, which shows the main columns.",
    ),
)


def answers(command: Callable[..., Answer], *, html: bool = False) -> Callable[..., None]:
    """Give a command its ``Workspace`` and the shared options, write its answer, and exit as it says.

    A group answers only when it has no subcommand, and else passes its options down.
    """

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        context = click.get_current_context()
        if context.invoked_subcommand:
            return

        from pipewhy_arrow.cli.output import Destination
        from pipewhy_arrow.workspace.workspace import Workspace

        workspace, format, output, limit = (nearest_option(context, name) for name in _SHARED)
        destination = Destination.checked(format, output, html=html)
        own = {name: value for name, value in arguments.items() if name not in _SHARED}
        answer = command(Workspace(workspace), **own)
        destination.write(answer if limit is None else answer.head(limit))
        context.exit(answer.exit_code)

    for option in (workspace_option, *_OUTPUT_OPTIONS):
        run = option(run)
    return run


def answers_or_reports(command: Callable[..., Answer]) -> Callable[..., None]:
    """As ``answers``, for a command that also takes ``--output x.html``."""
    return answers(command, html=True)


def nearest_option(context: click.Context, name: str) -> Any:
    """An option's value from this command, or else from the nearest group above that was given it."""
    value = context.params.get(name)
    return nearest_option(context.parent, name) if value is None and context.parent else value
