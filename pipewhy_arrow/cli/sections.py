"""A group whose help lists its commands under headings, in the order in which people need them."""

from collections.abc import Mapping
from typing import Any

import click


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
