"""Issue the column mapping and the processing context of many models at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.ledger.exchange.documents import PRODUCER, digest_of
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.logic_versions import Plan, plan_columns
from pipewhy_arrow.ledger.shared_rows import Columns, stored
from pipewhy_arrow.ledger.states import holding
from pipewhy_arrow.ledger.table_edges import datasets_at
from pipewhy_arrow.schema.codes import BindingScheme, DocumentKind, Level
from pipewhy_arrow.schema.declare import TEXT, U64, TableSpec
from pipewhy_arrow.schema.metadata import SCHEMA_VERSION
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS, BINDINGS, TRANSITIONS
from pipewhy_arrow.schema.tables.ledger_assertions import COLUMN_MAPPINGS, DERIVATIONS, PROCESSING_CONTEXTS
from pipewhy_arrow.schema.tables.records import DOCUMENT, DOCUMENTS, VOCABULARY_VERSION


def issue_model_documents(
    draft: Draft, namespace: str, plans: Mapping[int, Plan], since: int, at_ns: int
) -> None:
    """Issue a processing context for each model whose plan is not that of its last one.

    Those models get a column mapping too, as do the ones whose column assertions have changed after
    the position ``since``. A model with no column lineage gets none.
    """
    ids = np.array(sorted(plans), np.uint64)
    wanted = [ids, draft.intern([plans[id_].plan for id_ in ids.tolist()])]
    last = [draft.column(PROCESSING_CONTEXTS, name)[::-1] for name in ("artifact_id", "plan_id")]
    newest = np.unique(last[0], return_index=True)[1]
    replanned = ids[find_rows([column.take(newest) for column in last], wanted) < 0].astype(np.int64)
    contexts = plan_columns(plans, pa.array(replanned, U64)) | {"artifact_id": pa.array(replanned, U64)}
    _issue(draft, DocumentKind.PROCESSING_CONTEXT, PROCESSING_CONTEXTS, replanned, contexts, namespace, at_ns)

    is_column = draft.column(ASSERTIONS, "level") == Level.COLUMN.value
    touched = draft.column(ASSERTIONS, "position") > since
    touched[draft.column(TRANSITIONS, "assertion_id")[draft.column(TRANSITIONS, "position") > since]] = True
    remapped = datasets_at(draft, np.flatnonzero(touched & is_column))[1]
    due = np.intersect1d(np.concatenate([replanned, remapped]), ids.astype(np.int64))
    if len(due):
        rows = np.flatnonzero(holding(draft) & is_column)
        owners = datasets_at(draft, rows)[1]
        order = np.argsort(owners, kind="stable")
        order = order[np.isin(owners.take(order), due)]
        mapped = _mapping(draft, rows.take(order))
        mapped["plan"] = plan_columns(plans, pa.array(owners.take(order), U64))["plan"]
        _issue(
            draft, DocumentKind.COLUMN_MAPPING, COLUMN_MAPPINGS, owners.take(order), mapped, namespace, at_ns
        )


def _mapping(ledger: Ledger, assertion_ids: Positions) -> dict[str, pa.Array]:
    own = ledger.table(ASSERTIONS).take(assertion_ids)
    derivations = ledger.table(DERIVATIONS).select(["subtype", "masking"]).take(own["derivation_id"])
    names = {
        "output_column": "target_column",
        "input_dataset": "source_name",
        "input_column": "source_column",
    }
    return {
        **{name: own[name] for name in ("assertion_id", "mode")},
        **{name: derivations[name] for name in derivations.schema.names},
        **{name: ledger.texts(own[f"{stated}_id"].to_numpy()) for name, stated in names.items()},
    }


def _issue(
    draft: Draft,
    kind: DocumentKind,
    spec: TableSpec,
    owners: Positions,
    rows: Columns,
    namespace: str,
    at_ns: int,
) -> None:
    """As ``documents.issue``, with a document for each dataset in ``owners``, which are by row and sorted."""
    if not len(owners):
        return
    datasets, starts, sizes = np.unique(owners, return_index=True, return_counts=True)
    first_id = draft.table(DOCUMENTS).num_rows
    document_ids = np.repeat(first_id + np.arange(len(datasets)), sizes)
    content = stored(draft, spec, {**rows, DOCUMENT.name: pa.array(document_ids)}, len(owners))
    plain = draft.read(spec, draft.append(spec, len(owners), **content))

    earlier = draft.read(DOCUMENTS, np.flatnonzero(draft.column(DOCUMENTS, "kind") == kind))
    last = {row["subject"]: row for row in earlier.select(["subject", "sequence", "document_id"]).to_pylist()}
    headings: list[dict[str, Any]] = []
    for subject, start, size in zip(_subjects(draft, namespace, datasets), starts, sizes, strict=True):
        before = last.get(subject)
        sequence = before["sequence"] + 1 if before else 1
        last[subject] = {
            "document_id": first_id + len(headings),
            "kind": kind,
            "subject": subject,
            "sequence": sequence,
            "name": f"{kind}:{subject}:{sequence}",
            "digest": digest_of(kind, subject, {spec.kind: plain.slice(start, size)}),
            "producer": PRODUCER,
            "schema_version": SCHEMA_VERSION,
            "vocabulary_version": VOCABULARY_VERSION,
            "supersedes_id": before["document_id"] if before and spec is COLUMN_MAPPINGS else None,
            "issued_at": at_ns // 1000,
        }
        headings.append(last[subject])
    draft.add(DOCUMENTS, headings)


def _subjects(draft: Draft, namespace: str, datasets: Positions) -> list[str]:
    """``documents.master_identifier`` of each."""
    is_master = draft.column(BINDINGS, "scheme") == BindingScheme.MASTER.value
    owners, name_ids = (draft.column(BINDINGS, name)[is_master] for name in ("artifact_id", "name_id"))
    masters = dict(zip(owners.tolist(), draft.texts(name_ids).to_pylist(), strict=True))
    subjects = [masters.get(id_) or f"urn:pipewhy:{namespace}:{id_}" for id_ in datasets.tolist()]
    return list(draft.texts(draft.intern(pa.array(subjects, TEXT))).to_pylist())
