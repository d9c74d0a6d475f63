"""Record what a steward says of the lineage of a perimeter or a dataset."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipewhy_arrow.ledger.directory import Directory
from pipewhy_arrow.ledger.edges import lineage_version
from pipewhy_arrow.ledger.exchange.documents import issue, master_identifier
from pipewhy_arrow.ledger.governance.declarations import Row, Subjects, in_force
from pipewhy_arrow.ledger.governance.in_force import stewards
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.codes import DocumentKind
from pipewhy_arrow.schema.errors import RuleError
from pipewhy_arrow.schema.ledger_codes import Attested
from pipewhy_arrow.schema.tables.ledger_governance import ATTESTATIONS, PERIMETERS, STEWARDS
from pipewhy_arrow.schema.text import listing


@dataclass(frozen=True)
class Attestation:
    """``subject`` is a perimeter or, if none has that name, a dataset. ``role`` picks among its stewards."""

    subject: str
    outcome: str
    role: str | None = None
    note: str | None = None
    evidence: Sequence[str] = ()


def attest(draft: Draft, directory: Directory, namespace: str, said: Attestation, at_ns: int) -> Row:
    """Issue the attestation, and return its row with its ``document``. Raises ``RuleError``."""
    outcome = said.outcome.upper()
    if outcome in (Attested.QUALIFIED, Attested.REJECTED) and not said.note:
        raise RuleError("attestation", f"a {outcome.lower()} attestation needs a reason.", "Add --note.")
    subjects, roles = Subjects(draft), stewards(draft)
    if perimeter := in_force(draft, PERIMETERS).get(said.subject):
        artifact_id, name, identifier = None, said.subject, said.subject
        accountable = set(roles[subjects.select(perimeter["subjects"])])
    else:
        artifact_id = directory.dataset(said.subject)
        name, identifier = subjects.nodes.name(artifact_id), master_identifier(draft, namespace, artifact_id)
        accountable = {roles[artifact_id]}
    role = _role(said, sorted(accountable - {None}))
    row = {
        "subject": name,
        "artifact_id": artifact_id,
        "role": role,
        "outcome": outcome,
        "attested_at": at_ns // 1000,
        "lineage_version": lineage_version(draft),
        "evidence": list(said.evidence),
        "note": said.note,
        "escalation": in_force(draft, STEWARDS)[role]["escalation"] if outcome == Attested.REJECTED else None,
    }
    document = issue(draft, DocumentKind.ATTESTATION, f"{identifier}:{role}", {ATTESTATIONS: [row]}, at_ns)
    return row | {"document": document.name}


def _role(said: Attestation, accountable: Sequence[str]) -> str:
    if not accountable:
        raise RuleError(
            "steward",
            f"nobody is accountable for {said.subject}.",
            "Name a role with: pipewhy lineage declare steward ROLE",
        )
    if said.role is None and len(accountable) == 1:
        return accountable[0]
    if said.role is None or said.role not in accountable:
        raise RuleError(
            "steward", f"{said.subject} is in the care of {listing(accountable)}.", "Give one as --role."
        )
    return said.role
