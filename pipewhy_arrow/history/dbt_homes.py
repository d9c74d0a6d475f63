"""Where the tables of dbt's nodes were at a scan, to pair a manifest of another target with them."""

import numpy as np

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.formats.dbt.artifacts import Manifest
from pipewhy_arrow.formats.dbt.targets import Home, tables_of
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.schema.codes import BindingScheme
from pipewhy_arrow.schema.tables.ledger import BINDINGS


def dbt_homes(ledger: Ledger, snapshot: Snapshot, manifest: Manifest) -> dict[str, Home]:
    """By unique_id, for the manifest's nodes that the scan's lineage has. Of two homes, its own wins."""
    nodes, canonical = Nodes(ledger), canonical_ids(ledger)
    wanted = {ledger.eraser(key): (key, node) for key, node in tables_of(manifest).items()}
    masters = np.flatnonzero(ledger.column(BINDINGS, "scheme") == BindingScheme.MASTER.value)
    ranked = []
    for row in ledger.read(BINDINGS, masters).to_pylist():
        record = snapshot.record(int(canonical[row["artifact_id"]]))
        if row["namespace"] != "dbt" or row["name"] not in wanted or not record.in_lineage:
            continue
        (key, node), place, name = (
            wanted[row["name"]],
            row["environment"] or "",
            nodes.name(record.artifact_id),
        )
        start = f".{name}".casefold().rfind(f".{place}.".casefold())
        if start >= 0 and (record.is_source or record.logic_ids or node.resource_type == "source"):
            database, _, schema = place.rpartition(".")
            table = name[start + len(place) + 1 :]
            own = node.dotted.rpartition(".")[2]
            home = database or None, schema, own if own.casefold() == table.casefold() else table
            ranked.append((node.dotted == ".".join(filter(None, home)), key, home))
    return {key: home for _, key, home in sorted(ranked, key=lambda each: each[0])}
