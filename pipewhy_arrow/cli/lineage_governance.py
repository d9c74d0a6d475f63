"""The ``pipewhy lineage`` commands for assurance and governance."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pipewhy_arrow.cli.options import answers

if TYPE_CHECKING:
    from pipewhy_arrow.schema.result import Answer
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


@click.command()
@click.argument("kind", required=False)
@click.argument("name", required=False)
@click.argument("pairs", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--withdraw", is_flag=True, help="End this declaration. Its revisions are kept.")
@answers
def declare(
    workspace: Workspace, kind: str | None, name: str | None, pairs: tuple[str, ...], withdraw: bool
) -> Answer:
    """Make a declaration outside the config, or list those in force.

    KIND is perimeter, steward, producer, namespace, obligation, classification, exception or risk.
    The keys are those of its section under [governance]. Repeat a key to give a list.

    \b
    Examples:
      pipewhy lineage declare steward finance subjects=orders subjects='pay_*'
    """
    given: dict[str, list[str]] = {}
    for pair in pairs:
        key, sign, value = pair.partition("=")
        if not sign:
            raise click.UsageError(f"{pair!r} is not KEY=VALUE. Put quotes around spaces and wildcards.")
        given.setdefault(key, []).append(value)
    settings = {key: values[0] if len(values) == 1 else values for key, values in given.items()}
    return workspace.lineage_declare(kind, name, settings, withdraw=withdraw)


@click.command()
@click.argument("subject")
@click.argument("outcome", type=click.Choice(["confirmed", "qualified", "rejected"], case_sensitive=False))
@click.option("--note", metavar="TEXT", help="The qualification, or why it is rejected.")
@click.option("--evidence", metavar="TEXT", multiple=True, help="What was reviewed. Repeat it for more.")
@click.option("--role", metavar="NAME", help="Which steward attests. Default: the subject's only one.")
@answers
def attest(
    workspace: Workspace,
    subject: str,
    outcome: str,
    note: str | None,
    evidence: tuple[str, ...],
    role: str | None,
) -> Answer:
    """Say, as its steward, whether SUBJECT's lineage is true.

    SUBJECT is a perimeter or a dataset.

    \b
    Examples:
      pipewhy lineage attest orders qualified --note "refunds are keyed in by hand"
    """
    return workspace.lineage_attest(subject, outcome, role=role, note=note, evidence=evidence)


@click.command()
@click.argument("perimeter", required=False)
@answers
def coverage(workspace: Workspace, perimeter: str | None) -> Answer:
    """Measure how much has lineage, and list the gaps.

    It reports on every perimeter unless one is named, and exits 1 if a failed check is an open gap.

    \b
    Examples:
      pipewhy lineage coverage --format csv
    """
    return workspace.lineage_coverage(perimeter)


COMMANDS: list[click.Command] = [validate, waive, declare, attest, coverage]
