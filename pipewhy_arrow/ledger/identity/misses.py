"""Lookups that found no node. ``lineage resolve`` notes them, and ``coverage`` lists repeated ones."""

from collections import Counter
from typing import Final

import numpy as np

from pipewhy_arrow.ledger.identity.lookup import Identities
from pipewhy_arrow.ledger.identity.user_names import look_up_any
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.schema.declare import I64
from pipewhy_arrow.schema.tables.ledger_identity import MISSES

_COUNTED_FOR: Final = 30 * 86_400 * 10**6
"""Microseconds. After that a miss lapses, so that a typing slip is not a gap for ever."""


def record_miss(draft: Draft, name: str, namespace: str | None, at_ns: int) -> None:
    draft.add(MISSES, [{"name": name, "namespace": namespace, "missed_at": at_ns // 1000}])


def repeated_misses(ledger: Ledger, workspace: str, now_ns: int) -> dict[str, int]:
    """How often each name was missed lately, if more than once and it still finds nothing."""
    recent = ledger.table(MISSES)["missed_at"].cast(I64).to_numpy() > now_ns // 1000 - _COUNTED_FOR
    if not recent.any():
        return {}
    rows = ledger.read(MISSES, np.flatnonzero(recent))
    counts = Counter(zip(rows["name"].to_pylist(), rows["namespace"].to_pylist(), strict=True))
    known = Identities(ledger, workspace)
    return {
        f"{name} in {namespace}" if namespace else name: count
        for (name, namespace), count in counts.items()
        if count > 1 and look_up_any(known, name, namespace)[1].artifact_id is None
    }
