"""Put assertions straight into a workspace's ledger."""

from datetime import UTC, datetime

import pyarrow as pa

from pipewhy_arrow.history.ledger import edit_ledger
from pipewhy_arrow.ledger.identity.references import resolve_references
from pipewhy_arrow.ledger.payload import Reference
from pipewhy_arrow.ledger.statements import assert_statements


def day(number):
    return datetime(2020, 1, number, tzinfo=UTC)


def state(pipeline, *edges):
    """An edge is ``"a@1 b.x"``, or that with a dict of elements. Returns the assertion IDs."""
    rows = []
    with edit_ledger(pipeline.root) as opened:
        for edge in edges:
            text, elements = (edge, {}) if isinstance(edge, str) else edge
            row = dict(elements)
            for end, spelled in zip(("source", "target"), text.split(), strict=True):
                name, _, version = spelled.partition("@")
                table, _, column = name.partition(".")
                reference = Reference(table, column=column or None)
                (found,) = resolve_references(opened.ledger, [reference], opened.now_ns)
                row |= {f"{end}_id": found.artifact_id, f"{end}_version": version or None}
            rows.append(row)
        names = {name for row in rows for name in row}
        types = {"source_id": pa.uint64(), "target_id": pa.uint64()}
        batch = pa.record_batch({n: pa.array([row.get(n) for row in rows], types.get(n)) for n in names})
        taken = assert_statements(opened.ledger, batch, "test", opened.now_ns)
        taken.refusals.raise_first()
    return taken.assertion_ids.tolist()


def limits(answer):
    return {limitation.code for limitation in answer.metadata.limitations}
