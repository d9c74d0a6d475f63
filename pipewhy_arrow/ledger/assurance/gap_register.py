"""Carry the register of gaps from one coverage report to the next."""

from collections.abc import Sequence

import numpy as np

from pipewhy_arrow.ledger.assurance.coverage import Gap
from pipewhy_arrow.ledger.exchange.documents import latest
from pipewhy_arrow.ledger.governance.declarations import Row, in_force, plain_rows, subject_pattern
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.schema.codes import DocumentKind
from pipewhy_arrow.schema.governance_codes import GapKind, GapState
from pipewhy_arrow.schema.tables.ledger_governance import GAPS, RISKS


def register(ledger: Ledger, perimeter: str | None, gaps: Sequence[Gap], now: int) -> list[Row]:
    """The rows of a new report: each of ``gaps``, then those of the last report that are now closed.

    ``now`` is in microseconds. A gap whose accepted risk has lapsed is open again.
    """
    earlier = _unclosed(ledger, perimeter)
    risks = sorted(in_force(ledger, RISKS).values(), key=lambda risk: -risk["until"])
    patterns = [(subject_pattern(risk["subjects"]), risk) for risk in risks]
    rows = []
    for gap in sorted(gaps, key=lambda gap: (list(GapKind).index(gap.kind), gap.subject)):
        before = earlier.pop((gap.kind, gap.subject, gap.source), None)
        if not gap.tested and not before:
            continue
        risk = next((risk for pattern, risk in patterns if pattern.match(gap.subject)), None)
        rows.append(
            {
                **vars(gap),
                "perimeter": perimeter,
                "state": GapState.ACCEPTED if risk and risk["until"] > now else GapState.OPEN,
                "opened_at": before["opened_at"] if before else now,
                "accepted_risk": risk and risk["name"],
                "due_at": risk and risk["until"],
            }
        )
    return rows + [row | {"state": GapState.CLOSED} for row in earlier.values()]


def _unclosed(ledger: Ledger, perimeter: str | None) -> dict[tuple[str, str, str | None], Row]:
    last = None if perimeter is None else latest(ledger, DocumentKind.COVERAGE_REPORT, perimeter)
    if last is None:
        return {}
    rows = plain_rows(
        ledger.read(GAPS, np.flatnonzero(ledger.column(GAPS, "document_id") == last.document_id))
    )
    return {
        (row["kind"], row["subject"], row["source"]): row for row in rows if row["state"] != GapState.CLOSED
    }
