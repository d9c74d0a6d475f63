"""``pipewhy incidents`` and its subcommands."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipewhy_arrow.cli.options import answers, team_option

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.workspace import Workspace

_id_argument = click.argument("incident_id", metavar="ID", type=int)
_note_option = click.option("--note", metavar="TEXT", help="Keep this text in the incident's history.")


@click.group(invoke_without_command=True, subcommand_metavar="[COMMAND]")
@answers
def incidents(workspace: Workspace) -> Answer:
    """List the incidents that `why` has recorded, or work on one.

    \b
    Examples:
      pipewhy incidents
      pipewhy incidents show 7
    """
    return workspace.incidents()


@incidents.command()
@_id_argument
@answers
def show(workspace: Workspace, incident_id: int) -> Answer:
    """Give an incident's history, and what changed below it.

    \b
    Examples:
      pipewhy incidents show 7
    """
    return workspace.show_incident(incident_id)


@incidents.command()
@_id_argument
@_note_option
@answers
def ack(workspace: Workspace, incident_id: int, note: str | None) -> Answer:
    """Say that someone is on it. It stays unresolved.

    \b
    Examples:
      pipewhy incidents ack 7 --note "Asked the payments team"
    """
    return workspace.ack_incident(incident_id, note=note)


@incidents.command()
@_id_argument
@_note_option
@answers
def resolve(workspace: Workspace, incident_id: int, note: str | None) -> Answer:
    """Close an incident. A later change opens a new one.

    \b
    Examples:
      pipewhy incidents resolve 7 --note "Reloaded the file"
    """
    return workspace.resolve_incident(incident_id, note=note)


@incidents.command()
@_id_argument
@_note_option
@answers
def accept(workspace: Workspace, incident_id: int, note: str | None) -> Answer:
    """Say that this is normal now: resolve it, and learn from its loads.

    \b
    Examples:
      pipewhy incidents accept 7 --note "Prices are in dollars from now on"
    """
    return workspace.accept_incident(incident_id, note=note)


@incidents.command()
@_id_argument
@_note_option
@answers
def reopen(workspace: Workspace, incident_id: int, note: str | None) -> Answer:
    """Open a resolved incident again, so that later changes join it.

    \b
    Examples:
      pipewhy incidents reopen 7
    """
    return workspace.reopen_incident(incident_id, note=note)


@incidents.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@team_option
@answers
def archive(workspace: Workspace, folder: Path, team: str | None) -> Answer:
    """Write the registries and the incidents to DIR as Parquet.

    \b
    Examples:
      pipewhy incidents archive archives/2026-01
    """
    return workspace.archive_incidents(folder, team=team)
