"""The methods of ``Workspace`` for governance."""

from collections.abc import Mapping, Sequence

from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.api.base import Located


class GovernanceMethods(Located):
    """Each is the ``pipewhy lineage`` command of its name."""

    def lineage_declare(
        self,
        kind: str | None = None,
        name: str | None = None,
        settings: Mapping[str, str | Sequence[str]] | None = None,
        *,
        withdraw: bool = False,
    ) -> Answer:
        """Make or withdraw a declaration, with the keys of its config section. With no name, list them."""
        from pipewhy_arrow.workspace.lineage.declare import declare

        return declare(self.root, kind, name, settings or {}, withdraw)

    def lineage_attest(
        self,
        subject: str,
        outcome: str,
        *,
        role: str | None = None,
        note: str | None = None,
        evidence: Sequence[str] = (),
    ) -> Answer:
        """Record that a steward has confirmed, qualified or rejected a perimeter's or a dataset's lineage."""
        from pipewhy_arrow.ledger.assurance.attestations import Attestation, attest
        from pipewhy_arrow.schema.tables.governance import ATTESTED
        from pipewhy_arrow.workspace.lineage.ledger_access import edit_ledger

        said = Attestation(
            subject, outcome, role, note, [evidence] if isinstance(evidence, str) else evidence
        )
        with edit_ledger(self.root) as opened:
            row = attest(opened.ledger, opened.directory(), opened.namespace, said, opened.now_ns)
        return Answer(ATTESTED.from_rows([row]))

    def lineage_coverage(self, perimeter: str | None = None) -> Answer:
        """Measure each perimeter, or one, and bring its register of gaps up to date."""
        from pipewhy_arrow.workspace.lineage.coverage import coverage

        return coverage(self.root, perimeter)
