"""Take the derivations of PROV documents into the ledger."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import pyarrow as pa

from pipewhy_arrow.formats.prov.derivations import Derivation, derivations
from pipewhy_arrow.formats.prov.read import read_document
from pipewhy_arrow.history.ledger import OpenLedger
from pipewhy_arrow.importers.outcome import Imported
from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.ledger.statement_rules import ELEMENTS
from pipewhy_arrow.ledger.statements import assert_statements
from pipewhy_arrow.schema.codes import CaptureMethod
from pipewhy_arrow.schema.declare import U64
from pipewhy_arrow.schema.errors import FormatError
from pipewhy_arrow.schema.secrets import mask_name

NAMESPACE: Final = "iri"
"""An IRI means the same everywhere, so all of them share one namespace."""

ORIGIN: Final = "prov"
"""One for all documents, so that a copy of a file neither repeats an assertion nor undoes a correction."""

_DETAILS: Final = ("activity", "event_at", "plan", "agents", "on_behalf_of", "attributed_to")


def take(opened: OpenLedger[Draft], paths: Sequence[Path]) -> list[Imported]:
    """Assert each stated derivation. A file that cannot be read is rejected, and the others are taken."""
    return [line for path in paths for line in _take_file(opened, path)]


def _take_file(opened: OpenLedger[Draft], path: Path) -> list[Imported]:
    try:
        document = read_document(path)
    except FormatError as error:
        return [Imported(path, "REJECTED", 1, reason=str(error))]
    found, weaknesses = derivations(document)
    written, found = found, [_without_secrets(each) for each in found]
    if dropped := sum(one != other for one, other in zip(written, found, strict=True)):
        weaknesses["A password or token in an IRI was dropped."] = dropped
    lines = [Imported(path, "WEAK", count, reason=reason) for reason, count in weaknesses.items()]
    lines += [
        Imported(
            path, "REJECTED" if each.malformed else "WEAK", 1, position=each.position, reason=each.reason
        )
        for each in document.skipped
    ]
    if not found:
        return [Imported(path, "TAKEN", document.record_count), *lines]
    taken = assert_statements(opened.ledger, _statements(opened, found, path), ORIGIN, opened.now_ns)
    refused = [
        Imported(path, "REJECTED", 1, position=f"{each.source} to {each.target}", reason=reason)
        for each, reason in zip(found, taken.refusals.columns()["reason"].to_pylist(), strict=True)
        if reason
    ]
    count = document.record_count - len(refused)
    return [Imported(path, "TAKEN", count, int(taken.added.sum())), *lines, *refused]


def _without_secrets(derivation: Derivation) -> Derivation:
    def public(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(mask_name, value))
        return mask_name(value) if isinstance(value, str) else value

    return Derivation(**{name: public(value) for name, value in vars(derivation).items()})


def _statements(opened: OpenLedger[Draft], found: list[Derivation], path: Path) -> pa.RecordBatch:
    sources, targets, count = [each.source for each in found], [each.target for each in found], len(found)
    references = [Reference(name, exact_case=True, namespace=NAMESPACE) for name in sources + targets]
    ids = pa.array([r.artifact_id for r in resolve_references(opened.ledger, references, opened.now_ns)], U64)
    return pa.record_batch(
        {
            "source_id": ids[:count],
            "target_id": ids[count:],
            "source_namespace": pa.repeat(NAMESPACE, count),
            "target_namespace": pa.repeat(NAMESPACE, count),
            "source_name": sources,
            "target_name": targets,
            "producer": pa.repeat(ORIGIN, count),
            "method": pa.repeat(CaptureMethod.DECLARED.name, count),
            "bundle": [each.bundle or path.name for each in found],
            **{name: pa.array([getattr(e, name) for e in found], ELEMENTS[name].type) for name in _DETAILS},
        }
    )
