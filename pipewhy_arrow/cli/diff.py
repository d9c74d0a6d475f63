"""``pipewhy diff``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli.options import answers

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.workspace import Workspace


@click.command()
@click.argument("dataset")
@click.argument("other", required=False)
@click.option("--before", metavar="S", help="The earlier scan. Default: the one before --after.")
@click.option("--after", metavar="S", help="The later scan, or the one for two datasets. Default: the last.")
@click.option(
    "--key", metavar="COLUMN", multiple=True, help="Pair rows by this column. Repeat it for several."
)
@click.option("--where", metavar="SQL", help="Compare only the rows that fit this on either side.")
@click.option(
    "--against",
    metavar="DIR",
    help="Compare with a sketch in this bundle, or imported team. OTHER is then its name there.",
)
@answers
def diff(workspace: Workspace, dataset: str, other: str | None, **options: Any) -> Answer:
    """Show the rows of DATASET that changed, or that differ in OTHER.

    S is a scan's number, its label, or a time such as 2026-01-31T09:00Z.

    \b
    Examples:
      pipewhy diff raw_payments
      pipewhy diff raw_payments --where "amount > 1000"
      pipewhy diff raw_payments --before 3 --after 7 --output rows.parquet
      pipewhy diff payments payments_copy --key id
    """
    return workspace.diff(dataset, other, **options)
