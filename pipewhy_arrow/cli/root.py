"""The group above all commands: how it lists them, and how it reports their errors."""

import inspect
from typing import Any, Final

import click

from pipewhy_arrow.cli.interrupts import INTERRUPTED, stopping_at_ctrl_c
from pipewhy_arrow.cli.sections import Sections
from pipewhy_arrow.schema.errors import PipeWhyError

_BAD_INPUT: Final = click.UsageError.exit_code


class Root(Sections):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_at_ctrl_c():
                return super().invoke(ctx)
        except PipeWhyError as error:
            from pipewhy_arrow.report.escape import for_terminal

            for line in filter(None, [f"Error: {error.message}", error.hint]):
                click.echo(for_terminal(line), err=True)
            ctx.exit(_BAD_INPUT)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            error.show()
            if lines := examples((error.ctx or ctx).command):
                click.echo("\n  ".join(["For example:", *lines]), err=True)
            ctx.exit(_BAD_INPUT)
        except KeyboardInterrupt:
            # Click would exit with 1, which here means that something was found.
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


def examples(command: click.Command) -> list[str]:
    """The command lines that end a command's help."""
    _, _, lines = inspect.cleandoc(command.help or "").partition("\b\nExamples:\n")
    return [line.strip() for line in lines.splitlines()]
