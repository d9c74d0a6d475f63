"""``pipewhy lineage attest``: record what a steward says of some lineage."""

from collections.abc import Sequence
from pathlib import Path

from pipewhy_arrow.history.ledger import edit_ledger
from pipewhy_arrow.ledger.assurance.attestations import Attestation, attest
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.lineage_commands import ATTESTED


def lineage_attest(
    root: Path, subject: str, outcome: str, role: str | None, note: str | None, evidence: Sequence[str]
) -> Answer:
    said = Attestation(subject, outcome, role, note, evidence)
    with edit_ledger(root) as opened:
        row = attest(opened.ledger, opened.directory(), opened.namespace, said, opened.now_ns)
    return Answer(ATTESTED.from_rows([row]))
