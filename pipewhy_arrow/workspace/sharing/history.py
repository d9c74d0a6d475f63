"""What a workspace has seen over time, as a bundle and an archive both hold it."""

from typing import Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import NULL_ID, BindingScheme
from pipewhy_arrow.schema.declare import TEXT, TableSpec
from pipewhy_arrow.schema.metadata import Limitation, read_metadata, with_metadata
from pipewhy_arrow.schema.tables.ledger import BINDINGS
from pipewhy_arrow.schema.tables.parcels import SHARED_EPISODES, SHARED_EVENTS, SHARED_KEYS
from pipewhy_arrow.schema.tables.registry import REGISTRY_EPISODES, REGISTRY_EVENTS, REGISTRY_KEYS
from pipewhy_arrow.schema.tables.shared_lineage import SHARED_NODES
from pipewhy_arrow.store.reader import Reader
from pipewhy_arrow.workspace.incidents import incidents_table
from pipewhy_arrow.workspace.snapshots import snapshots_table

_REGISTRY_TABLES: Final = {
    REGISTRY_EPISODES.kind: SHARED_EPISODES,
    REGISTRY_EVENTS.kind: SHARED_EVENTS,
    REGISTRY_KEYS.kind: SHARED_KEYS,
}


def history_tables(reader: Reader, nodes: Nodes | None = None) -> dict[str, pa.RecordBatch]:
    """This workspace's own nodes, scans, incidents and registries, by view name, with nothing withheld.

    ``nodes`` are those of the reader's ledger, if the caller has them already.
    """
    nodes, log = nodes or Nodes(reader.ledger()), reader.incident_log()
    registries = {
        registry_id: (policy, reader.live_tables(registry_id))
        for policy, registry_id in reader.registries().items()
    }
    return {
        "nodes": _nodes(nodes, reader.namespace),
        "snapshots": snapshots_table(reader),
        "incidents": incidents_table(reader, nodes),
        "incident_events": log.events,
        "incident_episodes": log.episodes,
        **{kind: _of_registries(kind, spec, registries) for kind, spec in _REGISTRY_TABLES.items()},
    }


def _nodes(nodes: Nodes, namespace: str) -> pa.RecordBatch:
    ledger, ids = nodes.ledger, np.arange(len(nodes.kinds), dtype=np.uint64)
    masters = np.full(len(ids), NULL_ID, np.uint64)
    is_master = ledger.column(BINDINGS, "scheme") == BindingScheme.MASTER.value
    masters[ledger.column(BINDINGS, "artifact_id")[is_master]] = ledger.column(BINDINGS, "name_id")[is_master]
    columns = {
        "artifact_id": ids,
        "kind": pc.utf8_lower(nodes.kind_names(ids)),
        "namespace": ledger.texts(nodes.namespace_ids),
        "name": nodes.names(ids),
        "master_id": ledger.texts(masters),
        "parent_id": pa.array(nodes.parent_ids, mask=nodes.parent_ids == NULL_ID),
        "scanned": nodes.scanned,
    }
    return SHARED_NODES.batch(columns, {"namespace": namespace, "ledger_position": ledger.position})


def _of_registries(
    kind: str, spec: TableSpec, registries: dict[str, tuple[str, dict[str, pa.RecordBatch]]]
) -> pa.RecordBatch:
    parts, contexts = [spec.empty()], {}
    limitations: list[Limitation] = []
    for registry_id, (policy, tables) in registries.items():
        own, metadata = tables[kind], read_metadata(tables[kind].schema)
        columns = dict(zip(own.schema.names, own.columns, strict=True))
        parts.append(spec.batch(columns | {"registry_id": pa.repeat(pa.scalar(registry_id, TEXT), len(own))}))
        contexts[registry_id] = {"policy": policy, "context": metadata.context}
        limitations += metadata.limitations
    return with_metadata(pa.concat_batches(parts), spec.kind, {"registries": contexts}, limitations)
