"""The ``pipewhy lineage`` commands for assertions."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli.options import answers

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.workspace import Workspace

_Command = Callable[..., None]

_STATEMENT = (
    click.argument("source", required=False),
    click.argument("target", required=False),
    click.option(
        "--producer", metavar="NAME", help="The registered producer that says so. Default: pipewhy."
    ),
    click.option(
        "--confidence", metavar="GRADE", help="low, medium or high. Default: by the capture method."
    ),
    click.option("--valid-from", metavar="TIME", help="When it starts to hold, with a zone offset."),
    click.option("--valid-to", metavar="TIME", help="When it stops holding, with a zone offset."),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="FIELD=VALUE",
        help="Any other field, such as relation, subtype, masking, method, event_at, run or source_version.",
    ),
)
_SIGNATURE = (
    click.option("--reason", required=True, metavar="TEXT", help="Why. It is kept in the ledger."),
    click.option("--agent", metavar="NAME", help="Who corrects it. Default: your login name."),
)


def _with(*options: Callable[[_Command], _Command]) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _fields(settings: tuple[str, ...], **flags: str | None) -> dict[str, Any]:
    from pipewhy_arrow.ledger.written_statements import fields_of

    if bare := [setting for setting in settings if "=" not in setting]:
        raise click.UsageError(f"--set takes FIELD=VALUE, not {bare[0]!r}.")
    pairs = [(name, value) for name, value in flags.items() if value is not None]
    pairs += [setting.partition("=")[::2] for setting in settings]
    return dict(
        zip(fields_of([name for name, _ in pairs], "The command"), (v for _, v in pairs), strict=True)
    )


@click.command("assert")
@_with(*_STATEMENT)
@click.option(
    "--file",
    type=click.Path(path_type=Path),
    help="Many statements, as CSV, JSON Lines or Parquet: source, target and any other fields.",
)
@answers
def assert_(workspace: Workspace, file: Path | None, **given: Any) -> Answer:
    """State that TARGET is made from SOURCE. Each is a dataset, or dataset.column.

    With --file, the options fill its blanks, and the exit code is 1 if any row is refused.

    \b
    Examples:
      pipewhy lineage assert orders board_report --confidence high
    """
    return workspace.lineage_assert(file=file, **_fields(**given))


@click.command()
@click.argument("assertion_id", metavar="ID", type=int)
@_with(*_STATEMENT, *_SIGNATURE)
@answers
def supersede(
    workspace: Workspace, assertion_id: int, reason: str, agent: str | None, **given: Any
) -> Answer:
    """Replace an assertion with a corrected one. What you do not change is carried over.

    \b
    Examples:
      pipewhy lineage supersede 12 customers board_report --reason "wrong table"
    """
    return workspace.lineage_supersede(assertion_id, reason=reason, agent=agent, **_fields(**given))


@click.command()
@click.argument("assertion_ids", metavar="[ID]...", nargs=-1, type=int)
@click.option(
    "--edge", nargs=2, metavar="SOURCE TARGET", help="Every assertion of this edge, in place of IDs."
)
@_with(*_SIGNATURE)
@answers
def retract(
    workspace: Workspace,
    assertion_ids: tuple[int, ...],
    edge: tuple[str, str] | None,
    reason: str,
    agent: str | None,
) -> Answer:
    """Withdraw assertions. They stay on record, and a later scan does not bring them back.

    \b
    Examples:
      pipewhy lineage retract --edge orders board_report --reason "no longer read"
    """
    return workspace.lineage_retract(*assertion_ids, edge=edge, reason=reason, agent=agent)


COMMANDS: list[click.Command] = [assert_, supersede, retract]
