"""``pipewhy lineage validate`` and ``waive``."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.ledger.assurance import validation
from pipewhy_arrow.ledger.assurance.constraints import PROFILE
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.arguments import as_id, require_text
from pipewhy_arrow.schema.assurance_codes import ValidationOutcome
from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.errors import InvalidInputError, NotFoundError
from pipewhy_arrow.schema.listing import counted
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_assurance import WAIVERS
from pipewhy_arrow.schema.tables.workspace import VALIDATION, WAIVED
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.lineage.ledger_access import edit_ledger

STRUCTURE_ONLY: Final = Limitation(
    "STRUCTURE_ONLY", "Valid lineage does not contradict itself. It may still be wrong or incomplete."
)
_NO_SCAN: Final = Limitation("REFERENCES_UNCHECKED", "With no scan, nothing shows which tables exist.")


def validate(root: Path) -> Answer:
    with edit_ledger(root) as opened:
        draft = opened.ledger
        evaluation = validation.evaluate(draft, opened.scanned)
        released = validation.enforce(draft, evaluation)
        document = validation.report(draft, evaluation, opened.namespace, opened.now_ns)
    context = {
        "outcome": evaluation.outcome.value,
        "profile": PROFILE,
        "evaluated": len(evaluation.claims.assertion_ids),
        "held": len(evaluation.blocked_ids),
        "released": len(released),
        "orphans": len(evaluation.orphan_ids),
        "document": document.name,
        "digest": document.digest,
    }
    limitations = [STRUCTURE_ONLY] if opened.scanned.entry.number else [STRUCTURE_ONLY, _NO_SCAN]
    failed = evaluation.outcome is ValidationOutcome.FAIL
    if failed:
        held = counted(len(evaluation.blocked_ids), "held assertion")
        step = "Retract what is wrong and validate again, or use `pipewhy lineage waive`."
        limitations.append(Limitation("ASSERTIONS_HELD", f"The graph now lacks {held}. {step}"))
    batch = VALIDATION.batch(violation_columns(draft, evaluation), context, limitations)
    return Answer(batch, Outcome.FOUND if failed else Outcome.CLEAR)


def violation_columns(ledger: Ledger, evaluation: validation.Evaluation) -> dict[str, Any]:
    """One row for each assertion and rule that it breaks."""
    found, nodes = evaluation.violations, Nodes(ledger)
    ids = np.concatenate([np.empty(0, np.int64), *(each.assertion_ids for each in found)])
    group = np.repeat(np.arange(len(found)), [len(each.assertion_ids) for each in found])
    by_group = {
        "rule": [each.rule.name for each in found],
        "family": [each.rule.family for each in found],
        "severity": [each.rule.severity for each in found],
        "handling": [each.handling for each in found],
        "problem": [each.rule.problem for each in found],
    }
    return {
        "assertion_id": ids.astype(np.uint64),
        "source": nodes.full_names(ledger.column(ASSERTIONS, "source_id").take(ids)),
        "target": nodes.full_names(ledger.column(ASSERTIONS, "target_id").take(ids)),
        **{name: pa.array(values, TEXT).take(group) for name, values in by_group.items()},
    }


def waive(root: Path, assertion_ids: Sequence[int], role: str, reason: str) -> Answer:
    require_text("The role", role)
    require_text("The reason", reason)
    ids = [as_id("An assertion", id_) for id_ in assertion_ids]
    if not ids:
        raise InvalidInputError("A waiver needs an assertion.", "List them with `pipewhy lineage validate`.")
    with edit_ledger(root) as opened:
        draft = opened.ledger
        if max(ids) >= draft.table(ASSERTIONS).num_rows:
            raise NotFoundError(f"There is no assertion {max(ids)}.", "See `pipewhy lineage validate`.")
        evaluation = validation.evaluate(draft, opened.scanned)
        waiver_ids = validation.waive(draft, evaluation, np.array(ids, np.int64), role, reason, opened.now_ns)
    rows = draft.read(WAIVERS, waiver_ids)
    lasting = Limitation("WAIVER_SCOPE", "A waiver covers one assertion and one rule, and corrects nothing.")
    return Answer(WAIVED.batch({name: rows[name] for name in WAIVED.schema.names}, {}, [lasting]))
