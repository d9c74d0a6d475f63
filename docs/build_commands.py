"""Write ``commands.md`` from the help of each command. Run it with ``make docs``."""

import inspect
import re
import textwrap
from pathlib import Path

import click

from pipewhy_arrow.cli.main import main

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

`make docs` writes this page from what `pipewhy COMMAND --help` prints, so edit the help instead.
[Output](output.md) describes the formats and the exit codes.
"""


def contexts(command=main, name="pipewhy", parent=None):
    """Every command, each group before its members."""
    context = click.Context(command, parent, name)
    yield context
    if isinstance(command, click.Group):
        for member in command.list_commands(context):
            yield from contexts(command.get_command(context, member), member, context)


def path(context):
    return f"{path(context.parent)} {context.info_name}" if context.parent else context.info_name


def markdown(text):
    """Help marks code with backticks, and all else in it is plain text."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(part if part.startswith("`") else re.sub(r"([*<\[])", r"\\\1", part) for part in parts)


def paragraphs(text):
    for paragraph in filter(None, inspect.cleandoc(text or "").split("\n\n")):
        if paragraph.startswith("\b\n"):
            yield f"```text\n{paragraph[2:]}\n```"
        else:
            yield textwrap.fill(markdown(paragraph), 120, break_on_hyphens=False, break_long_words=False)


def options(context):
    own = (each for each in context.command.params if isinstance(each, click.Option))
    return [record for each in own if (record := each.get_help_record(context))]


def grid(header, rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---|---|", *lines[1:]])


def option_grid(records):
    return grid(("Option", "Meaning"), [(f"`{flags}`", markdown(meaning)) for flags, meaning in records])


def section(context, shared):
    command, name = context.command, path(context)
    yield f"{'#' * max(2, len(name.split()))} `{name}`"
    yield f"`{' '.join(filter(None, [name, *command.collect_usage_pieces(context)]))}`"
    yield from paragraphs(command.help)
    present = options(context)
    if own := [record for record in present if record not in shared]:
        yield option_grid(own)
    yield from paragraphs(command.epilog)
    taken = {flags.split()[0] for flags, _ in present}
    lacking = [re.search(r"--\w+", flags)[0] for flags, _ in shared if flags.split()[0] not in taken]
    if lacking and not isinstance(command, click.Group):
        yield f"It takes no {', '.join(f'`{flag}`' for flag in lacking)}."


def render():
    root, *below = everything = list(contexts())
    records = [record for context in everything for record in options(context)]
    shared = [record for record in dict.fromkeys(records) if records.count(record) > len(everything) / 2]
    index = [
        (
            f"[`{context.info_name}`](#pipewhy-{context.info_name})",
            markdown(context.command.get_short_help_str(200)),
        )
        for context in below
        if context.parent is root
    ]
    parts = [
        INTRODUCTION.rstrip(),
        grid(("Command", "Does"), index),
        "Each takes these options, unless it says otherwise:",
        option_grid(shared),
        *(part for context in everything for part in section(context, shared)),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
