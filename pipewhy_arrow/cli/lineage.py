"""``pipewhy lineage``: the ledger's commands."""

import click

from pipewhy_arrow.cli import lineage_assertions, lineage_exchange, lineage_governance, lineage_identity
from pipewhy_arrow.cli.root import Sections

_AREAS = (lineage_assertions, lineage_identity, lineage_governance, lineage_exchange)
_SECTIONS = {
    "Exchange": "import export",
    "State and correct": "assert supersede retract",
    "Names": "resolve alias rename stitch unstitch describe",
    "Check": "coverage validate waive",
    "Govern": "declare attest dispose",
}


@click.group(cls=Sections, sections=_SECTIONS, commands=[each for area in _AREAS for each in area.COMMANDS])
def lineage() -> None:
    """Record, correct, govern and exchange lineage.

    \b
    Examples:
      pipewhy lineage import events/
      pipewhy lineage assert orders board_report
    """
