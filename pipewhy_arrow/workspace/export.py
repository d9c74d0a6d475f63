"""``pipewhy export``: write the latest ``why`` and its evidence to a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Final

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from pipewhy_arrow.bundles.editing import WITHHELD, column
from pipewhy_arrow.bundles.gather import Request, gather
from pipewhy_arrow.bundles.manifests import files_answer
from pipewhy_arrow.config.outputs import check_output
from pipewhy_arrow.formats.package.manifest import PackageKind
from pipewhy_arrow.formats.package.read import Package
from pipewhy_arrow.formats.package.write import replaceable, table_parts, write_package
from pipewhy_arrow.history.ledger import edit_ledger
from pipewhy_arrow.ledger.exchange.emission import Crosswalk, emit
from pipewhy_arrow.ledger.exchange.emission import Request as PayloadRequest
from pipewhy_arrow.ledger.exchange.extract import DESCRIBING, Extract
from pipewhy_arrow.ledger.log import Draft
from pipewhy_arrow.schema.errors import InvalidInputError
from pipewhy_arrow.schema.limitation_codes import LimitationCode
from pipewhy_arrow.schema.metadata import Limitation, read_metadata
from pipewhy_arrow.schema.result import Answer
from pipewhy_arrow.schema.tables.bundles import SHARED_ASSERTIONS
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS
from pipewhy_arrow.store.store import Store, writable_copy

_FORMATS: Final = ("arrow", "parquet", "duckdb")
_NOT_NOTED: Final = Limitation(
    LimitationCode.EXPORT_NOT_NOTED,
    "The store cannot be written, so `pipewhy lineage dispose` will not list this export among the holders.",
)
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


def export(root: Path, folder: Path, format: str, request: Request, why: Callable[[], Answer]) -> Answer:
    """Write a bundle or, in another ``format`` than "arrow", its views. The ledger notes the export."""
    if format not in _FORMATS:
        raise InvalidInputError(f"format cannot be {format!r}.", f"It can be {', '.join(_FORMATS)}.")
    kind = PackageKind.BUNDLE if format == "arrow" else PackageKind.VIEWS
    check_output(folder, root)
    replaceable(folder, kind)
    with writable_copy(root):
        package = gather(root, request, why)
        if kind is PackageKind.BUNDLE:
            parts = list(table_parts(package.tables, format))
        else:
            from pipewhy_arrow.bundles.views import view_parts

            parts = view_parts(package, format)
        # The note is committed only if the files are written.
        with edit_ledger(root) as opened:
            _record_disclosure(opened.ledger, package, opened.now_ns)
            manifest = write_package(folder, replace(package.manifest, kind=kind), parts)
        notes = [_NOT_NOTED] * Store(root).is_copy
    what = "a bundle" if kind is PackageKind.BUNDLE else "the views"
    shown = str(folder).encode(errors="backslashreplace").decode()
    return files_answer(
        folder, manifest, f"Wrote {what} of scan {manifest.context['after_snapshot']} to {shown}.", *notes
    )


def _record_disclosure(draft: Draft, bundle: Package, at_ns: int) -> None:
    """Note the export in the ledger, so that a disposition can list it among the holders.

    The payload's digest is that of the bundle's nodes and assertions.
    """
    nodes, assertions, asked = bundle.tables["nodes"], bundle.tables["assertions"], bundle.manifest.context
    position = read_metadata(nodes.schema).context["ledger_position"]
    rows = Extract(_marked(nodes, "name"), _marked(assertions, "source_name", "target_name"), position)
    datasets = column(nodes, "artifact_id")[np.asarray(nodes["parent_id"].is_null())]
    request = PayloadRequest(
        datasets.tolist() if asked["selection"] else [], None, asked["redaction"].upper()
    )
    emit(draft, rows, _CROSSWALK, request, bundle.manifest.namespace, at_ns)


def _marked(rows: pa.RecordBatch, *names: str) -> pa.RecordBatch:
    """With the ``withheld`` column of an extract, which has an item where one of these names is null."""
    unnamed = np.logical_or.reduce([np.asarray(rows[name].is_null()) for name in names])
    return rows.append_column("withheld", pa.array([[], [WITHHELD]]).take(unnamed.astype(np.int8)))
