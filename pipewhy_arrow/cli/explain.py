"""``pipewhy explain``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli.options import answers_or_reports, nearest_option

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.workspace import Workspace


@click.command()
@click.argument("node")
@click.option("--where", metavar="SQL", help="The rows that the number is about. Default: all.")
@click.option(
    "--measure", metavar="SQL", help="The number. Default: a column's sum, or a dataset's row count."
)
@click.option("--before", metavar="S", help="Explain every move since this scan.")
@click.option("--after", metavar="S", help="Look at no later scan. Default: the last.")
@click.option("--rows", is_flag=True, help="List the source rows instead of the causes.")
@answers_or_reports
def explain(workspace: Workspace, node: str, **options: Any) -> Answer:
    """Trace a number to the source rows or the edit that moved it.

    NODE is dataset.column, or a dataset. It finds the scan in which the number moved, and gives each
    cause with its effect, checked by replay. S is a scan's number, its label, or a time.

    \b
    Examples:
      pipewhy explain daily_revenue.revenue --where "order_date = '2026-03-03'"
      pipewhy explain orders --measure "avg(amount)" --before 3 --after 7
      pipewhy explain customers.lifetime_value --rows --output rows.csv
      pipewhy explain customers.lifetime_value --output explained.html
    """
    from pipewhy_arrow.cli.output import asks_for_html
    from pipewhy_arrow.schema.errors import InvalidInputError

    context = click.get_current_context()
    html = asks_for_html(nearest_option(context, "format"), nearest_option(context, "output"))
    if html and options["rows"]:
        raise InvalidInputError(
            "--rows cannot be written as HTML.", "Leave it out, or use --output rows.csv."
        )
    return workspace.explain(node, history=html, **options)
