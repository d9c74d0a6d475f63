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
from pipewhy_arrow.ledger.exchange.emission import content_digest
from pipewhy_arrow.ledger.exchange.extract import Extract
from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.identity.resolve import NO_NAMESPACE
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.ledger.payload import MasterId, Reference
from pipewhy_arrow.ledger.statement_rules import ELEMENTS
from pipewhy_arrow.ledger.statements import assert_statements
from pipewhy_arrow.schema.codes import NodeKind
from pipewhy_arrow.schema.declare import TEXT, U64
from pipewhy_arrow.schema.errors import FormatError, InvalidInputError
from pipewhy_arrow.schema.limits import LINEAGE_EXPORT
from pipewhy_arrow.schema.metadata import read_metadata

_ENDS: Final = ("source", "target")
_AS_ASSERTED: Final = [f"{end}_{part}" for end in _ENDS for part in ("namespace", "name", "column")]
_NEEDED: Final = {
    **dict.fromkeys(
        ("artifact_id", "canonical_id", "parent_id", "assertion_id", "source_id", "target_id"), U64
    ),
    **dict.fromkeys(("record", "kind", "name", "namespace", "master_id"), TEXT),
    "holds": pa.bool_(),
}
_OPTIONAL: Final = dict.fromkeys(_AS_ASSERTED, TEXT) | {
    name: column.type for name, column in ELEMENTS.items()
}
_AGAIN: Final = "Export it again."


def take(opened: OpenLedger[Draft], paths: Sequence[Path]) -> list[Imported]:
    """The assertions that held at the export accumulate. A file that fails its digest gives nothing."""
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
            Extract(nodes, assertions, 0),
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
    held = exported.assertions.filter(exported.assertions["holds"])
    nodes = {row["artifact_id"]: row for row in exported.nodes.to_pylist()}
    used = np.unique(np.concatenate([held[f"{end}_id"].to_numpy() for end in _ENDS])).tolist()
    references = {id_: found for id_ in used if (found := _reference(nodes, id_, workspace))}
    resolved = resolve_references(opened.ledger, list(references.values()), opened.now_ns)
    theirs, ours = pa.array(list(references), U64), pa.array([each.artifact_id for each in resolved], U64)
    columns = {name: held[name] for name in (*ELEMENTS, *_AS_ASSERTED) if name in held.schema.names}
    columns |= {f"{end}_id": ours.take(pc.index_in(held[f"{end}_id"], theirs)) for end in _ENDS}
    named = pc.and_(columns["source_id"].is_valid(), columns["target_id"].is_valid())
    statements = pa.record_batch(columns).filter(named)
    taken = assert_statements(opened.ledger, statements, f"pipewhy:{workspace}", opened.now_ns)
    refused = np.flatnonzero(taken.refusals.refused).tolist()
    lines = [Imported(path, "TAKEN", statements.num_rows - len(refused), int(taken.added.sum()))]
    if named.false_count:
        reason = "The export withholds the name of an end, so these assertions are left out."
        lines.append(Imported(path, "WEAK", named.false_count, reason=reason))
    ids, reasons = held["assertion_id"].filter(named), taken.refusals.columns()["reason"]
    return lines + [
        Imported(path, "REJECTED", 1, position=f"assertion {ids[at]}", reason=reasons[at].as_py())
        for at in refused
    ]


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
