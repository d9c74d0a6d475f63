"""The group above all commands: how it lists them, reports their errors, and stops them at Ctrl-C."""

import inspect
import os
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, Final

import click

from pipewhy_arrow.schema.errors import PipeWhyError
from pipewhy_arrow.sources.ctrl_c import on_ctrl_c

INTERRUPTED: Final = 130
_GRACE_SECONDS: Final = 1.0
_SHOW_CURSOR: Final = b"\x1b[?25h\n"

_BAD_INPUT: Final = click.UsageError.exit_code


def stopping_at_ctrl_c() -> AbstractContextManager[None]:
    """After Ctrl-C, the process has a second in which to clean up and end, and is then ended.

    That is safe, since the store survives a kill.
    """
    return on_ctrl_c(_end_soon)


def _end_soon() -> None:
    time.sleep(_GRACE_SECONDS)
    try:
        # The main thread may hold the lock of sys.stderr, and a progress bar has hidden the cursor.
        os.write(2, _SHOW_CURSOR * os.isatty(2) + b"Interrupted.\n")
    finally:
        os._exit(INTERRUPTED)


class Sections(click.Group):
    """``sections`` gives each heading its commands' names, with spaces between them."""

    def __init__(self, *arguments: Any, sections: Mapping[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.sections = {heading: names.split() for heading, names in sections.items()}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in self.sections.values() for name in names]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(map(len, self.commands))
        for heading, names in self.sections.items():
            with formatter.section(heading):
                # A summary that is too long for a narrow terminal wraps, where click would cut it.
                formatter.write_dl(
                    [(name.ljust(widest), self.commands[name].get_short_help_str(200)) for name in names]
                )


class Root(Sections):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_at_ctrl_c():
                return super().invoke(ctx)
        except PipeWhyError as error:
            from pipewhy_arrow.report.text import for_terminal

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
