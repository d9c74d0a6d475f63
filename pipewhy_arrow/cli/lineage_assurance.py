"""The ``pipewhy lineage`` commands for assurance."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipewhy_arrow.cli.options import answers

if TYPE_CHECKING:
    from pipewhy_arrow.workspace.answer import Answer
    from pipewhy_arrow.workspace.workspace import Workspace


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@answers
def validate(workspace: Workspace, file: Path | None) -> Answer:
    """Check that the lineage is consistent.

    An assertion that breaks a blocking rule is held: it leaves the graph until it is waived, or
    until a later validation finds the conflict gone. Exits 1 while any is held.

    With a FILE, check only that file, which needs no workspace: a PROV document by the W3C's
    constraints, and other lineage by the ledger's rules. Exits 1 if it is invalid, and 2 if it
    cannot be read.

    \b
    Examples:
      pipewhy lineage validate
      pipewhy lineage validate run.provn
    """
    return workspace.lineage_validate(file)


@click.command()
@click.argument("assertion_ids", metavar="ID...", type=int, nargs=-1, required=True)
@click.option("--role", required=True, metavar="NAME", help="The role that decides.")
@click.option("--reason", required=True, help="Why the violation is acceptable.")
@answers
def waive(workspace: Workspace, assertion_ids: tuple[int, ...], role: str, reason: str) -> Answer:
    """Accept assertions that break a blocking rule.

    \b
    Examples:
      pipewhy lineage waive 41 42 --role steward --reason "The vendor reuses version numbers"
    """
    return workspace.lineage_waive(*assertion_ids, role=role, reason=reason)


COMMANDS: list[click.Command] = [validate, waive]
