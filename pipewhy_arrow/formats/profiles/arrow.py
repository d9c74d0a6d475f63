"""The ``arrow`` profile: one IPC file with a row for each node, then for each assertion."""

from typing import Final

import pyarrow as pa

from pipewhy_arrow.formats.profiles import Profile
from pipewhy_arrow.ledger.exchange.emission import Crosswalk
from pipewhy_arrow.ledger.exchange.extract import DESCRIBING, Extract
from pipewhy_arrow.schema.arguments import one_batch
from pipewhy_arrow.schema.metadata import Metadata, with_metadata
from pipewhy_arrow.schema.tables.ledger import ASSERTIONS


def payload_batch(extract: Extract, metadata: Metadata) -> pa.RecordBatch:
    """``record`` says which a row is. The columns of the other kind are null in it."""
    parts = [
        pa.table(rows).add_column(0, "record", pa.repeat(record, rows.num_rows))
        for record, rows in (("NODE", extract.nodes), ("ASSERTION", extract.assertions))
    ]
    table = pa.concat_tables(parts, promote_options="default")
    batch = one_batch(table)
    return with_metadata(batch, metadata.kind, metadata.context, metadata.limitations)


def _write(extract: Extract, metadata: Metadata) -> bytes:
    batch, sink = payload_batch(extract, metadata), pa.BufferOutputStream()
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(sink.getvalue())


def _assertion_terms() -> dict[str, str]:
    columns: dict[str, list[str]] = {}
    for spec in (ASSERTIONS, *DESCRIBING):
        for column in spec.columns:
            for element in column.elements:
                columns.setdefault(element, []).append(column.plain_name or column.name)
    return {element: ", ".join(names) for element, names in columns.items()}


PROFILE: Final = Profile(
    Crosswalk(
        "arrow",
        "Arrow IPC file format, metadata version V5",
        lossless=_assertion_terms()
        | {
            "avs-record-state": "state",
            "eot-ingestion-time": "recorded_at",
            "fni-field-name": "name",
            "cnr-canonical-node": "canonical_id",
            "epi-digest": "metadata: content_digest",
            "epi-mandatory-set": "metadata: mandatory_columns",
            "epi-pattern": "metadata: pattern",
            "sac-mapping": "metadata: crosswalk",
        },
        lossy={
            "dni-master-id": "master_id",
            "dni-namespace-binding": "namespace, name",
            "lgp-perimeter": "perimeter",
        },
        conflicts=["An Arrow null cannot tell unknown from withheld. The withheld column decides."],
    ),
    _write,
    binary=True,
)
