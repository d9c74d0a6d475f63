"""Take the lineage that another workspace exported in the ``arrow`` profile."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.formats.expansion import flat_bytes, ipc_bytes
from pipewhy_arrow.history.ledger import OpenLedger
from pipewhy_arrow.importers.outcome import Imported
from pipewhy_arrow.kernels.ids import Positions
from pipewhy_arrow.kernels.rows import find_rows
from pipewhy_arrow.ledger.exchange.emission import content_digest
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.ledger.exchange.relays import Relays
from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.identity.resolve import NO_NAMESPACE
from pipewhy_arrow.ledger.log import Draft, Ledger
from pipewhy_arrow.ledger.payload import MasterId, Reference
from pipewhy_arrow.ledger.statement_rules import ELEMENTS
from pipewhy_arrow.ledger.statements import assert_statements
from pipewhy_arrow.schema.arguments import as_uint64
from pipewhy_arrow.schema.codes import NULL_ID, AssertionState, NodeKind
from pipewhy_arrow.schema.declare import TEXT, U64
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError
from pipewhy_arrow.schema.limits import LINEAGE_EXPORT
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS

_ENDS: Final = ("source", "target")
_AS_ASSERTED: Final = [f"{end}_{part}" for end in _ENDS for part in ("namespace", "name", "column")]
_NEEDED: Final = {
    **dict.fromkeys(
        ("artifact_id", "canonical_id", "parent_id", "assertion_id", "source_id", "target_id"), U64
    ),
    "supersedes_id": U64,
    **dict.fromkeys(("record", "kind", "name", "namespace", "master_id", "state"), TEXT),
    "holds": pa.bool_(),
}
_OPTIONAL: Final = dict.fromkeys(_AS_ASSERTED, TEXT) | {
    name: column.type for name, column in ELEMENTS.items()
}
_AGAIN: Final = "Export it again."
_WITHDRAWN: Final = "The sender has retracted, superseded or otherwise taken back these assertions."
_UNNAMED: Final = "The export withholds the name of an end, so these assertions are left out."
_OUTDATED: Final = "A later payload, which is already imported, says otherwise of these assertions."


def take(opened: OpenLedger[Draft], paths: Sequence[Path]) -> list[Imported]:
    """Take what held at the export, and take back what no longer did. An altered file gives nothing."""
    lines = []
    for path in paths:
        try:
            exported, workspace = _read(path)
        except (FormatError, InvalidInputError) as error:
            lines.append(Imported(path, "REJECTED", 1, reason=str(error)))
        else:
            lines += _take(opened, path, exported, workspace)
    return lines


def _read(path: Path) -> tuple[Extract, str]:
    try:
        LINEAGE_EXPORT.check(path.stat().st_size, "It")
        data = pa.py_buffer(path.read_bytes())
        LINEAGE_EXPORT.check(ipc_bytes(data), "Once decoded, it")
        rows = pa.concat_batches([*pa.ipc.open_file(data).read_all().to_batches()])
        rows.validate(full=True)
        LINEAGE_EXPORT.check(sum(map(flat_bytes, rows.columns)), "Once decoded, it")
        _check_columns(rows.schema)
        heading = read_metadata(rows.schema).context
        nodes, assertions = (
            rows.filter(pc.equal(rows["record"], record)).drop_columns("record")
            for record in ("NODE", "ASSERTION")
        )
        exported, stated, workspace = (
            Extract(nodes, assertions, as_uint64("Its ledger_position", heading.get("ledger_position", 0))),
            heading["content_digest"],
            heading["namespace"],
        )
        digest = content_digest(exported)
    except (pa.ArrowException, OSError, KeyError, OverflowError, TypeError, UnicodeError) as error:
        raise FormatError(f"It is not a whole export: {error}.", _AGAIN) from error
    if digest != stated:
        raise FormatError("Its rows do not match its digest, so it has changed since its export.", _AGAIN)
    _check_rows(exported)
    return exported, str(workspace)


def _check_columns(schema: pa.Schema) -> None:
    """An element may be absent, as it is from the export of a release that did not have it."""
    found = {field.name: field.type for field in schema}
    wrong = [name for name in found if len(schema.get_all_field_indices(name)) > 1]
    wrong += [name for name, kind in _NEEDED.items() if found.get(name) != kind]
    wrong += [name for name, kind in _OPTIONAL.items() if found.get(name, kind) != kind]
    if wrong:
        raise FormatError(f"Its column {wrong[0]} is missing, repeated or of the wrong type.", _AGAIN)


def _check_rows(exported: Extract) -> None:
    """Its digest shows that it is as it was written, and not that its writer was right."""
    nodes, assertions = exported.nodes, exported.assertions
    ids = nodes["artifact_id"]
    parents = nodes["parent_id"].drop_null()
    named = pa.concat_arrays([parents, *(assertions[f"{end}_id"] for end in _ENDS)])
    tables = ids.filter(nodes["parent_id"].is_null())
    stand_ins = nodes["canonical_id"].filter(pc.is_in(ids, parents))
    faults = {
        "a node's ID is missing or repeated": pc.count_distinct(ids).as_py() < len(ids),
        "an assertion lacks its ID or its state": assertions["assertion_id"].null_count
        or pc.is_in(assertions["state"], pa.array(list(AssertionState.__members__))).false_count,
        "it refers to a node that it lacks": pc.is_in(named, ids).false_count,
        "a node is of an unknown kind": pc.is_in(
            nodes["kind"], pa.array(list(NodeKind.__members__))
        ).false_count,
        "a part of a dataset has parts": pc.is_in(parents, tables).false_count
        or pc.and_(pc.is_in(stand_ins, ids), pc.invert(pc.is_in(stand_ins, tables))).true_count,
    }
    for fault, found in faults.items():
        if found:
            raise FormatError(f"It is not a sound export: {fault}.", _AGAIN)


def _take(opened: OpenLedger[Draft], path: Path, exported: Extract, workspace: str) -> list[Imported]:
    draft, origin = opened.ledger, f"pipewhy:{workspace}"
    relays = Relays(draft, origin)
    outdated = relays.outdated(exported.assertions, exported.position)
    rows = exported.assertions.filter(~outdated)
    nodes = {row["artifact_id"]: row for row in exported.nodes.to_pylist()}

    def statements_of(ledger: Draft, some: pa.RecordBatch) -> pa.RecordBatch:
        """An end whose name is withheld is null."""
        used = np.unique(np.concatenate([some[f"{end}_id"].to_numpy() for end in _ENDS])).tolist()
        references = {id_: found for id_ in used if (found := _reference(nodes, id_, workspace))}
        resolved = resolve_references(ledger, list(references.values()), opened.now_ns)
        theirs, ours = pa.array(list(references), U64), pa.array([each.artifact_id for each in resolved], U64)
        columns = {name: some[name] for name in (*ELEMENTS, *_AS_ASSERTED) if name in some.schema.names}
        ends = {f"{end}_id": ours.take(pc.index_in(some[f"{end}_id"], theirs)) for end in _ENDS}
        return pa.record_batch(columns | ends)

    gone = rows.filter(pc.not_equal(rows["state"], AssertionState.ASSERTED.name))
    untracked = stated_in = np.flatnonzero(relays.untracked())
    if len(untracked):
        stated_in = _rows_between(draft, untracked, statements_of(Draft(draft), gone))
    withdrawn = relays.withdraw(gone, untracked, stated_in)

    held = np.flatnonzero(np.asarray(rows["holds"].fill_null(False)))
    statements = statements_of(draft, rows.take(held))
    named = np.asarray(pc.and_(statements["source_id"].is_valid(), statements["target_id"].is_valid()))
    statements, held = statements.filter(named), held[named]
    ids = rows["assertion_id"].take(held)
    replaced = relays.copies(rows["supersedes_id"].take(held))
    # A correction is linked to the copy that it replaces when it first arrives.
    corrects = np.asarray(pc.and_(replaced.is_valid(), relays.copies(ids).is_null()))
    copies, added, rejected = np.full(len(rows), NULL_ID, np.uint64), 0, list[Imported]()
    for part, batch in (
        (~corrects, statements),
        (corrects, statements.append_column("supersedes_id", replaced)),
    ):
        taken = assert_statements(draft, batch.filter(part), origin, opened.now_ns)
        copies[held[part]], added = taken.assertion_ids, added + int(taken.added.sum())
        refused, reasons = taken.refusals.refused, taken.refusals.columns()["reason"]
        rejected += [
            Imported(path, "REJECTED", 1, position=f"assertion {id_}", reason=reason.as_py())
            for id_, reason in zip(ids.filter(part).filter(refused), reasons.filter(refused), strict=True)
        ]
    relays.note(rows, copies, exported.position)

    notes = [
        Imported(path, "WITHDRAWN", withdrawn, reason=_WITHDRAWN),
        Imported(path, "WEAK", int((~named).sum()), reason=_UNNAMED),
        Imported(path, "WEAK", int(outdated.sum()), reason=_OUTDATED),
    ]
    taken_line = Imported(path, "TAKEN", len(held) - len(rejected), added)
    return [taken_line, *(line for line in notes if line.records), *rejected]


def _rows_between(ledger: Ledger, assertion_ids: Positions, statements: pa.RecordBatch) -> Positions:
    """For each assertion, a statement between the same two nodes; -1 if there is none."""
    names = [f"{end}_id" for end in _ENDS]
    return find_rows(
        [statements[name].fill_null(pa.scalar(NULL_ID, U64)).to_numpy() for name in names],
        [ledger.column(ASSERTIONS, name).take(assertion_ids) for name in names],
    )


def _reference(nodes: dict[int, dict[str, Any]], id_: int, workspace: str) -> Reference | None:
    """Nodes that were stitched there are one here. None if a name is withheld."""
    node = nodes.get(nodes[id_]["canonical_id"], nodes[id_])
    if node["name"] is None:
        return None
    if node["parent_id"] is not None:
        table = _reference(nodes, node["parent_id"], workspace)
        return (
            replace(table, column=node["name"]) if table and node["kind"] == NodeKind.COLUMN.name else table
        )
    # An export drops a master ID's environment, without which dev and prod would become one.
    master = node["master_id"] and MasterId(
        "pipewhy", f"{workspace}:{node['artifact_id']}", node["master_id"]
    )
    namespace = None if node["namespace"] in (NO_NAMESPACE, "dbt") else node["namespace"]
    return Reference(node["name"], NodeKind[node["kind"]], master, namespace=namespace)
