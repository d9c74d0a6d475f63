import shlex

import click
import pytest
from click.testing import CliRunner

from pipewhy_arrow.cli.main import main
from pipewhy_arrow.cli.root import examples


def below(command, path=()):
    yield path, command
    for name, member in getattr(command, "commands", {}).items():
        yield from below(member, (*path, name))


COMMANDS = dict(below(main))


def parsed(words):
    """The command that click would run for these words. It raises if click would refuse them."""
    path, context = (), None
    while True:
        command = COMMANDS[path]
        named = words and (*path, words[0]) in COMMANDS
        context = command.make_context("pipewhy", list(words), context)
        if not named:
            assert not (isinstance(command, click.Group) and words)
            return path
        path, words = (*path, words[0]), words[1:]


@pytest.mark.parametrize("path", COMMANDS, ids=" ".join)
def test_each_help_has_examples_of_its_command_that_parse(path):
    shown = CliRunner().invoke(main, [*path, "--help"]).stdout
    lines = examples(COMMANDS[path])
    assert lines
    for line in lines:
        assert f"  {line}\n" in shown
        program, *words = shlex.split(line, comments=True)
        assert program == "pipewhy"
        assert parsed([word for word in words if word != "--help"])[: len(path)] == path


@pytest.mark.parametrize("path", [(), ("incidents",), ("lineage",)], ids=" ".join)
def test_a_group_lists_every_command_on_one_line(path):
    shown = CliRunner().invoke(main, [*path, "--help"], terminal_width=80).stdout
    listed = [line.split(maxsplit=1) for line in shown.splitlines()]
    for name, command in COMMANDS[path].commands.items():
        assert listed.count([name, command.get_short_help_str(200)]) == 1


def test_a_flag_has_one_kind_and_one_short_form_everywhere():
    shapes = {}
    for path, command in COMMANDS.items():
        for option in (each for each in command.params if path and isinstance(each, click.Option)):
            flags = frozenset([*option.opts, *option.secondary_opts])
            for flag in flags:
                assert shapes.setdefault(flag, (flags, option.is_flag)) == (flags, option.is_flag), path


@pytest.mark.parametrize(
    ("mistake", "example"),
    [
        ("why 3 7", "pipewhy why --before 3 --after 7"),
        ("incidents 7", "pipewhy incidents show 7"),
        ("sql FROM findings", 'pipewhy sql "SELECT'),
        ("help", "pipewhy why --help"),
    ],
)
def test_bad_usage_is_answered_with_examples(mistake, example):
    result = CliRunner().invoke(main, mistake.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert example in result.stderr.partition("Error: ")[2]
