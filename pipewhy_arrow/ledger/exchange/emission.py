"""Record an export: its crosswalk, its place in the sequence, and the digest of what it holds."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import msgspec
import numpy as np
import pyarrow as pa

from pipewhy_arrow.ledger.exchange.documents import PRODUCER, issue
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.ledger.governance.declarations import plain_rows
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.schema.codes import DocumentKind
from pipewhy_arrow.schema.declare import I64
from pipewhy_arrow.schema.ledger_codes import Fidelity, PayloadPattern
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION
from pipewhy_arrow.schema.tables.ledger import LEDGER_TABLES
from pipewhy_arrow.schema.tables.ledger_exchange import CROSSWALK_MAPPINGS, CROSSWALKS, PAYLOADS
from pipewhy_arrow.schema.tables.records import DOCUMENTS

_MANDATORY: Final = [
    "artifact_id",
    "kind",
    "assertion_id",
    "source_id",
    "target_id",
    "relation",
    "state",
    "withheld",
]
_MERGE_KEYS: Final = ["artifact_id", "assertion_id"]


@dataclass(frozen=True)
class Crosswalk:
    """Where a profile puts the record model's elements. One that neither mapping lists is dropped."""

    profile: str
    standard: str
    lossless: Mapping[str, str]
    lossy: Mapping[str, str]
    conflicts: Sequence[str] = ()
    conformance_evidence: str | None = None

    def mappings(self) -> list[dict[str, Any]]:
        elements = sorted(
            {id_ for spec in LEDGER_TABLES for column in spec.columns for id_ in column.elements}
        )
        terms = {**self.lossless, **self.lossy}
        grades = dict.fromkeys(self.lossless, Fidelity.LOSSLESS) | dict.fromkeys(self.lossy, Fidelity.LOSSY)
        return [
            {"element": id_, "term": terms.get(id_), "fidelity": grades.get(id_, Fidelity.DROPPED)}
            for id_ in elements
        ]


@dataclass(frozen=True)
class Request:
    """What an export was asked for. ``as_of`` is in microseconds."""

    scope_ids: Sequence[int]
    as_of: int | None
    redaction_level: str


def emit(
    draft: Draft, extract: Extract, crosswalk: Crosswalk, request: Request, namespace: str, at_ns: int
) -> dict[str, Any]:
    """Issue the payload's document, and any new crosswalk. Returns the payload's heading, as JSON."""
    mappings = crosswalk.mappings()
    pair = f"{PRODUCER}-{SCHEMA_VERSION}/{crosswalk.profile}"
    content = {CROSSWALKS: [vars(crosswalk)], CROSSWALK_MAPPINGS: mappings}
    aligned = issue(draft, DocumentKind.CROSSWALK, pair, content, at_ns)
    facts = {
        "profile": crosswalk.profile,
        "pattern": PayloadPattern.SNAPSHOT,
        "mandatory_columns": _MANDATORY,
        "merge_keys": _MERGE_KEYS,
        "content_digest": content_digest(extract),
        "ledger_position": extract.position,
        "withheld_count": extract.withheld_count,
    }
    disclosed = extract.nodes["artifact_id"].to_numpy()
    row = facts | vars(request) | {"crosswalk_document_id": aligned.document_id, "disclosed_ids": disclosed}
    earlier = _answers_to(draft, crosswalk.profile, request)
    follows = int(draft.column(PAYLOADS, "document_id")[earlier[-1]]) if earlier else None
    payload = issue(
        draft, DocumentKind.PAYLOAD, f"urn:pipewhy:{namespace}", {PAYLOADS: [row]}, at_ns, follows
    )
    return facts | {
        "name": payload.name,
        "producer": PRODUCER,
        "schema_version": SCHEMA_VERSION,
        "sequence": payload.sequence,
        "follows": None if follows is None else draft.read(DOCUMENTS, [follows])["name"][0].as_py(),
        "namespace": namespace,
        "emitted_at": _time(at_ns // 1000),
        "as_of": None if request.as_of is None else _time(request.as_of),
        "scope_ids": list(map(str, request.scope_ids)),
        "redaction_level": request.redaction_level,
        "lost": [row["element"] for row in mappings if row["fidelity"] is not Fidelity.LOSSLESS],
        "crosswalk": {
            "name": aligned.name,
            "digest": aligned.digest,
            "standard": crosswalk.standard,
            "mappings": mappings,
        },
    }


def disclosed_before(ledger: Ledger, profile: str, request: Request) -> list[int]:
    """The nodes that earlier payloads of the same request had."""
    ids = ledger.table(PAYLOADS)["disclosed_ids"].take(pa.array(_answers_to(ledger, profile, request), I64))
    return list(ids.flatten().unique().to_pylist())


def _answers_to(ledger: Ledger, profile: str, request: Request) -> list[int]:
    """The rows of the payloads that answered the same request. Each replaces the one before it."""
    asked = {"profile": profile, **vars(request), "scope_ids": list(request.scope_ids)}
    earlier = plain_rows(ledger.read(PAYLOADS).select(list(asked)))
    return [at for at, row in enumerate(earlier) if row == asked]


def content_digest(extract: Extract) -> str:
    """The same in every profile. docs/lineage.md gives the canonical form."""
    digest = hashlib.sha256(msgspec.json.encode([PRODUCER, SCHEMA_VERSION]))
    for rows in (extract.nodes, extract.assertions):
        for name in sorted(rows.schema.names):
            values = rows[name].cast(I64) if pa.types.is_timestamp(rows[name].type) else rows[name]
            if values.null_count < len(values):
                digest.update(msgspec.json.encode([name, values.to_pylist()]))
    return f"sha256:{digest.hexdigest()}"


def _time(microseconds: int) -> str:
    return str(np.datetime_as_string(np.datetime64(microseconds, "us"), "us", "UTC"))
