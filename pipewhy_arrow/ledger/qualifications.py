"""How far a traversal of the ledger can be trusted."""

from typing import Any

import numpy as np

from pipewhy_arrow.kernels.ids import Mask
from pipewhy_arrow.ledger.governance.in_force import Labels, latest_coverage
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.states import states
from pipewhy_arrow.schema.codes import AssertionState
from pipewhy_arrow.schema.ledger_codes import PerimeterStatus
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.text import counted


def leaving(ledger: Ledger, reached: Mask, up: bool = False) -> Mask:
    """By assertion ID, those that would lead on from a reached node, whatever their state."""
    near = ledger.column(ASSERTIONS, "target_id" if up else "source_id")
    return np.asarray(reached.take(canonical_ids(ledger).take(near)))


def cut_short(held: Mask, tombstoned: Mask) -> list[Limitation]:
    """What to say of the assertions at which a traversal stopped."""
    notes = (
        (LimitationCode.ASSERTIONS_HELD, held, "held assertion", "See `pipewhy lineage validate`."),
        (
            LimitationCode.SEGMENTS_TOMBSTONED,
            tombstoned,
            "tombstoned assertion",
            "What lay beyond is not known.",
        ),
    )
    return [
        Limitation(code, f"The way on is cut at {counted(int(mask.sum()), noun)}. {more}")
        for code, mask, noun, more in notes
        if mask.any()
    ]


def stopped_below(ledger: Ledger, reached: Mask) -> list[Limitation]:
    onward, state = leaving(ledger, reached), states(ledger)
    return cut_short(
        onward & (state == AssertionState.HELD.value), onward & (state == AssertionState.TOMBSTONED.value)
    )


def perimeter_limits(statuses: Labels) -> list[Limitation]:
    """``statuses`` are those of the reached nodes."""
    if (statuses == PerimeterStatus.UNDECLARED.value).any():
        message = "No perimeter is declared, so a missing edge may only be one that nobody saw."
        return [Limitation(LimitationCode.PERIMETER_UNDECLARED, message)]
    if beyond := np.count_nonzero(statuses != PerimeterStatus.INSIDE.value):
        message = f"Edges may be missing at {counted(int(beyond), 'node')}, opaque or outside the perimeter."
        return [Limitation(LimitationCode.BEYOND_PERIMETER, message)]
    return []


def coverage(ledger: Ledger) -> tuple[dict[str, Any] | None, Limitation]:
    """The latest coverage report, for a result's context and as a limitation."""
    report = latest_coverage(ledger)
    if report is None:
        message = "Nobody has measured how much the lineage covers. Run `pipewhy lineage coverage`."
        return None, Limitation(LimitationCode.COVERAGE_UNMEASURED, message)
    ratios = [
        f"{some:,} of {counted(total, level.lower())}" for level, (some, total) in report.ratios.items()
    ]
    message = (
        f"In {report.perimeter}, lineage covers {', '.join(ratios)}, with {counted(report.open_gaps, 'gap')}."
    )
    context = {
        "report": report.name,
        "ratios": report.ratios,
        "gaps": report.open_gaps,
        "stale": report.stale,
    }
    if report.stale:
        return context, Limitation(
            LimitationCode.COVERAGE_STALE, f"{message} It has changed since that was measured."
        )
    return context, Limitation(LimitationCode.COVERAGE_MEASURED, message)
