"""``pipewhy lineage validate``, of the ledger or of a file on its own, and ``waive``."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.config.sections import CONFIG_NAME
from pipewhy_arrow.formats.prov.constraints import violations
from pipewhy_arrow.formats.prov.read import read_document
from pipewhy_arrow.formats.prov.records import FAMILIES
from pipewhy_arrow.formats.sniff import Format, sniff
from pipewhy_arrow.history.ledger import edit_ledger, read_ledger
from pipewhy_arrow.importers.files import import_files
from pipewhy_arrow.ledger.assurance import validation
from pipewhy_arrow.ledger.assurance.constraints import PROFILE
from pipewhy_arrow.ledger.assurance.validation import evaluate
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.arguments import as_id, require_text
from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.declare import TEXT
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError, NotFoundError
from pipewhy_arrow.schema.ledger_codes import Severity, ValidationOutcome
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.schema.tables.ledger_assurance import WAIVERS
from pipewhy_arrow.schema.tables.lineage_commands import FILE_VALIDATION
from pipewhy_arrow.schema.tables.workspace import VALIDATION, WAIVED
from pipewhy_arrow.schema.text import counted

STRUCTURE_ONLY: Final = Limitation(
    LimitationCode.STRUCTURE_ONLY,
    "Valid lineage does not contradict itself. It may still be wrong or incomplete.",
)
_NO_SCAN: Final = Limitation(
    LimitationCode.REFERENCES_UNCHECKED, "With no scan, nothing shows which tables exist."
)

_BLOCKING: Final = Severity.BLOCKING.value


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
        limitations.append(Limitation(LimitationCode.ASSERTIONS_HELD, f"The graph now lacks {held}. {step}"))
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
    lasting = Limitation(
        LimitationCode.WAIVER_SCOPE, "A waiver covers one assertion and one rule, and corrects nothing."
    )
    return Answer(WAIVED.batch({name: rows[name] for name in WAIVED.schema.names}, {}, [lasting]))


def validate_file(path: Path) -> Answer:
    """Exits 1 if a blocking rule is broken. Raises a ``PipeWhyError`` if the file cannot be read."""
    if not path.is_file():
        raise NotFoundError(f"There is no file at {path}.", "Name one lineage file.")
    return _prov(path) if sniff(path) is Format.PROV else _imported(path)


def _prov(path: Path) -> Answer:
    document = read_document(path)
    unjudged = [each for each in document.skipped if not each.rule]
    for each in unjudged:
        if each.malformed:
            where = f"{path}, {each.position}" if each.position else path
            raise FormatError(f"{where} cannot be read as {document.syntax}: {each.reason}", "Correct it.")
    if document.syntax == "Turtle" and not document.record_count:
        raise FormatError(f"{path} is Turtle, but has no PROV statement.", "Give a PROV document.")
    rows = [
        asdict(each) | {"family": FAMILIES[each.rule], "severity": _BLOCKING, "bundle": bundle}
        for bundle, each in violations(document)
    ]
    unread = [
        Limitation(LimitationCode.NOT_CHECKED, reason) for reason in dict.fromkeys(e.reason for e in unjudged)
    ]
    return _answer(rows, "PROV-CONSTRAINTS", document.record_count, unread)


def _imported(path: Path) -> Answer:
    """Apply the ledger's rules to what the file gives in a workspace that is thrown away."""
    with TemporaryDirectory(prefix="pipewhy-") as folder:
        root = Path(folder)
        (root / CONFIG_NAME).touch()
        lines = import_files(root, [path]).batch.to_pylist()
        opened = read_ledger(root)
        evaluation = evaluate(opened.ledger, opened.scanned)
        broken = pa.record_batch(violation_columns(opened.ledger, evaluation)).to_pylist()
        evaluated = len(evaluation.claims.assertion_ids)
        del opened, evaluation  # Windows cannot delete a file that is still mapped.
    rejected = [line for line in lines if line["outcome"] == "REJECTED"]
    if rejected and not any(line["records"] for line in lines if line["outcome"] == "TAKEN"):
        raise FormatError(f"No record of {path} can be read.", rejected[0]["reason"])
    rows = [
        {
            "rule": "rejected-record",
            "subject": line["position"] or path.name,
            "problem": line["reason"],
            "family": "TYPING",
            "severity": _BLOCKING,
        }
        for line in rejected
    ]
    rows += [row | {"subject": f"{row['source']} to {row['target']}"} for row in broken]
    distinct = dict.fromkeys(tuple(map(row.get, FILE_VALIDATION.schema.names)) for row in rows)
    rows = [dict(zip(FILE_VALIDATION.schema.names, values, strict=True)) for values in distinct]
    weak = dict.fromkeys(line["reason"] for line in lines if line["outcome"] == "WEAK")
    return _answer(
        rows, PROFILE, evaluated, [Limitation(LimitationCode.WEAK_RECORDS, reason) for reason in weak]
    )


def _answer(rows: list[dict[str, Any]], profile: str, evaluated: int, limits: list[Limitation]) -> Answer:
    failed = any(row["severity"] == _BLOCKING for row in rows)
    passed = ValidationOutcome.QUALIFIED if rows else ValidationOutcome.PASS
    outcome = ValidationOutcome.FAIL if failed else passed
    context = {"outcome": outcome.value, "profile": profile, "evaluated": evaluated}
    batch = FILE_VALIDATION.from_rows(rows, context, [STRUCTURE_ONLY, *limits])
    return Answer(batch, Outcome.FOUND if failed else Outcome.CLEAR)
