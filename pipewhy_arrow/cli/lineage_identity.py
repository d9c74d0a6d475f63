"""The ``pipewhy lineage`` commands for identity."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from pipewhy_arrow.cli.options import answers

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
    from pipewhy_arrow.workspace.workspace import Workspace

_namespace = click.option("--namespace", help="The system in which the name holds.")
_reason = click.option("--reason", help="Why, for the record.")


@click.command()
@click.argument("name", required=False)
@_namespace
@answers
def resolve(workspace: Workspace, name: str | None, namespace: str | None) -> Answer:
    """Find the node of a name or a master ID. Bare, list what is unresolved.

    \b
    Examples:
      pipewhy lineage resolve orders.amount
    """
    return workspace.lineage_resolve(name, namespace=namespace)


@click.command()
@click.argument("node")
@click.argument("name")
@_namespace
@answers
def alias(workspace: Workspace, node: str, name: str, namespace: str | None) -> Answer:
    """Give a dataset another name.

    \b
    Examples:
      pipewhy lineage alias orders exports/orders --namespace s3://lake
    """
    return workspace.lineage_alias(node, name, namespace=namespace)


@click.command()
@click.argument("old")
@click.argument("new")
@_reason
@answers
def rename(workspace: Workspace, old: str, new: str, reason: str | None) -> Answer:
    """Say that a table or a column was renamed, so it keeps its past.

    It works before or after the scan that sees the new name, and changes none of your data.

    \b
    Examples:
      pipewhy lineage rename orders.amount total
    """
    return workspace.lineage_rename(old, new, reason=reason)


@click.command()
@click.argument("node")
@click.argument("other")
@click.option("--relation", default="same", help="same (the default), alternate or specialization.")
@_reason
@answers
def stitch(workspace: Workspace, node: str, other: str, relation: str, reason: str | None) -> Answer:
    """Say that two nodes are the same, or how else they relate.

    \b
    Examples:
      pipewhy lineage stitch crm.clients raw_customers
    """
    return workspace.lineage_stitch(node, other, relation=relation, reason=reason)


@click.command()
@click.argument("stitch_id", metavar="ID", type=int)
@_reason
@answers
def unstitch(workspace: Workspace, stitch_id: int, reason: str | None) -> Answer:
    """Reverse a stitch or a rename. The stitches view lists them.

    \b
    Examples:
      pipewhy lineage unstitch 0 --reason "two different tables"
    """
    return workspace.lineage_unstitch(stitch_id, reason=reason)


@click.command()
@click.argument("node")
@click.option("--master-id", help="The dataset's ID in its system of record.")
@click.option("--level", help="dataset, distribution or materialisation.")
@click.option("--dataset-ref", help="Where the dataset's own record is, such as a catalog URL.")
@click.option("--field-id", help="The column's ID, which outlasts a rename.")
@click.option("--field-path", help="Where a nested field is in the schema.")
@click.option("--collection", help="series, partitioned-table, file-set or other.")
@click.option("--member", "members", multiple=True, metavar="NODE", help="A member. Repeat it for each.")
@answers
def describe(workspace: Workspace, node: str, **details: Any) -> Answer:
    """Record what a dataset or a column is, beyond its name.

    \b
    Examples:
      pipewhy lineage describe orders --master-id catalog:1042
    """
    return workspace.lineage_describe(node, **details)


COMMANDS: list[click.Command] = [resolve, alias, rename, stitch, unstitch, describe]
