"""Where the tables of dbt's nodes were at a scan, to pair a manifest of another target with them."""

import numpy as np

from pipewhy_arrow.capture.snapshot import Snapshot
from pipewhy_arrow.formats.dbt.artifacts import Manifest
from pipewhy_arrow.formats.dbt.targets import Home, tables_of
from pipewhy_arrow.ledger.identity.stitching import canonical_ids
from pipewhy_arrow.ledger.log import Ledger
from pipewhy_arrow.ledger.nodes import Nodes
from pipewhy_arrow.ledger.payload import MasterId
from pipewhy_arrow.schema.codes import BindingScheme
from pipewhy_arrow.schema.tables.ledger import BINDINGS


def dbt_masters(ledger: Ledger, snapshot: Snapshot) -> list[tuple[int, MasterId]]:
    """Each node that a manifest named in that scan, with its unique_id and its schema."""
    canonical = canonical_ids(ledger)
    rows = np.flatnonzero(ledger.column(BINDINGS, "scheme") == BindingScheme.MASTER.value)
    return [
        (record.artifact_id, MasterId("dbt", row["environment"] or "", row["name"]))
        for row in ledger.read(BINDINGS, rows).to_pylist()
        if row["namespace"] == "dbt"
        and (record := snapshot.record(int(canonical[row["artifact_id"]]))).in_lineage
        if record.logic_ids or not row["name"].startswith("model.")
    ]


def dbt_homes(ledger: Ledger, snapshot: Snapshot, manifest: Manifest) -> dict[str, Home]:
    """By unique_id, for the manifest's nodes that the scan's lineage has. Of two homes, its own wins."""
    nodes, ranked = Nodes(ledger), []
    wanted = {ledger.eraser(key): (key, node) for key, node in tables_of(manifest).items()}
    for id_, master in dbt_masters(ledger, snapshot):
        place, name = master.environment, nodes.name(id_)
        if master.value in wanted and (start := f".{name}".casefold().rfind(f".{place}.".casefold())) >= 0:
            (key, node), (database, _, schema) = wanted[master.value], place.rpartition(".")
            table, own = name[start + len(place) + 1 :], node.dotted.rpartition(".")[2]
            home = database or None, schema, own if own.casefold() == table.casefold() else table
            ranked.append((node.dotted == ".".join(filter(None, home)), key, home))
    return {key: home for _, key, home in sorted(ranked, key=lambda each: each[0])}
