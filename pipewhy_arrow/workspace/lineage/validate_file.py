"""``pipewhy lineage validate FILE``: judge a file on its own, with no workspace."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.formats.prov.constraints import violations
from pipewhy_arrow.formats.prov.read import read_document
from pipewhy_arrow.formats.prov.violations import FAMILIES
from pipewhy_arrow.formats.sniff import Format, sniff
from pipewhy_arrow.ledger.assurance.constraints import PROFILE
from pipewhy_arrow.ledger.assurance.validation import evaluate
from pipewhy_arrow.schema.assurance_codes import Severity, ValidationOutcome
from pipewhy_arrow.schema.codes import Outcome
from pipewhy_arrow.schema.errors import FormatError, NotFoundError
from pipewhy_arrow.schema.metadata import Limitation
from pipewhy_arrow.schema.tables.file_validation import FILE_VALIDATION
from pipewhy_arrow.workspace.answer import Answer
from pipewhy_arrow.workspace.config.sections import CONFIG_NAME
from pipewhy_arrow.workspace.importers.lineage_import import lineage_import
from pipewhy_arrow.workspace.lineage.ledger_access import read_ledger
from pipewhy_arrow.workspace.lineage.validate import STRUCTURE_ONLY, violation_columns

_BLOCKING: Final = Severity.BLOCKING.value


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
    unread = [Limitation("NOT_CHECKED", reason) for reason in dict.fromkeys(e.reason for e in unjudged)]
    return _answer(rows, "PROV-CONSTRAINTS", document.record_count, unread)


def _imported(path: Path) -> Answer:
    """Apply the ledger's rules to what the file gives in a workspace that is thrown away."""
    with TemporaryDirectory(prefix="pipewhy-") as folder:
        root = Path(folder)
        (root / CONFIG_NAME).touch()
        lines = lineage_import(root, [path]).batch.to_pylist()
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
    return _answer(rows, PROFILE, evaluated, [Limitation("WEAK_RECORDS", reason) for reason in weak])


def _answer(rows: list[dict[str, Any]], profile: str, evaluated: int, limits: list[Limitation]) -> Answer:
    failed = any(row["severity"] == _BLOCKING for row in rows)
    passed = ValidationOutcome.QUALIFIED if rows else ValidationOutcome.PASS
    outcome = ValidationOutcome.FAIL if failed else passed
    context = {"outcome": outcome.value, "profile": profile, "evaluated": evaluated}
    batch = FILE_VALIDATION.from_rows(rows, context, [STRUCTURE_ONLY, *limits])
    return Answer(batch, Outcome.FOUND if failed else Outcome.CLEAR)
