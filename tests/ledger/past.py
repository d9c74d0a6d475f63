"""The graph as it was, put together as `trace --as-of` does it."""

from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.projection import project
from pipewhy_arrow.lineage.graph import LineageGraph


def project_as_of(ledger: Ledger, namespace: str, microseconds: int) -> LineageGraph:
    """What was believed at a time, about that time."""
    return project(ledger.as_of(ledger.position_at(microseconds)), namespace, valid_at=microseconds)
