"""Note an export in the ledger, so that a disposition can list it among the holders."""

from typing import Final

import numpy as np
import pyarrow as pa

from pipewhy_arrow.bundles.editing import WITHHELD, column
from pipewhy_arrow.formats.package.read import Package
from pipewhy_arrow.ledger.exchange.emission import Crosswalk, Request, emit
from pipewhy_arrow.ledger.exchange.extract import DESCRIBING, Extract
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.metadata import read_metadata
from pipewhy_arrow.schema.tables.bundles import SHARED_ASSERTIONS
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS

_CROSSWALK: Final = Crosswalk(
    "bundle",
    "The nodes and assertions of a PipeWhy bundle",
    lossless={"avs-record-state": "state", "eot-ingestion-time": "recorded_at", "fni-field-name": "name"},
    lossy={
        element: name
        for spec in (ASSERTIONS, *DESCRIBING)
        for each in spec.columns
        if (name := each.plain_name or each.name) in SHARED_ASSERTIONS.schema.names
        for element in each.elements
    }
    | {"dni-master-id": "master_id", "dni-namespace-binding": "namespace, name"},
    conflicts=["A null cannot tell unknown from withheld."],
)


def record_disclosure(draft: Draft, bundle: Package, at_ns: int) -> None:
    """The payload's digest is that of the bundle's nodes and assertions."""
    nodes, assertions, asked = bundle.tables["nodes"], bundle.tables["assertions"], bundle.manifest.context
    position = read_metadata(nodes.schema).context["ledger_position"]
    rows = Extract(_marked(nodes, "name"), _marked(assertions, "source_name", "target_name"), position)
    datasets = column(nodes, "artifact_id")[np.asarray(nodes["parent_id"].is_null())]
    request = Request(datasets.tolist() if asked["selection"] else [], None, asked["redaction"].upper())
    emit(draft, rows, _CROSSWALK, request, bundle.manifest.namespace, at_ns)


def _marked(rows: pa.RecordBatch, *names: str) -> pa.RecordBatch:
    """With the ``withheld`` column of an extract, which has an item where one of these names is null."""
    unnamed = np.logical_or.reduce([np.asarray(rows[name].is_null()) for name in names])
    return rows.append_column("withheld", pa.array([[], [WITHHELD]]).take(unnamed.astype(np.int8)))
