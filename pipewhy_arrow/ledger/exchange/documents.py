"""Issue the record model's artifacts: numbered, digested and never changed."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.ledger.governance.eraser import STAND_IN
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.schema.codes import BindingScheme, DocumentKind
from pipewhy_arrow.schema.declare import Column, TableSpec
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION
from pipewhy_arrow.schema.tables.ledger import BINDINGS, LEDGER_TABLES
from pipewhy_arrow.schema.tables.records import DOCUMENT, DOCUMENTS, VOCABULARY_VERSION

PRODUCER: Final = "pipewhy"

_HEADING: Final = ("kind", "subject", "producer", "schema_version", "vocabulary_version")
_REVISED: Final = (
    DocumentKind.PERIMETER,
    DocumentKind.COLUMN_MAPPING,
    DocumentKind.OBLIGATIONS,
    DocumentKind.CROSSWALK,
    DocumentKind.NAMESPACE,
)
_DEFAULTED: Final = {spec.kind: [c for c in spec.columns if c.has_default] for spec in LEDGER_TABLES}

Content = Mapping[TableSpec, Sequence[Mapping[str, Any]]]


@dataclass(frozen=True)
class Document:
    document_id: int
    name: str
    sequence: int
    digest: str


def issue(
    draft: Draft, kind: DocumentKind, subject: str, content: Content, at_ns: int, follows: int | None = None
) -> Document:
    """Add a document with its rows, as ``Draft.add`` takes them less their ``document_id``.

    A revision supersedes the last one of its kind and subject. If it would equal that one, that
    one is returned and nothing is added. Any other document supersedes the one that it ``follows``.
    """
    subject = draft.eraser(subject)
    last = latest(draft, kind, subject)
    document_id = draft.table(DOCUMENTS).num_rows
    parts = {spec: [{**row, DOCUMENT.name: document_id} for row in rows] for spec, rows in content.items()}
    trial = Draft(Ledger())
    trial.eraser = draft.eraser
    for spec, rows in parts.items():
        trial.add(spec, rows)
    digest = digest_of(kind, subject, _contents(trial)[document_id])
    if last and kind in _REVISED and last.digest == digest:
        return last

    for spec, rows in parts.items():
        draft.add(spec, rows)
    sequence = last.sequence + 1 if last else 1
    document = Document(document_id, f"{kind}:{subject}:{sequence}", sequence, digest)
    versions = {"schema_version": SCHEMA_VERSION, "vocabulary_version": VOCABULARY_VERSION}
    supersedes = last.document_id if last and kind in _REVISED else follows
    heading = {"kind": kind, "subject": subject, "producer": PRODUCER, "issued_at": at_ns // 1000}
    draft.add(DOCUMENTS, [vars(document) | heading | versions | {"supersedes_id": supersedes}])
    return document


def latest(ledger: Ledger, kind: DocumentKind, subject: str) -> Document | None:
    of_subject = ledger.column(DOCUMENTS, "subject_id") == ledger.text_id(subject)
    rows = ledger.read(DOCUMENTS, np.flatnonzero(of_subject)).to_pylist()
    row = next((row for row in reversed(rows) if row["kind"] == kind), None)
    return row and Document(row["document_id"], row["name"], row["sequence"], row["digest"])


def master_identifier(ledger: Ledger, namespace: str, artifact_id: int) -> str:
    """What a node's system of record calls it or, failing that, an identifier minted in this workspace."""
    is_master = ledger.column(BINDINGS, "scheme") == BindingScheme.MASTER.value
    own = ledger.column(BINDINGS, "name_id")[
        is_master & (ledger.column(BINDINGS, "artifact_id") == artifact_id)
    ]
    return (ledger.text(int(own[-1])) if len(own) else None) or f"urn:pipewhy:{namespace}:{artifact_id}"


def digest_of(kind: str, subject: str, content: Mapping[str, pa.RecordBatch]) -> str:
    """The digest of a new document with these rows, as ``Ledger.read`` gives them, by their table's kind."""
    return _digest(_canonical([kind, subject, PRODUCER, SCHEMA_VERSION, VOCABULARY_VERSION], content))


def check_digests(ledger: Ledger) -> tuple[list[int], list[int]]:
    """The documents that do not match their digests, and those that cannot since text was erased in them."""
    contents, altered, erased = _contents(ledger), list[int](), list[int]()
    for row in ledger.read(DOCUMENTS).to_pylist():
        form = _canonical([row[name] for name in _HEADING], contents[row["document_id"]])
        if _digest(form) != row["digest"]:
            (erased if STAND_IN.search(form.decode()) else altered).append(row["document_id"])
    return altered, erased


def _contents(ledger: Ledger) -> defaultdict[int, dict[str, pa.RecordBatch]]:
    """The rows of each document. They were added together, so they follow on each other."""
    contents = defaultdict[int, dict[str, pa.RecordBatch]](dict)
    for spec in ledger.filled():
        if DOCUMENT in spec.columns:
            rows = ledger.read(spec)
            runs = np.unique(ledger.column(spec, DOCUMENT.name), return_index=True, return_counts=True)
            for document_id, start, size in zip(*runs, strict=True):
                contents[int(document_id)][spec.kind] = rows.slice(start, size)
    return contents


def _canonical(heading: Sequence[str], content: Mapping[str, pa.RecordBatch]) -> bytes:
    """JSON with sorted keys, which leaves out where in the ledger the rows are.

    It also leaves out a column that has only its default, so that adding one changes no earlier digest.
    """
    plain = {}
    for kind, rows in content.items():
        unset = [c.plain_name or c.name for c in _DEFAULTED[kind] if _is_unset(c, rows)]
        plain[kind] = rows.drop_columns([rows.schema.names[0], DOCUMENT.name, "position", *unset]).to_pylist()
    return msgspec.json.encode([*heading, plain], order="sorted")


def _is_unset(column: Column, rows: pa.RecordBatch) -> bool:
    default = Ledger().plain(column, column.fill(len(rows)))
    return bool(rows[column.plain_name or column.name].to_pylist() == default.to_pylist())


def _digest(form: bytes) -> str:
    return "sha256:" + hashlib.sha256(form).hexdigest()
